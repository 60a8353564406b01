"""Reports the results of a node: its prefix, with any subset of its free items.

A free item is in every row, so it changes no count, and it adds a known worth to the value.
"""

from basketry.engine.native.bits import first_bits, popcount
from basketry.engine.native.jit import inlined, routine
from basketry.engine.native.lanes import load
from basketry.engine.native.small_sorts import sort_keys
from basketry.engine.state import GOING, HUGE_FAMILY, OUTPUT_FULL, Node, Walk, needed

# Larger families are counted in Python, whose integers do not overflow.
_MOST_FREE_TO_COUNT = 40


@inlined
def report(w: Walk, node: Node) -> int:
    """Report the prefix itself, and begin to list the rest of its family."""
    if not w.by_value:
        w.value = w.count
    w.n_picked = 0
    w.family_size, w.family_free = node.size, node.n_free
    status = _report_picked(w)
    if node.n_free and node.size < w.max_size:
        if not (w.is_storing or w.by_value):
            return _count_subsets(w, node.n_free, node.size)
        _begin_listing(w)
    return status


@inlined
def count_branches(w: Walk, node: Node) -> bool:
    """Count a node's branches as results, with their families, unless that needs a closer look."""
    n_free = 0 if w.by_value else node.n_free
    largest = node.size + node.n_keys + n_free
    if w.is_storing or node.size + 1 < w.min_size or largest > w.max_size:
        return False
    if n_free > _MOST_FREE_TO_COUNT:
        return False
    w.n_found += node.n_branches << n_free
    return True


@routine
def _begin_listing(w: Walk) -> None:
    """Put the richest free items first, and sum what each tail of them can add or take."""
    n, free, worths = w.family_free, w.free, w.worths
    for at in range(n):
        item, worth, place = free[at], worths[at] if w.by_value else 0, at
        while place > 0 and worths[place - 1] < worth:
            free[place], worths[place] = free[place - 1], worths[place - 1]
            place -= 1
        free[place], worths[place] = item, worth
    w.gains[n] = w.drags[n] = 0
    for at in range(n - 1, -1, -1):
        w.gains[at] = w.gains[at + 1] + max(0, worths[at])
        w.drags[at] = w.drags[at + 1] + min(0, worths[at])
    w.is_listing, w.next_pick = 1, 0


@routine
def go_on_listing(w: Walk) -> int:
    """Visit the subsets of the free items depth first, until they or the budget run out."""
    n, status = w.family_free, GOING
    while status == GOING and w.budget > 0:
        w.budget -= 1
        pick, size = w.next_pick, w.family_size + w.n_picked
        room = min(n - pick, w.max_size - size)
        if (
            room > 0
            and size + room >= w.min_size
            and w.value + w.gains[pick] - w.gains[pick + room] >= needed(w, size + 1)
        ):
            if not w.is_storing and w.value + w.drags[pick] >= w.floor:
                w.next_pick = n
                status = _count_subsets(w, n - pick, size)
            else:
                w.picked[w.n_picked], w.prefix[size] = pick, w.free[pick]
                w.n_picked += 1
                w.value += w.worths[pick]
                w.next_pick += 1
                status = _report_picked(w)
        elif w.n_picked:
            w.n_picked -= 1
            w.value -= w.worths[w.picked[w.n_picked]]
            w.next_pick = w.picked[w.n_picked] + 1
        else:
            w.is_listing = 0
            break
    return status


@inlined
def _report_picked(w: Walk) -> int:
    size = w.family_size + w.n_picked
    if size < w.min_size or w.value < needed(w, size):
        return GOING
    if w.is_storing:
        return _store(w, size)
    w.n_found += 1
    return GOING


@routine
def _store(w: Walk, size: int) -> int:
    start = w.out_offsets[w.n_found]
    items, target = w.prefix, w.out_items + start
    if size <= 32:
        # An item's place is the number of smaller ones.
        lanes, inside = load(items, 32), first_bits(size)
        for at in range(size):
            target[popcount((lanes < items[at]) & inside)] = items[at]
    else:
        for at in range(size):
            w.keys[at] = items[at] << 32
        sort_keys(w.keys, size, w.spare, w.table)
        for at in range(size):
            target[at] = w.spare[at] >> 32
    w.out_counts[w.n_found], w.out_values[w.n_found] = w.count, w.value
    w.n_found += 1
    w.out_offsets[w.n_found] = start + size
    w.budget -= 1 + (size >> 3)
    return OUTPUT_FULL if w.n_found == w.max_found or start + size > w.max_items else GOING


@inlined
def _count_subsets(w: Walk, n: int, size: int) -> int:
    """Count the ways to add at least one of n items to a set of this size."""
    if n > _MOST_FREE_TO_COUNT:
        w.huge_free, w.huge_size = n, size
        return HUGE_FAMILY
    if size + 1 >= w.min_size and size + n <= w.max_size:
        w.n_found += (1 << n) - 1
        return GOING
    ways = 1
    for added in range(1, min(n, w.max_size - size) + 1):
        ways = ways * (n + 1 - added) // added
        w.n_found += ways if size + added >= w.min_size else 0
    return GOING
