"""Items that the same customers buy, but seldom on one trip.

Each customer is their own yardstick: had their purchases of two items fallen on their trips at
random, how many baskets would hold both? Neither tastes nor heavy shoppers can then mislead.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.analysis.pairs import (
    Pairs,
    Shop,
    Tally,
    items_in_play,
    meet,
    pairs_of_each,
    refuse_giants,
    rows_of,
    shop_of,
)
from basketry.analysis.partners import best_partners
from basketry.association.arrays import Floats, Lists, members, ranks_within, sets_from_pairs, spans
from basketry.association.chance import expected_counts
from basketry.association.significance import adjuster, log_poisson_tails
from basketry.engine.arrays import Flags, Ids, Ints, Sets, offsets_of
from basketry.engine.measure import basket_sizes, measure, spread
from basketry.engine.native.jit import kernel
from basketry.errors import BasketryError
from basketry.mining.job import Job

# A pair that should have met less often than this cannot stand out even if it never met. Such
# pairs are not tested, so the correction need not allow for them.
_LEAST_EXPECTED = 5
# Nor is one household's habit: the expected count must be spread over about this many customers.
_LEAST_CUSTOMERS = 4
# Items that share their customers more than usual are the likelier substitutes, and get more of
# the allowed error (a weighted false discovery rate). That grows up to this many times the usual.
_MOST_LOYAL = 4.0
# "Seldom" is at most this part of the expected count.
_SELDOM = 0.5
# An item's errand shows in its best partners, if they meet it this much more often than chance.
_PARTNERS, _CLOSE = 3, 2
# By default an item must be in one basket of this many, which keeps the work linear.
_RAREST = 5_000


class _Habits(NamedTuple):
    """An entry for each customer and item, in that order. A pair of one customer's entries is
    expected in `plain * plain + crowded * crowded * crowding` baskets, where the second term
    allows for trips that differ in size. An entry's companions run up to its `ends`."""

    by_item: Lists
    items: Ids
    ends: Ints
    plain: Floats
    crowded: Floats
    crowding: Floats


