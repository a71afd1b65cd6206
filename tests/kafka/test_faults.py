"""Whatever breaks, every line is scored in exactly one window, which is the one that `scan` gives."""

import os
import random
import signal

import pytest
from confluent_kafka import ElectionType
from confluent_kafka.admin import AdminClient

from tests import samples
from tests.brokers import Embedded, Kafka, free_port, needs_kafka, until
from tests.kafka.faulty import STEPS
from tests.kafka.processes import Worker
from tests.kafka.rig import Rig, distinct, stream

long = pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1 to run it")


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """However slow the machine, no window closes for silence, as none would in `scan`."""
    monkeypatch.setenv("VOBERT_WINDOW_IDLE", "1h")


def test_sigkill_part_way(rig):
    rig.produce(stream())
    rig.die("all", "parse:amid-outputs:12")
    assert 0 < rig.committed() < len(rig.records)
    rig.drain()
    rig.assert_same_as_scan()


@needs_kafka
def test_sigkill_of_each_role_at_each_step_of_a_checkpoint(rig):
    rig.configure("kafka", session_timeout="1500ms")
    stateless = [step for step in STEPS if "state" not in step]
    rig.produce(stream(seed=1))
    for step in stateless:
        rig.die("parse", f"parse:{step}:5")
    parser = rig.start("parse")
    for step in STEPS:
        rig.die("window", f"window:{step}:12")
    windower = rig.start("window")
    until(lambda: windower.metric("windows_closed_total") and rig.end("windows") >= 4)
    for step in stateless:
        rig.die("score", f"score:{step}:1")
    parser.stop(), windower.stop()
    rig.configure("kafka", session_timeout="4s")
    rig.die("all", "alert:before-outputs:1")
    rig.configure("kafka", session_timeout="1500ms")
    for step in STEPS[1:]:
        rig.die("alert", f"alert:{step}:1")
    rig.configure("kafka", session_timeout="6s")
    rig.drain()
    assert_alerted(rig, rig.assert_same_as_scan())


def assert_alerted(rig, scores):
    """Every cause on every entity has had its alert, and a repeated alert is the same alert."""
    alerts = rig.broker.read(rig.alerts)
    first = {alert["event"]["id"]: alert for alert in distinct(alerts)}
    assert all(alert == first[alert["event"]["id"]] for alert in alerts)
    found, told = (
        {cause["key"] for document in documents for cause in document["vobert"]["causes"]}
        for documents in (scores, alerts)
    )
    assert found == told != set()


@needs_kafka
def test_workers_that_were_frozen_past_the_timeout_do_no_harm(rig):
    rig.configure("kafka", session_timeout="2s")
    records = stream(seed=2)
    frozen = [rig.start(role).ready() for role in ("parse", "window")]
    rig.produce(records[:4000])
    until(lambda: frozen[1].metric("held_bytes"))
    rig.produce(records[4000:8000])
    for worker in frozen:
        worker.process.send_signal(signal.SIGSTOP)
    successors = [rig.start(role).ready() for role in ("parse", "window")]
    rig.produce(records[8000:])
    until(lambda: rig.committed() == len(records) and successors[1].metric("windows_closed_total"))
    for worker in successors:
        worker.stop()
    for worker in frozen:
        assigned = worker.log.count('"assigned"')
        worker.process.send_signal(signal.SIGCONT)
        worker.said('"assigned"', assigned + 1).stop()
    rig.configure("kafka", session_timeout="6s")
    rig.drain()
    rig.assert_same_as_scan()


@needs_kafka
def test_workers_join_and_leave_under_load_and_repeat_nothing(rig):
    records, running = stream(seed=3), []
    rig.configure("kafka", session_timeout="20s")  # so that no worker is taken for dead
    for n, role in enumerate(["all", "window", "parse", "window", "parse", "alert"]):
        running.append(rig.start(role))
        rig.produce(records[n * 2000 : (n + 1) * 2000])
        running[-1].said('"assigned"')
        if n >= 3:
            running.pop(1).stop()
    for worker in running:
        worker.ready().stop()
    rig.drain()
    assert len(rig.assert_same_as_scan()) == len(rig.broker.read(rig.scores))


@needs_kafka
def test_alert_workers_hand_over_their_incidents(rig):
    """Each failure opens one incident, whichever worker sees it again, and however the last one went."""
    failures = [samples.ODD, "payment gateway refused the connection", "kernel panic in the disk driver"]
    rig.configure("kafka", partitions=1)
    for role in ("parse", "window", "score"):
        rig.start(role)
    rig.configure("kafka", session_timeout="3s")

    def fail(times):
        """A window for each failure so far."""
        for text in failures[:times]:
            records = samples.base(len(rig.records) + 64)[-64:]
            records[30]["message"] = text
            rig.produce(records, partition=0)
        until(lambda: failures[times - 1] in str(rig.broker.read(rig.alerts)))

    workers = [rig.start("alert").ready()]
    fail(1)
    for times, end in ((2, Worker.stop), (3, Worker.kill)):
        workers.append(rig.start("alert").ready())
        until(lambda: rig.committed("alert", "findings") == rig.end("findings"))
        (leader,) = until(lambda: [worker for worker in workers if leads(worker)])
        end(leader)
        workers.remove(leader)
        fail(times)
    alerts = rig.broker.read(rig.alerts)
    opened = [
        alert["vobert"]["lines"][0]["text"] for alert in alerts if not alert["vobert"]["incident"]["update"]
    ]
    assert opened == failures


