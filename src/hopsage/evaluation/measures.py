"""Measures of lists, with their uncertainty. Ties never count in a method's favour."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Array, Ints, Mask
from hopsage.ranking.metrics import ndcgs
from hopsage.sampling.block import Bags

_Z = 1.96
_RESAMPLES = 100


@dataclass(frozen=True)
class Estimate:
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, error: float) -> Self:
        return cls(value, max(0.0, value - _Z * error), min(1.0, value + _Z * error))

    @classmethod
    def mean_of(cls, cases: Array) -> Self:
        """Wilson's interval, at the number of yes-or-no cases that would be as precise. It holds near 0 and 1 too."""
        mean, variance = float(cases.mean()), float(cases.var())
        count = len(cases) * (mean * (1 - mean) / variance if variance > 1e-12 else 1)
        centre, pull = mean + _Z**2 / (2 * count), 1 + _Z**2 / count
        reach = _Z * np.sqrt(max(mean * (1 - mean), 0) / count + _Z**2 / (4 * count**2))
        return cls(
            mean, float(np.clip((centre - reach) / pull, 0, mean)), float(np.clip((centre + reach) / pull, mean, 1))
        )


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
        for _ in range(_RESAMPLES)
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
