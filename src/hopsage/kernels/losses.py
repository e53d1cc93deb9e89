"""The passes that a ranking loss makes over its large arrays."""

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.strips import STRIP, exponential, filled, read, total, write


@kernel
def exponentiate(lo: int, hi: int, scores: Array, shifts: Floats, rows: Ints, columns: Ints, totals: Floats) -> None:
    """Rewrite some rows of `scores` as `exp(scores + shifts)`, or as 0 at `rows, columns`, and note their sums."""
    width, each = scores.shape[1], shifts.reshape(1, -1)
    lowest = np.empty((1, 1), scores.dtype)
    write(lowest, 0, 0, filled(-np.inf))
    for at, row in enumerate(rows):
        if lo <= row < hi and columns[at] < width:
            scores[row, columns[at]] = lowest[0, 0]
    for r in range(lo, hi):
        sums = filled(0)
        for c in range(0, width, STRIP):
            write(scores, r, c, exponential(read(scores, r, c) + read(each, 0, c)))
            sums += read(scores, r, c)  # as rounded, and with nothing past the end of the row
        totals[r] = total(sums)


@kernel
def dot_runs(queries: Array, picks: Array, scores: Floats) -> None:
    """`scores` is [queries, run]: each query's dot products with its own run of `picks`."""
    for r in range(len(queries)):
        for j in range(scores.shape[1]):
            products = filled(0)
            for c in range(0, queries.shape[1], STRIP):
                products += read(queries, r, c) * read(picks, r * scores.shape[1] + j, c)
            scores[r, j] = total(products)


@kernel
def dot_runs_backward(queries: Array, picks: Array, grad: Floats, query_grads: Array, pick_grads: Array) -> None:
    for r in range(len(queries)):
        for c in range(0, queries.shape[1], STRIP):
            sums = filled(0)
            for j in range(grad.shape[1]):
                sums += grad[r, j] * read(picks, r * grad.shape[1] + j, c)
                write(pick_grads, r * grad.shape[1] + j, c, grad[r, j] * read(queries, r, c))
            write(query_grads, r, c, sums)
