"""A prefix tree of itemsets, for finding those that lie inside a given set."""

from typing import NamedTuple

import numpy as np

from basketry.association.arrays import owners, sets_from_pairs
from basketry.engine.arrays import Ids, Ints, Sets, offsets_of
from basketry.engine.native.jit import inlined


class Trie(NamedTuple):
    """Node 0 is the empty set. The children of node n are the nodes from `children[n]` to before
    `children[n + 1]`, in ascending order of the item that each one adds."""

    children: Ints
    items: Ids


def rarest_first(sets: Sets, n_items: int) -> tuple[Sets, Ids]:
    """The sets with new ids that rise with an item's use among them, and each item's new id.

    A rare item near the root ends a hopeless descent early.
    """
    ranks = np.empty(n_items, np.int32)
    ranks[np.argsort(np.bincount(sets.items, minlength=n_items), kind="stable")] = range(n_items)
    return sets_from_pairs(owners(sets), ranks[sets.items], len(sets)), ranks


def trie_of(sets: Sets) -> tuple[Trie, Ints]:
    """The tree, numbered level by level, and the node at which each set ends."""
    ends, sizes = np.zeros(len(sets), np.int64), sets.sizes
    levels, n_nodes, depth = [np.empty(0, np.int64)], 1, 0
    longer = np.flatnonzero(sizes)
    while len(longer):
        steps = ends[longer] << 32 | sets.items[sets.offsets[longer] + depth]
        distinct, which = np.unique(steps, return_inverse=True)
        ends[longer] = n_nodes + which
        levels.append(distinct)
        n_nodes += len(distinct)
        depth += 1
        longer = longer[sizes[longer] > depth]
    steps = np.concatenate(levels)
    children = 1 + offsets_of(np.bincount(steps >> 32, minlength=n_nodes))
    return Trie(children, np.append(-1, steps).astype(np.int32)), ends


@inlined
def next_child(trie: Trie, node: int, items: Ids, at: int) -> tuple[int, int]:
    """The first of the ascending `items`, from `at` on, that leads to a child: its place and the
    child. Where there is none, the place is `len(items)`."""
    low, end = trie.children[node], trie.children[node + 1]
    while at < len(items) and low < end:
        item, high = items[at], end
        if trie.items[low] < item:
            while low < high:
                middle = (low + high) >> 1
                low, high = (middle + 1, high) if trie.items[middle] < item else (low, middle)
        elif trie.items[low] == item:
            return at, low
        else:
            at += 1
    return len(items), 0
