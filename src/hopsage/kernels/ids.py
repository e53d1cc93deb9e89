"""A hash table of ids, which reads Arrow's own buffers. It holds rows, and -1 where a slot is empty."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hopsage.arrays import Array, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.primitives import mix, prefetch

_GROUP, _LARGE_GROUP = 32, 256


class Keys(NamedTuple):
    """Whole numbers; or text, as offsets into UTF-8 bytes."""

    numbers: Ints
    letters: Array
    is_text: bool


@intrinsic  # type: ignore[untyped-decorator]
def _eight(_: Any, letters: Any, at: Any) -> Any:
    """The eight bytes from `at` on, as one number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.load(builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(64).as_pointer()), align=1)

    return types.uint64(letters, types.int64), emit


@inline
def _last_eight(letters: Array, start: int, end: int) -> Any:
    """The last eight bytes of an id, or all of a shorter one. One load spares a loop whose end is hard to predict."""
    if end >= 8 and end > start:
        return _eight(letters, end - 8) >> np.uint64(8 * max(8 - (end - start), 0))
    word = np.uint64(0)
    for at in range(start, end):
        word |= np.uint64(letters[at]) << np.uint64(8 * (at - start))
    return word


@inline
def _hash(keys: Keys, row: int) -> int:
    code = np.uint64(keys.numbers[row])
    if keys.is_text:
        at, end = keys.numbers[row], keys.numbers[row + 1]
        code = _last_eight(keys.letters, at, end)
        while at < end - 8:
            code = mix(code, 0) ^ _eight(keys.letters, at)
            at += 8
    return int(np.int64(mix(code, 0)))


@inline
def _same(first: Keys, row: int, second: Keys, other: int) -> bool:
    start, theirs = first.numbers[row], second.numbers[other]
    if not first.is_text:
        return bool(start == theirs)
    length = first.numbers[row + 1] - start
    if length != second.numbers[other + 1] - theirs:
        return False
    differ = _last_eight(first.letters, start, start + length) ^ _last_eight(second.letters, theirs, theirs + length)
    at = 0
    while at < length - 8:
        differ |= _eight(first.letters, start + at) ^ _eight(second.letters, theirs + at)
        at += 8
    return bool(differ == 0)


@inline
def _fetch_homes(keys: Keys, lo: int, hi: int, table: Array, homes: Ints) -> None:
    """Each row's first slot. All are prefetched before any is read, so that their cache misses overlap."""
    for row in range(lo, hi):
        homes[row - lo] = _hash(keys, row) & (len(table) - 1)
        prefetch(table, homes[row - lo])


@kernel
def index_ids(lo: int, hi: int, keys: Keys, table: Array) -> None:
    """Enter the rows [lo, hi), whose ids are distinct."""
    homes = np.empty(_GROUP, np.int64)
    for first in range(lo, hi, _GROUP):
        _fetch_homes(keys, first, min(first + _GROUP, hi), table, homes)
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
        _fetch_homes(asked, first, min(first + _GROUP, hi), table, homes)
        for at in range(first, min(first + _GROUP, hi)):
            slot = homes[at - first]
            while table[slot] >= 0 and not _same(keys, table[slot], asked, at):
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] >= 0:
                rows[at] = table[slot]


@kernel
def enter_ids(keys: Keys, count: int, table: Array, asked: Keys, rows: Array) -> int:
    """Fill in `rows`, and return the new count. New ids follow the `count` that `keys` has, which must have room.

    A look-up is a chain of cache misses: slot, number, letters. Each link is prefetched for a whole group in turn.
    This table keeps some of the hash in the bits that a row leaves free, so few chains are followed in vain.
    """
    codes, mask = np.empty(_LARGE_GROUP, np.int64), len(table) - 1
    for first in range(0, len(rows), _LARGE_GROUP):
        size = min(_LARGE_GROUP, len(rows) - first)
        for at in range(size):
            codes[at] = _hash(asked, first + at)
            prefetch(table, codes[at] & mask)
        for at in range(size):
            entry = table[_next_like(table, codes[at], codes[at] & mask)]
            rows[first + at] = entry & mask if entry >= 0 else -1
            prefetch(keys.numbers, np.int64(rows[first + at]))
        for at in range(first, first + size if keys.is_text else 0):
            start = keys.numbers[max(rows[at], 0)]
            prefetch(keys.letters, start)
            prefetch(keys.letters, start + asked.numbers[at + 1] - asked.numbers[at] - 1)
        for at in range(first, first + size):
            if rows[at] < 0 or not _same(keys, rows[at], asked, at):
                rows[at] = _entered(keys, count, table, asked, at, codes[at - first])
                count += rows[at] == count
    return count


@inline
def _tag(code: int, mask: int) -> int:
    return (code >> 32) & 0x7FFFFFFF & ~mask


@inline
def _next_like(table: Array, code: int, slot: int) -> int:
    """The first slot from here on that is empty or has the code's tag."""
    mask = len(table) - 1
    while table[slot] >= 0 and table[slot] & ~mask != _tag(code, mask):
        slot = (slot + 1) & mask
    return slot


@inline
def _entered(keys: Keys, count: int, table: Array, asked: Keys, at: int, code: int) -> int:
    mask = len(table) - 1
    slot = _next_like(table, code, code & mask)
    while table[slot] >= 0 and not _same(keys, table[slot] & mask, asked, at):
        slot = _next_like(table, code, (slot + 1) & mask)
    if table[slot] < 0:
        _copy(asked, at, keys, count)
        table[slot] = _tag(code, mask) | count
    return int(table[slot] & mask)


@inline
def _copy(source: Keys, row: int, target: Keys, place: int) -> None:
    if not source.is_text:
        target.numbers[place] = source.numbers[row]
        return
    start, length = source.numbers[row], source.numbers[row + 1] - source.numbers[row]
    for at in range(length):
        target.letters[target.numbers[place] + at] = source.letters[start + at]
    target.numbers[place + 1] = target.numbers[place] + length


@kernel
def count_in_order(codes: Array) -> int:
    """How many distinct codes there are, if they first appear in the order 0, 1, 2. Otherwise -1."""
    count = 0
    for code in codes:
        if code > count or code < 0:
            return -1
        count += code == count
    return count
