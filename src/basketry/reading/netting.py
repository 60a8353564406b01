"""Coded lines to rows: grouping by basket, adding up repeats, and setting returns apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from basketry.engine.arrays import Flags, Ids, Ints, Rows, frozen, offsets_of
from basketry.engine.native.jit import kernel
from basketry.engine.threads import in_threads
from basketry.reading.names import recoded

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Lines:
    """Basket b has the lines `offsets[b]:offsets[b + 1]`. `values` and `quantities` are units."""

    offsets: Ints
    codes: Ids
    values: Ints | None = None
    quantities: Ints | None = None


@dataclass(frozen=True, eq=False)
class Netted:
    """Each basket's items once. `returns` are the positions of the items that were not bought."""

    offsets: Ints
    items: Ids
    values: Ints | None
    returns: Ints

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def n_returned(self) -> Ints:
        return np.diff(np.searchsorted(self.returns, self.offsets))

    def holding(self, wanted: Flags) -> Flags:
        """For each basket, whether it holds one of the flagged items."""
        return np.diff(np.searchsorted(np.flatnonzero(wanted[self.items]), self.offsets)) > 0

    def keep(self, baskets: Flags) -> "Netted":
        entries = np.repeat(baskets, self.sizes)
        returned = np.zeros(len(entries), bool)
        returned[self.returns] = True
        return Netted(
            offsets_of(self.sizes[baskets]),
            self.items[entries],
            None if self.values is None else self.values[entries],
            np.flatnonzero(returned[entries]),
        )

    def rows(self, n_items: int) -> tuple[Rows, Flags]:
        """The rows, and for each basket whether it is still one: a credit note is not."""
        if not len(self.returns):
            n_baskets = len(self.offsets) - 1
            rows = Rows(self.offsets, self.items, self.values, n_baskets, n_items)
            return rows, np.ones(n_baskets, bool)
        n_returned = self.n_returned
        n_bought = self.sizes - n_returned
        is_basket = (n_bought > 0) | (n_returned == 0)
        sizes = np.concatenate([n_bought[is_basket], n_returned[n_returned > 0]])
        is_bought = np.ones(len(self.items), bool)
        is_bought[self.returns] = False
        items = self._returns_last(self.items, is_bought)
        values = None if self.values is None else self._returns_last(self.values, is_bought)
        return Rows(offsets_of(sizes), items, values, int(is_basket.sum()), n_items), is_basket

    def _returns_last(self, entries: np.ndarray, is_bought: Flags) -> np.ndarray:
        return np.concatenate([entries[is_bought], entries[self.returns]])


class _Entries(NamedTuple):
    """Arrays that run side by side. An empty one is absent."""

    items: Ids
    values: Ints
    quantities: Ints


def group(baskets: Ids, n_codes: int) -> tuple[Ints, Ints | None]:
    """Sort lines by basket, with baskets in order of first appearance.

    Gives the baskets' offsets, and the order of the lines, or None if they are in order.
    """
    baskets, sizes = frozen(baskets), np.zeros(n_codes, np.int64)
    appearance = np.empty(n_codes, np.int32)
    n_baskets, n_runs = _count_lines(baskets, sizes, appearance)
    appearance = appearance[:n_baskets]
    offsets = offsets_of(sizes[appearance])
    if n_runs == n_baskets:
        return offsets, None
    cursors = np.empty(n_codes, np.int64)
    cursors[appearance] = offsets[:-1]
    return offsets, order_of(baskets, cursors)


def order_of(baskets: Ids, cursors: Ints) -> Ints:
    """A counting sort. `cursors` gives the place of each basket's first line, and is used up."""
    order = np.empty(len(baskets), np.int64)
    _place_lines(frozen(baskets), cursors, order)
    return order


def net(parts: Sequence[Lines], ids: Sequence[Ids], n_items: int, threads: int = 1) -> Netted:
    """Add up the lines of each item in each basket.

    `ids[p]` gives the item of each code of part p, or -1 to leave its lines out.
    """
    netted = _net_parts(parts, ids, n_items, threads, valued=parts[0].values is not None)
    # Lines are worth 1 each, so a repeat is the first sign that values must be stored.
    return netted or _net_parts(parts, ids, n_items, threads, valued=True)  # type: ignore[return-value]


def renumbered(rows: Rows, ids: Ids, n_items: int) -> Rows:
    return replace(rows, items=recoded(rows.items, ids), n_items=n_items)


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
        columns = (part.codes, part.values, part.quantities)
        source = _Entries(*(frozen(_NONE if column is None else column) for column in columns))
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
    returns = np.flatnonzero(target.quantities[:size] <= 0)
    return Netted(offsets, target.items[:size], target.values[:size] if valued else None, returns)


@kernel
def _count_lines(baskets: Ids, sizes: Ints, appearance: Ids) -> tuple[int, int]:
    n_baskets = n_runs = 0
    previous = -1
    for code in baskets:
        if sizes[np.uint32(code)] == 0:
            appearance[n_baskets] = code
            n_baskets += 1
        sizes[np.uint32(code)] += 1
        n_runs += code != previous
        previous = code
    return n_baskets, n_runs


@kernel
def _place_lines(baskets: Ids, cursors: Ints, order: Ints) -> None:
    for line in range(len(baskets)):
        code = np.uint32(baskets[line])
        order[np.uint64(cursors[code])] = line
        cursors[code] += 1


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
            item = ids[np.uint32(codes[line])]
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
