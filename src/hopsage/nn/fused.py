"""`ops.pool` and `ops.dense` for the CPU: gather, matrix product and activation run tile by tile, in the cache."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hopsage.arrays import Array, Floats
from hopsage.kernels.activations import activate, activate_backward
from hopsage.kernels.bags import sum_bags
from hopsage.kernels.threads import spread
from hopsage.nn.gather import NOTHING, Activation, Gather
from hopsage.nn.runtime import as_array, empty, in_tiles
from hopsage.sampling.block import Bags

# The matrix library compiles a routine for each new shape, which takes milliseconds. Padding leaves it few shapes.
_PADDING = 128


def pool(gathers: Sequence[Gather], dtype: torch.dtype, activation: Activation) -> Tensor:
    tables = (gather.table for gather in gathers)
    out: Tensor = _Pool.apply((gathers, dtype, activation), *tables)  # type: ignore[no-untyped-call]
    return out


def dense(gathers: Sequence[Gather], linear: nn.Linear, dtype: torch.dtype, activation: Activation) -> Tensor:
    options, tables = (gathers, dtype, activation, torch.is_grad_enabled()), (gather.table for gather in gathers)
    out: Tensor = _Dense.apply(options, linear.weight, linear.bias, *tables)  # type: ignore[no-untyped-call]
    return out


class _Finish:
    """An activation, applied in place to tiles of `out`, and what its gradient needs."""

    def __init__(self, activation: Activation, out: Tensor, bias: Floats | None = None) -> None:
        self.activation, self.out, self.scales = activation, as_array(out), np.empty(len(out), np.float32)
        self.bias = np.zeros(out.shape[1], np.float32) if bias is None else bias

    def forward(self, lo: int, hi: int) -> None:
        how = self.activation
        options = how.relu, float(how.dropout), float(how.length), how.key + lo
        activate(self.out[lo:hi], self.bias, *options, self.scales[lo:hi])

    def backward(self, lo: int, hi: int, grad: Array, result: Array, bias_grad: Floats) -> None:
        how = self.activation
        options = how.relu or how.dropout > 0, float(how.length)
        activate_backward(grad[lo:hi], self.out[lo:hi], *options, self.scales[lo:hi], result, bias_grad)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, options: tuple[Any, ...], *tables: Tensor) -> Tensor:
        gathers, dtype, activation = options
        out = empty(len(gathers[0]), tables[0].shape[1], dtype)
        finish = None if activation == NOTHING else _Finish(activation, out)
        ctx.saved = gathers, finish
        return _sum([(gather.table, gather.picks) for gather in gathers], out, finish)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        gathers, finish = ctx.saved
        if finish is not None:
            incoming, grad = as_array(grad.contiguous()), empty(len(grad), grad.shape[1], grad.dtype)
            result = as_array(grad)
            spread(lambda lo, hi: finish.backward(lo, hi, incoming, result[lo:hi], finish.bias.copy()), len(grad))
        return None, *_table_grads(gathers, [grad if need else None for need in ctx.needs_input_grad[1:]])


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, options: tuple[Any, ...], weight: Tensor, bias: Tensor, *tables: Tensor) -> Tensor:
        gathers, dtype, activation, training = options
        parts = [(as_array(gather.table.contiguous()), gather.picks) for gather in gathers]
        columns, rows = [0, *accumulate(table.shape[1] for table in tables)], len(gathers[0])
        padded, weight = -(-rows // _PADDING) * _PADDING, weight.to(dtype)
        # Only the backward pass needs the gathered input whole.
        joined, out = empty(padded, columns[-1], dtype) if training else None, empty(padded, len(weight), dtype)
        finish, across = _Finish(activation, out, as_array(bias)), weight.T

        def tile(lo: int, hi: int) -> None:
            inputs = torch.empty(hi - lo, columns[-1], dtype=dtype) if joined is None else joined[lo:hi]
            array, end = as_array(inputs), min(hi, rows)
            for (table, bags), column in zip(parts, columns, strict=False):
                sum_bags(lo, end, table, bags.offsets, bags.places, bags.weights, array, column, False)
            array[end - lo :] = 0
            torch.mm(inputs, across, out=out[lo:hi])
            finish.forward(lo, hi)

        in_tiles(tile, padded, _tile_rows(padded))
        ctx.saved = gathers, weight, columns, joined, finish
        return out[:rows]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        gathers, weight, columns, joined, finish = ctx.saved
        padded, size, dtype, incoming = len(joined), _tile_rows(len(joined)), weight.dtype, as_array(grad.contiguous())
        tiles = -(-padded // size)
        # One partial sum per tile, added in order afterwards, so that threads cannot change the rounding.
        weight_grads, bias_grads = empty(tiles, weight.numel(), dtype), np.zeros((tiles, len(weight)), np.float32)
        backs = [
            (weight[:, start:stop].contiguous(), empty(padded, stop - start, dtype)) if need else None
            for (start, stop), need in zip(pairwise(columns), ctx.needs_input_grad[3:], strict=True)
        ]

        def tile(lo: int, hi: int) -> None:
            before = torch.empty(hi - lo, len(weight), dtype=dtype)
            array = as_array(before)
            finish.backward(lo, hi, incoming, array, bias_grads[lo // size])
            array[len(incoming) - lo :] = 0
            torch.mm(before.T, joined[lo:hi], out=weight_grads[lo // size].view_as(weight))
            for part, result in filter(None, backs):
                torch.mm(before, part, out=result[lo:hi])

        in_tiles(tile, padded, size)
        every_tile = Bags(np.array([0, tiles]), np.arange(tiles), np.ones(tiles, np.float32))
        weight_grad = _sum([(weight_grads, every_tile)], torch.empty(1, weight.numel())).view_as(weight)
        table_grads = _table_grads(gathers, [back and back[1] for back in backs])
        return None, weight_grad, torch.from_numpy(bias_grads.sum(0)), *table_grads


def _tile_rows(rows: int) -> int:
    """Large tiles spread the cost of each call; small ones keep every thread busy on a small input."""
    return 1024 if rows >= 8192 else 512 if rows >= 1024 else 256


def _sum(parts: Sequence[tuple[Tensor, Bags]], out: Tensor, finish: _Finish | None = None) -> Tensor:
    result, arrays = as_array(out), [(as_array(table.contiguous()), bags) for table, bags in parts]

    def tile(lo: int, hi: int) -> None:
        for at, (table, bags) in enumerate(arrays):
            sum_bags(lo, hi, table, bags.offsets, bags.places, bags.weights, result[lo:hi], 0, at > 0)
        if finish is not None:
            finish.forward(lo, hi)

    spread(tile, len(out))
    return out


def _table_grads(gathers: Sequence[Gather], grads: Sequence[Tensor | None]) -> list[Tensor | None]:
    """Each table's gradient, from those of its gathers. Gathers of one table share one pass, filed under the first."""
    results: list[Tensor | None] = [None] * len(gathers)
    for at, gather in enumerate(gathers):
        table, grad = gather.table, grads[at]
        if grad is None or any(earlier.table is table for earlier in gathers[:at]):
            continue
        (rows, width), pairs = table.shape, zip(grads, gathers, strict=True)
        readers = [(theirs, other) for theirs, other in pairs if theirs is not None and other.table is table]
        if len(readers) == 1 and gather.bags is None:
            results[at] = grad[:rows]
        elif len(readers) == 1 and gather.sparse:
            used, bags = gather.picks.reindexed()
            values = _sum([(grad, bags.transposed(len(used)))], empty(len(used), width, table.dtype))
            indices = torch.from_numpy(used)[None]
            results[at] = torch.sparse_coo_tensor(indices, values, table.shape, check_invariants=False)
        else:
            parts = [(theirs, other.picks.transposed(rows)) for theirs, other in readers]
            results[at] = _sum(parts, empty(rows, width, table.dtype))
    return results
