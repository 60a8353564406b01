"""One type for each column: the first kind of value that all its cells are, in the whole source.

Every batch gets the same decision, since the cells are surveyed before any of them is used.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import polars as pl

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.dates import check_order, dates_in, times_in
from basketry.reading.names import Coded, clean, clean_or_null, is_text
from basketry.reading.numbers import decimal_mark, plain_numbers
from basketry.reading.phrases import quoted
from basketry.reading.tables import Table

# "other" is a type that only a frame or Parquet has, such as a list.
Kind = Literal["number", "date", "time", "flag", "text", "other"]
Converter = Callable[[pl.Series], pl.Series]

# Most columns of text show in their first few rows that they are nothing else.
_FIRST_ROWS, _BATCH_ROWS = 1 << 10, 1 << 17
_FLAGS = dict.fromkeys(["true", "yes", "t", "y"], True) | dict.fromkeys(
    ["false", "no", "f", "n"], False
)


def numbers_in(texts: pl.Series, mark: str) -> pl.Series:
    """Each text as a number or null. The numbers are integers if all of them are."""
    if texts.str.contains(r"^-?[0-9]{1,18}$").all():
        return texts.cast(pl.Int64)
    plain = plain_numbers(texts.str.strip_suffix("%").str.strip_chars_end(), mark)
    whole, is_percent = plain.cast(pl.Int64, strict=False), texts.str.ends_with("%")
    if whole.null_count() == plain.null_count() and not is_percent.any():
        return whole
    return plain.cast(pl.Float64, strict=False) / (1 + 99 * is_percent.cast(pl.Int8))


def _flags_in(texts: pl.Series, _: str) -> pl.Series:
    return texts.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)


@dataclass(frozen=True)
class _Spelling:
    """`parse` takes one of the `ways` to write a kind, and gives one of `dtypes`, narrow to wide.

    A cell that matches `code` is of this kind only where nothing else makes sense, as 007 is.
    """

    parse: Callable[[pl.Series, str], pl.Series]
    dtypes: tuple[pl.DataType, ...]
    ways: tuple[str, ...] = ("",)
    code: str | None = None


_SPELLINGS: dict[Kind, _Spelling] = {
    "number": _Spelling(numbers_in, (pl.Int64(), pl.Float64()), (".", ","), r"^0[0-9]|^[0-9]{19}"),
    "date": _Spelling(dates_in, (pl.Date(), pl.Datetime("us")), ("dmy", "mdy")),
    "time": _Spelling(lambda texts, _: times_in(texts), (pl.Time(),)),
    "flag": _Spelling(_flags_in, (pl.Boolean(),), code="^.$"),
}


@dataclass
class _Evidence:
    """What the cells so far say of one kind. `ways` has the dtype of each way that still fits."""

    spelling: _Spelling
    ways: dict[str, pl.DataType]
    # The row and the cell from which on no way fits.
    misfit: tuple[int, str] = (-1, "")
    # Some cells whose value depends on the way.
    doubtful: set[str] = field(default_factory=set)
    has_codes: bool = False

    def add(self, texts: pl.Series, first_of: Callable[[pl.Series], tuple[int, str]]) -> None:
        parsed = [self.spelling.parse(texts, way) for way in self.ways]
        for way, values in zip(list(self.ways), parsed, strict=True):
            if values.has_nulls():
                del self.ways[way]
                self.misfit = max(self.misfit, first_of(texts.filter(values.is_null())))
            else:
                self.ways[way] = max(self.ways[way], values.dtype, key=self.spelling.dtypes.index)
        if len(self.ways) > 1:
            differing = texts.filter(parsed[0] != parsed[1]).sort()
            has_comma = differing.str.contains(",", literal=True)
            self.doubtful.update(differing.head(1), differing.filter(has_comma).head(1))
        if self.ways and self.spelling.code:
            self.has_codes |= texts.str.contains(self.spelling.code).any()


class Column:
    """A column of a table, and the kinds of value that it can be read as."""

    def __init__(self, table: Table, name: str, dtype: pl.DataType, options: Options) -> None:
        self.name, self._table, self._options = name, table, options
        self.is_textual = is_text(dtype) or dtype == pl.Null
        self._dtype = _native(pl.Series(dtype=dtype)).dtype
        self._first_filled_row: int | None = None
        self._evidence: dict[Kind, _Evidence] = {}

    @staticmethod
    def several(table: Table, names: Sequence[str], options: Options) -> dict[str, Column]:
        schema = table.head(names, 1).schema
        return {name: Column(table, name, schema[name], options) for name in names}

    @property
    def kind(self) -> Kind:
        """The column's type."""
        if not self.is_textual:
            own = (kind for kind in _SPELLINGS if self._dtype in _SPELLINGS[kind].dtypes)
            return "number" if self._dtype.is_numeric() else next(own, "other")
        fitting = [kind for kind in _SPELLINGS if self.fits(kind)]
        if self._first_filled_row is None:
            return "text"
        return next((kind for kind in fitting if not self._evidence[kind].has_codes), "text")

    def fits(self, kind: Kind) -> bool:
        if kind == "text":
            return not (self._dtype.is_nested() or self._dtype in (pl.Binary, pl.Duration))
        if self._is_native(kind):
            return True
        # Whole numbers can be dates such as 20111001.
        if kind == "other" or not (self.is_textual or (kind, self.kind) == ("date", "number")):
            return False
        survey([self])
        return bool(self._evidence[kind].ways)

    def starts_as(self, kind: Kind) -> bool:
        """Whether its first cell is of a kind, whatever the later ones are."""
        return self.fits(kind) or self._evidence[kind].misfit[0] > (self._first_filled_row or 0)

    def dtype(self, kind: Kind) -> pl.DataType:
        """What `converter` gives, or would give if the cells were of this kind."""
        if self._is_native(kind):
            return self._dtype
        if kind not in _SPELLINGS:
            return pl.String()
        ways = self._evidence[kind].ways if self._evidence else {}
        return next(iter(ways.values()), _SPELLINGS[kind].dtypes[-1])

    def converter(self, kind: Kind, option: str, keeps_markers: bool = False) -> Converter:
        """From cells to values. In a file's text, NA and its like are blank, unless kept."""
        if self._is_native(kind):
            return _native
        if kind == "text":
            has_markers = self._table.is_typed_by_hand and not keeps_markers
            return partial(_converted, clean_or_null if has_markers else clean)
        if not self.fits(kind):
            row, cell = self._evidence[kind].misfit if self._evidence else (-1, "")
            raise BasketryError(
                f"`{option}` takes {quoted(self.name)} for a {kind}, but it has "
                + (f"{quoted(cell)} on {self._table.place(row)}." if cell else f"{self._dtype}.")
            )
        way = self._way(kind)
        parse, dtype = _SPELLINGS[kind].parse, self._evidence[kind].ways[way]
        return partial(_converted, lambda texts: parse(clean_or_null(texts), way).cast(dtype))

    def _is_native(self, kind: Kind) -> bool:
        return not self.is_textual and kind == self.kind

    def _way(self, kind: Kind) -> str:
        evidence = self._evidence[kind]
        if len(evidence.ways) > 1 and (doubtful := sorted(evidence.doubtful)):
            if kind == "number":
                assumed = self._table.assumed_mark
                return decimal_mark([pl.Series(doubtful)], given=None, assumed=assumed)
            check_order(doubtful[0], f"the column {quoted(self.name)}")
        return next(iter(evidence.ways))

    def _begin(self) -> None:
        given = {"number": self._options.decimal, "date": self._options.date_order}
        for kind, spelling in _SPELLINGS.items():
            ways = [way] if (way := given.get(kind)) else spelling.ways
            fitting = ways if self.is_textual or kind == "date" else []
            self._evidence[kind] = _Evidence(spelling, dict.fromkeys(fitting, spelling.dtypes[0]))

    def _add(self, cells: pl.Series, first_row: int) -> None:
        def first_of(texts: pl.Series) -> tuple[int, str]:
            written = _converted(clean_or_null, cells)
            row = written.is_in(texts.implode()).arg_true()[0]
            return first_row + row, written[row]

        if len(texts := clean_or_null(_written(Coded.of(cells).distinct)).drop_nulls()):
            if self._first_filled_row is None:
                self._first_filled_row = first_of(texts)[0]
            for evidence in self._evidence.values():
                if evidence.ways:
                    evidence.add(texts, first_of)

    def _could_be_more_than_text(self) -> bool:
        return any(evidence.ways for evidence in self._evidence.values())


