"""Data in memory: which of it is a table, and the baskets of matrices and collections."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from basketry.engine.root import MOST_BASKETS
from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.draft import Draft
from basketry.reading.formats.frames import (
    INDEX_NAMES,
    as_sequence,
    collection_table,
    frame_table,
    is_a,
    pandas_index,
    pandas_table,
    series_of,
)
from basketry.reading.layouts.lists import read_list_column, read_lists
from basketry.reading.layouts.matrix import Cells, read_matrix
from basketry.reading.layouts.misreads import needs_options, refuse_columns, uses_columns
from basketry.reading.tables import Table


def open_memory(source: Any, options: Options) -> Table | Draft:
    """A table, or the baskets of what need not pass through one."""
    if is_a(source, "scipy.sparse", "sparray", "spmatrix"):
        return _read_scipy(source, options)
    if not uses_columns(options) and (draft := _read_one_hot(source, options)):
        return draft
    if is_a(source, "pandas", "DataFrame"):
        indexed = {*options.named} & {*source.index.names} - {*source.columns}
        source = source.reset_index(list(indexed)) if indexed else source
    if (table := frame_table(source)) is not None:
        return table
    if options.layout in (None, "baskets") and not (options.basket or options.item):
        refuse_columns(options, "these baskets")
        return _read_baskets(source)
    return collection_table(source)


def _read_baskets(source: Any) -> Draft:
    if isinstance(source, pl.Series) and source.dtype in (pl.List, pl.Array):
        return read_list_column(source)
    if is_a(source, "pyarrow", "Array", "ChunkedArray"):
        return _read_baskets(pl.Series(source))
    if isinstance(source, Mapping):
        ids = series_of(list(source))[0].to_frame("basket")
        return read_lists(list(source.values()), ids)
    return read_lists(
        as_sequence(source), pandas_index(source) if is_a(source, "pandas", "Series") else None
    )


def _read_scipy(matrix: Any, options: Options) -> Draft:
    if options.layout not in (None, "matrix") or matrix.ndim != 2:
        raise BasketryError(
            "A sparse matrix has one row for each basket and a column for each item."
        )
    refuse_columns(options, "a sparse matrix")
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


def _read_one_hot(source: Any, options: Options) -> Draft | None:
    """Arrays and pandas frames of numbers, which need not pass through Polars."""
    if (layout := options.layout) not in (None, "matrix"):
        return None
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biuf":
        cells = _checked(Cells.of_dense(np.asarray(source)), layout)
        return read_matrix(cells, pl.Series(np.arange(source.shape[1])))
    if not is_a(source, "pandas", "DataFrame") or INDEX_NAMES.intersection(source.columns[:1]):
        return None
    dtypes = set(source.dtypes)
    if not dtypes or not all(dtype.kind in "biuf" for dtype in dtypes):
        return None
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        cells = Cells.of_dense(source.to_numpy())
    else:
        cells = Cells.of_columns([_stored(column) for _, column in source.items()], len(source))
    if layout is None and not cells.are_flags:
        raise needs_options(pandas_table(source), options)
    return read_matrix(cells, series_of(source.columns.tolist())[0], pandas_index(source))


def _stored(column: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rows and contents of the cells of a pandas column that may be other than zero."""
    array = column.array
    if hasattr(array, "sp_index") and (array._null_fill_value or not array.fill_value):
        return array.sp_index.indices, array.sp_values
    contents = column.to_numpy(getattr(column.dtype, "numpy_dtype", None), na_value=0)
    rows = np.flatnonzero(contents)
    return rows, contents[rows]
