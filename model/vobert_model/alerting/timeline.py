"""From counts in any order to whole periods in order of time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vobert_model.alerting.counts import NO_COUNTS, Counts
from vobert_model.alerting.history import MAX_ROWS, PERIOD, History
from vobert_model.alerting.watcher import Stretch
from vobert_model.events import DAY, HOUR, MINUTE

_SLACK = MINUTE  # for which a period waits for lines that are on their way
_MAX_PENDING = 600_000  # rows


class Timeline:
    """A jump of more than a day, with no line in it, is no silence: one input has ended and another begun."""

    def __init__(self, max_rows: int = _MAX_PENDING) -> None:
        self._pending, self._late = History(max_rows), History(max_rows // 4)
        self._next = 0  # the start of the first period that is still to be judged

    def add(self, counts: Counts, late: Counts = NO_COUNTS) -> None:
        if (judged := counts.minute < self._next).any():
            counts, late = counts[~judged], Counts.concat([late, counts[judged]])
        self._pending.add(counts)
        self._late.add(replace(late, minute=np.maximum(late.minute, self._next)))

    def advance(self, front: int, end: bool = False) -> Iterator[Stretch]:
        """The periods that are over now that the stream is at `front`; at its `end`, the rest too."""
        over = (front - (0 if end else _SLACK)) // PERIOD * PERIOD
        if over <= self._next and not end:
            return
        counts, late = (held.take(over + end * DAY) for held in (self._pending, self._late))
        until, times = partial(self._until, counts, late), counts.minute
        inputs = np.split(times, np.flatnonzero(np.diff(times) > DAY) + 1) if len(times) else []
        for first, last in ((int(each[0]), int(each[-1])) for each in inputs):
            if first - self._next > DAY:
                self._next = first
                yield from until(first + PERIOD, whole=False)
            yield from until(over if over - last <= DAY else last, whole=True)
            yield from until(last + PERIOD, whole=False)
        if over - self._next <= DAY and not end:
            yield from until(over, whole=True)

    def save(self) -> list[Any]:
        return [self._pending.counts().dump(), self._late.counts().dump(), self._next]

    def restore(self, state: list[Any]) -> None:
        self.add(Counts.load(state[0]), Counts.load(state[1]))
        self._next = state[2]

    def _until(self, counts: Counts, late: Counts, end: int, whole: bool) -> Iterator[Stretch]:
        while self._next < end:
            span = self._next, min(end, self._next // HOUR * HOUR + HOUR)
            self._next = span[1]
            yield Stretch(*span, counts.between(*span), late.between(*span), whole)


def replay(history: Counts) -> Iterator[Stretch]:
    """A training history, as the stage would give it."""
    timeline = Timeline(MAX_ROWS)
    timeline.add(history)
    return timeline.advance(int(history.minute.max(initial=0)), end=True)
