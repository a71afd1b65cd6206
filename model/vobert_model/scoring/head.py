"""The classifier. Each judged template has a weight, which shifts the log odds of the lines that are like it.

A line that is like none is not shifted at all, and so is judged just as it would be with no labels.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from vobert_model.columns import Array
from vobert_model.kinds.lexicon import Lexicon

SURE = 1.5
"""The least shift that overrules the detector."""

_PER_CALM = 0.75  # the further shift that it takes to accuse a line, for each unit of calm wording
_EVERYDAY = 0.1  # of a service's windows: a commoner line is never an incident by itself


class Example(NamedTuple):
    """A window that somebody has judged. If it is `bad`, then at least one of its lines is."""

    bad: bool
    lines: dict[str, float]  # the templates that could be to blame, with their log odds before any labels
    owner: str | None = None  # where a benign verdict holds; None for everywhere
    explained: bool = False  # another signal found fault too, so it may be that no line is to blame
    windows: float = 1  # that it stands for


class Anchor(NamedTuple):
    """A template as it was judged."""

    template: str
    bad: bool
    owner: str | None


@dataclass(frozen=True)
class Head:
    anchors: list[Anchor]
    embeddings: Array
    reach: Array  # the cosine at which each ceases to count
    weights: Array  # above zero for the anchors that are bad, and below it for the rest
    labelled: list[Example]  # those from a labels file, which retraining has no other way to know


def doubt(severity: float) -> float:
    """The shift that it takes to accuse a line that training did not show to be normal."""
    return SURE - _PER_CALM * min(severity, 0)


def accusable(lexicon: Lexicon) -> dict[int, float]:
    """The normal kinds that labels can accuse, each with the shift that it takes.

    A verdict names only a template. Of one that comes with several levels or outcomes, it means the failures.
    """
    forms = Counter(kind.template for kind in lexicon.kinds)
    rare = (lexicon.highest_shares <= _EVERYDAY) & ~lexicon.suspect
    return {
        number: SURE + doubt(severity)
        for number, (kind, severity) in enumerate(zip(lexicon.kinds, lexicon.severity.tolist(), strict=True))
        if rare[number] and (severity > 0 or forms[kind.template] == 1)
    }
