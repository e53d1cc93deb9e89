"""How good lists and scores are."""

import numpy as np

from hopsage.arrays import Array, Mask
from hopsage.sampling.block import Bags


def ndcg(lists: Bags, truth: Bags, k: int) -> float:
    """The mean over lists of up to `k` places. Each must have at least one right answer."""
    size = 1 + max(lists.places.max(initial=0), truth.places.max())
    hits = np.isin(lists.owners * size + lists.places, truth.owners * size + truth.places)
    discounts = 1 / np.log2(np.arange(k) + 2)
    gains = np.bincount(lists.owners[hits], discounts[lists.ranks[hits]], len(lists))
    return float(np.mean(gains / np.cumsum(discounts)[np.minimum(truth.sizes, k) - 1]))


def auc(scores: Array, positive: Mask) -> float:
    """The chance that a positive scores above a negative. A tie counts half."""
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.sum() / (2 * len(negatives) * len(positives))) if 0 < len(positives) < len(scores) else 0.5
