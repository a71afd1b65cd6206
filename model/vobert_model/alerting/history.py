"""Counts by period, in bounded memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from vobert_model.alerting.counts import NO_COUNTS, Counts
from vobert_model.columns import Array, Coded, objects
from vobert_model.events import DAY, MINUTE

PERIOD = 5 * MINUTE
"""Counts are judged and learned this much at a time."""

MAX_ROWS = 2_000_000
_MAX_TEXT = 16 * 2**20  # bytes, of the names in one column
_NAME_BYTES = 130  # what one costs beside its text
_NAMES = ("host", "service", "user", "template")
_KEPT = 28 * DAY


class History:
    """Takes counts in any order. Past its limit the oldest lose their user and template, and then go."""

    def __init__(self, max_rows: int = MAX_ROWS) -> None:
        self._max_rows = max_rows
        self._held = [NO_COUNTS]
        self._fresh = 0  # about how many rows' worth of memory has been added since the last merge

    def add(self, counts: Counts) -> None:
        if len(counts):
            self._held.append(
                counts := _compact(replace(counts, minute=counts.minute // PERIOD * PERIOD).merged())
            )
            self._fresh += len(counts) + sum(_weight(getattr(counts, name)) for name in _NAMES) // 32
        if self._fresh > self._max_rows // 2:
            self.counts()

    def counts(self) -> Counts:
        """All that it holds, in order of time. `minute` is the first of a row's period."""
        if len(self._held) > 1:
            counts = Counts.concat([each for each in self._held if len(each)])
            names = {name: _commonest(getattr(counts, name), counts.count) for name in _NAMES}
            counts = replace(counts, **names).merged()
            while len(counts) > self._max_rows:
                counts = _lighter(counts)
            self._held, self._fresh = [counts], 0
        return self._held[0]

    def take(self, before: int) -> Counts:
        """Remove and return the periods that began before this time."""
        counts = self.counts()
        if split := int(np.searchsorted(counts.minute, before)):
            self._held = [_compact(counts[split:])]
        return counts[:split]

    def recent(self, template_of: Callable[[str], str]) -> Counts:
        """The last four weeks, with each masked line's template. A few misdated lines do not move the end."""
        counts = self.counts()
        if not len(counts):
            return counts
        late = counts.minute[np.searchsorted(np.cumsum(counts.count), 0.99 * counts.count.sum())]
        counts = counts[(counts.minute > late - _KEPT) & (counts.minute < late + DAY)]
        return replace(counts, template=counts.template.map(lambda text: text and template_of(text))).merged()


def _compact(counts: Counts) -> Counts:
    return replace(counts, **{name: getattr(counts, name).compact() for name in _NAMES})


def _weight(column: Coded) -> int:
    return sum(map(len, column.values)) + _NAME_BYTES * len(column.values)


def _commonest(column: Coded, count: Array) -> Any:
    """The column, in which the rarest names are blank if they take too much room."""
    while _weight(column) > _MAX_TEXT:
        kept = np.argsort(-np.bincount(column.codes, count), kind="stable")[: len(column.values) // 2]
        names = np.full(len(column.values), "", object)
        names[kept] = objects(column.values)[kept]
        column = Coded.of(names.tolist())[column.codes]
    return column


def _lighter(counts: Counts) -> Counts:
    detailed = np.flatnonzero(counts.template.lookup(bool, bool))
    if len(detailed) <= len(counts) // 4:
        return counts[len(counts) // 4 :]
    split = detailed[len(detailed) // 2] + 1
    blank = Coded.repeat("", split)
    return Counts.concat([replace(counts[:split], user=blank, template=blank), counts[split:]]).merged()
