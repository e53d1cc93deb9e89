"""Names for the arrays that pass between packages, and sets of numbers held in them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Ints = NDArray[np.int64]
type Floats = NDArray[np.float32]
type Mask = NDArray[np.bool_]

type State = dict[str, Any]
"""What an object saves: nested dicts and lists of JSON values, NumPy arrays and Arrow tables."""


def distinct(*arrays: Array) -> Array:
    """Their whole numbers, ascending and each once. `np.unique` hashes them, which is up to 100 times slower."""
    values = np.sort(np.concatenate(arrays))
    return values.compress(np.r_[True, values[1:] != values[:-1]][: len(values)])


def distinct_lines(table: Array) -> Array:
    """`np.unique(table, axis=0)`, which compares lines as opaque records, several times more slowly."""
    table = table[np.lexsort(table.T[::-1])]
    return table.compress(np.r_[True, (table[1:] != table[:-1]).any(1)][: len(table)], axis=0)


def among(values: Array, members: Array) -> Mask:
    """`np.isin`, which would call `np.unique` on the members."""
    if not len(members := np.sort(members)):
        return np.zeros(values.shape, np.bool_)
    return np.asarray(members[members.searchsorted(values).clip(max=len(members) - 1)] == values)
