"""Text to token codes, with no Python or Polars work per token."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints
from basketry.errors import BasketryError
from basketry.reading.encodings import undecodable
from basketry.reading.files import Piece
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
    has_quotes = b'"' in piece.text
    marks = (ord(separators[0]), ord(separators[-1]), ord(row_end))
    try:
        tokens = _split(piece.text, marks, has_quotes)
    except UnicodeDecodeError:
        raise undecodable(piece.file.name) from None
    if isinstance(tokens, int):
        raise BasketryError(f"A quote opens on {piece.line_at(tokens)} and is not closed there.")
    if not has_quotes:
        return tokens
    inner = tokens.names.str.extract(r'^ *"(.*)"\s*$').str.replace_all('""', '"', literal=True)
    return replace(tokens, names=inner.fill_null(tokens.names))


def tokenize_lists(lists: Iterable[Iterable[str]], n_texts: int) -> Tokens | None:
    """All the texts as one row, unless one is empty or holds a line end or what joins them."""
    text = "\0".join(filter(None, map("\0".join, lists))).encode()
    if b"\n" in text or b"\r" in text:
        return None
    n_joints = np.count_nonzero(np.frombuffer(text, np.uint8) == 0)
    tokens = _split(text, (0, 0, ord("\n")), False) if n_joints == n_texts - 1 else None
    return tokens if isinstance(tokens, Tokens) and len(tokens.codes) == n_texts else None


def _split(data: bytes, marks: tuple[int, int, int], has_quotes: bool) -> Tokens | int:
    """The tokens as they are spelled, or the position of a quote that is not closed."""
    size = len(data) + (data[-1:] not in (b"", b"\n"))
    text = np.frombuffer(data + b"\n" * PADDING, np.uint8)
    # Sized for the worst case. Pages that are never written cost nothing.
    codes, offsets, ends = np.empty(size // 2 + 2, np.int32), *np.empty((2, size + 2), np.int64)
    for interned in _growing_tables(size):
        status, n_rows = split_rows(text, size, marks, has_quotes, interned, codes, offsets, ends)
        if status != FULL:
            break
    if status == OPEN_QUOTE:
        return n_rows
    spelled = str(interned.spelled[: interned.starts[interned.starts[0] + 1]].data, "utf-8")
    names, offsets = pl.Series(spelled.split("\n")[:-1], dtype=pl.String), offsets[: n_rows + 1]
    return Tokens(names, offsets.copy(), codes[: offsets[-1]], ends[:n_rows])


def _growing_tables(size: int) -> Iterator[Interned]:
    """Ever larger hash tables, the first small enough to stay in the processor's cache."""
    for bits in count(min(max(size // 32, 256).bit_length(), 16), 2):
        yield Interned(
            np.zeros(1 << bits, np.int32),
            np.empty(1 << bits, np.int64),
            np.zeros(1 << bits, np.int64),
            np.empty(size + PADDING, np.uint8),
        )
