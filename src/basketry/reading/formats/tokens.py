"""Text to token codes, with no Python or Polars work per token."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints, frozen
from basketry.errors import BasketryError
from basketry.reading.files import Bytes, File, undecodable
from basketry.reading.formats.splitting import FULL, OPEN_QUOTE, PADDING, Interned, Text, split_rows

Span = tuple[int, int]

_LINE_END = re.compile(rb"\r*\n|\r|\Z")
_SMALLEST_SPAN, _LARGEST_SPAN = 1 << 18, 1 << 24
_TAIL, _LONG = 1 << 13, 1 << 22


@dataclass(frozen=True, eq=False)
class Tokens:
    """Row r is `names[codes[offsets[r]:offsets[r + 1]]]`, and ends at byte `ends[r]` of the file.

    Empty tokens and blank lines are left out.
    """

    names: pl.Series
    offsets: Ints
    codes: Ids
    ends: Ints


def spans(data: Bytes, start: int, threads: int) -> Iterator[Span]:
    """Ranges of whole lines: one for each thread, unless that makes them tiny or huge."""
    size = min(max((len(data) - start) // threads + 1, _SMALLEST_SPAN), _LARGEST_SPAN)
    # The last span is copied, to be padded, so a long file ends in a short one.
    tail = len(data) - _TAIL if len(data) > _LONG else 0
    cuts = [start]
    while len(cuts) == 1 or cuts[-1] < len(data):
        limit = tail if cuts[-1] < tail else len(data)
        line_end = _LINE_END.search(data, min(cuts[-1] + size, limit))
        cuts.append(line_end.end() if line_end else len(data))
    return pairwise(cuts)


def tokenize(file: File, span: Span, separator: str, row_end: str = "\n") -> Tokens:
    """Split a span into rows at line ends and `row_end`. A space stands for a tab too."""
    text, size = _padded(file.data, span)
    has_quotes = file.data.find(b'"', *span) >= 0
    marks = (ord(separator), ord("\t" if separator == " " else separator), ord(row_end))
    # Sized for the worst case. Pages that are never written cost nothing.
    codes, offsets, ends = np.empty(size // 2 + 2, np.int32), *np.empty((2, size + 2), np.int64)
    for interned in _growing_tables(size):
        status, n_rows = split_rows(text, size, marks, has_quotes, interned, codes, offsets, ends)
        if status != FULL:
            break
    if status == OPEN_QUOTE:
        raise BasketryError(
            f"A quote opens on {file.line_at(span[0] + n_rows)} and is not closed there."
        )
    offsets = offsets[: n_rows + 1].copy()
    return Tokens(_names(file, interned), offsets, codes[: offsets[-1]], ends[:n_rows] + span[0])


def _padded(data: Bytes, span: Span) -> tuple[Text, int]:
    """The text from the start of a span, with room to read past it, and its size to a line end."""
    start, stop = span
    text, size = np.frombuffer(data, np.uint8)[start:], stop - start
    if len(text) >= size + PADDING:
        return frozen(text), size
    padded = np.concatenate([text[:size], np.full(PADDING, ord("\n"), np.uint8)])
    return frozen(padded), size + (size > 0 and data[stop - 1] != ord("\n"))


def _growing_tables(size: int) -> Iterator[Interned]:
    """Ever larger hash tables, the first small enough to stay in the processor's cache."""
    for bits in count(min(max(size // 32, 256).bit_length(), 16), 2):
        yield Interned(
            np.zeros(1 << bits, np.int32),
            np.empty(1 << bits, np.int64),
            np.zeros(1 << bits, np.int64),
            np.empty(size + PADDING, np.uint8),
        )


def _names(file: File, interned: Interned) -> pl.Series:
    try:
        spelled = str(interned.spelled[: interned.starts[interned.starts[0] + 1]].data, "utf-8")
    except UnicodeDecodeError:
        raise undecodable(file.name) from None
    names = pl.Series(spelled.split("\n")[:-1], dtype=pl.String)
    if '"' not in spelled:
        return names
    inner = names.str.extract(r'^ *"(.*)"\s*$').str.replace_all('""', '"', literal=True)
    return inner.fill_null(names)
