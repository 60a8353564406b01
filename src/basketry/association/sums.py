"""An index that finds a subset of a known itemset in constant time, whatever its size.

Each item has a random number, and a set has the sum of its items' numbers, so taking an item out
is one subtraction. No two sets of the table share a sum, so a set that is there is found exactly.
"""

from typing import NamedTuple

import numpy as np

from basketry.association.arrays import Lists, members
from basketry.engine.arrays import Ids, Ints, Sets
from basketry.engine.native.jit import inlined, kernel

_NONE = -1
_ATTEMPTS = 4


class Sums(NamedTuple):
    """`slots` is a hash table of the sets' positions. Sums wrap around at 64 bits."""

    of_items: Ints
    of_sets: Ints
    slots: Ids


def sums_of(sets: Sets, n_items: int) -> Sums:
    """The index of distinct sets."""
    for seed in range(_ATTEMPTS):
        slots = np.full(4 << len(sets).bit_length(), _NONE, np.int32)
        sums = Sums(_item_numbers(seed, n_items), np.empty(len(sets), np.int64), slots)
        if _fill(sums, Lists.of(sets)):
            return sums
    raise ValueError("The table holds an itemset twice.")


def _item_numbers(seed: int, n_items: int) -> Ints:
    return np.random.PCG64(seed).random_raw(n_items).view(np.int64)


@inlined
def _slot(sums: Sums, total: int) -> int:
    """The slot that has this sum, or the free one where it belongs."""
    slot = total & (len(sums.slots) - 1)
    while True:
        position = sums.slots[np.uint64(slot)]
        if position == _NONE or sums.of_sets[np.uint32(position)] == total:
            return slot
        slot = (slot + 1) & (len(sums.slots) - 1)


@inlined
def find(sums: Sums, total: int) -> int:
    """The position of the set with this sum, or -1."""
    return sums.slots[np.uint64(_slot(sums, total))]


@kernel
def _fill(sums: Sums, sets: Lists) -> bool:
    """Say whether all the sums differ."""
    for position in range(len(sums.of_sets)):
        total = 0
        for item in members(sets, position):
            total += sums.of_items[np.uint32(item)]
        slot = _slot(sums, total)
        if sums.slots[slot] != _NONE:
            return False
        sums.of_sets[position], sums.slots[slot] = total, position
    return True
