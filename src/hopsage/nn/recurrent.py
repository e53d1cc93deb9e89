"""The LSTM aggregator."""

import numpy as np
import torch
from torch import Tensor, nn

from hopsage.nn.gather import Gather
from hopsage.nn.ops import pool
from hopsage.nn.tiled import map_over_tiles
from hopsage.sampling.block import Bags, Block

_ORDERS = 4


class Recurrent(nn.Module):
    """An LSTM's last state over a node's neighbours: in a random order in training, and else a mean of several."""

    def __init__(self, inputs: int, width: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.lstm, self.width, self.dtype = nn.LSTM(inputs, width, batch_first=True), width, dtype
        self.random = np.random.default_rng(int(torch.randint(2**62, ())))

    def forward(self, messages: Gather, block: Block) -> Gather:
        sizes = block.neighbors.sizes
        shape = len(sizes), sizes.max(initial=1)
        if self.training:
            return Gather(self._last_state(messages, block.neighbors, self.random.random(shape)))
        # The same shuffles in any batch: a longer one only adds places at the end.
        shuffles = (np.random.default_rng(order).random(shape[1]) for order in range(_ORDERS))
        share = Bags.each(np.arange(len(sizes)), np.full(len(sizes), 1 / _ORDERS, np.float32))
        states = [Gather(self._last_state(messages, block.neighbors, draws), share) for draws in shuffles]
        return Gather(pool(states, self.dtype))

    def _last_state(self, messages: Gather, neighbors: Bags, draws: np.ndarray) -> Tensor:
        sizes, steps = neighbors.sizes, draws.shape[-1]
        present = np.arange(steps) < sizes[:, None]
        picks = (neighbors.offsets[:-1, None] + np.argsort(np.where(present, draws, 2), axis=1))[present]
        padded = Bags.sized(present.ravel(), neighbors.places[picks], np.ones(len(picks), np.float32))
        sequences = pool([messages.then(padded)], self.dtype).view(len(sizes), steps, -1)
        lengths = torch.from_numpy(sizes).to(sequences.device)

        def tile(lo: int, hi: int, inputs: Tensor, *weights: Tensor) -> Tensor:
            start = [inputs.new_zeros(1, hi - lo, self.width)] * 2
            states = torch.lstm(inputs, start, list(weights), True, 1, 0.0, torch.is_grad_enabled(), False, True)[0]
            last = torch.arange(hi - lo, device=inputs.device), (lengths[lo:hi] - 1).clamp(min=0)
            return states[last] * (lengths[lo:hi, None] > 0)

        return map_over_tiles(
            tile, self.width, [sequences], [weight.to(self.dtype) for weight in self.lstm.parameters()]
        )
