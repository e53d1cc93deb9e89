"""Learning item vectors that rank a user's next items above all others."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats
from hopsage.errors import HopsageError
from hopsage.features.matrix import Features
from hopsage.inference.layerwise import embed_all, embed_rows
from hopsage.nn.encoder import Inputs
from hopsage.nn.fused import Gather
from hopsage.nn.losses import LOSSES
from hopsage.nn.network import Network
from hopsage.nn.ops import pool
from hopsage.nn.runtime import dtype_for, seeded
from hopsage.nn.tiled import sum_over_tiles
from hopsage.ranking.metrics import ndcg
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.examples import Examples
from hopsage.sampling.histories import Histories
from hopsage.sampling.keys import generator, subkey
from hopsage.search.exact import top_k
from hopsage.settings import Settings
from hopsage.training.optimizer import Adam
from hopsage.training.ranking_batches import Batch, RankingBatches

_K = 20
_VALIDATION_ITEMS = 50_000
_MATRIX_PACE = 0.05
"""In the residual form, matrices act on every item at once, so they learn more slowly than the vectors of ids."""
_TASTE_PACE = 0.1


class RankingTask:
    """The graph's rows start with the items, one for each row of `features`, and go on with the users."""

    measure = f"NDCG@{_K}"

    def __init__(self, edges: Edges, adjacency: Adjacency, features: Features, settings: Settings) -> None:
        self._edges, self._adjacency, self._settings = edges, adjacency, settings
        items, dtype = len(features.dense), dtype_for(settings.precision)
        histories = Histories.of(edges, adjacency, np.arange(items, len(adjacency)), latest=False)
        if histories.items.sizes.max() < 2:
            raise HopsageError(
                "No user has two different items, so there is nothing to learn from. "
                "Check that the user column names people or sessions, not single rows."
            )
        self.popularity = (np.bincount(histories.items.places, minlength=items) / len(histories.items)).astype(
            np.float32
        )
        self._inputs = Inputs.of(features, dtype)
        self._held_out: Examples | None = Examples.hold_out(histories, subkey(settings.random_state, "validation"))
        rest = edges.without(self._held_out.target_edges())
        self._source = RankingBatches(rest, Adjacency.build(rest, len(adjacency)), self._inputs, settings)
        self.epoch_steps, self.ends_on_everything = self._source.epoch_steps, settings.history > 1

        with seeded(settings.random_state):
            self.network = Network(features, settings, dtype)
        self._taste = nn.Parameter(torch.eye(settings.hidden)) if settings.history > 1 else None
        pace = _MATRIX_PACE if settings.residual else 1
        paced = [(p, pace if "weight" in name or "bias" in name else 1) for name, p in self.network.named_parameters()]
        self.optimizer = Adam(paced if self._taste is None else [*paced, (self._taste, _TASTE_PACE)])

    @property
    def taste(self) -> Floats | None:
        return None if self._taste is None else self._taste.detach().numpy()

    def batches(self, epoch: int) -> Iterator[Batch]:
        return self._source.epoch(epoch)

    def loss(self, batch: Batch) -> tuple[Tensor, int]:
        settings, dtype, (examples, targets) = self._settings, self.network.dtype, batch.weights.shape
        vectors = pool([Gather(self.network(batch.inputs, batch.blocks), batch.vectors)], dtype)
        picked = (len(vectors) - examples - sum(count for count, _ in batch.views)) // len(batch.views)
        queries, *parts = vectors.split([examples, *(size for count, _ in batch.views for size in (picked, count))])
        scale = 1 if settings.loss == "margin" else 1 / settings.temperature
        corrections = torch.from_numpy(batch.corrections * (settings.loss == "softmax"))
        owners = batch.known.owners

        def tile(lo: int, hi: int, queries: Tensor, *rest: Tensor) -> Tensor:
            queries = queries if self._taste is None else queries @ rest[-1]
            queries, total = normalize(queries) * scale, torch.zeros(())
            weights, span = torch.from_numpy(batch.weights[lo:hi]), slice(*batch.known.offsets[[lo, hi]])
            rows, columns = owners[span] - lo, batch.known.places[span]
            for view, (count, weight) in enumerate(batch.views):
                picks, shared = rest[view], rest[len(batch.views) + view]
                scores = (picks * queries[:, None]).sum(2)
                correction = corrections[:count] + np.log(len(corrections) / count) * (settings.loss == "softmax")
                negative = torch.addmm(correction.to(dtype), queries, shared.T)
                if picks.shape[1] > targets and view == 0:
                    negative = torch.cat([negative, scores[:, targets:]], 1)
                inside = columns < negative.shape[1]
                negative.data[rows[inside], columns[inside]] = -100
                total = (
                    total
                    + weight * (LOSSES[settings.loss](scores[:, :targets].float(), negative, settings) * weights).sum()
                )
            return total

        split = [queries, *(picks.view(examples, -1, settings.hidden) for picks in parts[::2])]
        taste = [] if self._taste is None else [self._taste.to(dtype)]
        return sum_over_tiles(tile, split, [*parts[1::2], *taste]), examples

    def validate(self) -> float | None:
        """Rank each validation user's held-out items among all items, or among a large sample of them."""
        if not self._held_out:
            return None
        held_out, seed, items = self._held_out, self._settings.random_state, len(self._inputs.rows)
        sample = generator(seed, "candidates").choice(items, min(items, _VALIDATION_ITEMS), replace=False)
        parts = held_out.queries(self._settings.history), held_out.targets(), held_out.around(1000, 0)
        rows, joined = Bags.joined(parts).reindexed(sample)
        queries, truth, seen = (joined.take(part) for part in np.arange(len(joined)).reshape(3, -1))
        vectors = embed_rows(self.network, self._source.inputs, self._source.neighborhoods(seed), rows)
        return ndcg(top_k(user_vectors(queries, vectors, self.taste), vectors, _K, seen), truth, _K)

    def release_validation(self) -> None:
        self._held_out = None
        self._source = RankingBatches(self._edges, self._adjacency, self._inputs, self._settings)

    def embed(self) -> Floats:
        """Every item's vector, from every interaction."""
        settings, items = self._settings, len(self._inputs.rows)
        inputs = self._inputs.with_degrees(self._adjacency.degrees(0, items))
        return embed_all(self.network, inputs, self._source.neighborhoods(settings.random_state, self._adjacency))
