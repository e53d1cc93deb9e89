"""Adam that touches only the rows a step used, so that a step's cost does not grow with the catalogue."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from hopsage import spill
from hopsage.arrays import Floats, State
from hopsage.kernels.adam import adam_rows
from hopsage.kernels.threads import spread
from hopsage.nn.network import Network
from hopsage.nn.runtime import as_array
from hopsage.settings import Settings

_BETAS = (0.9, 0.99)
_LINEAR_PACE = 0.05


class Adam:
    def __init__(self, parameters: Iterable[tuple[Tensor, float]], weight_decay: float = 0) -> None:
        """Each parameter comes with the multiple of the rate that it learns at."""
        self.parameters, self._paces = zip(*parameters, strict=True)
        self._weight_decay, self._steps = float(weight_decay), 0
        self._moments = [spill.zeros((2, *np.atleast_2d(as_array(p)).shape), np.float32) for p in self.parameters]

    def step(self, loss: Tensor, rate: float) -> None:
        self.apply(self.gradients(loss), rate)

    def gradients(self, loss: Tensor) -> Sequence[Tensor | None]:
        # `backward` would copy each sparse gradient into `.grad`.
        return torch.autograd.grad(loss, self.parameters, allow_unused=True)

    def apply(self, gradients: Sequence[Tensor | None], rate: float) -> None:
        self._steps += 1
        unbias = (1 - _BETAS[1] ** self._steps) ** 0.5 / (1 - _BETAS[0] ** self._steps)
        for parameter, pace, grad, moments in zip(self.parameters, self._paces, gradients, self._moments, strict=True):
            if grad is None:
                continue
            values = np.atleast_2d(as_array(parameter))
            if grad.is_sparse:
                rows, grad = grad._indices()[0].numpy(), grad._values()
            else:
                rows = np.arange(len(values))
            grads = np.atleast_2d(as_array(grad.contiguous()))
            spread(
                adam_rows, len(rows), rows, grads, values, *moments, rate * pace * unbias, self._weight_decay, _BETAS
            )

    def snapshot(self) -> list[Floats]:
        return [spill.joined([as_array(parameter)]) for parameter in self.parameters]

    def restore(self, snapshot: list[Floats]) -> None:
        for parameter, saved in zip(self.parameters, snapshot, strict=True):
            parameter.data.copy_(torch.from_numpy(saved))

    def state(self, moments: bool) -> State:
        """Not a copy. The `moments` are needed only for further steps."""
        weights = [as_array(parameter) for parameter in self.parameters]
        return {"steps": self._steps, "weights": weights, "moments": self._moments if moments else []}

    def load(self, state: State) -> None:
        self._steps = state["steps"]
        self.restore(state["weights"])
        for own, saved in zip(self._moments, state["moments"], strict=False):
            own[:] = saved


def adam_for(network: Network, settings: Settings, tastes: Iterable[Tensor | None] = (), taste_pace: float = 1) -> Adam:
    """In the linear form a matrix moves every node at once, so it learns more slowly than the vectors of single ids."""
    paces: dict[Tensor, float] = {}
    if settings.form == "linear":
        paces = {
            weight: _LINEAR_PACE for name, weight in network.convolutions.named_parameters() if "gates" not in name
        }
        if network.encoder and (numbers := network.encoder.numbers):
            paces |= dict.fromkeys(numbers.parameters(), max(numbers.in_features, 16) ** -0.5)
    paced = [(parameter, paces.get(parameter, 1)) for parameter in network.parameters()]
    return Adam([*paced, *((taste, taste_pace) for taste in tastes if taste is not None)], settings.weight_decay)
