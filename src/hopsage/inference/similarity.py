"""Edge weights that lead walks towards nodes with features like those of the node they are on."""

from dataclasses import replace

import numpy as np
import torch

from hopsage.adjacency.edges import Edges
from hopsage.nn.gather import Activation, Gather
from hopsage.nn.inputs import Inputs
from hopsage.nn.ops import pool
from hopsage.ranking.links import cosines

_SKETCH = 128
_PULL = 3.0


def by_similarity(edges: Edges, inputs: Inputs) -> Edges:
    """Each weight times exp(3 x the cosine of its ends' features), estimated from a fixed random projection."""

    def directions(count: int, seed: int) -> torch.Tensor:
        return torch.from_numpy(np.random.default_rng(seed).standard_normal((count, _SKETCH), np.float32))

    numbers = inputs.table @ directions(inputs.table.shape[1], 0).to(inputs.table.dtype)
    tokens = Gather(directions(int(inputs.tokens.places.max(initial=0)) + 1, 1), inputs.tokens)
    sketch = pool([Gather(numbers), tokens], torch.float32, Activation(length=1)).numpy()
    pull = np.exp(_PULL * cosines(sketch, None, edges.source, edges.target), dtype=np.float32)
    return replace(edges, weight=pull if edges.weight is None else pull * edges.weight)
