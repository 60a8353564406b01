"""The disk runner: rows in a scratch file, mined one partition at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from basketry.engine.arrays import Ids, Ints, Part, PartsTask, Rows, Summable
from basketry.engine.query import Query, Run
from basketry.engine.threads import ahead
from basketry.scale.budget import Budget
from basketry.scale.partitions import Partition, Tallies, plan
from basketry.scale.projection import AT_ONCE, joined, needed, pair_counts, project, slices, tallies
from basketry.scale.scratch import shelves

# Partitions are written to the disk where that spares many passes over the rows, unless together
# they are many copies of the rows, as with long baskets. Otherwise each has a pass of its own.
_WORTH_WRITING, _MOST_COPIES = 2, 8


@dataclass(frozen=True, eq=False)
class Partitioned:
    """A `Database` whose parts fit a budget. `chunks` starts anew at each call, and
    `whole` has the same rows where they are in memory."""

    chunks: Callable[[], Iterator[Rows]]
    n_baskets: int
    item_counts: Ints
    budget: Budget
    whole: Rows | None = None

    @staticmethod
    def of(rows: Rows, budget: Budget) -> Partitioned:
        chunks = partial(slices, rows, budget.lines)
        return Partitioned(chunks, rows.n_baskets, rows.item_counts, budget, rows)

    @property
    def n_items(self) -> int:
        return len(self.item_counts)

    def search[Outcome](
        self, query: Query, run: Run, task: PartsTask[Outcome]
    ) -> Iterable[Outcome]:
        return task(self._parts(query, run), run)

    def total[Sum: Summable](self, task: Callable[[Rows], Sum]) -> Sum:
        return reduce(add, map(task, self.chunks()))

    def partitions(self, query: Query, threads: int = 1) -> list[Partition]:
        def pair(partition: Partition, items: Ids) -> np.ndarray | None:
            if len(items) > self.budget.paired_items:
                return None
            shares = (own for (own,) in self._projected(query, [partition], threads))
            return pair_counts(shares, items)

        def tally(turn: Sequence[Partition]) -> Tallies:
            return reduce(add, self._each(lambda rows: tallies(rows, turn), query, threads))

        capacity = self.budget.capacity(by_value=query.by_value)
        found = plan(query, self.item_counts, tally, capacity, pair=pair)
        for partition in found:
            self.budget.check_itemset(partition.size or 0, by_value=query.by_value)
        return found

    def _parts(self, query: Query, run: Run) -> Iterator[Part]:
        capacity = self.budget.capacity(by_value=query.by_value)
        if self.whole is not None and len(self.whole) + len(self.whole.items) <= capacity:
            yield Part(self.whole)
            return
        partitions = self.partitions(query, run.threads) if self.n_baskets else []
        copies = sum(own.size or 0 for own in partitions) / max(1, int(self.item_counts.sum()))
        if copies > _MOST_COPIES or len(partitions) <= _WORTH_WRITING * max(1, copies):
            for partition in partitions:
                shares = (own for (own,) in self._projected(query, [partition], run.threads))
                yield partition.part(joined(list(shares)))
            return
        for first in range(0, len(partitions), AT_ONCE):
            turn = partitions[first : first + AT_ONCE]
            with shelves() as projected:
                for each in self._projected(query, turn, run.threads):
                    for number, share in enumerate(each):
                        projected.add(number, share)
                for number, partition in enumerate(turn):
                    yield partition.part(joined(list(projected.read(number))))

    def _projected(
        self, query: Query, partitions: Sequence[Partition], threads: int
    ) -> Iterator[list[Rows]]:
        return self._each(lambda rows: list(project(rows, partitions)), query, threads)

    def _each[Outcome](
        self, task: Callable[[Rows], Outcome], query: Query, threads: int
    ) -> Iterator[Outcome]:
        chunks = (needed(rows, query) for rows in self.chunks())
        return ahead(task, chunks) if threads > 1 else map(task, chunks)
