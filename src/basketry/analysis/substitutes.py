"""Items that the same customers buy, but seldom on one trip.

Each customer is their own yardstick: had their purchases of two items fallen on their trips at
random, how many baskets would hold both? Neither tastes nor heavy shoppers can then mislead.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.analysis.pairs import (
    Pairs,
    Shop,
    Tally,
    counts_of,
    fetch,
    items_in_play,
    meet,
    pairs_of_each,
    refuse_giants,
    rows_of,
    shop_of,
)
from basketry.analysis.partners import best_partners
from basketry.association.arrays import (
    Floats,
    Lists,
    members,
    owners,
    ranks_within,
    sets_from_pairs,
    spans,
)
from basketry.association.chance import expected_counts
from basketry.association.significance import adjuster, log_poisson_tails
from basketry.engine.arrays import Ids, Ints, Sets, offsets_of
from basketry.engine.measure import Spread, basket_sizes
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
_ROWS_FETCHED, _ROWS_IN_A_CACHE_LINE = 40, 5


class _Habits(NamedTuple):
    """A row of `entries` has an item, the trips on which one customer bought it, and that
    customer's shelf: those of their entries that may stand in for each other, up to `ends`. For
    each shelf, `crowding` is what trips of unequal size add to the chance of a meeting."""

    by_item: Lists
    entries: Ids
    ends: Ints
    trips: Ints
    crowding: Floats


# The expected counts of pairs, going by the sizes of baskets.
_BySize = Callable[[Ints, Ints], Floats]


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
    found = _candidates(shop, _habits(shop, rows.customers, sizes, catalog.parents), rates, job)
    pairs = _judged(*found, shop, rates, _by_size(shop, sizes), job)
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
    """A customer has one shelf or, with categories, one for each of the finest."""
    n_items = len(shop.steps)
    finest = np.zeros(n_items, np.int32) if parents is None else parents
    order = np.argsort(finest, kind="stable").astype(np.int32)
    places = np.argsort(order)[shop.baskets.items[: shop.baskets.offsets[-1]]]
    n_customers = int(customers.max(initial=-1)) + 1
    bought = Spread.of(
        customers.astype(np.int64).repeat(np.diff(shop.baskets.offsets)), places, n_customers
    )
    buyers = np.arange(n_customers, dtype=np.int32).repeat(np.diff(bought.offsets))
    items = order[bought.keys]
    is_first, kinds = np.ones(len(items), np.bool_), finest[items]
    is_first[1:] = (buyers[1:] != buyers[:-1]) | (kinds[1:] != kinds[:-1])
    starts = np.flatnonzero(is_first)
    refuse_giants(np.diff(starts, append=len(items)), "customer", "`where`")
    entries = np.empty((len(items), 3), np.int32)
    entries[:, 0], entries[:, 1], entries[:, 2] = items, bought.counts, is_first.cumsum() - 1

    trips, total = np.bincount(customers), np.bincount(customers, sizes)
    # The chance that two of a customer's purchases fall on one trip.
    together = np.bincount(customers, sizes * (sizes - 1.0)) / np.maximum(total * (total - 1), 1)
    return _Habits(
        Lists.of(sets_from_pairs(items, np.arange(len(items), dtype=np.int32), n_items)),
        entries,
        np.append(starts, len(items))[1:],
        trips[buyers[starts]],
        (together - 1 / np.maximum(trips, 1))[buyers[starts]],
    )


def _candidates(shop: Shop, habits: _Habits, rates: Floats, job: Job) -> tuple[Pairs, float]:
    """The pairs that seldom met, each once, and the weight of all pairs that were tested. The
    figures are the expected count, the customers who bought both, and the pair's weight."""
    n_items = len(shop.steps)
    companions = habits.ends[habits.entries[:, 2]] - np.arange(1, len(habits.entries) + 1)
    steps = np.bincount(habits.entries[:, 0], companions, n_items).astype(np.int64)
    tested = np.zeros(n_items)

    def find(items: Ints, room: int) -> Pairs:
        pairs, sums = Pairs.with_room(room, 3), np.zeros((n_items, 3))
        met = np.empty(n_items + 1, np.int32)
        written = _find(shop, habits, rates, items, Tally.of(shop), met, sums, tested, pairs)
        return pairs.take(np.arange(written))

    advice = "Raise `min_count` or `max_results`."
    pairs = pairs_of_each(np.flatnonzero(steps), steps + shop.steps, find, job.run, advice)
    return pairs, float(tested.sum())


