"""What every layout but order lines hands to the reader: whole baskets with raw names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from basketry.engine.arrays import Ids
from basketry.reading.names import Coded, clean, commonest
from basketry.reading.netting import Lines

# Takes the item id of each name, and the number of items. Gives a text or null for each item.
Describer = Callable[[Ids, int], pl.Series]


@dataclass(frozen=True, eq=False)
class Draft:
    """The codes of `parts[p]` stand for `names[p]`. `ids`, `customers` and `groups` have a row for
    each basket."""

    names: Sequence[pl.Series]
    parts: Sequence[Lines]
    decimals: int = 0
    ids: pl.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    labels: Describer | None = None
    # In a file, a line with no item is no basket.
    drop_empty: bool = False
    customers: pl.Series | None = None
    groups: pl.Series | None = None


def describer(names: Ids, texts: Coded) -> Describer:
    """Describe each item by the commonest text that stands beside its names."""
    pairs = pl.select(text=clean(texts.cells()), lines=1)
    return lambda ids, n_items: commonest(pairs.with_columns(item=ids[names]), n_items)[0]
