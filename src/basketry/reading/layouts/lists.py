"""The layout `baskets`, from Python's collections and from the cells of a frame."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from typing import Any

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints, offsets_of
from basketry.errors import BasketryError
from basketry.model.table import flattened
from basketry.reading.draft import Draft
from basketry.reading.formats.frames import series_of
from basketry.reading.formats.tokens import tokenize_lists
from basketry.reading.names import Coded, is_text
from basketry.reading.netting import Lines
from basketry.reading.numbers import parse_column
from basketry.reading.phrases import listed, quoted
from basketry.reading.units import in_own_unit

# Python codes so many in a few milliseconds, while compiling a kernel takes a second.
FEW_ITEMS = 1 << 16
_MEMBER = r"""'[^']*'\B|"[^"]*"\B|[^,;|\s][^,;|]*"""


def read_lists(baskets: Sequence[Any], ids: pl.DataFrame | None = None) -> Draft:
    """Each basket is an iterable of items, or a mapping from item to value."""
    kinds = set(map(type, baskets))
    for kind in kinds:
        if issubclass(kind, str | bytes) or not hasattr(kind, "__iter__"):
            example = next(basket for basket in baskets if type(basket) is kind)
            raise BasketryError(
                f"Each basket must be a list of items, but one is the {kind.__name__} "
                f"{quoted(example)}."
            )
    if not all(issubclass(kind, Sized) for kind in kinds):
        baskets = [basket if isinstance(basket, Sized) else list(basket) for basket in baskets]
    offsets = offsets_of(np.fromiter(map(len, baskets), np.int64, len(baskets)))
    names, codes, notes = _coded(baskets, int(offsets[-1]))
    mappings = [issubclass(kind, Mapping) for kind in kinds]
    if not any(mappings):
        return Draft([names], [Lines(offsets, codes)], ids=ids, notes=notes)
    if not all(mappings):
        raise BasketryError("Either every basket maps its items to values, or none does.")
    values, decimals, rounding = _values(baskets, offsets)
    return Draft([names], [Lines(offsets, codes, values)], decimals, ids, notes + rounding)


def _coded(baskets: Sequence[Any], n_items: int) -> tuple[pl.Series, Ids, list[str]]:
    if n_items > FEW_ITEMS:
        # Many items that are all text or all whole numbers need no Python for each.
        with suppress(TypeError, OverflowError, UnicodeError):
            if type(next(chain.from_iterable(baskets))) is int:
                flat = pl.Series(list(chain.from_iterable(baskets)), dtype=pl.Int64)
                return (numbers := Coded.of(flat)).distinct, numbers.codes, []
            if texts := tokenize_lists(baskets, n_items):
                return texts.names, texts.codes, []
    code_of: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(
            map(code_of.__getitem__, chain.from_iterable(baskets)), np.int32, n_items
        )
    except TypeError as error:
        raise BasketryError(
            f"Items must be single values, such as text or numbers ({error})."
        ) from None
    names, notes = series_of(list(code_of))
    return names, codes, notes


def read_list_column(baskets: pl.Series) -> Draft:
    if isinstance(baskets.dtype, pl.Array):
        baskets = baskets.arr.to_list()
    sizes = baskets.list.len().fill_null(0)
    items = Coded.of(flattened(baskets))
    return Draft([items.distinct], [Lines(offsets_of(sizes.to_numpy()), items.codes)])


def read_cells(cells: pl.DataFrame) -> Draft:
    """Each row is a basket, padded with blanks."""
    filled = [column for column in cells if column.null_count() < len(column)]
    if any(is_text(column.dtype) for column in filled) or not filled:
        filled = [as_written(column) for column in filled or cells]
    stacked = pl.concat([column.to_frame("item") for column in filled], how="vertical_relaxed")
    items = Coded.of(stacked.to_series())
    return by_row(items.distinct, items.codes.reshape(len(filled), len(cells)))


def by_row(names: pl.Series, codes_by_column: Ids) -> Draft:
    width, height = codes_by_column.shape
    return Draft([names], [Lines(np.arange(height + 1) * width, codes_by_column.T.ravel())])


def members_of(cells: pl.Series, separator: str) -> pl.Series:
    """Cells such as `a, b` and `['a', 'b']` as lists, or `1 2` if the separator is a space."""
    bare = cells.str.replace(r"(?s)^\s*[\[{](.*)[\]}]\s*$", "$1")
    members = bare.str.extract_all(r"[^,;|\s]+" if separator == " " else _MEMBER)
    return members.list.eval(pl.element().str.replace(r"""(?s)^'(.*)'$|^"(.*)"$""", "$1$2"))


def as_written(column: pl.Series) -> pl.Series:
    """Cells as text. Whole numbers that gaps have turned into floats lose their ".0"."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def without_padding(draft: Draft, markers: Sequence[str]) -> Draft:
    if not markers:
        return draft
    names = [own.cast(pl.String).str.strip_chars().replace(markers, None) for own in draft.names]
    note = f"Took {listed(markers)} after the last item of a row for an empty cell."
    return replace(draft, names=names, notes=[*draft.notes, note])


def _values(baskets: Sequence[Mapping[Any, Any]], offsets: Ints) -> tuple[Ints, int, list[str]]:
    cells = list(chain.from_iterable(basket.values() for basket in baskets))
    parsed = parse_column(series_of(cells)[0])
    if len(wrong := np.concatenate([parsed.blank, parsed.wrong])):
        raise BasketryError(
            f"Basket {np.searchsorted(offsets, wrong.min(), side='right'):,} gives an item the "
            f"value {quoted(cells[wrong.min()])}, which is not a number. If these are order "
            "lines, give `basket` and `item`."
        )
    return in_own_unit([parsed.numbers])
