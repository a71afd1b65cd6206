"""What verdicts and labels gain: python benchmarks/tuning.py PACKS

Each test log is cut in the middle. Verdicts come from the first half, and errors are counted in the second.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import common
import numpy as np
import torch
from packs import BGL, PACKS, plain
from trainable import Trainable

from vobert_model.alerting.feedback import Entry, Feedback, Judged
from vobert_model.alerting.incidents import Incidents
from vobert_model.kinds.embedding import remembering
from vobert_model.network.encoder import Encoder
from vobert_model.scoring.detector import Detector
from vobert_model.scoring.documents import describe
from vobert_model.scoring.scorer import Scorer
from vobert_model.scoring.tuner import Tuner
from vobert_model.tuning.examples import Labelled, of_verdicts
from vobert_model.tuning.fitting import Problem, fit_head
from vobert_model.windows import Windows
from vobert_workers.cli.terminal import configure_logging
from vobert_workers.pipeline.evaluation.labels import Labels
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of

SIZES = 10, 50, 200
STEPS, RATE = 8, 3e-5  # of fine-tuning the whole network


@dataclass(frozen=True)
class Lesson:
    """What somebody said of the first half."""

    windows: np.ndarray
    examples: list
    verdicts: list


class Study:
    """One log, with the model of its training file."""

    def __init__(self, pack, folder, workshop, cut):
        model, config = pack.open(folder, workshop)
        self.labels, self.detector = Labels.read(folder / pack.labels), model.part("detector", Detector)
        self.encoder, self.embed = model.encoder, remembering(Encoder(model.encoder).embed, 100_000)
        self.threshold = self.detector.thresholds(config.detection)["novelty"]
        self.scorer = Scorer(self.detector, config.window, config.detection, self.embed)

        windows = Windows.concat(
            list(windows_of([folder / pack.test], Parser(config, model.catalog), config))
        )
        first, units = windows.lines[windows.starts], self.labels.units(windows, config.window)
        order = np.lexsort((first.offset, first.time))
        early, late = (part[units[part] >= 0] for part in np.split(order, [round(cut * len(order))]))
        late = late[~np.isin(units[late], units[early])]
        self.early, self.late, self.units = windows[early], windows[late], (units[early], units[late])
        self.bad = self.labels.bad[units[early]]

        self.rows = {name: row for row, name in enumerate(self.early.ids())}
        self.flagged, incidents = describe(self.early, self.scorer.score(self.early), "", False), Incidents()
        self.alerts = [alert for finding in self.flagged if (alert := incidents.fold(finding, [], 0))]
        self.untuned = self.scorer.score(self.late)

    def first_alerts(self, count, _random):
        return self._judge(self.alerts[:count])

    def flagged_windows(self, count, random):
        return self._judge([self.flagged[row] for row in random.permutation(len(self.flagged))[:count]])

    def any_windows(self, count, random):
        rows, labelled = random.permutation(len(self.early))[:count], Labelled()
        bad = rows[self.bad[rows]]
        labelled.add(self.early[rows[~self.bad[rows]]], self.early[bad], self.units[0][bad])
        self.scorer.tuner = None
        return Lesson(rows, labelled.examples(self.scorer, self.detector.lexicon, str), [])

    def errors(self, flagged):
        """False windows, and what is missed: attack phases where labels name them, and else windows."""
        seen, found = (np.isin(np.arange(len(self.labels.bad)), self.units[1][w]) for w in (..., flagged))
        phases = self.labels.named(seen)
        missed = len(phases - self.labels.named(found)) if phases else (seen & ~found & self.labels.bad).sum()
        return np.array([(found & ~self.labels.bad).sum(), missed])

    def tuned(self, lesson, embed):
        if not lesson.examples:
            return self.untuned
        head = fit_head(lesson.examples, [], self.detector.lexicon, embed)
        self.scorer.tuner = Tuner(head, self.detector, self.threshold, embed)
        return self.scorer.score(self.late)

    def _judge(self, alerts):
        rows = np.array([self.rows[alert["event"]["id"]] for alert in alerts], int)
        signed = {"version": 1, "id": "", "who": "", "since": datetime.now(UTC)}
        verdicts = [
            Entry(kind="confirmed" if bad else "benign", alert=Judged.of(alert), **signed)
            for alert, bad in zip(alerts, self.bad[rows], strict=True)
        ]
        return Lesson(rows, list(of_verdicts(verdicts, str)), verdicts)


def no_labels(study, _lesson):
    return study.untuned.anomalous


def held_back(study, lesson, verdicts):
    """The windows that still alert, once the alert stage has applied the benign verdicts."""
    feedback, flagged = Feedback(lesson.verdicts), verdicts.anomalous.copy()
    flagged[flagged] = [not feedback.is_all_benign(d, 0) for d in describe(study.late, verdicts, "", False)]
    return flagged


def head_alone(study, lesson, embed=None):
    return study.tuned(lesson, embed or study.embed).anomalous


def whole_network(study, lesson, pretrained=True):
    """The head alone, and then the same loss through the encoder too."""
    if not lesson.examples:
        return study.untuned.anomalous
    network = Trainable(study.encoder, pretrained)
    problem = Problem(lesson.examples, study.detector.lexicon, network.embed)
    weights = torch.tensor(problem.solve(network.embed(problem.templates))).float()
    optimiser = torch.optim.Adam(network.parameters(), RATE, fused=True)
    for _ in range(STEPS):
        optimiser.zero_grad()
        problem.loss(weights, problem.likeness(network(problem.templates))).backward()
        optimiser.step()
    return head_alone(study, lesson, network.embed)


@cache
def untrained(folder):
    return remembering(Trainable(folder, pretrained=False).embed, 100_000)


def no_detector(study, lesson):
    """With nothing learned from unlabelled logs: logistic regression on a window's mean embedding."""
    if not len(lesson.windows):
        return np.zeros(len(study.late), bool)
    known, later = (_pooled(windows, study.embed) for windows in (study.early[lesson.windows], study.late))
    weights = torch.zeros(known.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")
    signs = torch.tensor(np.where(study.bad[lesson.windows], 1.0, -1.0))

    def loss():
        optimiser.zero_grad()
        value = (
            0.015 * weights.square().sum() - torch.nn.functional.logsigmoid(signs * (known @ weights)).sum()
        )
        value.backward()
        return value

    optimiser.step(loss)
    return (later @ weights > 0).numpy()


def _pooled(windows, embed):
    templates = windows.lines.template.compact()
    present = torch.zeros(len(windows), len(templates.values))
    present[np.repeat(np.arange(len(windows)), windows.lengths), templates.codes] = 1
    means = torch.nn.functional.normalize(present @ torch.tensor(embed(templates.values)))
    return torch.nn.functional.pad(means, (0, 1), value=1)


DRAWS = {
    "first alerts": Study.first_alerts,
    "random flagged windows": Study.flagged_windows,
    "random windows": Study.any_windows,
}
QUICK = {
    "no labels": no_labels,
    "head": head_alone,
    "alert stage alone": lambda study, lesson: held_back(study, lesson, study.untuned),
    "head and alert stage": lambda study, lesson: held_back(study, lesson, study.tuned(lesson, study.embed)),
}
OTHERS = {
    "head, encoder not pre-trained": lambda study, lesson: head_alone(
        study, lesson, untrained(study.encoder)
    ),
    "head, then whole network": whole_network,
    "the same, not pre-trained": lambda study, lesson: whole_network(study, lesson, pretrained=False),
    "classifier with no detector": no_detector,
}


def table(name, studies, methods, seeds):
    """Each cell is false + missed, summed over the `studies` and averaged over the random draws."""
    rows = defaultdict(list)
    for draw in DRAWS.values():
        for size in SIZES:
            randoms = list(map(np.random.default_rng, range(1 if draw is Study.first_alerts else seeds)))
            lessons = [(study, draw(study, size, random)) for random in randoms for study in studies]
            rows["labels given"].append(sum(len(lesson.windows) for _, lesson in lessons) // len(randoms))
            for method, run in methods.items():
                errors = sum(study.errors(run(study, lesson)) for study, lesson in lessons) / len(randoms)
                rows[method].append("{:.0f} + {:.0f}".format(*errors))
    header = [name, *(f"{draw}: {size}" for draw in DRAWS for size in SIZES)]
    common.print_table(header, [[method, *cells] for method, cells in rows.items()])


def suites(folder):
    sites = sorted(path.name for path in (folder / "alerts").iterdir())
    return {"BGL": [BGL], "alerts": [plain(site, f"alerts/{site}", common.ALERTS) for site in sites]} | {
        pack.name: [pack] for pack in PACKS if pack.name in ("HDFS", "reworded", "order", "OpenStack")
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packs", type=Path, help="the folder of the labelled packs")
    parser.add_argument("--work", type=Path, help="keep models here, and use those that it has")
    parser.add_argument("--only", nargs="+", metavar="PACK", help="such as BGL alerts HDFS")
    parser.add_argument("--seeds", type=int, default=3, help="how many random draws to average")
    parser.add_argument("--cut", type=float, default=0.5, help="the share of each log that labels come from")
    parser.add_argument("--variants", action="store_true", help="also measure the designs that do not ship")
    args = parser.parse_args()
    configure_logging()
    workshop = common.Workshop.at(args.work)
    for name, packs in suites(args.packs).items():
        if not args.only or name in args.only:
            studies = [Study(pack, args.packs, workshop, args.cut) for pack in packs]
            table(name, studies, QUICK | (OTHERS if args.variants else {}), args.seeds)
