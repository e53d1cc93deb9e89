"""How good lists are."""

import numpy as np

from hopsage.sampling.block import Bags


def ndcg(lists: Bags, truth: Bags, k: int) -> float:
    """The mean over lists of up to `k` places. Each must have at least one right answer."""
    size = 1 + max(lists.places.max(initial=0), truth.places.max())
    hits = np.isin(lists.owners * size + lists.places, truth.owners * size + truth.places)
    discounts = 1 / np.log2(np.arange(k) + 2)
    gains = np.bincount(lists.owners[hits], discounts[lists.ranks[hits]], len(lists))
    return float(np.mean(gains / np.cumsum(discounts)[np.minimum(truth.sizes, k) - 1]))
