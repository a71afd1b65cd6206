"""The reader's work in progress: the fields found so far, as columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any, Self

import numpy as np

from vobert_model.columns import Array, Coded, objects
from vobert_plugins.formats.fields import Source
from vobert_plugins.formats.layers import Layer


@dataclass(frozen=True)
class Sheet:
    """A row for each event. `fields` holds strings, or None where an event lacks one."""

    record: Array
    time: Array
    fields: dict[str, Array]  # always has "message": the text that is still to be looked into

    def __len__(self) -> int:
        return len(self.record)

    def __getitem__(self, rows: Array | slice) -> "Sheet":
        fields = {name: column[rows] for name, column in self.fields.items()}
        return Sheet(self.record[rows], self.time[rows], fields)

    @classmethod
    def merge(cls, sheets: Sequence[Self]) -> "Sheet":
        """One sheet, in the order of the records."""
        joined = cls.concat(sheets)
        return joined if len(sheets) == 1 else joined[np.argsort(joined.record, kind="stable")]

    @classmethod
    def concat(cls, sheets: Sequence[Self]) -> Self:
        if len(sheets) == 1:
            return sheets[0]
        fields = {
            name: np.concatenate([sheet.fields.get(name, np.empty(len(sheet), object)) for sheet in sheets])
            for name in {name for sheet in sheets for name in sheet.fields}
        }
        record = np.concatenate([sheet.record for sheet in sheets])
        time = np.concatenate([sheet.time for sheet in sheets])
        return cls(record, time, fields)

    def coded(self, name: str) -> Coded:
        if name not in self.fields:
            return Coded.repeat("", len(self))
        column = Coded.of(self.fields[name].tolist())
        return Coded.merging(column.codes, [value or "" for value in column.values])


def values_at(layer: Layer, source: Source) -> Iterator[list[Any]]:
    """The columns that a layer has for a source, as they were sent."""
    if not source.beside:
        yield from layer.columns(source.path)
    elif signs := [sign for path in source.beside for sign in layer.columns(path)]:
        present = np.any([~absent(objects(sign)) for sign in signs], axis=0)
        for values in layer.columns(source.path):
            yield np.where(present, objects(values), np.array(None)).tolist()


def texts_at(layer: Layer, source: Source) -> Iterator[Array]:
    """The same as strings."""
    for values in values_at(layer, source):
        kinds = set(map(type, values))
        if not any(issubclass(kind, str | int | float | bytes | list) for kind in kinds):
            continue
        texts: Iterable[str | None] = values
        if not kinds <= {str, NoneType}:
            texts = map(str if kinds == {int} else _text, values)
        yield np.fromiter(map(source.convert, texts) if source.convert else texts, object, len(values))


def is_full(column: Array) -> bool:
    return bool(np.count_nonzero(column) == len(column))


def absent(column: Array) -> Array:
    return np.zeros(len(column), bool) if is_full(column) else np.equal(column, np.array(None))


def first_filled(columns: Iterable[Array]) -> Array | None:
    """For each row, the first value that is not empty. Takes no more columns than it needs."""
    merged = None
    for column in columns:
        merged = column if merged is None else np.where(merged.astype(bool) | absent(column), merged, column)
        if is_full(merged):
            break
    return merged


def _text(value: Any) -> str | None:
    if isinstance(value, list) and value:  # journald: the bytes of a text, or the values of a repeated field
        is_bytes = all(type(item) is int and 0 <= item < 256 for item in value)
        value = (
            bytes(value) if is_bytes else value[0] if len(value) == 1 or isinstance(value[0], str) else None
        )
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, str | int | float) else None
