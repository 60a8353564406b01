"""The layout `lines`, with a row for each item of a basket: how one batch of it is staged."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import polars as pl

from basketry.engine.arrays import Flags, Ints
from basketry.errors import BasketryError
from basketry.options.checks import Column
from basketry.options.table import Options
from basketry.reading.census import Census, Staged, coded_customers, tally
from basketry.reading.names import Cells, Coded, clean, clean_or_null, single_values
from basketry.reading.numbers import Parsed, parse_column
from basketry.reading.phrases import counted, left_out_note, quoted
from basketry.reading.products import Products
from basketry.reading.tables import TOTAL, Table, folded
from basketry.reading.units import Extent

FOOTER_LINES = 5
NUMBER_ROLES = ("quantity", "price", "value")

_HEADERS, _TOTALS = "with the header again", "of totals"
_REASONS = (
    _HEADERS,
    "with no basket",
    _TOTALS,
    *(f"with no {role}" for role in ("item", *NUMBER_ROLES)),
)
# For each option, the names of a column that is probably meant for it, and what is then lost.
_UNUSED = {
    "quantity": (r"\b(quantity|qty|units)\b", "any returns count as purchases"),
    "customer": (
        r"^(customer|cust|client|household|member|shopper|buyer|user|kunden?)"
        r"( ?(unique )?(id|no|nr|num|number|nummer|key|code|name|email))?\.?$",
        "one customer's habit can pass for a finding",
    ),
}


class Expression(Protocol):
    """`where` or `split`, ready for any batch."""

    @property
    def columns(self) -> Sequence[str]: ...

    def evaluate(self, frame: pl.DataFrame) -> pl.Series: ...


@dataclass(frozen=True, eq=False)
class Batch:
    """Some lines as they were written, with their clean `items`. The `strays` are no lines, for
    the reasons given, and are blank in `cells`."""

    cells: Cells
    items: Coded
    strays: Mapping[str, Ints]
    place: Callable[[int], str]

    def only(self, is_kept: Flags) -> Batch:
        rows, place = np.flatnonzero(is_kept), self.place
        columns = self.cells.take(rows).columns.items()
        cells = {name: own.compacted() if isinstance(own, Coded) else own for name, own in columns}
        return Batch(Cells(cells), self.items.take(rows), {}, lambda at: place(int(rows[at])))


@dataclass(frozen=True, eq=False)
class LineReader:
    """Which column is which. The cells of `mined` become the items: it is `item`, or a level of
    categories. `texts` has the column for "label" and for each level. `given` has, for each column
    of the lines, the option that names it and how. The others are the product table's."""

    keys: Sequence[str]
    item: str
    mined: str
    numbers: Mapping[str, str]
    texts: Mapping[str, str]
    customer: str | None
    given: Mapping[str, tuple[Column, str]]
    products: Products | None
    columns: Sequence[str]
    has_header: bool
    is_typed_by_hand: bool
    options: Options

    @staticmethod
    def of(table: Table, options: Options) -> LineReader:
        given: dict[str, tuple[Column, str]] = {}
        products = None

        def resolve(column: Column, option: str) -> str:
            if products and option in ("label", "category") and table.find(column) is None:
                columns = list(dict.fromkeys([*table.columns, *products.table.columns]))
                both = f"{table.name} or of {products.table.name}"
                return replace(table, name=both, columns=columns).resolve(column, option)
            given.setdefault(name := table.resolve(column, option), (column, option))
            return name

        keys = [resolve(column, "basket") for column in options.basket]
        is_level = options.level not in (None, "both")
        has_item = options.item and (options.products is not None or not is_level)
        if item := resolve(options.item[0], "item") if has_item else None:
            products = Products.of(options, item)
        levels = [resolve(column, "category") for column in options.category]
        mined = _level(levels, options) if is_level or item is None else item
        texts = {} if is_level else {f"category {name}": name for name in levels}
        if options.label is not None and not is_level:
            texts["label"] = resolve(options.label, "label")
        if mined in keys:
            raise BasketryError(f"`basket` and `item` both name the column {quoted(mined)}.")
        numbers = {
            role: resolve(column, role)
            for role in NUMBER_ROLES
            if (column := getattr(options, role)) is not None
        }
        customer = None if options.customer is None else resolve(options.customer, "customer")
        form = (table.columns, table.has_header, table.is_typed_by_hand, options)
        return LineReader(
            keys, item or mined, mined, numbers, texts, customer, given, products, *form
        )

    def batch(
        self, rows: pl.DataFrame | Cells, place: Callable[[int], str], *, is_last: bool = False
    ) -> Batch:
        """`rows` have at least the columns of basket and item. `is_last` is the end of a file."""
        cells = rows if isinstance(rows, Cells) else Cells.of(rows)
        items, key = Coded.of(cells.columns[self.item]), self.keys[0]
        items, strays = Coded(clean(items.distinct), items.codes), {}

        def ids(rows: Ints) -> pl.Series:
            return clean(single_values(cells.select([key]).take(rows)[key])).cast(pl.String)

        if self.has_header and items.distinct.dtype == pl.String:
            found = items.lines_with(_spells(items.distinct, self.item))
            strays[_HEADERS] = found[_spells(ids(found), key)] if len(found) else found
        if is_last and self.is_typed_by_hand:
            foot = ids(last := np.arange(max(len(cells) - FOOTER_LINES, 0), len(cells)))
            is_total = (foot.str.contains(TOTAL) & foot.is_unique()).fill_null(False)
            strays[_TOTALS] = last[is_total.to_numpy()]
        if strays := {reason: found for reason, found in strays.items() if len(found)}:
            found = np.concatenate(list(strays.values()))
            others = pl.int_range(len(cells), dtype=pl.UInt32, eager=True).scatter(found, None)
            cells = Cells.of(column[others] for column in cells.frame())
            items.codes[found] = len(items.distinct)
            items = Coded(items.distinct.extend_constant(None, 1), items.codes)
        return Batch(cells, items, strays, place)

    def cells(self, batch: Batch, columns: Sequence[str]) -> Cells:
        """Some columns of the lines, or of their products."""
        own = batch.cells.columns
        return Cells(
            {name: own[name] if name in own else self._coded(batch, name) for name in columns}
        )

    def selected(self, batch: Batch, where: Expression | None) -> Batch:
        """Without the strays, and the lines that fail the condition."""
        if where is None and not batch.strays:
            return batch
        is_kept = np.ones(len(batch.cells), bool)
        if where is not None:
            is_kept &= where.evaluate(self.cells(batch, where.columns).frame()).to_numpy()
        for rows in batch.strays.values():
            is_kept[rows] = False
        return batch.only(is_kept)

    def stage(
        self,
        whole: Batch,
        decimal_mark: Callable[[], str],
        where: Expression | None = None,
        split: Expression | None = None,
    ) -> tuple[Census, list[Staged]]:
        """The source's `decimal_mark` is asked for only if a number has a point or a comma."""
        batch = self.selected(whole, where)
        n_selected = len(batch.cells)
        left_out = {why: (len(at), whole.place(int(at[0]))) for why, at in whole.strays.items()}
        parsed = {
            role: parse_column(batch.cells.columns[name], decimal_mark)
            for role, name in self.numbers.items()
        }
        offsets, ids = self._runs(batch.cells)
        items, listed = self._coded(batch, self.mined), batch.items
        is_kept, faults = self._sound_lines(batch, offsets, ids, items, parsed)
        fault = self._first_wrong_number(batch, parsed, is_kept)
        numbers = {role: column.numbers for role, column in parsed.items()}
        if not is_kept.all():
            numbers = {role: own.take(np.flatnonzero(is_kept)) for role, own in numbers.items()}
            batch = batch.only(is_kept)
            (offsets, ids), items = self._runs(batch.cells), self._coded(batch, self.mined)

        customers = groups = None
        if self.customer is not None:
            (cells,) = batch.cells.select([self.customer]).take(offsets[:-1]).columns.values()
            customers = coded_customers(cells)
        if split is not None:
            groups = clean(
                split.evaluate(self.cells(batch, split.columns).take(offsets[:-1]).frame())
            )
        quantities = numbers.get("quantity")
        factors = [numbers["value"]] if "value" in numbers else list(numbers.values())
        staged = Staged(
            items.distinct, offsets, items.codes, factors, quantities, ids, customers, groups
        )
        tallies = {"item": tally(items, counts=self.options.ignore_case or bool(self.products))}
        for role, name in self.texts.items():
            if name in self.columns:
                tallies[role] = tally(items, self._coded(batch, name))
        if self.products and self.mined != self.item:
            tallies["product"] = tally(listed)
        return Census(
            tallies,
            Extent.of(factors) if factors else None,
            None if quantities is None else Extent.of([quantities]),
            len(items),
            n_selected,
            left_out | faults,
            frozenset((self.numbers[r], sign) for r, own in parsed.items() for sign in own.signs),
            fault,
            may_return=quantities is not None and bool(quantities.digits.min(initial=1) <= 0),
        ), [staged]

    def noted(self, census: Census) -> Census:
        """The whole source's census, with what the product table says and the notes on lines."""
        notes = list(census.notes)
        if self.options.where is not None:
            notes.append(f"`where` kept {counted(census.n_selected, 'line')}.")
        for reason in filter(census.left_out.__contains__, _REASONS):
            n_lines, place = census.left_out[reason]
            notes.append(left_out_note(n_lines, reason, place))
        tallies = dict(census.tallies)
        if self.products:
            sold = tallies.get("product", tallies["item"]).filter(pl.col("lines") > 0).drop_nulls()
            notes += self.products.notes(sold["item"].unique().sort())
            cells = self.products.cells(
                sold["item"], list({*self.texts.values()} - {*self.columns})
            )
            for role, name in self.texts.items():
                # Taken out and put back, so that the levels stay in their order.
                own = tallies.pop(role, None)
                tallies[role] = (
                    sold.with_columns(text=cells[name].cast(pl.String)) if own is None else own
                )
        unused = [name for name in self.columns if name not in self.given]
        for option, (pattern, loss) in _UNUSED.items():
            likely = [name for name in unused if re.search(pattern, name.replace("_", " "), re.I)]
            if likely and getattr(self.options, option) is None:
                notes.append(
                    f"The column {quoted(likely[0])} was not used, so {loss}. "
                    f"To use it, give it as `{option}`."
                )
        return replace(census, tallies=tallies, notes=notes)

    def _coded(self, batch: Batch, name: str) -> Coded:
        if name == self.item:
            return batch.items
        if self.products and name not in self.columns:
            column = Coded(
                self.products.cells(batch.items.distinct, [name])[name], batch.items.codes
            )
        else:
            column = Coded.of(batch.cells.columns[name])
        return Coded(clean(column.distinct), column.codes) if name == self.mined else column

    def _runs(self, cells: Cells) -> tuple[Ints, pl.DataFrame]:
        """The offsets of the runs of lines with one basket and customer, and their clean ids.

        Exports mostly come grouped by order, so this leaves few ids to clean and to look up.
        """
        is_start = np.zeros(len(cells) + 1, bool)
        is_start[[0, -1]] = True
        for name in filter(None, (*self.keys, self.customer)):
            is_start[1:-1] |= cells.changes(name)
        offsets = np.flatnonzero(is_start)
        heads = cells.select(self.keys).take(offsets[:-1])
        return offsets, pl.DataFrame({key: clean_or_null(heads[key]) for key in self.keys})

    def _sound_lines(
        self,
        batch: Batch,
        offsets: Ints,
        ids: pl.DataFrame,
        items: Coded,
        parsed: Mapping[str, Parsed],
    ) -> tuple[Flags, dict[str, tuple[int, str]]]:
        """Which lines have a basket, an item and their numbers, and what the others lack."""
        is_kept, left_out = np.ones(len(items), bool), {}
        blanks = {"item": items.lines_with(items.distinct.is_null().to_numpy())}
        blanks |= {role: column.blank for role, column in parsed.items()}
        if any(column.null_count() for column in ids):
            is_blank = np.any([own.alias("").is_null().to_numpy() for own in ids], axis=0)
            rows = np.flatnonzero(is_blank.repeat(np.diff(offsets)))
            blanks = {"basket": rows} | blanks
            if self.is_typed_by_hand:
                own = batch.cells.select(self.given).take(rows).frame()
                is_filled = np.any([clean(cells).is_not_null().to_numpy() for cells in own], axis=0)
                is_kept[rows[~is_filled]] = False  # An empty row is no line.
        for role, rows in blanks.items():
            if len(rows := rows[is_kept[rows]]):
                left_out[f"with no {role}"] = len(rows), batch.place(int(rows[0]))
                is_kept[rows] = False
        return is_kept, left_out

    def _first_wrong_number(
        self, batch: Batch, parsed: Mapping[str, Parsed], is_kept: Flags
    ) -> str | None:
        wrong = [
            (int(row), self.numbers[role])
            for role, column in parsed.items()
            for row in column.wrong[is_kept[column.wrong]][:1]
        ]
        if not wrong:
            return None
        row, name = min(wrong)
        return (
            f"The column {quoted(name)} must hold numbers, but has "
            f"{quoted(batch.cells[name][row])} on {batch.place(row)}."
        )


def _level(levels: Sequence[str], options: Options) -> str:
    """The one column of categories that is mined."""
    for name, column in zip(levels, options.category, strict=True):
        if folded(str(options.level)) in (folded(name), str(column)):
            return name
    if options.level == "category":
        return levels[-1]
    raise BasketryError(
        f"`level` must be both, category or a column of `category`, not {quoted(options.level)}."
    )


def _spells(texts: pl.Series, name: str) -> Flags:
    return texts.str.contains(f"(?i)^{pl.escape_regex(name)}$").fill_null(False).to_numpy()
