"""The watcher of rates. It goes on learning from all that it does not report."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vobert_model.alerting.counts import Counts
from vobert_model.alerting.history import PERIOD
from vobert_model.alerting.rates.departures import Departures
from vobert_model.alerting.rates.releases import replaced
from vobert_model.alerting.rates.rhythm import Outlook, hour_of_week, learn
from vobert_model.alerting.rates.series import MAX_SERIES, PER_DAY, PER_HOUR, WEEK, Name, Of, Series
from vobert_model.alerting.timeline import replay
from vobert_model.alerting.watcher import Stretch
from vobert_model.columns import Array
from vobert_model.events import HOUR
from vobert_model.scoring.documents import Document
from vobert_model.settings import DetectionSettings

SHARE = 0.1
"""Of `false_alerts_per_day`, for floods, and as much again for droughts."""

# A flood is at least so many times its bound, and a drought so many times as long as a normal lull.
_LEAST_MARGINS = (3, 1)
_FORGIVEN = 3  # the worst hours, which are taken to have been real incidents
_OWED = 30  # lines that must be missing
_NEW_NORMAL = PER_DAY // 2  # periods of alerts, after which a series is learned anew


@dataclass(frozen=True)
class Learned:
    names: list[Name]
    memory: Array  # the bytes of a `Series.memory`
    worst: Array


class Rates:
    learned: type = Learned

    def __init__(self, learned: Learned, settings: DetectionSettings) -> None:
        self._allowance = SHARE * settings.false_alerts_per_day
        self._series = Series(learned.names, learned.memory.tobytes())
        self._worst = learned.worst.copy()  # the greatest new flood, and drought, of each hour of the week
        self._hour = 0  # since the epoch
        self._training = False
        self._look_ahead()

    @staticmethod
    def fit(history: Counts, settings: DetectionSettings) -> Learned:
        """Watch the history, reporting nothing and so learning everything."""
        rates = Rates(Learned([], np.zeros(0), np.full((2, WEEK), np.nan)), settings)
        rates._training = True
        for stretch in replay(history):
            rates.judge(stretch)
        rates._turn_to(0)
        memory = rates._series.memory
        memory[["present", "low", "silent", "owed", "got"]], memory["taught"] = 0, memory["age"] > 0
        return Learned(list(rates._series.names), memory.view(np.uint8), rates._worst)

    def heed(self, entries: object) -> None:
        """The stage holds back what is benign, and rates learn nothing from it."""

    def save(self) -> Any:
        return [self._series.names, self._series.memory.tobytes(), self._worst.tobytes(), self._hour]

    def restore(self, state: Any) -> None:
        """Keep what a model has learned only if that is from a longer history."""
        series = Series(state[0], state[1])
        if series.memory["age"].max() >= self._series.memory["age"].max():
            self._series, self._hour = series, state[3]
            self._worst = np.frombuffer(state[2]).reshape(2, WEEK).copy()
            self._look_ahead()

    def judge(self, stretch: Stretch) -> list[Document]:
        if stretch.start // HOUR != self._hour:
            self._turn_to(stretch.start // HOUR)
        series, counts, span = self._series, stretch.counts, (stretch.start, stretch.end)
        rows, late_rows = series.rows_of(counts), series.rows_of(stretch.late)
        if len(self._young) != len(series):
            self._look_ahead()
        memory, outlook = series.memory, self._outlook

        # From here on, arrays are (periods, series). Late lines show life, but a backlog of them is no flood.
        timely = series.sums(counts, rows, *span)
        heard = timely + series.sums(stretch.late, late_rows, *span) if len(stretch.late) else timely
        told = self._told(stretch)
        present = (memory["present"] + np.cumsum(heard > outlook.least / 2, 0)) * stretch.whole
        low = (heard < outlook.floor) & (present > 2) & told & ~self._young
        above = timely / outlook.most * ~self._young
        if above.max() > _LEAST_MARGINS[0]:
            above = (
                series.sums(self._without_newcomers(counts, rows), rows, *span) / outlook.most * ~self._young
            )
            self._note(0, above)

        # What has yet to be heard in this input may simply be no part of it.
        lesson = np.where(told & (present + heard > 0), np.where(timely > 0, timely, heard), np.nan)
        first = stretch.start % HOUR // PERIOD
        memory["hour"][:, first : first + len(lesson)], memory["present"] = lesson.T, present[-1]

        flooding, findings = above > self._margins[0], []
        if flooding.any() or low.any() or memory["low"].any():
            for step, start in enumerate(range(*span, PERIOD)):
                below = self._dearth(low[step], heard[step])
                drying = below >= np.where(series.of >= Of.HOST, self._margins[1], 1)
                if not self._training and (reported := flooding[step] | drying).any():
                    memory["reported"] += reported
                    period = counts.between(start, start + PERIOD)
                    departures = Departures(
                        series, start, period, heard[step], outlook.usual, self._allowance / PER_DAY
                    )
                    findings += departures.floods(flooding[step], above[step] / self._margins[0])
                    findings += departures.droughts(drying, below)
        return findings

    def _told(self, stretch: Stretch) -> Array:
        """Where counts are complete. A period that has lost its templates says nothing of them."""
        counts, periods = stretch.counts, (stretch.end - stretch.start) // PERIOD
        told = np.full((periods, len(self._series)), stretch.whole)
        if "" in counts.template.values:
            lost = counts.minute[counts.template.codes == counts.template.values.index("")]
            told[np.unique(lost - stretch.start) // PERIOD] &= self._series.of != Of.TEMPLATE
        return told

    def _without_newcomers(self, counts: Counts, rows: Array) -> Counts:
        """What a new service writes is no flood. Where lines name none, a host counts as one."""
        writer = np.where(counts.service.lookup(bool, bool), rows[Of.SERVICE], rows[Of.HOST])
        return replace(counts, count=counts.count * ~(self._young[writer] & (writer > 0)))

    def _dearth(self, low: Array, heard: Array) -> Array:
        """Take a period, and say how long each series has been low, as a multiple of its lulls."""
        memory, outlook = self._series.memory, self._outlook
        for name, amount in (("low", 1), ("owed", outlook.usual), ("got", heard)):
            memory[name] = (memory[name] + amount) * low
        memory["silent"] = (memory["silent"] + 1) * (low & (heard == 0))
        below: Array = (memory["low"] * outlook.least >= _OWED) * memory["low"] / outlook.lull
        if below.any():
            gone = replaced(self._series, below > 0, heard, outlook.usual)
            memory["reported"][gone], below[gone] = np.inf, 0
            self._note(1, below)
        return below

    def _note(self, kind: int, departures: Array) -> None:
        """A departure counts for no more than twice the margin, so real incidents move that slowly."""
        worst = min(
            departures.max(where=self._series.memory["strikes"] < 1, initial=0), 2 * self._margins[kind]
        )
        cell = kind, hour_of_week(self._hour * HOUR)
        self._worst[cell] = max(self._worst[cell], worst)

    def _turn_to(self, hour: int) -> None:
        """Learn from the hour that has ended, and forget the series that are gone or have changed."""
        series, memory = self._series, self._series.memory
        if self._hour:
            if not self._training:  # a fall that is yet to be reported is not learned either
                memory["hour"][(memory["low"] > 0) & (memory["low"] < 2 * PER_HOUR)] = np.nan
            learn(memory, hour_of_week(self._hour * HOUR))
            kept_for = np.where(series.of == Of.HOST, 3 * PER_DAY, 28 * PER_DAY)
            if len(series) > MAX_SERIES // 2:  # make room, at the cost of what has hardly been seen
                kept_for[(memory["peak"] < 2) & ~memory["taught"]] = PER_HOUR
            series.forget((memory["unheard"] >= kept_for) | (memory["strikes"] > _NEW_NORMAL))
        if hour:
            self._worst[:, hour_of_week(hour * HOUR)] = 0
        self._hour = hour
        self._look_ahead()

    def _look_ahead(self) -> None:
        """Work out what holds all this hour. The margins are those that the past week would have kept to."""
        memory, hour = self._series.memory, hour_of_week(self._hour * HOUR)
        self._outlook = Outlook.of(memory, hour)
        self._young = ~memory["taught"] & (memory["age"] < (PER_HOUR if self._training else PER_DAY))
        past = self._worst[:, np.arange(WEEK) != hour]
        allowed = _FORGIVEN + int(self._allowance * (past[0] >= 0).sum() / 24)
        self._margins = np.fmax(_LEAST_MARGINS, -np.sort(-past)[:, min(allowed, WEEK - 2)])
