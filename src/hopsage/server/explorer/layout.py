"""Vectors laid out on a plane, so that those which are near each other stay so."""

import numpy as np

from hopsage.arrays import Floats
from hopsage.kernels.layout import layout_gradient, push_apart

_NEAR, _STEPS, _EARLY_STEPS, _PUSHES = 40, 400, 100, 40


def laid_out(vectors: Floats) -> Floats:
    """[n, 2] from 0 to 1, by t-SNE. Affinities fall with rank, which spares the search for each point's bandwidth."""
    count = len(vectors)
    if count < 2:
        return np.full((count, 2), 0.5, np.float32)
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    near = np.argsort(-cosines, axis=1)[:, : min(_NEAR, count - 1)].copy()
    weights = 1 / (3 + np.arange(near.shape[1], dtype=np.float32))
    affinities = np.tile(weights / (2 * count * weights.sum()), (count, 1)).astype(np.float32)

    points = np.random.default_rng(0).standard_normal((2, count), np.float32) * 1e-3
    gradient, velocity, rate = np.empty_like(points), np.zeros_like(points), count / 8
    for step in range(_STEPS):
        layout_gradient(points, near, affinities * (8 if step < _EARLY_STEPS else 1), gradient)
        velocity = 0.8 * velocity - rate * gradient
        points += velocity
    points = _stretched(points)
    for _ in range(_PUSHES):  # a tight cluster would otherwise hide its points behind each other
        push_apart(points, 0.52 / count**0.5)
    return _stretched(points).T


def _stretched(points: Floats) -> Floats:
    points = points - points.min(1, keepdims=True)
    return np.asarray(points / points.max(1, keepdims=True).clip(1e-9))
