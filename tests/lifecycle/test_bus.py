"""Models and history on a real broker."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from tests import samples
from tests.brokers import needs_kafka
from tests.kafka.rig import stream
from vobert_model.directory import Model, pack_model
from vobert_model.templates import Catalog
from vobert_model.training import Summary
from vobert_workers.cli.main import main
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.compacted import Compacted
from vobert_workers.kafka.bus.topics import create_topics
from vobert_workers.kafka.models.history import Backlog
from vobert_workers.kafka.models.releases import KEPT, Releases
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of

pytestmark = needs_kafka

ENCODER = {"model.safetensors": random.Random(0).randbytes(2_500_000)}  # three chunks
NOW = round(time.time()) - 3 * 3600


@pytest.fixture
def cluster(rig):
    with Cluster(rig.settings) as connected:
        yield connected


def small(number):
    return pack_model({}, {"weights": np.full(9, number)}, ENCODER)


def send(rig, records, stamps):
    producer, chance = Producer(rig.broker.client(**{"compression.type": "zstd"})), random.Random(0)
    for record, stamp in zip(records, stamps, strict=True):
        producer.produce(
            rig.topic, json.dumps(record), partition=chance.randrange(6), timestamp=round(stamp * 1000)
        )
    assert not producer.flush(60)


def texts(batches):
    return sorted(batch[i : i + 1].lines.text.tolist() for batch in batches for i in range(len(batch)))


def test_releases_share_their_encoder_are_pruned_and_agree_in_a_race(rig, cluster):
    assert Releases(cluster).working() is None
    create_topics(cluster)
    releases, chunks = Releases(cluster), Compacted(cluster, "model-files")
    for number in range(KEPT + 2):
        assert releases.publish(small(number), "published", next(iter(releases.all), None))
    assert [release.model for release in releases.refresh()] == [small(n).id for n in range(KEPT + 1, 1, -1)]
    assert sum(len(chunk or b"") > 100_000 for _, chunk in chunks.records()) == 3
    chunks.refresh()
    assert chunks.entries.keys() == {
        key for each in releases.all for keys in each.files.values() for key in keys
    }

    rivals, after = [small(number) for number in range(10, 14)], releases.all[0]
    with ThreadPoolExecutor(4) as threads:
        won = list(threads.map(lambda model: Releases(cluster).publish(model, "retrained", after), rivals))
    assert sum(won) == 1
    assert releases.working().files() == rivals[won.index(True)].files()

    # A damaged release is passed over, as is a record that is no release, and publishing again mends it.
    Compacted(cluster, "models").write({"junk": b"\xff{"})
    chunks.write({releases.all[0].files["model.json"][0]: b"junk"})
    assert releases.working().id == after.model
    assert releases.publish(winner := rivals[won.index(True)], "published", releases.all[0])
    assert releases.working().id == winner.id


def test_history_is_cut_as_a_file_is_and_only_where_all_partitions_have_it(rig, cluster, tmp_path):
    records, config = stream(6000), load_config(rig.config)
    send(rig, records, NOW + np.arange(6000) / 20)
    file = samples.write(tmp_path / "log", records)
    assert texts(Backlog(cluster, config)) == texts(windows_of([file], Parser(config, Catalog()), config))
    assert sum(map(len, texts(Backlog(cluster, config, most=1200)))) == pytest.approx(1100, abs=110)

    admin = AdminClient(rig.broker.client())
    for deleted in admin.delete_records([TopicPartition(rig.topic, 0, 500)]).values():
        deleted.result()
    assert sum(map(len, texts(Backlog(cluster, config)))) == pytest.approx(3000, abs=300)


def test_training_reads_a_range_of_time_and_leaves_the_bus_as_it_was(rig, cluster, capsys):
    records, stamps = samples.base(3000), NOW + np.arange(3000)
    records[100]["message"] = records[2900]["message"] = samples.ODD
    stamps[500] += 7200  # a wrong clock does not end the range
    send(rig, records, stamps)
    since, until = (time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(NOW + at)) for at in (1000, 2000))
    bus = ["--brokers", rig.broker.address, "--topics", rig.topic]
    admin = AdminClient(rig.broker.client())

    def state():
        groups = admin.list_consumer_groups().result()
        return {group.group_id for group in groups.valid}, set(admin.list_topics(timeout=30).topics)

    before = state()
    assert main(["train", *bus, "--since", since, "--until", f"{until}Z", "--out", "m"]) == 0
    model = Model(rig.directory / "m")
    assert (model.part("summary", Summary).lines, len(model.catalog.templates)) == (1000, 4)
    assert state() == before

    capsys.readouterr()
    assert main(["train", *bus[:3], "absent"]) == 1
    assert "there is no input topic absent" in capsys.readouterr().err
