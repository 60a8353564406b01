"""Sheets of Excel workbooks."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from basketry.errors import BasketryError, optional
from basketry.options.checks import Column
from basketry.options.table import Options
from basketry.reading.files import File
from basketry.reading.formats.first_rows import SAMPLE_ROWS, Head
from basketry.reading.formats.frames import without_mark
from basketry.reading.phrases import first_line, listed, quoted
from basketry.reading.tables import Table, distinct_names, folded, frame_batches, is_position

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_SILENCE = logging.NullHandler()
_FRACTION = r"^-?[0-9]+\.[0-9]+$"


def sheets_of(file: File, options: Options) -> tuple[list[Sheet], list[str]]:
    """Those that were asked for, or else the first that has the named columns, and a note."""
    fastexcel = optional("fastexcel", extra="excel")
    # It logs each empty column, which Python would print for want of a handler.
    logging.getLogger("fastexcel").addHandler(_SILENCE)
    with _reading(file.name):
        book = fastexcel.read_excel(file.data)
        titles = book.sheet_names
        if options.sheet:
            chosen = dict.fromkeys(_named(sheet, titles, file.name) for sheet in options.sheet)
            place = "the sheet {!r} of {}" if len(chosen) > 1 else "{1}"
            return [Sheet(book, own, place.format(own, file.name), options) for own in chosen], []
        if len(titles) > 1:
            titles = [own for own in titles if book.load_sheet(own, n_rows=0).visible == "visible"]
    sheets = [
        own for title in titles if (own := Sheet(book, title, file.name, options)).head.filled
    ]
    if not sheets:
        raise BasketryError(f"There is nothing in {file.name}.")
    names = {
        folded(str(name)) for name in (*options.basket, *options.item) if not is_position(name)
    }
    fitting = [own for own in sheets if any(names <= {*map(folded, row)} for row in own.head.rows)]
    first, *others = fitting or sheets
    note = (
        f"Read the sheet {quoted(first.title)} of {file.name}, and not "
        f"{listed([own.title for own in others])}. Give `sheet` for each one to read."
    )
    return [first], [note] if others else []


@dataclass(frozen=True)
class Sheet:
    book: ExcelReader
    title: str
    name: str
    options: Options

    @cached_property
    def head(self) -> Head:
        cells = self._load(skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string")
        return Head([[(cell or "").strip() for cell in row] for row in cells.rows()])

    def layout(self) -> str | None:
        return self.head.layout()

    def table(self, layout: str | None) -> Table:
        header = self.head.header_row(self.options, layout)
        skipped = 0 if header is None else header + 1

        @cache
        def cells(dtypes: str | None) -> pl.DataFrame:
            return self._load(skip_rows=skipped, schema_sample_rows=None, dtypes=dtypes)

        @cache
        def column(name: str) -> pl.Series:
            at = columns.index(name)
            if at >= cells(None).width:
                return pl.Series(name, [None] * len(cells(None)), pl.String)
            own = _as_typed(cells(None)[:, at])
            # Among numbers and dates, the library takes texts such as NA for empty cells.
            is_lossy = own.dtype != pl.String and own.null_count()
            if is_lossy and cells("string")[:, at].null_count() < own.null_count():
                own = cells("string")[:, at]
            if own.dtype == pl.String and name not in names and own.str.contains(_FRACTION).any():
                # Any number makes a truth value, and no text does.
                own = own.zip_with(cells("boolean")[:, at].is_null(), without_mark(own))
            return own.alias(name)

        def batches(wanted: Sequence[str], size: int) -> Iterator[pl.DataFrame]:
            return frame_batches(self.name, pl.DataFrame(list(map(column, wanted))), wanted, size)

        options = self.options
        columns = distinct_names(
            self.head.rows[header] if header is not None else [""] * cells(None).width
        )
        table = Table(
            self.name,
            columns,
            batches,
            first_line=skipped + 1,
            has_header=header is not None,
            notes=self.head.notes(self.name, options, layout),
            index=columns[0] if self.head.has_index(header) else None,
        )
        named = (*options.basket, *options.item, *options.category, options.label, options.customer)
        names = {table.find(own) for own in (*named, options.split) if own is not None}
        if layout in ("baskets", "table"):
            names.update(columns)
        return table

    def _load(self, **options: Any) -> pl.DataFrame:
        with _reading(self.name):
            return self.book.load_sheet(self.title, header_row=None, **options).to_polars()


def _named(wanted: Column, titles: Sequence[str], name: str) -> str:
    if (found := Table(name, titles, lambda *_: iter(())).find(wanted)) is None:
        raise BasketryError(
            f"`sheet` names {quoted(wanted)}, but the sheets of {name} are {listed(titles)}."
        )
    return found


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except optional("fastexcel", extra="excel").FastExcelError as error:
        raise BasketryError(
            f"Cannot read {name} as an Excel workbook: {first_line(error)}."
        ) from None


def _as_typed(column: pl.Series) -> pl.Series:
    """Excel keeps every number as a float, but the code 71053 is not 71053.0.

    Formulas also leave noise that Excel neither shows nor saves as text: 5.1396000000001.
    """
    if not column.dtype.is_float():
        return column
    shown, largest = column.round(6), column.abs().to_frame().max().item() or 0
    if ((shown - column).abs() <= 1e-14 * largest).all():
        column = shown
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.cast(column.dtype).equals(column) else column
