"""`ops.dots` for the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hopsage.kernels.losses import dot_runs, dot_runs_backward
from hopsage.nn.runtime import as_array, as_tensor, room


def dots(queries: Tensor, picks: Tensor) -> Tensor:
    scores: Tensor = _Dots.apply(queries, picks)
    return scores


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, picks: Tensor) -> Tensor:
        ctx.saved = [as_array(tensor.contiguous().flatten(0, -2)) for tensor in (queries, picks)]
        scores = np.empty(picks.shape[:2], np.float32)
        dot_runs(ctx.saved[0], ctx.saved[1], scores)
        return as_tensor(scores)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        queries, picks = ctx.saved
        query_grads, pick_grads = (room(len(array), array.shape[1], array.dtype) for array in ctx.saved)
        dot_runs_backward(queries, picks, as_array(grad.contiguous()), query_grads, pick_grads)
        return as_tensor(query_grads), as_tensor(pick_grads).view(*grad.shape, -1)
