"""Scoring pairs of nodes: the vectors' cosine, weighed together with what the two neighbourhoods share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Floats, Ints, Mask
from hopsage.kernels.overlaps import overlaps
from hopsage.kernels.threads import spread
from hopsage.ranking.logistic import fit_logistic, logistic
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.scope import Scope

_CHUNK = 1 << 12
_PRIOR = np.array([-2, 6, 2, 0, 0, 0, 0, 0, 0], np.float64)
"""The weights of `signals` before any evidence, which small graphs stay close to."""


@dataclass(frozen=True)
class LinkTrial:
    """Held-out links, and as many random pairs of the same types that no edge joins."""

    relation: Ints
    source: Ints
    target: Ints
    linked: Mask

    @classmethod
    def of(
        cls, adjacency: Adjacency, scope: Scope, links: tuple[Ints, Ints, Ints], random: np.random.Generator
    ) -> Self:
        relation, source, target = links
        first = scope.others_like(source, random)
        second = scope.others_like(target, random)
        apart = (first != second) & (shared_by(adjacency, first, second)[:, 0] == 0)
        linked = np.arange(len(source) + apart.sum()) < len(source)
        return cls(np.r_[relation, relation[apart]], np.r_[source, first[apart]], np.r_[target, second[apart]], linked)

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


def affinities(vectors: Floats, taste: Floats | None, source: Ints, target: Ints, *, symmetric: bool) -> Floats:
    """Cosines, which for a `symmetric` relation are the same from both ends."""
    forward = cosines(vectors, taste, source, target)
    return (forward + cosines(vectors, taste, target, source)) / 2 if symmetric and taste is not None else forward


def signals(adjacency: Adjacency, cosine: Floats, source: Ints, target: Ints, *, symmetric: bool) -> Floats:
    """[pairs, signals]. A cosine says less about a node with few edges, so it is also given by degree."""
    _, adamic_adar, allocation = shared_by(adjacency, source, target).T
    first, second = (np.log1p(adjacency.degrees(end)) for end in (source, target))
    if symmetric:
        first, second = np.minimum(first, second), np.maximum(first, second)
    columns = np.log1p(adamic_adar), np.sqrt(allocation), first, second, first * second, cosine * first, cosine * second
    return np.stack([np.ones_like(cosine), cosine, *columns], axis=1, dtype=np.float32)


def fit_weights(found: Floats, linked: Mask) -> Array:
    return fit_logistic(found, linked, _PRIOR)


def link_scores(found: Floats, weights: Array) -> Array:
    return logistic(found @ weights)
