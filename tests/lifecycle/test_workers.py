"""Workers that start from nothing, and that change models while lines flow."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests import samples
from tests.brokers import needs_kafka
from tests.kafka.rig import distinct
from vobert_model.directory import Model, pack_model, write_model
from vobert_workers.cli.main import main
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.models.releases import Releases

pytestmark = needs_kafka


@pytest.fixture
def vobert(rig, capsys):
    """Runs `vobert model`, and returns what it printed."""

    def run(*arguments, status=0):
        assert main(["model", *map(str, arguments), "--config", str(rig.config)]) == status
        printed = capsys.readouterr()
        return printed.err if status else list(map(json.loads, printed.out.splitlines()))

    return run


def in_use(worker):
    return re.search(r'vobert_model_info\{id="(\w+)"', worker.get("/metrics")[1])[1]


def flow(rig, worker, model, lines=640):
    """Send further lines, a whole number of windows, and wait until the worker has `model`."""
    rig.produce(samples.base(len(rig.records) + lines)[-lines:], partition=0)
    worker.until(lambda: in_use(worker) == model)


def scored(rig):
    return distinct(rig.broker.read(rig.scores))


def test_workers_wait_for_history_agree_on_one_model_and_detect(rig, vobert):
    rig.produce(samples.base(1000))
    last = rig.start("all", "--drain").wait(1).log.splitlines()[-1]
    assert last.startswith("vobert: there is no model, and the history has 1,000 of 3,000 lines")
    workers = [rig.start(role) for role in ("all", "score", "parse")]
    workers[0].said("has 1,000 of 3,000 lines, and needs 2,000 more")
    assert workers[0].get("/readyz") == (
        503,
        "no model yet: the history has 1,000 of 3,000 lines, and needs 2,000 more\n",
    )
    children = Path(f"/proc/{workers[0].process.pid}/task").glob("*/children")
    adjustments = [
        Path(f"/proc/{pid}/oom_score_adj") for path in children for pid in path.read_text().split()
    ]
    assert sys.platform != "linux" or "1000\n" in map(Path.read_text, adjustments), "training must die first"
    assert workers[2].said("a score worker will learn one").get("/readyz")[0] == 503

    rig.produce(samples.base()[1000:])
    (model,) = {in_use(worker.ready()) for worker in workers}
    assert [(row["model"], row["origin"]) for row in vobert("list")] == [(model, "learned")]
    rig.produce([record | {"host": "web-2"} for record in samples.probe()])
    workers[0].until(lambda: samples.ODD in str(rig.broker.read(rig.alerts)))
    for worker in workers:
        assert all(map(json.loads, worker.stop().log.splitlines()))
    assert not list(rig.directory.glob("vobert-model*"))


def test_models_are_published_retrained_and_rolled_back_with_no_line_lost(
    rig, vobert, variant, base_model, tmp_path
):
    first = Model(base_model).id
    assert "no earlier model" in vobert("rollback", status=1)
    vobert("publish", base_model)
    rig.configure("window", idle="2s")
    rig.configure("model", retrain_every="never")
    worker = rig.start().ready()
    write_model(tmp_path / "second", variant("second"))
    vobert("publish", tmp_path / "second")
    flow(rig, worker, "second", 3200)

    write_model(tmp_path / "other", variant("other", size=32))
    assert "other [window] settings" in vobert("publish", tmp_path / "other", status=1)
    with Cluster(rig.settings) as cluster:
        broken = pack_model(Model(base_model).settings, {}, {"config.json": b"{}"})
        Releases(cluster).publish(broken, "published", Releases(cluster).refresh()[0])
    worker.said("ignored a new model").until(lambda: worker.metric("model_ignored") == 1)
    flow(rig, worker, "second")

    vobert("rollback")
    vobert("rollback")
    flow(rig, worker, first)
    assert worker.metric("model_ignored") == 0
    worker.until(lambda: worker.metric("lines_scored_total") == len(rig.records)).stop()

    rig.configure("model", retrain_every="1s")
    worker = rig.start().said('"retraining"').said("swapped models")
    worker.stop()
    rows = vobert("list")
    assert [row["origin"] for row in rows[:3]] == ["retrained", "rolled back", "rolled back"]
    vobert("export", "--out", tmp_path / "current")
    assert Model(tmp_path / "current").id == rows[0]["model"]
    assert sum(document["vobert"]["line_count"] for document in scored(rig)) == len(rig.records)
    assert not any(document["vobert"]["anomalous"] for document in scored(rig))


def test_a_worker_follows_its_folder_outlives_its_loss_and_reports_drift(rig, variant, base_model, tmp_path):
    folder = shutil.copytree(base_model, tmp_path / "vobert-model")
    rig.configure("window", idle="2s")
    worker = rig.start().ready()
    shutil.rmtree(folder)
    worker.said("ignored a new model")
    rig.produce([samples.record(n, f"leased slot {n} to a reader", "web-2") for n in range(640)], partition=0)
    worker.said("it is time to retrain")
    assert (worker.metric("retrain_advised"), worker.metric("drift_ratio")) == (1, 1)

    write_model(folder, variant("second"))
    worker.until(lambda: in_use(worker) == "second")
    rig.produce(samples.probe(), partition=0)
    worker.until(lambda: worker.metric("lines_scored_total") == len(rig.records))
    assert {document["vobert"]["model"] for document in scored(rig)} == {Model(base_model).id, "second"}
    assert (worker.metric("model_ignored"), worker.metric("retrain_advised")) == (0, 0)
