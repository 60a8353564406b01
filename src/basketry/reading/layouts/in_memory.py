"""Data in memory: frames of any library, matrices, and Python's collections."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from operator import methodcaller
from typing import Any

import numpy as np
import polars as pl

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.assembly import Draft
from basketry.reading.layouts.lists import read_list_column, read_lists, series_of
from basketry.reading.layouts.matrix import Cells, read_matrix
from basketry.reading.layouts.wide import read_wide
from basketry.reading.lines import read_lines
from basketry.reading.tables import Table, distinct_names, refuse_where

_NAME = "the frame"


def read_tables(tables: Sequence[Table], layout: str | None, options: Options) -> Draft:
    draft = read_lines(tables, options) if layout == "lines" else read_wide(tables, layout, options)
    draft.notes[:0] = [note for table in tables for note in table.notes]
    return draft


def read_memory(source: Any, options: Options) -> Draft:
    if options.layout == "spmf":
        raise BasketryError("`layout` spmf is for text files.")
    if _is_a(source, "scipy.sparse", "sparray", "spmatrix"):
        return _read_scipy(source, options)
    if not (options.named or options.where) and (draft := _read_one_hot(source, options.layout)):
        return draft
    if _is_a(source, "pandas", "DataFrame"):
        indexed = {*options.named} & {*source.index.names} - {*source.columns}
        source = source.reset_index(list(indexed)) if indexed else source
    if (table := frame_table(source)) is None:
        if options.layout in (None, "baskets") and not options.named:
            refuse_where(options, "these baskets")
            return _read_baskets(source)
        table = _collection_table(source)
    draft = read_tables([table], options.layout, options)
    if draft.ids is None and options.where is None and _is_a(source, "pandas", "DataFrame"):
        return replace(draft, ids=_index(source))
    return draft


def frame_table(source: Any) -> Table | None:
    """A data frame or a two-dimensional array as a table, or None for anything else."""
    if isinstance(source, list | tuple | dict | pl.Series):
        return None
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        table = Table.of(_NAME, source.lazy())
        unnamed = all(name == f"column_{at}" for at, name in enumerate(table.columns))
        return replace(table, has_header=not unnamed)
    if _is_a(source, "pandas", "DataFrame"):
        return _pandas_table(source)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return _table(source.dtype.names, lambda at: _series(source[source.dtype.names[at]]))
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return _table(source.shape[1], lambda at: _series(np.asarray(source)[:, at]))
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        return None

    def scan(wanted: Sequence[str]) -> pl.LazyFrame:
        return frame.lazy().select(*wanted).collect(backend="polars").to_native().lazy()

    return Table(_NAME, frame.columns, scan)


def _is_a(source: Any, module: str, *classes: str) -> bool:
    """`isinstance` for a library that may not be installed, and is not worth importing."""
    library = sys.modules.get(module)
    return any(isinstance(source, getattr(library, name, ())) for name in classes)


def _read_baskets(source: Any) -> Draft:
    if isinstance(source, pl.Series) and source.dtype in (pl.List, pl.Array):
        return read_list_column(source)
    if _is_a(source, "pyarrow", "Array", "ChunkedArray"):
        return _read_baskets(pl.Series(source))
    if isinstance(source, Mapping):
        ids = series_of(list(source))[0].to_frame("basket")
        return read_lists(list(source.values()), ids)
    return read_lists(
        _listed(source), _index(source) if _is_a(source, "pandas", "Series") else None
    )


def _listed(source: Any) -> Sequence[Any]:
    if isinstance(source, bytes | bytearray) or not isinstance(source, Iterable):
        raise BasketryError(
            "basketry reads a path, an open file, a data frame, a matrix or an iterable of "
            f"baskets, not {type(source).__name__}."
        )
    return source if isinstance(source, list) else list(source)


def _read_scipy(matrix: Any, options: Options) -> Draft:
    if options.layout not in (None, "matrix") or options.named or matrix.ndim != 2:
        raise BasketryError(
            "A sparse matrix has one row for each basket and a column for each item."
        )
    refuse_where(options, "a sparse matrix")
    from basketry.engine.root import MOST_BASKETS

    if matrix.shape[0] > MOST_BASKETS:
        raise BasketryError(f"A matrix may have {MOST_BASKETS:,} rows, not {matrix.shape[0]:,}.")
    cells, columns = Cells.of_scipy(matrix)
    return read_matrix(_checked(cells, options.layout), pl.Series(columns))


def _checked(cells: Cells, layout: str | None) -> Cells:
    if cells.contents.dtype.kind not in "biuf":
        raise BasketryError(f"A matrix holds flags or quantities, not {cells.contents.dtype}.")
    if layout is None and not cells.are_flags:
        raise BasketryError(
            "This matrix holds numbers other than 0 and 1. Give `layout`: 'matrix' if they are "
            "quantities, or 'baskets' if they are items."
        )
    return cells


def _read_one_hot(source: Any, layout: str | None) -> Draft | None:
    """Arrays and pandas frames of numbers, which need not pass through Polars."""
    if layout not in (None, "matrix"):
        return None
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biuf":
        cells = _checked(Cells.of_dense(np.asarray(source)), layout)
        return read_matrix(cells, pl.Series(np.arange(source.shape[1])))
    if not _is_a(source, "pandas", "DataFrame"):
        return None
    dtypes = set(source.dtypes)
    if not dtypes or not all(dtype.kind in "biuf" for dtype in dtypes):
        return None
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        cells = Cells.of_dense(source.to_numpy())
    else:
        cells = Cells.of_columns([_stored(column) for _, column in source.items()], len(source))
    if layout is None and not cells.are_flags:
        raise _pandas_table(source).needs_options()
    return read_matrix(cells, series_of(source.columns.tolist())[0], _index(source))


def _stored(column: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rows and contents of the cells of a pandas column that may be other than zero."""
    array = column.array
    if hasattr(array, "sp_index") and (array._null_fill_value or not array.fill_value):
        return array.sp_index.indices, array.sp_values
    contents = column.to_numpy(getattr(column.dtype, "numpy_dtype", None), na_value=0)
    rows = np.flatnonzero(contents)
    return rows, contents[rows]


