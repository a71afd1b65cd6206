"""The watcher of behaviour."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from vobert_model.alerting.counts import Counts
from vobert_model.alerting.feedback import Entry
from vobert_model.alerting.findings import digest
from vobert_model.alerting.memory import Memory
from vobert_model.alerting.profiles.acts import Acts
from vobert_model.alerting.profiles.departure import departure
from vobert_model.alerting.profiles.evidence import Evidence
from vobert_model.alerting.profiles.habits import Habits
from vobert_model.alerting.timeline import replay
from vobert_model.alerting.watcher import Stretch
from vobert_model.events import DAY, HOUR
from vobert_model.scoring.documents import Document
from vobert_model.settings import DetectionSettings

SHARE = 0.1
"""Of `false_alerts_per_day`."""

_FEWEST = 4  # actors, and hours of history, that can have profiles
_LEAST, _FLEET = 9.5, 5000  # evidence for one false alert a day, in up to so many hours of actors
_MARGIN = 1.5  # over the evidence in held-out hours
_MANY = 15  # actors reported in a day, past which the threshold doubles with each as many more
_AGAIN = 6 * HOUR  # before a lasting change is reported again


@dataclass(frozen=True)
class Learned:
    habits: Habits | None = None  # none where there are no roles to tell apart
    threshold: float = 0
    chance: float = 0  # that a normal hour of an actor reaches it


class Profiles:
    learned: type = Learned

    def __init__(self, learned: Learned, settings: DetectionSettings) -> None:
        self._learned, self._evidence = learned, learned.habits and Evidence(learned.habits)
        self._told = Memory[int]()  # when each actor was last reported
        self._news: list[int] = []  # when actors were first reported, in the last day

    @staticmethod
    def fit(history: Counts, settings: DetectionSettings) -> Learned:
        acts = Acts.of(history)
        if min(len(acts.actors), len(np.unique(acts.period // HOUR))) < _FEWEST:
            return Learned()
        from vobert_model.alerting.profiles.hours import Hours

        hours = Hours.of(acts)
        if not (habits := hours.habits()):
            return Learned()
        days = max(1, len(np.unique(hours.start // HOUR)) / 24, (np.ptp(hours.start) + HOUR) // DAY)
        hours_a_day = len(hours.start) / days
        allowed = min(SHARE * settings.false_alerts_per_day, settings.false_alert_rate * hours_a_day)
        middle = hours.start[len(hours.start) // 2]
        peaks = _peaks(hours.habits(before=middle), history[history.minute >= middle])
        # The worst few may have been real changes.
        passing = int(allowed * days / 2) + min(len(habits.actors) // 100, 5)
        least = _LEAST + math.log(max(1, hours_a_day / _FLEET) / min(allowed, 2))
        threshold = max(least, _MARGIN * sum(peaks[passing : passing + 1]))
        return Learned(habits, float(threshold), float(allowed / hours_a_day))

    def heed(self, entries: Sequence[Entry]) -> None:
        if self._evidence:
            self._evidence.heed(entries)

    def judge(self, stretch: Stretch) -> list[Document]:
        if not (evidence := self._evidence) or not len(stretch.counts) + len(stretch.late):
            return []
        findings = []
        for now, grown in evidence.follow(stretch):
            sums = evidence.of(grown)
            most = sums.max(axis=1)
            for place in np.argsort(-most, kind="stable")[: (most > self._learned.threshold).sum()]:
                row, role, threshold = int(grown[place]), int(sums[place].argmax()), self._threshold(now)
                if (
                    most[place] > threshold
                    and now >= self._told.get(key := digest(evidence.actors[row]), 0) + _AGAIN
                ):
                    if not evidence.is_shared(row, role, self._learned.threshold / 3):
                        findings.append(departure(evidence, row, role, threshold, self._learned.chance))
                        self._news += [now] * (key not in self._told)
                    self._told[key] = now
        return findings

    def save(self) -> Any:
        return [dict(self._told), self._evidence and self._evidence.save(), self._news[:]]

    def restore(self, state: Any) -> None:
        self._told, self._news = Memory(state[0]), list(state[2])
        if self._evidence and state[1]:
            self._evidence.restore(state[1])

    def _threshold(self, now: int) -> float:
        """It rises when so many actors depart that training must have been unlike the present."""
        del self._news[: bisect(self._news, now - DAY)]
        return self._learned.threshold * 2 ** max(0, len(self._news) / _MANY - 1)


def _peaks(habits: Habits | None, later: Counts) -> list[float]:
    """The most evidence against each actor on each day, greatest first."""
    if not habits:
        return []
    evidence, peaks = Evidence(habits), dict[object, float]()
    for now, grown in chain.from_iterable(map(evidence.follow, replay(later))):
        for row, most in zip(grown.tolist(), evidence.of(grown).max(axis=1).tolist(), strict=True):
            if most > max(_LEAST / 2, peaks.get(key := (evidence.actors[row], now // DAY), 0)):
                peaks[key] = most
    return sorted(peaks.values(), reverse=True)
