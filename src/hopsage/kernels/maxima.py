"""The largest value in each column of a bag of table rows, and its gradient."""

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.strips import STRIP, filled, if_equal, if_less, read_pick, write


@kernel
def max_bags(lo: int, hi: int, table: Array, offsets: Ints, places: Ints, out: Array, winners: Array) -> None:
    """An empty bag gives zeros. If `winners` has rows, it gets the rank in its bag of the pick that each came from."""
    for bag in range(lo, hi):
        first, end = offsets[bag], offsets[bag + 1]
        for c in range(0, table.shape[1], STRIP):
            best, winner = filled(-np.inf if end > first else 0), filled(0)
            for pick in range(first, end):
                values = read_pick(table, places, pick, c)
                best, winner = if_less(best, values, values, best), if_less(best, values, filled(pick - first), winner)
            write(out, bag, c, best)
            if len(winners):
                write(winners, bag, c, winner)


@kernel
def max_bags_backward(
    lo: int, hi: int, grad: Array, winners: Array, offsets: Ints, bags: Ints, ranks: Floats, out: Array
) -> None:
    """A gather over the transposed bags: each row gets the gradient of the columns that it won."""
    for row in range(lo, hi):
        for c in range(0, grad.shape[1], STRIP):
            sums = filled(0)
            for at in range(offsets[row], offsets[row + 1]):
                gained = sums + read_pick(grad, bags, at, c)
                sums = if_equal(read_pick(winners, bags, at, c), filled(ranks[at]), gained, sums)
            write(out, row, c, sums)
