"""How like a history each of some items is."""

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.primitives import prefetch


@kernel
def dense_likeness(vectors: Floats, probes: Floats, items: Ints, out: Floats) -> None:
    """Fill `out`, [queries, items, probes], with the dot products of each query's items and `probes`."""
    width = vectors.shape[1]
    for q in range(len(items)):
        for at in range(items.shape[1]):
            ahead = max(items[q, min(at + 2, items.shape[1] - 1)], 0) * width
            for c in range(0, width, 16):
                prefetch(vectors, ahead + c)
            vector = vectors[max(items[q, at], 0)]
            for p in range(probes.shape[1]):
                total, probe = np.float32(0), probes[q, p]
                for c in range(width):
                    total += probe[c] * vector[c]
                out[q, at, p] = total


@kernel
def sparse_likeness(
    starts: Ints,
    tokens: Ints,
    values: Floats,
    vocabulary: int,
    offsets: Ints,
    history: Ints,
    weights: Floats,
    items: Ints,
    out: Floats,
) -> None:
    """Add the same for rows of tokens. A query's probes are sums of its history's rows, by each column of `weights`."""
    probes = np.zeros((vocabulary, weights.shape[1]), np.float32)
    for q in range(len(items)):
        for pick in range(offsets[q], offsets[q + 1]):
            for entry in range(starts[history[pick]], starts[history[pick] + 1]):
                for p in range(weights.shape[1]):
                    probes[tokens[entry], p] += values[entry] * weights[pick, p]
        for at in range(items.shape[1]):
            item = max(items[q, at], 0)
            for entry in range(starts[item], starts[item + 1]):
                for p in range(weights.shape[1]):
                    out[q, at, p] += values[entry] * probes[tokens[entry], p]
        for pick in range(offsets[q], offsets[q + 1]):
            for entry in range(starts[history[pick]], starts[history[pick] + 1]):
                for p in range(weights.shape[1]):
                    probes[tokens[entry], p] = 0
