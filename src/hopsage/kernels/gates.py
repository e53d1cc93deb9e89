"""Sums of table rows in which each pick is also scaled, column by column, by the gate of its relation."""

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.strips import STRIP, filled, read, read_pick, write


@kernel
def gate_bags(
    lo: int, hi: int, table: Array, offsets: Ints, places: Ints, weights: Floats, sides: Ints, gates: Floats, out: Array
) -> None:
    for bag in range(lo, hi):
        for c in range(0, table.shape[1], STRIP):
            sums = filled(0)
            for pick in range(offsets[bag], offsets[bag + 1]):
                sums += weights[pick] * read(gates, sides[pick], c) * read_pick(table, places, pick, c)
            write(out, bag, c, sums)


@kernel
def gate_gradient(
    lo: int, hi: int, table: Array, offsets: Ints, places: Ints, weights: Floats, sides: Ints, other: Array, out: Floats
) -> None:
    """Add, for each side, its picks' rows of `table` times their bags' rows of `other`."""
    for bag in range(lo, hi):
        for c in range(0, table.shape[1], STRIP):
            own = read(other, bag, c)
            for pick in range(offsets[bag], offsets[bag + 1]):
                gain = weights[pick] * own * read_pick(table, places, pick, c)
                write(out, sides[pick], c, read(out, sides[pick], c) + gain)
