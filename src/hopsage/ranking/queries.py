"""A user is the pooled vectors of their history, not a trained parameter, so a new user works at once."""

import numpy as np

from hopsage.arrays import Floats
from hopsage.kernels.bags import sum_bags
from hopsage.sampling.block import Bags


def pooled(bags: Bags, table: Floats) -> Floats:
    """[bags, width]: each bag's weighted sum of the table's rows."""
    sums = np.empty((len(bags), table.shape[1]), np.float32)
    sum_bags(0, len(sums), table, bags.offsets, bags.places, bags.weights, sums, 0, False)
    return sums


def user_vectors(histories: Bags, vectors: Floats, taste: Floats | None) -> Floats:
    """[histories, width], of length 1, or 0 for an empty history. `taste` maps what a user had to what comes next."""
    return unit(pooled(histories, vectors) if taste is None else pooled(histories, vectors) @ taste)


def unit(rows: Floats) -> Floats:
    """Scaled in place to length 1. A row of zeros stays so."""
    rows /= np.sqrt(np.vecdot(rows, rows)).clip(1e-12)[:, None]
    return rows
