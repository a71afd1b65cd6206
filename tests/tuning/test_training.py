"""Labels and verdicts, from the command to the alerts."""

import json
import shutil

import pytest

from tests import samples
from tests.samples import CYCLE, ODD, record
from vobert_model.errors import VobertError
from vobert_model.network.encoder import Encoder
from vobert_model.scoring.detector import Detector
from vobert_workers.cli.main import main
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.evaluation.labels import Labels
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.scan import scan
from vobert_workers.pipeline.training.train import train
from vobert_workers.pipeline.training.tune import Tutor

ESCALATION = "account added to the administrators group"
EXPORT = "customer table copied to removable media"
ROTATION = "rotated the journal"
NOISE = "license server unreachable, using the cached grant"


def hosts(name, count, extra=None):
    """Each has one short window."""
    lines = [*(message.format(1) for message in CYCLE), *([extra] if extra else [])]
    return [record(9 * n + i, line, f"{name}-{n}") for n in range(count) for i, line in enumerate(lines)]


def reasons(model, records, folder):
    log = samples.write(folder / "scanned.jsonl", records)
    found = [document for batch in scan([log], *open_model(model), True) for document in batch]
    return {d["host"]["name"]: d["event"]["reason"] for d in found if d["vobert"]["anomalous"]}


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A model of a history in which labels name some incidents, but not every one."""
    folder = tmp_path_factory.mktemp("labelled")
    history = hosts("web", 600) + hosts("cron", 30, ROTATION)
    history += hosts("thief", 3, EXPORT) + hosts("intruder", 12, ESCALATION)
    log = samples.write(folder / "history.jsonl", sorted(history, key=lambda each: each["@timestamp"]))
    bad = [*(f"thief-{n}" for n in range(3)), *(f"intruder-{n}" for n in range(8)), "cron-0", "web-0"]
    labels = folder / "labels.csv"
    labels.write_text("entity,label\nweb-1,normal\n" + "".join(f"{host},anomalous\n" for host in bad))
    main(["train", str(log), "--labels", str(labels), "--out", str(folder / "model")])
    return folder / "model"


def test_labelled_incidents_alert_again_however_harmless_they_sound(labelled, tmp_path):
    later = hosts("a", 1, EXPORT) + hosts("b", 1, ESCALATION) + hosts("c", 1, ODD)
    assert reasons(labelled, later + hosts("d", 1, ROTATION) + hosts("e", 1), tmp_path) == {
        "a-0": f"line like those of confirmed incidents: {EXPORT}",
        "b-0": f"line like those of confirmed incidents: {ESCALATION}",
        "c-0": f"new line reports a failure: {ODD}",
    }


def test_anomalous_windows_are_not_learned(labelled):
    assert EXPORT not in open_model(labelled)[0].catalog.templates


def test_retraining_keeps_what_the_labels_taught(labelled):
    model, config = open_model(labelled)
    detector = model.part("detector", Detector)
    embed = Encoder(model.encoder).embed
    head = Tutor(config, []).tune(detector, model.catalog, embed, detector.head).head
    assert (head.anchors, head.weights.tolist()) == (detector.head.anchors, detector.head.weights.tolist())


def test_a_confirmed_line_still_alerts_though_the_next_history_holds_it(base_model, tmp_path):
    model = shutil.copytree(base_model, tmp_path / "model")
    assert open_model(model)[0].part("detector", Detector).head is None
    seen = samples.write(tmp_path / "seen.jsonl", hosts("web", 1, ODD) + hosts("db", 1, NOISE))
    for alert in (alert for batch in scan([seen], *open_model(model)) for alert in batch):
        (file := tmp_path / "alert.jsonl").write_text(json.dumps(alert))
        verdict = "--confirmed" if ODD in alert["message"] else "--benign"
        main(["feedback", str(file), verdict, "--model", str(model)])
    history = samples.write(tmp_path / "history.jsonl", hosts("app", 600) + hosts("nas", 20, ODD))
    train([history], model, load_config())
    assert reasons(model, hosts("nas", 1, ODD) + hosts("db", 1, NOISE), tmp_path) == {
        "nas-0": f"line like those of confirmed incidents: {ODD}"
    }


def test_labels_of_other_logs_are_refused(base_file, tmp_path):
    (file := tmp_path / "labels.csv").write_text("entity,label\nnobody,anomalous\n")
    with pytest.raises(VobertError, match="no window has a label"):
        train([base_file], tmp_path / "model", load_config(), labels=Labels.read(file))
    assert not (tmp_path / "model").exists()
