"""Tell what a source is and which layout it has, and hand it to that layout's reader."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import IO, Any, Protocol

import polars as pl

from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.options.table import Options
from basketry.reading.assembly import Draft, assemble
from basketry.reading.delimited import Delimited
from basketry.reading.files import File, as_utf8, named_files, open_file, resolved
from basketry.reading.frames import read_memory, read_tables
from basketry.reading.jsonl import holds_arrays, holds_objects, json_lines, json_rows
from basketry.reading.plain import is_spmf, read_basket_text, read_spmf
from basketry.reading.sheets import Workbook
from basketry.reading.tables import Table, refuse_where


class Frame(Protocol):
    """A data frame of any library."""

    @property
    def columns(self) -> Any: ...


# Paths, streams, frames, matrices, and baskets as lists, sets or dicts.
Source = Baskets | str | PathLike[str] | IO[Any] | Frame | Iterable[Any]

_ANYTHING = re.compile(rb"\S")
_FENCED = re.compile(rb"(\s*)(```|~~~)[\w -]*([\r\n].*[\r\n])\2\s*", re.DOTALL)


class Tabular(Protocol):
    """A file that can be read as a table."""

    def layout(self) -> str | None:
        """The layout that its first rows make plain, if any."""

    def table(self, layout: str | None) -> Table: ...


@dataclass(frozen=True)
class _Typed:
    """Parquet or JSON Lines, whose columns have names and types."""

    file: File

    def layout(self) -> None:
        return None

    def table(self, layout: str | None) -> Table:
        if self.file.format != "parquet":
            return json_lines(self.file)
        frame = pl.scan_parquet(self.file.scannable, glob=False, hive_partitioning=False)
        return Table.of(self.file.name, frame)


def read_source(source: Any, options: Options) -> Baskets:
    names = named_files(source)
    if names is None:
        return assemble(read_memory(source, options), options)
    files, notes = open_files(names, options)
    draft = _read_files(files, options)
    draft.notes[:0] = notes
    paths = tuple(path for name in names if (path := resolved(name)))
    return replace(assemble(draft, options), paths=paths)


def open_files(names: Sequence[Any], options: Options) -> tuple[list[File], list[str]]:
    """The files that are not empty, unzipped and with text in UTF-8, and notes on them."""
    files = [open_file(name) for name in names]
    files = [as_utf8(file, options.encoding) if file.needs_decoding else file for file in files]
    files = list(map(_unfenced, files))
    empty = [file for file in files if not _ANYTHING.search(file.data)]
    notes = [f"There is nothing in {file.name}." for file in empty]
    if len(empty) == len(files):
        raise BasketryError(notes[0])
    files = [file for file in files if file not in empty]
    return files, [*notes, *(note for file in files for note in file.notes)]


def _unfenced(file: File) -> File:
    """Without the Markdown fence that comes along when data is copied from a page."""
    fenced = _FENCED.fullmatch(file.data)
    return file.holding(fenced[1] + fenced[3]) if fenced else file


def tabular(file: File, options: Options) -> Tabular:
    if file.format == "excel":
        return Workbook(file, options)
    if file.format == "parquet" or holds_objects(file):
        return _Typed(file)
    return Delimited(file, options)


def _read_files(files: Sequence[File], options: Options) -> Draft:
    layout = options.layout
    is_text = all(file.format == "text" for file in files)
    if layout == "spmf" or (is_text and not (layout or options.named) and all(map(is_spmf, files))):
        if not is_text:
            raise BasketryError("`layout` spmf is for text files.")
        refuse_where(options, "SPMF files")
        return read_spmf(files, options.threads)
    if all(map(holds_arrays, files)) and options.separator is None:
        return read_memory([row for file in files for row in json_rows(file)], options)
    sources = [tabular(file, options) for file in files]
    if layout is None:
        layouts = {source.layout() for source in sources}
        if len(layouts) > 1 or (is_text and not options.named and any(map(is_spmf, files))):
            raise BasketryError("These files do not seem to have the same layout. Give `layout`.")
        layout = layouts.pop()
    texts = [source for source in sources if isinstance(source, Delimited)]
    if layout == "baskets" and len(texts) == len(sources) and not options.named:
        refuse_where(options, "a file of baskets")
        starts = [(text.file, text.separator, text.first_basket()) for text in texts]
        draft = read_basket_text(starts, options.threads)
        draft.notes.extend(note for text in texts for note in text.notes(layout))
        return draft
    return read_tables([source.table(layout) for source in sources], layout, options)
