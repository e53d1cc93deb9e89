"""How good lists and scores are."""

import numpy as np

from hopsage.arrays import Array, Mask
from hopsage.sampling.block import Bags


def ndcgs(lists: Bags, truth: Bags, k: int) -> Array:
    """For each list, of up to `k` places. Each must have at least one right answer."""
    hits, depth = lists.within(truth), min(k, max(int(lists.sizes.max()), int(truth.sizes.max())))
    discounts = 1 / np.log2(np.arange(depth) + 2)
    gains = np.bincount(lists.owners[hits], discounts[lists.ranks[hits]], len(lists))
    return np.asarray(gains / np.cumsum(discounts)[np.minimum(truth.sizes, depth) - 1])


def ndcg(lists: Bags, truth: Bags, k: int) -> float:
    return float(ndcgs(lists, truth, k).mean())


def auc(scores: Array, positive: Mask) -> float:
    """The chance that a positive scores above a negative. A tie counts half."""
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.sum() / (2 * len(negatives) * len(positives))) if 0 < len(positives) < len(scores) else 0.5


def average_precision(scores: Array, positive: Mask, negative_weight: float = 1) -> float:
    """The mean precision at each positive. Equal scores share a threshold. A sampled negative may stand for several."""
    negatives, positives = np.sort(scores[~positive]), np.sort(scores[positive])
    found, wrong = (len(ranked) - np.searchsorted(ranked, positives) for ranked in (positives, negatives))
    return float(np.mean(found / (found + negative_weight * wrong))) if len(positives) else 0.0
