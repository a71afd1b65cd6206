"""Per-minute counts, which the window stage sends on beside its windows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from vobert_model.columns import Array, Coded, Table
from vobert_model.events import MINUTE, NO_TIME, SECOND
from vobert_model.lines import Lines

_EVERY = 10 * SECOND  # of arrival time, between tallies
_LATE = 5 * MINUTE
_RUN = 64  # lines
_MAX_HELD = 200_000  # lines
_RECENT, _LAST = 4000, 50  # the most and the fewest lines that say how far the stream has got


@dataclass(frozen=True, eq=False)
class Counts(Table):
    """How many lines there were, by their own time. Entities are left out: they may be millions of ids."""

    minute: Array  # int64: the time at which it began
    host: Coded
    service: Coded
    user: Coded
    template: Coded
    count: Array  # int64

    @classmethod
    def of(cls, lines: Lines) -> Self:
        """A row for each line that has a time."""
        minute, ones = lines.time // MINUTE * MINUTE, np.ones(len(lines), np.int64)
        counts = cls(minute, lines.host, lines.service, lines.user, lines.template, ones)
        return counts[lines.time != NO_TIME] if (lines.time == NO_TIME).any() else counts

    def between(self, start: int, end: int) -> "Counts":
        """Of counts that are in order of time, those from `start` until `end`."""
        first, last = self.minute.searchsorted((start, end))
        return self[first:last] if first < last else NO_COUNTS

    def merged(self) -> Self:
        """With like rows added up, in order of time."""
        if not len(self):
            return self
        key = (self.minute - self.minute.min()) // MINUTE
        for column in (self.service, self.host, self.user, self.template):
            if int(key.max() + 1) * len(column.values) >= 2**63:
                key = np.unique(key, return_inverse=True)[1]
            key = key * len(column.values) + column.codes
        order = np.argsort(key)
        starts = np.flatnonzero(np.diff(key[order], prepend=-1))
        return replace(self[order[starts]], count=np.add.reduceat(self.count[order], starts))


NO_COUNTS = Counts.of(Lines.empty())


@dataclass(frozen=True)
class Tally:
    """The lines that one window stage has taken since its last tally."""

    counts: Counts
    front: int  # how far the lines' own times have got: a median, which a few wrong clocks do not move
    arrived: int  # the arrival time of the last line
    now: int  # the watermark: all that arrived before it is in this tally or an earlier one
    serial: int  # with `now`, it orders a stage's tallies, so that a replayed one is recognised
    end: bool  # the input has ended
    late: Counts = NO_COUNTS  # the lines that were far behind their neighbours, at those neighbours' time


class Tallier:
    """Counts lines. Like the windower, it is a pure function of the batches and clocks that it is given."""

    def __init__(self) -> None:
        self._timely: list[Counts] = []
        self._late: list[Counts] = []
        self._times = np.zeros(0, np.int64)  # of the last lines
        self._lines = self._arrived = self._told = self._serial = 0

    def process(self, lines: Lines, now: int, end: bool = False) -> Tally | None:
        """Take `lines`, and return a tally if one is due by arrival time `now`."""
        if len(lines):
            self._take(lines)
        if not end and now < self._told + _EVERY and self._lines < _MAX_HELD:
            return None
        self._told = max(now, self._told)
        return self._tally(end)

    def finish(self) -> Tally:
        """The last tally of an input."""
        return self._tally(True)

    def save(self) -> list[Any]:
        """The state as plain data that msgpack can hold."""
        numbers = [self._lines, self._arrived, self._told, self._serial]
        return [_sum(self._timely).dump(), _sum(self._late).dump(), self._times.tobytes(), *numbers]

    def restore(self, state: list[Any]) -> None:
        timely, late, times, self._lines, self._arrived, self._told, self._serial = state
        self._timely, self._late = [Counts.load(timely)], [Counts.load(late)]
        self._times = np.frombuffer(times, np.int64)

    def _take(self, lines: Lines) -> None:
        self._times = np.append(self._times, lines.time[lines.time != NO_TIME])[-_RECENT:]
        self._lines, self._arrived = self._lines + len(lines), max(self._arrived, int(lines.arrival.max()))
        neighbours = _neighbours_time(lines)
        if (late := (lines.time < neighbours - _LATE) & (lines.time != NO_TIME)).any():
            self._late.append(Counts.of(replace(lines, time=neighbours)[late]))
            lines = lines[~late]
        self._timely.append(Counts.of(lines))

    def _tally(self, end: bool) -> Tally:
        last = np.sort(self._times[-_LAST:] if end else self._times[-_LAST - self._lines :])
        front = int(last[len(last) // 2]) if len(last) else NO_TIME
        timely, late = _sum(self._timely), _sum(self._late)
        self._timely, self._late, self._lines, self._serial = [], [], 0, self._serial + 1
        return Tally(timely, front, self._arrived, self._told, self._serial, end, late)


def _sum(tables: list[Counts]) -> Counts:
    return Counts.concat(tables).merged() if tables else NO_COUNTS


def _neighbours_time(lines: Lines) -> Array:
    """For each line, the median time in the run of lines before it, from the same source."""
    runs = len(lines) // _RUN
    medians = np.sort(lines.time[: runs * _RUN].reshape(runs, _RUN))[:, _RUN // 2 - 1]
    before = np.repeat(np.append(NO_TIME, medians), _RUN)[: len(lines)]
    times: Array = np.where(lines.source.codes == np.roll(lines.source.codes, 2 * _RUN), before, NO_TIME)
    return times
