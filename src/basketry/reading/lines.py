"""The layout `lines`: one row for each item of a basket."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints, offsets_of
from basketry.engine.threads import in_threads
from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.assembly import Describer, Draft, describer
from basketry.reading.names import Coded, clean, commonest, identify, is_text, recoded
from basketry.reading.netting import Lines, group
from basketry.reading.numbers import NO_VALUE, check_one_currency, decimal_mark, parse_column
from basketry.reading.phrases import counted, left_out_note, quoted
from basketry.reading.tables import ROW, SURPLUS, TOTAL, Table, exactly, folded, parsing
from basketry.reading.units import Decimals, in_own_unit

NUMBER_ROLES = ("quantity", "price", "value")

_FOOTER_LINES = 5
_BATCH_LINES = 1 << 18
_QUANTITY_NAME = re.compile(r"\b(quantity|qty|units)\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class OrderLines:
    """The lines of some tables, not yet read, with cells as they were written.

    `frame` has a column for each role in `names` ("basket_0", "item", "price" and so on), and
    `table` and `row`, which say where a line stands. `names` gives each role's own column name.
    """

    frame: pl.LazyFrame
    names: Mapping[str, str]
    tables: Sequence[Table]
    options: Options

    @property
    def basket_roles(self) -> list[str]:
        return [role for role in self.names if role.startswith("basket_")]

    def raw(self, part: pl.DataFrame) -> "RawLines":
        """Any part of `frame`, once collected."""
        if len(rows := part["surplus"].arg_true()):
            raise self.tables[part["table"][rows[0]]].too_many_fields(part["row"][rows[0]])

        def column(role: str) -> Coded | pl.Series:
            cells = part[role].alias(self.names[role])
            return cells if role in NUMBER_ROLES and not is_text(cells.dtype) else Coded.of(cells)

        columns = in_threads(column, self.names, self.options.threads)
        tables, numbers = part["table"], part["row"]
        return RawLines(
            dict(zip(self.names, columns, strict=True)),
            lambda at: self.tables[tables[at]].place(numbers[at]),
        )

    def read_all(self) -> "RawLines":
        """Text is coded a batch at a time, so that it is never all in memory."""
        with parsing(self.tables):
            parts = [self.raw(part) for part in self.frame.collect_batches(chunk_size=_BATCH_LINES)]
            return RawLines.join(parts) if parts else self.raw(self.frame.clear().collect())

    def decimal_mark(self, distinct_texts: Sequence[pl.Series]) -> str:
        assumed = "." if all(table.assumed_mark for table in self.tables) else None
        return decimal_mark(distinct_texts, given=self.options.decimal, assumed=assumed)


@dataclass(frozen=True, eq=False)
class RawLines:
    """Each role's cells as they were written, and where a line stands. Text is coded."""

    columns: Mapping[str, Coded | pl.Series]
    place: Callable[[int], str]

    @staticmethod
    def join(parts: Sequence["RawLines"]) -> "RawLines":
        if len(parts) == 1:
            return parts[0]
        starts = offsets_of(np.array([len(part) for part in parts]))
        places = [part.place for part in parts]

        def column(role: str) -> Coded | pl.Series:
            cells: list[Any] = [part.columns[role] for part in parts]
            return Coded.join(cells) if isinstance(cells[0], Coded) else pl.concat(cells)

        def place(line: int) -> str:
            part = int(np.searchsorted(starts, line, side="right")) - 1
            return places[part](line - int(starts[part]))

        return RawLines({role: column(role) for role in parts[0].columns}, place)

    def __len__(self) -> int:
        return len(self.columns["item"])


@dataclass(frozen=True, eq=False)
class CleanLines:
    """Lines that have a basket, an item and their numbers. `columns` hold clean names.

    `left_out` gives, for each reason, the number of lines and the place of the first.
    """

    columns: Mapping[str, Coded]
    numbers: Mapping[str, Decimals]
    left_out: Mapping[str, tuple[int, str]]

    @property
    def factors(self) -> list[Decimals]:
        """The columns whose product is a line's value. With none, a line is worth 1."""
        roles = ["value"] if "value" in self.numbers else ["quantity", "price"]
        return [self.numbers[role] for role in roles if role in self.numbers]


def select_lines(tables: Sequence[Table], options: Options) -> OrderLines:
    """Give the columns of each table their roles, and apply `where`."""
    frames = []
    for number, table in enumerate(tables):
        names = _column_names(table, options)
        frame = numbered_rows(table, list(dict.fromkeys(names.values())), options)
        columns = [
            exactly(name).cast(pl.String).alias(role)
            if table.is_typed_by_hand and role not in NUMBER_ROLES
            else exactly(name).alias(role)
            for role, name in names.items()
        ]
        surplus = pl.col(SURPLUS) if table.separator else pl.lit(False)
        place = {"table": pl.lit(number, pl.UInt32), "row": pl.col(ROW), "surplus": surplus}
        frames.append(frame.select(*columns, **place))
    frame = pl.concat(frames, how="vertical_relaxed")
    return OrderLines(frame, _column_names(tables[0], options), tables, options)


