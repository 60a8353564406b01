"""The last step of every layout: item ids, netting, cleaning, labels and categories."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from basketry.engine.arrays import Flags, Ids, Ints, Rows
from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.model.catalog import Catalog, Context
from basketry.options.table import Options
from basketry.reading.names import Coded, case_notes, clean, commonest, identify, recoded
from basketry.reading.netting import Lines, Netted, net, renumbered
from basketry.reading.numbers import NO_VALUE
from basketry.reading.phrases import counted, quoted

# Takes the item id of each name, and the number of items. Gives a text or null for each item.
Describer = Callable[[Ids, int], pl.Series]


@dataclass(frozen=True, eq=False)
class Draft:
    """What a layout found. The codes of `parts[p]` stand for `names[p]`, which are still raw."""

    names: Sequence[pl.Series]
    parts: Sequence[Lines]
    decimals: int = 0
    ids: pl.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    labels: Describer | None = None
    categories: Describer | None = None
    # In a file, a line with no item is no basket.
    drop_empty: bool = False
    is_clean: bool = False
    # One raw cell for each basket.
    customers: pl.Series | None = None
    groups: pl.Series | None = None


@dataclass(frozen=True, eq=False)
class Renumbering:
    """The final catalog, which lists categories and no unused item, and the items' new ids."""

    catalog: Catalog
    ids: Ids | None
    notes: list[str]

    @staticmethod
    def of(catalog: Catalog, used: Flags, categories: pl.Series | None) -> "Renumbering":
        ids = None
        if not used.all():
            catalog, ids = _only(catalog, used), np.cumsum(used, dtype=np.int32) - 1
        notes = case_notes(catalog.items)
        if categories is not None:
            catalog, new_ids = with_categories(catalog, categories.filter(used))
            ids = new_ids if ids is None else np.append(new_ids, np.int32(-1))[ids]
        return Renumbering(catalog, ids, notes)

    def apply(self, rows: Rows) -> Rows:
        if self.ids is not None:
            rows = renumbered(rows, self.ids, len(self.catalog))
        return rows if self.catalog.parents is None else add_categories(rows, self.catalog)


def assemble(draft: Draft, options: Options) -> Baskets:
    names = pl.concat(draft.names) if len(draft.names) > 1 else draft.names[0]
    catalog, item_ids = catalogued(
        names if draft.is_clean else clean(names),
        lambda: occurrences(draft),
        draft.labels,
        options,
    )
    netted = net_draft(draft, item_ids, len(catalog), options.threads)

    kept, dropped = chosen_baskets(netted, catalog, options)
    if draft.drop_empty:
        kept &= netted.sizes > 0
    if draft.groups is not None and len(draft.groups):
        draft = replace(draft, groups=clean(draft.groups).alias("group"))
    rows, is_basket = (netted if kept.all() else netted.keep(kept)).rows(len(catalog))
    positions = np.flatnonzero(kept)[is_basket]
    groups = None if draft.groups is None else draft.groups[positions]
    if groups is not None and groups.null_count():
        draft.notes.append(f"`split` gave no group to {counted(groups.null_count(), 'basket')}.")
    ids = None if draft.ids is None else draft.ids[np.flatnonzero(kept)[is_basket]]
    if ids is None and not (kept.all() and is_basket.all()) and not draft.drop_empty:
        ids = pl.DataFrame({"position": np.flatnonzero(kept)[is_basket]})

    categories = draft.categories(item_ids, len(catalog)) if draft.categories else None
    final = Renumbering.of(catalog, used_items(rows), categories)
    notes = (*draft.notes, *dropped_notes(dropped, options), *final.notes)
    has_values = draft.parts[0].values is not None
    context = Context(final.catalog, rows.n_baskets, total_of(rows), draft.decimals, has_values)
    rows = final.apply(rows)
    if draft.customers is not None:
        rows = replace(rows, customers=customer_codes(draft.customers[positions]))
        context = replace(context, has_customers=True)
    return Baskets(rows, context, ids, notes, groups=groups)


def customer_codes(customers: pl.Series) -> Ids:
    """Codes from 0 up, with one of its own for each basket that has no customer."""
    names = clean(customers)
    if names.dtype == pl.String:
        names = names.replace(NO_VALUE, None)
    known = identify(names)
    is_blank = known.ids < 0
    known.ids[is_blank] = len(known.items) + np.arange(is_blank.sum())
    return known.ids


def catalogued(
    names: pl.Series, lines: Callable[[], Ints], labels: Describer | None, options: Options
) -> tuple[Catalog, Ids]:
    """The catalog of some clean names, and each name's id. `lines` counts each name's lines."""
    known = identify(names, lines if options.ignore_case else None)
    catalog = Catalog(known.items, ignore_case=options.ignore_case)
    if labels:
        texts = labels(known.ids, len(catalog)).fill_null(known.items.cast(pl.String))
        catalog = replace(catalog, labels=texts.alias("label"))
    return catalog, known.ids


