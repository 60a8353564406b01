"""Itemsets: the result of `closed`, `frequent`, `maximal`, `generators` and `share_frequent`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from basketry.association.arrays import spans
from basketry.engine.arrays import Found, Ids, Ints, Rows, Sets
from basketry.engine.expansion import subsets
from basketry.engine.measure import holders
from basketry.engine.query import DEFAULT_MAX_RESULTS
from basketry.engine.ranking.best_first import best_first
from basketry.engine.ranking.comparison import ranking, scores
from basketry.errors import BasketryError
from basketry.model.measured import Measured, figures_in, joined_figures
from basketry.model.result import Origin, lists, ratios, sets_of
from basketry.model.table import flattened
from basketry.options.checks import several
from basketry.options.choices import CHANCE_MEASURES
from basketry.support.exact import whole

# The options that leave out some of the itemsets at a threshold.
_LIMITS = ("top", "max_size", "containing", "min_customers", "min_affinity", "max_p_value")


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets(Measured):
    """Itemsets with their counts and, from `share_frequent`, their values.

    `item_values` runs beside `found.sets.items`. It and `basket_values` are in whole units.
    `intact` is false once rows were dropped, or measured on other baskets.
    """

    known = everything = CHANCE_MEASURES

    found: Found
    origin: Origin
    passes: pl.DataFrame | None = None
    optimisations: pl.DataFrame | None = None
    item_values: Ints | None = None
    basket_values: Ints | None = None
    intact: bool = True

    @staticmethod
    def from_table(table: pl.DataFrame, origin: Origin, *, intact: bool = False) -> Itemsets:
        """The itemsets of a table with the columns of `to_polars`, its values in whole units."""
        values, item_values, basket_values = (
            flattened(table[name]).to_numpy() if name in table else None
            for name in ("value", "item_values", "basket_value")
        )
        sets = sets_of(table["items"], origin.context.catalog)
        found = Found(sets, table["count"].to_numpy(), values)
        itemsets = Itemsets(found, origin, None, None, item_values, basket_values, intact)
        figures = {name: own for name, own in figures_in(table).items() if name in CHANCE_MEASURES}
        return replace(itemsets, measures=tuple(figures), figures=figures)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        if len(batches) == 1:
            return batches[0]
        item_values, basket_values = (
            None if own[0] is None else np.concatenate(own)
            for own in zip(*((one.item_values, one.basket_values) for one in batches), strict=True)
        )
        return replace(
            batches[0],
            found=Found.join([batch.found for batch in batches]),
            item_values=item_values,
            basket_values=basket_values,
            figures=joined_figures(batches),
        )

    def __len__(self) -> int:
        return len(self.found)

    def count_of(self, items: object) -> int | None:
        """The count of any frequent itemset, from the closed ones. None if it is not frequent.

        Args:
            items: An item, or several of them.
        """
        self.require_complete("count_of")
        context, names = self.origin.context, several(items)
        # A saved result has lost the names of the items that are not in it.
        excluded = several(self.origin.options.get("exclude", ()))
        ids = {context.catalog.find(name) for name in names}
        if {*map(str, names)} & {*map(str, excluded)} or (ids - {None}) & {
            context.catalog.find(name) for name in excluded
        }:
            raise BasketryError("These itemsets cannot count an item that `exclude` took out.")
        if not ids or None in ids:
            return None if ids else context.n_baskets
        supersets = holders(self._as_rows, np.array(list(ids), np.int32))
        return int(self.found.counts[supersets].max()) if len(supersets) else None

    def expand(self, *, max_results: int = DEFAULT_MAX_RESULTS) -> Itemsets:
        """Every frequent itemset with its count, from the closed ones and without the baskets.

        Args:
            max_results: Stop with an error past this many itemsets.
        """
        self.require_complete("expand")
        found = best_first([subsets(self.found, whole(max_results, "max_results"))])
        return Itemsets(found, replace(self.origin, verb="frequent"))

    def require_complete(self, purpose: str, allowed: Sequence[str] = ()) -> None:
        """Refuse all but the closed or frequent itemsets at one threshold. Options that are
        `allowed` may have limited them."""
        options = self.origin.options
        limits = [name for name in _LIMITS if name in options]
        if whole(options.get("min_size", 1), "min_size") > 1:
            limits.append("min_size")
        if not ({"min_count", "min_support"} & options.keys()):
            limits.append("top")
        if not self.intact:
            reason = "were filtered, cut, measured on other baskets or loaded from a text file"
        elif self.origin.verb not in ("closed", "frequent"):
            reason = f"come from {self.origin.verb}"
        elif self.origin.context.catalog.parents is not None and "category" not in allowed:
            reason = "leave out each item's own `category`"
        elif limit := next((name for name in limits if name not in allowed), None):
            reason = f"were limited by `{limit}`"
        else:
            return
        raise BasketryError(
            f"{purpose} needs every closed itemset at one `min_support` or `min_count`, and these "
            f"{reason}."
        )

    def sort_keys(self, name: str) -> list[np.ndarray]:
        if name in CHANCE_MEASURES:
            return super().sort_keys(name)
        return [-scores(self.found, losses=bool(self.origin.options.get("losses")))]

    @cached_property
    def _as_rows(self) -> Rows:
        sets = self.found.sets
        return Rows(sets.offsets, sets.items, None, len(sets), len(self.origin.context.catalog))

    def _derived(self, name: str) -> np.ndarray:
        return self._figures()[name].to_numpy()

    def _lack(self, name: str) -> BasketryError | None:
        valued = () if self.found.values is None else ("value", "share")
        return None if name in ("size", "count", "support", *valued) else self._needs_baskets(name)

    def _tie_order(self) -> Ints:
        return ranking(self.found.sets, np.zeros(len(self), np.int64))

    def _sets(self) -> dict[str, Sets]:
        return {"items": self.found.sets}

    def _figures(self) -> pl.DataFrame:
        found, context = self.found, self.origin.context
        columns: dict[str, np.ndarray | pl.Series] = {
            "size": found.sets.sizes,
            "count": found.counts,
            "support": ratios(found.counts, context.n_baskets),
        }
        if found.values is not None:
            columns["value"] = context.amounts(found.values)
            columns["share"] = ratios(found.values, context.total)
        if self.item_values is not None:
            amounts = pl.Series(context.amounts(self.item_values))
            columns["item_values"] = lists(amounts, found.sets.offsets)
        if self.basket_values is not None:
            columns["basket_value"] = context.amounts(self.basket_values)
        return pl.DataFrame(columns).hstack(self._measure_columns(self.measures))

    def _units(self) -> dict[str, pl.Series]:
        flat = {"value": self.found.values, "basket_value": self.basket_values}
        units = {name: pl.Series(column) for name, column in flat.items() if column is not None}
        if self.item_values is not None:
            units["item_values"] = lists(pl.Series(self.item_values), self.found.sets.offsets)
        return units

    def _take(self, positions: Ints) -> Self:
        item_values = self.item_values
        if item_values is not None:
            item_values = item_values[spans(self.found.sets.offsets, positions)[0]]
        return replace(
            self,
            found=self.found.take(positions),
            item_values=item_values,
            basket_values=None if self.basket_values is None else self.basket_values[positions],
            intact=self.intact and len(positions) == len(self),
            figures=self._figures_at(positions),
        )

    def _renumbered(self, ids: Ids) -> Self:
        sets = self.found.sets
        found = replace(self.found, sets=Sets(sets.offsets, ids[sets.items]))
        return replace(self, found=found, on_request=None)
