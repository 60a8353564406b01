"""Count, value and tally given itemsets, whether or not a search would find them.

Each item gets the ascending list of its rows, and a common item a bitset too. An itemset's rows
are the AND of its bitsets or, where it has a rare item, that item's rows that hold the others.
Every figure adds up over chunks, so this works wherever the rows are kept.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from basketry.engine.arrays import Database, Ids, Ints, Rows, Sets, frozen, offsets_of
from basketry.engine.native.bits import lowest_bit, popcount
from basketry.engine.native.jit import inlined, kernel, routine
from basketry.engine.query import Run
from basketry.engine.threads import in_threads

Digest = TypeVar("Digest")
_Words = NDArray[np.uint64]

# A bitset for an item in one row of this many costs at most 24 bytes an entry.
_COMMON = 128
# A list that is this many times longer than the rows still in question is searched, not read.
_WORTH_A_SEARCH = 12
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
    def join(batches: Sequence["Measures"]) -> "Measures":
        parts = {name: [vars(own)[name] for own in batches] for name in batches[0]._names}
        return Measures(**{name: np.concatenate(own) for name, own in parts.items()})

    def __add__(self, other: "Measures") -> "Measures":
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
    def of(owners: Ints, keys: Ints | Ids, n_sets: int, counts: Ints | None = None) -> "Spread":
        """The tally of pairs of a set and a key, each of which counts once or `counts` times."""
        distinct = None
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
    def join(batches: Sequence["Spread"]) -> "Spread":
        parts = zip(*((np.diff(own.offsets), own.keys, own.counts) for own in batches), strict=True)
        lengths, keys, counts = map(np.concatenate, parts)
        return Spread(offsets_of(lengths), keys, counts)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __add__(self, other: "Spread") -> "Spread":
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


class _Columns(NamedTuple):
    """Item i is in `rows[starts[i]:starts[i + 1]]`. A common item has `bits[slots[i]]`, and
    `ranks` gives for each of its words where that word's rows begin in `rows`."""

    starts: Ints
    rows: Ids
    values: Ints
    slots: Ints
    bits: _Words
    ranks: Ints
    n_rows: int


class _Hits(NamedTuple):
    """The rows of some consecutive sets. The s-th of them is in `rows[ends[s]:ends[s + 1]]`."""

    columns: _Columns
    first: int
    ends: Ints
    rows: Ids

    def values(self, sets: Sets, by_row: bool = True) -> tuple[Ints, Ints]:
        """What the sets, or a part of each, are worth: in each of their rows, and item by item."""
        offsets = sets.offsets[self.first : self.first + len(self.ends)]
        items = frozen(sets.items[offsets[0] : offsets[-1]])
        in_rows, by_item = (
            np.zeros(len(self.rows) * by_row, np.int64),
            np.zeros(len(items), np.int64),
        )
        _add_values(
            self.columns, offsets - offsets[0], items, self.ends, self.rows, in_rows, by_item
        )
        return in_rows, by_item

    def tally(self, codes: Ids, n_codes: int) -> tuple[Ints, Ints, Ints]:
        """A `Spread`'s three arrays for a code that each row has, but with codes in any order."""
        offsets, (found, counts) = np.zeros_like(self.ends), np.empty((2, len(self.rows)), np.int64)
        places = np.zeros(n_codes, np.int32)
        _tally(self.ends, self.rows, frozen(codes), places, offsets, found, counts)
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
            figures, worth = {}, _NOTHING
            if is_valued:
                worth, by_item = hits.values(sets, by_row=bought_value or largest)
                own = sets.offsets[hits.first : hits.first + len(hits.ends)]
                figures |= {"values": segment_sums(by_item, own - own[0])} if values else {}
                figures |= {"item_values": by_item} if item_values else {}
                if len(rows) > rows.n_baskets:
                    bought = hits.rows < rows.n_baskets
                    ends = offsets_of(bought)[hits.ends]
                    hits, worth = (
                        hits._replace(ends=ends, rows=hits.rows[bought]),
                        worth[bought[: len(worth)]],
                    )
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

        columns = _columns(rows, sets, len(rows) if is_valued else rows.n_baskets, is_valued)
        listed = is_valued or basket_value or customers
        return Measures.join(_digests(columns, sets, run, digest, listed=listed))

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

        columns = _columns(rows, sets, rows.n_baskets, False)
        return Spread.join(_digests(columns, sets, run, digest))

    return database.total(of_chunk)


