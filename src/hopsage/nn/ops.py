"""The two operations that every layer is made of, each in its plain PyTorch form.

On the CPU they hand over to `fused`, which computes the same numbers several times faster.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from hopsage.nn import fused
from hopsage.nn.fused import Gather


def pool(gathers: Sequence[Gather], dtype: torch.dtype) -> Tensor:
    """The sum of some gathers: [bags, width]."""
    if gathers[0].table.is_cpu:
        return fused.pool(gathers, dtype)
    return plain_pool(gathers, dtype)


def dense(
    gathers: Sequence[Gather], linear: nn.Linear, dtype: torch.dtype, *, relu: bool = False, normalize: bool = False
) -> Tensor:
    """Some gathers side by side, through `linear`, then ReLU and L2 norm if asked: [bags, out features]."""
    if linear.weight.is_cpu:
        return fused.dense(gathers, linear, dtype, relu, normalize)
    return plain_dense(gathers, linear, dtype, relu, normalize)


def plain_pool(gathers: Sequence[Gather], dtype: torch.dtype) -> Tensor:
    return torch.stack([_bag_sums(gather) for gather in gathers]).sum(0).to(dtype)


def plain_dense(
    gathers: Sequence[Gather], linear: nn.Linear, dtype: torch.dtype, relu: bool, normalize: bool
) -> Tensor:
    joined = torch.cat([_bag_sums(gather).to(dtype) for gather in gathers], dim=1)
    out = functional.linear(joined, linear.weight.to(dtype), linear.bias.to(dtype))
    out = out.relu() if relu else out
    return functional.normalize(out) if normalize else out


def _bag_sums(gather: Gather) -> Tensor:
    table, bags = gather.table, gather.picks
    places, offsets, weights = (torch.from_numpy(a).to(table.device) for a in (bags.places, bags.offsets, bags.weights))
    return functional.embedding_bag(
        places,
        table,
        offsets,
        mode="sum",
        sparse=gather.sparse,
        per_sample_weights=weights.to(table.dtype),
        include_last_offset=True,
    )