def substitute_table(job: Job) -> pl.DataFrame:
    rows, query, catalog = rows_of(job), job.query, job.baskets.context.catalog
    if rows.customers is None:
        raise BasketryError(
            "Substitutes are what the same customers buy on different trips, so they need "
            "`customer`, the column that says who bought."
        )
    least = job.options.min_count or max(_LEAST_EXPECTED, rows.n_baskets // _RAREST)
    shop = shop_of(rows, items_in_play(job, least) & ~catalog.is_category)
    sizes = basket_sizes(rows, catalog.parents)
    # Were all customers and items alike, a pair would meet as often as the product of these.
    rates = rows.item_counts * np.sqrt((sizes * (sizes - 1.0)).sum()) / max(sizes.sum(), 1)
    habits = _habits(shop, rows.customers, sizes, catalog.parents)
    pairs = _judged(*_candidates(shop, habits, rates, job), shop, rates, job)
    pairs = Pairs.join([pairs, pairs._replace(items=pairs.others, others=pairs.items)])
    pairs = pairs.take(np.lexsort((pairs.others, -pairs.figures[:, 2], pairs.items)))
    is_listed = ranks_within(pairs.items) <= min(query.top or 1, rows.n_items)
    if query.containing:
        asked = catalog.with_members(np.isin(np.arange(rows.n_items), query.containing))
        is_listed &= asked[pairs.items]
    pairs = pairs.take(is_listed)
    by_size, shared, scores = pairs.figures.T
    figures = {"expected_count": by_size, "shared_customers": shared.astype(np.int64)}
    return pairs.table(catalog, "substitute", figures | {"score": scores})


def _habits(shop: Shop, customers: Ids, sizes: Ints, parents: Ids | None) -> _Habits:
    """With categories, only those of a customer's items that share the finest are companions."""
    n_items = len(shop.steps)
    finest = np.zeros(n_items, np.int32) if parents is None else parents
    order = np.argsort(finest, kind="stable").astype(np.int32)
    bought = shop.baskets.items[: shop.baskets.offsets[-1]]
    keys = customers.astype(np.int64).repeat(np.diff(shop.baskets.offsets)) << 32
    keys, times = np.unique(keys | np.argsort(order)[bought], return_counts=True)
    buyers, items = keys >> 32, order[keys & 0xFFFFFFFF]
    starts = np.flatnonzero(np.diff(buyers, prepend=-1) | np.diff(finest[items], prepend=0))
    lengths = np.diff(starts, append=len(items))
    refuse_giants(lengths, "customer", "`where`")

    trips, total = np.bincount(customers), np.bincount(customers, sizes)
    # The chance that two of a customer's purchases fall on one trip.
    together = np.bincount(customers, sizes * (sizes - 1.0)) / np.maximum(total * (total - 1), 1)
    crowding = (together - 1 / np.maximum(trips, 1))[buyers]
    # An item that is bought on every trip is no likelier on a large one.
    spare = (trips[buyers] - times) / np.maximum(trips[buyers] - 1, 1)
    return _Habits(
        Lists.of(sets_from_pairs(items, np.arange(len(items)), n_items)),
        items,
        (starts + lengths).repeat(lengths),
        times / np.sqrt(trips[buyers]),
        times * spare,
        crowding,
    )


def _candidates(shop: Shop, habits: _Habits, rates: Floats, job: Job) -> tuple[Pairs, float]:
    """The pairs that seldom met, each once, and the weight of all pairs that were tested. The
    figures are the expected count, the customers who bought both, and the pair's weight."""
    n_items = len(shop.steps)
    companions = habits.ends - np.arange(1, len(habits.ends) + 1)
    steps = np.bincount(habits.items, companions, n_items).astype(np.int64)
    tested = np.zeros(n_items)

    def find(items: Ints, room: int) -> Pairs:
        pairs, sums = Pairs.with_room(room, 3), np.zeros((n_items, 3))
        met = np.empty(n_items + 1, np.int32)
        written = _find(shop, habits, rates, items, Tally.of(shop), met, sums, tested, pairs)
        return pairs.take(np.arange(written))

    advice = "Raise `min_count` or `max_results`."
    pairs = pairs_of_each(np.flatnonzero(steps), steps + shop.steps, find, job.run, advice)
    return pairs, float(tested.sum())


def _judged(pairs: Pairs, tested: float, shop: Shop, rates: Floats, job: Job) -> Pairs:
    """The candidates that pass the test, with the figures of the table."""
    expected, shared, weights = pairs.figures.T
    # Some items, such as fuel, are bought on small trips of their own, and so meet fewer others.
    by_size = _expected_by_size(pairs.items, pairs.others, job)
    expected = expected * np.minimum(by_size / (rates[pairs.items] * rates[pairs.others]), 1)

    def test() -> tuple[Flags, Floats]:
        logs = log_poisson_tails(pairs.counts, expected)[1]
        weighted = np.exp(logs) / weights
        adjusted = adjuster("fdr", tested, weighted)(weighted)
        is_seldom = (pairs.counts <= _SELDOM * expected) & (pairs.counts < by_size)
        return is_seldom & (adjusted <= float(job.options.max_p_value or 1)), logs

    passes = test()[0]
    expected[passes] *= _on_like_trips(pairs.take(passes), shop, job)
    passes_again, logs = test()
    figures = np.column_stack([by_size, shared, -logs / np.log(10)])
    return pairs._replace(figures=figures).take(passes & passes_again)


def _on_like_trips(pairs: Pairs, shop: Shop, job: Job) -> Floats:
    """How often one item of each pair meets the other's partners, as a part of chance, up to 1.

    Coffee and party plates seldom meet because they belong to different errands. That shows in
    the coffee's filters, which meet the plates as seldom.
    """
    items, others = np.append(pairs.items, pairs.others), np.append(pairs.others, pairs.items)
    near = best_partners(job, shop, np.unique(items), "log_likelihood", _PARTNERS, _LEAST_EXPECTED)
    near = near.take(near.counts >= _CLOSE * _expected_by_size(near.items, near.others, job))
    at, lengths = spans(offsets_of(np.bincount(near.items, minlength=len(shop.steps))), items)
    which, partners = np.arange(len(items)).repeat(lengths), near.others[at]
    both = sets_from_pairs(
        np.tile(np.arange(len(at)), 2), np.append(partners, others[which]), len(at)
    )
    met = measure(rows_of(job), both, job.run).counts
    seen, expected = (
        np.bincount(which, own, len(items)) + _LEAST_EXPECTED
        for own in (met, _expected_by_size(partners, others[which], job))
    )
    parts: Floats = (seen / expected).reshape(2, -1).min(axis=0, initial=1)
    return parts


def _expected_by_size(items: Ints, others: Ints, job: Job) -> Floats:
    used, which = np.unique(np.append(items, others), return_inverse=True)
    singles = Sets(np.arange(len(used) + 1), used.astype(np.int32))
    sizes = partial(basket_sizes, parents=job.baskets.context.catalog.parents)
    sides, everyone = (
        spread(rows_of(job), own, job.run, sizes) for own in (singles, Sets.of([()]))
    )
    ones = np.ones(len(items), np.int64)
    return expected_counts(sides, which[: len(ones)], which[len(ones) :], ones, ones, everyone)


@kernel
def _find(
    shop: Shop,
    habits: _Habits,
    rates: Floats,
    items: Ints,
    tally: Tally,
    met: Ids,
    sums: Floats,
    tested: Floats,
    pairs: Pairs,
) -> int:
    written = 0
    for item in items:
        n_met = 0
        for entry in members(habits.by_item, item):
            plain, crowded = habits.plain[entry], habits.crowded[entry] * habits.crowding[entry]
            for at in range(np.uint64(entry + 1), np.uint64(habits.ends[entry])):
                other = np.uint32(habits.items[at])
                expected = plain * habits.plain[at] + crowded * habits.crowded[at]
                met[np.uint64(n_met)] = other
                n_met += sums[other, 2] == 0
                sums[other, 0] += expected
                sums[other, 1] += expected * expected
                sums[other, 2] += 1
        n_together = meet(shop, item, tally)
        for other in met[:n_met]:
            expected, squares, shared = sums[other, 0], sums[other, 1], sums[other, 2]
            sums[other, 0] = sums[other, 1] = sums[other, 2] = 0.0
            if expected < _LEAST_EXPECTED or expected * expected < _LEAST_CUSTOMERS * squares:
                continue
            weight = min(expected / (rates[item] * rates[other]), _MOST_LOYAL) ** 3
            tested[item] += weight
            if tally.counts[other] <= _SELDOM * expected:
                pairs.items[written], pairs.others[written] = item, other
                pairs.counts[written], figures = tally.counts[other], pairs.figures[written]
                figures[0], figures[1], figures[2] = expected, shared, weight
                written += 1
        for other in tally.met[:n_together]:
            tally.counts[other] = 0
    return written
