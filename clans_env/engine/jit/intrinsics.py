"""Machine operations that Numba does not spell. They work in compiled code only.

Those on many bytes at once become vector instructions on any processor that has them.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic
from numpy.typing import NDArray

Context: TypeAlias = BaseContext
Builder: TypeAlias = ir.IRBuilder
Kind: TypeAlias = types.Type  # Numba's type of a value
Value: TypeAlias = ir.Value
Args: TypeAlias = Sequence[Value]
# An operation's signature, and what emits its instructions. None refuses the arguments' types.
Intrinsic: TypeAlias = tuple[Signature, Callable[[Context, Builder, Signature, Args], Value]] | None
_Array: TypeAlias = NDArray[np.generic]

_BYTE, _INT = ir.IntType(8), ir.IntType(64)


def _extent(context: Context, builder: Builder, kind: Kind, value: Value) -> tuple[Value, Value]:
    array = context.make_array(kind)(context, builder, value)
    return array.data, builder.mul(array.nitems, array.itemsize)


def _lanes(context: Context, builder: Builder, kind: Kind, value: Value, count: int) -> Value:
    """Point to the first `count` bytes of an array or a record, as one vector."""
    data = value if isinstance(kind, types.Record) else _extent(context, builder, kind, value)[0]
    return builder.bitcast(data, ir.VectorType(_BYTE, count).as_pointer())


def _constant(values: Sequence[int], kind: ir.Type = _BYTE) -> Value:
    return ir.Constant(ir.VectorType(kind, len(values)), [int(value) for value in values])


def _pick(builder: Builder, vector: Value, places: Sequence[int]) -> Value:
    return builder.shuffle_vector(vector, vector, _constant(places, ir.IntType(32)))


def _padded(values: Sequence[int]) -> list[int]:
    """Pad with zeros to a power of two. LLVM can crash on vectors of flags of other lengths."""
    return [*values] + [0] * (2 ** (len(values) - 1).bit_length() - len(values))


def _copy(_: object, target: Kind, source: Kind) -> Intrinsic:
    def generate(context: Context, builder: Builder, _: Signature, args: Args) -> None:
        to, size = _extent(context, builder, target, args[0])
        origin, _ = _extent(context, builder, source, args[1])
        cgutils.raw_memcpy(builder, to, origin, size, 1)

    return (types.void(target, source), generate) if target.layout == source.layout == "C" else None


def _as_record(_: object, row: Kind, dtype: Kind) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Args) -> Value:
        data, _ = _extent(context, builder, row, args[0])
        return builder.bitcast(data, context.get_value_type(signature.return_type))

    return (dtype.dtype(row, dtype), generate) if row.layout == "C" else None


def _clear(_: object, target: Kind) -> Intrinsic:
    def generate(context: Context, builder: Builder, _: Signature, args: Args) -> None:
        cgutils.memset(builder, *_extent(context, builder, target, args[0]), 0)

    return (types.void(target), generate) if target.layout == "C" else None


def _count_bits(_: object, bits: Kind) -> Intrinsic:
    def generate(context: Context, builder: Builder, _: Signature, args: Args) -> Value:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


def _lowest_bit(_: object, bits: Kind) -> Intrinsic:
    def generate(context: Context, builder: Builder, _: Signature, args: Args) -> Value:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate


# `target[:] = source` moves a byte at a time. These become a few wide stores, because a record
# field's size is known when it is compiled. The source must be at least as large as the target.
copy: Callable[[_Array, _Array], None] = intrinsic(_copy)
clear: Callable[[_Array], None] = intrinsic(_clear)
count_bits: Callable[[int], int] = intrinsic(_count_bits)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)  # its place, or 64 for none
# `row.view(dtype)[0]` at no cost, so that callers pass plain int8 arrays of the record's size.
as_record: Callable[[_Array, np.dtype[np.void]], Any] = intrinsic(_as_record)


def matcher(count: int, wanted: Sequence[int], relation: str = "==") -> Callable[[_Array], int]:
    """Make a function that compares `count` bytes, each with every one of `wanted`.

    It returns a bit for each comparison, byte by byte. There is room for 64.
    """

    def match(_: object, source: Kind) -> Intrinsic:
        def generate(context: Context, builder: Builder, _: Signature, args: Args) -> Value:
            held = builder.load(_lanes(context, builder, source, args[0], count), align=1)
            places = [place for place in range(count) for _ in wanted]
            held = _pick(builder, held, _padded(places))
            flags = builder.icmp_signed(relation, held, _constant(_padded([*wanted] * count)))
            bits = builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _INT)
            return builder.and_(bits, _INT((1 << len(places)) - 1))

        return types.int64(source), generate

    return cast(Callable[[_Array], int], intrinsic(match))


def spreader(places: Sequence[int]) -> Callable[[object, int], None]:
    """Make a function `(target, bits)` that sets byte `i` of `target` to bit `places[i]`.

    The target is an array or a record.
    """

    def spread(_: object, target: Kind, bits: Kind) -> Intrinsic:
        def generate(context: Context, builder: Builder, _: Signature, args: Args) -> None:
            lanes = _padded(places)
            if list(places) == list(range(len(places))):  # the form that LLVM optimises best
                low = builder.trunc(args[1], ir.IntType(len(lanes)))
                flags = builder.bitcast(low, ir.VectorType(ir.IntType(1), len(lanes)))
            else:
                octets = builder.bitcast(args[1], ir.VectorType(_BYTE, 8))
                octets = _pick(builder, octets, [place // 8 for place in lanes])
                tested = builder.and_(octets, _constant([1 << place % 8 for place in lanes]))
                flags = builder.icmp_signed("!=", tested, _constant([0] * len(lanes)))
            ones = builder.zext(flags, ir.VectorType(_BYTE, len(lanes)))
            to = _lanes(context, builder, target, args[0], len(places))
            builder.store(_pick(builder, ones, range(len(places))), to, align=1)

        return types.void(target, types.int64), generate

    return cast(Callable[[object, int], None], intrinsic(spread))


def adder(count: int) -> Callable[[_Array, _Array], None]:
    """Make a function `(target, source)` that adds `count` bytes of `source` to `target`."""

    def add(_: object, target: Kind, source: Kind) -> Intrinsic:
        def generate(context: Context, builder: Builder, _: Signature, args: Args) -> None:
            to = _lanes(context, builder, target, args[0], count)
            origin = _lanes(context, builder, source, args[1], count)
            total = builder.add(builder.load(to, align=1), builder.load(origin, align=1))
            builder.store(total, to, align=1)

        return types.void(target, source), generate

    return cast(Callable[[_Array, _Array], None], intrinsic(add))
