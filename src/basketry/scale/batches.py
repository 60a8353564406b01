"""A source as batches: of order lines in any order, or of whole baskets."""

import codecs
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from basketry.engine.batching import in_groups
from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.assembly import Draft
from basketry.reading.delimited import Delimited
from basketry.reading.files import File
from basketry.reading.frames import frame_table, read_tables
from basketry.reading.jsonl import holds_arrays, holds_objects
from basketry.reading.lines import OrderLines, RawLines, select_lines
from basketry.reading.plain import is_spmf, read_basket_text, read_spmf
from basketry.reading.sources import tabular
from basketry.reading.tables import Table, reading
from basketry.scale.budget import Budget
from basketry.scale.pieces import Source

# What reading in one piece takes, for a byte of text and for a cell of a table.
_BYTES_PER_BYTE, _BYTES_PER_CELL = 12, 60
_CELLS_IN_A_LIST = 50


@dataclass(frozen=True, eq=False)
class LineBatch:
    source: OrderLines
    lines: RawLines
    notes: Sequence[str] = ()


Batch = LineBatch | Draft


@dataclass(frozen=True)
class Batched:
    """`size` is about the memory that reading it whole would take. `batches` starts anew at each
    call, and is None where the source can only be read whole."""

    size: float
    batches: Callable[[], Iterator[Batch]] | None


def batched_frame(frame: Any, options: Options, budget: Budget) -> Batched:
    """Other data than a Polars frame would be converted in one piece, and is in memory anyway."""
    table = frame_table(frame) if isinstance(frame, pl.DataFrame | pl.LazyFrame) else None
    if table is None or (options.where and options.layout != "lines"):
        return Batched(0, None)
    return _batched_tables([table], options, budget)


def batched_files(sources: Sequence[Source], options: Options, budget: Budget) -> Batched:
    starts = [source.start() for source in sources]
    size = _BYTES_PER_BYTE * sum(source.size for source in sources)
    if options.where and options.layout != "lines":
        return Batched(size, None)
    if all(map(_is_delimited, starts)):
        return Batched(size, partial(_texts, sources, options, budget))
    are_on_disk = all(source.copy is None and not source.is_zipped for source in sources)
    if are_on_disk and {start.format for start in starts} == {"parquet"}:
        files = [replace(start, path=os.path.abspath(start.name)) for start in starts]
        tables = [tabular(file, options).table(options.layout) for file in files]
        return _batched_tables(tables, options, budget)
    return Batched(size, None)


def gathered(frames: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """The same rows in frames of at least this size, but for the last."""
    return (pl.concat(group, how="vertical_relaxed") for group in in_groups(frames, size))


def _is_delimited(start: File) -> bool:
    start = start.holding(start.data[:].removeprefix(codecs.BOM_UTF8))
    return start.format == "text" and not (holds_objects(start) or holds_arrays(start))


def _batched_tables(tables: Sequence[Table], options: Options, budget: Budget) -> Batched:
    with reading(tables[0].name):
        frames = [table.scan(table.columns) for table in tables]
        n_rows = sum(frame.select(pl.len()).collect().item() for frame in frames)
    if options.layout == "lines":
        size = n_rows * len(options.named) * _BYTES_PER_CELL
        return Batched(size, partial(_typed_lines, tables, options, budget.lines // 2))
    types = frames[0].collect_schema().dtypes()
    width = sum(_CELLS_IN_A_LIST if dtype.is_nested() else 1 for dtype in types)
    height = max(1, budget.lines // width)
    return Batched(n_rows * width * _BYTES_PER_CELL, partial(_typed_rows, tables, options, height))


def _typed_lines(tables: Sequence[Table], options: Options, size: int) -> Iterator[Batch]:
    source = select_lines(tables, options)
    for part in _collected(source.frame, size, tables[0].name):
        yield LineBatch(source, source.raw(part))


def _typed_rows(tables: Sequence[Table], options: Options, size: int) -> Iterator[Batch]:
    for table in tables:
        for part in _collected(table.scan(table.columns), size, table.name):
            own = replace(table, scan=Table.of(table.name, part.lazy()).scan)
            yield read_tables([own], options.layout, options)


def _collected(frame: pl.LazyFrame, size: int, name: str) -> Iterator[pl.DataFrame]:
    """Parts of a frame. There is at least one."""
    with reading(name):
        parts = iter(frame.collect_batches(chunk_size=size))
        yield next(parts, frame.clear().collect())
        yield from parts


def _texts(sources: Sequence[Source], options: Options, budget: Budget) -> Iterator[Batch]:
    layouts, empty = set(), []
    for source in sources:
        pieces = source.pieces(budget.text_bytes, options.encoding)
        first = next((piece for piece in pieces if not piece.data[:].isspace()), None)
        if first is None:
            empty.append(f"There is nothing in {source.name}.")
            continue
        text = Delimited(first, options)
        is_plain = not (options.layout or options.named)
        layout = "spmf" if is_plain and is_spmf(first) else options.layout or text.layout()
        layouts.add(layout)
        if len(layouts) > 1:
            raise BasketryError("These files do not seem to have the same layout. Give `layout`.")
        is_table = layout != "spmf" and (layout != "baskets" or options.named)
        for batch in (_table_text if is_table else _plain_text)(text, layout, pieces):
            yield replace(batch, notes=[*empty, *first.notes, *batch.notes])
    if not layouts:
        raise BasketryError(empty[0])


def _plain_text(text: Delimited, layout: str | None, later: Iterator[File]) -> Iterator[Batch]:
    threads, n_lines = text.options.threads, 0
    for piece in chain([text.file], later):
        if n_lines:
            piece = replace(piece, name=f"the part of {piece.name} after line {n_lines:,}")
        if layout == "spmf":
            yield read_spmf([piece], threads)
        else:
            start = text.first_basket() if piece is text.file else 0
            draft = read_basket_text([(piece, text.separator, start)], threads)
            yield replace(draft, notes=text.notes(layout))
        n_lines += _count_lines(piece)


def _table_text(text: Delimited, layout: str | None, later: Iterator[File]) -> Iterator[Batch]:
    """Each later piece gets the first one's header, and is told what that one showed."""
    first, options = text.table(layout), text.options
    head = text.file.holding(text.file.data[: text.first_basket(layout)])
    settled = replace(options, separator=text.separator, header=first.has_header)
    line = first.first_line or 1
    for piece in chain([text.file], later):
        table = first
        if piece is not text.file:
            piece = replace(head, data=head.data[:] + piece.data[:])
            table = replace(Delimited(piece, settled).table(layout), first_line=line, notes=())
        if layout == "lines":
            source = select_lines([table], options)
            yield LineBatch(source, source.read_all(), table.notes)
        else:
            yield read_tables([table], layout, options)
        line += _count_lines(piece) - _count_lines(head)


def _count_lines(piece: File) -> int:
    return piece.data[:].count(b"\n") or piece.data[:].count(b"\r")
