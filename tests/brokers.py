"""Brokers for tests and benchmarks: Apache Kafka, or the embedded one where there is no Java."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from vobert_workers.kafka.bus.embedded import EmbeddedBroker

RUN = Path(__file__).parents[1] / "deploy/kafka/run.sh"
HAS_JAVA = bool(os.environ.get("CI") == "true" or (shutil.which("java") and shutil.which("mvn")))
needs_kafka = pytest.mark.skipif(not HAS_JAVA, reason="needs Apache Kafka, and so Java and Maven")
_QUICK = (
    "auto.create.topics.enable=false",
    "group.min.session.timeout.ms=1000",
    "log.cleaner.backoff.ms=1000",
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def unique(name):
    """A name for a topic or a prefix that no other test uses."""
    return f"{name}-{uuid.uuid4().hex[:8]}"


def until(condition, seconds=120):
    """Wait for `condition()` to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up after {seconds} s"
        time.sleep(0.2)
    return result


class Broker:
    """What tests do with a broker. They use librdkafka, so as not to check vobert with its own clients."""

    address: str

    def client(self, **options):
        return {"bootstrap.servers": self.address, "log_level": 0, **options}

    def produce(self, topic, records, partition=-1, **options):
        """Send records (bytes, None or JSON data) without keys, scattered over the partitions."""
        producer = Producer(self.client(**{"sticky.partitioning.linger.ms": 0, **options}))
        failures = []
        for number, record in enumerate(records, 1):
            value = record if record is None or isinstance(record, bytes) else json.dumps(record).encode()
            producer.produce(topic, value, partition=partition, on_delivery=lambda e, _: failures.append(e))
            if not number % 50_000:
                producer.flush(120)
        assert not producer.flush(120)
        assert not any(failures), next(filter(None, failures))

    def messages(self, topic):
        """Every message that the topic holds."""
        consumer = Consumer(self.client(**{"group.id": "test", "enable.partition.eof": True}))
        try:
            unread = set(consumer.list_topics(topic, timeout=60).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
            while unread:
                for message in consumer.consume(1000, 0.05):
                    if not message.error():
                        yield message
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unread.discard(message.partition())
        finally:
            consumer.close()

    def read(self, topic):
        """The JSON documents in a topic."""
        return [json.loads(message.value()) for message in self.messages(topic)]

    def committed(self, group, topic):
        """The sum of a group's offsets in a topic."""
        consumer = Consumer(self.client(**{"group.id": group}))
        try:
            numbers = consumer.list_topics(topic, timeout=60).topics[topic].partitions
            offsets = consumer.committed([TopicPartition(topic, number) for number in numbers], timeout=60)
            return sum(max(0, partition.offset) for partition in offsets)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.NOT_COORDINATOR:  # which a broker says as it starts
                raise
            return 0
        finally:
            consumer.close()


class Embedded(EmbeddedBroker, Broker):
    def create_topic(self, name, partitions=None):
        super().create_topic(name)


class Kafka(Broker):
    """One Apache Kafka process. `settings` are lines of its server.properties."""

    def __init__(self, directory, *settings, port=None):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.directory = Path(directory)
        self._settings = (*_QUICK, *settings)

    def start(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        log = self.directory / "broker.log"
        with log.open("w") as output:
            command = [RUN, str(self.port), self.directory, *self._settings]
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            until(lambda: "Kafka Server started" in log.read_text() or self.process.poll() is not None, 240)
            assert self.process.poll() is None, log.read_text()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()

    def create_topic(self, name, partitions=1, replicas=1, **configs):
        admin = AdminClient(self.client())
        admin.create_topics([NewTopic(name, partitions, replicas, config=configs)])[name].result(60)
        until(lambda: admin.list_topics(name, timeout=60).topics[name].partitions)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) if HAS_JAVA else Embedded() as running:
        yield running
