"""A Spark DataFrame to baskets, by the two rounds of the one reader with a shuffle between them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

import polars as pl
import pyarrow as pa
from pyspark import TaskContext
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from basketry.engine.batching import in_groups
from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.options.parsing import reading_given
from basketry.options.table import Options
from basketry.reading import read_baskets
from basketry.reading.census import Census, Staged, stage_draft
from basketry.reading.codebook import Codebook, Totals
from basketry.reading.first_lines import needs_order
from basketry.reading.lines import LineReader
from basketry.reading.numbers import decimal_mark
from basketry.reading.phrases import first_line
from basketry.reading.runs import Runs, grouped, joined
from basketry.reading.sources import open_source
from basketry.reading.tables import Table, distinct_names
from basketry.scale.budget import Budget
from basketry.scale.projection import no_rows, slices
from basketry.spark import bags
from basketry.spark.bags import DATA, Bag, Block, frame_of, report
from basketry.spark.cluster import BLOCK_ENTRIES, Cluster, n_cores

_NAME = "the frame"
_FIRST_ROWS, _NUMBERS_FOR_A_MARK = 10_000, 100_000
# Reading a batch takes several times its own bytes.
_BATCHES_IN_ROOM = 20
_REFUSED = {
    "bins": "cut the numbers into ranges with Spark first, such as by QuantileDiscretizer",
    "date_order": "`where` is Spark's SQL there, in which to_date reads a date",
    "fill_down": "a frame's lines have no order",
}


def read_frame(frame: DataFrame, options: Options, budget: Budget) -> Baskets:
    """A frame of no more than one batch is read on the driver, and any other on the executors."""
    for name in sorted(name for name in _REFUSED if options.given.get(name)):
        raise BasketryError(f"`{name}` does not work on a Spark frame: {_REFUSED[name]}.")
    recorded, frame = reading_given(options), frame.toDF(*distinct_names(frame.columns))
    if isinstance(options.products, DataFrame):
        options = replace(options, products=pl.DataFrame(options.products.toArrow()))
    table = Table.of(_NAME, pl.DataFrame(schema=frame.columns))
    plain = replace(options, where=None, fill_down=False, threads=1, progress=None, given={})
    reader = LineReader.of(table, plain) if options.layout == "lines" else None
    kept = frame if options.where is None else _where(frame, options.where, reader)
    kept = kept.selectExpr(*map(_quoted, _needed(table, reader, options)))
    start = kept.limit(_FIRST_ROWS).toArrow()
    if reader and options.fill_down:
        _check_order(frame, reader, options.where, start)
    row_bytes = start.nbytes // max(1, len(start)) + start.num_columns
    size = max(1, min(budget.lines // 2, budget.room // _BATCHES_IN_ROOM // row_bytes))
    if len(start) <= min(size, _FIRST_ROWS - 1):
        baskets = read_baskets(_widened(start, table.columns), plain)
    elif not kept.selectExpr("1").offset(size).take(1):
        baskets = read_baskets(_widened(kept.toArrow(), table.columns), plain)
    else:
        staged = _first_round(kept, start.schema, table.columns, reader, plain, size)
        baskets = _second_round(staged, reader, plain, budget)
    return replace(baskets, options=recorded, ids=None)


def _first_round(
    frame: DataFrame,
    types: pa.Schema,
    names: Sequence[str],
    reader: LineReader | None,
    options: Options,
    size: int,
) -> Bag:
    """Blocks with a batch's place in the frame and its staged parts, and reports of censuses."""
    mark = _decimal_mark(frame, reader) if reader else ""

    def stage(batches: Iterator[pa.RecordBatch]) -> Iterator[Block]:
        context, censuses = TaskContext.get(), list[Census]()
        partition = context.partitionId() if context else 0
        for number, group in enumerate(in_groups(batches, size)):
            # The cast gives a time the zone that it has on the driver.
            cells = _widened(pa.Table.from_batches(group).cast(types), names)
            for census, parts in _staged(cells, reader, mark, options):
                censuses = [Census.join([*censuses, census])]
                yield Block(((partition, number), parts))
        yield from map(report, censuses)

    return Bag(frame, stage).keep()


