"""The bases that stand on closed itemsets: "closed" and "minimal"."""

from functools import cached_property

import numpy as np

from basketry.association.arrays import (
    Links,
    are_subsets,
    by_size_and_name,
    differences,
    held,
    owners,
    sets_from_pairs,
    sizes_at,
    spans,
)
from basketry.association.batches import Steps, with_room
from basketry.association.criteria import Criteria
from basketry.association.generators import generators_of
from basketry.association.lattice import Diagram, at_or_below, closures, diagram_of
from basketry.engine.arrays import Flags, Found, Ints, Sets, frozen, offsets_of
from basketry.engine.measure import cuts
from basketry.engine.native.jit import kernel
from basketry.engine.query import Run

# Rules are spelled out to count their consequents, about this many items at a time.
_ITEMS_PER_STEP = 1 << 21


class _OnClosedSets:
    """The table must hold the empty set first, and every closed subset of a union."""

    def __init__(self, table: Found, n_items: int, criteria: Criteria, run: Run) -> None:
        self._table, self._n_items, self._criteria = table, n_items, criteria
        self._has_categories = criteria.query.parents is not None
        self._closed_sets = _with_categories(table.sets, criteria)
        self._lattice = diagram_of(self._closed_sets, n_items, run)
        self._most = min(criteria.max_consequent_size or n_items, n_items)
        self.antecedents = table
        self._costs = table.sets.sizes + np.diff(self._lattice.starts)

    def count_of(self, sets: Sets, unions: Ints) -> Ints:
        return self._table.counts[closures(self._lattice, sets, unions, self._n_items)]

    @cached_property
    def _may_lead(self) -> Flags:
        sets, left = self.antecedents.sets, self._criteria.antecedent_containing
        has_right = held(sets, self._criteria.consequent_containing) > 0
        return (sets.sizes > 0) & (held(sets, left) == len(left)) & ~has_right

    def _linked(self, done: int, unions: Ints, antecedents: Ints) -> Steps[Links]:
        """The rules among these pairs that have the required shape. They finish `done` unions."""
        wholes, parts = self._table.sets, self.antecedents.sets
        rest = sizes_at(wholes, unions) - sizes_at(parts, antecedents)
        kept = self._may_lead[antecedents] & (rest > 0) & (rest <= self._most)
        unions, antecedents = unions[kept], antecedents[kept]
        for first, last in cuts(self._costs[unions], _ITEMS_PER_STEP):
            above, below = unions[first:last], antecedents[first:last]
            if self._has_categories:
                kept = are_subsets(parts, below, wholes, above)
                above, below = above[kept], below[kept]
            consequents = differences(wholes, above, parts, below)
            links = Links(above, below, self.count_of(consequents, above))
            if allowed := self._criteria.consequent_in:
                links = links.take(held(consequents, allowed) == consequents.sizes)
            yield done * (last == len(unions)), links


class ClosedRules(_OnClosedSets):
    """From each closed itemset to those just above it: CLOSET's Definition 2."""

    def __init__(self, table: Found, n_items: int, criteria: Criteria, run: Run) -> None:
        super().__init__(table, n_items, criteria, run)
        # "Just above" is judged among the itemsets as they are listed, without own categories.
        self._listed = (
            diagram_of(table.sets, n_items, run) if self._has_categories else self._lattice
        )

    def links(self, unions: Ints, limits: Ints) -> Steps[Links]:
        edges, n_edges = spans(self._listed.starts, unions)
        antecedents = self._listed.below[edges]
        kept = self._table.counts[antecedents] <= np.repeat(limits, n_edges)
        return self._linked(len(unions), np.repeat(unions, n_edges)[kept], antecedents[kept])


class MinimalRules(_OnClosedSets):
    """From each generator to every closed itemset that properly contains it."""

    def __init__(
        self, table: Found, n_items: int, criteria: Criteria, run: Run, unions: Ints
    ) -> None:
        super().__init__(table, n_items, criteria, run)
        # The only generator of what every basket holds is the empty set.
        needed = at_or_below(self._lattice, unions) & (table.counts < table.counts[0])
        sets, closed = generators_of(self._lattice, np.flatnonzero(needed), n_items, run)
        self.antecedents, was = by_size_and_name(Found(sets, table.counts[closed]))
        self._by_closure = np.argsort(closed[was])
        self._starts = offsets_of(np.bincount(closed, minlength=len(table)))
        self._sizes = frozen(table.sets.sizes)

    def links(self, unions: Ints, limits: Ints) -> Steps[Links]:
        most = self._n_items if self._has_categories else self._most
        family = self._lattice, frozen(self._table.counts), self._sizes, most

        def step(left: slice, room: int) -> tuple[int, tuple[Ints, Ints]]:
            own, seen = unions[left], np.zeros(len(self._table), np.bool_)
            reached, n_reached = np.empty(room, np.int64), np.empty(len(own), np.int64)
            done = _reach_down(*family, own, limits[left], seen, reached, n_reached)
            above = np.repeat(own[:done], n_reached[:done])
            return done, (above, reached[: len(above)])

        for done, (above, closed) in with_room(step, len(unions)):
            for first, last in cuts(
                self._starts[closed + 1] - self._starts[closed], _ITEMS_PER_STEP
            ):
                places, n_generators = spans(self._starts, closed[first:last])
                pairs = np.repeat(above[first:last], n_generators), self._by_closure[places]
                yield from self._linked(done * (last == len(closed)), *pairs)


def _with_categories(sets: Sets, criteria: Criteria) -> Sets:
    """Closed itemsets with the categories that the search stripped from them."""
    if criteria.query.parents is None:
        return sets
    parents = np.array(criteria.query.parents, np.int32)
    chains = [(owners(sets), sets.items)]
    while len(chains[-1][1]):
        positions, above = chains[-1][0], parents[chains[-1][1]]
        chains.append((positions[above >= 0], above[above >= 0]))
    positions, items = map(np.concatenate, zip(*chains, strict=True))
    mined = ~np.isin(items, criteria.query.exclude)
    return sets_from_pairs(positions[mined], items[mined], len(sets))


@kernel
def _reach_down(
    lattice: Diagram,
    counts: Ints,
    sizes: Ints,
    most: int,
    unions: Ints,
    limits: Ints,
    seen: Flags,
    reached: Ints,
    n_reached: Ints,
) -> int:
    """List each union with its closed subsets whose count is within its limit, and which lack at
    most `most` of its items."""
    written = 0
    for done in range(len(unions)):
        if written == len(reached):
            return done
        first = visited = written
        reached[written] = unions[done]
        written += 1
        while visited < written:
            upper = reached[visited]
            visited += 1
            for lower in lattice.below[lattice.starts[upper] : lattice.starts[upper + 1]]:
                if seen[lower] or counts[lower] > limits[done]:
                    continue
                if sizes[unions[done]] - sizes[lower] <= most:
                    if written == len(reached):
                        return done
                    seen[lower] = True
                    reached[written] = lower
                    written += 1
        for lower in reached[first:written]:
            seen[lower] = False
        n_reached[done] = written - first
    return len(unions)
