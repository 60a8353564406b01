"""JSON Lines: an object or an array on each line."""

import json
import re
from typing import Any

import polars as pl

from basketry.errors import BasketryError
from basketry.reading.files import File, undecodable
from basketry.reading.tables import Table

_OBJECT = re.compile(rb'\s*\{\s*"[^\r\n]*?"\s*:')
_ARRAY = re.compile(rb'\s*\[\s*(?:["\[{\]]|-?\d+\s*(?:,|\]\s*(?:\n|\Z)))')


def holds_objects(file: File) -> bool:
    return bool(_OBJECT.match(file.data))


def holds_arrays(file: File) -> bool:
    return bool(_ARRAY.match(file.data))


def json_lines(file: File) -> Table:
    """Objects as the rows of a table."""
    text = file.data[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        return Table.of(file.name, pl.scan_ndjson(text, infer_schema_length=None))
    except BasketryError:
        for number, line in enumerate(text.split(b"\n"), start=1):
            if line.strip() and not _is_object(line):
                raise BasketryError(
                    f"Each line must be one JSON object, with null in place of NaN, but line "
                    f"{number:,} of {file.name} is not."
                ) from None
        raise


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


def _is_object(line: bytes) -> bool:
    try:
        # NaN and Infinity are no JSON, and `int` refuses them.
        return isinstance(json.loads(line, parse_constant=int), dict)
    except (ValueError, RecursionError):
        return False
