"""One layer at a time, so that no node's vector is computed twice."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hopsage import spill
from hopsage.arrays import Floats
from hopsage.kernels.threads import using_threads
from hopsage.nn.convolution import Convolution
from hopsage.nn.diffusion import Diffusion
from hopsage.nn.gather import Gather
from hopsage.nn.inputs import Inputs
from hopsage.nn.network import Network
from hopsage.nn.runtime import empty, in_tiles
from hopsage.sampling.block import Block
from hopsage.sampling.neighborhoods import Neighborhoods

_CHUNK = 4096


@torch.no_grad()
def outputs_of_all(network: Network, inputs: Inputs, neighborhoods: Neighborhoods) -> Floats:
    """The network's output for every row of `inputs`. The last layer goes through the head a chunk at a time."""
    if not network.layers:
        return _without_layers(network, inputs)
    h = own = network.eval().encode(inputs)
    for layer, hop in zip(network.layers[:-1], reversed(range(1, len(network.layers))), strict=True):
        shape = len(h), layer.outputs
        out = empty(*shape, layer.dtype) if h.table.is_cpu else h.table.new_empty(shape, dtype=layer.dtype)
        _through(layer, own, h, neighborhoods, hop, out.__setitem__)
        h = Gather(out)
        own = own if network.form == "diffusion" else h
    final = spill.empty((len(h), network.shape.classes or network.layers[-1].outputs), np.float32)

    def finish(rows: slice, chunk: Tensor) -> None:
        final[rows] = as_outputs(network, network.head(Gather(chunk)))

    _through(network.layers[-1], own, h, neighborhoods, 0, finish)
    return final


@torch.no_grad()
def outputs_of(network: Network, inputs: Inputs, blocks: Sequence[Block]) -> Floats:
    """The same for the rows that some blocks lead to, at a cost set by their neighbourhoods alone."""
    return as_outputs(network, network.eval()(inputs, blocks))


def mean_of(outputs: Iterable[Floats]) -> Floats:
    """Of several networks' outputs, in the memory of the first."""
    total, *others = outputs
    for other in others:
        total += other
    total /= 1 + len(others)
    return total


def _without_layers(network: Network, inputs: Inputs) -> Floats:
    """Each row stands alone, so a span at a time goes all the way through."""
    width = outputs_of(network, inputs.take(np.arange(0)), []).shape[1]
    final = spill.empty((len(inputs), width), np.float32)
    for span in spill.spans(len(inputs), width):
        final[span] = outputs_of(network, inputs.take(np.arange(span.start, span.stop)), [])
    return final


def _through(
    layer: Convolution | Diffusion,
    own: Gather,
    h: Gather,
    neighborhoods: Neighborhoods,
    hop: int,
    keep: Callable[[slice, Tensor], None],
) -> None:
    """Project every node; then each thread samples and pools for a chunk of nodes at a time."""
    messages = layer.pooling.project(h)

    def chunk(lo: int, hi: int) -> None:
        with using_threads(1):
            keep(slice(lo, hi), layer.combine(own, messages, neighborhoods.block(np.arange(lo, hi), hop)))

    in_tiles(chunk, len(h), _CHUNK)


def as_outputs(network: Network, outputs: Tensor) -> Floats:
    """As float32, and vectors of length 1 to the last digit, which bf16 does not give."""
    out, outputs = np.empty(outputs.shape, np.float32), outputs.cpu()

    def tile(lo: int, hi: int) -> None:
        part = torch.from_numpy(out[lo:hi]).copy_(outputs[lo:hi])
        if not network.shape.classes:
            part[:, 0] += ~part.any(1)  # a node that nothing is known of
            normalize(part, out=part)

    in_tiles(tile, len(out), 512)
    return out
