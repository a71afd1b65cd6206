import json
import os
import pty
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from confluent_kafka.admin import AdminClient

from tests.brokers import Kafka, needs_kafka, unique
from tests.samples import VOBERT, documents, vobert
from tests.sinks.receivers import HOSTILE, alert, alerts, numbers

pytestmark = needs_kafka


@pytest.fixture
def topic(broker, monkeypatch):
    name = unique("alerts")
    monkeypatch.setenv("VOBERT_KAFKA_BROKERS", broker.address)
    monkeypatch.setenv("VOBERT_KAFKA_ALERTS_TOPIC", name)
    monkeypatch.setenv("VOBERT_KAFKA_PREFIX", name)
    return name


@contextmanager
def following(*options, env=None):
    """A `tail`, which must then obey Ctrl-C with nothing more to show."""
    command = [VOBERT, "tail", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=env) as tail:
        try:
            yield tail
        finally:
            tail.send_signal(signal.SIGINT)
        try:
            out, err = tail.communicate(timeout=30)
        finally:
            tail.kill()
    assert (out, tail.returncode) == (b"", 130), err
    assert not re.search(rb"Traceback|Warning", err)


def test_tail_shows_the_last_alerts_then_new_ones_and_joins_no_group(broker, topic):
    def groups():
        admin = AdminClient(broker.client())
        return {group.group_id for group in admin.list_consumer_groups().result(60).valid}

    broker.create_topic(topic)
    broker.produce(topic, alerts(5), **{"compression.type": "zstd"})
    before = groups()
    with following("--last", "2") as tail:
        seen = [tail.stdout.readline() for _ in range(2)]
        broker.produce(topic, [b"password=hunter2", None, alert(5)])
        seen.append(tail.stdout.readline())
        warning = tail.stderr.readline()
        assert groups() <= before
    assert numbers(map(json.loads, seen)) == [3, 4, 5]
    assert json.loads(warning)["source"] == f"{topic}:0:5"
    assert b"hunter2" not in warning


def test_ctrl_c_ends_tail_in_silence_whatever_it_is_doing(broker, topic):
    """Just as it starts to follow, and then while it imports and connects."""
    broker.create_topic(topic)
    broker.produce(topic, alerts(1))
    for step in range(5):
        with following() as tail:
            tail.stdout.readline()
            time.sleep(step / 1000)
    for step in range(6):
        environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        with following("--last", "0", env=environment) as tail:
            next(line for line in tail.stderr if b"argparse" in line)  # Python itself has started
            time.sleep(step**2 / 70)


def test_tail_says_when_the_broker_goes_away_and_still_stops_cleanly(tmp_path):
    with Kafka(tmp_path) as broker:
        broker.create_topic("vobert.alerts")
        broker.produce("vobert.alerts", alerts(1))
        with following("--brokers", broker.address) as tail:
            tail.stdout.readline()
            broker.produce("vobert.alerts", [alert(1)])
            tail.stdout.readline()
            broker.stop()
            assert json.loads(tail.stderr.readline())["level"] == "warning"


def test_a_dump_has_every_partition_and_ends(broker, topic):
    broker.create_topic(topic, 3)
    assert documents(vobert("tail", "--dump")) == []
    broker.produce(topic, alerts(30))
    assert sorted(numbers(documents(vobert("tail", "--dump")))) == list(range(30))


def test_on_a_terminal_alerts_are_a_table_that_log_text_cannot_steer(broker, topic):
    broker.create_topic(topic)
    broker.produce(topic, [alert(0, f"\x1b[2J[red]{HOSTILE}")])
    screen, terminal = pty.openpty()
    subprocess.run([VOBERT, "tail", "--dump"], stdout=terminal, check=True, env=os.environ | {"TERM": "dumb"})
    shown = os.read(screen, 10_000).decode()
    for end in (screen, terminal):
        os.close(end)
    header, summary, *_, line = shown.strip().splitlines()
    assert header.startswith("TIME (UTC)")
    assert f"web-1/checkout  {0:032}" in summary
    assert "\\x1b[2J[red]" in line
    assert "\x1b" not in shown


def test_a_missing_topic_is_named_and_not_made(broker, topic):
    process = vobert("tail")
    assert process.returncode == 1
    assert f"the topic {topic} does not exist" in process.stderr
    assert topic not in AdminClient(broker.client()).list_topics(timeout=60).topics
