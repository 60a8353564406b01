"""Count and value given itemsets, whether or not a search would find them.

Each item gets the ascending list of its rows, and a common item a bitset too. An itemset's rows
are the AND of its bitsets or, where it has a rare item, that item's rows that hold the others.
"""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from basketry.engine.arrays import Database, Ids, Ints, Rows, Sets, frozen, offsets_of
from basketry.engine.native.bits import lowest_bit, popcount
from basketry.engine.native.jit import inlined, kernel, routine
from basketry.engine.query import Run
from basketry.engine.threads import in_threads
from basketry.errors import OutOfTime

# A bitset for an item in one row of this many costs at most 24 bytes an entry.
_COMMON = 128
_STEPS_PER_TASK = 50_000_000
_NOTHING = np.empty(0, np.int64)
_LOWEST = np.iinfo(np.int64).min


@dataclass(frozen=True, eq=False)
class Measures:
    """One figure per itemset, in whole units. `item_values` runs beside `Sets.items`."""

    counts: Ints
    values: Ints | None = None
    item_values: Ints | None = None
    basket_values: Ints | None = None
    largest: Ints | None = None


class _Columns(NamedTuple):
    """Item i is in `rows[starts[i]:starts[i + 1]]`. A common item has `bits[slots[i]]`, and
    `ranks` gives for each of its words where that word's rows begin in `rows`."""

    starts: Ints
    rows: Ids
    values: Ints
    slots: Ints
    bits: np.ndarray
    ranks: np.ndarray
    totals: Ints
    n_baskets: int


class _Sums(NamedTuple):
    """What the kernel adds to. An empty array is a measure that nobody asked for."""

    counts: Ints
    item_values: Ints
    basket_values: Ints
    largest: Ints


def measure(
    database: Database,
    sets: Sets,
    run: Run,
    *,
    values: bool = False,
    item_values: bool = False,
    basket_value: bool = False,
    largest: bool = False,
    losses: bool = False,
    parents: Ids | None = None,
) -> Measures:
    """Measure itemsets that are not empty. The id -1 stands for an item that no row holds.

    `values` and `item_values` include return rows. `basket_value` is all that the itemset's
    baskets are worth; give `parents` where rows hold categories too, so that nothing counts twice.
    `largest` is the itemset's highest value in one basket, its lowest with `losses`, and 0 where
    no basket holds it.
    """
    by_item = values or item_values or largest
    sums = _Sums(
        np.zeros(len(sets), np.int64),
        np.zeros(len(sets.items) * by_item, np.int64),
        np.zeros(len(sets) * basket_value, np.int64),
        np.full(len(sets) * largest, _LOWEST),
    )
    # The last place serves the id -1.
    wanted = np.zeros(database.n_items + 1, np.bool_)
    wanted[sets.items] = True
    for rows in database.chunks() if len(sets) else ():
        totals = basket_totals(rows, parents) if basket_value else _NOTHING
        _add_chunk(_columns(rows, wanted, by_item, totals), len(rows), sets, sums, losses, run)
    return Measures(
        sums.counts,
        _segment_sums(sums.item_values, sets.offsets) if values else None,
        sums.item_values if item_values else None,
        sums.basket_values if basket_value else None,
        np.where(sums.counts, -sums.largest if losses else sums.largest, 0) if largest else None,
    )


def holders(database: Database, items: Ids) -> Ints:
    """The positions of the baskets that bought all of these distinct items."""
    found, first = [_NOTHING], 0
    for rows in database.chunks():
        held = _segment_sums(np.isin(rows.items, items), rows.offsets[: rows.n_baskets + 1])
        found.append(first + np.flatnonzero(held == len(items)))
        first += rows.n_baskets
    return np.concatenate(found)


def basket_totals(rows: Rows, parents: Ids | None = None) -> Ints:
    """What each basket is worth, without its returns and without the categories of `parents`."""
    values = np.ones(len(rows.items), np.int64) if rows.values is None else rows.values
    if parents is not None:
        values = np.where(np.isin(rows.items, parents), 0, values)
    return _segment_sums(values, rows.offsets[: rows.n_baskets + 1])


def item_totals(database: Database) -> Ints:
    """Each item's net value, which is FSM's gmv."""
    totals = np.zeros(database.n_items, np.int64)
    for rows in database.chunks():
        np.add.at(totals, rows.items, 1 if rows.values is None else rows.values)
    return totals


def _segment_sums(values: np.ndarray, offsets: Ints) -> Ints:
    # The running sum may wrap around, and its differences are right all the same.
    return np.diff(offsets_of(values)[offsets])


