"""The layout `spmf`: items, then perhaps their total, their values and a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.engine.arrays import Ints, Sets
from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.draft import Draft
from basketry.reading.files import File, Piece
from basketry.reading.formats.tokens import Tokens, tokenize
from basketry.reading.layouts.basket_text import any_of, separators, split_up
from basketry.reading.layouts.misreads import SEQUENCES, are_sequences, refuse_columns
from basketry.reading.names import Coded
from basketry.reading.netting import Lines
from basketry.reading.numbers import parse_column
from basketry.reading.phrases import quoted
from basketry.reading.units import Decimals, Extent, to_units

_COMMENT = re.compile(rb"(?<![^\r\n])[#%@][^\r\n]*")
_DATA_LINE = re.compile(rb"(?<![^\r\n])[ \t]*[^\s#%@][^\r\n]*")
_ITEM_LINE = re.compile(r"(?<![^\r\n])@ITEM=([^=\r\n]+)=([^\r\n]*)")
_VALUED_LINE = re.compile(rb"[^:,;]+: *-?[\d.]+ *:[-+.eE\d \t]+(?::[\d \t]+)?")
_NUMBERS_LINE = re.compile(rb"\d[-\d \t]*")
# The items, their total and their values. A fourth field, the time, is left aside.
_FIELDS = 3
_SOME_LINES = 20


def is_spmf(file: File) -> bool:
    """Whether the first line that is no comment has SPMF's shape."""
    start = file.start.lstrip()
    if start.startswith((b"@CONVERTED_FROM_TEXT", b"@ITEM=")):
        return True
    has_comment = bool(_COMMENT.match(start))
    if not (has_comment or b":" in start):
        return False
    line = found[0].strip() if (found := _DATA_LINE.search(start)) else b""
    return bool(_VALUED_LINE.fullmatch(line) or (has_comment and _NUMBERS_LINE.fullmatch(line)))


class _Part(NamedTuple):
    names: pl.Series
    baskets: Sets
    values: Decimals | None
    labels: list[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Spmf:
    """Every line has `n_fields` fields, with colons in between."""

    file: File
    n_fields: int
    options: Options

    @staticmethod
    def of(file: File, options: Options) -> Spmf:
        refuse_columns(options, "SPMF files")
        texts = (_without_comments(piece).text.strip() for piece in file.pieces(0, 1 << 12))
        lines = next(filter(None, texts), b"").splitlines()[:_SOME_LINES]
        if are_sequences([line.decode(errors="replace").split() for line in lines if line.strip()]):
            raise BasketryError(f"The rows of {file.name} do not read as baskets: {SEQUENCES}")
        n_colons = lines[0].count(b":") if lines else 0
        return Spmf(file, min(max(n_colons + 1, _FIELDS), _FIELDS + 1) if n_colons else 1, options)

    def drafts(self, size: int | None) -> Iterator[Draft]:
        for parts in split_up(self.file, 0, self._part, size, self.options.threads):
            factors = [[part.values] for part in parts if part.values is not None]
            extent = Extent.join(map(Extent.of, factors)) if factors else None
            decimals = extent.unit() if extent else 0
            lines = [
                Lines(sets.offsets, sets.items, None if own is None else to_units([own], decimals))
                for _, sets, own, _ in parts
            ]
            notes = extent.notes(decimals) if extent else []
            pairs = [pair for part in parts for pair in part.labels]
            labels = pl.DataFrame(pairs, ["item", "text"], orient="row") if pairs else None
            names = [part.names for part in parts]
            yield Draft(names, lines, decimals, notes=notes, labels=labels, drop_empty=True)

    def _part(self, start: int, stop: int) -> _Part:
        """Colons end rows too, so each line gives a row for each field."""
        whole = self.file.piece(start, stop)
        labels = (
            _ITEM_LINE.findall(whole.text.decode(errors="replace")) if b"@" in whole.text else []
        )
        piece = _without_comments(whole)
        tokens = tokenize([piece], len(piece.text), separators(self.options.separator or " "), ":")
        self._check_shape(piece, tokens)
        fields = Sets(tokens.offsets, tokens.codes)
        if self.n_fields == 1:
            return _Part(tokens.names, fields, None, labels)
        items, values = (fields.take(np.arange(at, len(fields), self.n_fields)) for at in (0, 2))
        parsed = parse_column(Coded(tokens.names, values.items))
        if len(wrong := np.concatenate([parsed.wrong, parsed.blank])):
            line = np.searchsorted(values.offsets, wrong.min(), side="right") - 1
            raise BasketryError(
                f"The value {quoted(tokens.names[int(values.items[wrong.min()])])} on "
                f"{piece.line_at(tokens.ends[self.n_fields * line])} is not a number."
            )
        is_item = np.bincount(items.items, minlength=len(tokens.names)) > 0
        codes = (np.cumsum(is_item, dtype=np.int32) - 1).take(items.items)
        names = tokens.names.filter(pl.Series(is_item))
        return _Part(names, Sets(items.offsets, codes), parsed.numbers, labels)

    def _check_shape(self, piece: Piece, tokens: Tokens) -> None:
        step, text = self.n_fields, np.frombuffer(piece.text + b"\n", np.uint8)
        sizes: Ints = np.diff(tokens.offsets)
        wrong = text[tokens.ends] != ord(":")
        wrong[step - 1 :: step] ^= True
        wrong |= sizes == 0
        if step > 1:
            wrong[1::step] |= sizes[1::step] != 1
            wrong[2::step] |= sizes[2::step] != sizes[:-2:step]
            wrong[-1:] |= len(sizes) % step != 0
        if wrong.any():
            form = ":".join(("items", "total", "values", "time")[:step])
            each = ", with one value for each item" * (step > 1)
            tabs = " If only tabs separate the items, give `separator`." * (b"\t" in piece.text)
            raise BasketryError(
                f"These SPMF lines have the form {form}{each}, but "
                f"{piece.line_at(tokens.ends[wrong.argmax()])} does not.{tabs}"
            )


def _without_comments(piece: Piece) -> Piece:
    return replace(piece, text=_COMMENT.sub(b"", piece.text)) if any_of(piece, "#%@") else piece
