"""Adam, on chosen rows of a parameter."""

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.strips import STRIP, fetch, read, root, write

_AHEAD = 4


@kernel
def adam_rows(
    lo: int,
    hi: int,
    rows: Ints,
    grad: Array,
    values: Floats,
    mean: Floats,
    square: Floats,
    rate: float,
    decay: float,
    betas: tuple[float, float],
) -> None:
    """Step `values[rows]` along `grad`, with an L2 penalty of `decay`. Each array is read and written once."""
    one, rate32, decay32 = np.float32(1), np.float32(rate), np.float32(decay)
    beta1, beta2 = np.float32(betas[0]), np.float32(betas[1])
    # The two tiny terms stop idle moments from decaying into denormal numbers, which are slow on many processors.
    floor, epsilon = np.float32(1e-24), np.float32(1e-8)
    for at in range(lo, hi):
        row, later = rows[at], rows[min(at + _AHEAD, hi - 1)]
        for c in range(0, values.shape[1], STRIP):
            for array in (values, mean, square):
                fetch(array, later, c)
            value = read(values, row, c)
            slope = read(grad, at, c) + decay32 * value
            first = beta1 * read(mean, row, c) + (one - beta1) * slope + floor
            second = beta2 * read(square, row, c) + (one - beta2) * slope * slope + floor
            write(mean, row, c, first)
            write(square, row, c, second)
            write(values, row, c, value - rate32 * first / (root(second) + epsilon))
