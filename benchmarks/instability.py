"""The VoBERT paper's experiment: BGL split again, so that ever more normal test windows hold unseen keys.

The windows that hold the rarest keys are kept out of training. Every test set has the same size and the same
anomalous windows; only its share of those kept-out windows changes.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path

import common
import numpy as np
import rivals

from vobert_workers.pipeline.evaluation.evaluate import Trial
from vobert_workers.pipeline.evaluation.labels import Labels, measure
from vobert_workers.pipeline.opening import open_model

TRAINING, NORMAL, ANOMALOUS = 5000, 1000, 300  # windows
SHARES = (0.02, 0.2, 0.4, 0.6, 0.85)
PLOT = Path(__file__).parents[1] / "docs" / "bgl-instability.svg"


def split(keys, labels):
    """The sessions to train on, and those of each test set. `keys` has each session's distinct messages."""
    sessions = np.random.default_rng(0).permutation(list(keys)).tolist()
    bad = {session for session in sessions if labels.bad[labels.unit(session, 0, 0)]}
    normal = [session for session in sessions if session not in bad]
    rare = set()
    for key, _ in reversed(Counter(key for session in normal for key in keys[session]).most_common()):
        rare.add(key)
        if len(unstable := [session for session in normal if keys[session].keys() & rare]) >= NORMAL:
            break
    stable = [session for session in normal if not keys[session].keys() & rare]
    train, anomalous = stable[:TRAINING], [session for session in sessions if session in bad][:ANOMALOUS]
    counts = [round(share * NORMAL) for share in SHARES]
    return train, [unstable[:count] + stable[TRAINING:][: NORMAL - count] + anomalous for count in counts]


def run(folder, workshop, saved):
    labels, lines, keys = Labels.read(folder / "bgl/labels.csv"), defaultdict(list), defaultdict(dict)
    for line in (folder / "bgl/test.jsonl").read_text().splitlines(keepends=True):
        record = json.loads(line)
        lines[record["session"]].append(line)
        keys[record["session"]][record["message"]] = None
    train, tests = split(keys, labels)
    train_log, test_log = workshop.folder / "resplit-train.jsonl", workshop.folder / "resplit-test.jsonl"
    for log, sessions in ((train_log, set(train)), (test_log, set().union(*tests))):
        log.write_text("".join(line for session in lines if session in sessions for line in lines[session]))
    model, config = open_model(workshop.model("resplit", train_log, common.BGL))
    units = [np.array([labels.unit(session, 0, 0) for session in test]) for test in tests]
    prevalence = labels.bad.mean()

    entities, windows = rivals.read_windows(test_log, model, config)
    row_of = {entity: row for row, entity in enumerate(entities)}
    rows = [np.array([row_of[session] for session in test]) for test in tests]
    unseen = np.array([not set(window) <= set(model.catalog.templates) for window in windows])
    shares = [unseen[chosen[:NORMAL]].mean() for chosen in rows]

    def neural():
        history = rivals.read_windows(train_log, model, config)[1]
        return {
            name: [
                rivals.best(labels.bad[u], scores[r], "mcc", prevalence)
                for u, r in zip(units, rows, strict=True)
            ]
            for name, [scores] in rivals.baseline_scores(
                history, [windows], model, [np.ones(len(windows), bool)]
            )
        }

    opinions = Trial.run([test_log], model, config, labels).units
    figures = {
        name: [measure(labels.bad[u], said.flagged[u], said.scores[u], prevalence)["mcc"] for u in units]
        for name, said in opinions.items()
        if not name.endswith("alone")
    }
    tuned = saved("instability", neural)
    common.print_table(
        ["MCC, by the share of normal windows with unseen keys", *(f"{share:.0%}" for share in shares)],
        [[name, *(f"{value:.3f}" for value in values)] for name, values in (figures | tuned).items()],
    )
    plot(shares, figures, tuned)


def plot(shares, figures, tuned):
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    for name, values in figures.items():
        axes.plot(shares, values, "o-", label=name, linewidth=3 if name == "vobert" else 1.2)
    for name, values in tuned.items():
        axes.plot(shares, values, "s--", label=f"{name} *", linewidth=1.2, markersize=4)
    axes.set(
        xlabel="normal test windows that hold an unseen key", ylabel="MCC", xlim=(0, 0.9), ylim=(0, 1.02)
    )
    axes.set_title("BGL as its logs grow unstable", loc="left")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False, title="* tuned on the test labels")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "vobert"}):
        figure.savefig(PLOT, metadata={"Date": None})
