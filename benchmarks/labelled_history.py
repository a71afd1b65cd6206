"""`vobert train --labels` on BGL: python benchmarks/labelled_history.py PACKS

Training reads the first half of the test log too, incidents and all, with labels for some of its windows.
Errors are counted in the second half.
"""

import argparse
from pathlib import Path

import common
import numpy as np
from packs import BGL

from vobert_workers.cli.terminal import configure_logging
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.evaluation.evaluate import Trial
from vobert_workers.pipeline.evaluation.labels import Labels
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.training.train import train

WINDOW_LINES = 100


def rows(packs, counts):
    folder = common.Workshop.at(None).folder

    def file(name, lines):
        (folder / name).write_text("".join(lines))
        return folder / name

    header, *labels = (packs / BGL.labels).read_text().splitlines(keepends=True)
    labels.sort(key=lambda row: int(row.partition(",")[0].removeprefix("w")))  # in order of time
    lines, half = (packs / BGL.test).read_text().splitlines(keepends=True), len(labels) // 2
    early, late = file("early", lines[: half * WINDOW_LINES]), file("late", lines[half * WINDOW_LINES :])
    truth, config = Labels.read(file("truth", [header, *labels[half:]])), file("config", BGL.settings)
    for count in counts:
        given = np.random.default_rng(0).permutation(labels[:half])[:count]
        known = Labels.read(file("labels", [header, *given])) if count else None
        train([packs / BGL.train, early], folder / "model", load_config(config), labels=known)
        flagged = Trial.run([late], *open_model(folder / "model"), truth).units["vobert"].flagged
        yield len(given), (flagged & ~truth.bad).sum(), (truth.bad & ~flagged).sum()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packs", type=Path, help="the folder of the labelled packs")
    parser.add_argument("--labels", type=int, nargs="+", default=[0, 200, 10_000], help="how many to give")
    args = parser.parse_args()
    configure_logging()
    common.print_table(["labelled windows", "false", "missed"], rows(args.packs, args.labels))
