"""Lines that training never saw: how grave each is, and which known line it may be a rewording of."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from vobert_model.columns import Array
from vobert_model.events import Level
from vobert_model.kinds.kind import Utterance, preamble, words
from vobert_model.kinds.lexicon import Lexicon
from vobert_model.lines import Outcome

_CANDIDATES = 6
_SAME = 0.75  # the cosine from which a line is a variant of a known one, however rare that is
SURE = 0.4  # a fit so good that the line must be a rewording
_ROUTINE = 0.005  # of a service's windows
_MAX_READINGS = 8


@dataclass(frozen=True)
class Stranger:
    severity: float
    fits: dict[int, float] = field(default_factory=dict)  # known kinds that it may stand in for, best first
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
    rarity = -np.log10(lexicon.shares(line.service) * (lexicon.fields[:, 0] == line.kind.level) + 1e-9)
    strict = (0.15 + 0.35 * rarity).clip(0.3, _SAME)
    if opening := preamble(line.kind.template):  # another reason after the same words is another failure
        strict[lexicon.preambles == opening] = _SAME
    # Standing in excuses a failure. A harmless line is only tried in a place, and so can hide nothing.
    bar = strict if severity > 0 else (0.2 + 0.12 * rarity).clip(max=0.5)
    allowed = (
        eligible
        & _as_grave(lexicon, line.kind.level, line.kind.outcome)
        & ((severity <= 0) | (lexicon.severity > min(severity - 2, 0)))
    )
    if severity > 0 and not "".join(words(line.kind.template)).isascii():
        # To an English encoder, all text in one other script is alike. So the spelling must agree too.
        nearest = np.argsort(-likeness * allowed, kind="stable")[: 3 * _CANDIDATES].tolist()
        alike = [row for row in nearest if _spelled_alike(line.kind.template, lexicon.kinds[row].template)]
        allowed &= np.isin(np.arange(len(lexicon)), alike)
    fit = np.where(allowed, likeness - bar, 0)
    best = np.flatnonzero(fit > 0)
    best = best[np.argsort(-fit[best], kind="stable")[:_CANDIDATES]]
    fits = dict(zip(best.tolist(), fit[best].round(3).tolist(), strict=True))
    return Stranger(severity, fits, bool((allowed & (likeness >= _SAME)).any()))


def readings(strangers: Mapping[int, Stranger], present: Container[int]) -> Iterator[dict[int, int]]:
    """Ways to read a window's new lines as known kinds, likeliest first. A line with no entry is an addition.

    A release replaces a line, so first each stands in for a different kind that is not `present`.
    """
    pairs = {(new, kind): fit for new, each in strangers.items() for kind, fit in each.fits.items()}
    vacant = {pair: fit for pair, fit in pairs.items() if pair[1] not in present}
    best = _match(vacant)
    yield best
    # During a rollout, both wordings appear.
    yield {new: next(iter(each.fits)) for new, each in strangers.items() if each.fits}
    yield {new: kind for new, kind in best.items() if vacant[new, kind] >= SURE}
    for doubt in sorted(best.items(), key=vacant.__getitem__)[:_MAX_READINGS]:
        other = _match({pair: fit for pair, fit in vacant.items() if pair != doubt})
        # A far worse match could excuse two lines that have really changed places.
        if sum(map(vacant.__getitem__, other.items())) >= sum(map(vacant.__getitem__, best.items())) - SURE:
            yield other


def _as_grave(lexicon: Lexicon, level: int, outcome: int) -> Array:
    """Which known kinds have fields at least as grave as these."""
    levels, outcomes = lexicon.fields.clip([Level.INFO, Outcome.SUCCESS]).T
    grave: Array = (levels >= level) & (outcomes >= outcome)
    return grave


def _spelled_alike(*templates: str) -> bool:
    """Whether two templates have half of their pairs of letters in common."""
    one, other = ({*pairwise(" ".join(words(template)))} for template in templates)
    return 4 * len(one & other) >= len(one) + len(other)


def _match(fits: Mapping[tuple[int, int], float]) -> dict[int, int]:
    """The pairs, no two with a side in common, that fit best in all."""
    sides = [list(dict.fromkeys(pair[side] for pair in fits)) for side in (0, 1)]
    if len(sides[0]) <= 1:
        return dict([max(fits, key=fits.__getitem__)] if fits else [])
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    rows, columns = ({key: at for at, key in enumerate(side)} for side in sides)
    table = np.zeros((len(rows), len(columns)))
    for (new, kind), fit in fits.items():
        table[rows[new], columns[kind]] = fit
    chosen = zip(*linear_sum_assignment(table, maximize=True), strict=True)
    return {sides[0][row]: sides[1][column] for row, column in chosen if table[row, column]}
