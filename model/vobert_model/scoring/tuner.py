"""The head at work: it pardons lines that the detector takes for news, and accuses some that it does not."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from vobert_model.columns import Array
from vobert_model.kinds.embedding import Embed, forget_oldest
from vobert_model.novelty.newcomers import REMEMBERED, UNREAD, Allowance
from vobert_model.novelty.signal import Novelty, weigh
from vobert_model.novelty.strangers import Stranger
from vobert_model.owners import owner
from vobert_model.scoring.detector import Detector
from vobert_model.scoring.head import SURE, Head, accusable, doubt
from vobert_model.windows import Windows

_CALM = -2  # so harmless a line is never accused for its likeness: "backup done" is very like "backup failed"

_Shifts = dict[str | None, float]  # of one template's log odds: for some owners, and under None for all


class Tuner:
    def __init__(self, head: Head, detector: Detector, threshold: float, embed: Embed) -> None:
        """`threshold` is the novelty signal's."""
        self._head, self._lexicon, self._embed = head, detector.lexicon, embed
        self._read: dict[str, _Shifts] = {}
        self._allowance = Allowance()
        self._judged = {
            anchor.template: self._shifts(embedding)
            for anchor, embedding in zip(head.anchors, head.embeddings, strict=True)
        }
        self._own = defaultdict[str, _Shifts](dict)  # all that a normal line answers to
        for anchor, weight in zip(head.anchors, head.weights.tolist(), strict=True):
            shifts = self._own[anchor.template]
            shifts[anchor.owner] = shifts.get(anchor.owner, 0) + weight
        self._accusable = accusable(self._lexicon)
        # An accused line counts as a failure that is just grave enough to alert by itself.
        self._severity = 1.0 + int((detector.novelty(np.arange(60.0)) > threshold).sum())

    def overrule(
        self, windows: Windows, kinds: Array, strangers: dict[int, Stranger], news: dict[int, Novelty]
    ) -> set[tuple[int, int]]:
        """Amend the `news`. Returns each window and kind that has become news only thus."""
        opinions, accused = self._opinions(windows, kinds, strangers), set()
        rows = np.flatnonzero(np.isin(kinds, list(opinions)))
        holders = windows.owner[rows]
        for index, number in dict.fromkeys(zip(holders.tolist(), kinds[rows].tolist(), strict=True)):
            (shifts, needed), start = opinions[number], windows.starts[index]
            whose = owner(windows.lines.service.item(start), windows.lines.host.item(start))
            shift = shifts.get(None, 0) + shifts.get(whose, 0)
            if shift <= -SURE and (old := news.get(index)):
                evidence = {other: grave for other, grave in old.evidence.items() if other != number}
                news[index] = replace(old, evidence=evidence, stray=[n for n in old.stray if n != number])
            elif shift >= needed:
                old = news.get(index) or weigh(
                    self._lexicon, {}, Counter(kinds[windows.rows(index)].tolist())
                )
                accused |= set() if number in old.evidence else {(index, number)}
                severity = max(old.evidence.get(number, 0), self._severity)
                news[index] = replace(old, evidence=old.evidence | {number: severity})
        return accused

    def _opinions(
        self, windows: Windows, kinds: Array, strangers: Mapping[int, Stranger]
    ) -> dict[int, tuple[_Shifts, float]]:
        """For each kind here that is like a judged one: its shifts, and the shift that would accuse it."""
        lexicon, (numbers, rows) = self._lexicon, np.unique(kinds, return_index=True)
        templates = dict(zip(numbers.tolist(), windows.lines.template[rows].tolist(), strict=True))
        new = {number: each.severity for number, each in strangers.items()}
        new |= {number: float(lexicon.severity[number]) for number in templates.keys() & lexicon.suspects}
        self._meet([templates[number] for number in new if strangers.get(number) is not UNREAD], len(kinds))
        opinions = {}
        for number, template in templates.items():
            if number in new and (shifts := self._judged.get(template) or self._read.get(template)):
                is_safe = new[number] < _CALM and template not in self._judged
                opinions[number] = shifts, np.inf if is_safe else doubt(new[number])
            elif number in self._accusable and template in self._own:
                opinions[number] = self._own[template], self._accusable[number]
        forget_oldest(self._read, REMEMBERED)
        return opinions

    def _meet(self, templates: Sequence[str], among: int) -> None:
        """Read those that are new. The encoder is slow: in a flood the rest keep the detector's verdict."""
        unread = [t for t in dict.fromkeys(templates) if t not in self._judged and t not in self._read]
        if unread := self._allowance.take(unread, among):
            self._read.update(zip(unread, map(self._shifts, self._embed(unread)), strict=True))

    def _shifts(self, embedding: Array) -> _Shifts:
        head, shifts = self._head, defaultdict[str | None, float](float)
        likeness = (head.embeddings @ embedding - head.reach) / (1 - head.reach)
        for row in np.flatnonzero(likeness > 0).tolist():
            shifts[head.anchors[row].owner] += float(likeness[row] * head.weights[row])
        return {whose: round(shift, 2) for whose, shift in shifts.items()}
