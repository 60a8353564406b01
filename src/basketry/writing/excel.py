"""One Excel sheet, in which text is only ever text."""

import io
import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import polars as pl

from basketry.errors import BasketryError, optional
from basketry.model.table import NameLists, Table, height
from basketry.writing.cells import list_cells

MAX_ROWS = 1_048_575
_MAX_CHARACTERS = 32_767
_WIDEST_COLUMN = 80
_OTHER_FORMATS = "Write Parquet or CSV instead."


def write_excel(tables: Iterator[Table], file: BinaryIO) -> None:
    xlsxwriter = optional("xlsxwriter", extra="excel")
    frame = _whole(tables)
    buffer = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd", "remove_timezone": True}
    with xlsxwriter.Workbook(buffer, options) as book:
        sheet = book.add_worksheet("Results")
        sheet.add_write_handler(str, _write_text)
        sheet.add_write_handler(float, _write_float)
        sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
        for at, column in enumerate(frame):
            sheet.write_column(1, at, column.to_list())
            width = max(_longest(column), len(column.name), 10)
            sheet.set_column(at, at, min(width + 3, _WIDEST_COLUMN))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
    file.write(buffer.getbuffer())


def _whole(tables: Iterator[Table]) -> pl.DataFrame:
    kept, rows = [], 0
    for table in tables:
        kept.append(table)
        rows += height(table)
        if rows > MAX_ROWS:
            raise BasketryError(
                f"An Excel sheet holds {MAX_ROWS:,} rows, and there are more. {_OTHER_FORMATS}"
            )
    frame = pl.concat(
        pl.DataFrame({name: _cells(column) for name, column in table.items()}) for table in kept
    )
    for column in frame:
        if _longest(column) > _MAX_CHARACTERS:
            raise BasketryError(
                f"An Excel cell holds {_MAX_CHARACTERS:,} characters, and one in the column "
                f"{column.name!r} has more. {_OTHER_FORMATS}"
            )
    return frame


def _cells(column: NameLists | pl.Series) -> pl.Series:
    if isinstance(column, NameLists) or column.dtype == pl.List:
        return list_cells(column)
    # Excel would round a long code that is given as a number.
    too_long = column.dtype.is_integer() and (column.abs() >= 10**15).any()
    return column.cast(pl.String) if too_long else column


def _longest(column: pl.Series) -> int:
    is_text = column.dtype == pl.String
    return int(column.str.len_chars().fill_null(0).to_numpy().max(initial=0)) if is_text else 0


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would pass such a text on as raw XML, but it escapes the pieces of one.
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text, *style)


def _write_float(sheet: Any, row: int, column: int, number: float, *style: Any) -> int | None:
    return None if math.isfinite(number) else sheet.write_string(row, column, str(number))
