"""The loop that Apriori, ZP, ZSP, FSM and A-Close share (FSM, sections 2.1 and 3.2).

Pass k counts the candidates C_k in one scan, hands in the results F_k, and keeps the remaining
candidates RC_k, which join into C_k+1. The algorithms differ in what remains.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from basketry.classic.table import Table, entry_values
from basketry.classic.task import Task
from basketry.classic.trie import scan, subset_positions, trie_of
from basketry.engine.arrays import Flags, Found, Ids, Ints, Sets, offsets_of

_JOINS_AT_ONCE = 1 << 17
_COLUMNS = {
    "pass": pl.Int64,
    "candidates": pl.Int64,
    "remaining": pl.Int64,
    "found": pl.Int64,
    "seconds": pl.Float64,
}


@dataclass(frozen=True, eq=False)
class Level:
    """Itemsets of one size, a row each, in lexicographic order. Item i is the caller's `names[i]`.

    `values` are lmv, and None in a search by count.
    """

    itemsets: Ids
    names: Ids
    counts: Ints
    values: Ints | None

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def k(self) -> int:
        return self.itemsets.shape[1]

    def where(self, kept: Flags) -> Level:
        values = None if self.values is None else self.values[kept]
        return Level(self.itemsets[kept], self.names, self.counts[kept], values)

    def as_found(self) -> Found:
        sets = Sets(np.arange(len(self) + 1) * self.k, self.names[self.itemsets.ravel()])
        return Found(sets, self.counts, self.values)


def run_passes(
    task: Task,
    remains: Callable[[Level], Flags],
    *,
    prune_subsets: bool = True,
    hand_in: Callable[[Level], int] | None = None,
) -> pl.DataFrame:
    """Run every pass, and give a row on each.

    `hand_in` takes RC_k and says how many results it had. By default they are the itemsets that
    reach the thresholds.
    """
    passes, started = [], time.perf_counter()
    level, table = _single_items(task), None
    while len(level):
        kept = remains(level)
        remaining = level.where(kept)
        found = hand_in(remaining) if hand_in else _hand_in(task, remaining)
        now = time.perf_counter()
        passes.append((level.k, len(level), len(remaining), found, now - started))
        started = now
        if level.k == task.query.max_size:
            break
        if table is None:
            table, remaining = _only_remaining_items(task, remaining)
        del level
        level = _counted(task, table, _join(task, remaining, prune_subsets, table.longest))
    task.tick(1.0)
    return pl.DataFrame(passes, _COLUMNS, orient="row")


def _hand_in(task: Task, remaining: Level) -> int:
    if remaining.values is not None:
        remaining = remaining.where(remaining.values >= np.int64(task.query.min_value or 0))
    task.hand_in(remaining.as_found())
    return len(remaining)


def _single_items(task: Task) -> Level:
    """C_1 is every item."""
    rows, values = task.rows, None
    if task.query.by_value:
        values = np.zeros(rows.n_items, np.int64)
        np.add.at(values, rows.items, entry_values(rows))
    names = np.arange(rows.n_items, dtype=np.int32)
    return Level(names[:, None], names, rows.item_counts, values).where(task.allowed_items)


def _only_remaining_items(task: Task, singles: Level) -> tuple[Table, Level]:
    """Later scans need only the items of RC_1. Without the others, many rows are equal."""
    kept = np.zeros(task.rows.n_items, np.bool_)
    kept[singles.itemsets[:, 0]] = True
    table = Table.of(task.rows, kept, with_values=task.query.by_value).merged()
    renumbered = np.arange(len(singles), dtype=np.int32)[:, None]
    return table, Level(renumbered, table.names, singles.counts, singles.values)


def _join(task: Task, remaining: Level, prune_subsets: bool, longest: int) -> Ids:
    """Apriori's candidate generation: join the itemsets that differ only in their last item, then
    drop each candidate that has a subset which did not remain."""
    itemsets, k = remaining.itemsets, remaining.k + 1
    prefix_ends = np.flatnonzero((itemsets[1:, :-1] != itemsets[:-1, :-1]).any(axis=1)) + 1
    firsts = np.arange(len(itemsets))
    partners = np.append(prefix_ends, len(itemsets))[np.searchsorted(prefix_ends, firsts, "right")]
    partners -= firsts + 1
    joins = offsets_of(partners)
    # Leaving out either of the last two items gives a parent.
    doubtful_subsets = range(k - 2 if prune_subsets else 0)
    if not doubtful_subsets:
        _need_room(task, int(joins[-1]), remaining)
    trie = trie_of(itemsets)
    cuts = np.searchsorted(joins, np.arange(0, joins[-1], _JOINS_AT_ONCE))
    batches, n_candidates = [np.empty((0, k), np.int32)], 0
    for start, end in pairwise([*cuts, len(itemsets)]):
        left = np.repeat(firsts[start:end], partners[start:end])
        right = left + 1 + np.arange(joins[start], joins[end]) - joins[left]
        candidates = np.column_stack([itemsets[left], itemsets[right, -1]])
        for left_out in doubtful_subsets:
            candidates = candidates[subset_positions(trie, candidates, left_out) >= 0]
        n_candidates += len(candidates)
        _need_room(task, n_candidates, remaining)
        batches.append(candidates)
        task.tick(_done(k, longest))
    return np.concatenate(batches)


def _need_room(task: Task, n_candidates: int, remaining: Level) -> None:
    """An itemset is held twice over, beside its nodes in the trie and its totals."""
    k = remaining.k + 1
    size = (n_candidates + len(remaining)) * (8 * k + 72)
    task.need(size, f"{n_candidates:,} or more candidates in pass {k}")


def _counted(task: Task, table: Table, candidates: Ids) -> Level:
    counts, values = np.zeros((2, len(candidates)), np.int64)
    if len(candidates):
        longest = table.longest
        for part in scan(table, candidates, counts, values):
            task.tick(_done(candidates.shape[1] + part, longest))
    return Level(candidates, table.names, counts, values if task.query.by_value else None)


def _done(k: float, longest: int) -> float:
    """No pass can follow the one after the longest row."""
    return (k - 1) / (longest + 2)
