"""One layer at a time, so that no node's vector is computed twice."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hopsage.arrays import Floats, Ints
from hopsage.nn.encoder import Inputs
from hopsage.nn.fused import Gather
from hopsage.nn.network import Network
from hopsage.nn.runtime import empty, in_tiles
from hopsage.sampling.block import Bags, Block
from hopsage.sampling.neighborhoods import Neighborhoods

_CHUNK = 1 << 15


@torch.no_grad()
def embed_all(network: Network, inputs: Inputs, neighborhoods: Neighborhoods) -> Floats:
    """For each layer: project every node, then pool for a chunk of nodes at a time."""
    rows = inputs.rows
    h = network.encoder(inputs)
    for layer, hop in zip(network.layers, reversed(range(len(network.layers))), strict=True):
        messages, out = layer.project(h), empty(len(rows), layer.linear.out_features, network.dtype)
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            block = Block(chunk, Bags.each(chunk), neighborhoods.neighbors(chunk, hop), rows)
            out[start : start + _CHUNK] = layer.combine(h, messages, block)
        h = Gather(out)
    return _unit(network.head(h))


@torch.no_grad()
def embed_rows(network: Network, inputs: Inputs, neighborhoods: Neighborhoods, rows: Ints) -> Floats:
    """The same vectors for some distinct rows, at a cost set by their neighbourhoods alone."""
    blocks = neighborhoods.blocks(rows)
    return _unit(network(inputs.take(blocks[0].sources if blocks else rows), blocks))


def _unit(vectors: Tensor) -> Floats:
    """As float32, and of length 1 to the last digit, which bf16 does not give."""
    out = np.empty(vectors.shape, np.float32)

    def tile(lo: int, hi: int) -> None:
        part = torch.from_numpy(out[lo:hi]).copy_(vectors[lo:hi])
        normalize(part, out=part)

    in_tiles(tile, len(out), 512)
    return out
