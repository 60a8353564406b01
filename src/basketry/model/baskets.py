"""Baskets: what `read` gives and every verb takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, ClassVar

import numpy as np
import polars as pl

from basketry.engine.arrays import Database, Ids, Sets
from basketry.engine.measure import holders, item_totals, measure
from basketry.engine.query import Run
from basketry.model.catalog import Context
from basketry.model.late import late
from basketry.model.result import ratios
from basketry.options.checks import several
from basketry.options.parsing import parse
from basketry.support.forks import fork_safe


@dataclass(frozen=True, eq=False, repr=False)
class Baskets:
    """Baskets of items, with their values and returns.

    `ids` has one row per basket, or is None where baskets are known by position. `notes` are
    sentences on what reading left out or changed. `paths` are the files that were read, and
    `options` the input options that were given. With `split`, `groups` has each basket's
    group, or null. `n_customers` counts those who are named, where the baskets are in memory.
    """

    is_read: ClassVar[bool] = True

    rows: Database
    context: Context
    ids: pl.DataFrame | None = None
    notes: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    groups: pl.Series | None = None
    n_customers: int | None = None

    def __len__(self) -> int:
        return self.context.n_baskets

    @property
    def total(self) -> Decimal:
        """The sum of all values, returns included."""
        return self.context.amount(self.context.total)

    def items(self) -> pl.DataFrame:
        """Every item in order of name, with its count, support, net value and share."""
        context, counts, values = self.context, self.rows.item_counts, item_totals(self.rows)
        columns = {
            "item": context.catalog.items,
            "count": counts,
            "support": ratios(counts, context.n_baskets),
            "value": context.amounts(values),
            "share": ratios(values, context.total),
        }
        labels = context.catalog.labels
        return pl.DataFrame(columns if labels is None else columns | {"label": labels})

    def count(self, items: Any) -> int:
        """The number of baskets that bought all of these items."""
        return len(holders(self.rows, self._ids_of(items)))

    def value(self, items: Any) -> Decimal:
        """What these items are worth where they are all together, returns included."""
        sets = Sets.of([self._ids_of(items).tolist()])
        values = measure(self.rows, sets, Run(), values=True).values
        assert values is not None
        return self.context.amount(values[0])

    @fork_safe
    def basket_ids(self, items: Any) -> pl.DataFrame:
        """The ids of the baskets that bought all of these items, or their positions from 1."""
        positions = holders(self.rows, self._ids_of(items))
        return pl.DataFrame({"basket": positions + 1}) if self.ids is None else self.ids[positions]

    def summary(self, *, seconds: float | None = None, threads: int | None = None) -> Any:
        """What was read, what could mislead, and how many results each threshold gives.

        Args:
            seconds: The time for trying thresholds (5).
            threads: How many threads to use, usually one for each core.
        """
        return late("summarise")(self, parse("inspect", {"seconds": seconds, "threads": threads}))

    def plot(self) -> Any:
        """The report's charts of these baskets."""
        return late("plot")(self)

    def __repr__(self) -> str:
        return late("baskets_view")(self).text()

    def _repr_html_(self) -> str:
        return late("baskets_view")(self).html()

    def _ids_of(self, items: Any) -> Ids:
        return np.array(self.context.catalog.ids(several(items), "items"), np.int32)
