"""What the walk cannot decide within one branch: which candidates are generators, and which
results then meet the constraints."""

from dataclasses import replace

import numpy as np

from basketry.engine.arrays import Flags, Found, Ids, Ints, Sets, frozen, offsets_of
from basketry.engine.index import SETS_PER_CALL, SetIndex, index_of, locate
from basketry.engine.native.jit import kernel
from basketry.engine.query import Query


def widened(query: Query) -> Query:
    """A query for the walk, whose answer holds all that refining needs."""
    if query.kind == "generators":
        return replace(query, min_size=1, containing=())
    return query


def constrained(found: Found, query: Query) -> Found:
    """The results that pass the sizes and `containing`."""
    sizes = found.sets.sizes
    passing = (sizes >= query.min_size) & (sizes <= min(query.max_size or 2**31, 2**31))
    if query.containing:
        passing &= per_set(found.sets, np.isin(found.sets.items, query.containing)) == len(
            query.containing
        )
    return found if passing.all() else found.take(np.flatnonzero(passing))


def confirmed_generators(candidates: Found, n_baskets: int) -> Found:
    """The candidates whose subsets one smaller are all candidates too, with a greater count."""
    is_generator = np.empty(len(candidates), np.bool_)
    subset = np.empty(candidates.sets.sizes.max(initial=0), np.int32)
    index, counts = index_of(candidates.sets), frozen(candidates.counts)
    for first in range(0, len(candidates), SETS_PER_CALL):
        verdicts = is_generator[first : first + SETS_PER_CALL]
        _confirm(index, counts, n_baskets, subset, first, verdicts)
    return candidates.take(np.flatnonzero(is_generator))


def per_set(sets: Sets, flags: Flags) -> Ints:
    """How many of each set's items are flagged."""
    return np.diff(offsets_of(flags.view(np.int8))[sets.offsets])


@kernel
def _confirm(
    index: SetIndex, counts: Ints, n_baskets: int, subset: Ids, first: int, verdicts: Flags
) -> None:
    for row in range(first, first + len(verdicts)):
        start, size = index.offsets[row], index.offsets[row + 1] - index.offsets[row]
        for at in range(1, size):
            subset[at - 1] = index.items[start + at]
        verdict = counts[row] < n_baskets
        for left_out in range(size if size > 1 else 0):
            position = locate(index, subset, size - 1)
            if position < 0 or counts[position] == counts[row]:
                verdict = False
                break
            subset[left_out] = index.items[start + left_out]
        verdicts[row - first] = verdict
