"""What a team's processes tell each other. A process that is alone has nothing to tell.

This is DistributedDataParallel's arithmetic. That class hooks into `backward` and `.grad`, which our steps skip, and
over NCCL it cannot add sparse gradients.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, distributed

from hopsage.errors import HopsageError
from hopsage.training.identity import Identity, checksum
from hopsage.training.team import team

_UNUSED, _DENSE = -2, -1


def start_alike(parameters: Sequence[Tensor], identity: Callable[[], Identity], step: int) -> None:
    """Check that all are at one step of one run. Then take the leader's weights, since processors may round apart."""
    if team().size == 1:
        return
    own = {"settings": checksum(identity()["settings"]), **identity()["data"], "checkpoints": step}
    own["devices"] = int(parameters[0].is_cpu)
    everyones = _gathered(torch.tensor([*own.values()]))
    for name, values in zip(own, everyones.T, strict=True):
        if (values != values[0]).any():
            raise HopsageError(
                f"The processes have different {name}. Give each the same files, settings, device and checkpoint."
            )
    for parameter in parameters:
        if parameter.numel():
            distributed.broadcast(parameter.data, 0)


def averaged(
    loss: float, examples: int, gradients: Sequence[Tensor | None], parameters: Sequence[Tensor]
) -> tuple[float, int, Sequence[Tensor | None]]:
    """The team's mean loss, total examples and mean gradients. A process that did not use a parameter adds zeros."""
    if team().size == 1:
        return loss, examples, gradients
    sizes = [_UNUSED if grad is None else grad._nnz() if grad.is_sparse else _DENSE for grad in gradients]
    news = _gathered(torch.tensor([loss, examples, *sizes], dtype=torch.float64))
    means, dense = list[Tensor | None](), {}
    for at, (grad, parameter) in enumerate(zip(gradients, parameters, strict=True)):
        theirs = news[:, 2 + at].long().tolist()
        if _DENSE in theirs:
            dense[at] = torch.zeros_like(parameter) if grad is None else grad.to_dense().float()
        means.append(_sparse_mean(grad, parameter, theirs) if at not in dense and max(theirs) > 0 else None)
    if dense:
        flat = torch.cat([grad.reshape(-1) for grad in dense.values()]) / team().size
        distributed.all_reduce(flat)
        for at, part in zip(dense, flat.split([grad.numel() for grad in dense.values()]), strict=True):
            means[at] = part.view_as(parameters[at])
    return news[:, 0].mean().item(), int(news[:, 1].sum()), means


def leaders_figure(validate: Callable[[], float | None]) -> float | None:
    """One process validates, so that all make the same choices."""
    figure = validate() if team().leads else None
    if team().size > 1:
        sent = torch.tensor([math.nan if figure is None else figure], dtype=torch.float64)
        distributed.broadcast(sent, 0)
        return None if sent.isnan() else sent.item()
    return None if figure is None else float(figure)


def _sparse_mean(grad: Tensor | None, parameter: Tensor, sizes: list[int]) -> Tensor:
    """Only the rows that were used travel. They are added in the order of the ranks, so all get the same sums."""
    rows = torch.zeros(max(sizes), dtype=torch.int64, device=parameter.device)
    values = parameter.new_zeros(max(sizes), parameter.shape[1])
    if grad is not None:
        rows[: grad._nnz()], values[: grad._nnz()] = grad._indices()[0], grad._values() / team().size
    parts = [
        (some[: max(size, 0)], their[: max(size, 0)])
        for some, their, size in zip(_gathered(rows), _gathered(values), sizes, strict=True)
    ]
    used = torch.cat([some for some, _ in parts]).unique()
    sums = parameter.new_zeros(len(used), parameter.shape[1])
    for some, their in parts:
        sums.index_add_(0, torch.searchsorted(used, some), their)
    return torch.sparse_coo_tensor(used[None], sums, parameter.shape, check_invariants=False)


def _gathered(own: Tensor) -> Tensor:
    """[processes, ...]"""
    everyones = own.new_empty(team().size, *own.shape)
    distributed.all_gather(list(everyones), own)
    return everyones
