"""Array indexing, in a fraction of the LLVM instructions that Numba spends on it.

Numba copies an array's whole description to the stack and back for every index. LLVM removes all of
that, but writing it and removing it were a fifth of the wait. Slices, and all indexing when bounds
are checked, are left to Numba.
"""

from numba import types
from numba.core import cgutils, lowering
from numba.core.ir import Expr, Var
from numba.core.typing import Signature
from numba.np.arrayobj import load_item, store_item

from clans_env.engine.jit.intrinsics import Kind, Value

_COUNT, _ITEM_SIZE, _DATA, _SHAPE, _STRIDES = range(2, 7)  # the fields of Numba's arrays
_INT = cgutils.intp_t


class Lower(lowering.Lower):  # type: ignore[misc]
    def lower_expr(self, result: Kind, expr: Expr) -> Value:
        record = self.typeof(expr.value.name) if expr.op == "getattr" else None
        if not isinstance(record, types.Record) or not isinstance(result, types.NestedArray):
            return super().lower_expr(result, expr)
        item = self.context.get_data_type(result.dtype)
        source, offset = self.loadvar(expr.value.name), record.offset(expr.attr)
        data = cgutils.get_record_member(self.builder, source, offset, item)
        sizes = [None, None, result.nitems, result.size, None, result.shape, result.strides]
        return self.builder.insert_value(self.context.get_value_type(result)(sizes), data, _DATA)

    def lower_getitem(
        self, result: Kind, expr: Expr, array: Var, index: Var, signature: Signature
    ) -> Value:
        kind, found = self.typeof(array.name), signature.return_type
        if not (places := self._places(kind, index)):
            return super().lower_getitem(result, expr, array, index, signature)
        builder, whole = self.builder, self.loadvar(array.name)
        data, count = self._address(kind, whole, places)
        if len(places) == kind.ndim:
            item = load_item(self.context, builder, kind, data)
        else:
            fields: dict[tuple[int, ...], Value] = {(_DATA,): data, (_COUNT,): count}
            fields[_ITEM_SIZE,] = builder.extract_value(whole, _ITEM_SIZE)
            for field in (_SHAPE, _STRIDES):
                for axis in range(found.ndim):
                    fields[field, axis] = builder.extract_value(whole, (field, len(places) + axis))
            item = self.context.get_value_type(found)(None)
            for path, value in fields.items():
                item = builder.insert_value(item, value, path)
        return self.context.cast(builder, item, found, result)

    def lower_setitem(self, array: Var, index: Var, value: Var, signature: Signature) -> Value:
        kind, given = self.typeof(array.name), self.typeof(value.name)
        if not (places := self._places(kind, index)) or len(places) < kind.ndim:
            return super().lower_setitem(array, index, value, signature)
        data, _ = self._address(kind, self.loadvar(array.name), places)
        item = self.context.cast(self.builder, self.loadvar(value.name), given, signature.args[2])
        item = self.context.cast(self.builder, item, signature.args[2], kind.dtype)
        return store_item(self.context, self.builder, kind, item, data)

    def delvar(self, name: str) -> None:
        """There is no reference to release."""

    def _places(self, array: Kind, index: Var) -> list[tuple[Kind, Value]]:
        """Return the type and value of each of an index's integers, or none for any other index."""
        kind = self.typeof(index.name)
        kinds = list(kind) if isinstance(kind, types.BaseTuple) else [kind]
        plain = isinstance(array, types.Array) and array.layout == "C"
        whole_numbers = all(isinstance(each, types.Integer) for each in kinds)
        if self.context.enable_boundscheck or not (plain and whole_numbers):
            return []
        value = self.loadvar(index.name)
        values = [value] if kinds == [kind] else cgutils.unpack_tuple(self.builder, value)
        return list(zip(kinds, values, strict=True))

    def _address(
        self, kind: Kind, array: Value, places: list[tuple[Kind, Value]]
    ) -> tuple[Value, Value]:
        """Point to what an index picks, and count the items in it."""
        builder, offset, count = self.builder, None, _INT(1)
        for axis in reversed(range(kind.ndim)):
            size = builder.extract_value(array, (_SHAPE, axis))
            if axis == len(places) - 1:
                picked = count
            if axis < len(places):
                number, place = places[axis]
                place = self.context.cast(builder, place, number, types.intp)
                if number.signed:  # a negative index counts from the end
                    backwards = builder.icmp_signed("<", place, _INT(0))
                    place = builder.select(backwards, builder.add(place, size), place)
                step = builder.mul(place, count)
                offset = step if offset is None else builder.add(offset, step)
            count = builder.mul(count, size) if axis else count
        return builder.gep(builder.extract_value(array, _DATA), [offset]), picked
