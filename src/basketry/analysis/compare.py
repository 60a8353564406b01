"""What is bought more, or less, in one group of baskets than in all the others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.analysis.pairs import rows_of
from basketry.association.arrays import Floats, distinct, ranks_within
from basketry.association.chance import log_tests
from basketry.engine import search
from basketry.engine.arrays import Flags, Ints, Rows, Sets, frozen
from basketry.engine.measure import Spread, basket_sizes, cuts, spread
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.query import Run
from basketry.engine.threads import in_threads
from basketry.errors import BasketryError, TooManyResults
from basketry.mining.job import Job
from basketry.model.measured import needs_customers
from basketry.model.table import name_lists

_MOST_GROUPS = 5_000
# With no threshold: this many of the commonest itemsets of all baskets, and of each small side.
_COMMONEST, _COMMONEST_OF_A_SIDE = 20_000, 200
# Fewer baskets make no finding, and a side of a few long baskets has countless such itemsets.
_LEAST_COUNT = 5
_BASKETS_PER_BATCH, _CELLS_PER_TASK = 1 << 22, 1 << 19


class _Cells(NamedTuple):
    """Itemsets in groups. `counts` has a column for the group and one for the others, and
    `surprises` are the logarithms of 1 / p."""

    sets: Ints
    groups: Ints
    counts: Ints
    surprises: Floats

    @staticmethod
    def with_room(room: int) -> _Cells:
        sets, groups, counts = (np.empty(shape, np.int64) for shape in (room, room, (room, 2)))
        return _Cells(sets, groups, counts, np.empty(room))

    @staticmethod
    def join(batches: list[_Cells]) -> _Cells:
        return _Cells(*map(np.concatenate, zip(_Cells.with_room(0), *batches, strict=True)))

    def take(self, positions: Ints | Flags) -> _Cells:
        return _Cells._make(part[positions] for part in self)


class _Sides(NamedTuple):
    """For each group and for its others: the baskets, and the least count of an itemset. Row s of
    `shares` has each group's part of the baskets of the s-th size."""

    baskets: Ints
    least: Ints
    shares: Floats


def comparison_table(job: Job) -> pl.DataFrame:
    names, comparison = _grouped(job)
    sets, counts, corrections = comparison.itemsets()
    # No test is corrected for less than both directions in every group.
    corrections += math.log(2 * len(names))
    highest = float(job.options.max_p_value or 1)
    needs = corrections - math.log(highest) if highest < 1 else np.full(len(sets), -np.inf)
    batches = [_Cells.with_room(0)]
    for first, last in cuts(counts + len(names), _BASKETS_PER_BATCH):
        cells = comparison.judged(sets.take(np.arange(first, last)), needs[first:last])
        cells = cells._replace(sets=cells.sets + first)
        cells = cells._replace(surprises=cells.surprises - corrections[cells.sets])
        batches.append(_clearest(cells, job.options.top))
        if (n_rows := sum(len(own.sets) for own in batches)) > job.run.max_results:
            raise _too_many(job.run)
        if job.run.progress:
            job.run.progress(last / max(len(sets), 1), n_rows)
    cells = _clearest(_Cells.join(batches), job.options.top)

    catalog, shown = job.baskets.context.catalog, sets.take(cells.sets)
    supports = cells.counts / comparison.sides.baskets[cells.groups]
    table = pl.DataFrame(
        {
            "group": names.gather(cells.groups),
            "items": name_lists(shown, catalog.items),
            "count": cells.counts[:, 0],
            "support": supports[:, 0],
            "other_count": cells.counts[:, 1],
            "other_support": supports[:, 1],
            "ratio": pl.Series(supports[:, 0]) / pl.Series(supports[:, 1]),
            "adjusted_p_value": np.exp(np.minimum(-cells.surprises, 0)),
        }
    )
    labels = catalog.labels
    return table if labels is None else table.with_columns(labels=name_lists(shown, labels))


def _grouped(job: Job) -> tuple[pl.Series, _Comparison]:
    rows, groups = rows_of(job), job.baskets.groups
    if groups is None:
        raise BasketryError(
            "A comparison needs `split`, the column or expression that puts baskets in groups."
        )
    if job.options.min_customers and rows.customers is None:
        raise needs_customers("`min_customers`")
    names = groups.drop_nulls().unique().sort()
    if not 2 <= len(names) <= _MOST_GROUPS:
        raise BasketryError(
            f"A comparison takes from 2 to {_MOST_GROUPS:,} groups, and `split` gives "
            f"{len(names):,}."
        )
    if groups.has_nulls():
        rows = _some(rows, groups.is_not_null().to_numpy())
    codes = groups.drop_nulls().rank("dense").cast(pl.Int64).to_numpy() - 1
    return names, _Comparison(job, rows, codes, len(names))


def _some(rows: Rows, kept: Flags) -> Rows:
    sets = Sets(rows.offsets, rows.items).take(np.flatnonzero(kept))
    customers = None if rows.customers is None else rows.customers[kept]
    return Rows(sets.offsets, sets.items, None, len(sets), rows.n_items, customers)