def leads(worker):
    """Whether an alert worker's latest assignment has the one partition."""
    return "findings" in [line for line in worker.log.splitlines() if '"assigned"' in line][-1]


def test_errors_stop_the_worker_and_lose_nothing(rig):
    rig.produce(stream(seed=4))
    assert "InvalidRequiredAcksError" in rig.start("parse", fault="refuse").wait(1).log.splitlines()[-1]
    for role in ("parse", "window"):
        assert "ZeroDivisionError" in rig.start(role, fault=f"raise:{role}").wait(1).log
    for topic in ("lines", "windows", "findings"):
        rig.broker.produce(f"{rig.prefix}.{topic}", [b"not an envelope"], partition=0)
    log = rig.drain(fault="oom").log
    assert "out of memory" in log
    assert "corrupt envelope" in log
    assert sorted(letter["stage"] for letter in rig.read("dead-letters")) == ["alert", "score", "window"]
    rig.assert_same_as_scan()


@needs_kafka
def test_a_role_waits_for_the_next_rather_than_outrun_retention(rig):
    rig.configure("kafka", partition_disk_mb=16, partitions=1, partition_memory_mb=16)
    chance, records = random.Random(0), stream(3000)
    rig.produce([record | {"message": f"checksum {chance.randbytes(5000).hex()}"} for record in records])
    parser = rig.start("parse").said("waiting for the next role")
    assert parser.metric("lines_received_total") < 3000
    rig.start("window")
    until(lambda: parser.metric("lines_received_total") == 3000)


def test_workers_exit_when_the_brokers_stay_away(base_model, tmp_path):
    with Rig(broker := Embedded(), base_model, tmp_path, stall_timeout="8s") as rig:
        workers = [rig.start(role) for role in ("parse", "window")]
        for worker in workers:
            worker.said('"assigned"')
        broker.close()
        for worker in workers:
            assert "made no progress" in worker.wait(1).log.splitlines()[-1]


@long
@needs_kafka
def test_a_worker_outlasts_a_broker_restart(base_model, tmp_path):
    records = stream(seed=5)
    with Kafka(tmp_path / "kafka") as broker, Rig(broker, base_model, tmp_path) as rig:
        worker = rig.start().ready()
        rig.produce(records[:6000])
        broker.stop()
        broker.start()
        rig.produce(records[6000:])
        until(lambda: rig.committed() == len(records))
        worker.ready().stop()
        rig.drain()
        rig.assert_same_as_scan()


@long
@needs_kafka
def test_the_loss_of_a_leader_among_three_brokers(base_model, tmp_path):
    controller, ports = free_port(), [free_port() for _ in range(3)]
    common = [f"controller.quorum.voters=1@127.0.0.1:{controller}", "broker.session.timeout.ms=6000"]
    common += [
        "default.replication.factor=3",
        "offsets.topic.replication.factor=3",
        "offsets.topic.num.partitions=6",
        "min.insync.replicas=2",
    ]

    def node(number, roles, more=""):
        listeners = f"listeners=PLAINTEXT://127.0.0.1:{ports[number - 1]}{more}"
        settings = (*common, f"node.id={number}", f"process.roles={roles}", listeners)
        return Kafka(tmp_path / f"kafka-{number}", *settings, port=ports[number - 1])

    first = node(1, "broker,controller", f",CONTROLLER://127.0.0.1:{controller}")
    records = stream(seed=6)
    with (
        first,
        node(2, "broker") as second,
        node(3, "broker") as third,
        Rig(first, base_model, tmp_path, partitions=0) as rig,
    ):
        first.create_topic(rig.topic, 6, replicas=3)
        worker = rig.start().ready()
        lines = AdminClient(first.client()).list_topics(timeout=30).topics[f"{rig.prefix}.lines"]
        assert len(lines.partitions[0].replicas) == 3
        for n, victim in enumerate((second, third)):
            rig.produce(records[n * 6000 : n * 6000 + 3000])
            victim.stop()
            admin = AdminClient(first.client())
            until(lambda admin=admin: len(admin.list_topics(timeout=30).brokers) == 2)
            rig.produce(records[n * 6000 + 3000 : (n + 1) * 6000])
            until(lambda: rig.committed() == len(rig.records))
            victim.start()

        def leads_again():
            admin.elect_leaders(ElectionType.PREFERRED).result(30)
            partitions = admin.list_topics(timeout=30).topics[rig.topic].partitions.values()
            return all(each.leader == each.replicas[0] for each in partitions)

        until(leads_again)
        rig.produce(samples.base(600, "after-the-election"))
        until(lambda: rig.committed() == len(rig.records))
        assert "was truncated" not in worker.ready().stop().log
        rig.drain()
        rig.assert_same_as_scan()
