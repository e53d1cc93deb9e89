"""A batch for ranking targets above negatives: negatives, then blocks, then inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.inference.view import View
from hopsage.nn.inputs import Inputs
from hopsage.sampling.block import Bags, Block
from hopsage.sampling.keys import generator, subkey
from hopsage.sampling.negatives import SharedNegatives
from hopsage.sampling.neighborhoods import sources_of


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    blocks: list[Block]
    vectors: Bags
    """From the network's output: queries, then for each term its picks [examples, targets + hard] and negatives."""
    terms: list[tuple[int, float]]
    """The number of negatives and the weight of each term of the loss. The second sees nodes by features alone."""
    weights: Floats
    """[examples, targets], summing to 1. An example with fewer targets has zeros."""
    corrections: Floats
    """For each negative, the logarithm of how many nodes it stands for."""
    known: Bags
    """For each example, the columns of its negatives (shared, then hard) that are known not to be negative."""
    relation: int = 0


class Round:
    """Some batches that share one view of the graph and one sample of its neighbourhoods."""

    def __init__(self, view: View, appeals: Sequence[Array], width: int, key: int) -> None:
        """Negatives are drawn in proportion to the `appeals` for their type. An example has up to `width` targets."""
        self.random, self._view, self._width = generator(key, "batches"), view, width
        self._neighborhoods = view.sampled(subkey(key, "neighbors"))
        self._negatives = {
            at: SharedNegatives(one, view.settings.negatives, subkey(key, "negatives"))
            for at, one in enumerate(appeals)
            if one.any()
        }

    def deal(self, examples: int) -> Iterator[Ints]:
        """Full batches of shuffled examples. Too few give one batch, of a size that the matrix library has seen."""
        size = self._view.settings.batch_size
        size = size if examples >= size else 1 << max(examples.bit_length() - 1, 0)
        return iter(self.random.permutation(examples)[: examples // size * size].reshape(-1, size))

    def batch(self, queries: Bags, targets: Bags, related: Bags, hard: Ints | None = None, node_type: int = 0) -> Batch:
        """`related` holds what may not count as an example's negative. `hard` is [examples, hard negatives]."""
        settings, inputs = self._view.settings, self._view.inputs
        picks, weights = _padded(targets, self._width)
        shared, corrections = self._negatives[node_type].draw(self.random)
        columns = related.reindexed(shared)[1]
        known = columns.where(columns.places < len(shared))
        if hard is not None:
            picks = np.hstack([picks, hard])
            known = _with_mistaken(known, related, hard, len(shared))

        rows, vectors = Bags.joined([queries, Bags.each(picks.ravel()), Bags.each(shared)]).reindexed()
        blocks, terms = self._neighborhoods.blocks(rows), [(len(shared), 1.0)]
        sources = sources_of(blocks, rows)
        loners = sources[:0]
        if settings.content_loss and inputs.has_features:
            terms.append((max(1, len(shared) // 4), settings.content_loss))
            loners, blank = Bags.each(np.concatenate([picks.ravel(), shared[: terms[1][0]]])).reindexed()
            vectors = Bags.joined([vectors, replace(blank, places=blank.places + len(rows))])
            blocks = [block.with_loners(loners) for block in blocks]
        taken = inputs.take(np.concatenate([sources, loners]))
        taken.presence[len(sources) :] = taken.degrees[len(sources) :] = 0
        taken = taken.dropped(settings.id_dropout * inputs.has_features, settings.token_dropout, self.random)
        return Batch(*self._view.sent(taken, blocks), vectors, terms, weights / weights.sum(), corrections, known)


def _padded(targets: Bags, width: int) -> tuple[Ints, Floats]:
    """Places and weights as [bags, width]. Spare places repeat a bag's first, with no weight."""
    places = np.repeat(targets.places[targets.offsets[:-1], None], width, axis=1)
    weights = np.zeros(places.shape, np.float32)
    at = targets.owners, targets.ranks
    places[at], weights[at] = targets.places, targets.weights
    return places, weights


def _with_mistaken(known: Bags, related: Bags, hard: Ints, first_column: int) -> Bags:
    """`known`, and the columns of the hard negatives that are among an example's related nodes."""
    picks, columns = np.nonzero(hard[related.owners] == related.places[:, None])
    owners = np.r_[known.owners, related.owners[picks]]
    places = np.r_[known.places, first_column + columns]
    by_owner = Bags.each(owners).transposed(len(hard))
    return replace(by_owner, places=places[by_owner.places])
