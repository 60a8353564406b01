"""The Spark runner: rows on executors, and one task for each partition."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions

from basketry.engine import search
from basketry.engine.arrays import Database, Found, Ints, Part, Rows, Sets, offsets_of
from basketry.engine.query import Query, Run
from basketry.engine.ranking.comparison import ranking, scores
from basketry.engine.ranking.top import first_floor, next_floor
from basketry.engine.refine import constrained, widened
from basketry.errors import TooManyResults
from basketry.model.itemsets import Itemsets
from basketry.scale.budget import Budget
from basketry.scale.partitions import Partition, Tally, plan
from basketry.scale.projection import joined, project, purchases, summed, tallies
from basketry.spark.bags import REPORT, Bag, Keyed

# Work is only estimated, so each core gets several partitions.
_PARTITIONS_PER_CORE = 2
_BLOCK_ROWS = 1 << 16
# Candidates for generators, for each result that is allowed.
_CANDIDATES = 5


@dataclass(frozen=True)
class Extras:
    """What a task adds to its itemsets, while it has their rows. `whole_rows` have every item."""

    add: Callable[[Itemsets, Database, Run], Itemsets]
    whole_rows: bool = False


@dataclass(frozen=True)
class Blocks:
    """Results on the executors: each block is a `Result` with no origin."""

    bag: Bag
    size: int


@dataclass(frozen=True, eq=False)
class ClusterRows:
    """Blocks of `Rows`. `budget` is that of one task, and `stack` ends what is cached."""

    bag: Bag
    n_baskets: int
    item_counts: Ints
    budget: Budget
    stack: ExitStack

    @property
    def n_items(self) -> int:
        return len(self.item_counts)

    @property
    def n_cores(self) -> int:
        return self.bag.session.sparkContext.defaultParallelism

    def parts(self, query: Query | None = None) -> NoReturn:
        raise NotImplementedError("Rows stay on the executors. Use `mine`, `count` or `total`.")

    chunks = parts

    def total(self, figures: Callable[[Rows], Ints], size: int) -> Ints:
        """The sum of so many figures over all rows."""
        none = np.zeros(size, np.int64)
        sums = self.bag.map(lambda own: [(REPORT, sum((figures(rows) for _, rows in own), none))])
        return sum(sums.reports(), none)

    def count(self, query: Query, run: Run) -> int:
        if query.top is not None:
            return self.mine(query, replace(run, max_results=query.top)).size
        if query.kind == "generators":
            return self.mine(query, replace(run, max_results=2**62)).size

        def task(part: Database, own_run: Run) -> Keyed:
            yield REPORT, search.count(part, query, own_run)

        return sum(self._in_partitions(query, run, task).reports())

    def mine(self, query: Query, run: Run, extras: Extras | None = None) -> Blocks:
        """The answer in no order. Its blocks have the keys of their partitions."""
        if query.top is not None:
            return self._top(query, run, extras)
        found = self._above(query, run, extras)
        if found.size > run.max_results:
            raise TooManyResults.past(run.max_results)
        return found

    def kept(self, bag: Bag) -> Blocks:
        """Run tasks that report how many results they give."""
        blocks, sizes = bag.keep(self.stack)
        return Blocks(blocks, sum(sizes))

    def merged(self, blocks: Blocks, merge: Callable[[list[Any]], Any]) -> Blocks:
        """One block, which an executor makes of all the others."""
        together = blocks.bag.map(lambda own: ((0, block) for _, block in own)).by_key(1)
        return self.kept(
            together.map(
                lambda own: reported([merge(found)] if (found := [b for _, b in own]) else [])
            )
        )

    def _top(self, query: Query, run: Run, extras: Extras | None) -> Blocks:
        """Lower a floor for all partitions until their own best are enough, and merge those."""
        top, least = min(query.top or 1, run.max_results + 1), query.min_value or query.min_count
        is_local = query.kind != "generators"
        floor = first_floor(self, query)
        if not is_local:
            floor = max(least, int(self.item_counts.max(initial=0)) * 15 // 16)
        while True:
            own = replace(query, top=top if is_local else None)
            own = own if query.by_value else replace(own, min_count=floor)
            found = self._above(own, run, extras)
            if found.size >= top or floor == least:
                break
            lower = next_floor(query, floor, found.size)
            if not is_local:
                # No floor rises during this search, so on dense data a long step would never end.
                lower = max(lower, min(2 * floor - self.n_baskets - 1, floor - 1), floor // 2)
            floor = lower
        if min(found.size, top) > run.max_results:
            raise TooManyResults.past(run.max_results)
        return self.merged(found, lambda blocks: best_first(blocks, losses=query.losses)[:top])

    def _above(self, query: Query, run: Run, extras: Extras | None) -> Blocks:
        if query.kind == "generators":
            return self._generators(query, run)
        if query.kind == "frequent" and not (query.by_value or query.top or extras):
            return self._frequent(query, run)

        def task(part: Database, own_run: Run) -> Keyed:
            batches: Iterable[Found] = search.stream(part, query, own_run)
            if extras is None:
                return reported(map(bare, batches))
            found = extras.add(bare(Found.join(list(batches))), part, own_run)
            return reported(
                found[at : at + _BLOCK_ROWS] for at in range(0, len(found), _BLOCK_ROWS)
            )

        return self.kept(self._in_partitions(query, run, task, extras))

    def _frequent(self, query: Query, run: Run) -> Blocks:
        """These are found more quickly than they are moved, so their partitions are cached in
        their place. A count comes first, for `max_results`."""

        def task(part: Database, own_run: Run) -> Keyed:
            yield from [(0, part), (REPORT, search.count(part, query, own_run))]

        def listed(own: Iterator[tuple[int, Database]]) -> Keyed:
            for key, part in own:
                yield from (
                    (key, bare(found)) for found in search.stream(part, query, in_task(run))
                )

        parts = self.kept(self._in_partitions(query, run, task))
        return replace(parts, bag=parts.bag.map(listed))

    def _generators(self, query: Query, run: Run) -> Blocks:
        """A candidate's subsets lie in other partitions, so a join brings their counts to it."""
        most = _CANDIDATES * max(run.max_results, Run.max_results)

        def task(part: Database, own_run: Run) -> Keyed:
            n_found = 0
            for batch in search.candidates(part, query, own_run):
                if (n_found := n_found + len(batch)) > most:
                    raise TooManyResults.past(run.max_results)
                yield 0, batch

        def passing(batches: Iterator[pa.RecordBatch]) -> Keyed:
            return reported(bare(constrained(_from_arrow(batch), query)) for batch in batches)

        bag, _ = self._in_partitions(query, run, task).keep(self.stack)
        sets = bag.to_arrow(_to_arrow, "items array<int>, count long")
        smaller = functions.expr("explode(transform(items, item -> array_remove(items, item)))")
        of_empty_set = functions.when(functions.size("subset") == 0, self.n_baskets)
        confirmed = (
            sets.withColumn("subset", smaller)
            .join(sets.toDF("subset", "above"), "subset", "left")
            .groupBy("items", "count")
            .agg(functions.min(functions.coalesce("above", of_empty_set, "count")).alias("least"))
            .where("least > count")
        )
        return self.kept(Bag(confirmed, passing))

    def _in_partitions(
        self,
        query: Query,
        run: Run,
        task: Callable[[Database, Run], Keyed],
        extras: Extras | None = None,
    ) -> Bag:
        bag, is_valued = self.bag, query.by_value or extras is not None
        whole = extras is not None and extras.whole_rows

        def chunks(own: Iterator[tuple[int, Rows]]) -> Iterator[Rows]:
            return (rows if is_valued else purchases(rows) for _, rows in own)

        def tally(turn: Sequence[Partition]) -> list[Tally]:
            sums = bag.map(lambda own: [(REPORT, tallies(chunks(own), turn))]).reports()
            return summed(filter(None, sums))

        def send(own: Iterator[tuple[int, Rows]]) -> Keyed:
            for rows in chunks(own):
                yield from enumerate(project(rows, partitions, whole=whole))

        def work(own: Iterator[tuple[int, Rows]]) -> Keyed:
            if received := list(own):
                key, rows = received[0][0], joined([share for _, share in received])
                received.clear()
                for kind, block in task(_OnePart(partitions[key].part(rows)), in_task(run)):
                    yield REPORT if kind == REPORT else key, block

        partitions = []
        if self.n_baskets:
            capacity = self.budget.capacity(by_value=is_valued)
            n_workers = _PARTITIONS_PER_CORE * self.n_cores
            partitions = plan(widened(query), self.item_counts, tally, capacity, n_workers)
        return bag.map(send).by_key(max(1, len(partitions))).map(work)


