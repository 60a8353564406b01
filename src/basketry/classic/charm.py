"""CHARM: a search over itemsets and their tidsets, the transactions that hold them.

Zaki and Hsiao, "CHARM: An Efficient Algorithm for Closed Itemset Mining", SDM 2002, after the
technical report of 1999 that CLOSET's section 4 compares with. A tidset is a bit vector here, not
a list of tids or a diffset, and a class keeps only the words in which its prefix has a bit.
"""

from typing import NamedTuple

import numpy as np

from basketry.classic.store import Store, add_unless_subsumed, drain, has_room, new_store
from basketry.classic.table import Table, Transactions, sort_range
from basketry.classic.task import WORK, Task, Trace, bytes_of
from basketry.engine.arrays import Ints
from basketry.engine.native.bits import lowest_bit, popcount, scrambled, top_bits, without_lowest
from basketry.engine.native.jit import inlined, kernel, routine

# A class is the extensions of a prefix of `size` items. Its members are `first:end`, and `next`
# is the first that is yet to be extended. From `words` on it has `width` words that give each
# word's place in a whole tidset, then one tidset for each member.
_CLASS = np.dtype([(name, "i8") for name in ("size", "first", "next", "end", "words", "width")])
_STATE = np.dtype([(name, "i8") for name in ("depth", "members_needed", "words_needed")])
_SLOT = (1 << 32) - 1
_REMOVED = -1


class _Search(NamedTuple):
    """A class's `order` has each member as count << 32 | slot. `items` and tidsets are by slot."""

    classes: np.ndarray
    order: Ints
    items: Ints
    words: Ints
    occupied: Ints
    pair_counts: Ints
    state: np.ndarray


def charm(task: Task) -> Trace:
    table = Table.of(task.rows, task.frequent_items)
    search, store = _single_items(task, table), new_store(table)
    state, root = search.state[0], search.classes[0]
    while state["depth"] >= 0:
        _extend(search, store, table.rows, task.query.min_count)
        store = drain(store, task, table, bytes_of(search))
        held = bytes_of(search) + bytes_of(store)
        search = search._replace(
            order=task.grown(search.order, state["members_needed"], held, "tidsets"),
            items=task.grown(search.items, state["members_needed"], held, "tidsets"),
            words=task.grown(search.words, state["words_needed"], held, "tidsets"),
        )
        task.tick((root["next"] + 1) / (root["end"] + 1))
    return Trace()


def _single_items(task: Task, table: Table) -> _Search:
    """The class of the empty prefix, in ascending order of count."""
    n_items, width = len(table.names), task.rows.n_baskets // 64 + 1
    task.need(8 * (n_items + 1) * width, f"the tidsets of {n_items:,} items")
    words = np.zeros((n_items + 1) * width, np.int64)
    words[:width] = np.arange(width)
    _set_bits(table.rows, width, words)
    classes = np.zeros(table.longest + 2, _CLASS)
    classes[0]["end"], classes[0]["width"] = n_items, width
    items = np.arange(n_items)
    order = np.sort(task.rows.item_counts[table.names] << 32 | items)
    scratch = np.empty(width, np.int64), np.empty(n_items, np.int64)
    return _Search(classes, order, items, words, *scratch, np.zeros(1, _STATE))


@kernel
def _set_bits(rows: Transactions, width: int, words: Ints) -> None:
    for row in range(len(rows.weights)):
        bit = 1 << (row & 63)
        for at in range(rows.offsets[row], rows.offsets[row + 1]):
            words[(np.int64(rows.items[at]) + 1) * width + (row >> 6)] |= bit