def _judged(
    pairs: Pairs, tested: float, shop: Shop, rates: Floats, expect: _BySize, job: Job
) -> Pairs:
    """The candidates that pass the test, with the figures of the table. Each step lowers the
    expected counts of those that have passed so far."""

    def passing(own: Pairs, expected: Floats) -> tuple[Pairs, Floats]:
        logs = log_poisson_tails(own.counts, expected)[1]
        weighted = np.exp(logs) / own.figures[:, 2]
        adjusted = adjuster("fdr", tested, weighted)(weighted)
        is_seldom = own.counts <= _SELDOM * expected
        passes = is_seldom & (adjusted <= float(job.options.max_p_value or 1))
        own.figures[:, 0] = expected
        return own.take(passes), logs[passes]

    pairs, _ = passing(pairs, pairs.figures[:, 0])
    # Some items, such as fuel, are bought on small trips of their own, and so meet fewer others.
    by_size = expect(pairs.items, pairs.others)
    usual = np.minimum(by_size / (rates[pairs.items] * rates[pairs.others]), 1)
    pairs, _ = passing(pairs, pairs.figures[:, 0] * usual)
    pairs, logs = passing(pairs, pairs.figures[:, 0] * _on_like_trips(pairs, shop, expect, job))
    by_size = expect(pairs.items, pairs.others)
    figures = np.column_stack([by_size, pairs.figures[:, 1], -logs / np.log(10)])
    return pairs._replace(figures=figures).take(pairs.counts < by_size)


def _on_like_trips(pairs: Pairs, shop: Shop, expect: _BySize, job: Job) -> Floats:
    """How often one item of each pair meets the other's partners, as a part of chance, up to 1.

    Coffee and party plates seldom meet because they belong to different errands. That shows in
    the coffee's filters, which meet the plates as seldom.
    """
    items, others = np.append(pairs.items, pairs.others), np.append(pairs.others, pairs.items)
    near = best_partners(job, shop, np.unique(items), "log_likelihood", _PARTNERS, _LEAST_EXPECTED)
    near = near.take(near.counts >= _CLOSE * expect(near.items, near.others))
    at, lengths = spans(offsets_of(np.bincount(near.items, minlength=len(shop.steps))), items)
    which, partners = np.arange(len(items)).repeat(lengths), near.others[at]
    others = others[which]
    seen, expected = (
        np.bincount(which, own, len(items)) + _LEAST_EXPECTED
        for own in (counts_of(shop, others, partners, job.run), expect(others, partners))
    )
    parts: Floats = (seen / expected).reshape(2, -1).min(axis=0, initial=1)
    return parts


def _by_size(shop: Shop, sizes: Ints) -> _BySize:
    holders = Sets(shop.holders.offsets, shop.holders.items[: shop.holders.offsets[-1]])
    sides = Spread.of(owners(holders), sizes[holders.items], len(holders))
    everyone = Spread.of(np.zeros_like(sizes), sizes, 1)

    def expect(items: Ints, others: Ints) -> Floats:
        ones = np.ones_like(items)
        return expected_counts(sides, items, others, ones, ones, everyone)

    return expect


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
    written, entries = 0, habits.entries
    for item in items:
        n_met, own = 0, members(habits.by_item, item)
        for place in range(len(own)):
            for row in range(0, _ROWS_FETCHED, _ROWS_IN_A_CACHE_LINE):
                fetch(entries, own[min(place + 2, len(own) - 1)] + row)
            times, shelf = entries[own[place], 1], entries[own[place], 2]
            trips = habits.trips[shelf]
            # An item that is bought on every trip is no likelier on a large one.
            crowded = habits.crowding[shelf] * times * (trips - times) / max(trips - 1, 1) ** 2
            even = times / trips
            for at in range(np.uint64(own[place] + 1), np.uint64(habits.ends[shelf])):
                other, others = np.uint32(entries[at, 0]), entries[at, 1]
                expected = others * (even + crowded * (trips - others))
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
