"""Strips: 64 columns of one row as a float32 value, which stays in vector registers while a kernel loops over rows.

Left to itself, the compiler keeps a running row in memory, and pays for a loop's set-up at every row that it adds.
Strips do arithmetic with each other and with float32 numbers. Arrays are float32, or bf16 as uint16, and the numbers
of a row lie side by side.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from hopsage.arrays import Array, Ints
from hopsage.kernels.jit import inline
from hopsage.kernels.primitives import called, prefetch

STRIP = 64
_AHEAD = 32
_I16, _I32, _F32 = (ir.VectorType(kind, STRIP) for kind in (ir.IntType(16), ir.IntType(32), ir.FloatType()))
_WORD = ir.IntType(32)


class _Strip(types.Type):  # type: ignore[misc]
    pass


_strip = _Strip("strip")
register_model(_Strip)(lambda manager, kind: models.PrimitiveModel(manager, kind, _F32))


def repeated(builder: Any, value: Any, count: int = STRIP) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _WORD(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_WORD, count)(None))


def _each(number: int) -> Any:
    return _I32([number] * STRIP)


def _lanes(builder: Any, first: Any, second: Any, start: int, count: int) -> Any:
    """A run of the lanes of two vectors, one after the other."""
    return builder.shuffle_vector(first, second, ir.VectorType(_WORD, count)([*range(start, start + count)]))


def _place(context: Any, builder: Any, kind: Any, args: Any) -> tuple[Any, Any, Any]:
    """For (array, row, column): the strip's address, whether the row has that many columns left, and which it has."""
    assert kind.layout != "F"
    array = context.make_array(kind)(context, builder, args[0])
    left = builder.sub(builder.extract_value(array.shape, 1), args[2])
    first = cgutils.get_item_pointer(context, builder, kind, array, args[1:3])
    within = builder.icmp_signed("<", _I32([*range(STRIP)]), repeated(builder, builder.trunc(left, _WORD)))
    stored = _F32 if kind.dtype == types.float32 else _I16
    return builder.bitcast(first, stored.as_pointer()), builder.icmp_signed(">=", left, left.type(STRIP)), within


