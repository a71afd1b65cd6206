"""A broker that needs no installation: the mock cluster built into librdkafka."""

import logging
from typing import Self

from msgspec.structs import replace

from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.topics import plans
from vobert_workers.pipeline.worker_settings import KafkaSettings


class EmbeddedBroker:
    """Listens on loopback for as long as it is open.

    It keeps only about 5 MB of each partition, and makes a topic of four partitions when one is first named.
    """

    def __init__(self) -> None:
        try:
            from confluent_kafka import Producer
        except ImportError:
            raise VobertError("the embedded broker is not installed; install vobert with [demo]") from None
        quiet = logging.Logger("librdkafka", logging.CRITICAL)
        self._client = Producer({"test.mock.num.brokers": 1, "logger": quiet})
        (broker,) = self._client.list_topics(timeout=30).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def create_topic(self, name: str) -> None:
        self._client.list_topics(name, timeout=30)

    def prepare(self, settings: KafkaSettings) -> KafkaSettings:
        """Make all the topics of `settings`, and return the settings that reach this broker."""
        settings = replace(settings, brokers=(self.address,), api_version="2.1", partitions=4)
        for name in (*settings.input_names, *(plan.name for plan in plans(settings))):
            self.create_topic(name)
        return settings

    def close(self) -> None:
        del self._client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
