"""The scores of negatives: [examples, negatives], by far the largest matrix of a ranking loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hopsage.arrays import Floats, Ints
from hopsage.kernels.losses import exponentiate
from hopsage.nn.products import times
from hopsage.nn.runtime import as_array, as_tensor, in_tiles, room

_TILE = 256
_RULED_OUT = -100
"""Every loss is flat at this score, so autograd need not know that it was put there."""


class Shared:
    """The negatives that all examples have. On the CPU they are laid out once, for the products of every tile."""

    def __init__(self, vectors: Tensor, shifts: Floats) -> None:
        """`shifts` is what the score of each gains."""
        self.shifts = shifts
        if vectors.is_cpu:
            self.scores_for, self.mixed_by = times(as_array(vectors).T), times(as_array(vectors))


@dataclass(frozen=True)
class Rivals:
    queries: Tensor
    vectors: Tensor
    """Those of `shared`, as the leaf that takes their gradient."""
    shared: Shared
    hard: Tensor
    """[examples, any]: the scores of each example's own negatives."""
    known: tuple[Ints, Ints]
    """The rows and columns (shared, then hard) that are known not to be negative."""

    def scores(self) -> Tensor:
        scores = torch.addmm(torch.from_numpy(self.shared.shifts).to(self.queries), self.queries, self.vectors.T)
        return _ruled_out(torch.cat([scores, self.hard], 1) if self.hard.numel() else scores, *self.known)

    def exp_totals(self) -> Tensor:
        """`scores().exp().sum(1)`, as float32."""
        if not self.queries.is_cpu:
            return self.scores().exp().sum(1, dtype=torch.float32)
        totals: Tensor = _ExpTotals.apply(self.queries, self.vectors, self.shared, self.known)
        if not self.hard.numel():
            return totals
        return totals + _ruled_out(self.hard.clone(), self.known[0], self.known[1] - len(self.vectors)).exp().sum(1)


class _ExpTotals(torch.autograd.Function):
    """The matrix exists once. Its gradient is itself with a factor on each row, which the small matrices carry."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, vectors: Tensor, shared: Shared, known: tuple[Ints, Ints]) -> Tensor:
        left, (rows, columns) = as_array(queries.contiguous()), known
        powers, mixed = (room(len(left), width, left.dtype) for width in (len(vectors), left.shape[1]))
        totals = np.empty(len(left), np.float32)

        def tile(lo: int, hi: int) -> None:
            shared.scores_for(left[lo:hi], powers[lo:hi])
            exponentiate(lo, hi, powers, shared.shifts, rows, columns, totals)
            shared.mixed_by(powers[lo:hi], mixed[lo:hi])

        in_tiles(tile, len(left), _TILE)
        ctx.saved = queries, powers, as_tensor(mixed)
        return as_tensor(totals)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        queries, powers, mixed = ctx.saved
        factors = grad[:, None].to(queries.dtype)
        times_queries, out = times(as_array(queries * factors)), room(powers.shape[1], mixed.shape[1], powers.dtype)
        in_tiles(lambda lo, hi: times_queries(powers[:, lo:hi].T, out[lo:hi]), len(out), _TILE)
        return mixed * factors, as_tensor(out), None, None


def _ruled_out(scores: Tensor, rows: Ints, columns: Ints) -> Tensor:
    inside = (columns >= 0) & (columns < scores.shape[1])
    scores.data[rows[inside], columns[inside]] = _RULED_OUT
    return scores
