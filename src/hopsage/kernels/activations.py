"""Bias, ReLU, dropout and L2 norm on a tile that is still in the cache, and their gradient."""

import numpy as np

from hopsage.arrays import Array, Floats
from hopsage.kernels.jit import kernel
from hopsage.kernels.primitives import mix, narrow, widen


@kernel
def activate(out: Array, bias: Floats, relu: bool, dropout: float, length: float, key: int, scales: Floats) -> None:
    """Rewrite `out` in place, and note in `scales` what each row was multiplied by. A `length` of 0 skips the norm."""
    floor, bar, width = np.float32(0 if relu else -np.inf), np.uint32(dropout * 2**32), out.shape[1]
    values = np.empty(width, np.float32)
    for r in range(len(out)):
        row, scale, square = out[r], np.float32(1 / (1 - dropout)), np.float32(0)
        for c in range(width):
            value = widen(row[c]) + bias[c]
            values[c] = floor if value < floor else value
        if dropout:
            stream = np.uint32(mix(key, r))
            for c in range(width):  # a 32-bit hash, which runs sixteen at a time
                draw = np.uint32((stream + np.uint32(c)) * np.uint32(0x9E3779B1))
                draw = np.uint32((draw ^ (draw >> np.uint32(15))) * np.uint32(0x85EBCA6B))
                values[c] = np.float32(0) if draw < bar else values[c]
        if length:
            for c in range(width):
                square += values[c] * values[c]
            scale = np.float32(0) if square < 1e-24 else np.float32(length) / np.sqrt(square)
        for c in range(width):
            row[c] = narrow(values[c] * scale, out)
        scales[r] = scale


@kernel
def activate_backward(
    grad: Array, out: Array, zeroed: bool, length: float, scales: Floats, result: Array, bias_grad: Floats
) -> None:
    """From the gradient of `activate`'s output, write that of its input to `result`, and add to `bias_grad`.

    `zeroed` says that ReLU or dropout made the zeros in `out`, so no mask needs to be kept.
    """
    blocked = np.float32(0 if zeroed else np.inf)
    for r in range(len(grad)):
        incoming, row, outgoing, scale, along = grad[r], out[r], result[r], scales[r], np.float32(0)
        if length:
            for c in range(len(row)):
                along += widen(incoming[c]) * widen(row[c])
            along /= np.float32(length * length)
        for c in range(len(row)):
            value = (widen(incoming[c]) - along * widen(row[c])) * scale
            value = np.float32(0) if widen(row[c]) == blocked else value
            bias_grad[c] += value
            outgoing[c] = narrow(value, result)
