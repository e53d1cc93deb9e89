"""Steps of the byte scan that the compiler does not find by itself, written as vector instructions."""

from itertools import batched, product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hopsage.kernels.jit import compiled_for
from hopsage.kernels.primitives import called
from hopsage.kernels.strips import repeated

BLOCK = 64
"""The rows that are stored side by side, so that each lane of a register sums one row."""
_VNNI, _AVX2 = compiled_for("avx512vnni"), compiled_for("avx2")
LARGEST_QUERY_DIGIT = 64 if _AVX2 and not _VNNI else 127
"""AVX2 adds two products of bytes in 16 bits, which hold 2 * 255 * 64."""
_LANES, _RUNNING = (16, 16) if _VNNI else (8, 8)
"""The sums in a register, and how many registers of sums leave room for the factors."""
_I8, _I16, _I32 = ir.IntType(8), ir.IntType(16), ir.IntType(32)
_SUMS = ir.VectorType(_I32, _LANES)
_HALVES = ir.VectorType(_I16, 2 * _LANES)
_BYTES = ir.VectorType(_I8, 4 * _LANES)
_PRODUCTS = ir.VectorType(_I32, 2 * _LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: list[Any], of: Any) -> Any:
    """Of `array[index]`, to read or write a value of the type `of`."""
    index = [context.get_constant(types.intp, at) if isinstance(at, int) else at for at in index]
    first = cgutils.get_item_pointer(context, builder, kind, context.make_array(kind)(context, builder, array), index)
    return builder.bitcast(first, of.as_pointer())


def _picked(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))


def _multiply_add(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Each lane gains the products of its four pairs of bytes. One instruction with VNNI, and three with AVX2."""
    if _VNNI:
        return called(builder, "llvm.x86.avx512.vpdpbusd.512", _SUMS, sums, unsigned, signed)
    if _AVX2:
        factors = builder.bitcast(unsigned, _BYTES), builder.bitcast(signed, _BYTES)
        pairs = called(builder, "llvm.x86.avx2.pmadd.ub.sw", _HALVES, *factors)
        return builder.add(sums, called(builder, "llvm.x86.avx2.pmadd.wd", _SUMS, pairs, _HALVES([1] * 2 * _LANES)))
    unsigned = builder.bitcast(unsigned, _HALVES)
    signed = builder.bitcast(signed, _HALVES)
    eight = _HALVES([8] * 2 * _LANES)
    for left, right in (unsigned, signed), (builder.shl(unsigned, eight), builder.shl(signed, eight)):
        left, right = builder.lshr(left, eight), builder.ashr(right, eight)
        products = builder.mul(builder.sext(left, _PRODUCTS), builder.sext(right, _PRODUCTS))
        even, odd = (_picked(builder, products, list(range(first, 2 * _LANES, 2))) for first in (0, 1))
        sums = builder.add(sums, builder.add(even, odd))
    return sums


def _block_sums(queries: int) -> Any:
    """`sums[q, at : at + BLOCK] = codes[block] . digits[q]`, for so many queries from `first`, summed in registers.

    `codes` is uint8 [blocks, width / 4, BLOCK, 4], `digits` is int8 [queries, width / 4, 4], and `sums` is int32.
    """

    @intrinsic
    def block_sums(_: Any, codes: Any, block: Any, digits: Any, first: Any, sums: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            def address(array: int, *index: Any, of: Any = _SUMS) -> Any:
                return _address(context, builder, signature.args[array], args[array], list(index), of)

            lines = [builder.add(args[3], args[3].type(q)) for q in range(queries)]
            fours = builder.extract_value(context.make_array(codes)(context, builder, args[0]).shape, 1)
            for lanes in batched(range(0, BLOCK, _LANES), _RUNNING // queries, strict=False):
                totals = [
                    (line, lane, cgutils.alloca_once_value(builder, _SUMS(None)))
                    for line, lane in product(lines, lanes)
                ]
                with cgutils.for_range(builder, fours) as loop:
                    for line, lane, total in totals:
                        rows = builder.load(address(0, args[1], loop.index, lane, 0), align=1)
                        four = builder.load(address(2, line, loop.index, 0, of=_I32), align=1)
                        query = repeated(builder, four, _LANES)
                        builder.store(_multiply_add(builder, builder.load(total), rows, query), total)
                for line, lane, total in totals:
                    builder.store(builder.load(total), address(4, line, builder.add(args[5], args[5].type(lane))), 1)

        return types.void(codes, types.intp, digits, types.intp, sums, types.intp), emit

    return block_sums


sums_for_one, sums_for_four = _block_sums(1), _block_sums(4)


@intrinsic
def reaching(_: Any, values: Any, at: Any, bar: Any) -> Any:
    """A bit for each of `values[at : at + BLOCK]`, set if that is at least `bar`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        span = _address(context, builder, values, args[0], [args[1]], ir.VectorType(ir.FloatType(), BLOCK))
        passed = builder.fcmp_ordered(">=", builder.load(span, align=1), repeated(builder, args[2], BLOCK))
        return builder.bitcast(passed, ir.IntType(BLOCK))

    return types.uint64(values, types.intp, types.float32), emit
