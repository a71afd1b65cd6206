"""Verdicts on profile alerts, as a logistic regression for each actor over the vectors of actions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from vobert_model.alerting.feedback import Entry
from vobert_model.alerting.profiles.acts import Actor
from vobert_model.columns import Array
from vobert_model.regression import logistic, regress

_PENALTY = 0.003  # on the square of the coefficients: so weak that one verdict settles its own actions


class Opinions:
    """There is no intercept, so a verdict says nothing of actions unlike those that it was about."""

    def __init__(self, entries: Iterable[Entry], vectors: Array, rows: Mapping[str, int]) -> None:
        examples: dict[Actor, list[tuple[int, bool]]] = defaultdict(list)
        for entry in entries:
            if entry.kind in ("benign", "confirmed") and (alert := entry.alert) and not entry.until:
                actor = ("", alert.host, alert.service) if alert.host else (alert.entity, "", "")
                for action in filter(rows.__contains__, alert.actions):
                    examples[actor].append((rows[action], entry.kind == "confirmed"))
        self._vectors = vectors
        self.coefficients = {
            actor: regress(
                vectors[[row for row, _ in own]].astype(float), np.array([bad for _, bad in own]), _PENALTY
            )
            for actor, own in examples.items()
        }

    def regard(self, actor: Actor, actions: Array) -> Array:
        """From 0 for an action like the benign ones, through 1, to 2 for one like the confirmed."""
        chances = logistic(self._vectors.take(actions, axis=0, mode="clip") @ self.coefficients[actor])
        regard: Array = (4 * chances - 1).clip(0, 2)
        return regard
