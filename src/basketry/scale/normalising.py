"""Batches to rows in two rounds, with the readers' own cleaning, units and netting.

The first round cleans each batch, takes its census and deals its lines into buckets by basket.
The censuses settle the item ids and the unit. The second round then nets each bucket on its own.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import polars as pl

from basketry.engine.arrays import Flags, Ids, Ints, Rows
from basketry.model.catalog import Catalog, Context
from basketry.options.table import Options
from basketry.reading.assembly import (
    Draft,
    Renumbering,
    catalogued,
    chosen_baskets,
    describer,
    dropped_notes,
    net_draft,
    occurrences,
    total_of,
    used_items,
)
from basketry.reading.lines import (
    NUMBER_ROLES,
    CleanLines,
    OrderLines,
    categoriser,
    clean_lines,
    group_lines,
    line_notes,
)
from basketry.reading.names import Coded, clean
from basketry.reading.netting import Lines
from basketry.reading.numbers import check_one_currency
from basketry.reading.phrases import counted
from basketry.reading.units import Decimals, Extent, to_units
from basketry.scale.batches import LineBatch

_NAMING_ROLES = ("item", "label", "category")


@dataclass(frozen=True, eq=False)
class Census:
    """What some batches hold. `names` has the number of `lines` for each item, label and category,
    and `signs` the currency signs of each column. An extent is None without its column."""

    names: pl.DataFrame
    values: Extent | None
    quantities: Extent | None = None
    n_lines: int = 0
    left_out: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    signs: frozenset[tuple[str, str]] = frozenset()
    notes: Sequence[str] = ()

    def __add__(self, later: "Census") -> "Census":
        # A batch with no item has no say in the items' type.
        named = [own.names for own in (self, later) if own.names["item"].count()]
        names = pl.concat(named or [self.names], how="diagonal_relaxed")
        left_out = dict(self.left_out)
        for reason, (n, place) in later.left_out.items():
            n_before, place = left_out.get(reason, (0, place))
            left_out[reason] = n_before + n, place
        return Census(
            names.group_by(pl.exclude("lines")).sum(),
            _joined(self.values, later.values),
            _joined(self.quantities, later.quantities),
            self.n_lines + later.n_lines,
            left_out,
            self.signs | later.signs,
            tuple(dict.fromkeys([*self.notes, *later.notes])),
        )


def stage_lines(batch: LineBatch, mark: str) -> tuple[Census, pl.DataFrame]:
    """The batch's census, and its clean lines as a frame for `deal` and `Codebook.grouped`."""
    source, lines = batch.source, clean_lines(batch.source, batch.lines, mark)
    naming = {role: lines.columns[role] for role in _NAMING_ROLES if role in lines.columns}
    codes = pl.DataFrame({role: column.codes for role, column in naming.items()})
    names = codes.group_by(list(naming)).agg(lines=pl.len().cast(pl.Int64))
    quantity = lines.numbers.get("quantity")
    census = Census(
        names.with_columns(
            own.distinct.gather(names[role]).alias(role) for role, own in naming.items()
        ),
        Extent.of(lines.factors) if lines.factors else None,
        None if quantity is None else Extent.of([quantity]),
        len(batch.lines),
        lines.left_out,
        frozenset(
            (source.names[role], sign)
            for role, texts in number_texts(batch).items()
            for sign in texts.str.extract(r"(\p{Sc})").drop_nulls().unique()
        ),
        batch.notes,
    )
    columns = {}
    for role in *source.basket_roles, "item":
        own = lines.columns[role]
        columns[role] = own.distinct.gather(pl.Series(own.codes.view(np.uint32)))
    for role, numbers in lines.numbers.items():
        columns[role] = pl.Series(numbers.digits).shrink_dtype()
        exponents = np.broadcast_to(numbers.exponents, len(numbers.digits))
        columns[f"{role} exponent"] = pl.Series(exponents.astype(np.int16))
    return census, pl.DataFrame(columns)


def stage_baskets(draft: Draft) -> tuple[Census, Draft]:
    """The draft's census, and what `Codebook.rows` needs of it."""
    names = draft.names if draft.is_clean else [clean(names) for names in draft.names]
    columns = {"item": pl.concat(names), "lines": pl.Series(occurrences(draft))}
    if draft.labels:
        n_names = len(columns["item"])
        columns["label"] = draft.labels(np.arange(n_names, dtype=np.int32), n_names)
    values = [
        Decimals(part.values, -draft.decimals) for part in draft.parts if part.values is not None
    ]
    extent = Extent.join(Extent.of([own]) for own in values) if values else None
    census = Census(pl.DataFrame(columns), extent, notes=draft.notes)
    return census, Draft(names, draft.parts, draft.decimals, drop_empty=draft.drop_empty)


def number_texts(batch: LineBatch) -> dict[str, pl.Series]:
    """The distinct cells of the columns whose numbers are written as text."""
    columns = batch.lines.columns.items()
    return {r: own.distinct for r, own in columns if r in NUMBER_ROLES and isinstance(own, Coded)}


def deal(lines: pl.DataFrame, n_buckets: int, seed: int = 0) -> Iterator[tuple[int, pl.DataFrame]]:
    """The lines by bucket. A basket has the same bucket in every batch."""
    buckets = lines.select("^basket_.*$").hash_rows(seed) % n_buckets
    dealt = lines.with_columns(bucket=buckets).partition_by(
        "bucket", as_dict=True, include_key=False
    )
    return ((bucket, own) for (bucket,), own in dealt.items())


