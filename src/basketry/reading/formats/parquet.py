"""Parquet files, whatever their other columns hold."""

import base64
import os
import re
from itertools import chain

import polars as pl

from basketry.reading.files import File

_ARROW_SCHEMA = re.compile(rb"(?s)ARROW:schema.{2,6}?(/////[A-Za-z0-9+/]*=*)")
_EXTENSION = b"ARROW:extension:name"
# A file ends in the length of its footer, and in four letters.
_TAIL_BYTES = 8


def scan_parquet(file: File) -> pl.LazyFrame:
    # Otherwise Polars refuses the whole file for one time zone such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    file = _without_extensions(file)
    return pl.scan_parquet(file.path or file.data, glob=False, hive_partitioning=False)


def _without_extensions(file: File) -> File:
    """With types such as Arrow's UUID as what they are stored as, which every Polars can read."""
    end = max(file.size - _TAIL_BYTES, 0)
    start = max(end - int.from_bytes(file.read(end, end + 4), "little"), 0)
    footer = file.read(start, file.size)
    stored = _ARROW_SCHEMA.search(footer)
    digits = stored[1][: len(stored[1]) // 4 * 4] if stored else b""
    if _EXTENSION not in (schema := base64.b64decode(digits)):
        return file
    plain = base64.b64encode(schema.replace(_EXTENSION, _EXTENSION.lower()))
    return file.holding(chain(file.blocks(start), [footer.replace(digits, plain)]))
