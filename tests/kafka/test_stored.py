"""What an earlier build wrote to each internal topic still opens, and what a later one writes is refused.

stored.json holds released formats, so it never changes. A later version gets a file of its own beside it,
which REWRITE=1 writes if it is missing.
"""

import base64
import json
import os
import zlib
from pathlib import Path

import numpy as np
import pytest
from confluent_kafka import Producer

from tests import samples
from tests.brokers import needs_kafka
from tests.kafka.rig import Rig, distinct
from vobert_model.directory import pack_model
from vobert_model.errors import VobertError
from vobert_workers.cli.main import main
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.compacted import Compacted
from vobert_workers.kafka.bus.feedback import TopicStore
from vobert_workers.kafka.bus.topics import create_topics, plans
from vobert_workers.kafka.models.releases import Releases
from vobert_workers.kafka.models.training_jobs import stored_samples
from vobert_workers.kafka.runtime.envelopes import pack, unpack
from vobert_workers.pipeline.config import load_config

pytestmark = needs_kafka

STORED = Path(__file__).with_name("stored.json")


@pytest.fixture
def rig(rig):
    rig.configure("kafka", partitions=1)
    return rig


def internal_topics(rig):
    names = (plan.name.partition(".")[2] for plan in plans(rig.settings))
    return list(filter(None, names))


def rewrite(rig):
    """Stop a deployment that has alerted on one window, and has two open: of 8 lines, and of a late one."""
    worker = rig.start().ready()
    rig.produce(
        [*samples.probe(), None, samples.record(-7200, samples.CYCLE[0].format(0), "web-2")], partition=0
    )
    worker.until(lambda: worker.metric("alerts_total") and min(map(rig.end, ("windows", "findings"))) > 1)
    worker.until(
        lambda: any("late" in unpack(m.value()) for m in rig.broker.messages(f"{rig.prefix}.findings"))
    )
    worker.stop()
    assert main(["mute", "--service", "other", "--for", "1h", "--config", str(rig.config)]) == 0
    with Cluster(rig.settings) as cluster:
        Releases(cluster).publish(
            pack_model({}, {"weights": np.ones(1)}, {"x.json": b"{}"}), "published", None
        )
        Releases(cluster).note_failure("too few lines")
    stored = {
        name: [
            [m.key() and m.key().decode(), m.value() and base64.b64encode(m.value()).decode()]
            for m in rig.broker.messages(f"{rig.prefix}.{name}")
        ]
        for name in internal_topics(rig)
    }
    STORED.write_text(json.dumps(stored, indent=1) + "\n")


@pytest.fixture(scope="module")
def stored(broker, base_model, tmp_path_factory):
    """The keys and values in each topic."""
    if os.environ.get("REWRITE") and not STORED.exists():
        with Rig(broker, base_model, tmp_path_factory.mktemp("earlier")) as earlier:
            earlier.configure("kafka", partitions=1)
            rewrite(earlier)
    return {
        name: [(key, value and base64.b64decode(value)) for key, value in messages]
        for name, messages in json.loads(STORED.read_text()).items()
    }


def test_each_kind_of_message_is_stored_and_has_a_version(rig, stored):
    assert [name for name, messages in stored.items() if messages] == internal_topics(rig)
    kinds = set()
    for name in stored.keys() - {"model-files"}:  # which are the pieces of files that a release names
        for value in filter(None, (value for _, value in stored[name])):
            if name in ("dead-letters", "feedback", "models"):
                assert json.loads(value)["version"] == 1
            else:
                kinds |= unpack(value).keys()
    assert kinds >= {"lines", "windows", "early", "findings", "counts", "late", "cut", "windower", "alerter"}


def test_a_deployment_carries_on_from_stored_topics(rig, stored):
    with Cluster(rig.settings) as cluster:
        create_topics(cluster)
        producer = Producer(rig.broker.client())
        for name, messages in stored.items():
            for key, value in messages:
                producer.produce(f"{rig.prefix}.{name}", value, key)
        producer.flush()

        releases = Releases(cluster)
        assert (releases.working().id, releases.attempt.fault) == (releases.all[0].model, "too few lines")
        assert [entry.service for entry in TopicStore(cluster).entries()] == ["other"]
        (sample,) = stored_samples(cluster, load_config(rig.config))
        assert sample.windows.lengths.tolist() == [64] * 3
    rig.drain()
    scores = sorted(distinct(rig.broker.read(rig.scores)), key=lambda score: score["@timestamp"])
    assert [score["vobert"]["line_count"] for score in scores] == [1, 64, 64, 64, 8]
    assert [score["vobert"]["anomalous"] for score in scores[1:]] == [False, True, False, False]
    assert samples.ODD not in str(rig.broker.read(rig.alerts)), "the alert role's state says it has been sent"
    assert len(rig.read("dead-letters")) == len(stored["dead-letters"])


def test_a_later_format_is_refused_and_left_as_it_is(rig, base_model, capsys):
    body = b"\x02" + pack({})[5:]
    envelope = zlib.crc32(body).to_bytes(4) + body
    with Cluster(rig.settings) as cluster:
        create_topics(cluster)
        Compacted(cluster, "alert-state").write({"5 writer 0 1": envelope})
        Compacted(cluster, "models").write({"key": b'{"version": 2, "number": "of another type"}'})
        for name in ("lines", "sample"):
            rig.broker.produce(f"{rig.prefix}.{name}", [envelope])
        with pytest.raises(VobertError, match="a later vobert"):
            list(stored_samples(cluster, load_config(rig.config)))
    for worker in [rig.start("window"), rig.start("alert")]:
        assert worker.wait(1).log.endswith("a later vobert wrote a message in format 2; upgrade this one\n")
    assert main(["model", "publish", str(base_model), "--config", str(rig.config)]) == 1
    assert "a later vobert" in capsys.readouterr().err
    assert (rig.committed("window", "lines"), rig.end("models")) == (0, 1)
