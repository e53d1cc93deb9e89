"""The four operations that every layer is made of, each in its plain PyTorch form.

On the CPU they hand over to `fused`, which computes the same numbers several times faster.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from hopsage.arrays import Ints
from hopsage.nn import fused, fused_gates, fused_max
from hopsage.nn.gather import NOTHING, Activation, Gather


def pool(gathers: Sequence[Gather], dtype: torch.dtype, activation: Activation = NOTHING) -> Tensor:
    """The sum of some gathers: [bags, width]."""
    return (fused.pool if gathers[0].table.is_cpu else plain_pool)(gathers, dtype, activation)


def dense(gathers: Sequence[Gather], linear: nn.Linear, dtype: torch.dtype, activation: Activation = NOTHING) -> Tensor:
    """Some gathers side by side, through `linear`: [bags, out features]."""
    return (fused.dense if linear.weight.is_cpu else plain_dense)(gathers, linear, dtype, activation)


def maximum(gather: Gather) -> Tensor:
    """The largest value in each column of each bag, whatever the weights. An empty bag gives zeros."""
    return (fused_max.maximum if gather.table.is_cpu else plain_maximum)(gather)


def gated(gather: Gather, sides: Ints, gates: Tensor) -> Tensor:
    """A gather's sums, with each pick's row also multiplied by the row of `gates` that `sides` names for it."""
    return (fused_gates.gated if gather.table.is_cpu else plain_gated)(gather, sides, gates)


def plain_pool(gathers: Sequence[Gather], dtype: torch.dtype, activation: Activation) -> Tensor:
    return _activated(torch.stack([_bag_sums(gather).to(dtype) for gather in gathers]).sum(0), activation)


def plain_dense(gathers: Sequence[Gather], linear: nn.Linear, dtype: torch.dtype, activation: Activation) -> Tensor:
    joined = torch.cat([_bag_sums(gather).to(dtype) for gather in gathers], dim=1)
    return _activated(functional.linear(joined, linear.weight.to(dtype), linear.bias.to(dtype)), activation)


def plain_maximum(gather: Gather) -> Tensor:
    return functional.embedding_bag(*_lookup(gather), mode="max", include_last_offset=True)


def plain_gated(gather: Gather, sides: Ints, gates: Tensor) -> Tensor:
    parts = [_bag_sums(Gather(gather.table, gather.picks.where(sides == side))) for side in range(len(gates))]
    return (torch.stack(parts) * gates[:, None]).sum(0).to(gather.table.dtype)


def _activated(out: Tensor, activation: Activation) -> Tensor:
    out = functional.dropout(out.relu() if activation.relu else out, activation.dropout)
    return functional.normalize(out) * activation.length if activation.length else out


def _bag_sums(gather: Gather) -> Tensor:
    weights = torch.from_numpy(gather.picks.weights).to(gather.table)
    return functional.embedding_bag(
        *_lookup(gather), mode="sum", sparse=gather.sparse, per_sample_weights=weights, include_last_offset=True
    )


def _lookup(gather: Gather) -> tuple[Tensor, Tensor, Tensor]:
    table, bags = gather.table, gather.picks
    return torch.from_numpy(bags.places).to(table.device), table, torch.from_numpy(bags.offsets).to(table.device)