def value_spread(database: Database, sets: Sets, parts: Sets, run: Run) -> Spread:
    """Each set's baskets, tallied by what a part of the set is worth in them."""
    run = replace(run, progress=None)

    def digest(hits: _Hits) -> Spread:
        return Spread.of(_owners(hits.ends), hits.values(parts)[0], len(hits.ends) - 1)

    def of_chunk(rows: Rows) -> Spread:
        columns = _columns(rows, sets, rows.n_baskets, True)
        return Spread.join(_digests(columns, sets, run, digest))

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
        _add_by_item(frozen(rows.items), frozen(rows.values), totals)
        return totals

    return database.total(of_chunk)


def segment_sums(values: np.ndarray, offsets: Ints) -> Ints:
    # The running sum may wrap around, and its differences are right all the same.
    return np.diff(offsets_of(values)[offsets])


def cuts(costs: Ints, most: int) -> list[tuple[int, int]]:
    """Consecutive ranges, at least one, each of which costs about `most` or is a single one."""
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


def _columns(rows: Rows, sets: Sets, n_rows: int, with_values: bool) -> _Columns:
    """The sets' items in the first rows. One more item, which no row holds, serves the id -1."""
    wanted = np.zeros(rows.n_items + 1, np.bool_)
    wanted[sets.items] = True
    returned = rows.items[rows.offsets[rows.n_baskets] : rows.offsets[n_rows]]
    lengths = (np.append(rows.item_counts, 0) + np.bincount(returned, None, len(wanted))) * wanted
    starts, common = offsets_of(lengths), lengths * _COMMON > n_rows
    shape = (int(common.sum()), (n_rows + 63) // 64)
    columns = _Columns(
        starts,
        np.empty(starts[-1], np.int32),
        np.ones(starts[-1] * with_values, np.int64),
        np.where(common, np.cumsum(common) - 1, -1),
        np.zeros(shape, np.uint64),
        np.empty(shape, np.int64),
        int(n_rows),
    )
    values = rows.values if with_values and rows.values is not None else _NOTHING
    if starts[-1]:
        _invert(frozen(rows.offsets), frozen(rows.items), frozen(values), starts.copy(), columns)
    return columns


def _digests(
    columns: _Columns, sets: Sets, run: Run, digest: Callable[[_Hits], Digest], listed: bool = True
) -> list[Digest]:
    """What `digest` makes of each run of sets. Unless rows are `listed`, it gets only `ends`."""
    lengths, n_words = np.diff(columns.starts), columns.bits.shape[1]
    ids = sets.items % len(lengths)
    rarest = -_segment_maxima(-(lengths[ids] << 32 | ids), sets.offsets)
    most_rows = np.where(sets.sizes > 0, rarest >> 32, columns.n_rows)
    rarest &= 0xFFFFFFFF
    steps = (1 + (most_rows if listed else np.minimum(most_rows, n_words))) * (1 + sets.sizes)

    def work(cut: tuple[int, int]) -> Digest:
        first, last = cut
        run.check(int(steps[first:last].sum()))
        room = most_rows[first:last].sum() if listed else most_rows[first:last].max(initial=0)
        ends, rows = np.zeros(last - first + 1, np.int64), np.empty(room, np.int32)
        words, marks = np.zeros((2, n_words), np.uint64)
        offsets, own = frozen(sets.offsets[first:]), rarest[first:last]
        _find_rows(columns, offsets, frozen(ids), own, listed, words, marks, ends, rows)
        return digest(_Hits(columns, first, ends, rows[: ends[-1] * listed]))

    return in_threads(work, cuts(steps, _STEPS_PER_TASK), run.threads)


@inlined
def _bit(row: int) -> np.uint64:
    return np.uint64(1) << np.uint64(row & 63)


@kernel
def _invert(offsets: Ints, items: Ids, values: Ints, cursors: Ints, columns: _Columns) -> None:
    for row in range(columns.n_rows):
        word, bit = np.uint64(row >> 6), _bit(row)
        for entry in range(offsets[row], offsets[row + 1]):
            item = np.uint64(items[np.uint64(entry)])
            at = cursors[item]
            if at == columns.starts[item + np.uint64(1)]:
                continue
            cursors[item] = at + 1
            columns.rows[np.uint64(at)] = row
            if len(values):
                columns.values[np.uint64(at)] = values[np.uint64(entry)]
            if columns.slots[item] >= 0:
                slot = np.uint64(columns.slots[item])
                if columns.bits[slot, word] == 0:
                    columns.ranks[slot, word] = at
                columns.bits[slot, word] |= bit


@inlined
def place_in(ascending: Ids, low: int, high: int, number: int) -> int:
    """The last place from `low` to before `high` that has no greater number, or else `low`."""
    left = high - low
    while left > 1:
        half = left >> 1
        low += half * (ascending[np.uint64(low + half)] <= number)
        left -= half
    return low


@inlined
def _keep_marked(bits: _Words, hits: Ids, first: int, last: int) -> int:
    for at in range(first, last):
        row = hits[np.uint64(at)]
        hits[np.uint64(first)] = row
        first += bits[np.uint64(row >> 6)] & _bit(row) != 0
    return first


@routine
def _by_list(columns: _Columns, own: Ids, rarest: int, marks: _Words, hits: Ids, first: int) -> int:
    """List the set's rows from `first` on, and count them. `marks` is all 0 before and after."""
    rows, last = columns.rows, first
    for at in range(columns.starts[rarest], columns.starts[rarest + 1]):
        hits[np.uint64(last)] = rows[np.uint64(at)]
        last += 1
    # A bitset thins the rows most cheaply.
    for item in own:
        if columns.slots[item] >= 0:
            last = _keep_marked(columns.bits[columns.slots[item]], hits, first, last)
    for item in own:
        if item == rarest or columns.slots[item] >= 0:
            continue
        low, high, end = columns.starts[item], columns.starts[item + 1], last
        if high - low > _WORTH_A_SEARCH * (end - first):
            last = first
            for at in range(first, end):
                hits[last] = hits[at]
                last += rows[place_in(rows, low, high, hits[at])] == hits[at]
            continue
        for at in range(low, high):
            marks[np.uint64(rows[np.uint64(at)] >> 6)] |= _bit(rows[np.uint64(at)])
        last = _keep_marked(marks, hits, first, end)
        for at in range(low, high):
            marks[np.uint64(rows[np.uint64(at)] >> 6)] = 0
    return last - first


@kernel
def _find_rows(
    columns: _Columns,
    offsets: Ints,
    items: Ids,
    rarest: Ints,
    listed: bool,
    words: _Words,
    marks: _Words,
    ends: Ints,
    hits: Ids,
) -> None:
    for which in range(len(rarest)):
        own, end = items[offsets[which] : offsets[which + 1]], ends[which]
        if len(own) and columns.slots[rarest[which]] < 0:
            end += _by_list(columns, own, rarest[which], marks, hits, end * listed)
        elif len(words):
            for at in range(len(words)):
                words[at] = ~np.uint64(0)
            words[len(words) - 1] >>= np.uint64(-columns.n_rows & 63)
            for item in own:
                bits = columns.bits[columns.slots[item]]
                for at in range(len(words)):
                    words[at] &= bits[at]
            for at in range(0 if listed else len(words)):
                end += np.int64(popcount(words[at]))
            for at in range(len(words) if listed else 0):
                word = words[at]
                while word:
                    hits[np.uint64(end)] = 64 * at + np.int64(lowest_bit(word))
                    end += 1
                    word &= word - np.uint64(1)
        ends[which + 1] = end


@kernel
def _add_values(
    columns: _Columns,
    offsets: Ints,
    items: Ids,
    ends: Ints,
    hits: Ids,
    in_rows: Ints,
    by_item: Ints,
) -> None:
    for which in range(len(ends) - 1):
        for entry in range(offsets[which], offsets[which + 1]):
            item, total = items[entry], 0
            slot = columns.slots[item]
            for hit in range(ends[which], ends[which + 1]):
                row = hits[np.uint64(hit)]
                if slot < 0:
                    at = place_in(columns.rows, columns.starts[item], columns.starts[item + 1], row)
                else:
                    word = np.uint64(row >> 6)
                    before = columns.bits[np.uint64(slot), word] & (_bit(row) - np.uint64(1))
                    at = columns.ranks[np.uint64(slot), word] + np.int64(popcount(before))
                value = columns.values[np.uint64(at)]
                total += value
                if len(in_rows):
                    in_rows[np.uint64(hit)] += value
            by_item[entry] = total


@kernel
def _tally(
    ends: Ints, hits: Ids, codes: Ids, places: Ids, offsets: Ints, found: Ints, counts: Ints
) -> None:
    """`places` has, for each code, 1 more than where it was last written."""
    written = 0
    for which in range(len(ends) - 1):
        for hit in range(ends[which], ends[which + 1]):
            code = np.uint32(codes[np.uint32(hits[np.uint64(hit)])])
            if places[code] > offsets[which]:
                counts[np.uint32(places[code] - 1)] += 1
            else:
                found[written], counts[written], places[code] = code, 1, written + 1
                written += 1
        offsets[which + 1] = written


@kernel
def _add_by_item(items: Ids, values: Ints, totals: Ints) -> None:
    for at in range(len(items)):
        totals[np.uint32(items[at])] += values[at]
