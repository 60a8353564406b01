"""Count, value and tally given itemsets, whether or not a search would find them.

Every figure adds up over chunks, so this works wherever the rows are kept.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.engine.arrays import Database, Ids, Ints, Rows, Sets, frozen, offsets_of
from basketry.engine.query import Run
from basketry.engine.row_lists import (
    RowLists,
    add_by_item,
    add_values,
    find_rows,
    lists_of,
    tally_codes,
)
from basketry.engine.threads import in_threads

_STEPS_PER_TASK = 1 << 20
_ENTRIES_IN_CACHE = 1 << 16
_NOTHING = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Measures:
    """One figure per itemset, in whole units, or None where nobody asked. See `measure`."""

    counts: Ints
    values: Ints | None = None
    item_values: Ints | None = None
    bought_values: Ints | None = None
    basket_values: Ints | None = None
    largest: Ints | None = None
    customers: Ints | None = None
    squares: Ints | None = None

    @staticmethod
    def join(batches: Sequence[Measures]) -> Measures:
        parts = {name: [vars(own)[name] for own in batches] for name in batches[0]._names}
        return Measures(**{name: np.concatenate(own) for name, own in parts.items()})

    def __add__(self, other: Measures) -> Measures:
        sums = Measures(**{name: vars(self)[name] + vars(other)[name] for name in self._names})
        if self.largest is None or other.largest is None:
            return sums
        in_both = (self.counts > 0) & (other.counts > 0)
        larger = np.maximum(self.largest, other.largest)
        return replace(sums, largest=np.where(in_both, larger, self.largest + other.largest))

    @property
    def _names(self) -> list[str]:
        return [own.name for own in fields(self) if getattr(self, own.name) is not None]


@dataclass(frozen=True, eq=False)
class Spread:
    """How each itemset's baskets spread over some whole number, such as their size. Set s has
    the ascending `keys[offsets[s]:offsets[s + 1]]`, and `counts` runs beside them."""

    offsets: Ints
    keys: Ints
    counts: Ints

    @staticmethod
    def of(owners: Ints, keys: Ints, n_sets: int, counts: Ints | None = None) -> Spread:
        """The tally of pairs of a set and a key, each of which counts once or `counts` times."""
        distinct: Ints | None = None
        if keys.min(initial=0) < 0 or keys.max(initial=0) >> 31:
            distinct, keys = np.unique(keys, return_inverse=True)
        pairs = owners << 32 | keys
        if counts is None:
            pairs.sort()
        else:
            order = pairs.argsort(kind="stable")
            pairs, counts = pairs[order], counts[order]
        bounds = np.flatnonzero(np.diff(pairs, prepend=-1, append=-2))
        pairs = pairs[bounds[:-1]]
        keys = pairs & 0xFFFFFFFF
        return Spread(
            offsets_of(np.bincount(pairs >> 32, minlength=n_sets)),
            keys if distinct is None else distinct[keys],
            np.diff(bounds) if counts is None else segment_sums(counts, bounds),
        )

    @staticmethod
    def join(batches: Sequence[Spread]) -> Spread:
        parts = zip(*((np.diff(own.offsets), own.keys, own.counts) for own in batches), strict=True)
        lengths, keys, counts = map(np.concatenate, parts)
        return Spread(offsets_of(lengths), keys, counts)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __add__(self, other: Spread) -> Spread:
        both = Spread.join([self, other])
        return Spread.of(
            _owners(both.offsets) % max(len(self), 1), both.keys, len(self), both.counts
        )

    @property
    def totals(self) -> Ints:
        return segment_sums(self.counts, self.offsets)

    def dense(self, width: int) -> Ints:
        """A row for each set, with a column for each key from 0."""
        matrix = np.zeros((len(self), width), np.int64)
        matrix[_owners(self.offsets), self.keys] = self.counts
        return matrix

    def medians(self) -> NDArray[np.float64]:
        """Each set's median key, or NaN where it has no basket."""
        passed, totals = offsets_of(self.counts), self.totals
        first, keys = passed[self.offsets[:-1]], np.append(self.keys, np.nan)
        low, high = (
            keys[np.searchsorted(passed, first + place, side="right") - 1]
            for place in ((totals - 1) // 2, totals // 2)
        )
        return np.where(totals > 0, (low + high) / 2, np.nan)


class _Hits(NamedTuple):
    """The rows of some consecutive sets. The s-th of them is in `rows[ends[s]:ends[s + 1]]`."""

    lists: RowLists
    first: int
    ends: Ints
    rows: Ids

    def own(self, sets: Sets) -> Sets:
        """These sets, or others that stand beside them, out of all."""
        offsets = sets.offsets[self.first : self.first + len(self.ends)]
        return Sets(offsets - offsets[0], sets.items[offsets[0] : offsets[-1]])

    def values(self, own: Sets, *, by_row: bool) -> tuple[Ints, Ints]:
        """What the sets, or a part of each, are worth: item by item, and in each of their rows."""
        keys = np.left_shift(own.items, 32, dtype=np.int64) | np.arange(len(own.items))
        keys.sort()
        order, (totals, by_item) = keys & 0xFFFFFFFF, np.empty((2, len(keys)), np.int64)
        whose, in_rows = _owners(own.offsets)[order], np.zeros(len(self.rows) * by_row, np.int64)
        spans, scratch = (
            (self.ends[whose], self.ends[whose + 1]),
            np.empty(self.lists.n_rows, np.int64),
        )
        add_values(self.lists, own.items[order], *spans, self.rows, in_rows, totals, scratch)
        by_item[order] = totals
        return by_item, in_rows

    def tally(self, codes: Ids, n_codes: int) -> tuple[Ints, Ints, Ints]:
        """A `Spread`'s three arrays for a code that each row has, but with codes in any order."""
        offsets, (found, counts) = np.zeros_like(self.ends), np.empty((2, len(self.rows)), np.int64)
        places = np.zeros(n_codes, np.int32)
        tally_codes(self.ends, self.rows, frozen(codes), places, offsets, found, counts)
        return offsets, found[: offsets[-1]], counts[: offsets[-1]]


def measure(
    database: Database,
    sets: Sets,
    run: Run,
    *,
    values: bool = False,
    item_values: bool = False,
    bought_value: bool = False,
    basket_value: bool = False,
    largest: bool = False,
    customers: bool = False,
    losses: bool = False,
    parents: Ids | None = None,
) -> Measures:
    """Measure itemsets. The id -1 stands for an item that no row holds.

    `values` include return rows, and so do `item_values`, which run beside `sets.items`.
    `bought_value` is the value without them. `basket_value` is all that the itemset's baskets are
    worth; give `parents` where rows hold categories too, so that nothing counts twice. `largest`
    is the itemset's highest value in one basket, its lowest with `losses`, and 0 where no basket
    holds it. With `customers` come `squares`: each customer's count, squared and summed.
    """
    is_valued, run = values or item_values or bought_value or largest, replace(run, progress=None)

    def of_rows(rows: Rows, run: Run) -> Measures:
        totals = basket_totals(rows, parents) if basket_value else _NOTHING
        buyers = _buyers(rows) if customers else np.empty(0, np.int32)
        n_buyers = int(buyers.max(initial=0)) + 1

        def digest(hits: _Hits) -> Measures:
            figures, worth, own = dict[str, Ints](), _NOTHING, hits.own(sets)
            if is_valued:
                by_item, worth = hits.values(own, by_row=bought_value or largest)
                figures |= {"values": segment_sums(by_item, own.offsets)} if values else {}
                figures |= {"item_values": by_item} if item_values else {}
            if is_valued and len(rows) > rows.n_baskets:
                bought = hits.rows < rows.n_baskets
                worth, ends = worth[bought[: len(worth)]], segment_sums(bought, hits.ends)
                hits = hits._replace(ends=offsets_of(ends), rows=hits.rows[bought])
            counts = np.diff(hits.ends)
            if bought_value:
                figures["bought_values"] = segment_sums(worth, hits.ends)
            if basket_value:
                figures["basket_values"] = segment_sums(totals[hits.rows], hits.ends)
            if largest:
                figures["largest"] = _segment_maxima(-worth if losses else worth, hits.ends)
            if customers:
                ends, _, visits = hits.tally(buyers, n_buyers)
                figures["customers"] = np.diff(ends)
                figures["squares"] = segment_sums(visits**2, ends)
            return Measures(counts, **figures)

        lists = lists_of(
            rows, sets, len(rows) if is_valued else rows.n_baskets, with_values=is_valued
        )
        listed = is_valued or basket_value or customers
        return Measures.join(_digests(lists, sets, run, digest, listed=listed))

    def of_chunk(rows: Rows) -> Measures:
        """Values are looked up all over their rows, so those are taken a cacheful at a time."""
        most = max(_ENTRIES_IN_CACHE, 4 * (rows.n_items + len(sets.items)))
        if customers or not is_valued or len(rows.items) < 2 * most:
            return of_rows(rows, run)
        alone, parts = replace(run, threads=1), cuts(np.diff(rows.offsets), most)
        sums = in_threads(lambda cut: of_rows(_between(rows, *cut), alone), parts, run.threads)
        return sum(sums[1:], sums[0])

    found = database.total(of_chunk)
    return replace(found, largest=-found.largest) if losses and found.largest is not None else found


def spread(database: Database, sets: Sets, run: Run, key: Callable[[Rows], Ints]) -> Spread:
    """Each set's baskets, tallied by the number that `key` gives for each basket of a chunk."""
    run = replace(run, progress=None)

    def of_chunk(rows: Rows) -> Spread:
        codes = key(rows)
        if 0 <= codes.min(initial=0) <= (highest := codes.max(initial=0)) <= _ENTRIES_IN_CACHE:
            keys = np.arange(highest + 1)
        else:
            keys, codes = np.unique(codes, return_inverse=True)
        short_codes = codes.astype(np.int32)

        def digest(hits: _Hits) -> Spread:
            ends, found, counts = hits.tally(short_codes, len(keys))
            return Spread.of(_owners(ends), keys[found], len(ends) - 1, counts)

        lists = lists_of(rows, sets, rows.n_baskets, with_values=False)
        return Spread.join(_digests(lists, sets, run, digest))

    return database.total(of_chunk)


def value_spread(database: Database, sets: Sets, parts: Sets, run: Run) -> Spread:
    """Each set's baskets, tallied by what a part of the set is worth in them."""
    run = replace(run, progress=None)

    def digest(hits: _Hits) -> Spread:
        _, in_rows = hits.values(hits.own(parts), by_row=True)
        return Spread.of(_owners(hits.ends), in_rows, len(hits.ends) - 1)

    def of_chunk(rows: Rows) -> Spread:
        lists = lists_of(rows, sets, rows.n_baskets, with_values=True)
        return Spread.join(_digests(lists, sets, run, digest))

    return database.total(of_chunk)


def holders(database: Database, items: Ids) -> Ints:
    """The positions of the baskets that bought all of these distinct items."""
    found, first = [_NOTHING], 0
    for rows in database.chunks():
        held = segment_sums(np.isin(rows.items, items), rows.offsets[: rows.n_baskets + 1])
        found.append(first + np.flatnonzero(held == len(items)))
        first += rows.n_baskets
    return np.concatenate(found)


def basket_sizes(rows: Rows, parents: Ids | None = None) -> Ints:
    """How many items each basket bought. The categories of `parents` do not count."""
    if parents is None:
        return np.diff(rows.offsets[: rows.n_baskets + 1])
    return basket_totals(replace(rows, values=None), parents)


def basket_totals(rows: Rows, parents: Ids | None = None) -> Ints:
    """What each basket is worth, without its returns and without the categories of `parents`."""
    values = np.ones(len(rows.items), np.int64) if rows.values is None else rows.values
    if parents is not None:
        values = np.where(np.isin(np.arange(rows.n_items), parents)[rows.items], 0, values)
    return segment_sums(values, rows.offsets[: rows.n_baskets + 1])


def item_totals(database: Database) -> Ints:
    """Each item's net value, which is FSM's gmv."""

    def of_chunk(rows: Rows) -> Ints:
        if rows.values is None:
            return np.bincount(rows.items, minlength=rows.n_items)
        totals = np.zeros(rows.n_items, np.int64)
        add_by_item(frozen(rows.items), frozen(rows.values), totals)
        return totals

    return database.total(of_chunk)


def segment_sums(values: np.ndarray, offsets: Ints) -> Ints:
    # The running sum may wrap around, and its differences are right all the same.
    return np.diff(offsets_of(values)[offsets])


def cuts(costs: Ints, most: int) -> list[tuple[int, int]]:
    """Consecutive ranges, at least one, each of which costs about `most` or is a single one."""
    if costs.sum() <= most:
        return [(0, len(costs))]
    starts = np.flatnonzero(np.diff(offsets_of(costs)[:-1] // most)) + 1
    return list(pairwise([0, *starts.tolist(), len(costs)]))


def _segment_maxima(values: Ints, offsets: Ints) -> Ints:
    """An empty segment gives 0."""
    maxima = np.maximum.reduceat(np.append(values, np.iinfo(np.int64).min), offsets[:-1])
    return np.where(np.diff(offsets) > 0, maxima, 0)


def _owners(offsets: Ints) -> Ints:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def _buyers(rows: Rows) -> Ids:
    return np.arange(rows.n_baskets, dtype=np.int32) if rows.customers is None else rows.customers


def _between(rows: Rows, first: int, last: int) -> Rows:
    offsets = rows.offsets[first : last + 1]
    entries, n_baskets = (
        slice(offsets[0], offsets[-1]),
        min(max(rows.n_baskets, first), last) - first,
    )
    values = None if rows.values is None else rows.values[entries]
    return Rows(offsets - offsets[0], rows.items[entries], values, n_baskets, rows.n_items)


def _digests[Digest](
    lists: RowLists, sets: Sets, run: Run, digest: Callable[[_Hits], Digest], listed: bool = True
) -> list[Digest]:
    """What `digest` makes of each run of sets. Unless rows are `listed`, it gets only `ends`."""
    lengths, n_words = np.diff(lists.starts), lists.bits.shape[1]
    ids = sets.items % len(lengths)
    rarest = -_segment_maxima(-(lengths[ids] << 32 | ids), sets.offsets)
    most_rows = np.where(sets.sizes > 0, rarest >> 32, lists.n_rows)
    rarest &= 0xFFFFFFFF
    steps = (1 + (most_rows if listed else np.minimum(most_rows, n_words))) * (1 + sets.sizes)

    def work(cut: tuple[int, int]) -> Digest:
        first, last = cut
        run.check(int(steps[first:last].sum()))
        room = most_rows[first:last].sum() if listed else most_rows[first:last].max(initial=0)
        ends, rows = np.zeros(last - first + 1, np.int64), np.empty(room, np.int32)
        words, marks = np.zeros((2, n_words), np.uint64)
        offsets, own = frozen(sets.offsets[first:]), rarest[first:last]
        find_rows(lists, offsets, frozen(ids), own, listed, words, marks, ends, rows)
        return digest(_Hits(lists, first, ends, rows[: ends[-1] * listed]))

    # A task may have to lay out all the values, so it should have at least as much else to do.
    return in_threads(work, cuts(steps, max(_STEPS_PER_TASK, len(lists.values))), run.threads)
