"""`ops.gated` for the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hopsage.arrays import Ints
from hopsage.kernels.gates import gate_bags, gate_gradient
from hopsage.kernels.threads import spread
from hopsage.nn.gather import Gather
from hopsage.nn.runtime import as_array, empty
from hopsage.sampling.block import Bags

_TILE = 1024


def gated(gather: Gather, sides: Ints, gates: Tensor) -> Tensor:
    out: Tensor = _Gated.apply(gather.table.contiguous(), gates, gather.picks, sides)
    return out


class _Gated(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, gates: Tensor, bags: Bags, sides: Ints) -> Tensor:
        ctx.saved = table, gates, bags, sides
        return _sums(table, gates, bags, sides)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (table, gates, bags, sides), grad = ctx.saved, grad.contiguous()
        # One partial sum per tile, added in order afterwards, so that threads cannot change the rounding.
        partial = np.zeros((-(-len(bags) // _TILE), *gates.shape), np.float32)
        arrays = as_array(table), bags.offsets, bags.places, bags.weights, sides, as_array(grad)
        spread(lambda lo, hi: gate_gradient(lo, hi, *arrays, partial[lo // _TILE]), len(bags), tile=_TILE)
        table_grad = None
        if ctx.needs_input_grad[0]:
            picks = Bags.each(bags.places, bags.weights).transposed(len(table))
            readers = Bags(picks.offsets, bags.owners[picks.places], picks.weights)
            table_grad = _sums(grad, gates, readers, sides[picks.places])
        return table_grad, torch.from_numpy(partial.sum(0)), None, None


def _sums(table: Tensor, gates: Tensor, bags: Bags, sides: Ints) -> Tensor:
    out = empty(len(bags), table.shape[1], table.dtype)
    picks = bags.offsets, bags.places, bags.weights, sides
    spread(gate_bags, len(bags), as_array(table), *picks, as_array(gates), as_array(out), tile=_TILE)
    return out
