"""Seeded synthetic data: IBM Quest baskets, and a shop with readable product names."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, overload

import polars as pl

from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.options.parsing import parse as parse_options
from basketry.reading import read_baskets
from basketry.support.forks import fork_safe
from basketry.synthetic.output import Written, write_lines
from basketry.synthetic.quest import quest_lines
from basketry.synthetic.shop import shop_lines
from basketry.synthetic.spec import Shop, parse
from basketry.writing.files import Location

__all__ = ["Written", "generate"]

# Past this, reading the lines would take more memory than most machines have.
_MOST_LINES_IN_MEMORY = 200_000_000


@overload
def generate(spec: str, *, seed: int = 0, output: None = None) -> Baskets: ...
@overload
def generate(spec: str, *, seed: int = 0, output: Location) -> Written: ...
@fork_safe
def generate(spec: str, *, seed: int = 0, output: Location | None = None) -> Baskets | Written:
    """Make the data set that `spec` names, such as "T4.I2.D100k.N50.S10" or "shop".

    With an `output` path the data streams to that file, whose extension picks the format. A seed
    gives the same data on every machine and in every format.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise BasketryError(f"`seed` must be a whole number of at least 0, not {seed!r}.")
    parsed = parse(spec)
    lines: Iterator[pl.DataFrame]
    if isinstance(parsed, Shop):
        lines = shop_lines(parsed, seed)
        columns = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity"}
        columns |= {"price": "UnitPrice", "label": "Description"}
    else:
        lines = quest_lines(parsed, seed)
        columns = {"basket": "basket", "item": "item"}
        columns |= {"quantity": "quantity"} if parsed.max_quantity else {}
    if output is not None:
        return write_lines(lines, parsed, output)
    if parsed.n_baskets * parsed.basket_size > _MOST_LINES_IN_MEMORY:
        raise BasketryError(
            f"{spec!r} has over {_MOST_LINES_IN_MEMORY:,} lines. Give `output`, to write it to a "
            "file."
        )
    return _read(pl.concat(lines), **columns)


def _read(lines: pl.DataFrame, **columns: Any) -> Baskets:
    return read_baskets(lines, parse_options("read", columns))
