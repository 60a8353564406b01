"""Parquet files, whatever their other columns hold."""

import os
import re
from datetime import timedelta

import polars as pl

from basketry.reading.files import File
from basketry.reading.tables import exactly, reading

_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)")


def scan_parquet(file: File) -> pl.LazyFrame:
    # Otherwise Polars refuses the whole file for one time zone such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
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
