"""Steps of the byte scan that the compiler does not find by itself, written as vector instructions."""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hopsage.kernels.strips import repeated

BLOCK = 64
"""The rows that are stored side by side, so that each lane of a register sums one row."""
_LANES = 16
_I16, _I32 = ir.IntType(16), ir.IntType(32)
_SUMS = ir.VectorType(_I32, _LANES)
_HALVES = ir.VectorType(_I16, 2 * _LANES)
_PRODUCTS = ir.VectorType(_I32, 32)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: list[Any], of: Any) -> Any:
    """Of `array[index]`, to read or write a value of the type `of`."""
    index = [context.get_constant(types.intp, at) if isinstance(at, int) else at for at in index]
    first = cgutils.get_item_pointer(context, builder, kind, context.make_array(kind)(context, builder, array), index)
    return builder.bitcast(first, of.as_pointer())


def _picked(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))


def _multiply_add(context: Any, builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Each lane gains the products of its four pairs of bytes. One instruction with VNNI, and a few anywhere else."""
    if "+avx512vnni" in context.codegen().magic_tuple()[2]:
        kind = ir.FunctionType(_SUMS, [_SUMS] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpdpbusd.512")
        return builder.call(function, [sums, unsigned, signed])
    unsigned = builder.bitcast(unsigned, _HALVES)
    signed = builder.bitcast(signed, _HALVES)
    eight = _HALVES([8] * 32)
    for left, right in (unsigned, signed), (builder.shl(unsigned, eight), builder.shl(signed, eight)):
        left, right = builder.lshr(left, eight), builder.ashr(right, eight)
        products = builder.mul(builder.sext(left, _PRODUCTS), builder.sext(right, _PRODUCTS))
        even, odd = (_picked(builder, products, list(range(first, 32, 2))) for first in (0, 1))
        sums = builder.add(sums, builder.add(even, odd))
    return sums


def _block_sums(queries: int) -> Any:
    """`sums[q, at : at + BLOCK] = codes[block] . digits[q]`, for so many queries from `first`, all in registers.

    `codes` is uint8 [blocks, width / 4, BLOCK, 4], `digits` is int8 [queries, width / 4, 4], and `sums` is int32.
    """

    @intrinsic
    def block_sums(_: Any, codes: Any, block: Any, digits: Any, first: Any, sums: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            def address(array: int, *index: Any, of: Any = _SUMS) -> Any:
                return _address(context, builder, signature.args[array], args[array], list(index), of)

            lines = [builder.add(args[3], args[3].type(q)) for q in range(queries)]
            starts = range(0, BLOCK, _LANES)
            totals = {key: cgutils.alloca_once_value(builder, _SUMS(None)) for key in product(range(queries), starts)}
            fours = builder.extract_value(context.make_array(codes)(context, builder, args[0]).shape, 1)
            with cgutils.for_range(builder, fours) as loop:
                for (q, lane), total in totals.items():
                    rows = builder.load(address(0, args[1], loop.index, lane, 0), align=1)
                    query = repeated(builder, builder.load(address(2, lines[q], loop.index, 0, of=_I32), align=1), 16)
                    builder.store(_multiply_add(context, builder, builder.load(total), rows, query), total)
            for (q, lane), total in totals.items():
                builder.store(builder.load(total), address(4, lines[q], builder.add(args[5], args[5].type(lane))), 1)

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
