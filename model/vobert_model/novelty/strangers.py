"""Lines that training never saw: how grave each is, and which known line it may be a rewording of."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from vobert_model.columns import Array
from vobert_model.events import Level
from vobert_model.kinds.kind import Utterance, arity, preamble, words
from vobert_model.kinds.lexicon import Lexicon
from vobert_model.lines import Outcome

_CANDIDATES, _GUESSES = 6, 24
_SAME = 0.75  # the cosine from which a line is a variant of a known one, however rare that is
_ROUTINE = 0.005  # of a service's windows
_EVERYDAY = 0.1  # the same
_MILD = 2  # log odds, up to which wording is often misjudged


@dataclass(frozen=True)
class Stranger:
    severity: float
    fits: dict[int, float] = field(default_factory=dict)  # known kinds that it may stand in for, best first
    guesses: Sequence[int] = ()  # everyday kinds that it is unlike, but could have replaced all the same
    variant: bool = False  # so like a known kind, and no graver, that it is no news beside that kind either


def routinely_fails(lexicon: Lexicon, service: str, level: int, outcome: int) -> bool:
    """Whether lines with such fields are everyday in `service`, so that a new one may be a rewording."""
    shares = lexicon.shares(service)[_as_grave(lexicon, level, outcome) & ~lexicon.suspect]
    return bool(shares.max(initial=0) >= _ROUTINE)


def meet(lexicon: Lexicon, eligible: Array, line: Utterance, embedding: Array, severity: float) -> Stranger:
    """Compare a new line with the `eligible` known kinds.

    Likeness alone cannot part rewordings from anomalies. But a release is far likelier to be noticed in a
    common line than in a rare one, so the commoner a kind, the less like it a stand-in need be.
    """
    likeness = lexicon.vectors @ embedding
    shares = lexicon.shares(line.service) * (lexicon.fields[:, 0] == line.kind.level)
    rarity = -np.log10(shares + 1e-9)
    strict = (0.15 + 0.35 * rarity).clip(0.3, _SAME)
    if opening := preamble(line.kind.template):  # another reason after the same words is another failure
        strict[lexicon.preambles == opening] = _SAME
    # Standing in excuses a failure. A harmless line is only tried in a place, and so can hide little.
    lenient = (0.2 + 0.12 * rarity).clip(max=0.5)
    peers = eligible & _as_grave(lexicon, line.kind.level, line.kind.outcome)
    allowed = peers & ((severity <= 0) | (lexicon.severity > min(severity - 2, 0)))
    if severity > 0 and not "".join(words(line.kind.template)).isascii():
        # To an English encoder, all text in one other script is alike. So the spelling must agree too.
        nearest = np.argsort(-likeness * allowed, kind="stable")[: 3 * _CANDIDATES].tolist()
        alike = [row for row in nearest if _spelled_alike(line.kind.template, lexicon.kinds[row].template)]
        allowed &= np.isin(np.arange(len(lexicon)), alike)
    fit = np.where(allowed, likeness - (strict if severity > 0 else lenient), 0)
    fits = {kind: round(float(fit[kind]), 3) for kind in _highest(fit, _CANDIDATES)}
    is_mild = severity <= 0 or (severity <= _MILD and line.service in lexicon.repertoires)
    akin = allowed & (likeness > lenient) | peers & _twins(lexicon, line)
    possible = peers if is_mild else akin & (strict < _SAME)
    guess = (shares + likeness) * (possible & (fit <= 0) & (shares >= _EVERYDAY))
    variant = bool((allowed & (likeness >= _SAME)).any())
    return Stranger(severity, fits, array("i", _highest(guess, _GUESSES)), variant)


def _twins(lexicon: Lexicon, line: Utterance) -> Array:
    """The known failures that a warning may be in any words, since it holds as many values, and several."""
    values = arity(line.kind.template)
    applies = line.kind.level == Level.WARNING and values > 1 and line.service in lexicon.repertoires
    twins: Array = applies & (lexicon.arities == values) & (lexicon.severity > 0)
    return twins


def _highest(fits: Array, most: int) -> list[int]:
    """The kinds with the highest fits above zero, best first."""
    kinds = np.flatnonzero(fits > 0)
    highest: list[int] = kinds[np.argsort(-fits[kinds], kind="stable")[:most]].tolist()
    return highest


def _as_grave(lexicon: Lexicon, level: int, outcome: int) -> Array:
    """Which known kinds have fields at least as grave as these."""
    levels, outcomes = lexicon.fields.clip([Level.INFO, Outcome.SUCCESS]).T
    grave: Array = (levels >= level) & (outcomes >= outcome)
    return grave


def _spelled_alike(*templates: str) -> bool:
    """Whether two templates have half of their pairs of letters in common."""
    one, other = ({*pairwise(" ".join(words(template)))} for template in templates)
    return 4 * len(one & other) >= len(one) + len(other)
