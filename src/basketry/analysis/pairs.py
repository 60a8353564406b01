"""The count of pairs behind partners, substitutes and the recommender, one item at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.association.arrays import Floats, Lists, members, ranks_within, sets_from_pairs
from basketry.engine.arrays import Flags, Ids, Ints, Rows, frozen, offsets_of
from basketry.engine.measure import cuts
from basketry.engine.native.jit import inlined, kernel, routine
from basketry.engine.native.pointers import int64s, prefetch
from basketry.engine.query import Run
from basketry.engine.threads import in_threads
from basketry.errors import TooManyResults
from basketry.mining.job import Job
from basketry.model.catalog import Catalog

_STEPS_PER_TASK = 1 << 22
_TASKS_PER_THREAD = 4
_BASKETS_PER_CALL = 1 << 18
_AHEAD = 8
# No shopper fills a basket with this many items. Such baskets may hold only so many pairs.
_GIANT, _MOST_GIANT_PAIRS = 10_000, 10**9


class Shop(NamedTuple):
    """Baskets with only the items that matter. `holders` lists each item's baskets, and `steps`
    is how many entries those have."""

    baskets: Lists
    holders: Lists
    steps: Ints


class Tally(NamedTuple):
    """One item's `counts` with each other item, and the list of those that it `met`."""

    counts: Ids
    met: Ids

    @staticmethod
    def of(shop: Shop) -> Tally:
        return Tally(np.zeros(len(shop.steps), np.int32), np.empty(len(shop.steps) + 1, np.int32))


class Pairs(NamedTuple):
    """Pairs of items, the baskets with both, and a row of the caller's figures for each."""

    items: Ints
    others: Ints
    counts: Ints
    figures: Floats

    @staticmethod
    def with_room(room: int, n_figures: int = 0) -> Pairs:
        items, others, counts = (np.empty(room, np.int64) for _ in range(3))
        return Pairs(items, others, counts, np.empty((room, n_figures)))

    @staticmethod
    def join(batches: list[Pairs]) -> Pairs:
        return Pairs(*map(np.concatenate, zip(*batches, strict=True)))

    def take(self, positions: Ints | Flags) -> Pairs:
        return Pairs._make(part[positions] for part in self)

    def table(self, catalog: Catalog, other: str, figures: dict[str, np.ndarray]) -> pl.DataFrame:
        """The pairs must be in order of item, and best first. `other` names their second column."""
        sides = {"item": self.items, other: self.others}
        first, second = (catalog.items.gather(ids).alias(name) for name, ids in sides.items())
        table = pl.DataFrame([first, pl.Series("rank", ranks_within(self.items)), second])
        if (labels := catalog.labels) is not None:
            table = table.with_columns(
                labels.gather(ids).alias(f"{name}_label") for name, ids in sides.items()
            )
        return table.hstack(pl.DataFrame({"count": self.counts} | figures))


def rows_of(job: Job) -> Rows:
    """These verbs keep their baskets in memory."""
    (rows,) = job.baskets.rows.chunks()
    return rows


def items_in_play(job: Job, min_count: int) -> Flags:
    """The items that are in enough baskets, and not excluded."""
    wanted = job.baskets.rows.item_counts >= min_count
    wanted[list(job.query.exclude)] = False
    return wanted


def shop_of(rows: Rows, wanted: Flags) -> Shop:
    starts = offsets_of(rows.item_counts * wanted)
    shop = Shop(
        Lists(np.zeros(rows.n_baskets + 1, np.int64), np.empty(starts[-1] + 1, np.int32)),
        Lists(starts, np.zeros(starts[-1] + 2 * _AHEAD, np.int32)),
        np.zeros(rows.n_items, np.int64),
    )
    lists, cursors = Lists(frozen(rows.offsets), frozen(rows.items)), starts.copy()
    for first in range(0, rows.n_baskets, _BASKETS_PER_CALL):
        _fill(lists, wanted, first, min(first + _BASKETS_PER_CALL, rows.n_baskets), cursors, shop)
    refuse_giants(np.diff(shop.baskets.offsets), "basket", "`max_basket_size`")
    return shop


