"""Bias, ReLU and L2 norm in one pass over a tile that is still in the cache, and their gradient in another."""

import numpy as np

from hopsage.arrays import Array, Floats
from hopsage.kernels.jit import kernel
from hopsage.kernels.primitives import narrow, widen


@kernel
def activate(out: Array, bias: Floats, relu: bool, normalize: bool, scales: Floats) -> None:
    """Rewrite `out` in place, and note in `scales` what each row was multiplied by."""
    floor = np.float32(0 if relu else -np.inf)
    for r in range(len(out)):
        row, scale = out[r], np.float32(1)
        if normalize:
            square = np.float32(0)
            for c in range(len(row)):
                value = widen(row[c]) + bias[c]
                value = floor if value < floor else value
                square += value * value
            scale = np.float32(1) / np.sqrt(square) if square > 1e-24 else np.float32(0)
        for c in range(len(row)):
            value = widen(row[c]) + bias[c]
            row[c] = narrow((floor if value < floor else value) * scale, out)
        scales[r] = scale


@kernel
def activate_backward(
    grad: Array, out: Array, relu: bool, normalize: bool, scales: Floats, result: Array, bias_grad: Floats
) -> None:
    """From the gradient of `activate`'s output, write that of its input to `result`, and add to `bias_grad`."""
    floor = np.float32(0 if relu else -np.inf)
    for r in range(len(grad)):
        incoming, row, outgoing, scale, along = grad[r], out[r], result[r], scales[r], np.float32(0)
        if normalize:
            for c in range(len(row)):
                along += widen(incoming[c]) * widen(row[c])
        for c in range(len(row)):
            value = (widen(incoming[c]) - along * widen(row[c])) * scale
            value = value if widen(row[c]) > floor else np.float32(0)
            bias_grad[c] += value
            outgoing[c] = narrow(value, result)
