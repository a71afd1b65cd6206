"""Ways to read a window's new lines as known kinds that it lacks, since a release replaces a line."""

from collections.abc import Container, Iterator, Mapping
from functools import cached_property

import numpy as np

from vobert_model.novelty.strangers import Stranger

Reading = dict[int, int]
"""The kind that each new line stands in for. A line with no entry is an addition."""

_Fits = Mapping[tuple[int, int], float]

SURE = 0.4
"""A fit so good that the line must be a rewording."""

_GUESS = 0.001  # so poor a fit that it displaces no other
_TRIES = 8


class Readings:
    def __init__(self, strangers: Mapping[int, Stranger], present: Container[int]) -> None:
        self._strangers, self._present = strangers, present
        pairs = {(new, kind): fit for new, each in strangers.items() for kind, fit in each.fits.items()}
        self._fits = {pair: fit for pair, fit in pairs.items() if pair[1] not in present}
        self.best = _match(self._fits)

    def fit(self, new: int) -> float:
        """How well a line fits in the `best` reading."""
        return self._fits[new, self.best[new]] if new in self.best else 0

    @cached_property
    def guessed(self) -> Reading:
        """The best, in which a line that is like no kind takes the place of any everyday one."""
        return _match(self._fits | self._guesses)

    def others(self) -> Iterator[Reading]:
        """To try if the best leaves the window at fault. Only a line's place can show that one is right."""
        # During a rollout, both wordings appear.
        yield {new: next(iter(each.fits)) for new, each in self._strangers.items() if each.fits}
        yield {new: kind for new, kind in self.best.items() if self.fit(new) >= SURE}
        yield from _runners_up(self._fits, self.best)
        guesses, reading = self._guesses, self.guessed
        for _ in range(_TRIES):
            if reading == self.best:
                break
            yield reading
            guesses = {pair: fit for pair, fit in guesses.items() if pair not in reading.items()}
            reading = _match(self._fits | guesses)

    @cached_property
    def _guesses(self) -> dict[tuple[int, int], float]:
        return {
            (new, kind): _GUESS / (rank + len(each.guesses) * (each.severity > 0))
            for new, each in self._strangers.items()
            for rank, kind in enumerate(each.guesses, 1)
            if kind not in self._present
        }


def _runners_up(fits: _Fits, best: Reading) -> Iterator[Reading]:
    """The best matches that do without one of the least certain pairs of the `best`."""
    for doubt in sorted(best.items(), key=fits.__getitem__)[:_TRIES]:
        other = _match({pair: fit for pair, fit in fits.items() if pair != doubt})
        # A far worse match could excuse two lines that have really changed places.
        if sum(map(fits.__getitem__, other.items())) >= sum(map(fits.__getitem__, best.items())) - SURE:
            yield other


def _match(fits: _Fits) -> Reading:
    """The pairs, no two with a side in common, that fit best in all."""
    sides = [list(dict.fromkeys(pair[side] for pair in fits)) for side in (0, 1)]
    if len(sides[0]) <= 1:
        return dict([max(fits, key=fits.__getitem__)] if fits else [])
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    rows, columns = ({key: at for at, key in enumerate(side)} for side in sides)
    table = np.zeros((len(rows), len(columns)))
    for (new, kind), fit in fits.items():
        table[rows[new], columns[kind]] = fit
    chosen = zip(*linear_sum_assignment(table, maximize=True), strict=True)
    return {sides[0][row]: sides[1][column] for row, column in chosen if table[row, column]}
