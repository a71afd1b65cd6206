"""Batches as columns, which is how data moves between stages."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import count
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
H = TypeVar("H", bound=Hashable)


def objects(values: Sequence[object]) -> Array:
    """A column of Python objects."""
    return np.fromiter(values, dtype=object, count=len(values))


def numbered(values: Sequence[H]) -> tuple[Array, list[H]]:
    """Each value's place among the distinct ones, and those, in the order in which they first come."""
    index: dict[H, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, values), np.int32, len(values)), list(index)


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges `[start, start + length)`, one after another."""
    rows: Array = np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return rows


class Runs:
    """Rows in runs of these `lengths`, one run after another."""

    lengths: Array

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Array:
        """Each run's first row."""
        starts: Array = np.cumsum(self.lengths) - self.lengths
        return starts

    @cached_property
    def owner(self) -> Array:
        """Each row's run."""
        return np.repeat(np.arange(len(self)), self.lengths)


@dataclass(frozen=True, slots=True, eq=False)
class Coded:
    """A column of strings that repeat: each row is an index into the distinct `values`."""

    codes: Array
    values: list[str]

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        return cls(*numbered(strings))

    @classmethod
    def merging(cls, codes: Array, values: list[str]) -> "Coded":
        """The column whose rows index `values`, some of which may be equal."""
        return cls(codes, values) if len(set(values)) == len(values) else cls.of(values)[codes]

    @classmethod
    def repeat(cls, value: str, rows: int) -> Self:
        return cls(np.zeros(rows, np.int32), [value])

    @classmethod
    def concat(cls, columns: Iterable["Coded"]) -> Self:
        index: dict[str, int] = defaultdict(count().__next__)
        codes = [column.lookup(index.__getitem__, np.int32) for column in columns]
        return cls(np.concatenate(codes), list(index))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> "Coded":
        return Coded(self.codes[rows], self.values)

    def item(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def tolist(self) -> list[str]:
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def compact(self) -> "Coded":
        """The same column without the values that no row uses."""
        used = np.zeros(len(self.values), bool)
        used[self.codes] = True
        if used.all():
            return self
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        return Coded(renumbered[self.codes], [self.values[code] for code in np.flatnonzero(used).tolist()])

    def map(self, function: Callable[[str], str]) -> "Coded":
        """The column with `function` of every row, called once for each distinct value."""
        used = self.compact()
        return Coded.merging(used.codes, list(map(function, used.values)))

    def lookup(self, function: Callable[[str], Any], dtype: DTypeLike) -> Array:
        """`function` of every row, called once for each distinct value."""
        used = self.compact()
        return np.fromiter(map(function, used.values), dtype, len(used.values))[used.codes]


@dataclass(frozen=True, eq=False)
class Table:
    """A dataclass whose fields are columns of one length, each an array or `Coded`."""

    def _columns(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(self, **{name: column[rows] for name, column in self._columns().items()})

    @classmethod
    def concat(cls, tables: Sequence[Self]) -> Self:
        if len(tables) == 1:
            return tables[0]
        joined: dict[str, Any] = {}
        for name, first in tables[0]._columns().items():
            parts = [getattr(table, name) for table in tables]
            joined[name] = Coded.concat(parts) if isinstance(first, Coded) else np.concatenate(parts)
        return cls(**joined)

    def dump(self) -> dict[str, Any]:
        """The table as plain data that msgpack can hold."""
        return {name: _dump(column) for name, column in self._columns().items()}

    @classmethod
    def load(cls, data: dict[str, Any]) -> Self:
        return cls(**{name: _load(*column) for name, column in data.items()})


def _dump(column: Array | Coded) -> list[Any]:
    if isinstance(column, Coded):
        used = column.compact()
        return ["coded", [_dump(used.codes.astype(np.min_scalar_type(len(used.values)))), used.values]]
    if column.dtype == object:
        return ["objects", column.tolist()]
    return [column.dtype.str, column.tobytes()]


def _load(kind: str, data: Any) -> Any:
    if kind == "coded":
        return Coded(_load(*data[0]).astype(np.int32), list(data[1]))
    return objects(data) if kind == "objects" else np.frombuffer(data, kind)
