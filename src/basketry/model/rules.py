"""Rules: the result of `rules` and `recommender`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np
import polars as pl

from basketry.association.arrays import Floats, FoundRules, distinct, total_worth, united
from basketry.association.measures import FORMULAS, Cells, from_counts, sort_key
from basketry.engine.arrays import Ids, Ints, Sets
from basketry.engine.measure import item_totals
from basketry.engine.ranking.comparison import ranking
from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.model.late import late
from basketry.model.measured import Measured, figures_in, joined_figures
from basketry.model.result import Origin, lists, ratios, sets_of
from basketry.model.table import flattened
from basketry.options.choices import MEASURES, USUAL_MEASURES, VALUE_MEASURES
from basketry.options.keywords import RecommendKeywords
from basketry.options.parsing import parse
from basketry.options.signatures import takes_options_of


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Measured):
    """Rules `antecedent => consequent`, with their counts and measures.

    Where the data has values, `worth` gives each item's mean value in a basket that bought it.
    """

    known, everything = MEASURES, tuple(FORMULAS)

    found: FoundRules
    origin: Origin
    worth: Floats | None = None

    @staticmethod
    def from_table(table: pl.DataFrame, origin: Origin) -> Rules:
        """The rules of a table with the columns of `to_polars`, its `value` in whole units."""
        context = origin.context
        for name in "antecedent", "consequent", *USUAL_MEASURES:
            if name not in table.columns:
                raise BasketryError(f"A table of rules needs the column {name!r}.")
        count, confidence = pl.col("count"), pl.col("confidence")
        found = FoundRules(
            sets_of(table["antecedent"], context.catalog),
            sets_of(table["consequent"], context.catalog),
            _whole_numbers(table, "count", count),
            _whole_numbers(table, "antecedent_count", count / confidence),
            _whole_numbers(
                table, "consequent_count", confidence / pl.col("lift") * context.n_baskets
            ),
            table["value"].to_numpy() if "value" in table.columns else None,
        )
        worth = None
        if "consequent_values" in table.columns:
            worth = np.zeros(len(context.catalog))
            means = flattened(table["consequent_values"])
            worth[found.consequents.items] = means.cast(pl.Float64).to_numpy()
        measures = tuple(name for name in table.columns if name in (*MEASURES, "weight"))
        return Rules(found, origin, worth, measures=measures, figures=figures_in(table))

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        if len(batches) == 1:
            return batches[0]
        found = FoundRules.join([batch.found for batch in batches])
        return replace(batches[0], found=found, figures=joined_figures(batches))

    def __len__(self) -> int:
        return len(self.found)

    @takes_options_of("recommend")
    def recommend(self, baskets: object, **keywords: Unpack[RecommendKeywords]) -> pl.DataFrame:
        """The next items to offer: up to `top` for each basket, none of which it holds.

        Args:
            baskets: One basket as a list of items, `Baskets`, or anything that `read` takes.
        """
        return late("recommend")(self, baskets, parse("recommend", keywords))

    @cached_property
    def indexes(self) -> dict[str, Any]:
        """What `recommend` built for each ranking, kept for a shop that asks again and again."""
        return {}

    @property
    def cells(self) -> Cells:
        """The counts from which the measures derive."""
        found, n_baskets = self.found, self.origin.context.n_baskets
        return Cells(found.counts, found.antecedent_counts, found.consequent_counts, n_baskets)

    def sort_keys(self, name: str) -> list[np.ndarray]:
        if name in ("value", "share") and self.found.values is not None:
            return [-self.found.values]
        return super().sort_keys(name)

    def _derived(self, name: str) -> np.ndarray:
        found, context = self.found, self.origin.context
        if name == "value" and found.values is not None:
            return context.amounts(found.values)
        if name == "share" and found.values is not None:
            return ratios(found.values, context.total).to_numpy()
        if name == "expected_value" and self.worth is not None:
            return self.column("confidence") * total_worth(found.consequents, self.worth)
        if name == "log_p_value":
            return sort_key("p_value", self.cells)
        return from_counts(name, self.cells)

    def _lack(self, name: str) -> BasketryError | None:
        origin = self.origin
        if name in VALUE_MEASURES:
            if (self.found.values if name in ("value", "share") else self.worth) is None:
                return needs_values(name)
            return self._needs_baskets(name) if name == "opportunity" else None
        if name == "adjusted_p_value":
            return BasketryError(
                f"{name} needs rules that were mined with `correction`, or their `measure`."
            )
        if name == "weight":
            return BasketryError("Only the rules of `recommender` have a weight.")
        if name in ("p_value", "log_p_value"):
            is_textbook = origin.baseline == "independence" and "p_value" not in self.figures
        elif name in ("expected_count", "affinity"):
            # A text file does not say what its baseline was.
            is_textbook = origin.baseline == "independence" and origin.verb != "load"
        else:
            is_textbook = name in FORMULAS
        return None if is_textbook else self._needs_baskets(name)

    def _tie_order(self) -> Ints:
        found = self.found
        _, unions = distinct(united(found.antecedents, found.consequents))
        return ranking(found.antecedents, -unions)

    def _sets(self) -> dict[str, Sets]:
        return {"antecedent": self.found.antecedents, "consequent": self.found.consequents}

    def _figures(self) -> pl.DataFrame:
        beside_lift = ("affinity",) if "affinity" in self.measures else ()
        valued = () if self.found.values is None else ("value", "share")
        columns = self._measure_columns((*USUAL_MEASURES, *beside_lift, *valued, *self.measures))
        if self.worth is not None:
            consequents = self.found.consequents
            means = lists(pl.Series(self.worth[consequents.items]), consequents.offsets)
            columns.append(means.alias("consequent_values"))
        return pl.DataFrame(columns)

    def _units(self) -> dict[str, pl.Series]:
        return {} if self.found.values is None else {"value": pl.Series(self.found.values)}

    def _take(self, positions: Ints) -> Self:
        return replace(self, found=self.found.take(positions), figures=self._figures_at(positions))

    def _renumbered(self, ids: Ids) -> Self:
        left, right = (Sets(sets.offsets, ids[sets.items]) for sets in self._sets().values())
        worth = self.worth
        if worth is not None:
            worth = np.where(np.isin(ids, right.items), worth, 0)[ids >= 0]
        found = replace(self.found, antecedents=left, consequents=right)
        return replace(self, found=found, worth=worth, on_request=None)


def mean_values(baskets: Baskets) -> Floats | None:
    """Each item's net value for a basket that bought it, or None where the data has no values."""
    if not baskets.context.has_values:
        return None
    totals = baskets.context.amounts(item_totals(baskets.rows))
    return totals / np.maximum(baskets.rows.item_counts, 1)


def needs_values(name: str) -> BasketryError:
    return BasketryError(
        f"{name} needs rules from data with values: give `value`, or `quantity` and `price`."
    )


def _whole_numbers(table: pl.DataFrame, name: str, otherwise: pl.Expr) -> Ints:
    """A column of counts, or what the ratios give back."""
    source = pl.col(name) if name in table.columns else otherwise
    counts = table.select(source.cast(pl.Float64).round().cast(pl.Int64, strict=False)).to_series()
    if counts.has_nulls() or (counts < 0).any():
        raise BasketryError("The count, confidence and lift of these rules do not fit together.")
    return counts.to_numpy()
