"""The novelty signal: lines that report a failure, and that training did not show to be normal."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from vobert_model.kinds.lexicon import Lexicon
from vobert_model.novelty.readings import SURE, Reading, Readings
from vobert_model.novelty.strangers import Stranger

_PLAIN = 0.2  # a fit below this may well be with the wrong kind
_CONSTANT = 0.9  # of windows: a commoner line is not absent by chance
_FEW = 0.2  # of a window's lines: more new ones than that are a release, and not strays


@dataclass(frozen=True)
class Novelty:
    """What is new in one window. Kinds have their numbers in the lexicon, and new lines negative ones."""

    evidence: dict[int, float]  # the severity of each line that is news
    stray: list[int]  # a few harmless lines unlike any known: news only if the rest is unusual too
    reading: Reading
    other_readings: Callable[[], Iterator[Reading]]
    is_legible: bool  # if not, too many lines cannot be placed to tell its order, or what it lacks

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


def weigh(
    lexicon: Lexicon,
    strangers: dict[int, Stranger],
    present: Mapping[int, int],
    steps: Set[int] = frozenset(),
) -> Novelty:
    """The news in a window with so many lines of each kind. A whole session must take certain `steps`."""
    own = {number: strangers[number] for number in present if number < 0}
    readings = Readings(own, present.keys())
    unlike = {number: each.severity for number, each in own.items() if not each.variant}

    evidence = {number: float(lexicon.severity[number]) for number in present.keys() & lexicon.suspects}
    for number, severity in unlike.items():
        if severity <= 0 or number in readings.best:
            continue
        # Where a release has plainly been at work, it is the likelier source of this line too.
        if number not in readings.guessed or not _is_release(lexicon, own, readings.guessed):
            evidence[number] = severity

    def share(numbers: Iterable[int]) -> float:
        return sum(present[number] for number in numbers) / sum(present.values())

    stray = [number for number, severity in unlike.items() if severity <= 0 and readings.fit(number) < SURE]
    unsure = {number for number in unlike.keys() - evidence.keys() if readings.fit(number) < _PLAIN}
    if len(steps - present.keys()) > len(own):  # it is short of a step, whatever its new lines are
        reading, is_legible = readings.best or readings.guessed, True
    else:
        is_vague = len(unsure) > 1 and len(unsure & readings.guessed.keys()) > 1
        is_legible = not is_vague and share(own.keys() - readings.best.keys()) < 0.5
        reading = {new: kind for new, kind in readings.best.items() if is_legible or new not in unsure}
    return Novelty(evidence, stray if share(stray) <= _FEW else [], reading, readings.others, is_legible)


def _is_release(lexicon: Lexicon, strangers: dict[int, Stranger], reading: Reading) -> bool:
    """Whether harmless new lines have taken the places of at least two that are hardly ever absent."""
    replaced = [kind for new, kind in reading.items() if strangers[new].severity <= 0]
    return int((lexicon.highest_shares[replaced] >= _CONSTANT).sum()) > 1
