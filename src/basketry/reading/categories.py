"""Categories as items of their own, which a basket holds beside what it bought."""

from dataclasses import replace

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Rows
from basketry.errors import BasketryError
from basketry.model.catalog import Catalog
from basketry.reading.names import identify
from basketry.reading.netting import Lines, net
from basketry.reading.phrases import quoted


def with_categories(catalog: Catalog, levels: pl.DataFrame) -> tuple[Catalog, Ids]:
    """A catalog that also lists the categories, and the items' new ids.

    `levels` has a row for each item, and a column of names or nulls for each level, coarse to fine.
    """
    items, named = catalog.items.cast(pl.String), _names(levels)
    codes = [f"{level.name}=" + level for level in named]
    if len(clashes := items.filter(items.is_in(pl.concat(codes).unique().implode()))):
        raise BasketryError(f"{quoted(clashes[0])} is the name of both an item and a category.")
    known = identify(pl.concat([own.alias("name") for own in (*codes, items)]))
    parents = np.full(len(known.items), -1, np.int32)
    above = np.full(len(items), -1, np.int32)
    for ids in np.split(known.ids, len(codes) + 1):
        parents[ids[ids >= 0]] = above[ids >= 0]
        above = np.where(ids >= 0, ids, above)
    whole = Catalog(known.items, None, parents, catalog.ignore_case, tuple(levels.columns))
    if catalog.labels is not None:
        whole = replace(whole, labels=known.items.alias("label").scatter(above, catalog.labels))
        whole = replace(whole, labels=whole.short_names)
    return whole, above


def hierarchy_notes(levels: pl.DataFrame) -> list[str]:
    """Name the categories that `with_categories` keeps apart."""
    notes = []
    for level, named in zip(levels, _names(levels), strict=True):
        if len(divided := level.filter(level != named).unique()):
            parts = named.filter(level == divided.min()).unique().sort()
            is_reversed = level.n_unique() < levels.to_series().n_unique()
            notes.append(
                f"Where a name in {quoted(level.name)} stands under several coarser categories, "
                f"each part is a category of its own, such as {quoted(parts[0])} and "
                f"{quoted(parts[1])}. That divides {len(divided):,} of its names."
                + " Give `category` from coarse to fine."
                * is_reversed
            )
    return notes


def add_categories(rows: Rows, catalog: Catalog) -> Rows:
    """Put into each row its items' categories, each worth the sum of those items."""
    n_items, n_copies = len(catalog), 1 + catalog.ancestors.shape[1]
    # Code i + k * n_items stands for the category k steps above item i.
    codes: Ids = rows.items[:, None] + (np.arange(n_copies) * n_items).astype(np.int32)
    ids = np.concatenate([np.arange(n_items, dtype=np.int32), *catalog.ancestors.T])
    values = None if rows.values is None else rows.values.repeat(n_copies)
    whole = net([Lines(n_copies * rows.offsets, codes.ravel(), values)], [ids], n_items)
    return replace(
        rows, offsets=whole.offsets, items=whole.items, values=whole.values, n_items=n_items
    )


def _names(levels: pl.DataFrame) -> list[pl.Series]:
    """Each level's names. One that stands in several places gets its place: BACON (MEAT).

    Moving the few strays to the usual place would make the coarser category's counts false.
    """
    names: list[pl.Series] = []
    places: list[pl.Series] = []
    for level in levels.cast(pl.String):
        named = level
        if places:
            name, place = pl.col("name"), pl.col("place")
            placed = pl.when(place.n_unique().over(name) > 1).then(name + " (" + place + ")")
            pairs = pl.select(name=level, place=pl.concat_str(places, separator=", "))
            named = pairs.select(placed.otherwise(name).alias(level.name)).to_series()
        names.append(named)
        places.append(level.fill_null(f"no {level.name}"))
    return names
