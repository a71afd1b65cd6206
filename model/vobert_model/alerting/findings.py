"""Findings: the documents that become alerts, unless they are folded or held back."""

import hashlib
import re
from datetime import datetime

import numpy as np

from vobert_model.events import NO_TIME, SECOND
from vobert_model.scoring.documents import Document, iso
from vobert_model.templates import key_of

STREAM = "all logs"
"""The entity of a finding that is about no one service or host."""

# What Kubernetes appends to a pod's name, which has no vowels; a container's id; any other number.
_GENERATED = re.compile(r"(?:-[b-df-hj-np-tv-z\d]{6,10})?-[b-df-hj-np-tv-z\d]{5}$|[\da-f]{8,}")
_NUMBER = re.compile(r"\d+")


def is_pod(host: str) -> bool:
    """Whether the name was made up by a scheduler, which may end its bearer at any time."""
    return bool(_GENERATED.search(host))


def owner(service: str, host: str) -> str:
    """Whom incidents and verdicts belong to: the service or, for want of one, all hosts of like name."""
    return service or _NUMBER.sub("#", _GENERATED.sub("#", host))


def place_of(document: Document) -> tuple[str, str]:
    """Its service and its host, either of which may be empty."""
    return document.get("service", {}).get("name", ""), document.get("host", {}).get("name", "")


def span_of(document: Document) -> tuple[int, int]:
    """The times of its first and last lines."""
    start, end = (document["event"].get(edge) for edge in ("start", "end"))
    return microseconds(start and datetime.fromisoformat(start)), microseconds(
        end and datetime.fromisoformat(end)
    )


def microseconds(time: datetime | None) -> int:
    return round(time.timestamp() * SECOND) if time else NO_TIME


def digest(*parts: object, size: int = 8) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=size).hexdigest()


def cause(signal: str, template: str, reason: str) -> Document:
    """Its repeats have the same `signal` and `template`."""
    return {
        "key": key_of(template),
        "template": template,
        "reason": reason,
        "signal": signal,
        "failure": False,
    }


def finding(place: tuple[str, str], span: tuple[int, int], risk: int, details: Document) -> Document:
    """A finding that is not a window. `details` go under `vobert`, and hold its `signals` and `causes`."""
    (service, host), (start, end), why = place, iso(np.array(span)), details["causes"][0]
    entity = details.get("entity") or "/".join(filter(None, (host, service))) or STREAM
    event = {
        "kind": "alert",
        "category": ["host"],
        "type": ["info"],
        "id": digest(entity, span[1], why["signal"], why["template"], size=16),
        "start": start,
        "end": end,
        "risk_score_norm": risk,
        "reason": why["reason"],
    }
    about: Document = {"entity": entity, "anomalous": True, "line_count": 0, "partial": False, "lines": []}
    return {
        "@timestamp": end,
        "message": f"{entity}: {why['reason']}",
        "ecs": {"version": "8.11.0"},
        "event": event,
        "vobert": about | details,
    } | {field: {"name": name} for field, name in (("host", host), ("service", service)) if name}
