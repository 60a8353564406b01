"""Text to token codes, with no Python or Polars work per token."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice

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


def tokenize(
    pieces: Callable[[], Iterator[Piece]], size: int, separators: str, row_end: str = "\n"
) -> Tokens:
    """Split `size` bytes of lines at one or two separators, and into rows at line ends and
    `row_end`. Short pieces stay in the processor's cache."""
    marks = (ord(separators[0]), ord(separators[-1]), ord(row_end))
    try:
        tokens = _split(lambda: (piece.text for piece in pieces()), size, marks, may_quote=True)
    except UnicodeDecodeError:
        raise undecodable(next(pieces()).file.name) from None
    if not isinstance(tokens, Tokens):
        line = next(islice(pieces(), tokens[0], None)).line_at(tokens[1])
        raise BasketryError(f"A quote opens on {line} and is not closed there.")
    return tokens


def tokenize_lists(lists: Iterable[Iterable[str]], n_texts: int) -> Tokens | None:
    """All the texts as one row, unless one is empty or holds a line end or what joins them."""
    text = "\0".join(filter(None, map("\0".join, lists))).encode()
    if b"\n" in text or b"\r" in text:
        return None
    if np.count_nonzero(np.frombuffer(text, np.uint8) == 0) != n_texts - 1:
        return None
    tokens = _split(lambda: [text], len(text), (0, 0, ord("\n")), may_quote=False)
    return tokens if isinstance(tokens, Tokens) and len(tokens.codes) == n_texts else None


def _split(
    texts: Callable[[], Iterable[bytes]], size: int, marks: tuple[int, int, int], *, may_quote: bool
) -> Tokens | tuple[int, int]:
    """The tokens, or else the text and the position in it of a quote that is not closed."""
    # Sized for the worst case. Pages that are never written cost nothing.
    codes, offsets, ends = np.empty(size // 2 + 2, np.int32), *np.empty((2, size + 3), np.int64)
    for interned in _growing_tables(size + 1):
        n_rows = n_tokens = 0
        for number, data in enumerate(texts()):
            text = np.frombuffer(data + b"\n" * PADDING, np.uint8)
            length = len(data) + (data[-1:] not in (b"", b"\n"))
            has_quotes = may_quote and b'"' in data
            rest = codes[n_tokens:], offsets[n_rows:], ends[n_rows:]
            status, n_new = split_rows(text, length, marks, has_quotes, interned, *rest)
            if status == OPEN_QUOTE:
                return number, n_new
            if status == FULL:
                break
            offsets[n_rows : n_rows + n_new + 1] += n_tokens
            n_rows += n_new
            n_tokens = offsets[n_rows]
        else:
            break
    spelled = str(interned.spelled[: interned.starts[interned.starts[0] + 1]].data, "utf-8")
    names = pl.Series(spelled.split("\n")[:-1], dtype=pl.String)
    if may_quote and '"' in spelled:
        inner = names.str.extract(r'^ *"(.*)"\s*$').str.replace_all('""', '"', literal=True)
        names = inner.fill_null(names)
    return Tokens(names, offsets[: n_rows + 1].copy(), codes[:n_tokens], ends[:n_rows])


def _growing_tables(size: int) -> Iterator[Interned]:
    """Ever larger hash tables, the first small enough to stay in the processor's cache."""
    for bits in count(min(max(size // 32, 256).bit_length(), 16), 2):
        yield Interned(
            np.zeros(1 << bits, np.int32),
            np.empty(1 << bits, np.int64),
            np.zeros(1 << bits, np.int64),
            np.empty(size + PADDING, np.uint8),
        )
