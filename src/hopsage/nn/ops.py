"""The operations that every layer is made of, each in its plain PyTorch form, which a GPU runs.

On the CPU they hand over to `fused`, which computes the same numbers several times faster.
"""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

from hopsage.arrays import Ints
from hopsage.nn import fused, fused_dots, fused_gates, fused_lstm, fused_max
from hopsage.nn.gather import NOTHING, Activation, Gather, Weights
from hopsage.sampling.tensors import on


def pool(gathers: Sequence[Gather], dtype: torch.dtype, activation: Activation = NOTHING) -> Tensor:
    """The sum of some gathers: [bags, width]."""
    return (fused.pool if gathers[0].table.is_cpu else plain_pool)(gathers, dtype, activation)


def dense(gathers: Sequence[Gather], linear: Weights, dtype: torch.dtype, activation: Activation = NOTHING) -> Tensor:
    """Some gathers side by side, through `linear`: [bags, out features]."""
    return (fused.dense if linear.weight.is_cpu else plain_dense)(gathers, linear, dtype, activation)


def maximum(gather: Gather) -> Tensor:
    """The largest value in each column of each bag, whatever the weights. An empty bag gives zeros."""
    return (fused_max.maximum if gather.table.is_cpu else plain_maximum)(gather)


def gated(gather: Gather, sides: Ints, gates: Tensor) -> Tensor:
    """A gather's sums, with each pick's row also multiplied by the row of `gates` that `sides` names for it."""
    return (fused_gates.gated if gather.table.is_cpu else plain_gated)(gather, sides, gates)


def lstm_step(gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """From [rows, 4 x width] and a float32 [rows, width], an LSTM's output and its new memory."""
    return (fused_lstm.lstm_step if gates.is_cpu else plain_lstm_step)(gates, memory)


def dots(queries: Tensor, picks: Tensor) -> Tensor:
    """From [rows, width] and [rows, any, width], each row's dot products with its own picks, as float32."""
    return (fused_dots.dots if queries.is_cpu else plain_dots)(queries, picks)


def plain_pool(gathers: Sequence[Gather], dtype: torch.dtype, activation: Activation) -> Tensor:
    return _activated(reduce(torch.add, (_bag_sums(gather).to(dtype) for gather in gathers)), activation)


def plain_dense(gathers: Sequence[Gather], linear: Weights, dtype: torch.dtype, activation: Activation) -> Tensor:
    joined = torch.cat([_bag_sums(gather).to(dtype) for gather in gathers], dim=1)
    return _activated(functional.linear(joined, linear.weight.to(dtype), linear.bias.to(dtype)), activation)


def plain_maximum(gather: Gather) -> Tensor:
    return _reduced(gather, "max")


def plain_gated(gather: Gather, sides: Ints, gates: Tensor) -> Tensor:
    parts = [_bag_sums(Gather(gather.table, gather.picks.where(sides == side))) for side in range(len(gates))]
    return (torch.stack(parts) * gates[:, None]).sum(0).to(gather.table.dtype)


def plain_lstm_step(gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    enter, keep, news, show = gates.float().chunk(4, dim=1)
    memory = keep.sigmoid() * memory + enter.sigmoid() * news.tanh()
    return (show.sigmoid() * memory.tanh()).to(gates.dtype), memory


def plain_dots(queries: Tensor, picks: Tensor) -> Tensor:
    return (picks * queries[:, None]).sum(2, dtype=torch.float32)


def _activated(out: Tensor, activation: Activation) -> Tensor:
    out = out.relu() if activation.relu else out
    if activation.dropout:
        random = torch.Generator(out.device).manual_seed(activation.key)
        kept = torch.rand(out.shape, generator=random, device=out.device) >= activation.dropout
        out = out * kept / (1 - activation.dropout)
    return _scaled_to(activation.length, out) if activation.length else out


def _scaled_to(length: float, rows: Tensor) -> Tensor:
    """A row of zeros stays so and passes nothing back, where `normalize` would give it a vast gradient."""
    norms: Tensor = torch.linalg.vector_norm(rows, dim=1, keepdim=True)
    return rows * (length * (norms > 0) / norms.clamp(min=1e-12)).to(rows.dtype)


def _bag_sums(gather: Gather) -> Tensor:
    return gather.table if gather.bags is None else _reduced(gather, "sum")


def _reduced(gather: Gather, mode: str) -> Tensor:
    table, bags = gather.table, gather.picks
    places = on(table.device, bags.places)
    offsets = on(table.device, bags.offsets[:-1])
    if gather.sparse:  # left to `embedding_bag`, the gradient would have a row for every pick
        used, places = places.unique(return_inverse=True)
        table = functional.embedding(used, table, sparse=True)
    if not len(places):  # zeros that have a gradient, without handing a kernel empty arrays
        return table[:0].sum(0).repeat(len(bags), 1)
    weights = on(table.device, bags.weights).to(table.dtype) if mode == "sum" else None
    return functional.embedding_bag(places, table, offsets, mode=mode, per_sample_weights=weights)
