"""The adapter leans on names that Faust and aiokafka do not promise to keep. These fail when one moves."""

import ast
import asyncio
import inspect
import re
import tomllib
from importlib.metadata import version
from pathlib import Path
from unittest.mock import Mock

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.protocol.fetch import FetchRequest, FetchResponse_v4

import vobert_workers
from tests.brokers import Embedded, needs_kafka, unique
from vobert_workers.kafka.bus.records import Commit, Partition
from vobert_workers.kafka.runtime import adapter
from vobert_workers.kafka.runtime.member import Member
from vobert_workers.pipeline.worker_settings import KafkaSettings

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("ours", "method", "called_by"),
    [
        (adapter._ConsumerThread, "_create_worker_consumer", "_create_consumer"),
        (adapter._ConsumerThread, "on_thread_stop", "_shutdown_thread"),
        (adapter._ConsumerThread, "on_crash", "_serve"),
        (adapter._Consumer, "_new_consumer_thread", "__init__"),
        (adapter._Producer, "_new_producer", "on_start"),
        (adapter.App, "_new_transport", "transport"),
    ],
)
def test_faust_still_calls_what_is_overridden(ours, method, called_by):
    theirs = ours.__base__
    assert inspect.signature(getattr(ours, method)).parameters.keys() == (
        inspect.signature(getattr(theirs, method)).parameters.keys()
    )
    caller = getattr(theirs, called_by)
    assert f"self.{method}(" in inspect.getsource(getattr(caller, "fget", caller))


def test_what_is_read_is_still_there():
    async def look():
        settings, partition = KafkaSettings(), TopicPartition("logs", 0)
        member = Member("group", settings)
        app = adapter.App("group", settings, member, pull=None, work=lambda stream: None)
        app.consumer._thread.thread_loop.close()
        consumer = member.connect()
        consumer.assign([partition])
        consumer._subscription.seek(partition, 7)
        assert adapter.fetch_state(consumer, partition) == (7, 0, 0)
        assert "self._coordinator.fetch_committed_offsets(" in inspect.getsource(consumer.committed)
        await consumer.stop()

    asyncio.run(look())
    fetching = inspect.getsource(fetcher.Fetcher._proc_fetch_request)
    assert all(f"tp_state.{name} = " in fetching for name in ("highwater", "lso", "timestamp"))


def test_two_brokers_may_answer_with_a_new_epoch_at_once():
    partition = TopicPartition("logs", 0)

    async def answer(*_):
        return FetchResponse_v4(0, [("logs", [(0, 0, 9, 9, [], b"batches")])])

    async def fetch_twice():
        consumer = AIOKafkaConsumer(auto_offset_reset="none")
        consumer._client.send = answer
        adapter.screen_fetches(consumer, lambda *_: None)
        consumer.assign([partition])
        consumer._subscription.seek(partition, 7)
        request = Mock(FetchRequest, topics=[("logs", [(0, 7, 1000)])])
        assignment = consumer._subscription.subscription.assignment
        consumer._fetcher = fetcher.Fetcher(
            consumer._client, consumer._subscription, auto_offset_reset="none"
        )
        woken = [await consumer._fetcher._proc_fetch_request(assignment, node, request) for node in (1, 2)]
        await consumer.stop()
        return woken

    assert asyncio.run(fetch_twice()) == [True, False]


def test_asking_for_a_topic_does_not_make_it():
    async def ask(settings):
        async with Member("group", settings).connect() as consumer:
            consumer.subscribe(["deleted"])
            await consumer._client.force_metadata_update()
            return await consumer.topics()

    with Embedded() as broker:  # which, like Kafka by default, makes the topics that a client asks it to
        assert "deleted" not in asyncio.run(ask(KafkaSettings(brokers=(broker.address,))))


@needs_kafka
def test_a_commit_for_a_deleted_topic_is_given_up(broker, monkeypatch):
    async def commit(member, partition):
        async with member.connect() as consumer:
            consumer.assign([TopicPartition(*partition)])
            return await member.commit({partition: Commit(1, "")})

    monkeypatch.setattr("vobert_workers.kafka.runtime.member._COMMIT_SECONDS", 1)
    member = Member(unique("group"), KafkaSettings(brokers=(broker.address,)))
    assert asyncio.run(commit(member, Partition("deleted", 0))) is False


def test_the_libraries_are_pinned_at_the_versions_tested():
    for name in ("aiokafka", "faust-streaming", "mode-streaming", "kafka-python"):
        assert f"{name}=={version(name)}" in PROJECT["dependencies"]


def test_no_other_module_touches_faust_or_a_private_name():
    paths = set(Path(vobert_workers.__file__).parent.rglob("*.py")) - {Path(adapter.__file__)}
    assert len(paths) > 50
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                statement = ast.unparse(node)
                assert not re.match(r"\w+ (faust|mode)\b", statement), path
                assert not re.match(r"\w+ (aio)?kafka\b.*\b_", statement), path
            if "kafka" in path.parts and isinstance(node, ast.Attribute) and re.match("_[^_]", node.attr):
                assert ast.unparse(node.value) in ("self", "os"), path
