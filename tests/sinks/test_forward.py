"""The forward role as operators run it: the command, on a broker."""

import json

import pytest

from tests import samples
from tests.brokers import free_port, needs_kafka, until
from tests.kafka.rig import Rig
from tests.sinks.receivers import TOKEN, alerts, numbers
from tests.sinks.servers import rsyslog, search

pytestmark = needs_kafka


@pytest.fixture
def rig(broker, base_model, tmp_path):
    with Rig(broker, base_model, tmp_path, partitions=1, scores_topic="") as rig:
        broker.create_topic(rig.alerts)
        yield rig


@pytest.fixture
def use_sinks(monkeypatch):
    def use(*tables):
        inline = (
            ", ".join(f"{name} = {json.dumps(value)}" for name, value in table.items()) for table in tables
        )
        monkeypatch.setenv("VOBERT_SINKS", "[{" + "}, {".join(inline) + "}]")

    return use


def committed(rig, sink):
    return rig.broker.committed(f"{rig.prefix}.forward.{sink}", rig.alerts)


def test_refusals_go_to_the_dead_letter_topic_and_the_rest_arrive_once(rig, use_sinks, splunk):
    splunk.bad = [1]
    use_sinks({"kind": "splunk", "url": splunk.url, "token": TOKEN})
    rig.produce([*alerts(4), b"\xc1 password=hunter2", [7], None], rig.alerts)
    rig.start("forward").ready()
    until(lambda: committed(rig, "splunk") == 7)
    assert numbers(splunk.stored) == [0, 2, 3]
    refused, *junk = sorted(rig.read("dead-letters"), key=lambda letter: letter["source"])
    assert (refused["stage"], refused["source"]) == ("forward.splunk", f"{rig.alerts}:0:1")
    assert "Invalid data format" in refused["reason"]
    assert json.loads(refused["value"]) == alerts(2)[1]
    assert [(letter["reason"], letter["value"]) for letter in junk] == [("not a JSON object", "")] * 3


def test_a_wrong_token_holds_one_sinks_alerts_until_it_is_mended(rig, use_sinks, splunk, webhook):
    hook = {"kind": "webhook", "url": f"{webhook.url}/{TOKEN}"}
    use_sinks({"kind": "splunk", "url": splunk.url, "token": f"not-{TOKEN}"}, hook)
    rig.produce(alerts(3), rig.alerts)
    worker = rig.start("forward").said("refuses the credentials")
    rig.produce(alerts(5)[3:], rig.alerts)
    until(lambda: committed(rig, "webhook") == 5)
    assert worker.metric('sink_held{sink="splunk"}') == 1
    assert worker.metric('alerts_delivered_total{sink="webhook"}') == 5
    assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 503)
    assert TOKEN not in worker.get("/readyz")[1] + worker.stop().log
    assert committed(rig, "splunk") == 0

    use_sinks({"kind": "splunk", "url": splunk.url, "token": TOKEN}, hook)
    rig.start("forward").ready()
    until(lambda: committed(rig, "splunk") == 5)
    assert numbers(splunk.stored) == numbers(webhook.stored) == list(range(5))
    assert not rig.read("dead-letters")


def test_a_worker_killed_while_it_sends_loses_no_alert(rig, use_sinks, webhook):
    rig.configure("kafka", session_timeout="3s")
    use_sinks({"kind": "webhook", "url": webhook.url})
    webhook.script = [(200, ""), (503, f"cannot store {samples.ODD}", ("Retry-After", "600"))]
    rig.produce(alerts(3), rig.alerts)
    worker = rig.start("forward").said("alerts are waiting")
    assert worker.get("/readyz") == (
        503,
        "forward.webhook: alerts are waiting for the sink\n",
    )  # and no log text
    worker.kill()
    rig.start("forward").ready()
    until(lambda: committed(rig, "webhook") == 3)
    assert numbers(webhook.stored)[-2:] == [1, 2]


def test_a_drain_delivers_everything_and_a_replay_stores_nothing_twice(rig, use_sinks, opensearch, webhook):
    port, index = free_port(), {"kind": "opensearch", "url": opensearch, "index": rig.prefix}
    webhook.script = [(503, "", ("Retry-After", "3"))]
    use_sinks(
        index, {"kind": "syslog", "url": f"tcp://127.0.0.1:{port}"}, {"kind": "webhook", "url": webhook.url}
    )
    rig.produce(samples.probe())
    with rsyslog(rig.directory, port) as received:
        rig.drain()
        [published] = rig.broker.read(rig.alerts)
        assert [json.loads(text) for *_, text in until(received)] == [published]
    assert published["vobert"]["lines"][0]["text"] == samples.ODD
    assert webhook.stored == search(opensearch, rig.prefix) == [published]

    use_sinks(index | {"name": "replay"})
    rig.start("forward").ready()
    until(lambda: committed(rig, "replay") == 1)
    assert search(opensearch, rig.prefix) == [published]


def test_a_drain_that_cannot_deliver_fails_once_the_rest_is_done(rig, use_sinks, webhook):
    absent = {"kind": "syslog", "url": f"tcp://127.0.0.1:{free_port()}"}
    use_sinks(absent, {"kind": "webhook", "url": webhook.url})
    rig.configure("kafka", stall_timeout="15s")
    rig.produce(samples.probe())
    assert f"cannot reach {absent['url']}" in rig.start("all", "--drain").wait(1).log.splitlines()[-1]
    assert (len(webhook.stored), committed(rig, "syslog")) == (1, 0)
