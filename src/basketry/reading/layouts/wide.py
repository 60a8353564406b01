"""Tables with one basket in each row: the layouts `baskets`, `matrix` and `table`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.assembly import Draft
from basketry.reading.layouts.lists import read_list_column
from basketry.reading.layouts.matrix import cells_of, read_matrix
from basketry.reading.lines import numbered_rows
from basketry.reading.names import Coded, clean, is_text
from basketry.reading.netting import Lines
from basketry.reading.numbers import decimal_mark
from basketry.reading.phrases import counted, left_out_note, quoted
from basketry.reading.tables import ROW, SURPLUS, TOTAL, Table, exactly, parsing, reading

_TABLE = "(table number)"
_MEMBER = r"""'[^']*'\B|"[^"]*"\B|[^,;|\s][^,;|]*"""


def read_wide(tables: Sequence[Table], layout: str | None, options: Options) -> Draft:
    """With no `layout`, the types of the columns must make it plain."""
    first = tables[0]
    keys = [first.resolve(column, "basket") for column in options.basket]
    if (
        not keys
        and layout == "matrix"
        and first.has_header
        and first.columns[0] == "1"
        and "2" not in first.columns
    ):
        keys = ["1"]  # The unnamed first column, in which pandas and R write the index.
    columns = [name for name in first.columns if name not in keys]
    if "item" in options.columns:
        columns = [first.resolve(options.columns["item"], "item")]
    if not columns:
        raise BasketryError(f"There is no column of items in {first.name}.")
    if layout is None:
        layout = _plain_layout(first, columns, options)
    for table in tables:
        if set(table.columns) != set(first.columns):
            raise BasketryError(f"{table.name} and {first.name} have different columns.")
    frames = [filled_rows(table, [*keys, *columns], options) for table in tables]
    numbered = (part.with_columns(pl.lit(at).alias(_TABLE)) for at, part in enumerate(frames))
    frame = pl.concat(numbered, how="diagonal_relaxed")

    def place(at: int) -> str:
        return tables[frame[_TABLE][at]].place(frame[ROW][at])

    notes = [] if options.where is None else [f"`where` kept {counted(len(frame), 'row')}."]
    if keys and first.is_typed_by_hand:
        key = exactly(keys[0]).cast(pl.String).str.strip_chars().fill_null("")
        is_total = key.str.contains(TOTAL) & (pl.int_range(pl.len()) == pl.len() - 1).over(_TABLE)
        for reason, test in ("with no basket", key == ""), ("of totals", is_total):
            if len(rows := frame.select(test).to_series().arg_true()):
                notes.append(left_out_note(len(rows), reason, place(rows[0])))
                frame = frame.filter(~test)
    cells = frame.select(map(exactly, columns))
    ids = frame.select(map(exactly, keys)) if keys else None
    if layout == "table":
        draft = _read_records(cells, ids)
    elif layout == "matrix":
        mark_of = partial(decimal_mark, given=options.decimal, assumed=first.assumed_mark)
        matrix = cells_of(cells, mark_of, place)
        if options.layout is None and not matrix.are_flags:
            raise first.needs_options()
        draft = read_matrix(matrix, pl.Series(columns), ids)
    elif cells.width == 1 and cells.dtypes[0] in (pl.List, pl.Array):
        draft = read_list_column(cells.to_series(), ids)
    elif "item" in options.columns:
        draft = read_list_column(_split(as_written(cells.to_series())), ids)
    else:
        draft = read_cells(cells.cast(pl.String) if first.is_typed_by_hand else cells, ids)
    draft.notes[:0] = notes
    if ids is not None and ids.n_unique() < len(ids):
        draft.notes.append("Each row is one basket, though some rows have the same `basket`.")
    return draft


def read_cells(cells: pl.DataFrame, ids: pl.DataFrame | None = None) -> Draft:
    """Each row is a basket, padded with blanks."""
    filled = [column for column in cells if column.null_count() < len(column)]
    if any(is_text(column.dtype) for column in filled) or not filled:
        filled = [as_written(column) for column in filled or cells]
    stacked = pl.concat([column.to_frame("item") for column in filled], how="vertical_relaxed")
    items = Coded.of(stacked.to_series())
    return _by_row(items.distinct, items.codes.reshape(len(filled), len(cells)), ids)


def as_written(column: pl.Series) -> pl.Series:
    """Cells as text. Whole numbers that gaps have turned into floats lose their ".0"."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _split(cells: pl.Series) -> pl.Series:
    """Cells such as `a, b` and `['a', 'b']` as lists."""
    members = cells.str.replace(r"(?s)^\s*[\[{](.*)[\]}]\s*$", "$1").str.extract_all(_MEMBER)
    return members.list.eval(pl.element().str.replace(r"""(?s)^'(.*)'$|^"(.*)"$""", "$1$2"))


def _read_records(cells: pl.DataFrame, ids: pl.DataFrame | None) -> Draft:
    columns = [Coded.of(column) for column in cells]
    names = [
        (f"{name}=" + clean(as_written(column.distinct))).alias("item")
        for name, column in zip(cells.columns, columns, strict=True)
    ]
    starts = np.cumsum([0, *map(len, names[:-1])], dtype=np.int32)
    codes = np.stack([column.codes for column in columns]) + starts[:, None]
    return _by_row(pl.concat(names), codes, ids)


def _by_row(names: pl.Series, codes_by_column: np.ndarray, ids: pl.DataFrame | None) -> Draft:
    width, height = codes_by_column.shape
    return Draft(
        [names], [Lines(np.arange(height + 1) * width, codes_by_column.T.ravel())], ids=ids
    )


def _plain_layout(table: Table, columns: Sequence[str], options: Options) -> str:
    if table.is_typed_by_hand:
        raise table.needs_options()
    with reading(table.name):
        sample = table.scan(columns).head(100).collect()
    if sample.width == 1 and sample.dtypes[0] in (pl.List, pl.Array):
        return "baskets"
    if "item" in options.columns:
        raise BasketryError(
            f"The column {quoted(columns[0])} does not hold lists. For order lines, give "
            "`basket` too."
        )
    if all(dtype.is_numeric() or dtype in (pl.Boolean, pl.Null) for dtype in sample.dtypes):
        return "matrix"
    if not table.has_header and all(
        is_text(column.dtype) or column.is_null().all() for column in sample
    ):
        return "baskets"
    raise table.needs_options()


def filled_rows(table: Table, columns: Sequence[str], options: Options) -> pl.DataFrame:
    """Some columns of the rows that meet `where`, without the blank rows of a file."""
    with parsing([table]):
        frame = numbered_rows(table, columns, options).collect()
    if table.separator and len(rows := frame[SURPLUS].arg_true()):
        raise table.too_many_fields(frame[ROW][rows[0]])
    if not table.is_typed_by_hand:
        return frame
    is_filled = [exactly(name).cast(pl.String).str.strip_chars() != "" for name in columns]
    # The first column nearly always settles it.
    if frame.select(is_filled[0].fill_null(False).all()).item():
        return frame
    return frame.filter(pl.any_horizontal(is_filled))
