"""A hash table from an itemset to its position in a `Sets`.

Each item has a scrambled number, and a set has the sum of its items' numbers. So a subset's sum is
one subtraction away, whatever its size. No two different sets of the table share a sum.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from basketry.engine.arrays import Ids, Ints, Sets, frozen
from basketry.engine.native.bits import scrambled, top_bits
from basketry.engine.native.jit import inlined, kernel

# A kernel takes so many sets at a time, so that Ctrl-C is heard.
SETS_PER_CALL = 1 << 17
_NONE = -1


class SetIndex(NamedTuple):
    """`slots` holds the sets' positions. Sums wrap around at 64 bits."""

    offsets: Ints
    items: Ids
    sums: Ints
    slots: Ids
    seed: int


def index_of(sets: Sets) -> SetIndex:
    """Of equal sets, the first is found."""
    firsts = range(0, len(sets), SETS_PER_CALL)
    return next(index for index in empty_indexes(sets) if all(_fill(index, at) for at in firsts))


def empty_indexes(sets: Sets) -> Iterator[SetIndex]:
    """An index with room for the sets, and others with other numbers in case `enter` fails."""
    offsets, items = frozen(sets.offsets), frozen(sets.items)
    for seed in count(1):
        slots = np.full(4 << len(sets).bit_length(), _NONE, np.int32)
        yield SetIndex(offsets, items, np.empty(len(sets), np.int64), slots, seed << 32)


def positions(index: SetIndex, sets: Sets) -> Ints:
    """Where each set stands in the index, or -1."""
    found, offsets, items = np.empty(len(sets), np.int64), frozen(sets.offsets), frozen(sets.items)
    for first in range(0, len(sets), SETS_PER_CALL):
        _locate_all(index, offsets[first:], items, found[first : first + SETS_PER_CALL])
    return found


@inlined
def number_of(index: SetIndex, item: int) -> int:
    number = scrambled(index.seed + item)
    number = scrambled(number ^ top_bits(number, 32))
    return number ^ top_bits(number, 32)


@inlined
def _slot(index: SetIndex, total: int) -> int:
    """The slot that has this sum, or the free one where it belongs."""
    slot = total & (len(index.slots) - 1)
    while True:
        position = index.slots[np.uint64(slot)]
        if position == _NONE or index.sums[np.uint32(position)] == total:
            return slot
        slot = (slot + 1) & (len(index.slots) - 1)


@inlined
def with_sum(index: SetIndex, total: int) -> int:
    """The position of the set with this sum, or -1. A set that is there is found exactly."""
    return index.slots[np.uint64(_slot(index, total))]


@inlined
def _sum(index: SetIndex, items: Ids, size: int) -> int:
    total = 0
    for at in range(size):
        total += number_of(index, items[np.uint64(at)])
    return total


@inlined
def _is_at(index: SetIndex, position: int, items: Ids, size: int) -> bool:
    start = index.offsets[np.uint64(position)]
    same = index.offsets[np.uint64(position + 1)] - start == size
    for at in range(size if same else 0):
        same &= index.items[np.uint64(start + at)] == items[np.uint64(at)]
    return same


@inlined
def locate(index: SetIndex, items: Ids, size: int) -> int:
    """The position of the ascending ids `items[:size]`, or -1."""
    position = with_sum(index, _sum(index, items, size))
    return position if position != _NONE and _is_at(index, position, items, size) else _NONE


@inlined
def enter(index: SetIndex, position: int) -> int:
    """Add one of the index's own sets, and give the position of the first that equals it. That
    is -1 if a different set has the same sum."""
    start = index.offsets[position]
    items, size = index.items[start:], index.offsets[position + 1] - start
    index.sums[position] = total = _sum(index, items, size)
    slot = _slot(index, total)
    if index.slots[slot] == _NONE:
        index.slots[slot] = position
        return position
    return index.slots[slot] if _is_at(index, index.slots[slot], items, size) else _NONE


@kernel
def _fill(index: SetIndex, first: int) -> bool:
    is_sound = True
    for position in range(first, min(first + SETS_PER_CALL, len(index.sums))):
        is_sound &= enter(index, position) != _NONE
    return is_sound


@kernel
def _locate_all(index: SetIndex, offsets: Ints, items: Ids, found: Ints) -> None:
    for row in range(len(found)):
        found[row] = locate(index, items[offsets[row] :], offsets[row + 1] - offsets[row])
