"""`ops.pool` and `ops.dense` for the CPU: gather, matrix product and activation run tile by tile, in the cache."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hopsage.kernels.activations import activate, activate_backward
from hopsage.kernels.bags import sum_bags
from hopsage.kernels.threads import spread
from hopsage.nn.runtime import as_array, empty, in_tiles
from hopsage.sampling.block import Bags

# The matrix library compiles a routine for each new shape, which takes milliseconds. Padding leaves it few shapes.
_PADDING = 128


@dataclass(frozen=True)
class Gather:
    """Weighted sums of a table's rows, not yet computed, so that they can be fused into what reads them."""

    table: Tensor
    bags: Bags | None = None
    """None takes each row once, in order."""
    sparse: bool = False
    """Whether the table's gradient should hold only the rows that were picked."""

    @property
    def picks(self) -> Bags:
        return Bags.each(np.arange(len(self.table))) if self.bags is None else self.bags

    def then(self, bags: Bags) -> "Gather":
        """Bags of this gather's results. It must be a plain row lookup."""
        return Gather(self.table, bags if self.bags is None else replace(bags, places=self.bags.places[bags.places]))


def pool(gathers: Sequence[Gather], dtype: torch.dtype) -> Tensor:
    out: Tensor = _Pool.apply(gathers, dtype, *(gather.table for gather in gathers))  # type: ignore[no-untyped-call]
    return out


def dense(gathers: Sequence[Gather], linear: nn.Linear, dtype: torch.dtype, relu: bool, normalize: bool) -> Tensor:
    options = (gathers, dtype, relu, normalize, torch.is_grad_enabled())
    out: Tensor = _Dense.apply(options, linear.weight, linear.bias, *(gather.table for gather in gathers))  # type: ignore[no-untyped-call]
    return out


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gathers: Sequence[Gather], dtype: torch.dtype, *_: Tensor) -> Tensor:
        ctx.gathers = gathers
        return _sum([(gather.table, gather.picks) for gather in gathers], dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *_table_grads(ctx.gathers, [grad if need else None for need in ctx.needs_input_grad[2:]])


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, options: tuple[Any, ...], weight: Tensor, bias: Tensor, *tables: Tensor) -> Tensor:
        gathers, dtype, relu, normalize, training = options
        parts = [(as_array(gather.table.contiguous()), gather.picks) for gather in gathers]
        columns = [0, *accumulate(table.shape[1] for table in tables)]
        rows = len(parts[0][1])
        padded, weight, biases = -(-rows // _PADDING) * _PADDING, weight.to(dtype), as_array(bias)
        # Only the backward pass needs the gathered input whole.
        joined = empty(padded, columns[-1], dtype) if training else None
        out, scales = empty(padded, len(weight), dtype), np.empty(padded, np.float32)

        def tile(lo: int, hi: int) -> None:
            inputs = torch.empty(hi - lo, columns[-1], dtype=dtype) if joined is None else joined[lo:hi]
            array, end = as_array(inputs), min(hi, rows)
            for (table, bags), column in zip(parts, columns, strict=False):
                sum_bags(lo, end, table, bags.offsets, bags.places, bags.weights, array, column, False)
            array[end - lo :] = 0
            activate(as_array(torch.mm(inputs, weight.T, out=out[lo:hi])), biases, relu, normalize, scales[lo:hi])

        in_tiles(tile, padded, _tile_rows(padded))
        ctx.saved = options, weight, columns, joined, out, scales
        return out[:rows]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (gathers, dtype, relu, normalize, _), weight, columns, joined, out, scales = ctx.saved
        padded, size, grads, outs = len(out), _tile_rows(len(out)), as_array(grad.contiguous()), as_array(out)
        tiles = -(-padded // size)
        # One partial sum per tile, added in order afterwards, so that threads cannot change the rounding.
        weight_grads, bias_grads = empty(tiles, weight.numel(), dtype), torch.zeros(tiles, len(weight))
        backs = [
            (weight[:, start:stop].contiguous(), empty(padded, stop - start, dtype)) if need else None
            for (start, stop), need in zip(pairwise(columns), ctx.needs_input_grad[3:], strict=True)
        ]

        def tile(lo: int, hi: int) -> None:
            before = torch.empty(hi - lo, len(weight), dtype=dtype)
            array, bias_grad = as_array(before), as_array(bias_grads[lo // size])
            activate_backward(grads[lo:hi], outs[lo:hi], relu, normalize, scales[lo:hi], array, bias_grad)
            array[len(grads) - lo :] = 0
            torch.mm(before.T, joined[lo:hi], out=weight_grads[lo // size].view_as(weight))
            for part, result in filter(None, backs):
                torch.mm(before, part, out=result[lo:hi])

        in_tiles(tile, padded, size)
        whole = Bags.sized(np.array([tiles]), np.arange(tiles), np.ones(tiles, np.float32))
        weight_grad = _sum([(weight_grads, whole)], torch.float32).view_as(weight)
        return None, weight_grad, bias_grads.sum(0), *_table_grads(gathers, [back and back[1] for back in backs])


def _tile_rows(rows: int) -> int:
    """Large tiles spread the cost of each call; small ones keep every thread busy on a small input."""
    return 1024 if rows >= 8192 else 256


def _sum(parts: Sequence[tuple[Tensor, Bags]], dtype: torch.dtype) -> Tensor:
    out = empty(len(parts[0][1]), parts[0][0].shape[1], dtype)
    result, arrays = as_array(out), [(as_array(table.contiguous()), bags) for table, bags in parts]

    def tile(lo: int, hi: int) -> None:
        for at, (table, bags) in enumerate(arrays):
            sum_bags(lo, hi, table, bags.offsets, bags.places, bags.weights, result[lo:hi], 0, at > 0)

    spread(tile, len(out))
    return out


def _table_grads(gathers: Sequence[Gather], grads: Sequence[Tensor | None]) -> list[Tensor | None]:
    """Each table's gradient, from those of its gathers. Gathers of one table share one pass, filed under the first."""
    results: list[Tensor | None] = [None] * len(gathers)
    for at, gather in enumerate(gathers):
        table, grad = gather.table, grads[at]
        if grad is None or any(earlier.table is table for earlier in gathers[:at]):
            continue
        readers = [
            (g, other) for g, other in zip(grads, gathers, strict=True) if g is not None and other.table is table
        ]
        if len(readers) == 1 and gather.bags is None:
            results[at] = grad[: len(table)]
        elif len(readers) == 1 and gather.sparse:
            rows, bags = gather.picks.reindexed()
            values = _sum([(grad, bags.transposed(len(rows)))], table.dtype)
            results[at] = torch.sparse_coo_tensor(
                torch.from_numpy(rows)[None], values, table.shape, check_invariants=False
            )
        else:
            results[at] = _sum([(g, other.picks.transposed(len(table))) for g, other in readers], table.dtype)
    return results
