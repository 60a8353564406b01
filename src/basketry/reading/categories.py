"""Categories as items of their own, which a basket holds beside what it bought."""

from dataclasses import replace

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints, Rows, frozen
from basketry.engine.native.jit import kernel
from basketry.errors import BasketryError
from basketry.model.catalog import Catalog
from basketry.reading.names import identify
from basketry.reading.phrases import quoted

_ENTRIES_PER_CALL = 1 << 22


def with_categories(catalog: Catalog, levels: pl.DataFrame) -> tuple[Catalog, Ids]:
    """A catalog that also lists the categories, and the items' new ids.

    `levels` has a row for each item, and a column of names or nulls for each level, coarse to fine.
    """
    items, named = catalog.items.cast(pl.String), _names(levels)
    codes = [f"{column}=" + level for column, level in zip(levels.columns, named, strict=True)]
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
        places = np.arange(len(whole))
        places[above] = len(whole) + np.arange(len(above))
        whole = replace(whole, labels=pl.concat([known.items, catalog.labels])[places])
        whole = replace(whole, labels=whole.short_names.alias("label"))
    return whole, above


def hierarchy_notes(levels: pl.DataFrame) -> list[str]:
    """Name the categories that `with_categories` keeps apart."""
    notes = []
    bare = _bare(levels)
    for column, level, named in zip(levels.columns, bare, _names(levels), strict=True):
        if len(divided := level.filter(level != named).unique()):
            parts = named.filter(level == divided.min()).unique().sort()
            is_reversed = level.n_unique() < bare[0].n_unique()
            notes.append(
                f"Where a name in {quoted(column)} stands under several coarser categories, "
                f"each part is a category of its own, such as {quoted(parts[0])} and "
                f"{quoted(parts[1])}. That divides {len(divided):,} of its names."
                + " Give `category` from coarse to fine."
                * is_reversed
            )
    return notes


def add_categories(rows: Rows, catalog: Catalog) -> Rows:
    """Put into each row its items' categories, each worth the sum of those items."""
    assert catalog.parents is not None
    room = len(rows.items) * (1 + catalog.ancestors.shape[1])
    offsets, items = np.zeros(len(rows.offsets), np.int64), np.empty(room, np.int32)
    values = np.empty(0 if rows.values is None else room, np.int64)
    given = rows.offsets, rows.items, values.copy() if rows.values is None else rows.values
    own_offsets, own_items, own_values, parents = map(frozen, (*given, catalog.parents))
    places, row = np.full(len(catalog), -1, np.int64), 0
    while row < len(rows):
        row = _add(own_offsets, own_items, own_values, parents, row, places, offsets, items, values)
    # Room that was never written to takes no memory.
    kept = None if rows.values is None else values[: offsets[-1]]
    return replace(
        rows, offsets=offsets, items=items[: offsets[-1]], values=kept, n_items=len(catalog)
    )


@kernel
def _add(
    own_offsets: Ints,
    own_items: Ids,
    own_values: Ints,
    parents: Ids,
    row: int,
    places: Ints,
    offsets: Ints,
    items: Ids,
    values: Ints,
) -> int:
    """Write some rows from `row` on, and give the next. `places` is where each id was last put."""
    end, pause = offsets[row], own_offsets[row] + _ENTRIES_PER_CALL
    while row < len(own_offsets) - 1 and own_offsets[row] < pause:
        for at in range(own_offsets[row], own_offsets[row + 1]):
            item = own_items[at]
            while item >= 0:
                if places[item] < offsets[row]:
                    places[item], items[end] = end, item
                    if len(values):
                        values[end] = 0
                    end += 1
                if len(values):
                    values[places[item]] += own_values[at]
                item = parents[item]
        row += 1
        offsets[row] = end
    return row


def _bare(levels: pl.DataFrame) -> list[pl.Series]:
    """Without their names, some of which Polars would take for patterns."""
    return [level.alias("name").cast(pl.String) for level in levels]


def _names(levels: pl.DataFrame) -> list[pl.Series]:
    """Each level's names. One that stands in several places gets its place: BACON (MEAT).

    Moving the few strays to the usual place would make the coarser category's counts false.
    """
    names: list[pl.Series] = []
    places: list[pl.Series] = []
    for column, level in zip(levels.columns, _bare(levels), strict=True):
        named = level
        if places:
            name, place = pl.col("name"), pl.col("place")
            placed = pl.when(place.n_unique().over(name) > 1).then(name + " (" + place + ")")
            pairs = pl.select(name=level, place=pl.concat_str(places, separator=", "))
            named = pairs.select(placed.otherwise(name).alias("name")).to_series()
        names.append(named)
        places.append(level.fill_null(f"no {column}"))
    return names
