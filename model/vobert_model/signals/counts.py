"""The counts signal: how far a window's mix of lines is from the nearest normal window's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from vobert_model.columns import Array
from vobert_model.kinds.lexicon import Lexicon
from vobert_model.kinds.sequences import Sequences
from vobert_model.signals.protocol import Finding, NormalWindows, Progress

_PERIODS = 10  # a window is held out with its period and the two beside it: neighbours in time are alike
_MAX_MIXES = 3000  # for a group
_MAX_CELLS = 2**24  # for all groups together
_REASONS = 3
_CHUNK = 2**18  # cells compared at once, which fit the cache


@dataclass(frozen=True)
class Mixes:
    """One group's normal windows, each as the counts of its kinds."""

    kinds: Array  # those that the group writes, ascending
    weights: Array  # for each of those, and last for any other
    counts: Array  # uint16, (kinds + 1, mixes)

    @cached_property
    def _table(self) -> Array:
        return np.log1p(self.counts, dtype=np.float32) * self.weights[:, None]

    def rows(self, kinds: Array) -> Array:
        rows = np.searchsorted(self.kinds, kinds)
        return np.where(self.kinds[np.minimum(rows, len(self.kinds) - 1)] == kinds, rows, len(self.kinds))

    def distances(self, sequences: Sequences) -> Iterator[tuple[Array, Array]]:
        """Some windows at a time, with the weighted L1 distance between their log counts and each mix's.

        Only a whole session answers for the lines that it lacks. Any other window may have been cut short.
        """
        owner, kinds, counts = sequences.bags()
        rows = self.rows(kinds)
        values = np.log1p(counts, dtype=np.float32) * self.weights[rows]
        windows, starts, sizes = np.unique(owner, return_index=True, return_counts=True)
        for size in np.unique(sizes).tolist():
            alike = np.flatnonzero(sizes == size)
            step = max(1, _CHUNK // (size * self.counts.shape[1]))
            for chunk in np.split(alike, range(step, len(alike), step)):
                cells = starts[chunk, None] + np.arange(size)
                usual = self._table[rows[cells]]  # (windows, size, mixes)
                common = np.minimum(usual, values[cells][..., None], out=usual).sum(1)
                lacking = (self._totals - common) * sequences.whole[windows[chunk], None]
                yield windows[chunk], values[cells].sum(1, keepdims=True) - common + lacking

    @cached_property
    def _totals(self) -> Array:
        totals: Array = self._table.sum(0)
        return totals


@dataclass(frozen=True)
class CountsSignal:
    groups: list[Mixes]
    resolution: ClassVar[float] = 0.5
    reads_order: ClassVar[bool] = False

    @classmethod
    def fit(cls, normal: NormalWindows, lexicon: Lexicon, progress: Progress) -> tuple[Self, Array]:
        groups, held_out = [], np.zeros(len(normal.sequences))
        count = normal.sequences.group.max() + 1
        for group in range(count):
            progress("Learning counts", group / count)
            chosen = np.flatnonzero(normal.sequences.group == group)
            sequences, period = normal.sequences[chosen], 1 << (normal.age[chosen] * _PERIODS).astype(int)
            mixes, periods = _collect(sequences, period, _MAX_CELLS // count)
            for windows, distances in mixes.distances(sequences):
                own = period[windows, None]
                elsewhere = periods & ~(own >> 1 | own | own << 1) != 0
                held_out[chosen[windows]] = distances.min(1, where=elsewhere, initial=np.inf)
            groups.append(mixes)
        return cls(groups), np.where(np.isfinite(held_out), held_out.round(3), np.nan)

    def score(self, sequences: Sequences) -> Array:
        return self._nearest(sequences)[1].round(3)

    def explain(self, sequences: Sequences, lexicon: Lexicon) -> list[Finding]:
        findings = []
        for index, nearest in enumerate(self._nearest(sequences)[0].tolist()):
            window, mixes = sequences[np.array([index])], self.groups[sequences.group[index]]
            kinds = np.union1d(window.kinds, mixes.kinds[mixes.counts[:-1, nearest] > 0])
            place, rows = np.searchsorted(kinds, window.kinds), mixes.rows(kinds)
            seen, usual = np.bincount(place, minlength=len(kinds)), mixes.counts[rows, nearest]
            excess = (np.log1p(seen) - np.log1p(usual, dtype=float)) * mixes.weights[rows]
            gap = np.abs(excess) if window.whole[0] else np.maximum(excess, 0)
            reasons: dict[str, str] = {}
            for at in np.argsort(-gap, kind="stable")[: min(_REASONS, (2 * gap >= gap.max()).sum())]:
                template = lexicon.kinds[kinds[at]].template
                what = "missing step" if excess[at] < 0 else "repeated line" if usual[at] else "unusual line"
                reason = f'{what}: {seen[at]} of "{template}", where like windows have {usual[at]}'
                reasons.setdefault(template, reason)
            # A missing step has no line of its own, so the lines that are there stand for it.
            findings.append(Finding(reasons, 0.1 + 0.8 * gap[place] / max(gap.max(), 1e-6)))
        return findings

    def _nearest(self, sequences: Sequences) -> tuple[Array, Array]:
        nearest, distance = np.zeros(len(sequences), np.int64), np.zeros(len(sequences))
        for group in np.unique(sequences.group).tolist():
            chosen = np.flatnonzero(sequences.group == group)
            for windows, distances in self.groups[group].distances(sequences[chosen]):
                nearest[chosen[windows]], distance[chosen[windows]] = distances.argmin(1), distances.min(1)
        return nearest, distance


def _collect(sequences: Sequences, period: Array, cells: int) -> tuple[Mixes, Array]:
    """A group's commonest mixes, and for each the bits of the periods in which it occurs."""
    owner, kind, count = sequences.bags()
    kinds, row = np.unique(kind, return_inverse=True)
    # Like mixes have like sums of random numbers.
    mark = np.zeros(len(sequences), np.int64)
    np.add.at(mark, owner, np.random.default_rng(0).integers(2**62, size=len(kinds))[row] * count)
    _, first, mix, frequency = np.unique(mark, return_index=True, return_inverse=True, return_counts=True)
    periods = np.zeros(len(first), np.int64)
    np.bitwise_or.at(periods, mix, period)

    # Those that hold the rarest kinds come before the rest that occur once.
    present = np.bincount(row)
    rarity = np.bincount(owner, 1 / present[row] ** 2, len(sequences))
    kept = np.argsort(-frequency - rarity[first], kind="stable")[
        : min(_MAX_MIXES, max(20, cells // max(len(kinds), 1)))
    ]
    column = np.full(len(sequences), -1)
    column[first[kept]] = np.arange(len(kept))
    counts, stored = np.zeros((len(kinds) + 1, len(kept)), np.uint16), column[owner] >= 0
    counts[row[stored], column[owner[stored]]] = count[stored]

    # A kind weighs more the steadier its count is in the windows that hold it.
    value = np.log1p(count)
    mean = np.bincount(row, value) / present
    spread = np.sqrt((np.bincount(row, (value - mean[row]) ** 2) + 0.25) / present)
    weights = 4 / (1 + 10 * spread)
    other = np.median(weights) if len(weights) else 0
    return Mixes(kinds, np.append(weights, other).astype(np.float32), counts), periods[kept]