def _column_names(table: Table, options: Options) -> dict[str, str]:
    keys = {
        f"basket_{at}": table.resolve(column, "basket") for at, column in enumerate(options.basket)
    }
    others = {role: table.resolve(column, role) for role, column in options.columns.items()}
    for role in "customer", "split":
        if (column := getattr(options, role)) is not None:
            others[role] = table.resolve(column, role)
    if others["item"] in keys.values():
        raise BasketryError(f"`basket` and `item` both name the column {quoted(others['item'])}.")
    return keys | others


def numbered_rows(table: Table, columns: Sequence[str], options: Options) -> pl.LazyFrame:
    """Some columns of the rows that meet `where`, beside their row numbers."""
    if options.where is None:
        return table.scan(columns).with_row_index(ROW)
    from basketry.reading.where import condition

    wanted = condition(table, options)
    frame = table.scan(list(dict.fromkeys([*columns, *wanted.columns]))).with_row_index(ROW)
    # A line with too many fields stays, to be reported: its cells are not what they seem.
    test = wanted.test | pl.col(SURPLUS) if table.separator else wanted.test
    return frame.with_columns(**wanted.typed).filter(test).drop(wanted.typed)


def clean_lines(source: OrderLines, lines: RawLines, mark: str | None = None) -> CleanLines:
    """Clean the names and parse the numbers. Parts of one source need their common `mark`."""
    coded = {role: cells for role, cells in lines.columns.items() if isinstance(cells, Coded)}
    texts = {role: coded.pop(role).distinct for role in NUMBER_ROLES if role in coded}
    columns = {role: Coded(clean(column.distinct), column.codes) for role, column in coded.items()}
    mark = mark or source.decimal_mark(list(texts.values()))
    roles = [role for role in NUMBER_ROLES if role in source.names]
    outcomes = in_threads(
        lambda role: parse_column(lines.columns[role], mark), roles, source.options.threads
    )
    parsed = dict(zip(roles, outcomes, strict=True))
    faults = {
        "that repeat the header": _repeated_headers(source, columns),
        "with no basket": np.unique(
            np.concatenate([_blank(columns[role], NO_VALUE) for role in source.basket_roles])
        ),
        "of totals": _totals(source, columns["basket_0"]),
        "with no item": _blank(columns["item"]),
        **{f"with no {role}": column.blank for role, column in parsed.items()},
    }
    is_kept = np.ones(len(lines), bool)
    if len(faults["with no basket"]) and source.tables[0].is_typed_by_hand:
        is_kept[_empty_rows(lines, faults["with no basket"])] = False
    left_out = {}
    for reason, at in faults.items():
        if len(at := at[is_kept[at]]):
            left_out[reason] = (len(at), lines.place(int(at[0])))
            is_kept[at] = False
    for role, column in parsed.items():
        if len(wrong := column.wrong[is_kept[column.wrong]]):
            raise BasketryError(
                f"The column {quoted(source.names[role])} must hold numbers, but has "
                f"{quoted(lines.columns[role][int(wrong[0])])} on {lines.place(int(wrong[0]))}."
            )
        if role in texts:
            check_one_currency(texts[role], source.names[role])
    numbers = {role: column.numbers for role, column in parsed.items()}
    if not is_kept.all():
        kept = np.flatnonzero(is_kept)
        columns = {role: column.take(kept) for role, column in columns.items()}
        numbers = {role: column.take(kept) for role, column in numbers.items()}
    return CleanLines(columns, numbers, left_out)


def _totals(source: OrderLines, baskets: Coded) -> Ints:
    """A line at the foot of a file whose basket is called Total, and has no other line."""
    if not source.tables[0].is_typed_by_hand:
        return np.empty(0, np.int64)
    last = np.arange(max(len(baskets) - _FOOTER_LINES, 0), len(baskets))
    is_total = baskets.distinct.gather(baskets.codes[last]).str.contains(TOTAL).fill_null(False)
    found = last[is_total.to_numpy()]
    return found[baskets.occurrences()[baskets.codes[found]] == 1] if len(found) else found


def group_lines(
    lines: CleanLines, source: OrderLines, values: Ints | None, quantities: Ints | None
) -> tuple[Lines, pl.DataFrame]:
    """The lines in the order of their baskets, and the baskets' ids."""
    keys = [lines.columns[role] for role in source.basket_roles]
    offsets, order = group(*_basket_codes(keys))
    columns = [lines.columns["item"].codes, values, quantities]
    first_lines = offsets[:-1]
    if order is not None:
        columns = [None if column is None else column.take(order) for column in columns]
        first_lines = order[first_lines]
    ids = {
        source.names[role]: key.distinct.gather(key.codes[first_lines])
        for role, key in zip(source.basket_roles, keys, strict=True)
    }
    return Lines(offsets, *columns), pl.DataFrame(ids)  # type: ignore[arg-type]


