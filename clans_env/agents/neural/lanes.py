"""64 floats as one value in compiled code, with `+`, `*` and a few functions.

LLVM splits each into the widest vector registers that the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 64
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pointer(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    lanes = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(data, lanes.as_pointer())


def _load(_: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.load(_pointer(context, builder, source, args[0]), align=1)
        return builder.sitofp(lanes, _VECTOR) if source.dtype == types.int8 else lanes

    known = source in (types.float32[::1], types.int8[::1])
    return (_LANES(source), generate) if known else None


def _store(_: Any, target: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], _pointer(context, builder, target, args[0]), align=4)

    return (types.void(target, _LANES), generate) if target == types.float32[::1] else None


def _repeat(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_ZEROS, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(types.float32), generate


def _relu(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], _ZEROS), _ZEROS, args[0])

    return _LANES(_LANES), generate


def _nonzero(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.fcmp_unordered("!=", args[0], _ZEROS), ir.IntType(LANES))

    return types.int64(_LANES), generate


def _define(symbol: Any, instruction: str) -> None:
    def result(_: Any) -> Any:
        return lambda left, right: _LANES if left == right == _LANES else None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])  # `a + b * c` may fuse

    type_callable(symbol)(result)
    lower_builtin(symbol, _LanesType, _LanesType)(generate)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")

load: Callable[[Any], Lanes] = intrinsic(_load)  # from the start of an array of float32 or int8
store: Callable[[Any, Lanes], None] = intrinsic(_store)
repeat: Callable[[Any], Lanes] = intrinsic(_repeat)  # one number in every lane
relu: Callable[[Lanes], Lanes] = intrinsic(_relu)
nonzero: Callable[[Lanes], int] = intrinsic(_nonzero)  # a bit for each lane
