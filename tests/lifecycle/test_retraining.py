"""Drift, the sample, and what retraining learns from it. No broker is needed."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from tests import samples
from vobert_model.alerting.feedback import FORMAT, Cause, Entry, Judged
from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_model.events import HOUR
from vobert_model.settings import WindowSettings
from vobert_model.templates import Catalog
from vobert_model.training import Summary
from vobert_model.windows import Windows
from vobert_workers.kafka.models.releases import Attempt, Release
from vobert_workers.kafka.models.renewal import due
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.feedback import FolderStore
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of
from vobert_workers.pipeline.score import ScoreStage
from vobert_workers.pipeline.training.drift import Drift
from vobert_workers.pipeline.training.retrain import put_on_trial, retrain
from vobert_workers.pipeline.training.sample import LINES_PER_HOUR, Sample, Sampler
from vobert_workers.pipeline.training.train import train, unwatched

CONFIG = load_config()
RARE = "nightly export failed over to the standby volume"
REVIEWED = "license server unreachable, using the cached grant"
CONFIRMED = "operator session opened from the console"
REWORDED = "looked up item {} in the cache"


@pytest.fixture(scope="module")
def cut(tmp_path_factory):
    def windows(records, model=None):
        parser = Parser(CONFIG, model.catalog, model.id) if model else Parser(CONFIG, Catalog())
        file = samples.write(tmp_path_factory.mktemp("log") / "log", records)
        return Windows.concat(list(windows_of([file], parser, CONFIG)))

    return windows


def released(n, changes=()):
    """The base log after a release that reworded one message, with some lines replaced."""
    records = samples.base(n)
    for number in range(1, n, 4):
        records[number]["message"] = REWORDED.format(number)
    return changed(records, changes)


def changed(records, changes):
    for number, message in dict(changes).items():
        records[number]["message"] = message
    return records


def verdict(kind, alert, until=None):
    return Entry(
        version=FORMAT, id=kind, kind=kind, who="me", since=samples.START, until=until, alert=Judged.of(alert)
    )


def whole(windows, weight=1):
    return [Sample(windows, np.full(len(windows), weight))]


@pytest.fixture(scope="module")
def first(cut, tmp_path_factory):
    """A model that has seen RARE once, and was trained with a verdict on the window that holds CONFIRMED."""
    folder, records = tmp_path_factory.mktemp("first"), changed(samples.base(), {500: RARE, 900: CONFIRMED})
    moment = datetime.fromisoformat(records[900]["@timestamp"])
    alert = Judged(
        id="a", entity="web-1", start=moment, end=moment, line_count=1, causes=[Cause("key", "novelty")]
    )
    FolderStore(folder).add(
        [Entry(version=FORMAT, id="a", kind="confirmed", who="me", since=moment, alert=alert)]
    )
    train([samples.write(folder / "log", records)], folder, CONFIG)
    return Model(folder)


@pytest.fixture(scope="module")
def second(cut, first):
    """Retrained after a release, a long incident that nobody reviewed, and an alert called benign."""
    changes = dict.fromkeys(range(2000, 2800, 8), samples.ODD) | dict.fromkeys(
        range(3000, 8000, 400), REVIEWED
    )
    records = released(8000, changes)
    alerts = ScoreStage(first, CONFIG).process(cut(records, first), False)
    benign = verdict("benign", next(alert for alert in alerts if REVIEWED in alert["message"]))
    return retrain(whole(cut(records), 10), first, CONFIG, unwatched, [benign])


def test_training_leaves_out_a_confirmed_window(first):
    assert RARE in first.catalog.templates
    assert CONFIRMED not in first.catalog.templates


def test_retraining_learns_a_release_and_what_was_called_benign(second):
    assert {REWORDED.format("<*>"), REVIEWED} < set(second.catalog.templates)


def test_it_keeps_what_is_rare_but_known_and_every_key(first, second):
    assert set(first.catalog.templates) < set(second.catalog.templates)


def test_an_incident_that_nobody_reviewed_still_alerts_and_nothing_else_does(cut, second):
    assert samples.ODD not in second.catalog.templates
    windows = cut(released(640, {100: samples.ODD}), second)
    (alert,) = ScoreStage(second, CONFIG).process(windows, False)
    assert samples.ODD in alert["message"]
    rare = ScoreStage(second, CONFIG).process(cut(released(640, {100: RARE}), second), True)
    assert {document["vobert"]["signals"]["novelty"] for document in rare} == {1}


def test_the_daily_ceiling_goes_by_the_streams_volume_and_not_the_samples(second):
    assert second.part("summary", Summary).windows_per_day == pytest.approx(10 * 86_400 / 64, rel=0.05)


def test_a_thin_sample_replaces_no_model(cut, first):
    with pytest.raises(VobertError, match=r"has \d+ normal lines, and 1,9\d\d are needed"):
        retrain(whole(cut(samples.base(640))), first, CONFIG, unwatched, [])
    with pytest.raises(VobertError, match="has 0 normal lines"):
        retrain([], first, CONFIG, unwatched, [])


def test_a_model_that_alerts_too_much_or_too_little_fails_its_trial(cut, first):
    calm, none = cut(samples.base(1280)), Windows.empty()
    loud = cut(changed(samples.base(1280), dict.fromkeys(range(0, 1280, 64), samples.ODD)))
    put_on_trial(first, CONFIG, [], recent=calm, normal=calm, confirmed=loud)
    for sorts, fault in [
        ((loud, loud, none), "alerts on 20 of 20 recent windows"),
        ((loud, none, none), "would still alert on 100%"),
        ((calm, calm, calm), "finds only 0 of 20 confirmed"),
    ]:
        with pytest.raises(VobertError, match=fault):
            put_on_trial(first, CONFIG, [], *sorts)


def test_what_is_benign_only_for_a_time_is_not_taken_for_normal(cut, first):
    loud = cut(changed(samples.base(1280), dict.fromkeys(range(30, 1280, 64), samples.ODD)), first)
    alert, none = ScoreStage(first, CONFIG).process(loud, False)[0], Windows.empty()
    put_on_trial(first, CONFIG, [verdict("benign", alert)], loud, none, none)
    with pytest.raises(VobertError, match="would still alert"):
        put_on_trial(first, CONFIG, [verdict("benign", alert, datetime.now(UTC))], loud, none, none)


def test_the_sample_is_bounded_fair_to_quiet_services_and_holds_no_text(cut):
    busy = [record | {"service": "busy"} for record in samples.base(64 * 200)]
    batch = cut(busy + [record | {"service": "quiet"} for record in samples.base(64)])
    sampler, taken, stood_for = Sampler(seed=0), Counter(), 0
    for minute in range(0, 48 * 60, 10):
        arrival = np.full(len(batch.lines), minute * HOUR // 60)
        windows, weights = sampler.take(replace(batch, lines=replace(batch.lines, arrival=arrival)))
        taken.update(windows.lines.service.tolist())
        stood_for += weights.sum()
    assert 0.6 < taken.total() / 48 / LINES_PER_HOUR < 1
    assert taken["quiet"] == 64 * 48 * 6
    assert stood_for == pytest.approx(201 * 48 * 6, rel=0.05)
    assert "192.0.2.10" not in str(windows.dump())


def test_drift_names_the_service_that_changed_and_passes_when_that_ends(cut, first):
    drift = Drift(first, 0.001)
    drift.add(cut(samples.probe() * 10, first), 1)
    assert (drift.advice(), round(drift.ratio, 1)) == ("", 0)
    drift.add(cut([record | {"service": "cart"} for record in released(800)], first), 0)
    assert drift.ratio == pytest.approx(0.25)
    assert drift.advice().endswith("25% of those of cart")
    later = cut([samples.record(86_400, samples.CYCLE[0].format(1))], first)
    drift.add(later, 0)
    assert not drift.advice()


def test_so_many_alerts_that_they_cannot_all_be_true_are_drift_too(cut, first):
    drift = Drift(first, 0.001)
    drift.add(cut(samples.base(6400), first), 60)
    assert "60.0% of recent windows are anomalous" in drift.advice()


DAY = 86_400


@pytest.mark.parametrize(
    ("every", "born", "made", "failed", "wait"),
    [
        ("7d", 0, 100, 0, 7 * DAY),  # a person's model
        ("7d", 100, 100, 0, 600),  # one that workers have just learned
        ("7d", 100, 100 + DAY, 0, DAY),
        ("7d", 100, 100 + 30 * DAY, 0, 7 * DAY),
        ("7d", 0, 100, 100 + 7 * DAY, DAY),
        ("1m", 100, 100, 0, 60),
        ("never", 100, 100, 0, float("inf")),
    ],
)
def test_the_schedule(every, born, made, failed, wait):
    release = Release(
        number=1, model="", origin="learned", time=made, born=born, window=WindowSettings(), files={}
    )
    assert (
        due(release, Attempt(failed), load_config(model={"retrain_every": every})) == max(made, failed) + wait
    )
