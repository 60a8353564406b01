"""Anything with columns, as a table that is scanned only for the columns that are needed."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import polars as pl

from basketry.errors import BasketryError
from basketry.options.checks import Column
from basketry.options.table import Options
from basketry.reading.files import undecodable
from basketry.reading.phrases import counted, first_line, listed, quoted

# Beside the columns of a delimited file: whatever a line holds after the last of them.
SURPLUS = "(surplus fields)"
ROW = "(row number)"
# The id of a last row that sums up the others.
TOTAL = r"(?i)^((grand )?totals?|sum|summe|gesamt):?$"

# For each role, patterns of the names that its column usually has, the likeliest first.
_LIKELY_NAMES = {
    "basket": [
        "invoice.?(n|id|$)",
        "order.?(n|id|$)",
        "basket|transaction|receipt|ticket|^tid$|session|cart|bill",
    ],
    "item": [
        "stock.?code|sku|(product|item|article).?(id|code|n[oru])",
        "item|product|article",
        "description",
    ],
    "quantity": ["quantity|qty|units"],
    "price": ["price"],
    "value": ["sales|revenue|amount|total|value"],
    "label": ["description|(product|item|article).?name"],
}


@dataclass(frozen=True, eq=False)
class Table:
    """`scan` gives some of the columns. `first_line` is the line of a file that holds row 0."""

    name: str
    columns: Sequence[str]
    scan: Callable[[Sequence[str]], pl.LazyFrame]
    first_line: int | None = None
    has_header: bool = True
    separator: str | None = None
    notes: Sequence[str] = ()

    @staticmethod
    def of(name: str, frame: pl.LazyFrame, first_line: int | None = None) -> "Table":
        with reading(name):
            columns = frame.collect_schema().names()
        return Table(name, columns, lambda wanted: frame.select(map(exactly, wanted)), first_line)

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

    def column_list(self) -> str:
        if self.has_header or self.columns[:1] != ["1"]:
            return f"Its columns are {listed(self.columns)}."
        return f"It has no header, so its columns are the positions 1 to {len(self.columns)}."

    def too_many_fields(self, row: int) -> BasketryError:
        return BasketryError(
            f"There are more than {counted(len(self.columns), 'field')} on {self.place(row)}. "
            f"Put quotes around a field that holds {self.separator!r}, or give the right "
            "`separator`."
        )

    def needs_options(self) -> BasketryError:
        """The error for a table whose layout is not plain."""
        roles: dict[str, str] = {}
        for role, patterns in _LIKELY_NAMES.items():
            free = [name for name in self.columns if name not in roles.values()]
            matches = (n for pattern in patterns for n in free if re.search(pattern, n, re.I))
            if (name := next(matches, None)) and not (role == "value" and "price" in roles):
                roles[role] = name
        if "price" in roles and "quantity" not in roles:
            roles = {"value" if role == "price" else role: name for role, name in roles.items()}
        proposal = " ".join(f"`{role}` {quoted(name)}" for role, name in roles.items())
        proposal = f", perhaps: {proposal}" if {"basket", "item"} <= roles.keys() else ""
        return BasketryError(
            f"It is not plain what a basket is in {self.name}. {self.column_list()} "
            f"For order lines, give `basket` and `item`{proposal}. Otherwise give `layout`: "
            "'baskets' if each row lists items, 'matrix' if each column is an item, or 'table' "
            "if each row is a record."
        )


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the errors of Polars, whose advice is of no use to our users, into one of ours."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        if "invalid utf-8" in str(error).lower():
            raise undecodable(name) from None
        raise BasketryError(f"Cannot read {name}: {first_line(error)}.") from None


def parsing(tables: Sequence[Table]) -> AbstractContextManager[None]:
    """Like `reading`, for tables that are read as one."""
    return reading(tables[0].name if len(tables) == 1 else "the files")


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
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, start=1):
        name = stem = unicodedata.normalize("NFC", cell.strip()) or str(position)
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{stem} ({repeat})"
        names[name] = None
    return list(names)


def refuse_where(options: Options, source: str) -> None:
    if options.where is not None:
        raise BasketryError(f"`where` tests columns, and there are none in {source}.")
