"""Adam, on chosen rows of a parameter."""

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.primitives import widen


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
        g, value, m, v = grad[at], values[rows[at]], mean[rows[at]], square[rows[at]]
        for c in range(len(g)):
            x = widen(g[c]) + decay32 * value[c]
            m[c] = first = beta1 * m[c] + (one - beta1) * x + floor
            v[c] = second = beta2 * v[c] + (one - beta2) * x * x + floor
            value[c] -= rate32 * first / (np.sqrt(second) + epsilon)
