"""What passes between roles: many lines or windows in one compressed, versioned and checked message."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import cramjam
import msgspec
import numpy as np
import structlog

from vobert_model.alerting.counts import Counts
from vobert_model.columns import Coded, objects
from vobert_model.errors import VobertError
from vobert_model.lines import Lines
from vobert_model.scoring.documents import Document
from vobert_model.windows import Windows, weight
from vobert_workers.kafka.bus.records import MAX_BYTES, Batch, Output
from vobert_workers.kafka.runtime.role import Role

log = structlog.get_logger()

VERSION = 1
_MAX_WEIGHT = 8 * 2**20  # of an envelope's lines once opened, however well they compress
_RISING = ("time", "arrival", "offset")  # columns that compress far better as differences

Rows = TypeVar("Rows", Lines, Windows, Counts, list[bytes])


class CorruptEnvelopeError(Exception):
    """A message that vobert did not write, or that has changed since."""


def pack(data: Any) -> bytes:
    """Four bytes of CRC-32 over the rest, a byte for the version, then msgpack in a zstd frame."""
    body = bytes([VERSION]) + bytes(cramjam.zstd.compress(msgspec.msgpack.encode(data), level=3))
    return zlib.crc32(body).to_bytes(4) + body


def unpack(message: bytes | None) -> Any:
    if not message or len(message) < 5 or zlib.crc32(message[4:]).to_bytes(4) != message[:4]:
        raise CorruptEnvelopeError
    if message[4] != VERSION:
        raise VobertError(f"a later vobert wrote a message in format {message[4]}; upgrade this one")
    return msgspec.msgpack.decode(cramjam.zstd.decompress(message[5:]))


def opened(role: Role, batch: Batch, outputs: list[Output]) -> Iterator[Any]:
    """What the envelopes of a batch hold. For one that is corrupt, `outputs` gains a dead letter."""
    for offset, message in zip(batch.offsets, batch.values, strict=True):
        try:
            yield unpack(message)
        except CorruptEnvelopeError:
            log.error("skipped a corrupt envelope", source=f"{batch.source}:{offset}")
            outputs.append(role.dead_letter(batch.source, offset, "corrupt envelope"))


def seal(rows: Rows, wrap: Callable[[Rows, bool], Any], last: bool = True) -> Iterator[bytes]:
    """`rows`, in order, as messages that brokers take. `wrap` is told which piece is the last."""
    lines = rows.lines if isinstance(rows, Windows) else rows
    excess = weight(lines) / _MAX_WEIGHT if isinstance(lines, Lines) and len(rows) > 1 else 0.0
    message = b"" if excess > 1 else pack(wrap(rows, last))
    if (excess := max(excess, len(message) / MAX_BYTES)) > 1 and len(rows) > 1:
        pieces = min(len(rows), int(1.3 * excess) + 1)
        for start, end in pairwise(np.linspace(0, len(rows), pieces + 1, dtype=int).tolist()):
            yield from seal(rows[start:end], wrap, last and end == len(rows))
        return
    for width in (4096, 1024, 256, 64, 16, 0):
        if len(message) > MAX_BYTES and isinstance(rows, Windows):
            message = pack(wrap(_shortened(rows, width), last))
    yield message


def _shortened(windows: Any, width: int) -> Any:
    """Make room in a window that fills a message alone. The text goes first, as no verdict rests on it."""
    lines = windows.lines
    names = {
        name: Coded.of([value[: width * 16] for value in getattr(lines, name).tolist()])
        for name in ("template", "host", "service", "user")
    }
    text = objects([text[:width] for text in lines.text.tolist()])
    return replace(windows, lines=replace(lines, text=text, **names))


def as_json(document: Document) -> bytes:
    """A document in a message that brokers take, its longest strings shortened if they must be."""
    encoded, width = msgspec.json.encode(document), 2**15
    while len(encoded) > MAX_BYTES:
        encoded, width = msgspec.json.encode(_clipped(document, width)), width // 2
    return encoded


def _clipped(value: Any, width: int) -> Any:
    if isinstance(value, dict):
        return {name: _clipped(item, width) for name, item in value.items()}
    if isinstance(value, list):
        return [_clipped(item, width) for item in value]
    return value[:width] if isinstance(value, str) else value


def dump_lines(lines: Lines) -> dict[str, Any]:
    steps: dict[str, Any] = {name: np.diff(getattr(lines, name), prepend=0) for name in _RISING}
    return replace(lines, **steps).dump()


def load_lines(data: dict[str, Any]) -> Lines:
    lines = Lines.load(data)
    sums: dict[str, Any] = {name: np.cumsum(getattr(lines, name)) for name in _RISING}
    return replace(lines, **sums)


def dump_windows(windows: Windows) -> list[Any]:
    return [dump_lines(windows.lines), windows.lengths.tolist(), windows.partial.tolist()]


def load_windows(data: list[Any]) -> Windows:
    return Windows(load_lines(data[0]), np.array(data[1], np.int64), np.array(data[2], bool))
