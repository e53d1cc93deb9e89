"""The recommender's batches: examples, then negatives, then blocks, then inputs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats, Ints
from hopsage.nn.encoder import Inputs
from hopsage.sampling.block import Bags, Block
from hopsage.sampling.examples import Examples
from hopsage.sampling.histories import Histories
from hopsage.sampling.keys import generator, subkey
from hopsage.sampling.negatives import HardNegatives, SharedNegatives
from hopsage.sampling.neighborhoods import Neighborhoods
from hopsage.sampling.samplers import sampler_for
from hopsage.settings import Settings

_ROUND_SHARE = 0.25
_TARGETS = 4
_EPOCH_STEPS = (25, 1000)


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    blocks: list[Block]
    vectors: Bags
    """From the network's output: queries, then for each view its picks [examples, targets + hard] and negatives."""
    views: list[tuple[int, float]]
    """The number of negatives and the weight in the loss. The second view sees items by their features alone."""
    weights: Floats
    """[examples, targets], summing to 1. An example with fewer targets has zeros."""
    corrections: Floats
    """For each negative, the logarithm of how many items it stands for."""
    known: Bags
    """For each example, the columns of its negatives (shared, then hard) that are in fact the user's own items."""


class RankingBatches:
    """Batches from one graph, whose rows start with the items and go on with the users.

    With a pooled history as the query, training goes in rounds. Each takes a share of the interactions as targets
    and samples neighbours from the others, so that the network never sees the edge that it is asked to predict.
    With pairs of items, as in the paper, it samples from the whole graph.
    """

    def __init__(self, edges: Edges, adjacency: Adjacency, inputs: Inputs, settings: Settings) -> None:
        self._edges, self._adjacency, self._settings, self._items = edges, adjacency, settings, len(inputs.rows)
        self.histories = Histories.of(edges, adjacency, np.arange(self._items, len(adjacency)), latest=False)
        self.inputs = inputs.with_degrees(adjacency.degrees(0, self._items))
        self._pooled, self._hard = settings.history > 1, HardNegatives(adjacency, self._items, settings.random_state)
        self._targets = _TARGETS if self._pooled else 1
        # Softmax can correct for any way of drawing negatives, and learns most from the popular ones.
        self._appeal = (
            np.sqrt(adjacency.degrees(0, self._items) + 1) if settings.loss == "softmax" else np.ones(self._items)
        )

        lengths = self.histories.items.sizes
        examples = max(1.0, ((lengths - 1).clip(0) / (lengths // 5).clip(1, self._targets)).sum())
        self.epoch_steps = int(np.clip(math.ceil(examples / settings.batch_size), *_EPOCH_STEPS))
        wanted = 1.05 * min(self.epoch_steps, settings.max_steps or self.epoch_steps) * settings.batch_size
        self._share = min(_ROUND_SHARE if self._pooled else 1, wanted / examples)

    def neighborhoods(self, key: int, adjacency: Adjacency | None = None) -> Neighborhoods:
        sampler = sampler_for(self._settings, stride=2)
        return Neighborhoods(adjacency or self._adjacency, sampler, self._settings.fanouts, key)

    def epoch(self, epoch: int) -> Iterator[Batch]:
        settings = self._settings
        hard = min(epoch - 1, settings.hard_negatives)
        for turn in count():
            key = subkey(settings.random_state, epoch, turn)
            examples, random = Examples.draw(self.histories, self._share, self._targets, key), generator(key, "batches")
            if not len(examples):
                continue
            adjacency = self._adjacency
            if self._pooled:
                adjacency = Adjacency.build(self._edges.without(examples.target_edges()), len(adjacency))
            inputs = self.inputs.with_degrees(adjacency.degrees(0, self._items))
            neighborhoods = self.neighborhoods(subkey(key, "neighbors"), adjacency)
            negatives = SharedNegatives(self._appeal, settings.negatives, subkey(key, "negatives"))
            size = (
                min(settings.batch_size, 1 << len(examples).bit_length() - 1)
                if len(examples) < settings.batch_size
                else settings.batch_size
            )
            for chosen in random.permutation(len(examples))[: len(examples) // size * size].reshape(-1, size):
                yield self._batch(examples.take(chosen), inputs, neighborhoods, negatives, hard, random)

    def _batch(
        self,
        examples: Examples,
        inputs: Inputs,
        neighborhoods: Neighborhoods,
        negatives: SharedNegatives,
        hard: int,
        random: np.random.Generator,
    ) -> Batch:
        settings = self._settings
        queries, (picks, weights) = examples.queries(settings.history), _padded(examples.targets(), self._targets)
        shared, corrections = negatives.draw(random)
        own = examples.around(settings.history, settings.history)
        columns = own.reindexed(shared)[1]
        known = columns.where(columns.places < len(shared))
        if hard:
            harder = self._hard.draw(queries.places[queries.offsets[1:] - 1], hard, random)
            picks, mistaken = np.hstack([picks, harder]), np.nonzero(harder[own.owners] == own.places[:, None])
            owners, places = (
                np.r_[known.owners, own.owners[mistaken[0]]],
                np.r_[known.places, len(shared) + mistaken[1]],
            )
            known = Bags.each(owners).transposed(len(picks))
            known = replace(known, places=places[known.places])

        rows, vectors = Bags.joined([queries, Bags.each(picks.ravel()), Bags.each(shared)]).reindexed()
        blocks, views = neighborhoods.blocks(rows), [(len(shared), 1.0)]
        sources = blocks[0].sources if blocks else rows
        loners = np.empty(0, np.int64)
        if settings.content_loss and inputs.has_features:
            views.append((max(1, len(shared) // 4), settings.content_loss))
            loners, blank = Bags.each(np.concatenate([picks.ravel(), shared[: views[1][0]]])).reindexed()
            vectors = Bags.joined([vectors, replace(blank, places=blank.places + len(rows))])
            blocks = [block.with_loners(loners) for block in blocks]
        taken = inputs.take(np.concatenate([sources, loners]))
        taken.presence[len(sources) :] = taken.popularity[len(sources) :] = 0
        if settings.id_dropout and inputs.has_features:
            taken.presence[:] *= (random.random(len(taken.rows)) >= settings.id_dropout) / (1 - settings.id_dropout)
        return Batch(taken, blocks, vectors, views, weights / weights.sum(), corrections, known)


def _padded(targets: Bags, width: int) -> tuple[Ints, Floats]:
    """Places and weights as [bags, width]. Spare places repeat a bag's first, with no weight."""
    places = np.repeat(targets.places[targets.offsets[:-1], None], width, axis=1)
    weights = np.zeros(places.shape, np.float32)
    at = targets.owners, targets.ranks
    places[at], weights[at] = targets.places, targets.weights
    return places, weights
