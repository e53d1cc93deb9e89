"""The largest value in each column of a bag of table rows, and its gradient."""

import numpy as np

from hopsage.arrays import Array, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.primitives import narrow, prefetch, widen


@kernel
def max_bags(lo: int, hi: int, table: Array, offsets: Ints, places: Ints, out: Array, winners: Array) -> None:
    """An empty bag gives zeros. If `winners` has rows, it gets the table row that each maximum came from."""
    width, line = table.shape[1], 64 // table.itemsize
    best, winner = np.empty(width, np.float32), np.empty(width, winners.dtype)
    for bag in range(lo, hi):
        for c in range(width):
            best[c], winner[c] = -np.inf if offsets[bag + 1] > offsets[bag] else 0, -1
        for pick in range(offsets[bag], offsets[bag + 1]):
            for c in range(0, min(width, 8 * line), line):
                prefetch(table, places[min(pick + 8, len(places) - 1)] * width + c)
            row, place = table[places[pick]], winners.dtype.type(places[pick])
            for c in range(width):
                value, before, holder = widen(row[c]), best[c], winner[c]
                best[c], winner[c] = max(value, before), place if value > before else holder
        for c in range(width):
            out[bag, c] = narrow(best[c], out)
        if len(winners):
            for c in range(width):
                winners[bag, c] = winner[c]


@kernel
def max_bags_backward(lo: int, hi: int, grad: Array, winners: Array, offsets: Ints, bags: Ints, out: Array) -> None:
    """A gather over the transposed bags. A bag that picked a row twice stands twice in a row, and counts once."""
    total = np.empty(grad.shape[1], np.float32)
    for row in range(lo, hi):
        total[:], own = 0, winners.dtype.type(row)
        for at in range(offsets[row], offsets[row + 1]):
            if at == offsets[row] or bags[at] != bags[at - 1]:
                incoming, winner = grad[bags[at]], winners[bags[at]]
                for c in range(len(total)):
                    value = widen(incoming[c])
                    total[c] += value if winner[c] == own else np.float32(0)
        for c in range(len(total)):
            out[row, c] = narrow(total[c], out)
