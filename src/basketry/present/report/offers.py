"""The rules behind the page's offers, and how often such offers were right."""

import numpy as np
import polars as pl

from basketry.analysis.evaluate import evaluation_table, hide_one
from basketry.analysis.recommender import recommender_rules
from basketry.association.arrays import ranks_within
from basketry.engine.arrays import Ints
from basketry.errors import BasketryError
from basketry.model.rules import Rules
from basketry.present.report.slices import Search, asking, counting_only, stretch

# About 3 MB of the page.
MOST_OFFER_RULES = 300_000
# A product has a page, and takes part in offers, once it is in this many baskets.
RECURRING = 2


def learn(job: Search) -> Rules:
    """The recommender's rules among recurring products. If they are too many for a page, each
    product keeps its heaviest."""
    rules = recommender_rules(asking(counting_only(job), "recommender"))
    found = rules.found
    recurs = np.minimum(found.antecedent_counts, found.consequent_counts) >= RECURRING
    rules = rules._take(np.flatnonzero(recurs))
    sources = sources_of(rules)
    order = np.argsort(sources, kind="stable")
    ranks = np.empty(len(rules), np.int64)
    ranks[order] = ranks_within(sources[order] + 1)
    ranks[sources < 0] = 0
    deepest = int((np.cumsum(np.bincount(ranks)) <= MOST_OFFER_RULES).sum()) - 1
    return rules._take(np.flatnonzero(ranks <= max(deepest, 1)))


def evaluate(job: Search) -> pl.DataFrame:
    """Learn from the first four fifths of the baskets, and try the offers on the last. The
    table is empty if no basket there has a product to hide."""
    n_baskets = len(job.baskets)
    cut = n_baskets - n_baskets // 5
    later = asking(stretch(job, cut, n_baskets), "evaluate")
    try:
        hide_one(later)
    except BasketryError:
        return pl.DataFrame()
    return evaluation_table(learn(stretch(job, 0, cut)), later)


def sources_of(rules: Rules) -> Ints:
    """The one item that each of the recommender's rules starts from, or -1 for a best-seller."""
    antecedents = rules.found.antecedents
    sources = np.full(len(rules), -1)
    sources[antecedents.sizes > 0] = antecedents.items
    return sources
