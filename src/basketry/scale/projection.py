"""The rows that each partition needs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from basketry.engine.arrays import Ids, Ints, Rows, frozen, offsets_of
from basketry.engine.native.jit import kernel
from basketry.engine.query import Query
from basketry.engine.root import mask_rows
from basketry.scale.partitions import Partition, Tallies, Tally

# One word for each row says which of this many partitions need it.
AT_ONCE = 64
_KEPT, _HELD = 1, 2
_NO_VALUES = frozen(np.empty(0, np.int64))


def no_rows(n_items: int) -> Rows:
    """The one chunk of a source in which no line counts."""
    none = np.empty(0, np.int32)
    return Rows(np.zeros(1, np.int64), none, None, 0, n_items, none)


def needed(rows: Rows, query: Query) -> Rows:
    """A search by count needs neither values nor returns."""
    if query.by_value:
        return rows
    offsets = rows.offsets[: rows.n_baskets + 1]
    return replace(rows, offsets=offsets, items=rows.items[: offsets[-1]], values=None)


def project(rows: Rows, partitions: Sequence[Partition]) -> Iterator[Rows]:
    """Each partition's share of some rows."""
    for first in range(0, len(partitions), AT_ONCE):
        turn = partitions[first : first + AT_ONCE]
        marks = _marks(rows, turn)
        for bit, partition in enumerate(turn):
            roles = np.zeros(rows.n_items, np.int8)
            roles[partition.kept], roles[list(partition.holds)] = _KEPT, _HELD
            chosen = np.flatnonzero((marks & np.uint64(1 << bit)) != 0)
            yield _select(rows, chosen, roles, len(partition.holds))


def tallies(rows: Rows, partitions: Sequence[Partition]) -> Tallies:
    return Tallies([Tally.of(share) for share in project(rows, partitions)])


def pair_counts(chunks: Iterable[Rows], items: Ids) -> np.ndarray:
    """For each two of some items, the number of rows with both."""
    pairs = np.zeros((len(items), len(items)), np.uint32)
    for rows in chunks:
        places = np.full(rows.n_items, -1, np.int32)
        places[items] = np.arange(len(items))
        _count_pairs(rows.offsets, places.take(rows.items), pairs)
    pairs += pairs.T
    pairs.reshape(-1)[:: len(items) + 1] //= 2
    return pairs


def joined(pieces: Sequence[Rows]) -> Rows:
    """The baskets of all pieces, then their return rows, with one empty basket in front.

    That basket stands for those that projection left out. Without it an item could seem to be in
    every basket, and so in no generator.
    """
    spans = [(rows, rows.offsets[: rows.n_baskets + 1]) for rows in pieces]
    spans += [(rows, rows.offsets[rows.n_baskets :]) for rows in pieces]
    sizes = np.concatenate([[0], *(np.diff(offsets) for _, offsets in spans)])
    items = np.concatenate([rows.items[at[0] : at[-1]] for rows, at in spans])
    values = None
    if any(rows.values is not None for rows in pieces):
        values = np.concatenate(
            [
                np.ones(at[-1] - at[0], np.int64)
                if rows.values is None
                else rows.values[at[0] : at[-1]]
                for rows, at in spans
            ]
        )
    n_baskets = 1 + sum(rows.n_baskets for rows in pieces)
    return Rows(offsets_of(sizes), items, values, n_baskets, pieces[0].n_items)


