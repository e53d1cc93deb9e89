"""Sending a batch to a GPU from the producer's thread, while the GPU works on the one before."""

from dataclasses import replace
from functools import cache

import torch
from torch import Tensor

from hopsage.nn.encoder import raw_numbers
from hopsage.nn.inputs import Inputs
from hopsage.nn.ops import pool
from hopsage.sampling.block import Block
from hopsage.sampling.tensors import TensorBags


def inputs_sent(inputs: Inputs, device: torch.device, dtype: torch.dtype) -> Inputs:
    """If the table is the host's, just these nodes' rows of it go."""
    if not inputs.table.is_cpu:
        return inputs
    width = inputs.table.shape[1]
    gathered = pool([raw_numbers(inputs)], dtype) if width else torch.empty(len(inputs), 0, dtype=dtype)
    return replace(inputs, table=_sent(gathered, device), rows=None)


def block_sent(block: Block, device: torch.device) -> Block:
    if isinstance(near := block.neighbors, TensorBags):
        return block
    places, weights = (_sent(torch.from_numpy(array), device) for array in (near.places, near.weights))
    return replace(block, neighbors=TensorBags(near.offsets, places, weights))


def _sent(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy from pinned memory, on a stream of its own, can overlap with training. Only this thread waits for it."""
    if device.type != "cuda" or not tensor.numel():
        return tensor.to(device)
    with torch.cuda.device(device), torch.cuda.stream(stream := _copying(device)):
        there = tensor.pin_memory().to(device, non_blocking=True)
    stream.synchronize()
    there.record_stream(torch.cuda.default_stream(device))  # or a later copy could overwrite it while it is being read
    return there


@cache
def _copying(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
