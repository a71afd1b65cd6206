"""Incidents: the repeats of a cause on one owner, and on all the others that it hits at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from vobert_model.alerting.findings import digest, place_of, span_of
from vobert_model.alerting.memory import Memory
from vobert_model.alerting.namesakes import Namesakes
from vobert_model.events import DAY, HOUR, MINUTE
from vobert_model.owners import is_pod, owner
from vobert_model.scoring.documents import Document, headline

QUIET = DAY
"""So long without a repeat, and a cause that returns is a new incident."""

SPREADING = HOUR
"""So soon after its last repeat, a cause that reaches another host of the same owner is the same incident."""

AT_ONCE = 15 * MINUTE
"""A cause that reaches another owner so soon is the same incident. A pause so long ends a burst."""

_GROWTH = 8  # an update goes out when an incident has grown this many times over
_GRAVER = 15  # or its risk by this much
_RETURN = 4 * HOUR  # or it is back after so long a pause, and twice its longest so far
_BURST = 4  # the end of a burst is worth an update with so many findings unreported, or its square in all
_MAX_ENTITIES = 10
_MAX_BURSTS = 200


class _Incident(msgspec.Struct, array_like=True):
    count: int = 0
    told: int = 0  # the count in its last alert
    run: int = 0  # the findings of its present burst
    last: int = 0  # when the last of them ended
    closed: int = 0  # the count when a burst last ended
    risk: int = 0  # the highest in its alerts
    entities: list[str] = []
    pause: int = 0  # the longest between two findings
    is_back: bool = False  # after a long one, of which no alert has told

    def add(self, finding: Document) -> None:
        entity, (start, end) = finding["vobert"]["entity"][:200], span_of(finding)
        if not finding["vobert"].get("early"):  # or its window is still to come
            pause = start - self.last if self.count else 0
            self.is_back |= pause >= max(_RETURN, 2 * self.pause)
            self.run, self.pause = 1 + self.run * (pause <= AT_ONCE), max(self.pause, pause)
            self.count, self.last = self.count + 1, end
        if len(self.entities) < _MAX_ENTITIES and entity not in self.entities:
            self.entities.append(entity)

    def is_due(self, risk: int) -> bool:
        return self.count >= _GROWTH * self.told or risk >= self.risk + _GRAVER or self.is_back

    def is_bursting(self) -> bool:
        is_long = min(self.run, self.count - self.told) >= _BURST or self.run > _BURST**2
        return is_long and self.count >= 2 * self.closed


class _Burst(msgspec.Struct, array_like=True):
    finding: Document  # the last
    end: int
    heard: int  # how far the stream had got when that came


class Incidents:
    """What it returns is a pure function of what it was given, across `save` and `restore` too."""

    def __init__(self) -> None:
        self._incidents = Memory[_Incident]()
        self._causes = Memory[tuple[str, int]]()  # for a cause in a scope: its incident, and its last time
        self._bursts: dict[str, _Burst] = {}
        self._namesakes = Namesakes()

    def fold(self, finding: Document, muted: Sequence[Document], front: int) -> Document | None:
        """The finding as an alert, if one is due. Its `muted` causes are only counted."""
        details, risk = finding["vobert"], finding["event"]["risk_score_norm"]
        causes = self._assign(finding, [cause for cause in details["causes"] if cause not in muted])
        for name in dict.fromkeys(cause["incident"] for cause in (*causes, *self._assign(finding, muted))):
            incident = self._incidents[name] = self._incidents.get(name) or _Incident()
            incident.add(finding)
        # The youngest speaks for the finding, so that an old cause never hides a new one.
        causes.sort(key=lambda cause: self._incidents[cause["incident"]].told)
        if due := [cause for cause in causes if self._incidents[cause["incident"]].is_due(risk)]:
            alert = self._alert(_led_by(finding, due[0], causes), due[0]["incident"])
            for cause in causes:  # the alert lists them all
                self._note_told(cause["incident"], risk)
            return alert
        if causes and not details.get("early"):
            incident = self._incidents[name := causes[0]["incident"]]
            if incident.is_bursting() and (name in self._bursts or len(self._bursts) < _MAX_BURSTS):
                self._bursts[name] = _Burst(
                    _led_by(finding, causes[0], causes), incident.last, max(front, incident.last)
                )
        return None

    def close_bursts(self, time: float, by_finding: bool = False) -> list[Document]:
        """An update, with its last finding and its full count, for each burst that is over by this time.

        The time of the counts may run ahead of the findings, which have had to be scored.
        """
        alerts = []
        for name, burst in list(self._bursts.items()):
            if (burst.end if by_finding else burst.heard) + AT_ONCE < time:
                alerts.append(self._alert(burst.finding, name))
                self._note_told(name, burst.finding["event"]["risk_score_norm"])
                self._incidents[name].closed = self._incidents[name].count
        return alerts

    def save(self) -> Any:
        parts: list[Mapping[str, Any]] = [self._incidents, self._causes, self._bursts, self._namesakes.words]
        return msgspec.to_builtins(list(map(dict, parts)))

    def restore(self, state: Any) -> None:
        self._incidents = Memory(msgspec.convert(state[0], dict[str, _Incident]))
        self._causes = Memory(state[1])
        self._bursts = msgspec.convert(state[2], dict[str, _Burst])
        self._namesakes = Namesakes(state[3])

    def _assign(self, finding: Document, causes: Sequence[Document]) -> list[Document]:
        """These causes, each with its incident. Those that are new open one together."""
        (start, end), (service, host) = span_of(finding), place_of(finding)
        whose = owner(service, host)
        scopes = [(whose, QUIET)] if is_pod(host) else [((whose, host), QUIET), (whose, SPREADING)]
        assigned, opened = [], ""
        for cause in causes:
            joined, keys, key = "", [], self._namesakes.key(cause, whose, end)
            for scope, reach in (*scopes, (None, AT_ONCE)):
                if scope is not None or not joined:  # a lasting cause does not claim others' later ones
                    keys.append(digest(cause["signal"], key, scope))
                    name, time = self._causes.get(keys[-1], ("", 0))
                    joined = joined or (name if start - reach <= time <= end + reach else "")
            if not joined:
                joined = opened = opened or digest(finding["event"]["id"], keys[0])
            self._causes.update(dict.fromkeys(keys, (joined, end)))
            assigned.append(cause | {"incident": joined})
        return assigned

    def _alert(self, finding: Document, name: str) -> Document:
        incident = self._incidents.setdefault(name, _Incident())
        about = {
            "id": name,
            "count": max(incident.count, 1),
            "update": incident.told > 0,
            "entities": incident.entities[:],
        }
        return finding | {"vobert": finding["vobert"] | {"incident": about}}

    def _note_told(self, name: str, risk: int) -> None:
        incident = self._incidents[name]
        incident.told, incident.risk = max(incident.count, 1), max(incident.risk, risk)
        incident.is_back = False
        self._bursts.pop(name, None)


def _led_by(finding: Document, cause: Document, causes: list[Document]) -> Document:
    details = finding["vobert"]
    return finding | {
        "message": headline(details["entity"], cause["reason"]),
        "event": finding["event"] | {"reason": cause["reason"]},
        "vobert": details | {"causes": sorted(causes, key=cause.__ne__)},
    }
