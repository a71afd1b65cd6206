"""Injected faults, the search, and `train --auto` as a whole."""

import math
import sys
import time
from collections import Counter

import numpy as np
import pytest

from tests import samples
from tests.selection.logs import shop
from vobert_model.errors import VobertError
from vobert_model.recipe import USUAL, Recipe
from vobert_model.scoring.detector import Detector
from vobert_model.selection import search as searching
from vobert_model.selection.faults import inject, reword
from vobert_model.selection.search import CHANGES, search
from vobert_model.selection.trials import Candidate, Result
from vobert_model.settings import WindowSettings
from vobert_model.templates import Catalog
from vobert_model.windows import Windows
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import scan, windows_of
from vobert_workers.pipeline.training.auto import train_auto
from vobert_workers.pipeline.training.train import unwatched

DEFAULT = Candidate(WindowSettings())


@pytest.fixture(scope="module")
def windows(base_file):
    config = load_config(window={"size": 8})
    return Windows.concat(list(windows_of([base_file], Parser(config, Catalog()), config)))


def texts(windows):
    return list(map(tuple, np.split(np.array(windows.lines.template.tolist()), windows.starts[1:])))


def test_every_fault_changes_its_window_and_keeps_time_in_order(windows):
    faulty = inject(windows, 100, np.random.default_rng(0))
    assert Counter(faulty.lengths.tolist()) == {7: 25, 8: 25, 11: 25, 9: 25}
    assert not set(texts(faulty)) & set(texts(windows))
    assert all((np.diff(times) >= 0).all() for times in np.split(faulty.lines.time, faulty.starts[1:]))


def test_a_rewording_renames_templates_and_keeps_their_order(windows):
    before, after = (
        windows.lines.template.tolist(),
        reword(windows, np.random.default_rng(0)).lines.template.tolist(),
    )
    assert not set(before) & set(after)
    assert len(set(zip(before, after, strict=True))) == len(set(before)) == len(set(after))


class Scripted:
    """Trials whose results are given, for each recipe."""

    def __init__(self, results, faults=400):
        self.results, self.faults, self.tried = results, faults, []

    def run(self, candidate, progress):
        self.tried.append(candidate)
        return Result(self.faults, *self.results.get(candidate.recipe, (0.3, 0.001, 0.001)))


@pytest.mark.parametrize(
    ("result", "faults", "wins"),
    [
        ((0.6, 0.001, 0.001), 400, True),
        ((0.33, 0.001, 0.001), 400, False),
        ((0.9, 0.002, 0.002), 400, False),
        ((0.6, 0.001, 0.5), 400, False),
        ((0.6, 0.001, 0.001), 20, False),
    ],
)
def test_only_a_clear_win_replaces_the_defaults(result, faults, wins):
    wide = Recipe(scale=2)
    chosen, reasons = search(Scripted({wide: result}, faults), DEFAULT, False, math.inf, unwatched)
    assert chosen.recipe == (wide if wins else USUAL)
    assert reasons[0].startswith("Model: a network twice as wide" if wins else "Model: the defaults")


@pytest.mark.parametrize(("resize", "sizes"), [(True, {32, 64, 128}), (False, {64})])
def test_a_configured_size_is_not_searched(resize, sizes):
    search(trials := Scripted({}), DEFAULT, resize, math.inf, unwatched)
    assert {candidate.window.size for candidate in trials.tried} == sizes


def test_a_candidate_with_too_few_windows_loses():
    class Short(Scripted):
        def run(self, candidate, progress):
            if candidate.window.size > 64:
                raise VobertError("too little to learn from")
            return super().run(candidate, progress)

    wide = Recipe(scale=2)
    assert search(Short({wide: (0.6, 0.001, 0.001)}), DEFAULT, True, math.inf, unwatched)[0].recipe == wide


def test_the_search_stops_at_its_deadline(monkeypatch):
    trials = Scripted({})
    monkeypatch.setattr(time, "monotonic", lambda: len(trials.tried))
    _, reasons = search(trials, DEFAULT, True, 2.5, unwatched)
    assert len(trials.tried) == 3
    assert f"no time for {len(CHANGES) - 2} more" in reasons[-1]


def test_from_a_pipe_to_a_model_that_finds_a_step_out_of_place(tmp_path, monkeypatch):
    """Any lead wins here, so that the model which is written can be told from the default one."""
    monkeypatch.setattr(searching, "CHANGES", {"no counts": {"without": ("counts",)}})
    monkeypatch.setattr(searching, "MARGIN", -1)
    records, _ = shop(text=" for {}", requests=400, pause=100)
    log = samples.write(tmp_path / "log", records)
    with log.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        summary, reasons = train_auto(["-"], tmp_path / "model", load_config())
    model, config = open_model(tmp_path / "model")
    assert (summary.lines, summary.windows) == (2400, 400)
    assert model.part("detector", Detector).recipe == Recipe(without=("counts",))
    caught = int(reasons[-2].split("%")[0].split()[-1])
    assert caught > 50

    early = next(
        record for record in records[900:] if record["message"].startswith("checked the credentials")
    )
    early["message"] = early["message"].replace("checked the credentials", "response sent")
    windows = [
        d["vobert"] for batch in scan([samples.write(log, records)], model, config, True) for d in batch
    ]
    assert [each["entity"] for each in windows if each["anomalous"]] == [early["message"].split()[3]]
