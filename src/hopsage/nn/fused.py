"""`ops.pool` and `ops.dense` for the CPU: gather, matrix product and activation run tile by tile, in the cache."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.activations import activate, activate_backward
from hopsage.kernels.bags import sum_bags
from hopsage.kernels.threads import meanwhile, spread
from hopsage.nn.gather import NOTHING, Activation, Gather, Weights
from hopsage.nn.runtime import as_array, empty, in_tiles
from hopsage.sampling.block import Bags

# The matrix library compiles a routine for each new shape, which takes milliseconds. Padding leaves it few shapes.
_PADDING = 128
_LEAST_PRODUCTS, _LEAST_SUMS, _LEAST_PICKS = 1 << 25, 1 << 22, 20_000
"""Less work than this takes no longer than handing it to another thread."""

_WayBack = Callable[[], tuple[Ints | None, Bags]]
"""Gives the rows of a table that a sparse gradient holds, and for each row of the gradient, the bags that read it."""


def pool(gathers: Sequence[Gather], dtype: torch.dtype, activation: Activation) -> Tensor:
    options = gathers, _ways_back(gathers), dtype, activation
    tables = (gather.table for gather in gathers)
    out: Tensor = _Pool.apply(options, *tables)  # type: ignore[no-untyped-call]
    return out


def dense(gathers: Sequence[Gather], linear: Weights, dtype: torch.dtype, activation: Activation) -> Tensor:
    options = gathers, _ways_back(gathers), dtype, activation, torch.is_grad_enabled()
    tables = (gather.table for gather in gathers)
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
        gathers, ways_back, dtype, activation = options
        out = empty(len(gathers[0]), tables[0].shape[1], dtype)
        finish = None if activation == NOTHING else _Finish(activation, out)
        ctx.saved = gathers, ways_back, finish
        return _sum([(gather.table, gather.picks) for gather in gathers], out, finish)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        gathers, ways_back, finish = ctx.saved
        if finish is not None:
            incoming = as_array(grad.contiguous())
            grad = empty(len(grad), grad.shape[1], grad.dtype)
            result = as_array(grad)
            spread(lambda lo, hi: finish.backward(lo, hi, incoming, result[lo:hi], finish.bias.copy()), len(grad))
        return None, *_table_grads(gathers, ways_back, [grad] * len(gathers))


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, options: tuple[Any, ...], weight: Tensor, bias: Tensor, *tables: Tensor) -> Tensor:
        gathers, ways_back, dtype, activation, training = options
        parts = [(as_array(gather.table.contiguous()), gather.picks) for gather in gathers]
        columns, rows = [0, *accumulate(table.shape[1] for table in tables)], len(gathers[0])
        padded, weight = _padded(rows), weight.to(dtype)
        # Only the backward pass needs the gathered input whole.
        joined = empty(padded, columns[-1], dtype) if training else None
        out = empty(padded, len(weight), dtype)
        finish, across = _Finish(activation, out, as_array(bias.float())), weight.T

        def tile(lo: int, hi: int) -> None:
            inputs = torch.empty(hi - lo, columns[-1], dtype=dtype) if joined is None else joined[lo:hi]
            array, end = as_array(inputs), min(hi, rows)
            for (table, bags), column in zip(parts, columns, strict=False):
                sum_bags(lo, end, table, bags.offsets, bags.places, bags.weights, array, column, False)
            array[end - lo :] = 0
            torch.mm(inputs, across, out=out[lo:hi])
            finish.forward(lo, hi)

        in_tiles(tile, padded, _tile_rows(padded, weight))
        ctx.saved = gathers, ways_back, weight, columns, joined, finish
        return out[:rows]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        gathers, ways_back, weight, columns, joined, finish = ctx.saved
        padded = len(joined)
        size = _tile_rows(padded, weight)
        dtype = weight.dtype
        incoming = as_array(grad.contiguous())
        tiles = -(-padded // size)
        # One partial sum per tile, added in order afterwards, so that threads cannot change the rounding.
        weight_grads = empty(tiles, weight.numel(), dtype)
        bias_grads = np.zeros((tiles, len(weight)), np.float32)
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
        table_grads = _table_grads(gathers, ways_back, [back and back[1] for back in backs])
        return None, weight_grad, torch.from_numpy(bias_grads.sum(0)), *table_grads


def _tile_rows(rows: int, weight: Tensor) -> int:
    """Large tiles spread the cost of each call. Small ones, an even number of them, keep every thread busy."""
    most = 2048 if rows >= 32768 else 1024 if rows >= 4096 else 512 if rows >= 1024 else 256
    most = max(most, min(_padded(_LEAST_PRODUCTS // max(weight.numel(), 1)), 2048))
    return _padded(math.ceil(rows / (2 * math.ceil(rows / (2 * most))))) if rows > most else most


def _padded(rows: int) -> int:
    return -(-rows // _PADDING) * _PADDING


def _sum(parts: Sequence[tuple[Tensor, Bags]], out: Tensor, finish: _Finish | None = None) -> Tensor:
    result = as_array(out)
    arrays = [(as_array(table.contiguous()), bags) for table, bags in parts]

    def tile(lo: int, hi: int) -> None:
        for at, (table, bags) in enumerate(arrays):
            sum_bags(lo, hi, table, bags.offsets, bags.places, bags.weights, result[lo:hi], 0, at > 0)
        if finish is not None:
            finish.forward(lo, hi)

    small = out.shape[1] * (len(out) + sum(len(bags.places) for _, bags in parts)) < _LEAST_SUMS
    spread(tile, len(out), tile=max(len(out), 1) if small else min(1024, 1 + len(out) // 16))
    return out


def _ways_back(gathers: Sequence[Gather]) -> list[_WayBack | None]:
    """One thread has to transpose a gather's bags alone, so a spare one starts on that during the forward pass."""

    def way_back(gather: Gather) -> _WayBack:
        work = partial(_transposed, gather)
        return meanwhile(work) if gather.bags and len(gather.bags.places) > _LEAST_PICKS else work

    return [way_back(gather) if gather.table.requires_grad and torch.is_grad_enabled() else None for gather in gathers]


def _transposed(gather: Gather) -> tuple[Ints | None, Bags]:
    if not gather.sparse:
        return None, gather.picks.transposed(len(gather.table))
    used, bags = gather.picks.reindexed()
    return used, bags.transposed(len(used))


def _table_grads(
    gathers: Sequence[Gather], ways_back: Sequence[_WayBack | None], grads: Sequence[Tensor | None]
) -> list[Tensor | None]:
    """Each table's gradient, from those of its gathers. Gathers of one table share one pass, filed under the first."""
    results: list[Tensor | None] = [None] * len(gathers)
    for at, gather in enumerate(gathers):
        table, everyone = gather.table, zip(gathers, ways_back, grads, strict=True)
        readers = [(grad, way) for other, way, grad in everyone if other.table is table and way and grad is not None]
        if not readers or any(earlier.table is table for earlier in gathers[:at]):
            continue
        if len(readers) == 1 and gather.bags is None:
            results[at] = readers[0][0][: len(table)]
            continue
        used, bags = zip(*(way() for _, way in readers), strict=True)
        parts = [(grad, own) for (grad, _), own in zip(readers, bags, strict=True)]
        results[at] = values = _sum(parts, empty(len(bags[0]), table.shape[1], table.dtype))
        if gather.sparse:
            (rows,) = used
            results[at] = torch.sparse_coo_tensor(
                torch.from_numpy(rows)[None], values, table.shape, check_invariants=False
            )
    return results
