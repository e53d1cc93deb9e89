"""A loss in plain PyTorch, run tile by tile on our threads, so that its large intermediates never exist whole."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from hopsage.nn.gather import Gather
from hopsage.nn.ops import pool
from hopsage.nn.runtime import empty, in_tiles

TileLoss: TypeAlias = Callable[..., Tensor]
"""Takes `lo`, `hi`, those rows of each split tensor, and then the shared tensors whole."""

_TILE = 256


def sum_over_tiles(loss: TileLoss, split: Sequence[Tensor], shared: Sequence[Tensor]) -> Tensor:
    """Each tile's gradient is taken at once, so this must be the final loss, unscaled. A GPU takes one tile."""
    if not split[0].is_cpu:
        return loss(0, len(split[0]), *split, *shared)
    total: Tensor = _Sum.apply(loss, len(split), *split, *shared)  # type: ignore[no-untyped-call]
    return total


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, loss: TileLoss, splits: int, *tensors: Tensor) -> Tensor:
        split, shared, tiles = tensors[:splits], tensors[splits:], -(-len(tensors[0]) // _TILE)
        ctx.grads = [empty(1, tensor.numel(), tensor.dtype).view_as(tensor) for tensor in split]
        losses, partial = torch.empty(tiles), dict[int, Sequence[Tensor]]()

        def tile(lo: int, hi: int) -> None:
            leaves = [tensor.detach().requires_grad_() for tensor in (*(whole[lo:hi] for whole in split), *shared)]
            with torch.enable_grad():
                value = loss(lo, hi, *leaves)
            found = torch.autograd.grad(value, leaves, materialize_grads=True)
            for grad, rows in zip(ctx.grads, found, strict=False):
                grad[lo:hi] = rows
            losses[lo // _TILE], partial[lo // _TILE] = value, found[splits:]

        in_tiles(tile, len(split[0]), _TILE)
        for place, tensor in enumerate(shared):
            parts = [Gather(torch.atleast_2d(partial[at][place])) for at in range(tiles)]
            ctx.grads.append(pool(parts, tensor.dtype).view_as(tensor))
        return losses.sum()

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *ctx.grads
