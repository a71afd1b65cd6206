"""Findings: the documents that become alerts, unless they are folded or held back."""

import hashlib
from datetime import datetime

import numpy as np

from vobert_model.events import NO_TIME, SECOND
from vobert_model.scoring.documents import Document, cause_of, document, iso
from vobert_model.scoring.verdicts import Cause

STREAM = "all logs"
"""The entity of a finding that is about no one service or host."""


def place_of(finding: Document) -> tuple[str, str]:
    """Its service and its host, either of which may be empty."""
    return finding.get("service", {}).get("name", ""), finding.get("host", {}).get("name", "")


def span_of(finding: Document) -> tuple[int, int]:
    """The times of its first and last lines."""
    texts = map(finding["event"].get, ("start", "end"))
    start, end = (microseconds(text and datetime.fromisoformat(text)) for text in texts)
    return start, end


def microseconds(time: datetime | None) -> int:
    return round(time.timestamp() * SECOND) if time else NO_TIME


def digest(*parts: object, size: int = 8) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=size).hexdigest()


def cause(signal: str, template: str, reason: str) -> Document:
    """Its repeats have the same `signal` and `template`."""
    return cause_of(Cause(signal, template, reason))


def finding(place: tuple[str, str], span: tuple[int, int], risk: int, details: Document) -> Document:
    """A finding that is not a window. `details` go under `vobert`, and hold its `signals` and `causes`."""
    entity, why = details.get("entity") or "/".join(filter(None, place[::-1])) or STREAM, details["causes"][0]
    event_id = digest(entity, span[1], why["signal"], why["template"], size=16)
    about: Document = {"entity": entity, "anomalous": True, "line_count": 0, "partial": False, "lines": []}
    return document(event_id, place, iso(np.array(span)), risk, about | details)
