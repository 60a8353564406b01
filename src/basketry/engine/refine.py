"""What the walk cannot decide within one branch: generators, and items beside their categories."""

from dataclasses import replace

import numpy as np

from basketry.engine.arrays import Database, Flags, Found, Ids, Ints, Sets, frozen, offsets_of
from basketry.engine.index import SetIndex, index_of, locate
from basketry.engine.measure import measure
from basketry.engine.native.jit import kernel
from basketry.engine.query import Query, Run


def widened(query: Query) -> Query:
    """A query for the walk, whose answer holds all that refining needs."""
    if query.kind == "generators":
        return replace(query, min_size=1, containing=())
    if query.strips_categories and query.max_size:
        return replace(query, max_size=_longest_chain(query) * query.max_size)
    return query


def _longest_chain(query: Query) -> int:
    """The most ids that one item brings into a basket: itself and its categories."""
    parents = above = np.array(query.parents, np.int32)
    length = 1
    while len(above := above[above >= 0]):
        above, length = parents[above], length + 1
    return length


def constrained(found: Found, query: Query) -> Found:
    """The results that pass the sizes and `containing`."""
    sizes = found.sets.sizes
    passing = (sizes >= query.min_size) & (sizes <= min(query.max_size or 2**31, 2**31))
    if query.containing:
        passing &= _per_set(found.sets, np.isin(found.sets.items, query.containing)) == len(
            query.containing
        )
    return found if passing.all() else found.take(np.flatnonzero(passing))


def confirmed_generators(candidates: Found, n_baskets: int) -> Found:
    """The candidates whose subsets one smaller are all candidates too, with a greater count."""
    is_generator = np.empty(len(candidates), np.bool_)
    subset = np.empty(candidates.sets.sizes.max(initial=0), np.int32)
    _confirm(index_of(candidates.sets), frozen(candidates.counts), n_baskets, subset, is_generator)
    return candidates.take(np.flatnonzero(is_generator))


def without_own_categories(found: Found, query: Query, database: Database, run: Run) -> Found:
    """Leave out the sets that hold an item beside its category, or else strip the category."""
    sets = found.sets
    implied = np.zeros(len(sets.items), np.bool_)
    parents = frozen(np.array(query.parents, np.int32))
    _mark_implied(frozen(sets.offsets), frozen(sets.items), parents, implied)
    n_implied = _per_set(sets, implied)
    if not query.strips_categories:
        return found.take(np.flatnonzero(n_implied == 0))
    stripped = Sets(offsets_of(sets.sizes - n_implied), sets.items[~implied])
    found = constrained(Found(stripped, found.counts), query)
    if query.min_value is None:
        return found
    values = measure(database, found.sets, run, values=True).values
    assert values is not None
    passing = (-values if query.losses else values) >= query.min_value
    return Found(found.sets, found.counts, values).take(np.flatnonzero(passing))


def _per_set(sets: Sets, flags: Flags) -> Ints:
    return np.diff(offsets_of(flags.view(np.int8))[sets.offsets])


@kernel
def _confirm(index: SetIndex, counts: Ints, n_baskets: int, subset: Ids, verdicts: Flags) -> None:
    for row in range(len(counts)):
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
        verdicts[row] = verdict


@kernel
def _mark_implied(offsets: Ints, items: Ids, parents: Ids, implied: Flags) -> None:
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            category = parents[items[at]]
            while category >= 0:
                low, high = offsets[row], offsets[row + 1] - 1
                while low < high:
                    middle = (low + high) >> 1
                    low, high = (middle + 1, high) if items[middle] < category else (low, middle)
                implied[low] |= items[low] == category
                category = parents[category]
