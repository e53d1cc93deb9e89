"""`ops.maximum` for the CPU."""

from typing import Any

import torch
from torch import Tensor

from hopsage.kernels.maxima import max_bags, max_bags_backward
from hopsage.kernels.threads import spread
from hopsage.nn.gather import Gather
from hopsage.nn.runtime import as_array, empty
from hopsage.sampling.block import Bags


def maximum(gather: Gather) -> Tensor:
    out: Tensor = _Maximum.apply(gather.table, gather.picks)  # type: ignore[no-untyped-call]
    return out


class _Maximum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, bags: Bags) -> Tensor:
        (rows, width), source = table.shape, as_array(table.contiguous())
        out = empty(len(bags), width, table.dtype)
        winners = empty(len(bags) * ctx.needs_input_grad[0], width, torch.int32 if rows < 2**31 else torch.int64)
        spread(max_bags, len(bags), source, bags.offsets, bags.places, as_array(out), as_array(winners))
        ctx.saved = rows, bags, winners
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        rows, bags, winners = ctx.saved
        out, readers, incoming = empty(rows, grad.shape[1], grad.dtype), bags.transposed(rows), grad.contiguous()
        spread(
            max_bags_backward,
            rows,
            as_array(incoming),
            as_array(winners),
            readers.offsets,
            readers.places,
            as_array(out),
        )
        return out, None
