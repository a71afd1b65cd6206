"""Log files as batches of raw records."""

import codecs
import gzip
import json
import re
import select
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import cast

import msgpack
import numpy as np

from vobert_model.errors import VobertError
from vobert_plugins.formats import MAX_RECORD_BYTES
from vobert_workers.pipeline.parse import Records

_BATCH_BYTES = 2 << 20
_PATIENCE = 0.5  # seconds for which a slow pipe may hold back what it has sent

_Finder = Callable[[bytes], Iterator[tuple[int, int]]]


Inputs = str | Path | Iterable[str | Path]
"""One file, or several."""


def listed(inputs: Inputs) -> list[str]:
    return [str(inputs)] if isinstance(inputs, str | Path) else list(map(str, inputs))


def read_records(inputs: Inputs) -> Iterator[Records]:
    """The records of each file in turn. `-` is standard input, and gzip is known by its content.

    A record is a line, or an item of a JSON array or of a binary file, numbered from 1. Blank lines are
    records too, which the reader passes over.
    """
    paths = listed(inputs)
    for path in paths:  # a misspelt name is reported before hours of reading
        with _explained(path):
            if path != "-":
                Path(path).stat()
    for path in paths:
        with (
            _explained(path),
            nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file,
        ):
            number = 1
            for values in filter(None, _split(_chunks(cast(BufferedReader, file)))):
                yield Records(path, values, np.arange(number, number + len(values)))
                number += len(values)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise VobertError(f"{path} is a damaged gzip file: {error}; copy it again") from None
    except OSError as error:
        raise VobertError(f"cannot read {path}: {error.strerror}; name a file, or -") from None
    except _UnreadableError as error:
        raise VobertError(f"{path} {error}") from None


class _UnreadableError(Exception):
    """What is wrong with a file, in words that follow its name."""


def _chunks(file: BufferedReader) -> Iterator[bytes]:
    if file.peek(2).startswith(b"\x1f\x8b"):
        unzipped = gzip.GzipFile(fileobj=file)
        return iter(lambda: unzipped.read(_BATCH_BYTES), b"")
    return iter(lambda: file.read(_BATCH_BYTES) if file.seekable() else _drain(file), b"")


def _drain(pipe: BufferedReader) -> bytes:
    """Wait for a pipe to send something, then take what follows soon."""
    chunk = bytearray(pipe.read1(_BATCH_BYTES))
    deadline = time.monotonic() + _PATIENCE
    while chunk and (room := _BATCH_BYTES - len(chunk)) and (wait := deadline - time.monotonic()) > 0:
        if not select.select([pipe], [], [], wait)[0] or not (more := pipe.read1(room)):
            break
        chunk += more
    return bytes(chunk)


def _split(chunks: Iterator[bytes]) -> Iterator[list[bytes]]:
    first = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    chunks = chain([first], chunks)
    for opening, problem in _FOREIGN.items():
        if opening.match(first):
            raise _UnreadableError(problem)
    for name, (opening, find_items) in _FRAMINGS.items():
        if opening.match(first):
            return _items(chunks, name, find_items)
    if _BINARY.match(first):
        raise _UnreadableError("is not text; pipe it to - through the program that prints it")
    return _lines(chunks)


def _lines(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    rest = b""
    for chunk in chunks:
        lines = chunk.split(b"\n")
        lines[0] = rest + lines[0]
        rest = lines.pop()[: MAX_RECORD_BYTES + 1]  # of an endless line, enough to have it refused
        yield lines
    yield [rest] if rest else []


def _items(chunks: Iterable[bytes], name: str, find_items: _Finder) -> Iterator[list[bytes]]:
    rest, count = b"", 0
    for chunk in chunks:
        data, items, end = rest + chunk, [], 0
        # As a rule, an error means that the next item goes on in the next chunk.
        with suppress(ValueError, RecursionError, msgpack.OutOfData):
            for start, end in find_items(data):
                items.append(data[start:end])
        rest, count = data[end:], count + len(items)
        yield items
        if len(rest) > MAX_RECORD_BYTES:
            break
    if rest.strip(b" \t\r\n,[]"):
        raise _UnreadableError(
            f"starts as {name}, but item {count + 1} is broken or too long; mend or remove it"
        )


def _json_items(data: bytes) -> Iterator[tuple[int, int]]:
    text, end = data.decode("latin-1"), 0  # a character for each byte: only the bounds are wanted
    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"[\s,\[\]]*(?=\{)")
    while before := gap.match(text, end):
        _, end = decoder.raw_decode(text, before.end())
        yield before.end(), end


def _msgpack_items(data: bytes) -> Iterator[tuple[int, int]]:
    unpacker = msgpack.Unpacker()
    unpacker.feed(data)
    while (start := unpacker.tell()) < len(data):
        unpacker.skip()
        yield start, unpacker.tell()


def _protobuf_items(data: bytes) -> Iterator[tuple[int, int]]:
    """Each resource of an OTLP batch is a batch too: a tag, a length seven bits to the byte, and content."""
    start = 0
    while header := re.compile(rb"\n([\x80-\xff]{0,4}[\0-\x7f])").match(data, start):
        end = header.end() + sum((byte & 127) << 7 * place for place, byte in enumerate(header[1]))
        if end > len(data):
            return
        yield start, end
        start = end


# Files that would be misread as lines.
_FOREIGN = {
    re.compile(rb"\xff\xfe|\xfe\xff"): "is UTF-16; save it as UTF-8",
    re.compile(rb"BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd|\x04\"M\x18|PK\x03\x04|.{257}ustar(?:\0|  \0)", re.DOTALL): (
        "is an archive, or is compressed by other than gzip; unpack it, or pipe its content to -"
    ),
    re.compile(rb"LPKSHHRH"): "is a binary journal; pipe `journalctl --file FILE -o json` to -",
}

# A crash or a truncation leaves a run of zero bytes in a log, but not eight runs in a row.
_BINARY = re.compile(rb"(?:[^\0]{0,200}+\0++){8}")

# Files that are not lines: how each opens, and where its items are.
_FRAMINGS: dict[str, tuple[re.Pattern[bytes], _Finder]] = {
    "JSON": (re.compile(rb'\s*(?:\[\s*\{\s*|\{\r?\n\s+)"|\s*\[\s*\]\s*\Z'), _json_items),  # array or indented
    "msgpack": (
        re.compile(rb"(?:[\x81-\x8f]|\xde\0.)(?:[\xa1-\xbf]|[\xc4\xd9].)[\w@]", re.DOTALL),
        _msgpack_items,
    ),
    "OTLP": (
        re.compile(rb"\n[\x80-\xff]*[\0-\x7f](?:\n.{1,2}\n.{1,2}\n.[\w.-]+\x12|\n\0\x12|\x12)", re.DOTALL),
        _protobuf_items,
    ),
}
