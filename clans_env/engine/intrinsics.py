"""Machine operations that Numba does not spell. They work in compiled code only."""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _extent(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    array = context.make_array(kind)(context, builder, value)
    return array.data, builder.mul(array.nitems, array.itemsize)


def _copy(_: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        to, size = _extent(context, builder, target, args[0])
        origin, _ = _extent(context, builder, source, args[1])
        cgutils.raw_memcpy(builder, to, origin, size, 1)

    return (types.void(target, source), generate) if target.layout == source.layout == "C" else None


def _as_record(_: Any, row: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, _ = _extent(context, builder, row, args[0])
        return builder.bitcast(data, context.get_value_type(signature.return_type))

    return (dtype.dtype(row, dtype), generate) if row.layout == "C" else None


def _clear(_: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memset(builder, *_extent(context, builder, target, args[0]), 0)

    return (types.void(target), generate) if target.layout == "C" else None


def _count_bits(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


# `target[:] = source` moves a byte at a time. These become a few wide stores, because a record
# field's size is known when it is compiled. The source must be at least as large as the target.
copy = cast(Callable[[Any, Any], None], intrinsic(_copy))
clear = cast(Callable[[Any], None], intrinsic(_clear))
count_bits = cast(Callable[[int], int], intrinsic(_count_bits))
# `row.view(dtype)[0]` at no cost, so that callers pass plain int8 arrays of the record's size.
as_record = cast(Callable[[Any, Any], Any], intrinsic(_as_record))
