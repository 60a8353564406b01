"""Vectors of integers for kernels. LLVM turns them into AVX-512, AVX2 or NEON by itself.

`+ - & | ^ << >>` work lane by lane, with a vector or a number on the right, and `>>` brings in
zeros. `>= == <` give a word with one bit for each lane. A load or store touches all its lanes, so
arrays have slack at the end.
"""

import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from basketry.engine.native.bits import I64
from basketry.engine.native.internals import processor
from basketry.engine.native.pointers import tagged


class VectorType(types.Type):
    def __init__(self, lanes: int, bits: int) -> None:
        self.lanes, self.bits = lanes, bits
        super().__init__(f"v{lanes}i{bits}")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(self.bits), self.lanes)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


@intrinsic(prefer_literal=True)
def load(typing: Any, pointer: Any, lanes: Any) -> Any:
    """`lanes` is a number, here and in `filled`, or a vector that has as many."""
    kind = VectorType(_n_lanes(lanes), pointer.bits)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = builder.bitcast(args[0], kind.llvm.as_pointer())
        return tagged(builder, builder.load(source, align=1))

    return kind(pointer, lanes), generate


@intrinsic
def store(typing: Any, pointer: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target = builder.bitcast(args[0], vector.llvm.as_pointer())
        tagged(builder, builder.store(args[1], target, align=1))
        return context.get_dummy_value()

    return (types.none(pointer, vector), generate) if pointer.bits == vector.bits else None


@intrinsic(prefer_literal=True)
def filled(typing: Any, value: Any, lanes: Any, bits: Any) -> Any:
    kind = VectorType(_n_lanes(lanes), bits.literal_value)
    return kind(types.int64, lanes, bits), lambda _, b, __, args: _as_vector(b, args[0], kind)


@intrinsic(prefer_literal=True)
def lane_numbers(typing: Any, lanes: Any, bits: Any) -> Any:
    kind = VectorType(lanes.literal_value, bits.literal_value)
    return kind(lanes, bits), lambda *_: _constant(range(kind.lanes), kind.bits)


@intrinsic
def n_lanes(typing: Any, vector: Any) -> Any:
    return types.int64(vector), lambda *_: I64(vector.lanes)


@intrinsic(prefer_literal=True)
def resized(typing: Any, vector: Any, bits: Any) -> Any:
    """The same lanes, cut to so many bits or filled up with zeros."""
    kind = VectorType(vector.lanes, bits.literal_value)
    change = "zext" if kind.bits > vector.bits else "trunc"
    return kind(vector, bits), lambda _, b, __, args: getattr(b, change)(args[0], kind.llvm)


@intrinsic(prefer_literal=True)
def moved_down(typing: Any, vector: Any, distance: Any) -> Any:
    """Each lane whose number lacks the bit `distance` gets the lane that has it."""
    order = _constant([lane ^ distance.literal_value for lane in range(vector.lanes)], 32)
    return vector(vector, distance), lambda _, b, __, args: b.shuffle_vector(*args[:1] * 2, order)


@intrinsic
def gather(typing: Any, pointer: Any, places: Any) -> Any:
    kind = VectorType(places.lanes, pointer.bits)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        gathered = kind.llvm(ir.Undefined)
        for lane in map(I64, range(kind.lanes)):
            place = builder.gep(args[0], [builder.extract_element(args[1], lane)])
            gathered = builder.insert_element(gathered, tagged(builder, builder.load(place)), lane)
        return gathered

    return kind(pointer, places), generate


@intrinsic
def where(typing: Any, mask: Any, vector: Any) -> Any:
    """The lanes whose bit is set, and 0 in the others."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(_as_flags(builder, args[0], vector), args[1], vector.llvm(None))

    return vector(types.int64, vector), generate


@intrinsic
def store_chosen(typing: Any, pointer: Any, mask: Any, vector: Any) -> Any:
    """Store the lanes whose bit is set, one after the other, and anything in place of the rest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, mask, lanes = args
        has_compress = "+avx512f" in processor()[2]
        piece = VectorType((512 if has_compress else 256) // vector.bits, vector.bits)
        for first in range(0, vector.lanes, piece.lanes):
            order = _constant(range(first, first + piece.lanes), 32)
            chosen = builder.and_(builder.lshr(mask, I64(first)), I64(2**piece.lanes - 1))
            pack = _compressed if has_compress else _permuted
            packed = pack(builder, builder.shuffle_vector(lanes, lanes, order), chosen, piece)
            place = builder.bitcast(target, packed.type.as_pointer())
            tagged(builder, builder.store(packed, place, align=1))
            target = builder.gep(target, [builder.ctpop(chosen)])
        return context.get_dummy_value()

    return types.none(pointer, types.int64, vector), generate


def _compressed(builder: Any, lanes: Any, chosen: Any, kind: VectorType) -> Any:
    # Zeros in the spare lanes would make AMD's processors wait for the register's last use.
    operands = [lanes, lanes, _as_flags(builder, chosen, kind)]
    return _call(builder, f"x86.avx512.mask.compress.{kind}", kind.llvm, operands)


def _permuted(builder: Any, lanes: Any, chosen: Any, kind: VectorType) -> Any:
    """Without AVX-512, LLVM compresses lane by lane. A table of orders makes it one shuffle."""
    words, share = VectorType(8, 32).llvm, kind.bits // 32
    orders = bytearray(
        word
        for mask in range(2**kind.lanes)
        for word in sorted(range(8), key=lambda word: not mask >> (word // share) & 1)
    )
    content, module = ir.ArrayType(ir.IntType(8), len(orders))(orders), builder.module
    table = ir.GlobalVariable(module, content.type, module.get_unique_name("orders"))
    table.initializer, table.global_constant = content, True
    table.linkage, table.unnamed_addr = "private", True
    rows = builder.bitcast(table, VectorType(8, 8).llvm.as_pointer())
    order = builder.zext(builder.load(builder.gep(rows, [chosen]), align=1), words)
    source, packed = builder.bitcast(lanes, words), words(ir.Undefined)
    if "+avx2" in processor()[2]:
        # LLVM fails to make one shuffle of the loop below where an order serves several vectors.
        return _call(builder, "x86.avx2.permd", words, [source, order])
    for word in map(I64, range(8)):
        moved = builder.extract_element(source, builder.extract_element(order, word))
        packed = builder.insert_element(packed, moved, word)
    return packed


@intrinsic
def positive(typing: Any, vector: Any) -> Any:
    """Each lane, or 0 where it is negative."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"smax.{vector}", vector.llvm, [args[0], vector.llvm(None)])

    return vector(vector), generate


@intrinsic
def popcounts(typing: Any, vector: Any) -> Any:
    return vector(vector), lambda _, b, __, args: _call(b, f"ctpop.{vector}", vector.llvm, args)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        added = _call(builder, f"vector.reduce.add.{vector}", vector.llvm.element, args)
        return builder.sext(added, I64)

    return types.int64(vector), generate


def _n_lanes(lanes: Any) -> int:
    return lanes.lanes if isinstance(lanes, VectorType) else lanes.literal_value


def _call(builder: Any, name: str, result: Any, args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = builder.module.declare_intrinsic(f"llvm.{name}", fnty=signature)
    return builder.call(function, args)


def _constant(numbers: Sequence[int], bits: int) -> Any:
    return VectorType(len(numbers), bits).llvm([ir.IntType(bits)(number) for number in numbers])


def _as_flags(builder: Any, mask: Any, kind: VectorType) -> Any:
    bits = builder.trunc(mask, ir.IntType(kind.lanes))
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), kind.lanes))


def _as_vector(builder: Any, value: Any, kind: VectorType) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.trunc(value, kind.llvm.element)
    vector = builder.insert_element(kind.llvm(ir.Undefined), first, I64(0))
    return builder.shuffle_vector(vector, vector, VectorType(kind.lanes, 32).llvm(None))


def _define(symbol: Any, *, instruction: str = "", comparison: str = "") -> None:
    @type_callable(symbol)
    def typer(context: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, VectorType):
                return types.int64 if comparison else left
            return None

        return result

    @lower_builtin(symbol, VectorType, VectorType)
    @lower_builtin(symbol, VectorType, types.Integer)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = signature.args[0]
        right = _as_vector(builder, args[1], kind)
        if not comparison:
            return getattr(builder, instruction)(args[0], right)
        flags = builder.icmp_signed(comparison, args[0], right)
        return builder.zext(builder.bitcast(flags, ir.IntType(kind.lanes)), I64)


_define(operator.add, instruction="add")
_define(operator.iadd, instruction="add")
_define(operator.sub, instruction="sub")
_define(operator.and_, instruction="and_")
_define(operator.or_, instruction="or_")
_define(operator.xor, instruction="xor")
_define(operator.lshift, instruction="shl")
_define(operator.rshift, instruction="lshr")
_define(operator.ge, comparison=">=")
_define(operator.eq, comparison="==")
_define(operator.lt, comparison="<")
