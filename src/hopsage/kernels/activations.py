"""Bias, ReLU, dropout and L2 norm on a tile that is still in the cache, and their gradient."""

import numpy as np

from hopsage.arrays import Array, Floats
from hopsage.kernels.jit import kernel
from hopsage.kernels.primitives import mix
from hopsage.kernels.strips import STRIP, fetch, filled, if_equal, if_less, noise, read, total, write

_AHEAD = 6


@kernel
def activate(out: Array, bias: Floats, relu: bool, dropout: float, length: float, key: int, scales: Floats) -> None:
    """Rewrite `out` in place, and note in `scales` what each row was multiplied by. A `length` of 0 skips the norm."""
    floor = filled(0 if relu else -np.inf)
    bar = filled(dropout * 2**24)
    width = out.shape[1]
    before_norm, biases = np.empty((1, width), np.float32), bias.reshape(1, -1)
    for r in range(len(out)):
        scale, squares = np.float32(1 / (1 - dropout)), filled(0)
        for c in range(0, width, STRIP):
            values = read(out, r, c) + read(biases, 0, c)
            values = if_less(values, floor, floor, values)
            if dropout:
                values = if_less(noise(np.uint32(mix(key, r)) + c), bar, filled(0), values)
            if length:
                squares += values * values
                write(before_norm, 0, c, values)
            else:
                write(out, r, c, scale * values)
        if length:
            square = total(squares)
            scale = np.float32(0) if square < 1e-24 else np.float32(length) / np.sqrt(square)
            for c in range(0, width, STRIP):
                write(out, r, c, scale * read(before_norm, 0, c))
        scales[r] = scale


@kernel
def activate_backward(
    grad: Array, out: Array, zeroed: bool, length: float, scales: Floats, result: Array, bias_grad: Floats
) -> None:
    """From the gradient of `activate`'s output, write that of its input to `result`, and add to `bias_grad`.

    `zeroed` says that ReLU or dropout made the zeros in `out`, so no mask needs to be kept.
    """
    blocked = filled(0 if zeroed else np.inf)
    width = out.shape[1]
    sums = bias_grad.reshape(1, -1)
    for r in range(len(grad)):
        along = np.float32(0)
        if length:
            products = filled(0)
            for c in range(0, width, STRIP):
                products += read(grad, r, c) * read(out, r, c)
            along = total(products) / np.float32(length * length)
        for c in range(0, width, STRIP):
            fetch(grad, r + _AHEAD, c)
            fetch(out, r + _AHEAD, c)
            own = read(out, r, c)
            values = if_equal(own, blocked, filled(0), scales[r] * (read(grad, r, c) - along * own))
            write(sums, 0, c, read(sums, 0, c) + values)
            write(result, r, c, values)
