"""What scoring says about a batch of windows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vobert_model.columns import Array


@dataclass(frozen=True)
class Cause:
    """One reason for an alert. Its repeats have the same `template`."""

    signal: str
    template: str
    reason: str
    failure: bool = False  # one line is evidence by itself, which no other line can undo


@dataclass(frozen=True)
class Verdicts:
    tails: dict[str, Array]  # for each signal and window: the share of normal windows that are as strange
    flagged: dict[str, Array]
    anomalous: Array
    risk: Array
    blame: Array  # for each line, from 0 to 1; zero outside anomalous windows
    causes: dict[int, list[Cause]]  # for each anomalous window, gravest first
    new_lines: int


def risk(tails: Mapping[str, Array], thresholds: Mapping[str, float]) -> Array:
    """From 0 to 100 for each window, and 50 at the threshold."""
    risks = []
    for name, limit in thresholds.items():
        beyond = np.log(limit / tails[name]).clip(0)
        # Beyond its threshold, novelty grows with severity; the others only with a fitted tail.
        above = 50 + 50 * beyond / (beyond + (3 if name == "novelty" else 12))
        below = np.minimum(50 * np.log(tails[name]) / np.log(limit), 49)
        risks.append(np.where(tails[name] <= limit, above, below))
    highest: Array = np.max(risks, axis=0).round().astype(int)
    return highest
