"""Delimited text: its separator, its first rows, and its columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from statistics import multimode

import numpy as np
import polars as pl

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.files import SAMPLE_BYTES, File, Piece
from basketry.reading.formats.coded_rows import CodedRows
from basketry.reading.formats.first_rows import SAMPLE_ROWS, Head
from basketry.reading.formats.quoting import BAD_QUOTE, SOUND, TOO_WIDE, UNCLOSED, survey
from basketry.reading.names import Cells
from basketry.reading.phrases import counted
from basketry.reading.tables import Table, distinct_names, is_position, reading

_SEPARATORS = ",;\t|"
_DIALECT_SAMPLE, _CLEARLY_FEWER = 1 << 13, 1.3
# Enough rows of a file of numbers to see a column among them.
_NUMBER_ROWS = 24
_FEWEST_LINES, _BYTES_IN_A_ROW, _LONGEST_ROW = 5, 32, 1 << 24
_CODED_BYTES = 1 << 26
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r|\Z)")
# A first line for Excel, which is no data.
_EXCEL_HINT = re.compile(rb'"?sep=."?[\r\n]')
# A fence round code, or the rule under the header of a table.
_MARKDOWN = re.compile(rb"(?m)^ *(?:```|~~~|\|? *:?-{3,}:? *\|[-:| ]*\r?$)")
_QUOTED = rb'"(?:[^"]|"")*+"'


@dataclass(frozen=True)
class Delimited:
    """What the start of a text file in UTF-8 shows."""

    file: File
    options: Options

    @cached_property
    def is_fimi(self) -> bool:
        """Whether it starts with numbers and spaces alone, which needs no closer look."""
        options = self.options
        if options.separator or options.header or options.named:
            return False
        # Noughts and ones alone could be a matrix.
        start = self._sample.text
        is_numbers = start.translate(None, b"01 \t\r\n").isdigit()
        return (
            is_numbers and options.layout in (None, "baskets") and (b" " in start or b"\t" in start)
        )

    @cached_property
    def separator(self) -> str:
        if self.options.separator or self.is_fimi:
            return self.options.separator or " "
        lines = [line for line in self._lines[:SAMPLE_ROWS] if not line.isspace()]
        sample = "".join(lines)[:_DIALECT_SAMPLE].replace("\0", "")
        # With one candidate on every other line there is nothing to weigh, and an import is saved.
        marks = [mark for mark in _SEPARATORS if mark in sample]
        if len(marks) == 1 and marks[0] in lines[0] and self._is_usual(marks[0], lines):
            return marks[0]
        import clevercsv

        # Spaces within names look like separators too. Only a missing column would show that slip.
        choices = _SEPARATORS + " " * (not all(map(is_position, self.options.named)))
        dialect = clevercsv.Detector().detect(sample, delimiters=choices)
        if dialect is None:
            raise BasketryError(
                f"It is not plain what separates the fields of {self.file.name}. Give `separator`."
            )
        if len(marks) < 2 or self.options.named or _is_regular(sample, dialect.delimiter or " "):
            return dialect.delimiter or " "
        # Baskets have no columns to go by. At the right mark, the same few names come again.
        commonest = max(marks, key=sample.count)
        best = min(marks, key=lambda mark: _vocabulary(sample, mark))
        is_clear = _CLEARLY_FEWER * _vocabulary(sample, best) < _vocabulary(sample, commonest)
        return best if is_clear else commonest

    @cached_property
    def head(self) -> Head:
        if self.is_fimi:
            lines = self._sample.text[:_DIALECT_SAMPLE].decode().splitlines()
            is_whole = self.file.size <= _DIALECT_SAMPLE
            return Head([line.split() for line in lines[: None if is_whole else -1][:_NUMBER_ROWS]])
        if mark := _MARKDOWN.search(self._sample.text, 0, _DIALECT_SAMPLE):
            raise BasketryError(
                f"There is Markdown on {self._sample.line_at(mark.start())}. Save the data alone, "
                "as plain rows."
            )
        return Head([[cell.strip() for cell in row] for row, _ in self._records])

    def layout(self) -> str | None:
        return "baskets" if self.is_fimi else self.head.layout()

    def header(self, layout: str | None) -> int | None:
        return None if self.is_fimi else self.head.header_row(self.options, layout)

    def notes(self, layout: str | None) -> list[str]:
        return [] if self.is_fimi else self.head.notes(self.file.name, self.options, layout)

    def start(self, layout: str | None) -> int:
        """The position after any header."""
        return _end_of_line(self._sample.text, self._lines_above(self.header(layout)))

    def table(self, layout: str | None) -> Table:
        header = self.header(layout)
        body = [row for row in self.head.rows[0 if header is None else header + 1 :] if any(row)]
        names = [] if header is None else list(self.head.rows[header])
        # R's write.table gives its column of row numbers no place in the header.
        is_shifted = len(body) > 1 and all(
            row[len(names) :] == row[-1:] != [""] and row[0] == str(at)
            for at, row in enumerate(body, 1)
        )
        is_shifted &= header is not None
        names = [""] * is_shifted + names
        # Separators at the ends of the rows are no fault where most rows have them.
        width = max(len(names), min(multimode(map(len, body)), default=0))
        file, start = self.file, self.start(layout)
        if self._is_padded:
            file = self._unpadded(start)
        if layout == "baskets":
            width = max(len(names), _most_fields(file, start, self.separator))
        if layout == "baskets" or header is None:
            names += [""] * (width - len(names))
        columns = distinct_names(names)
        rows = _Rows(file, start, self.separator, columns, width)
        # Its kernels take longer to compile than a small file takes to read.
        is_worth_coding = file.size >= _CODED_BYTES and width == len(columns)
        return Table(
            file.name,
            columns,
            rows.batches,
            first_line=self._lines_above(header) + 1,
            has_header=header is not None,
            separator=self.separator,
            notes=self.notes(layout),
            encoding=file.encoding,
            index=columns[0] if is_shifted or self.head.has_index(header) else None,
            coded_batches=rows.coded_batches if is_worth_coding else None,
        )

    @staticmethod
    def _is_usual(mark: str, lines: Sequence[str]) -> bool:
        return 2 * sum(mark in line for line in lines) > len(lines)

    def _lines_above(self, header: int | None) -> int:
        """How many lines come before the data."""
        has_hint = bool(_EXCEL_HINT.match(self._sample.text))
        return int(has_hint) if header is None else self._records[header][1]

    @cached_property
    def _sample(self) -> Piece:
        """The first lines, whole, and at least a few of them however long they are."""
        sample = self.file.piece(0, self.file.end_of_line(SAMPLE_BYTES))
        stop = len(sample.text)
        for _ in range(_FEWEST_LINES - sample.text.count(self.file.line_end)):
            stop = self.file.end_of_line(stop)
        return sample if stop == len(sample.text) else self.file.piece(0, stop)

    @cached_property
    def _lines(self) -> list[str]:
        text = self._sample.text.decode(errors="replace")
        if hint := _EXCEL_HINT.match(self._sample.text):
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
            found = survey(self._sample.text, self.separator, self.file.line_end, 0)
            if found.verdict != SOUND:
                raise _bad_quote(self._sample.line_at(found.position)) from None
            raise BasketryError(
                f"{self.file.name} has a field of more than {csv.field_size_limit():,} characters. "
                "Give the right `separator`."
            ) from None

    @property
    def _is_padded(self) -> bool:
        """Polars takes each space for a separator, and a quote after a space for plain text."""
        strictly = csv.reader(self._lines, delimiter=self.separator)
        pairs = zip(strictly, self.head.rows, strict=False)
        return self.separator == " " or any(
            any(map(str.__ne__, map(str.strip, row), mine, strict=False)) for row, mine in pairs
        )

    def _unpadded(self, start: int) -> File:
        field_start = rb"(?<![^\r\n%b])" % re.escape(self.separator.encode())
        padding = re.compile(rb"%b(?: *(%b)| +)" % (field_start, _QUOTED))
        rows = (padding.sub(rb"\1", piece.text) for piece in self.file.pieces(start))
        return self.file.holding(chain([self.file.read(0, start)], rows))


@dataclass(frozen=True, eq=False)
class _Rows:
    """The rows from the position `start`. Of their `width` fields, only `columns` are filled."""

    file: File
    start: int
    separator: str
    columns: Sequence[str]
    width: int

    def batches(self, wanted: Sequence[str], size: int) -> Iterator[pl.DataFrame]:
        file, line_end, start = self.file, self.file.line_end, self.start
        # Spaces at the end of a row say nothing.
        width = 0 if self.separator == " " else self.width
        n_bytes = usual_bytes = size * _BYTES_IN_A_ROW
        while True:
            piece = file.piece(start, stop := file.end_of_line(start + n_bytes))
            found = survey(piece.text, self.separator, line_end, width)
            frame, surplus = self._parsed(found.rows, wanted, line_end)
            if len(frame) or start == self.start:
                yield from _in_parts(frame[:surplus], size)
            if surplus is not None:
                raise self._too_wide(piece, _end_of_line(piece.text, surplus))
            if found.verdict == TOO_WIDE:
                raise self._too_wide(piece, found.position)
            may_close = stop < file.size and stop - start - found.end < _LONGEST_ROW
            if found.verdict == BAD_QUOTE or (found.verdict == UNCLOSED and not may_close):
                raise _bad_quote(piece.line_at(found.position))
            if (start := start + found.end) >= file.size:
                return
            n_bytes = usual_bytes if found.end else 2 * len(piece.text)

    def coded_batches(
        self, wanted: Sequence[str], size: int, ids: Sequence[str], threads: int
    ) -> Iterator[Cells]:
        positions = {name: self.columns.index(name) for name in wanted}
        coded = CodedRows(self.file, self.separator, self.width, positions, ids)
        n_bytes = size * min(_BYTES_IN_A_ROW, 8 * self.width)
        rest = yield from coded.batches(self.start, n_bytes, threads)
        if rest is not None:
            yield from map(Cells.of, replace(self, start=rest).batches(wanted, size))

    def _parsed(
        self, rows: memoryview, wanted: Sequence[str], line_end: bytes
    ) -> tuple[pl.DataFrame, int | None]:
        """The cells, and the first row that has any beyond the last column."""
        n_columns = len(self.columns)
        positions = {name: at for at, name in enumerate(self.columns)}
        beyond = [n_columns] * (self.width > n_columns or self.separator == " ")
        # Under a header of our own, no row decides how many fields there are.
        header = self.separator.join(f'"{at}"' for at in range(n_columns + 1)).encode()
        with reading(self.file.name):
            frame = pl.read_csv(
                b"".join([header, line_end, rows]),
                columns=sorted({*map(positions.__getitem__, wanted), *beyond}),
                separator=self.separator,
                eol_char=line_end.decode(),
                infer_schema=False,
                truncate_ragged_lines=True,
            )
        cells = pl.DataFrame({name: frame[str(positions[name])] for name in wanted})
        if not beyond:
            return cells, None
        surplus = (~frame[str(n_columns)].is_in(["", " ", "\r"])).arg_true()
        return cells, surplus[0] if len(surplus) else None

    def _too_wide(self, piece: Piece, position: int) -> BasketryError:
        return BasketryError(
            f"There are more than {counted(len(self.columns), 'field')} on "
            f"{piece.line_at(position)}. Put quotes around a field that holds {self.separator!r}, "
            "or give the right `separator`."
        )


def _cells(sample: str, separator: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(sample, newline=""), delimiter=separator))


def _is_regular(sample: str, separator: str) -> bool:
    """Whether the whole rows in the later half, which is below any title, are equally wide."""
    rows = _cells(sample, separator)[: -1 if len(sample) >= _DIALECT_SAMPLE else None]
    return len(rows) > 1 and len({len(row) for row in rows[len(rows) // 2 - 1 :]}) == 1


def _vocabulary(sample: str, separator: str) -> int:
    """How many characters the different cells have."""
    return sum(map(len, {cell.strip() for row in _cells(sample, separator) for cell in row}))


def _in_parts(frame: pl.DataFrame, size: int) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(size) if 2 * len(frame) > 3 * size else iter([frame])


def _most_fields(file: File, start: int, separator: str) -> int:
    """At least as many as the longest row has."""
    most, line_end = 0, ord(file.line_end)
    for piece in file.pieces(start):
        text = np.frombuffer(piece.text, np.uint8)
        marks = text[(text == ord(separator)) | (text == line_end)]
        ends = np.flatnonzero(marks == line_end)
        most = max(most, int(np.diff(ends, prepend=-1, append=len(marks)).max()))
    return most


def _end_of_line(text: bytes, number: int) -> int:
    return max((line.end() for line in islice(_LINE.finditer(text), number)), default=0)


def _bad_quote(line: str) -> BasketryError:
    return BasketryError(
        f"A quote on {line} does not enclose a whole field. Put quotes around such a field, and "
        'double those within it: "12"" pizza".'
    )
