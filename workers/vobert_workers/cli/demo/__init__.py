"""`vobert demo`: train on a generated log, then run the real agents on an embedded broker."""

import os
from argparse import Namespace
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import structlog

from vobert_model.directory import Model
from vobert_workers.cli.alert_table import print_alerts
from vobert_workers.cli.demo import shop
from vobert_workers.cli.demo.reckoning import reckoning
from vobert_workers.cli.terminal import say
from vobert_workers.cli.training_progress import account, progress_bar
from vobert_workers.kafka.bus.alert_topic import read_alert_topic
from vobert_workers.kafka.bus.embedded import EmbeddedBroker
from vobert_workers.pipeline.config import Config, load_config
from vobert_workers.pipeline.worker_settings import MetricsSettings

_NEXT = (
    "To see these alerts as a page:  vobert demo | vobert report - --out report.html",
    "To try your own log:            vobert train FILE --out model && vobert scan NEWER_FILE --model model",
    "To watch your own topic:        vobert worker all --brokers HOST:9092 --topics TOPIC",
)


def run(_: Namespace) -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    # Settings that are meant for a real deployment must not send the demo's alerts there.
    for variable in [name for name in os.environ if name.startswith("VOBERT_")]:
        if variable != "VOBERT_MODEL_ENCODER":
            del os.environ[variable]
    with EmbeddedBroker() as broker, TemporaryDirectory(prefix="vobert-demo-") as folder:
        now = datetime.now(UTC).replace(microsecond=0)
        history, present = shop.generate(now)
        say(f"1. Learning from {len(history):,} unlabelled lines: two ordinary hours of a web shop.")
        config = load_config(model={"path": f"{folder}/model"})
        model = _train(history, Path(folder, "history.jsonl"), config)

        say(f"2. Sending the next {len(present):,} lines, with a release and some trouble, to a broker.")
        config = replace(config, kafka=broker.prepare(config.kafka), metrics=MetricsSettings(enabled=False))
        _send(present, config)

        say("3. Running the agents: parse, window, score and alert.", "")
        from vobert_workers.kafka.worker import work

        work("all", model, config.under(model), drain=True)
        alerts = sorted(chain(*read_alert_topic(config.kafka)), key=lambda alert: alert["@timestamp"])
    print_alerts([alerts])
    say("", *reckoning(alerts, now - shop.PRESENT), "", *_NEXT)


def _train(history: list[shop.Record], log: Path, config: Config) -> Model:
    from vobert_workers.pipeline.training.train import train

    log.write_bytes(msgspec.json.Encoder().encode_lines(history))
    with progress_bar() as progress:
        summary = train([log], Path(config.model.path), config, progress)
    say(*(f"   {sentence}" for sentence in account(summary)))
    return Model(Path(config.model.path))


def _send(records: list[shop.Record], config: Config) -> None:
    """As a shipper does: with no key, so that each host's lines scatter over the partitions."""
    from confluent_kafka import Producer

    producer = Producer({"bootstrap.servers": config.kafka.brokers[0], "sticky.partitioning.linger.ms": 0})
    for record in records:
        sent = round(datetime.fromisoformat(record["@timestamp"]).timestamp() * 1000)
        producer.produce(config.kafka.input_topics[0], msgspec.json.encode(record), timestamp=sent)
    producer.flush()
