"""Text to token codes, with no Python or Polars work per token."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints
from basketry.errors import BasketryError
from basketry.reading.encodings import undecodable
from basketry.reading.files import Piece
from basketry.reading.formats.interning import USUAL_SLOTS, Interner
from basketry.reading.formats.splitting import MOST_BYTES, PADDING, find_tokens, padded


@dataclass(frozen=True, eq=False)
class Tokens:
    """Row r is `names[codes[offsets[r]:offsets[r + 1]]]`, and ends at byte `ends[r]` of its piece.

    Empty tokens and blank lines are left out.
    """

    names: pl.Series
    offsets: Ints
    codes: Ids
    ends: Ints


def tokenize(pieces: Iterable[Piece], size: int, separators: str, row_end: str = "\n") -> Tokens:
    """Split `size` bytes of lines at one or two separators, and into rows at line ends and
    `row_end`. Short pieces stay in the processor's cache."""
    splitter = _Splitter(size, (ord(separators[0]), ord(separators[-1]), ord(row_end)))
    has_any_quotes = False
    for piece in pieces:
        if len(piece.text) > MOST_BYTES:
            raise BasketryError(f"A line of {piece.file.name} is longer than 2 GB.")
        has_any_quotes |= (has_quotes := b'"' in piece.text)
        if (opening := splitter.add(piece.text, has_quotes)) is not None:
            line = piece.line_at(opening)
            raise BasketryError(f"A quote opens on {line} and is not closed there.")
    if (tokens := splitter.tokens()) is None:
        raise undecodable(piece.file.name)
    if not has_any_quotes:
        return tokens
    inner = tokens.names.str.extract(r'^ *"(.*)"\s*$').str.replace_all('""', '"', literal=True)
    return replace(tokens, names=inner.fill_null(tokens.names))


def tokenize_lists(lists: Iterable[Iterable[str]], n_texts: int) -> Tokens | None:
    """All the texts as one row, unless one is empty or holds a line end or what joins them."""
    text = "\0".join(filter(None, map("\0".join, lists))).encode()
    if b"\n" in text or b"\r" in text or len(text) > MOST_BYTES:
        return None
    if np.count_nonzero(np.frombuffer(text, np.uint8) == 0) != n_texts - 1:
        return None
    splitter = _Splitter(len(text), (0, 0, ord("\n")))
    splitter.add(text, has_quotes=False)
    tokens = splitter.tokens()
    return tokens if tokens and len(tokens.codes) == n_texts else None


class _Splitter:
    """The tokens of several texts, which have `size` bytes in all."""

    def __init__(self, size: int, marks: tuple[int, int, int]) -> None:
        self._marks, self._n_tokens = marks, 0
        self._interner = Interner(min(256 + size // 8, USUAL_SLOTS))
        # Sized for the worst case. Pages that are never written cost nothing.
        self._codes = np.empty(size // 2 + 2, np.int32)
        self._places: tuple[Ids, ...] = (np.empty(0, np.int32),) * 4
        self._offsets, self._ends = [np.zeros(1, np.int64)], list[Ints]()

    def add(self, data: bytes, has_quotes: bool) -> int | None:
        """Gives the position of a quote that is not closed, if there is one."""
        text, size = padded(data), len(data) + (data[-1:] not in (b"", b"\n"))
        if len(self._places[0]) < size + PADDING:
            self._places = tuple(np.empty(size + size // 8 + PADDING, np.int32) for _ in range(4))
        befores, afters, offsets, ends = self._places
        n_tokens, n_rows = find_tokens(text, size, self._marks, has_quotes, self._places)
        if n_tokens < 0:
            return n_rows
        self._interner.add(text, befores, afters, 1, self._codes[self._n_tokens :][:n_tokens])
        self._offsets.append(np.add(offsets[:n_rows], self._n_tokens, dtype=np.int64))
        self._ends.append(ends[:n_rows].astype(np.int64))
        self._n_tokens += n_tokens
        return None

    def tokens(self) -> Tokens | None:
        """None if they are not UTF-8."""
        if (names := self._interner.texts()) is None:
            return None
        offsets, ends = np.concatenate(self._offsets), np.concatenate(self._ends)
        return Tokens(names, offsets, self._codes[: self._n_tokens], ends)
