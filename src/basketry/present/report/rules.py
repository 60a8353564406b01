"""The searches for rules: those of the table, and the pairs on each product's page."""

from dataclasses import replace

import numpy as np
import polars as pl

from basketry.analysis.partners import partner_table
from basketry.association.arrays import FoundRules, ranks_within, united
from basketry.engine.arrays import Ids, Ints, Sets
from basketry.mining.measuring import with_chance
from basketry.mining.rules import mine_rules
from basketry.model.catalog import Catalog
from basketry.model.rules import Rules, mean_values
from basketry.options.table import Options
from basketry.present.report.listing import Listing, varied
from basketry.present.report.slices import Search, asking, counting_only
from basketry.present.report.standing import (
    IS_DOUBTFUL,
    WEIGHT,
    of_unions,
    passing,
    with_own_figures,
)
from basketry.present.report.variety import distinct

RULE_SIZE = 3
PARTNERS = 6
# The partners that are tested, in all and for each product. Chance explains many of the first.
_PAIRS_TESTED, _PARTNERS_TESTED = 150_000, (PARTNERS, 40)


def rule_size(choices: Options) -> int:
    return max(2, choices.max_size or RULE_SIZE)


def all_rules(job: Search) -> Listing[Rules]:
    """Every rule that is a finding at the job's `min_count`, the best first."""
    choices = job.options
    shape = {"max_size": rule_size(choices), "max_consequent_size": 1}
    strength = {
        "min_confidence": choices.min_confidence,
        "min_improvement": choices.min_improvement or None,
    }
    asked = asking(job, "rules", min_count=choices.min_count, **shape, **strength)
    found = _findings(job, mine_rules(counting_only(asked)))
    ranked = found.standing.with_columns(confidence=found.result.column("confidence"))
    return found.take(_order(ranked, IS_DOUBTFUL, -WEIGHT, -pl.col("confidence")))


def table_rules(rules: Listing[Rules], choices: Options) -> Listing[Rules]:
    """Near-copies are the first to go, so that rarer items keep their rules."""
    is_copy = np.ones(len(rules), np.bool_)
    is_copy[list(distinct(_unions(rules), choices))] = False
    staying = _order(rules.standing.with_columns(is_copy=is_copy), IS_DOUBTFUL, pl.col("is_copy"))
    return replace(rules, n_found=len(rules)).take(np.sort(staying[: choices.max_rules]))


def opportunities(job: Search, rules: Listing[Rules]) -> Listing[Rules]:
    """The rules between two products that leave the most on the table."""
    is_pair = rules.result.found.antecedents.sizes == 1
    pairs = _with_opportunity(job, rules.take(np.flatnonzero(is_pair)))
    pairs = pairs.take(np.flatnonzero(pairs.standing["opportunity"].to_numpy() > 0))
    return _first(pairs, job.options, -pl.col("opportunity"))


def partners(job: Search) -> Listing[Rules]:
    """For each item in turn, the rules to its best few partners that are findings."""
    counts, catalog = job.baskets.rows.item_counts, job.baskets.context.catalog
    n_items = int((counts >= (job.options.min_count or 1)).sum())
    top = int(np.clip(_PAIRS_TESTED // max(n_items, 1), *_PARTNERS_TESTED))
    asked = asking(job, "partners", min_count=job.options.min_count, top=top, by="log_likelihood")
    table = partner_table(asked)
    left, right = (ids_of(table[side], catalog) for side in ("item", "partner"))
    offsets = np.arange(len(table) + 1)
    sides = Sets(offsets, left), Sets(offsets, right)
    found = FoundRules(*sides, table["count"].to_numpy(), counts[left], counts[right])
    pairs = _findings(job, Rules(found, asking(job, "rules").origin()))
    items = pairs.result.found.antecedents.items.astype(np.int64)
    order = _order(pairs.standing.with_columns(item=items), pl.col("item"), IS_DOUBTFUL, -WEIGHT)
    pairs = pairs.take(order[ranks_within(items[order]) <= PARTNERS])
    return _with_opportunity(job, pairs) if job.baskets.context.has_values else pairs


def best_pairs(pairs: Listing[Rules], choices: Options) -> Listing[Rules]:
    """A list's worth of `partners`, each from the rarer of its two items."""
    return _first(pairs, choices, -WEIGHT.round(6), pl.lit(pairs.result.found.antecedent_counts))


def ids_of(codes: pl.Series, catalog: Catalog) -> Ids:
    return Catalog(codes).ids_in(catalog)


def _findings(job: Search, rules: Rules) -> Listing[Rules]:
    unions = of_unions(job, rules.found)
    kept = Listing(rules, unions, job.options.min_count)
    kept = kept.take(np.flatnonzero(passing(unions, job.options)))
    return replace(kept, standing=with_own_figures(job, kept.result.found, kept.standing))


def _with_opportunity(job: Search, rules: Listing[Rules]) -> Listing[Rules]:
    valued = replace(rules.result, worth=mean_values(job.baskets))
    worth = with_chance(valued, job, "opportunity").column("opportunity")
    return replace(rules, standing=rules.standing.with_columns(opportunity=worth).fill_nan(None))


def _first(rules: Listing[Rules], choices: Options, *keys: pl.Expr) -> Listing[Rules]:
    rules = rules.take(_order(rules.standing, IS_DOUBTFUL, *keys))
    return rules.take(varied(_unions(rules), choices))


def _order(standing: pl.DataFrame, *keys: pl.Expr) -> Ints:
    ordered = standing.with_row_index().sort(keys, nulls_last=True, maintain_order=True)
    return ordered["index"].cast(pl.Int64).to_numpy()


def _unions(rules: Listing[Rules]) -> Sets:
    return united(rules.result.found.antecedents, rules.result.found.consequents)
