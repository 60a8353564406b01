"""The tables of some order lines as one stream of batches, with what is settled once for all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain

import numpy as np
import polars as pl

from basketry.engine.threads import ahead
from basketry.options.table import Options
from basketry.reading.census import Census, Staged
from basketry.reading.first_lines import IdFiller, OrderFields, omits_ids
from basketry.reading.lines import FOOTER_LINES, Batch, Expression, LineReader
from basketry.reading.names import Cells, is_text
from basketry.reading.numbers import decimal_mark
from basketry.reading.phrases import listed
from basketry.reading.tables import TOTAL, Table
from basketry.reading.where import columns_of, prepare

# So many first lines nearly always settle a question, which then takes no pass of its own.
_SAMPLE_LINES = 1 << 12


@dataclass(frozen=True, eq=False, kw_only=True)
class _Stacked(Table):
    """Several tables as one. `heights` has the rows of those that a pass has come through."""

    tables: Sequence[Table]
    heights: dict[int, int]

    def place(self, row: int) -> str:
        at = 0
        while at + 1 < len(self.tables) and row >= self.heights.get(at, row + 1):
            row, at = row - self.heights[at], at + 1
        return self.tables[at].place(row)


class LineSource:
    """`size` is the lines in a batch, and `most_orders` how many orders a pass may remember."""

    def __init__(
        self, tables: Sequence[Table], options: Options, size: int, most_orders: float
    ) -> None:
        self._tables, self._size, self._options = tables, size, options
        self._reader = reader = LineReader.of(tables[0], options)
        self._heights: dict[int, int] = {}
        listed_too = reader.products.table.columns if reader.products else ()
        columns = list(dict.fromkeys([*tables[0].columns, *listed_too]))
        form = vars(tables[0]).copy()
        form.update(columns=columns, batches=self._scan, coded_batches=None)
        whole = _Stacked(**form, tables=tables, heights=self._heights)
        sql = {option: text for option in ("where", "split") if (text := getattr(options, option))}
        self._given = {
            name: (name, option)
            for option, text in sql.items()
            for name in columns_of(text, option, whole)
            if name in reader.columns
        } | dict(reader.given)
        self._fills_ids = False
        self._fields: OrderFields | None = None
        # A lazy frame may be dear to run, so the pass that is staged gives the sample too.
        self._stream = self._read(list(self._given), size)
        self._first = next(self._stream)
        if options.fill_down:
            self._look_at_first_lines(most_orders)
        self._sql: dict[str, Expression] = {
            option: prepare(text, option, whole, options) for option, text in sql.items()
        }

    def staged(self) -> Iterator[tuple[Census, list[Staged]]]:
        """Each batch's census and lines. This can be called once."""
        stage = partial(
            self._reader.stage,
            decimal_mark=cache(self._decimal_mark),
            where=self._sql.get("where"),
            split=self._sql.get("split"),
        )
        return ahead(stage, self._filled(chain([self._first], self._stream)), self._options.threads)

    def noted(self, census: Census) -> Census:
        """The census of all batches, with the notes on the source."""
        # They refer back to this object, and that cycle would keep unzipped files in memory.
        self._sql.clear()
        notes = [note for table in self._tables for note in table.notes]
        keys = self._reader.keys if self._fills_ids else ()
        if filled := [*keys, *(self._fields.cells.columns if self._fields else ())]:
            notes.append(
                f"Filled {listed(filled)} down from the first line of each order to its other "
                "lines. To keep them blank, turn `fill_down` off."
            )
        return self._reader.noted(replace(census, notes=list(dict.fromkeys(notes))))

    def _look_at_first_lines(self, most_orders: float) -> None:
        reader, scan = self._reader, partial(self._scan, size=self._size)
        self._fills_ids = omits_ids(
            scan, self._sample().cells.frame(), reader.keys, reader.item, most_orders
        )
        own = {*reader.keys, reader.item, reader.mined, *reader.texts.values()}
        columns = [name for name in self._given if name not in {*own, *reader.numbers.values()}]
        if columns:
            sample = self._sample().cells.frame()
            self._fields = OrderFields.of(scan, sample, reader.keys, columns, most_orders)

    def _decimal_mark(self) -> str:
        where, names = self._sql.get("where"), list(dict.fromkeys(self._reader.numbers.values()))

        def texts(batch: Batch) -> pl.Series:
            """The distinct numbers that are written as text, line by line."""
            frame = self._reader.selected(batch, where).cells.select(names).frame()
            cells = [frame[name].cast(pl.String) for name in names if is_text(frame[name].dtype)]
            by_line = np.arange(len(cells) * len(frame)).reshape(len(cells), -1).T.ravel()
            return pl.concat([own.alias("") for own in cells])[by_line].unique(maintain_order=True)

        batches = chain([self._sample()], self._filled(self._read(list(self._given), self._size)))
        assumed = "." if all(table.assumed_mark for table in self._tables) else None
        return decimal_mark(map(texts, batches), given=self._options.decimal, assumed=assumed)

    def _sample(self) -> Batch:
        first = self._first
        items = replace(first.items, codes=first.items.codes[:_SAMPLE_LINES])
        strays = {why: rows[rows < _SAMPLE_LINES] for why, rows in first.strays.items()}
        start = Batch(first.cells.take(slice(_SAMPLE_LINES)), items, strays, first.place)
        return next(self._filled(iter([start])))

    def _scan(self, columns: Sequence[str], size: int) -> Iterator[pl.DataFrame]:
        """A pass over some columns, of the lines or of their products."""
        reader = self._reader
        own = [*reader.keys, reader.item, *(name for name in columns if name in reader.columns)]
        is_whole = len(self._tables) == 1 and self._heights.get(0) == len(self._first.cells)
        batches = iter([self._first]) if is_whole else self._read(list(dict.fromkeys(own)), size)
        return (reader.cells(batch, columns).frame() for batch in self._filled(batches))

    def _filled(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """With what stands only on an order's first line on all its lines."""
        filler = IdFiller(self._reader.keys)
        for batch in batches:
            if self._fills_ids:
                is_item = ~batch.items.distinct.cast(pl.String).str.contains(TOTAL)
                has_item = is_item.fill_null(False).to_numpy()[batch.items.codes]
                batch = replace(batch, cells=Cells.of(filler.filled(batch.cells.frame(), has_item)))
            if self._fields:
                batch = replace(batch, cells=Cells.of(self._fields.spread(batch.cells.frame())))
            yield batch

    def _read(self, columns: Sequence[str], size: int) -> Iterator[Batch]:
        """Every row of every table, with the first table's names and one type for each column."""
        scans = [self._scanner(table, columns) for table in self._tables]
        dtypes = {}
        if len(scans) > 1:
            starts = (next(scan(1)).frame().clear() for scan in scans)
            dtypes = dict(pl.concat(starts, how="vertical_relaxed").schema)
        for at, (table, scan) in enumerate(zip(self._tables, scans, strict=True)):
            start = 0
            for cells, is_last in _with_foot(scan(size)):
                if is_last:
                    self._heights[at] = start + len(cells)
                place = partial(_place, table, start)
                yield self._reader.batch(_cast(cells, dtypes), place, is_last=is_last)
                start += len(cells)

    def _scanner(self, table: Table, columns: Sequence[str]) -> Callable[[int], Iterator[Cells]]:
        reader = self._reader
        names = {name: table.resolve(*self._given[name]) for name in columns}
        wanted = list(dict.fromkeys(names.values()))
        # What is typed into a sheet as a code is text, like that in a text file.
        texts = reader.given.keys() - reader.numbers.values() if table.is_typed_by_hand else ()

        def scan(size: int) -> Iterator[Cells]:
            if table.coded_batches:
                ids = [names[key] for key in reader.keys if names[key] != names[reader.item]]
                batches = table.coded_batches(wanted, size, ids, self._options.threads)
            else:
                batches = map(Cells.of, table.batches(wanted, size))
            for cells in batches:
                renamed = Cells({name: cells.columns[own] for name, own in names.items()})
                yield _cast(renamed, dict.fromkeys(texts, pl.String()))

        return scan


def _cast(cells: Cells, dtypes: Mapping[str, pl.DataType]) -> Cells:
    """Columns that come as codes are text, to which any other type gives way."""
    return Cells(
        {
            name: own.cast(dtypes[name]) if name in dtypes and isinstance(own, pl.Series) else own
            for name, own in cells.columns.items()
        }
    )


def _place(table: Table, start: int, row: int) -> str:
    return table.place(start + row)


def _with_foot(batches: Iterator[Cells]) -> Iterator[tuple[Cells, bool]]:
    """Each batch, and whether it is the last. That one holds the whole foot of the table."""
    held = next(batches)
    for cells in batches:
        if len(cells) < FOOTER_LINES:
            both = pl.concat([held.frame(), cells.frame()], rechunk=len(held) <= FOOTER_LINES)
            held, cells = Cells.of(both.head(-FOOTER_LINES)), Cells.of(both.tail(FOOTER_LINES))
        if len(held):
            yield held, False
        held = cells
    yield held, True
