"""Rules: the result of `rules`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np
import polars as pl

from basketry.association.arrays import Floats, FoundRules, total_worth
from basketry.association.measures import Cells, from_counts, measure_names
from basketry.engine.arrays import Ints, Sets
from basketry.engine.measure import item_totals
from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.model.late import late
from basketry.model.result import Origin, Result, lists, ratios, sets_of
from basketry.model.table import flattened
from basketry.options.choices import MEASURES, USUAL_MEASURES, VALUE_MEASURES
from basketry.options.keywords import MeasureKeywords, RecommendKeywords
from basketry.options.parsing import parse
from basketry.options.signatures import takes_options_of


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Result):
    """Rules `antecedent => consequent`, with their counts and measures.

    `measures` are the columns beyond the usual ones. Where the data has values, `worth` gives
    each item's mean value in a basket that bought it.
    """

    found: FoundRules
    origin: Origin
    measures: tuple[str, ...] = ()
    worth: Floats | None = None

    @staticmethod
    def from_table(table: pl.DataFrame, origin: Origin) -> "Rules":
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
        )
        worth = None
        if "value" in table.columns:
            found = replace(found, values=table["value"].to_numpy())
        if "adjusted_p_value" in table.columns:
            adjusted = table["adjusted_p_value"].cast(pl.Float64).to_numpy()
            found = replace(found, adjusted_p_values=adjusted)
        if "consequent_values" in table.columns:
            worth = np.zeros(len(context.catalog))
            means = flattened(table["consequent_values"])
            worth[found.consequents.items] = means.cast(pl.Float64).to_numpy()
        return Rules(
            found, origin, tuple(name for name in table.columns if name in MEASURES), worth
        )

    def __len__(self) -> int:
        return len(self.found)

    def with_measures(self, *names: str) -> Self:
        """The same rules with more columns."""
        added = measure_names(names[0] if len(names) == 1 else names)
        for name in added:
            self._require(name)
        return replace(self, measures=(*self.measures, *added))

    @takes_options_of("measure")
    def measure(self, source: object, **keywords: Unpack[MeasureKeywords]) -> "Rules":
        """The same rules in the same order, with the figures of other baskets."""
        return late("measure_again")(self, source, parse("measure", keywords))

    @takes_options_of("recommend")
    def recommend(self, baskets: object, **keywords: Unpack[RecommendKeywords]) -> pl.DataFrame:
        """The next items for one basket, given as a list of items, or for any source of baskets.

        Each basket gets up to `top` items that it does not hold, ranked `by` a measure of the
        best rule behind each, or by "expected_value".
        """
        return late("recommend")(self, baskets, parse("recommend", keywords))

    @cached_property
    def indexes(self) -> dict[str, Any]:
        """What `recommend` built for each ranking, kept for a shop that asks again and again."""
        return {}

    def column(self, name: str) -> np.ndarray:
        """One measure of every rule, whether or not it is among the columns."""
        self._require(name)
        found, context = self.found, self.origin.context
        if name == "adjusted_p_value" and found.adjusted_p_values is not None:
            return found.adjusted_p_values
        if name == "value" and found.values is not None:
            return context.amounts(found.values)
        if name == "share" and found.values is not None:
            return ratios(found.values, context.total).to_numpy()
        if name == "expected_value" and self.worth is not None:
            return self.column("confidence") * total_worth(found.consequents, self.worth)
        return from_counts(name, self.cells)

    @property
    def cells(self) -> Cells:
        """The counts from which the measures derive."""
        found, n_baskets = self.found, self.origin.context.n_baskets
        return Cells(found.counts, found.antecedent_counts, found.consequent_counts, n_baskets)

    def _require(self, name: str) -> None:
        if name == "adjusted_p_value" and self.found.adjusted_p_values is None:
            raise BasketryError("adjusted_p_value needs rules that were mined with `correction`.")
        values = self.worth if name == "expected_value" else self.found.values
        if name in VALUE_MEASURES and values is None:
            raise needs_values(name)

    def _sets(self) -> dict[str, Sets]:
        return {"antecedent": self.found.antecedents, "consequent": self.found.consequents}

    def _figures(self) -> pl.DataFrame:
        valued = () if self.found.values is None else ("value", "share")
        columns = [
            pl.Series(name, self.column(name), nan_to_null=True)
            for name in dict.fromkeys((*USUAL_MEASURES, *valued, *self.measures))
        ]
        if self.worth is not None:
            consequents = self.found.consequents
            means = lists(pl.Series(self.worth[consequents.items]), consequents.offsets)
            columns.append(means.alias("consequent_values"))
        return pl.DataFrame(columns)

    def _units(self) -> dict[str, pl.Series]:
        return {} if self.found.values is None else {"value": pl.Series(self.found.values)}

    def _take(self, positions: Ints) -> Self:
        return replace(self, found=self.found.take(positions))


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
