"""Reading stretches of partitions outside any consumer group, with the client that has every codec."""

import asyncio
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import Any, Self, TypeVar

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.clients import Cluster, connection_options, explain
from vobert_workers.kafka.bus.records import Partition
from vobert_workers.pipeline.worker_settings import KafkaSettings

T = TypeVar("T")

_PATIENCE = 60  # seconds
_SAMPLE_RECORDS, _SAMPLE_PARTITIONS = 2000, 100


class Blocking:
    """Runs aiokafka's calls to their end, in a thread that has no event loop, and explains their errors."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._runner = self._stack.enter_context(asyncio.Runner(loop_factory=asyncio.new_event_loop))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        try:
            return self._runner.run(asyncio.wait_for(call, _PATIENCE))
        except KafkaError as error:
            raise explain(error) from None
        except TimeoutError:
            raise VobertError(f"Kafka gave no answer in {_PATIENCE} s; check the brokers") from None

    def connect(self, kind: Any, settings: KafkaSettings, **options: Any) -> Any:
        """A started client, which is stopped on leaving."""

        async def start() -> Any:
            client = kind(**connection_options(settings), **options)
            self._stack.callback(self._stop, client)
            await client.start()
            return client

        return self.run(start())

    def _stop(self, client: Any) -> None:
        with suppress(asyncio.CancelledError):  # which aiokafka lets out if it was about to retry a broker
            self.run(client.stop())


class Stretches(Blocking):
    """A range of offsets in each of some partitions. What retention has deleted is passed over."""

    def __init__(self, settings: KafkaSettings, ranges: Mapping[Partition, range]) -> None:
        super().__init__()
        self.unread = {partition: offsets for partition, offsets in ranges.items() if offsets}
        self._settings = settings
        self._consumer: Any = None

    def __iter__(self) -> Iterator[Any]:
        """Every record, one partition after another."""
        while self.unread:
            yield from self.take(next(iter(self.unread)), 16)

    def take(self, partition: Partition, most: int) -> list[Any]:
        """The next records of a partition that is still `unread`."""
        if not self._consumer:
            options = {"auto_offset_reset": "earliest", "isolation_level": "read_committed"}
            self._consumer = self.connect(AIOKafkaConsumer, self._settings, fetch_max_wait_ms=10, **options)
            self.run(self._seek())
        return self.run(self._take(partition, most))

    async def _seek(self) -> None:
        self._consumer.assign([TopicPartition(*partition) for partition in self.unread])
        for partition, offsets in self.unread.items():
            self._consumer.seek(TopicPartition(*partition), offsets.start)

    async def _take(self, partition: Partition, most: int) -> list[Any]:
        theirs, offsets, records = TopicPartition(*partition), self.unread[partition], list[Any]()
        while not records and await self._consumer.position(theirs) < offsets.stop:
            records = (await self._consumer.getmany(theirs, timeout_ms=100, max_records=most)).get(theirs, [])
        self.unread[partition] = range(await self._consumer.position(theirs), offsets.stop)
        if not self.unread[partition]:
            del self.unread[partition]
            self._consumer.pause(theirs)
        return [record for record in records if record.offset < offsets.stop]


def last_records(settings: KafkaSettings, ends: Mapping[Partition, int], count: int) -> list[ConsumerRecord]:
    """Up to `count` records from before each end."""
    ranges = {partition: range(max(0, end - count), end) for partition, end in ends.items()}
    with Stretches(settings, ranges) as records:
        return list(records)


def sample(cluster: Cluster, topic: str) -> list[bytes | None]:
    """The last values of a topic, in equal shares from its partitions."""
    ends = dict([(p, end) for p, end in cluster.ends([topic]).items() if end][:_SAMPLE_PARTITIONS])
    share = _SAMPLE_RECORDS // max(1, len(ends))
    return [record.value for record in last_records(cluster.settings, ends, share)]
