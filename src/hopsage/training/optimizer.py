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
        self._values = [torch.atleast_2d(parameter.detach()) for parameter in self.parameters]
        self._moments = [_zero_moments(parameter) for parameter in self.parameters]

    def step(self, loss: Tensor, rate: float) -> None:
        self.apply(self.gradients(loss), rate)

    def gradients(self, loss: Tensor) -> Sequence[Tensor | None]:
        """A sparse one has each row once, which the fused operations see to themselves."""
        # `backward` would copy each sparse gradient into `.grad`.
        found = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        return [grad.coalesce() if grad is not None and grad.is_sparse and not grad.is_cpu else grad for grad in found]

    def apply(self, gradients: Sequence[Tensor | None], rate: float) -> None:
        self._steps += 1
        unbias = (1 - _BETAS[1] ** self._steps) ** 0.5 / (1 - _BETAS[0] ** self._steps)
        for values, pace, grad, moments in zip(self._values, self._paces, gradients, self._moments, strict=True):
            if grad is not None:
                update = fused_adam if values.is_cpu else plain_adam
                update(grad, values, moments, rate * pace * unbias, self._weight_decay)

    def snapshot(self) -> list[Floats]:
        return [spill.copy(as_array(parameter.cpu())) for parameter in self.parameters]

    def restore(self, snapshot: list[Floats]) -> None:
        for parameter, saved in zip(self.parameters, snapshot, strict=True):
            parameter.data.copy_(torch.from_numpy(saved))

    def state(self, moments: bool) -> State:
        """Not a copy, on the CPU. The `moments` are needed only for further steps."""
        weights = [as_array(parameter.cpu()) for parameter in self.parameters]
        return {
            "steps": self._steps,
            "weights": weights,
            "moments": [as_array(own.cpu()) for own in self._moments if moments],
        }

    def load(self, state: State) -> None:
        self._steps = state["steps"]
        self.restore(state["weights"])
        for own, saved in zip(self._moments, state["moments"], strict=False):
            own.copy_(torch.from_numpy(saved))


def plain_adam(grad: Tensor, values: Tensor, moments: Tensor, rate: float, decay: float) -> None:
    """`adam_rows` in PyTorch, for a GPU."""
    if grad.is_sparse:
        rows = grad._indices()[0]
        plain_adam(grad._values(), some := values[rows], their := moments[:, rows], rate, decay)
        values[rows], moments[:, rows] = some, their
        return
    (first, second), grad = moments.unbind(), grad.add(values, alpha=decay) if decay else grad.float()
    first.lerp_(grad, 1 - _BETAS[0])
    second.lerp_(grad.square(), 1 - _BETAS[1])
    values.addcdiv_(first, second.sqrt().add_(1e-8), value=-rate)


def fused_adam(grad: Tensor, values: Tensor, moments: Tensor, rate: float, decay: float) -> None:
    rows, grad = (grad._indices()[0].numpy(), grad._values()) if grad.is_sparse else (np.arange(len(values)), grad)
    grads = np.atleast_2d(as_array(grad.contiguous()))
    spread(adam_rows, len(rows), rows, grads, values.numpy(), *moments.numpy(), rate, decay, _BETAS)


def _zero_moments(parameter: Tensor) -> Tensor:
    return torch.from_numpy(spill.zeros((2, *torch.atleast_2d(parameter).shape), np.float32)).to(parameter.device)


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
