"""Arrays on a Spark cluster, through the DataFrame API that every kind of session has.

A row of the DataFrame is one block of arrays, so the JVM moves a few large cells and never looks
at an item. Tasks have no effect but their output, so Spark may run them again.
"""

import gc
import pickle
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import ArrayType, DoubleType, StructType

from basketry.errors import BasketryError
from basketry.support import version

# Only reports go to the driver.
DATA, REPORT = "data", "report"
_ARROW = pa.schema({"content": pa.binary(), "key": pa.int32(), "role": pa.string()})
_SCHEMA = "content binary, key int, role string"


class Block(NamedTuple):
    """Spark moves a block by its `key`, and selects it by its `role`."""

    content: Any
    key: int = 0
    role: str = DATA


Batches = Iterator[pa.RecordBatch]
Task = Callable[[Iterator[Block]], Iterable[Block]]


def report(content: object, key: int = 0) -> Block:
    return Block(content, key, REPORT)


@dataclass(frozen=True)
class Bag:
    """The blocks in `source`, or those that `step` makes of its Arrow batches.

    A `BasketryError` in a task travels on as a report, and is raised on the driver. Spark would
    try the task again, and bury the message.
    """

    source: DataFrame
    step: Callable[[Batches], Iterable[Block]] | None = None

    @staticmethod
    def of(session: SparkSession, blocks: Iterable[Block]) -> Bag:
        """Blocks from the driver."""
        table = pa.Table.from_batches(map(_packed, blocks), _ARROW)
        return Bag(session.createDataFrame(table, _SCHEMA))

    @staticmethod
    def union(bags: Iterable[Bag]) -> Bag:
        return Bag(reduce(lambda some, more: some.union(more), (bag.frame() for bag in bags)))

    @property
    def session(self) -> SparkSession:
        return self.source.sparkSession

    def frame(self) -> DataFrame:
        if (step := self.step) is None:
            return self.source

        def guarded(batches: Batches) -> Batches:
            try:
                yield from map(_packed, step(batches))
            except BasketryError as error:
                yield _packed(report(error))

        return _mapped(self.source, guarded, _SCHEMA)

    def map(self, task: Task) -> Bag:
        """`task` takes the blocks of one Spark partition, which may be empty. It runs in the same
        process as the step before it."""
        step = self.step or _unpacked
        return Bag(self.source, lambda batches: task(iter(step(batches))))

    def only(self, role: str, keys: Collection[int] | None = None) -> Bag:
        among = "" if keys is None else f" and key in ({', '.join(map(str, [-1, *keys]))})"
        return Bag(self.frame().where(f"role = '{role}'{among}"))

    def by_key(self, n_keys: int) -> Bag:
        """The blocks of each key from 0 in one Spark partition, and seldom with another key's."""
        # Spark places rows by a hash, so each key is given a number that hashes to its own place.
        places = f"transform(sequence(1L, {20 * n_keys}L), n -> pmod(hash(n), {n_keys}))"
        placed = self.frame().selectExpr("*", f"array_position({places}, key) as place")
        return Bag(placed.repartition(n_keys, "place").drop("place"))

    def crossed(self, other: Bag) -> Bag:
        """Each of these blocks' content beside each of the other's, with the other's key."""

        def pairs(batches: Batches) -> Iterator[Block]:
            for batch in batches:
                for own, block in zip(batch["own"], _unpacked([batch]), strict=True):
                    yield Block((_opened(own.as_buffer()), block.content), block.key)

        # Without the hint, Spark may broadcast one side through the driver.
        own = self.frame().selectExpr("content as own").hint("shuffle_replicate_nl")
        return Bag(own.crossJoin(other.frame()), pairs)

    def keep(self) -> Bag:
        """The same blocks, which the first action stores on the executors.

        They last as long as any frame that is made from them, and are never computed again. A
        cache would be, from a source that may have changed since the totals were taken.
        """
        return Bag(self.frame().localCheckpoint(eager=False))

    def reports(self) -> list[Block]:
        """Run the tasks."""
        return list(_unpacked(self.only(REPORT).source.toArrow().to_batches()))

    def download(self) -> Iterator[Any]:
        """The contents on the driver, a Spark partition at a time."""
        return (_opened(row["content"]) for row in self.frame().toLocalIterator())

    def to_frame(self, convert: Callable[[Any], pl.DataFrame], like: pl.DataFrame) -> DataFrame:
        """A frame with the rows that `convert` makes of each block, in the columns of `like`."""
        step, schema = self.step or _unpacked, _results_schema(arrow_of(like))
        types = to_arrow_schema(schema)

        def task(batches: Batches) -> Batches:
            for block in step(batches):
                yield from arrow_of(convert(block.content)).cast(types).to_batches()

        return _mapped(self.source, task, schema)


def frame_of(session: SparkSession, cells: pl.DataFrame, *, are_results: bool) -> DataFrame:
    table = arrow_of(cells)
    schema = _results_schema(table) if are_results else from_arrow_schema(table.schema)
    # PySpark cannot take an Arrow table of lists that has no rows.
    return session.createDataFrame(
        table.cast(to_arrow_schema(schema)) if len(table) else [], schema
    )


def _results_schema(results: pa.Table) -> StructType:
    """Only a ratio can be null. Saying so spares the JVM a look at every item."""
    schema = from_arrow_schema(results.schema)
    for field in schema:
        field.nullable = isinstance(field.dataType, DoubleType)
        if isinstance(field.dataType, ArrayType):
            field.dataType.containsNull = False
    return schema


def arrow_of(cells: pl.DataFrame) -> pa.Table:
    return cells.to_arrow(compat_level=pl.CompatLevel.oldest())


def grouped(blocks: Iterable[Block]) -> Iterator[tuple[int, list[Any]]]:
    """Each key, with the contents of its blocks."""
    groups = defaultdict(list)
    for block in blocks:
        groups[block.key].append(block.content)
    return ((key, groups.pop(key)) for key in list(groups))


def _mapped(
    frame: DataFrame, task: Callable[[Batches], Batches], schema: StructType | str
) -> DataFrame:
    names, release = frame.columns, version.__version__

    def named(batches: Iterable[pa.RecordBatch]) -> Batches:
        if version.__version__ != release:
            raise ImportError(
                f"basketry is {version.__version__} here, and {release} on the driver"
            )
        yield from task(batch.rename_columns(names) for batch in batches)
        _spare_collections()

    # `mapInArrow` takes a name with a dot for a field of a struct.
    return frame.toDF(*(f"c{at}" for at in range(len(names)))).mapInArrow(named, schema)


@cache
def _spare_collections() -> None:
    """A worker collects garbage after each task, and would walk all that Numba has imported."""
    gc.collect()
    gc.freeze()


def _packed(block: Block) -> pa.RecordBatch:
    content = cloudpickle.dumps(block.content, pickle.HIGHEST_PROTOCOL)
    return pa.record_batch([[content], [block.key], [block.role]], _ARROW)


def _unpacked(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    for batch in batches:
        for content, key, role in zip(*(batch[name] for name in Block._fields), strict=True):
            yield Block(_opened(content.as_buffer()), key.as_py(), role.as_py())


def _opened(pickled: bytes | pa.Buffer) -> Any:
    content = pickle.loads(pickled)
    if isinstance(content, BasketryError):
        raise content
    return content
