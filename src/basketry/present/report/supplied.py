"""The user's own results: they are shown as given, and judged where there are baskets."""

from dataclasses import replace

import polars as pl

from basketry.engine.arrays import Sets
from basketry.mining.job import Job
from basketry.model.itemsets import Itemsets
from basketry.model.result import matched
from basketry.model.rules import Rules
from basketry.options.table import Options
from basketry.present.report.listing import Listing
from basketry.present.report.slices import Search
from basketry.present.report.standing import of_bundles, of_unions, with_own_figures

_STANDING = ("count", "expected_count", "affinity", "adjusted_p_value", "customers")


def part_of(result: Itemsets | Rules) -> str:
    """The part of the page that shows it."""
    if isinstance(result, Rules):
        return "rules"
    values = result.found.values
    if values is None or not result.origin.context.has_values:
        return "together"
    return "losses" if (values < 0).any() and not (values > 0).any() else "bundles"


def listing_of(
    result: Itemsets | Rules, whole: Job | None, choices: Options
) -> Listing[Itemsets] | Listing[Rules]:
    job = None
    if whole is not None:
        least = max(1, int(result.found.counts.min(initial=len(whole.baskets))))
        job = Search(whole.baskets, replace(choices, min_count=least, min_support=None), whole.run)
    if isinstance(result, Rules):
        rules = result.head(choices.max_rules)
        return Listing(rules, _rule_standing(rules, job), n_found=len(result))
    bundles = result.head(choices.top or 1)
    if job is None:
        return Listing(bundles, _recorded(bundles), n_found=len(result))
    found = replace(bundles.found, sets=_in_baskets(bundles.found.sets, bundles, job))
    return Listing(bundles, of_bundles(job, found), n_found=len(result))


def _rule_standing(rules: Rules, job: Search | None) -> pl.DataFrame:
    found = rules.found
    if job is not None:
        left, right = (_in_baskets(side, rules, job) for side in rules._sets().values())
        found = replace(found, antecedents=left, consequents=right)
        return with_own_figures(job, found, of_unions(job, found))
    standing = _recorded(rules)
    if standing["affinity"].is_not_null().any():
        return standing.with_columns(expected_count=pl.col("count") / pl.col("affinity"))
    # Without the baskets' sizes, all that is known of chance is the textbook's.
    n_baskets = max(1, rules.origin.context.n_baskets)
    expected = found.antecedent_counts / n_baskets * found.consequent_counts
    return standing.with_columns(expected_count=expected, affinity=rules.column("lift")).fill_nan(
        None
    )


def _recorded(result: Itemsets | Rules) -> pl.DataFrame:
    """As much of a standing as the result's own columns give."""
    figures = result._figures()
    unknown = (name for name in _STANDING[:-1] if name not in figures)
    figures = figures.with_columns(pl.lit(None, pl.Float64).alias(name) for name in unknown)
    return figures.select(name for name in _STANDING if name in figures)


def _in_baskets(sets: Sets, result: Itemsets | Rules, job: Search) -> Sets:
    return matched(sets, result.origin.context.catalog, job.baskets.context.catalog)
