"""Keep noise from crowding out the findings: near-copies, luck, and giant baskets."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import combinations
from operator import and_

import numpy as np

from basketry.association.arrays import united
from basketry.engine.arrays import Flags, Found, Ints, Rows, Sets
from basketry.engine.measure import basket_totals, measure
from basketry.engine.query import Run
from basketry.model.baskets import Baskets
from basketry.model.rules import Rules
from basketry.options.table import Options
from basketry.present.charts.style import members

MOST_BASKETS = 0.75
STANDARD_ERRORS = 3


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


def near_copies(rules: Rules, choices: Options) -> Flags:
    """Which rules are near-copies of an earlier one, by the items of both sides."""
    flags = np.ones(len(rules), np.bool_)
    flags[list(distinct(united(rules.found.antecedents, rules.found.consequents), choices))] = False
    return flags


def lucky_copies(rules: Rules, unions: Found, item_counts: Ints) -> Flags:
    """Which rules beat a rule with one condition fewer by no more than luck could.

    Such a rule is far from chance only because the simpler one is. `unions` holds the subsets of
    two items or more.
    """
    count_of = {(item,): count for item, count in enumerate(item_counts.tolist())}
    count_of.update(zip(map(tuple, members(unions.sets)), unions.counts.tolist(), strict=True))
    found, flags = rules.found, np.zeros(len(rules), np.bool_)
    sides = members(found.antecedents), members(found.consequents)
    counts = found.counts.tolist(), found.antecedent_counts.tolist()
    for position, (conditions, outcome, both, left) in enumerate(zip(*sides, *counts, strict=True)):
        for fewer in combinations(conditions, len(conditions) - 1) if conditions[1:] else ():
            # A chi-squared test of the dropped condition, among the simpler rule's baskets.
            n, right = count_of[fewer], count_of[tuple(sorted([*fewer, *outcome]))]
            excess, spread = n * both - left * right, left * right * (n - left) * (n - right)
            if excess <= 0 or n * excess**2 < STANDARD_ERRORS**2 * spread:
                flags[position] = True
    return flags


class Giants:
    """The baskets with more than `size` items. They hold almost any set of popular items."""

    def __init__(self, baskets: Baskets, size: int) -> None:
        batches = []
        for rows in baskets.rows.chunks():
            sizes = basket_totals(replace(rows, values=None), baskets.context.catalog.parents)
            batches.append(Sets(rows.offsets, rows.items).take(np.flatnonzero(sizes > size)))
        giants = Sets.join(batches)
        self._rows = Rows(giants.offsets, giants.items, None, len(giants), baskets.rows.n_items)

    def dominate(self, sets: Sets, counts: Ints) -> Flags:
        """For which sets most of the baskets are giants."""
        return 2 * measure(self._rows, sets, Run(threads=1)).counts > counts
