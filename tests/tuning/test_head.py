"""What the classifier does with each sort of verdict."""

from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from tests import samples
from tests.samples import ODD, record
from vobert_model.alerting.feedback import FORMAT, Cause, Entry, Judged
from vobert_model.network.encoder import Encoder
from vobert_model.scoring import tuner
from vobert_model.scoring.detector import Detector
from vobert_model.scoring.scorer import Scorer
from vobert_model.tuning import fitting
from vobert_model.tuning.examples import of_verdicts
from vobert_model.tuning.fitting import fit_head
from vobert_model.windows import Windows
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of

NOISE = "license server unreachable, using the cached grant"
QUIET = "replica evicted from the quorum"
NOW = datetime(2025, 3, 2, tzinfo=UTC)


def verdict(kind, *templates, signal="novelty", host="web-1", **options):
    alert = Judged(id="", entity=host, host=host, causes=[Cause("", signal, each) for each in templates])
    return Entry(version=FORMAT, id="", kind=kind, who="", since=NOW, alert=alert, **options)


@pytest.fixture(scope="module")
def parts(base_model):
    model, config = open_model(base_model)
    return model, config, model.part("detector", Detector), Encoder(model.encoder).embed


@pytest.fixture
def judged(parts, tmp_path):
    """A function that scores some records with a model tuned on some verdicts."""
    model, config, detector, embed = parts

    def run(verdicts, records):
        log = samples.write(tmp_path / "log", records)
        windows = Windows.concat(list(windows_of([log], Parser(config, model.catalog), config)))
        examples = list(of_verdicts(verdicts, str))
        head = fit_head([], examples, detector.lexicon, embed) if examples else None
        scorer = Scorer(replace(detector, head=head), config.window, config.detection, embed)
        return scorer.score(windows)

    return run


@pytest.fixture
def alerting(judged):
    """A function from some verdicts and messages to those that alert, each put in a window of its own."""

    def run(verdicts, *messages, host="web-1"):
        records = samples.base(64 * len(messages), host)
        for index, message in enumerate(messages):
            records.insert(64 * index + 30, record(63 * index + 29.5, message, host))
        return [messages[index] for index in np.flatnonzero(judged(verdicts, records).anomalous)]

    return run


def test_a_benign_verdict_pardons_its_line_and_a_rewording_but_no_other_failure(alerting):
    reworded, other = "license server is unreachable, using a cached grant", "license server crashed"
    lines = NOISE, reworded, other, ODD
    assert alerting([], *lines) == list(lines)
    assert alerting([verdict("benign", NOISE)], *lines) == [other, ODD]
    assert alerting([verdict("benign", NOISE)] * 200, *lines) == [other, ODD]


def test_a_pardoned_line_does_not_hide_a_failure_in_its_window(judged):
    records = samples.probe()
    records[104]["message"] = NOISE
    causes = judged([verdict("benign", NOISE)], records).causes[1]
    assert [cause.template for cause in causes if cause.signal == "novelty"] == [ODD]


def test_a_pardon_keeps_the_scope_of_its_verdict(alerting):
    assert alerting([verdict("benign", NOISE)], NOISE, host="web-2") == []
    assert alerting([verdict("benign", NOISE)], NOISE, host="mail") == [NOISE]
    assert alerting([verdict("benign", NOISE, everywhere=True)], NOISE, host="mail") == []


def test_only_lasting_verdicts_on_lines_teach(alerting):
    verdicts = [verdict("benign", NOISE, until=NOW), verdict("benign", NOISE, signal="counts")]
    assert alerting(verdicts, NOISE) == [NOISE]


def test_a_confirmed_window_is_put_down_to_the_line_that_was_not_called_benign(alerting):
    verdicts = [verdict("confirmed", NOISE, ODD)] * 3 + [verdict("benign", NOISE)]
    assert alerting(verdicts, NOISE, ODD) == [ODD]


def test_confirmed_lines_accuse_a_like_one_that_sounds_harmless(alerting):
    lines = QUIET, "nightly report was mailed"
    confirmed = [verdict("confirmed", f"{QUIET}: {why}") for why in ("disk failure", "timeout")] * 10
    assert alerting([], *lines) == []
    assert alerting(confirmed, *lines, host="mail") == [QUIET]
    assert alerting([*confirmed, verdict("benign", QUIET)], *lines) == []


def test_neither_an_everyday_line_nor_a_success_is_accused(alerting, parts):
    everyday = [verdict("confirmed", kind.template) for kind in parts[2].lexicon.kinds] * 20
    assert alerting(everyday, "nightly report was mailed") == []
    assert alerting([verdict("confirmed", "nightly backup failed")] * 50, "nightly backup succeeded") == []


def test_in_a_flood_judged_lines_keep_their_verdict_and_the_rest_the_detector_s(alerting, monkeypatch):
    monkeypatch.setattr(tuner, "Allowance", lambda: SimpleNamespace(take=lambda wanted, among: []))
    reworded = "license server is unreachable, using a cached grant"
    assert alerting([verdict("benign", NOISE)], NOISE, reworded) == [reworded]


def test_the_latest_verdicts_are_kept_when_there_are_too_many(alerting, monkeypatch):
    monkeypatch.setattr(fitting, "MAX_ANCHORS", 1)
    assert alerting([verdict("benign", ODD), verdict("benign", NOISE)], NOISE, ODD) == [ODD]


def test_reach_shrinks_for_an_encoder_that_puts_all_text_close_together(parts):
    _, _, detector, embed = parts

    def crowded(templates):
        return np.pad(0.1**0.5 * embed(templates), ((0, 0), (0, 1)), constant_values=0.9**0.5)

    examples = list(of_verdicts([verdict("benign", NOISE)], str))
    assert fit_head([], examples, detector.lexicon, embed).reach == pytest.approx([0.8])
    head = fit_head([], examples, detector.lexicon, crowded)
    assert 0.8 < head.embeddings[0] @ crowded([ODD])[0] < head.reach[0]