def net_draft(draft: Draft, item_ids: Ids, n_items: int, threads: int) -> Netted:
    """`item_ids` gives the item of each name, part after part."""
    starts = np.cumsum([len(names) for names in draft.names[:-1]], dtype=int)
    return net(draft.parts, np.split(item_ids, starts), n_items, threads)


def used_items(rows: Rows) -> Flags:
    used = rows.item_counts > 0
    used[rows.items[rows.offsets[rows.n_baskets] :]] = True
    return used


def total_of(rows: Rows) -> int:
    return len(rows.items) if rows.values is None else int(rows.values.sum())


def chosen_baskets(netted: Netted, catalog: Catalog, options: Options) -> tuple[Flags, Ints]:
    """Which baskets pass the cleaning options, and the counts that `dropped_notes` takes."""
    kept, dropped = np.ones(len(netted.offsets) - 1, bool), np.zeros(5, np.int64)
    if not (options.drop_baskets_with or options.max_basket_size or len(netted.returns)):
        return kept, dropped
    n_returned = netted.n_returned
    n_bought = netted.sizes - n_returned
    if options.drop_baskets_with:
        unwanted = np.zeros(len(catalog), bool)
        unwanted[list(catalog.ids(options.drop_baskets_with, "drop_baskets_with"))] = True
        kept = ~netted.holding(unwanted)
        dropped[:2] = (~kept & (n_bought > 0)).sum(), (~kept & (n_bought == 0)).sum()
    if options.max_basket_size:
        too_large = kept & (n_bought > min(options.max_basket_size, len(catalog)))
        kept &= ~too_large
        dropped[2] = too_large.sum()
    dropped[3:] = n_returned[kept].sum(), (kept & (n_returned > 0) & (n_bought == 0)).sum()
    return kept, dropped


def dropped_notes(dropped: Ints, options: Options) -> list[str]:
    n_baskets, n_credit_notes, n_too_large, n_returns, n_only_returns = dropped
    notes = []
    if options.drop_baskets_with:
        also = f" and {counted(n_credit_notes, 'credit note')}" if n_credit_notes else ""
        notes.append(f"`drop_baskets_with` left out {counted(n_baskets, 'basket')}{also}.")
    if options.max_basket_size:
        notes.append(f"`max_basket_size` left out {counted(n_too_large, 'basket')}.")
    if n_returns:
        also = f" and {counted(n_only_returns, 'credit note')}" if n_only_returns else ""
        notes.append(f"Counted {counted(n_returns, 'return')}{also} in values, not as purchases.")
    return notes


def with_categories(catalog: Catalog, categories: pl.Series) -> tuple[Catalog, Ids]:
    """A catalog that also lists each item's category, and the items' new ids."""
    items = catalog.items.cast(pl.String)
    if len(clashes := items.filter(items.is_in(categories.implode()))):
        raise BasketryError(f"{quoted(clashes[0])} is the name of both an item and a category.")
    known = identify(pl.concat([items, categories.alias(items.name)]))
    item_ids, category_ids = np.split(known.ids, 2)
    parents = np.full(len(known.items), -1, np.int32)
    parents[item_ids] = category_ids
    labels = None
    if catalog.labels is not None:
        labels = known.items.alias("label").scatter(item_ids, catalog.labels)
    return Catalog(known.items, labels, parents, catalog.ignore_case), item_ids


def add_categories(rows: Rows, catalog: Catalog) -> Rows:
    """Put into each row its items' categories, each worth the sum of those items."""
    assert catalog.parents is not None
    n_items = len(catalog)
    codes = np.stack([rows.items, rows.items + np.int32(n_items)], axis=1).ravel()
    lines = Lines(2 * rows.offsets, codes, None if rows.values is None else rows.values.repeat(2))
    ids = np.concatenate([np.arange(n_items, dtype=np.int32), catalog.parents])
    both = net([lines], [ids], n_items)
    return Rows(both.offsets, both.items, both.values, rows.n_baskets, n_items)


def describer(names: Ids, texts: Coded) -> Describer:
    """Describe each item by the commonest text that stands beside its names."""
    return lambda ids, n_items: commonest(recoded(names, ids), n_items, texts)[0]


def occurrences(draft: Draft) -> Ints:
    pairs = zip(draft.names, draft.parts, strict=True)
    return np.concatenate([Coded(names, part.codes).occurrences() for names, part in pairs])


def _only(catalog: Catalog, used: Flags) -> Catalog:
    labels = None if catalog.labels is None else catalog.labels.filter(used)
    return replace(catalog, items=catalog.items.filter(used), labels=labels)
