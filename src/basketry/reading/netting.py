"""Coded lines to rows: adding up repeats, and setting returns apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.engine.arrays import Flags, Ids, Ints, Rows, Sets, frozen, offsets_of
from basketry.engine.native.jit import kernel
from basketry.engine.threads import in_threads
from basketry.reading.units import Units

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Lines:
    """Basket b has the lines `offsets[b]:offsets[b + 1]`. `values` and `quantities` are units."""

    offsets: Ints
    codes: Ids
    values: Units | None = None
    quantities: Units | None = None

    @property
    def columns(self) -> tuple[Ids, Units | None, Units | None]:
        return self.codes, self.values, self.quantities

    def map(self, offsets: Ints, change: Callable[[NDArray], NDArray]) -> Lines:
        values, quantities = (None if own is None else change(own) for own in self.columns[1:])
        return Lines(offsets, change(self.codes), values, quantities)

    def take(self, baskets: Ints) -> Lines:
        lines = Sets(self.offsets, np.arange(len(self.codes), dtype=np.int32)).take(baskets)
        positions = lines.items.astype(np.intp)
        return self.map(lines.offsets, lambda column: column.take(positions))

    def slice(self, start: int, stop: int) -> Lines:
        first, end = self.offsets[start], self.offsets[stop]
        return self.map(self.offsets[start : stop + 1] - first, lambda column: column[first:end])

    def pieces(self, size: int) -> list[Lines]:
        """Whole baskets, about so many lines at a time."""
        cuts = np.searchsorted(self.offsets, np.arange(size, len(self.codes), size))
        bounds = pairwise([0, *cuts, len(self.offsets) - 1])
        return [self.slice(start, stop) for start, stop in bounds] if len(cuts) else [self]


@dataclass(frozen=True, eq=False)
class Netted:
    """Each basket's items once. `unbought` are the positions of those whose quantity is 0 or
    less, and `returns` of those where it is less."""

    offsets: Ints
    items: Ids
    values: Ints | None
    unbought: Ints
    returns: Ints

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    def count(self, positions: Ints) -> Ints:
        """How many of these ascending positions each basket has."""
        baskets = np.searchsorted(self.offsets, positions, side="right") - 1
        return np.bincount(baskets, minlength=len(self.offsets) - 1)

    def rows(self, kept: Flags, n_items: int) -> tuple[Rows, Ints]:
        """The rows of the kept baskets, and which are still baskets: a credit note is none."""
        if kept.all() and not len(self.unbought):
            rows = Rows(self.offsets, self.items, self.values, len(kept), n_items)
            return rows, np.arange(len(kept))
        sizes, n_unbought = self.sizes, self.count(self.unbought)
        baskets = np.flatnonzero(kept & ((sizes > n_unbought) | (n_unbought == 0)))
        is_bought = kept.repeat(sizes)
        last = self.unbought[is_bought[self.unbought]]
        is_bought[last] = False
        items, values = (
            None if own is None else np.concatenate([own[is_bought], own[last]])
            for own in (self.items, self.values)
        )
        sizes = np.concatenate([(sizes - n_unbought)[baskets], n_unbought[kept & (n_unbought > 0)]])
        return Rows(offsets_of(sizes), items, values, len(baskets), n_items), baskets  # type: ignore[arg-type]


class _Entries(NamedTuple):
    """Arrays that run side by side. An empty one is absent."""

    items: Ids
    values: Ints
    quantities: Ints


def places_of(groups: Ids, cursors: Ints) -> Ints:
    """A counting sort: each line takes the place at its group's cursor, which then moves on."""
    places = np.empty(len(groups), np.int64)
    _place(frozen(groups), cursors, places)
    return places


def net(parts: Sequence[Lines], ids: Sequence[Ids], n_items: int, threads: int = 1) -> Netted:
    """Add up the lines of each item in each basket.

    `ids[p]` gives the item of each code of part p, or -1 to leave its lines out.
    """
    netted = _net_parts(parts, ids, n_items, threads, valued=parts[0].values is not None)
    # Lines are worth 1 each, so a repeat is the first sign that values must be stored.
    return netted or _net_parts(parts, ids, n_items, threads, valued=True)  # type: ignore[return-value]


def _net_parts(
    parts: Sequence[Lines], ids: Sequence[Ids], n_items: int, threads: int, *, valued: bool
) -> Netted | None:
    starts = offsets_of(np.array([len(part.codes) for part in parts]))
    first_rows = offsets_of(np.array([len(part.offsets) - 1 for part in parts]))
    counted = parts[0].quantities is not None
    offsets = np.zeros(first_rows[-1] + 1, np.int64)
    target = _Entries(
        np.empty(starts[-1], np.int32),
        np.empty(starts[-1] * valued, np.int64),
        np.empty(starts[-1] * counted, np.int64),
    )

    def net_part(at: int) -> int:
        part = parts[at]
        numbers = (_NONE if own is None else np.asarray(own, np.int64) for own in part.columns[1:])
        source = _Entries(frozen(part.codes), *map(frozen, numbers))
        ends = offsets[first_rows[at] + 1 : first_rows[at + 1] + 1]
        places = np.full(n_items, -1, np.int64)
        return _net(frozen(part.offsets), source, frozen(ids[at]), places, starts[at], ends, target)

    stops = in_threads(net_part, range(len(parts)), threads)
    if min(stops) < 0:
        return None
    size = 0
    for at, (start, stop) in enumerate(zip(starts, stops, strict=False)):
        if size < start:
            offsets[first_rows[at] + 1 : first_rows[at + 1] + 1] -= start - size
            for column in target:
                column[size : size + stop - start] = column[start:stop]
        size += stop - start
    unbought = np.flatnonzero(target.quantities[:size] <= 0)
    values, returns = target.values[:size], unbought[target.quantities[unbought] < 0]
    return Netted(offsets, target.items[:size], values if valued else None, unbought, returns)


@kernel
def _place(groups: Ids, cursors: Ints, places: Ints) -> None:
    for line in range(len(groups)):
        group = np.uint32(groups[line])
        places[line] = cursors[group]
        cursors[group] += 1


@kernel
def _net(
    offsets: Ints, source: _Entries, ids: Ids, places: Ints, size: int, ends: Ints, target: _Entries
) -> int:
    """Write from position `size` on. Gives the new size, or -1 at a repeat with no values kept."""
    codes, line_values, line_quantities = source
    items, values, quantities = target
    for basket in range(len(ends)):
        start = size
        for line in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + 1])):
            item = ids[codes[line]]
            if item < 0:
                continue
            place = np.uint64(places[np.uint32(item)])
            is_new = np.int64(place) < start
            if is_new:
                place = np.uint64(size)
                places[np.uint32(item)], items[place] = size, item
                size += 1
            elif not len(values):
                return -1
            if len(values):
                value = line_values[line] if len(line_values) else 1
                values[place] = value if is_new else values[place] + value
            if len(quantities):
                quantity = line_quantities[line]
                quantities[place] = quantity if is_new else quantities[place] + quantity
        ends[basket] = size
    return size
