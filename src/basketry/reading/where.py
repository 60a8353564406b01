"""`where` and `split`: SQL over one line at a time, which DuckDB evaluates on typed columns.

A column stands for its type. Only where DuckDB would refuse that, as in `InvoiceNo LIKE '5%'`, does
it stand for another kind that fits its cells. A date with no time stands for its whole day.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

import basketry.reading.sql as sql
from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.column_types import Column, Converter, Kind, survey
from basketry.reading.dates import parse_dates, times_in
from basketry.reading.names import NO_VALUE, clean
from basketry.reading.phrases import quoted
from basketry.reading.sql import Node, SqlError, children, descendants, literal, overwrite
from basketry.reading.tables import Table

_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`"""
_BARE_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b|\b\d\d?/\d\d?/\d{4}\b")
_ORDERINGS = ("COMPARE_LESS", "COMPARE_GREATER", "COMPARE_BETWEEN")
_NULL_TESTS = ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL")
_NOT_OF_ONE_LINE = ("SUBQUERY", "WINDOW", "STAR", "PARAMETER", "POSITIONAL_REFERENCE")
_NUMERIC = re.compile("U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?$|DECIMAL|DOUBLE|FLOAT")
_BY_VALUE = "coalesce(CAST(TRY_CAST({0} AS DECIMAL(38, 12)) AS VARCHAR), {0})"
_OTHER_KINDS: tuple[Kind, ...] = ("text", "number", "date", "time", "flag")


@dataclass(frozen=True)
class Sql:
    """`evaluate` takes cells of `columns` as they were written, in any thread. For `where` it gives
    flags without nulls."""

    columns: list[str]
    evaluate: Callable[[pl.DataFrame], pl.Series]


def columns_of(text: str, option: str, table: Table) -> list[str]:
    """The columns that the SQL of an option names. No row is read."""
    plain = _plain_column(text, option, table)
    return [plain] if plain else _Parsed(text, option, table).columns


def prepare(text: str, option: str, table: Table, options: Options) -> Sql:
    """Settle the types of the columns that the SQL of an option names, for the whole table."""
    if name := _plain_column(text, option, table):
        column = Column.several(table, [name], options)[name]
        convert = column.converter("text" if column.is_textual else column.kind, option, True)
        return Sql([name], lambda frame: convert(frame[name]))
    parsed = _Parsed(text, option, table)
    with parsed.explaining():
        query, converters = _Binder(parsed, options).bound()

    def evaluate(frame: pl.DataFrame) -> pl.Series:
        typed = [convert(frame[name]).alias(alias) for alias, (name, convert) in converters.items()]
        with parsed.explaining():
            return sql.evaluate(query, pl.DataFrame(typed)).to_series().alias(option)

    return Sql(parsed.columns, evaluate)


def _plain_column(text: str, option: str, table: Table) -> str | None:
    names = (name for name in (text, text.strip().strip('"')) if table.find(name))
    return (
        next((table.resolve(name, option) for name in names), None) if option == "split" else None
    )


