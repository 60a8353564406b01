"""Text to token codes, with no Python or Polars work per token."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints
from basketry.errors import BasketryError
from basketry.reading.encodings import undecodable
from basketry.reading.files import File, Piece
from basketry.reading.formats.splitting import FULL, OPEN_QUOTE, PADDING, Interned, split_rows


@dataclass(frozen=True, eq=False)
class Tokens:
    """Row r is `names[codes[offsets[r]:offsets[r + 1]]]`, and ends at byte `ends[r]` of its piece.

    Empty tokens and blank lines are left out.
    """

    names: pl.Series
    offsets: Ints
    codes: Ids
    ends: Ints


def tokenize(piece: Piece, separators: str, row_end: str = "\n") -> Tokens:
    """Split lines at one or two separators, and into rows at line ends and `row_end`."""
    size = len(piece.text) + (piece.text[-1:] not in (b"", b"\n"))
    text = np.frombuffer(piece.text + b"\n" * PADDING, np.uint8)
    has_quotes = b'"' in piece.text
    marks = (ord(separators[0]), ord(separators[-1]), ord(row_end))
    # Sized for the worst case. Pages that are never written cost nothing.
    codes, offsets, ends = np.empty(size // 2 + 2, np.int32), *np.empty((2, size + 2), np.int64)
    for interned in _growing_tables(size):
        status, n_rows = split_rows(text, size, marks, has_quotes, interned, codes, offsets, ends)
        if status != FULL:
            break
    if status == OPEN_QUOTE:
        raise BasketryError(f"A quote opens on {piece.line_at(n_rows)} and is not closed there.")
    offsets = offsets[: n_rows + 1].copy()
    return Tokens(_names(piece.file, interned), offsets, codes[: offsets[-1]], ends[:n_rows])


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
