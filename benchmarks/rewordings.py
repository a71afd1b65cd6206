"""HDFS after other releases than the pack's, from a word changed to all of them."""

import re
import tomllib
from pathlib import Path

import common
from inputs import written
from packs import PACKS

from vobert_workers.pipeline.evaluation.evaluate import evaluate
from vobert_workers.pipeline.evaluation.labels import Labels


def reworded(log, wordings):
    for line in log.read_text(encoding="utf-8").splitlines():
        header, message = line.split(": ", 1)
        for pattern, wording in wordings.items():
            if match := re.fullmatch(pattern, message):
                message = wording.format(*match.groups())
                break
        yield f"{header}: {message}\n"


def run(folder, workshop, _saved):
    pack, scores = PACKS[0], []
    (model, config), labels = pack.open(folder, workshop), Labels.read(folder / pack.labels)
    imagined = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for release in imagined["releases"]:
        wordings = dict(zip(imagined["patterns"], release["wordings"], strict=True))
        log = written(workshop.folder / "reworded.log", reworded(folder / pack.test, wordings))
        row = evaluate([log], model, config, labels, prevalence=pack.prevalence)[0]
        scores.append((release["held_out"], f"{row['f1']:.3f}", f"{row['recall']:.3f}", row["false_alerts"]))
    common.print_table(["held out", "HDFS reworded, F1", "recall", "false alerts"], scores)
