"""Teaching numba the types of `tables`.

Each is a bare pointer, with a length for a table. That compiles several times as fast as numba's
own arrays, and tells LLVM that a store to one field leaves all others as they were.
"""

import operator
from collections.abc import Callable
from enum import IntEnum
from typing import Any, get_args, get_origin, get_type_hints

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.imputils import lower_setattr_generic
from numba.core.typing.templates import (
    AttributeTemplate,
    ConcreteTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from sched_sim.jit import simd
from sched_sim.jit.tables import (
    LANES,
    WORDS_PER_FIELD,
    Lanes,
    Row,
    Table,
    Tables,
    fields_of,
    flat,
    prefetch,
)

WORD, POINTER = ir.IntType(64), ir.IntType(8).as_pointer()
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, np.float32: types.float32}


class Pointer(types.Type):  # type: ignore[misc]
    """To a Row or a Tables."""

    def __init__(self, kind: type) -> None:
        self.kind = kind
        super().__init__(f"{kind.__module__}.{kind.__qualname__}")


class Slice(types.Type):  # type: ignore[misc]
    """A Table."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Table[{item}]")


def numba_type(hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Table:
        return Slice(numba_type(arguments[0]))
    if origin is tuple:
        return types.Tuple([numba_type(part) for part in arguments])
    if origin is Callable:
        signature = numba_type(arguments[1])(*map(numba_type, arguments[0]))
        return types.ExternalFunctionPointer(signature, get_pointer=id)
    if hint in (None, type(None)):
        return types.none
    if hint is Any:
        return Pointer(object)
    if hint is Lanes:
        return simd.Register()
    if issubclass(hint, Row | Tables):
        return Pointer(hint)
    if issubclass(hint, tuple):
        return types.BaseTuple.from_types(list(map(numba_type, fields_of(hint).values())), hint)
    return types.int64 if issubclass(hint, IntEnum) else _SCALARS[hint]


def signature_of(function: Any) -> Any:
    *arguments, result = map(numba_type, get_type_hints(function).values())
    return result(*arguments)


def declare(function: Any, symbol: str) -> None:
    """Make each call of a kernel a call of `symbol`, which the linker will supply."""
    signature = signature_of(function)

    def call(context: Any, builder: Any, _: Any, values: Any) -> Any:
        result, *arguments = map(context.get_value_type, (signature.return_type, *signature.args))
        kind = ir.FunctionType(result, arguments)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values)

    template = type(symbol, (ConcreteTemplate,), {"key": function, "cases": [signature]})
    infer_global(function, types.Function(template))
    lower_builtin(function, *signature.args)(call)
    llvm.add_symbol(symbol, 1)  # numba links what it translates, though that never runs


def register() -> None:
    """Call this once, in the process that compiles."""
    simd.register()
    register_model(Pointer)(models.OpaqueModel)
    members = [("data", types.voidptr), ("length", types.int64), ("width", types.int64)]

    @register_model(Slice)
    class SliceModel(models.StructModel):  # type: ignore[misc]
        def __init__(self, manager: Any, kind: Slice) -> None:
            super().__init__(manager, kind, members)

    @infer_getattr
    class Fields(AttributeTemplate):  # type: ignore[misc]
        key = Pointer

        def generic_resolve(self, pointer: Pointer, name: str) -> Any:
            return numba_type(fields_of(pointer.kind)[name])

    def on_slices(function: Any, typer: Callable[..., Any], lower: Any, *others: Any) -> None:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, Slice, *others)(lower)

    def length(table: Any) -> Any:
        return types.int64 if isinstance(table, Slice) else None

    def item(table: Any, index: Any) -> Any:
        return table.item if isinstance(table, Slice) else None

    def nothing(table: Any, index: Any, value: Any) -> Any:
        return types.none if isinstance(table, Slice) else None

    on_slices(len, length, lambda _, builder, __, values: builder.extract_value(values[0], 1))
    on_slices(flat, lambda table: Slice(types.float32), _flatten)
    on_slices(prefetch, lambda table, index: types.none, _prefetch, types.Integer)
    on_slices(operator.getitem, item, _get_item, types.Integer)
    on_slices(operator.setitem, nothing, _set_item, types.Integer, types.Any)
    lower_getattr_generic(Pointer)(_get_field)
    lower_setattr_generic(Pointer)(_set_field)


def _tagged(builder: Any, access: Any, name: str) -> Any:
    """Accesses with different names never overlap (type-based alias analysis)."""
    module, zero = builder.module, WORD(0)
    kind = module.add_metadata([name, module.add_metadata(["tables"]), zero])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, zero]))
    return access


def _at(builder: Any, pointer: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset], inbounds=True), kind.as_pointer())


def _get_field(context: Any, builder: Any, pointer: Pointer, value: Any, name: str) -> Any:
    fields = fields_of(pointer.kind)
    index, field = list(fields).index(name), numba_type(fields[name])
    kind = context.get_value_type(field)
    if issubclass(pointer.kind, Row):
        loaded = builder.load(_at(builder, value, WORD(8 * index), kind))
        return _tagged(builder, loaded, f"{pointer}.{name}")
    loaded = builder.load(_at(builder, value, WORD(8 * WORDS_PER_FIELD * index), kind))
    loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    (pointer, given), (target, value) = signature.args, values
    fields = fields_of(pointer.kind)
    value = context.cast(builder, value, given, numba_type(fields[name]))
    place = _at(builder, target, WORD(8 * list(fields).index(name)), value.type)
    _tagged(builder, builder.store(value, place), f"{pointer}.{name}")


def _flatten(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    length = builder.mul(builder.extract_value(values[0], 1), WORD(LANES))
    return builder.insert_value(values[0], length, 1)


def _item_size(item: Any) -> int:
    return (
        8 * len(fields_of(item.kind))
        if isinstance(item, Pointer)
        else getattr(item, "bitwidth", 64) // 8
    )


def _item_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    item, table = signature.args[0].item, values[0]
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    if config.BOUNDSCHECK:
        is_outside = builder.icmp_unsigned(">=", index, builder.extract_value(table, 1))
        with builder.if_then(is_outside, likely=False):
            cgutils.printf(builder, f"index %lld is outside a {signature.args[0]}\n", index)
            for name, arguments in (("fflush", [POINTER(None)]), ("abort", [])):
                kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
                builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
    if isinstance(item, Slice):
        index, item = builder.mul(index, builder.extract_value(table, 2), flags=["nsw"]), item.item
    size = ir.ArrayType(ir.IntType(8), _item_size(item)).as_pointer()
    first = builder.bitcast(builder.extract_value(table, 0), size)
    return builder.bitcast(builder.gep(first, [index], inbounds=True), POINTER)


def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    option = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [POINTER, option, option, option])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    to_read, into_nearest_cache, as_data = option(0), option(3), option(1)
    address = _item_address(context, builder, signature, values)
    builder.call(function, [address, to_read, into_nearest_cache, as_data])
    return context.get_dummy_value()


def _memory_of(item: Any) -> str:
    return str(types.float32 if isinstance(item, simd.Register) else item)  # because of `flat`


def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    item, address = signature.args[0].item, _item_address(context, builder, signature, values)
    if isinstance(item, Pointer):
        return address
    if isinstance(item, Slice):
        vector = builder.insert_value(values[0], address, 0)
        return builder.insert_value(vector, builder.extract_value(values[0], 2), 1)
    place = builder.bitcast(address, context.get_value_type(item).as_pointer())
    return _tagged(builder, builder.load(place, align=4), _memory_of(item))


def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    item, address = signature.args[0].item, _item_address(context, builder, signature, values)
    if isinstance(item, Pointer):
        for name, hint in fields_of(item.kind).items():
            value = _get_field(context, builder, item, values[2], name)
            _set_field(context, builder, types.none(item, numba_type(hint)), (address, value), name)
    else:
        value = context.cast(builder, values[2], signature.args[2], item)
        place = builder.bitcast(address, value.type.as_pointer())
        _tagged(builder, builder.store(value, place, align=4), _memory_of(item))
    return context.get_dummy_value()
