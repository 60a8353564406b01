"""Closed and maximal sets as they are listed: without the categories that their items imply."""

from collections.abc import Iterable, Iterator

import numpy as np

from basketry.engine.arrays import Flags, Found, Ids, Ints, Rows, Sets, frozen, offsets_of
from basketry.engine.measure import measure
from basketry.engine.native.jit import kernel
from basketry.engine.query import Query, Run
from basketry.engine.refine import constrained, per_set

# Measuring goes through all the rows, however few the itemsets.
_LEAST_TO_MEASURE = 4096


def as_listed(batches: Iterable[Found], rows: Rows, query: Query, run: Run) -> Iterator[Found]:
    """The results among the walk's closed or maximal sets, without implied categories."""
    parents = frozen(np.array(query.parents, np.int32))
    if query.min_value is None:
        for batch in batches:
            yield constrained(_stripped(batch, parents), query)
        return
    # The walk's values include implied categories, and nothing negative.
    values = np.ones(1, np.int64) if rows.values is None else rows.values
    has_negatives = (values.max(initial=0) > 0) if query.losses else (values.min(initial=0) < 0)
    doubtful: list[Found] = []
    for batch in batches:
        found = _stripped(batch, parents)
        is_exact = (found.sets.sizes == batch.sets.sizes) & (not has_negatives)
        yield constrained(found.take(np.flatnonzero(is_exact)), query)
        if not is_exact.all():
            doubtful.append(constrained(found.take(np.flatnonzero(~is_exact)), query))
        if sum(map(len, doubtful)) >= _LEAST_TO_MEASURE:
            yield _measured(doubtful, rows, query, run)
    if doubtful:
        yield _measured(doubtful, rows, query, run)


def _measured(batches: list[Found], rows: Rows, query: Query, run: Run) -> Found:
    """Those that pass with their true values. The list is used up."""
    found = Found.join([Found.nothing(with_values=True), *batches])
    batches.clear()
    values = measure(rows, found.sets, run, values=True).values
    assert values is not None
    passing = (-values if query.losses else values) >= query.least_score
    return Found(found.sets, found.counts, values).take(np.flatnonzero(passing))


def _stripped(found: Found, parents: Ids) -> Found:
    sets = found.sets
    implied = np.zeros(len(sets.items), np.bool_)
    _mark_implied(frozen(sets.offsets), frozen(sets.items), parents, implied)
    sizes = sets.sizes - per_set(sets, implied)
    return Found(Sets(offsets_of(sizes), sets.items[~implied]), found.counts, found.values)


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
