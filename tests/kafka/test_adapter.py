"""The adapter leans on names that Faust and aiokafka do not promise to keep. These fail when one moves."""

import ast
import asyncio
import inspect
from pathlib import Path

import pytest
from aiokafka import TopicPartition

from vobert_workers.kafka.runtime import adapter
from vobert_workers.pipeline.deployment import KafkaSettings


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
        app = adapter.App("group", settings, pull=None, work=lambda stream: None)
        app.consumer._thread.thread_loop.close()
        consumer = adapter.Member("group", settings).consumer
        consumer.assign([partition])
        state = consumer._subscription._assigned_state(partition)
        assert (state.timestamp, state.lso, state.highwater) == (None, None, None)
        assert "self._coordinator.fetch_committed_offsets(" in inspect.getsource(consumer.committed)
        await consumer.stop()

    asyncio.run(look())


def test_no_other_module_touches_faust_or_a_private_name():
    for path in set(Path(adapter.__file__).parent.glob("*.py")) - {Path(adapter.__file__)}:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "faust" not in ast.unparse(node), path
            if isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.endswith("__"):
                assert ast.unparse(node.value) in ("self", "os"), path
