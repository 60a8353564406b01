"""The Spark runner: rows on the executors, and one task for each partition."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import islice

from pyspark import TaskContext
from pyspark.sql import SparkSession

from basketry.engine.arrays import Database, Ints, PartsTask, Rows, Summable
from basketry.engine.query import Query, Run
from basketry.scale.budget import Budget
from basketry.scale.partitions import Partition, Tallies, plan
from basketry.scale.projection import joined, needed, project, slices, tallies
from basketry.spark.bags import Bag, Block, grouped, report

BLOCK_ENTRIES = 1 << 20
_BLOCKS_AT_ONCE = 4
# Work is only estimated, so each core gets several tasks.
_TASKS_PER_CORE = 2


@dataclass(frozen=True, eq=False)
class Cluster:
    """A `Database` whose chunks are the blocks of a bag. `budget` is that of one task, and `whole`
    has the same rows where they are in the driver's memory too."""

    bag: Bag
    n_baskets: int
    item_counts: Ints
    budget: Budget
    whole: Rows | None = None

    @staticmethod
    def of(database: Database, session: SparkSession, budget: Budget) -> Cluster:
        """Send rows a few blocks at a time, so that the driver need not hold them."""
        blocks = (Block(own) for rows in database.chunks() for own in slices(rows, BLOCK_ENTRIES))
        bags = [Bag.of(session, islice(blocks, _BLOCKS_AT_ONCE))]
        while turn := list(islice(blocks, _BLOCKS_AT_ONCE)):
            bags.append(Bag.of(session, turn).keep())
            bags[-1].reports()
        whole = database if isinstance(database, Rows) and len(bags) == 1 else None
        return Cluster(Bag.union(bags), database.n_baskets, database.item_counts, budget, whole)

    @property
    def n_items(self) -> int:
        return len(self.item_counts)

    @cached_property
    def n_tasks(self) -> int:
        """How many tasks keep every core busy."""
        return _TASKS_PER_CORE * n_cores(self.bag.session)

    def chunks(self) -> Iterator[Rows]:
        return self.bag.download()

    def total[Sum: Summable](self, task: Callable[[Rows], Sum]) -> Sum:
        if self.whole is not None:
            return task(self.whole)

        def summed(blocks: Iterator[Block]) -> Iterator[Block]:
            terms = (task(block.content) for block in blocks)
            return (report(reduce(operator.add, terms, first)) for first in terms)

        return reduce(operator.add, (own.content for own in self.bag.map(summed).reports()))

    def search[Outcome](
        self, query: Query, run: Run, task: PartsTask[Outcome]
    ) -> Iterable[Outcome]:
        return [own.content for own in self.searched(query, run, task).map(_reported).reports()]

    def searched[Outcome](self, query: Query, run: Run, task: PartsTask[Outcome]) -> Bag:
        """What `search` gives, still on the executors. Each block has the key of its partition."""
        partitions, run = self._partitions(query), replace(run, progress=None)

        def send(blocks: Iterator[Block]) -> Iterator[Block]:
            for block in blocks:
                shares = project(needed(block.content, query), partitions)
                yield from (Block(share, key) for key, share in enumerate(shares))

        def work(blocks: Iterator[Block]) -> Iterator[Block]:
            for key, shares in grouped(blocks):
                part = partitions[key].part(joined(shares))
                shares.clear()
                yield from (Block(outcome, key) for outcome in task([part], in_task(run)))

        return self.bag.map(send).by_key(max(1, len(partitions))).map(work)

    def _partitions(self, query: Query) -> list[Partition]:
        def tally(turn: Sequence[Partition]) -> Tallies:
            return self.total(lambda rows: tallies(needed(rows, query), turn))

        capacity = self.budget.capacity(by_value=query.by_value)
        return plan(query, self.item_counts, tally, capacity, self.n_tasks)


def n_cores(session: SparkSession) -> int:
    # A range has a Spark partition for each core, and its last number is in the last of them.
    return 1 + int(session.range(1).selectExpr("spark_partition_id()").collect()[0][0])


def in_task(run: Run) -> Run:
    """The same run, within the cores that Spark has given to this task."""
    context = TaskContext.get()
    return replace(run, threads=1 if context is None else min(run.threads, context.cpus()))


def _reported(blocks: Iterator[Block]) -> Iterator[Block]:
    return (report(block.content) for block in blocks)
