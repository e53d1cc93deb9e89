"""What every kernel is made of: prefetching, keyed randomness, and bf16 held as uint16."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hopsage.arrays import Array
from hopsage.kernels.jit import inline

_I16, _I32, _F32 = ir.IntType(16), ir.IntType(32), ir.FloatType()


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array.flat[index]`, so that many cache misses overlap. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.int64), emit


@intrinsic
def widen(_: Any, value: Any) -> Any:
    """A float32, from a float32 or the bits of a bf16."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if value == types.float32:
            return args[0]
        return builder.bitcast(builder.shl(builder.zext(args[0], _I32), _I32(16)), _F32)

    return types.float32(value), emit


@intrinsic
def narrow(_: Any, value: Any, like: Any) -> Any:
    """A float32, rounded to the element type of the array `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if like.dtype == types.float32:
            return args[0]
        return builder.trunc(builder.lshr(builder.add(builder.bitcast(args[0], _I32), _I32(0x8000)), _I32(16)), _I16)

    return like.dtype(types.float32, like), emit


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
