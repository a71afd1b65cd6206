"""Behaviour profiles on generated accounts: python benchmarks/profiles.py [--packs PACKS] [--commands]

Ten of 200 accounts take another role on the first of three days after the history. The watcher is
given their counts or, with `--commands`, their logs go through training and scanning as a whole.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import common
import numpy as np
from packs import plain

from tests.profiles.offices import Office, at, word, write
from vobert_model.alerting.findings import span_of
from vobert_model.alerting.history import PERIOD, History
from vobert_model.alerting.profiles import Profiles
from vobert_model.alerting.timeline import replay
from vobert_model.events import HOUR
from vobert_model.settings import DetectionSettings
from vobert_workers.cli.terminal import configure_logging
from vobert_workers.pipeline.evaluation.labels import Labels
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.scan import scan

DAYS = 3
OFFICES = {
    "five roles, 20 actions an hour": Office(),
    "two weeks of office hours": Office(days=14, office_hours=True),
    "one day of office hours": Office(office_hours=True),
    "4 actions an hour": Office(rate=4),
    "4 an hour, one day of office hours": Office(rate=4, office_hours=True),
    "200 actions an hour": Office(rate=200),
    "12 roles": Office(roles=12),
    "roles share half their tools": Office(step=4),
    "roles share three quarters": Office(step=2),
    "85% common actions": Office(common=0.85, rate=30),
    "0.5% stray actions": Office(stray=0.005),
    "3% stray actions": Office(stray=0.03),
    "10% stray actions": Office(stray=0.1),
    "10% stray, half shared, 8 an hour": Office(stray=0.1, step=4, rate=8, days=3),
    "bursts of 10, 5% stray": Office(burst=10, stray=0.05),
    "strong personal tastes, half shared": Office(taste=2, step=4),
}


def periods(counts):
    history = History()
    history.add(counts)
    return history.counts()


def watch(history, later):
    learned = Profiles.fit(periods(history), DetectionSettings())
    watcher = Profiles(learned, DetectionSettings())
    return [finding for period in replay(periods(later)) for finding in watcher.judge(period)]


def run_commands(message, history, later):
    workshop = common.Workshop.at(None)
    model, config = open_model(
        workshop.model("office", write(workshop.folder / "train.jsonl", history, message))
    )
    test = write(workshop.folder / "test.jsonl", later, message)
    return [alert for batch in scan([test], model, config) for alert in batch]


def generated(detect, seeds, names):
    def row(name):
        delays, false, roles, began = [], 0, [], time.process_time()
        for office in (replace(OFFICES[name], seed=seed) for seed in range(seeds)):
            start = 24 * office.days
            changes = office.changes(start)
            alerts = detect(office.counts(0, start), office.counts(start, start + 24 * DAYS, changes))
            since, found = {word(account): at(hour) for account, hour, _ in changes}, {}
            for alert in alerts:
                details, end = alert["vobert"], span_of(alert)[1]
                if "profile" in details["signals"] and end > since.get(details["entity"], end):
                    found.setdefault(details["entity"], (end - since[details["entity"]]) / HOUR)
                else:
                    false += 1
            roles += [
                len(alert["vobert"]["profile"]["clusters"])
                for alert in alerts
                if "profile" in alert["vobert"]
            ][:1]
            delays += [found.get(account, np.inf) for account in since]
        return [
            name,
            "/".join(map(str, roles)),
            f"{sum(delay <= 2 for delay in delays)} of {len(delays)}",
            f"{60 * np.median(delays):.0f}",
            f"{false / seeds / DAYS:.2f}",
            f"{(time.process_time() - began) / seeds:.1f}",
        ]

    header = ["accounts", "roles found", "found in two hours", "median minutes", "false a day", "CPU seconds"]
    common.print_table(header, map(row, names))


def security_alerts(folder, workshop):
    totals = {name: Counter() for name in ("all alerts", "without profiles", "profiles alone")}
    for site in sorted((folder / "alerts").iterdir()):
        pack = plain(site.name, f"alerts/{site.name}", common.ALERTS)
        (model, config), labels = pack.open(folder, workshop), Labels.read(folder / pack.labels)
        alerts = [alert for batch in scan([folder / pack.test], model, config) for alert in batch]
        units = np.array([labels.unit(a["vobert"]["entity"], span_of(a)[0], PERIOD) for a in alerts])
        ours = np.array(["profile" in alert["vobert"]["signals"] for alert in alerts])
        for total, chosen in zip(totals.values(), (units, units[~ours], units[ours]), strict=True):
            flagged = np.isin(np.arange(len(labels.bad)), chosen)
            total.update(found=len(labels.named(flagged)), false=int((flagged & ~labels.bad).sum()))
    rows = [[name, total["found"], total["false"]] for name, total in totals.items()]
    common.print_table(["security alerts", "phases found", "false"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packs", type=Path, help="measure the security alerts in this folder instead")
    parser.add_argument("--work", type=Path, help="keep their models here, and use those that it has")
    parser.add_argument("--commands", action="store_true", help="train and scan; every alert counts")
    parser.add_argument("--message", default="", help="of each record, such as '{user} ran {process}'")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="the generators with this in their name")
    args = parser.parse_args()
    configure_logging()
    if args.packs:
        security_alerts(args.packs, common.Workshop.at(args.work))
    else:
        generated(
            partial(run_commands, args.message) if args.commands else watch,
            args.seeds,
            [n for n in OFFICES if args.only in n],
        )