class _Parsed:
    """An option's syntax tree. `uses` has the column of each node that names one, by its `id`."""

    def __init__(self, text: str, option: str, table: Table) -> None:
        self.option, self.table = option, table
        self.text = unicodedata.normalize("NFC", text)
        self.tree = self._parse()
        self.uses: dict[int, str] = {}
        # Names that are no column may be SQL's own, such as current_date.
        self._unknown: list[str] = []
        for node in descendants(self.tree):
            if node["class"] in _NOT_OF_ONE_LINE:
                raise self._not_one_line()
            if node["class"] == "COLUMN_REF":
                self._resolve(node)
        self.columns = list(dict.fromkeys(self.uses.values()))
        if not self.columns:
            self._refuse_unknown()
            raise BasketryError(
                f"`{option}` names no column. Put double quotes around a name with spaces. "
                f"{table.column_list()}"
            )

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except SqlError as error:
            self._refuse_unknown(str(error))
            if "aggregate" in str(error).lower() or "UNNEST" in str(error):
                raise self._not_one_line() from None
            raise BasketryError(f"Cannot apply `{self.option}`: {error}.") from None

    def _parse(self) -> Node:
        if bare := _BARE_DATE.search(re.sub(_QUOTED, "", self.text)):
            raise BasketryError(
                f"In `{self.option}`, put single quotes around the date: '{bare[0]}'."
            )

        def requoted(names_too: bool) -> str:
            """Backticks as in Spark. A column may have the name of a keyword, such as Order."""

            def one(match: re.Match[str]) -> str:
                is_name = names_too and match[0].isalpha() and self.table.find(match[0])
                return f'"{match[0].strip("`")}"' if match[0][0] == "`" or is_name else match[0]

            return re.sub(rf"{_QUOTED}|\w+\(?", one, self.text)

        for names_too in True, False:
            try:
                return sql.parse(requoted(not names_too))[0]
            except (SqlError, RecursionError) as error:
                reason = error
        raise BasketryError(
            f"`{self.option}` is not valid SQL: {reason}. Put single quotes around text, and "
            f"double quotes around a column's name if it has spaces. {self.table.column_list()}"
        )

    def _resolve(self, node: Node) -> None:
        parts = node["column_names"]
        if self.table.find(name := ".".join(parts)):
            node["column_names"] = [name]
        elif not self.table.find(name := parts[0]):
            self._unknown.append(".".join(parts))
            return
        self.uses[id(node)] = self.table.resolve(name, self.option)

    def _refuse_unknown(self, reason: str | None = None) -> None:
        for name in self._unknown:
            if reason is None or f'"{name.partition(".")[0]}"' in reason:
                try:
                    self.table.resolve(name, self.option)
                except BasketryError as error:
                    hint = " Text takes single quotes." * bool(self.columns)
                    raise BasketryError(f"{error}{hint}") from None

    def _not_one_line(self) -> BasketryError:
        return BasketryError(
            f"`{self.option}` takes one line at a time, with no subquery or aggregate."
        )


