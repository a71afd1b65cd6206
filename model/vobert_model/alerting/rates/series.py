"""The series whose rates are watched, and what is remembered of each."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import compress
from typing import Any

import numpy as np

from vobert_model.alerting.counts import Counts
from vobert_model.alerting.history import PERIOD
from vobert_model.columns import Array, Coded
from vobert_model.events import DAY, HOUR

MAX_SERIES = 60_000
WEEK = 168  # hours
PER_HOUR, PER_DAY = HOUR // PERIOD, DAY // PERIOD

_MAX_NAME = 1000  # characters


class Of(IntEnum):
    STREAM = 0
    SERVICE = 1
    HOST = 2
    TEMPLATE = 3


Name = tuple[int, str, str]
"""An `Of`, a service, and a host or a template."""


MEMORY = np.dtype(
    [
        ("usual", "u1", WEEK),  # a period's median count in each hour of the week, by `rhythm.encode`
        ("hour", "<f4", PER_HOUR),  # the counts of the present hour; NaN where there is nothing to learn
        ("reported", "<f4"),  # its periods that were alerts
        ("low", "<i4"),  # the periods since it fell low
        ("silent", "<i4"),  # and since it fell silent
        ("owed", "<f4"),  # the lines expected since it fell low
        ("got", "<f4"),  # and those seen
        ("present", "<i4"),  # the periods of this input in which it had its usual rate
        # These change only when an hour ends:
        ("peak", "<f4"),  # the highest count
        ("burst", "<f4"),  # the highest, as a multiple of its hour's median
        ("lull", "<f4"),  # the most periods of one hour that were far below its median
        ("recent", "<f4"),  # the last hour's median
        ("strikes", "<f4"),  # how many periods have been alerts of late
        ("lately", "<f4"),  # the same, but of the last few hours
        ("age", "<i4"),  # the periods that it has learned from
        ("unheard", "<i4"),  # periods
        ("taught", "?"),  # training learned its rate
    ]
)


class Series:
    """A row of `memory` for each name. The first is the whole stream's."""

    def __init__(self, names: Iterable[Sequence[Any]], memory: bytes) -> None:
        self._set([(of, service, part) for of, service, part in names], np.frombuffer(memory, MEMORY).copy())
        self._add([] if self.names else [(Of.STREAM.value, "", "")])

    def __len__(self) -> int:
        return len(self.names)

    def rows_of(self, counts: Counts) -> Array:
        """For each row of `counts`, the series that it adds to, by `Of`. Where there is none, -1."""
        rows = np.zeros((len(Of), len(counts)), np.int64)
        services = counts.service.codes.astype(np.int64) << 32
        parts = Coded.repeat("", len(counts)), counts.host, counts.template
        for of, part in enumerate(parts if len(counts) else (), Of.SERVICE.value):
            pairs = np.unique(keys := services | part.codes)
            names = [
                (of, counts.service.values[pair >> 32], part.values[pair & 0xFFFFFFFF])
                for pair in pairs.tolist()
            ]
            new = (name for name in names if name not in self._rows)
            self._add([name for name in new if of == Of.SERVICE or 0 < len(name[2]) < _MAX_NAME])
            rows[of] = np.array([self._rows.get(name, -1) for name in names])[pairs.searchsorted(keys)]
        return rows

    def sums(self, counts: Counts, rows: Array, start: int, end: int) -> Array:
        """Each series's total in each period from `start` until `end`. `rows` are `rows_of` the counts."""
        periods, width = (end - start) // PERIOD, len(self) + 1
        cells = (counts.minute - start) // PERIOD * width + rows + 1
        totals = np.bincount(cells.ravel(), np.concatenate([counts.count] * len(Of)), periods * width)
        return totals.reshape(periods, width)[:, 1:]

    def forget(self, gone: Array) -> None:
        """A service's hosts and templates go with it. The stream starts afresh."""
        if not gone.any():
            return
        if gone[0]:
            self.memory[:1] = _blank(1)
        kept = ~(gone | (gone[self.service] & (self.of != Of.STREAM)))
        kept[0] = True
        self._set(list(compress(self.names, kept.tolist())), self.memory[kept])

    def _add(self, names: list[Name]) -> None:
        if new := names[: MAX_SERIES - len(self)]:
            self._set(self.names + new, np.concatenate([self.memory, _blank(len(new))]))

    def _set(self, names: list[Name], memory: Array) -> None:
        self.names, self.memory = names, memory
        self._rows = {name: row for row, name in enumerate(names)}
        self.of = np.array([name[0] for name in names], np.int8)
        # The row of each one's service.
        self.service = np.array(
            [of and self._rows[Of.SERVICE, service, ""] for of, service, _ in names], np.int64
        )


def _blank(rows: int) -> Array:
    memory = np.zeros(rows, MEMORY)
    memory["hour"] = np.nan
    return memory
