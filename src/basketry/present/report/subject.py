"""All that a page is made from, and the reader's words for what it holds."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import polars as pl

from basketry.model.baskets import Baskets
from basketry.model.catalog import Catalog, Context
from basketry.model.result import Result
from basketry.options.table import Options
from basketry.present.report.findings import Findings
from basketry.support.spelling import printable

# Where the words of a column's name meet: sales_value, SalesValue.
_SEAMS = re.compile(r"[\s_]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Subject:
    """`own` holds the user's results in full, by part."""

    baskets: Baskets | None
    findings: Findings
    own: Mapping[str, Result]
    choices: Options

    @property
    def context(self) -> Context:
        if self.baskets is None:
            return next(iter(self.own.values())).origin.context
        return self.baskets.context

    @property
    def paths(self) -> list[str]:
        sources = [*(own.origin for own in self.own.values()), self.baskets]
        return list(dict.fromkeys(path for own in sources if own is not None for path in own.paths))

    @cached_property
    def reading(self) -> dict[str, object]:
        """The options with which the baskets were read."""
        sources = [*(own.origin for own in self.own.values()), self.baskets]
        given = (own.options.items() for own in sources if own is not None)
        return {name: own for options in given for name, own in options if own is not None}

    @property
    def counts_units(self) -> bool:
        """Whether the values are quantities, and not money."""
        return "quantity" in self.reading and not self.reading.keys() & {"price", "value"}

    @property
    def value_name(self) -> str:
        """What to call a value: a column named Profit says more than any word of ours."""
        column = self.reading.get("value")
        if isinstance(column, str) and not column.isdigit():
            return _in_words(column)
        return "Units" if self.counts_units else "Sales" if "price" in self.reading else "Value"

    def group_name(self, group: object) -> str:
        """A bare number says little, so quarter(Date) gives Quarter 3, and store_id Store 7."""
        name = printable(str(group))
        first = re.search(r"[^\W\d][\w ]*", str(self.reading.get("split")))
        is_plain = re.fullmatch(r'[\w" ]+(\([\w" ]+\))?', str(self.reading.get("split")))
        if not (first and is_plain and name.lstrip("-").isdigit()):
            return name
        return f"{_in_words(first[0]).removesuffix(' id')} {name}"

    @property
    def currency_prefix(self) -> str:
        """A currency's code is set off by a space, and a sign is not."""
        currency = "" if self.counts_units else self.choices.currency or ""
        return currency + "\N{NO-BREAK SPACE}" * currency[-1:].isalpha()

    @property
    def is_unsigned_money(self) -> bool:
        """Money with no currency always shows its cents, or it would pass for a count."""
        is_money = "price" in self.reading or self.context.decimals > 0
        return is_money and not (self.counts_units or self.choices.currency)

    def amount(self, value: float) -> str:
        """As `amount` of text.js."""
        size = abs(value)
        digits = 2 if self.is_unsigned_money or (size < 100 and size % 1) else 0
        return "\N{MINUS SIGN}" * (value < 0) + f"{self.currency_prefix}{size:,.{digits}f}"

    @cached_property
    def names(self) -> Callable[[Catalog], pl.Series]:
        """Each item's name on the page, worked out once for each catalog."""
        return cache(_names)


def percent(ratio: float) -> str:
    """As `percent` of text.js, so nothing short of all reads 100%."""
    if ratio < 0.0995:
        return f"{float(f'{100 * ratio:.2g}'):f}".rstrip("0").rstrip(".") + "%"
    rounded = math.floor(100 * ratio + 0.5)
    return f"{min(rounded, 99) if ratio < 1 else rounded:,}%"


def times(ratio: float | None) -> str:
    if ratio is None:
        return "\N{EN DASH}"
    return f"{ratio:,.{int(ratio < 9.95)}f}\N{MULTIPLICATION SIGN}"


def _in_words(column: str) -> str:
    return " ".join(_SEAMS.split(printable(column))).strip().capitalize()


def _names(catalog: Catalog) -> pl.Series:
    """Products and categories are listed apart, so a category needs no column's name before it."""
    is_category = catalog.is_category
    products = catalog.only(~is_category).display_names.to_list()
    codes, taken = catalog.items.filter(is_category).cast(pl.String), set(products)
    bare = (code.partition("=")[2] or code for code in codes)
    names = np.empty(len(catalog), object)
    names[~is_category] = products
    names[is_category] = [f"{name} (category)" if name in taken else name for name in bare]
    return pl.Series("name", map(printable, names), pl.String)
