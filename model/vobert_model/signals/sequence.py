"""The sequence signal: how badly a window's worst-placed line fits between its neighbours."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from vobert_model.columns import Array
from vobert_model.events import Level
from vobert_model.kinds.lexicon import Lexicon
from vobert_model.kinds.sequences import Sequences
from vobert_model.lines import Outcome
from vobert_model.network.batches import END, Tokens
from vobert_model.network.learning import features, learn
from vobert_model.network.predictor import Predictor
from vobert_model.network.vobert import Shape
from vobert_model.recipe import Recipe
from vobert_model.signals.protocol import Finding, NormalWindows, Progress

_FAMILIAR = 15  # windows that must have shown a kind before its place is judged
_TIED = 0.05  # of a group's windows


@dataclass(frozen=True)
class SequenceSignal:
    shape: Shape
    weights: dict[str, Array]
    features: Array  # float16: a row for each kind, then for each mark
    seen: Array  # for each of those, the windows that the network learned it from
    written: list[Array]  # for each group, its kinds
    knows_ties: Array  # for each group: it learned how lines of one time read once they are sorted
    resolution: ClassVar[float] = 2.2
    reads_order: ClassVar[bool] = True

    @classmethod
    def fit(cls, normal: NormalWindows, lexicon: Lexicon, progress: Progress) -> tuple[Self, Array]:
        held = normal.age % 0.5 >= 0.4  # a stretch from the middle of the history, and its end
        held[normal.age.argmax()] = True
        orders = normal.sequences, normal.settled
        both = Sequences.concat([each[np.flatnonzero(~held)] for each in orders])
        like: dict[object, int] = {}
        first, frequency = np.unique(
            [like.setdefault(key, row) for row, key in enumerate(both.fingerprints())], return_counts=True
        )
        table = _features(lexicon, normal.recipe)
        shape = Shape(table.shape[1], round(Shape.width * normal.recipe.scale))
        weights = learn(
            shape,
            table,
            _tokens(both[first]),
            frequency,
            both.group[first],
            lambda done: progress("Training the network", done),
        )
        seen = np.bincount(both.bags()[1], minlength=len(table)) // 2
        seen[END] = both.whole.sum() // 2
        group = normal.settled.group
        knows_ties = np.bincount(group, normal.settled.tied) >= _TIED * np.bincount(group)
        written = [
            np.unique(normal.settled[np.flatnonzero(group == n)].kinds) for n in range(len(knows_ties))
        ]
        signal, scores = cls(shape, weights, table, seen, written, knows_ties), np.full(len(held), np.nan)
        scores[held] = np.maximum(*(signal.score(each[np.flatnonzero(held)]) for each in orders))
        return signal, scores

    def score(self, sequences: Sequences) -> Array:
        tokens = _tokens(sequences)
        worst = np.maximum.reduceat(self._surprise(tokens), tokens.starts).astype(float).round(3)
        return np.where(sequences.tied & ~self.knows_ties[sequences.group], 0, worst)

    def explain(self, sequences: Sequences, lexicon: Lexicon) -> list[Finding]:
        tokens = _tokens(sequences)
        # A misplaced line can make the session's end surprising too, and is then the better account.
        surprise = self._surprise(tokens).clip(0) * np.where(tokens.values == END, 0.5, 1)
        spans = [slice(start + 1, start + n) for start, n in zip(tokens.starts, tokens.lengths, strict=True)]
        places = np.array([span.start + surprise[span].argmax() for span in spans])
        findings = {}
        for group in np.unique(sequences.group).tolist():
            own, possible = np.flatnonzero(sequences.group == group), np.append(self.written[group], END)
            likeliest = self._predictor.likeliest(tokens, places[own], possible, self.seen[possible])
            for index, likely in zip(own.tolist(), likeliest.tolist(), strict=True):
                findings[index] = _finding(
                    tokens.values[spans[index]], surprise[spans[index]], likely, lexicon
                )
        return [findings[index] for index in range(len(spans))]

    def _surprise(self, tokens: Tokens) -> Array:
        return np.where(self.seen[tokens.values] < _FAMILIAR, 0, self._predictor.surprise(tokens))

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.shape, self.weights, self.features)


def _tokens(sequences: Sequences) -> Tokens:
    return Tokens.of(sequences.kinds, sequences.lengths, sequences.whole)


def _features(lexicon: Lexicon, recipe: Recipe) -> Array:
    level, outcome = lexicon.fields.T
    fields = np.hstack([np.eye(len(Level))[level], np.eye(len(Outcome))[outcome]])
    vectors = (
        lexicon.vectors if recipe.semantics else np.random.default_rng(0).normal(size=lexicon.vectors.shape)
    )
    return features(vectors, recipe.fields * fields)


def _finding(values: Array, surprise: Array, likely: list[int], lexicon: Lexicon) -> Finding:
    """What is wrong with one window's tokens, given those that were `likely` in place of the worst."""
    worst = int(surprise.argmax())
    found, blame = values[worst], surprise / max(surprise[worst], 1)
    near = slice(max(0, worst - 2), worst + 3)  # shown with it, so that its place can be seen
    blame[near] = blame[near].clip(0.1)
    others = [token for token in likely if token != found]
    if found == END:
        blame[-2] = 1
        cause = lexicon.kinds[min(others or values[:1], key=values.__contains__)].template
        reason = f'missing step: the session ended before "{cause}"'
    else:
        cause = lexicon.kinds[found].template
        wanted = (
            f'"{lexicon.kinds[others[0]].template}"' if others and others[0] >= 0 else "the session's end"
        )
        reason = f'step out of order: "{cause}" came where {wanted} was expected'
    return Finding({cause: reason}, 0.95 * blame[values != END])
