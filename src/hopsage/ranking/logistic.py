"""Logistic regression, for the few weights that turn scores into chances."""

import numpy as np

from hopsage.arrays import Array, Mask


def fit_logistic(found: Array, positive: Mask, prior: Array, firmness: Array | float = 0.5) -> Array:
    """By damped Newton steps, drawn towards the `prior`."""
    weights, found = prior.astype(np.float64), found.astype(np.float64)
    for _ in range(50):
        chances = logistic(found @ weights)
        slope = found.T @ (chances - positive) + firmness * (weights - prior)
        bend = (found.T * (chances * (1 - chances))) @ found + firmness * np.eye(len(weights))
        step = np.linalg.solve(bend, slope)
        weights -= step / max(1.0, float(np.linalg.norm(step)))
    return weights


def logistic(odds: Array) -> Array:
    """From log-odds. It is float64, so that sure things do not all round to 1."""
    return np.asarray(1 / (1 + np.exp(-odds.astype(np.float64).clip(-500, 500))))
