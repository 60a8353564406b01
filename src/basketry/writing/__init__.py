"""Tables to files, in every format, safely."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from gzip import GzipFile
from pathlib import Path
from typing import BinaryIO, cast

import polars as pl

from basketry.errors import BasketryError
from basketry.model.table import Table, batches
from basketry.options.table import OPTIONS
from basketry.writing.excel import write_excel
from basketry.writing.files import Location, replacing
from basketry.writing.parquet import write_parquet
from basketry.writing.text import WRITERS

__all__ = ["format_of", "replacing", "write_frames", "write_tables"]

_EXTENSIONS = {
    ".parquet": "parquet",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xlsx": "xlsx",
    ".dat": "fimi",
    ".fimi": "fimi",
    ".txt": "spmf",
    ".spmf": "spmf",
}


def format_of(path: Location, format: str | None = None) -> str:
    """The format that was named, else that of the extension. Standard output, "-", takes CSV."""
    name = Path(path).name.lower()
    if format is None:
        extension = Path(name.removesuffix(".gz")).suffix
        format = "csv" if str(path) == "-" else _EXTENSIONS.get(extension)
    if format is None:
        raise BasketryError(
            f"The name {str(path)!r} shows no format. End it in {', '.join(_EXTENSIONS)}, or give "
            "`format`."
        )
    OPTIONS["format"].check(format, "format")
    if name.endswith(".gz") and format not in WRITERS:
        raise BasketryError(f"A {format} file is compressed already. Leave out the .gz.")
    return format


def write_frames(
    frames: pl.DataFrame | Iterable[pl.DataFrame],
    path: Location,
    *,
    format: str | None = None,
    inputs: Iterable[Location] = (),
) -> None:
    """Write a frame, or one or more with the same columns. `inputs` are never overwritten."""
    several = [frames] if isinstance(frames, pl.DataFrame) else frames
    write_tables((dict(frame.to_dict()) for frame in several), path, format=format, inputs=inputs)


def write_tables(
    tables: Iterable[Table],
    path: Location,
    *,
    format: str | None = None,
    inputs: Iterable[Location] = (),
    metadata: Callable[[], dict[str, str]] = dict,
) -> None:
    """Write one or more tables as one. Parquet asks for `metadata` after the last of them."""
    format = format_of(path, format)
    parts: Iterator[Table] = (batch for table in tables for batch in batches(table))
    with ExitStack() as stack:
        file = stack.enter_context(replacing(path, inputs=inputs))
        if str(path).lower().endswith(".gz"):
            zipped = GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0)
            file = cast(BinaryIO, stack.enter_context(zipped))
        if format == "parquet":
            write_parquet(parts, file, metadata)
        elif format == "xlsx":
            write_excel(parts, file)
        else:
            WRITERS[format](parts, file)
