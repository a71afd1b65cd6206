"""A leader that lacks records which were read, and gives their offsets to new ones."""

import asyncio
import os
import signal
import struct

import pytest

from tests import samples
from tests.brokers import Kafka, needs_kafka, until
from tests.kafka.rig import Rig
from vobert_workers.kafka.bus.records import NO_EPOCH, Partition
from vobert_workers.kafka.runtime.epochs import Epochs

LOGS = Partition("logs", 0)
QUICK_RETURN = "broker.session.timeout.ms=2000", "broker.heartbeat.interval.ms=250"


def batch(epoch):
    return struct.pack(">qiib", 0, 10, epoch, 2) + b"lines"


@pytest.mark.parametrize(
    ("ends", "fetched", "expected"),
    [
        pytest.param({3: 100, 4: 100}, batch(5), (100, 5), id="a clean election"),
        pytest.param({3: 60, 4: 60}, batch(5), (60, 3), id="truncated, and grown past the offset"),
        pytest.param({3: 60, 4: 60}, None, (60, 3), id="truncated"),
        pytest.param({3: 900, 4: 900}, None, (None, NO_EPOCH), id="deleted by retention"),
        pytest.param({3: 60}, None, (None, NO_EPOCH), id="made again, with the same epoch"),
        pytest.param({}, batch(5), (100, 5), id="a broker that cannot tell"),
    ],
)
def test_where_reading_goes_on_after_offset_100_of_epoch_3(ends, fetched, expected):
    async def end_of(_, epoch):
        return ends.get(epoch, -1)

    epochs = Epochs(end_of)
    epochs.start(LOGS, 0, NO_EPOCH)
    assert epochs.screen(LOGS, 7, batch(1)) is None, "an answer from before the start sets no epoch"
    assert epochs.screen(LOGS, 0, batch(3) * 2 + batch(5)) == batch(3) * 2
    assert not fetched or epochs.screen(LOGS, 100, fetched) is None
    assert asyncio.run(epochs.way_on(LOGS, 100)) == expected


@needs_kafka
def test_records_that_take_the_offsets_of_lost_ones_are_scored_once(broker, base_model, tmp_path):
    """The broker comes back without the end of its log. One parser lives through that, and one is stopped."""
    (tmp_path / "libs").symlink_to(broker.directory / "libs")
    with (
        Kafka(tmp_path, *QUICK_RETURN) as own,
        Rig(own, base_model, tmp_path, partitions=3, session_timeout="60s") as live,
        Rig(own, base_model, tmp_path, partitions=0, input_topics=[live.topic]) as stopped,
    ):

        def produce(name, *counts):
            for number, count in enumerate(counts):
                live.produce(samples.base(count, f"{name}-{number}"), partition=number)

        produce("kept", 50, 50, 50)
        logs = [tmp_path / f"data/{live.topic}-{number}/{0:020}.log" for number in (0, 1)]
        sizes = [log.stat().st_size for log in logs]
        produce("lost", 50, 50)
        worker, other = live.start("parse"), stopped.start("parse")
        until(lambda: live.committed() == own.committed(f"{stopped.prefix}.parse", live.topic) == 250)
        other.stop()

        worker.process.send_signal(signal.SIGSTOP)
        own.stop()
        for log, size in zip(logs, sizes, strict=True):
            os.truncate(log, size)
        own.start()
        produce("new", 20, 80, 10)  # short of the old end, beyond it, and where nothing was lost
        worker.process.send_signal(signal.SIGCONT)
        worker.until(lambda: worker.metric("lines_received_total") >= 360)
        assert worker.metric("lines_received_total") == 360
        worker.said("was truncated", 2).stop()

        stopped.records = live.records
        drains = [rig.start("all", "--drain") for rig in (live, stopped)]
        assert [drain.wait().log.count("was truncated") for drain in drains] == [0, 2]
        live.assert_same_as_scan()
        stopped.assert_same_as_scan()
