"""Logistic regression, which is too short to be worth the second that importing scikit-learn takes."""

import numpy as np

from vobert_model.columns import Array

_STEPS = 12  # of Newton's method


def regress(features: Array, labels: Array, penalty: float) -> Array:
    """The coefficients, with this `penalty` on half their squares. There is no intercept."""
    coefficients, ridge = np.zeros(features.shape[1]), penalty * np.eye(features.shape[1])
    for _ in range(_STEPS):
        chances = logistic(features @ coefficients)
        slope = features.T @ (chances - labels) + ridge @ coefficients
        coefficients -= np.linalg.solve(features.T * (chances * (1 - chances)) @ features + ridge, slope)
    return coefficients


def logistic(logits: Array) -> Array:
    chances: Array = (1 + np.tanh(logits / 2)) / 2
    return chances
