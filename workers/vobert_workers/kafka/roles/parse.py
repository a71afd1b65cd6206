"""The parse role: reads the input topics, and sends each entity's lines to one partition."""

import asyncio
import re
import time
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import structlog

from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_model.events import SECOND
from vobert_model.lines import Lines
from vobert_model.windows import ArrivalClock, weight
from vobert_plugins.formats import Reader
from vobert_workers.kafka.bus.clients import Cluster, Topic
from vobert_workers.kafka.bus.records import Batch, Output, Partition
from vobert_workers.kafka.bus.topics import input_topics
from vobert_workers.kafka.runtime import metrics
from vobert_workers.kafka.runtime.envelopes import dump_lines, seal
from vobert_workers.kafka.runtime.pacing import Lead
from vobert_workers.kafka.runtime.role import Role
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.parse import Parser, Records

log = structlog.get_logger()

_TICK_SECONDS = 1.0  # how often a partition that gets no lines is told the time
_NO_LINES = Lines.empty()
_NOTE = re.compile(r"(\d+) (\S*)")  # a partition's clock, and the id of its topic


class Parse(Role):
    """Beside its lines, an envelope names all input partitions and gives the clocks of this worker's."""

    linger = 0.2

    def __init__(self, config: Config, model: Model, cluster: Cluster) -> None:
        super().__init__("parse", config.kafka)
        self._lines_topic = config.kafka.named("lines")
        self._memory = config.kafka.partition_memory_mb * 2**20
        self.round_bytes = min(8 * 2**20, self._memory // 16)
        self._cluster = cluster
        self._topics: dict[str, Topic] = {}
        self._clocks: dict[Partition, ArrivalClock] = {}
        self._epochs: dict[str, int] = {}  # of the batches in hand
        self._ids: dict[str, str] = {}  # of the topics, when their partitions were assigned
        self._others: dict[Partition, int] = {}  # the clocks that other workers last committed
        self._lead = Lead(config.kafka.partitions)
        self._told_at = [0.0] * config.kafka.partitions
        self.adopt(model, config)

    def adopt(self, model: Model, config: Config) -> None:
        self._parser = Parser(config, model.catalog, model.id)
        self._redact = Reader(config.input, config.window.key).redact

    async def topics(self) -> Mapping[str, Topic]:
        self._topics = await asyncio.to_thread(input_topics, self._cluster)
        missing = [name for name in self.settings.input_names if name not in self._topics]
        absent = ", ".join(missing or (() if self._topics else self.settings.input_topics))
        self.fault = (
            absent and f"there is no input topic {absent}; create it, or correct [kafka] input_topics"
        )
        if self.fault:
            log.warning(self.fault)
        return self._topics

    async def doubts(self, batches: list[Batch]) -> bool:
        """A fetch names its topic, but does not say whether that has been deleted and made again."""
        if names := {batch.source.topic for batch in batches if batch.values}:
            with suppress(VobertError):
                found = await asyncio.to_thread(self._cluster.topics, names)
                return any(found.get(name) != self._topics.get(name) for name in names)
        return False

    async def wanted(self, partitions: Collection[Partition]) -> Collection[Partition]:
        """All, unless what has been read ahead of the slowest partition is filling the window stage."""
        inputs = self._inputs()
        room = self._memory // 2 * len(partitions) // max(1, len(inputs))  # other parsers have the rest
        if self._lead.over(self._slowest()) <= room:
            return partitions
        if others := inputs - set(partitions):
            with suppress(VobertError):  # brokers that do not answer are the watchdog's business
                commits = await asyncio.to_thread(self._cluster.committed, self.group, others)
                self._others = {p: int(m[1]) for p, at in commits.items() if (m := _NOTE.match(at.note))}
        if self._lead.over(slowest := self._slowest()) <= room:
            return partitions
        return [partition for partition in partitions if self._clocks[partition].now <= slowest]

    def _inputs(self) -> set[Partition]:
        return {Partition(name, n) for name, topic in self._topics.items() for n in range(topic.partitions)}

    def _slowest(self) -> int:
        clocks = self._others | {partition: clock.now for partition, clock in self._clocks.items()}
        return min((clocks.get(partition, 0) for partition in self._inputs()), default=0)

    def note(self, partition: Partition) -> str:
        return f"{self._clocks[partition].now} {self._ids.get(partition.topic, '')}"

    def trusts(self, partition: Partition, note: str) -> bool:
        """Not if it is of an earlier topic with this name. One that an operator has set has no note."""
        noted, topic = _NOTE.match(note), self._topics.get(partition.topic)
        return not (noted and noted[2] and topic and topic.id) or noted[2] == topic.id

    def restore(self, states: dict[Partition, Any]) -> None:
        self._clocks = {partition: ArrivalClock() for partition in states}
        self._ids = {name: topic.id for name, topic in self._topics.items()}

    async def process(self, batches: list[Batch]) -> list[Output]:
        if any(batch.values for batch in batches):
            return await self.offload(self._process, batches)
        return self._process(batches)

    async def finish(self) -> list[Output]:
        return [
            output
            for number in range(self.settings.partitions)
            for output in self._send(number, _NO_LINES, True)
        ]

    def _process(self, batches: list[Batch]) -> list[Output]:
        outputs: list[Output] = []
        self._epochs = {str(batch.source): batch.epoch for batch in batches if batch.values}
        parsed = {batch.source: lines for batch in batches if len(lines := self._parse(batch, outputs))}
        routed, now = self._route(parsed) if parsed else {}, time.monotonic()
        for number, told_at in enumerate(self._told_at):
            if number in routed or (self._clocks and now - told_at >= _TICK_SECONDS):
                outputs += self._send(number, routed.get(number, _NO_LINES), False)
                self._told_at[number] = now
        return outputs

    def _route(self, parsed: dict[Partition, Lines]) -> dict[int, Lines]:
        """The lines for each internal partition."""
        lines = Lines.concat(list(parsed.values()))
        metrics.LINES_RECEIVED.inc(len(lines))
        routes = lines.entity.lookup(lambda e: zlib.crc32(e.encode()), np.int64) % self.settings.partitions
        line_bytes, start = weight(lines) // len(lines), 0
        for source, some in parsed.items():
            self._lead.add(self._clocks[source].now, routes[start : (start := start + len(some))], line_bytes)
        return {number: lines[np.flatnonzero(routes == number)] for number in np.unique(routes).tolist()}

    def _parse(self, batch: Batch, outputs: list[Output]) -> Lines:
        clock, lines = self._clocks[batch.source], _NO_LINES
        if batch.values:
            offsets, stamps = np.array(batch.offsets), np.maximum(np.array(batch.stamps), 0) * 1000
            before, clock.ceiling = clock.now, round(time.time() * SECOND)
            lines, refusals = self._parser.process(
                Records(str(batch.source), batch.values, offsets, stamps), clock
            )
            stamps = stamps[np.searchsorted(offsets, lines.offset)]
            lines = replace(lines, arrival=clock.arrivals(stamps, before, caught_up=not batch.lag))
            for row, reason in refusals:
                value = self._redact(batch.values[row] or b"")
                outputs.append(self.dead_letter(batch.source, batch.offsets[row], reason, value))
            if refusals:
                log.warning(
                    "sent records to the dead-letter topic", partition=str(batch.source), reason=reason
                )
        clock.advance(round(batch.complete_at * SECOND))
        return lines

    def _send(self, number: int, lines: Lines, end: bool) -> list[Output]:
        wrap = partial(self._wrap, end=end)
        return [Output(self._lines_topic, message, None, number) for message in seal(lines, wrap)]

    def _wrap(self, lines: Lines, last: bool, end: bool) -> dict[str, Any]:
        """A clock vouches for all lines before it, so it goes with the last piece."""
        return {
            "lines": dump_lines(lines) if len(lines) else None,
            "epochs": self._epochs,
            "topics": self._topics,
            "clocks": {str(partition): clock.now for partition, clock in self._clocks.items() if last},
            "end": end,
        }
