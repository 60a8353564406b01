"""`where`: a SQL condition in which numbers and dates compare as such, however they are written.

sqlglot's tree shows what each column is compared with. Each use of a column then gets a typed
copy of it, and Polars evaluates the condition over those copies.
"""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl
import sqlglot
from sqlglot import exp

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.dates import parse_dates
from basketry.reading.names import clean, cleaned, is_text
from basketry.reading.numbers import NO_VALUE, decimal_mark, plain_numbers
from basketry.reading.phrases import first_line, quoted
from basketry.reading.tables import Table, exactly, parsing

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_COMPARISONS = (*_ORDERINGS, exp.EQ, exp.NEQ, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ)
_ARITHMETIC = (
    exp.Add,
    exp.Sub,
    exp.Mul,
    exp.Div,
    exp.Mod,
    exp.Neg,
    exp.Abs,
    exp.Round,
    exp.Floor,
    exp.Ceil,
)
_DATE_PARTS: dict[type, str] = {
    exp.Year: "year",
    exp.Month: "month",
    exp.Day: "day",
    exp.Quarter: "quarter",
    exp.Hour: "hour",
}
_TO_DATE = (exp.Date, exp.TsOrDsToDate)
_BARE_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b|\b\d\d?/\d\d?/\d{4}\b")


@dataclass(frozen=True)
class Condition:
    """`test` reads the `typed` columns, which are made from the table's `columns`."""

    columns: list[str]
    typed: dict[str, pl.Expr]
    test: pl.Expr


def condition(table: Table, options: Options) -> Condition:
    tree = _parse(options.where or "")
    for column in list(tree.find_all(exp.Column)):
        # As in SQLite and MySQL, "France" is text unless a column has that name.
        is_operand = isinstance(column.parent, exp.Predicate) and column.arg_key != "this"
        if is_operand and column.this.args.get("quoted") and table.find(column.name) is None:
            column.replace(exp.Literal.string(column.name))
    uses = [
        (use, table.resolve(".".join(part.name for part in use.parts), "where"))
        for use in tree.find_all(exp.Column)
    ]
    names = list(dict.fromkeys(name for _, name in uses))
    if not names:
        raise BasketryError(
            "`where` names no column. Put double quotes around a name with spaces. "
            f"{table.column_list()}"
        )
    columns = _Columns(table, options, table.scan(names))
    kinds = [_kind(use, name, columns) for use, name in uses]
    typed = {}
    for at, ((use, name), kind) in enumerate(zip(uses, kinds, strict=True)):
        typed[f"typed {at}"] = _retyped(
            use, f"typed {at}", columns.typed(name, kind), kind, columns
        )
    try:
        test = pl.sql_expr(tree.sql())
        trial = columns.frame.head(0).select(**typed).select(test).collect()
    except pl.exceptions.PolarsError as error:
        raise BasketryError(f"Cannot apply `where`: {first_line(error)}.") from None
    if trial.dtypes != [pl.Boolean]:
        raise BasketryError('`where` must be true or false for each line, as in "Quantity > 0".')
    return Condition(names, typed, test)


