"""The loss of a ranking batch."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from hopsage.nn.gather import Gather
from hopsage.nn.losses import LOSSES
from hopsage.nn.network import Network
from hopsage.nn.ops import pool
from hopsage.nn.rivals import Rivals
from hopsage.nn.tiled import sum_over_tiles
from hopsage.settings import Settings
from hopsage.training.ranking_batch import Batch


def ranking_loss(network: Network, taste: Tensor | None, batch: Batch, settings: Settings) -> Tensor:
    """`taste`, if any, is a matrix that queries go through, so that "b follows a" need not mean "a follows b"."""
    dtype, (examples, targets), terms = network.dtype, batch.weights.shape, batch.terms
    vectors = pool([Gather(network.train()(batch.inputs, batch.blocks), batch.vectors)], dtype)
    picked = (len(vectors) - examples - sum(count for count, _ in terms)) // len(terms)
    queries, *parts = vectors.split([examples, *(size for count, _ in terms for size in (picked, count))])
    scale = 1 if settings.loss == "margin" else 1 / settings.temperature
    # The logQ correction: with it, softmax over the drawn negatives estimates softmax over all nodes.
    corrections = [batch.corrections[:count] + math.log(terms[0][0] / count) for count, _ in terms]
    shifts = [torch.from_numpy(correction * (settings.loss == "softmax")).to(vectors) for correction in corrections]
    owners, weights = batch.known.owners, torch.from_numpy(batch.weights).to(vectors.device)

    def tile(lo: int, hi: int, queries: Tensor, *rest: Tensor) -> Tensor:
        queries, losses = normalize(queries if taste is None else queries @ rest[-1]) * scale, []
        span = slice(*batch.known.offsets[[lo, hi]])
        known = owners[span] - lo, batch.known.places[span]
        for term, (_, weight) in enumerate(terms):
            scores = (rest[term] * queries[:, None]).sum(2)
            hard = scores[:, targets:] if term == 0 else scores[:, :0]
            rivals = Rivals(queries, rest[len(terms) + term], shifts[term], hard, known)
            losses.append(weight * LOSSES[settings.loss](scores[:, :targets].float(), rivals, settings))
        return (torch.stack(losses) * weights[lo:hi]).sum()

    split = [queries, *(picks.view(examples, -1, settings.hidden) for picks in parts[::2])]
    return sum_over_tiles(tile, split, [*parts[1::2], *([] if taste is None else [taste.to(dtype)])])
