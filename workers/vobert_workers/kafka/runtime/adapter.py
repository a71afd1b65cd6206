"""Faust, made to deal in batches. Every private name of a Kafka library that vobert uses is in here.

Stock Faust pushes records one at a time into a queue, and commits each as it leaves the agent, even by an
exception. Here the agent's stream pulls: nothing is fetched until the agent asks, nothing is committed until
it says so, and a rebalance is one more event in the stream, so it cannot overtake the work.
"""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable, Collection, Coroutine
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import faust
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, client, errors
from aiokafka.protocol import api
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.types import Array, Int16, Int32, Int64, Schema, String
from faust.app import base
from faust.transport.drivers import aiokafka as driver

from vobert_workers.kafka.bus.clients import connection_options
from vobert_workers.kafka.bus.records import Output, Partition
from vobert_workers.pipeline.worker_settings import KafkaSettings

T = TypeVar("T")

# aiokafka has no setting for this, and would bring back a deleted topic, with the brokers' default settings.
client.MetadataRequest = partial(client.MetadataRequest, allow_auto_topic_creation=False)


class FetchState(NamedTuple):
    """What the last answer to a fetch said of a partition."""

    position: int
    end: int  # of what may be read
    answered_at: float


def fetch_state(consumer: AIOKafkaConsumer, partition: Partition) -> FetchState:
    state = consumer._subscription._assigned_state(TopicPartition(*partition))
    end = state.lso if state.lso is not None and state.lso >= 0 else state.highwater or 0
    return FetchState(state.position, end, (state.timestamp or 0) / 1000)


async def fetch_commits(consumer: AIOKafkaConsumer, partitions: Collection[TopicPartition]) -> Any:
    """In one request, and with the notes, which `consumer.committed` leaves out."""
    return await consumer._coordinator.fetch_committed_offsets(partitions)


def screen_fetches(
    consumer: AIOKafkaConsumer, screen: Callable[[Partition, int, bytes], bytes | None]
) -> None:
    """Let `screen` shorten the record batches fetched from an offset, or refuse that as out of range."""
    send = consumer._client.send

    async def screened(node: int, request: Any, **options: Any) -> Any:
        response = await send(node, request, **options)
        if isinstance(request, FetchRequest):
            offsets = {(topic, n): offset for topic, asked in request.topics for n, offset, _ in asked}
            for topic, answers in response.topics:
                for row, (number, error, *rest, batches) in enumerate(answers):
                    if batches and not error:
                        kept = screen(Partition(topic, number), offsets[topic, number], batches)
                        # An old and a new leader may both answer, and a second error would end the fetcher.
                        if kept is None and (topic, number) not in consumer._fetcher._records:
                            error = errors.OffsetOutOfRangeError.errno
                        answers[row] = number, error, *rest, kept or b""
        return response

    consumer._client.send = screened


def _of_each_partition(**fields: Any) -> tuple[str, Any]:
    return "topics", Array(("topic", String("utf-8")), ("partitions", Array(*fields.items())))


class _EpochEndResponse(api.Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 23, 3
    SCHEMA = Schema(
        ("throttle", Int32), _of_each_partition(error=Int16, number=Int32, epoch=Int32, end=Int64)
    )


class _EpochEndFields(api.RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 23, 3, _EpochEndResponse
    SCHEMA = Schema(("replica", Int32), _of_each_partition(number=Int32, current_epoch=Int32, epoch=Int32))


class _EpochEndRequest(api.Request[_EpochEndFields]):  # type: ignore[misc]
    """Kafka's OffsetForLeaderEpoch, which aiokafka lacks."""

    API_KEY = 23

    def __init__(self, partition: Partition, epoch: int) -> None:
        self._topics = [(partition.topic, [(partition.partition, -1, epoch)])]

    def build(self, fields: Any) -> Any:
        return fields(-1, self._topics)


async def fetch_epoch_end(consumer: AIOKafkaConsumer, partition: Partition, epoch: int) -> int:
    """The offset at which an epoch ends in the leader's log, or -1 if the leader cannot tell."""
    await consumer._client.force_metadata_update()  # a former leader still answers fetches, but not this
    leader = consumer._client.cluster.leader_for_partition(TopicPartition(*partition))
    if leader in (None, -1):
        raise errors.LeaderNotAvailableError
    try:
        response = await consumer._client.send(leader, _EpochEndRequest(partition, epoch))
    except (errors.IncompatibleBrokerVersion, NotImplementedError):  # before Kafka 2.3
        return -1
    error, _, _, end = response.topics[0][1][0]
    if errors.for_code(error).retriable:
        raise errors.for_code(error)
    return -1 if error else int(end)


class Membership(Protocol):
    """What Faust's consumer thread runs in place of its own consumer."""

    def connect(self) -> AIOKafkaConsumer: ...

    async def let_go(self) -> None: ...


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    app: "App"

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        return self.app.member.connect()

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

    class BootStrategy(base.BootStrategy):
        def server(self) -> list[Any]:
            """No web server, tables or leader, and so no port, files or topics of Faust's own."""
            return [self.app.producer, self.app.consumer, self.app.agents]

    def __init__(
        self,
        group: str,
        settings: KafkaSettings,
        member: Membership,
        pull: Callable[[], Awaitable[T]],
        work: Callable[[AsyncIterable[T]], Awaitable[None]],
    ) -> None:
        # The prefix keeps variables such as BROKER_URL from overriding anything; Faust's commit timer idles.
        loop = asyncio.get_running_loop()
        super().__init__(group, loop=loop, env_prefix="VOBERT_FAUST_", broker_commit_interval=86_400)
        self.settings, self.member, self.pull = settings, member, pull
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
