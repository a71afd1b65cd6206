"""One pass over the history: a census of every kind of line, and a bounded sample of the windows."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from vobert_model.columns import Array, Table
from vobert_model.events import DAY, NO_TIME
from vobert_model.kinds.kind import Utterance, utterances
from vobert_model.kinds.sequences import Sequences, group_names, scattered
from vobert_model.recipe import USUAL, Recipe
from vobert_model.settings import WindowSettings
from vobert_model.templates import Miner
from vobert_model.windows import Windows

SAMPLE_LINES = 2_000_000
MAX_UTTERANCES = 400_000
"""Distinct masked lines that the census tells apart. Later ones give templates, and nothing else."""

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Sampled(Table):
    """A row for each window in the sample."""

    ordinal: Array  # its place among all of its group's windows
    time: Array
    lot: Array  # random: those with the lowest stay


class Survey:
    """Takes windows whose templates are still masked text. Its memory is bounded, however many."""

    def __init__(self, settings: WindowSettings, recipe: Recipe = USUAL) -> None:
        self.settings, self.recipe = settings, recipe
        self.miner = Miner(recipe.caution)
        self.lines = 0
        self.groups: dict[str, int] = {}
        self.windows = np.zeros(0, np.int64)  # for each group
        self.utterances: dict[Utterance, int] = {}
        self.group_of = np.zeros(0, np.int64)  # for each utterance, as are the two below
        self.support = np.zeros(0, np.int64)  # the windows that hold it
        self.first = np.zeros(0, np.int64)  # the ordinal of the first of those
        self._batches: list[tuple[Sequences, Sequences, Sampled]] = []
        self._held = 0
        self._times = np.zeros(0, np.int64)  # of every `_stride`th window
        self._stride = 1
        self._random = np.random.default_rng(0)

    def add(self, windows: Windows) -> None:
        if not len(windows):
            return
        self.miner.add(windows.lines.template)
        self.lines += len(windows.lines)
        time = windows.lines.time[windows.starts]
        self._note_times(time)

        group = _number(self.groups, group_names(windows, self.settings), len(self.groups) + len(windows))
        self.windows = _grown(self.windows, len(self.groups), 0)
        ordinal = self.windows[group] + rank_within(group, np.arange(len(group)))
        self.windows += np.bincount(group, minlength=len(self.groups))

        codes, said = utterances(windows.lines)
        numbers = _number(self.utterances, said, MAX_UTTERANCES)[codes]
        pairs = np.unique((windows.owner << 32 | numbers)[numbers >= 0])
        window, utterance = pairs >> 32, pairs & 0xFFFFFFFF
        self.group_of, self.support = (
            _grown(each, len(self.utterances), 0) for each in (self.group_of, self.support)
        )
        self.first = _grown(self.first, len(self.utterances), 2**62)
        self.group_of[utterance] = group[window]
        np.add.at(self.support, utterance, 1)
        np.minimum.at(self.first, utterance, ordinal[window])

        as_read, shuffled = (
            Sequences.of(windows, numbers, group, self.settings, which)
            for which in (scattered(windows), np.ones(len(windows), bool))
        )
        self._batches.append((as_read, shuffled, Sampled(ordinal, time, self._random.random(len(windows)))))
        self._held += len(windows.lines) + 4 * len(windows)
        if self._held > 2 * SAMPLE_LINES:
            self.sample()

    def sample(self) -> tuple[Sequences, Sequences, Sampled]:
        """The windows as they were read and as if their ties were lost, with each group's fair share."""
        as_read, shuffled, sampled = zip(*self._batches, strict=True)
        sequences, table = Sequences.concat(as_read), Sampled.concat(sampled)
        # Groups take turns, so a quiet service keeps all of its windows.
        order = np.lexsort((table.lot, rank_within(sequences.group, table.lot)))
        cost = np.cumsum(sequences.lengths[order] + 4)
        kept = np.sort(order[cost <= SAMPLE_LINES])
        self._batches = [(sequences[kept], Sequences.concat(shuffled)[kept], table[kept])]
        self._held = int(cost[len(kept) - 1])
        return self._batches[0]

    def windows_per_day(self) -> float:
        times = self._times[self._times != NO_TIME]
        return per_day(times, np.full(len(times), self.windows.sum() / max(len(times), 1)))

    def _note_times(self, time: Array) -> None:
        self._times = np.append(self._times, time[-self.windows.sum() % self._stride :: self._stride])
        while len(self._times) > 100_000:
            self._times, self._stride = self._times[::2], self._stride * 2


def per_day(times: Array, weights: Array) -> float:
    """The pace of windows that stand for so many each, or zero. A few misdated ones do not slow it."""
    if not len(times):
        return 0.0
    first, last = np.quantile(times, [0.05, 0.95], weights=weights, method="inverted_cdf")
    return float(0.9 * weights.sum() * DAY / (last - first)) if last > first else 0.0


def _number(index: dict[K, int], keys: Iterable[K], limit: int) -> Array:
    """Each key's number, which a new key is given while there are fewer than `limit`, or else -1."""
    return np.array(
        [index.setdefault(key, len(index)) if len(index) < limit else index.get(key, -1) for key in keys]
    )


def _grown(array: Array, length: int, value: int) -> Array:
    return np.pad(array, (0, length - len(array)), constant_values=value)


def rank_within(group: Array, key: Array) -> Array:
    order = np.lexsort((key, group))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return ranks
