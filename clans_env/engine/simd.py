"""Several numbers as one value in compiled code. LLVM keeps it in the widest registers there are.

A *vector* is 64 float32 activations of a network. A *quad* is a float64 for each of the four rows,
and rounds exactly as four scalars would. Arithmetic and comparisons work lane by lane, and a scalar
beside either kind stands for itself in every lane.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from clans_env.engine.jit.intrinsics import Args, Builder, Context, Intrinsic, Kind, Value
from clans_env.spec.arrays import Numbers, Reals
from clans_env.spec.game import ROWS

SIMD_WIDTH = 64  # in a vector
_CACHE_LINE = 64
_Number = TypeVar("_Number", bound=np.generic)
_Lanes: TypeAlias = "Simd | float | np.number"


class Simd(Protocol):
    def __add__(self, other: _Lanes, /) -> "Simd": ...
    def __sub__(self, other: _Lanes, /) -> "Simd": ...
    def __mul__(self, other: _Lanes, /) -> "Simd": ...
    def __truediv__(self, other: _Lanes, /) -> "Simd": ...
    def __lt__(self, other: _Lanes, /) -> "Simd": ...
    def __eq__(self, other: _Lanes, /) -> "Simd": ...  # type: ignore[override]
    def __radd__(self, other: float, /) -> "Simd": ...
    def __rsub__(self, other: float, /) -> "Simd": ...
    def __rmul__(self, other: float, /) -> "Simd": ...
    def __rtruediv__(self, other: float, /) -> "Simd": ...


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[_Number]) -> NDArray[_Number]:
    """A load that straddles two cache lines costs double, and NumPy aligns to less than one."""
    room = np.zeros(math.prod(shape) * dtype.itemsize + _CACHE_LINE, np.int8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _CACHE_LINE)


class _SimdType(types.Type):  # type: ignore[misc]
    def __init__(self, number: Kind, count: int) -> None:
        self.number, self.count = number, count
        super().__init__(f"simd({number}, {count})")


@register_model(_SimdType)
class _SimdModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: DataModelManager, kind: _SimdType) -> None:
        number = manager.lookup(kind.number).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, kind.count))


_VECTOR, _QUAD = _SimdType(types.float32, SIMD_WIDTH), _SimdType(types.float64, ROWS)


def _widest(*kinds: Kind) -> Kind:
    return next((kind for kind in kinds if isinstance(kind, _SimdType)), None)


def _widened(
    context: Context, builder: Builder, kinds: Sequence[Kind], values: Args, wanted: _SimdType
) -> list[Value]:
    """Repeat each scalar among `values` in every lane."""
    vector, first = context.get_value_type(wanted), ir.IntType(32)(0)
    widened = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != wanted:
            number = context.cast(builder, value, kind, wanted.number)
            value = builder.insert_element(vector(None), number, first)
            everywhere = ir.VectorType(first.type, wanted.count)(None)
            value = builder.shuffle_vector(value, value, everywhere)
        widened.append(value)
    return widened


def _define(symbol: Callable[..., object], instruction: str) -> None:
    compares = not instruction.startswith("f")

    def result(left: Kind, right: Kind) -> Kind:
        kind = _widest(left, right)
        return _SimdType(types.boolean, kind.count) if kind and compares else kind

    def generate(context: Context, builder: Builder, signature: Signature, args: Args) -> Value:
        kind = _widest(*signature.args)
        both = _widened(context, builder, signature.args, args, kind)
        if compares:
            return builder.fcmp_ordered(instruction, *both)
        # In a vector, `a + b * c` is one instruction where the processor has it.
        return getattr(builder, instruction)(*both, flags=["contract"] * (kind == _VECTOR))

    type_callable(symbol)(lambda _: result)
    for pair in ((_SimdType, types.Number), (types.Number, _SimdType), (_SimdType, _SimdType)):
        lower_builtin(symbol, *pair)(generate)


for _symbol, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
    (operator.eq, "=="),
    (operator.lt, "<"),
):
    _define(_symbol, _instruction)


def _pointer(context: Context, builder: Builder, kind: Kind, array: Value, count: int) -> Value:
    data = context.make_array(kind)(context, builder, array).data
    value = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(data, value.as_pointer())


def _loader(kind: _SimdType) -> Callable[[Numbers], Simd]:
    def load(_: object, source: Kind) -> Intrinsic:
        def generate(context: Context, builder: Builder, _: Signature, args: Args) -> Value:
            value = builder.load(_pointer(context, builder, source, args[0], kind.count), align=1)
            if source.dtype == kind.number:
                return value
            convert = builder.sitofp if source.dtype.signed else builder.uitofp
            return convert(value, context.get_value_type(kind))

        return (kind(source), generate) if source.layout == "C" else None

    loader: Callable[[Numbers], Simd] = intrinsic(load)
    return loader


def _store(_: object, target: Kind, value: Kind) -> Intrinsic:
    def generate(context: Context, builder: Builder, _: Signature, args: Args) -> None:
        builder.store(args[1], _pointer(context, builder, target, args[0], value.count), align=1)

    fits = target.layout == "C" and target.dtype == value.number
    return (types.void(target, value), generate) if fits else None


def _where(_: object, flags: Kind, chosen: Kind, otherwise: Kind) -> Intrinsic:
    kind = _VECTOR if flags.count == SIMD_WIDTH else _QUAD

    def generate(context: Context, builder: Builder, signature: Signature, args: Args) -> Value:
        both = _widened(context, builder, signature.args[1:], args[1:], kind)
        return builder.select(args[0], *both)

    return kind(flags, chosen, otherwise), generate


def _every_row(_: object, number: Kind) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Args) -> Value:
        return _widened(context, builder, signature.args, args, _QUAD)[0]

    return _QUAD(number), generate


def _nonzero(_: object, vector: Kind) -> Intrinsic:
    def generate(context: Context, builder: Builder, _: Signature, args: Args) -> Value:
        flags = builder.fcmp_unordered("!=", args[0], args[0].type(None))
        return builder.bitcast(flags, ir.IntType(SIMD_WIDTH))

    return types.int64(_VECTOR), generate


# These three use the start of an array, and check no length. A load converts whole numbers.
load_vector, load_quad = _loader(_VECTOR), _loader(_QUAD)
store: Callable[[Reals, Simd], None] = intrinsic(_store)
where: Callable[[Simd, _Lanes, _Lanes], Simd] = intrinsic(_where)
every_row: Callable[[float], Simd] = intrinsic(_every_row)  # a quad of one number
nonzero: Callable[[Simd], int] = intrinsic(_nonzero)  # a bit for each lane of a vector
