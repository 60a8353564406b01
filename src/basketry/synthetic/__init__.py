"""Seeded synthetic data: IBM Quest baskets, and a shop with readable product names."""

from collections.abc import Iterator
from typing import Literal, overload

import polars as pl

from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.options.parsing import parse as parse_options
from basketry.reading import read_baskets
from basketry.support.forks import fork_safe
from basketry.synthetic.output import Written, write_lines
from basketry.synthetic.quest import quest_lines
from basketry.synthetic.shop import product_table, shop_lines
from basketry.synthetic.spec import Shop, ShopProducts, parse
from basketry.writing.files import Location

__all__ = ["Written", "generate"]

# Past this, reading the lines would take more memory than most machines have.
_MOST_LINES_IN_MEMORY = 200_000_000


@overload
def generate(  # type: ignore[overload-overlap]
    spec: Literal["shop.products"], *, seed: int = 0, output: None = None
) -> pl.DataFrame: ...
@overload
def generate(spec: str, *, seed: int = 0, output: None = None) -> Baskets: ...
@overload
def generate(spec: str, *, seed: int = 0, output: Location) -> Written: ...
@fork_safe
def generate(
    spec: str, *, seed: int = 0, output: Location | None = None
) -> Baskets | pl.DataFrame | Written:
    """Make a synthetic data set, to try basketry or to measure it.

    Args:
        spec: "shop" for the order lines of an invented shop, "shop.D50k" for 50,000 invoices of
            it, "shop.products" for its product table, or the name of IBM Quest baskets, such as
            "T10.I4.D100k": 100,000 baskets of about 10 items, made of patterns of about 4.
        seed: the same seed gives the same data on every machine and in every format.
        output: a file to stream the data to. Its extension picks the format.

    Returns:
        `Baskets`, or a Polars frame for the product table. With `output`, what was written.
    """
    seed = parse_options("generate", {"seed": seed}).seed
    parsed = parse(spec)
    if isinstance(parsed, ShopProducts):
        table = product_table()
        return table if output is None else write_lines([table], parsed, output)
    lines: Iterator[pl.DataFrame]
    if isinstance(parsed, Shop):
        lines = shop_lines(parsed, seed)
        columns = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity"}
        columns |= {"price": "UnitPrice", "label": "Description", "customer": "CustomerID"}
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
    return read_baskets(pl.concat(lines), parse_options("read", columns))
