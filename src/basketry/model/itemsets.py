"""Itemsets: the result of `closed`, `frequent`, `maximal`, `generators` and `share_frequent`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from basketry.engine.arrays import Database, Found, Ints, Rows, Sets, offsets_of
from basketry.engine.expansion import subsets
from basketry.engine.measure import holders, measure
from basketry.engine.query import DEFAULT_MAX_RESULTS, Run
from basketry.engine.ranking.best_first import best_first
from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.model.result import Origin, Result, lists, matched, ratios, sets_of
from basketry.model.table import flattened
from basketry.options.checks import several
from basketry.options.keywords import KEYWORDS, READING
from basketry.options.parsing import parse
from basketry.options.table import Options
from basketry.support.exact import whole


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets(Result):
    """Itemsets with their counts and, from `share_frequent`, their values.

    `item_values` runs beside `found.sets.items`. It and `basket_values` are in whole units.
    `intact` is false once rows were dropped, or measured on other baskets.
    """

    found: Found
    origin: Origin
    passes: pl.DataFrame | None = None
    optimisations: pl.DataFrame | None = None
    item_values: Ints | None = None
    basket_values: Ints | None = None
    intact: bool = True

    @staticmethod
    def from_table(table: pl.DataFrame, origin: Origin, *, intact: bool = False) -> "Itemsets":
        """The itemsets of a table with the columns of `to_polars`, its values in whole units."""
        values, item_values, basket_values = (
            flattened(table[name]).to_numpy() if name in table else None
            for name in ("value", "item_values", "basket_value")
        )
        sets = sets_of(table["items"], origin.context.catalog)
        found = Found(sets, table["count"].to_numpy(), values)
        return Itemsets(found, origin, None, None, item_values, basket_values, intact)

    def __len__(self) -> int:
        return len(self.found)

    def with_measures(
        self, rows: Database, run: Run, *, item_values: bool = False, basket_value: bool = False
    ) -> "Itemsets":
        """Add each item's part of the value, or what the baskets were worth."""
        if not (item_values or basket_value):
            return self
        measures = measure(
            rows,
            self.found.sets,
            run,
            item_values=item_values,
            basket_value=basket_value,
            parents=self.origin.context.catalog.parents,
        )
        return replace(self, item_values=measures.item_values, basket_values=measures.basket_values)

    def measure(self, baskets: Baskets) -> "Itemsets":
        """The same itemsets in the same order, with their figures on other baskets."""
        other = Baskets.checked(baskets).context
        catalog = self.origin.context.catalog
        by_value = self.found.values is not None
        if by_value and self.origin.context.has_values and len(baskets) and not other.has_values:
            raise BasketryError(
                "These itemsets have values, and the other baskets have none. Read them with "
                "`value`, `quantity` or `price`."
            )
        measures = measure(
            baskets.rows,
            matched(self.found.sets, catalog, other.catalog),
            Run(),
            values=by_value,
            item_values=self.item_values is not None,
            basket_value=self.basket_values is not None,
            parents=other.catalog.parents,
        )
        paths = (*self.origin.paths, *baskets.paths)
        return Itemsets(
            Found(self.found.sets, measures.counts, measures.values),
            replace(self.origin, context=replace(other, catalog=catalog), notes=(), paths=paths),
            item_values=measures.item_values,
            basket_values=measures.basket_values,
            intact=False,
        )

    def count_of(self, items: Any) -> int | None:
        """The count of any frequent itemset, from the closed ones. None if it is not frequent."""
        self._require_complete("count_of")
        context = self.origin.context
        ids = {context.catalog.find(name) for name in several(items)}
        excluded = several(self.origin.options.get("exclude", ()))
        if (ids - {None}) & {context.catalog.find(name) for name in excluded}:
            raise BasketryError("These itemsets cannot count an item that `exclude` took out.")
        if not ids or None in ids:
            return None if ids else context.n_baskets
        supersets = holders(self._as_rows, np.array(list(ids), np.int32))
        return int(self.found.counts[supersets].max()) if len(supersets) else None

    def expand(self, *, max_results: int = DEFAULT_MAX_RESULTS) -> "Itemsets":
        """Every frequent itemset with its count, from the closed ones and without the baskets."""
        self._require_complete("expand")
        found = best_first([subsets(self.found, whole(max_results, "max_results"))])
        return Itemsets(found, replace(self.origin, verb="frequent"))

    @cached_property
    def _as_rows(self) -> Rows:
        sets = self.found.sets
        return Rows(sets.offsets, sets.items, None, len(sets), len(self.origin.context.catalog))

    @property
    def _thresholds(self) -> dict[str, Any]:
        known = KEYWORDS[self.origin.verb].keys() - READING
        return {name: own for name, own in self.origin.options.items() if name in known}

    def _require_complete(self, method: str) -> None:
        if not self.intact:
            reason = "were filtered, cut, measured on other baskets or loaded from a text file"
        elif self.origin.verb not in ("closed", "frequent"):
            reason = f"come from {self.origin.verb}"
        elif self.origin.context.catalog.parents is not None:
            reason = "leave out each item's own `category`"
        elif limit := _limiting_option(parse(self.origin.verb, self._thresholds)):
            reason = f"were limited by `{limit}`"
        else:
            return
        raise BasketryError(
            f"{method} needs every closed itemset at one `min_support` or `min_count`, and these "
            f"{reason}."
        )

    def _sets(self) -> dict[str, Sets]:
        return {"items": self.found.sets}

    def _figures(self) -> pl.DataFrame:
        found, context = self.found, self.origin.context
        columns: dict[str, Any] = {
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
        return pl.DataFrame(columns)

    def _units(self) -> dict[str, pl.Series]:
        flat = {"value": self.found.values, "basket_value": self.basket_values}
        units = {name: pl.Series(column) for name, column in flat.items() if column is not None}
        if self.item_values is not None:
            units["item_values"] = lists(pl.Series(self.item_values), self.found.sets.offsets)
        return units

    def _take(self, positions: Ints) -> Self:
        item_values = self.item_values
        if item_values is not None:
            sets = self.found.sets
            sizes = sets.sizes[positions]
            shifts = np.repeat(sets.offsets[positions] - offsets_of(sizes)[:-1], sizes)
            item_values = item_values[shifts + np.arange(len(shifts))]
        return replace(
            self,
            found=self.found.take(positions),
            item_values=item_values,
            basket_values=None if self.basket_values is None else self.basket_values[positions],
            intact=self.intact and len(positions) == len(self),
        )


def _limiting_option(request: Options) -> str | None:
    limits = {
        "top": request.top,
        "min_size": request.min_size > 1,
        "max_size": request.max_size,
        "containing": request.containing,
    }
    return next((name for name, limit in limits.items() if limit), None)
