"""Accuracy against labels: vobert, each of its signals alone, and two baselines."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import structlog

from vobert_model.columns import Array, Table
from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_model.scoring.scorer import Scorer
from vobert_model.windows import Windows
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.evaluation.labels import Labels, measure
from vobert_workers.pipeline.evaluation.ngram import Trigrams
from vobert_workers.pipeline.files import Inputs
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of

_BLAMED = 0.5  # a line of a flagged window is flagged if it has this share of the highest blame there

log = structlog.get_logger()


@dataclass(frozen=True, eq=False)
class Opinion(Table):
    """What one detector says of some windows, lines or labelled units."""

    flagged: Array
    scores: Array  # higher for what is more anomalous

    def of_groups(self, group: Array, count: int) -> Self:
        """A group is flagged if any of its members is. A member of group -1 is in none."""
        flagged, scores = np.zeros(count + 1, bool), np.full(count + 1, -np.inf, self.scores.dtype)
        flagged[group[self.flagged]] = True
        np.maximum.at(scores, group, self.scores)
        return type(self)(flagged[:-1], scores[:-1])


@dataclass(frozen=True)
class Trial:
    """Each detector's opinion of one log."""

    seen: Array  # bool, for each labelled unit: the log has a window of it
    units: dict[str, Opinion]
    numbers: Array  # of the lines
    lines: dict[str, Opinion]

    @classmethod
    def run(cls, inputs: Inputs, model: Model, config: Config, labels: Labels, by_line: bool = False) -> Self:
        judges = _Judges(model, config)
        units, numbers = [], [np.zeros(0, np.int64)]
        of_windows, of_lines = defaultdict[str, list[Opinion]](list), defaultdict[str, list[Opinion]](list)
        for windows in windows_of(inputs, Parser(config, model.catalog, model.id), config):
            units += labels.units(windows, config.window).tolist()
            for name, window_opinion, line_opinion in judges.opinions(windows):
                of_windows[name].append(window_opinion)
                of_lines[name] += [line_opinion] if by_line else []
            numbers += [windows.lines.offset] if by_line else []
        unit, count = np.array(units, np.int64), len(labels.bad)
        return cls(
            np.isin(np.arange(count), unit),
            {name: Opinion.concat(parts).of_groups(unit, count) for name, parts in of_windows.items()},
            np.concatenate(numbers),
            {name: Opinion.concat(parts) for name, parts in of_lines.items() if parts},
        )


def evaluate(
    inputs: Inputs,
    model: Model,
    config: Config,
    labels: Labels,
    bad_lines: Array | None = None,
    prevalence: float | None = None,
) -> list[dict[str, Any]]:
    """A row of measures for each detector by window and, given the numbers of the `bad_lines`, by line."""
    trial = Trial.run(inputs, model, config, labels, by_line=bad_lines is not None)
    if not trial.seen.any():
        raise VobertError("no window has a label; name the entities as 'vobert scan --all' prints them")
    if not trial.seen.all():
        log.warning("labels that match no window are left out", labels=int((~trial.seen).sum()))
    rows = []
    for name, opinion in trial.units.items():
        bad, seen = labels.bad[trial.seen], opinion[trial.seen]
        row = {"detector": name, "by": "window", **measure(bad, seen.flagged, seen.scores, prevalence)}
        row["false_alerts"] = int((seen.flagged & ~bad).sum())
        if named := labels.named(trial.seen):
            row |= {"incidents_found": len(labels.named(opinion.flagged)), "incidents": len(named)}
        rows.append(row)
    if bad_lines is not None:
        bad = np.isin(trial.numbers, bad_lines)
        for name, opinion in trial.lines.items():
            row = {"detector": name, "by": "line", **measure(bad, opinion.flagged, opinion.scores)}
            rows.append(row | {"false_alerts": int((opinion.flagged & ~bad).sum())})
    return rows


class _Judges:
    def __init__(self, model: Model, config: Config) -> None:
        self._scorer = Scorer.of(model, config.detection)
        self._known = set(model.catalog.templates)
        self._trigrams = Trigrams(model.examples(), config.detection.false_alert_rate)

    def opinions(self, windows: Windows) -> Iterator[tuple[str, Opinion, Opinion]]:
        """Each detector's name, and its opinion of the windows and of their lines."""
        owner = windows.owner
        verdicts = self._scorer.score(windows)
        rarity = {name: -np.log(tails) for name, tails in verdicts.tails.items()}
        # Risk is a whole number, so the rarest signal breaks its ties.
        ours = {
            "vobert": Opinion(verdicts.anomalous, verdicts.risk + np.max(list(rarity.values()), 0) / 1000)
        }
        ours |= {f"{name} alone": Opinion(verdicts.flagged[name], rarity[name]) for name in rarity}
        blamed = verdicts.blame >= _BLAMED * np.maximum.reduceat(verdicts.blame, windows.starts)[owner]
        for name, opinion in ours.items():
            flagged = opinion.flagged[owner]
            yield name, opinion, Opinion(flagged & blamed, (flagged * verdicts.blame).astype(np.float32))

        new = windows.lines.template.lookup(lambda template: template not in self._known, bool)
        surprise = self._trigrams.surprise(windows.lines.template, windows.lengths)
        for name, of_lines in {
            "any new template": Opinion(new, new.astype(np.float32)),
            "n-gram": Opinion(surprise > self._trigrams.threshold, surprise.astype(np.float32)),
        }.items():
            yield name, of_lines.of_groups(owner, len(windows)), of_lines
