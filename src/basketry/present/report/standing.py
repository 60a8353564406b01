"""Whether a bundle or a rule stands out from chance, and so is a finding.

A *standing* is a frame with a row for each: `count`, `expected_count`, `affinity`,
`adjusted_p_value`, `rests_on_giants` and, where the baskets have them, `customers`.
"""

import numpy as np
import polars as pl

from basketry.association.arrays import FoundRules, united
from basketry.engine.arrays import Flags, Found, Ints, Rows
from basketry.engine.measure import basket_sizes, spread
from basketry.mining.measuring import chance_of
from basketry.options.table import Options
from basketry.present.report.slices import Search

USUAL_P_VALUE = 0.05
# Judging a bundle takes the square of its size, and no reader could use a longer one.
_LONGEST = 200

IS_DOUBTFUL = pl.col("adjusted_p_value").gt(USUAL_P_VALUE).fill_null(False)
# The Poisson deviance, which ranks: a finding must be both common and far above chance to lead.
WEIGHT = pl.col("count") * pl.col("affinity").log() - pl.col("count") + pl.col("expected_count")


def of_bundles(job: Search, found: Found) -> pl.DataFrame:
    """Each is judged at its weakest link, among all that meet the job's `min_count`."""
    names = ["expected_count", "affinity", "adjusted_p_value"]
    names += ["customers"] * job.baskets.context.has_customers
    judged = np.flatnonzero(found.sets.sizes <= _LONGEST)
    figures = chance_of(job).of_itemsets(found.take(judged), names)
    known = pl.DataFrame({name: figures[name] for name in names})
    # The others take this last row.
    known = pl.concat([known, known.clear(1).with_columns(adjusted_p_value=1.0)])
    rows = np.full(len(found), len(judged))
    rows[judged] = np.arange(len(judged))
    standing = known[rows].with_columns(count=found.counts, rests_on_giants=_on_giants(job, found))
    return standing.fill_nan(None)


def of_unions(job: Search, rules: FoundRules) -> pl.DataFrame:
    """A rule is only as sure as the bundle of all its items."""
    return of_bundles(job, Found(united(rules.antecedents, rules.consequents), rules.counts))


def with_own_figures(job: Search, rules: FoundRules, unions: pl.DataFrame) -> pl.DataFrame:
    """The standing of the unions, with what chance would give for each rule itself."""
    names = "expected_count", "affinity"
    figures = chance_of(job).of_rules(rules, names)
    return unions.with_columns(**{name: figures[name] for name in names}).fill_nan(None)


def passing(standing: pl.DataFrame, choices: Options) -> Flags:
    """A `max_p_value` of 1 lets everything pass the test."""
    if choices.max_p_value == 1:
        return ~standing["rests_on_giants"].to_numpy()
    passes = pl.col("adjusted_p_value") <= float(choices.max_p_value or USUAL_P_VALUE)
    passes &= pl.col("affinity") >= float(choices.min_affinity or 1)
    passes &= ~pl.col("rests_on_giants")
    if "customers" in standing:
        passes &= pl.col("customers") >= (choices.min_customers or 1)
    return standing.select(passes.fill_null(False)).to_series().to_numpy()


def _on_giants(job: Search, found: Found) -> Flags:
    """For which bundles most of the baskets are giants.

    The test allows for their size. But giants are often another kind of order, such as a day's
    web sales on one invoice, and whatever that kind favours passes it.
    """
    if (size := job.giant_size) is None:
        return np.zeros(len(found), np.bool_)

    def is_giant(rows: Rows) -> Ints:
        return (basket_sizes(rows) > size).astype(np.int64)

    ordinary, giants = spread(job.baskets.rows, found.sets, job.run, is_giant).dense(2).T
    return giants > ordinary
