"""Causes that are no news: side effects, restarts, and the ways of a new service."""

import re
from collections import Counter
from typing import Any

import numpy as np

from vobert_model.alerting.counts import Counts
from vobert_model.alerting.findings import digest, place_of, span_of
from vobert_model.alerting.memory import Memory
from vobert_model.events import DAY
from vobert_model.scoring.documents import Document

LEARNING = DAY
"""For so long after its first line, a service that training did not see alerts only with failure lines."""

_NEAR = 3  # lines
_RESTART = re.compile(
    r"sigterm|\bgraceful|shut(?:ting)? ?down|listening (?:on|at)|ready to accept|start(?:ing)? ?up\b|booting"
    r"|(?:starting|started|stopping|stopped) (?:(?!(?:on|by|for|from|to|at|in) )\S+ ){0,2}"
    r"(?:server|service|application|worker|version)\b"
    r"|\b(?:server|service|application|worker) (?:is )?(?:starting|started|stopping|stopped|ready)",
    re.IGNORECASE,
)


class Excuses:
    """None of them covers a line that reports a failure."""

    def __init__(self, services: set[str], routine: set[tuple[str, str]]) -> None:
        self._taught, self._routine = services, routine
        self._first_heard = Memory[int]()
        self._learned = Memory[str]()  # a harmless new line keeps its excuse

    def hear(self, counts: Counts) -> None:
        if any(map(self._is_new, counts.service.values)):
            for row in np.unique(counts.service.codes, return_index=True)[1].tolist():
                self._since(counts.service.item(row), int(counts.minute[row]))

    def find(self, finding: Document, cause: Document) -> str:
        """Why this cause is no news, if it is none."""
        lines = finding["vobert"]["lines"]
        if cause["failure"] or not lines:
            return ""
        if is_side_effect(finding, cause):
            return "side effect"
        service, (start, _) = place_of(finding)[0], span_of(finding)
        mark = digest(service, cause["signal"], cause["key"])
        is_learning = start and self._is_new(service) and start < self._since(service, start) + LEARNING
        is_restart = _is_restart([line for line in lines if (service, line["key"]) not in self._routine])
        excuse = "learning" if is_learning else "restart" if is_restart else self._learned.get(mark, "")
        if excuse and cause["signal"] == "novelty":
            self._learned[mark] = excuse
        return excuse

    def save(self) -> Any:
        return [dict(self._first_heard), dict(self._learned)]

    def restore(self, state: Any) -> None:
        self._first_heard, self._learned = Memory(state[0]), Memory(state[1])

    def _is_new(self, service: str) -> bool:
        return bool(service and self._taught) and service not in self._taught

    def _since(self, service: str, time: int) -> int:
        key = digest(service)
        first = self._first_heard[key] = self._first_heard.get(key, time)
        return first


def _is_restart(lines: list[Document]) -> bool:
    """Whether the lines most to blame tell of a stop or a start, and not of a loop of them."""
    told = Counter(
        line["key"] for line in lines if line["score"] >= 0.5 and _RESTART.search(line["template"][:300])
    )
    return 0 < max(told.values(), default=0) < 3


def is_side_effect(finding: Document, cause: Document) -> bool:
    """A failure line takes the place of a step, or ends a session, and so upsets the lines beside it."""
    details = finding["vobert"]
    failures = {other["key"] for other in details["causes"] if other["failure"]}
    places = [line["position"] for line in details["lines"] if line["key"] in failures]
    own = next((line["position"] for line in details["lines"] if line["key"] == cause["key"]), None)
    return cause["signal"] != "novelty" and any(own is None or abs(own - place) <= _NEAR for place in places)
