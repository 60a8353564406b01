"""From closed itemsets back to all frequent ones, without the baskets.

An itemset that is not closed has the greatest count among its supersets of one more item. So
each size follows from the size above it, and the work grows with the answer alone.
"""

import numpy as np

from basketry.engine.arrays import Found, Ids, Ints, Sets, frozen
from basketry.engine.native.jit import kernel
from basketry.errors import TooManyResults

_SETS_PER_CALL = 1 << 17


def subsets(closed: Found, max_results: int) -> Found:
    """Every subset of the closed itemsets with its count, in no order."""
    sizes = closed.sets.sizes
    largest = int(sizes.max(initial=0))
    if 2**largest - 1 > max_results:
        raise TooManyResults.past(max_results)
    n_items = int(closed.sets.items.max(initial=0)) + 1
    keys = np.random.default_rng(0).integers(0, 2**64, n_items, np.uint64)
    levels, room = [Found.nothing(with_values=False)], max_results
    for size in range(largest, 0, -1):
        own = closed.take(np.flatnonzero(sizes == size))
        levels.append(_level(size, own, levels[-1], keys, room))
        room -= len(levels[-1])
        if room < 0:
            raise TooManyResults.past(max_results)
    return Found.join(levels)


def _level(size: int, closed: Found, above: Found, keys: np.ndarray, room: int) -> Found:
    """The itemsets of one size, or `room` + 1 of them if there are more."""
    capacity = min(len(closed) + len(above) * (size + 1), room + 1)
    items, counts = np.empty((capacity, size), np.int32), np.empty(capacity, np.int64)
    slots = np.zeros(1 << (2 * capacity).bit_length(), np.int64)
    filled = 0
    for source, width in (closed, size), (above, size + 1):
        sets = source.sets.items.reshape(-1, width)
        for first in range(0, len(source), _SETS_PER_CALL):
            part = slice(first, first + _SETS_PER_CALL)
            given = frozen(sets[part]), frozen(source.counts[part])
            filled = _add(*given, keys, slots, items, counts, filled)
    offsets = np.arange(filled + 1) * size
    return Found(Sets(offsets, items[:filled].ravel().copy()), counts[:filled].copy())


@kernel
def _add(
    sets: Ids, set_counts: Ints, keys: np.ndarray, slots: Ints, items: Ids, counts: Ints, n: int
) -> int:
    """Enter the sets or, where they are one item too long, their subsets, after the `n` there.

    A slot holds 1 + a position in `items`, or 0.
    """
    size, last_slot = items.shape[1], np.uint64(len(slots) - 1)
    too_long = sets.shape[1] > size
    for row in range(len(sets)):
        key = np.uint64(0)
        for item in sets[row]:
            key ^= keys[item]
        for left_out in range(0 if too_long else size, size + 1):
            if n == len(counts):
                return n
            for at in range(size):
                items[n, at] = sets[row, at + (at >= left_out)]
            slot = (key ^ keys[sets[row, left_out]] if too_long else key) & last_slot
            while slots[slot]:
                other, differs = slots[slot] - 1, 0
                for at in range(size):
                    differs |= items[other, at] ^ items[n, at]
                if not differs:
                    counts[other] = max(counts[other], set_counts[row])
                    break
                slot = (slot + np.uint64(1)) & last_slot
            else:
                counts[n] = set_counts[row]
                n += 1
                slots[slot] = n
    return n