def line_notes(source: OrderLines, left_out: Mapping[str, tuple[int, str]]) -> list[str]:
    notes = [left_out_note(n, reason, place) for reason, (n, place) in left_out.items()]
    unused = (name for name in source.tables[0].columns if name not in source.names.values())
    likely = next((name for name in unused if _QUANTITY_NAME.search(name.replace("_", " "))), None)
    if likely and "quantity" not in source.names:
        notes.append(
            f"The column {quoted(likely)} was not used, so any returns count as purchases. "
            "To use it, give it as `quantity`."
        )
    return notes


def read_lines(tables: Sequence[Table], options: Options) -> Draft:
    source = select_lines(tables, options)
    raw = source.read_all()
    lines = clean_lines(source, raw)
    notes = line_notes(source, lines.left_out)
    if options.where is not None:
        notes.insert(0, f"`where` kept {counted(len(raw), 'line')}.")
    del raw
    values, quantities, decimals = None, None, 0
    if lines.factors:
        values, decimals, rounding = in_own_unit(lines.factors, 1 + ("category" in source.names))
        notes += rounding
    if "quantity" in lines.numbers:
        quantities = in_own_unit([lines.numbers["quantity"]])[0]
    grouped, ids = group_lines(lines, source, values, quantities)
    items, labels, categories = (lines.columns.get(role) for role in ("item", "label", "category"))
    assert items is not None
    is_text_alone = len(ids) == len(items) and items.distinct.dtype == pl.String
    if is_text_alone and items.distinct.str.contains("[,;|]").any():
        notes.append("Each basket has one line. If `item` holds lists, give `layout` baskets.")
    return Draft(
        [items.distinct],
        [grouped],
        decimals,
        ids,
        notes,
        labels=None if labels is None else describer(items.codes, labels),
        categories=None
        if categories is None
        else categoriser(items.codes, categories, source, notes),
        is_clean=True,
        customers=_first_cells(lines, source, "customer"),
        groups=_first_cells(lines, source, "split"),
    )


def _first_cells(lines: CleanLines, source: OrderLines, role: str) -> pl.Series | None:
    if role not in lines.columns:
        return None
    offsets, order = group(*_basket_codes([lines.columns[key] for key in source.basket_roles]))
    first_lines = offsets[:-1] if order is None else order[offsets[:-1]]
    return lines.columns[role].distinct.gather(lines.columns[role].codes[first_lines])


def categoriser(items: Ids, column: Coded, source: OrderLines, notes: list[str]) -> Describer:
    if source.options.ignore_case:
        known = identify(column.distinct, column.occurrences)
        column = replace(column, distinct=known.items.extend_constant(None, 1).gather(known.ids))

    def describe(ids: Ids, n_items: int) -> pl.Series:
        categories, varies = commonest(recoded(items, ids), n_items, column)
        if varies.any():
            notes.append(
                f"Gave {counted(varies.sum(), 'item')} with several categories the commonest one."
            )
        return f"{source.names['category']}=" + categories

    return describe


def _basket_codes(keys: Sequence[Coded]) -> tuple[Ids, int]:
    codes, n_codes = None, 0
    for key in keys:
        part, size = key.codes, len(key.distinct)
        if key.distinct.n_unique() < size:
            # Cleaning has made some names equal.
            part = recoded(part, np.maximum(identify(key.distinct).ids, 0))
        if codes is not None:
            pairs = Coded.of(pl.Series(codes.astype(np.int64) * size + part))
            part, size = pairs.codes, len(pairs.distinct)
        codes, n_codes = part, size
    assert codes is not None
    return codes, n_codes


def _blank(column: Coded, markers: Sequence[str] = ()) -> Ints:
    flags = column.distinct.is_null()
    if markers and column.distinct.dtype == pl.String:
        flags |= column.distinct.is_in(markers)
    return column.lines_with(flags.to_numpy())


def _empty_rows(lines: RawLines, rows: Ints) -> Ints:
    for cells in lines.columns.values():
        texts = (
            cells.distinct.gather(cells.codes[rows]) if isinstance(cells, Coded) else cells[rows]
        )
        rows = rows[
            (texts.cast(pl.String).str.strip_chars(" \t\r\x1a").fill_null("") == "").to_numpy()
        ]
    return rows


def _repeated_headers(source: OrderLines, columns: Mapping[str, Coded]) -> Ints:
    """Where files were joined end to end, their headers stand among the lines."""
    lines = []
    for role in "item", "basket_0":
        distinct = columns[role].distinct
        if distinct.dtype != pl.String or not source.tables[0].has_header:
            return np.empty(0, np.int64)
        flags = distinct.str.to_lowercase() == folded(source.names[role])
        lines.append(columns[role].lines_with(flags.fill_null(False).to_numpy()))
        if not len(lines[-1]):
            return lines[-1]
    return np.intersect1d(lines[0], lines[1])
