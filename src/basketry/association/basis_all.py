"""The basis "all": every split of a frequent itemset into an antecedent and a consequent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.association.arrays import Links, kept_offsets
from basketry.association.batches import Steps, with_room
from basketry.association.criteria import Criteria
from basketry.engine.arrays import Found, Ints, Sets, frozen
from basketry.engine.index import SetIndex, index_of, number_of, positions, with_sum
from basketry.engine.native.jit import kernel, routine
from basketry.errors import BasketryError

_EITHER, _LEFT, _RIGHT = 0, 1, 2
_FULL, _MISSING = -1, -2


class MissingSubset(BasketryError):
    """The itemsets lack a subset whose count a rule needs."""


class _Table(NamedTuple):
    """`sides` says where each item must stand, and `most` is the longest consequent."""

    sets: SetIndex
    counts: Ints
    sides: NDArray[np.int8]
    most: int


class AllRules:
    """The table must hold every subset of a union."""

    def __init__(self, table: Found, n_items: int, criteria: Criteria) -> None:
        self.antecedents, self._criteria = table, criteria
        sides = np.full(n_items, _EITHER, np.int8)
        if criteria.consequent_in:
            sides[~np.isin(np.arange(n_items), criteria.consequent_in)] = _LEFT
        sides[list(criteria.antecedent_containing)] = _LEFT
        sides[list(criteria.consequent_containing)] = _RIGHT
        self._longest = int(table.sets.sizes.max())
        most = min(criteria.max_consequent_size or self._longest, self._longest)
        self._table = _Table(index_of(table.sets), frozen(table.counts), sides, most)

    def links(self, unions: Ints, limits: Ints) -> Steps[Links]:
        trail = np.empty(self._longest, np.int64)

        def step(left: slice, room: int) -> tuple[int, Links]:
            links = Links(*np.empty((3, room), np.int64))
            done, written = _split_all(self._table, unions[left], limits[left], trail, links)
            if written == _MISSING:
                raise MissingSubset("Rules need the count of every subset of their itemsets.")
            return done, Links(*(part[:written].copy() for part in links))

        return with_room(step, len(unions))

    def count_of(self, sets: Sets, unions: Ints) -> Ints:
        return self.antecedents.counts[positions(self._table.sets, sets)]

    def count_splits(self, unions: Ints) -> int:
        """How many rules these unions have, whatever their confidence."""
        sets, right = self.antecedents.sets, len(self._criteria.consequent_containing)
        free = np.diff(kept_offsets(sets, self._table.sides[sets.items] == _EITHER))[unions]
        shapes, tallies = np.unique(sets.sizes[unions] << 32 | free, return_counts=True)
        return sum(
            n_unions * math.comb(shape & 0xFFFFFFFF, moved - right)
            for shape, n_unions in zip(shapes.tolist(), tallies.tolist(), strict=True)
            for moved in range(max(right, 1), min(self._table.most, (shape >> 32) - 1) + 1)
        )


@routine
def _split_one(table: _Table, union: int, limit: int, trail: Ints, links: Links, at: int) -> int:
    """Write the union's rules from `at` on, and say where they end.

    `trail` has the places of the items that the search has moved to the consequent. A longer
    consequent leaves a commoner antecedent, so one that fails is never extended.
    """
    index = table.sets
    items = index.items[index.offsets[union] : index.offsets[union + 1]]
    size, n_right, right = len(items), 0, 0
    for item in items:
        if table.sides[item] == _RIGHT:
            n_right, right = n_right + 1, right + number_of(index, item)
    most = min(table.most, size - 1)
    if n_right > most:
        return at
    depth = place = 0
    while True:
        extend = n_right + depth < most
        if n_right + depth:
            antecedent = with_sum(index, index.sums[union] - right)
            if antecedent < 0:
                return _MISSING
            if table.counts[np.uint64(antecedent)] > limit:
                extend = False
            elif at == len(links.unions):
                return _FULL
            else:
                consequent = with_sum(index, right)
                if consequent < 0:
                    return _MISSING
                links.unions[at], links.antecedents[at] = union, antecedent
                links.consequent_counts[at] = table.counts[np.uint64(consequent)]
                at += 1
        place = place if extend else size
        while place == size or table.sides[np.uint32(items[place])] != _EITHER:
            if place == size:
                if depth == 0:
                    return at
                depth -= 1
                place = trail[depth]
                right -= number_of(index, items[place])
            place += 1
        right += number_of(index, items[place])
        trail[depth] = place
        depth, place = depth + 1, place + 1


@kernel
def _split_all(
    table: _Table, unions: Ints, limits: Ints, trail: Ints, links: Links
) -> tuple[int, int]:
    # A plain 0 would compile `_split_one` once more, for that very number.
    written = int(np.int64(0))
    for done in range(len(unions)):
        end = _split_one(table, unions[done], limits[done], trail, links, written)
        if end < 0:
            return done, written if end == _FULL else end
        written = end
    return len(unions), written
