"""Anything with columns, as a table that is read a batch at a time, and only in part."""

import difflib
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import polars as pl

from basketry.errors import BasketryError
from basketry.options.checks import Column
from basketry.reading.encodings import undecodable
from basketry.reading.names import Cells
from basketry.reading.phrases import first_line, listed, quoted

# The id of a row that sums up the others.
TOTAL = r"(?i)^((grand )?totals?|sum|summe|gesamt):?$"
BATCH_ROWS = 1 << 19
# Printable UTF-8 in hexadecimal, as far as common scripts go.
_READABLE = r"^(?:[2-7].|(?:c[2-9a-f]|d.)[89ab].|e[1-9a-c](?:[89ab].){2})*$"

Batches = Callable[[Sequence[str], int], Iterator[pl.DataFrame]]


@dataclass(frozen=True, eq=False)
class Table:
    """`batches` takes some columns and a number of rows. It starts anew at each call, and gives
    every row in order, in at least one frame, with one type for each column.

    `first_line` is the line of a file that holds row 0. `index` is a column of row names, and
    `lists` one that holds each row's whole basket, where the format shows that.
    """

    name: str
    columns: Sequence[str]
    batches: Batches
    first_line: int | None = None
    has_header: bool = True
    separator: str | None = None
    notes: Sequence[str] = ()
    encoding: str | None = None
    index: str | None = None
    lists: str | None = None
    # Like `batches`, and quicker. It also takes the columns of ids, and a number of threads.
    coded_batches: Callable[[Sequence[str], int, Sequence[str], int], Iterator[Cells]] | None = None

    @staticmethod
    def of(name: str, frame: pl.DataFrame | pl.LazyFrame) -> Table:
        with reading(name):
            columns = frame.collect_schema().names()
        return Table(name, columns, partial(frame_batches, name, frame))

    def head(self, columns: Sequence[str], n_rows: int) -> pl.DataFrame:
        frames = []
        for frame in self.batches(columns, n_rows):
            frames.append(frame)
            if sum(map(len, frames)) >= n_rows:
                break
        return pl.concat(frames).head(n_rows)

    def whole(self, columns: Sequence[str]) -> pl.DataFrame:
        return pl.concat(self.batches(columns, BATCH_ROWS), rechunk=False)

    @property
    def is_typed_by_hand(self) -> bool:
        """Text files and sheets have blank rows, and their items are text."""
        return self.first_line is not None

    @property
    def assumed_mark(self) -> str | None:
        """The decimal mark where no number shows it: files with other separators use both."""
        return "." if self.separator in (None, ",") else None

    def place(self, row: int) -> str:
        if self.first_line is None:
            return f"row {row + 1:,} of {self.name}"
        return f"{'line' if self.separator else 'row'} {self.first_line + row:,} of {self.name}"

    def find(self, column: Column) -> str | None:
        """A column by its name, whatever its case and spaces, or else by its position."""
        if str(column) in self.columns:
            return str(column)
        matches = [name for name in self.columns if folded(name) == folded(str(column))]
        if len(matches) == 1:
            return matches[0]
        if is_position(column) and 1 <= int(column) <= len(self.columns):
            return self.columns[int(column) - 1]
        return None

    def resolve(self, column: Column, option: str) -> str:
        found = self.find(column)
        if found is not None and f"{found} (2)" in self.columns and not is_position(column):
            raise BasketryError(
                f"{self.name} has several columns named {quoted(found)}. Give `{option}` as a "
                "position from 1, or rename one."
            )
        if found is not None:
            return found
        near = difflib.get_close_matches(str(column), self.columns, n=1)
        hint = f" Did you mean {quoted(near[0])}?" if near and self.has_header else ""
        if self.separator and len(self.columns) < 3 and not near:
            hint = f" Its `separator` was taken to be {self.separator!r}."
        raise BasketryError(
            f"`{option}` names {quoted(column)}, which is not a column of {self.name}. "
            f"{self.column_list()}{hint}"
        )

    @property
    def encoding_hint(self) -> str:
        """What ends an error about a column, whose name or cells may have come out wrong."""
        hint = f" It was read as {self.encoding}: if that is wrong, give `encoding`."
        return hint if self.encoding else ""

    def column_list(self) -> str:
        if self.has_header or self.columns[:1] != ["1"]:
            return f"Its columns are {listed(self.columns)}.{self.encoding_hint}"
        positions = f"the positions 1 to {len(self.columns)}"
        return f"It has no header, so its columns are {positions}.{self.encoding_hint}"


def frame_batches(
    name: str, frame: pl.DataFrame | pl.LazyFrame, columns: Sequence[str], size: int
) -> Iterator[pl.DataFrame]:
    with reading(name):
        frame = frame.select(map(exactly, columns))
        if isinstance(frame, pl.DataFrame):
            parts = frame.iter_slices(size)
        else:
            parts = iter(frame.collect_batches(chunk_size=size))
        first = next(parts, None)
        yield _spelled(pl.DataFrame(schema=frame.collect_schema()) if first is None else first)
        yield from map(_spelled, parts)


def _spelled(frame: pl.DataFrame) -> pl.DataFrame:
    """With bytes as text: as they read if they do, else as a UUID, else in hexadecimal."""
    binary = [cells for cells in frame if cells.dtype == pl.Binary]
    for cells in binary:
        digits = cells.bin.encode("hex")
        uuids = digits.str.replace(r"^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5")
        is_text = digits.str.contains(_READABLE)
        texts = pl.select(pl.when(is_text).then(digits).otherwise(pl.lit(""))).to_series()
        texts = texts.str.decode("hex").cast(pl.String)
        frame = frame.with_columns(
            texts.zip_with(is_text.fill_null(False), uuids).alias(cells.name)
        )
    return frame


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the errors of Polars, whose advice is of no use to our users, into one of ours."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        if "invalid utf-8" in str(error).lower():
            raise undecodable(name) from None
        raise BasketryError(f"Cannot read {name}: {first_line(error)}.") from None


def exactly(name: str) -> pl.Expr:
    """The column of this name, which `pl.col` might take for a pattern."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return pl.col(f"^{pl.escape_regex(name)}$" if is_pattern else name)


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def is_position(column: Column) -> bool:
    return isinstance(column, int) or (column.isascii() and column.isdigit() and len(column) < 9)


def distinct_names(cells: Sequence[str]) -> list[str]:
    """Column names from a header: a blank one is its position, and a repeat gets a number."""
    given = [unicodedata.normalize("NFC", cell.strip()) for cell in cells]
    taken, names = set(given), dict[str, None]()
    for position, cell in enumerate(given, start=1):
        name = stem = cell or (f"column {position}" if str(position) in taken else str(position))
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{stem} ({repeat})"
        names[name] = None
    return list(names)
