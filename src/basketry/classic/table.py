"""The transaction database, as the papers' algorithms scan it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from basketry.engine.arrays import Flags, Ids, Ints, Rows, Sets, frozen
from basketry.engine.index import index_of, positions
from basketry.engine.native.jit import kernel, routine


class Transactions(NamedTuple):
    """Rows of ascending items. A row stands for `weights[row]` baskets, and a return row for none.

    `values` is empty in a search by count.
    """

    offsets: Ints
    items: Ids
    values: Ints
    weights: Ints


@dataclass(frozen=True, eq=False)
class Table:
    """Transactions over the items that are still in play: item i is the caller's `names[i]`."""

    rows: Transactions
    names: Ids

    @staticmethod
    def of(rows: Rows, kept: Flags, *, with_values: bool = False) -> Table:
        offsets = rows.offsets if with_values else rows.offsets[: rows.n_baskets + 1]
        values = entry_values(rows) if with_values else np.empty(0, np.int64)
        weights = (np.arange(len(offsets) - 1) < rows.n_baskets).astype(np.int64)
        source = Transactions(frozen(offsets), frozen(rows.items), frozen(values), frozen(weights))
        size = np.count_nonzero(kept[rows.items[: offsets[-1]]])
        target = Transactions(
            np.zeros(len(offsets), np.int64),
            np.empty(size, np.int32),
            np.empty(size if with_values else 0, np.int64),
            weights,
        )
        numbers = np.where(kept, np.cumsum(kept) - 1, -1)
        _renumber(source, numbers, np.empty(rows.n_items, np.int64), target)
        return Table(target, np.flatnonzero(kept).astype(np.int32))

    @property
    def longest(self) -> int:
        return int(np.diff(self.rows.offsets).max(initial=0))

    def merged(self) -> Table:
        """The same table, with equal rows made into one."""
        rows, sets = self.rows, Sets(self.rows.offsets, self.rows.items)
        firsts = first_equal(sets)
        distinct = np.flatnonzero(firsts == np.arange(len(sets)))
        kept = sets.take(distinct)
        values = np.zeros(len(kept.items) if len(rows.values) else 0, np.int64)
        target = Transactions(kept.offsets, kept.items, values, np.zeros(len(kept), np.int64))
        _add_rows(rows, np.searchsorted(distinct, firsts), target)
        return Table(target, self.names)


def entry_values(rows: Rows) -> Ints:
    return np.ones(len(rows.items), np.int64) if rows.values is None else rows.values


def first_equal(sets: Sets) -> Ints:
    """For each set, the position of the first one that equals it."""
    return positions(index_of(sets), sets)


@routine
def sort_range(numbers: np.ndarray, start: int, end: int) -> None:
    """Shell's sort, which needs no memory and is quick on short runs."""
    gap = 1
    while gap * 9 < end - start:
        gap = 3 * gap + 1
    while gap:
        for at in range(start + gap, end):
            number, to = numbers[np.uint64(at)], at
            while to - gap >= start and numbers[np.uint64(to - gap)] > number:
                numbers[np.uint64(to)] = numbers[np.uint64(to - gap)]
                to -= gap
            numbers[np.uint64(to)] = number
        gap //= 3


@kernel
def _renumber(source: Transactions, numbers: Ints, value_of: Ints, target: Transactions) -> None:
    end = 0
    for row in range(len(source.weights)):
        start = end
        for at in range(source.offsets[row], source.offsets[row + 1]):
            item = numbers[source.items[at]]
            if item >= 0:
                target.items[end] = item
                end += 1
                if len(source.values):
                    value_of[item] = source.values[at]
        sort_range(target.items, start, end)
        if len(source.values):
            for at in range(start, end):
                target.values[at] = value_of[target.items[at]]
        target.offsets[row + 1] = end


@kernel
def _add_rows(source: Transactions, places: Ints, target: Transactions) -> None:
    for row in range(len(places)):
        target.weights[places[row]] += source.weights[row]
        if len(source.values):
            shift = target.offsets[places[row]] - source.offsets[row]
            for at in range(source.offsets[row], source.offsets[row + 1]):
                target.values[at + shift] += source.values[at]
