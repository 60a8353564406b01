"""Typed pointers and structs for the walk's kernels.

An array costs a Numba function seven arguments, and the walk has dozens. A struct of pointers
costs one, which makes the walk much quicker both to compile and to run. Python sees the same
struct through ctypes, where a pointer is an address. Nothing here checks bounds: memory is handed
out by `state.carve`, and the tests put guards around it.
"""

import ctypes
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
    unbox,
)

from basketry.engine.native.bits import I64
from basketry.engine.native.internals import declare_fields


class PointerType(types.Type):
    """Points to signed integers, which are read as 64 bits wide. `pointer + n` moves it."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        super().__init__(f"pointer{bits}")


class StructType(types.Type):
    """Points to a struct in an array of them. `struct + n` moves it."""

    def __init__(self, name: str, fields: dict[str, Any], traits: dict[str, bool]) -> None:
        self.fields, self.traits = fields, traits
        super().__init__("_".join([name, *filter(traits.get, traits)]))


class Pointer:
    """How a kernel sees a `PointerType`. There are no instances: Python has only the address."""

    numba_type: ClassVar[PointerType]

    if TYPE_CHECKING:

        def __getitem__(self, at: int) -> int: ...

        def __setitem__(self, at: int, value: int) -> None: ...

        def __add__(self, n: int) -> Self: ...


class Int32s(Pointer):
    numba_type = PointerType(32)


class Int64s(Pointer):
    numba_type = PointerType(64)


class Struct(ctypes.Structure):
    """Subclass it with annotated fields: `int`, `Int32s`, `Int64s` or another struct.

    A `bool` field is a trait. It takes no memory: a kernel is compiled for the traits that it gets.
    """

    numba_type: ClassVar[StructType]

    if TYPE_CHECKING:

        def __add__(self, n: int) -> Self: ...

    def as_argument(self) -> Any:
        """What to give a kernel that takes this struct."""
        kind = self.numba_type
        traits = {name: bool(getattr(self, name)) for name in kind.traits}
        variant = StructType(kind.name, kind.fields, traits)
        return SimpleNamespace(address=ctypes.addressof(self), _numba_type_=variant)


def struct[AnyStruct: Struct](cls: type[AnyStruct]) -> type[AnyStruct]:
    """Lay out a `Struct`, with one word for each field."""
    fields = {
        name: types.int64 if kind is int else kind.numba_type
        for name, kind in cls.__annotations__.items()
        if kind is not bool
    }
    traits = {name: False for name in cls.__annotations__ if name not in fields}
    cls._fields_ = [(name, ctypes.c_int64) for name in fields]
    cls.numba_type = StructType(cls.__name__, fields, traits)
    return cls


def address_of(array: np.ndarray) -> int:
    return array.__array_interface__["data"][0]


def _pointer_to[AnyPointer: Pointer](width: type[AnyPointer]) -> Callable[[int], AnyPointer]:
    """An intrinsic that turns an address into a pointer of the given width."""
    kind = width.numba_type

    @intrinsic
    def at(typing: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(kind))

        return kind(types.int64), generate

    return at


int32s, int64s = _pointer_to(Int32s), _pointer_to(Int64s)


@intrinsic
def address(typing: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, builder, __, args: builder.ptrtoint(args[0], I64)


@intrinsic
def fetch_and_increment(typing: Any, cell: Any) -> Any:
    """Take the next number from a counter that threads share."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", args[0], I64(1), "monotonic")

    return types.int64(cell), generate


@intrinsic
def prefetch(typing: Any, pointer: Any) -> Any:
    """Begin to bring memory into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word, byte = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [builder.bitcast(args[0], byte), word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.none(pointer), generate


def tagged(builder: Any, access: Any, region: str = "elements") -> Any:
    """Tell LLVM that an access touches one region only, so that fields stay in registers."""
    node = builder.module.add_metadata
    kind = node([region, node(["basketry"]), I64(0)])
    access.set_metadata("tbaa", node([kind, kind, I64(0)]))
    return access


@register_model(PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: PointerType) -> None:
        super().__init__(manager, kind, ir.IntType(kind.bits).as_pointer())


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, ir.ArrayType(I64, len(kind.fields)).as_pointer())


@unbox(StructType)
def _unbox_struct(kind: StructType, struct: Any, call: Any) -> Any:
    number = call.pyapi.object_getattr_string(struct, "address")
    word = call.pyapi.long_as_longlong(number)
    call.pyapi.decref(number)
    return NativeValue(call.builder.inttoptr(word, call.context.get_value_type(kind)))


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    return lambda pointer, at: types.int64 if isinstance(pointer, PointerType) else None


@lower_builtin(operator.getitem, PointerType, types.Integer)
def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.sext(tagged(builder, builder.load(builder.gep(args[0], [args[1]]))), I64)


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    def result(pointer: Any, at: Any, value: Any) -> Any:
        is_ours = isinstance(pointer, PointerType)
        return types.none(pointer, types.int64, types.int64) if is_ours else None

    return result


@lower_builtin(operator.setitem, PointerType, types.Integer, types.Integer)
def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = builder.trunc(args[2], ir.IntType(signature.args[0].bits))
    tagged(builder, builder.store(value, builder.gep(args[0], [args[1]])))
    return context.get_dummy_value()


@type_callable(operator.add)
def _type_move(context: Any) -> Any:
    return lambda pointer, n: pointer if isinstance(pointer, PointerType | StructType) else None


@lower_builtin(operator.add, PointerType, types.Integer)
@lower_builtin(operator.add, StructType, types.Integer)
def _move(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(args[0], [args[1]])


declare_fields(StructType)


def _field(context: Any, builder: Any, kind: StructType, pointer: Any, name: str) -> Any:
    word = builder.gep(pointer, [I64(0), I64(list(kind.fields).index(name))])
    return builder.bitcast(word, context.get_value_type(kind.fields[name]).as_pointer())


@lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, kind: StructType, pointer: Any, name: str) -> Any:
    field = _field(context, builder, kind, pointer, name)
    return tagged(builder, builder.load(field), f"{kind}.{name}")


@lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    value = context.cast(builder, args[1], given, kind.fields[name])
    field = _field(context, builder, kind, args[0], name)
    tagged(builder, builder.store(value, field), f"{kind}.{name}")
