"""A synthetic shop's order lines: single purchases, what `products` plants, and a few returns."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.random import Generator

from basketry.engine.arrays import Ids, Ints, Sets
from basketry.synthetic.products import (
    BUNDLES,
    DEPARTMENTS,
    FAVOURITE_REGION,
    REGIONAL_BUNDLE,
    REGIONS,
    SHELVES,
    SUBSTITUTES,
)
from basketry.synthetic.quest import Patterns, draw_lines, streams
from basketry.synthetic.spec import Shop

_FIRST_INVOICE, _FIRST_CUSTOMER = 100_001, 10_001
_FIRST_DAY, _DAYS = np.datetime64("2024-01-01"), 366
_BUNDLE_CONFIDENCE = 0.8
_RETURNED_LINES = 0.004
_CHEAP_PRICE, _MOST_OF_A_CHEAP_PRODUCT = 10, 4
_BASKETS_PER_CUSTOMER = 10
# Each pair of substitutes has its fans, and three customers in four are fans of none.
_TASTES = 4 * len(SUBSTITUTES)
# How often a basket goes to a fan of what it holds, or to the region that favours it.
_TO_A_FAN, _TO_ITS_REGION = 0.9, 0.5

_SHELVED = [name for shelf in SHELVES.values() for name in shelf]
_IDS = {name: item for item, name in enumerate([*_SHELVED, *SUBSTITUTES.values()])}


def product_table() -> pl.DataFrame:
    departments = {name: wider for wider, names in DEPARTMENTS.items() for name in names}
    rows = []
    for category, shelf in SHELVES.items():
        twins = {twin: shelf[name] for name, twin in SUBSTITUTES.items() if name in shelf}
        for rank, (name, cents) in enumerate((shelf | twins).items()):
            code = f"{category[:3].upper()}{101 + rank}"
            rows.append((code, name, departments[category], category, cents / 100))
    columns = ["StockCode", "Description", "Department", "Category", "UnitPrice"]
    return pl.DataFrame(rows, columns, orient="row")


def shop_lines(spec: Shop, seed: int) -> Iterator[pl.DataFrame]:
    """Order lines in batches. A credit note has its invoice's number after a C."""
    for_baskets, for_quantities, for_returns, for_twins, for_customers = streams(seed, 5)
    products = product_table().sort(pl.col("Description").replace_strict(_IDS))
    twins = np.array([_IDS[SUBSTITUTES.get(name, name)] for name in _IDS])
    for numbers, items in draw_lines(_patterns(), spec.basket_size, spec.n_baskets, for_baskets):
        customers = _customers(numbers - numbers[0], items, spec.n_baskets, for_customers)
        sold = products[np.where(for_twins.random(len(items)) < 0.5, twins[items], items)]
        uniform = for_quantities.random(len(items))
        extra = (uniform * uniform * uniform * _MOST_OF_A_CHEAP_PRODUCT).astype(np.int64)
        lines = sold.select(
            pl.Series("InvoiceNo", numbers + _FIRST_INVOICE).cast(pl.String),
            "StockCode",
            "Description",
            "Category",
            pl.Series("Quantity", 1 + extra * (sold["UnitPrice"].to_numpy() < _CHEAP_PRICE)),
            "UnitPrice",
            pl.Series("InvoiceDate", _FIRST_DAY + numbers * _DAYS // spec.n_baskets),
            pl.Series("CustomerID", customers + _FIRST_CUSTOMER),
            pl.Series("Region", REGIONS)[customers % len(REGIONS)],
        )
        returned = for_returns.random(len(items)) < _RETURNED_LINES
        credits = lines.filter(returned).with_columns(
            InvoiceNo="C" + pl.col("InvoiceNo"), Quantity=-pl.col("Quantity")
        )
        after_its_invoice = np.argsort(np.append(numbers, numbers[returned]), kind="stable")
        yield pl.concat([lines, credits])[after_its_invoice]


def _patterns() -> Patterns:
    alone = [[item] for item in range(len(_SHELVED))]
    sets = Sets.of(alone + [[_IDS[name] for name in bundle] for _, bundle in BUNDLES])
    popularity = [10 / (1 + rank) for shelf in SHELVES.values() for rank in range(len(shelf))]
    weights = np.cumsum([*popularity, *(weight for weight, _ in BUNDLES)])
    return Patterns(sets.offsets, sets.items, weights, np.full(len(sets), _BUNDLE_CONFIDENCE))


def _customers(baskets: Ints, items: Ids, n_baskets: int, random: Generator) -> Ints:
    """Each line's customer, whose number spells a region, a taste, and which of those alike."""
    n_alike = max(n_baskets // (_BASKETS_PER_CUSTOMER * _TASTES * len(REGIONS)), 1)
    uniform = random.random((baskets[-1] + 1, 5)).T
    regions, tastes, alike = (uniform[:3] * [[len(REGIONS)], [_TASTES], [n_alike]]).astype(np.int64)
    for taste, name in enumerate(SUBSTITUTES):
        holding = baskets[items == _IDS[name]]
        tastes[holding[uniform[3, holding] < _TO_A_FAN]] = taste
    in_bundle = np.isin(items, [_IDS[name] for name in REGIONAL_BUNDLE])
    has_bundle = np.bincount(baskets, in_bundle) == len(REGIONAL_BUNDLE)
    regions[has_bundle & (uniform[4] < _TO_ITS_REGION)] = REGIONS.index(FAVOURITE_REGION)
    return ((alike * _TASTES + tastes) * len(REGIONS) + regions)[baskets]