def counts_of(shop: Shop, items: Ints, others: Ints, run: Run) -> Ints:
    """The baskets with both items of each pair."""
    asked = sets_from_pairs(items, np.arange(len(items)), len(shop.steps))
    lists, counts, used = Lists.of(asked), np.empty(len(items), np.int64), asked.sizes.nonzero()[0]

    def count(task: tuple[int, int]) -> None:
        own = used[slice(*task)]
        run.check(int(shop.steps[own].sum()))
        _look_up(shop, own, lists, frozen(others), Tally.of(shop), counts)

    in_threads(count, cuts(shop.steps[used], _STEPS_PER_TASK), run.threads)
    return counts


def refuse_giants(sizes: Ints, holder: str, remedy: str) -> None:
    if np.square(sizes[sizes > _GIANT], dtype=float).sum() > _MOST_GIANT_PAIRS:
        raise TooManyResults(
            f"One {holder} has {sizes.max():,} items, whose pairs are too many to count. Leave it "
            f"out with {remedy}."
        )


def pairs_of_each(
    items: Ints, steps: Ints, find: Callable[[Ints, int], Pairs], run: Run, advice: str
) -> Pairs:
    """What `find(some items, room)` gives, in the order of `items`. No more pairs than `room` can
    occur among `steps`, which has each item's work."""
    tasks, wave = cuts(steps[items], _STEPS_PER_TASK), _TASKS_PER_THREAD * run.threads

    def work(task: tuple[int, int]) -> Pairs:
        own = items[slice(*task)]
        run.check(int(steps[own].sum()))
        return find(own, int(np.minimum(steps[own], len(steps)).sum()))

    batches: list[Pairs] = []
    for first in range(0, len(tasks), wave):
        batches += in_threads(work, tasks[first : first + wave], run.threads)
        n_pairs = sum(len(batch.items) for batch in batches)
        if n_pairs > run.max_results:
            raise TooManyResults(f"There are more than {run.max_results:,} pairs. {advice}")
        if run.progress:
            run.progress(len(batches) / len(tasks), n_pairs)
    return Pairs.join(batches)


@kernel
def _fill(rows: Lists, wanted: Flags, first: int, last: int, cursors: Ints, shop: Shop) -> None:
    offsets, kept = shop.baskets
    for basket in range(first, last):
        end = offsets[basket]
        for item in members(rows, basket):
            kept[end] = item
            end += wanted[np.uint32(item)]
        offsets[basket + 1] = end
        for entry in members(shop.baskets, basket):
            item = np.uint32(entry)
            shop.holders.items[np.uint64(cursors[item])] = basket
            cursors[item] += 1
            shop.steps[item] += end - offsets[basket]


@inlined
def fetch(array: np.ndarray, at: int) -> None:
    """Begin to bring a row of an array into the cache."""
    prefetch(int64s(int(np.int64(array.ctypes.data)) + array.strides[0] * at))


@inlined
def holder(shop: Shop, at: int) -> int:
    """The basket at this place of `holders`. An item's baskets lie far apart in memory, so those
    that come next are fetched meanwhile."""
    baskets, (offsets, items) = shop.holders.items, shop.baskets
    fetch(offsets, baskets[at + 2 * _AHEAD])
    start = offsets[np.uint32(baskets[at + _AHEAD])]
    fetch(items, start)
    fetch(items, start + 16)
    return int(baskets[at])


@routine
def meet(shop: Shop, item: int, tally: Tally) -> int:
    """Count the item's baskets with every item, itself too, and say how many it met. The caller
    sets their counts back to 0."""
    counts, met = tally
    n_met, places = 0, range(shop.holders.offsets[item], shop.holders.offsets[item + 1])
    # A common item meets most others, and then a scan of all costs less than keeping a list.
    if shop.steps[item] > len(counts):
        for at in places:
            for other in members(shop.baskets, holder(shop, at)):
                counts[np.uint32(other)] += 1
        for other in range(len(counts)):
            met[n_met] = other
            n_met += counts[other] > 0
    else:
        for at in places:
            for other in members(shop.baskets, holder(shop, at)):
                met[n_met] = other
                n_met += counts[np.uint32(other)] == 0
                counts[np.uint32(other)] += 1
    return n_met


@kernel
def _look_up(
    shop: Shop, items: Ints, asked: Lists, others: Ints, tally: Tally, counts: Ints
) -> None:
    for item in items:
        n_met = meet(shop, item, tally)
        for pair in members(asked, item):
            counts[pair] = tally.counts[others[pair]]
        for other in tally.met[:n_met]:
            tally.counts[other] = 0
