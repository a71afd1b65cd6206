"""The examples in the docs and in deploy/shippers do what is said of them."""

import json
import os
import re
import socket
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests import samples
from tests.brokers import free_port, needs_kafka, unique, until
from tests.formats.shippers import read
from tests.sinks.servers import program, serving
from vobert_workers.pipeline.config import load_config

ROOT = Path(__file__).parents[2]


def example(page, language=""):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    return next(text for kind, text in blocks if kind == language)


def test_the_plugin_installs_and_reads(tmp_path):
    (source := tmp_path / "source").mkdir()
    (source / "vobert_ltsv.py").write_text(example("plugins.md", "python"))
    (source / "pyproject.toml").write_text(example("plugins.md", "toml"))
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", tmp_path / "site", source]
    subprocess.run(install, check=True)

    line = "time:2026-03-04T10:15:02Z\tnode:web-1\tseverity:error\ttext:token=a1 refused"
    lines = "\n".join([line, json.dumps({"log": line}), "time:up\tand no pair"])
    shown = samples.vobert(
        "events", "-", input=lines, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    )
    assert [list(event.values()) for event in samples.documents(shown)] == [
        *[["2026-03-04T10:15:02Z", "web-1", None, "error", "token=*** refused"]] * 2,
        [None, None, None, None, "time:up\tand no pair"],
    ]


def test_the_record_is_shown_as_documented():
    record, shown = example("shippers.md").splitlines()
    assert samples.vobert("events", "-", input=record).stdout.strip() == shown


def test_the_settings_load(tmp_path):
    (tmp_path / "vobert.toml").write_text(example("shippers.md", "toml"))
    assert load_config(tmp_path / "vobert.toml").input.keep == {"kubernetes.namespace_name": "^prod$"}


@needs_kafka
@pytest.mark.parametrize("without", ["", 'template="RSYSLOG_SyslogProtocol23Format"'])
def test_rsyslog_feeds_the_bus_with_our_template_or_its_default(without, broker, base_model, tmp_path):
    rsyslogd = program("rsyslogd", "install Debian's rsyslog-kafka")
    if not any(Path("/usr/lib").glob("*/rsyslog/omkafka.so")):
        program("omkafka", "install Debian's rsyslog-kafka")
    topic, prefix, port = unique("logs"), unique("vobert"), free_port()
    broker.create_topic(topic, 3)
    snippet = (ROOT / "deploy/shippers/rsyslog.conf").read_text().replace(without, "")
    (tmp_path / "rsyslog.conf").write_text(
        f'module(load="imtcp")\ninput(type="imtcp" address="127.0.0.1" port="{port}")\n'
        + snippet.replace("kafka:9092", broker.address).replace('"logs"', f'"{topic}"')
    )
    sent = [(record["@timestamp"].replace("Z", "+00:00"), record["message"]) for record in samples.probe()]
    with serving([rsyslogd, "-n", "-iNONE", "-f", tmp_path / "rsyslog.conf"], port, tmp_path):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(
                "".join(f"<14>{time} web-1 store[812]: {text}\n" for time, text in sent).encode()
            )

        def arrived():
            events = read(*(message.value() for message in broker.messages(topic)))
            ours = [event for event in events if event.host == "web-1"]  # rsyslog also logs that it started
            return ours if len(ours) == len(sent) else None

        events = until(arrived, 60)
    assert sorted((e.time, e.service, e.pid, e.message) for e in events) == [
        (datetime.fromisoformat(time).astimezone(UTC), "store", "812", text) for time, text in sent
    ]

    (tmp_path / "vobert.toml").write_text(
        f'[kafka]\nbrokers = ["{broker.address}"]\ninput_topics = ["{topic}"]\nprefix = "{prefix}"\n'
        f'alerts_topic = "{prefix}.alerts"\npartitions = 1\n[metrics]\nenabled = false\n'
    )
    worker = samples.vobert(
        "worker", "all", "--drain", "--config", tmp_path / "vobert.toml", "--model", base_model
    )
    assert worker.returncode == 0, worker.stderr
    [alert] = [a for a in broker.read(f"{prefix}.alerts") if a["vobert"]["entity"] == "web-1/store"]
    assert alert["vobert"]["lines"][0]["text"] == samples.ODD
