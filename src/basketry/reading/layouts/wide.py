"""Tables with one basket in each row: the layouts `baskets`, `matrix` and `table`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading import where
from basketry.reading.draft import Draft
from basketry.reading.formats.first_rows import SAMPLE_ROWS
from basketry.reading.formats.frames import INDEX_NAMES
from basketry.reading.layouts import misreads
from basketry.reading.layouts.lists import (
    as_written,
    members_of,
    read_list_column,
    without_padding,
)
from basketry.reading.layouts.matrix import cells_of, read_matrix
from basketry.reading.layouts.records import Ranges, item_names, numbers_note, ranges_of
from basketry.reading.names import Coded, is_text
from basketry.reading.netting import Lines
from basketry.reading.numbers import decimal_mark
from basketry.reading.phrases import counted, left_out_note, quoted
from basketry.reading.tables import TOTAL, Table, exactly

_ROW = "(row number)"
_BATCH_CELLS, _CELLS_IN_A_LIST = 1 << 24, 16
_ROWS_FOR_NOTES, _MOST_IDS_COMPARED = 1000, 1 << 20


@dataclass(frozen=True, eq=False)
class _Roles:
    """Which columns of a table name its baskets, their customers and their items."""

    table: Table
    keys: list[str]
    customer: list[str]
    items: list[str]

    @staticmethod
    def of(table: Table, options: Options) -> "_Roles":
        keys = [table.resolve(column, "basket") for column in options.basket]
        customer = [table.resolve(options.customer, "customer")] if options.customer else []
        split = where.columns_of(options.split, "split", table) if options.split else []
        index = [name for name in table.columns if name == table.index or name in INDEX_NAMES]
        others = {*keys, *customer, *split, *index}
        items = list(dict.fromkeys(table.resolve(column, "item") for column in options.item))
        items = items or [*filter(None, [table.lists])]
        items = items or [name for name in table.columns if name not in others]
        if not items:
            raise BasketryError(f"There is no column of items in {table.name}.")
        return _Roles(table, keys or index[:1], customer, items)


@dataclass
class _Counts:
    """What the notes count. `left_out` has each reason's number of rows, and its first place."""

    n_kept: int = 0
    left_out: dict[str, tuple[int, str]] = field(default_factory=dict)
    id_hashes: list[pl.Series] = field(default_factory=list)


