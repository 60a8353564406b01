"""Results to files, with what `load` needs to go on from a Parquet file."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from basketry.model.catalog import Catalog
from basketry.model.result import Origin, Result
from basketry.model.table import Table, flattened
from basketry.writing import format_of, write_tables
from basketry.writing.files import Location

METADATA_KEY = "basketry"
FORMAT_VERSION = 2
# A float gives back the whole units that it was made from, up to here.
_EXACT_UNITS = 2**50


def save(
    results: Result | Iterable[Result],
    path: Location,
    *,
    format: str | None = None,
    inputs: Iterable[Location] = (),
) -> None:
    """Write a result, or a stream of one or more batches of one, as they arrive."""
    format = format_of(path, format)
    stream = iter([results] if isinstance(results, Result) else results)
    first = next(stream)
    is_stream = first is not results
    # A stream's columns are settled before its largest value is known.
    with_units = (
        format == "parquet"
        and first.origin.context.decimals != 0
        and (is_stream or _has_long_values(first))
    )
    catalog = first.origin.context.catalog
    rows, needed = 0, np.zeros(len(catalog), np.bool_)

    def tables() -> Iterator[Table]:
        nonlocal rows, needed
        for batch in chain([first], stream):
            rows += len(batch)
            if format == "parquet" and catalog.parents is not None:
                needed |= batch._needed_items()
            units = batch._units() if with_units else {}
            yield batch._table() | {units_column(name): own for name, own in units.items()}

    def metadata() -> dict[str, str]:
        facts = _facts(first.origin) | {"rows": rows, "intact": is_stream or first.intact}
        facts["categories"] = None if catalog.parents is None else _categories(catalog.only(needed))
        return {METADATA_KEY: json.dumps(facts, default=_plain)}

    inputs = [*inputs, *first.origin.paths]
    write_tables(tables(), path, format=format, inputs=inputs, metadata=metadata)


def units_column(name: str) -> str:
    """The column that holds a value column exactly, where floats cannot."""
    return f"{name}_units"


def _has_long_values(result: Result) -> bool:
    flat = (flattened(units) for units in result._units().values())
    return any((units.abs() >= _EXACT_UNITS).any() for units in flat)


def _facts(origin: Origin) -> dict[str, Any]:
    context = origin.context
    return {
        "version": FORMAT_VERSION,
        "verb": origin.verb,
        "baskets": int(context.n_baskets),
        "total": int(context.total),
        "decimals": int(context.decimals),
        "has_values": context.has_values,
        "ignore_case": context.catalog.ignore_case,
        "levels": context.catalog.levels,
        "options": dict(origin.options),
        "notes": origin.notes,
        "baseline": origin.baseline,
        "has_customers": context.has_customers,
    }


def _categories(catalog: Catalog) -> dict[str, str]:
    """Each item's category: a rule from a category serves items that no rule names."""
    assert catalog.parents is not None
    grouped = catalog.parents >= 0
    items, categories = catalog.items.filter(grouped), catalog.items[catalog.parents[grouped]]
    return dict(zip(items, categories, strict=True))


def _plain(option: Any) -> Any:
    """An option that JSON has no type for. Text keeps a `Fraction` or a `Decimal` exact."""
    if hasattr(option, "tolist"):
        return option.tolist()
    several = isinstance(option, Iterable) and not isinstance(option, bytes | pl.Expr)
    return list(option) if several else str(option)
