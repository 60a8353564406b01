"""DuckDB, shut off from files, extensions and the network, as a parser and evaluator of SQL."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import polars as pl

from basketry.reading.phrases import first_line

if TYPE_CHECKING:
    import duckdb

# A part of DuckDB's syntax tree, as in its JSON. What constants, casts and functions hold differs
# between versions, so those are only ever looked at as SQL.
Node = dict[str, Any]

_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    # Batches already run side by side.
    "threads": 1,
}


class SqlError(Exception):
    """What DuckDB said, in one line."""


def parse(*expressions: str) -> list[Node]:
    tree = _tree("SELECT " + ", ".join(f"({own}\n)" for own in expressions))
    nodes: list[Node] = tree["statements"][0]["node"].get("select_list", [])
    if len(nodes) != len(expressions) or _query(tree) != f"SELECT {render(*nodes)}":
        raise SqlError("it is more than one expression")
    return nodes


def render(*nodes: Node) -> str:
    """The expressions as SQL, with commas between them."""
    (statement,) = _plain_select()["statements"]
    select = statement | {"node": statement["node"] | {"select_list": nodes}}
    return _query(_plain_select() | {"statements": [select]}).removeprefix("SELECT ")


def evaluate(expressions: str, frame: pl.DataFrame) -> pl.DataFrame:
    """The expressions for each row of a frame. Any thread may call this."""
    with _cursor() as cursor:
        # Arrow's C interface needs neither pyarrow nor pandas.
        rows = cursor.from_arrow(frame.__arrow_c_stream__()).project(expressions)
        return pl.DataFrame(_Stream(rows))


def check_for_each_row(expression: str, row: pl.DataFrame) -> None:
    """DuckDB allows no aggregate and no unnest in a filter."""
    with _cursor() as cursor:
        cursor.from_arrow(row.__arrow_c_stream__()).filter(f"({expression}) IS NULL")


def describe(nodes: Sequence[Node], row: pl.DataFrame) -> list[tuple[str, str | None]]:
    """The type of each expression, and its value on one row, as text."""
    if not nodes:
        return []
    with _cursor() as cursor:
        rows = cursor.from_arrow(row.__arrow_c_stream__()).project(render(*nodes))
        texts = ", ".join(f"CAST(#{at + 1} AS VARCHAR)" for at in range(len(nodes)))
        return list(zip(map(str, rows.types), rows.project(texts).fetchall()[0], strict=True))


@cache
def _database() -> duckdb.DuckDBPyConnection:
    import duckdb

    database = duckdb.connect(config=_SETTINGS)
    database.execute("SET lock_configuration = true")
    return database


@contextmanager
def _cursor() -> Iterator[duckdb.DuckDBPyConnection]:
    import duckdb

    try:
        with _database().cursor() as cursor:
            yield cursor
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        reason = first_line(error).rpartition(" Error: ")[2]
        raise SqlError(re.split(r"\. You might need| when casting from", reason)[0]) from None


@cache
def _plain_select() -> Node:
    return _tree("SELECT 1")


def _tree(query: str) -> Node:
    tree: Node = json.loads(_call("json_serialize_sql", query))
    if tree["error"]:
        raise SqlError(first_line(tree["error_message"]))
    return tree


def _query(tree: Node) -> str:
    return _call("json_deserialize_sql", json.dumps(tree))


def _call(function: str, text: str) -> str:
    # A parameter would make DuckDB import pandas.
    with _cursor() as cursor:
        return str(cursor.execute(f"SELECT {function}({literal(text)})").fetchall()[0][0])


class _Stream:
    """Hides all else, so that Polars does not take a relation for a frame of another library."""

    def __init__(self, rows: Any) -> None:
        self.__arrow_c_stream__ = rows.__arrow_c_stream__


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def children(node: Node) -> Iterator[Node]:
    """The expressions directly within one."""

    def within(part: object) -> Iterator[Node]:
        if isinstance(part, dict) and "class" in part:
            yield part
        elif isinstance(part, dict | list):
            for own in part.values() if isinstance(part, dict) else part:
                yield from within(own)

    return within(list(node.values()))


def descendants(node: Node) -> Iterator[Node]:
    """An expression, after all that are within it."""
    for child in children(node):
        yield from descendants(child)
    yield node


def overwrite(node: Node, new: Node) -> None:
    """Put another expression in a node's place, which may be an argument with a name."""
    new = new | {"alias": node["alias"]}
    node.clear()
    node.update(new)
