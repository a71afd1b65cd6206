import random

import numpy as np
import pytest

from tests import samples
from tests.samples import documents, vobert
from vobert_model.columns import Coded
from vobert_model.errors import VobertError
from vobert_model.events import SECOND
from vobert_workers.pipeline.evaluation.evaluate import evaluate
from vobert_workers.pipeline.evaluation.labels import Labels, measure
from vobert_workers.pipeline.evaluation.ngram import Trigrams
from vobert_workers.pipeline.opening import open_model


def labels(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    return Labels.read(tmp_path / "labels.csv")


@pytest.fixture
def log(tmp_path):
    """Four hosts: `a` has a failure on line 101, `b` a harmless new line, and `c` and `d` nothing new."""
    records = [record for host in "abcd" for record in samples.base(192, host)]
    records[100]["message"] = samples.ODD
    records.insert(300, {**records[299], "message": "new colour scheme selected"})
    return samples.write(tmp_path / "log.jsonl", sorted(records, key=lambda record: record["host"]))


def test_each_detector_is_measured_by_window_and_by_line(tmp_path, log, base_model):
    (tmp_path / "labels.csv").write_text("entity,label\na,anomalous\nb,normal\nc,normal\nd,anomalous\n")
    (tmp_path / "bad.txt").write_text("101\n")
    options = ["--model", base_model, "--labels", "labels.csv", "--bad-lines", "bad.txt"]
    rows = {
        (row["detector"], row["by"]): row
        for row in documents(vobert("evaluate", log, *options, cwd=tmp_path))
    }

    def figures(*key):
        return [rows[key][name] for name in ("precision", "recall", "false_alerts")]

    signals = [f"{signal} alone" for signal in ("sequence", "counts", "novelty")]
    assert set(rows) >= {(name, by) for name in ["vobert", *signals, "n-gram"] for by in ("window", "line")}
    assert figures("vobert", "window") == [1, 0.5, 0]
    assert figures("vobert", "line") == [1, 1, 0]
    assert figures("any new template", "window") == [0.5, 0.5, 1]
    assert figures("any new template", "line") == [0.5, 1, 1]


def test_labels_with_a_start_name_spans_of_time_and_incidents(tmp_path, log, base_model):
    start = int(samples.START.timestamp())
    rows = [f"a,{start},disk raid", f"c,{start},quiet", f"d,{start},normal", f"a,{start + 300},absent"]
    spans = labels(tmp_path, "\n".join(["entity,start,label", *rows]))
    ours = evaluate([log], *open_model(base_model), spans)[0]
    assert (ours["incidents_found"], ours["incidents"], ours["false_alerts"]) == (2, 3, 0)


def test_labels_that_match_nothing_are_refused(tmp_path, log, base_model):
    with pytest.raises(VobertError, match="no window has a label"):
        evaluate([log], *open_model(base_model), labels(tmp_path, "entity,label\nzz,normal\n"))


@pytest.mark.parametrize("mark", ",;\t")
def test_labels_as_a_spreadsheet_saves_them(tmp_path, mark):
    text = '\ufeffEntity, Label\r\n"web-1",Anomaly\r\n\r\nweb-2/db,0\r\nweb-3,n/a\r\n'
    read = labels(tmp_path, text.replace(",", mark))
    assert read.bad.tolist() == [True, False]
    units = [read.unit(entity, 0, 0) for entity in ("web-1/api", "web-2/db", "web-2/api", "web-3")]
    assert units == [0, 1, -1, -1]


def test_a_span_holds_the_windows_that_start_in_it(tmp_path):
    read = labels(tmp_path, "entity,start,label\na,1970-01-01T00:10:00Z,normal\na,300,scan\n")
    assert [read.unit("a", s * SECOND, 300 * SECOND) for s in (299, 300, 599, 600, 900)] == [-1, 1, 1, 0, -1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a,normal\n", "no header"),
        ("entity,label\na,normal\na,anomalous\n", "'a' twice"),
        ("entity,start,label\na,noon,normal\n", "labels.csv:2: start is 'noon'"),
        ('entity,label\n"' + "a" * 200_000, "not a CSV file"),
        ("entity,label\na,nromal\n", "labels.csv:2: the label 'nromal' would name an incident"),
    ],
    ids=range(6),
)
def test_faulty_labels_are_explained(tmp_path, text, message):
    with pytest.raises(VobertError, match=message):
        labels(tmp_path, text)


def test_the_measures_of_a_small_case():
    bad, scores = np.array([1, 0, 1, 0, 0], bool), np.array([9.0, 5, 5, 1, 0])
    assert measure(bad, scores > 1, scores) == pytest.approx(
        {
            "precision": 2 / 3,
            "recall": 1,
            "f1": 0.8,
            "mcc": 2 / 3,
            "false_alert_rate": 1 / 3,
            "average_precision": (1 + 2 / 3) / 2,
        }
    )


def test_reweighting_is_like_having_more_normal_windows():
    chance = np.random.default_rng(0)
    bad = np.arange(40) < 10
    scores = (bad + chance.normal(size=40)).round(1)
    more = np.r_[np.arange(40), np.arange(10, 40), np.arange(10, 40)]
    assert measure(bad, scores > 0.5, scores, 0.1) == pytest.approx(
        measure(bad[more], scores[more] > 0.5, scores[more])
    )


def test_trigrams_flag_a_step_out_of_order():
    chance = random.Random(0)
    model = Trigrams([["open", *chance.choices(["read", "write"], k=3), "close"] for _ in range(200)], 0.001)
    lines = Coded.of(["open", "read", "write", "read", "close", "open", "close", "read"])
    assert np.flatnonzero(model.surprise(lines, np.array([5, 3])) > model.threshold).tolist()[:1] == [6]
