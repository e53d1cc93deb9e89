"""`ops.maximum` for the CPU."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hopsage.kernels.maxima import max_bags, max_bags_backward
from hopsage.kernels.threads import spread
from hopsage.nn.fused import early
from hopsage.nn.gather import Gather
from hopsage.nn.runtime import as_array, empty
from hopsage.sampling.block import Bags


def maximum(gather: Gather) -> Tensor:
    out: Tensor = _Maximum.apply(gather.table, gather.picks)
    return out


class _Maximum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, bags: Bags) -> Tensor:
        (rows, width), source = table.shape, as_array(table.contiguous())
        out = empty(len(bags), width, table.dtype)
        exact = table.dtype if bags.sizes.max(initial=0) <= 256 else torch.float32  # bf16 counts no further
        winners = empty(len(bags) * ctx.needs_input_grad[0], width, exact)
        spread(max_bags, len(bags), source, bags.offsets, bags.places, as_array(out), as_array(winners))
        ctx.saved = as_array(winners), early(partial(_readers, bags, rows), bags) if ctx.needs_input_grad[0] else None
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        winners, readers = ctx.saved[0], ctx.saved[1]()
        out = empty(len(readers), grad.shape[1], grad.dtype)
        arrays = readers.offsets, readers.places, readers.weights
        spread(max_bags_backward, len(out), as_array(grad.contiguous()), winners, *arrays, as_array(out))
        return out, None


def _readers(bags: Bags, rows: int) -> Bags:
    """For each row, the bags that pick it, with the rank of that pick as its weight."""
    return replace(bags, weights=bags.ranks.astype(np.float32)).transposed(rows)
