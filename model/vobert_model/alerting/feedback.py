"""What people have said: verdicts on alerts, and mutes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Annotated, Literal, Self

import msgspec
import numpy as np

from vobert_model.alerting.excuses import is_side_effect
from vobert_model.alerting.findings import microseconds, place_of, span_of
from vobert_model.columns import Array
from vobert_model.events import NO_TIME
from vobert_model.owners import fits, owner
from vobert_model.scoring.documents import Document
from vobert_model.templates import key_of
from vobert_model.windows import Windows

FORMAT = 1

Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Cause(msgspec.Struct, frozen=True):
    key: str
    signal: str
    template: str = ""  # by which it is known again, should retraining change its key


class Judged(msgspec.Struct, frozen=True, kw_only=True):
    """What is kept of the alert that a verdict is about. It has templates, and never a line's own text."""

    id: str
    incident: str = ""
    entity: str
    service: str = ""
    host: str = ""
    start: Time | None = None
    end: Time | None = None
    line_count: int = 0
    causes: Annotated[list[Cause], msgspec.Meta(min_length=1)]
    templates: list[str] = []  # of the lines most to blame
    sources: list[str] = []  # of the same
    signals: dict[str, float] = {}
    actions: list[str] = []  # of a profile alert: those that were unusual

    @classmethod
    def of(cls, alert: Document) -> Self:
        event, details, (service, host) = alert["event"], alert["vobert"], place_of(alert)
        lines, incident = details["lines"], details.get("incident", {}).get("id", "")
        own = {
            "incident": incident,
            "service": service,
            "host": host,
            # The window may also hold the causes of other incidents, of which nothing has been said.
            "causes": [
                each for each in details.get("causes", []) if each.get("incident", incident) == incident
            ],
            "templates": list(dict.fromkeys(line["template"] for line in lines if "template" in line)),
            "sources": [line["source"] for line in lines],
        }
        return msgspec.convert(details | event | own, cls)


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A verdict or a mute. A later entry with the same id replaces it."""

    version: int
    id: str
    kind: Literal["benign", "confirmed", "mute", "undone"]
    who: str
    why: str = ""
    since: Time
    until: Time | None = None
    # A verdict has these:
    alert: Judged | None = None
    everywhere: bool = False
    # A mute holds for what fits all of these:
    service: str = ""
    entity: str = ""
    template: str = ""  # its key or its text

    def holds(self, document: Document, now: int) -> bool:
        """Whether it is in force now, or was when the document's lines were written."""
        since, until = microseconds(self.since), microseconds(self.until)
        return not until or any(since <= time < until for time in (now, *span_of(document)))


class Feedback:
    """The entries that stand, arranged for look-up. `template_of` is that of the model in use."""

    def __init__(self, entries: Iterable[Entry] = (), template_of: Callable[[str], str] = str) -> None:
        self._benign: dict[tuple[str, str, str | None], list[Entry]] = defaultdict(list)
        self._mutes: list[tuple[Entry, set[str]]] = []

        def keys(key: str, template: str) -> set[str]:
            return {key, key_of(template), key_of(template_of(template))} if template else {key}

        for entry in entries:
            if entry.kind == "mute":
                self._mutes.append((entry, keys(entry.template, entry.template)))
            elif entry.kind == "benign" and (alert := entry.alert):
                scope = None if entry.everywhere else owner(alert.service, alert.host)
                for cause in alert.causes:
                    for key in keys(cause.key, cause.template):
                        self._benign[cause.signal, key, scope].append(entry)

    def is_benign(self, document: Document, cause: Document, now: int) -> bool:
        scopes = None, owner(*place_of(document))
        verdicts = (self._benign.get((cause["signal"], cause["key"], scope), ()) for scope in scopes)
        return any(entry.holds(document, now) for each in verdicts for entry in each)

    def is_all_benign(self, document: Document, now: int) -> bool:
        """Whether verdicts cover all that is wrong with a window."""
        causes = (cause for cause in document["vobert"]["causes"] if not is_side_effect(document, cause))
        return all(self.is_benign(document, cause, now) for cause in causes)

    def is_muted(self, document: Document, cause: Document, now: int) -> bool:
        service, host = place_of(document)
        return any(
            (not mute.template or cause["key"] in keys)
            and fits(service, mute.service or "*")
            and any(fits(name, mute.entity or "*") for name in (document["vobert"]["entity"], host))
            and mute.holds(document, now)
            for mute, keys in self._mutes
        )


def confirmed_in(entries: Iterable[Entry], windows: Windows) -> Array:
    """Which windows overlap a confirmed alert. A later reading of the same lines may cut them elsewhere."""
    lines, marked = windows.lines, np.zeros(len(windows.lines), bool)
    first, last = lines.time.min(initial=2**62), lines.time.max(initial=0)
    for alert in (entry.alert for entry in entries if entry.kind == "confirmed" and entry.alert):
        start, end = microseconds(alert.start), microseconds(alert.end)
        if end < first or start > last:
            continue
        rows = (lines.time >= start) & (lines.time <= end)
        if start == NO_TIME:
            offsets = (source.rpartition(":")[2] for source in alert.sources)
            rows &= np.isin(lines.offset, [int(offset) for offset in offsets if offset.isdecimal()])
        names = {"service": alert.service, "host": alert.host}
        if alert.line_count or (alert.actions and not alert.host):
            names = {"entity" if alert.line_count else "user": alert.entity}
        for column, name in names.items():
            if name:
                rows &= getattr(lines, column).lookup(name.__eq__, bool)
        marked |= rows
    confirmed: Array = np.logical_or.reduceat(marked, windows.starts)
    return confirmed


def decode_entry(record: bytes) -> Entry:
    """Raises ValueError, with the cause, for what is not an entry that this version can read."""
    version = msgspec.json.decode(record, type=dict[str, object]).get("version")
    if isinstance(version, int) and version > FORMAT:
        raise ValueError(f"it has format {version}, from a later vobert")
    return msgspec.json.decode(record, type=Entry)