class Wide:
    """Everything about some tables that their batches must agree on. With no `layout`, the types of
    the columns must make it plain. `row_ids` name the rows where no column does."""

    def __init__(
        self,
        tables: Sequence[Table],
        layout: str | None,
        options: Options,
        row_ids: pl.DataFrame | None = None,
    ) -> None:
        self._options, self._row_ids = options, row_ids
        if layout is None and tables[0].is_typed_by_hand:
            raise misreads.needs_options(tables[0], options)
        self._tables = [_Roles.of(table, options) for table in tables]
        first = self._first = self._tables[0]
        self._layout = layout or self._plain_layout()
        for own in self._tables:
            if self._layout != "baskets" and set(own.items) != set(first.items):
                raise BasketryError(
                    f"{own.table.name} and {first.table.name} have different columns."
                )
        self._every = replace(
            first.table,
            batches=lambda *wanted: chain.from_iterable(own.batches(*wanted) for own in tables),
        )
        self._sql = {
            option: where.prepare(text, option, self._every, options)
            for option, text in (("where", options.where), ("split", options.split))
            if text is not None
        }
        self._notes = [note for table in tables for note in table.notes]
        self._separator: str | None = None
        self._padding: list[str] = []
        self._ranges: dict[str, Ranges] = {}
        if self._layout == "table":
            self._settle_records()
        else:
            self._check_first_rows()

    def drafts(self, size: int | None) -> Iterator[Draft]:
        counts, last = _Counts(), None
        for roles, frame in self._rows(size or _BATCH_CELLS, counts):
            if last is not None:
                yield last
            last = self._draft(roles, frame)
            if last.ids is not None and sum(map(len, counts.id_hashes)) < _MOST_IDS_COMPARED:
                counts.id_hashes += [last.ids.hash_rows()] if self._options.basket else []
        assert last is not None
        notes = [f"`where` kept {counted(counts.n_kept, 'row')}."] * ("where" in self._sql)
        notes += [
            left_out_note(n, why, place)
            for why, (n, place) in sorted(counts.left_out.items())[::-1]
        ]
        if (
            counts.id_hashes
            and pl.concat(counts.id_hashes)[:_MOST_IDS_COMPARED].is_duplicated().any()
        ):
            notes.append("Each row is one basket, though some rows have the same `basket`.")
        yield replace(last, notes=[*self._notes, *notes, *last.notes])

    def _plain_layout(self) -> str:
        table, columns = self._first.table, self._first.items
        sample = table.head(columns, SAMPLE_ROWS)
        if sample.width == 1 and sample.dtypes[0] in (pl.List, pl.Array):
            return "baskets"
        if self._options.item:
            raise BasketryError(
                f"The column {quoted(columns[0])} does not hold lists. For order lines, give "
                "`basket` too."
            )
        if all(dtype.is_numeric() or dtype in (pl.Boolean, pl.Null) for dtype in sample.dtypes):
            return "matrix"
        if not table.has_header and all(
            is_text(own.dtype) or own.is_null().all() for own in sample
        ):
            return "baskets"
        raise misreads.needs_options(table, self._options)

    def _settle_records(self) -> None:
        options, first = self._options, self._first
        if options.bins is None:
            self._notes += numbers_note(first.table.head(first.items, _ROWS_FOR_NOTES))
        else:
            mark = options.decimal, first.table.assumed_mark
            self._ranges = ranges_of(self._item_cells(), options.bins, *mark)

    def _check_first_rows(self) -> None:
        options, table, columns = self._options, self._first.table, self._first.items
        is_checked = misreads.is_checked(options, table.is_typed_by_hand)
        if self._layout == "matrix":
            if is_checked and not self._first.keys:
                first = as_written(table.head(columns[:1], SAMPLE_ROWS).to_series()).drop_nulls()
                if misreads.counts_rows(first.to_list(), first.name):
                    raise BasketryError(
                        f"The column {quoted(first.name)} of {table.name} numbers the rows, so "
                        "give it as `basket`. If it holds quantities after all, give `separator`."
                    )
            return
        sample = table.head(columns, SAMPLE_ROWS)
        if any(dtype.is_nested() for dtype in sample.dtypes):
            return
        cells = sample.with_columns(
            as_written(own).str.strip_chars().fill_null("") for own in sample
        )
        rows = [row for row in cells.rows() if any(row)]
        if len(columns) == 1 and (options.item or is_checked):
            within = misreads.separator_within(cells.to_series(), is_alone=True)
            self._separator = within or ("," if options.item else None)
        if self._separator:
            rows = members_of(cells.to_series(), self._separator).to_list()
        if is_checked and (fault := misreads.fault_of(rows, columns, options)):
            raise misreads.misread(table, fault, options)
        self._padding = misreads.padding_of(rows)

    def _item_cells(self) -> Iterator[pl.DataFrame]:
        rows = self._rows(_BATCH_CELLS // _CELLS_IN_A_LIST, _Counts())
        return (frame.select(map(exactly, roles.items)) for roles, frame in rows)

    @cached_property
    def _mark(self) -> str:
        texts = (
            own.unique() for frame in self._item_cells() for own in frame if own.dtype == pl.String
        )
        return decimal_mark(texts, given=self._options.decimal, assumed=self._every.assumed_mark)

    def _rows(self, n_cells: int, counts: _Counts) -> Iterator[tuple[_Roles, pl.DataFrame]]:
        """The rows that are baskets, beside their numbers."""
        tested = [name for sql in self._sql.values() for name in sql.columns]
        for roles in self._tables:
            table, start = roles.table, 0
            wanted = list(dict.fromkeys([*roles.keys, *roles.customer, *roles.items, *tested]))
            # A file of text is cut by its bytes, whatever its width.
            width = _CELLS_IN_A_LIST if table.separator else max(len(wanted), _CELLS_IN_A_LIST)
            for batch in table.batches(wanted, max(n_cells // width, 1)):
                frame = batch.with_row_index(_ROW, start)
                start += len(batch)
                if table.is_typed_by_hand:
                    frame = without_blank_rows(frame, wanted)
                if "where" in self._sql:
                    frame = frame.filter(self._sql["where"].evaluate(frame))
                counts.n_kept += len(frame)
                if self._options.basket and table.is_typed_by_hand:
                    frame = _with_ids(frame, roles, counts)
                yield roles, frame

    def _draft(self, roles: _Roles, frame: pl.DataFrame) -> Draft:
        table, cells = roles.table, frame.select(map(exactly, roles.items))
        if self._layout == "table":
            columns = {own.name: Coded.of(own) for own in cells}
            names = [
                item_names(name, own.distinct, self._ranges.get(name))
                for name, own in columns.items()
            ]
            starts = np.cumsum([0, *map(len, names[:-1])], dtype=np.int32)
            codes = np.stack([own.codes for own in columns.values()]) + starts[:, None]
            draft = _by_row(pl.concat([own.alias("item") for own in names]), codes)
        elif self._layout == "matrix":
            matrix = cells_of(cells, lambda: self._mark, lambda at: table.place(frame[_ROW][at]))
            if self._options.layout is None and not matrix.are_flags:
                raise misreads.needs_options(table, self._options)
            draft = read_matrix(matrix, pl.Series(roles.items))
        elif cells.width == 1 and cells.dtypes[0] in (pl.List, pl.Array):
            draft = read_list_column(cells.to_series())
        elif self._separator:
            draft = read_list_column(members_of(as_written(cells.to_series()), self._separator))
        else:
            draft = _read_cells(cells.cast(pl.String) if table.is_typed_by_hand else cells)
        ids = None if self._row_ids is None else self._row_ids[frame[_ROW]]
        return replace(
            without_padding(draft, self._padding),
            ids=frame.select(map(exactly, roles.keys)) if roles.keys else ids,
            customers=frame[roles.customer[0]] if roles.customer else None,
            groups=self._sql["split"].evaluate(frame) if "split" in self._sql else None,
        )


def without_blank_rows(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    def is_filled(name: str) -> pl.Expr:
        return exactly(name).cast(pl.String).str.strip_chars() != ""

    # The first column nearly always settles it.
    if frame.select(is_filled(columns[0]).fill_null(False).all()).item():
        return frame
    return frame.filter(pl.any_horizontal(map(is_filled, columns)))


def _with_ids(frame: pl.DataFrame, roles: _Roles, counts: _Counts) -> pl.DataFrame:
    key = exactly(roles.keys[0]).cast(pl.String).str.strip_chars().fill_null("")
    for reason, test in ("with no basket", key == ""), ("of totals", key.str.contains(TOTAL)):
        if len(rows := frame.filter(test)[_ROW]):
            n_before, place = counts.left_out.get(reason, (0, roles.table.place(rows[0])))
            counts.left_out[reason] = n_before + len(rows), place
            frame = frame.filter(~test)
    return frame


def _read_cells(cells: pl.DataFrame) -> Draft:
    """Each row is a basket, padded with blanks."""
    filled = [column for column in cells if column.null_count() < len(column)]
    if any(is_text(column.dtype) for column in filled) or not filled:
        filled = [as_written(column) for column in filled or cells]
    stacked = pl.concat([column.to_frame("item") for column in filled], how="vertical_relaxed")
    items = Coded.of(stacked.to_series())
    return _by_row(items.distinct, items.codes.reshape(len(filled), len(cells)))


def _by_row(names: pl.Series, codes_by_column: np.ndarray) -> Draft:
    width, height = codes_by_column.shape
    return Draft([names], [Lines(np.arange(height + 1) * width, codes_by_column.T.ravel())])
