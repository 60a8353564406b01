"""How often rules offer an item that was hidden from a basket, beside best-sellers."""

import numpy as np
import polars as pl

from basketry.analysis.offers import BySumOfWeights, Chooser, Offers
from basketry.analysis.recommend import as_rules_see, chooser_of, known
from basketry.association.arrays import baskets_as_sets, kept_offsets, owners, sets_from_pairs
from basketry.engine.arrays import Ids, Sets
from basketry.errors import BasketryError
from basketry.mining.job import Job
from basketry.model.catalog import Catalog
from basketry.model.rules import Rules


def evaluation_table(rules: Rules, job: Job) -> pl.DataFrame:
    ours, theirs = rules.origin.context.catalog, job.baskets.context.catalog
    rests, hidden = hide_one(job)

    def outcome(method: str, chooser: Chooser, catalog: Catalog) -> dict[str, object]:
        baskets = as_rules_see(rests, theirs, catalog)
        positions, offers = chooser.choose(baskets, job.options.top or 1, job.run)
        hits = np.count_nonzero(offers.items == theirs.ids_in(catalog)[hidden][positions])
        return {
            "method": method,
            "baskets": len(hidden),
            "hits": int(hits),
            "hit_rate": float(hits / len(hidden)),
            "coverage": float(np.count_nonzero(np.bincount(positions)) / len(hidden)),
            "items_offered": int(np.count_nonzero(np.bincount(offers.items))),
        }

    # Only a recommender knows the best-sellers of its own baskets.
    sellers = rules.found.take(np.flatnonzero(rules.found.antecedents.sizes == 0))
    if len(sellers):
        sold = sellers.consequents
        catalog, items, counts = ours, sold.items, sellers.counts.repeat(sold.sizes)
    else:
        catalog, (items, counts) = theirs, np.unique(rests.items, return_counts=True)
    # Best-sellers are offers of one rule from no item.
    offers = Offers(np.zeros(len(items), np.int64), items, counts.astype(float))
    offers = offers.without(known(catalog, job.options.exclude, "exclude"))
    baseline = BySumOfWeights(offers, Sets.of([[]]), len(catalog))
    own = outcome("rules", chooser_of(rules, job.options), ours)
    return pl.DataFrame([own, outcome("best-sellers", baseline, catalog)])


def hide_one(job: Job) -> tuple[Sets, Ids]:
    """What is left of each basket with two items or more, and the item taken out of it."""
    catalog, baskets = job.baskets.context.catalog, baskets_as_sets(job.baskets.rows)
    wanted = ~catalog.is_category
    wanted[list(known(catalog, job.options.exclude, "exclude"))] = False
    kept = wanted[baskets.items]
    # In order of name, so that the order of a basket's lines does not decide what is hidden.
    baskets = sets_from_pairs(owners(baskets)[kept], baskets.items[kept], len(baskets))
    baskets = baskets.take(np.flatnonzero(baskets.sizes > 1))
    if not len(baskets):
        raise BasketryError("No basket has two items, so none can be hidden.")
    draws = np.random.default_rng(job.options.seed).random(len(baskets))
    hidden = baskets.offsets[:-1] + (draws * baskets.sizes).astype(np.int64)
    kept = np.ones(len(baskets.items), np.bool_)
    kept[hidden] = False
    return Sets(kept_offsets(baskets, kept), baskets.items[kept]), baskets.items[hidden]
