"""A thin, steady sample of the windows, from which models are retrained."""

import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vobert_model.columns import Array, Coded, objects
from vobert_model.events import HOUR
from vobert_model.templates import Catalog
from vobert_model.windows import Windows

LINES_PER_HOUR = 15_000
"""Ten million in four weeks, over all workers."""

_OVERHEAD = 16  # what a window costs to keep beside its lines, in lines
_BUCKETS = 4096  # services are hashed, since there may be any number


class Sample(NamedTuple):
    """Windows whose templates are masked text, and whose lines' own text is gone."""

    windows: Windows
    weights: Array  # how many windows of the stream each stands for


class Sampler:
    """Services get equal allowances, so a quiet one keeps all its windows and a flood gains nothing."""

    def __init__(self, seed: int | None = None) -> None:
        self.share = 1.0  # of the stream that passes through this sampler
        self._volumes = np.zeros(_BUCKETS)  # lines in about the last hour
        self._now = 0
        self._masks = Catalog()
        self._random = np.random.default_rng(seed)

    def take(self, windows: Windows) -> Sample:
        now = max(self._now, int(windows.lines.arrival.max()))
        services = windows.lines.service[windows.starts]
        buckets = services.lookup(lambda name: zlib.crc32(name.encode()) % _BUCKETS, np.int64)
        self._volumes *= np.exp((self._now - now) / HOUR)
        self._volumes += np.bincount(buckets, windows.lengths + _OVERHEAD, _BUCKETS)
        self._now = now

        weights = np.maximum(1, self._volumes[buckets] / self._allowance())
        chosen = np.flatnonzero(self._random.random(len(windows)) * weights < 1)
        taken = windows[chosen]
        masked, _ = self._masks.match(taken.lines.text.tolist())
        text, model = objects([""] * len(masked)), Coded.repeat("", len(masked))
        lines = replace(taken.lines, template=masked, text=text, model=model)
        return Sample(replace(taken, lines=lines), weights[chosen])

    def _allowance(self) -> float:
        """What the busy services get each, once the quieter ones have had all that they need."""
        rising = np.sort(self._volumes)
        left = LINES_PER_HOUR * self.share - (np.cumsum(rising) - rising)
        return float((left / np.arange(_BUCKETS, 0, -1)).max())
