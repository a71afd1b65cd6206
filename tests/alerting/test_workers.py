"""The alert stage on a broker."""

import json

import pytest

from tests import samples
from tests.brokers import until
from tests.kafka.rig import Rig
from vobert_workers.cli.main import main
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.scan import scan

OTHER = "fan tray reports power supply failure"


@pytest.fixture
def rig(broker, base_model, tmp_path):
    with Rig(broker, base_model, tmp_path, partitions=2) as deployment:
        deployment.configure("kafka", partitions=2)
        yield deployment


def test_rates_and_incidents_are_those_of_scan_although_the_workers_change(rig):
    records = samples.base(9000)
    del records[2000:3500]
    records[4500:4500] = [samples.record(6000, samples.CYCLE[1].format(n)) for n in range(3000)]
    records[500]["message"] = records[8000]["message"] = samples.ODD
    rig.produce(records[:2010], partition=0)
    rig.start().until(lambda: rig.end("findings")).stop()
    rig.produce(records[2010:], partition=0)
    rig.drain()

    def said(alerts):
        chosen = (a for a in alerts if not a["vobert"]["line_count"] or samples.ODD in a["message"])
        return sorted((alert["message"], alert["vobert"]["incident"]["count"]) for alert in chosen)

    file = samples.write(rig.directory / "log.jsonl", records)
    expected = said(alert for batch in scan([file], *open_model(rig.model)) for alert in batch)
    assert said(rig.broker.read(rig.alerts)) == expected
    assert [message.split(": ")[1] for message, _ in expected] == [
        "flood",
        "new line reports a failure",
        "silence",
    ]


def test_a_failure_does_not_wait_for_its_window_and_verdicts_reach_a_running_worker(rig, capsys):
    rig.configure("window", idle="1h")
    worker = rig.start().ready()
    rig.produce([*samples.base(10), samples.record(10, samples.ODD)])
    (alert,) = until(lambda: rig.broker.read(rig.alerts))
    assert (alert["vobert"]["early"], alert["vobert"]["lines"][0]["text"]) == (True, samples.ODD)
    assert worker.metric("windows_closed_total") == 0

    assert (
        main(["feedback", alert["event"]["id"], "--benign", "--everywhere", "--config", str(rig.config)]) == 0
    )
    assert main(["mute", "--entity", "db-*", "--for", "1h", "--config", str(rig.config)]) == 0
    assert [json.loads(line)["kind"] for line in capsys.readouterr().out.splitlines()] == ["benign", "mute"]
    for host, message in [("api-1", samples.ODD), ("db-1", OTHER), ("api-2", OTHER)]:
        rig.produce([*samples.base(63, host), samples.record(63, message, host)])
    worker.until(
        lambda: all(worker.metric(f'alerts_withheld_total{{reason="{r}"}}') for r in ("benign", "muted"))
    )
    worker.stop()
    rig.drain()
    assert [alert["vobert"]["entity"] for alert in rig.broker.read(rig.alerts)] == ["web-1", "api-2"]
