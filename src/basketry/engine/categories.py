"""Items mined together with their categories, where no result lists an item beside its own.

A search for frequent itemsets never adds such a relative. A closed set holds its items' categories,
and is listed without them. The walk leaves out those that join with their item. One that was in
the prefix before its item came is *implied*, and is stripped afterwards.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from basketry.engine.arrays import Flags, Found, Ids, Ints, Rows, Sets, frozen, offsets_of
from basketry.engine.measure import measure
from basketry.engine.native.jit import kernel, routine
from basketry.engine.query import Query, Run
from basketry.engine.refine import constrained, per_set
from basketry.engine.state import COLUMN, Node, Walk

# Measuring goes through all the rows, however few the itemsets.
_LEAST_TO_MEASURE = 4096


@routine
def settle_relatives(w: Walk, node: Node, child: Node) -> bool:
    """Drop the child's columns that cannot be listed. False if it would list too many items."""
    parents, marks, prefix = w.parents, w.marks, w.prefix
    # Each call has new marks, so that none need be cleared.
    listed = w.last_mark + 1
    implied = w.last_mark = listed + 1
    for at in range(w.n_perfect):
        prefix[child.size + at] = node.ids[w.perfect[at]]
    for at in range(child.size + w.n_perfect):
        marks[prefix[at]] = max(marks[prefix[at]], listed)
        category = parents[prefix[at]]
        while category >= 0:
            marks[category], category = implied, parents[category]
    n_implied = n_perfect = n_keys = n_relatives = 0
    for at in range(child.size):
        n_implied += marks[prefix[at]] == implied
    for at in range(w.n_perfect):
        w.perfect[n_perfect] = w.perfect[at]
        n_perfect += marks[prefix[child.size + at]] == listed
    for at in range(w.n_keys):
        item = category = node.ids[w.keys[at] & COLUMN]
        while category >= 0 and marks[category] != listed:
            category = parents[category]
        is_relative = category >= 0 or marks[item] == implied
        w.keys[n_keys] = w.keys[at]
        n_keys += w.forbids or not is_relative
        n_relatives += w.forbids and is_relative
    w.n_perfect, w.n_keys = n_perfect, n_keys
    w.max_size = w.max_listed + n_implied + n_relatives
    return child.size + n_perfect - n_implied <= w.max_listed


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
