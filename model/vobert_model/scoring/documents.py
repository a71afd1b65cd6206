"""Verdicts as the documents that vobert publishes, in Elastic Common Schema."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from vobert_model.columns import Array
from vobert_model.events import NO_TIME
from vobert_model.scoring.verdicts import Cause, Verdicts
from vobert_model.templates import key_of
from vobert_model.windows import Windows

Document = dict[str, Any]

MAX_LINES = 20
_MAX_CAUSES = 10
_MAX_REASON = 400  # characters
_ECS = {"version": "8.11.0"}


def describe(windows: Windows, verdicts: Verdicts, model_id: str, everything: bool) -> list[Document]:
    """A document for each anomalous window, or for `everything`."""
    chosen = np.arange(len(windows)) if everything else np.flatnonzero(verdicts.anomalous)
    shown = windows if everything else windows[chosen]
    first = shown.lines[shown.starts]
    tails = zip(*(_significant(tail[chosen]) for tail in verdicts.tails.values()), strict=True)
    columns = zip(
        chosen.tolist(),
        shown.ids(),
        zip(first.entity.tolist(), first.service.tolist(), first.host.tolist(), strict=True),
        zip(iso(first.time), iso(shown.lines.time[shown.starts + shown.lengths - 1]), strict=True),
        zip(shown.lengths.tolist(), shown.partial.tolist(), verdicts.risk[chosen].tolist(), strict=True),
        tails,
        strict=True,
    )
    now, documents = iso(np.array([time.time_ns() // 1000]))[0], []
    for index, event_id, (entity, *place), span, (length, partial, risk), signals in columns:
        causes = list(map(cause_of, dict.fromkeys(verdicts.causes.get(index, ()))))[:_MAX_CAUSES]
        details = {
            "entity": entity,
            "anomalous": bool(causes),
            "line_count": length,
            "partial": partial,
            "model": model_id,
            "signals": dict(zip(verdicts.tails, signals, strict=True)),
            "causes": causes,
            "lines": _blamed(windows, index, verdicts.blame) if causes else [],
        }
        documents.append(document(event_id, place, span, risk, details, now))
    return documents


def document(
    event_id: str, place: Sequence[str], span: Sequence[str], risk: int, details: Document, now: str = ""
) -> Document:
    """`place` is a service and a host, and `span` two `iso` times. Any of them may be empty."""
    (service, host), (start, end), causes = place, span, details["causes"]
    reason = causes[0]["reason"] if causes else "nothing unusual"
    event = {"kind": "alert" if causes else "event", "category": ["host"], "type": ["info"], "id": event_id}
    times = {"start": start, "end": end} if start else {}
    made = {
        "@timestamp": end or now,
        "message": headline(details["entity"], reason),
        "ecs": _ECS,
        "event": {**event, **times, "risk_score_norm": risk, "reason": reason},
        "vobert": details,
    }
    return made | {field: {"name": name} for field, name in (("host", host), ("service", service)) if name}


def headline(entity: str, reason: str) -> str:
    return f"{entity}: {reason}" if entity else reason


def iso(times: Array) -> list[str]:
    """ISO 8601 in UTC, with a fraction only where there is one; empty where there is no time."""
    texts = np.datetime_as_string(times.astype("datetime64[us]")).tolist()
    return [
        "" if stated == NO_TIME else text.removesuffix(".000000") + "Z"
        for text, stated in zip(texts, times.tolist(), strict=True)
    ]


def cause_of(cause: Cause) -> Document:
    return {
        "key": key_of(cause.template),
        "template": cause.template[:_MAX_REASON],
        "signal": cause.signal,
        "failure": cause.failure,
        "reason": cause.reason[:_MAX_REASON],
    }


def _significant(tails: Array) -> list[float]:
    """To three significant digits."""
    values, place = np.unique(tails, return_inverse=True)
    rounded: list[float] = np.array([float(f"{value:.3g}") for value in values.tolist()])[place].tolist()
    return rounded


def _blamed(windows: Windows, index: int, blame: Array) -> list[Document]:
    """The lines most to blame. Each template has its turn before any has a second."""
    lines, start = windows.lines, windows.starts[index]
    rows = start + np.argsort(-blame[windows.rows(index)], kind="stable")
    rows = rows[: max(1, int((blame[rows] >= 0.05).sum()))]
    repeat = np.ones(len(rows), bool)
    repeat[np.unique(lines.template.codes[rows], return_index=True)[1]] = False
    return [
        {
            "text": lines.text[row],
            "template": (template := lines.template.item(row)),
            "key": key_of(template),
            "score": round(float(blame[row]), 3),
            "source": f"{lines.source.item(row)}:{lines.offset[row]}",
            "position": row - int(start) + 1,
        }
        for row in rows[np.sort(np.argsort(repeat, kind="stable")[:MAX_LINES])].tolist()
    ]
