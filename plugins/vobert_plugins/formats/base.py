"""What a format plugin is: something that finds named fields in records.

A format takes off one layer. The reader offers the message that it finds to the formats again, so a
syslog line inside Docker's JSON inside Fluent Bit's msgpack needs no plugin of its own.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

from vobert_plugins.formats.layers import Document, Documents, Groups, Layer


class Format:
    """A layout of records. A plugin subclasses this, and defines `parse` or, for speed, `read`."""

    starts: Sequence[str] = ()
    """The ways in which its records can start, with `?` for any character. If none, it is offered all."""

    binary = False
    """Whether it is offered bytes, before any format is offered text. Text has no colours or outer spaces."""

    nested = True
    """Whether it is also looked for in the message of another format."""

    wraps = True
    """Whether its own message may be of another format."""

    rank = 0
    """Lower ranks are tried first. Those of the built-in formats start at 10."""

    def expect(self, paths: frozenset[str]) -> None:
        """Hear, before any record, the only fields that will be asked for."""

    def parse(self, record: Any) -> Document | list[Document] | None:
        """The fields of the event or events in a record, or None if it is not of this format."""
        raise NotImplementedError

    def read(self, records: list[Any]) -> Layer:
        """The same for a batch. What it finds in one record must not depend on the others."""
        rows: list[int] = []
        documents: list[Document] = []
        refused = {}
        for row, found in enumerate(attempt(self.parse, records, lambda _: None, Exception)):
            if found is not None:
                events = [found] if isinstance(found, dict) else found
                documents += events
                rows += [row] * len(events)
                if not events:
                    refused[row] = "empty"
        return Documents(rows, documents, refused)

    def as_text(self, record: Any) -> str:
        """What stands for the message of a record that has none."""
        return record.decode(errors="replace") if self.binary else record  # type: ignore[no-any-return]


class PatternFormat(Format):
    """A format of text, whose fields are the named groups of `pattern`."""

    pattern: re.Pattern[str]

    def read(self, records: list[str]) -> Layer:
        return Groups(self.pattern, records)


def attempt(
    function: Callable[[Any], Any],
    values: Sequence[Any],
    otherwise: Callable[[Any], Any],
    *errors: type[Exception],
) -> list[Any]:
    """`function` of each value, or `otherwise` of it where that raises, at the speed of `map`."""
    results: list[Any] = []
    calls = map(function, values)
    while len(results) < len(values):
        try:
            results.extend(calls)  # keeps what came before the error, and `calls` goes on after it
        except errors:
            results.append(otherwise(values[len(results)]))
    return results
