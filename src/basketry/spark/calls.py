"""One verb on Spark, for Python and for the command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from math import inf

from pyspark.sql import SparkSession

from basketry.engine.arrays import Rows
from basketry.engine.query import WORK_PER_SECOND, Allowance, Run
from basketry.errors import BasketryError, OutOfTime
from basketry.mining.job import Job
from basketry.model.baskets import Baskets
from basketry.options.table import Options
from basketry.scale.budget import Budget
from basketry.spark import answers
from basketry.spark.answers import Answer, Findings
from basketry.spark.cluster import Cluster
from basketry.spark.session import plain_failures
from basketry.support.progress import watching

_TASK_MEMORY = 2 * 10**9
# The driver answers by itself within so many itemsets or rules, and so much work. The first Spark
# job would not have ended by then.
_FEW_RESULTS, _LITTLE_WORK = 100_000, WORK_PER_SECOND


@dataclass(frozen=True)
class Call:
    """`budget` is that of one task."""

    job: Job
    session: SparkSession
    budget: Budget

    def count(self) -> int:
        is_storing = self.job.options.verb in ("rules", "generators")
        with suppress(OutOfTime):
            return answers.count(self._briefly(most_found=_FEW_RESULTS if is_storing else inf))
        return answers.count_on(*self._on_cluster())

    def answer(self) -> Findings | Answer:
        """A small answer in order, or any other on the executors."""
        with suppress(OutOfTime):
            return answers.mine(self._briefly(most_found=_FEW_RESULTS))
        answer = answers.answer_on(*self._on_cluster())
        self._tell(1.0, answer.size)
        return answer

    def _briefly(self, most_found: float) -> Job:
        """The job for the driver, which raises `OutOfTime` where it is work for the cluster."""

        def watch(done: float, n_found: int) -> None:
            if n_found > most_found:
                raise OutOfTime("The driver holds only a few results.")
            self._tell(done, n_found)

        if not isinstance(self.job.baskets.rows, Rows):
            raise OutOfTime("The driver does not hold the baskets.")
        run = replace(self.job.run, progress=watch, allowance=Allowance(_LITTLE_WORK))
        return replace(self.job, run=run)

    def _on_cluster(self) -> tuple[Cluster, Job]:
        job, rows = self.job, self.job.baskets.rows
        cluster = rows if isinstance(rows, Cluster) else Cluster.of(rows, self.session, self.budget)
        return cluster, replace(job, baskets=replace(job.baskets, rows=cluster, ids=None))

    def _tell(self, done: float, n_found: int) -> None:
        if self.job.run.progress:
            self.job.run.progress(done, n_found)


@contextmanager
def open_call(
    session: SparkSession, options: Options, read: Callable[[Budget], Baskets]
) -> Iterator[Call]:
    """Refuse what Spark cannot honour, read, and turn Spark's failures into one message."""
    if options.is_classic:
        raise BasketryError("`algorithm` does not work on Spark, which runs the usual search.")
    if options.split is not None:
        raise BasketryError("`split` does not work on Spark, whose verbs make no use of groups.")
    budget = Budget.of(options.memory or _TASK_MEMORY)
    # The notice of a long search would come only once the search is over.
    with plain_failures(), watching(options.progress or False) as progress:
        run = Run(options.threads, options.max_results, progress)
        yield Call(Job(read(budget), replace(options, memory=None), run), session, budget)
