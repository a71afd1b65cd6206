"""How far the lines' own times have got, over all the window stages of a bus."""

from statistics import median_low
from typing import Any

from vobert_model.alerting.counts import Tally
from vobert_model.events import HOUR
from vobert_model.windows.cutting import GRACE

_MAX_AHEAD = 15 * HOUR  # of arrival time, which a clock in the wrong zone can be
_MAX_WAITING = 1000  # tallies of one partition


class Front:
    """It moves with the slowest partition's watermark, so a backlog or a dead worker only holds it back."""

    def __init__(self, partitions: int, state: dict[str, Any] | None = None) -> None:
        state = state or {"marks": {}, "nows": {}, "waiting": {}, "ended": []}
        self._partitions = range(partitions)
        self._marks: dict[int, list[int]] = state["marks"]
        self._nows: dict[int, int] = state["nows"]
        self._waiting: dict[int, list[list[int]]] = state["waiting"]  # each tally's arrival and front
        self._ended: list[int] = state["ended"]

    def save(self) -> dict[str, Any]:
        return {"marks": self._marks, "nows": self._nows, "waiting": self._waiting, "ended": self._ended}

    def is_new(self, partition: int, mark: list[int]) -> bool:
        """Whether this is no replay. Only the first to ask is told so."""
        if new := mark > self._marks.get(partition, []):
            self._marks[partition] = mark
        return new

    def take(self, partition: int, tally: Tally) -> tuple[int, bool]:
        """The time before which all lines should be in, and whether every partition's input has ended."""
        self._nows[partition] = max(tally.now, self._nows.get(partition, 0))
        if tally.front:
            waiting = self._waiting.setdefault(partition, [])
            waiting[_MAX_WAITING:] = [[tally.arrived, tally.front]]
        self._ended = [number for number in self._ended if number != partition] + [partition] * tally.end
        if set(self._ended) >= set(self._partitions):
            self._ended = []
            return _agreed(
                [waiting[-1][1] for waiting in self._waiting.values()], max(self._nows.values())
            ), True
        now = min(self._nows.get(number, 0) for number in self._partitions) - GRACE
        for waiting in self._waiting.values():
            while len(waiting) > 1 and waiting[1][0] <= now:
                del waiting[0]
        # A partition's own clock is its lines' time plus the arrival time since, so silence moves it too.
        firsts = (waiting[0] for waiting in self._waiting.values())
        return _agreed([front + now - arrived for arrived, front in firsts if arrived <= now], now), False


def _agreed(clocks: list[int], now: int) -> int:
    """The furthest clock, but one that is in the future only if most are."""
    return max(min(max(clocks), now), min(median_low(clocks), now + _MAX_AHEAD)) if clocks else 0
