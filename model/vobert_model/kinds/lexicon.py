"""The kinds of line that training saw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vobert_model.columns import Array, objects
from vobert_model.kinds.kind import Kind, arity, preamble

UNIVERSAL = 0.98
"""The share of sessions from which a kind of line is a step that each must take."""


@dataclass(frozen=True)
class Repertoire:
    """What one service writes."""

    kinds: Array
    shares: Array  # of its windows that hold each of those kinds


@dataclass(frozen=True)
class Lexicon:
    """A row for each kind. Its number is how sequences name it."""

    kinds: list[Kind]
    embeddings: Array  # float16
    severity: Array
    suspect: Array  # bool: a rare failure, which training saw but does not take for normal
    repertoires: dict[str, Repertoire]

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def numbers(self) -> dict[Kind, int]:
        return {kind: number for number, kind in enumerate(self.kinds)}

    @cached_property
    def suspects(self) -> set[int]:
        return set(np.flatnonzero(self.suspect).tolist())

    @cached_property
    def vectors(self) -> Array:
        return self.embeddings.astype(np.float32)

    @cached_property
    def fields(self) -> Array:
        """Each kind's level and outcome."""
        return np.array([kind[1:] for kind in self.kinds], np.int64)

    @cached_property
    def preambles(self) -> Array:
        return objects([preamble(kind.template) for kind in self.kinds])

    @cached_property
    def arities(self) -> Array:
        return np.array([arity(kind.template) for kind in self.kinds])

    def shares(self, service: str) -> Array:
        """How common each kind is in `service` or, if that is new, in the service where it is commonest."""
        if service not in self.repertoires:
            return self.highest_shares
        shares = np.zeros(len(self), np.float32)
        shares[self.repertoires[service].kinds] = self.repertoires[service].shares
        return shares

    def steps(self, service: str) -> frozenset[int]:
        """The kinds that nearly all of a service's windows hold."""
        return frozenset(np.flatnonzero(self.shares(service) >= UNIVERSAL).tolist())

    @cached_property
    def highest_shares(self) -> Array:
        shares = np.zeros(len(self), np.float32)
        for repertoire in self.repertoires.values():
            np.maximum.at(shares, repertoire.kinds, repertoire.shares)
        return shares
