"""A loss and its gradient, worked out tile by tile, so that the full matrix of scores never exists."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hopsage.nn.fused import Gather, pool
from hopsage.nn.runtime import empty, in_tiles

_TILE = 256


def sum_over_tiles(loss: Callable[..., Tensor], split: Sequence[Tensor], shared: Sequence[Tensor]) -> Tensor:
    """The sum of `loss(lo, hi, *rows lo to hi of each split tensor, *shared)` over tiles.

    The result must be the final loss or a term of it, unscaled: its gradient is taken to be 1.
    """
    total: Tensor = _Tiled.apply(loss, len(split), *split, *shared)  # type: ignore[no-untyped-call]
    return total


class _Tiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, loss: Callable[..., Tensor], splits: int, *tensors: Tensor) -> Tensor:
        count = len(tensors[0])
        tiles = -(-count // _TILE)
        grads = [empty(1, tensor.numel(), tensor.dtype).view_as(tensor) for tensor in tensors[:splits]]
        losses, partial = torch.empty(tiles), dict[int, Sequence[Tensor]]()

        def tile(lo: int, hi: int) -> None:
            leaves = [(t[lo:hi] if at < splits else t).detach().requires_grad_() for at, t in enumerate(tensors)]
            with torch.enable_grad():
                value = loss(lo, hi, *leaves)
            found = torch.autograd.grad(value, leaves, materialize_grads=True)
            for grad, rows in zip(grads, found, strict=False):
                grad[lo:hi] = rows
            losses[lo // _TILE], partial[lo // _TILE] = value, found[splits:]

        in_tiles(tile, count, _TILE)
        ctx.grads = [*grads, *(_add(parts) for parts in zip(*(partial[at] for at in range(tiles)), strict=True))]
        return losses.sum()

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *ctx.grads


def _add(parts: Sequence[Tensor]) -> Tensor:
    return pool([Gather(part) for part in parts], parts[0].dtype)
