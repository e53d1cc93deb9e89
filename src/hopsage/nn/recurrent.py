"""The LSTM aggregator."""

import numpy as np
import torch
from torch import Tensor, nn

from hopsage.arrays import Array
from hopsage.nn.gather import Affine, Gather
from hopsage.nn.ops import dense, lstm_step, pool
from hopsage.sampling.block import Bags, Block

_ORDERS = 4


class Recurrent(nn.Module):
    """An LSTM's last state over a node's neighbours: in a random order in training, and else a mean of several."""

    def __init__(self, inputs: int, width: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width)  # for its weights alone: it would pad every row to the longest
        self.width, self.dtype = width, dtype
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

    def _last_state(self, messages: Gather, neighbors: Bags, draws: Array) -> Tensor:
        """Rows go longest first, so those that have a neighbour left at any step are the first ones."""
        sizes, lstm = neighbors.sizes, dict(self.lstm.named_parameters())
        present, order = np.arange(draws.shape[-1]) < sizes[:, None], np.argsort(-sizes, kind="stable")
        picks = neighbors.offsets[:-1, None] + np.argsort(np.where(present, draws, 2), axis=1)
        by_step = pool([messages.then(Bags.each(neighbors.places[picks[order].T[present[order].T]]))], self.dtype)
        weight = torch.cat([lstm["weight_ih_l0"], lstm["weight_hh_l0"]], 1)
        weights = Affine(weight, lstm["bias_ih_l0"] + lstm["bias_hh_l0"])

        memory = weight.new_zeros(len(sizes), self.width, dtype=torch.float32)
        out, finished = memory.to(self.dtype), list[Tensor]()
        for inputs in by_step.split(present.sum(0).tolist()):
            if len(inputs) < len(out):
                out, done = out.split([len(inputs), len(out) - len(inputs)])
                memory, finished = memory[: len(inputs)], [done, *finished]
            out, memory = lstm_step(dense([Gather(inputs), Gather(out)], weights, self.dtype), memory)
        return pool([Gather(torch.cat([out, *finished]), Bags.each(np.argsort(order)))], self.dtype)
