"""Records in, events out. What a record gives never depends on the others in its batch."""

import gc
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import length_hint
from typing import NamedTuple

import numpy as np

from vobert_model.columns import Array, Coded, objects
from vobert_model.events import Events, Level
from vobert_plugins.formats.fields import STAND_IN
from vobert_plugins.formats.redaction import Redactor
from vobert_plugins.formats.settings import InputSettings
from vobert_plugins.formats.sheet import Sheet
from vobert_plugins.formats.unwrapper import Unwrapper

MAX_RECORD_BYTES = 16 << 20
"""A longer record is refused."""

MAX_MESSAGE_LENGTH = 8192
"""A longer message is cut to this many characters, and marked."""

_PIECE_BYTES = 1 << 20  # of records whose decoded objects stay in the processor's cache
_MAX_NAME_LENGTH = 512
_MAX_DEAD_LETTER_BYTES = 64 << 10
_CUT = " [truncated]"


class Refusal(NamedTuple):
    """A record that gave no event."""

    record: int  # its index in the batch
    reason: str  # "empty", "too large" or "nested too deeply"


class Reader:
    """Reads batches of records of any mix of formats. `key` names the fields that make up an entity."""

    def __init__(self, settings: InputSettings, key: tuple[str, ...]) -> None:
        self._settings, self._key = settings, key
        self._filters = [
            (name, re.compile(pattern), wanted)
            for rules, wanted in ((settings.keep, True), (settings.drop, False))
            for name, pattern in rules.items()
        ]
        self._unwrapper = Unwrapper(settings, [*key, *settings.keep, *settings.drop])
        self._redactor = Redactor(settings.redact)

    @property
    def layouts(self) -> Counter[str]:
        """How many events of each layout it has read, such as "json > syslog"."""
        return self._unwrapper.layouts

    def read(self, values: Sequence[bytes | None]) -> tuple[Events, list[Refusal]]:
        """A record that `[input] keep` or `drop` filters out gives neither an event nor a refusal."""
        sizes = np.fromiter(map(length_hint, values), np.int64, len(values))
        fits = (sizes > 0) & (sizes <= MAX_RECORD_BYTES)
        refused = {row: "too large" if sizes[row] else "empty" for row in np.flatnonzero(~fits).tolist()}
        records, rows = objects(values), np.flatnonzero(fits)
        pieces = np.split(rows, np.flatnonzero(np.diff(np.cumsum(sizes[rows]) // _PIECE_BYTES)) + 1)
        raw = (Sheet(rows, np.zeros(len(rows), np.int64), {"message": records[rows]}) for rows in pieces)
        with _without_collection():
            sheet = Sheet.concat([self._unwrapper.unwrap(piece, refused) for piece in raw])
        for name, pattern, wanted in self._filters:
            sheet = sheet[sheet.coded(name).lookup(pattern.search, bool) == wanted]
        return self._events(sheet), [Refusal(*refusal) for refusal in sorted(refused.items())]

    def doubts(self) -> list[str]:
        """Signs, in all that it has read, that the settings do not fit the records. Each names a remedy."""
        doubts = []
        if self._settings.pattern and self.layouts and not any("pattern" in name for name in self.layouts):
            doubts.append("[input] pattern fits no line; compare it with the start of one")
        if time := self._unwrapper.ambiguous_time:
            doubts.append(f"cannot tell what time {time!r} is; set [input] time_format to fit it")
        return doubts

    def redact(self, value: bytes) -> bytes:
        """The start of a raw record with its credentials masked, as a dead letter may hold it."""
        text = value[: 2 * _MAX_DEAD_LETTER_BYTES].decode(errors="surrogateescape")
        return self._redactor.mask(text).encode(errors="surrogateescape")[:_MAX_DEAD_LETTER_BYTES]

    def _events(self, sheet: Sheet) -> Events:
        names = dict.fromkeys(["host", "service", "user", "pod", "namespace", STAND_IN, *self._key])
        columns = {name: self._names(sheet.coded(name)) for name in names}
        host, pod = columns["host"], columns["pod"]
        place = host
        if "pod" in sheet.fields or "" in host.values:
            place = _combine(_place, columns["namespace"], pod, host, columns[STAND_IN])
            host = _combine(lambda host, pod: host or pod, host, pod)
        return Events(
            record=sheet.record,
            time=sheet.time,
            entity=_combine(_joined, *(place if name == "host" else columns[name] for name in self._key)),
            host=host,
            service=columns["service"],
            user=columns["user"],
            level=sheet.coded("level").lookup(lambda name: Level[name.upper() or "UNKNOWN"], np.int8),
            message=objects(self._presentable(sheet.fields["message"].tolist(), MAX_MESSAGE_LENGTH)),
        )

    def _names(self, column: Coded) -> Coded:
        if column.values == [""]:
            return column
        names = self._presentable(list(map(str.strip, column.values)), _MAX_NAME_LENGTH)
        return Coded.merging(column.codes, names)

    def _presentable(self, texts: list[str], limit: int) -> list[str]:
        """Masked, then cut: the other order could leave half of a secret that no longer looks like one."""
        if max(map(len, texts), default=0) <= limit:
            return self._redactor.mask_all(texts)
        masked = self._redactor.mask_all([text[: 2 * limit] for text in texts])
        return [
            text[:limit] + _CUT if len(whole) > limit else text
            for text, whole in zip(masked, texts, strict=True)
        ]


@contextmanager
def _without_collection() -> Iterator[None]:
    """A batch's decoded objects form no cycles, and looking for some can double the cost of a record."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _place(namespace: str, pod: str, host: str, stand_in: str) -> str:
    """What counts as the host in an entity."""
    return _joined(namespace, pod) if pod else host or stand_in


def _joined(*values: str) -> str:
    return "/".join(filter(None, values))


def _combine(function: Callable[..., str], *columns: Coded) -> Coded:
    """`function` of every row of the columns, called once for each distinct combination."""
    codes: Array = np.zeros(len(columns[0]), np.int64)
    count = min(len(codes), 1)
    for column in columns:
        if count > 1 and len(column.values) > 1:
            distinct, codes = np.unique(codes * len(column.values) + column.codes, return_inverse=True)
            count = len(distinct)
        elif len(column.values) > 1:
            codes, count = column.codes.astype(np.int64), len(column.values)
    examples = np.zeros(count, np.intp)
    examples[codes] = np.arange(len(codes))
    values = list(map(function, *(column[examples].tolist() for column in columns)))
    return Coded.merging(codes.astype(np.int32), values)
