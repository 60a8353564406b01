"""The kernels that find where tokens and fields end, 64 bytes at a time."""

import numpy as np

from basketry.engine.arrays import Ids, frozen
from basketry.engine.native.bits import (
    first_bits,
    lowest_bit,
    popcount,
    top_bits,
    without_lowest,
)
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.native.lanes import lane_numbers, store_chosen
from basketry.engine.native.pointers import int32s
from basketry.engine.native.text import Text, places_of

# A kernel may load this many bytes past the end of its text, and write as many positions too many.
PADDING = 80
MOST_BYTES = 2**31 - 2 * PADDING

_NEWLINE, _RETURN, _SPACE, _QUOTE = b'\n\r "'


def padded(data: bytes | memoryview, line_end: bytes = b"\n") -> Text:
    return frozen(np.frombuffer(b"".join([data, line_end * PADDING]), np.uint8))


@inlined
def _list_places(places: Ids, n: int, first: int, bits: int) -> None:
    """Write the positions of these bits from `places[n]` on."""
    store_chosen(int32s(places.ctypes.data) + n, bits, lane_numbers(64, 32) + first)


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
def find_tokens(
    text: Text,
    size: int,
    marks: tuple[int, int, int],
    has_quotes: bool,
    places: tuple[Ids, ...],
) -> tuple[int, int]:
    """Ragged rows, with no empty token. `marks` are two separators and a byte that splits a line
    into several rows. Blank lines give no row.

    `places` get the positions before and after each token, and the tokens and the bytes up to each
    row's end. Gives the numbers of both, or -1 and the place of a quote that is not closed.
    """
    befores, afters, offsets, ends = places
    n_befores = n_tokens = n_rows = row_start = start = 0
    follows_stop, is_mid_line = 1, False
    for block in range(0, size, 64):
        line_ends = places_of(text, block, _NEWLINE) | places_of(text, block, _RETURN)
        row_ends = (line_ends | places_of(text, block, marks[2])) & first_bits(size - block)
        stops = line_ends | row_ends | places_of(text, block, marks[0])
        stops |= places_of(text, block, marks[1])
        unchecked = stops & first_bits(size - block) if has_quotes else 0
        while unchecked:
            bit, unchecked = lowest_bit(unchecked), without_lowest(unchecked)
            if not _inside_quotes(text, start, block + bit):
                start = block + bit + 1
            elif row_ends >> bit & 1:
                return -1, start
            else:
                stops ^= 1 << bit
        shifted, follows_stop = stops << 1 | follows_stop, top_bits(stops, 1)
        firsts, lasts = shifted & ~stops, stops & ~shifted
        _list_places(befores, n_befores, block - 1, firsts)
        _list_places(afters, n_tokens, block, lasts)
        while row_ends:
            bit, row_ends = lowest_bit(row_ends), without_lowest(row_ends)
            row_end, ends_line = (
                n_tokens + popcount(lasts & first_bits(bit + 1)),
                line_ends >> bit & 1,
            )
            if row_end > row_start or is_mid_line or not ends_line:
                offsets[np.uint64(n_rows)], ends[np.uint64(n_rows)] = row_end, block + bit
                n_rows, row_start, is_mid_line = n_rows + 1, row_end, not ends_line
        n_befores, n_tokens = n_befores + popcount(firsts), n_tokens + popcount(lasts)
    return n_tokens, n_rows


@kernel
def find_fields(text: Text, size: int, separator: int, row_end: int, width: int, ends: Ids) -> int:
    """Field f lies between `ends[f]` and `ends[f + 1]`. Gives the number of rows that end within
    `size` bytes, or 0 if one of them has another width."""
    ends[0] = -1
    n_fields = n_rows = inside = 0
    for block in range(0, size, 64):
        # A byte is within quotes where an odd number of them came before it.
        inside = places_of(text, block, _QUOTE) ^ (inside >> 63 & 1)
        for step in range(6):
            inside ^= inside << (1 << step)
        outside = first_bits(size - block) & ~inside
        row_ends = places_of(text, block, row_end) & outside
        stops = row_ends | (places_of(text, block, separator) & outside)
        n_rows += popcount(row_ends)
        _list_places(ends, n_fields + 1, block, stops)
        n_fields += popcount(stops)
    for row in range(1, n_rows + 1):
        if row * width > n_fields or text[np.uint64(ends[np.uint64(row * width)])] != row_end:
            return 0
    return n_rows
