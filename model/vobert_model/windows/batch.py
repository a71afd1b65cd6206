"""A batch of closed windows."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from vobert_model.columns import Array, Runs, spans
from vobert_model.lines import Lines


@dataclass(frozen=True, eq=False)
class Windows(Runs):
    """The windows' lines, one window after another, each in order of time."""

    lines: Lines
    lengths: Array  # int64
    partial: Array  # bool: cut by lateness or by a limit, so it may lack lines

    @classmethod
    def empty(cls) -> Self:
        return cls(Lines.empty(), np.zeros(0, np.int64), np.zeros(0, bool))

    @classmethod
    def concat(cls, batches: Sequence[Self]) -> Self:
        return cls(
            Lines.concat([batch.lines for batch in batches]),
            np.concatenate([batch.lengths for batch in batches]),
            np.concatenate([batch.partial for batch in batches]),
        )

    def __getitem__(self, chosen: Array | slice) -> "Windows":
        lengths = self.lengths[chosen]
        return Windows(self.lines[spans(self.starts[chosen], lengths)], lengths, self.partial[chosen])

    def pieces(self, lines: int = 50_000) -> Iterator["Windows"]:
        """The batch in parts of about this many lines, which bounds the memory that scoring takes."""
        firsts = np.flatnonzero(np.diff(self.starts // lines, prepend=-1)).tolist()
        for first, end in pairwise([*firsts, len(self)]):
            yield self[first:end] if len(firsts) > 1 else self

    def rows(self, index: int) -> slice:
        """Those of one window's lines."""
        start = int(self.starts[index])
        return slice(start, start + int(self.lengths[index]))

    def with_templates(self, template_of: Callable[[str], str]) -> "Windows":
        """The same windows, with each line's masked text turned into its template."""
        return replace(self, lines=replace(self.lines, template=self.lines.template.map(template_of)))

    def ids(self) -> list[str]:
        """Each window's id: a function of its entity and of where its first and last lines came from.

        The first line's time is part of it because a rotated file reuses its name and its line numbers.
        """
        first, last = self.lines[self.starts], self.lines[self.starts + self.lengths - 1]
        columns = [first.entity, first.time, self.lengths]
        columns += [column for end in (first, last) for column in (end.source, end.offset, end.part)]
        rows = zip(*(column.tolist() for column in columns), strict=True)  # type: ignore[attr-defined]
        return [hashlib.blake2b(ascii(row).encode(), digest_size=16).hexdigest() for row in rows]

    def dump(self) -> dict[str, Any]:
        """The batch as plain data that msgpack can hold."""
        return {
            "lines": self.lines.dump(),
            "lengths": self.lengths.tolist(),
            "partial": self.partial.tolist(),
        }

    @classmethod
    def load(cls, data: dict[str, Any]) -> Self:
        return cls(
            Lines.load(data["lines"]), np.array(data["lengths"], np.int64), np.array(data["partial"], bool)
        )
