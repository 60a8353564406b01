"""Parquet files, whatever their other columns hold."""

import base64
import os
import re
from datetime import timedelta
from itertools import chain

import polars as pl

from basketry.reading.files import File
from basketry.reading.tables import exactly, reading

_ARROW_SCHEMA = re.compile(rb"(?s)ARROW:schema.{2,6}?(/////[A-Za-z0-9+/]*=*)")
_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)")
_EXTENSION = b"ARROW:extension:name"
# A file ends in the length of its footer, and in four letters.
_TAIL_BYTES = 8


def scan_parquet(file: File) -> pl.LazyFrame:
    # Otherwise Polars refuses the whole file for one time zone such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    file = _without_extensions(file)
    frame = pl.scan_parquet(file.path or file.data, glob=False, hive_partitioning=False)
    with reading(file.name):
        schema = frame.collect_schema()
    for name, dtype in schema.items():
        if offset := _OFFSET.fullmatch(getattr(dtype, "time_zone", None) or ""):
            # Polars cannot reckon with such a zone, so these become the times on the clock.
            hours, minutes = (int(offset[1] + part) for part in offset.groups()[1:])
            utc = exactly(name).to_physical().cast(pl.Datetime(dtype.time_unit))  # type: ignore[attr-defined]
            frame = frame.with_columns(utc + timedelta(hours=hours, minutes=minutes))
    return frame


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
