"""What every kernel is made of: prefetching, keyed randomness, and small searches."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hopsage.arrays import Array
from hopsage.kernels.jit import inline

_I32 = ir.IntType(32)


def called(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    """Emit a call of one of LLVM's own functions."""
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array.flat[index]`, so that many cache misses overlap. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        called(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))

    return types.void(array, types.int64), emit


@inline
def mix(key: Any, count: Any) -> Any:
    """Draw number `count` of the stream `key` (SplitMix64). There is no state, so threads and batches do not matter."""
    z = np.uint64(key) + (np.uint64(count) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def below(draw: Any, bound: Any) -> Any:
    """A whole number in [0, bound), for a bound of up to 2**32, from the high half of a draw."""
    return np.int64(((draw >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@inline
def fraction(draw: Any) -> Any:
    """A number in [0, 1), from the low half of a draw."""
    return (draw & np.uint64(0xFFFFFFFF)) * 2.0**-32


@inline
def first_above(ascending: Array, lo: int, hi: int, value: Any) -> int:
    """The first place in [lo, hi) that holds more than `value`, or `hi`."""
    while lo < hi:
        middle = (lo + hi) >> 1
        if ascending[middle] > value:
            hi = middle
        else:
            lo = middle + 1
    return lo


@inline
def slot_of(table: Array, size: int, row: int) -> int:
    """Where `row` is, or would go, in an open-addressed table that uses `size` slots, a power of 2. -1 is empty."""
    slot: int = below(np.uint64(row) * np.uint64(0x9E3779B97F4A7C15), size)
    while table[slot] >= 0 and table[slot] != row:
        slot = (slot + 1) & (size - 1)
    return slot


@inline
def slots_for(rows: int) -> int:
    """A size at which such a table is at most half full."""
    size = 2
    while size < 2 * rows:
        size *= 2
    return size