@intrinsic
def read(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + STRIP]`, with zeros past the end of the row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, whole, within = _place(context, builder, array, args)
        stored, name = (_F32, "f32") if array.dtype == types.float32 else (_I16, "i16")
        found = cgutils.alloca_once(builder, stored)
        with builder.if_else(whole) as (plain, masked):  # few processors do the second at full speed
            with plain:
                builder.store(builder.load(address, align=1), found)
            with masked:
                name = f"llvm.masked.load.v{STRIP}{name}.p0"
                builder.store(called(builder, name, stored, address, _WORD(1), within, stored(None)), found)
        if stored == _F32:
            return builder.load(found)
        return builder.bitcast(builder.shl(builder.zext(builder.load(found), _I32), _each(16)), _F32)

    return _strip(array, types.intp, types.intp), emit


@intrinsic
def write(_: Any, array: Any, row: Any, column: Any, strip: Any) -> Any:
    """The reverse of `read`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        (address, whole, within), values, name = _place(context, builder, array, args), args[3], "f32"
        if array.dtype != types.float32:
            rounded = builder.add(builder.bitcast(values, _I32), _each(0x8000))
            values, name = builder.trunc(builder.lshr(rounded, _each(16)), _I16), "i16"
        with builder.if_else(whole) as (plain, masked):
            with plain:
                builder.store(values, address, align=1)
            with masked:
                called(
                    builder, f"llvm.masked.store.v{STRIP}{name}.p0", ir.VoidType(), values, address, _WORD(1), within
                )

    return types.void(array, types.intp, types.intp, _strip), emit


@intrinsic
def _line(_: Any, array: Any) -> Any:
    """The numbers in a cache line, as a constant."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, 512 // array.dtype.bitwidth)


@inline
def fetch(array: Array, row: int, column: int) -> None:
    """Start loading what `read` will need."""
    for lines in range(STRIP // _line(array) + 1):
        prefetch(array, row * array.shape[1] + column + min(lines * _line(array), STRIP - 1))


@inline
def read_pick(table: Array, places: Ints, pick: int, column: int) -> Any:
    """A strip of the row `places[pick]`. Fetching one strip of a later pick each time keeps the memory evenly busy."""
    fetch(table, places[np.uint64(min(pick + _AHEAD, len(places) - 1))], column)
    return read(table, places[np.uint64(pick)], column)


@intrinsic
def filled(_: Any, value: Any) -> Any:
    return _strip(types.float32), lambda context, builder, signature, args: repeated(builder, args[0])


@intrinsic
def noise(_: Any, key: Any) -> Any:
    """Numbers from 0 to 2**24, by a 32-bit hash of `key` and the column."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        draws = builder.mul(builder.add(repeated(builder, args[0]), _I32([*range(STRIP)])), _each(0x9E3779B1))
        draws = builder.mul(builder.xor(draws, builder.lshr(draws, _each(15))), _each(0x85EBCA6B))
        return builder.sitofp(builder.lshr(draws, _each(8)), _F32)

    return _strip(types.uint32), emit


@intrinsic
def root(_: Any, strip: Any) -> Any:
    return _strip(_strip), lambda context, builder, signature, args: called(
        builder, f"llvm.sqrt.v{STRIP}f32", _F32, *args
    )


@intrinsic
def total(_: Any, strip: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, count = args[0], STRIP
        while count := count // 2:
            values = builder.fadd(*(_lanes(builder, values, values, start, count) for start in (0, count)))
        return builder.extract_element(values, _WORD(0))

    return types.float32(_strip), emit


@intrinsic
def exponential(_: Any, strip: Any) -> Any:
    """A power of 2 times a polynomial: right to a few parts in a million from -87 to 88, and 0 below -88."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def each(number: float) -> Any:
            return _F32([number] * STRIP)

        def times_plus(*terms: Any) -> Any:
            return called(builder, f"llvm.fmuladd.v{STRIP}f32", _F32, *terms)

        values = args[0]
        for comparison, limit in (("<", each(-88)), (">", each(88))):
            values = builder.select(builder.fcmp_ordered(comparison, values, limit), limit, values)
        # Adding this rounds to a whole number, and leaves that in the low bits as a float32's exponent.
        rounder = each(1.5 * 2**23 + 127)
        twos = times_plus(values, each(1 / math.log(2)), rounder)
        rest, series = times_plus(builder.fsub(twos, rounder), each(-math.log(2)), values), each(1 / 720)
        for power in reversed(range(6)):
            series = times_plus(series, rest, each(1 / math.factorial(power)))
        return builder.fmul(series, builder.bitcast(builder.shl(builder.bitcast(twos, _I32), _each(23)), _F32))

    return _strip(_strip), emit


@intrinsic
def halved(_: Any, strip: Any) -> Any:
    """The first half, twice."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        half = _lanes(builder, args[0], args[0], 0, STRIP // 2)
        return _lanes(builder, half, half, 0, STRIP)

    return _strip(_strip), emit


@intrinsic
def paired(_: Any, low: Any, high: Any) -> Any:
    """Two strips that were read from bf16, as one of words that each hold two."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low, high = (builder.bitcast(arg, _I32) for arg in args)
        return builder.bitcast(builder.or_(builder.lshr(low, _each(16)), high), _F32)

    return _strip(_strip, _strip), emit


@intrinsic
def add_product(_: Any, sums: Any, word: Any, words: Any, like: Any) -> Any:
    """`sums + word * words`. If the array `like` is bf16, they are pairs, and the processor must have AVX-512 BF16."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = args[0], repeated(builder, args[1]), args[2]
        if like.dtype == types.float32:
            return called(builder, f"llvm.fmuladd.v{STRIP}f32", _F32, *reversed(terms))
        parts, pairs = [], ir.VectorType(_WORD, 16)
        for start in range(0, STRIP, 16):
            own, *factors = (_lanes(builder, term, term, start, 16) for term in terms)
            factors = [builder.bitcast(factor, pairs) for factor in factors]
            parts.append(called(builder, "llvm.x86.avx512bf16.dpbf16ps.512", own.type, own, *factors))
        low, high = (_lanes(builder, parts[at], parts[at + 1], 0, 32) for at in (0, 2))
        return _lanes(builder, low, high, 0, STRIP)

    return _strip(_strip, types.float32, _strip, like), emit


def _choice(comparison: str) -> Any:
    @intrinsic
    def choose(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, args[0], args[1]), args[2], args[3])

        return _strip(_strip, _strip, _strip, _strip), emit

    return choose


if_less, if_equal = _choice("<"), _choice("==")
"""Column by column, the third strip where the first compares so with the second, and elsewhere the fourth."""


def _arithmetic(instruction: str, *signs: Any) -> None:
    @intrinsic
    def combine(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            strips = (arg if arg.type == _F32 else repeated(builder, arg) for arg in args)
            return getattr(builder, instruction)(*strips, flags=["contract"])

        return _strip(first, second), emit

    def typed(first: Any, second: Any) -> Any:
        if _strip in (first, second) and {first, second} <= {_strip, types.float32}:
            return lambda first, second: combine(first, second)
        return None

    for sign in signs:
        overload(sign, strict=False)(typed)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub)
_arithmetic("fmul", operator.mul)
_arithmetic("fdiv", operator.truediv)
