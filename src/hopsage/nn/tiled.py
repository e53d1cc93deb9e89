"""A loss in plain PyTorch, run tile by tile on our threads, so that its large intermediates never exist whole."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hopsage.nn.gather import Gather
from hopsage.nn.ops import pool
from hopsage.nn.runtime import empty, in_tiles

type TileLoss = Callable[..., Tensor]
"""Takes `lo`, `hi`, those rows of each split part, and then the shared parts whole."""
type Cut = Callable[..., tuple[list[Tensor], list[Tensor]]]
"""Takes some tensors, and gives views that cover them: the parts to split into tiles, and those that tiles share."""


def sum_over_tiles(loss: TileLoss, cut: Cut, size: int, *tensors: Tensor) -> Tensor:
    """Each tile's gradient is taken at once, so this must be the final loss, unscaled.

    A tile has `size` rows. A GPU takes them all in one.
    """
    if not tensors[0].is_cpu:
        split, shared = cut(*tensors)
        return loss(0, len(split[0]), *split, *shared)
    total: Tensor = _Sum.apply(loss, cut, size, *tensors)
    return total


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, loss: TileLoss, cut: Cut, size: int, *tensors: Tensor) -> Tensor:
        ctx.grads = [empty(len(tensor), tensor.shape[1], tensor.dtype) for tensor in tensors]
        (split, shared), (split_grads, shared_grads) = cut(*tensors), cut(*ctx.grads)
        tiles = -(-len(split[0]) // size)
        losses, partial = torch.empty(tiles), dict[int, Sequence[Tensor]]()

        def tile(lo: int, hi: int) -> None:
            leaves = [tensor.detach().requires_grad_() for tensor in (*(whole[lo:hi] for whole in split), *shared)]
            with torch.enable_grad():
                value = loss(lo, hi, *leaves)
            found = torch.autograd.grad(value, leaves, materialize_grads=True)
            for grad, rows in zip(split_grads, found, strict=False):
                grad[lo:hi] = rows
            losses[lo // size], partial[lo // size] = value, found[len(split) :]

        in_tiles(tile, len(split[0]), size)
        for place, grad in enumerate(shared_grads):
            parts = [Gather(partial[at][place]) for at in range(tiles)]
            grad.copy_(pool(parts, grad.dtype) if tiles > 1 else parts[0].table)
        return losses.sum()

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, None, *ctx.grads
