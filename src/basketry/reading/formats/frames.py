"""Frames of any library, arrays and Python's collections, as tables."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, timezone
from functools import cache
from itertools import chain, zip_longest
from numbers import Real
from operator import methodcaller
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from basketry.errors import BasketryError
from basketry.reading.tables import Table, distinct_names, frame_batches, reading

# What pandas' index is called once it has been through a file.
INDEX_NAMES = frozenset({"Unnamed: 0", "__index_level_0__", ""})

_NAME = "the frame"


def frame_table(source: Any) -> Table | None:
    """A data frame or a two-dimensional array as a table, or None for anything else."""
    if isinstance(source, list | tuple | dict | pl.Series):
        return None
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        table = Table.of(_NAME, source)
        unnamed = all(name == f"column_{at}" for at, name in enumerate(table.columns))
        return replace(table, has_header=not unnamed)
    if is_a(source, "pandas", "DataFrame"):
        return pandas_table(source)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return _table(source.dtype.names, lambda at: _series(source[source.dtype.names[at]]))
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return _table(source.shape[1], lambda at: _series(np.asarray(source)[:, at]))
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        return None

    @cache
    def converted(*wanted: str) -> pl.DataFrame:
        with reading(_NAME):
            return frame.lazy().select(*wanted).collect(backend="polars").to_native()

    return _converting(frame.columns, converted)


def is_a(source: Any, module: str, *classes: str) -> bool:
    """`isinstance` for a library that may not be installed, and is not worth importing."""
    library = sys.modules.get(module)
    return any(isinstance(source, getattr(library, name, ())) for name in classes)


def as_sequence(source: Any) -> Sequence[Any]:
    if isinstance(source, bytes | bytearray) or not isinstance(source, Iterable):
        raise BasketryError(
            "basketry reads a path, an open file, a data frame, a matrix or an iterable of "
            f"baskets, not {type(source).__name__}."
        )
    return source if isinstance(source, list) else list(source)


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
    if float in kinds and texts.str.contains("[0-9],[0-9]").any():
        texts = without_mark(texts).zip_with(
            pl.Series([type(own) is float for own in cells]), texts
        )
    types = ", ".join(sorted(kind.__name__ for kind in kinds))
    return texts, [f"Items of the types {types} were read as text."] if kinds - {str} else []


def without_mark(numbers: pl.Series) -> pl.Series:
    """1.234 as 1234e-3, which means the same whichever decimal mark the texts beside it have."""
    text = pl.first().cast(pl.String)
    decimals = text.str.extract(r"\.([0-9]+)$").str.len_bytes()
    bare = text.str.replace(".", "", literal=True) + "e-" + decimals.cast(pl.String)
    return numbers.to_frame().select(bare.fill_null(text).alias(numbers.name)).to_series()


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.generic | UUID):
        cell = str(cell) if isinstance(cell, UUID) else cell.item()
    is_missing = type(cell).__name__ in ("NAType", "NaTType") or (
        isinstance(cell, Real) and cell != cell
    )
    return None if is_missing else cell


def pandas_index(frame: Any) -> pl.DataFrame | None:
    """The index of a pandas frame as basket ids, unless it is only their positions."""
    index = frame.index
    if index.equals(sys.modules["pandas"].RangeIndex(len(index))):
        return None
    names = distinct_names(["basket" if name is None else str(name) for name in index.names])
    levels = (_from_pandas(index.get_level_values(at).to_series()) for at in range(len(names)))
    return pl.DataFrame(dict(zip(names, levels, strict=True)))


def pandas_table(frame: Any) -> Table:
    names = [str(name) for name in frame.columns]
    table = _table(names, lambda at: _from_pandas(frame.iloc[:, at]))
    return replace(table, has_header=names != [str(at) for at in range(len(names))])


def _from_pandas(column: Any) -> pl.Series:
    # Object columns often mix text and numbers, which Arrow refuses.
    if isinstance(column.dtype, np.dtype) or hasattr(column.array, "sp_index"):
        return _series(column.to_numpy())
    if isinstance(zone := getattr(column.dtype, "tz", None), timezone) and zone != UTC:
        return _series(column.dt.tz_localize(None).to_numpy())  # Polars has no zone +05:30.
    if column.dtype == "category":
        categories = _from_pandas(column.cat.categories.to_series())
        return categories.extend_constant(None, 1).gather(column.cat.codes.to_numpy(np.int64))
    if sys.modules.get("pyarrow") and not hasattr(column.dtype, "freq"):
        return pl.from_pandas(column.to_frame("cells")).to_series()
    return _series(column.to_numpy(object))


def _series(cells: np.ndarray | Sequence[Any]) -> pl.Series:
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind == "M":
            return pl.Series(cells.astype("datetime64[us]"))
        if cells.dtype.kind in "biufU":
            return pl.Series(cells)
        cells = cells.tolist()
    containers = (list, tuple, set, frozenset, np.ndarray)
    if any(issubclass(kind, containers) for kind in set(map(type, cells))):
        lists = [cell if isinstance(cell, containers) else [cell] for cell in cells]
        rows = np.arange(len(lists)).repeat([len(cell) or 1 for cell in lists])
        items = series_of(
            list(chain.from_iterable(cell if len(cell) else [None] for cell in lists))
        )[0]
        return (
            pl.DataFrame({"row": rows, "item": items})
            .group_by("row", maintain_order=True)
            .agg("item")["item"]
        )
    return series_of(cells)[0]


def _table(names: Sequence[Any] | int, column_at: Callable[[int], pl.Series]) -> Table:
    """A table whose columns are converted when they are asked for. A number means no names."""
    has_header = not isinstance(names, int)
    columns = distinct_names([""] * names if isinstance(names, int) else list(map(str, names)))
    positions = {name: at for at, name in enumerate(columns)}

    column_at = cache(column_at)

    def converted(*wanted: str) -> pl.DataFrame:
        return pl.DataFrame({name: column_at(positions[name]) for name in wanted})

    return replace(_converting(columns, converted), has_header=has_header)


def _converting(columns: Sequence[str], converted: Callable[..., pl.DataFrame]) -> Table:
    def batches(wanted: Sequence[str], size: int) -> Iterator[pl.DataFrame]:
        return frame_batches(_NAME, converted(*wanted), wanted, size)

    return Table(_NAME, columns, batches)


def collection_table(source: Any) -> Table:
    """A dict of columns, or rows that are dicts, named tuples or plain sequences."""
    if isinstance(source, Mapping):
        columns = [as_sequence(column) for column in source.values()]
        return _table(list(source), lambda at: _series(columns[at]))
    rows = as_sequence(source)
    kinds = set(map(type, rows))
    if all(issubclass(kind, Mapping) for kind in kinds):
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        return _table(names, lambda at: _series(list(map(methodcaller("get", names[at]), rows))))
    if any(issubclass(kind, str) or not issubclass(kind, Iterable) for kind in kinds):
        raise BasketryError("With these options, each row must be a dict, a tuple or a list.")
    columns = list(zip_longest(*rows))
    return _table(getattr(rows[0], "_fields", len(columns)), lambda at: _series(columns[at]))
