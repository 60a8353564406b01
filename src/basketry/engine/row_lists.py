"""For each item the ascending list of its rows, and the kernels that work on such lists.

A common item has a bitset too. An itemset's rows are the AND of its bitsets or, where it has a
rare item, that item's rows that hold the others.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.engine.arrays import Ids, Ints, Rows, Sets, frozen, offsets_of
from basketry.engine.native.bits import lowest_bit, popcount
from basketry.engine.native.jit import inlined, kernel, routine

_Words = NDArray[np.uint64]

# A bitset for an item in one row of this many costs at most 32 bytes an entry.
_COMMON = 256
# A list that is this many times longer than the rows still in question is searched, not read.
_WORTH_A_SEARCH = 12


class RowLists(NamedTuple):
    """Item i is in `rows[starts[i]:starts[i + 1]]`, and `values` run beside `rows` or are empty.
    A common item has `bits[slots[i]]`, and any other has the slot -1."""

    starts: Ints
    rows: Ids
    values: Ints
    slots: Ints
    bits: _Words
    n_rows: int


def lists_of(rows: Rows, sets: Sets, n_rows: int, *, with_values: bool) -> RowLists:
    """The sets' items in the first rows. One more item, which no row holds, serves the id -1."""
    wanted = np.zeros(rows.n_items + 1, np.bool_)
    wanted[sets.items] = True
    returned = rows.items[rows.offsets[rows.n_baskets] : rows.offsets[n_rows]]
    lengths = (np.append(rows.item_counts, 0) + np.bincount(returned, None, len(wanted))) * wanted
    starts, common = offsets_of(lengths), lengths * _COMMON > n_rows
    lists = RowLists(
        starts,
        np.empty(starts[-1], np.int32),
        np.ones(starts[-1] * with_values, np.int64),
        np.where(common, np.cumsum(common) - 1, -1),
        np.zeros((int(common.sum()), (n_rows + 63) // 64), np.uint64),
        int(n_rows),
    )
    values = rows.values if with_values and rows.values is not None else starts[:0]
    if starts[-1]:
        _invert(frozen(rows.offsets), frozen(rows.items), frozen(values), starts.copy(), lists)
    return lists


@inlined
def _bit(row: int) -> np.uint64:
    return np.uint64(1) << np.uint64(row & 63)


@kernel
def _invert(offsets: Ints, items: Ids, values: Ints, cursors: Ints, lists: RowLists) -> None:
    for row in range(lists.n_rows):
        word, bit = np.uint64(row >> 6), _bit(row)
        for entry in range(offsets[row], offsets[row + 1]):
            item = np.uint64(items[np.uint64(entry)])
            at = cursors[item]
            if at == lists.starts[item + np.uint64(1)]:
                continue
            cursors[item] = at + 1
            lists.rows[np.uint64(at)] = row
            if len(values):
                lists.values[np.uint64(at)] = values[np.uint64(entry)]
            if lists.slots[item] >= 0:
                lists.bits[np.uint64(lists.slots[item]), word] |= bit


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
def _by_list(lists: RowLists, own: Ids, rarest: int, marks: _Words, hits: Ids, first: int) -> int:
    """List the set's rows from `first` on, and count them. `marks` is all 0 before and after."""
    rows, last = lists.rows, first
    for at in range(lists.starts[rarest], lists.starts[rarest + 1]):
        hits[np.uint64(last)] = rows[np.uint64(at)]
        last += 1
    # A bitset thins the rows most cheaply.
    for item in own:
        if lists.slots[item] >= 0:
            last = _keep_marked(lists.bits[lists.slots[item]], hits, first, last)
    for item in own:
        if item == rarest or lists.slots[item] >= 0:
            continue
        low, high, end = lists.starts[item], lists.starts[item + 1], last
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
def find_rows(
    lists: RowLists,
    offsets: Ints,
    items: Ids,
    rarest: Ints,
    listed: bool,
    words: _Words,
    marks: _Words,
    ends: Ints,
    hits: Ids,
) -> None:
    """Write where each set's rows end, and the rows too if they are `listed`."""
    for which in range(len(rarest)):
        own, end = items[offsets[which] : offsets[which + 1]], ends[which]
        if len(own) and lists.slots[rarest[which]] < 0:
            end += _by_list(lists, own, rarest[which], marks, hits, end * listed)
        elif len(words):
            for at in range(len(words)):
                words[at] = ~np.uint64(0)
            words[len(words) - 1] >>= np.uint64(-lists.n_rows & 63)
            for item in own:
                bits = lists.bits[lists.slots[item]]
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
def add_values(
    lists: RowLists,
    items: Ids,
    firsts: Ints,
    lasts: Ints,
    hits: Ids,
    in_hits: Ints,
    totals: Ints,
    by_row: Ints,
) -> None:
    """Add up each item's values in `hits[first:last]`, and add them to `in_hits` unless that is
    empty. Equal items stand together, so each one's values are laid out `by_row` only once."""
    for entry in range(len(items)):
        item, total = items[entry], 0
        if entry == 0 or item != items[entry - 1]:
            for at in range(lists.starts[item], lists.starts[item + 1]):
                by_row[np.uint32(lists.rows[np.uint64(at)])] = lists.values[np.uint64(at)]
        for hit in range(firsts[entry], lasts[entry]):
            total += by_row[np.uint32(hits[np.uint64(hit)])]
        for hit in range(firsts[entry], lasts[entry] if len(in_hits) else 0):
            in_hits[np.uint64(hit)] += by_row[np.uint32(hits[np.uint64(hit)])]
        totals[entry] = total


@kernel
def tally_codes(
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
def add_by_item(items: Ids, values: Ints, totals: Ints) -> None:
    for at in range(len(items)):
        totals[np.uint32(items[at])] += values[at]
