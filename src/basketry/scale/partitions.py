"""Splits a search into partitions whose answers are disjoint, after CLOSET's section 3.3.

Items stand in order of falling count. An itemset belongs to the partition of its last item, its
pivot, and that partition needs only the rows that hold the pivot. Neighbouring pivots share a
partition. A pivot with too many rows is held fixed, and its rows are split in the same way.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from basketry.engine.arrays import Flags, Ids, Ints, Part, Rows
from basketry.engine.query import Query
from basketry.errors import BasketryError

# Each partition that is too large costs a scan of its rows, and dense data has no end of them.
_MOST_SPLITS = 1000
_TALLIES_AT_ONCE = 16
_NO_ITEMS = np.empty(0, np.int32)


class TooDense(BasketryError):
    """Splitting does not make the partitions small enough."""


@dataclass(frozen=True, eq=False)
class Partition:
    """The itemsets of all of `holds` and any of `allowed`, with one of `pivots` unless it is None.

    Rows keep the items of `holds` and `kept`. Those that are kept and not allowed decide what is
    closed or maximal. `size`, once known, is at least the number of its rows and entries.
    """

    holds: tuple[int, ...]
    allowed: Ids
    kept: Ids
    pivots: Ids | None = None
    size: int | None = None

    def part(self, rows: Rows) -> Part:
        avoided = np.ones(rows.n_items, np.bool_)
        avoided[self.allowed] = avoided[list(self.holds)] = False
        return Part(rows, self.holds, np.flatnonzero(avoided).astype(np.int32), self.pivots)


@dataclass(frozen=True, eq=False)
class Tally:
    """For each item of some rows: its baskets, its rows, and the size of those rows together."""

    counts: Ints
    rows: Ints
    sizes: Ints
    n_baskets: int
    n_rows: int

    @staticmethod
    def of(rows: Rows) -> Tally:
        lengths = np.diff(rows.offsets)
        sizes = np.bincount(rows.items, np.repeat(lengths + 1.0, lengths), rows.n_items)
        returned = np.bincount(rows.items[rows.offsets[rows.n_baskets] :], minlength=rows.n_items)
        counts = rows.item_counts
        return Tally(counts, counts + returned, sizes.astype(np.int64), rows.n_baskets, len(rows))

    def __add__(self, other: Tally) -> Tally:
        return Tally(*(own + vars(other)[name] for name, own in vars(self).items()))


@dataclass(frozen=True, eq=False)
class Tallies:
    """One for each of some partitions."""

    each: Sequence[Tally]

    def __add__(self, other: Tallies) -> Tallies:
        return Tallies([a + b for a, b in zip(self.each, other.each, strict=True)])


# Gives the tallies of these partitions' rows.
Counter = Callable[[Sequence[Partition]], Tallies]
# Gives the number of a partition's rows with each two of some items, or None if they are too many.
PairCounter = Callable[[Partition, Ids], np.ndarray | None]
# A range of pivots, the items that its rows keep, and its size.
_Run = tuple[int, int, Ids, int]


def plan(
    query: Query,
    item_counts: Ints,
    tally: Counter,
    capacity: int,
    n_workers: int = 1,
    pair: PairCounter | None = None,
) -> list[Partition]:
    """Partitions within `capacity`, and about `n_workers` of equal work if that makes more.

    Only a partition of one itemset can be larger than `capacity`, since nothing splits it.
    """
    usable = item_counts >= query.min_count
    usable[[*query.exclude, *query.containing]] = False
    items = np.flatnonzero(usable).astype(np.int32)
    waiting, n_splits = [Partition(query.containing, items, items)], 0
    settled: list[Partition] = []
    while waiting:
        turn, waiting = waiting[:_TALLIES_AT_ONCE], waiting[_TALLIES_AT_ONCE:]
        for partition, counted in zip(turn, tally(turn).each, strict=True):
            for share in _split(partition, counted, query, capacity, n_workers, pair):
                (waiting if share.size is None else settled).append(share)
        # Later splits are many and small, and not worth a pass for pairs each.
        n_workers, pair, n_splits = 1, None, n_splits + len(turn)
        if n_splits + len(waiting) > _MOST_SPLITS:
            raise TooDense(
                "Too many itemsets are each in more baskets than one partition can hold. Raise "
                "`memory` or the threshold, or `exclude` the commonest items."
            )
    return settled


def _split(
    whole: Partition,
    tally: Tally,
    query: Query,
    capacity: int,
    n_workers: int,
    pair: PairCounter | None,
) -> Iterator[Partition]:
    counts, holds = tally.counts, whole.holds
    if tally.n_baskets < query.min_count:
        return
    allowed, kept = (ids[counts[ids] >= query.min_count] for ids in (whole.allowed, whole.kept))
    if query.forbids and (counts[np.setdiff1d(kept, allowed)] == tally.n_baskets).any():
        return
    if len(holds) >= (query.max_size or np.inf):
        allowed = _NO_ITEMS
    kept = kept if query.forbids else allowed
    bare_size = tally.n_rows * (1 + len(holds))
    size = bare_size + int(tally.rows[kept].sum())
    if len(allowed) and size <= capacity and n_workers == 1:
        yield Partition(holds, allowed, kept, size=size)
        return
    if holds and not _is_absorbed(query, counts[kept], tally.n_baskets):
        yield Partition(holds, _NO_ITEMS, _NO_ITEMS, size=bare_size)

    order = allowed[np.argsort(-counts[allowed], kind="stable")]
    items = np.append(order, np.setdiff1d(kept, order))
    pairs = pair(whole, items) if pair and size > capacity and len(order) else None
    if pairs is None:
        sizes = np.minimum(tally.sizes[order], size)
        # Where everything fits, any pivots may share a partition.
        bound = capacity if size > capacity else np.inf
        runs: Iterator[_Run] = (
            (start, stop, kept if query.forbids else order[:stop], int(sizes[start:stop].sum()))
            for start, stop in _runs(sizes / bound, _work(counts[order], sizes, n_workers))
        )
    else:
        runs = _paired_runs(items, len(order), pairs, query, 1 + len(holds), capacity)
    for start, stop, own_kept, own_size in runs:
        own_allowed = order[:stop] if pairs is None else np.intersect1d(order[:stop], own_kept)
        if min(size, own_size) <= capacity:
            yield Partition(holds, own_allowed, own_kept, order[start:stop], min(size, own_size))
        else:
            pivot = int(order[start])
            others = (ids[ids != pivot] for ids in (own_allowed, own_kept))
            yield Partition((*holds, pivot), *others)


def _paired_runs(
    items: Ids, n_pivots: int, pairs: np.ndarray, query: Query, row_size: int, capacity: int
) -> Iterator[_Run]:
    """Ranges of pivots that keep only the items which are frequent beside one of them.

    This spares long baskets from being copied whole to each of their items.
    """
    n_rows = pairs.diagonal().astype(np.int64)

    def size_of(wanted: Flags, met: Ints, pivots: slice) -> int:
        return int(np.minimum(met, n_rows)[wanted].sum() + row_size * n_rows[pivots].sum())

    start, size = 0, 0
    wanted, met = np.zeros(len(items), np.bool_), np.zeros(len(items), np.int64)
    for at in range(n_pivots):
        partners = pairs[at] >= query.min_count
        partners[at + 1 :] &= query.forbids
        wanted_too, met = wanted | partners, met + pairs[at]
        if at > start and size_of(wanted_too, met, slice(start, at + 1)) > capacity:
            yield start, at, items[wanted], size
            start, wanted_too, met = at, partners, pairs[at].astype(np.int64)
        wanted, size = wanted_too, size_of(wanted_too, met, slice(start, at + 1))
    yield start, n_pivots, items[wanted], size


def _is_absorbed(query: Query, other_counts: Ints, count: int) -> bool:
    """Whether an itemset of this count is no result, because of another item of its baskets."""
    if query.kind == "maximal":
        return len(other_counts) > 0
    return query.kind == "closed" and bool((other_counts == count).any())


def _work(counts: Ints, sizes: Ints, n_workers: int) -> np.ndarray:
    """Each pivot's work, where a worker's is 1. It grows with the earlier items in its rows."""
    if n_workers == 1 or not len(counts):
        return np.zeros(len(counts))
    earlier = sizes / counts * np.cumsum(counts) / counts.sum()
    work = counts * (1 + earlier) ** 2
    return work * n_workers / work.sum()


def _runs(fills: np.ndarray, works: np.ndarray) -> Iterator[tuple[int, int]]:
    """Ranges in which neither sum passes 1, unless the range has one member."""
    start, filled, worked = 0, 0.0, 0.0
    for at, (fill, work) in enumerate(zip(fills.tolist(), works.tolist(), strict=True)):
        if at > start and (filled + fill >= 1 or worked + work > 1):
            yield start, at
            start, filled, worked = at, 0.0, 0.0
        filled, worked = filled + fill, worked + work
    if len(fills):
        yield start, len(fills)
