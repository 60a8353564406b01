"""Rules as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from basketry.engine.arrays import Database, Flags, Found, Ids, Ints, Sets, frozen, offsets_of
from basketry.engine.measure import cuts
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.ranking.comparison import ranking
from basketry.engine.row_lists import place_in

Floats = NDArray[np.float64]

_ITEMS_PER_CALL = 1 << 24


class Lists(NamedTuple):
    """`Sets` in the form that a kernel takes."""

    offsets: Ints
    items: Ids

    @staticmethod
    def of(sets: Sets) -> Lists:
        return Lists(frozen(sets.offsets), frozen(sets.items))


class Links(NamedTuple):
    """Rules whose items are not spelled out yet: positions of unions and of antecedents."""

    unions: Ints
    antecedents: Ints
    consequent_counts: Ints

    @staticmethod
    def join(batches: Sequence[Links]) -> Links:
        return Links(*(np.concatenate(part) for part in zip(NO_LINKS, *batches, strict=True)))

    @property
    def size(self) -> int:
        return len(self.unions)

    def take(self, positions: Ints | Flags | slice) -> Links:
        return Links(*(part[positions] for part in self))


NO_LINKS = Links(*np.empty((3, 0), np.int64))


@dataclass(frozen=True, eq=False)
class FoundRules:
    """Rules with the counts of their union and of each side. `values` are in whole units."""

    antecedents: Sets
    consequents: Sets
    counts: Ints
    antecedent_counts: Ints
    consequent_counts: Ints
    values: Ints | None = None

    @staticmethod
    def join(batches: Sequence[FoundRules]) -> FoundRules:
        values = [batch.values for batch in batches if batch.values is not None]
        return FoundRules(
            Sets.join([batch.antecedents for batch in batches]),
            Sets.join([batch.consequents for batch in batches]),
            np.concatenate([batch.counts for batch in batches]),
            np.concatenate([batch.antecedent_counts for batch in batches]),
            np.concatenate([batch.consequent_counts for batch in batches]),
            np.concatenate(values) if values else None,
        )

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, positions: Ints) -> FoundRules:
        return FoundRules(
            self.antecedents.take(positions),
            self.consequents.take(positions),
            self.counts[positions],
            self.antecedent_counts[positions],
            self.consequent_counts[positions],
            None if self.values is None else self.values[positions],
        )


def united(first: Sets, second: Sets) -> Sets:
    """Each set together with the one at its position in the other. The id -1 may be among them."""
    positions = np.concatenate([owners(first), owners(second)])
    both = sets_from_pairs(positions, np.concatenate([first.items, second.items]) + 1, len(first))
    return Sets(both.offsets, both.items - 1)


def distinct(sets: Sets) -> tuple[Sets, Ints]:
    """Each set once, the shortest first, and where each of the given ones is among them."""
    # The id -1 may stand for an item that is missing.
    order = ranking(Sets(sets.offsets, sets.items + 1), np.zeros(len(sets), np.int64))
    ordered, which = sets.take(order), np.empty(len(sets), np.int64)
    sizes, items = ordered.sizes, ordered.items
    differs = items != items[np.arange(len(items)) - sizes.repeat(sizes)]
    is_new = (np.diff(kept_offsets(ordered, differs)) > 0) | (np.diff(sizes, prepend=-1) > 0)
    which[order] = np.cumsum(is_new) - 1
    return ordered.take(np.flatnonzero(is_new)), which


def links_of(sets: Sets) -> tuple[Sets, Sets]:
    """For each entry of `sets.items`: the rest of its set, and the item alone."""
    whose, entries = owners(sets), np.arange(len(sets.items) + 1)
    wholes = sets.take(whose)
    own = wholes.offsets[:-1] + entries[:-1] - sets.offsets[whose]
    return Sets(wholes.offsets - entries, np.delete(wholes.items, own)), Sets(entries, sets.items)


def baskets_as_sets(database: Database) -> Sets:
    """The purchases of every basket, in memory. Their items stand in any order."""
    purchases = (
        Sets(rows.offsets[: rows.n_baskets + 1], rows.items[: rows.offsets[rows.n_baskets]])
        for rows in database.chunks()
    )
    return Sets.join([Sets.of([]), *purchases])


def ranks_within(groups: Ints) -> Ints:
    """Each row's place, from 1, among the rows of its group. The groups are in ascending order."""
    return np.arange(1, len(groups) + 1) - offsets_of(np.bincount(groups))[groups]


