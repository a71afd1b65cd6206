"""The novelty signal: lines that report a failure, and that training did not show to be normal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vobert_model.columns import Array
from vobert_model.kinds.lexicon import Lexicon
from vobert_model.novelty.strangers import SURE, Stranger, readings

_FEW = 0.2  # of a window's lines: more new ones than that are a release, and not strays


@dataclass
class Novelty:
    """What is new in one window. Kinds have their numbers in the lexicon, and new lines negative ones."""

    evidence: dict[int, float]  # the severity of each line that is news
    stray: list[int]  # a few harmless lines unlike any known: news only if the rest is unusual too
    reading: dict[int, int]  # the known kind that each new line stands in for
    untried: Iterator[dict[int, int]]

    @property
    def score(self) -> float:
        return combined(list(self.evidence.values()))

    def ranked(self) -> list[tuple[int, float]]:
        """The lines to blame with their severities, gravest first."""
        blamed = self.evidence or dict.fromkeys(self.stray, 0.0)
        return sorted(blamed.items(), key=lambda item: -item[1])


def combined(severities: Sequence[float]) -> float:
    """A window's score: that of its gravest news, raised a little by the rest."""
    return round(float(np.logaddexp.reduce(severities)), 3) if severities else 0.0


def weigh(lexicon: Lexicon, strangers: dict[int, Stranger], kinds: Array) -> Novelty:
    """The news in a window whose lines are these `kinds`."""
    present = dict.fromkeys(kinds.tolist())
    own = {number: strangers[number] for number in present if number < 0}
    untried = readings(own, present.keys())
    reading = next(untried)
    evidence = {number: float(lexicon.severity[number]) for number in present.keys() & lexicon.suspects}
    stray = []
    for number, each in own.items():
        if each.variant:
            continue
        if each.severity > 0 and number not in reading:
            evidence[number] = each.severity
        elif each.severity <= 0 and each.fits.get(reading.get(number, -1), 0) < SURE:
            stray.append(number)
    few = not stray or np.isin(kinds, stray).sum() <= _FEW * len(kinds)
    return Novelty(evidence, stray if few else [], reading, untried)
