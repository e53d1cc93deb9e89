"""A user is the pooled vectors of their history, not a trained parameter, so a new user works at once."""

import numpy as np

from hopsage.arrays import Floats
from hopsage.kernels.bags import sum_bags
from hopsage.sampling.block import Bags


def user_vectors(histories: Bags, vectors: Floats, taste: Floats | None) -> Floats:
    """[histories, width], of length 1, or 0 for an empty history. `taste` maps what a user had to what comes next."""
    pooled = np.empty((len(histories), vectors.shape[1]), np.float32)
    sum_bags(0, len(pooled), vectors, histories.offsets, histories.places, histories.weights, pooled, 0, False)
    queries: Floats = pooled if taste is None else pooled @ taste
    queries /= np.maximum(np.linalg.norm(queries, axis=1, keepdims=True), 1e-12)
    return queries
