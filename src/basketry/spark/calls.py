"""One verb on baskets that are on the executors, for Python and for the command."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, cast

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from basketry.engine.arrays import Database, Found
from basketry.engine.query import Run
from basketry.errors import BasketryError
from basketry.mining.job import Job
from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.options.table import Options
from basketry.scale.budget import Budget
from basketry.spark.cluster import Blocks, ClusterRows, Extras, best_first
from basketry.spark.deriving import ClusterMiner

_TASK_MEMORY = 2 * 10**9


@dataclass(frozen=True)
class Answer:
    """`empty` is a result with no rows, and `dress` gives a block what it has beside its rows."""

    blocks: Blocks
    empty: Any
    dress: Callable[[Any], Any]
    sort: Callable[[Sequence[Any]], Any]

    def frame(self) -> DataFrame:
        dress, schema = self.dress, from_arrow_schema(_arrow(self.empty).schema)
        types = to_arrow_schema(schema)
        return self.blocks.bag.to_arrow(lambda block: _arrow(dress(block)).cast(types), schema)

    def batches(self) -> Iterator[Any]:
        """The results on the driver, in no order. There is at least one batch."""
        return chain([self.empty], map(self.dress, self.blocks.bag.download()))

    def whole(self) -> Any:
        """The results on the driver, best first."""
        return self.sort(list(self.batches()))


@dataclass(frozen=True)
class Call:
    options: Options
    run: Run
    budget: Budget

    @staticmethod
    def of(options: Options) -> "Call":
        if options.is_classic:
            raise BasketryError("`algorithm` does not run on Spark, which uses the default engine.")
        run = Run(options.threads, options.max_results)
        return Call(replace(options, progress=None), run, Budget.of(options.memory or _TASK_MEMORY))

    def count(self, baskets: Baskets) -> int:
        job = self._job(baskets)
        if self.options.verb == "rules":
            return ClusterMiner(job).count()
        return cast(ClusterRows, baskets.rows).count(job.query, self.run)

    def _job(self, baskets: Baskets) -> Job:
        return Job(baskets, replace(self.options, memory=None), self.run)

    def answer(self, baskets: Baskets) -> Answer:
        job = self._job(baskets)
        if self.options.verb == "rules":
            miner = ClusterMiner(job)
            dress = miner.dresser()
            return Answer(miner.blocks(), dress(miner.nothing()), dress, miner.sorter())
        rows, query, origin = cast(ClusterRows, baskets.rows), job.query, job.origin()
        wanted = {name: getattr(self.options, name) for name in ("item_values", "basket_value")}

        def measured(block: Itemsets, part: Database, run: Run) -> Itemsets:
            result = replace(block, origin=origin).with_measures(part, run, **wanted)
            return replace(result, origin=block.origin)

        extras = Extras(measured, wanted["basket_value"]) if any(wanted.values()) else None
        empty = Itemsets(Found.nothing(with_values=query.by_value), origin, intact=False)
        return Answer(
            rows.mine(query, self.run, extras),
            empty.with_measures(rows, self.run, **wanted),
            partial(replace, origin=origin),
            lambda blocks: replace(best_first(blocks, losses=query.losses), intact=True),
        )


def _arrow(result: Any) -> pa.Table:
    return result.to_polars().to_arrow(compat_level=pl.CompatLevel.oldest())