def owners(sets: Sets) -> Ints:
    """For each entry of `sets.items`, the position of its set."""
    return np.repeat(np.arange(len(sets)), sets.sizes)


def sets_from_pairs(positions: Ints | Ids, items: Ints | Ids, n_sets: int) -> Sets:
    """The sets in which each item stands at its position. A pair that repeats counts once."""
    keys = np.left_shift(positions, 32, dtype=np.int64)
    keys |= items
    keys.sort()
    if len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
        keys = np.delete(keys, repeats)
        positions = keys >> 32
    return Sets(offsets_of(np.bincount(positions, minlength=n_sets)), keys.astype(np.int32))


def spans(offsets: Ints, positions: Ints) -> tuple[Ints, Ints]:
    """Every index in the ranges that `offsets` gives for these positions, and their lengths."""
    lengths = offsets[positions + 1] - offsets[positions]
    ends = offsets_of(lengths)
    return np.repeat(offsets[positions] - ends[:-1], lengths) + np.arange(ends[-1]), lengths


def held(sets: Sets, items: Sequence[int]) -> Ints:
    """How many of these items each set holds."""
    if not items:
        return np.zeros(len(sets), np.int64)
    return np.diff(kept_offsets(sets, np.isin(sets.items, items)))


def kept_offsets(sets: Sets, kept: Flags) -> Ints:
    """The offsets of the sets once only the flagged entries of `sets.items` are left."""
    return offsets_of(kept.view(np.uint8))[sets.offsets]


def total_worth(sets: Sets, worth: Floats) -> np.ndarray:
    return np.bincount(owners(sets), worth[sets.items], len(sets))


def by_size_and_name(found: Found) -> tuple[Found, Ints]:
    """The itemsets in the order that breaks ties, and the position that each one had."""
    was = ranking(found.sets, np.zeros(len(found), np.int64))
    return found.take(was), was


def differences(wholes: Sets, at: Ints, parts: Sets, part_at: Ints) -> Sets:
    """What is left of each whole without its part, which must be a subset of it."""
    sizes, lists = sizes_at(wholes, at), (Lists.of(wholes), Lists.of(parts))
    offsets = offsets_of(sizes - sizes_at(parts, part_at))
    # The kernel writes each item before it knows whether to keep it.
    items = np.empty(offsets[-1] + 1, np.int32)
    for first, last in cuts(sizes, _ITEMS_PER_CALL):
        own, own_parts = frozen(at[first:last]), frozen(part_at[first:last])
        _subtract(lists[0], own, lists[1], own_parts, items[offsets[first] :])
    return Sets(offsets, items[:-1])


def are_subsets(parts: Sets, part_at: Ints, wholes: Sets, at: Ints) -> Flags:
    flags = np.empty(len(at), np.bool_)
    _test_subsets(Lists.of(parts), frozen(part_at), Lists.of(wholes), frozen(at), flags)
    return flags


def sizes_at(sets: Sets, positions: Ints) -> Ints:
    return sets.offsets[1:].take(positions) - sets.offsets.take(positions)


# A routine that counts no references may not return a slice, so this is pasted into its callers.
@njit(inline="always")
def members(lists: Lists, position: int) -> Ids:
    return lists.items[lists.offsets[position] : lists.offsets[position + 1]]


@inlined
def holds(lists: Lists, position: int, item: int) -> bool:
    """Whether a set that is not empty has an item."""
    first, last = lists.offsets[position], lists.offsets[position + 1]
    return lists.items[place_in(lists.items, first, last, item)] == item


@kernel
def _subtract(wholes: Lists, at: Ints, parts: Lists, part_at: Ints, rest: Ids) -> None:
    written = 0
    for row in range(len(at)):
        matched, end = parts.offsets[part_at[row]], parts.offsets[part_at[row] + 1]
        for entry in range(wholes.offsets[at[row]], wholes.offsets[at[row] + 1]):
            item = wholes.items[np.uint64(entry)]
            is_matched = matched < end and parts.items[np.uint64(matched)] == item
            rest[np.uint64(written)] = item
            matched, written = matched + is_matched, written + 1 - is_matched


@kernel
def _test_subsets(parts: Lists, part_at: Ints, wholes: Lists, at: Ints, flags: Flags) -> None:
    for row in range(len(at)):
        flags[row] = True
        for item in members(parts, part_at[row]):
            flags[row] &= holds(wholes, at[row], item)
