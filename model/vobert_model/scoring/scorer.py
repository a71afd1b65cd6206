"""Scoring a batch of windows. Each verdict depends on its window and the model alone."""

from collections import Counter
from functools import cache
from typing import Self

import numpy as np

from vobert_model.columns import Array
from vobert_model.directory import Model
from vobert_model.kinds.embedding import Embed, remembering
from vobert_model.kinds.kind import utterances
from vobert_model.kinds.sequences import Sequences, group_names, scattered
from vobert_model.network.encoder import Encoder
from vobert_model.novelty.newcomers import BURST, UNREAD, Newcomers
from vobert_model.novelty.signal import Novelty, weigh
from vobert_model.novelty.strangers import Stranger
from vobert_model.scoring.detector import Detector
from vobert_model.scoring.panel import Panel
from vobert_model.scoring.tuner import Tuner
from vobert_model.scoring.verdicts import Cause, Verdicts, risk
from vobert_model.settings import DetectionSettings, WindowSettings
from vobert_model.windows import Windows


class Scorer:
    def __init__(
        self, detector: Detector, window: WindowSettings, settings: DetectionSettings, embed: Embed
    ) -> None:
        self._detector, self._window = detector, window
        self._thresholds = detector.thresholds(settings)
        self._groups = {name: index for index, name in enumerate(detector.groups)}
        self._steps = cache(lambda group: detector.lexicon.steps(detector.groups[group]))
        self._panel = Panel(detector, self._thresholds)
        if detector.head:  # the tuner asks for the same new lines
            embed = remembering(embed, 2 * BURST)
        self._newcomers = Newcomers(detector.lexicon, detector.wording, embed)
        self.tuner = detector.head and Tuner(detector.head, detector, self._thresholds["novelty"], embed)

    @classmethod
    def of(cls, model: Model, settings: DetectionSettings) -> Self:
        encoder = cache(lambda: Encoder(model.encoder))  # slow to load, and needed only for new lines
        return cls(
            model.part("detector", Detector), model.window, settings, lambda texts: encoder().embed(texts)
        )

    def score(self, windows: Windows) -> Verdicts:
        kinds, strangers = self.number(windows)
        group = np.array([self._groups.get(name, -1) for name in group_names(windows, self._window)])
        sequences = Sequences.of(windows, kinds, group, self._window, scattered(windows))
        news = self._news(windows, kinds, strangers, np.where(sequences.whole, group, -1))
        accused = self.tuner.overrule(windows, kinds, strangers, news) if self.tuner else set()
        tails = self._panel.judge(sequences, news)
        tails["novelty"] = self._novelty(news, tails["counts"])

        flagged = {name: tails[name] <= limit for name, limit in self._thresholds.items()}
        anomalous = np.any(list(flagged.values()), axis=0)
        blame = np.zeros(len(kinds))
        causes = {index: list[Cause]() for index in np.flatnonzero(anomalous).tolist()}
        for index in np.flatnonzero(flagged["novelty"]).tolist():
            span = windows.rows(index)
            for number, severity in news[index].ranked():
                rows = span.start + np.flatnonzero(kinds[span] == number)
                blame[rows] = 1 - 0.04 / (1 + severity)
                causes[index].append(
                    _cause(windows, rows[0], strangers.get(number), (index, number) in accused)
                )
        for name, index, rows, finding in self._panel.explain(sequences, news, flagged):
            np.maximum.at(blame, rows, finding.blame)
            causes[index] += [Cause(name, *each) for each in finding.reasons.items()]
        new_lines = int((kinds < 0).sum())
        return Verdicts(tails, flagged, anomalous, risk(tails, self._thresholds), blame, causes, new_lines)

    def number(self, windows: Windows) -> tuple[Array, dict[int, Stranger]]:
        """Each line's number in the lexicon or, if it is new, a negative one; and what each of those is."""
        codes, said = utterances(windows.lines)
        numbers = [self._detector.lexicon.numbers.get(line.kind, ~code) for code, line in enumerate(said)]
        new = [number for number in numbers if number < 0]
        met = self._newcomers.meet([said[~number] for number in new], len(codes))
        return np.array(numbers, np.int32)[codes], dict(zip(new, met, strict=True))

    def _news(
        self, windows: Windows, kinds: Array, strangers: dict[int, Stranger], sessions: Array
    ) -> dict[int, Novelty]:
        """Of the windows that have any. `sessions` has the group of each whole session, and else -1."""
        lexicon = self._detector.lexicon

        @cache  # after a release, most windows have the same news
        def weighed(present: tuple[tuple[int, int], ...], group: int) -> Novelty:
            return weigh(lexicon, strangers, dict(present), self._steps(group) if group >= 0 else frozenset())

        notable = np.logical_or.reduceat((kinds < 0) | lexicon.suspect[kinds.clip(0)], windows.starts)
        return {
            index: weighed(tuple(Counter(kinds[windows.rows(index)].tolist()).items()), sessions[index])
            for index in np.flatnonzero(notable).tolist()
        }

    def _novelty(self, news: dict[int, Novelty], counts: Array) -> Array:
        """The novelty signal's tails, given those of the `counts` signal."""
        scores, stray = np.zeros(len(counts)), np.zeros(len(counts), bool)
        scores[list(news)] = [each.score for each in news.values()]
        stray[list(news)] = [bool(each.stray) for each in news.values()]
        harmless = np.where(stray, counts / self._detector.newness, 1)
        return np.where(scores > 0, self._detector.novelty(scores), harmless)


def _cause(windows: Windows, row: int, stranger: Stranger | None, accused: bool) -> Cause:
    """Why the line in this `row` is news. With no `stranger`, it is a known but rare failure."""
    if stranger is UNREAD:
        return Cause("novelty", "", "flood of new kinds of line: too many to read each")
    template, text = windows.lines.template.item(row), windows.lines.text[row]
    if accused:
        return Cause("novelty", template, f"line like those of confirmed incidents: {text}", True)
    if stranger and stranger.severity <= 0:
        return Cause("novelty", template, f"new line in an unusual window: {text}")
    return Cause("novelty", template, f"{'new' if stranger else 'rare'} line reports a failure: {text}", True)
