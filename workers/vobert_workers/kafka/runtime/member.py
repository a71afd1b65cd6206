"""A member of a consumer group, which gives records and rebalances as one sequence of events."""

import asyncio
import time
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from vobert_workers.kafka.bus.clients import connection_options
from vobert_workers.kafka.bus.records import NO_EPOCH, Batch, Commit, Partition
from vobert_workers.kafka.runtime.adapter import fetch_commits, fetch_epoch_end, fetch_state, screen_fetches
from vobert_workers.kafka.runtime.epochs import Epochs
from vobert_workers.kafka.runtime.events import Assigned, Event, Fetched, Lost, Revoked
from vobert_workers.pipeline.worker_settings import KafkaSettings

_WAIT_MS = 500
_COMMIT_SECONDS = _EPOCH_SECONDS = 3
_NOTHING = TopicPartition("", 0)  # to aiokafka, asking for no partitions is asking for all


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """It lives in Faust's consumer thread, whose heartbeats no stage delays."""

    def __init__(self, group: str, settings: KafkaSettings, rewinds: bool = True) -> None:
        self._group, self._settings = group, settings
        self._rewinds = rewinds  # to where a partition was truncated
        self._epochs = Epochs(lambda partition, epoch: fetch_epoch_end(self.consumer, partition, epoch))
        self._events: deque[Event] = deque()
        self._is_assigned = False  # from an `Assigned` until its `Revoked`, however little the agent has done
        self._handled = asyncio.Event()
        self._waiting: asyncio.Timeout | None = None
        self._positions: dict[Partition, int] = {}
        self._answered: dict[Partition, float] = {}

    def connect(self) -> AIOKafkaConsumer:
        session_ms = round(self._settings.seconds("session_timeout") * 1000)
        self.consumer = AIOKafkaConsumer(
            **connection_options(self._settings),
            group_id=self._group,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(2000, session_ms // 3),
            request_timeout_ms=max(40_000, 2 * session_ms),
            rebalance_timeout_ms=max(30_000, session_ms),
            max_poll_interval_ms=2**31 - 1,  # a sink may be down for days; the watchdog finds a stall
            metadata_max_age_ms=10_000,
            fetch_max_wait_ms=_WAIT_MS,
            consumer_timeout_ms=2 * _WAIT_MS,
            fetch_max_bytes=16 * 2**20,
            max_partition_fetch_bytes=4 * 2**20,
        )
        if self._rewinds:
            screen_fetches(self.consumer, self._epochs.screen)
        return self.consumer

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._is_assigned = True
        self._events.append(Assigned(sorted(Partition(*partition) for partition in assigned)))
        self._wake()

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        if self._is_assigned:
            self._is_assigned = False
            self._events.append(Revoked())
            self._handled.clear()
            self._wake()
            await self._handled.wait()

    def _wake(self) -> None:
        """Cut short a `next` that is waiting for records."""
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)

    @property
    def is_wanted_back(self) -> bool:
        """Whether the group is waiting for the agent to read a `Revoked`."""
        return any(isinstance(event, Revoked) for event in self._events.copy())

    async def subscribe(self, topics: Collection[str]) -> None:
        """Give up all partitions at once, and ask for a share of these topics."""
        await self.let_go()
        self.consumer.unsubscribe()
        if topics:
            self.consumer.subscribe(list(topics), listener=self)

    async def let_go(self) -> None:
        self._events.clear()
        self._is_assigned, self._positions = False, {}
        self._handled.set()

    async def committed(self, partitions: Collection[Partition]) -> dict[Partition, Commit]:
        found = await fetch_commits(self.consumer, _theirs(partitions))
        return {Partition(*partition): Commit(*at) for partition, at in found.items()}

    async def resume(
        self, offsets: dict[Partition, int | None], epochs: dict[Partition, int]
    ) -> dict[Partition, int]:
        """Start each partition at its offset, or else at its oldest record. Returns where that is.

        One that has been truncated since it was read in its epoch starts where it was cut.
        """

        async def check(partition: Partition, offset: int) -> None:
            with suppress(errors.KafkaError, TimeoutError):  # the first fetch will lead to the same question
                async with asyncio.timeout(_EPOCH_SECONDS):
                    starts[partition] = await self._epochs.agreed(partition, offset, epochs[partition])

        starts = dict(offsets)
        await asyncio.gather(*(check(p, offset) for p, offset in offsets.items() if offset and p in epochs))
        return await self._move(offsets, starts, epochs)

    async def _move(
        self,
        old: dict[Partition, int | None],
        offsets: dict[Partition, int | None],
        epochs: dict[Partition, int],
    ) -> dict[Partition, int]:
        known = {partition: offset for partition, offset in offsets.items() if offset is not None}
        if unknown := _theirs(offsets.keys() - known.keys()):
            known |= {Partition(*p): at for p, at in (await self.consumer.beginning_offsets(unknown)).items()}
        for partition, offset in known.items():
            self.consumer.seek(TopicPartition(*partition), offset)
            self._epochs.start(partition, offset, epochs.get(partition, NO_EPOCH))
            if (expected := old[partition]) is not None and expected != offset:
                self._events.append(Lost(partition, expected, offset))
        self._positions |= known
        self._answered |= dict.fromkeys(known, time.time())
        return known

    async def commit(self, offsets: dict[Partition, Commit]) -> bool:
        """False if that failed. Should no later commit succeed, a successor repeats some work."""
        try:
            async with asyncio.timeout(_COMMIT_SECONDS):  # for a deleted topic, aiokafka would try for ever
                await self.consumer.commit({TopicPartition(*p): at for p, at in offsets.items()})
        except (errors.CommitFailedError, TimeoutError):
            return False
        return True

    async def next(self, wanted: Collection[Partition], size: int) -> Event:
        """The next event: if there is no other, about `size` bytes of records, or none after a short wait."""
        if self._events:
            if isinstance(self._events[0], Revoked):
                self._positions = {}
            return self._events.popleft()
        self._handled.set()
        records: dict[Partition, list[Any]] = {partition: [] for partition in wanted}
        refused = {}
        try:
            await self._gather(records, size)
        except errors.OffsetOutOfRangeError as error:
            refused = error.args[0]
        batches = [batch for partition in wanted if (batch := self._batch(partition, records[partition]))]
        for theirs, offset in refused.items():
            await self._get_past(Partition(*theirs), offset)
        waited_for = [] if any(records.values()) else wanted
        return Fetched(batches, min(map(self._answered.__getitem__, waited_for), default=time.time()))

    async def _get_past(self, partition: Partition, offset: int) -> None:
        """The offset is gone, or another leader's records begin at it."""
        try:
            async with asyncio.timeout(_EPOCH_SECONDS):
                start, epoch = await self._epochs.way_on(partition, offset)
        except (errors.KafkaError, TimeoutError):
            return  # it will be refused again
        await self._move({partition: offset}, {partition: start}, {partition: epoch})

    async def _gather(self, records: dict[Partition, list[Any]], size: int) -> None:
        # Records come in steps that double, because their size is known only once they are decompressed.
        asked, wait, step = _theirs(records) or [_NOTHING], _WAIT_MS, 1
        try:
            async with asyncio.timeout(2 * _WAIT_MS / 1000) as self._waiting:  # a rebalance blocks getmany
                while size > 0 and (
                    got := await self.consumer.getmany(*asked, timeout_ms=wait, max_records=step)
                ):
                    for partition, some in got.items():
                        records[partition] += some
                        size -= sum([record.serialized_value_size for record in some]) + 64 * len(some)
                    wait, step = 0, min(2 * step, 256)
        except TimeoutError:
            pass
        finally:
            self._waiting = None

    def _batch(self, partition: Partition, records: list[Any]) -> Batch | None:
        end, readable, answered_at = fetch_state(self.consumer, partition)
        # The request for this answer went out after the previous answer came, so nothing that was written
        # before then can be missing from it, however long this process may have been frozen since.
        asked_at = self._answered[partition]
        if answered_at <= asked_at and end == self._positions[partition]:
            return None
        lag = max(0, readable - end)
        self._positions[partition], self._answered[partition] = end, max(asked_at, answered_at)
        return Batch(
            partition,
            values=[record.value for record in records],
            offsets=[record.offset for record in records],
            stamps=[record.timestamp for record in records],
            end=end,
            epoch=self._epochs.current[partition],
            lag=lag,
            complete_at=asked_at if answered_at > asked_at and not lag else 0,
        )


def _theirs(partitions: Collection[Partition]) -> list[TopicPartition]:
    return [TopicPartition(*partition) for partition in partitions]