@dataclass
class _Columns:
    """The columns that a condition uses. Text is converted through its distinct values."""

    table: Table
    options: Options
    frame: pl.LazyFrame
    _distinct: dict[str, pl.Series] = field(default_factory=dict)

    def dtype(self, name: str) -> pl.DataType:
        return self.frame.collect_schema()[name]

    def texts(self, name: str) -> pl.Series:
        """The distinct cells that are not blank."""
        if name not in self._distinct:
            with parsing([self.table]):
                cells = (
                    self.frame.select(exactly(name).cast(pl.String).unique()).collect().to_series()
                )
            self._distinct[name] = cells.filter(~clean(cells).is_in(NO_VALUE)).sort()
        return self._distinct[name]

    def numbers(self, name: str) -> pl.Series:
        texts = self.texts(name)
        mark = decimal_mark([texts], given=self.options.decimal, assumed=self.table.assumed_mark)
        plain = plain_numbers(texts.str.strip_suffix("%"), mark)
        whole = plain.cast(pl.Int64, strict=False)
        if texts.str.ends_with("%").any():
            return plain.cast(pl.Float64) / (1 + 99 * texts.str.ends_with("%").cast(pl.Int8))
        is_long = whole.null_count() == plain.null_count() and (whole.abs() > 2**53).any()
        return whole if is_long else plain.cast(pl.Float64)

    def dates(self, name: str) -> pl.Series:
        return parse_dates(self.texts(name), self.options.date_order, f"the column {quoted(name)}")

    def natural_kind(self, name: str) -> str:
        """What most of a column's cells are."""
        dtype = self.dtype(name)
        if not is_text(dtype):
            return (
                "date"
                if dtype in (pl.Date, pl.Datetime)
                else "number"
                if dtype.is_numeric()
                else "other"
            )
        texts = self.texts(name)
        for kind, parsed in (
            ("number", plain_numbers(texts, ".").fill_null(plain_numbers(texts, ","))),
            ("date", parse_dates(texts, "dmy", "").fill_null(parse_dates(texts, "mdy", ""))),
        ):
            if 2 * parsed.null_count() < len(parsed):
                return kind
        return "text"

    def typed(self, name: str, kind: str) -> pl.Expr:
        column, dtype = exactly(name), self.dtype(name)
        if kind == "text":
            return cleaned(column.cast(pl.String), pl.String())
        if kind == "date" and dtype in (pl.Date, pl.Datetime):
            return column.cast(
                pl.Datetime("us", getattr(dtype, "time_zone", None))
            ).dt.replace_time_zone(None)
        if kind == "other" or (kind != "date" and not is_text(dtype)):
            return _as_printed(column, dtype)
        if kind == "flag":
            return (
                column.cast(pl.String)
                .str.strip_chars()
                .str.to_lowercase()
                .is_in(["true", "1", "yes", "y", "t"])
            )
        texts, parsed = self.texts(name), self.dates(name) if kind == "date" else self.numbers(name)
        if parsed.null_count() and kind != "code":
            wrong = texts.filter(parsed.is_null())[0]
            with parsing([self.table]):
                row = (
                    self.frame.select((column.cast(pl.String) == wrong).arg_max()).collect().item()
                )
            raise BasketryError(
                f"`where` compares {quoted(name)} as a {kind}, but it has {quoted(wrong)} on "
                f"{self.table.place(row)}."
            )
        if kind == "code":
            # A code such as C536379 equals no number, and so differs from each.
            parsed = parsed.fill_null(float("nan") if parsed.dtype.is_float() else -(2**63))
        return column.cast(pl.String).replace_strict(
            texts, parsed, default=None, return_dtype=parsed.dtype
        )


def _parse(text: str) -> exp.Expr:
    if bare := _BARE_DATE.search(re.sub(r"'[^']*'|\"[^\"]*\"", "", text)):
        raise BasketryError(f"In `where`, put single quotes around the date: '{bare[0]}'.")
    try:
        tree = sqlglot.parse_one(text, read="sqlite", into=exp.Condition)
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        near = getattr(error, "errors", None) and error.errors[0].get("highlight")  # type: ignore[union-attr]
        raise BasketryError(
            f"`where` is not a SQL condition{f' (near {quoted(near)})' if near else ''}. Put "
            "single quotes around text, and double quotes around a column's name if it has spaces."
        ) from None
    if tree.find(exp.Query, exp.AggFunc, exp.Window):
        raise BasketryError("`where` tests one line at a time, with no subquery or aggregate.")
    return exp.Paren(this=tree)


def _outer(use: exp.Expr) -> exp.Expr:
    """The use with any brackets and any cast to a date around it."""
    while isinstance(use.parent, (exp.Paren, *_TO_DATE)) or _is_date_cast(use.parent):
        use = use.parent  # type: ignore[assignment]
    return use


def _is_date_cast(node: Any) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES)


def _operands(use: exp.Expr) -> list[exp.Expr]:
    """What a use of a column is compared with."""
    outer = _outer(use)
    if not isinstance(outer.parent, _COMPARISONS):
        return []
    return [other for other in outer.parent.iter_expressions() if other is not outer]


def _text_of(operand: exp.Expr) -> str | None:
    while isinstance(operand, (exp.Paren, *_TO_DATE)) or _is_date_cast(operand):
        operand = operand.this
    return operand.name if operand.is_string else None


