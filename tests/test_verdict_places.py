"""Where verdicts are kept, how they travel with a model, and what `scan` keeps for them."""

import stat
from pathlib import Path
from unittest import mock

import pytest

from tests import samples
from tests.brokers import needs_kafka, unique
from vobert_model.errors import VobertError


@pytest.fixture
def vobert(beside_model):
    samples.write(Path("today.log"), samples.probe())
    return lambda line: beside_model(*line.split())


@needs_kafka
def test_verdicts_go_with_their_model_and_an_undone_one_stays_so(vobert, broker, monkeypatch):
    monkeypatch.setenv("VOBERT_KAFKA_BROKERS", broker.address)
    monkeypatch.setenv("VOBERT_KAFKA_PREFIX", prefix := unique("vobert"))
    monkeypatch.setenv("VOBERT_KAFKA_ALERTS_TOPIC", f"{prefix}.alerts")
    (alert,) = vobert("scan today.log --model model")
    (verdict,) = vobert(f"feedback {alert['event']['id']} --benign --model model")
    assert vobert("model publish model") == []
    assert vobert("feedback --list") == [verdict]
    assert vobert("model export --out copy") == []
    assert vobert("scan today.log --model copy") == []

    vobert(f"feedback --undo {verdict['id']}")
    assert vobert("model publish copy") == []
    assert vobert("feedback --list") == []


def test_a_verdict_with_nowhere_to_go_names_both_places(vobert):
    with mock.patch("vobert_workers.kafka.bus.clients.Cluster", side_effect=VobertError("no broker answers")):
        assert "give --model for the alerts of scans, or --config" in vobert("feedback --list")
        assert "no broker answers" in vobert("feedback --list --brokers kafka.example:9092")


def test_a_shortened_id_is_not_taken_for_a_file(vobert):
    assert "give it whole" in vobert("feedback 6660467825 --benign --model model")


def test_what_scan_keeps_is_private_even_in_a_folder_that_is_not(vobert):
    Path("cache/vobert").mkdir(0o755, parents=True)
    vobert("scan today.log --model model")
    assert [stat.S_IMODE(file.stat().st_mode) for file in Path("cache/vobert").iterdir()] == [0o600]


@pytest.mark.parametrize("cache", ["today.log/cache", "~no-such-user"])
def test_with_no_place_for_a_cache_scan_works_and_leaves_nothing(vobert, monkeypatch, cache):
    monkeypatch.setenv("XDG_CACHE_HOME", cache)
    (alert,) = vobert("scan today.log --model model")
    assert "give a file" in vobert(f"feedback {alert['event']['id']} --benign --model model")
    assert {path.name for path in Path().iterdir()} == {"model", "today.log"}
