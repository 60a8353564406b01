"""A-Close: find the frequent generators level by level, then take their closures.

Pasquier, Bastide, Taouil and Lakhal, "Discovering Frequent Closed Itemsets for Association Rules",
ICDT 1999. CLOSET's section 4 outlines it.
"""

from typing import NamedTuple

import numpy as np

from basketry.classic.levelwise import Level, run_passes
from basketry.classic.table import Table, Transactions, first_equal
from basketry.classic.task import WORK, Task, Trace
from basketry.classic.trie import Trie, Walk, forget, held_by, subset_positions, trie_of, walk_for
from basketry.engine.arrays import Flags, Found, Ids, Ints, Sets, offsets_of
from basketry.engine.native.jit import kernel


class _Closures(NamedTuple):
    """Beyond generator g, the rows that hold it have `items[starts[g]:][:sizes[g]]` in common.

    A start is -1 until the first such row. `used[0]` is the length of `items` that is taken.
    """

    starts: Ints
    sizes: Ints
    items: Ids
    used: Ints


def a_close(task: Task) -> Trace:
    generators: list[Level] = []
    # Sizes at which some frequent candidate was no generator.
    redundant_sizes: list[int] = []

    def remains(level: Level) -> Flags:
        """A frequent candidate with the count of a subset has that subset's closure."""
        kept = level.counts >= task.query.min_count
        if level.k > 1:
            subsets = generators[-1]
            # Pass 2 numbers the remaining items from 0.
            trie = trie_of(subsets.itemsets if level.k > 2 else _in_a_column(len(subsets)))
            frequent = np.flatnonzero(kept)
            itemsets, counts = level.itemsets[frequent], level.counts[frequent]
            for left_out in range(level.k):
                positions = subset_positions(trie, itemsets, left_out)
                kept[frequent[subsets.counts[positions] == counts]] = False
            if not kept[frequent].all():
                redundant_sizes.append(level.k)
        return kept

    def keep(level: Level) -> int:
        generators.append(level)
        task.need(sum(len(kept) * (8 * kept.k + 48) for kept in generators), "its generators")
        return len(level)

    passes = run_passes(task, remains, hand_in=keep)
    # A generator that is not closed shows as a redundant candidate one size up, or sooner.
    # Smaller generators are their own closures, and need no scan.
    unseen = (task.query.max_size or len(generators) + 1) + 1
    first_open = min([*redundant_sizes, unseen]) - 1
    for level in generators[: first_open - 1]:
        task.hand_in(level.as_found())
    if open_levels := [level for level in generators[first_open - 1 :] if len(level)]:
        table = Table.of(task.rows, task.frequent_items).merged()
        closed = Found.nothing(with_values=False)
        for level in open_levels:
            closed = Found.join([closed, _closures(task, table, level, closed.sets.items.nbytes)])
            closed = closed.take(np.flatnonzero(first_equal(closed.sets) == np.arange(len(closed))))
        task.hand_in(closed)
    return Trace(passes)


def _in_a_column(n_items: int) -> Ids:
    return np.arange(n_items, dtype=np.int32)[:, None]


def _closures(task: Task, table: Table, level: Level, held: int) -> Found:
    """A generator's closure is the intersection of the rows that hold it."""
    itemsets = level.itemsets if level.k > 1 else _in_a_column(len(level))
    trie, longest = trie_of(itemsets), table.longest
    walk = walk_for(trie, table)
    closures = _Closures(
        np.full(len(level), -1, np.int64),
        np.zeros(len(level), np.int64),
        np.empty(0, np.int32),
        np.zeros(1, np.int64),
    )
    row, purpose = 0, "the generators' closures"
    while row < len(table.rows.weights):
        room = int(closures.used[0]) + longest
        closures = closures._replace(items=task.grown(closures.items, room, 3 * held, purpose))
        row = _intersect(trie, table.rows, row, walk, itemsets, closures)
        task.tick(1.0)
    offsets = offsets_of(closures.sizes + level.k)
    task.need(3 * (held + 4 * int(offsets[-1])) + closures.items.nbytes, purpose)
    items = np.empty(offsets[-1], np.int32)
    _unite(itemsets, closures, offsets, items)
    return Found(Sets(offsets, table.names[items]), level.counts)


@kernel
def _intersect(
    trie: Trie, rows: Transactions, row: int, walk: Walk, itemsets: Ids, closures: _Closures
) -> int:
    """Return the next row. One that runs out of room is met again, which changes nothing."""
    common, work = closures.items, 0
    while row < len(rows.weights) and work < WORK:
        first, last = held_by(trie, rows, row, walk)
        start, end = rows.offsets[row], rows.offsets[row + 1]
        for index in range(first, last):
            generator = walk.visits[index]["node"] - trie.first_leaf
            to = base = closures.starts[generator]
            if base >= 0:
                for at in range(base, base + closures.sizes[generator]):
                    common[np.uint64(to)] = common[np.uint64(at)]
                    to += walk.places[np.uint32(common[np.uint64(at)])] >= 0
            elif closures.used[0] + end - start > len(common):
                forget(rows, row, walk)
                return row
            else:
                to = base = closures.starts[generator] = closures.used[0]
                own = 0
                for at in range(start, end):
                    if own < trie.depth and rows.items[at] == itemsets[generator, own]:
                        own += 1
                    else:
                        common[to] = rows.items[at]
                        to += 1
                closures.used[0] = to
            closures.sizes[generator] = to - base
            work += to - base
        forget(rows, row, walk)
        work += last
        row += 1
    return row


@kernel
def _unite(itemsets: Ids, closures: _Closures, offsets: Ints, items: Ids) -> None:
    for generator in range(len(itemsets)):
        own, other = 0, closures.starts[generator]
        end = other + closures.sizes[generator]
        for to in range(offsets[generator], offsets[generator + 1]):
            if own < itemsets.shape[1] and (
                other == end or itemsets[generator, own] < closures.items[other]
            ):
                items[to] = itemsets[generator, own]
                own += 1
            else:
                items[to] = closures.items[other]
                other += 1
