"""A Spark DataFrame, or baskets that the driver has read, to rows on the executors."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.pandas.types import to_arrow_schema

from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.options.parsing import reading_given
from basketry.options.table import Options
from basketry.reading.frames import read_tables
from basketry.reading.lines import NUMBER_ROLES, select_lines
from basketry.reading.numbers import decimal_mark
from basketry.reading.phrases import first_line
from basketry.reading.tables import Table
from basketry.scale.batches import LineBatch, gathered
from basketry.scale.budget import Budget
from basketry.scale.normalising import Census, Codebook, Totals, deal, stage_baskets, stage_lines
from basketry.scale.projection import slices
from basketry.spark.bags import REPORT, Bag, Keyed
from basketry.spark.cluster import ClusterRows

_NAME, _BATCH_NAME = "the frame", "one of the frame's Arrow batches"
_NUMBERS_FOR_A_MARK = 100_000
_BLOCK_ENTRIES = 1 << 19
_BLOCKS_AT_ONCE = 16


def read_frame(frame: DataFrame, options: Options, budget: Budget, stack: ExitStack) -> Baskets:
    """The disk runner's two rounds, with a shuffle between them."""
    frame, options = _narrowed(frame, options)
    is_lines, mark = options.layout == "lines", _decimal_mark(frame, options)
    # A row of other layouts is a whole basket.
    batch_rows = budget.lines // (2 if is_lines else 50)

    def stage_one(table: Table) -> tuple[Census, Any]:
        if not is_lines:
            return stage_baskets(read_tables([table], options.layout, options))
        source = select_lines([table], options)
        return stage_lines(LineBatch(source, source.read_all()), mark)

    def stage(batches: Iterator[pa.RecordBatch]) -> Keyed:
        total = None
        for part in gathered(map(pl.DataFrame, batches), batch_rows):
            census, staged = stage_one(Table.of(_BATCH_NAME, part.lazy()))
            total = census if total is None else total + census
            yield 0, staged
        yield REPORT, total

    # With no rows it shows a wrong option at once, and is the census of an empty frame.
    empty = Table.of(_NAME, pl.DataFrame(to_arrow_schema(frame.schema).empty_table()).lazy())
    no_census, _ = stage_one(empty)
    with ExitStack() as staging:
        staged, censuses = Bag(frame, stage).keep(staging)
        census = reduce(Census.__add__, filter(None, censuses), no_census)
        codebook = Codebook.of(
            census, select_lines([empty], options) if is_lines else None, options
        )
        n_cores = frame.sparkSession.sparkContext.defaultParallelism
        n_buckets = max(n_cores, -(-census.n_lines // budget.lines))

        def net(own: Iterator[tuple[int, Any]]) -> Keyed:
            drafts: Any = (block for _, block in own)
            if is_lines:
                drafts = [codebook.grouped(frames)] if (frames := list(drafts)) else []
            sums: list[Totals] = []
            for rows, totals in map(codebook.rows, drafts):
                sums = [reduce(Totals.__add__, sums, totals)]
                yield from ((0, chunk) for chunk in slices(rows, _BLOCK_ENTRIES))
            yield from ((REPORT, totals) for totals in sums)

        if is_lines:
            dealt = staged.map(lambda own: (p for _, lines in own for p in deal(lines, n_buckets)))
            staged = dealt.by_key(n_buckets)
        bag, reports = staged.map(net).keep(stack)
    totals, final, context, notes = codebook.close(reports)
    if final.ids is not None:
        bag = bag.map(lambda own: ((key, final.apply(rows)) for key, rows in own))
    rows = ClusterRows(bag, totals.n_baskets, totals.item_counts[totals.used], budget, stack)
    if final.catalog.parents is not None:
        counts = rows.total(lambda own: own.item_counts, len(final.catalog))
        rows = replace(rows, item_counts=counts)
    return Baskets(rows, context, None, tuple(notes), (), reading_given(options))


def upload(baskets: Baskets, session: SparkSession, budget: Budget, stack: ExitStack) -> Baskets:
    """Send rows a few blocks at a time. A checkpoint lets the driver forget each of them."""
    blocks = (block for rows in baskets.rows.chunks() for block in slices(rows, _BLOCK_ENTRIES))
    frames = [Bag.of(session, []).frame()]
    while turn := list(islice(blocks, _BLOCKS_AT_ONCE)):
        frames.append(Bag.of(session, turn).frame().localCheckpoint())
    bag = Bag(reduce(DataFrame.union, frames))
    rows = ClusterRows(bag, len(baskets), baskets.rows.item_counts, budget, stack)
    return replace(baskets, rows=rows, ids=None)


def _narrowed(frame: DataFrame, options: Options) -> tuple[DataFrame, Options]:
    """The rows and columns that are needed, and options that give those columns by name."""
    if options.where is not None:
        try:
            frame = frame.where(options.where)
        except AnalysisException as error:
            raise BasketryError(f"Spark cannot apply `where`: {first_line(error)}") from None
    table = Table.of(_NAME, pl.LazyFrame(schema=frame.columns))
    options = replace(
        options,
        basket=tuple(table.resolve(column, "basket") for column in options.basket),
        **_by_name(table, options),
        where=None,
    )
    if "item" in options.columns:
        frame = frame.select(*map(_column, dict.fromkeys(options.named)))
    return frame, options


def _decimal_mark(frame: DataFrame, options: Options) -> str:
    names = {str(options.columns[role]) for role in NUMBER_ROLES if role in options.columns}
    texts = [name for name, kind in frame.dtypes if name in names and kind == "string"]
    if options.decimal or not texts:
        return options.decimal or "."
    cells = frame.select(functions.explode(functions.array(*map(_column, texts))).alias("text"))
    sample = cells.where("text rlike '[.,]'").distinct().limit(_NUMBERS_FOR_A_MARK).toArrow()
    return decimal_mark([pl.DataFrame(sample)["text"]], given=None, assumed=".")


def _column(name: Any) -> Column:
    return functions.col("`" + name.replace("`", "``") + "`")


def _by_name(table: Table, options: Options) -> dict[str, Any]:
    names = {role: table.resolve(column, role) for role, column in options.columns.items()}
    listed = {role: (names[role],) for role in ("item", "category") if role in names}
    return {"level": None, "label": None, "category": ()} | names | listed
