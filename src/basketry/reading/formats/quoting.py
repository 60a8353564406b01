"""One pass over a table's text for what Polars would misread without a word.

Polars ends a row by counting quotes wherever they stand, and overlooks a last field that is empty.
"""

from typing import NamedTuple

import numpy as np

from basketry.engine.arrays import Ints
from basketry.engine.native.bits import lowest_bit, popcount
from basketry.engine.native.jit import kernel, routine
from basketry.engine.native.text import Text, places_of

SOUND, BAD_QUOTE, UNCLOSED, TOO_WIDE = range(4)

_NEWLINE, _RETURN, _SPACE, _QUOTE, _ZERO, _NINE = b'\n\r "09'


class Survey(NamedTuple):
    """The rows before the position `end` are sound, and `rows` holds them with lone quotes escaped.
    Any other verdict than SOUND is on the next row, and its cause stands at `position`."""

    verdict: int
    position: int
    end: int
    rows: memoryview


def survey(data: bytes, separator: str, row_end: bytes, width: int) -> Survey:
    """A row may have `width` fields, or any number if that is 0."""
    text, form = np.frombuffer(data, np.uint8), (ord(separator), ord(row_end), width)
    verdict, position, end, n_missing = _walk(text, *form, np.empty(0, np.int64))
    rows = text[:end]
    if n_missing:
        _walk(text, *form, missing := np.empty(n_missing, np.int64))
        rows = np.insert(rows, missing if verdict == SOUND else missing[missing < end], _QUOTE)
    return Survey(verdict, position, end, rows.data)


@kernel
def _walk(
    text: Text, separator: int, row_end: int, width: int, missing: Ints
) -> tuple[int, int, int, int]:
    """Also count the places that lack a quote, and put those that fit in `missing`."""
    size, n_missing = len(text), 0
    at, row, n_separators = 0, 0, 0
    while at <= size:
        if at + 64 <= size:
            stops = places_of(text, at, row_end) | places_of(text, at, _QUOTE)
            n_separators += popcount(places_of(text, at, separator) & (stops - 1) & ~stops)
            if not stops:
                at += 64
                continue
            at += lowest_bit(stops)
        byte = text[at] if at < size else row_end
        if byte == row_end:
            if 0 < width <= n_separators:
                for inner in range(row, at):
                    if text[inner] != separator and text[inner] > _SPACE:
                        return TOO_WIDE, row, row, n_missing
            row, n_separators = at + 1, 0
        if byte != _QUOTE:
            n_separators += byte == separator
            at += 1
            continue
        if at == row or text[at - 1] == separator:
            end, n_inside, n_breaks = at + 1, 0, 0
            while end < size:
                if text[end] == _QUOTE:
                    if end + 1 == size or text[end + 1] != _QUOTE:
                        break
                    end += 1
                n_inside += text[end] == separator
                n_breaks += text[end] == row_end
                end += 1
            if end == size:
                return UNCLOSED, at, row, n_missing
            before, after = text[end - 1], text[end + 1] if end + 1 < size else row_end
            # Whole rows between a quote and an inch or ditto mark are no field.
            holds_rows = n_breaks > 0 and width > 1 and n_inside == n_breaks * (width - 1)
            if holds_rows and (before == separator or _ZERO <= before <= _NINE):
                return BAD_QUOTE, at, row, n_missing
            if after in (separator, np.int64(_NEWLINE), np.int64(_RETURN)):
                at = end + 1
                continue
            if n_inside or n_breaks:
                return BAD_QUOTE, at, row, n_missing
        # The quotes of this field are text. Double them, and enclose the field.
        first, n_quotes = at, 0
        while first > row and text[first - 1] != separator:
            first -= 1
        for at in range(first, size + 1):
            byte = text[at] if at < size else row_end
            is_over = byte in (separator, np.int64(_NEWLINE), np.int64(_RETURN))
            n_quotes += byte == _QUOTE
            for _ in range((at == first) + (byte == _QUOTE) + is_over):
                if n_missing < len(missing):
                    missing[n_missing] = at
                n_missing += 1
            if is_over:
                break
        # Such a field may have been meant as quoted, and may go on past the separator.
        if text[first] == _QUOTE and (n_quotes % 2 or _ends_in_quote(text, at)):
            return BAD_QUOTE, first, row, n_missing
    return SOUND, size, size, n_missing


@routine
def _ends_in_quote(text: Text, end: int) -> bool:
    while text[end - 1] == _SPACE:
        end -= 1
    return text[end - 1] == _QUOTE