def _second_round(
    staged: Bag, reader: LineReader | None, options: Options, budget: Budget
) -> Baskets:
    census = Census.join(block.content for block in staged.reports())
    codebook = Codebook.of(reader.noted(census) if reader else census, options)
    n_buckets = max(n_cores(staged.session), census.n_lines // budget.lines + 1)

    def coded(blocks: Iterator[Block]) -> Iterator[Block]:
        for (place, parts), _, _ in blocks:
            yield from (Block((place, own)) for own in codebook.runs(parts))

    def net(blocks: Iterator[Block]) -> Iterator[Block]:
        totals: list[Totals] = []
        for (_, baskets), _, _ in blocks:
            rows, own, _ = codebook.rows([baskets])
            totals = [sum(totals, own)]
            # A copy leaves the cached counts behind.
            yield from map(Block, slices(replace(rows), BLOCK_ENTRIES))
        yield from map(report, totals)

    runs = staged.only(DATA).map(coded)
    if reader:
        runs = _gathered(runs, "basket", n_buckets, lambda parts: joined(grouped(parts)[0]))
    if options.customer is not None:
        runs = _gathered(runs, "customer", n_buckets, joined)
    kept = runs.map(net).keep()
    reports = kept.reports()
    closing = codebook.close(block.content for block in reports)
    bag = kept.only(DATA)
    if closing.ids is not None:
        bag = bag.map(lambda blocks: (Block(closing.apply(block.content)) for block in blocks))
    if not reports:
        bag = Bag.of(kept.session, [Block(no_rows(len(closing.item_counts)))])
    cluster = Cluster(bag, closing.context.n_baskets, closing.item_counts, budget)
    return Baskets(cluster, closing.context, None, closing.notes)


def _staged(
    cells: pl.DataFrame, reader: LineReader | None, mark: str, options: Options
) -> Iterator[tuple[Census, list[Staged]]]:
    if reader is None:
        for draft in open_source(cells, options).drafts(None):
            yield stage_draft(draft, options.ignore_case)
    else:
        cells = Table.of(_NAME, cells).whole(list(reader.given))
        yield reader.stage(reader.batch(cells, lambda row: f"a row of {_NAME}"), lambda: mark)


def _gathered(runs: Bag, by: str, n_buckets: int, join: Callable[[list[Runs]], Runs]) -> Bag:
    """Blocks with whole baskets or whole customers. Each block's runs come with their place in the
    frame, since a basket with several customers gets the first."""

    def deal(blocks: Iterator[Block]) -> Iterator[Block]:
        for (place, own), _, _ in blocks:
            yield from (Block((place, part), bucket) for bucket, part in own.deal(n_buckets, by))

    def gather(blocks: Iterator[Block]) -> Iterator[Block]:
        for bucket, pieces in bags.grouped(blocks):
            yield Block((bucket, join([part for _, part in sorted(pieces, key=itemgetter(0))])))

    return runs.map(deal).by_key(n_buckets).map(gather)


def _needed(table: Table, reader: LineReader | None, options: Options) -> Sequence[str]:
    if reader:
        return list(reader.given)
    if not options.item or options.layout not in (None, "baskets"):
        return table.columns
    named = {"basket": options.basket, "item": options.item, "customer": [options.customer]}
    names = (table.resolve(own, role) for role in named for own in named[role] if own is not None)
    return list(dict.fromkeys(names))


def _where(frame: DataFrame, condition: str, reader: LineReader | None) -> DataFrame:
    """The rows that pass, by Spark's SQL on the frame's columns and the product table's."""
    if reader and (products := reader.products):
        others = [name for name in products.table.columns if name not in frame.columns]
        if listed := _mentioned(others, condition):
            items = pl.DataFrame(frame.selectExpr(_quoted(reader.item)).distinct().toArrow())
            cells = items.hstack(products.cells(items.to_series(), listed))
            products_frame = frame_of(frame.sparkSession, cells, are_results=False)
            frame = frame.join(products_frame, reader.item, "left")
    try:
        kept = frame.where(condition)
        # Spark Connect looks at a condition only once something is asked.
        _ = kept.selectExpr("1").schema
    except AnalysisException as error:
        raise BasketryError(f"Spark cannot apply `where`: {first_line(error)}") from None
    return kept


def _check_order(frame: DataFrame, reader: LineReader, where: str | None, start: pa.Table) -> None:
    """Refuse an export that has some fields only on the first line of each order."""
    roles = [name for name, (_, option) in reader.given.items() if option != "customer"]
    tested = [name for name in _mentioned(frame.columns, where or "") if name not in roles]
    names = list(dict.fromkeys([*reader.keys, reader.item, *tested]))
    if where is not None:
        start = frame.selectExpr(*map(_quoted, names)).limit(_FIRST_ROWS).toArrow()
    sample = Table.of(_NAME, pl.DataFrame(start)).whole(names)
    if reason := needs_order(sample, reader.keys, reader.item, tested):
        raise BasketryError(
            f"{reason}, and Spark keeps no order of lines. Fill it in on every line, or turn "
            "`fill_down` off to take the blanks as they are."
        )


def _decimal_mark(frame: DataFrame, reader: LineReader) -> str:
    numbers, given = reader.numbers.values(), reader.options.decimal
    texts = [_quoted(name) for name, kind in frame.dtypes if name in numbers and kind == "string"]
    if given or not texts:
        return given or "."
    cells = frame.selectExpr(f"explode(array({', '.join(texts)})) as text")
    sample = cells.where("text rlike '[.,]'").distinct().limit(_NUMBERS_FOR_A_MARK).toArrow()
    return decimal_mark([pl.DataFrame(sample)["text"]], given=None, assumed=".")


def _widened(table: pa.Table, names: Sequence[str]) -> pl.DataFrame:
    """With blanks for the columns that were not fetched, so that positions and notes hold."""
    cells, blank = pl.DataFrame(table), pl.repeat(None, len(table), eager=True)
    return pl.DataFrame([cells[name] if name in cells else blank.alias(name) for name in names])


def _mentioned(names: Iterable[str], condition: str) -> list[str]:
    return [own for own in names if re.search(rf"(?i)(?<!\w){re.escape(own)}(?!\w)", condition)]


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
