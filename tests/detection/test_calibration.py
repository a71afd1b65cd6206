import numpy as np
import pytest

from vobert_model.scoring.calibration import Calibration
from vobert_model.scoring.detector import false_alert_rate
from vobert_model.settings import DetectionSettings


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rate", [1e-2, 1e-3, 1e-4])
def test_the_tail_holds_beyond_the_windows_seen_for_groups_of_any_scale(seed, rate):
    random = np.random.default_rng(seed)

    def draw(count):
        group = random.integers(4, size=count)
        return 5 * group + (1 + group) * random.exponential(size=count), group

    tails = Calibration.fit(*draw(5000), resolution=0.5)(*draw(500_000))
    assert (tails <= rate).mean() <= 3 * rate
    assert (tails <= rate).mean() >= rate / 30


def test_a_history_of_like_windows_does_not_make_the_least_change_an_alert():
    calibration = Calibration.fit(np.zeros(1000), np.zeros(1000, int), resolution=1.0)
    tails = calibration(np.array([0, 0.5, 2, 20]), np.zeros(4, int))
    assert tails[0] == 1
    assert (np.diff(tails) < 0).all()
    assert tails[2] > 1e-3 > tails[3]


def test_the_stricter_ceiling_wins():
    settings = DetectionSettings()
    assert false_alert_rate(settings, 0) == false_alert_rate(settings, 1000) == settings.false_alert_rate
    assert 5 < false_alert_rate(settings, 54e6) * 54e6 <= settings.false_alerts_per_day