def _index(frame: Any) -> pl.DataFrame | None:
    """The index of a pandas frame as basket ids, unless it is only their positions."""
    index = frame.index
    if index.equals(sys.modules["pandas"].RangeIndex(len(index))):
        return None
    names = distinct_names(["basket" if name is None else str(name) for name in index.names])
    levels = (_from_pandas(index.get_level_values(at).to_series()) for at in range(len(names)))
    return pl.DataFrame(dict(zip(names, levels, strict=True)))


def _pandas_table(frame: Any) -> Table:
    names = [str(name) for name in frame.columns]
    table = _table(names, lambda at: _from_pandas(frame.iloc[:, at]))
    return replace(table, has_header=names != [str(at) for at in range(len(names))])


def _from_pandas(column: Any) -> pl.Series:
    # Object columns often mix text and numbers, which Arrow refuses.
    if isinstance(column.dtype, np.dtype) or hasattr(column.array, "sp_index"):
        return _series(column.to_numpy())
    if column.dtype == "category":
        categories = _from_pandas(column.cat.categories.to_series())
        return categories.extend_constant(None, 1).gather(column.cat.codes.to_numpy(np.int64))
    if sys.modules.get("pyarrow") and not hasattr(column.dtype, "freq"):
        return pl.Series(column)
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

    def scan(wanted: Sequence[str]) -> pl.LazyFrame:
        series = {name: column_at(positions[name]) for name in wanted}
        return pl.DataFrame(series).lazy()

    return Table(_NAME, columns, scan, has_header=has_header)


def _collection_table(source: Any) -> Table:
    """A dict of columns, or rows that are dicts, named tuples or plain sequences."""
    if isinstance(source, Mapping):
        columns = [_listed(column) for column in source.values()]
        return _table(list(source), lambda at: _series(columns[at]))
    rows = _listed(source)
    kinds = set(map(type, rows))
    if all(issubclass(kind, Mapping) for kind in kinds):
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        return _table(names, lambda at: _series(list(map(methodcaller("get", names[at]), rows))))
    if any(issubclass(kind, str) or not issubclass(kind, Iterable) for kind in kinds):
        raise BasketryError("With these options, each row must be a dict, a tuple or a list.")
    columns = list(zip_longest(*rows))
    return _table(getattr(rows[0], "_fields", len(columns)), lambda at: _series(columns[at]))
