"""Taking records apart, a layer at a time, with the installed formats."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, compress, repeat
from typing import Any, NamedTuple

import numpy as np

from vobert_model.columns import Array
from vobert_model.events import NO_TIME
from vobert_plugins.formats.base import Format, PatternFormat
from vobert_plugins.formats.fields import DESCRIPTIONS, FIELDS, STAND_IN, Source
from vobert_plugins.formats.layers import Layer
from vobert_plugins.formats.openings import Openings
from vobert_plugins.formats.settings import InputSettings
from vobert_plugins.formats.sheet import Sheet, absent, first_filled, is_full, texts_at, values_at
from vobert_plugins.formats.times import TimeReader
from vobert_plugins.registry import load_plugin, plugin_names

_MAX_LAYERS = 5
_COLOUR = re.compile(r"\x1b\[[0-?]*+[ -/]*+[@-~]")
_LIKE_A_TIME = re.compile(r"[\d/.-]{6,10}[ T,]+\d\d?[\d:.,+ APMZ-]{3,24}")
_SPACE = " \t\r\n\0\ufeff"


class _OwnPattern(PatternFormat):
    """`[input] pattern`. It comes after JSON, so that it also fits lines that a shipper has wrapped."""

    wraps = False
    rank = 15

    def __init__(self, pattern: str) -> None:
        self.pattern = re.compile(pattern, re.DOTALL)


class _Plugin(NamedTuple):
    name: str
    format: Format


@cache
def _installed() -> dict[str, type[Format]]:
    return {name: load_plugin("format", name) for name in plugin_names("format")}


def _plugins(settings: InputSettings, paths: frozenset[str]) -> list[_Plugin]:
    """Each format, ready to find the fields at `paths`, in the order in which they are tried."""
    own = [_Plugin("pattern", _OwnPattern(settings.pattern))] if settings.pattern else []
    plugins = [_Plugin(name, kind()) for name, kind in _installed().items()] + own
    for plugin in plugins:
        plugin.format.expect(paths)
    return sorted(plugins, key=lambda plugin: plugin.format.rank)


class Unwrapper:
    """Finds the usual fields of records, and those at the `extra` paths."""

    def __init__(self, settings: InputSettings, extra: Collection[str]) -> None:
        self._sources = dict(FIELDS)
        for path in extra:
            if all(source.path != path for source in FIELDS.get(path, [])):
                self._sources[path] = [*FIELDS.get(path, []), Source(path, overrides=True)]
        for name, path in settings.fields.items():
            usual = FIELDS[name]
            convert = (
                next(source.convert for source in usual if source.path == "level")
                if name == "level"
                else None
            )
            self._sources[name] = [Source(path, convert, overrides=True), *usual]
        if "pid" not in extra:  # only a key or a filter has a use for it
            del self._sources["pid"]
        sources = chain(DESCRIPTIONS, *self._sources.values())
        paths = frozenset(path for source in sources for path in (source.path, *source.beside))
        plugins = _plugins(settings, paths)
        self._binary = [plugin for plugin in plugins if plugin.format.binary]
        self._outer = [plugin for plugin in plugins if not plugin.format.binary]
        # A set of their own, since a format learns which names to expect, and a message has other ones.
        self._inner = [p for p in _plugins(settings, paths) if p.format.nested and not p.format.binary]
        self._roots = frozenset(path.partition(".")[0] for path in paths)
        self._sources_under = lru_cache(256)(self._select)
        self._times = TimeReader(settings.time_format, settings.zone())
        self.ambiguous_time = ""
        self.layouts: Counter[str] = Counter()

    def unwrap(self, raw: Sheet, refused: dict[int, str]) -> Sheet:
        """The events in a sheet of bytes. Records that give none are added to `refused`."""
        sheets, rest = self._offer(raw, self._binary, (), refused)
        texts = map(bytes.decode, rest.fields["message"].tolist(), repeat("utf-8"), repeat("replace"))
        rest.fields["message"] = _tidy(list(texts))
        if not (filled := rest.fields["message"].astype(bool)).all():
            refused.update(dict.fromkeys(rest.record[~filled].tolist(), "empty"))
            rest = rest[filled]
        return Sheet.merge(sheets + self._descend(rest, self._outer, (), refused) or [rest[:0]])

    def _descend(
        self, sheet: Sheet, plugins: list[_Plugin], trail: tuple[str, ...], refused: dict[int, str]
    ) -> list[Sheet]:
        """The finished sheets that come of one whose layers so far are `trail`."""
        sheets, rest = self._offer(sheet, plugins, trail, refused) if plugins else ([], sheet)
        if len(rest):
            self.layouts[" > ".join(trail) or "text"] += len(rest)
            sheets.append(rest)
        return sheets

    def _offer(
        self, sheet: Sheet, plugins: list[_Plugin], trail: tuple[str, ...], refused: dict[int, str]
    ) -> tuple[list[Sheet], Sheet]:
        """The finished sheets of the rows that the plugins take, and the rows that they leave."""
        records = sheet.fields["message"]
        openings = Openings(records, binary=plugins is self._binary)
        left, sheets = np.ones(len(sheet), bool), []
        for name, format in plugins:
            if not len(offered := openings.among(format.starts, left)):
                continue
            layer = format.read(records[offered].tolist())
            if not trail:  # within a record, what cannot be read is just text
                for row, reason in layer.refused.items():
                    refused[int(sheet.record[offered[row]])] = reason
                    left[offered[row]] = False
            if len(rows := offered[layer.rows]):
                left[rows] = False
                sheets += self._enter(sheet[rows], layer, format, (*trail, name))
        return sheets, sheet if left.all() else sheet[left]

    def _enter(self, sheet: Sheet, layer: Layer, format: Format, trail: tuple[str, ...]) -> list[Sheet]:
        """The finished sheets of the events that a format has found."""
        records, trusted = sheet.fields.pop("message"), isinstance(format, _OwnPattern)
        roots = self._roots.intersection(name.partition(".")[0] for name in layer.names)
        for name, sources in self._sources_under(roots).items():
            if name == "time":
                self._enter_time(sheet.time, layer, sources, trusted)
            elif name == STAND_IN and "host" in sheet.fields and is_full(sheet.fields["host"]):
                continue
            elif (
                column := first_filled(_ranked(layer, sources, sheet.fields.get(name), trusted))
            ) is not None:
                sheet.fields[name] = column
        messages = sheet.fields.get("message", np.empty(len(sheet), object))
        if (bare := absent(messages)).any():
            words = [column[bare] for source in DESCRIPTIONS for column in texts_at(layer, source)]
            messages[bare] = [
                " ".join(filter(None, parts)) or format.as_text(record)
                for record, *parts in zip(records[bare], *words, strict=True)
            ]
        sheet.fields["message"] = _tidy(messages.tolist())
        deeper = self._inner if format.wraps and len(trail) < _MAX_LAYERS else []
        if not bare.any() and np.diff(sheet.record).all():
            return self._descend(sheet, deeper, trail, {})
        # Rows go different ways from here, and the events of one record must come back in their order.
        numbered = replace(sheet, record=np.arange(len(sheet)))
        parts = self._descend(numbered[~bare], deeper, trail, {}) + self._descend(
            numbered[bare], [], trail, {}
        )
        merged = Sheet.merge(parts)
        return [replace(merged, record=sheet.record[merged.record])]

    def _select(self, roots: frozenset[str]) -> dict[str, list[Source]]:
        """The sources whose paths start with one of `roots`. It spares small batches most of the table."""
        selected = {
            field: [source for source in sources if source.path.partition(".")[0] in roots]
            for field, sources in self._sources.items()
        }
        return {field: sources for field, sources in selected.items() if sources}

    def _enter_time(self, time: Array, layer: Layer, sources: list[Source], trusted: bool) -> None:
        """An inner time is nearer to the event, but replaces an outer one only if it is certain."""
        unread = np.ones(len(time), bool)
        values: list[Any] = []
        for source in sources:
            for values in values_at(layer, source):
                found, certain = self._times.read(values)
                usable = certain | (trusted or source.overrides) | (time == NO_TIME)
                taken = unread & (found != NO_TIME) & usable
                time[taken] = found[taken]
                unread &= ~taken
                if not unread.any():
                    return
        if not self.ambiguous_time:
            texts = (value for value in compress(values, time == NO_TIME) if isinstance(value, str))
            self.ambiguous_time = next(filter(_LIKE_A_TIME.fullmatch, texts), "")


def _ranked(layer: Layer, sources: list[Source], outer: Array | None, trusted: bool) -> Iterator[Array]:
    """A field's columns, the best first. `outer` is what earlier layers said."""
    for source in sources:
        if outer is None or trusted or source.overrides:
            yield from texts_at(layer, source)
    if outer is not None:
        yield outer
        for source in sources:
            if not source.overrides:
                yield from texts_at(layer, source)


def _tidy(texts: list[str]) -> Array:
    """Without colour codes, byte-order marks and outer spaces."""
    plain = map(_COLOUR.sub, repeat(""), texts) if "\x1b" in "".join(texts) else texts
    return np.fromiter(map(str.strip, plain, repeat(_SPACE)), object, len(texts))
