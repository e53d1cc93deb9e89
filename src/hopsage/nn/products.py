"""Matrix products on one thread, by whichever is faster on this processor: PyTorch's libraries or our kernel."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch

from hopsage.arrays import Array, Floats
from hopsage.kernels.jit import compiled_for
from hopsage.kernels.products import fill_panels, fill_panels_across, multiply
from hopsage.kernels.strips import STRIP
from hopsage.nn.runtime import as_tensor, room

type Times = Callable[[Array, Array], None]
"""Takes a left factor and `out`, which must be in C order."""


def times(right: Array) -> Times:
    """Lay out a right factor once, for any number of products. Either factor may be a transpose."""
    if kernel_wins():
        return partial(_by_kernel, _panels(right))
    return partial(_by_library, as_tensor(right if right.flags.forc else right.copy()))


@cache
def kernel_wins() -> bool:
    """On AMD's processors with AVX-512, the libraries reach a third of the peak in float32.

    They also lay out both factors again at each call. With AMX, they have instructions that the kernel does not use.
    """
    return compiled_for("avx512bf16") and not compiled_for("amx-bf16")


def padded_rows(rows: int) -> int:
    """The libraries compile a routine for each new shape, which takes milliseconds. Padding leaves them few shapes."""
    return rows if kernel_wins() else -(-rows // 128) * 128


def _by_library(right: torch.Tensor, left: Array, out: Array) -> None:
    torch.mm(as_tensor(left), right, out=as_tensor(out))


def _by_kernel(panels: Floats, left: Array, out: Array) -> None:
    depth = panels.shape[1]
    if left.flags.c_contiguous:
        multiply(_words(left).ravel(), (STRIP * depth, depth, 1), panels, left[:0], out)
    else:
        multiply(_panels(left.T).ravel(), (STRIP * depth, 1, STRIP), panels, left[:0], out)


def _panels(right: Array) -> Floats:
    count, depth = -(-right.shape[1] // STRIP), -(-len(right) * right.itemsize // 4)
    panels = room(count * depth, STRIP, np.float32).reshape(count, depth, STRIP)
    if right.flags.f_contiguous:
        fill_panels_across(_words(right.T), panels)
    else:
        fill_panels(right if right.strides[1] == right.itemsize else right.copy(), panels)
    return panels


def _words(matrix: Array) -> Floats:
    """An odd bf16 at the end of each row gets a zero beside it."""
    return (np.pad(matrix, ((0, 0), (0, 1))) if matrix.shape[1] * matrix.itemsize % 4 else matrix).view(np.float32)
