"""JSON: an object or an array on each line, or one array of them."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from basketry.errors import BasketryError
from basketry.reading.encodings import undecodable
from basketry.reading.files import File
from basketry.reading.formats.frames import collection_table
from basketry.reading.tables import Table

_OBJECT = re.compile(rb'\s*\{\s*"[^\r\n]*?"\s*:')
_ARRAY = re.compile(rb'\s*\[\s*(?:["\[{\]]|-?\d+\s*(?:,|\]\s*(?:\n|\Z)))')


def holds_objects(file: File) -> bool:
    return bool(_OBJECT.match(file.start))


def holds_arrays(file: File) -> bool:
    return bool(_ARRAY.match(file.start))


def json_lines(file: File) -> Table:
    """Objects as the rows of a table."""
    text = file.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        return Table.of(file.name, pl.scan_ndjson(text, infer_schema_length=None))
    except BasketryError:
        # Polars wants one type for every column, even for those that nobody asks for.
        lines = enumerate(text.split(b"\n"), start=1)
        rows = [_object(line, number, file) for number, line in lines if line.strip()]
        return replace(collection_table(rows), name=file.name)


def json_rows(file: File) -> list[Any]:
    """One JSON array on each line, or one array of arrays or of objects."""
    try:
        rows = json.loads(b"[%b]" % re.sub(rb"\][ \t]*[\r\n]\s*\[", b"],\n[", file.data))
    except UnicodeDecodeError:
        raise undecodable(file.name) from None
    except (ValueError, RecursionError) as error:
        raise BasketryError(f"Cannot read {file.name} as JSON: {error}.") from None
    is_nested = len(rows) == 1 and all(isinstance(row, list | dict) for row in rows[0])
    return rows[0] if is_nested else rows


def _object(line: bytes, number: int, file: File) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(row := json.loads(line), dict):
            return row
    raise BasketryError(
        f"Each line must be one JSON object, but line {number:,} of {file.name} is not."
    )
