"""Faust, made to deal in batches. Every private name of Faust and aiokafka that vobert uses is in here.

Stock Faust pushes records one at a time into a queue, and commits each as it leaves the agent, even by an
exception. Here the agent's stream pulls: nothing is fetched until the agent asks, nothing is committed until
it says so, and a rebalance is one more event in the stream, so it cannot overtake the work.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Collection, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

import faust
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition, errors
from faust.app import base
from faust.transport.drivers import aiokafka as driver

from vobert_workers.kafka.bus.clients import connection_options
from vobert_workers.kafka.bus.records import Batch, Output, Partition
from vobert_workers.pipeline.deployment import KafkaSettings

T = TypeVar("T")

_WAIT_MS = 500
_NOTHING = TopicPartition("", 0)  # to aiokafka, asking for no partitions is asking for all


@dataclass(frozen=True)
class Assigned:
    """These partitions are the agent's, once it has called `seek`."""

    partitions: list[Partition]


@dataclass(frozen=True)
class Revoked:
    """The agent loses all its partitions when it next reads the stream. Until then it may commit."""


@dataclass(frozen=True)
class Fetched:
    batches: list[Batch]
    heard_at: float  # the wall-clock time since which the brokers have answered for every partition asked


@dataclass(frozen=True)
class Lost:
    """The brokers no longer have `offset`, and reading goes on from `resumed_at`."""

    partition: Partition
    offset: int
    resumed_at: int


