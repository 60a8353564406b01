"""The layouts `baskets` and `spmf`, from text."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints, Sets
from basketry.engine.threads import in_threads
from basketry.errors import BasketryError
from basketry.reading.assembly import Draft, describer
from basketry.reading.files import SAMPLE_BYTES, File
from basketry.reading.formats.tokens import Tokens, spans, tokenize
from basketry.reading.names import Coded, recoded
from basketry.reading.netting import Lines
from basketry.reading.numbers import parse_column
from basketry.reading.phrases import quoted
from basketry.reading.units import Decimals, Extent, to_units

_COMMENT = re.compile(rb"(?<![^\r\n])[#%@][^\r\n]*")
_ITEM_LINE = re.compile(rb"(?<![^\r\n])@ITEM=([^=\r\n]+)=([^\r\n]*)")
_SPMF_LINE = re.compile(
    rb"\s*(?:[^\s:,;]+[ \t]+)*[^\s:,;]+ *: *-?[\d.]+ *:[-+.eE\d \t]+(?:[\r\n]|\Z)"
)
_NUMBERS_LINE = re.compile(rb"\s*\d[\d \t]*(?:[\r\n]|\Z)")


def is_spmf(file: File) -> bool:
    """Whether the first line that is no comment has SPMF's shape."""
    head = file.data[:SAMPLE_BYTES].lstrip()
    if head[:1] not in (b"#", b"%", b"@"):
        return b":" in head and bool(_SPMF_LINE.match(head))
    if head.startswith((b"@CONVERTED_FROM_TEXT", b"@ITEM=")):
        return True
    head = _COMMENT.sub(b"", head)
    return bool(_SPMF_LINE.match(head) or _NUMBERS_LINE.match(head))


def read_basket_text(texts: Sequence[tuple[File, str, int]], threads: int) -> Draft:
    """Read files, each given with its separator and the position of its first basket."""
    tasks = [
        (file, span, separator)
        for file, separator, start in texts
        for span in spans(file.data, start, threads)
    ]
    return _draft(in_threads(lambda task: tokenize(*task), tasks, threads))


def read_spmf(files: Sequence[File], threads: int) -> Draft:
    named = [
        pair
        for file in files
        if file.data.find(b"@") >= 0
        for pair in _ITEM_LINE.findall(file.data)
    ]
    files = [_without_comments(file) for file in files]
    tasks = [(file, span) for file in files for span in spans(file.data, 0, threads)]
    if any(file.data.find(b":") >= 0 for file in files):
        parts = in_threads(lambda task: _valued(*task), tasks, threads)
        extent = Extent.join(Extent.of([values]) for _, _, values in parts)
        decimals = extent.unit()
        names = [names for names, _, _ in parts]
        lines = [
            Lines(sets.offsets, sets.items, to_units([values], decimals))
            for _, sets, values in parts
        ]
        notes = extent.notes(decimals)
    else:
        plain = read_basket_text([(file, " ", 0) for file in files], threads)
        names, lines, decimals, notes = list(plain.names), list(plain.parts), 0, []
    if not named:
        return Draft(names, lines, decimals, notes=notes, drop_empty=True)
    # The codes of the @ITEM lines join as a part with no baskets, so that they get ids too.
    codes, labels = (
        pl.Series([text.decode(errors="replace") for text in texts])
        for texts in zip(*named, strict=True)
    )
    positions = sum(map(len, names)) + np.arange(len(codes), dtype=np.int32)
    no_lines = Lines(np.zeros(1, np.int64), np.empty(0, np.int32), lines[0].values)
    labelled = describer(positions, Coded.of(labels))
    return Draft(
        [*names, codes], [*lines, no_lines], decimals, notes=notes, labels=labelled, drop_empty=True
    )


def _draft(parts: Sequence[Tokens]) -> Draft:
    lines = [Lines(part.offsets, part.codes) for part in parts]
    return Draft([part.names for part in parts], lines, drop_empty=True)


def _without_comments(file: File) -> File:
    if all(file.data.find(sign) < 0 for sign in (b"#", b"%", b"@")):
        return file
    return file.holding(_COMMENT.sub(b"", file.data))


def _valued(file: File, span: tuple[int, int]) -> tuple[pl.Series, Sets, Decimals]:
    """Colons end rows too, so each line gives three: its items, its total and its values."""
    tokens = tokenize(file, span, " ", ":")
    _check_shape(file, tokens)
    fields = Sets(tokens.offsets, tokens.codes)
    items, values = (fields.take(np.arange(first, len(fields), 3)) for first in (0, 2))
    parsed = parse_column(Coded(tokens.names, values.items))
    if len(wrong := np.concatenate([parsed.wrong, parsed.blank])):
        line = np.searchsorted(values.offsets, wrong.min(), side="right") - 1
        raise BasketryError(
            f"The value {quoted(tokens.names[int(values.items[wrong.min()])])} on "
            f"{file.line_at(tokens.ends[3 * line])} is not a number."
        )
    names, codes = _in_use(tokens.names, items.items)
    return names, Sets(items.offsets, codes), parsed.numbers


def _in_use(names: pl.Series, codes: Ids) -> tuple[pl.Series, Ids]:
    used = np.bincount(codes, minlength=len(names)) > 0
    return names.filter(pl.Series(used)), recoded(codes, np.cumsum(used, dtype=np.int32) - 1)


def _check_shape(file: File, tokens: Tokens) -> None:
    sizes: Ints = np.diff(tokens.offsets)
    text = np.frombuffer(file.data, np.uint8)
    wrong = text.take(tokens.ends, mode="clip") != ord(":")
    wrong[2::3] ^= True
    wrong |= sizes == 0
    wrong[1::3] |= sizes[1::3] != 1
    wrong[2::3] |= sizes[2::3] != sizes[:-2:3]
    wrong[-1:] |= len(sizes) % 3 != 0
    if wrong.any():
        raise BasketryError(
            "SPMF lines have the form items:total:values, with one value for each item, but "
            f"{file.line_at(tokens.ends[wrong.argmax()])} does not."
        )
