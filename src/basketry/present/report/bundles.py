"""The searches for bundles. Each takes a job whose `min_count` is the threshold to try."""

from dataclasses import replace

import numpy as np
import polars as pl

from basketry.analysis.compare import comparison_table
from basketry.engine.arrays import Flags, Found, Sets
from basketry.engine.measure import item_totals
from basketry.engine.ranking.best_first import best_first
from basketry.mining.itemsets import mine_itemsets
from basketry.model.itemsets import Itemsets
from basketry.model.result import sets_of
from basketry.options.table import Options
from basketry.present.report.listing import Listing, varied
from basketry.present.report.slices import Search, asking, counting_only, rows_of
from basketry.present.report.standing import USUAL_P_VALUE, of_bundles, passing
from basketry.present.report.variety import fragments

CANDIDATES = 5000
DIFFERENCES_PER_GROUP = 4
_CANDIDATES_PER_GROUP = 200


def commonest(job: Search) -> Listing[Itemsets]:
    candidates = _candidates(job, "closed", job.options.min_size)
    standing = of_bundles(job, candidates.found)
    kept = np.flatnonzero(_are_findings(candidates.found, standing, job.options))
    if job.options.max_overlap < 1:
        kept = kept[~fragments(candidates.found.take(kept))]
    kept = kept[varied(candidates.found.sets.take(kept), job.options)]
    return Listing(candidates, standing, job.options.min_count).take(kept)


def richest(job: Search) -> Listing[Itemsets]:
    return _largest(job, _candidates(job, "share", job.options.min_size, closed=True))


def worst(job: Search) -> Listing[Itemsets]:
    """No single item is passed over, however rare: its loss is a fact, and needs no test."""
    least = max(2, job.options.min_size)
    bundles = _candidates(job, "share", least, closed=True, losses=True)
    found = best_first([losing_items(job).found, bundles.found], losses=True)
    return _largest(job, replace(bundles, found=found, intact=False), keeps_items=True)


def losing_items(job: Search) -> Itemsets:
    values, counts = item_totals(job.baskets.rows), job.baskets.rows.item_counts
    values[list(job.baskets.context.catalog.ids(job.options.exclude, "exclude"))] = 0
    order = np.argsort(values, kind="stable")[: job.options.top]
    losing = order[values[order] < 0]
    found = Found(Sets.of(losing[:, None].tolist()), counts[losing], values[losing])
    return Itemsets(found, asking(job, "share").origin(), intact=False)


def differences(job: Search) -> pl.DataFrame:
    """The rows of `compare` that are shown, with `n_baskets` for each one's group. The largest
    groups come first."""
    choices, groups = job.options, job.baskets.groups
    assert groups is not None
    shape = {"min_size": choices.min_size, "max_size": choices.max_size}
    chance = min(choices.max_p_value or 1, USUAL_P_VALUE)
    limits = {"min_count": choices.min_count, "top": _CANDIDATES_PER_GROUP, "max_p_value": chance}
    table = comparison_table(asking(job, "compare", **shape, **limits))
    counts = (table["count"] + table["other_count"]).to_numpy()
    found = Found(sets_of(table["items"], job.baskets.context.catalog), counts)
    table = table.filter(_are_findings(found, of_bundles(job, found), choices))
    sizes = _group_sizes(job, groups).filter(pl.col("group").is_in(table["group"].implode()))
    shown = [table.clear().with_columns(n_baskets=0)]
    for group, n_baskets in sizes.iter_rows():
        own = table.filter(pl.col("group") == group).with_columns(n_baskets=n_baskets)
        kept = varied(sets_of(own["items"], job.baskets.context.catalog), choices)
        shown.append(own[kept[:DIFFERENCES_PER_GROUP]])
    return pl.concat(shown)


def _group_sizes(job: Search, groups: pl.Series) -> pl.DataFrame:
    """A group of one customer or basket is left out, since its name may be that one's id."""
    customers = rows_of(job.baskets).customers
    buyers = np.arange(len(groups)) if customers is None else customers
    return (
        pl.DataFrame({"group": groups, "buyer": buyers})
        .group_by("group")
        .agg(pl.len(), pl.col("buyer").n_unique())
        .filter(pl.col("buyer") > 1)
        .sort("len", "group", descending=[True, False])
        .drop("buyer")
    )


def _candidates(job: Search, verb: str, min_size: int, **kind: bool) -> Itemsets:
    choices = job.options
    sizes = {"min_size": min_size, "max_size": choices.max_size and max(choices.max_size, min_size)}
    top = max(CANDIDATES, choices.top or 1)
    asked = asking(job, verb, min_count=choices.min_count, top=top, **sizes, **kind)
    return mine_itemsets(counting_only(asked))


def _are_findings(found: Found, standing: pl.DataFrame, choices: Options) -> Flags:
    return passing(standing, choices) | (found.sets.sizes == 1)


def _largest(job: Search, candidates: Itemsets, *, keeps_items: bool = False) -> Listing[Itemsets]:
    """The first findings among candidates that stand in order of value."""
    found, choices = candidates.found, job.options
    standing = of_bundles(job, found)
    is_finding = _are_findings(found, standing, choices)
    is_listed = (found.sets.sizes == 1) & keeps_items
    others = np.flatnonzero(is_finding & ~is_listed)
    is_listed[others[varied(found.sets.take(others), choices)]] = True
    listed = np.flatnonzero(is_listed)[: choices.top]
    reach = listed[-1] if len(listed) == choices.top else len(found)
    on_giants = standing["rests_on_giants"].to_numpy()
    reasons = {
        "chance": ~is_finding & ~on_giants,
        "giants": ~is_finding & on_giants,
        "copies": is_finding & ~is_listed,
    }
    skipped = {why: candidates._take(np.flatnonzero(own[:reach])) for why, own in reasons.items()}
    return Listing(candidates, standing, choices.min_count, skipped=skipped).take(listed)
