"""The recommender's default convolution. It has no weights to train, and runs after training.

A layer that trains along with id vectors gains nothing: the ids have seen every training pair, learn to undo the
layer, and its weights drift to zero. Held fixed and applied afterwards, it adds what neighbours know. Items are
neighbours through their features as well as their users, so it also reaches items with no interactions.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hopsage import spill
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Floats, Ints, Mask
from hopsage.kernels.threads import spread_products, using_threads
from hopsage.presets import LARGE_CATALOGUE
from hopsage.ranking.content import Content
from hopsage.ranking.queries import pooled, unit
from hopsage.sampling.block import Bags, Block
from hopsage.sampling.neighborhoods import Neighborhoods, sources_of
from hopsage.sampling.samplers import Sampler, final_key, sampler_for
from hopsage.search.allowed import Allowed, Eligible
from hopsage.settings import Settings

_WALKED, _ALIKE = 0.6, 0.3
"""The weights of an item's walk neighbours together, and of its feature neighbours, where its own vector has 1."""
_ALIKE_IF_NEW = 1.7
"""What the second gains for an item with no interactions. It fades with the first few."""
_LENDERS, _LENDERS_IF_LARGE = 20_000, 4000
"""Feature neighbours come from this many of the most popular items, so that the search grows only linearly."""
_CHUNK = 2048


@dataclass(frozen=True)
class Kin:
    """A sampler of both kinds of neighbour, whose weights are the layer's."""

    walks: Sampler
    content: Content
    lenders: Eligible

    def __call__(self, adjacency: Adjacency, rows: Ints, fanout: int, key: int) -> Bags:
        walked = self.walks(adjacency, rows, fanout, key)
        closeness = walked.weights**2 / adjacency.degrees(walked.places).clip(1) ** 0.25  # any walk meets a best-seller
        walked = _weighed(walked, closeness, np.full(len(rows), _WALKED))
        if not self.content:
            return walked
        alike = self.content.nearest(Bags.each(rows), fanout, Allowed(Bags.each(rows), self.lenders))
        totals = _ALIKE + _ALIKE_IF_NEW / (1 + adjacency.degrees(rows)) ** 2
        return walked.beside(_weighed(alike, alike.weights**3, totals))


def lenders_of(degrees: Ints, items: int | None = None) -> Mask:
    """`items` is the size of the catalogue, if the degrees are of only some."""
    count = _LENDERS if (items or len(degrees)) < LARGE_CATALOGUE else _LENDERS_IF_LARGE
    lenders = np.zeros(len(degrees), np.bool_)
    lenders[np.argsort(-degrees, kind="stable")[:count]] = True
    return np.asarray(lenders & (degrees > 0))


def neighborhoods_for(adjacency: Adjacency, content: Content, lenders: Mask, settings: Settings) -> Neighborhoods:
    """Those that a recommender's vectors are pooled from, in any form."""
    walks = sampler_for(settings, stride=2)
    sampler = Kin(walks, content, Eligible(lenders)) if settings.form == "late" else walks
    return Neighborhoods(adjacency, sampler, settings.fanouts, final_key(settings))


def convolved(vectors: Floats, adjacency: Adjacency, content: Content, settings: Settings) -> Floats:
    """Every item's, from the network's. In other forms the network has done the layers itself."""
    if settings.form != "late":
        return vectors
    lenders = lenders_of(adjacency.degrees(np.arange(len(vectors))))
    neighborhoods = neighborhoods_for(adjacency, content, lenders, settings)
    for hop in reversed(range(len(settings.fanouts))):
        before, vectors = vectors, spill.empty(vectors.shape, np.float32)
        spread_products(partial(_convolve, before, neighborhoods, hop, vectors), len(vectors), _CHUNK)
    return vectors


def convolved_rows(rows: Ints, vectors_of: Callable[[Ints], Floats], neighborhoods: Neighborhoods) -> Floats:
    """The same for some rows, from the network's vectors of their neighbourhoods alone."""
    blocks = neighborhoods.blocks(rows) if isinstance(neighborhoods.sampler, Kin) else []
    sources = sources_of(blocks, rows)
    vectors = vectors_of(sources)
    for block in blocks:
        vectors = late_layer(vectors, block)
    return vectors


def finished(
    own: Floats, taste: Floats | None, adjacency: Adjacency, content: Content, settings: Settings
) -> tuple[Floats, Floats | None]:
    """The vectors and the taste to serve with, from the network's."""
    after = convolved(own, adjacency, content, settings)
    degrees = adjacency.degrees(np.arange(len(own)))
    if taste is None or after is own or not degrees.any():
        return after, taste
    return after, adjusted_taste(taste, own, after, degrees)


def adjusted_taste(taste: Floats, before: Floats, after: Floats, degrees: Ints) -> Floats:
    """The layer makes all vectors more alike. A user's history would get that twice, so its linear part is undone."""
    some = slice(None, None, 1 + len(degrees) // 100_000)
    weighted = (after[some] * np.sqrt(degrees[some], dtype=np.float32)[:, None]).T
    gram = weighted @ after[some]
    ridge = 1e-3 * gram.diagonal().mean() * np.eye(len(gram))
    return np.asarray(np.linalg.solve(gram + ridge, weighted @ before[some] + ridge) @ taste, np.float32)


def late_layer(vectors: Floats, block: Block) -> Floats:
    return unit(pooled(block.own.beside(block.neighbors), vectors))


def _convolve(before: Floats, neighborhoods: Neighborhoods, hop: int, after: Floats, lo: int, hi: int) -> None:
    with using_threads(1):
        after[lo:hi] = late_layer(before, neighborhoods.block(np.arange(lo, hi), hop))


def _weighed(bags: Bags, closeness: Array, totals: Array) -> Bags:
    """Each bag's total, shared among those of its neighbours that are close at all."""
    weights = bags.shares(closeness.clip(0)) * np.repeat(totals.astype(np.float32), bags.sizes)
    return replace(bags, weights=weights).where(weights > 0)
