"""Where a network trains, and how much of its data lives there."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import NamedTuple

import torch

from hopsage.console import teller
from hopsage.errors import HopsageError
from hopsage.inference.view import View
from hopsage.nn.network import Network
from hopsage.settings import Settings
from hopsage.training.team import team

_SHARE = 0.5
"""Of a GPU's free memory, for what stays there. The rest is for the steps."""
_WEIGHT_COPIES = 4
"""The weights, Adam's two moments, and a gradient or a copy."""
_LIST_COPIES = 3
"""All the edges, those that training sees, and those that a round sees."""
_VECTOR_COPIES = 6
"""What the last pass over the graph holds for each node."""


class Gpu(NamedTuple):
    device: torch.device
    free: int


def settled(view: View, build: Callable[[Settings], Network]) -> tuple[View, Network]:
    """The view and a new network, on a GPU if there is one that the weights fit on."""
    settings = view.settings
    if (gpu := _gpu(settings)) is None:
        return view, build(settings)
    network = build(settings.model_copy(update={"precision": "fp32"}) if settings.precision == "auto" else settings)
    room = _SHARE * gpu.free - _WEIGHT_COPIES * sum(parameter.nbytes for parameter in network.parameters())
    tell = teller(settings.verbose)
    if room < 0:
        fault = f"The weights are too large for the {gpu.free / 2**30:.1f} GiB that are free on {gpu.device}"
        if settings.device == "cuda":
            raise HopsageError(f"{fault}. Use device='cpu', a lower hidden, or no id_vectors.")
        tell(f"{fault}, so training is on the CPU.")
        return view, build(settings)
    resident = _resident_bytes(view, network) <= room
    tell(f"Training on {gpu.device}, {'which holds the features' if resident else 'with batches made on the CPU'}.")
    return view.feeding(gpu.device, network.dtype, resident), network.to(gpu.device)


@contextmanager
def gpu_errors() -> Generator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise HopsageError("The GPU ran out of memory. Lower batch_size or fanouts, or use device='cpu'.") from error


def _gpu(settings: Settings) -> Gpu | None:
    """Each process needs one of its own."""
    if settings.device == "cpu":
        return None
    found = torch.cuda.device_count() if torch.cuda.is_available() else 0
    needed = team().local_size
    if found < needed:
        if settings.device == "cuda":
            raise HopsageError(
                f"device='cuda' needs a GPU for each process, and PyTorch finds {found} for {needed}. "
                "Use device='auto', or check that this is a CUDA build of PyTorch."
            )
        return None
    if needed > 1:
        torch.cuda.set_device(team().local_rank)
    device = torch.device("cuda", torch.cuda.current_device())
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return Gpu(device, torch.cuda.mem_get_info(device)[0] + idle)


def _resident_bytes(view: View, network: Network) -> int:
    (nodes, numbers), lists = view.inputs.table.shape, view.adjacency.links.base
    entries = _LIST_COPIES * (lists.neighbors.nbytes + lists.cumulative.nbytes) * view.draws_in_tensors
    return entries + nodes * (numbers + _VECTOR_COPIES * view.settings.hidden) * network.dtype.itemsize
