"""Finding the `[window]` settings that the user left out, from the identifier that the lines carry."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from vobert_model.columns import Array, Coded
from vobert_model.events import NO_TIME
from vobert_model.selection.patterns import propose
from vobert_model.selection.ties import LEAST_SHARE, Tie, safe_idle
from vobert_model.templates import Catalog, Miner
from vobert_model.windows import ArrivalClock
from vobert_plugins.formats import Reader
from vobert_plugins.formats.inventory import other_fields
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.files import read_records
from vobert_workers.pipeline.parse import Parser, Records, timed

_SAMPLE = 100_000  # records
_SAMPLE_BYTES = 64 << 20
_GLANCE = 2000  # of those, which suggest and screen the candidates
_MAX_FIELDS = 100
_TIMED_LINES = 2_000_000
_DECLARED = re.compile("session|trace|request|correlation|transaction", re.IGNORECASE)

Settings = dict[str, Any]


def identify(inputs: Sequence[str | Path], config: Config) -> tuple[Config, list[str]]:
    """`config` with the windows that suit these logs, and the reasons."""
    stated = config.stated["window"]
    keyed = bool(stated.keys() & {"key", "key_pattern"})
    if stated.keys() & {"size", "span"} or stated.get("kind", "session") != "session":
        return config, ["Windows: as configured."]
    if keyed and "kind" in stated and "idle" in stated:
        return config, ["Windows: as configured."]
    sample = _Sample(inputs, with_window(config, key=("host", "service"), key_pattern=""))
    if not len(sample.lines):
        return config, []

    own = {"key": config.window.key, "key_pattern": config.window.key_pattern}
    ties = [(key, sample.tie(key)) for key in ([own] if keyed else sample.candidates())]
    sound = [(key, tie) for key, tie in ties if not _doubt(key, tie) or (keyed and "kind" in stated)]
    if not sound:
        return config, [_refusal(ties, keyed)]

    key, tie = _best(sound)
    config = with_window(config, kind="session", **key)
    reasons = [
        f"Windows: sessions by {_name(key)}, which ties {tie.share:.0%} of the sampled lines into "
        f"{tie.sessions:,} sessions. A line then takes {tie.bits:.2f} bits to predict, "
        f"against {tie.shuffled:.2f} in random order."
    ]
    if "idle" not in stated and len((columns := _times(inputs, config, sample.unnamed))[0]):
        idle, pause = safe_idle(*columns)
        config = with_window(config, idle=idle)
        reasons.append(
            f"A session ends, and is judged, after {idle} of silence: "
            f"999 in 1,000 pause for {timedelta(seconds=round(pause))} at most."
        )
    return config, reasons


def with_window(config: Config, **settings: Any) -> Config:
    return replace(config, window=msgspec.structs.replace(config.window, **settings))


class _Sample:
    """The start of each input, read by host and service."""

    def __init__(self, inputs: Sequence[str | Path], config: Config) -> None:
        values = [value for path in inputs for value in _start(path, 1 / len(inputs))]
        self._config, self._records = config, Records("", values, np.arange(len(values)))
        self.lines = lines = timed(Parser(config, Catalog()).read(self._records)[0], ArrivalClock())
        self.unnamed = {"", *lines.entity.values}  # the entities of lines that lack an identifier
        miner = Miner()
        miner.add(lines.template)
        catalog, self._order = miner.freeze(), np.argsort(lines.time, kind="stable")
        self._template = lines.template.map(catalog.template_of).codes

    def candidates(self) -> Iterator[Settings]:
        """The fields and patterns that many lines have, with many values."""
        values, texts = _spaced(self._records.values), _spaced(self.lines.text.tolist())
        paths = other_fields(values, self._config.input)[:_MAX_FIELDS]
        for path in paths:
            if _is_varied(Reader(self._config.input, (path,)).read(values)[0].entity.tolist()):
                yield {"key": (path,)}
        for pattern in propose(texts):
            if _is_varied([match[0] if match else "" for match in map(re.compile(pattern).search, texts)]):
                yield {"key_pattern": pattern}
        if _is_varied(Reader(self._config.input, ("pid",)).read(values)[0].entity.tolist()):
            yield {"key": ("host", "service", "pid")}

    def tie(self, key: Settings) -> Tie:
        entity = Parser(with_window(self._config, **key), Catalog()).read(self._records)[0].entity
        named = ~entity.lookup(self.unnamed.__contains__, bool)
        columns = self._template, entity.codes, named, self.lines.entity.codes
        return Tie.of(*(column[self._order] for column in columns))


def _start(path: str | Path, share: float) -> list[bytes | None]:
    values = chain.from_iterable(batch.values for batch in read_records([path]))
    taken, room = [], share * _SAMPLE_BYTES
    for value in islice(values, round(share * _SAMPLE) + 1):
        taken.append(value)
        if (room := room - len(value or b"")) < 0:
            break
    return taken


def _spaced(items: Sequence[Any]) -> list[Any]:
    """At random, since a fixed stride could keep step with a cycle in the log."""
    return [items[row] for row in np.sort(np.random.default_rng(0).permutation(len(items))[:_GLANCE])]


def _is_varied(values: list[str]) -> bool:
    return values.count("") <= (1.05 - LEAST_SHARE) * len(values) and len(set(values)) >= 25


def _times(inputs: Sequence[str | Path], config: Config, unnamed: set[str]) -> tuple[Array, Array, Array]:
    """The template, identifier and time of every line of some sessions, all through the input."""
    parser, table, stride = Parser(config, Catalog()), [np.zeros((3, 0), np.int64)], 1
    for records in read_records(inputs):
        lines = parser.read(records)[0]
        rows = np.stack([_hashes(lines.template), _hashes(lines.entity), lines.time])
        named = ~lines.entity.lookup(unnamed.__contains__, bool)
        table.append(rows[:, named & (lines.time != NO_TIME) & (rows[1] % stride == 0)])
        if sum(part.shape[1] for part in table) > _TIMED_LINES:
            stride *= 2
            table = [part[:, part[1] % stride == 0] for part in table]
    template, entity, times = np.hstack(table)
    return np.unique(template, return_inverse=True)[1], entity, times


def _hashes(column: Coded) -> Array:
    return column.lookup(
        lambda text: zlib.adler32(data := text.encode()) >> 1 << 32 | zlib.crc32(data), np.int64
    )


def _name(key: Settings) -> str:
    return (
        f"the pattern {key['key_pattern']}" if key.get("key_pattern") else "the field " + "/".join(key["key"])
    )


def _doubt(key: Settings, tie: Tie) -> str:
    return tie.doubt(declared=bool(_DECLARED.search(_name(key))))


def _best(ties: list[tuple[Settings, Tie]]) -> tuple[Settings, Tie]:
    """Of those that tie most lines, the most orderly; and of its equals, the first proposed."""
    most = max(tie.share for _, tie in ties)
    wide = [(key, tie) for key, tie in ties if tie.share >= most - 0.02]
    least = min(tie.bits for _, tie in wide)
    return next((key, tie) for key, tie in wide if tie.bits <= 1.02 * least + 0.001)


def _refusal(ties: list[tuple[Settings, Tie]], keyed: bool) -> str:
    if not ties:
        return "Windows: by host and service, since the lines carry no identifier."
    key, tie = max(ties, key=lambda each: each[1].share)
    if keyed:
        return f"Windows: by the configured key, but not sessions: {_doubt(key, tie)}."
    return (
        f"Windows: by host and service. The nearest thing to an identifier is {_name(key)}, "
        f"but {_doubt(key, tie)}."
    )
