"""From verdicts on alerts, and from labelled windows, to examples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from vobert_model.alerting.feedback import Entry
from vobert_model.columns import Array
from vobert_model.kinds.kind import Kind, utterances
from vobert_model.kinds.lexicon import Lexicon
from vobert_model.owners import owner
from vobert_model.scoring.head import Example, accusable, doubt
from vobert_model.scoring.scorer import Scorer
from vobert_model.windows import Windows

MAX_BAD_LINES = 1_000_000
"""Anomalous windows beyond so many lines are left out of training, and teach nothing more."""

_MAX_SUSPECTS = 30  # of one example's lines
_MAX_NORMAL_KINDS = 400_000
# How many windows the labels are taken to have been picked from: at least so many, and so many per incident.
_PICKED_FROM, _PER_INCIDENT = 200, 10


def of_verdicts(entries: Iterable[Entry], template_of: Callable[[str], str]) -> Iterator[Example]:
    """An example for each lasting verdict on an alert that blames a line for being there."""
    for entry in entries:
        if (alert := entry.alert) and not entry.until:
            blamed = [cause.template for cause in alert.causes if cause.signal == "novelty"]
            bad = entry.kind == "confirmed"
            whose = None if bad or entry.everywhere else owner(alert.service, alert.host)
            if lines := {template_of(template): 0.0 for template in blamed if template}:
                yield Example(bad, lines, whose, len(blamed) < len(alert.causes))


class Labelled:
    """Gathers labelled windows, until there is a detector to say what it makes of them."""

    def __init__(self) -> None:
        self.normal = self.anomalous = 0  # windows
        self._held = 0
        self._bad: list[tuple[Windows, Array]] = []
        self._good = Counter[Kind]()  # the normal windows that hold each

    def add(self, normal: Windows, anomalous: Windows, units: Array) -> None:
        """Those of the `anomalous` that have the same number in `units` share one label."""
        self.normal, self.anomalous = self.normal + len(normal), self.anomalous + len(anomalous)
        if len(anomalous) and self._held < MAX_BAD_LINES:
            self._held += len(anomalous.lines)
            self._bad.append((Windows.concat([anomalous, Windows.empty()]), units))  # without unused names
        if len(normal) and len(self._good) < _MAX_NORMAL_KINDS:
            codes, said = utterances(normal.lines)
            pairs = np.unique(normal.owner << 32 | codes)
            for line, count in zip(said, np.bincount(pairs & 0xFFFFFFFF).tolist(), strict=True):
                self._good[line.kind] += count

    def examples(self, scorer: Scorer, lexicon: Lexicon, template_of: Callable[[str], str]) -> list[Example]:
        bad, known = list(self._incidents(scorer, lexicon, template_of)), accusable(lexicon)
        suspected = {template for example in bad for template in example.lines}
        normal = defaultdict[str, float](float)
        for masked, count in self._good.items():
            kind = masked._replace(template=template_of(masked.template))
            number = lexicon.numbers.get(kind, -1)
            if number < 0 or number in lexicon.suspects or (number in known and kind.template in suspected):
                normal[kind.template] += count
        # Labels may name nothing but incidents, so the unlabelled history speaks for a known line too.
        picked_from = max(_PICKED_FROM, _PER_INCIDENT * len(bad))
        for number in known:
            if (template := lexicon.kinds[number].template) in suspected:
                normal[template] = max(normal[template], picked_from * float(lexicon.highest_shares[number]))
        return bad + [Example(False, {template: 0.0}, windows=count) for template, count in normal.items()]

    def _incidents(
        self, scorer: Scorer, lexicon: Lexicon, template_of: Callable[[str], str]
    ) -> Iterator[Example]:
        known = accusable(lexicon)
        new, usual = (defaultdict[int, dict[str, float]](dict) for _ in range(2))
        signals = defaultdict[int, set[str]](set)
        for batch, units in self._bad:
            windows = batch.with_templates(template_of)
            templates = windows.lines.template
            (kinds, strangers), causes = scorer.number(windows), scorer.score(windows).causes
            for index, unit in enumerate(units.tolist()):
                span = windows.rows(index)
                numbers, rows = np.unique(kinds[span], return_index=True)
                for number, template in zip(numbers.tolist(), templates[span][rows].tolist(), strict=True):
                    if number in known:
                        usual[unit][template] = -known[number]
                    elif number < 0 or number in lexicon.suspects:
                        severity = strangers[number].severity if number < 0 else lexicon.severity[number]
                        new[unit].setdefault(template, -doubt(float(severity)))
                for cause in causes.get(index, ()):
                    signals[unit].add(cause.signal)
                    new[unit] |= {cause.template: 0.0} if cause.signal == "novelty" and cause.template else {}
        for unit in dict.fromkeys([*new, *usual]):
            # A known line is suspected only of an incident that the detector cannot otherwise see.
            lines = new[unit] if signals[unit] else usual[unit] | new[unit]
            if likeliest := sorted(lines.items(), key=lambda line: -line[1])[:_MAX_SUSPECTS]:
                yield Example(True, dict(likeliest), explained=bool(signals[unit] - {"novelty"}))
