"""Reports the results of a node: its prefix, with any subset of its free items.

A free item is in every row, so it changes no count, and it adds a known worth to the value.
"""

from basketry.engine.native.jit import inlined, routine
from basketry.engine.native.lanes import filled, load, store, where
from basketry.engine.native.small_sorts import sort_keys
from basketry.engine.state import GOING, HUGE_FAMILY, OUTPUT_FULL, Node, Walk, needed

# Larger families are counted in Python, whose integers do not overflow.
_MOST_FREE_TO_COUNT = 40
# Past any limit, and small enough to multiply by a size.
_PLENTY = 1 << 26


@inlined
def report(w: Walk, node: Node) -> int:
    """Report the prefix itself, and begin to list the rest of its family."""
    if not w.by_value:
        w.value = w.count
    w.n_picked = 0
    w.family_size, w.family_free = node.size, node.n_free
    status = _report_picked(w)
    if not w.forbids and node.n_free and node.size < w.max_size:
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
    _count(w, node.n_branches << n_free, node.size + 1)
    return True


@routine
def _begin_listing(w: Walk) -> None:
    """Put the richest free items first, and sum what each tail of them can add or take."""
    n, worths = w.family_free, w.worths
    for at in range(n):
        w.choices[at], worths[at] = w.free[at], worths[at] if w.by_value else 0
    if w.by_value or w.top:
        _sort_free(w, n)
    w.gains[n] = w.drags[n] = w.ties[n] = 0
    for at in range(n - 1, -1, -1):
        w.gains[at] = w.gains[at + 1] + max(0, worths[at])
        w.drags[at] = w.drags[at + 1] + min(0, worths[at])
        w.ties[at] = 0
    w.fewest_picks, w.most_picks = w.min_size - w.family_size, w.max_size - w.family_size
    w.counts_ties = w.top > 0 and worths[0] == worths[n - 1]
    if w.counts_ties and worths[0] <= 0:
        # Smaller subsets rank first, and there may be enough of them.
        ways, n_results, picks = 1, 0, 0
        while picks < min(n, w.most_picks) and n_results < w.top:
            picks += 1
            ways = min(ways * (n + 1 - picks) // picks, _PLENTY)
            n_results += ways if picks >= w.fewest_picks else 0
        w.most_picks = picks
    w.is_listing, w.next_pick = 1, 0
    w.budget -= n


@inlined
def _sort_free(w: Walk, n: int) -> None:
    """Shell's sort, by worth and then by id."""
    free, worths, gap = w.choices, w.worths, n
    while gap > 1:
        gap = (gap + 1) // 3 if gap > 8 else 1
        for at in range(gap, n):
            item, worth, place = free[at], worths[at], at
            while place >= gap:
                other = worths[place - gap]
                if other > worth or (other == worth and free[place - gap] < item):
                    break
                free[place], worths[place] = free[place - gap], other
                place -= gap
            free[place], worths[place] = item, worth


@routine
def go_on_listing(w: Walk) -> int:
    """Visit the subsets of the free items depth first, until they or the budget run out."""
    n, status = w.family_free, GOING
    while status == GOING and w.budget > 0:
        w.budget -= 1
        pick, size = w.next_pick, w.family_size + w.n_picked
        room = min(n - pick, w.most_picks - w.n_picked)
        if (
            room > 0
            and w.n_picked + room >= w.fewest_picks
            and w.value + w.gains[pick] - w.gains[pick + room] >= needed(w, size + 1)
        ):
            if not w.is_storing and w.value + w.drags[pick] >= w.floor:
                w.next_pick = n
                status = _count_subsets(w, n - pick, size)
            else:
                w.picked[w.n_picked], w.prefix[size] = pick, w.choices[pick]
                w.n_picked += 1
                w.value += w.worths[pick]
                w.next_pick += 1
                if w.n_picked >= w.fewest_picks:
                    status = _report_picked(w)
                    if w.counts_ties:
                        _count_tie(w)
        elif w.n_picked:
            w.n_picked -= 1
            w.value -= w.worths[w.picked[w.n_picked]]
            w.next_pick = w.picked[w.n_picked] + 1
        else:
            w.is_listing = 0
            break
    return status


@inlined
def _count_tie(w: Walk) -> None:
    """Subsets of one size come in the order of their ids. After `top` of them, neither the rest
    nor any that rank below that size are wanted."""
    w.ties[w.n_picked] += 1
    if w.ties[w.n_picked] == w.top:
        if w.worths[0] > 0:
            w.fewest_picks = w.n_picked + 1
        else:
            w.most_picks = w.n_picked - 1


@inlined
def _report_picked(w: Walk) -> int:
    size = w.family_size + w.n_picked
    if size < w.min_size or w.value < needed(w, size):
        return GOING
    if w.is_storing:
        return _store(w, size)
    _count(w, 1, size)
    return GOING


@inlined
def _count(w: Walk, n_results: int, least_size: int) -> None:
    w.n_found += n_results
    w.n_items += min(n_results, _PLENTY) * least_size


@routine
def _store(w: Walk, size: int) -> int:
    start = w.out_offsets[w.n_found]
    items, target = w.prefix, w.out_items + start
    if size <= 32:
        # An item's place is the number of smaller ones. Storing to each place as soon as it is
        # counted can take several times as long.
        lanes, places = load(items, 32), filled(0, 32, 32)
        for at in range(size):
            places += where(filled(items[at], 32, 32) < lanes, filled(1, 32, 32))
        # Tallies last only within a step, so their room is free.
        store(w.word_tallies, places)
        for at in range(size):
            target[w.word_tallies[at]] = items[at]
    else:
        for at in range(size):
            w.unsorted_items[at] = items[at] << 32
        sort_keys(w.unsorted_items, size, w.sorted_items, w.digit_table)
        for at in range(size):
            target[at] = w.sorted_items[at] >> 32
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
        _count(w, (1 << n) - 1, size + 1)
        return GOING
    ways = 1
    for added in range(1, min(n, w.max_size - size) + 1):
        ways = ways * (n + 1 - added) // added
        _count(w, ways if size + added >= w.min_size else 0, size + added)
    return GOING
