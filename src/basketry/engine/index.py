"""A hash table from an itemset to its position in a `Sets`."""

from typing import NamedTuple

import numpy as np

from basketry.engine.arrays import Ids, Ints, Sets, frozen
from basketry.engine.native.bits import bit_length, scrambled, top_bits
from basketry.engine.native.jit import inlined, kernel

_POSITION = 2**32 - 1


class SetIndex(NamedTuple):
    """A slot is 0, or holds 32 bits of a set's hash above its position plus 1."""

    offsets: Ints
    items: Ids
    slots: Ints


def index_of(sets: Sets) -> SetIndex:
    slots = np.zeros(4 << len(sets).bit_length(), np.int64)
    index = SetIndex(frozen(sets.offsets), frozen(sets.items), slots)
    _fill(index)
    return index


def positions(index: SetIndex, sets: Sets) -> Ints:
    """Where each set stands in the index, or -1."""
    found = np.empty(len(sets), np.int64)
    _locate_all(index, frozen(sets.offsets), frozen(sets.items), found)
    return found


@inlined
def _hash(items: Ids, size: int) -> int:
    hashed = 0
    for at in range(size):
        hashed = scrambled(hashed ^ top_bits(hashed, 29) ^ (items[np.uint64(at)] + 1))
    return hashed


@inlined
def locate(index: SetIndex, items: Ids, size: int) -> int:
    """The position of the ascending ids `items[:size]`, or -1."""
    offsets, known, slots = index
    hashed = _hash(items, size)
    slot = top_bits(hashed, bit_length(len(slots) - 1))
    while True:
        entry = slots[np.uint64(slot)]
        if entry == 0:
            return -1
        if (entry ^ (hashed << 24)) >> 32 == 0:
            position = (entry & _POSITION) - 1
            start = offsets[np.uint64(position)]
            same = offsets[np.uint64(position + 1)] - start == size
            for at in range(size if same else 0):
                same &= known[np.uint64(start + at)] == items[np.uint64(at)]
            if same:
                return position
        slot = (slot + 1) & (len(slots) - 1)


@kernel
def _fill(index: SetIndex) -> None:
    offsets, items, slots = index
    for position in range(len(offsets) - 1):
        hashed = _hash(items[offsets[position] :], offsets[position + 1] - offsets[position])
        slot = top_bits(hashed, bit_length(len(slots) - 1))
        while slots[slot]:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = ((hashed << 24) & ~_POSITION) | (position + 1)


@kernel
def _locate_all(index: SetIndex, offsets: Ints, items: Ids, found: Ints) -> None:
    for row in range(len(found)):
        found[row] = locate(index, items[offsets[row] :], offsets[row + 1] - offsets[row])
