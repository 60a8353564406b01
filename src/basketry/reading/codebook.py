"""The second round of reading: what the whole source settles, and how baskets then become rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.engine.arrays import Flags, Ids, Ints, Rows
from basketry.engine.threads import ahead
from basketry.errors import BasketryError
from basketry.model.catalog import Catalog, Context
from basketry.options.table import Options
from basketry.reading.categories import add_categories, hierarchy_notes, with_categories
from basketry.reading.census import Census, Staged
from basketry.reading.names import case_notes, clean, commonest, identify, merged_case
from basketry.reading.netting import Lines, Netted, net
from basketry.reading.numbering import Numbering, Prints, fingerprints
from basketry.reading.numbers import check_one_currency
from basketry.reading.phrases import counted
from basketry.reading.runs import Runs
from basketry.reading.units import Decimals, to_units

_FEW_LINES, _LINES_AT_ONCE = 1 << 16, 1 << 20


class Counts(NamedTuple):
    """What the notes count."""

    unwanted_baskets: int = 0
    unwanted_credit_notes: int = 0
    large_baskets: int = 0
    returns: int = 0
    credit_notes: int = 0
    zeros: int = 0
    no_group: int = 0
    several_customers: int = 0
    known_customers: int = 0


@dataclass(frozen=True, eq=False)
class Totals:
    """What some rows add up to."""

    n_baskets: int
    total: int
    item_counts: Ints
    used: Flags
    counts: Ints

    def __add__(self, other: Totals) -> Totals:
        return Totals(*(own + vars(other)[name] for name, own in vars(self).items()))


@dataclass(frozen=True, eq=False)
class Closing:
    """What is known once all rows are made. `ids` takes the items that no row holds out of use."""

    context: Context
    item_counts: Ints
    ids: Ids | None
    notes: tuple[str, ...]
    n_customers: int | None

    def apply(self, rows: Rows) -> Rows:
        if self.ids is None:
            return rows
        return replace(rows, items=self.ids[rows.items], n_items=len(self.item_counts))


@dataclass(frozen=True, eq=False)
class Codebook:
    """`names[i]` is the item `ids[i]`. Values have so many `decimals`, and quantities matter only
    where they have `quantity_decimals`."""

    names: pl.Series
    ids: Ids
    catalog: Catalog
    decimals: int | None
    quantity_decimals: int | None
    drops_empty: bool
    n_lines: int
    options: Options
    notes: Sequence[str] = ()

    @staticmethod
    def of(census: Census, options: Options) -> Codebook:
        if census.fault:
            raise BasketryError(census.fault)
        for column in sorted({column for column, _ in census.signs}):
            check_one_currency([sign for own, sign in census.signs if own == column], column)
        names, lines = census.tallies["item"]
        known = identify(merged_case(names, lines) if options.ignore_case else names)
        catalog, ids = Catalog(known.items, ignore_case=options.ignore_case), known.ids
        book = Codebook(
            names, ids, catalog, None, None, census.drops_empty, census.n_lines, options
        )
        book = book._described(census)
        notes, decimals = [*census.notes, *book.notes], None
        if census.values is not None:
            decimals = census.values.unit(1 + len(book.catalog.levels))
            notes += census.values.notes(decimals)
        if census.quantities is not None and census.may_return:
            book = replace(book, quantity_decimals=census.quantities.unit())
        book.catalog.ids(options.drop_baskets_with, "drop_baskets_with")
        return replace(book, decimals=decimals, notes=notes)

    def runs(self, parts: Sequence[Staged]) -> Iterator[Runs]:
        """The parts with the items' ids, and values in the common unit."""
        ids = self._ids_of(*(part.names for part in parts))
        starts = np.cumsum([len(part.names) for part in parts])

        def converted(task: tuple[Staged, Ids]) -> Runs:
            part, own_ids = task
            values, quantities, marks = None, None, {}
            if self.decimals is not None:
                # Flags among batches of quantities are worth 1 each.
                factors = part.factors or [Decimals(np.ones(len(part.codes), np.int64))]
                values = to_units(factors, self.decimals)
            if self.quantity_decimals is not None and part.quantities is not None:
                quantities = to_units([part.quantities], self.quantity_decimals)
            if part.ids is not None and self.options.layout == "lines":
                marks["basket"] = fingerprints(part.ids)
            if part.customers is not None:
                distinct = part.customers.distinct
                prints = fingerprints([distinct]) * distinct.is_not_null().to_numpy()[:, None]
                marks["customer"] = prints.take(part.customers.codes, axis=0)
            if part.groups is not None:
                marks["no group"] = part.groups.is_null().to_numpy()
            return Runs(Lines(part.offsets, part.codes, values, quantities), own_ids, marks)

        tasks = zip(parts, np.split(ids, starts[:-1]), strict=True)
        return ahead(converted, tasks, self.options.threads if len(parts) > 2 else 1)

    def rows(self, baskets: Sequence[Runs]) -> tuple[Rows, Totals, Ints]:
        """Rows from runs that are whole baskets, with all the baskets of their customers. The
        positions say which runs the baskets are: a credit note or a dropped basket is none."""
        n_items, threads = len(self.catalog), self.options.threads
        # The last is for the code -1, of a blank.
        same = np.append(np.arange(n_items, dtype=np.int32), np.int32(-1))
        parts, ids = [], []
        for own in baskets:
            pieces = own.lines.pieces(min(len(own) // threads + _FEW_LINES, _LINES_AT_ONCE))
            parts += pieces
            ids += [same if own.ids is None else own.ids] * len(pieces)
        netted = net(parts, ids, n_items, threads)
        kept, counts = self._chosen(netted)
        rows, positions = netted.rows(kept, n_items)
        total = len(rows.items) if rows.values is None else int(rows.values.sum())

        def mark(name: str) -> np.ndarray:
            return np.concatenate([own.marks[name] for own in baskets]).take(positions, axis=0)

        for flag in {"no group", "several customers"} & baskets[0].marks.keys():
            counts = counts._replace(**{flag.replace(" ", "_"): mark(flag).sum()})
        if "customer" in baskets[0].marks:
            customers, n_known = _customer_codes(mark("customer"))
            rows, counts = (
                replace(rows, customers=customers),
                counts._replace(known_customers=n_known),
            )
        if self.catalog.parents is not None:
            rows = add_categories(rows, self.catalog)
        used = rows.item_counts > 0
        used[rows.items[rows.offsets[rows.n_baskets] :]] = True
        totals = Totals(rows.n_baskets, total, rows.item_counts, used, np.array(counts))
        return rows, totals, positions

    def close(self, several: Iterable[Totals]) -> Closing:
        none = np.zeros(len(self.catalog), np.int64)
        totals = reduce(Totals.__add__, several, Totals(0, 0, none, none > 0, np.array(Counts())))
        catalog, ids = self.catalog, None
        if not totals.used.all():
            catalog, ids = catalog.only(totals.used), np.cumsum(totals.used, dtype=np.int32) - 1
        context = Context(
            catalog,
            totals.n_baskets,
            totals.total,
            self.decimals or 0,
            has_values=self.decimals is not None,
            has_customers=self.options.customer is not None,
        )
        items = catalog.items.filter(~catalog.is_category) if catalog.levels else catalog.items
        counts = Counts(*totals.counts.tolist())
        notes = [*self.notes, *_counted_notes(counts, self.options)]
        are_single = self.options.layout == "lines" and totals.n_baskets == self.n_lines
        if are_single and items.dtype == pl.String and items.str.contains("[,;|]").any():
            notes.append("Each basket has one line. If `item` holds lists, give `layout` baskets.")
        notes += case_notes(items)
        n_customers = counts.known_customers if context.has_customers else None
        return Closing(context, totals.item_counts[totals.used], ids, tuple(notes), n_customers)

    def _ids_of(self, *several: pl.Series) -> Ids:
        names = pl.concat([names.cast(self.names.dtype).alias("item") for names in several])
        if names.equals(self.names):
            return self.ids
        known = pl.DataFrame({"item": self.names, "id": self.ids}).unique("item")
        found = names.to_frame().join(known, "item", "left", maintain_order="left")
        return found["id"].fill_null(-1).to_numpy()

    def _described(self, census: Census) -> Codebook:
        """With the commonest label and categories of each item."""
        catalog, levels, n_varying = self.catalog, [], 0
        for name, pairs in census.tallies.items():
            if "text" not in pairs:
                continue
            texts = clean(pairs["text"])
            if name != "label" and self.options.ignore_case:
                texts = merged_case(texts, pairs["lines"])
            pairs = pairs.with_columns(item=self._ids_of(pairs["item"]), text=texts)
            texts, varies = commonest(pairs, len(catalog))
            if name == "label":
                labels = texts.fill_null(catalog.items.cast(pl.String)).alias("label")
                catalog = replace(catalog, labels=labels)
            else:
                levels.append(texts.alias(name.removeprefix("category ")))
                n_varying = max(n_varying, int(varies.sum()))
        if not levels:
            return replace(self, catalog=catalog)
        notes = hierarchy_notes(pl.DataFrame(levels))
        if n_varying:
            items = counted(n_varying, "item")
            notes.insert(0, f"Gave {items} with several categories the commonest one.")
        catalog, ids = with_categories(catalog, pl.DataFrame(levels))
        return replace(
            self, catalog=catalog, ids=np.append(ids, np.int32(-1))[self.ids], notes=notes
        )

    def _chosen(self, netted: Netted) -> tuple[Flags, Counts]:
        """Which baskets pass the cleaning options."""
        options, catalog, counts = self.options, self.catalog, Counts()
        kept = netted.sizes > 0 if self.drops_empty else np.ones(len(netted.offsets) - 1, bool)
        if not (options.drop_baskets_with or options.max_basket_size or len(netted.unbought)):
            return kept, counts
        n_unbought, n_returned = netted.count(netted.unbought), netted.count(netted.returns)
        n_bought = netted.sizes - n_unbought
        if options.drop_baskets_with:
            items = np.zeros(len(catalog), bool)
            items[list(catalog.ids(options.drop_baskets_with, "drop_baskets_with"))] = True
            unwanted = netted.count(np.flatnonzero(catalog.with_members(items)[netted.items])) > 0
            kept &= ~unwanted
            n_credit_notes = int((unwanted & (n_bought == 0)).sum())
            counts = Counts(int(unwanted.sum()) - n_credit_notes, n_credit_notes)
        if options.max_basket_size:
            too_large = kept & (n_bought > min(options.max_basket_size, len(catalog)))
            kept &= ~too_large
            counts = counts._replace(large_baskets=int(too_large.sum()))
        return kept, counts._replace(
            returns=int(n_returned[kept].sum()),
            credit_notes=int((kept & (n_returned > 0) & (n_bought == 0)).sum()),
            zeros=int((n_unbought - n_returned)[kept].sum()),
        )


def _customer_codes(prints: Prints) -> tuple[Ids, int]:
    """Codes from 0 up, and how many stand for known customers. Each other basket has its own."""
    numbering, is_known = Numbering(), prints[:, 1] != 0
    codes = np.empty(len(prints), np.int32)
    codes[is_known] = numbering.add(prints.compress(is_known, axis=0))[0]
    codes[~is_known] = numbering.n_codes + np.arange(len(prints) - is_known.sum())
    return codes, numbering.n_codes


def _counted_notes(counts: Counts, options: Options) -> Iterator[str]:
    def also(n_credit_notes: int) -> str:
        return f" and {counted(n_credit_notes, 'credit note')}" if n_credit_notes else ""

    if options.drop_baskets_with:
        baskets = counted(counts.unwanted_baskets, "basket") + also(counts.unwanted_credit_notes)
        yield f"`drop_baskets_with` left out {baskets}."
    if options.max_basket_size:
        yield f"`max_basket_size` left out {counted(counts.large_baskets, 'basket')}."
    if counts.returns:
        returns = counted(counts.returns, "return") + also(counts.credit_notes)
        yield f"Counted {returns} in values, not as purchases."
    if counts.zeros:
        zeros = counted(counts.zeros, "item")
        yield f"Counted {zeros} with a net quantity of 0 in values, not as purchases."
    if counts.several_customers:
        baskets = counted(counts.several_customers, "basket")
        yield f"Gave {baskets} with several customers the first one."
    if counts.no_group:
        yield f"`split` gave no group to {counted(counts.no_group, 'basket')}."
