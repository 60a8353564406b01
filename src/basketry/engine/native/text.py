"""Several bytes of a text at a time, for kernels. Nothing here checks bounds."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import NDArray

from basketry.engine.native.bits import I64

Text = NDArray[np.uint8]

# Numba's hints would have callers pass the typing context too.
intrinsic: Any = extending.intrinsic


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), kind.as_pointer())


@intrinsic
def word_at(typing_context: Any, text: Any, at: Any) -> Any:
    """The eight bytes from `at`, the first one lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments, I64), align=1, typ=I64)

    return types.int64(text, types.int64), generate


@intrinsic
def put_word(typing_context: Any, text: Any, at: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments, I64), align=1)
        return context.get_dummy_value()

    return types.none(text, types.int64, types.int64), generate


@intrinsic
def places_of(typing_context: Any, text: Any, at: Any, byte: Any) -> Any:
    """One bit for each of the 64 bytes from `at`, set where it equals `byte`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, lane = ir.VectorType(ir.IntType(8), 64), ir.IntType(32)
        wanted = builder.trunc(arguments[2], vector.element)
        first = builder.insert_element(vector(None), wanted, lane(0))
        every = builder.shuffle_vector(first, first, ir.VectorType(lane, 64)(None))
        pointer = _pointer(context, builder, signature, arguments, vector)
        block = builder.load(pointer, align=1, typ=vector)
        return builder.bitcast(builder.icmp_unsigned("==", block, every), ir.IntType(64))

    return types.int64(text, types.int64, types.int64), generate
