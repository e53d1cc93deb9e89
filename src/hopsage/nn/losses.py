"""Ranking losses: from the scores of targets, [examples, targets], and their rivals, to a loss for each target."""

from collections.abc import Callable

from torch import Tensor
from torch.nn.functional import softplus

from hopsage.nn.rivals import Rivals
from hopsage.settings import Settings


def _softmax(positive: Tensor, rivals: Rivals, _: Settings) -> Tensor:
    # Scores are cosines over a temperature of 0.02 or more, so exp cannot overflow and needs no shift.
    return softplus((rivals.exp_totals()[:, None] + 1e-30).log() - positive)


def _margin(positive: Tensor, rivals: Rivals, settings: Settings) -> Tensor:
    return (rivals.scores().float()[:, None] - (positive - settings.margin)[..., None]).relu().mean(2)


def _logistic(positive: Tensor, rivals: Rivals, _: Settings) -> Tensor:
    # Negatives weigh as GraphSAGE's twenty do, however many there are.
    return softplus(-positive) + 20 * softplus(rivals.scores().float()).mean(1, keepdim=True)


LOSSES: dict[str, Callable[[Tensor, Rivals, Settings], Tensor]] = {
    "softmax": _softmax,
    "margin": _margin,
    "logistic": _logistic,
}
