"""Appending to a large array at the cost of what is appended."""

import threading
import weakref
from typing import Any, cast

import numpy as np

from hopsage import spill
from hopsage.arrays import Array

_claiming = threading.Lock()


class _Room(np.ndarray[Any, Any]):
    claims: list[int]
    """The length of each array that lives at the start of this memory."""


def appended[A: Array](array: A, more: Any) -> A:
    """`np.concatenate([array, more])`, in the type of `array`.

    The result has spare room behind it. The next call uses that, and then shares its first rows with `array`, unless
    another result that is still in use has taken it. So an older array never changes, and a discarded one is free.
    """
    room, length = array.base, len(array) + len(more)
    with _claiming:
        if not isinstance(room, _Room) or length > len(room) or max(room.claims) > len(array):
            shape = length + length // 4 + 1024, *array.shape[1:]
            room = _Room(shape, array.dtype, spill.memory(shape, array.dtype))
            room.claims = []
            room[: len(array)] = array
        room.claims.append(length)
    grown = np.ndarray((length, *array.shape[1:]), array.dtype, room)
    weakref.finalize(grown, room.claims.remove, length)
    grown[len(array) :] = more
    return cast(A, grown)


def roomy[A: Array](array: A) -> A:
    """The same values, with the one copy that growing needs already made."""
    return array if isinstance(array.base, _Room) else appended(array, array[:0])


def lengthened[A: Array](array: A, length: int) -> A:
    """With zeros at the end, if it was shorter."""
    if length <= len(array):
        return array
    return appended(array, np.zeros((length - len(array), *array.shape[1:]), array.dtype))


def written[A: Array](array: A, length: int, rows: Array, values: Any) -> A:
    """Lengthened, and with `values` at `rows`. Older arrays that share those rows see them change too."""
    array = lengthened(array, length)
    array[rows] = values
    return array


def outgrows(recent: int, settled: int) -> bool:
    """Whether some recent rows, which each change copies, have become so many that they should join the rest."""
    return bool(recent > 1024 + 4 * settled**0.5)
