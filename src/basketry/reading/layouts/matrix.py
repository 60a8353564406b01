"""The layout `matrix`: one column for each item. Only cells that are not zero are ever copied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.engine.arrays import Ids, Ints, offsets_of
from basketry.errors import BasketryError
from basketry.reading.draft import Draft
from basketry.reading.formats.first_rows import NO, YES
from basketry.reading.formats.frames import without_mark
from basketry.reading.names import Coded, clean
from basketry.reading.netting import Lines, places_of
from basketry.reading.numbers import parse_column
from basketry.reading.phrases import quoted
from basketry.reading.units import in_own_unit


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of row r stand at `offsets[r]:offsets[r + 1]` in `columns` and `contents`."""

    offsets: Ints
    columns: Ids
    contents: NDArray

    @staticmethod
    def of_dense(matrix: NDArray) -> Cells:
        if matrix.flags.f_contiguous and not matrix.flags.c_contiguous:
            return Cells.of_dense(matrix.T).transposed(len(matrix))
        flat = matrix.ravel()
        places = np.flatnonzero(_is_set(flat))
        row_starts = np.arange(len(matrix) + 1) * matrix.shape[1]
        offsets = np.searchsorted(places, row_starts)
        contents = np.ones(len(places), bool) if flat.dtype == bool else flat[places]
        places -= row_starts[:-1].repeat(np.diff(offsets))
        return Cells(offsets, places.astype(np.int32), contents)

    @staticmethod
    def of_scipy(matrix: Any) -> tuple[Cells, Ints]:
        """The cells, and the position in the matrix of each of their columns."""
        rows = matrix.tocsr()
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        if rows.shape[1] > rows.nnz:
            positions, columns = np.unique(rows.indices, return_inverse=True)
        else:
            positions, columns = np.arange(rows.shape[1]), rows.indices
        cells = Cells(rows.indptr.astype(np.int64), columns.astype(np.int32), rows.data)
        return cells.set_only(), positions.astype(np.int64)

    @staticmethod
    def of_columns(columns: Sequence[tuple[NDArray, NDArray]], n_rows: int) -> Cells:
        """From the rows and the contents of each column's stored cells."""
        offsets = offsets_of(np.array([len(rows) for rows, _ in columns]))
        rows, contents = (np.concatenate(arrays) for arrays in zip(*columns, strict=True))
        return Cells(offsets, rows.astype(np.int32), contents).set_only().transposed(n_rows)

    @property
    def are_flags(self) -> bool:
        return self.contents.dtype == bool or bool((self.contents == 1).all())

    def set_only(self) -> Cells:
        is_set = _is_set(self.contents)
        if is_set.all():
            return self
        return Cells(
            offsets_of(is_set.view(np.uint8))[self.offsets],
            self.columns[is_set],
            self.contents[is_set],
        )

    def transposed(self, n_columns: int) -> Cells:
        offsets = offsets_of(np.bincount(self.columns, minlength=n_columns))
        places = places_of(self.columns, offsets[:-1].copy())
        rows, contents = np.empty_like(self.columns), self.contents
        rows[places] = np.arange(len(self.offsets) - 1, dtype=np.int32).repeat(
            np.diff(self.offsets)
        )
        if not self.are_flags:
            contents = np.empty_like(contents)
            contents[places] = self.contents
        return Cells(offsets, rows, contents)


def read_matrix(cells: Cells, names: pl.Series, ids: pl.DataFrame | None = None) -> Draft:
    """Cells other than flags are quantities, so a negative one is a return."""
    if cells.are_flags:
        return Draft([names], [Lines(cells.offsets, cells.columns)], ids=ids)
    parsed = parse_column(pl.Series(cells.contents))
    if len(parsed.wrong):
        at = int(parsed.wrong[0])
        row = int(np.searchsorted(cells.offsets, at, side="right"))
        raise _not_a_cell(cells.contents[at], names[int(cells.columns[at])], f"row {row:,}")
    units, decimals, notes = in_own_unit([parsed.numbers])
    # The signs alone say what is a return, so a quantity that was rounded to 0 stays a purchase.
    signs = np.sign(parsed.numbers.digits)
    return Draft([names], [Lines(cells.offsets, cells.columns, units, signs)], decimals, ids, notes)


def cells_of(frame: pl.DataFrame, mark: Callable[[], str], place: Callable[[int], str]) -> Cells:
    """The cells of a frame of numbers, or of text that spells flags and numbers."""
    if len(set(frame.dtypes)) == 1 and frame.dtypes[0] in (pl.Boolean, pl.Float32):
        return Cells.of_dense(frame.fill_null(strategy="zero").to_numpy())
    if all(dtype.is_numeric() or dtype in (pl.Boolean, pl.Null) for dtype in frame.dtypes):
        numbers = frame.cast({pl.Null: pl.UInt8, pl.Boolean: pl.UInt8}).with_columns(
            pl.selectors.decimal().cast(pl.Float64)
        )
        return Cells.of_dense(numbers.fill_null(strategy="zero").to_numpy())
    spelled = (without_mark(own) if own.dtype.is_float() else own.cast(pl.String) for own in frame)
    texts = Coded.of(pl.concat([own.alias("cell") for own in spelled]))
    words = clean(texts.distinct).str.to_lowercase().fill_null("")
    is_yes, is_no = words.is_in(list(YES)), words.is_in(list(NO))
    figures = pl.select(
        pl.when(is_yes).then(pl.lit("1")).when(is_no).then(pl.lit("0")).otherwise(texts.distinct)
    ).to_series()
    parsed = parse_column(Coded(figures, np.arange(len(figures), dtype=np.int32)), mark)
    if len(parsed.wrong):
        at = int(np.isin(texts.codes, parsed.wrong).argmax())
        column, row = divmod(at, frame.height)
        raise _not_a_cell(frame[row, column], frame.columns[column], place(row))
    cells = Cells.of_dense((parsed.numbers.digits != 0)[texts.codes].reshape(frame.width, -1).T)
    rows = np.arange(frame.height).repeat(np.diff(cells.offsets))
    codes = texts.codes[cells.columns.astype(np.int64) * frame.height + rows]
    return Cells(cells.offsets, cells.columns, parsed.numbers.floats()[codes])


def _is_set(contents: NDArray) -> NDArray[np.bool_]:
    if contents.dtype == bool:
        return contents
    return (contents != 0) & ~np.isnan(contents) if contents.dtype.kind == "f" else contents != 0


def _not_a_cell(content: Any, column: Any, place: str) -> BasketryError:
    return BasketryError(
        f"A matrix holds flags or quantities, but the column {quoted(column)} has "
        f"{quoted(content)} on {place}. If that column names the baskets, give it as `basket`."
    )
