"""A role's state in a compacted topic, so that it moves with its partition.

A snapshot holds a partition's state and the offset at which that state was reached. Its chunks are keyed by
offset and writer, so a worker that was frozen cannot write over its successor's, and a restore takes the
complete snapshot that got furthest.
"""

import re
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from vobert_workers.kafka.bus.clients import connection_options
from vobert_workers.kafka.bus.records import MAX_BYTES, Output
from vobert_workers.kafka.runtime.envelopes import CorruptEnvelopeError, pack, unpack
from vobert_workers.pipeline.worker_settings import KafkaSettings

_KEY = re.compile(rb"(\d+) (\w+) (\d+) (\d+)")  # offset, writer, index, count


class Snapshot(NamedTuple):
    offset: int
    state: Any


class Snapshots:
    """The snapshots in one topic, whose partitions are numbered as those that they describe."""

    def __init__(self, topic: str, settings: KafkaSettings) -> None:
        self._topic = topic
        self._settings = settings
        self._keys: dict[int, list[bytes]] = {}  # of the chunks that the next snapshot makes obsolete

    async def read(self, numbers: Collection[int]) -> dict[int, Snapshot]:
        chunks: dict[int, dict[bytes, bytes]] = {number: {} for number in numbers}
        async for record in self._records([TopicPartition(self._topic, n) for n in numbers]):
            if record.value is None:
                chunks[record.partition].pop(record.key, None)
            elif record.key:
                chunks[record.partition][record.key] = record.value
        self._keys = {number: list(found) for number, found in chunks.items()}
        return {number: best for number, found in chunks.items() if (best := _furthest(found))}

    async def _records(self, partitions: list[TopicPartition]) -> AsyncIterator[ConsumerRecord]:
        """Unlike `Cluster.ends`, this waits out a leader's election, which often comes with a rebalance."""
        options = connection_options(self._settings)
        async with AIOKafkaConsumer(
            **options, auto_offset_reset="earliest", fetch_max_wait_ms=10
        ) as consumer:
            consumer.assign(partitions)
            for partition, end in (await consumer.end_offsets(partitions)).items():
                while await consumer.position(partition) < end:
                    for record in (await consumer.getmany(partition, timeout_ms=500)).get(partition, ()):
                        yield record

    def write(self, number: int, snapshot: Snapshot) -> tuple[list[Output], list[Output]]:
        """The messages that store a snapshot, and those that delete the older ones after that."""
        packed, writer = pack(snapshot.state), uuid.uuid4().hex
        starts = range(0, len(packed), MAX_BYTES)
        keys = [f"{snapshot.offset} {writer} {index} {len(starts)}".encode() for index in range(len(starts))]
        obsolete, self._keys[number] = self._keys.get(number, []), keys
        return (
            [
                Output(self._topic, packed[at : at + MAX_BYTES], key, number)
                for key, at in zip(keys, starts, strict=True)
            ],
            [Output(self._topic, None, key, number) for key in obsolete],
        )


def _furthest(chunks: dict[bytes, bytes]) -> Snapshot | None:
    pieces: dict[tuple[int, bytes, int], dict[int, bytes]] = defaultdict(dict)
    for key, chunk in chunks.items():
        if named := _KEY.fullmatch(key):
            pieces[int(named[1]), named[2], int(named[4])][int(named[3])] = chunk
    for (offset, _, count), found in sorted(pieces.items(), reverse=True):
        if len(found) == count:
            with suppress(CorruptEnvelopeError):
                return Snapshot(offset, unpack(b"".join(found[index] for index in sorted(found))))
    return None
