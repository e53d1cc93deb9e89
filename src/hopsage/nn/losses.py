"""Ranking losses: from scores [examples, targets] and [examples, negatives], to a loss for each target."""

from collections.abc import Callable

from torch import Tensor
from torch.nn.functional import softplus

from hopsage.settings import Settings


def _softmax(positive: Tensor, negative: Tensor, _: Settings) -> Tensor:
    # Scores are cosines over a temperature of 0.02 or more, so exp cannot overflow and needs no shift.
    return softplus((negative.exp().sum(1, keepdim=True).float() + 1e-30).log() - positive)


def _margin(positive: Tensor, negative: Tensor, settings: Settings) -> Tensor:
    return (negative.float()[:, None] - (positive - settings.margin)[..., None]).relu().mean(2)


def _logistic(positive: Tensor, negative: Tensor, _: Settings) -> Tensor:
    # Negatives weigh as GraphSAGE's twenty do, however many there are.
    return softplus(-positive) + 20 * softplus(negative.float()).mean(1, keepdim=True)


LOSSES: dict[str, Callable[[Tensor, Tensor, Settings], Tensor]] = {
    "softmax": _softmax,
    "margin": _margin,
    "logistic": _logistic,
}
