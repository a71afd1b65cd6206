"""The demo's alerts against what was planted, which the agents never knew."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from vobert_model.scoring.documents import Document
from vobert_workers.cli.demo.shop import INCIDENTS, RELEASE_AT, RELEASED, Incident


def reckoning(alerts: list[Document], start: datetime) -> Iterator[str]:
    """In sentences, for a present that began at `start`."""
    planted = {incident: [a for a in alerts if _shows(a, incident, start)] for incident in INCIDENTS}
    yield f"Found {sum(map(bool, planted.values()))} of {len(planted)} planted incidents:"
    for incident, raised in planted.items():
        yield f"  {'found ' if raised else 'MISSED'}  {incident.host}: {incident.title}"
    others = [alert for alert in alerts if not any(alert in raised for raised in planted.values())]
    reworded = sum(_name(a, "service") == RELEASED and _span(a, start)[1] >= RELEASE_AT for a in others)
    yield f"A release reworded most of what {RELEASED} logs. Alerts that it raised: {reworded}."
    yield f"Other false alerts: {len(others) - reworded}."


def _shows(alert: Document, incident: Incident, start: datetime) -> bool:
    first, last = _span(alert, start)
    overlaps = incident.covers(first) or first <= timedelta(minutes=incident.minute) <= last
    # An alert about a rate may name only the service.
    return (
        overlaps
        and _name(alert, "host") in ("", incident.host)
        and _name(alert, "service") == incident.service
    )


def _span(alert: Document, start: datetime) -> list[timedelta]:
    return [datetime.fromisoformat(alert["event"][bound]) - start for bound in ("start", "end")]


def _name(alert: Document, field: str) -> str:
    return str(alert.get(field, {}).get("name", ""))
