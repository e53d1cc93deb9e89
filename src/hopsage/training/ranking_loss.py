"""The loss of a ranking batch."""

import math

import numpy as np
import torch
from torch import Tensor

from hopsage.nn.gather import Activation, Affine, Gather
from hopsage.nn.losses import LOSSES
from hopsage.nn.network import Network
from hopsage.nn.ops import dense, dots, pool
from hopsage.nn.rivals import Rivals, Shared
from hopsage.nn.tiled import sum_over_tiles
from hopsage.settings import Settings
from hopsage.training.ranking_batch import Batch

_TILE, _SCORES, _SOFTMAX_SCORES = 256, 1 << 17, 1 << 23
"""Tiles that call PyTorch keep each other waiting for the GIL. Softmax spreads its own work, so it has few of them."""


def ranking_loss(network: Network, taste: Tensor | None, batch: Batch, settings: Settings) -> Tensor:
    """`taste`, if any, is a matrix that queries go through, so that "b follows a" need not mean "a follows b"."""
    dtype, (examples, targets), terms = network.dtype, batch.weights.shape, batch.terms
    vectors = pool([Gather(network.train()(batch.inputs, batch.blocks), batch.vectors)], dtype)
    picked = (len(vectors) - examples - sum(count for count, _ in terms)) // len(terms)
    scaled = Activation(length=1 if settings.loss == "margin" else 1 / settings.temperature)

    def cut(vectors: Tensor, *taste: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        queries, *parts = vectors.split([examples, *(size for count, _ in terms for size in (picked, count))])
        return [queries, *(picks.view(examples, -1, settings.hidden) for picks in parts[::2])], [*parts[1::2], *taste]

    # The logQ correction: with it, softmax over the drawn negatives estimates softmax over all nodes.
    shifts = (batch.corrections[:count] + math.log(terms[0][0] / count) for count, _ in terms)
    shared = [
        Shared(negatives, np.asarray(shift * (settings.loss == "softmax"), np.float32))
        for negatives, shift in zip(cut(vectors.detach())[1], shifts, strict=True)
    ]
    owners, weights = batch.known.owners, torch.from_numpy(batch.weights).to(vectors.device)

    def tile(lo: int, hi: int, queries: Tensor, *rest: Tensor) -> Tensor:
        asked, losses = [Gather(queries)], []
        if taste is None:
            queries = pool(asked, dtype, scaled)
        else:
            queries = dense(asked, Affine(rest[-1], taste.new_zeros(len(taste))), dtype, scaled)
        span = slice(*batch.known.offsets[[lo, hi]])
        known = owners[span] - lo, batch.known.places[span]
        for term, (_, weight) in enumerate(terms):
            scores = dots(queries, rest[term])
            hard = scores[:, targets:] if term == 0 else scores[:, :0]
            rivals = Rivals(queries, rest[len(terms) + term], shared[term], hard, known)
            losses.append(weight * LOSSES[settings.loss](scores[:, :targets], rivals, settings))
        return (torch.stack(losses) * weights[lo:hi]).sum()

    scores = _SOFTMAX_SCORES if settings.loss == "softmax" else _SCORES
    size = _TILE * max(scores // (_TILE * terms[0][0]), 1)
    return sum_over_tiles(tile, cut, size, vectors, *([] if taste is None else [taste.T.contiguous().to(dtype)]))
