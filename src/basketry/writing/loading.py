"""Read back a result that `write` or the command wrote."""

import io
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from basketry.errors import BasketryError
from basketry.model.catalog import Catalog, Context
from basketry.model.itemsets import Itemsets
from basketry.model.result import Origin, labels_column
from basketry.model.rules import Rules
from basketry.model.table import flattened
from basketry.options.table import Options
from basketry.reading.encodings import as_utf8
from basketry.reading.files import File, open_file
from basketry.reading.formats.delimited import Delimited
from basketry.reading.formats.json_lines import json_lines
from basketry.reading.layouts.wide import without_blank_rows
from basketry.reading.numbers import decimal_mark, plain_numbers
from basketry.reading.phrases import first_line, quoted
from basketry.reading.tables import folded
from basketry.support.forks import fork_safe
from basketry.writing import format_of
from basketry.writing.cells import split_cells, unguarded
from basketry.writing.files import Location
from basketry.writing.saving import FORMAT_VERSION, METADATA_KEY, units_column

_SIDES = ("items", "antecedent", "consequent")
_VALUE_COLUMNS = ("value", "item_values", "basket_value")
_RULE_COLUMNS = {"antecedent", "consequent", "count", "support", "confidence", "lift"}
_ITEMSET_COLUMNS = {"items", "count", "support"}
_RATIOS = ("support", "share", "confidence", "lift")
_FIGURES = {"count", "value", "basket_value", *_RATIOS}
_AFTER_COUNT = re.compile(rb'(?i)[,;\t][" ]*count[" ]*([,;\t])')


@fork_safe
def load(path: Location, *, format: str | None = None) -> Itemsets | Rules:
    """The itemsets or rules that were written to a file.

    Args:
        path: A Parquet, CSV or JSON Lines file.
        format: parquet, csv or jsonl, where the file's name does not show it.
    """
    format = format_of(path, format)
    if format not in _READERS:
        raise BasketryError(f"Results load from Parquet, CSV and JSON Lines, not from {format}.")
    try:
        file = open_file(os.path.expanduser(path))
        facts = _stored_facts(file.data) if format == "parquet" else None
        return _result(_READERS[format](file), facts)
    except (pl.exceptions.PolarsError, ValueError, LookupError) as error:
        reason = first_line(error).removeprefix(f"Cannot read {os.path.expanduser(path)}: ")
        raise BasketryError(f"Cannot load {str(path)!r}: {reason}.") from error


def as_result(source: object) -> Itemsets | Rules | None:
    """The result that was given as a source, itself or as the Parquet file that holds it."""
    if isinstance(source, Itemsets | Rules):
        return source
    if isinstance(source, str | os.PathLike) and str(source).lower().endswith(".parquet"):
        # A pattern or a damaged file is for the reader to make sense of.
        with suppress(OSError, pl.exceptions.PolarsError):
            if os.path.isfile(source) and METADATA_KEY in pl.read_parquet_metadata(str(source)):
                result = load(source)
                return replace(result, origin=replace(result.origin, paths=(str(source),)))
    return None


def _read_csv(file: File) -> pl.DataFrame:
    """A file that a spreadsheet may have saved again, in its own way."""
    file = as_utf8(file, None)
    # The bars within lists would mislead a sniffer, and every result has this column.
    if not (after_count := _AFTER_COUNT.search(file.start)):
        raise BasketryError("it holds no itemsets or rules, since it has no column 'count'")
    options = Options(
        basket=("count", "support"), layout="lines", separator=after_count[1].decode()
    )
    source = Delimited(file, options).table("lines")
    table = without_blank_rows(source.whole(source.columns), source.columns)
    table = table.rename(_own_name).select(pl.all().str.strip_chars())
    _check_columns(table)
    names = {*_SIDES, *map(labels_column, _SIDES)}
    lists = (split_cells(unguarded(cells)) for cells in table if cells.name in names)
    return _with_numbers(table.with_columns(lists))


def _read_jsonl(file: File) -> pl.DataFrame:
    if not file.data.strip():
        return _read_csv(file.holding([b"items,count,support\n"]))
    source = json_lines(as_utf8(file, None))
    return _with_numbers(source.whole(source.columns).rename(_own_name))


