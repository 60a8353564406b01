"""The closed itemsets found so far, which CLOSET and CHARM search for one that subsumes.

An itemset is subsumed by a superset with the same count. The two are then in the same
transactions, so a hash of those transactions, the `key`, leads straight to it. This is CHARM's
idea. CLOSET's paper leaves the search open.
"""

from typing import NamedTuple

import numpy as np

from basketry.classic.table import Table, sort_range
from basketry.classic.task import Task, bytes_of
from basketry.engine.arrays import Flags, Found, Ids, Ints, Sets
from basketry.engine.native.jit import inlined, kernel, routine

_ENTRY = np.dtype([("start", "i8"), ("end", "i8"), ("count", "i8"), ("key", "i8"), ("next", "i8")])
_SIZES = np.dtype([("sets", "i8"), ("items", "i8"), ("handed_in", "i8")])
_FIRST_ROOM = 256


class Store(NamedTuple):
    """`prefix` holds the itemset on hand. `buckets` are chains of entries, by key."""

    entries: np.ndarray
    items: Ids
    buckets: Ints
    sizes: np.ndarray
    prefix: Ids
    marks: Flags


def new_store(table: Table) -> Store:
    longest = table.longest
    return Store(
        np.empty(_FIRST_ROOM, _ENTRY),
        np.empty(_FIRST_ROOM + longest, np.int32),
        np.full(_FIRST_ROOM, -1, np.int64),
        np.zeros(1, _SIZES),
        np.empty(longest + 1, np.int32),
        np.zeros(len(table.names), np.bool_),
    )


def drain(store: Store, task: Task, table: Table, held: int) -> Store:
    """Hand in the new itemsets, and give the store room for more."""
    sizes = store.sizes[0]
    new = store.entries[sizes["handed_in"] : sizes["sets"]]
    if len(new):
        start = new[0]["start"]
        items = table.names[store.items[start : sizes["items"]]]
        task.hand_in(Found(Sets(np.append(start, new["end"]) - start, items), new["count"].copy()))
        sizes["handed_in"] = sizes["sets"]
    held, purpose = held + bytes_of(store), "the closed itemsets that it has found"
    store = store._replace(
        entries=task.grown(store.entries, sizes["sets"] + 1, held, purpose),
        items=task.grown(store.items, sizes["items"] + len(store.prefix), held, purpose),
    )
    if len(store.buckets) < len(store.entries):
        store = store._replace(buckets=np.full(len(store.entries), -1, np.int64))
        _link_all(store)
    return store


@inlined
def has_room(store: Store) -> bool:
    """Whether one more itemset fits."""
    sizes = store.sizes[0]
    fits = sizes["items"] + len(store.prefix) <= len(store.items)
    return fits and sizes["sets"] < len(store.entries)


@routine
def is_subsumed(store: Store, size: int, count: int, key: int) -> bool:
    """Whether a stored itemset with this count has all of `prefix[:size]` (CLOSET, Lemma 2.1)."""
    position = store.buckets[key & (len(store.buckets) - 1)]
    while position >= 0:
        entry = store.entries[position]
        if entry["key"] == key and entry["count"] == count:
            shared = 0
            for at in range(size):
                store.marks[store.prefix[at]] = True
            for at in range(entry["start"], entry["end"]):
                shared += store.marks[store.items[at]]
            for at in range(size):
                store.marks[store.prefix[at]] = False
            if shared == size:
                return True
        position = entry["next"]
    return False


@routine
def add_unless_subsumed(store: Store, size: int, count: int, key: int) -> bool:
    if is_subsumed(store, size, count, key):
        return False
    sizes = store.sizes[0]
    entry, start = store.entries[sizes["sets"]], sizes["items"]
    for at in range(size):
        store.items[start + at] = store.prefix[at]
    sort_range(store.items, start, start + size)
    entry["start"], entry["end"], entry["count"], entry["key"] = start, start + size, count, key
    _link(store, sizes["sets"])
    sizes["sets"] += 1
    sizes["items"] += size
    return True


@inlined
def _link(store: Store, position: int) -> None:
    bucket = store.entries[position]["key"] & (len(store.buckets) - 1)
    store.entries[position]["next"] = store.buckets[bucket]
    store.buckets[bucket] = position


@kernel
def _link_all(store: Store) -> None:
    for position in range(store.sizes[0]["sets"]):
        _link(store, position)
