"""Retraining from the sample: the model in use sifts it, and its successor must pass a trial."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from vobert_model.alerting.feedback import Entry, Feedback, confirmed_in
from vobert_model.alerting.watchers import Knowledge
from vobert_model.columns import Array, Coded
from vobert_model.directory import Model, pack_model
from vobert_model.errors import VobertError
from vobert_model.network.encoder import Encoder
from vobert_model.scoring.detector import Detector
from vobert_model.scoring.documents import Document
from vobert_model.signals import Progress
from vobert_model.training import Summary, fit
from vobert_model.training.heritage import Resurvey, inherit
from vobert_model.training.survey import SAMPLE_LINES, per_day
from vobert_model.windows import Windows
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.score import ScoreStage
from vobert_workers.pipeline.training.sample import Sample
from vobert_workers.pipeline.training.tune import Tutor

_TRIAL_SHARE = 0.1  # of the sample, which is held out
_MAX_KEPT_LINES = 200_000  # of each sort of window that is set aside
_MILD = 60  # a risk that nearly all false alerts stay under
_MOST_ALERTS = 0.2  # as a share of windows: any more is no use, whatever the cause


def retrain(
    samples: Iterable[Sample], model: Model, config: Config, progress: Progress, verdicts: Sequence[Entry]
) -> Model:
    """The successor of `model`. If there is to be none, a VobertError says why."""
    summary, earlier = model.part("summary", Summary), model.part("detector", Detector)
    judge, survey = _Judge(model, config, verdicts), Resurvey(config.window, earlier.recipe)
    mild, confirmed, recent, recent_normal = _Latest(), _Latest(), _Latest(), _Latest()
    random, times, weights = np.random.default_rng(0), [], []
    for windows, stands_for in samples:
        times.append(windows.lines.time[windows.starts])
        weights.append(stands_for)
        risk, real = judge.risks(windows), confirmed_in(verdicts, windows)
        held_out = ~real & (random.random(len(windows)) < _TRIAL_SHARE)
        survey.add(windows[~real & ~held_out & (risk == 0)])
        mild.add(windows[~real & ~held_out & (risk > 0) & (risk < _MILD)])
        confirmed.add(windows[real & (risk > 0)])
        recent.add(windows[held_out])
        recent_normal.add(windows[held_out & (risk == 0)])
        progress(f"Reading: {survey.lines:,} lines", 0)
    del judge

    if survey.lines < (needed := min(summary.lines, SAMPLE_LINES) // 2):
        raise VobertError(
            f"the sample has {survey.lines:,} normal lines, and {needed:,} are needed to replace the model; "
            "let the workers run longer, or use 'vobert train --topics'"
        )
    # Leaving out every false alert would lower the thresholds a little further with each retraining.
    if len(chance := mild.windows()) <= 2 * summary.false_alert_rate * survey.windows.sum():
        survey.add(chance)
    survey.volume = per_day(np.concatenate(times), np.concatenate(weights))
    survey.recall(earlier)
    encoder = Encoder(model.encoder)
    fitted = fit(survey, config.detection, encoder.embed, progress)
    detector = inherit(fitted.detector, earlier)
    detector = Tutor(config, verdicts).tune(detector, fitted.catalog, encoder.embed, earlier.head)
    parts = replace(fitted, detector=detector).parts() | Knowledge.of(model).learned
    successor = pack_model(config.stored(), parts, encoder.files())
    put_on_trial(successor, config, verdicts, recent.windows(), recent_normal.windows(), confirmed.windows())
    return successor


def put_on_trial(
    model: Model,
    config: Config,
    verdicts: Sequence[Entry],
    recent: Windows,
    normal: Windows,
    confirmed: Windows,
) -> None:
    """Refuse a model that alerts too much or too little on windows that it did not learn from."""
    judge, rate = _Judge(model, config, verdicts), model.part("summary", Summary).false_alert_rate
    alerts, false, found = (np.count_nonzero(judge.risks(each)) for each in (recent, normal, confirmed))
    if false > 3 * rate * len(normal) + 2:
        fault = f"alerts on {false:,} of {len(normal):,} recent windows that the present one finds normal"
    elif alerts > _MOST_ALERTS * len(recent) + 2:
        fault = f"would still alert on {alerts / len(recent):.0%} of recent windows"
    elif 2 * found < len(confirmed):
        fault = f"finds only {found:,} of {len(confirmed):,} confirmed windows"
    else:
        return
    raise VobertError(
        f"the retrained model {fault}; review the alerts with 'vobert feedback', "
        "or use 'vobert train --topics' on a healthy period"
    )


class _Judge:
    def __init__(self, model: Model, config: Config, verdicts: Sequence[Entry]) -> None:
        self._id, self._catalog = model.id, model.catalog
        self._stage = ScoreStage(model, config)
        # What is benign only for a time is not learned, or it would be so for good.
        self._feedback = Feedback((each for each in verdicts if not each.until), model.catalog.template_of)

    def risks(self, windows: Windows) -> Array:
        """Zero for a window that is normal, or that people have called benign."""
        templates = windows.lines.template.map(self._catalog.template_of)
        lines = replace(windows.lines, template=templates, model=Coded.repeat(self._id, len(templates)))
        return np.array(list(map(self._risk, self._stage.process(replace(windows, lines=lines), True))))

    def _risk(self, document: Document) -> int:
        causes = document["vobert"]["causes"]
        if not causes or self._feedback.is_all_benign(document, now=0):
            return 0
        if any(cause["signal"] == "novelty" for cause in causes):
            return 100  # a new line is never put down to chance: one window would make it known
        return int(document["event"]["risk_score_norm"])


class _Latest:
    """The last windows that it was given, in bounded memory."""

    def __init__(self) -> None:
        self._batches: deque[Windows] = deque()

    def add(self, windows: Windows) -> None:
        if len(windows):
            self._batches.append(Windows.concat([windows, Windows.empty()]))  # which drops unused names
        while sum(len(batch.lines) for batch in self._batches) > _MAX_KEPT_LINES:
            self._batches.popleft()

    def windows(self) -> Windows:
        return Windows.concat([Windows.empty(), *self._batches])
