"""Workers on a broker, with input of all sorts."""

import json
import os
import random
import signal
import time

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from tests import samples
from tests.brokers import free_port, needs_kafka, until
from tests.kafka.rig import Rig, distinct, stream


def lines_scored(rig):
    return sum(document["vobert"]["line_count"] for document in distinct(rig.broker.read(rig.scores)))


def odd_alerts(rig):
    return [alert for alert in rig.broker.read(rig.alerts) if samples.ODD in json.dumps(alert)]


def test_a_drain_gives_the_windows_and_verdicts_of_scan_whatever_the_compression(rig):
    records = stream()
    for n, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
        rig.produce(records[n * 2400 : (n + 1) * 2400], **{"compression.type": codec})
    rig.drain()
    scores = rig.assert_same_as_scan()
    assert len(rig.broker.read(rig.scores)) == len(scores)
    alerted = {alert["event"]["id"] for alert in odd_alerts(rig)}
    assert set() < alerted <= {score["event"]["id"] for score in scores if score["vobert"]["anomalous"]}
    assert rig.committed() == len(records)


def test_a_live_worker_passes_bad_records_closes_idle_windows_and_restarts_cleanly(rig):
    rig.configure("window", idle="2s")
    worker = rig.start().ready()
    bad = [None, None, None, b"\xc1\xff\x00\xfe{", b'{"message":']
    rig.produce(samples.base(10, "web-0") + bad + samples.probe(), partition=0)
    until(lambda: worker.metric("lines_scored_total") == 212 and odd_alerts(rig))
    assert worker.get("/healthz") == (200, "ok\n")
    assert worker.metric('records_refused_total{role="parse"}') == 3
    assert worker.metric("lines_received_total") == 212
    worker.stop()
    assert all(map(json.loads, worker.log.splitlines()))
    assert rig.committed() == 215

    rig.drain()
    (alert,) = odd_alerts(rig)
    assert alert["vobert"]["lines"][0]["source"] == f"{rig.topic}:0:115"
    assert [letter["source"] for letter in rig.read("dead-letters")] == [
        f"{rig.topic}:0:{n}" for n in (10, 11, 12)
    ]


@needs_kafka
def test_topics_and_partitions_may_appear_while_it_runs(broker, base_model, tmp_path):
    with Rig(broker, base_model, tmp_path, partitions=0) as rig:
        rig.configure("kafka", input_topics=[rig.topic, f"^{rig.prefix}"])
        worker = rig.start("parse", fault="hasty").said(f"there is no input topic {rig.topic}")
        assert worker.get("/readyz")[0] == 503
        broker.create_topic(rig.topic)
        rig.produce(samples.base(100))
        until(lambda: worker.metric("lines_received_total") == 100)
        worker.ready()

        broker.create_topic(f"{rig.prefix}-more")
        admin = AdminClient(broker.client())
        admin.create_partitions([NewPartitions(rig.topic, 2)])[rig.topic].result()
        until(lambda: len(admin.list_topics(rig.topic).topics[rig.topic].partitions) == 2)
        rig.produce(samples.base(100, "web-2"), partition=1)
        rig.produce(samples.base(100, "web-3"), f"{rig.prefix}-more")
        until(lambda: worker.metric("lines_received_total") == 300)
        worker.stop()
        rig.drain()
        rig.assert_same_as_scan()


def delete(rig, topic):
    admin = AdminClient(rig.broker.client())
    admin.delete_topics([topic])[topic].result()
    until(lambda: topic not in admin.list_topics().topics)


