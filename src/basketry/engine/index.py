"""A hash table from an itemset to its position in a `Sets`."""

from typing import NamedTuple

import numpy as np

from basketry.engine.arrays import Ids, Ints, Sets, frozen
from basketry.engine.native.bits import bit_length, scrambled, top_bits
from basketry.engine.native.jit import inlined, kernel

SETS_PER_CALL = 1 << 17
_POSITION = 2**32 - 1


class SetIndex(NamedTuple):
    """A slot is 0, or holds 32 bits of a set's hash above its position plus 1."""

    offsets: Ints
    items: Ids
    slots: Ints


def empty_index(sets: Sets) -> SetIndex:
    """An index with room for the sets, which `enter` adds one by one."""
    slots = np.zeros(2 << len(sets).bit_length(), np.int64)
    return SetIndex(frozen(sets.offsets), frozen(sets.items), slots)


def index_of(sets: Sets) -> SetIndex:
    """Of equal sets, it knows the first."""
    index = empty_index(sets)
    for first in range(0, len(sets), SETS_PER_CALL):
        _enter_all(index, first, min(first + SETS_PER_CALL, len(sets)))
    return index


def positions(index: SetIndex, sets: Sets) -> Ints:
    """Where each set stands in the index, or -1."""
    found, offsets, items = np.empty(len(sets), np.int64), frozen(sets.offsets), frozen(sets.items)
    for first in range(0, len(sets), SETS_PER_CALL):
        _locate_all(index, offsets[first:], items, found[first : first + SETS_PER_CALL])
    return found


@inlined
def locate(index: SetIndex, items: Ids, size: int) -> int:
    """The position of the ascending ids `items[:size]`, or -1."""
    slot = _slot_for(index, items, size, _hash(items, size))
    return (index.slots[np.uint64(slot)] & _POSITION) - 1


@inlined
def enter(index: SetIndex, position: int) -> int:
    """Add one of the index's own sets, unless an equal one is there. Give where that one stands."""
    start = index.offsets[position]
    items, size = index.items[start:], index.offsets[position + 1] - start
    hashed = _hash(items, size)
    slot = _slot_for(index, items, size, hashed)
    if index.slots[slot] == 0:
        index.slots[slot] = ((hashed << 24) & ~_POSITION) | (position + 1)
    return (index.slots[slot] & _POSITION) - 1


@inlined
def _hash(items: Ids, size: int) -> int:
    hashed = 0
    for at in range(size):
        hashed = scrambled(hashed ^ top_bits(hashed, 29) ^ (items[np.uint64(at)] + 1))
    return hashed


@inlined
def _slot_for(index: SetIndex, items: Ids, size: int, hashed: int) -> int:
    """The slot that holds the set, or the empty one where it belongs."""
    offsets, known, slots = index
    slot = top_bits(hashed, bit_length(len(slots) - 1))
    while entry := slots[np.uint64(slot)]:
        if (entry ^ (hashed << 24)) >> 32 == 0:
            start = offsets[np.uint64((entry & _POSITION) - 1)]
            same = offsets[np.uint64(entry & _POSITION)] - start == size
            for at in range(size if same else 0):
                same &= known[np.uint64(start + at)] == items[np.uint64(at)]
            if same:
                break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _enter_all(index: SetIndex, first: int, last: int) -> None:
    for position in range(first, last):
        enter(index, position)


@kernel
def _locate_all(index: SetIndex, offsets: Ints, items: Ids, found: Ints) -> None:
    for row in range(len(found)):
        found[row] = locate(index, items[offsets[row] :], offsets[row + 1] - offsets[row])