def _kind(use: exp.Column, name: str, columns: _Columns) -> str:
    """How one use of a column is read: as "text", "number", "code", "date", "flag" or "other"."""
    outer = _outer(use)
    parent, operands = outer.parent, _operands(use)
    if isinstance(parent, (*_DATE_PARTS, exp.Extract)) or outer.find(*_TO_DATE, exp.Cast):
        return "date"
    if isinstance(parent, _ARITHMETIC) or (
        isinstance(parent, exp.Cast) and parent.to.is_type(*exp.DataType.NUMERIC_TYPES)
    ):
        return "number"
    if (
        parent is None
        or isinstance(parent, exp.Connector | exp.Not)
        or (
            isinstance(parent, exp.Predicate)
            and any(isinstance(other, exp.Boolean) for other in parent.iter_expressions())
        )
    ):
        return "flag"
    if not operands:
        return "other" if columns.dtype(name).is_nested() else "text"
    is_ordering = isinstance(parent, _ORDERINGS)
    texts = pl.Series([_text_of(operand) for operand in operands], dtype=pl.String)
    if texts.null_count():
        natural = columns.natural_kind(name)
        if any(operand.is_number for operand in operands):
            if natural == "date":
                raise BasketryError(
                    f"`where` must compare {quoted(name)} with a date, such as '2011-10-01'."
                )
            return "number" if is_ordering else "code"
        return natural
    is_date = parse_dates(texts, "dmy", "").fill_null(parse_dates(texts, "mdy", "")).is_not_null()
    is_number = texts.cast(pl.Float64, strict=False).is_not_null().all()
    if is_date.all() and not is_number:
        return "date" if is_ordering or columns.natural_kind(name) != "text" else "text"
    if is_ordering or not is_text(columns.dtype(name)):
        natural = columns.natural_kind(name)
        if natural == "date" and not is_date.all():
            raise BasketryError(
                f"`where` compares {quoted(name)} with {quoted(texts.filter(~is_date)[0])}, "
                "which is not a whole date such as '2011-10-01'."
            )
        if natural == "date" or (natural == "number" and is_number):
            return natural
    return "text"


def _retyped(use: exp.Column, alias: str, typed: pl.Expr, kind: str, columns: _Columns) -> pl.Expr:
    """Point a use at its typed column, and give the texts that it meets the same type."""
    outer, operands = _outer(use), _operands(use)
    texts = [(operand, text) for operand in operands if (text := _text_of(operand)) is not None]
    if kind == "date":
        moments = parse_dates(
            pl.Series([text for _, text in texts], dtype=pl.String),
            columns.options.date_order,
            "`where`",
        )
        for (operand, text), moment in zip(texts, moments, strict=True):
            if moment is None:
                raise BasketryError(f"`where` has a date that does not exist: {quoted(text)}.")
            operand.replace(_timestamp(moment))
        # A date with no time stands for its whole day.
        if outer.find(*_TO_DATE) or (texts and not any(":" in text for _, text in texts)):
            typed = typed.dt.truncate("1d")
        if part := _DATE_PARTS.get(type(outer.parent)):
            outer, typed = outer.parent, getattr(typed.dt, part)()  # type: ignore[assignment]
        outer.replace(exp.column(alias, quoted=True))
        return typed
    for operand, text in texts:
        if kind == "number":
            if (number := pl.Series([text]).cast(pl.Float64, strict=False)[0]) is None:
                raise BasketryError(f"`where` compares a number with the text {quoted(text)}.")
            operand.replace(exp.Literal.number(number))
        elif kind == "text":
            operand.replace(exp.Literal.string(clean(pl.Series([text])).fill_null("")[0]))
    use.replace(exp.column(alias, quoted=True))
    # SQL's null would equal nothing, so Note = '' would miss every blank cell.
    return (
        typed.fill_null("")
        if kind == "text" and any(not text.strip() for _, text in texts)
        else typed
    )


def _timestamp(moment: datetime) -> exp.Expr:
    return exp.cast(exp.Literal.string(moment.isoformat(timespec="microseconds")), "timestamp")


def _as_printed(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Float32:
        column = column.cast(pl.String).cast(pl.Float64)
    if dtype.is_float():
        return column.fill_nan(None)
    return column.cast(pl.Float64) if dtype.is_decimal() else column
