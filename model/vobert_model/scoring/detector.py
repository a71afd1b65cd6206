"""All that training learns about normal windows."""

from dataclasses import dataclass

from vobert_model.kinds.lexicon import Lexicon
from vobert_model.recipe import Recipe
from vobert_model.scoring.calibration import Calibration, Tail
from vobert_model.scoring.head import Head
from vobert_model.settings import DetectionSettings
from vobert_model.severity import Wording
from vobert_model.signals import Signals

_DAILY_SHARE = 0.7  # of `false_alerts_per_day`; the rest is for the watchers of counts


@dataclass(frozen=True)
class Detector:
    lexicon: Lexicon
    wording: Wording
    groups: list[str]  # those with enough windows for a baseline; the others are judged by novelty alone
    signals: Signals
    calibrations: dict[str, Calibration]
    novelty: Tail
    newness: float  # how many times rarer a stray harmless line makes an unusual window
    budget: dict[str, float]  # each signal's share of the false alerts
    windows_per_day: float  # zero if the lines state no times
    recipe: Recipe  # which retraining follows too
    head: Head | None = None  # what verdicts and labels have taught

    def thresholds(self, settings: DetectionSettings) -> dict[str, float]:
        """The tail probability at which each signal alerts."""
        rate = false_alert_rate(settings, self.windows_per_day)
        return {name: share * rate for name, share in self.budget.items()}


def false_alert_rate(settings: DetectionSettings, windows_per_day: float) -> float:
    """The stricter of the two ceilings, as a share of windows."""
    return min(
        settings.false_alert_rate, _DAILY_SHARE * settings.false_alerts_per_day / max(windows_per_day, 1e-9)
    )
