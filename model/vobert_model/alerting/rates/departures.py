"""From the series that depart in a period to the fewest findings that say what happened."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vobert_model.alerting.counts import Counts
from vobert_model.alerting.findings import STREAM, cause, finding
from vobert_model.alerting.history import PERIOD
from vobert_model.alerting.rates.series import Of, Series
from vobert_model.columns import Array
from vobert_model.events import MINUTE
from vobert_model.scoring.documents import Document

_MOST = 0.7  # of a change: a part that has this much of it is what changed
_MAX_CAUSES = 10


@dataclass(frozen=True)
class Departures:
    series: Series
    start: int
    counts: Counts
    heard: Array
    expected: Array
    chance: float  # that a normal period brings a departure as great as the margin

    def floods(self, departing: Array, times: Array) -> list[Document]:
        """A flood is laid to the template or host that is most of it, if there is one."""
        findings = []
        for whole, parts in self._wholes(departing, (Of.TEMPLATE, Of.HOST)):
            rows = np.array([whole]) if departing[whole] and not self._explains(parts, whole) else parts
            findings += self._findings(rows, "flood", times)
        return findings

    def droughts(self, departing: Array, times: Array) -> list[Document]:
        """A whole that is low, or has just been so, speaks for its parts, which fall one by one."""
        findings, memory = [], self.series.memory
        wholes = np.append(0, self.series.service[departing]) if departing.any() else np.zeros(0, int)
        departing = departing.copy()
        departing[wholes] |= memory["low"][wholes] > 0
        recovering = (memory["lately"] + memory["reported"] >= 1) & (self.heard < _MOST * self.expected)
        for whole, parts in self._wholes(departing, (Of.HOST, Of.TEMPLATE)):
            if departing[whole] or not recovering[whole]:
                findings += self._findings(np.array([whole]) if departing[whole] else parts, "drought", times)
        return findings

    def _wholes(self, departing: Array, kinds: tuple[Of, Of]) -> Iterator[tuple[int, Array]]:
        """The stream, if many services have changed, or else each service with its parts that have most."""
        of, silent, change = self.series.of, self.series.memory["silent"], np.abs(self.heard - self.expected)
        rows = np.flatnonzero(departing & (of != Of.STREAM))
        services = rows[of[rows] == Of.SERVICE]
        if departing[0] and silent[0] and len(services) != 1:
            rows = np.array([0])
        elif departing[0] and change[of == Of.SERVICE].max(initial=0) < _MOST * change[0]:
            rows = np.append(0, services[silent[services] >= 3])
        rows = rows[np.argsort(-change[rows], kind="stable")]
        for service in np.unique(self.series.service[rows]).tolist():
            first, second = (
                rows[(of[rows] == kind) & (self.series.service[rows] == service)] for kind in kinds
            )
            yield service, first if not len(second) or self._explains(first, second[0]) else second

    def _explains(self, parts: Array, whole: int) -> bool:
        """Whether the first of these parts has most of the change in another series."""
        change = np.abs(self.heard[[*parts[:1], whole]] - self.expected[[*parts[:1], whole]])
        return bool(len(parts) and change[0] >= _MOST * change[1])

    def _findings(self, rows: Array, direction: str, times: Array) -> list[Document]:
        """One for all the templates of a service, and one for anything else."""
        together = len(rows) and self.series.of[rows[0]] == Of.TEMPLATE
        return [
            self._finding(each, direction, times[each[0]])
            for each in ([rows[:_MAX_CAUSES]] if together else rows[:, None])
        ]

    def _finding(self, rows: Array, direction: str, times: float) -> Document:
        (of, service, part), end = self.series.names[rows[0]], self.start + PERIOD
        causes = [self._cause(row, direction) for row in rows]
        seen, expected, length = self._figures(rows[0], direction)
        beyond = float(np.log(max(times, 1))) + (0 if seen else 2 if of != Of.TEMPLATE else 1)
        details = {
            "signals": {"rate": float(f"{min(1, self.chance * np.exp(-2 * beyond)):.3g}")},
            "rate": {"seen": seen, "expected": expected},
            "causes": causes,
        }
        host = part if of == Of.HOST else self._main_host(rows[0], direction) if of != Of.STREAM else ""
        return finding((service, host), (end - length, end), round(50 + 50 * beyond / (beyond + 2)), details)

    def _figures(self, row: int, direction: str) -> tuple[int, int, int]:
        """The lines seen and expected, and in how long."""
        if direction == "flood":
            return int(self.heard[row]), round(float(self.expected[row])), PERIOD
        low, got, owed, silent = self.series.memory[row][["low", "got", "owed", "silent"]].item()
        if silent >= max(low - 1, 1):  # it stopped within the first of these periods
            return 0, round(owed * silent / low), silent * PERIOD
        return int(got), round(owed), low * PERIOD

    def _cause(self, row: int, direction: str) -> Document:
        of, _, part = self.series.names[row]
        seen, expected, length = self._figures(row, direction)
        template = {Of.TEMPLATE: part, Of.STREAM: STREAM}.get(Of(of), "")
        what = f'of "{part[:300]}"' if of == Of.TEMPLATE else "line" if seen == 1 else "lines"
        figures = f"{seen:,} {what} in {length // MINUTE} minutes, where about {expected:,} were expected"
        return cause(direction, template, f"{direction if seen else 'silence'}: {figures}")

    @cached_property
    def _rows(self) -> Array:
        return self.series.rows_of(self.counts)

    def _main_host(self, row: int, direction: str) -> str:
        """The host that writes nearly all of a flood, or of its service's usual lines, if there is one."""
        series = self.series
        if direction == "flood":
            own = self._rows[series.of[row]] == row
            lines = series.sums(self.counts[own], self._rows[:, own], self.start, self.start + PERIOD)[0]
        else:
            lines = self.expected * (series.service == series.service[row])
        main = int((lines * (series.of == Of.HOST)).argmax())
        return series.names[main][2] if lines[main] > 0.8 * lines[series.service[row]] else ""
