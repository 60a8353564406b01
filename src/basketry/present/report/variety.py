"""Keep findings from crowding each other out: near-copies, and the parts of a kit."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import and_

import numpy as np

from basketry.engine.arrays import Flags, Found, Sets
from basketry.options.table import Options
from basketry.present.charts.style import members

MOST_BASKETS = 0.75


def distinct(sets: Sets, choices: Options) -> Iterator[int]:
    """The positions of the sets, taken in order, that are no near-copy of one taken before.

    Two sets are near-copies if they share more than `max_overlap` of the smaller one's items. A
    set is passed over too if one of its items is already in `max_per_item` others.
    """
    taken_with: dict[int, list[set[int]]] = defaultdict(list)
    shared, of = choices.max_overlap.as_integer_ratio()
    for position, items in enumerate(members(sets)):
        if any(len(taken_with[item]) >= choices.max_per_item for item in items):
            continue
        own, others = set(items), (other for item in items for other in taken_with[item])
        if any(len(own & other) * of > shared * min(len(own), len(other)) for other in others):
            continue
        for item in items:
            taken_with[item].append(own)
        yield position


def fragments(found: Found) -> Flags:
    """Which itemsets, the commonest first, are part of another with most of their baskets."""
    holding: dict[int, int] = defaultdict(int)
    sets, counts = members(found.sets), found.counts.tolist()
    for position, items in enumerate(sets):
        for item in items:
            holding[item] |= 1 << position
    flags = np.zeros(len(sets), np.bool_)
    for position, items in enumerate(sets):
        if larger := reduce(and_, map(holding.__getitem__, items)) ^ (1 << position):
            commonest = (larger & -larger).bit_length() - 1
            flags[position] = counts[commonest] >= MOST_BASKETS * counts[position]
    return flags
