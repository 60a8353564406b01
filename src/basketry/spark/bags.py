"""Arrays on a Spark cluster.

A row of the DataFrame is one block of arrays, so the JVM moves a few large cells and never looks
at an item. Tasks have no effect but their output, so Spark may run them again.
"""

import gc
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from basketry.errors import BasketryError

# The key of what a task tells the driver: a sum, or a `BasketryError`.
REPORT = -1
_SCHEMA = "key int, block binary"

Keyed = Iterable[tuple[int, Any]]
Batches = Iterator[pa.RecordBatch]


@dataclass(frozen=True)
class Bag:
    """Blocks with keys: those in `source`, or those that `step` makes of its Arrow batches.

    A `BasketryError` in a task travels on as a block, and is raised on the driver. Spark would try
    the task again, and bury the message.
    """

    source: DataFrame
    step: Callable[[Batches], Keyed] | None = None

    @staticmethod
    def of(session: SparkSession, blocks: Iterable[Any]) -> "Bag":
        """Blocks from the driver, with the key 0."""
        batches = [_packed(0, block) for block in blocks]
        table = pa.Table.from_batches(batches, _packed(0, None).schema)
        return Bag(session.createDataFrame(table, _SCHEMA))

    @property
    def session(self) -> SparkSession:
        return self.source.sparkSession

    def frame(self) -> DataFrame:
        if (step := self.step) is None:
            return self.source

        def guarded(batches: Batches) -> Batches:
            try:
                for key, block in step(batches):
                    yield _packed(key, block)
            except BasketryError as error:
                yield _packed(REPORT, error)

        return _mapped(self.source, guarded, _SCHEMA)

    def map(self, task: Callable[[Iterator[tuple[int, Any]]], Keyed]) -> "Bag":
        """`task` takes the keys and blocks of one Spark partition, which may be empty. It runs in
        the same process as the step before it."""
        step = self.step or _unpacked
        return Bag(self.source, lambda batches: task(iter(step(batches))))

    def by_key(self, n_keys: int) -> "Bag":
        """One Spark partition for each key from 0."""
        return Bag(self.frame().repartitionById(n_keys, "key"))

    def to_arrow(self, convert: Callable[[Any], pa.Table], schema: Any) -> DataFrame:
        """A frame with the rows that `convert` makes of each block."""
        step = self.step or _unpacked

        def task(batches: Batches) -> Batches:
            for _, block in step(batches):
                yield from convert(block).to_batches()

        return _mapped(self.source, task, schema)

    def reports(self) -> list[Any]:
        batches = self.frame().where(f"key = {REPORT}").toArrow().to_batches()
        return [report for _, report in _unpacked(batches)]

    def keep(self, stack: ExitStack) -> tuple["Bag", list[Any]]:
        """Run the tasks. Gives their blocks, cached until the stack closes, and their reports."""
        cached = self.frame().persist()
        stack.callback(_release, cached)
        return Bag(cached.where(f"key != {REPORT}")), Bag(cached).reports()

    def download(self) -> Iterator[Any]:
        """The blocks on the driver, a Spark partition at a time."""
        return (_opened(row["block"]) for row in self.frame().toLocalIterator())


def _mapped(frame: DataFrame, task: Callable[[Batches], Batches], schema: Any) -> DataFrame:
    names = frame.columns

    def named(batches: Iterable[pa.RecordBatch]) -> Batches:
        yield from task(batch.rename_columns(names) for batch in batches)
        _spare_collections()

    # `mapInArrow` takes a name with a dot for a field of a struct.
    return frame.toDF(*(f"c{at}" for at in range(len(names)))).mapInArrow(named, schema)


@cache
def _spare_collections() -> None:
    """A worker collects garbage after each task, and would walk all that Numba has imported."""
    gc.collect()
    gc.freeze()


def _release(frame: DataFrame) -> None:
    # The session may have stopped first, and taken its cache along.
    if frame.sparkSession.sparkContext._jsc is not None:
        frame.unpersist()


def _packed(key: int, block: Any) -> pa.RecordBatch:
    content = pickle.dumps(block, pickle.HIGHEST_PROTOCOL)
    return pa.record_batch({"key": pa.array([key], pa.int32()), "block": [content]})


def _unpacked(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Any]]:
    for batch in batches:
        for key, content in zip(batch["key"].to_pylist(), batch["block"], strict=True):
            yield key, _opened(content.as_buffer())


def _opened(content: Any) -> Any:
    block = pickle.loads(content)
    if isinstance(block, BasketryError):
        raise block
    return block
