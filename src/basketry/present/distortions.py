"""What in the baskets would mislead an analysis, and the options that leave it out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from basketry.engine.arrays import Ints, Rows
from basketry.engine.measure import basket_totals, item_totals
from basketry.model.baskets import Baskets
from basketry.present.terminal import amount
from basketry.reading.phrases import counted

# The fewest baskets of which one in a hundred means something.
_MANY_BASKETS = 100
# A few baskets distort once they supply this part of all pairs of items.
_PART_OF_PAIRS = 1 / 3
_FEW_BASKETS = 0.05
_FEE = (
    r"(?i)^([a-z]+\W+){0,2}(postage|shipping|carriage|freight|delivery|handling|fees?|"
    r"(sur)?charges?|commission|discount|tax|vat|bad debt)\W*$|^(manual|samples)$"
)
_MOST_FEES = 20
_PROFIT = re.compile(r"(?i)profit|margin|gewinn|earning|contribution")
_PART_SOLD_AT_A_LOSS = 0.25


class Distortion(NamedTuple):
    """A sentence on what distorts, and the options that leave it out."""

    text: str
    options: Mapping[str, Any]


def find_distortions(baskets: Baskets, sizes: Ints) -> list[Distortion]:
    """`sizes` are those of `basket_sizes`."""
    found = [*_giants(baskets, sizes), *_fees(baskets)]
    # Lines that gain nothing or lose are a part of a profit, and must stay.
    return found if _is_profit(baskets) else [*found, *_worthless(baskets), *_refunds(baskets)]


def basket_sizes(baskets: Baskets) -> Ints:
    """Element s is the number of baskets that bought s items."""
    sizes = np.zeros(1, np.int64)
    for rows in baskets.rows.chunks():
        more = np.bincount(_sizes(baskets, rows), minlength=len(sizes))
        more[: len(sizes)] += sizes
        sizes = more
    return sizes


def size_at(sizes: Ints, part: float) -> int:
    """The size that this part of the baskets does not exceed."""
    return int(np.searchsorted(np.cumsum(sizes), part * sizes.sum()))


def _sizes(baskets: Baskets, rows: Rows) -> Ints:
    return basket_totals(replace(rows, values=None), baskets.context.catalog.parents)


def _pairs(sizes: Ints) -> np.ndarray:
    return sizes * (sizes - 1.0) / 2


def _giants(baskets: Baskets, sizes: Ints) -> Iterator[Distortion]:
    pairs = sizes * _pairs(np.arange(len(sizes)))
    if len(baskets) < _MANY_BASKETS or not pairs.any():
        return
    limit = max(size_at(sizes, 0.99), 1)
    part = pairs[limit + 1 :].sum() / pairs.sum()
    if part < _PART_OF_PAIRS:
        return
    yield Distortion(
        f"Giant baskets: {part:.0%} of all pairs come from the "
        f"{counted(int(sizes[limit + 1 :].sum()), 'basket')} with more than {limit:,} items.",
        {"max_basket_size": limit},
    )
    supplied = np.zeros(baskets.rows.n_items)
    for rows in baskets.rows.chunks():
        lengths = np.diff(rows.offsets[: rows.n_baskets + 1])
        weights = np.repeat(_pairs(_sizes(baskets, rows)), lengths)
        supplied += np.bincount(rows.items[: len(weights)], weights, len(supplied))
    counts, catalog = baskets.rows.item_counts, baskets.context.catalog
    # An item marks giant baskets only if it is in several, and in few others.
    supplied[(counts < 10) | (counts > _FEW_BASKETS * len(baskets))] = 0
    marker = int(supplied.argmax())
    if (part := supplied[marker] / pairs.sum()) >= _PART_OF_PAIRS:
        label = "" if catalog.labels is None else f" ({catalog.labels[marker]})"
        yield Distortion(
            f"The {counts[marker]:,} baskets with {catalog.items[marker]}{label} supply "
            f"{part:.0%} of all pairs.",
            {"drop_baskets_with": [catalog.items[marker]]},
        )


def _fees(baskets: Baskets) -> Iterator[Distortion]:
    context = baskets.context
    catalog = context.catalog
    names = catalog.display_names if catalog.labels is None else catalog.labels
    fees = np.flatnonzero(names.str.contains(_FEE).to_numpy())
    if 0 < len(fees) <= _MOST_FEES:
        values = item_totals(baskets.rows)
        fees = fees[np.argsort(-np.abs(values[fees]), kind="stable")]
        worth = [f" ({amount(baskets, values[fee])})" * context.has_values for fee in fees]
        listed = ", ".join(map("".join, zip(catalog.display_names[fees], worth, strict=True)))
        yield Distortion(
            f"By their names, these are fees and not goods: {listed}.",
            {"exclude": catalog.items[fees].to_list()},
        )


def _is_profit(baskets: Baskets) -> bool:
    """Whether the values are gains and losses, by their column's name or by how they mix.

    A refund is a basket of its own, but an item that is sold at a loss stands beside others.
    """
    if "value" not in baskets.options or _PROFIT.search(str(baskets.options["value"])):
        return "value" in baskets.options
    losing, mixed = np.zeros((2, baskets.rows.n_items), np.bool_)
    for rows in baskets.rows.chunks():
        if rows.values is not None:
            gains = basket_totals(replace(rows, values=rows.values.clip(0, 1))) > 0
            beside_gains = np.repeat(gains, np.diff(rows.offsets[: rows.n_baskets + 1]))
            items, is_loss = rows.items[: len(beside_gains)], rows.values[: len(beside_gains)] < 0
            losing[items[is_loss]] = mixed[items[is_loss & beside_gains]] = True
    return bool(mixed.sum() > max(1, losing.sum() * _PART_SOLD_AT_A_LOSS))


def _worthless(baskets: Baskets) -> Iterator[Distortion]:
    if number := _baskets_with_none(baskets, np.not_equal):
        yield Distortion(
            f"Baskets worth nothing: {number:,}. They count towards every support.",
            _where(baskets, "<> 0"),
        )


def _refunds(baskets: Baskets) -> Iterator[Distortion]:
    has_returns = any(len(rows) > rows.n_baskets for rows in baskets.rows.chunks())
    if has_returns or "quantity" in baskets.options:
        return
    if number := _baskets_with_none(baskets, np.greater_equal):
        yield Distortion(
            f"Baskets with only negative values: {number:,}. If they are refunds, they were read "
            "as purchases, since only a `quantity` column marks a return.",
            _where(baskets, ">= 0"),
        )


def _baskets_with_none(baskets: Baskets, comparison: np.ufunc) -> int:
    """The baskets that have items, and none whose value passes a comparison with 0."""
    number = 0
    for rows in baskets.rows.chunks():
        if rows.values is not None:
            passing = basket_totals(replace(rows, values=comparison(rows.values, 0)))
            number += int(((passing == 0) & (_sizes(baskets, rows) > 0)).sum())
    return number


def _where(baskets: Baskets, test: str) -> dict[str, str]:
    """A condition on the column that gives the values, added to the one in force."""
    column = baskets.options.get("value") or baskets.options.get("price")
    if not isinstance(column, str) or column.isdigit():
        return {}
    condition = '"{}" {}'.format(column.replace('"', '""'), test)
    before = baskets.options.get("where")
    return {"where": f"({before}) AND {condition}" if before else condition}
