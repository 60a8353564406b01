"""Delimited text: its separator, its first rows, and its columns."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from statistics import multimode

import polars as pl

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.files import SAMPLE_BYTES, File
from basketry.reading.formats.first_rows import SAMPLE_ROWS, Head
from basketry.reading.formats.quoting import BAD_QUOTE, TOO_WIDE, survey
from basketry.reading.tables import SURPLUS, Table, distinct_names, is_position

_SEPARATORS = ",;\t|"
_DIALECT_SAMPLE = 1 << 13
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r|\Z)")
# A first line for Excel, which is no data.
_EXCEL_HINT = re.compile(rb'"?sep=."?[\r\n]')
_PUNCTUATION = re.compile(rb"[,;|]")
# A fence round code, or the rule under the header of a table.
_MARKDOWN = re.compile(rb"(?m)^ *(?:```|~~~|\|? *:?-{3,}:? *\|[-:| ]*\r?$)")
_BRACKETED = re.compile(r"[\[{]{1,2}[^\]}]*[\]}]{1,2},?")
_QUOTED = rb'"(?:[^"]|"")*+"'


@dataclass(frozen=True)
class Delimited:
    """A text file in UTF-8."""

    file: File
    options: Options

    @cached_property
    def is_fimi(self) -> bool:
        """Whether it starts with numbers and spaces alone, which needs no closer look."""
        options = self.options
        if options.separator or options.header or options.named:
            return False
        # Noughts and ones alone could be a matrix.
        start = self.file.data[:SAMPLE_BYTES]
        is_numbers = start.translate(None, b"01 \t\r\n").isdigit()
        return (
            is_numbers and options.layout in (None, "baskets") and (b" " in start or b"\t" in start)
        )

    @cached_property
    def separator(self) -> str:
        if self.options.separator or self.is_fimi:
            return self.options.separator or " "
        import clevercsv

        # Spaces within names look like separators too. Only a missing column would show that slip.
        choices = _SEPARATORS + " " * (not all(map(is_position, self.options.named)))
        sample = "".join(self._lines[:SAMPLE_ROWS])[:_DIALECT_SAMPLE].replace("\0", "")
        dialect = clevercsv.Detector().detect(sample, delimiters=choices)
        if dialect is None:
            raise BasketryError(
                f"It is not plain what separates the fields of {self.file.name}. Give `separator`."
            )
        return dialect.delimiter or " "

    @cached_property
    def head(self) -> Head:
        if mark := _MARKDOWN.search(self.file.data, 0, _DIALECT_SAMPLE):
            raise BasketryError(
                f"There is Markdown on {self.file.line_at(mark.start())}. Save the data alone, "
                "as plain rows."
            )
        return Head([[cell.strip() for cell in row] for row, _ in self._records])

    def layout(self) -> str | None:
        return "baskets" if self.is_fimi else self.head.layout()

    def notes(self, layout: str | None) -> list[str]:
        return [] if self.is_fimi else self.head.notes(self.file.name, self.options, layout)

    def first_basket(self, layout: str | None = "baskets") -> int:
        """The position after any header."""
        is_guess = self.separator == " " and not (self.options.separator or self.is_fimi)
        if is_guess and (other := _PUNCTUATION.search(self.file.data)):
            raise BasketryError(
                f"The first lines show no separator but spaces, yet "
                f"{self.file.line_at(other.end())} has {other[0].decode()!r}. Give `separator`."
            )
        if layout == "baskets" and not (self.is_fimi or self.options.named):
            self._refuse_brackets()
        header = None if self.is_fimi else self.head.header_row(self.options, layout)
        return _end_of_line(self.file, self._lines_above(header))

    def table(self, layout: str | None) -> Table:
        header = self.head.header_row(self.options, layout)
        skipped = self._lines_above(header)
        columns = self._column_names(header, layout)
        row_end = "\r" if self._lines[0].endswith("\r") else "\n"
        # It gets its `scan` in a copy. A cycle would keep the file's bytes in memory.
        table = Table(
            self.file.name,
            columns,
            pl.LazyFrame().select,
            first_line=skipped + 1,
            has_header=header is not None,
            separator=self.separator,
            notes=self.notes(layout),
        )

        @cache
        def frame() -> pl.LazyFrame:
            # Separators at the ends of the rows are no fault where most rows have them.
            width = max(len(columns), _usual_width(self._body(header)))
            return pl.scan_csv(
                self._checked(table, row_end, width).scannable,
                has_header=False,
                separator=self.separator,
                eol_char=row_end,
                skip_lines=skipped,
                schema={f"column_{at}": pl.String for at in range(len(columns) + 1)},
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
                raise_if_empty=False,
                glob=False,
            )

        positions = {name: at for at, name in enumerate(columns)}
        surplus = ~pl.nth(len(columns)).is_in(["", " ", "\r"]).alias(SURPLUS)

        def scan(wanted: Sequence[str]) -> pl.LazyFrame:
            cells = (pl.nth(positions[name]).alias(name) for name in wanted)
            return frame().select(*cells, surplus)

        return replace(table, scan=scan)

    def _checked(self, table: Table, row_end: str, width: int) -> File:
        """The text in a form that Polars reads rightly, or an error that names the line."""
        file, first_line = self._unpadded, table.first_line or 1
        start = _end_of_line(file, first_line - 1)
        # Spaces at the end of a row say nothing.
        width = 0 if self.separator == " " else width
        verdict, position, escaped = survey(file.data, start, self.separator, row_end, width)
        if verdict == BAD_QUOTE:
            raise _bad_quote(file, position)
        if verdict == TOO_WIDE:
            raise table.too_many_fields(file.data[start:position].count(ord(row_end)))
        return file if escaped is None else file.holding(escaped)

    def _refuse_brackets(self) -> None:
        """They would become part of the first and last item of each basket."""
        lines = [line for line in map(str.strip, self._lines[:SAMPLE_ROWS]) if line]
        if 2 * sum(bool(_BRACKETED.fullmatch(line)) for line in lines) > len(lines):
            raise BasketryError(
                f"The baskets of {self.file.name} stand in brackets. Write each as plain items, "
                'tea,milk, or as JSON, ["tea", "milk"].'
            )

    def _lines_above(self, header: int | None) -> int:
        """How many lines come before the data."""
        has_hint = bool(_EXCEL_HINT.match(self.file.data))
        return int(has_hint) if header is None else self._records[header][1]

    def _body(self, header: int | None) -> list[Sequence[str]]:
        return [row for row in self.head.rows[0 if header is None else header + 1 :] if any(row)]

    def _column_names(self, header: int | None, layout: str | None) -> list[str]:
        names = [] if header is None else list(self.head.rows[header])
        body = self._body(header)
        if layout == "baskets":
            lines, separator = self.file.data[:].splitlines(), self.separator.encode()
            widest = 1 + max(line.count(separator) for line in lines)
            return distinct_names(names + [""] * (widest - len(names)))
        if header is None:
            return distinct_names([""] * _usual_width(body))
        if len(body) > 1 and all(
            row[len(names) :] == row[-1:] != [""] and row[0] == str(at)
            for at, row in enumerate(body, 1)
        ):
            return distinct_names(["", *names])  # R gives its column of row numbers no name.
        return distinct_names(names)

    @cached_property
    def _lines(self) -> list[str]:
        """The first lines, whole, and at least a few of them however long they are."""
        data = self.file.data
        start = min(len(data), max(_end_of_line(self.file, 5), SAMPLE_BYTES))
        text = data[: next(_LINE.finditer(data, start)).end()].decode(errors="replace")
        if hint := _EXCEL_HINT.match(data):
            text = text[hint.end() - 1 :]
        return io.StringIO(re.sub(r"\r+\n", "\n", text), newline="").readlines()

    @cached_property
    def _records(self) -> list[tuple[list[str], int]]:
        """The first rows, each with the number of the line on which it ends."""
        lines = map(str.strip, self._lines) if self.separator == " " else self._lines
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            return [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
        except csv.Error:
            verdict, position, _ = survey(self.file.data, 0, self.separator, "\n", 0)
            if verdict == BAD_QUOTE:
                raise _bad_quote(self.file, position) from None
            raise BasketryError(
                f"{self.file.name} has a field of more than {csv.field_size_limit():,} characters. "
                "Give the right `separator`."
            ) from None

    @cached_property
    def _unpadded(self) -> File:
        """Polars takes each space for a separator, and a quote after a space for plain text."""
        strictly = csv.reader(self._lines, delimiter=self.separator)
        pairs = zip(strictly, self.head.rows, strict=False)
        is_padded = (any(map(str.__ne__, map(str.strip, row), mine)) for row, mine in pairs)
        if self.separator != " " and not any(is_padded):
            return self.file
        field_start = rb"(?<![^\r\n%b])" % re.escape(self.separator.encode())
        padding = re.compile(rb"%b(?: *(%b)| +)" % (field_start, _QUOTED))
        return self.file.holding(padding.sub(rb"\1", self.file.data))


def _end_of_line(file: File, number: int) -> int:
    return max((line.end() for line in islice(_LINE.finditer(file.data), number)), default=0)


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    return min(multimode(map(len, rows)), default=0)


def _bad_quote(file: File, position: int) -> BasketryError:
    return BasketryError(
        f"A quote on {file.line_at(position)} does not enclose a whole field. Put quotes "
        'around such a field, and double those within it: "12"" pizza".'
    )