def _own_name(column: str) -> str:
    return folded(column).replace(" ", "_")


def _with_numbers(table: pl.DataFrame) -> pl.DataFrame:
    """Figures that are text, as numbers or lists of them. A column of the user's stays text."""
    texts = [cells for cells in table if cells.dtype == pl.String]
    table = table.with_columns(map(_numbers, texts))
    spelled = [cells for cells in texts if table[cells.name].dtype == pl.String]
    if not any(cells.name in _FIGURES for cells in spelled):
        return table
    texts = [cells for cells in texts if table[cells.name].dtype != pl.List]
    mark = decimal_mark(texts, given=None, assumed=None)
    for cells in texts:
        plain = plain_numbers(cells, mark).fill_null(cells.replace("", None))
        table = table.with_columns(_numbers(plain.alias(cells.name)))
        if cells.name in _FIGURES and table[cells.name].dtype == pl.String:
            wrong = cells.filter(plain.cast(pl.Float64, strict=False).is_null()).drop_nulls()[0]
            raise BasketryError(f"its column {cells.name!r} holds {quoted(wrong)}, not a number")
    return table


def _numbers(cells: pl.Series) -> pl.Series:
    is_list = cells.name.endswith("_values")
    text = split_cells(unguarded(cells)) if is_list else cells.replace("", None)
    dtype = pl.Float64 if cells.str.contains(r"[^-'|0-9]").any() else pl.Int64
    try:
        return text.cast(pl.List(dtype) if is_list else dtype)
    except pl.exceptions.InvalidOperationError:
        return cells


def _stored_facts(content: bytes) -> dict[str, Any] | None:
    stored = pl.read_parquet_metadata(io.BytesIO(content)).get(METADATA_KEY)
    if stored is None:
        return None
    facts = json.loads(stored)
    if facts["version"] > FORMAT_VERSION:
        raise BasketryError(
            f"it has format version {facts['version']}, and this basketry reads up to "
            f"{FORMAT_VERSION}. Upgrade basketry"
        )
    # Version 1 knew one level of categories, no customers and one baseline.
    levels = {name.partition("=")[0] for name in (facts["categories"] or {}).values()}
    return {"levels": levels, "has_customers": False, "baseline": "independence"} | facts


def _check_columns(table: pl.DataFrame) -> None:
    if not ({*table.columns} >= _ITEMSET_COLUMNS or {*table.columns} >= _RULE_COLUMNS):
        raise BasketryError(f"it holds no itemsets or rules, but the columns {table.columns}")


def _result(table: pl.DataFrame, facts: dict[str, Any] | None) -> Itemsets | Rules:
    _check_columns(table)
    sides = [name for name in _SIDES if name in table]
    for name in sides:
        if table[name].dtype != pl.List or _has_blanks(table[name]):
            raise BasketryError(f"its column {name!r} does not hold a list of items in each row")
    ratios = [name for name in _RATIOS if name in table]
    table = table.cast({"count": pl.Int64}).cast(dict.fromkeys(ratios, pl.Float64))
    if table["count"].has_nulls():
        raise BasketryError("a row has no count")
    if (table["support"].fill_nan(0) > 1).any():
        raise BasketryError("a row has a support above 1, so it is no result")
    catalog = _catalog(table, sides, facts and facts["categories"])
    origin = _derived_origin(table, catalog) if facts is None else _stored_origin(facts, catalog)
    decimals = origin.context.decimals
    units = {name: _units(table, name, decimals) for name in _VALUE_COLUMNS if name in table}
    if sides != ["items"]:
        rules = Rules.from_table(table, origin)
        values = units["value"].to_numpy() if units else None
        return replace(rules, found=replace(rules.found, values=values))
    table = table.with_columns(**units)
    if "item_values" in table:
        # Numbers that came back as text sort in another order, and their values must follow.
        order = pl.col("items").list.eval(pl.element().arg_sort())
        table = table.with_columns(pl.col("item_values").list.gather(order))
    intact = facts is not None and facts["intact"] and facts["rows"] == len(table)
    return Itemsets.from_table(table, origin, intact=intact)


