"""Which format a file has, told by its content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.encodings import as_utf8
from basketry.reading.files import BLOCK_BYTES, File, Name, Spool, members, named_files, open_file
from basketry.reading.formats.arff import Arff, is_arff
from basketry.reading.formats.delimited import Delimited
from basketry.reading.formats.frames import collection_table, frame_table
from basketry.reading.formats.json_lines import holds_arrays, holds_objects, json_lines, json_rows
from basketry.reading.formats.parquet import scan_parquet
from basketry.reading.formats.workbooks import sheets_of
from basketry.reading.tables import Table

_FENCE = (b"```", b"~~~")
_FENCED = re.compile(rb"(\s*)(```|~~~)[\w -]*([\r\n].*[\r\n])\2\s*", re.DOTALL)
# Nobody copies more than this from a page.
_LONGEST_FENCED = 8 * BLOCK_BYTES


class Tabular(Protocol):
    """A file or sheet that can be read as a table."""

    def layout(self) -> str | None:
        """The layout that its first rows make likely, if any."""

    def table(self, layout: str | None) -> Table: ...


@dataclass(frozen=True)
class _Typed:
    """Parquet or JSON, whose columns have names and types."""

    own: Table

    def layout(self) -> None:
        return None

    def table(self, layout: str | None) -> Table:
        return self.own


def open_files(
    names: Sequence[Name], options: Options, most_held: int | None = None
) -> tuple[list[File], list[str]]:
    """The files that are not empty, unzipped and with text in UTF-8, and notes on them."""
    spool, files, notes = Spool(most_held), [], []
    for name in names:
        inner, listing = members(open_file(name, spool))
        notes += listing
        for file in inner:
            file = _unfenced(as_utf8(file, options.encoding)) if file.format == "text" else file
            if all(block.isspace() for block in file.blocks()):
                notes.append(f"There is nothing in {file.name}.")
            else:
                files.append(file)
    if not files:
        raise BasketryError(notes[-1])
    return files, notes


def tabulars(file: File, options: Options, notes: list[str]) -> Sequence[Tabular]:
    """The file, or its chosen sheets, of which a word may be added to `notes`."""
    if file.format in ("excel", "zip"):
        sheets, choice = sheets_of(file, options)
        notes += choice
        return sheets
    if file.format == "parquet":
        return [_Typed(Table.of(file.name, scan_parquet(file)))]
    if holds_objects(file):
        return [_Typed(replace(json_lines(file), encoding=file.encoding))]
    if holds_arrays(file) and options.separator is None:
        return [_Typed(replace(collection_table(json_rows(file)), name=file.name))]
    return [Arff.of(file, options) if is_arff(file) else Delimited(file, options)]


def open_table(source: object, options: Options) -> Table:
    """One file, frame or collection of rows, with a header."""
    if (names := named_files(source)) is None:
        return frame_table(source) or collection_table(source)
    files, _ = open_files(names, options)
    if len(files) > 1:
        raise BasketryError(f"One table is wanted, but there are {len(files):,} files.")
    return tabulars(files[0], options, [])[0].table("lines")


def _unfenced(file: File) -> File:
    """Without the Markdown fence that comes along when data is copied from a page."""
    may_be = file.size <= _LONGEST_FENCED and file.read(0, 80).lstrip().startswith(_FENCE)
    fenced = _FENCED.fullmatch(file.data) if may_be else None
    return file.holding([fenced[1], fenced[3]]) if fenced else file
