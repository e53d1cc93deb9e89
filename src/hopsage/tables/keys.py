"""Arrow's arrays of ids as kernels see them, and back, with no copy."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from hopsage.arrays import Array
from hopsage.kernels.ids import Keys
from hopsage.tables.id_text import TEXT


def keys_of(ids: pa.Array) -> Keys:
    """Of int64 or large_string values. Text offsets start at 0."""
    is_text, (_, numbers, *letters) = ids.type == TEXT, ids.buffers()
    if not len(ids):
        return Keys(np.zeros(int(is_text), np.int64), np.empty(0, np.uint8), is_text)
    found = _seen_as(numbers, np.int64)[ids.offset : ids.offset + len(ids) + is_text]
    if not is_text:
        return Keys(found, np.empty(0, np.uint8), False)
    return Keys(found - found[0] if found[0] else found, _seen_as(letters[0], np.uint8)[found[0] : found[-1]], True)


def ids_of(keys: Keys, count: int) -> pa.Array:
    """The first `count` of the keys."""
    if not keys.is_text:
        return pa.array(keys.numbers[:count])
    buffers = keys.numbers[: count + 1], keys.letters[: keys.numbers[count]]
    return pa.Array.from_buffers(TEXT, count, [None, *map(pa.py_buffer, buffers)])


def _seen_as(buffer: pa.Buffer, dtype: DTypeLike) -> Array:
    """As writable, though nothing writes to it: Numba would compile again for each mix of read-only arrays."""
    kind = np.dtype(dtype)
    described = {"data": (buffer.address, False), "shape": (buffer.size // kind.itemsize,), "typestr": kind.str}
    return np.asarray(SimpleNamespace(__array_interface__=described, buffer=buffer))
