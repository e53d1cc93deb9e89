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
from hopsage.nn.products import Times, padded_rows, times
from hopsage.nn.runtime import as_array, as_tensor, in_tiles, room, stored
from hopsage.sampling.block import Bags

_LEAST_PRODUCTS, _LEAST_SUMS, _LEAST_PICKS = 1 << 25, 1 << 22, 20_000
"""Less work than this takes no longer than handing it to another thread."""

_WayBack = Callable[[], tuple[Ints | None, Bags]]
"""Gives the rows of a table that a sparse gradient holds, and for each row of the gradient, the bags that read it."""


def pool(gathers: Sequence[Gather], dtype: torch.dtype, activation: Activation) -> Tensor:
    options = gathers, _ways_back(gathers), dtype, activation
    tables = (gather.table for gather in gathers)
    out: Tensor = _Pool.apply(options, *tables)
    return out


def dense(gathers: Sequence[Gather], linear: Weights, dtype: torch.dtype, activation: Activation) -> Tensor:
    options = gathers, _ways_back(gathers), dtype, activation, torch.is_grad_enabled()
    tables = (gather.table for gather in gathers)
    out: Tensor = _Dense.apply(options, linear.weight, linear.bias, *tables)
    return out


class _Finish:
    """An activation, applied in place to tiles of `out`, and what its gradient needs."""

    def __init__(self, activation: Activation, out: Array, bias: Floats | None = None) -> None:
        self.activation, self.out, self.scales = activation, out, np.empty(len(out), np.float32)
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
        out = room(len(gathers[0]), tables[0].shape[1], stored(dtype))
        finish = None if activation == NOTHING else _Finish(activation, out)
        ctx.saved = gathers, ways_back, finish
        return as_tensor(_sum(_parts(gathers), out, finish))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        gathers, ways_back, finish = ctx.saved
        incoming = result = as_array(grad.contiguous())
        if finish is not None:
            result = room(len(grad), grad.shape[1], incoming.dtype)
            spread(lambda lo, hi: finish.backward(lo, hi, incoming, result[lo:hi], finish.bias.copy()), len(grad))
        return None, *_table_grads(gathers, ways_back, [result] * len(gathers))


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, options: tuple[Any, ...], weight: Tensor, bias: Tensor, *tables: Tensor) -> Tensor:
        gathers, ways_back, dtype, activation, training = options
        parts, matrix, rows = _parts(gathers), as_array(weight.to(dtype)), len(gathers[0])
        columns, padded = [0, *accumulate(table.shape[1] for table, _ in parts)], padded_rows(rows)
        out, times_inputs = room(padded, len(matrix), matrix.dtype), dict[int, Times]()
        finish, times_weight = _Finish(activation, out, as_array(bias.float())), times(matrix.T)

        def tile(lo: int, hi: int) -> None:
            inputs, end = room(hi - lo, columns[-1], matrix.dtype), min(hi, rows)
            for (table, bags), column in zip(parts, columns, strict=False):
                sum_bags(lo, end, table, bags.offsets, bags.places, bags.weights, inputs, column, False)
            inputs[end - lo :] = 0
            times_weight(inputs, out[lo:hi])
            finish.forward(lo, hi)
            if training:  # laid out for the backward pass while they are in the cache
                times_inputs[lo] = times(inputs)

        in_tiles(tile, padded, _tile_rows(padded, matrix))
        ctx.saved = gathers, ways_back, matrix, columns, times_inputs, finish
        return as_tensor(out[:rows])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        gathers, ways_back, matrix, columns, times_inputs, finish = ctx.saved
        padded, incoming = len(finish.out), as_array(grad.contiguous())
        size = _tile_rows(padded, matrix)
        tiles = -(-padded // size)
        # One partial sum per tile, added in order afterwards, so that threads cannot change the rounding.
        weight_grads = room(tiles, matrix.size, matrix.dtype)
        bias_grads = np.zeros((tiles, len(matrix)), np.float32)
        backs = [
            (times(matrix[:, start:stop]), room(padded, stop - start, matrix.dtype)) if need else None
            for (start, stop), need in zip(pairwise(columns), ctx.needs_input_grad[3:], strict=True)
        ]

        def tile(lo: int, hi: int) -> None:
            before = room(hi - lo, len(matrix), matrix.dtype)
            finish.backward(lo, hi, incoming, before, bias_grads[lo // size])
            before[len(incoming) - lo :] = 0
            for times_part, result in filter(None, backs):
                times_part(before, result[lo:hi])
            times_inputs[lo](before.T, weight_grads[lo // size].reshape(matrix.shape))

        in_tiles(tile, padded, size)
        every_tile = Bags(np.array([0, tiles]), np.arange(tiles), np.ones(tiles, np.float32))
        weight_grad = _sum([(weight_grads, every_tile)], room(1, matrix.size, np.float32)).reshape(matrix.shape)
        table_grads = _table_grads(gathers, ways_back, [back and back[1] for back in backs])
        return None, as_tensor(weight_grad), as_tensor(bias_grads.sum(0)), *table_grads


def _parts(gathers: Sequence[Gather]) -> list[tuple[Array, Bags]]:
    return [(as_array(gather.table.contiguous()), gather.picks) for gather in gathers]


def _tile_rows(rows: int, weight: Array) -> int:
    """Large tiles spread the cost of each call. Small ones, an even number of them, keep every thread busy."""
    most = 2048 if rows >= 32768 else 1024 if rows >= 4096 else 512 if rows >= 1024 else 256
    most = max(most, min(_rounded(_LEAST_PRODUCTS / max(weight.size, 1)), 2048))
    return _rounded(rows / (2 * math.ceil(rows / (2 * most)))) if rows > most else most


def _rounded(rows: float) -> int:
    return 128 * math.ceil(rows / 128)


def _sum(parts: Sequence[tuple[Array, Bags]], out: Array, finish: _Finish | None = None) -> Array:
    def tile(lo: int, hi: int) -> None:
        for at, (table, bags) in enumerate(parts):
            sum_bags(lo, hi, table, bags.offsets, bags.places, bags.weights, out[lo:hi], 0, at > 0)
        if finish is not None:
            finish.forward(lo, hi)

    small = out.shape[1] * (len(out) + sum(len(bags.places) for _, bags in parts)) < _LEAST_SUMS
    spread(tile, len(out), tile=max(len(out), 1) if small else min(1024, 1 + len(out) // 16))
    return out


def early[T](transpose: Callable[[], T], bags: Bags | None) -> Callable[[], T]:
    """One thread has to transpose some bags alone, so a spare one starts on that during the forward pass."""
    return meanwhile(transpose) if bags and len(bags.places) > _LEAST_PICKS else transpose


def _ways_back(gathers: Sequence[Gather]) -> list[_WayBack | None]:
    training = torch.is_grad_enabled()
    return [
        early(partial(_transposed, gather), gather.bags) if training and gather.table.requires_grad else None
        for gather in gathers
    ]


def _transposed(gather: Gather) -> tuple[Ints | None, Bags]:
    if not gather.sparse:
        return None, gather.picks.transposed(len(gather.table))
    used, bags = gather.picks.reindexed()
    return used, bags.transposed(len(used))


def _table_grads(
    gathers: Sequence[Gather], ways_back: Sequence[_WayBack | None], grads: Sequence[Array | None]
) -> list[Tensor | None]:
    """Each table's gradient, from those of its gathers. Gathers of one table share one pass, filed under the first."""
    results: list[Tensor | None] = [None] * len(gathers)
    for at, gather in enumerate(gathers):
        table, everyone = gather.table, zip(gathers, ways_back, grads, strict=True)
        readers = [(grad, way) for other, way, grad in everyone if other.table is table and way and grad is not None]
        if not readers or any(earlier.table is table for earlier in gathers[:at]):
            continue
        if len(readers) == 1 and gather.bags is None:
            results[at] = as_tensor(readers[0][0][: len(table)])
            continue
        used, bags = zip(*(way() for _, way in readers), strict=True)
        parts = [(grad, own) for (grad, _), own in zip(readers, bags, strict=True)]
        results[at] = values = as_tensor(_sum(parts, room(len(bags[0]), table.shape[1], stored(table.dtype))))
        if gather.sparse:
            (rows,) = used
            results[at] = torch.sparse_coo_tensor(
                torch.from_numpy(rows)[None], values, table.shape, check_invariants=False
            )
    return results
