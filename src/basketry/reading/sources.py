"""Tell what a source is and which layout it has, once, for every runner."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from os import PathLike
from typing import IO, Any, Protocol

import polars as pl

from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.model.catalog import Catalog
from basketry.options.table import Options
from basketry.reading.draft import Draft
from basketry.reading.encodings import guess_note
from basketry.reading.files import File, named_files, resolved
from basketry.reading.formats.delimited import Delimited
from basketry.reading.formats.dispatch import open_files, tabulars
from basketry.reading.formats.frames import is_a, pandas_index
from basketry.reading.formats.json_lines import holds_arrays, holds_objects, json_rows
from basketry.reading.formats.parquet import scan_parquet
from basketry.reading.formats.workbooks import Sheet
from basketry.reading.layouts.basket_text import BasketText, open_basket_text
from basketry.reading.layouts.in_memory import open_memory
from basketry.reading.layouts.misreads import check_title, needs_options
from basketry.reading.layouts.spmf import Spmf, is_spmf
from basketry.reading.layouts.wide import Wide
from basketry.reading.tables import Table, reading
from basketry.support.scratch import too_small


class Frame(Protocol):
    """A data frame of any library."""

    @property
    def columns(self) -> Any: ...


# Paths, streams, frames, matrices, and baskets as lists, sets or dicts.
Source = Baskets | str | PathLike[str] | IO[Any] | Frame | Iterable[Any]
_Part = Table | BasketText | Spmf | Draft

# What reading into memory takes, for a byte of text and for a cell of a table.
_BYTES_PER_BYTE, _BYTES_PER_CELL, _CELLS_IN_A_LIST = 12, 60, 50
# An order line takes the same however wide it is.
_BYTES_PER_LINE = 100
# The part of the room that unzipped or decoded text may take before it goes to a scratch file.
_SPOOLED = 1 / 8


@dataclass(frozen=True, eq=False)
class Opened:
    """Order lines are in `tables`. For any other layout, `drafts` gives whole baskets: about so
    many items at a time, or as it likes for None. `size` is about the memory that reading it all
    takes, and `guessed` has the files whose encoding is a guess."""

    tables: Sequence[Table]
    drafts: Callable[[int | None], Iterator[Draft]]
    notes: Sequence[str] = ()
    paths: tuple[str, ...] = ()
    size: int = 0
    guessed: Sequence[File] = ()

    def encoding_notes(self, catalog: Catalog) -> list[str]:
        if not self.guessed:
            return []
        names = catalog.items if catalog.labels is None else catalog.labels
        return [guess_note(file, names.cast(pl.String)) for file in self.guessed]


def open_source(source: Source, options: Options, room: int | None = None) -> Opened:
    """With `room`, only a small part of so many bytes is ever held."""
    if (names := named_files(source)) is None:
        return _open_data(source, options)
    files, notes = open_files(names, options, None if room is None else int(_SPOOLED * room))
    layouts, parts, size = set(), [], 0
    for file in files:
        size += _size(file, options, room)
        for layout, part in _parts(file, options, notes):
            layouts.add(layout)
            parts.append(part)
    if len(layouts) > 1:
        raise BasketryError(
            "These files do not seem to have the same layout. Give `layout`, or read them apart."
        )
    guessed = [own for own in files if own.encoding and not own.encoding.startswith("utf")]
    return replace(
        _opened(parts, layouts.pop(), options),
        notes=notes,
        paths=tuple(path for name in names if (path := resolved(name))),
        size=size,
        guessed=() if options.encoding else guessed,
    )


def _open_data(source: Any, options: Options) -> Opened:
    if options.layout == "spmf":
        raise BasketryError("`layout` spmf is for text files.")
    part = open_memory(source, options)
    has_index = (
        isinstance(part, Table) and is_a(source, "pandas", "DataFrame") and not options.basket
    )
    opened = _opened([part], options.layout, options, pandas_index(source) if has_index else None)
    if options.memory and isinstance(source, pl.DataFrame | pl.LazyFrame):
        return replace(opened, size=_frame_size(source.lazy(), options, "the frame"))
    return opened


def _opened(
    parts: Sequence[_Part], layout: str | None, options: Options, ids: pl.DataFrame | None = None
) -> Opened:
    readers: list[Wide | BasketText | Spmf | Draft] = []
    for _, alike in groupby(parts, type):
        group: list[Any] = list(alike)
        if layout == "lines":
            return Opened(group, lambda _: iter(()))
        readers += [Wide(group, layout, options, ids)] if isinstance(group[0], Table) else group

    def drafts(size: int | None) -> Iterator[Draft]:
        for reader in readers:
            yield from [reader] if isinstance(reader, Draft) else reader.drafts(size)

    return Opened([], drafts)


def _parts(file: File, options: Options, notes: list[str]) -> Iterator[tuple[str | None, _Part]]:
    """A file, or each of its sheets, with its layout."""
    is_text, given = file.format == "text", options.layout
    if given == "spmf" and not is_text:
        raise BasketryError("`layout` spmf is for text files.")
    if given == "spmf" or (is_text and not (given or options.named) and is_spmf(file)):
        spmf = Spmf.of(file, options)
        yield "spmf" if spmf.n_fields == 1 else "spmf with values", spmf
    elif is_text and holds_arrays(file) and options.separator is None:
        part = open_memory(json_rows(file), options)
        if isinstance(part, Table):
            yield given, replace(part, name=file.name)
        else:
            yield "baskets", part
    else:
        for source in tabulars(file, options, notes):
            layout = given or source.layout()
            if layout == "baskets" and isinstance(source, Delimited | Sheet):
                check_title(source.head, file.name, options)
            if layout == "baskets" and isinstance(source, Delimited):
                yield layout, open_basket_text(source)
            elif layout is None and isinstance(source, Delimited) and source.head.is_overrun:
                raise needs_options(source.table("baskets"), options)
            else:
                yield layout, source.table(layout)


def _size(file: File, options: Options, room: int | None) -> int:
    if room is None:
        return 0
    if file.format == "parquet":
        size = _frame_size(scan_parquet(file), options, file.name)
        held = 0 if file.path else file.size
    else:
        size = _BYTES_PER_BYTE * file.size
        held = size if file.format != "text" or holds_arrays(file) or holds_objects(file) else 0
        if options.layout == "lines" and not held:
            size = _BYTES_PER_LINE * file.size * file.start.count(file.line_end) // len(file.start)
    if options.memory and held > room:
        raise too_small(f"{file.name} can only be read in one piece. Give it as CSV or Parquet")
    return size


def _frame_size(frame: pl.LazyFrame, options: Options, name: str) -> int:
    with reading(name):
        n_rows, dtypes = frame.select(pl.len()).collect().item(), frame.collect_schema().dtypes()
    width = sum(_CELLS_IN_A_LIST if dtype.is_nested() else 1 for dtype in dtypes)
    return n_rows * (_BYTES_PER_LINE if options.layout == "lines" else width * _BYTES_PER_CELL)