def _has_blanks(column: pl.Series) -> bool:
    # A best-seller is a rule from no item.
    if column.has_nulls() or (column.name != "antecedent" and (column.list.len() == 0).any()):
        return True
    items = flattened(column)
    return items.has_nulls() or (items.dtype == pl.String and (items == "").any())


def _catalog(table: pl.DataFrame, sides: list[str], categories: Any) -> Catalog:
    labelled = all(labels_column(side) in table for side in sides)
    named = pl.concat(
        table.lazy()
        .select(item=side, **{"label": labels_column(side)} if labelled else {})
        .filter(pl.col("item").list.len() > 0)
        .explode(pl.selectors.all())
        for side in sides
    )
    items = named.unique("item").collect()
    if categories:
        grouped = pl.Series([*categories, *categories.values()])
        more = pl.DataFrame(dict.fromkeys(items.columns, grouped))
        items = pl.concat([items, more]).unique("item", keep="first")
    items = items.sort("item")
    catalog = Catalog(items["item"], items["label"] if labelled else None)
    if categories is None:
        return catalog
    ids = {name: at for at, name in enumerate(catalog.items)}
    parents = [ids.get(categories.get(name), -1) for name in ids]
    return replace(catalog, parents=np.array(parents, np.int32))


def _stored_origin(facts: dict[str, Any], catalog: Catalog) -> Origin:
    catalog = replace(catalog, ignore_case=facts["ignore_case"], levels=tuple(facts["levels"]))
    context = Context(
        catalog,
        facts["baskets"],
        facts["total"],
        facts["decimals"],
        facts["has_values"],
        facts["has_customers"],
    )
    return Origin(
        context,
        facts["verb"],
        facts["options"],
        tuple(facts["notes"]),
        (),
        facts["baseline"],
    )


def _derived_origin(table: pl.DataFrame, catalog: Catalog) -> Origin:
    """Text holds no basket count or total, but each follows from a figure and its ratio."""
    n_baskets = round(_whole_of(table, "count", "support"))
    if "value" not in table:
        return Origin(Context(catalog, n_baskets, 0), "load")
    total = Decimal(f"{_whole_of(table, 'value', 'share'):.15g}")
    flat = [flattened(table[name]) for name in _VALUE_COLUMNS if name in table]
    amounts = np.concatenate([[float(total)], *(own.cast(pl.Float64).to_numpy() for own in flat)])
    decimals = int(any(own.dtype.is_float() for own in flat))
    largest = max(np.abs(amounts).max(), 1e-200)
    while largest * 10 ** (decimals + 1) < 2**63 and (amounts.round(decimals) != amounts).any():
        decimals += 1
    return Origin(
        Context(catalog, n_baskets, round(total.scaleb(decimals)), decimals, True), "load"
    )


def _whole_of(table: pl.DataFrame, part: str, ratio: str) -> float:
    if ratio not in table:
        return 0
    wholes = table[part].cast(pl.Float64) / table[ratio]
    known = wholes.filter(wholes.is_finite()).to_numpy()
    if len(known) and np.ptp(known) > 1e-3 * abs(known[0]):
        raise BasketryError(
            f"its rows disagree on {part} / {ratio}, so they were rounded or come from "
            "different baskets"
        )
    return float(np.median(known)) if len(known) else 0


def _units(table: pl.DataFrame, name: str, decimals: int) -> pl.Series:
    if units_column(name) in table:
        return table[units_column(name)]
    column = table[name]
    is_list = column.dtype == pl.List
    amounts = pl.element() if is_list else pl.col(name)
    units = ((amounts * 10.0**decimals).round() if decimals else amounts).cast(pl.Int64)
    return column.list.eval(units) if is_list else table.select(units).to_series()


_READERS: dict[str, Callable[[File], pl.DataFrame]] = {
    "parquet": lambda file: pl.read_parquet(file.data),
    "csv": _read_csv,
    "jsonl": _read_jsonl,
}