@dataclass(frozen=True, eq=False)
class Totals:
    """What some rows add up to."""

    n_baskets: int
    total: int
    item_counts: Ints
    used: Flags
    dropped: Ints

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(own + vars(other)[name] for name, own in vars(self).items()))


@dataclass(frozen=True, eq=False)
class Codebook:
    """What the whole source settles for every bucket: `names[i]` is the item `ids[i]`, and values
    and quantities have so many decimals, or None."""

    names: pl.Series
    ids: Ids
    catalog: Catalog
    categories: pl.Series | None
    decimals: int | None
    quantity_decimals: int | None
    roles: Mapping[str, str]
    options: Options
    notes: Sequence[str]

    @staticmethod
    def of(census: Census, source: OrderLines | None, options: Options) -> "Codebook":
        """`source` is that of any batch of order lines."""
        for column in sorted({column for column, _ in census.signs}):
            signs = [sign for own, sign in census.signs if own == column]
            check_one_currency(pl.Series(signs), column)
        notes, decimals = list(census.notes), None
        if source is not None:
            if options.where is not None:
                notes.append(f"`where` kept {counted(census.n_lines, 'line')}.")
            notes += line_notes(source, census.left_out)
        if census.values is not None:
            decimals = census.values.unit(1 + ("category" in census.names))
            notes += census.values.notes(decimals)
        weights = census.names["lines"].to_numpy()
        coded = {
            column.name: replace(Coded.of(column), weights=weights)
            for column in census.names.drop("lines")
        }
        items, categories = coded["item"], None
        labels = describer(items.codes, coded["label"]) if "label" in coded else None
        catalog, ids = catalogued(items.distinct, items.occurrences, labels, options)
        if source is not None and "category" in coded:
            categories = categoriser(items.codes, coded["category"], source, notes)(
                ids, len(catalog)
            )
        catalog.ids(options.drop_baskets_with, "drop_baskets_with")
        return Codebook(
            items.distinct,
            ids,
            catalog,
            categories,
            decimals,
            None if census.quantities is None else census.quantities.unit(),
            {} if source is None else source.names,
            options,
            notes,
        )

    def grouped(self, frames: Sequence[pl.DataFrame]) -> Draft:
        """The baskets of some whole buckets."""
        frame = pl.concat(frames, how="vertical_relaxed")
        source = OrderLines(frame.lazy(), self.roles, (), self.options)
        columns = {role: Coded.of(frame[role]) for role in (*source.basket_roles, "item")}
        numbers = {role: _decimals(frame, role) for role in NUMBER_ROLES if role in frame}
        lines, values, quantities = CleanLines(columns, numbers, {}), None, None
        if self.decimals is not None:
            values = to_units(lines.factors, self.decimals)
        if self.quantity_decimals is not None:
            quantities = to_units([numbers["quantity"]], self.quantity_decimals)
        part, _ = group_lines(lines, source, values, quantities)
        return Draft([columns["item"].distinct], [part], self.decimals or 0)

    def rows(self, draft: Draft) -> tuple[Rows, Totals]:
        if self.decimals is not None:
            draft = _in_unit(draft, self.decimals)
        names = pl.concat(draft.names).cast(self.names.dtype).to_frame("name")
        known = pl.DataFrame({"name": self.names, "id": self.ids})
        ids = names.join(known, "name", "left", maintain_order="left")["id"].fill_null(-1)
        netted = net_draft(draft, ids.to_numpy(), len(self.catalog), self.options.threads)
        kept, dropped = chosen_baskets(netted, self.catalog, self.options)
        if draft.drop_empty:
            kept &= netted.sizes > 0
        rows, _ = (netted if kept.all() else netted.keep(kept)).rows(len(self.catalog))
        totals = Totals(rows.n_baskets, total_of(rows), rows.item_counts, used_items(rows), dropped)
        # A copy, which leaves behind the cached counts.
        return replace(rows), totals

    def close(self, several: Iterable[Totals]) -> tuple[Totals, Renumbering, Context, list[str]]:
        """Once every bucket is netted: their totals, the last step for rows, and the notes."""
        no_lines = Lines(np.zeros(1, np.int64), np.empty(0, np.int32))
        _, nothing = self.rows(Draft([self.names.clear()], [no_lines]))
        totals = reduce(Totals.__add__, several, nothing)
        final = Renumbering.of(self.catalog, totals.used, self.categories)
        context = Context(
            final.catalog,
            totals.n_baskets,
            totals.total,
            self.decimals or 0,
            self.decimals is not None,
        )
        notes = [*self.notes, *dropped_notes(totals.dropped, self.options), *final.notes]
        return totals, final, context, notes


def _joined(*extents: Extent | None) -> Extent | None:
    present = [extent for extent in extents if extent is not None]
    return Extent.join(present) if present else None


def _decimals(frame: pl.DataFrame, role: str) -> Decimals:
    digits, exponents = frame[role].cast(pl.Int64).to_numpy(), frame[f"{role} exponent"]
    if exponents.min() == exponents.max():
        return Decimals(digits, exponents[0])
    return Decimals(digits, exponents.cast(pl.Int64).to_numpy())


def _in_unit(draft: Draft, decimals: int) -> Draft:
    """A batch of flags among batches of quantities is worth 1 for each entry."""
    parts = []
    for part in draft.parts:
        digits = np.ones(len(part.codes), np.int64) if part.values is None else part.values
        parts.append(replace(part, values=to_units([Decimals(digits, -draft.decimals)], decimals)))
    return replace(draft, parts=parts, decimals=decimals)
