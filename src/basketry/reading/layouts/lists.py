"""The layout `baskets`, from Python's collections and from the cells of a frame."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Sized
from itertools import chain, count
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from basketry.engine.arrays import Ints, offsets_of
from basketry.errors import BasketryError
from basketry.reading.assembly import Draft
from basketry.reading.names import Coded
from basketry.reading.netting import Lines
from basketry.reading.numbers import parse_column
from basketry.reading.phrases import quoted
from basketry.reading.units import in_own_unit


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
    code_of: dict[Any, int] = defaultdict(count().__next__)
    try:
        entries = map(code_of.__getitem__, chain.from_iterable(baskets))
        codes = np.fromiter(entries, np.int32, offsets[-1])
    except TypeError as error:
        raise BasketryError(
            f"Items must be single values, such as text or numbers ({error})."
        ) from None
    names, notes = series_of(list(code_of))
    mappings = [issubclass(kind, Mapping) for kind in kinds]
    if not any(mappings):
        return Draft([names], [Lines(offsets, codes)], ids=ids, notes=notes)
    if not all(mappings):
        raise BasketryError("Either every basket maps its items to values, or none does.")
    values, decimals, rounding = _values(baskets, offsets)
    return Draft([names], [Lines(offsets, codes, values)], decimals, ids, notes + rounding)


def read_list_column(baskets: pl.Series, ids: pl.DataFrame | None = None) -> Draft:
    if isinstance(baskets.dtype, pl.Array):
        baskets = baskets.arr.to_list()
    sizes = baskets.list.len().fill_null(0)
    items = Coded.of(baskets.filter(sizes > 0).explode())
    return Draft([items.distinct], [Lines(offsets_of(sizes.to_numpy()), items.codes)], ids=ids)


def series_of(cells: Sequence[Any]) -> tuple[pl.Series, list[str]]:
    """Python values in one type, which is text where they have several. NaN is null."""
    kinds = set(map(type, cells))
    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String), []
    if kinds != {int}:
        cells = [_plain(cell) for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 or kinds == {int, float}:
        series = pl.Series(cells, strict=False)
        is_single = not (series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary))
        if is_single and series.null_count() == cells.count(None):
            return series, []
    texts = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    types = ", ".join(sorted(kind.__name__ for kind in kinds))
    return texts, [f"Items of the types {types} were read as text."] if kinds - {str} else []


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    is_missing = type(cell).__name__ in ("NAType", "NaTType") or (
        isinstance(cell, Real) and cell != cell
    )
    return None if is_missing else cell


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