@needs_kafka
def test_input_topics_may_be_deleted_and_made_again_under_a_worker(rig):
    """The new topic is soon longer than the old, so the old offset is a valid one. No listing is due."""
    rig.broker.create_topic(old := f"{rig.topic}-old")
    rig.configure("kafka", input_topics=[f"^{rig.topic}"], session_timeout="30s")
    rig.produce(samples.base(100), partition=0)
    worker = rig.start("parse", fault="incurious")
    until(lambda: rig.committed() == 100)
    worker.process.send_signal(signal.SIGSTOP)
    delete(rig, rig.topic)
    rig.broker.create_topic(rig.topic, 6)
    rig.produce(samples.base(300, "web-2"), partition=0)
    worker.process.send_signal(signal.SIGCONT)
    worker.until(lambda: worker.metric("lines_received_total") >= 400)
    delete(rig, old)
    rig.produce(samples.base(10, "web-3"), partition=1)
    worker.until(lambda: worker.metric("lines_received_total") >= 410).stop()
    rig.drain()
    rig.assert_same_as_scan()


@needs_kafka
def test_an_operators_offset_is_obeyed_but_not_one_of_an_earlier_topic(rig):
    for partition in (0, 1):
        rig.produce(samples.base(100, f"web-{partition}"), partition=partition)
    offsets = [TopicPartition(rig.topic, 0, 70), TopicPartition(rig.topic, 1, 40, "0 another-id")]
    with Consumer(rig.broker.client(**{"group.id": f"{rig.prefix}.parse"})) as consumer:
        consumer.commit(offsets=offsets, asynchronous=False)
    worker = rig.start("parse").until(lambda: rig.committed() == 200)
    assert worker.metric("lines_received_total") == 30 + 100


@needs_kafka
def test_aborted_records_are_not_read_and_gaps_hold_nothing_back(rig):
    producer = Producer(rig.broker.client(**{"transactional.id": rig.prefix}))
    producer.init_transactions(60)
    records = stream(1200)
    for n in range(8):
        producer.begin_transaction()
        for record in records[n * 150 : (n + 1) * 150]:
            producer.produce(rig.topic, json.dumps(record), partition=n % 3)
        producer.flush()
        if n % 2:
            producer.abort_transaction()
        else:
            producer.commit_transaction()
            rig.records += records[n * 150 : (n + 1) * 150]
    rig.drain()
    rig.assert_same_as_scan()
    assert rig.committed() == 1208


@needs_kafka
def test_compacted_input_is_read_across_its_gaps(broker, base_model, tmp_path):
    with Rig(broker, base_model, tmp_path, partitions=0) as rig:
        configs = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"}
        broker.create_topic(rig.topic, **configs)
        producer, records = Producer(broker.client()), samples.base(1001)
        for n, record in enumerate(records):
            producer.produce(rig.topic, json.dumps(record), key=str(n if n % 3 == 1 else 0))
            if n == 999:
                producer.flush()
                time.sleep(0.2)
        producer.flush()
        rig.records = records[1:999:3] + records[999:]
        until(lambda: broker.read(rig.topic) == rig.records)
        rig.drain()
        rig.assert_same_as_scan()
        assert rig.committed() == 1001


@needs_kafka
def test_input_lost_to_retention_is_reported(rig):
    rig.produce(samples.base(100), partition=0)
    worker = rig.start("parse")
    until(lambda: worker.metric("lines_received_total") == 100)
    worker.stop()
    rig.produce(samples.base(100), partition=0)
    admin = AdminClient(rig.broker.client())
    for deleted in admin.delete_records([TopicPartition(rig.topic, 0, 170)]).values():
        deleted.result()
    worker = rig.start("parse").said("records were lost")
    until(lambda: worker.metric("lines_received_total") == 30)
    assert worker.metric('records_lost_total{role="parse"}') == 70


