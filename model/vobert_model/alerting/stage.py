"""The alert stage: findings, counts and feedback in, alerts out."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from vobert_model.alerting.counts import NO_COUNTS, Counts
from vobert_model.alerting.excuses import Excuses
from vobert_model.alerting.feedback import Entry, Feedback
from vobert_model.alerting.findings import span_of
from vobert_model.alerting.incidents import Incidents
from vobert_model.alerting.memory import Memory
from vobert_model.alerting.timeline import Timeline
from vobert_model.alerting.watchers import WATCHERS, Knowledge
from vobert_model.scoring.documents import Document
from vobert_model.settings import DetectionSettings


class Alerter:
    """What it returns is a pure function of what it was given, across `save` and `restore` too."""

    def __init__(self, knowledge: Knowledge, settings: DetectionSettings) -> None:
        self.withheld: Counter[str] = Counter()  # findings that brought no alert, by reason
        self._knowledge = knowledge
        self._watchers = {
            name: WATCHERS[name](learned, settings) for name, learned in knowledge.learned.items()
        }
        self._timeline, self._incidents = Timeline(), Incidents()
        self._excuses = Excuses(knowledge.services, knowledge.routine)
        self._feedback = Feedback()
        self._seen = Memory[None]()
        self._front = self._now = 0

    def heed(self, entries: Iterable[Entry]) -> None:
        """Go by these verdicts and mutes from now on."""
        entries = list(entries)
        self._feedback = Feedback(entries, self._knowledge.catalog.template_of)
        for watcher in self._watchers.values():
            watcher.heed(entries)

    def count(self, counts: Counts, late: Counts = NO_COUNTS) -> None:
        """Take in the counts of a tally."""
        self._excuses.hear(counts)
        self._timeline.add(counts, late)

    def process(
        self, findings: Iterable[Document], now: int, front: int = 0, end: bool = False
    ) -> list[Document]:
        """The alerts that are due. `now` is the present, by which mutes expire.

        The counts are complete up to `front`, which is a time of the lines' own, and at the `end` wholly.
        """
        self._front, self._now = max(self._front, front), now
        watched = [
            finding | {"vobert": finding["vobert"] | {"model": self._knowledge.model_id}}
            for stretch in self._timeline.advance(front, end)
            for watcher in self._watchers.values()
            for finding in watcher.judge(stretch)
        ]
        # An early finding goes last: if its whole window is here too, that makes the better alert.
        in_order = sorted([*findings, *watched], key=lambda f: ("early" in f["vobert"], span_of(f)[1]))
        alerts = [alert for finding in in_order for alert in self._consider(finding, now)]
        return alerts + self._close_bursts(self._front)

    def flush(self) -> list[Document]:
        """The last updates, once there are no more findings."""
        return self._close_bursts(math.inf)

    def save(self) -> dict[str, Any]:
        """The state as plain data that msgpack can hold. An alerter with another model can restore it."""
        parts = {name: part.save() for name, part in self._parts().items()}
        return parts | {"seen": list(self._seen), "front": self._front}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            if name in state:
                part.restore(state[name])
        self._seen, self._front = Memory(dict.fromkeys(state["seen"])), state["front"]

    def _parts(self) -> dict[str, Any]:
        own = {"timeline": self._timeline, "excuses": self._excuses, "incidents": self._incidents}
        return own | self._watchers

    def _close_bursts(self, time: float, by_finding: bool = False) -> list[Document]:
        """A verdict or a mute may have come since a burst's last finding."""
        checks = self._feedback.is_benign, self._feedback.is_muted
        return [
            update
            for update in self._incidents.close_bursts(time, by_finding)
            if not any(holds(update, update["vobert"]["causes"][0], self._now) for holds in checks)
        ]

    def _consider(self, finding: Document, now: int) -> list[Document]:
        details = finding["vobert"]
        if not details.get("early"):
            if finding["event"]["id"] in self._seen:  # a replay
                return []
            self._seen[finding["event"]["id"]] = None
        reasons = [
            "benign" if self._feedback.is_benign(finding, cause, now) else self._excuses.find(finding, cause)
            for cause in details["causes"]
        ]
        causes = [cause for cause, reason in zip(details["causes"], reasons, strict=True) if not reason]
        muted = [cause for cause in causes if self._feedback.is_muted(finding, cause, now)]
        ended = self._close_bursts(span_of(finding)[0], by_finding=True)
        alert = self._incidents.fold(finding | {"vobert": details | {"causes": causes}}, muted, self._front)
        if not alert and not details.get("early"):
            self.withheld[reasons[0] if not causes else "muted" if muted == causes else "repeat"] += 1
        return [*ended, alert] if alert else ended
