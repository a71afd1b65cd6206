"""The alerts topic, for commands that look at it. They join no consumer group and commit nothing."""

from collections.abc import Iterable, Iterator

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from vobert_model.errors import VobertError
from vobert_model.scoring.documents import Document
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.records import Partition
from vobert_workers.kafka.bus.stretches import Blocking, Stretches, last_records
from vobert_workers.pipeline.alert_files import decode_alert
from vobert_workers.pipeline.worker_settings import KafkaSettings

_BATCH = 1000

log = structlog.get_logger()


def read_alert_topic(settings: KafkaSettings) -> Iterator[list[Document]]:
    """All the alerts that the topic holds now, in batches."""
    with Stretches(settings, {partition: range(end) for partition, end in _ends(settings).items()}) as held:
        while held.unread:
            yield _alerts(held.take(next(iter(held.unread)), _BATCH))


def follow_alert_topic(settings: KafkaSettings, last: int) -> Iterator[list[Document]]:
    """The `last` alerts so far, and then each new batch, for ever. It waits for brokers that are away."""
    ends = _ends(settings)
    yield _alerts(sorted(last_records(settings, ends, last), key=lambda record: record.timestamp)[-last:])
    with Blocking() as blocking:
        options = {"auto_offset_reset": "earliest", "isolation_level": "read_committed"}
        consumer = blocking.connect(AIOKafkaConsumer, settings, **options)
        blocking.run(_start_at(consumer, ends))
        while True:
            yield from map(_alerts, blocking.run(consumer.getmany(timeout_ms=1000)).values())


def _ends(settings: KafkaSettings) -> dict[Partition, int]:
    with Cluster(settings) as cluster:
        if ends := cluster.ends([settings.alerts_topic]):
            return ends
    remedy = "start a worker, which makes it, or correct [kafka] alerts_topic"
    raise VobertError(f"the topic {settings.alerts_topic} does not exist; {remedy}")


async def _start_at(consumer: AIOKafkaConsumer, offsets: dict[Partition, int]) -> None:
    consumer.assign([TopicPartition(*partition) for partition in offsets])
    for partition, offset in offsets.items():
        consumer.seek(TopicPartition(*partition), offset)


def _alerts(records: Iterable[ConsumerRecord]) -> list[Document]:
    alerts = []
    for record in records:
        try:
            alerts.append(decode_alert(record.value or b""))
        except ValueError as error:
            source = f"{record.topic}:{record.partition}:{record.offset}"
            log.warning("passed over a record that is not an alert", source=source, reason=str(error))
    return alerts
