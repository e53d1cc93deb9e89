"""One step of an LSTM, after its matrix product, and the gradient of that.

`gates` is [4 x rows, width]: for each row its input, forget, candidate and output gates, in PyTorch's order.
"""

from typing import Any

import numpy as np

from hopsage.arrays import Array, Floats
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.strips import STRIP, filled, if_less, read, write

_ONE, _HALF = np.float32(1), np.float32(0.5)


@inline
def _tanh(x: Any) -> Any:
    """By Lambert's continued fraction, which at this depth is within 1e-6, and needs one division."""
    high, low = filled(8), filled(-8)
    x = if_less(high, x, high, if_less(x, low, low, x))
    above, below = filled(27), filled(1)
    for odd in range(25, 0, -2):
        above, below = np.float32(odd) * above + x * x * below, above
    return x * below / above


@inline
def _sigmoid(x: Any) -> Any:
    return _HALF + _HALF * _tanh(_HALF * x)


@kernel
def advance(lo: int, hi: int, gates: Array, before: Floats, opened: Array, memory: Floats, out: Array) -> None:
    """From the memory `before`, write the new `memory` and the output. `opened` gets the gates' activations."""
    for r in range(lo, hi):
        for c in range(0, gates.shape[1], STRIP):
            enter, keep = _sigmoid(read(gates, 4 * r, c)), _sigmoid(read(gates, 4 * r + 1, c))
            news, show = _tanh(read(gates, 4 * r + 2, c)), _sigmoid(read(gates, 4 * r + 3, c))
            now = keep * read(before, r, c) + enter * news
            for gate, values in enumerate((enter, keep, news, show)):
                write(opened, 4 * r + gate, c, values)
            write(memory, r, c, now)
            write(out, r, c, show * _tanh(now))


@kernel
def advance_backward(
    lo: int,
    hi: int,
    opened: Array,
    before: Floats,
    out_grad: Array,
    grad: Floats,
    gates_grad: Array,
    before_grad: Floats,
) -> None:
    """From the gradients of the output and of the new memory."""
    for r in range(lo, hi):
        for c in range(0, opened.shape[1], STRIP):
            enter, keep = read(opened, 4 * r, c), read(opened, 4 * r + 1, c)
            news, show = read(opened, 4 * r + 2, c), read(opened, 4 * r + 3, c)
            old, pull = read(before, r, c), read(out_grad, r, c)
            squashed = _tanh(keep * old + enter * news)
            total = read(grad, r, c) + pull * show * (_ONE - squashed * squashed)
            write(gates_grad, 4 * r, c, total * news * enter * (_ONE - enter))
            write(gates_grad, 4 * r + 1, c, total * old * keep * (_ONE - keep))
            write(gates_grad, 4 * r + 2, c, total * enter * (_ONE - news * news))
            write(gates_grad, 4 * r + 3, c, pull * squashed * show * (_ONE - show))
            write(before_grad, r, c, total * keep)