class _Binder:
    """Points each use of a column at a typed copy of it, from the inside of the tree outwards."""

    def __init__(self, parsed: _Parsed, options: Options) -> None:
        self._parsed, self._options = parsed, options
        self._columns = Column.several(parsed.table, parsed.columns, options)
        self._converters: dict[str, tuple[str, Converter]] = {}
        # DuckDB is asked what it accepts on one row of nulls, which has every typed copy.
        self._dtypes: dict[str, pl.DataType] = {"nothing": pl.Boolean()}

    def bound(self) -> tuple[str, dict[str, tuple[str, Converter]]]:
        """The SQL to evaluate, and for each of its columns the table's and how to convert that."""
        tree, option = self._parsed.tree, self._parsed.option
        nodes = list(descendants(tree))
        typed = (
            use for node in nodes if node["type"] not in _NULL_TESTS for use in self._uses(node)
        )
        survey([*{column: None for _, column in typed if column.is_textual}])
        for node in nodes:
            if node["type"].startswith("COMPARE_"):
                self._compare(node)
            elif node["type"] in _NULL_TESTS:
                for use, column in self._uses(node):
                    self._bind(use, column, "text" if column.is_textual else column.kind)
            else:
                self._bind_as_accepted(node, _OTHER_KINDS)
        if id(tree) in self._parsed.uses:
            (column,) = self._columns.values()
            is_flag = option == "where" and column.fits("flag")
            self._bind(tree, column, "flag" if is_flag else column.kind)
        ((dtype, _),), query = self._describe([tree]), sql.render(tree)
        sql.check_for_each_row(query, self._row())
        if option != "where":
            is_plain = _NUMERIC.match(dtype) and "HUGE" not in dtype
            return query if is_plain else f"CAST({query} AS VARCHAR)", self._converters
        if dtype != "BOOLEAN" and not _NUMERIC.match(dtype):
            raise BasketryError(
                '`where` must be true or false for each line, as in "Quantity > 0".'
            )
        return f"coalesce(CAST({query} AS BOOLEAN), false)", self._converters

    def _uses(self, node: Node) -> list[tuple[Node, Column]]:
        names = self._parsed.uses
        return [(use, self._columns[names[id(use)]]) for use in children(node) if id(use) in names]

    def _point(self, use: Node, column: Column, kind: Kind, as_written: bool = False) -> str:
        # DuckDB ignores the case of names, and a user's name must never be taken for SQL.
        alias = f"{kind}{' as written' * as_written} {self._parsed.columns.index(column.name)}"
        use["column_names"][0], self._dtypes[alias] = alias, column.dtype(kind)
        return alias

    def _bind(self, use: Node, column: Column, kind: Kind, as_written: bool = False) -> None:
        table = self._parsed.table
        as_written |= column.name in map(table.find, self._options.item)
        convert = column.converter(kind, self._parsed.option, as_written)
        self._converters[self._point(use, column, kind, as_written)] = column.name, convert
        del self._parsed.uses[id(use)]

    def _bind_as_accepted(self, node: Node, others: Sequence[Kind]) -> None:
        """Give the columns directly within a node their types, or else a kind that DuckDB takes."""
        uses = self._uses(node)
        own = [column.kind for _, column in uses]

        def is_accepted(kinds: Sequence[Kind]) -> bool:
            for (use, column), kind in zip(uses, kinds, strict=True):
                self._point(use, column, kind)
            try:
                self._describe([node])
            except SqlError:
                return False
            # Text that does not fit is taken too, so that the error can name the cell.
            pairs = zip(uses, kinds, strict=True)
            return all(column.kind == "text" or column.fits(kind) for (_, column), kind in pairs)

        choices: list[list[Kind]] = [own, *([kind] * len(uses) for kind in others)] if uses else []
        chosen = next((kinds for kinds in choices if is_accepted(kinds)), own)
        for (use, column), kind in zip(uses, chosen, strict=True):
            self._bind(use, column, kind)

    def _compare(self, node: Node) -> None:
        """Bind a comparison, BETWEEN or IN, and spell its constants as DuckDB needs them."""
        is_ordering = node["type"].startswith(_ORDERINGS)
        operands, uses = list(children(node)), self._uses(node)
        if not is_ordering:
            self._unquote_text(operands[1:])
        constants = [own for own in operands if _is_constant(own)]
        variables = [own for own in operands if not _is_constant(own)]
        if len(variables) == 1 and uses:
            self._bind_beside(*uses[0], constants, is_ordering)
        elif not is_ordering and any(column.kind == "text" for _, column in uses) and uses[1:]:
            for use, column in uses:
                self._bind(use, column, "text")
        else:
            self._bind_as_accepted(node, _OTHER_KINDS[is_ordering:])
        if constants and variables:
            self._spell_dates(node, variables[0], constants)

    def _unquote_text(self, operands: Sequence[Node]) -> None:
        """As in SQLite and MySQL, "France" is text unless a column has that name."""
        for own in operands:
            is_unknown = own["class"] == "COLUMN_REF" and id(own) not in self._parsed.uses
            if is_unknown and f'"{(name := own["column_names"][0])}"' in self._parsed.text:
                self._replace([own], [literal(name)])

    def _bind_beside(
        self, use: Node, column: Column, constants: list[Node], is_ordering: bool
    ) -> None:
        """Bind a column that is compared with constants."""
        described = self._describe(constants)
        values = pl.Series([value for _, value in described], dtype=pl.String)
        dtypes = {dtype for dtype, value in described if value is not None}
        texts = clean(values).fill_null("").zip_with(values.is_not_null(), values)
        names_blank = not is_ordering and texts.is_in(NO_VALUE).any()
        kind = column.kind
        if kind == "other" or not dtypes:
            return self._bind(use, column, kind)
        if names_blank:
            kind = "text"
        elif any(map(_NUMERIC.match, dtypes)):
            if kind == "date":
                raise BasketryError(
                    f"`{self._parsed.option}` must compare {quoted(column.name)} with a date, "
                    "such as '2011-10-01'."
                )
            if kind == "text":
                others: tuple[Kind, ...] = ("number", "flag")
                kind = next(filter(column.fits, others), "number" if is_ordering else "text")
        elif kind in ("text", "number") and _are_dates(values.drop_nulls()):
            kind = "date" if is_ordering or column.starts_as("date") else "text"
        elif kind in ("number", "flag") and not is_ordering:
            name = self._point(use, column, kind)
            try:
                sql.evaluate(f'"{name}" IN ({sql.render(*constants)})', self._row())
            except SqlError:
                kind = "text"
        self._bind(use, column, kind, names_blank and (texts.is_in(NO_VALUE) & (texts != "")).any())
        if kind == "text":
            self._spell_texts(use, constants, texts, values, any(map(_NUMERIC.match, dtypes)))
        return None

    def _spell_texts(
        self, use: Node, constants: list[Node], texts: pl.Series, values: pl.Series, by_value: bool
    ) -> None:
        if by_value or not texts.equals(values):
            self._replace(constants, ["NULL" if own is None else literal(own) for own in texts])
        if "" in texts:
            # SQL's null equals nothing, so Note = '' would miss every blank cell.
            self._replace([use], [f"coalesce({sql.render(use)}, '')"])
        if by_value:
            # Among cells such as 0.00 and free, the number 0 finds the one and passes the other.
            spelled = map(sql.render, sides := [use, *constants])
            self._replace(sides, [_BY_VALUE.format(own) for own in spelled])

    def _spell_dates(self, node: Node, subject: Node, constants: list[Node]) -> None:
        try:
            ((dtype, _),) = self._describe([subject])
        except SqlError:
            # It names a variable of a lambda, or else its error comes again for the whole.
            return
        if not dtype.startswith(("DATE", "TIME")):
            return
        is_day, is_time = [], not dtype.startswith(("DATE", "TIMESTAMP"))
        for constant, (own, value) in zip(constants, self._describe(constants), strict=True):
            is_day.append(own == "DATE" or (own == "VARCHAR" and ":" not in (value or ":")))
            if own == "VARCHAR" and value is not None:
                self._replace([constant], [literal(self._in_iso_form(value, is_time))])
        if not (dtype.startswith("TIMESTAMP") and any(is_day)):
            return
        first, *others = (sql.render(own) for own in children(node))
        if all(is_day) and len(constants) == len(others):
            self._replace([subject], [f"CAST({sql.render(subject)} AS DATE)"])
            return
        # Days stand beside times, so each gets a comparison of its own.
        if node["class"] == "BETWEEN":
            apart = f"{first} >= {others[0]} AND {first} <= {others[1]}"
        else:
            apart = " OR ".join(f"{first} = {other}" for other in others)
        self._replace([node], [f"NOT ({apart})" if node["type"] == "COMPARE_NOT_IN" else apart])
        for part in [part for part in descendants(node) if part["class"] == "COMPARISON"]:
            self._compare(part)

    def _in_iso_form(self, text: str, is_time: bool) -> str:
        option, texts = f"`{self._parsed.option}`", pl.Series([text])
        (value,) = (
            times_in(texts) if is_time else parse_dates(texts, self._options.date_order, option)
        )
        if value is None:
            such = "time such as '14:30'" if is_time else "whole date such as '2011-10-01'"
            raise BasketryError(f"{option} has {quoted(text)}, which is not a {such}.")
        return str(value if ":" in text else value.date())

    def _replace(self, nodes: Sequence[Node], expressions: Sequence[str]) -> None:
        for node, new in zip(nodes, sql.parse(*expressions), strict=True):
            overwrite(node, new)

    def _row(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self._dtypes).clear(1)

    def _describe(self, nodes: Sequence[Node]) -> list[tuple[str, str | None]]:
        return sql.describe(nodes, self._row())


def _is_constant(node: Node) -> bool:
    names = (own["column_names"][0] for own in descendants(node) if own["class"] == "COLUMN_REF")
    return all(name.lower() in ("current_date", "current_timestamp") for name in names)


def _are_dates(texts: pl.Series) -> bool:
    either = parse_dates(texts, "dmy", "").fill_null(parse_dates(texts, "mdy", ""))
    return not either.has_nulls() and texts.cast(pl.Float64, strict=False).has_nulls()