def slices(rows: Rows, size: int) -> Iterator[Rows]:
    """The same rows in chunks of about this many entries. There is at least one, and each
    customer's baskets are in one of them."""
    if len(rows.items) <= size:
        yield rows
    elif rows.customers is None:
        for start, stop in _spans(rows.offsets, size):
            entries = slice(rows.offsets[start], rows.offsets[stop])
            yield Rows(
                rows.offsets[start : stop + 1] - entries.start,
                rows.items[entries],
                None if rows.values is None else rows.values[entries],
                min(max(rows.n_baskets, start), stop) - start,
                rows.n_items,
            )
    else:
        # Each return row is an owner of its own, after the customers.
        owners: Ints = np.append(rows.customers, np.arange(rows.n_baskets, len(rows)))
        order, firsts = np.argsort(owners), offsets_of(np.bincount(owners))
        entries_before = offsets_of(np.diff(rows.offsets)[order])[firsts]
        for start, stop in _spans(entries_before, size):
            chosen = np.sort(order[firsts[start] : firsts[stop]])
            chunk = _select(rows, chosen, np.full(rows.n_items, _KEPT, np.int8), 0)
            _, codes = np.unique(owners[chosen[: chunk.n_baskets]], return_inverse=True)
            yield replace(chunk, customers=codes.astype(np.int32))


def _spans(offsets: Ints, size: int) -> Iterator[tuple[int, int]]:
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    return pairwise(np.unique([0, *cuts, len(offsets) - 1]).tolist())


def _marks(rows: Rows, partitions: Sequence[Partition]) -> np.ndarray:
    """For each row, a bit for each partition that may need it."""
    bits = np.zeros(rows.n_items, np.uint64)
    for bit, partition in enumerate(partitions):
        signs = list(partition.holds[-1:]) or partition.allowed
        bits[signs if partition.pivots is None else partition.pivots] |= np.uint64(1 << bit)
    marks = np.empty(len(rows), np.int64)
    mask_rows(frozen(rows.offsets), frozen(rows.items), bits.view(np.int64), marks)
    return marks.view(np.uint64)


def _select(rows: Rows, chosen: Ints, roles: np.ndarray, n_held: int) -> Rows:
    most = int((rows.offsets[1:].take(chosen) - rows.offsets.take(chosen)).sum())
    offsets, items = np.zeros(len(chosen) + 1, np.int64), np.empty(most, np.int32)
    values = np.empty(0 if rows.values is None else most, np.int64)
    n_rows, n_baskets = _copy(
        (frozen(rows.offsets), frozen(rows.items), int(rows.n_baskets)),
        _NO_VALUES if rows.values is None else frozen(rows.values),
        (chosen, roles, n_held),
        (offsets, items, values),
    )
    end = offsets[n_rows]
    own_values = None if rows.values is None else values[:end]
    return Rows(offsets[: n_rows + 1], items[:end], own_values, n_baskets, rows.n_items)


@kernel
def _count_pairs(offsets: Ints, places: Ids, pairs: np.ndarray) -> None:
    """Count each two places of a row once, in either order, and each with itself. -1 is none."""
    for row in range(len(offsets) - 1):
        start = end = offsets[row]
        for at in range(start, offsets[row + 1]):
            place = places[at]
            if place >= 0:
                places[end] = place
                end += 1
                for earlier in range(np.uint64(start), np.uint64(end)):
                    pairs[np.uint32(place), np.uint32(places[earlier])] += 1


@kernel
def _copy(
    source: tuple[Ints, Ids, int],
    source_values: Ints,
    choice: tuple[Ints, np.ndarray, int],
    target: tuple[Ints, Ids, Ints],
) -> tuple[int, int]:
    source_offsets, source_items, n_source_baskets = source
    chosen, roles, n_held = choice
    offsets, items, values = target
    n_rows = n_baskets = 0
    for row in chosen:
        end, held = offsets[n_rows], 0
        for at in range(np.uint64(source_offsets[row]), np.uint64(source_offsets[row + 1])):
            item = items[np.uint64(end)] = source_items[at]
            if len(values):
                values[np.uint64(end)] = source_values[at]
            role = roles[np.uint32(item)]
            end += role != 0
            held += role == _HELD
        if held == n_held:
            n_rows += 1
            n_baskets += row < n_source_baskets
            offsets[n_rows] = end
    return n_rows, n_baskets