@needs_kafka
def test_a_backlog_is_cut_as_if_live_within_memory_though_clocks_are_years_off(rig):
    """Six hours, stamped by the hosts' own clocks, and several times what the window stage may hold."""
    rig.topic += "-lenient"  # since Kafka 4, a topic refuses stamps from the future unless told otherwise
    rig.broker.create_topic(rig.topic, 6, **{"message.timestamp.after.max.ms": str(2**62)})
    rig.configure("kafka", input_topics=[rig.topic], partition_memory_mb=2, partitions=1)
    producer, chance, year = Producer(rig.broker.client()), random.Random(0), 365 * 86_400
    start = time.time() - samples.START.timestamp() - 7 * 3600
    for n in range(40_000):
        second = start + n / 2 + {0: year, 1: -year}.get(n % 20, 0)
        record = samples.record(second, samples.CYCLE[n // 20 % 4].format(n), f"web-{n % 20}")
        stamp = round((samples.START.timestamp() + second) * 1000)
        partition = min(5, int(chance.expovariate(0.7)))
        producer.produce(rig.topic, json.dumps(record), partition=partition, timestamp=stamp)
        rig.records.append(record)
    producer.flush()
    rig.drain()
    rig.assert_same_as_scan()


@needs_kafka
def test_huge_lines_and_windows_fit_the_brokers_messages(rig):
    chance = random.Random(0)
    noise = [f"dump {chance.randbytes(size // 2).hex()} failed" for size in [990_000] * 3 + [60_000] * 125]
    rig.produce([samples.record(n, text) for n, text in enumerate(noise)])
    rig.drain()
    assert lines_scored(rig) == 128
    assert rig.broker.read(rig.alerts)


def test_only_the_score_role_loads_torch_and_workers_share_a_host(rig):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    workers = [rig.start(role, env=environment) for role in ("parse", "window", "alert")]
    for worker in workers:
        assert "torch" not in worker.ready().log


@needs_kafka
def test_a_drain_refuses_to_run_beside_another_worker(rig):
    rig.configure("kafka", session_timeout="3s")
    rig.start("window").ready()
    assert "stop them before --drain" in rig.start("all", "--drain").wait(1).log


@needs_kafka
def test_settings_that_do_not_fit_what_is_stored_are_refused_with_the_way_out(rig):
    rig.produce(samples.base(10))
    workers = [rig.start("parse"), rig.start("window")]
    until(lambda: workers[1].metric("held_bytes"))
    for worker in workers:
        worker.stop()
    rig.configure("window", idle="5m")
    assert "--drain' with the earlier model" in rig.start("window").wait(1).log
    rig.configure("kafka", partitions=8)
    assert "has 4 partitions but [kafka] partitions is 8" in rig.start("parse").wait(1).log


@needs_kafka
@pytest.mark.parametrize(("name", "policy"), [("feedback", "delete"), ("models", "compact,delete")])
def test_a_topic_that_would_forget_verdicts_or_models_is_refused(rig, name, policy):
    rig.broker.create_topic(f"{rig.prefix}.{name}", **{"cleanup.policy": policy})
    assert f"{name} --add-config cleanup.policy=compact" in rig.start("parse").wait(1).log


@pytest.mark.parametrize(
    ("arguments", "kafka", "cause"),
    [
        (["parse"], {"brokers": [f"127.0.0.1:{free_port()}"]}, "no broker answers in PLAINTEXT"),
        (["parse"], {"brokers": ["kafka://me:secret@bus"]}, '"host:port"'),
        (["parse"], {"input_topics": ["logs-*"]}, 'begins with "^"'),
        (["parse"], {"ca_file": "absent.pem"}, "check [kafka] ca_file"),
        (["parse", "--drain"], {}, "vobert worker all --drain"),
        (["forward"], {}, "[[sinks]]"),
        (["all", "--drain"], {"input_topics": ["^absent"]}, "there is no input topic"),
    ],
)
def test_what_a_user_can_mend_gets_one_line(rig, arguments, kafka, cause):
    rig.configure("kafka", **kafka)
    *logged, last = (
        rig.start(*arguments, fault="hasty" if "brokers" in kafka else None).wait(1).log.splitlines()
    )
    assert cause in last
    assert "secret" not in last
    assert all(map(json.loads, logged))
