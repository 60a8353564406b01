"""The kernel that splits text, 64 bytes at a time, and gives each distinct token a code."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import NDArray

from basketry.engine.arrays import Ids, Ints
from basketry.engine.native.bits import lowest_bit, scrambled, top_bits, without_lowest
from basketry.engine.native.jit import inlined, kernel, routine

Text = NDArray[np.uint8]

# The kernel may load this many bytes past the end of its text.
PADDING = 80
DONE, FULL, OPEN_QUOTE = range(3)

# Numba's hints would have callers pass the typing context too.
intrinsic: Any = extending.intrinsic

_NEWLINE, _RETURN, _SPACE, _QUOTE = b'\n\r "'


class Interned(NamedTuple):
    """`slots` is a hash table of codes, which count from 1.

    The tokens stand in `spelled`, one a line: code c starts at `starts[c]`. `starts[0]` is the
    number of codes.
    """

    slots: Ids
    keys: Ints
    starts: Ints
    spelled: Text


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    address = builder.bitcast(builder.gep(array.data, [arguments[1]]), kind.as_pointer())
    return builder.load(address, align=1, typ=kind)


@intrinsic
def _word_at(typing_context: Any, text: Any, at: Any) -> Any:
    """The eight bytes from `at`, the first one lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, signature, arguments, ir.IntType(64))

    return types.int64(text, types.int64), generate


@intrinsic
def places_of(typing_context: Any, text: Any, at: Any, byte: Any) -> Any:
    """One bit for each of the 64 bytes from `at`, set where it equals `byte`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, lane = ir.VectorType(ir.IntType(8), 64), ir.IntType(32)
        wanted = builder.trunc(arguments[2], vector.element)
        first = builder.insert_element(vector(None), wanted, lane(0))
        every = builder.shuffle_vector(first, first, ir.VectorType(lane, 64)(None))
        block = _load(context, builder, signature, arguments, vector)
        return builder.bitcast(builder.icmp_unsigned("==", block, every), ir.IntType(64))

    return types.int64(text, types.int64, types.int64), generate


@routine
def _long_key(text: Text, start: int, stop: int) -> int:
    key = stop - start
    while start < stop - 8:
        key = scrambled(key ^ _word_at(text, start))
        key ^= key >> 29
        start += 8
    return top_bits(scrambled(key ^ _word_at(text, stop - 8)), 56)


@routine
def spelled_at(spelled: Text, at: int, end: int, text: Text, start: int, stop: int) -> bool:
    """Whether two tokens are the same. The second has at least 8 bytes."""
    if end - at != stop - start:
        return False
    while start < stop - 8:
        if _word_at(spelled, at) != _word_at(text, start):
            return False
        at, start = at + 8, start + 8
    return _word_at(spelled, end - 8) == _word_at(text, stop - 8)


@inlined
def key_of(text: Text, start: int, stop: int) -> int:
    """A short token is its own key, with its length in the top byte. A long one has a hash."""
    length = stop - start
    if length < 8:
        return _word_at(text, start) & ((1 << 8 * length) - 1) | length << 56
    return _long_key(text, start, stop)


@inlined
def _code_of(interned: Interned, text: Text, start: int, stop: int) -> int:
    """The code of a token that is not empty, or 0 if it is new and the table is full."""
    slots, keys, starts, spelled = interned
    length = stop - start
    key = key_of(text, start, stop)
    slot = top_bits(scrambled(key), lowest_bit(len(slots)))
    while slots[np.uint64(slot)]:
        code = np.uint32(slots[np.uint64(slot)])
        if keys[code] == key and (
            length < 8 or spelled_at(spelled, starts[code], starts[code + 1] - 1, text, start, stop)
        ):
            return np.int64(code)  # type: ignore[return-value]
        slot = (slot + 1) & (len(slots) - 1)
    new = starts[0] + 1
    if 2 * new > len(slots):
        return 0
    at = starts[new]
    slots[slot], keys[new], starts[0], starts[new + 1] = new, key, new, at + length + 1
    for step in range(length):
        spelled[at + step] = text[start + step]
    spelled[at + length] = _NEWLINE
    return new


@inlined
def _inside_quotes(text: Text, start: int, stop: int) -> bool:
    """Whether the token opens with a quote and has not closed it. Other quotes are plain text."""
    while start < stop and text[np.uint64(start)] == _SPACE:
        start += 1
    inside = False
    while start < stop and (inside or text[np.uint64(start)] == _QUOTE):
        inside ^= text[np.uint64(start)] == _QUOTE
        start += 1
    return inside


@kernel
def split_rows(
    text: Text,
    size: int,
    marks: tuple[int, int, int],
    has_quotes: bool,
    interned: Interned,
    codes: Ids,
    offsets: Ints,
    ends: Ints,
) -> tuple[int, int]:
    """Ragged rows, with no empty token. `marks` are two separators and a byte that splits a line
    into several rows. Blank lines give no row.

    Gives a status, and the number of rows or the place of the open quote.
    """
    start = n_tokens = n_rows = row_start = offsets[0] = 0
    is_mid_line = False
    for block in range(0, size, 64):
        line_ends = places_of(text, block, _NEWLINE) | places_of(text, block, _RETURN)
        row_ends = line_ends | places_of(text, block, marks[2])
        stops = row_ends | places_of(text, block, marks[0]) | places_of(text, block, marks[1])
        while stops and start < size:
            bit = lowest_bit(stops)
            stop, ends_row, stops = block + bit, row_ends >> bit & 1, without_lowest(stops)
            if has_quotes and _inside_quotes(text, start, stop):
                if ends_row:
                    return OPEN_QUOTE, start
                continue
            if start < stop:
                code = _code_of(interned, text, start, stop)
                if not code:
                    return FULL, 0
                codes[np.uint64(n_tokens)] = code - 1
                n_tokens += 1
            if ends_row and (n_tokens > row_start or is_mid_line or not line_ends >> bit & 1):
                is_mid_line = not line_ends >> bit & 1
                ends[np.uint64(n_rows)] = stop
                n_rows += 1
                offsets[np.uint64(n_rows)] = row_start = n_tokens
            start = stop + 1
    return DONE, n_rows
