"""From closed itemsets back to all frequent ones, without the baskets.

An itemset that is not closed has the greatest count among its supersets of one more item. So
each size follows from the size above it, and the work grows with the answer alone.
"""

import numpy as np

from basketry.engine.arrays import Found, Ids, Ints, Sets, frozen
from basketry.engine.index import SETS_PER_CALL, SetIndex, empty_indexes, enter
from basketry.engine.native.jit import kernel
from basketry.errors import TooManyResults


def subsets(closed: Found, max_results: int) -> Found:
    """Every subset of the closed itemsets with its count, in no order."""
    sizes = closed.sets.sizes
    largest = int(sizes.max(initial=0))
    if 2**largest - 1 > max_results:
        raise TooManyResults.past(max_results)
    levels, room = [Found.nothing(with_values=False)], max_results
    for size in range(largest, 0, -1):
        own = closed.take(np.flatnonzero(sizes == size))
        levels.append(_level(size, own, levels[-1], room))
        room -= len(levels[-1])
        if room < 0:
            raise TooManyResults.past(max_results)
    return Found.join(levels)


def _level(size: int, closed: Found, above: Found, room: int) -> Found:
    """The itemsets of one size, or `room` + 1 of them if there are more."""
    capacity = min(len(closed) + len(above) * (size + 1), room + 1)
    sets = Sets(np.arange(capacity + 1) * size, np.empty(capacity * size, np.int32))
    for index in empty_indexes(sets):
        counts, n = np.zeros(capacity, np.int64), 0
        for source, width in (closed, size), (above, size + 1):
            rows = source.sets.items.reshape(-1, width)
            for first in range(0, len(source), SETS_PER_CALL):
                part = slice(first, first + SETS_PER_CALL)
                n = _add(
                    frozen(rows[part]), frozen(source.counts[part]), index, sets.items, counts, n
                )
        if n >= 0:
            break
    kept = Sets(sets.offsets[: n + 1].copy(), sets.items[: n * size].copy())
    return Found(kept, counts[:n].copy())


@kernel
def _add(sets: Ids, set_counts: Ints, index: SetIndex, items: Ids, counts: Ints, n: int) -> int:
    """Enter the sets or, where they are one item too long, their subsets, after the `n` there.
    Give their new number, or -1 once the index has failed."""
    size = index.offsets[1]
    for row in range(len(sets)):
        for left_out in range(0 if sets.shape[1] > size else size, size + 1):
            if not 0 <= n < len(counts):
                return n
            for at in range(size):
                items[n * size + at] = sets[row, at + (at >= left_out)]
            position = enter(index, n)
            if position < 0:
                return -1
            counts[position] = max(counts[position], set_counts[row])
            n += position == n
    return n
