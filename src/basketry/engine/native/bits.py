"""Single instructions on 64-bit words, for kernels.

The engine keeps masks in signed words, whose arithmetic Numba assumes never to overflow. These
wrap around instead.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

I64 = ir.IntType(64)
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


def _on_word(generate: Callable[[Any, Any], Any]) -> Any:
    def typed(typing: Any, word: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, args: generate(builder, args[0])

    typed.__name__ = generate.__name__
    return intrinsic(typed)


@_on_word
def popcount(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_on_word
def lowest_bit(builder: Any, word: Any) -> Any:
    """The index of the lowest set bit, or 64."""
    return builder.cttz(word, ir.IntType(1)(0))


@_on_word
def without_lowest(builder: Any, word: Any) -> Any:
    return builder.and_(word, builder.sub(word, I64(1)))


@_on_word
def bit_length(builder: Any, word: Any) -> Any:
    return builder.sub(I64(64), builder.ctlz(word, ir.IntType(1)(0)))


@_on_word
def first_bits(builder: Any, n: Any) -> Any:
    """A mask of the lowest n bits; of all of them from 64 on."""
    mask = builder.not_(builder.shl(I64(-1), n))
    return builder.select(builder.icmp_unsigned("<", n, I64(64)), mask, I64(-1))


@_on_word
def scrambled(builder: Any, word: Any) -> Any:
    """A hash whose high bits depend on every bit of the word."""
    return builder.mul(word, I64(_GOLDEN_RATIO))


@_on_word
def magnitude(builder: Any, number: Any) -> Any:
    """Thirty bits that sort as the non-negative number does, near enough."""
    pattern = builder.bitcast(builder.sitofp(number, ir.FloatType()), ir.IntType(32))
    return builder.lshr(builder.zext(pattern, I64), I64(1))


@intrinsic
def top_bits(typing: Any, word: Any, n: Any) -> Any:
    """The highest n bits of a word, for n from 1 to 64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.lshr(args[0], builder.sub(I64(64), args[1]))

    return types.int64(types.int64, types.int64), generate


@intrinsic
def either(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice that stays free of branches, for conditions that no processor can predict."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), generate
