"""The verbs that answer a category manager's questions."""

from typing import Unpack

import polars as pl

from basketry.analysis.compare import comparison_table
from basketry.analysis.evaluate import evaluation_table
from basketry.analysis.partners import partner_table
from basketry.analysis.recommender import recommender_rules
from basketry.analysis.substitutes import substitute_table
from basketry.errors import BasketryError
from basketry.mining.job import open_job
from basketry.model.rules import Rules
from basketry.options.keywords import (
    CompareKeywords,
    EvaluateKeywords,
    PartnerKeywords,
    RecommenderKeywords,
    SubstituteKeywords,
)
from basketry.options.parsing import parse
from basketry.options.signatures import takes_options_of
from basketry.reading.sources import Source

__all__ = ["compare", "evaluate", "partners", "recommender", "substitutes"]


@takes_options_of("partners")
def partners(source: Source, **keywords: Unpack[PartnerKeywords]) -> pl.DataFrame:
    """What is bought with each item: the "bought together" table of a web shop.

    The columns are item, rank, partner, and the count, confidence and lift of the rule
    item => partner. The likeliest partner comes first. For the most distinctive ones, give
    `by="log_likelihood"`.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    with open_job(source, parse("partners", keywords)) as job:
        return partner_table(job)


@takes_options_of("substitutes")
def substitutes(source: Source, **keywords: Unpack[SubstituteKeywords]) -> pl.DataFrame:
    """What each item's customers buy in its place: they buy both, but seldom on one trip.

    It needs `customer`. With `category`, it looks within each item's finest one. The columns are
    item, rank, substitute, count, expected_count, shared_customers and score, where higher is
    surer. Only pairs that are unlikely to be chance are listed.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    with open_job(source, parse("substitutes", keywords)) as job:
        return substitute_table(job)


@takes_options_of("compare")
def compare(source: Source, **keywords: Unpack[CompareKeywords]) -> pl.DataFrame:
    """What is bought more, or less, in one country, store or quarter than in the rest.

    It needs `split`. Each group is compared with all the others, on the closed itemsets that meet
    the threshold on either side. The columns are group, items, count, support, other_count,
    other_support, ratio and adjusted_p_value. The test allows for basket size and for `customer`,
    and each group's clearest difference comes first.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    with open_job(source, parse("compare", keywords)) as job:
        return comparison_table(job)


@takes_options_of("recommender")
def recommender(source: Source, **keywords: Unpack[RecommenderKeywords]) -> Rules:
    """Rules that are made for `recommend`, with no threshold to choose.

    Each has a `weight`, and `recommend` ranks an item by the sum of the rules that lead to it.
    Best-sellers are rules from no item, so every basket gets its offers.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    with open_job(source, parse("recommender", keywords)) as job:
        return recommender_rules(job)


@takes_options_of("evaluate")
def evaluate(
    rules: Rules, later_baskets: Source, **keywords: Unpack[EvaluateKeywords]
) -> pl.DataFrame:
    """How often the rules would have offered what was bought, beside best-sellers.

    One item is hidden from each basket that has two or more, and a hit is a basket whose offers
    include it. There is a row for the rules and one for best-sellers, with the columns method,
    baskets, hits, hit_rate, coverage (the part of the baskets with any offer) and items_offered.

    Args:
        rules: From `recommender`, `rules` or `load`.
        later_baskets: Baskets that the rules were not made from, or anything that `read` takes.
    """
    if not isinstance(rules, Rules):
        raise BasketryError(
            f"evaluate takes rules first, not a {type(rules).__name__}. They come from "
            "basketry.recommender, basketry.rules or basketry.load."
        )
    with open_job(later_baskets, parse("evaluate", keywords)) as job:
        return evaluation_table(rules, job)
