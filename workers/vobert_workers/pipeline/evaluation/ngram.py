"""A trigram model of templates: the plain baseline that a sequence model has to beat."""

from collections.abc import Sequence

import numpy as np

from vobert_model.columns import Array, Coded

_ORDER = 3
_START, _UNSEEN = 0, 1


class Trigrams:
    """Scores a line by its surprise after the two before it. Like vobert, it sees no labels."""

    def __init__(self, examples: Sequence[Sequence[str]], false_alert_rate: float) -> None:
        """A fifth of the `examples` is held out, to set the threshold."""
        templates = Coded.of([template for window in examples for template in window])
        self._numbers = {template: number for number, template in enumerate(templates.values, _UNSEEN + 1)}
        self._base = len(self._numbers) + _UNSEEN + 1
        lengths = np.array([len(window) for window in examples if window])
        held = np.arange(len(lengths)) % 5 == 4
        fitted = np.repeat(~held, lengths)
        self._counts = [
            [np.unique(keys, return_counts=True) for keys in pair]
            for pair in self._keys(templates[fitted], lengths[~held])
        ]
        surprise = self.surprise(templates, lengths)
        highest = np.maximum.reduceat(surprise, np.cumsum(lengths) - lengths)[held]
        self.threshold = np.quantile(highest, 1 - false_alert_rate, method="higher") if held.any() else np.inf

    def surprise(self, templates: Coded, lengths: Array) -> Array:
        """For each line, minus the log of its chance. Each order is smoothed by the one below."""
        chance = np.full(len(templates), 1 / self._base)
        for pair, counted in zip(self._keys(templates, lengths), self._counts, strict=True):
            contexts, grams = map(_count, pair, counted)
            chance = (grams + chance) / (contexts + 1)
        surprise: Array = -np.log(chance)
        return surprise

    def _keys(self, templates: Coded, lengths: Array) -> list[tuple[Array, Array]]:
        """For each order, a number for each line's context, and one for the line in that context."""
        lines = templates.lookup(lambda template: self._numbers.get(template, _UNSEEN), np.int64)
        place = np.arange(len(lines)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        contexts = [np.zeros_like(lines)]
        for back in range(1, _ORDER):
            contexts.append(contexts[-1] * self._base + np.where(place < back, _START, np.roll(lines, back)))
        return [(context, context * self._base + lines) for context in contexts]


def _count(keys: Array, counted: tuple[Array, Array]) -> Array:
    known, counts = counted
    nearest = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[nearest] == keys, counts[nearest], 0)
