"""A candidate on trial: it learns from the start of a sample, and meets faults in the rest."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from vobert_model.kinds.embedding import Embed, remembering
from vobert_model.recipe import USUAL, Recipe
from vobert_model.scoring.detector import Detector, false_alert_rate
from vobert_model.scoring.scorer import Scorer
from vobert_model.selection.faults import inject, reword
from vobert_model.settings import DetectionSettings, WindowSettings
from vobert_model.signals import Progress
from vobert_model.templates import Catalog
from vobert_model.training import Survey, fit
from vobert_model.windows import Windower, Windows

_LEARNED = 0.7  # of the sample
_FAULTY = 400  # windows
_REWORDED = 200
_RELEASES = 0.1  # the share of normal windows that are taken to follow a rewording
_PREVALENCE = 0.03


@dataclass(frozen=True)
class Candidate:
    window: WindowSettings
    recipe: Recipe = USUAL

    def changed(self, size: int = 0, **choices: Any) -> "Candidate":
        window = msgspec.structs.replace(self.window, size=size or self.window.size)
        return Candidate(window, replace(self.recipe, **choices))


@dataclass(frozen=True)
class Result:
    faults: int
    caught: float  # the share of those
    false: (
        float  # alerts for each normal window of the size first given, and never fewer than it allows itself
    )
    reworded: float  # the same after a rewording

    @property
    def f1(self) -> float:
        found = _PREVALENCE * self.caught
        false = (1 - _PREVALENCE) * ((1 - _RELEASES) * self.false + _RELEASES * self.reworded)
        return 2 * found / (found + _PREVALENCE + false)


class Trials:
    """Tries candidates on the same `sample`: windows cut by `window`, whose templates are masked text."""

    def __init__(
        self, sample: Windows, window: WindowSettings, settings: DetectionSettings, embed: Embed
    ) -> None:
        self._sample, self._window, self._settings = sample, window, settings
        self._embed = remembering(embed, 100_000)
        self._models: dict[object, tuple[Catalog, Detector]] = {}

    def run(self, candidate: Candidate, progress: Progress) -> Result:
        windows = self.cut(candidate.window)
        cut = round(_LEARNED * len(windows))
        catalog, detector = self.model(candidate, windows[:cut], progress)
        scorer = Scorer(detector, candidate.window, self._settings, self._embed)

        def share_flagged(windows: Windows) -> float:
            return float(scorer.score(windows).anomalous.mean()) if len(windows) else 0.0

        random, normal = np.random.default_rng(0), windows[cut:].with_templates(catalog.template_of)
        faulty = inject(normal, _FAULTY, random)
        reworded = reword(normal[np.sort(random.permutation(len(normal))[:_REWORDED])], random)
        allowed = false_alert_rate(self._settings, detector.windows_per_day)
        false = (
            max(allowed, share_flagged(each)) * len(windows) / len(self._sample)
            for each in (normal, reworded)
        )
        return Result(len(faulty), share_flagged(faulty), *false)

    def cut(self, window: WindowSettings) -> Windows:
        """The sample's windows under these settings, in order of time."""
        windows = self._sample
        if window != self._window:
            windower = Windower(window)
            windows = Windows.concat([windower.process(windows.lines, 0), windower.flush()])
        return windows[np.argsort(windows.lines.time[windows.starts], kind="stable")]

    def model(self, candidate: Candidate, windows: Windows, progress: Progress) -> tuple[Catalog, Detector]:
        """Switching a signal off needs no training, and nor does a merging that gives the same templates."""
        recipe = replace(candidate.recipe, without=())
        survey = Survey(candidate.window, recipe)
        survey.add(windows)
        key = candidate.changed(without=(), caution=1), frozenset(survey.miner.freeze().templates)
        if key not in self._models:
            fitted = fit(survey, self._settings, self._embed, progress)
            self._models[key] = fitted.catalog, fitted.detector
        catalog, detector = self._models[key]
        return catalog, replace(detector, budget=candidate.recipe.budget(detector.budget))
