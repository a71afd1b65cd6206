"""The steps of training, in order."""

from dataclasses import dataclass, replace
from typing import cast, get_type_hints

import numpy as np

from vobert_model.columns import Array
from vobert_model.errors import VobertError
from vobert_model.kinds.embedding import Embed
from vobert_model.kinds.sequences import Sequences
from vobert_model.scoring.calibration import Calibration
from vobert_model.scoring.detector import Detector, false_alert_rate
from vobert_model.settings import DetectionSettings
from vobert_model.signals import NormalWindows, Progress, Signal, Signals
from vobert_model.templates import Catalog
from vobert_model.training.census import newness, novelty_tail, take_census
from vobert_model.training.cleaning import misfits, suspect_kinds
from vobert_model.training.survey import Survey, rank_within

MIN_LINES = 500
MIN_WINDOWS = 20
"""A group with fewer gets no baseline."""

_NOVELTY_BUDGET = 0.3
_EXAMPLE_LINES = 200_000


@dataclass(frozen=True)
class Summary:
    """What training learned."""

    lines: int
    windows: int
    templates: int
    sampled: int  # windows
    discounted: int  # of those
    rare_failures: list[str]  # templates that will alert although training saw them
    thin: list[str]  # services with too few windows for a baseline
    false_alert_rate: float
    windows_per_day: float  # zero if the lines state no times


@dataclass(frozen=True)
class Fitted:
    catalog: Catalog
    detector: Detector
    examples: tuple[list[str], list[list[int]]]  # each kind's template, and some windows as their kinds
    summary: Summary

    def parts(self) -> dict[str, object]:
        """As a model directory stores them."""
        return vars(self) | {"catalog": self.catalog.dump()}


def fit(survey: Survey, settings: DetectionSettings, embed: Embed, progress: Progress) -> Fitted:
    check_enough(survey)
    catalog = survey.miner.freeze()
    census = take_census(survey, catalog, embed, progress)
    windows, windows_per_day = int(survey.windows.sum()), survey.windows_per_day()
    rate = false_alert_rate(settings, windows_per_day)
    lexicon = replace(census.lexicon, suspect=suspect_kinds(census, windows, rate))

    as_read, shuffled, sampled = survey.sample()
    as_read, shuffled = (_renumber(each, census.numbers) for each in (as_read, shuffled))
    dirt = misfits(as_read, lexicon.suspect, rate)
    usable = ~dirt & (as_read.lengths > 0)  # a window is empty if all of its lines tie with its edges
    counts = np.bincount(as_read.group[usable], minlength=len(survey.groups))
    judged = counts >= MIN_WINDOWS
    judged[counts.argmax()] = counts.max() >= MIN_WINDOWS // 4
    # With no group to judge, the signals are fitted for form's sake, and never asked.
    chosen = np.flatnonzero(
        usable & judged[as_read.group] if judged.any() else as_read.group == survey.windows.argmax()
    )
    group = np.unique(as_read.group[chosen], return_inverse=True)[1]
    normal = NormalWindows(
        replace(as_read[chosen], group=group),
        replace(shuffled[chosen], group=group),
        rank_within(group, sampled.ordinal[chosen]) / np.bincount(group)[group],
        survey.recipe,
    )

    signals: dict[str, Signal] = {}
    calibrations = {}
    for name, kind in get_type_hints(Signals).items():
        signals[name], held_out = kind.fit(normal, lexicon, progress)
        calibrations[name] = Calibration.fit(held_out, group, kind.resolution)
    budget = dict.fromkeys(signals, (1 - _NOVELTY_BUDGET) / len(signals)) | {"novelty": _NOVELTY_BUDGET}
    detector = Detector(
        lexicon,
        census.wording,
        [name for name, index in survey.groups.items() if judged[index]],
        cast(Signals, signals),
        calibrations,
        novelty_tail(survey, census, lexicon),
        newness(lexicon, survey),
        survey.recipe.budget(budget),
        windows_per_day,
        survey.recipe,
    )
    summary = Summary(
        lines=survey.lines,
        windows=windows,
        templates=len({kind.template for kind in lexicon.kinds}),
        sampled=len(dirt),
        discounted=int(dirt.sum()),
        rare_failures=[lexicon.kinds[number].template for number in sorted(lexicon.suspects)],
        thin=sorted(name for name, index in survey.groups.items() if not judged[index]),
        false_alert_rate=rate,
        windows_per_day=windows_per_day,
    )
    examples = ([kind.template for kind in lexicon.kinds], _examples(normal.sequences))
    return Fitted(catalog, detector, examples, summary)


def check_enough(survey: Survey) -> None:
    most = survey.windows.max(initial=0)
    if survey.lines < MIN_LINES or most < MIN_WINDOWS // 4:
        raise VobertError(
            f"too little to learn from (lines: {survey.lines}, windows: {survey.windows.sum()}); "
            f"give at least {MIN_LINES} lines, with {MIN_WINDOWS // 4} windows of one service, "
            "and ideally a day of logs"
        )


def _renumber(sequences: Sequences, numbers: Array) -> Sequences:
    kinds = np.append(numbers, -1).astype(np.int32)[sequences.kinds]
    return replace(sequences, kinds=kinds).keep(kinds >= 0).settle()


def _examples(sequences: Sequences) -> list[list[int]]:
    stride = -(-len(sequences.kinds) // _EXAMPLE_LINES)
    spaced = sequences[np.arange(0, len(sequences), max(stride, 1))]
    return [window.tolist() for window in np.split(spaced.kinds, spaced.starts[1:])]
