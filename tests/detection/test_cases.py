"""Faults that people have reported against other detectors."""

import os
from datetime import datetime

import pytest
import torch

from tests import samples
from tests.samples import ODD, documents, record, vobert
from vobert_model.errors import VobertError
from vobert_model.novelty import newcomers
from vobert_model.scoring.scorer import Scorer
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.training.train import train


def test_a_failure_is_quoted_with_its_place_below_blank_lines_and_in_any_zone(base_model, tmp_path):
    log = samples.write(tmp_path / "probe.jsonl", samples.probe())
    log.write_text("\n\n" + log.read_text())
    (alert,) = documents(vobert("scan", log, "--model", base_model, env=os.environ | {"TZ": "Asia/Tokyo"}))
    assert alert["message"] == f"web-1: new line reports a failure: {ODD}"
    assert alert["event"]["start"] == "2025-03-01T00:01:04Z"
    assert alert["event"]["risk_score_norm"] >= 50
    first = alert["vobert"]["lines"][0]
    assert (first["text"], first["source"]) == (ODD, f"{log}:103")


@pytest.mark.parametrize("unit", [1, 1.0, 10**3, 10**9])
def test_epochs_give_the_same_alert(base_model, scanned, unit):
    records = samples.probe()
    for each in records:
        each["@timestamp"] = int(datetime.fromisoformat(each["@timestamp"]).timestamp()) * unit
    assert scanned(base_model, records) == scanned(base_model, samples.probe())


@pytest.mark.parametrize("at", range(100, 104))
def test_two_lines_that_change_places_alert(base_model, scanned, at):
    records = samples.base(200)
    records[at]["message"], records[at + 1]["message"] = records[at + 1]["message"], records[at]["message"]
    (alert,) = scanned(base_model, records)
    assert alert["event"]["reason"].startswith("step out of order")


def test_the_line_that_was_expected_is_of_the_same_service(scanned, tmp_path):
    def of(service, lines):
        spell = str.upper if service == "quiet" else str  # which the encoder reads alike
        return [
            each | {"service": service, "message": spell(each["message"])} for each in samples.base(lines)
        ]

    history = samples.write(tmp_path / "history.jsonl", of("busy", 12_000) + of("quiet", 3000))
    train([history], tmp_path / "model", load_config())
    records = of("quiet", 200)
    records[100]["message"], records[101]["message"] = records[101]["message"], records[100]["message"]
    (alert,) = scanned(tmp_path / "model", records)
    found, expected = alert["event"]["reason"].split('"')[1::2]
    assert (found + expected).isupper()


@pytest.mark.parametrize("reworded", [(0,), (2,), (1, 2), (0, 1, 3), (0, 1, 2, 3)])
def test_lines_that_are_reworded_past_recognition_raise_nothing(base_model, scanned, reworded):
    records = samples.base(200)
    for n, each in enumerate(records):
        if n % 4 in reworded:
            each["message"] = f"{('hello', 'meadow', 'walnut', 'goodbye')[n % 4]} {n}"
    assert not scanned(base_model, records)


def test_added_lines_excuse_no_failure_where_a_chore_is_absent_by_chance(scanned, tmp_path):
    history, chores = samples.base(8000), ["flushed metrics buffer", "renewed lease", "refreshed price list"]
    for n, chore in enumerate(chores):
        history += [record(second, chore) for second in range(4 * n, 8000, 300 + 36 * n)]
    train([samples.write(tmp_path / "history.jsonl", history)], tmp_path / "model", load_config())
    added = {10: "feature flag enabled", 30: "eth0: NIC Link is Down", 40: "thumbnail generated"}
    (alert,) = scanned(tmp_path / "model", samples.base(60) + [record(*line) for line in added.items()])
    assert alert["event"]["reason"] == f"new line reports a failure: {added[30]}"


def test_a_verdict_depends_on_neither_threads_nor_other_hosts(base_model, scanned):
    def verdicts(records, threads):
        torch.set_num_threads(threads)
        own = [each for each in scanned(base_model, records, True) if each["host"]["name"] == "web-1"]
        return [(each["vobert"]["signals"], [n["score"] for n in each["vobert"]["lines"]]) for each in own]

    others = [each for host in "abcde" for each in samples.base(200, host)]
    crowd, before = sorted(samples.probe() + others, key=lambda r: r["@timestamp"]), torch.get_num_threads()
    assert verdicts(samples.probe(), 1) == verdicts(crowd, 4) == verdicts(samples.probe(), before)


def test_short_windows_and_lines_seen_once_are_learned(scanned, tmp_path):
    def backup(second, host):
        return [record(second, "backup started", host), record(second + 1, "backup finished", host)]

    once = [record(0, message) for message in ("job7 ready", "mailer ready", "mailer halted")]
    history = once + samples.base() + [each for n in range(200) for each in backup(4000 + 2 * n, f"b{n}")]
    train([samples.write(tmp_path / "history.jsonl", history)], tmp_path / "model", load_config())
    assert all(d["vobert"]["signals"]["novelty"] == 1 for d in scanned(tmp_path / "model", history, True))
    assert not scanned(tmp_path / "model", backup(9000, "new"))
    assert len(scanned(tmp_path / "model", [record(9000, ODD)])) == 1


@pytest.mark.parametrize("lines", [0, 30])
def test_too_little_history_says_how_much_is_needed(tmp_path, lines):
    with pytest.raises(VobertError, match="at least 500 lines"):
        train([samples.write(tmp_path / "few.jsonl", samples.base(lines))], tmp_path / "model", load_config())
    assert not (tmp_path / "model").exists()


def test_the_least_history_at_a_high_volume_gives_the_same_working_model_each_time(scanned, tmp_path):
    hurried = [record(n / 1000, each["message"]) for n, each in enumerate(samples.base(500))]
    log = samples.write(tmp_path / "least.jsonl", hurried)
    for name in "ab":
        train([log], tmp_path / name, load_config())
    assert (tmp_path / "a/model.json").read_text() == (tmp_path / "b/model.json").read_text()
    flagged = [each["vobert"]["anomalous"] for each in scanned(tmp_path / "a", samples.probe(), True)]
    assert flagged == [False, True, False, False]


def test_a_flood_of_distinct_lines_is_itself_the_alert(base_model, scanned, monkeypatch):
    monkeypatch.setattr(newcomers, "BURST", 5)
    fruits, verbs = ["apple", "pear", "plum", "lime", "fig"], ["peeled", "sliced", "washed", "packed"]
    records = [record(0, f"{fruit} was {verb}") for fruit in fruits for verb in verbs]
    (alert,) = scanned(base_model, records)
    assert alert["event"]["reason"].startswith("flood of new kinds of line")


def test_a_device_out_of_memory_loses_nothing(base_model, scanned, monkeypatch):
    expected, score = scanned(base_model, samples.probe(), True), Scorer.score

    def cramped(self, windows):
        if len(windows) > 1:
            raise torch.OutOfMemoryError
        return score(self, windows)

    monkeypatch.setattr(Scorer, "score", cramped)
    assert scanned(base_model, samples.probe(), True) == expected
