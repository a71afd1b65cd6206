"""Reading back what `scan` and the alerts topic hold."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, NotRequired, TypedDict

import msgspec
from msgspec import Meta

from vobert_model.errors import VobertError
from vobert_model.scoring.documents import Document
from vobert_workers.pipeline.files import read_records

_Time = Annotated[datetime, Meta(tz=True)]


class _Named(TypedDict, total=False):
    name: str


class _Event(TypedDict):
    id: str
    kind: Literal["alert", "event"]
    risk_score_norm: Annotated[float, Meta(ge=0, le=100)]
    reason: str
    start: NotRequired[_Time]
    end: NotRequired[_Time]


class _Line(TypedDict):
    text: str
    score: float
    source: str
    position: NotRequired[int]


class _Cause(TypedDict):
    key: str
    reason: str


class _Incident(TypedDict):
    id: str
    count: int
    entities: NotRequired[list[str]]


class _Cluster(TypedDict):
    name: str
    actors: Annotated[int, Meta(ge=1)]
    x: float
    y: float


class _Profile(TypedDict):
    clusters: list[_Cluster]
    own: int
    like: int


class _Details(TypedDict):
    entity: str
    line_count: int
    lines: list[_Line]
    signals: NotRequired[dict[str, float]]
    causes: NotRequired[list[_Cause]]
    incident: NotRequired[_Incident]
    actions: NotRequired[list[str]]
    profile: NotRequired[_Profile]


# The fields that readers may rely on. A document keeps its others too.
_Alert = TypedDict(
    "_Alert",
    {
        "@timestamp": _Time,
        "event": _Event,
        "vobert": _Details,
        "host": NotRequired[_Named],
        "service": NotRequired[_Named],
    },
)


def decode_alert(record: bytes) -> Document:
    """The document in a record. Raises ValueError, with the cause, unless it has the shape of an alert."""
    try:
        document: Document = msgspec.json.decode(record.decode(errors="replace"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    msgspec.convert(document, _Alert)
    return document


def read_alerts(paths: Iterable[str | Path]) -> Iterator[Document]:
    """The documents in files: JSON Lines or an array, plain or gzip, or `-`.

    The output of `scan --all` also has normal windows, whose `event.kind` is "event".
    """
    for records in read_records(paths):
        for number, record in zip(records.offsets, records.values, strict=True):
            if record and not record.isspace():
                try:
                    yield decode_alert(record)
                except ValueError as error:
                    remedy = "give what 'vobert scan' or 'vobert tail' prints to a file"
                    raise VobertError(
                        f"{records.source}:{number} is not an alert ({error}); {remedy}"
                    ) from None
