"""Tables with one basket in each row: the layouts `baskets`, `matrix` and `table`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, starmap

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
    read_cells,
    read_list_column,
    without_padding,
)
from basketry.reading.layouts.matrix import cells_of, read_matrix
from basketry.reading.layouts.records import Ranges, numbers_note, ranges_of, read_records
from basketry.reading.names import is_text
from basketry.reading.numbers import decimal_mark
from basketry.reading.phrases import counted, left_out_note, quoted
from basketry.reading.tables import TOTAL, Table, exactly

_ROW = "(row number)"
_BATCH_CELLS, _CELLS_IN_A_LIST = 1 << 24, 16
_ROWS_FOR_NOTES, _MOST_IDS_COMPARED = 1000, 1 << 20


@dataclass(frozen=True, eq=False)
class _Roles:
    """Which columns of a table name its baskets, their customers and their items. `separator` is
    what stands between items within one cell, and `padding` what stands for no item."""

    table: Table
    keys: list[str]
    customer: list[str]
    items: list[str]
    separator: str | None = None
    padding: Sequence[str] = ()

    @staticmethod
    def of(table: Table, options: Options) -> _Roles:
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

    def as_lists(self, options: Options) -> _Roles:
        """With what the first rows show of the lists, unless they show that these are none."""
        sample = self.table.head(self.items, SAMPLE_ROWS)
        if any(dtype.is_nested() for dtype in sample.dtypes):
            return self
        cells = pl.DataFrame([as_written(own).str.strip_chars().fill_null("") for own in sample])
        is_checked, separator = misreads.is_checked(self.table, options), None
        if cells.width == 1 and (options.item or is_checked):
            separator = misreads.separator_within(cells.to_series(), is_alone=True)
            separator = separator or ("," if options.item else None)
        lists = members_of(cells.to_series(), separator).to_list() if separator else cells.rows()
        rows = list(filter(any, lists))
        if is_checked and (fault := misreads.fault_of(rows, self.items, options)):
            raise misreads.misread(self.table, fault, options)
        return replace(self, separator=separator, padding=misreads.padding_of(rows))

    def check_matrix(self, options: Options) -> None:
        if self.keys or not misreads.is_checked(self.table, options):
            return
        first = as_written(self.table.head(self.items[:1], SAMPLE_ROWS).to_series()).drop_nulls()
        if misreads.counts_rows(first.to_list(), first.name):
            raise BasketryError(
                f"The column {quoted(first.name)} of {self.table.name} numbers the rows, so give "
                "it as `basket`. If it holds quantities after all, give `separator`."
            )


@dataclass
class _Counts:
    """What the notes count. `left_out` has each reason's number of rows, and its first place."""

    n_kept: int = 0
    left_out: dict[str, tuple[int, str]] = field(default_factory=dict)
    id_hashes: list[pl.Series] = field(default_factory=list)

    def leave_out(
        self, frame: pl.DataFrame, table: Table, reason: str, test: pl.Expr
    ) -> pl.DataFrame:
        if not len(rows := frame.filter(test)[_ROW]):
            return frame
        n_before, place = self.left_out.get(reason, (0, table.place(rows[0])))
        self.left_out[reason] = n_before + len(rows), place
        return frame.filter(~test.fill_null(False))

    def add_ids(self, ids: pl.DataFrame) -> None:
        if (n_wanted := _MOST_IDS_COMPARED - sum(map(len, self.id_hashes))) > 0:
            self.id_hashes.append(ids[:n_wanted].hash_rows())

    def notes(self, options: Options) -> list[str]:
        notes = [f"`where` kept {counted(self.n_kept, 'row')}."] if options.where else []
        for reason, (n_rows, place) in sorted(self.left_out.items(), reverse=True):
            notes.append(left_out_note(n_rows, reason, place))
        if self.id_hashes and pl.concat(self.id_hashes).is_duplicated().any():
            notes.append("Each row is one basket, though some rows have the same `basket`.")
        return notes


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
        self._ranges: dict[str, Ranges] = {}
        if self._layout == "baskets":
            self._tables = [roles.as_lists(options) for roles in self._tables]
        elif self._layout == "matrix":
            first.check_matrix(options)
        elif options.bins is None:
            self._notes += numbers_note(first.table.head(first.items, _ROWS_FOR_NOTES))
        else:
            marks = options.decimal, first.table.assumed_mark
            self._ranges = ranges_of(self._item_cells(), options.bins, *marks)

    def drafts(self, size: int | None) -> Iterator[Draft]:
        """The notes are on the last one."""
        counts = _Counts()
        drafts = starmap(self._draft, self._rows(size or _BATCH_CELLS, counts))
        last = next(drafts)
        for draft in drafts:
            yield last
            last = draft
        yield replace(last, notes=[*self._notes, *counts.notes(self._options), *last.notes])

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
                    frame = self._without_header(frame, roles, counts)
                if "where" in self._sql:
                    frame = frame.filter(self._sql["where"].evaluate(frame))
                counts.n_kept += len(frame)
                if self._options.basket:
                    frame = _with_ids(frame, roles, counts) if table.is_typed_by_hand else frame
                    counts.add_ids(frame.select(map(exactly, roles.keys)))
                yield roles, frame

    def _without_header(self, frame: pl.DataFrame, roles: _Roles, counts: _Counts) -> pl.DataFrame:
        """Where files were joined, it comes again. A list of items may be like it by chance."""
        names = [*roles.keys, *roles.items][:2]
        if (
            not roles.table.has_header
            or len(names) < 2
            or (self._layout == "baskets" and not roles.keys)
        ):
            return frame
        test = pl.all_horizontal(
            exactly(own).cast(pl.String).str.strip_chars("\ufeff ") == own for own in names
        )
        return counts.leave_out(frame, roles.table, "with the header again", test)

    def _draft(self, roles: _Roles, frame: pl.DataFrame) -> Draft:
        table, cells = roles.table, frame.select(map(exactly, roles.items))
        if self._layout == "table":
            draft = read_records(cells, self._ranges)
        elif self._layout == "matrix":
            matrix = cells_of(cells, lambda: self._mark, lambda at: table.place(frame[_ROW][at]))
            if self._options.layout is None and not matrix.are_flags:
                raise misreads.needs_options(table, self._options)
            draft = read_matrix(matrix, pl.Series(roles.items))
        elif cells.width == 1 and cells.dtypes[0] in (pl.List, pl.Array):
            draft = read_list_column(cells.to_series())
        elif roles.separator:
            draft = read_list_column(members_of(as_written(cells.to_series()), roles.separator))
        else:
            draft = read_cells(cells.cast(pl.String) if table.is_typed_by_hand else cells)
        ids = None if self._row_ids is None else self._row_ids[frame[_ROW]]
        return replace(
            without_padding(draft, roles.padding),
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
    frame = counts.leave_out(frame, roles.table, "with no basket", key == "")
    return counts.leave_out(frame, roles.table, "of totals", key.str.contains(TOTAL))
