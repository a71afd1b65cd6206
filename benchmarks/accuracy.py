"""The accuracy table, beside published baselines: python benchmarks/accuracy.py PACKS

vobert runs at its defaults and sees no labels. The three neural baselines are given the setting and the
threshold that score best on the test labels, so their figures are upper bounds.
"""

import argparse
import json
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

import common
import instability
import new_lines
import numpy as np
import rewordings
import rivals
from packs import BGL, PACKS, plain

from vobert_model.events import SECOND
from vobert_model.templates import Catalog, Miner
from vobert_workers.cli.terminal import configure_logging
from vobert_workers.pipeline.evaluation.evaluate import Trial, evaluate
from vobert_workers.pipeline.evaluation.labels import Labels, read_line_numbers
from vobert_workers.pipeline.scan import scan


def normal_share(documents, labels, span=0):
    """Of the windows whose label is normal, the share that were flagged."""
    units = [
        (labels.unit(d["vobert"]["entity"], start_of(d), span), d["vobert"]["anomalous"]) for d in documents
    ]
    return np.mean([flagged for unit, flagged in units if unit >= 0 and not labels.bad[unit]])


def start_of(document):
    start = document["event"].get("start")
    return round(datetime.fromisoformat(start).timestamp() * SECOND) if start else 0


def scanned(log, model, config, everything):
    return [document for batch in scan([log], model, config, everything) for document in batch]


def detection(folder, workshop, saved):
    figures, shares = defaultdict(dict), []
    for pack in PACKS:
        (model, config), labels = pack.open(folder, workshop), Labels.read(folder / pack.labels)
        for row in evaluate([folder / pack.test], model, config, labels, prevalence=pack.prevalence):
            figures[row["detector"]][pack.name] = row[pack.measure]
        documents = scanned(folder / pack.test, model, config, everything=True)
        shares.append(f"{normal_share(documents, labels):.3%}")
        if pack is BGL:
            bad_lines = set(read_line_numbers(folder / "bgl/anomalous-lines.txt").tolist())
            true = [d["vobert"] for d in documents if labels.bad[labels.unit(d["vobert"]["entity"], 0, 0)]]
            blamed = [
                int(d["lines"][0]["source"].rpartition(":")[2]) in bad_lines for d in true if d["anomalous"]
            ]
    figures |= saved("packs", lambda: rivals.on_packs(folder, workshop))
    rows = [[name, *(f"{row[pack.name]:.3f}" for pack in PACKS)] for name, row in figures.items()]
    header = ["detector", *(f"{pack.name}, {pack.measure.upper()}" for pack in PACKS)]
    common.print_table(header, [*rows, ["normal windows that vobert flags", *shares]])
    print(f"The first line of {np.mean(blamed):.1%} of the {len(blamed)} true BGL alerts is a bad line.\n")


def security_alerts(folder, workshop, _saved):
    totals, span = defaultdict(Counter), 300 * SECOND
    phases = benign = 0
    for site in sorted((folder / "alerts").iterdir()):
        pack = plain(site.name, f"alerts/{site.name}", common.ALERTS)
        (model, config), labels = pack.open(folder, workshop), Labels.read(folder / pack.labels)
        alerts = scanned(folder / pack.test, model, config, everything=False)
        units = [labels.unit(alert["vobert"]["entity"], start_of(alert), span) for alert in alerts]
        flags = {"vobert, repeats folded": np.isin(np.arange(len(labels.bad)), units)}
        trial = Trial.run([folder / pack.test], model, config, labels)
        for name, flagged in (
            flags | {name: opinion.flagged for name, opinion in trial.units.items()}
        ).items():
            totals[name].update(found=len(labels.named(flagged)), false=int((flagged & ~labels.bad).sum()))
        phases, benign = phases + len(labels.named(labels.bad)), benign + int((~labels.bad).sum())
    rows = [[name, n["found"], n["false"], f"{n['false'] / benign:.2%}"] for name, n in totals.items()]
    common.print_table(["security alerts", f"phases of {phases}", f"false of {benign:,}", "share"], rows)


def grouping(folder, _workshop, _saved):
    """The share of lines whose template holds exactly the lines of one true template."""
    accuracy = {}
    for path in sorted((folder / "templates").glob("*.jsonl")):
        messages, truth = common.messages_of(path), path.with_suffix(".labels").read_text().split()
        miner = Miner()
        miner.add(Catalog().match(messages)[0])
        found = miner.freeze().match(messages)[0].tolist()
        ours, theirs, both = Counter(found), Counter(truth), Counter(zip(found, truth, strict=True))
        accuracy[path.stem] = sum(n for (a, b), n in both.items() if n == ours[a] == theirs[b]) / len(truth)
    values = [*accuracy.values(), np.mean(list(accuracy.values()))]
    common.print_table(
        ["", *accuracy, "mean"], [["grouping accuracy", *(f"{value:.3f}" for value in values)]]
    )


def kept_in(path):
    """A function that gives the figures of some name from the file `path`, or computes and adds them."""

    def saved(name, compute):
        figures = json.loads(path.read_text()) if path and path.exists() else {}
        if name not in figures:
            figures[name] = compute()
            if path:
                path.write_text(json.dumps(figures, indent=1))
        return figures[name]

    return saved


PARTS = {"templates": grouping, "packs": detection, "alerts": security_alerts}
PARTS |= {"rewordings": rewordings.run, "new-lines": new_lines.run, "instability": instability.run}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packs", type=Path, help="the folder of the labelled packs")
    parser.add_argument("--work", type=Path, help="keep models here, and use those that it has")
    parser.add_argument("--baselines", type=Path, help="keep the neural baselines' figures in this JSON file")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    configure_logging()
    workshop = common.Workshop.at(args.work)
    for part in args.only:
        PARTS[part](args.packs, workshop, kept_in(args.baselines))
