"""What fitting any column needs: a sample of its rows, and a way to decline it."""

import numpy as np
import pyarrow as pa

from hopsage.arrays import Mask


class Unusable(Exception):
    """A column has nothing to learn from. The message is the short reason that the user is shown."""


def sample(column: pa.ChunkedArray, size: int, among: Mask | None = None) -> pa.ChunkedArray:
    """At most `size` of the rows `among` (by default, those not null), in order, and the same ones every time."""
    rows = np.flatnonzero(column.is_valid().to_numpy() if among is None else among)
    if len(rows) > size:
        rows = np.random.default_rng(0).choice(rows, size, replace=False)
    chosen = np.zeros(len(column), bool)
    chosen[rows] = True
    return column.filter(chosen)  # `take` would first copy all chunks into one.


def refuse_constant(share_filled: float) -> None:
    """For a column of one value. With many blanks it is a flag, and is kept; with few it says nothing."""
    if share_filled >= 0.9:
        raise Unusable("constant")