def survey(columns: Sequence[Column]) -> None:
    """Settle some columns of one table together, reading no further than that takes."""
    columns = [column for column in columns if not column._evidence]
    for column in columns:
        column._begin()
    for size in _FIRST_ROWS, _BATCH_ROWS:
        first_row, names = 0, [column.name for column in columns]
        for batch in columns[0]._table.batches(names, size) if columns else ():
            for column in columns:
                column._add(batch[column.name].alias(""), first_row)
            columns = [column for column in columns if column._could_be_more_than_text()]
            first_row += len(batch)
            if size == _FIRST_ROWS or not columns:
                break


def _written(cells: pl.Series) -> pl.Series:
    return _native(cells).cast(pl.String)


def _converted(convert: Converter, cells: pl.Series) -> pl.Series:
    """Only the distinct cells are converted."""
    coded = Coded.of(cells.alias(""))
    return Coded(convert(_written(coded.distinct)), coded.codes).cells()


def _native(cells: pl.Series) -> pl.Series:
    """With NaN as null, and times as a local clock showed them."""
    cells = cells.alias("")
    if cells.dtype == pl.Datetime:
        return cells.dt.replace_time_zone(None).dt.cast_time_unit("us")
    return cells.fill_nan(None) if cells.dtype.is_float() else cells
