"""Each item's best partners: the "bought together" table of a web shop."""

from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.analysis.best import Best, beats, clear, in_order, replace_worst
from basketry.analysis.pairs import (
    Pairs,
    Shop,
    Tally,
    items_in_play,
    meet,
    pairs_of_each,
    rows_of,
    shop_of,
)
from basketry.association.measures import Cells, from_counts
from basketry.association.significance import log_likelihood
from basketry.engine.arrays import Ids, Ints, frozen
from basketry.engine.native.jit import inlined, kernel
from basketry.mining.job import Job
from basketry.options.choices import PARTNER_RANKINGS

_BY_SMOOTHED, _BY_LOG_LIKELIHOOD, _BY_LIFT = map(
    PARTNER_RANKINGS.index, ("smoothed_confidence", "log_likelihood", "lift")
)
# Smoothing adds this many average baskets to each item's own.
_AVERAGE_BASKETS = 20
_ITEM_BITS = 0xFFFFFFFF


class _Ranking(NamedTuple):
    by: int
    top: int
    min_count: int
    n_baskets: int
    item_counts: Ints
    parents: Ids


def partner_table(job: Job) -> pl.DataFrame:
    rows, query, catalog = rows_of(job), job.query, job.baskets.context.catalog
    wanted, counts = items_in_play(job, query.min_count), rows.item_counts
    asked = np.array(query.containing) if query.containing else np.flatnonzero(wanted)
    pairs = best_partners(
        job, shop_of(rows, wanted), asked, str(job.options.by), query.top or 1, query.min_count
    )
    cells = Cells(pairs.counts, counts[pairs.items], counts[pairs.others], rows.n_baskets)
    return pairs.table(
        catalog, "partner", {name: from_counts(name, cells) for name in ("confidence", "lift")}
    )


def best_partners(job: Job, shop: Shop, items: Ints, by: str, top: int, min_count: int) -> Pairs:
    """Best first for each item. An item and a category that holds it are never partners."""
    rows, parents = rows_of(job), job.baskets.context.catalog.parents
    ranking = _Ranking(
        PARTNER_RANKINGS.index(by),
        min(top, rows.n_items),
        min_count,
        int(rows.n_baskets),
        frozen(rows.item_counts),
        frozen(np.full(rows.n_items, -1, np.int32) if parents is None else parents),
    )

    def find(own: Ints, room: int) -> Pairs:
        pairs, best = Pairs.with_room(room), Best.with_room(ranking.top)
        return pairs.take(np.arange(_find(shop, ranking, own, Tally.of(shop), best, pairs)))

    advice = "Lower `top`, or raise `min_count` or `max_results`."
    return pairs_of_each(items, shop.steps, find, job.run, advice)


@inlined
def _is_within(parents: Ids, item: int, category: int) -> bool:
    while item >= 0 and item != category:
        item = parents[item]
    return item == category


@inlined
def _score(ranking: _Ranking, item: int, other: int, both: int, to_beat: float) -> float:
    """How good a partner is among this item's. Minus infinity if it cannot reach `to_beat`."""
    left, right, n = ranking.item_counts[item], ranking.item_counts[other], ranking.n_baskets
    if ranking.by == _BY_SMOOTHED:
        return float(both * n + _AVERAGE_BASKETS * right)
    if ranking.by != _BY_LOG_LIKELIHOOD:
        return both / right if ranking.by == _BY_LIFT else float(both)
    # G is below twice the chi-square, which needs no logarithm.
    excess = float(both * n - left * right)
    spread = float(left * (n - left)) * float(right * (n - right))
    if 2.0 * n * excess * max(excess, 0.0) < to_beat * spread:
        return -np.inf
    return log_likelihood(both, left, right, n)


@kernel
def _find(
    shop: Shop, ranking: _Ranking, items: Ints, tally: Tally, best: Best, pairs: Pairs
) -> int:
    written, parents = 0, ranking.parents
    for item in items:
        n_met = meet(shop, item, tally)
        size = min(ranking.top, n_met)
        clear(best, size)
        for at in range(n_met):
            other = int(tally.met[at])
            both, tally.counts[other] = int(tally.counts[other]), 0
            if both < ranking.min_count:
                continue
            # Ties go to the commoner pair, and then by name.
            tag = (ranking.n_baskets - both) << 32 | other
            score = _score(ranking, item, other, both, best.scores[0])
            if beats(best, 0, score, tag) and not (
                _is_within(parents, item, other) or _is_within(parents, other, item)
            ):
                replace_worst(best, size, score, tag)
        for place in range(in_order(best, size)):
            pairs.items[written], pairs.others[written] = item, best.tags[place] & _ITEM_BITS
            pairs.counts[written] = ranking.n_baskets - (best.tags[place] >> 32)
            written += 1
    return written
