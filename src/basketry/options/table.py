"""The table of options: each one's name, type, check, default and help.

It feeds the verbs' checks, signatures and docstrings, the command, and the reference page.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from fractions import Fraction
from os import PathLike
from os.path import basename
from typing import Any, NamedTuple

from basketry.options import checks
from basketry.options.checks import Check, Column, as_is, column, each, one_of, several, switch
from basketry.options.choices import (
    BASELINES,
    BASES,
    CORRECTIONS,
    DATE_ORDERS,
    FORMATS,
    LAYOUTS,
    MEASURES,
)
from basketry.support.exact import positive, proportion, whole
from basketry.support.machine import DEFAULT_MAX_RESULTS, available_threads

DEFAULT_TOP = 100
_UNRECORDED = ("progress", "output", "format", "count", "unsorted", "spark")


class Option(NamedTuple):
    """`takes` stands for the value in the command's help, and is None for a switch. `default` is
    written as a user would write it, and is () for an option that may be given several times."""

    takes: str | None
    check: Check[Any]
    help: str
    default: Any = None

    @property
    def repeats(self) -> bool:
        return self.default == ()

    def checked_default(self, name: str) -> Any:
        return None if self.default is None else self.check(self.default, name)


def _option(takes: str | None, check: Check[Any], help: str, default: Any = None) -> Any:
    option = Option(takes, check, help, default)
    return field(default=option.checked_default(""), metadata={"option": option})


def _switch(help: str, default: bool | None = False) -> Any:
    return _option(None, switch, help, default)


def _items(help: str) -> Any:
    return _option("ITEM", several, help, ())


@dataclass(frozen=True)
class _Input:
    """Which column is which"""

    basket: tuple[Column, ...] = _option(
        "COLUMN", each(column), "the column that names a basket, or its position from 1", ()
    )
    item: tuple[Column, ...] = _option("COLUMN", each(column), "the column of items", ())
    quantity: Column | None = _option(
        "COLUMN", column, "the column of quantities; less than 0 in a basket is a return"
    )
    price: Column | None = _option(
        "COLUMN", column, "the column of unit prices, which multiply the quantities"
    )
    value: Column | None = _option("COLUMN", column, "the column of what each line is worth")
    label: Column | None = _option("COLUMN", column, "the column of item names for display")
    customer: Column | None = _option("COLUMN", column, "the column that says who bought")
    category: tuple[Column, ...] = _option(
        "COLUMN", each(column), "the column that groups items, the coarsest first", ()
    )
    level: Column | None = _option(
        "LEVEL",
        column,
        "what to mine: both (items and categories), category (the finest categories alone), "
        "or one column of `category`",
    )
    split: str | None = _option(
        "SQL",
        checks.sql("Country or quarter(InvoiceDate)"),
        "the column or expression that puts baskets in groups, such as quarter(InvoiceDate)",
    )
    products: Any = _option(
        "FILE",
        as_is,
        "a table with a row for each item, whose columns `label`, `category` and `where` may name",
    )
    products_key: Column | None = _option(
        "COLUMN", column, "the column of items in `products`, if its name is not that of `item`"
    )
    layout: str | None = _option("LAYOUT", one_of(LAYOUTS), "lines, baskets, spmf, matrix or table")
    bins: int | None = _option(
        "N", whole, "for the layout table: cut each column of numbers into this many ranges"
    )


@dataclass(frozen=True)
class _Thresholds:
    """Thresholds and order"""

    min_support: Fraction | None = _option(
        "PART", proportion, "the least part of the baskets, such as 0.01 or 1%"
    )
    min_count: int | None = _option("N", whole, "the least number of baskets")
    min_customers: int | None = _option("N", whole, "the least number of different customers")
    # Losses elsewhere can make one bundle worth more than the total.
    min_share: Fraction | None = _option(
        "PART", positive, "the least part of the total value, such as 0.8%"
    )
    min_value: Fraction | None = _option("AMOUNT", positive, "the least value")
    top: int | None = _option(
        "N", whole, f"only this many of the best; {DEFAULT_TOP} where no threshold is given"
    )
    by: str | None = _option(
        "MEASURE", one_of(MEASURES), "the measure that ranks, such as confidence or affinity"
    )
    min_confidence: Fraction = _option("PART", checks.zero_to_one, "the least confidence", 0.5)
    min_lift: Fraction | None = _option("NUMBER", positive, "the least lift")
    min_affinity: Fraction | None = _option(
        "NUMBER", positive, "the least affinity: the count over what chance would give"
    )
    min_improvement: Fraction | None = _option(
        "PART", proportion, "the least gain in confidence over every simpler rule"
    )
    max_p_value: Fraction | None = _option(
        "NUMBER", proportion, "keep what is unlikely to be chance; 0.05 is usual"
    )
    correction: str | None = _option(
        "NAME",
        one_of(CORRECTIONS),
        "how `max_p_value` allows for the number of tests: bonferroni (the usual), holm, fdr or "
        "none",
    )
    baseline: str | None = _option(
        "NAME",
        one_of(BASELINES),
        "what chance would give: basket_size (the usual) or the textbook's independence",
    )


@dataclass(frozen=True)
class _Constraints:
    """Constraints"""

    min_size: int = _option("N", whole, "the fewest items in a result", 1)
    max_size: int | None = _option("N", whole, "the most items in a result")
    containing: tuple[Any, ...] = _items("only results with this item")
    exclude: tuple[Any, ...] = _items("take this item out of the baskets")
    closed: bool = _switch("only closed itemsets")
    losses: bool = _switch("find the itemsets that lose the most")
    basis: str = _option("BASIS", one_of(BASES), "which rules: all, closed or minimal", "all")
    max_consequent_size: int | None = _option("N", whole, "the most items on a rule's right side")
    antecedent_containing: tuple[Any, ...] = _items("only rules from this item")
    consequent_containing: tuple[Any, ...] = _items("only rules that lead to this item")
    consequent_in: tuple[Any, ...] = _items("only rules that lead to nothing but these items")
    holding: tuple[Any, ...] = _items("an item of the one basket, in place of a file")


@dataclass(frozen=True)
class _Output:
    """Output"""

    output: str | PathLike[str] | None = _option(
        "FILE", as_is, "write .parquet, .csv, .jsonl, .xlsx, .dat (FIMI) or .txt (SPMF)"
    )
    format: str | None = _option(
        "FORMAT", one_of(FORMATS), "parquet, csv, jsonl, xlsx, fimi or spmf, whatever the name"
    )
    count: bool = _switch("print only the number of results")
    unsorted: bool = _switch("write results as they are found, in little memory")
    item_values: bool = _switch("add each item's part of the value")
    basket_value: bool = _switch("add all that the baskets were worth")
    measures: tuple[str, ...] = _option(
        "MEASURE", each(one_of(("all", *MEASURES))), "add a column such as affinity or p_value", ()
    )


@dataclass(frozen=True)
class _Page:
    """The page"""

    title: str = _option("TEXT", checks.text, "the page's heading", "What sells together")
    currency: str | None = _option(
        "SIGN", checks.text, "what stands before each amount, such as $ or EUR"
    )
    keep_fees: bool = _switch("keep postage and other fees in the findings")
    keep_giants: bool = _switch("keep findings that rest on the very largest baskets")
    max_overlap: Fraction = _option(
        "PART", checks.zero_to_one, "the most of its items that a finding shares with another", 0.5
    )
    max_per_item: int = _option("N", whole, "the most findings in a list that hold one item", 3)
    max_rules: int = _option("N", whole, "the most rules in the page's table", 2000)


@dataclass(frozen=True)
class _Cleaning:
    """Which lines and baskets count"""

    where: str | None = _option(
        "SQL",
        checks.sql("\"Country = 'France'\""),
        "keep the lines that pass, such as \"Country = 'France'\"",
    )
    ignore_case: bool = _switch("merge items that differ only in case")
    max_basket_size: int | None = _option("N", whole, "leave out baskets with more items")
    drop_baskets_with: tuple[Any, ...] = _items("leave out the baskets that hold this item")


@dataclass(frozen=True)
class _FileForm:
    """The form of a file, where it is not plain to see"""

    separator: str | None = _option(
        "CHARACTER", checks.separator, "what stands between fields, or the word tab or space"
    )
    decimal: str | None = _option(
        "MARK", one_of((".", ",")), "the decimal mark, a point or a comma"
    )
    encoding: str | None = _option(
        "NAME", checks.encoding, "the text encoding, such as utf-8 or cp1252"
    )
    header: bool | None = _switch("whether a row of column names comes first", None)
    sheet: tuple[Column, ...] = _option(
        "SHEET", each(column), "a workbook's sheet, by name or position from 1", ()
    )
    date_order: str | None = _option(
        "ORDER", one_of(DATE_ORDERS), "dmy or mdy, for dates such as 01/02/2024"
    )
    fill_down: bool = _switch(
        "whether what stands only on an order's first line belongs to its other lines too", True
    )


@dataclass(frozen=True)
class _Running:
    """Running"""

    algorithm: str = _option(
        "NAME", checks.text, "a paper's algorithm, in place of the usual search", "auto"
    )
    without: tuple[Any, ...] = _option(
        "NAME", several, "for closet: switch off an optimisation, by name or 1 to 4", ()
    )
    projection: str | None = _option("KIND", checks.text, "for closet: tree or partition")
    k_prime: int | None = _option("N", whole, "for fsm: how many levels its bound looks ahead")
    threads: int = field(
        default_factory=available_threads,
        metadata={"option": Option("N", whole, "how many threads; usually one for each core")},
    )
    max_results: int = _option(
        "N", whole, "stop with an error past this many results", DEFAULT_MAX_RESULTS
    )
    memory: int | None = _option(
        "SIZE", checks.size_in_bytes, "stay within this much memory, such as 2GB, by using the disk"
    )
    spark: str | None = _option("MASTER", checks.text, "run on Spark, such as local[4]")
    progress: bool | Callable[[float, int], None] | None = _option(
        None, checks.switch_or_function, "whether to show a progress bar"
    )
    seconds: Fraction = _option("NUMBER", positive, "the time for trying thresholds", 5)
    seed: int = _option("N", checks.seed, "the same seed gives the same result everywhere", 0)


_GROUPS = _Input, _Thresholds, _Constraints, _Output, _Page, _Cleaning, _FileForm, _Running
GROUPS: dict[str, dict[str, Option]] = {
    str(group.__doc__): {own.name: own.metadata["option"] for own in fields(group)}
    for group in _GROUPS
}
OPTIONS = {name: option for group in GROUPS.values() for name, option in group.items()}


@dataclass(frozen=True)
class Options(_Input, _Thresholds, _Constraints, _Output, _Page, _Cleaning, _FileForm, _Running):
    """The checked options of one call. `verb` is a command's name, `given` holds the options as
    the user gave them, and `notes` say what was assumed."""

    verb: str = "read"
    given: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def has_count_threshold(self) -> bool:
        return any((self.min_support, self.min_count, self.min_customers))

    @property
    def has_value_threshold(self) -> bool:
        return any((self.min_share, self.min_value))

    @property
    def has_threshold(self) -> bool:
        return self.has_count_threshold or self.has_value_threshold

    @property
    def is_classic(self) -> bool:
        """Whether one of the papers' algorithms is asked for."""
        return self.algorithm != "auto"

    @property
    def recorded(self) -> dict[str, Any]:
        """What a result keeps of `given`: what shaped it, and of `products` only a name."""
        kept = {name: own for name, own in self.given.items() if name not in _UNRECORDED}
        if "products" in kept:
            is_file = isinstance(self.products, str | PathLike)
            kept["products"] = basename(self.products) if is_file else type(self.products).__name__
        return kept

    @property
    def named(self) -> tuple[Column, ...]:
        """The columns of the source that options name. `products` may have the others."""
        described = (self.label, *self.category) if self.products is None else ()
        single = self.quantity, self.price, self.value, self.customer
        every = *self.basket, *self.item, *single, *described
        return tuple(own for own in every if own is not None)
