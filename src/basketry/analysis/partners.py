"""Each item's best partners: the "bought together" table of a web shop."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from basketry.association.arrays import (
    Floats,
    Lists,
    baskets_as_sets,
    kept_offsets,
    members,
    owners,
    ranks_within,
    sets_from_pairs,
)
from basketry.association.batches import in_batches
from basketry.association.measures import Cells, from_counts
from basketry.association.significance import log_likelihood
from basketry.engine.arrays import Ids, Ints, Sets, frozen
from basketry.engine.native.jit import inlined, kernel, routine
from basketry.engine.query import Query
from basketry.errors import TooManyResults
from basketry.mining.job import Job
from basketry.options.choices import PARTNER_RANKINGS

_BY_LOG_LIKELIHOOD = PARTNER_RANKINGS.index("log_likelihood")
_BY_LIFT = PARTNER_RANKINGS.index("lift")
# An item can cost a pass over all the baskets, so a task takes few.
_ITEMS_PER_TASK = 128


class _Shop(NamedTuple):
    """`holders` lists each item's baskets."""

    baskets: Lists
    holders: Lists
    item_counts: Ints
    parents: Ids
    n_baskets: int
    min_count: int
    ranking: int


class _Tally(NamedTuple):
    """One item's `counts` with each other item, the `met` items and their scores, and a heap of
    the best scores with the lowest of them first."""

    counts: Ids
    met: Ids
    scores: Floats
    heap: Floats


class _Pairs(NamedTuple):
    items: Ints
    partners: Ints
    counts: Ints
    scores: Floats

    def take(self, positions: Ints | slice) -> "_Pairs":
        return _Pairs._make(part[positions] for part in self)


def partner_table(job: Job) -> pl.DataFrame:
    context, item_counts = job.baskets.context, job.baskets.rows.item_counts
    pairs = _best_pairs(job, job.query, PARTNER_RANKINGS.index(job.options.by))
    catalog = context.catalog
    cells = Cells(
        pairs.counts, item_counts[pairs.items], item_counts[pairs.partners], context.n_baskets
    )
    columns: dict[str, Any] = {
        "item": catalog.items.gather(pairs.items),
        "rank": ranks_within(pairs.items),
        "partner": catalog.items.gather(pairs.partners),
    }
    if catalog.labels is not None:
        columns["item_label"] = catalog.labels.gather(pairs.items)
        columns["partner_label"] = catalog.labels.gather(pairs.partners)
    return pl.DataFrame(
        columns | {name: from_counts(name, cells) for name in ("count", "confidence", "lift")}
    )


def _best_pairs(job: Job, query: Query, ranking: int) -> _Pairs:
    database, run = job.baskets.rows, job.run
    n_items, top = database.n_items, min(query.top or 1, database.n_items)
    wanted = database.item_counts >= query.min_count
    wanted[list(query.exclude)] = False
    baskets = baskets_as_sets(database)
    kept = wanted[baskets.items]
    baskets = Sets(kept_offsets(baskets, kept), baskets.items[kept])
    shop = _Shop(
        Lists.of(baskets),
        Lists.of(sets_from_pairs(baskets.items, owners(baskets), n_items)),
        frozen(database.item_counts),
        np.array(query.parents or [-1] * n_items, np.int32),
        int(database.n_baskets),
        query.min_count,
        ranking,
    )

    def step(items: Ints, room: int) -> tuple[int, _Pairs]:
        tally = _Tally(
            np.zeros(n_items, np.int32),
            np.empty(n_items + 1, np.int32),
            np.empty(n_items),
            np.empty(top),
        )
        pairs = _empty_pairs(room)
        done, written = _find_partners(shop, items, tally, pairs)
        pairs = pairs.take(slice(written))
        order = np.lexsort((pairs.partners, -pairs.counts, -pairs.scores, pairs.items))
        return done, pairs.take(order[ranks_within(pairs.items[order]) <= top])

    batches, n_rows = [_empty_pairs(0)], 0
    for done, batch in in_batches(step, np.flatnonzero(wanted), run, stride=_ITEMS_PER_TASK):
        batches.append(batch)
        n_rows += len(batch.items)
        if n_rows > run.max_results:
            raise TooManyResults(
                f"There are more than {run.max_results:,} pairs. Lower `top`, or raise `min_count` "
                "or `max_results`."
            )
        if run.progress:
            run.progress(done, n_rows)
    pairs = _Pairs(*map(np.concatenate, zip(*batches, strict=True)))
    return pairs.take(np.argsort(pairs.items, kind="stable"))


def _empty_pairs(room: int) -> _Pairs:
    return _Pairs._make(np.empty(room, kind) for kind in ("i8", "i8", "i8", "f8"))


@inlined
def _replace_lowest(heap: Floats, score: float) -> None:
    place, child = 0, 1
    while child < len(heap):
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = score


@routine
def _score(shop: _Shop, item: int, other: int, both: int, to_beat: float) -> float:
    """How good a partner is. Minus infinity for one that is ruled out or cannot reach `to_beat`."""
    left, right, n = shop.item_counts[item], shop.item_counts[other], shop.n_baskets
    related = item == other or shop.parents[item] == other or shop.parents[other] == item
    if related or both < shop.min_count:
        return -np.inf
    if shop.ranking != _BY_LOG_LIKELIHOOD:
        return both / right if shop.ranking == _BY_LIFT else float(both)
    # G is below twice the chi-square, which needs no logarithm.
    excess = float(both * n - left * right)
    spread = float(left * (n - left)) * float(right * (n - right))
    if 2.0 * n * excess * max(excess, 0.0) < to_beat * spread:
        return -np.inf
    return log_likelihood(both, left, right, n)


@kernel
def _find_partners(shop: _Shop, items: Ints, tally: _Tally, pairs: _Pairs) -> tuple[int, int]:
    """Write each item's best partners, with all that tie for the last place."""
    counts, met, scores, heap = tally
    written = 0
    for done in range(len(items)):
        item, n_met, first = items[done], 0, written
        holders = members(shop.holders, item)
        # A common item meets most others, and then a scan of all costs less than keeping a list.
        entries = 0
        for basket in holders:
            entries += len(members(shop.baskets, basket))
        if entries > len(counts):
            for basket in holders:
                for other in members(shop.baskets, basket):
                    counts[np.uint32(other)] += 1
            for other in range(len(counts)):
                met[n_met] = other
                n_met += counts[other] > 0
        else:
            for basket in holders:
                for other in members(shop.baskets, basket):
                    met[n_met] = other
                    n_met += counts[other] == 0
                    counts[other] += 1
        for place in range(len(heap)):
            heap[place] = -np.inf
        for at in range(n_met):
            scores[at] = _score(shop, item, met[at], counts[met[at]], heap[0])
            if scores[at] > heap[0]:
                _replace_lowest(heap, scores[at])
        for at in range(n_met):
            if scores[at] >= heap[0] and scores[at] > -np.inf:
                if written == len(pairs.items):
                    return done, first
                pairs.items[written], pairs.partners[written] = item, met[at]
                pairs.counts[written], pairs.scores[written] = counts[met[at]], scores[at]
                written += 1
            counts[met[at]] = 0
    return len(items), written
