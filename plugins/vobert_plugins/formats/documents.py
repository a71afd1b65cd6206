"""JSON and msgpack, which nearly every shipper sends. The shippers differ only in the names in `fields`."""

import json
import re
import struct
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import msgpack
import msgspec
import numpy as np

from vobert_plugins.formats.base import Format, attempt
from vobert_plugins.formats.layers import Document, Documents, Layer, Structs, splits

_TOO_DEEP = "nested too deeply"
_MAX_NAMES = 800  # characters in all the names of a struct, which looks for each name among them all


@lru_cache(256)
def _struct_for(paths: frozenset[str], names: frozenset[str] | None = None) -> Any:
    """A struct that keeps what lies at `paths`. Given the `names` to expect, it rejects any other."""
    below = defaultdict(set)
    for name, rest in chain.from_iterable(map(splits, paths)):
        below[name].add(rest)

    def kind(name: str) -> Any:
        if name in below:
            return _struct_for(frozenset(below[name])) | str | int | float | bool | list | None
        return Any if name in paths else msgspec.Raw

    fields = [
        (f"field{number}", kind(name), msgspec.field(default=None, name=name))
        for number, name in enumerate(sorted(below.keys() | paths if names is None else names))
    ]
    return msgspec.defstruct("Fields", fields, forbid_unknown_fields=names is not None, gc=False)


class _Objects(Format):
    """Three decoders, the quickest first, each taking what the one before rejects.

    The first builds only the fields that are wanted, and takes a batch that has no names but those of earlier
    ones. The second builds everything. The third forgives what writers get wrong.
    """

    _decoder_of: Callable[[Any], Any]  # given a type

    def __init__(self) -> None:
        self._decoder = self._decoder_of(Document)
        self._paths, self._names = frozenset[str](), frozenset[str]()

    def expect(self, paths: frozenset[str]) -> None:
        self._paths = paths

    def read(self, records: list[Any]) -> Layer:
        if self._paths and self._names:
            with suppress(ValueError, RecursionError):
                decoder = self._decoder_of(_struct_for(self._paths, self._names))
                return Structs(np.arange(len(records)), list(map(decoder.decode, records)))
        layer = self._read_whole(records)
        choices = self._names.union(layer.names), frozenset(layer.names), frozenset[str]()
        self._names = next(names for names in choices if sum(map(len, names)) <= _MAX_NAMES)
        return layer

    def _read_whole(self, records: list[Any]) -> Layer:
        decoded = attempt(self._decoder.decode, records, self._retry, ValueError, TypeError, RecursionError)
        if set(map(type, decoded)) == {dict}:
            return Documents(np.arange(len(decoded)), decoded)
        rows = [row for row, document in enumerate(decoded) if type(document) is dict]
        refused = {row: _TOO_DEEP for row, document in enumerate(decoded) if document is _TOO_DEEP}
        return Documents(rows, [decoded[row] for row in rows], refused)

    def as_text(self, record: Any) -> str:
        """Compact JSON with its names in order, so that the way in which it was written makes no template."""
        try:
            return msgspec.json.encode(self._in_full(record), order="sorted").decode()
        except (ValueError, TypeError, RecursionError):
            return super().as_text(record)

    def _in_full(self, record: Any) -> Any:
        """The record's object, with strings for any bytes."""
        try:
            return self._forgive(record) if self.binary else self._decoder.decode(record)
        except ValueError:
            return self._forgive(record)

    def _retry(self, record: Any) -> Any:
        try:
            return self._forgive(record)
        except RecursionError:
            return _TOO_DEEP
        except ValueError:
            return None

    def _forgive(self, record: Any) -> Any:
        raise NotImplementedError


class Json(_Objects):
    starts = "{"
    rank = 11
    _decoder_of = staticmethod(msgspec.json.Decoder)

    def _forgive(self, record: str) -> Any:
        """Allows NaN and raw control characters, and replaces half of a surrogate pair."""
        document = json.loads(record, strict=False)
        return json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))


class JsonValues(Format):
    """An array of objects, which is a batch; or a string, as the OpenTelemetry Collector sends a raw body."""

    starts = '["'
    nested = False
    rank = 12
    _OPENING = re.compile(r'"|\[[\s\[]*+(?:\{|(?<=\[\[\[))')
    _ITEMS = msgspec.json.Decoder(str | list[msgspec.Raw])

    def read(self, records: list[str]) -> Layer:
        rows: list[int] = []
        documents: list[Document] = []
        refused = {}
        for row, record in enumerate(records):
            try:
                items = self._ITEMS.decode(record) if self._OPENING.match(record) else []
            except RecursionError:
                refused[row] = _TOO_DEEP
            except ValueError:
                pass
            else:
                texts = [items] if isinstance(items, str) else [str(item, "utf-8") for item in items]
                documents += [{"message": text} for text in texts]
                rows += [row] * len(texts)
        return Documents(rows, documents, refused)


def _event_time(code: int, data: bytes | memoryview) -> float | None:
    """Fluentd's extension type for a time."""
    if code != 0 or len(data) != 8:
        return None
    seconds, nanoseconds = struct.unpack(">II", data)
    return float(seconds + nanoseconds / 1e9)


class Msgpack(_Objects):
    """A map, from Fluentd or Fluent Bit."""

    starts = "".join(map(chr, [*range(0x81, 0x90), 0xDE, 0xDF]))
    binary = True
    rank = 10
    _decoder_of = staticmethod(partial(msgspec.msgpack.Decoder, ext_hook=_event_time))

    def _forgive(self, record: bytes) -> Any:
        """Allows bad bytes in strings, and names sent as bytes."""
        try:
            return msgpack.unpackb(
                record,
                unicode_errors="replace",
                strict_map_key=False,
                timestamp=1,
                ext_hook=_event_time,
                object_pairs_hook=lambda pairs: {str(_text(name)): _text(value) for name, value in pairs},
            )
        except msgpack.StackError:
            raise RecursionError from None


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
