"""Sheets of Excel workbooks."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from basketry.errors import BasketryError, optional
from basketry.options.table import Options
from basketry.reading.files import File
from basketry.reading.formats.first_rows import SAMPLE_ROWS, Head
from basketry.reading.phrases import first_line, listed, quoted
from basketry.reading.tables import Table, distinct_names, folded, is_position

_SILENCE = logging.NullHandler()


@dataclass(frozen=True)
class Workbook:
    file: File
    options: Options

    @property
    def head(self) -> Head:
        return self._chosen[1]

    def layout(self) -> str | None:
        return self.head.layout()

    def table(self, layout: str | None) -> Table:
        sheet, head, notes = self._chosen
        header = head.header_row(self.options, layout)
        skipped = 0 if header is None else header + 1
        cells = self._load(sheet, skip_rows=skipped, schema_sample_rows=None)
        columns = distinct_names([""] * cells.width if header is None else head.rows[header])
        frame = pl.DataFrame(dict(zip(columns, map(_as_typed, cells), strict=False))).lazy()
        if skipped == len(head.rows) and cells.is_empty():
            frame = pl.LazyFrame(schema=dict.fromkeys(columns, pl.String))
        scan = Table.of(self.file.name, frame).scan
        notes = [*notes, *head.notes(self.file.name, self.options, layout)]
        return Table(self.file.name, columns, scan, skipped + 1, header is not None, None, notes)

    @cached_property
    def _reader(self) -> Any:
        fastexcel = optional("fastexcel", extra="excel")
        # It logs each empty column, which Python would print for want of a handler.
        logging.getLogger("fastexcel").addHandler(_SILENCE)
        with self._reading():
            return fastexcel.read_excel(self.file.data[:])

    @cached_property
    def _chosen(self) -> tuple[str, Head, Sequence[str]]:
        """The sheet that was asked for, or else the first that has the named columns, or cells."""
        sheets = self._reader.sheet_names
        if self.options.sheet:
            sheet = self._named(self.options.sheet[0])
            return sheet, self._head(sheet), []
        with self._reading():
            shown = (
                name
                for name in sheets
                if self._reader.load_sheet(name, n_rows=0).visible == "visible"
            )
            candidates = sheets if len(sheets) == 1 else list(shown)
        heads = {sheet: head for sheet in candidates if (head := self._head(sheet)).filled}
        if not heads:
            raise BasketryError(f"There is nothing in {self.file.name}.")
        names = {folded(str(name)) for name in self.options.named if not is_position(name)}
        fitting = [
            sheet
            for sheet, head in heads.items()
            if any(names <= set(map(folded, row)) for row in head.rows)
        ]
        sheet, *others = fitting or heads
        read = f"Read the sheet {quoted(sheet)} of {self.file.name}"
        notes = [f"{read}, and not {listed(others)}. `sheet` chooses."]
        return sheet, heads[sheet], notes if others else []

    def _named(self, wanted: str | int) -> str:
        sheets = Table(self.file.name, self._reader.sheet_names, lambda _: pl.LazyFrame())
        if (found := sheets.find(wanted)) is None:
            raise BasketryError(
                f"`sheet` names {quoted(wanted)}, but the sheets of {self.file.name} are "
                f"{listed(sheets.columns)}."
            )
        return found

    def _head(self, sheet: str) -> Head:
        cells = self._load(sheet, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string")
        return Head([[(cell or "").strip() for cell in row] for row in cells.rows()])

    def _load(self, sheet: str, **options: Any) -> pl.DataFrame:
        with self._reading():
            return self._reader.load_sheet(sheet, header_row=None, **options).to_polars()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except optional("fastexcel", extra="excel").FastExcelError as error:
            raise BasketryError(
                f"Cannot read {self.file.name} as an Excel workbook: {first_line(error)}."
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
