"""Plain PyTorch functions run tile by tile on our threads, so that their large intermediates never exist whole.

On a GPU all the rows are one tile.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from hopsage.nn.gather import Gather
from hopsage.nn.ops import pool
from hopsage.nn.runtime import empty, in_tiles

TileFunction: TypeAlias = Callable[..., Tensor]
"""Takes `lo`, `hi`, those rows of each split tensor, and then the shared tensors whole."""

_TILE = 256


def sum_over_tiles(loss: TileFunction, split: Sequence[Tensor], shared: Sequence[Tensor]) -> Tensor:
    """The sum of a loss over tiles, with each tile's gradient taken at once. It must be the final loss, unscaled."""
    if not split[0].is_cpu:
        return loss(0, len(split[0]), *split, *shared)
    total: Tensor = _Sum.apply(loss, len(split), *split, *shared)  # type: ignore[no-untyped-call]
    return total


def map_over_tiles(function: TileFunction, width: int, split: Sequence[Tensor], shared: Sequence[Tensor]) -> Tensor:
    """The tiles' results, [rows, width]. The backward pass computes each tile again."""
    if not split[0].is_cpu:
        return function(0, len(split[0]), *split, *shared)
    out: Tensor = _Map.apply(function, width, len(split), *split, *shared)  # type: ignore[no-untyped-call]
    return out


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, loss: TileFunction, splits: int, *tensors: Tensor) -> Tensor:
        total, ctx.grads = _total_and_grads(loss, tensors[:splits], tensors[splits:])
        return total

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *ctx.grads


class _Map(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, function: TileFunction, width: int, splits: int, *tensors: Tensor) -> Tensor:
        split, shared = tensors[:splits], tensors[splits:]
        out = empty(len(split[0]), width, split[0].dtype)

        def tile(lo: int, hi: int) -> None:
            out[lo:hi] = function(lo, hi, *(tensor[lo:hi] for tensor in split), *shared)

        in_tiles(tile, len(out), _TILE)
        ctx.saved = function, split, shared
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        function, split, shared = ctx.saved
        _, grads = _total_and_grads(lambda lo, hi, *rest: (function(lo, hi, *rest) * grad[lo:hi]).sum(), split, shared)
        return None, None, None, *grads


def _total_and_grads(
    loss: TileFunction, split: Sequence[Tensor], shared: Sequence[Tensor]
) -> tuple[Tensor, list[Tensor]]:
    tiles = -(-len(split[0]) // _TILE)
    grads = [empty(1, tensor.numel(), tensor.dtype).view_as(tensor) for tensor in split]
    losses, partial = torch.empty(tiles), dict[int, Sequence[Tensor]]()

    def tile(lo: int, hi: int) -> None:
        leaves = [tensor.detach().requires_grad_() for tensor in (*(whole[lo:hi] for whole in split), *shared)]
        with torch.enable_grad():
            value = loss(lo, hi, *leaves)
        found = torch.autograd.grad(value, leaves, materialize_grads=True)
        for grad, rows in zip(grads, found, strict=False):
            grad[lo:hi] = rows
        losses[lo // _TILE], partial[lo // _TILE] = value, found[len(split) :]

    in_tiles(tile, len(split[0]), _TILE)
    for place, tensor in enumerate(shared):
        parts = [Gather(torch.atleast_2d(partial[at][place])) for at in range(tiles)]
        grads.append(pool(parts, tensor.dtype).view_as(tensor))
    return losses.sum(), grads
