"""Finding the windows of a history that do not belong in it.

Two sorts are set aside: those with a rare failure line, and sessions that stop short. Either is an
incident only while it is scarce. Where it is not, it is how that system normally behaves.
"""

import numpy as np

from vobert_model.columns import Array
from vobert_model.kinds.lexicon import UNIVERSAL
from vobert_model.kinds.sequences import Sequences
from vobert_model.training.census import Census

_RARE = 0.006  # of a group's windows
_ENOUGH = 2000  # windows, below which a line that was seen once or twice may well be common
_MOST_DIRT = 15  # times the rate of false alerts, since what is set aside will alert when it recurs


def suspect_kinds(census: Census, windows: int, rate: float) -> Array:
    """The rare failure lines, if all of them together are few enough to have been incidents."""
    rare = (census.lexicon.severity > 0) & (census.lexicon.highest_shares <= _RARE) & (windows >= _ENOUGH)
    suspects: Array = rare & (census.support[rare].sum() <= _MOST_DIRT * rate * windows)
    return suspects


def misfits(sequences: Sequences, suspect: Array, rate: float) -> Array:
    """Which windows to leave out of training."""
    owner, kinds, _ = sequences.bags()
    failed = np.bincount(owner, suspect[kinds], len(sequences)) > 0

    # The steps that nearly every session of a group takes, and the sessions that take only some of them.
    group, size = sequences.group[owner], np.bincount(sequences.group, sequences.whole)
    steps, step = np.unique(group << 32 | kinds, return_inverse=True)
    universal = np.bincount(step, sequences.whole[owner]) >= UNIVERSAL * size[steps >> 32]
    taken = np.bincount(owner, universal[step], len(sequences))
    due = np.bincount(steps >> 32, universal, len(size))[sequences.group]
    short = sequences.whole & (taken > 0) & (taken < due)
    dirt: Array = failed | short & (short.mean() <= _MOST_DIRT * rate)
    return dirt
