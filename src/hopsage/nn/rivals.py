"""The scores of negatives: [examples, negatives], by far the largest matrix of a ranking loss."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from hopsage.arrays import Ints
from hopsage.nn.runtime import empty

_RULED_OUT = -100
"""Every loss is flat at this score, so autograd need not know that it was put there."""


@dataclass(frozen=True)
class Rivals:
    queries: Tensor
    shared: Tensor
    """The vectors of the negatives that all examples have."""
    shifts: Tensor
    """What the score of each of those gains."""
    hard: Tensor
    """[examples, any]: the scores of each example's own negatives."""
    known: tuple[Ints, Ints]
    """The rows and columns (shared, then hard) that are known not to be negative."""

    def scores(self) -> Tensor:
        scores = torch.addmm(self.shifts, self.queries, self.shared.T)
        return _ruled_out(torch.cat([scores, self.hard], 1) if self.hard.numel() else scores, *self.known)

    def exp_totals(self) -> Tensor:
        """`scores().exp().sum(1)`, as float32."""
        totals: Tensor = _ExpTotals.apply(self.queries, self.shared, self.shifts, self.known)  # type: ignore[no-untyped-call]
        if not self.hard.numel():
            return totals
        return totals + _ruled_out(self.hard.clone(), self.known[0], self.known[1] - len(self.shared)).exp().sum(1)


class _ExpTotals(torch.autograd.Function):
    """The matrix exists once. Its gradient is itself with a factor on each row, which the small matrices carry."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, shared: Tensor, shifts: Tensor, known: tuple[Ints, Ints]) -> Tensor:
        powers = torch.mm(queries, shared.T, out=_room(len(queries), len(shared), queries)).add_(shifts)
        ctx.saved = queries, shared, _ruled_out(powers, *known).exp_()
        return powers.sum(1).float()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        queries, shared, powers = ctx.saved
        factors = grad[:, None].to(queries.dtype)
        shared_grad = torch.mm(powers.T, queries * factors, out=_room(len(shared), shared.shape[1], shared))
        return (powers @ shared).mul_(factors), shared_grad, None, None


def _room(rows: int, width: int, like: Tensor) -> Tensor:
    return empty(rows, width, like.dtype) if like.is_cpu else like.new_empty(rows, width)


def _ruled_out(scores: Tensor, rows: Ints, columns: Ints) -> Tensor:
    inside = (columns >= 0) & (columns < scores.shape[1])
    scores.data[rows[inside], columns[inside]] = _RULED_OUT
    return scores