Event = Assigned | Revoked | Fetched | Lost


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """A member of a consumer group. It lives in Faust's consumer thread, whose heartbeats no stage delays."""

    def __init__(self, group: str, settings: KafkaSettings) -> None:
        session_ms = round(settings.seconds("session_timeout") * 1000)
        self.consumer = AIOKafkaConsumer(
            **connection_options(settings),
            group_id=group,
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
        self._events: deque[Event] = deque()
        self._handled = asyncio.Event()
        self._waiting: asyncio.Timeout | None = None
        self._positions: dict[Partition, int] = {}
        self._answered: dict[Partition, float] = {}

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._events.append(Assigned(sorted(Partition(*partition) for partition in assigned)))
        self.wake()

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        if self._events or self._positions:
            self._events.append(Revoked())
            self._handled.clear()
            self.wake()
            await self._handled.wait()

    def wake(self) -> None:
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
        self._positions = {}
        self._handled.set()

    async def committed(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        found = await self.consumer._coordinator.fetch_committed_offsets(_theirs(partitions))
        return {Partition(*partition): at.offset for partition, at in found.items()}

    async def seek(self, offsets: dict[Partition, int | None]) -> dict[Partition, int]:
        """Start each partition at its offset, or else at its oldest record. Returns where that is."""
        known = {partition: offset for partition, offset in offsets.items() if offset is not None}
        if unknown := _theirs(offsets.keys() - known.keys()):
            known |= {Partition(*p): at for p, at in (await self.consumer.beginning_offsets(unknown)).items()}
        for partition, offset in known.items():
            self.consumer.seek(TopicPartition(*partition), offset)
        self._positions |= known
        self._answered |= dict.fromkeys(known, time.time())
        return known

    async def commit(self, offsets: dict[Partition, tuple[int, str]]) -> bool:
        """False if the group has moved on without this member, whose successor then repeats some work."""
        try:
            await self.consumer.commit({TopicPartition(*partition): at for partition, at in offsets.items()})
        except errors.CommitFailedError:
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
        try:
            await self._gather(records, size)
        except errors.OffsetOutOfRangeError as error:
            for theirs, offset in error.args[0].items():
                partition = Partition(*theirs)
                self._events.append(Lost(partition, offset, (await self.seek({partition: None}))[partition]))
        batches = [batch for partition in wanted if (batch := self._batch(partition, records[partition]))]
        waited_for = [] if any(records.values()) else wanted
        return Fetched(batches, min(map(self._answered.__getitem__, waited_for), default=time.time()))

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
        state = self.consumer._subscription._assigned_state(TopicPartition(*partition))
        # The request for this answer went out after the previous answer came, so nothing that was written
        # before then can be missing from it, however long this process may have been frozen since.
        asked_at, answered_at = self._answered[partition], (state.timestamp or 0) / 1000
        end = state.position
        if answered_at <= asked_at and end == self._positions[partition]:
            return None
        lag = max(0, (state.lso if state.lso is not None and state.lso >= 0 else state.highwater or 0) - end)
        self._positions[partition], self._answered[partition] = end, max(asked_at, answered_at)
        return Batch(
            partition,
            values=[record.value for record in records],
            offsets=[record.offset for record in records],
            stamps=[record.timestamp for record in records],
            end=end,
            lag=lag,
            complete_at=asked_at if answered_at > asked_at and not lag else 0,
        )


def _theirs(partitions: Collection[Partition]) -> list[TopicPartition]:
    return [TopicPartition(*partition) for partition in partitions]


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    app: "App"

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        self.app.member = Member(self.app.conf.id, self.app.settings)
        return self.app.member.consumer

    async def on_thread_stop(self) -> None:
        await self.app.member.let_go()
        await super().on_thread_stop()

    def on_crash(self, msg: str, *fmt: Any, **kwargs: Any) -> None:
        """The error reaches whoever started the app, and needs no traceback."""


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


class _Producer(driver.Producer):
    app: "App"

    def _new_producer(self, transactional_id: str | None = None) -> AIOKafkaProducer:
        return AIOKafkaProducer(**connection_options(self.app.settings), enable_idempotence=True, acks="all")


class _Transport(driver.Transport):
    Consumer = _Consumer
    Producer = _Producer


class _Events(faust.Channel[Any]):
    app: "App"

    async def __anext__(self) -> Any:
        return await self.app.pull()


class App(faust.App):
    """A Faust app of one agent, `work`, whose stream holds whatever `pull` returns."""

    member: Member

    class BootStrategy(base.BootStrategy):
        def server(self) -> list[Any]:
            """No web server, tables or leader, and so no port, files or topics of Faust's own."""
            return [self.app.producer, self.app.consumer, self.app.agents]

    def __init__(
        self,
        group: str,
        settings: KafkaSettings,
        pull: Callable[[], Awaitable[Event]],
        work: Callable[[AsyncIterable[Event]], Awaitable[None]],
    ) -> None:
        # The prefix keeps variables such as BROKER_URL from overriding anything; Faust's commit timer idles.
        loop = asyncio.get_running_loop()
        super().__init__(group, loop=loop, env_prefix="VOBERT_FAUST_", broker_commit_interval=86_400)
        self.settings, self.pull = settings, pull
        self.agent(_Events(self), name=group)(work)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def on_first_start(self) -> None:
        """Make no data directory."""

    async def on_stop(self) -> None:
        """The agent has already sent and committed all that it should."""

    async def ask(self, call: Coroutine[Any, Any, T]) -> T:
        """Run a method of `member` in its thread."""
        loop = self.consumer._thread.thread_loop  # type: ignore[attr-defined]
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, loop))

    async def deliver(self, outputs: Collection[Output]) -> None:
        """Send messages, and return once the brokers have acknowledged them all. A failure is raised."""
        sent: list[Awaitable[Any]] = []
        latest: dict[tuple[str, int], Awaitable[Any]] = {}
        for topic, value, key, partition in outputs:
            if partition is not None and (earlier := latest.get((topic, partition))):
                await earlier
            sent.append(await self.producer.send(topic, key, value, partition, None, None))
            if partition is not None:
                latest[topic, partition] = sent[-1]
        await asyncio.gather(*sent)


async def read_whole(settings: KafkaSettings, partitions: Collection[Partition]) -> AsyncIterator[Any]:
    """Every record that these partitions hold now, outside any group."""
    async with AIOKafkaConsumer(
        **connection_options(settings), auto_offset_reset="earliest", fetch_max_wait_ms=10
    ) as consumer:
        consumer.assign(_theirs(partitions))
        for partition, end in (await consumer.end_offsets(_theirs(partitions))).items():
            while await consumer.position(partition) < end:
                for record in (await consumer.getmany(partition, timeout_ms=_WAIT_MS)).get(partition, ()):
                    yield record
