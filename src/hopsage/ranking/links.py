"""Scoring pairs of nodes: the vectors' cosine, weighed together with what the two neighbourhoods share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Floats, Ints, Mask
from hopsage.kernels.overlaps import overlaps
from hopsage.kernels.threads import spread
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags

_CHUNK = 1 << 12
_PRIOR = np.array([-2, 6, 2, 0, 0, 0, 0, 0, 0], np.float64)
"""The weights of `signals` before any evidence, which small graphs stay close to."""


@dataclass(frozen=True)
class LinkTrial:
    """Held-out links, and as many random pairs that no edge joins."""

    source: Ints
    target: Ints
    linked: Mask

    @classmethod
    def of(cls, adjacency: Adjacency, source: Ints, target: Ints, random: np.random.Generator) -> Self:
        first, second = random.integers(len(adjacency), size=(2, len(source)))
        apart = (first != second) & (shared_by(adjacency, first, second)[:, 0] == 0)
        linked = np.arange(len(source) + apart.sum()) < len(source)
        return cls(np.r_[source, first[apart]], np.r_[target, second[apart]], linked)

    def __bool__(self) -> bool:
        return bool(self.linked.any() and not self.linked.all())


def shared_by(adjacency: Adjacency, source: Ints, target: Ints) -> Floats:
    """[pairs, 3]: whether they are linked already, Adamic-Adar, and resource allocation."""
    out = np.empty((len(source), 3), np.float32)
    spread(overlaps, len(source), adjacency.links, source, target, out)
    return out


def cosines(vectors: Floats, taste: Floats | None, source: Ints, target: Ints) -> Floats:
    out = np.empty(len(source), np.float32)
    for part in (slice(start, start + _CHUNK) for start in range(0, len(source), _CHUNK)):
        queries = vectors[source[part]] if taste is None else user_vectors(Bags.each(source[part]), vectors, taste)
        out[part] = np.vecdot(queries, vectors[target[part]])
    return out


def signals(adjacency: Adjacency, cosine: Floats, source: Ints, target: Ints) -> Floats:
    """[pairs, signals]. A cosine says less about a node with few edges, so it is also given by degree."""
    _, adamic_adar, allocation = shared_by(adjacency, source, target).T
    first, second = (np.log1p(adjacency.degrees(end)) for end in (source, target))
    if not adjacency.directed:
        first, second = np.minimum(first, second), np.maximum(first, second)
    columns = np.log1p(adamic_adar), np.sqrt(allocation), first, second, first * second, cosine * first, cosine * second
    return np.stack([np.ones_like(cosine), cosine, *columns], axis=1, dtype=np.float32)


def fit_weights(found: Floats, linked: Mask) -> Array:
    """Logistic regression by damped Newton steps, drawn towards the prior."""
    weights, found64 = _PRIOR.copy(), found.astype(np.float64)
    for _ in range(50):
        chances = 0.5 + 0.5 * np.tanh(found64 @ weights / 2)
        slope = found64.T @ (chances - linked) + 0.5 * (weights - _PRIOR)
        bend = (found64.T * (chances * (1 - chances))) @ found64 + 0.5 * np.eye(len(weights))
        step = np.linalg.solve(bend, slope)
        weights -= step / max(1.0, float(np.linalg.norm(step)))
    return weights


def link_scores(found: Floats, weights: Array) -> Array:
    """From 0 to 1. They are float64, so that strong links do not all round to 1."""
    return np.asarray(1 / (1 + np.exp(-(found @ weights).clip(-500, 500))))
