"""What a format has found in a batch, given out a column at a time."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import add, attrgetter, itemgetter
from typing import Any

import msgspec
import numpy as np

from vobert_model.columns import Array, objects

Document = dict[str, Any]


class Layer:
    """The fields that a format found in a batch of records, a row for each event."""

    names: Collection[str]  # of the fields that any event has at its top level

    def __init__(self, rows: Sequence[int] | Array, refused: Mapping[int, str] | None = None) -> None:
        self.rows = np.asarray(rows, np.intp)  # the record of each event; ascending, and may repeat
        self.refused = refused or {}  # the records of this format that give no event, with the reason

    def columns(self, path: str) -> Iterator[list[Any]]:
        """The values of a field, None where an event lacks it. Yields nothing if all events do."""
        raise NotImplementedError


class Tree(Layer):
    """Fields in objects. `a.b` names `{"a.b": 1}` and `{"a": {"b": 1}}`, so it may give two columns."""

    def __init__(self, rows: Sequence[int] | Array, refused: Mapping[int, str] | None = None) -> None:
        super().__init__(rows, refused)
        self._columns: dict[str, list[Any]] = {}
        self._inner: dict[str, Tree | None] = {}

    def columns(self, path: str) -> Iterator[list[Any]]:
        if values := self._column(path):
            yield values
        for name, rest in splits(path):
            if name in self.names and name not in self._inner:
                self._inner[name] = self._objects_among(self._column(name))
            if inner := self._inner.get(name):
                yield from inner.columns(rest)

    def _column(self, name: str) -> list[Any]:
        """Empty if no object has a value there."""
        if name in self.names and name not in self._columns:
            values = self._values(name)
            self._columns[name] = [] if values[0] is None and values.count(None) == len(values) else values
        return self._columns.get(name, [])

    def _values(self, name: str) -> list[Any]:
        raise NotImplementedError

    def _objects_among(self, values: list[Any]) -> "Tree | None":
        """The values, with an empty object for each that is none; or None, if none is."""
        kinds = set(map(type, values))
        kind = next((kind for kind in kinds if issubclass(kind, dict | msgspec.Struct)), None)
        if not kind:
            return None
        if len(kinds) > 1:
            empty = kind()
            values = [value if type(value) is kind else empty for value in values]
        return (Documents if issubclass(kind, dict) else Structs)(self.rows, values)


class Documents(Tree):
    """Fields in dictionaries."""

    def __init__(
        self, rows: Sequence[int] | Array, documents: list[Document], refused: Mapping[int, str] | None = None
    ) -> None:
        super().__init__(rows, refused)
        self._documents = documents
        self.names = set().union(*documents)

    def _values(self, name: str) -> list[Any]:
        return list(map(dict.get, self._documents, repeat(name)))


class Structs(Tree):
    """Fields in msgspec's structs, all of one type."""

    def __init__(self, rows: Sequence[int] | Array, structs: list[Any]) -> None:
        super().__init__(rows)
        self._structs, kind = structs, type(structs[0])
        self.names = self._fields = dict(
            zip(kind.__struct_encode_fields__, kind.__struct_fields__, strict=True)
        )

    def _values(self, name: str) -> list[Any]:
        return list(map(attrgetter(self._fields[name]), self._structs))


@cache
def splits(path: str) -> list[tuple[str, str]]:
    """Each way to part a dotted path into a name and the rest."""
    return [(path[:dot], path[dot + 1 :]) for dot, letter in enumerate(path) if letter == "."]


class Groups(Layer):
    """Fields in the named groups of a pattern. A group called `lead` is put in front of the message."""

    def __init__(self, pattern: re.Pattern[str], texts: list[str]) -> None:
        matches = list(map(pattern.match, texts))
        self._matches = list(filter(None, matches))
        self.names = self._groups = pattern.groupindex
        super().__init__(np.flatnonzero(objects(matches)))

    def columns(self, path: str) -> Iterator[list[Any]]:
        if path == "message" and "lead" in self._groups:
            yield list(map(add, self._values("lead"), self._values(path)))
        elif path in self._groups:
            yield self._values(path)

    def _values(self, name: str) -> list[Any]:
        return list(map(itemgetter(self._groups[name]), self._matches))
