"""A hash table of ids, which reads Arrow's own buffers. It holds rows, and -1 where a slot is empty."""

from typing import NamedTuple

import numpy as np

from hopsage.arrays import Array, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.primitives import mix, prefetch

_GROUP = 32


class Keys(NamedTuple):
    """Whole numbers; or text, as offsets into UTF-8 bytes."""

    numbers: Ints
    letters: Array
    is_text: bool


@inline
def _home(keys: Keys, row: int, slots: int) -> int:
    code = np.uint64(0 if keys.is_text else keys.numbers[row])
    if keys.is_text:
        for at in range(keys.numbers[row], keys.numbers[row + 1]):
            code = (code ^ np.uint64(keys.letters[at])) * np.uint64(0x100000001B3)
    return int(np.int64(mix(code, 0) & np.uint64(slots - 1)))


@inline
def _same(first: Keys, row: int, second: Keys, other: int) -> bool:
    start, theirs = first.numbers[row], second.numbers[other]
    if not first.is_text:
        return bool(start == theirs)
    length = first.numbers[row + 1] - start
    if length != second.numbers[other + 1] - theirs:
        return False
    at = 0
    while at < length and first.letters[start + at] == second.letters[theirs + at]:
        at += 1
    return bool(at == length)


@kernel
def index_ids(lo: int, hi: int, keys: Keys, table: Array) -> None:
    """Enter the rows [lo, hi), whose ids are distinct. A group's slots are all prefetched before any is read."""
    homes = np.empty(_GROUP, np.int64)
    for first in range(lo, hi, _GROUP):
        for row in range(first, min(first + _GROUP, hi)):
            homes[row - first] = _home(keys, row, len(table))
            prefetch(table, homes[row - first])
        for row in range(first, min(first + _GROUP, hi)):
            slot = homes[row - first]
            while table[slot] >= 0:
                slot = (slot + 1) & (len(table) - 1)
            table[slot] = row


@kernel
def find_ids(lo: int, hi: int, keys: Keys, table: Array, asked: Keys, rows: Ints) -> None:
    """Fill in `rows` for those of `asked` that are in the table."""
    homes = np.empty(_GROUP, np.int64)
    for first in range(lo, hi, _GROUP):
        for at in range(first, min(first + _GROUP, hi)):
            homes[at - first] = _home(asked, at, len(table))
            prefetch(table, homes[at - first])
        for at in range(first, min(first + _GROUP, hi)):
            slot = homes[at - first]
            while table[slot] >= 0 and not _same(keys, table[slot], asked, at):
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] >= 0:
                rows[at] = table[slot]