@dataclass(frozen=True)
class _OnePart:
    """The `Database` of one task."""

    part: Part

    @property
    def n_baskets(self) -> int:
        return self.part.rows.n_baskets

    @property
    def n_items(self) -> int:
        return self.part.rows.n_items

    @property
    def item_counts(self) -> Ints:
        return self.part.rows.item_counts

    def parts(self, query: Query) -> Iterator[Part]:
        yield self.part

    def chunks(self) -> Iterator[Rows]:
        yield self.part.rows


def in_task(run: Run) -> Run:
    """The same run, on the cores that Spark has given to this task."""
    context = TaskContext.get()
    return replace(run, threads=1 if context is None else max(1, int(context.cpus())))


def bare(found: Found) -> Itemsets:
    """A block. Its origin, with every item's name, would often be larger than the block."""
    return Itemsets(found, None)  # type: ignore[arg-type]


def reported(blocks: Iterable[Any]) -> Keyed:
    """The blocks that are not empty, then the report of their size."""
    size = 0
    for block in filter(len, blocks):
        size += len(block)
        yield 0, block
    yield REPORT, size


def best_first(blocks: Sequence[Itemsets], *, losses: bool) -> Itemsets:
    def column(parts: list[Any]) -> Ints | None:
        return None if parts[0] is None else np.concatenate(parts)

    whole = replace(
        blocks[0],
        found=Found.join([block.found for block in blocks]),
        item_values=column([block.item_values for block in blocks]),
        basket_values=column([block.basket_values for block in blocks]),
    )
    return whole._take(ranking(whole.found.sets, scores(whole.found, losses=losses)))


def _to_arrow(found: Found) -> pa.Table:
    items = pa.ListArray.from_arrays(found.sets.offsets.astype(np.int32), found.sets.items)
    return pa.table({"items": items, "count": found.counts})


def _from_arrow(batch: pa.RecordBatch) -> Found:
    lists = batch["items"]
    sets = Sets(offsets_of(lists.value_lengths().to_numpy()), lists.flatten().to_numpy())
    return Found(sets, batch["count"].to_numpy())