@kernel
def _extend(search: _Search, store: Store, rows: Transactions, min_count: int) -> None:
    """CHARM-EXTEND: combine each member Xi with the later ones, which gives the class of Xi."""
    state, work = search.state[0], 0
    while state["depth"] >= 0 and work < WORK and has_room(store):
        parent, child = search.classes[state["depth"]], search.classes[state["depth"] + 1]
        if parent["next"] == parent["end"]:
            state["depth"] -= 1
            continue
        member = search.order[parent["next"]]
        if member == _REMOVED:
            parent["next"] += 1
            continue
        count, later = member >> 32, parent["end"] - parent["next"] - 1
        child["first"] = child["next"] = child["end"] = parent["end"]
        child["words"] = _tidset(parent, parent["end"] - parent["first"])
        state["members_needed"] = parent["end"] + later
        state["words_needed"] = child["words"] + (later + 1) * min(parent["width"], count)
        if state["members_needed"] > len(search.order) or state["words_needed"] > len(search.words):
            return
        parent["next"] += 1
        store.prefix[parent["size"]] = search.items[parent["first"] + (member & _SLOT)]
        child["size"] = parent["size"] + 1
        own = _tidset(parent, member & _SLOT)
        key = _narrow(search, parent, own, child)
        if state["depth"] == 0:
            work += _count_pairs(search, rows, own, parent["width"])
        for other in range(parent["next"], parent["end"]):
            if search.order[other] != _REMOVED:
                item = search.items[parent["first"] + (search.order[other] & _SLOT)]
                if state["depth"] > 0 or search.pair_counts[item] >= min_count:
                    _combine(search, store, own, count, other, min_count)
                    work += child["width"]
        add_unless_subsumed(store, child["size"], count, key)
        sort_range(search.order, child["first"], child["end"])
        state["depth"] += 1
        work += later + parent["width"]


@routine
def _combine(
    search: _Search, store: Store, own: int, own_count: int, other: int, min_count: int
) -> None:
    """CHARM-PROPERTY. Members ascend by count, so t(Xj) is never inside t(Xi) (property 3)."""
    depth, words = search.state[0]["depth"], search.words
    parent, child = search.classes[depth], search.classes[depth + 1]
    member, slot = search.order[other], child["end"] - child["first"]
    theirs, joint = _tidset(parent, member & _SLOT), _tidset(child, slot)
    count = 0
    for at in range(child["width"]):
        place = search.occupied[at]
        word = words[np.uint64(own + place)] & words[np.uint64(theirs + place)]
        words[np.uint64(joint + at)] = word
        count += popcount(word)
    item = search.items[parent["first"] + (member & _SLOT)]
    if count == own_count:
        # Properties 1 and 2: t(Xi) is inside t(Xj), so Xj belongs to every itemset with Xi.
        store.prefix[child["size"]] = item
        child["size"] += 1
        if count == member >> 32:
            search.order[other] = _REMOVED
    elif count >= min_count:
        # Property 4: the tidsets differ, and the union is a new member of the class of Xi.
        search.order[child["end"]] = count << 32 | slot
        search.items[child["end"]] = item
        child["end"] += 1


@inlined
def _tidset(of_class: np.void, slot: int) -> int:
    return of_class["words"] + (slot + 1) * of_class["width"]


@routine
def _narrow(search: _Search, parent: np.void, own: int, child: np.void) -> int:
    """Give the child the words in which a tidset has a bit, and return the tidset's hash."""
    words, width, key = search.words, 0, 0
    for at in range(parent["width"]):
        word, place = words[own + at], words[parent["words"] + at]
        if word:
            search.occupied[width] = at
            words[child["words"] + width] = place
            width += 1
            key += top_bits(scrambled(word ^ top_bits(word, 32) ^ scrambled(place)), 32)
    child["width"] = width
    return key


@routine
def _count_pairs(search: _Search, rows: Transactions, own: int, width: int) -> int:
    """Most pairs are infrequent, and counting them in the rows saves their intersections."""
    for item in range(len(search.pair_counts)):
        search.pair_counts[item] = 0
    work = 0
    for place in range(width):
        word = search.words[own + place]
        while word:
            row = 64 * place + lowest_bit(word)
            word = without_lowest(word)
            for at in range(rows.offsets[row], rows.offsets[row + 1]):
                search.pair_counts[np.uint32(rows.items[np.uint64(at)])] += 1
            work += rows.offsets[row + 1] - rows.offsets[row]
    return work
