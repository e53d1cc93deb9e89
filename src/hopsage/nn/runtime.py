"""How tensors meet kernels on the CPU: shared memory, recycled buffers, and one thread to a tile."""

import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from hopsage import spill
from hopsage.arrays import Array
from hopsage.kernels.threads import spread, using_threads

_spare: ContextVar[defaultdict[int, list[memoryview]] | None] = ContextVar("spare", default=None)
_seeding = threading.Lock()


def dtype_for(precision: str) -> torch.dtype:
    """bf16 is several times faster than fp32 where the processor has instructions for it, and slower elsewhere."""
    features = torch.cpu.get_capabilities()
    native = features.get("avx512_bf16") or features.get("amx_bf16")
    return torch.bfloat16 if precision == "bf16" or (precision == "auto" and native) else torch.float32


@contextmanager
def tuned(threads: int | None = None) -> Generator[None]:
    """Run layers at full speed: our threads do all the spreading, and large buffers are used again.

    PyTorch's own workers spin between calls, and would take cores from ours.
    """
    token = _spare.set(defaultdict(list))
    try:
        with using_threads(threads), _one_torch_thread():
            yield
    finally:
        _spare.reset(token)


@contextmanager
def own_defaults() -> Generator[None]:
    """Gradients on and float32 tensors, whatever the program around us has chosen."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast("cpu", enabled=False),
            torch.autocast("cuda", enabled=False),
        ):
            yield
    finally:
        torch.set_default_dtype(before)


@contextmanager
def seeded(seed: int) -> Generator[None]:
    """Draw starting weights from a seed, and leave the program's own random state as it was."""
    with _seeding, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def in_tiles(work: Callable[[int, int], None], count: int, tile: int) -> None:
    """`spread`, for work that calls PyTorch. A tile goes through all its steps while it is in one core's cache."""

    def single_threaded(lo: int, hi: int) -> None:
        torch.get_num_threads()  # a new thread takes up the count only when asked for it
        with torch.no_grad():
            work(lo, hi)

    with _one_torch_thread():
        spread(single_threaded, count, tile=tile)


def room(rows: int, width: int, dtype: DTypeLike) -> Array:
    """Like `np.empty`. Fresh pages cost more than the work done on them, so within `tuned` they are recycled."""
    size, spare = rows * width * np.dtype(dtype).itemsize, _spare.get()
    if size > 4 * spill.THRESHOLD:  # a row for every node of a large graph: no step's buffer comes near that
        return spill.empty((rows, width), dtype)
    if size < 1 << 14:
        return np.empty((rows, width), dtype)
    capacity = 1 << (size - 1).bit_length()  # pages past `size` are never touched, and cost nothing
    shelf = [] if spare is None else spare[capacity]
    try:
        memory = shelf.pop()
    except IndexError:  # asking first would race with other threads
        fresh = np.empty(capacity + 64, np.uint8)
        memory = fresh[-fresh.ctypes.data % 64 :].data
    # Views keep the first array of their line alive. Behind a memoryview, that is this one.
    flat = np.frombuffer(memory, dtype, rows * width)
    weakref.finalize(flat, shelf.append, memory)
    return flat.reshape(rows, width)


def empty(rows: int, width: int, dtype: torch.dtype) -> Tensor:
    return as_tensor(room(rows, width, stored(dtype))) if rows and width else torch.empty(rows, width, dtype=dtype)


def stored(dtype: torch.dtype) -> DTypeLike:
    """NumPy has no bf16, so kernels get its bits."""
    return np.uint16 if dtype == torch.bfloat16 else np.float32


def as_tensor(array: Array) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if array.itemsize == 2 else tensor


def as_array(tensor: Tensor) -> Array:
    """The tensor's own memory, as kernels read it."""
    tensor = tensor.detach() if tensor.requires_grad else tensor
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


@contextmanager
def _one_torch_thread() -> Generator[None]:
    before = torch.get_num_threads()
    if before == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
