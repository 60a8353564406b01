"""What every layout but order lines hands to the reader: whole baskets with raw names."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from basketry.reading.netting import Lines


@dataclass(frozen=True, eq=False)
class Draft:
    """The codes of `parts[p]` stand for `names[p]`. `ids`, `customers` and `groups` have a row for
    each basket, and `labels` has an `item` and its `text` in each row."""

    names: Sequence[pl.Series]
    parts: Sequence[Lines]
    decimals: int = 0
    ids: pl.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    labels: pl.DataFrame | None = None
    # In a file, a line with no item is no basket.
    drop_empty: bool = False
    customers: pl.Series | None = None
    groups: pl.Series | None = None
