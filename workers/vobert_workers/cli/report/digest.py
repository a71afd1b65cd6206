"""What the page shows: alerts grouped into incidents, and those ranked."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

import msgspec
from msgspec import Struct

from vobert_model.errors import VobertError
from vobert_model.scoring.documents import Document
from vobert_workers.cli.terminal import printable

MAX_BYTES = 300_000_000  # of data in a page; a browser's longest string is not twice that


class Line(Struct, array_like=True):
    position: int  # in its window, from 1; 0 if that is not known
    score: float
    source: str
    text: str


class Cluster(Struct):
    name: str
    actors: int
    x: float
    y: float


class Profile(Struct):
    clusters: list[Cluster]
    own: int  # the cluster of the actor's peers
    like: int  # the one whose actions it has taken up
    actions: list[str] = []


class Alert(Struct, omit_defaults=True):
    id: str
    entity: str
    start: int  # milliseconds since the epoch
    end: int
    risk: int
    reasons: list[str]  # the first speaks for the alert
    signals: dict[str, float]
    windows: int  # of its incident, so far
    length: int  # of its window, in lines
    lines: list[Line]
    profile: Profile | None = None


class Incident(Struct):
    reason: str
    risk: int
    windows: int
    entities: list[str]
    alerts: list[Alert]  # in order of time


class Digest(Struct):
    incidents: list[Incident]  # the riskiest first, and of those the widest
    normal: int  # windows that raised no alert, which only `scan --all` prints


def summarise(documents: Iterable[Document]) -> Digest:
    """An alert that was delivered twice counts once."""
    groups: defaultdict[object, dict[tuple[str, int], Alert]] = defaultdict(dict)
    reached: defaultdict[object, dict[str, None]] = defaultdict(dict)  # entities, with or without an alert
    normal = size = 0
    for document in documents:
        if document["event"]["kind"] != "alert":
            normal += 1
            continue
        alert, name = _alert(document), _incident_of(document)
        groups[name][alert.id, alert.windows] = alert
        reached[name] |= dict.fromkeys(document["vobert"].get("incident", {}).get("entities", ()))
        if (size := size + len(msgspec.json.encode(alert))) > MAX_BYTES:
            limit = f"{MAX_BYTES / 1e6:.0f} MB"
            raise VobertError(f"a page holds {limit} of alerts, and there are more; report on a part of them")
    incidents = [_incident(group.values(), reached[name]) for name, group in groups.items()]
    incidents.sort(key=lambda each: (-each.risk, -len(each.entities), -each.windows, each.alerts[0].start))
    return Digest(incidents, normal)


def _incident_of(document: Document) -> object:
    """`scan --all` names no incidents, so there one cause on one entity counts as one."""
    details = document["vobert"]
    if "incident" in details:
        return details["incident"]["id"]
    causes = details.get("causes")
    return details["entity"], causes[0]["key"] if causes else document["event"]["reason"]


def _incident(group: Iterable[Alert], reached: Iterable[str]) -> Incident:
    alerts = sorted(group, key=lambda alert: (alert.start, alert.windows))
    worst = max(alerts, key=lambda alert: alert.risk)
    windows = max(len(alerts), *(alert.windows for alert in alerts))
    entities = list(dict.fromkeys([*(alert.entity for alert in alerts), *map(_entity, reached)]))
    return Incident(worst.reasons[0], worst.risk, windows, entities, alerts)


def _alert(document: Document) -> Alert:
    event, details = document["event"], document["vobert"]
    start, end = (_milliseconds(event.get(bound, document["@timestamp"])) for bound in ("start", "end"))
    reasons = dict.fromkeys([event["reason"], *(cause["reason"] for cause in details.get("causes", ()))])
    return Alert(
        id=printable(event["id"]),
        entity=_entity(details["entity"]),
        start=start,
        end=max(start, end),
        risk=round(event["risk_score_norm"]),
        reasons=list(map(printable, reasons)),
        signals={printable(name): tail for name, tail in details.get("signals", {}).items()},
        windows=details.get("incident", {}).get("count", 1),
        length=details["line_count"],
        lines=sorted(map(_line, details["lines"]), key=_order),
        profile=_profile(details) if "profile" in details else None,
    )


def _profile(details: Document) -> Profile:
    profile = msgspec.convert(details["profile"], Profile)
    profile.actions = list(map(printable, details.get("actions", ())))
    for cluster in profile.clusters:
        cluster.name = printable(cluster.name)
    return profile


def _entity(name: str) -> str:
    return printable(name) or "(unnamed)"


def _line(line: Document) -> Line:
    text = "\n".join(map(printable, line["text"].expandtabs(4).replace("\r\n", "\n").split("\n")))
    return Line(line.get("position", 0), line["score"], printable(line["source"]), text)


def _order(line: Line) -> tuple[int, str, int, str]:
    """By position, and without one by file or partition and then by number."""
    origin, _, number = line.source.rpartition(":")
    return line.position, origin, len(number), number


def _milliseconds(time: str) -> int:
    return round(msgspec.convert(time, datetime).timestamp() * 1000)