def _columns(rows: Rows, wanted: np.ndarray, with_values: bool, totals: Ints) -> _Columns:
    lengths = np.bincount(rows.items, minlength=len(wanted)) * wanted
    starts = offsets_of(lengths)
    common = lengths * _COMMON > len(rows)
    shape = (int(common.sum()), (len(rows) + 63) // 64)
    columns = _Columns(
        starts,
        np.empty(starts[-1], np.int32),
        np.ones(starts[-1] * with_values, np.int64),
        np.where(common, np.cumsum(common) - 1, -1),
        np.zeros(shape, np.uint64),
        np.zeros(shape, np.int64),
        totals,
        int(rows.n_baskets),
    )
    values = rows.values if with_values and rows.values is not None else _NOTHING
    _invert(frozen(rows.offsets), frozen(rows.items), frozen(values), starts.copy(), columns)
    return columns


def _add_chunk(
    columns: _Columns, n_rows: int, sets: Sets, sums: _Sums, losses: bool, run: Run
) -> None:
    offsets, items = frozen(sets.offsets), frozen(sets.items)
    longest = int(np.diff(columns.starts).max())
    steps = (1 + longest) * (1 + len(items) // len(sets))
    stride = max(1, min(_STEPS_PER_TASK // steps, -(-len(sets) // run.threads)))

    def add(first: int) -> None:
        if run.deadline is not None and time.monotonic() > run.deadline:
            raise OutOfTime("Measuring passed its deadline.")
        _add_sets(
            columns,
            offsets,
            items,
            first,
            min(first + stride, len(sets)),
            -1 if losses else 1,
            np.empty((n_rows + 63) // 64, np.uint64),
            np.empty(longest, np.int32),
            np.empty(longest, np.int64),
            sums,
        )

    in_threads(add, range(0, len(sets), stride), run.threads)


@kernel
def _invert(offsets: Ints, items: Ids, values: Ints, cursors: Ints, columns: _Columns) -> None:
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            item = items[entry]
            at = cursors[item]
            if at == columns.starts[item + 1]:
                continue
            cursors[item] = at + 1
            columns.rows[at] = row
            if len(values):
                columns.values[at] = values[entry]
            slot = columns.slots[item]
            if slot >= 0:
                if columns.bits[slot, row >> 6] == 0:
                    columns.ranks[slot, row >> 6] = at
                columns.bits[slot, row >> 6] |= np.uint64(1) << np.uint64(row & 63)


@inlined
def _position(columns: _Columns, item: int, row: int) -> int:
    """Where the item's list has this row, or -1."""
    slot = columns.slots[item]
    if slot >= 0:
        word, bit = columns.bits[slot, row >> 6], np.uint64(1) << np.uint64(row & 63)
        if word & bit == 0:
            return -1
        return columns.ranks[slot, row >> 6] + np.int64(popcount(word & (bit - np.uint64(1))))
    low, high = columns.starts[item], columns.starts[item + 1]
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if columns.rows[middle] <= row else (low, middle)
    return low if columns.rows[low] == row else -1


@routine
def _by_list(columns: _Columns, items: Ids, rarest: int, hits: Ids) -> int:
    n_hits = 0
    for at in range(columns.starts[rarest], columns.starts[rarest + 1]):
        row = columns.rows[at]
        for item in items:
            if item != rarest and _position(columns, item, row) < 0:
                break
        else:
            hits[n_hits] = row
            n_hits += 1
    return n_hits


@routine
def _by_bits(columns: _Columns, items: Ids, words: np.ndarray, hits: Ids, listed: bool) -> int:
    """Unless the rows must be `listed` in `hits`, only count the baskets among them."""
    for at in range(len(words)):
        words[at] = ~np.uint64(0)
    for item in items:
        bits = columns.bits[columns.slots[item]]
        for at in range(len(words)):
            words[at] &= bits[at]
    n_hits = 0
    if listed:
        for at in range(len(words)):
            word = words[at]
            while word:
                hits[n_hits] = 64 * at + np.int64(lowest_bit(word))
                n_hits += 1
                word &= word - np.uint64(1)
        return n_hits
    whole, rest = columns.n_baskets >> 6, np.uint64(columns.n_baskets & 63)
    for at in range(whole):
        n_hits += int(popcount(words[at]))
    if rest:
        n_hits += int(popcount(words[whole] << (np.uint64(64) - rest)))
    return n_hits


@kernel
def _add_sets(
    columns: _Columns,
    offsets: Ints,
    items: Ids,
    first: int,
    last: int,
    sign: int,
    words: np.ndarray,
    hits: Ids,
    worth: Ints,
    sums: _Sums,
) -> None:
    listed = len(sums.item_values) + len(sums.basket_values) > 0
    for which in range(first, last):
        own = items[offsets[which] : offsets[which + 1]]
        rarest, fewest = 0, len(hits) + 1
        for item in own:
            length = 0 if item < 0 else columns.starts[item + 1] - columns.starts[item]
            if length < fewest:
                rarest, fewest = item, length
        if fewest == 0 or len(own) == 0:
            continue
        if columns.slots[rarest] < 0:
            n_hits = _by_list(columns, own, rarest, hits)
        else:
            n_hits = _by_bits(columns, own, words, hits, listed)
            if not listed:
                sums.counts[which] += n_hits
                continue
        count = n_hits
        while count and hits[count - 1] >= columns.n_baskets:
            count -= 1
        sums.counts[which] += count
        if len(sums.basket_values):
            for hit in range(count):
                sums.basket_values[which] += columns.totals[hits[hit]]
        if len(sums.item_values):
            for hit in range(n_hits):
                worth[hit] = 0
            for entry in range(offsets[which], offsets[which + 1]):
                total = 0
                for hit in range(n_hits):
                    value = columns.values[_position(columns, items[entry], hits[hit])]
                    worth[hit] += value
                    total += value
                sums.item_values[entry] += total
        if len(sums.largest):
            for hit in range(count):
                sums.largest[which] = max(sums.largest[which], sign * worth[hit])
