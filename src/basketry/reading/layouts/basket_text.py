"""The layout `baskets`, from text with one basket on each line."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from basketry.engine.threads import in_threads
from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.draft import Draft
from basketry.reading.encodings import undecodable
from basketry.reading.files import BLOCK_BYTES, File, Piece
from basketry.reading.formats.delimited import Delimited
from basketry.reading.formats.tokens import Tokens, tokenize
from basketry.reading.layouts.lists import FEW_ITEMS, read_lists, without_padding
from basketry.reading.layouts.misreads import (
    fault_of,
    is_checked,
    misread,
    padding_of,
    refuse_columns,
    separator_within,
    uses_columns,
)
from basketry.reading.netting import Lines
from basketry.reading.tables import Table

_SMALLEST_SPAN, _LARGEST_SPAN = 1 << 18, 1 << 24
_BYTES_IN_AN_ITEM, _CACHED_BYTES = 4, 1 << 19
_OTHER_SEPARATORS = ",;|"


def open_basket_text(text: Delimited) -> BasketText | Table:
    """A table, where options or the file itself set some of its columns apart."""
    options, head, header = text.options, text.head, text.header("baskets")
    if header is None and not options.named:
        refuse_columns(options, "a file of baskets")
    if uses_columns(options) or head.has_index(header):
        return text.table("baskets")
    rows = [row for row in head.rows[0 if header is None else header + 1 :] if any(row)]
    if is_checked(text, options):
        is_one_column = not any(any(row[1:]) for row in rows)
        if is_one_column and separator_within((row[0] for row in rows), is_alone=True):
            table = text.table("baskets")
            return replace(table, lists=table.columns[0])
        if fault := fault_of(rows, [] if header is None else head.rows[header], options):
            raise misread(text.table("baskets"), fault, options)
    start, notes = text.start("baskets"), text.notes("baskets")
    return BasketText(text.file, start, text.separator, padding_of(rows), notes, options)


@dataclass(frozen=True, eq=False)
class BasketText:
    """The baskets begin at the position `start`."""

    file: File
    start: int
    separator: str
    padding: Sequence[str]
    notes: list[str]
    options: Options

    def drafts(self, size: int | None) -> Iterator[Draft]:
        is_small = size is None and self.file.size - self.start <= BLOCK_BYTES
        if is_small and (rows := self._few_rows()):
            drafts: Iterable[Draft] = [read_lists(rows)]
        else:
            batches = split_up(self.file, self.start, self._tokens, size, self.options.threads)
            drafts = (
                Draft(
                    [own.names for own in parts], [Lines(own.offsets, own.codes) for own in parts]
                )
                for parts in batches
            )
        for draft in drafts:
            yield without_padding(
                replace(draft, notes=[*self.notes], drop_empty=True), self.padding
            )

    def _few_rows(self) -> list[list[str]] | None:
        """The baskets, if they are so few and plain that no kernel need be compiled."""
        piece, separator = self.file.piece(self.start, self.file.size), self.separator
        text = piece.text.replace(b"\t", b" ") if separator == " " else piece.text
        n_items = np.count_nonzero(np.frombuffer(text, np.uint8) == ord(separator))
        if n_items + text.count(b"\n") > FEW_ITEMS or b'"' in text:
            return None
        self._check_separator(piece)
        try:
            return [line.decode().split(separator) for line in text.splitlines()]
        except UnicodeDecodeError:
            raise undecodable(self.file.name) from None

    def _tokens(self, start: int, stop: int) -> Tokens:
        def pieces() -> Iterator[Piece]:
            for span in self.file.spans(start, _CACHED_BYTES, stop):
                self._check_separator(piece := self.file.piece(*span))
                yield piece

        return tokenize(pieces(), stop - start, separators(self.separator))

    def _check_separator(self, piece: Piece) -> None:
        is_guess = self.separator == " " and not self.options.separator
        if is_guess and (other := any_of(piece, _OTHER_SEPARATORS)):
            raise BasketryError(
                f"The first lines show no separator but spaces, yet {piece.line_at(other.end())} "
                f"has {other[0].decode()!r}. Give `separator`."
            )


def separators(separator: str) -> str:
    """A space stands for a tab too."""
    return " \t" if separator == " " else separator


def any_of(piece: Piece, marks: str) -> re.Match[bytes] | None:
    """The first of these marks. Looking for each alone is far quicker where there is none."""
    has_any = any(mark in piece.text for mark in marks.encode())
    return re.search(b"[%b]" % marks.encode(), piece.text) if has_any else None


def split_up[Part](
    file: File, start: int, split: Callable[[int, int], Part], size: int | None, threads: int
) -> Iterator[Sequence[Part]]:
    """Ranges of the file, each split in a thread: all together, or about `size` items at a time."""
    if size is not None:
        return ([split(*span)] for span in file.spans(start, size * _BYTES_IN_AN_ITEM))
    n_spans = threads * ((file.size - start) // (threads * _LARGEST_SPAN) + 1)
    n_bytes = max((file.size - start) // n_spans + 1, _SMALLEST_SPAN)
    spans = list(file.spans(start, n_bytes))
    return iter([in_threads(lambda span: split(*span), spans, threads)])
