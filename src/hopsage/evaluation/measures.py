"""Measures of lists, with their uncertainty. Ties never count in a method's favour."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Array, Ints, Mask
from hopsage.evaluation.intervals import RESAMPLES, Estimate
from hopsage.ranking.metrics import ndcgs
from hopsage.sampling.block import Bags


def at_worst(lists: Bags, truth: Bags, depth: int) -> Bags:
    """Right answers go last among equal scores. Those that tie with the end of a list cut at `depth` are not found."""
    owners, hits = lists.owners, lists.within(truth)
    tied = lists.weights == lists.weights[lists.offsets[1:][owners] - 1]
    lost = hits & tied & (lists.sizes[owners] >= depth)
    runs = np.cumsum((lists.ranks == 0) | (lists.weights != np.roll(lists.weights, 1)))
    order = np.argsort(2 * runs + hits, kind="stable")
    return Bags(lists.offsets, lists.places[order], lists.weights[order]).where(~lost[order])


def accuracy(lists: Bags, truth: Bags, users: Ints, k: int, depth: int) -> dict[str, Estimate]:
    """Means over `users`. Each list needs a right answer. A reciprocal rank is that of its first, or else 0."""
    lists = at_worst(lists, truth, depth)
    hits, first = lists.within(truth), np.full(len(lists), np.inf)
    np.minimum.at(first, lists.owners[hits], lists.ranks[hits] + 1)
    cases = {
        "hit rate": (first <= k).astype(np.float64),
        "recall": np.bincount(lists.owners[hits & (lists.ranks < k)], minlength=len(lists)) / truth.sizes,
        "NDCG": ndcgs(lists.where(lists.ranks < k), truth, k),
        "MRR": 1 / first,
        "scaled MRR": 1 / np.ceil(first / 100),
    }
    _, owners, counts = np.unique(users, return_inverse=True, return_counts=True)
    return {name: Estimate.mean_of(np.bincount(owners, values) / counts) for name, values in cases.items()}


def coverage(lists: Bags, items: Mask, k: int) -> Estimate:
    """The share of `items` that are in the top k of some list. Its error is that of resampling the lists."""
    top, random = lists.where((lists.ranks < k) & items[lists.places]), np.random.default_rng(0)
    shown, top = top.reindexed()
    resampled = [
        np.count_nonzero(np.bincount(top.take(random.integers(len(top), size=len(top))).places))
        for _ in range(RESAMPLES)
    ]
    return Estimate.around(len(shown) / items.sum(), float(np.std(resampled) / items.sum()))


@dataclass(frozen=True)
class Spread:
    """How the cosines of random pairs of items are distributed. A wide, flat one tells more pairs apart."""

    shares: Array
    """In even bins from -1 to 1."""
    mean: float
    deviation: float
    kurtosis: float
    """3 for a normal distribution."""

    @classmethod
    def of(cls, cosines: Array) -> Self:
        gaps = cosines.astype(np.float64) - cosines.mean()
        variance, shares = float(np.mean(gaps**2)), np.histogram(cosines.clip(-1, 1), 80, (-1, 1))[0] / len(cosines)
        return cls(shares, float(cosines.mean()), variance**0.5, float(np.mean(gaps**4)) / max(variance**2, 1e-30))
