"""Two ways to choose a model without labels, compared: python benchmarks/selection.py PACKS

Every candidate of `train --auto` is trained on every pack and measured against its labels. Each way then
picks one without seeing the labels of that system: by injected faults, or by LogCraft's meta-features.
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

import common
import logcraft
import numpy as np
from accuracy import kept_in
from packs import PACKS, plain

from vobert_model.kinds.embedding import remembering
from vobert_model.network.encoder import Encoder, fetch
from vobert_model.scoring.scorer import Scorer
from vobert_model.selection.search import CHANGES, changes, wins
from vobert_model.selection.trials import Candidate, Result, Trials
from vobert_model.templates import Catalog
from vobert_model.windows import Windows
from vobert_workers.cli.terminal import configure_logging
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.evaluation.labels import Labels
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of
from vobert_workers.pipeline.training.auto import is_resizable, sampling
from vobert_workers.pipeline.training.train import unwatched

USUAL = "the defaults"
MAIN = ("HDFS", "BGL", "OpenStack")


def masked(log, config):
    for windows in windows_of([log], Parser(config, Catalog()), config):
        yield replace(windows, lines=replace(windows.lines, text=np.full(len(windows.lines), "", object)))


def f1(windows, flagged, labels, window, prevalence):
    units = labels.units(windows[flagged], window)
    hit, share = np.isin(np.arange(len(labels.bad)), units), prevalence or labels.bad.mean()
    found, false = share * hit[labels.bad].mean(), (1 - share) * hit[~labels.bad].mean()
    return float(2 * found / (found + share + false))


def measure(pack, folder, workshop, embed):
    """A pack's meta-features and, for each candidate, its trial and its true F1."""
    (path := workshop.folder / "selection.toml").write_text(pack.settings)
    config, labels, sample = load_config(path), Labels.read(folder / pack.labels), []
    history = Windows.concat(list(sampling(masked(folder / pack.train, config), sample)))
    sample, test = Windows.concat(sample), Windows.concat(list(masked(folder / pack.test, config)))
    trials, whole, later = (
        Trials(each, config.window, config.detection, embed) for each in (sample, history, test)
    )
    rows = {}
    for name, change in [(USUAL, {}), *changes(is_resizable(config))]:
        candidate = Candidate(config.window).changed(**change)
        result = trials.run(candidate, unwatched)
        catalog, detector = whole.model(candidate, whole.cut(candidate.window), unwatched)
        windows = later.cut(candidate.window).with_templates(catalog.template_of)
        flagged = Scorer(detector, candidate.window, config.detection, embed).score(windows).anomalous
        rows[name] = {
            "trial": asdict(result),
            "f1": f1(windows, flagged, labels, config.window, pack.prevalence),
        }
        if name == USUAL:
            features = logcraft.meta_features(sample, detector, result)
    return {"features": features, "candidates": rows}


def system_of(pack):
    return pack.train.partition("/")[0]


def gains(figures):
    """A candidate that does not apply changes nothing."""
    rows = figures["candidates"]
    return [rows.get(name, rows[USUAL])["f1"] - rows[USUAL]["f1"] for name in (USUAL, *CHANGES)]


def picks(own, others):
    """The candidate that each way chooses for one pack, given the figures of the `others`."""
    rows = own["candidates"]
    trials = {name: Result(**row["trial"]) for name, row in rows.items()}
    known = np.array([each["features"] for each in others]), np.array(list(map(gains, others)))
    predicted = dict(zip((USUAL, *CHANGES), logcraft.predict(*known, np.array(own["features"])), strict=True))
    clear = [name for name in rows if wins(trials[name], trials[USUAL])]
    return {
        "defaults": USUAL,
        "injected faults, clear wins only": max(clear, key=lambda name: trials[name].f1, default=USUAL),
        "injected faults, the best": max(rows, key=lambda name: trials[name].f1),
        "meta-features, gains of 0.02 only": max(
            rows, key=lambda name: predicted[name] + 0.02 * (name == USUAL)
        ),
        "meta-features, the best": max(rows, key=predicted.get),
        "both, summed": max(rows, key=lambda name: predicted[name] + trials[name].f1),
        "with labels": max(rows, key=lambda name: rows[name]["f1"]),
    }


def report(figures):
    names = [pack.name for pack in figures]
    cells = [
        [
            f"{row['f1']:.3f} ({Result(**row['trial']).f1:.2f})" if row else ""
            for row in (each["candidates"].get(name) for each in figures.values())
        ]
        for name in (USUAL, *CHANGES)
    ]
    common.print_table(
        ["true F1 (F1 on injected faults)", *names],
        [[name, *row] for name, row in zip((USUAL, *CHANGES), cells, strict=True)],
    )
    scores = {}
    for pack, own in figures.items():
        others = [each for other, each in figures.items() if system_of(other) != system_of(pack)]
        for way, name in picks(own, others).items():
            scores.setdefault(way, {})[pack.name] = own["candidates"][name]["f1"]
    rows = [[*row.values(), np.mean([row[name] for name in MAIN if name in row])] for row in scores.values()]
    common.print_table(
        ["chosen by", *names, "mean of " + ", ".join(MAIN)],
        [[way, *(f"{value:.3f}" for value in row)] for way, row in zip(scores, rows, strict=True)],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packs", type=Path, help="the folder of the labelled packs")
    parser.add_argument(
        "--saved", type=Path, help="keep each pack's figures in this JSON file, and use those"
    )
    args = parser.parse_args()
    configure_logging()
    sites = [
        plain(site.name, f"alerts/{site.name}", common.ALERTS)
        for site in sorted((args.packs / "alerts").iterdir())
    ]
    packs = [pack for pack in PACKS if pack.name in MAIN] + sites
    workshop, saved = common.Workshop.at(None), kept_in(args.saved)
    embed = remembering(Encoder(fetch(load_config().model.encoder)).embed, 100_000)
    report(
        {
            pack: saved(pack.name, lambda pack=pack: measure(pack, args.packs, workshop, embed))
            for pack in packs
        }
    )


if __name__ == "__main__":
    main()
