"""`ops.lstm_step` for the CPU."""

from typing import Any

import torch
from torch import Tensor

from hopsage.kernels.lstm import advance, advance_backward
from hopsage.kernels.threads import spread
from hopsage.nn.runtime import as_array, empty

_TILE = 256


def lstm_step(gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    out, memory = _Step.apply(gates.contiguous().view(-1, memory.shape[1]), memory.contiguous())
    return out, memory


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        opened, memory, out = _like(gates), _like(before), _like(before, gates.dtype)
        spread(advance, len(before), *map(as_array, (gates, before, opened, memory, out)), tile=_TILE)
        ctx.saved = opened, before
        return out, memory

    @staticmethod
    def backward(ctx: Any, out_grad: Tensor, memory_grad: Tensor) -> tuple[Tensor, Tensor]:
        opened, before = ctx.saved
        grads = _like(opened), _like(before)
        tensors = opened, before, out_grad.contiguous(), memory_grad.contiguous(), *grads
        spread(advance_backward, len(before), *map(as_array, tensors), tile=_TILE)
        return grads


def _like(tensor: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return empty(len(tensor), tensor.shape[1], dtype or tensor.dtype)
