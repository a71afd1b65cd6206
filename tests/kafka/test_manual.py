"""docs/operating.md against the code."""

import re
from importlib import import_module
from pathlib import Path

from prometheus_client import REGISTRY

from vobert_workers.kafka.bus.topics import plans
from vobert_workers.pipeline.worker_settings import KafkaSettings

MANUAL = (Path(__file__).parents[2] / "docs/operating.md").read_text()


def test_it_lists_every_metric_and_no_other():
    for module in ("worker", "roles.score"):
        import_module(f"vobert_workers.kafka.{module}")
    suffixes = {"counter": "_total", "info": "_info"}
    names = {metric.name + suffixes.get(metric.type, "") for metric in REGISTRY.collect()}
    listed = set(re.findall(r"^\| `(vobert_\w+)`", MANUAL, re.MULTILINE))
    assert listed == {name for name in names if name.startswith("vobert_")}


def test_it_lists_every_topic():
    for plan in plans(KafkaSettings(alerts_topic="alerts_topic", prefix="PREFIX")):
        assert f"{plan.name.removeprefix('PREFIX')}`" in MANUAL
