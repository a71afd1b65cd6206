"""From a signal's score to its tail probability: the share of normal windows that score as high."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vobert_model.columns import Array

_KEPT = 2000  # scores
_FITTED = 40  # of the highest scores give the tail its slope
_HEAVIER = 1.5  # far out, real scores fall off more slowly than that slope says


@dataclass(frozen=True)
class Tail:
    """What held-out windows showed and, where they were too few for that, an exponential tail."""

    scores: Array  # ascending: every held-out score, or evenly spaced ones and all of the highest
    shares: Array  # of windows at or above each
    start: float
    share: float  # of windows above `start`
    scale: float

    @classmethod
    def of(cls, scores: Array, windows: int, forgiven: int, start: float, share: float, scale: float) -> Self:
        """The `forgiven` highest scores are taken to be incidents, of which all history has a few."""
        ranked = np.sort(scores)[::-1][forgiven:]
        ranks = (
            np.unique(np.geomspace(1, len(ranked), _KEPT).round().astype(int))[::-1]
            if len(ranked)
            else np.zeros(0, int)
        )
        return cls(ranked[ranks - 1], ranks / windows, start, share, scale)

    def __call__(self, scores: Array) -> Array:
        observed = np.append(self.shares, 0)[np.searchsorted(self.scores, scores)]
        fitted = self.share * np.exp(-np.clip((scores - self.start) / self.scale, 0, 60))
        tails: Array = np.where(
            scores > self.start, np.maximum(observed, fitted), np.maximum(observed, self.share)
        )
        return tails


@dataclass(frozen=True)
class Calibration:
    """Each group's scores are brought to one scale, on which all groups share a tail.

    No one service has the windows to show what happens once in a million.
    """

    starts: Array
    scales: Array
    tail: Tail

    @classmethod
    def fit(cls, scores: Array, group: Array, resolution: float) -> Self:
        starts, scales = np.zeros((2, group.max() + 1))
        group, scores = group[~np.isnan(scores)], scores[~np.isnan(scores)]
        _, pooled = _exceedance(scores, 0.1, resolution, resolution)
        for index in range(len(starts)):
            own = scores[group == index]
            starts[index], scales[index] = _exceedance(own if len(own) else scores, 0.1, pooled, resolution)
        standard = (scores - starts[group]) / scales[group]
        share = float(np.clip(_FITTED / len(scores), 0.002, 0.05))
        start, scale = _exceedance(standard, share, 1, 1 / _HEAVIER)
        scale *= _HEAVIER
        return cls(starts, scales, Tail.of(standard, len(scores), 0, start, share, scale))

    def __call__(self, scores: Array, group: Array) -> Array:
        return self.tail((scores - self.starts[group]) / self.scales[group])


def _exceedance(scores: Array, share: float, prior: float, least: float) -> tuple[float, float]:
    """The score that `share` exceed, and the scale of an exponential excess, which outliers barely move."""
    top = np.sort(scores)[-max(1, round(share * len(scores))) - 1 :]
    excess = top[1:] - top[0]
    capped = np.minimum(excess, 4 * max(least, float(np.median(excess)) if len(excess) else 0))
    return float(top[0]), max(least, float(capped.sum() + 3 * prior) / (len(excess) + 3))