def _clearest(cells: _Cells, top: int | None) -> _Cells:
    """In order of group, and the clearest first. Ties go to the earlier itemset."""
    cells = cells.take(np.lexsort((cells.sets, -cells.surprises, cells.groups)))
    return cells if top is None else cells.take(ranks_within(cells.groups) <= top)


def _too_many(run: Run) -> TooManyResults:
    return TooManyResults(
        f"The comparison has more than {run.max_results:,} rows or itemsets. Raise `min_count` or "
        "`min_support`, or give `max_size`."
    )


@dataclass(frozen=True)
class _Comparison:
    job: Job
    rows: Rows
    groups: Ints
    n_groups: int

    @cached_property
    def keys(self) -> Ints:
        """Each basket's size, as a place among the sizes that occur, and its group."""
        sizes = basket_sizes(self.rows, self.job.baskets.context.catalog.parents)
        places = np.cumsum(np.bincount(sizes) > 0) - 1
        return places[sizes] * self.n_groups + self.groups

    @cached_property
    def sides(self) -> _Sides:
        options, n_keys = self.job.options, (self.keys.max() // self.n_groups + 1) * self.n_groups
        by_size = np.bincount(self.keys, minlength=n_keys).reshape(-1, self.n_groups)
        own = by_size.sum(axis=0)
        baskets = np.column_stack([own, len(self.keys) - own])
        floor = min(max(options.min_count or 1, options.min_customers or 1), len(self.keys) + 1)
        least = [max(math.ceil((options.min_support or 0) * int(n)), floor) for n in baskets.flat]
        shares = by_size / by_size.sum(axis=1, keepdims=True)
        return _Sides(baskets, np.reshape(least, baskets.shape), shares)

    def itemsets(self) -> tuple[Sets, Ints, Floats]:
        """The itemsets to compare, a count that each does not pass, and the logarithm of the number
        of itemsets that its test is corrected for."""
        options, run, (baskets, least, _) = self.job.options, self.job.run, self.sides
        query = replace(self.job.query, kind="closed", top=None)
        is_small = 2 * baskets < self.rows.n_baskets
        common = int(least[~is_small].min())
        floor = 1 if options.max_p_value == 1 else _LEAST_COUNT
        if options.has_threshold:
            whole = search.mine(self.rows, replace(query, min_count=common), run)
            is_searched = is_small & (np.maximum(least, floor) < common)
        else:
            whole = search.mine(self.rows, replace(query, min_count=floor, top=_COMMONEST), run)
            common = int(whole.counts[-1]) if len(whole) == _COMMONEST else 0
            query, floor = replace(query, top=_COMMONEST_OF_A_SIDE), 2 * _LEAST_COUNT
            is_searched = is_small & (floor < common)

        def of_side(side: tuple[int, ...]) -> Sets:
            rows = _some(self.rows, (self.groups == side[0]) != bool(side[1]))
            own = replace(query, min_count=max(int(least[side]), floor))
            return search.mine(rows, own, replace(run, threads=1, progress=None)).sets

        # With two groups, the others of one are the other.
        is_searched[:, 1] &= self.n_groups > 2
        searched = map(tuple, np.argwhere(is_searched & (baskets >= floor)).tolist())
        found = in_threads(of_side, searched, run.threads)
        corrections = np.full(len(whole), math.log(max(len(whole), 1) * (2 if found else 1)))
        if not found:
            return whole.sets, whole.counts, corrections
        if sum(map(len, found)) > run.max_results:
            raise _too_many(run)
        sets, which = distinct(Sets.join([whole.sets, *found]))
        rare = sets.take(np.setdiff1d(np.arange(len(sets)), which[: len(whole)]))
        # These were picked for being common on one side, so they answer for all that could be.
        n_items = int(np.count_nonzero(self.rows.item_counts >= floor))
        return (
            Sets.join([whole.sets, rare]),
            np.append(whole.counts, np.full(len(rare), common)),
            np.append(corrections, log_tests(n_items, rare.sizes) + math.log(4)),
        )

    def judged(self, sets: Sets, needs: Floats) -> _Cells:
        """The cells that meet a threshold on either side, and are as surprising as they need be."""
        run, stride = self.job.run, -(-_CELLS_PER_TASK // self.n_groups)
        tallies = spread(self.rows, sets, run, lambda _: self.keys)
        offsets, keys, counts = map(frozen, (tallies.offsets, tallies.keys, tallies.counts))

        def screen(first: int) -> _Cells:
            last = min(first + stride, len(sets))
            run.check((last - first) * self.n_groups)
            cells = _Cells.with_room((last - first) * self.n_groups)
            seen, means = np.zeros((2, self.n_groups))
            written = _screen(
                offsets, keys, counts, first, last, self.sides, needs, seen, means, cells
            )
            return cells.take(np.arange(written))

        cells = _Cells.join(in_threads(screen, range(0, len(sets), stride), run.threads))
        if self.rows.customers is not None and len(cells.sets):
            cells = self._allowing_for_customers(sets, cells)
        return cells.take(cells.surprises >= needs[cells.sets])

    def _allowing_for_customers(self, sets: Sets, cells: _Cells) -> _Cells:
        """Divide the evidence by how many baskets one customer typically adds to a side, or fails
        to add by never buying the itemset."""
        used, which = np.unique(cells.sets, return_inverse=True)
        places = which * self.n_groups + cells.groups
        customers, squares, everyone = self._by_side(sets.take(used), places)
        support = cells.counts.sum(axis=1, keepdims=True) / self.rows.n_baskets
        absent = support * self._trips[cells.groups]
        clumping = np.maximum(squares / np.maximum(cells.counts, 1), absent).max(axis=1)
        cells = cells._replace(surprises=cells.surprises * (everyone > 1) / clumping)
        meets = cells.counts >= self.sides.least[cells.groups]
        meets &= customers >= (self.job.options.min_customers or 0)
        return cells.take(meets[:, 0] | meets[:, 1])

    @cached_property
    def _trips(self) -> Floats:
        """For each side, how many baskets the customer of a typical basket has there."""
        return self._by_side(Sets.of([()]), np.arange(self.n_groups))[1] / self.sides.baskets

    def _by_side(self, sets: Sets, places: Ints) -> tuple[Floats, Floats, Floats]:
        """For cells, given as ascending set * groups + group: each side's customers and the sum of
        their squared counts, and the customers of both sides together."""
        assert self.rows.customers is not None
        keys = self.rows.customers.astype(np.int64) * self.n_groups + self.groups
        tallies = spread(self.rows, sets, self.job.run, lambda _: keys)
        (customers, all_customers), (squares, _) = _sums(tallies, self.n_groups, places)
        return customers, squares, all_customers


def _sums(tallies: Spread, n_groups: int, places: Ints) -> Iterator[tuple[Floats, Floats]]:
    """The sums over customers of their count to the power 0, and then 2: in the group and in the
    others, and in all baskets."""
    owners = np.arange(len(tallies)).repeat(np.diff(tallies.offsets))
    buyers, groups = np.divmod(tallies.keys, n_groups)
    is_first = (np.diff(owners, prepend=-1) | np.diff(buyers, prepend=-1)) != 0
    totals = np.add.reduceat(tallies.counts, np.flatnonzero(is_first))
    cell = np.full(len(tallies) * n_groups, len(places), np.int32)
    cell[places] = np.arange(len(places))
    cell = cell[owners * n_groups + groups]
    is_asked = cell < len(places)
    cell, own, total = (
        cell[is_asked],
        tallies.counts[is_asked],
        totals[is_first.cumsum()[is_asked] - 1],
    )
    for term in np.sign, np.square:
        whole = np.bincount(owners[is_first], term(totals), len(tallies))[places // n_groups]
        inside = np.bincount(cell, term(own), len(places))
        lost = np.bincount(cell, term(total) - term(total - own), len(places))
        yield np.column_stack([inside, whole - lost]), whole.astype(float)


@inlined
def _term(seen: float, expected: float) -> float:
    return seen * math.log(seen / expected) if seen > 0 else 0.0


@kernel
def _screen(
    offsets: Ints,
    keys: Ints,
    counts: Ints,
    first: int,
    last: int,
    sides: _Sides,
    needs: Floats,
    seen: Floats,
    expected: Floats,
    cells: _Cells,
) -> int:
    """Each group expects its share of the itemset's baskets of each size. Half of the G statistic
    of the two-by-two table then bounds log(1 / p) from below (Chernoff's bound)."""
    written, n_groups = 0, len(seen)
    for itemset in range(first, last):
        total = at_size = 0
        for at in range(offsets[itemset], offsets[itemset + 1]):
            size = keys[at] // n_groups
            seen[keys[at] - size * n_groups] += counts[at]
            at_size += counts[at]
            if at + 1 == offsets[itemset + 1] or keys[at + 1] >= (size + 1) * n_groups:
                shares = sides.shares[size]
                for group in range(n_groups):
                    expected[group] += at_size * shares[group]
                total, at_size = total + at_size, 0
        for group in range(n_groups):
            own, mean = seen[group], expected[group]
            seen[group] = expected[group] = 0.0
            inside, outside = sides.baskets[group, 0], sides.baskets[group, 1] - total
            # Half of G is below the chi-square, which needs no logarithm.
            smallest = max(min(mean, total - mean, inside - mean, outside + mean), 0.0)
            if 4 * (own - mean) ** 2 < needs[itemset] * smallest or (
                own < sides.least[group, 0] and total - own < sides.least[group, 1]
            ):
                continue
            surprise = _term(own, mean) + _term(total - own, total - mean)
            surprise += _term(inside - own, inside - mean) + _term(outside + own, outside + mean)
            if surprise >= needs[itemset]:
                cells.sets[written], cells.groups[written] = itemset, group
                cells.counts[written, 0], cells.counts[written, 1] = own, total - own
                cells.surprises[written] = surprise
                written += 1
    return written
