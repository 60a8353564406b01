"""The level-wise algorithms' one counter.

Apriori finds the candidates that a transaction holds with a hash tree. This is the same walk on a
prefix tree, whose leaves need no further check.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basketry.classic.table import Table, Transactions
from basketry.classic.task import WORK
from basketry.engine.arrays import Ids, Ints, frozen
from basketry.engine.native.jit import inlined, kernel, routine

# A node, the place in the row that follows its item, and the value of its items in that row.
_VISIT = np.dtype([("node", "i8"), ("after", "i8"), ("value", "i8")])


class Trie(NamedTuple):
    """Node 0 is the root, and a node's children are `children[node]:children[node + 1]`.

    Itemset s is the leaf `first_leaf + s`.
    """

    items: Ids
    children: Ints
    first_leaf: int
    depth: int


class Walk(NamedTuple):
    """`places` gives each item's place in the row on hand, or -1."""

    places: Ints
    visits: np.ndarray


def trie_of(itemsets: Ids) -> Trie:
    """`itemsets` has one distinct itemset in each row, in lexicographic order."""
    begins = np.arange(len(itemsets)) == 0
    starts, items, children = np.zeros(1, np.int64), [np.zeros(1, np.int32)], []
    n_nodes = 1
    for column in itemsets.T:
        begins[1:] |= column[1:] != column[:-1]
        below = np.flatnonzero(begins)
        children.append(n_nodes + np.searchsorted(below, starts))
        items.append(column[below])
        starts, n_nodes = below, n_nodes + len(below)
    edges = np.concatenate([*children, [n_nodes]])
    return Trie(np.concatenate(items), edges, n_nodes - len(itemsets), itemsets.shape[1])


def walk_for(trie: Trie, table: Table) -> Walk:
    return Walk(np.full(len(table.names), -1, np.int64), np.empty(len(trie.items), _VISIT))


def scan(table: Table, itemsets: Ids, counts: Ints, values: Ints) -> Iterator[float]:
    """Add up counts and values in one pass over the table, yielding the fraction done."""
    trie, row = trie_of(itemsets), 0
    walk = walk_for(trie, table)
    while row < len(table.rows.weights):
        row = _count(trie, table.rows, row, walk, counts, values)
        yield row / len(table.rows.weights)


def subset_positions(trie: Trie, itemsets: Ids, left_out: int) -> Ints:
    """Where the trie has each itemset without one column, or -1."""
    positions = np.empty(len(itemsets), np.int64)
    _find_subsets(trie, frozen(itemsets), left_out, positions)
    return positions


@routine
def held_by(trie: Trie, rows: Transactions, row: int, walk: Walk) -> tuple[int, int]:
    """The range of `walk.visits` that has the row's leaves. `forget` must follow."""
    start, end = rows.offsets[row], rows.offsets[row + 1]
    places, visits = walk.places, walk.visits
    for at in range(start, end):
        places[rows.items[at]] = at
    visits[0]["node"], visits[0]["after"], visits[0]["value"] = 0, start, 0
    first, last = 0, 1
    for depth in range(trie.depth):
        stop = end - (trie.depth - depth - 1)  # Later items leave too few to reach a leaf.
        top = last
        for index in range(first, last):
            visit = visits[np.uint64(index)]
            low, high = trie.children[visit["node"]], trie.children[visit["node"] + 1]
            if high - low <= 4 * (stop - visit["after"]):
                for child in range(low, high):
                    at = places[np.uint32(trie.items[np.uint64(child)])]
                    if 0 <= at < stop:
                        _step(visit, child, rows, at, visits[np.uint64(top)])
                        top += 1
            else:
                for at in range(visit["after"], stop):
                    child = _child(trie, low, high, rows.items[at])
                    if child >= 0:
                        _step(visit, child, rows, at, visits[np.uint64(top)])
                        top += 1
        first, last = last, top
    return first, last


@inlined
def forget(rows: Transactions, row: int, walk: Walk) -> None:
    for at in range(rows.offsets[row], rows.offsets[row + 1]):
        walk.places[rows.items[at]] = -1


@inlined
def _step(parent: np.void, child: int, rows: Transactions, at: int, visit: np.void) -> None:
    visit["node"], visit["after"] = child, at + 1
    if len(rows.values):
        visit["value"] = parent["value"] + rows.values[np.uint64(at)]


@inlined
def _child(trie: Trie, low: int, high: int, item: int) -> int:
    """Children ascend, so an item stands no further along than its distance from the first."""
    if low == high or item < trie.items[low]:
        return -1
    high = min(high - 1, low + item - trie.items[low])
    if trie.items[high] <= item:
        low = high
    while low < high:
        middle = (low + high) // 2
        if trie.items[np.uint64(middle)] < item:
            low = middle + 1
        else:
            high = middle
    return low if trie.items[low] == item else -1


@kernel
def _count(trie: Trie, rows: Transactions, row: int, walk: Walk, counts: Ints, values: Ints) -> int:
    work = 0
    while row < len(rows.weights) and work < WORK:
        first, last = held_by(trie, rows, row, walk)
        for index in range(first, last):
            visit = walk.visits[np.uint64(index)]
            itemset = np.uint64(visit["node"] - trie.first_leaf)
            counts[itemset] += rows.weights[row]
            if len(rows.values):
                values[itemset] += visit["value"]
        forget(rows, row, walk)
        work += last
        row += 1
    return row


@kernel
def _find_subsets(trie: Trie, itemsets: Ids, left_out: int, positions: Ints) -> None:
    for itemset in range(len(itemsets)):
        node = 0
        for column in range(itemsets.shape[1]):
            if column != left_out and node >= 0:
                item = itemsets[itemset, column]
                node = _child(trie, trie.children[node], trie.children[node + 1], item)
        positions[itemset] = node - trie.first_leaf if node >= 0 else -1
