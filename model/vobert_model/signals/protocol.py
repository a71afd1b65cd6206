"""What a signal is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

from vobert_model.columns import Array
from vobert_model.kinds.lexicon import Lexicon
from vobert_model.kinds.sequences import Sequences
from vobert_model.recipe import Recipe

Progress = Callable[[str, float], None]
"""Told what training is doing, and what share of that is done."""


@dataclass(frozen=True)
class Finding:
    """What is wrong with one window."""

    reasons: dict[str, str]  # for each template at fault, worst first, in plain words
    blame: Array  # for each line, from 0 to 1


@dataclass(frozen=True)
class NormalWindows:
    """What a signal learns from, in order of time."""

    sequences: Sequences
    settled: Sequences  # the same, as they are scored when lines of one time have lost their order
    age: Array  # for each window, how much of its group's history came before it, from 0 to 1
    recipe: Recipe


class Signal(Protocol):
    """A dataclass of plain data and arrays, which is how a model directory stores it."""

    resolution: ClassVar[float]
    """The least rise in score that can make a window e times rarer, however regular training was."""

    reads_order: ClassVar[bool]
    """If so, it is not asked about a window in which many new lines cannot be placed."""

    @classmethod
    def fit(cls, normal: NormalWindows, lexicon: Lexicon, progress: Progress) -> tuple[Self, Array]:
        """The signal, and each window's score when held out of training, or NaN if it never was."""

    def score(self, sequences: Sequences) -> Array:
        """Higher for a stranger window, and a function of that window alone."""

    def explain(self, sequences: Sequences, lexicon: Lexicon) -> list[Finding]:
        """A finding for each of these high-scoring windows."""
