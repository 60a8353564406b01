"""Which options each verb takes, with the types that editors show, and where a verb differs from
the table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypedDict

from basketry.options.checks import Column, each, one_of, zero_to_one
from basketry.options.choices import CHANCE_MEASURES, MEASURES, PARTNER_RANKINGS
from basketry.options.table import OPTIONS, Option
from basketry.support.exact import Number

Columns = Column | Sequence[Column]
# An item's code or label, or several of them.
Items = object


class ReadKeywords(TypedDict, total=False):
    basket: Columns | None
    item: Columns | None
    quantity: Column | None
    price: Column | None
    value: Column | None
    label: Column | None
    customer: Column | None
    category: Columns | None
    level: Column | None
    split: str | None
    products: object
    products_key: Column | None
    layout: str | None
    bins: int | None
    where: str | None
    ignore_case: bool | None
    max_basket_size: int | None
    drop_baskets_with: Items
    separator: str | None
    decimal: str | None
    encoding: str | None
    header: bool | None
    sheet: Columns | None
    date_order: str | None
    fill_down: bool | None
    threads: int | None


class _Searching(ReadKeywords, total=False):
    exclude: Items
    progress: bool | Callable[[float, int], None] | None


class RecommenderKeywords(_Searching, total=False):
    max_results: int | None


class _Lookup(RecommenderKeywords, total=False):
    top: int | None
    min_count: int | None
    containing: Items


class SubstituteKeywords(_Lookup, total=False):
    max_p_value: Number | None


class PartnerKeywords(_Lookup, total=False):
    by: str | None


class CompareKeywords(_Lookup, total=False):
    min_support: Number | None
    min_customers: int | None
    min_size: int | None
    max_size: int | None
    max_p_value: Number | None


class _Mining(CompareKeywords, total=False):
    by: str | None
    measures: str | Iterable[str] | None
    min_affinity: Number | None
    correction: str | None
    baseline: str | None
    algorithm: str | None
    memory: int | str | None


class ItemsetKeywords(_Mining, total=False):
    without: str | Iterable[str] | None
    projection: str | None


class _MiningByValue(_Mining, total=False):
    min_share: Number | None
    min_value: Number | None


class ShareKeywords(_MiningByValue, total=False):
    closed: bool
    losses: bool
    item_values: bool
    basket_value: bool
    k_prime: int | None


class RuleKeywords(_MiningByValue, total=False):
    basis: str | None
    min_confidence: Number | None
    min_lift: Number | None
    min_improvement: Number | None
    max_consequent_size: int | None
    antecedent_containing: Items
    consequent_containing: Items
    consequent_in: Items


class CountKeywords(ItemsetKeywords, ShareKeywords, RuleKeywords, total=False):
    pass


class MeasureKeywords(ReadKeywords, total=False):
    measures: str | Iterable[str] | None
    baseline: str | None


class RecommendKeywords(ReadKeywords, total=False):
    top: int | None
    by: str | None
    exclude: Items


class EvaluateKeywords(RecommendKeywords, total=False):
    seed: int | None


class InspectKeywords(ReadKeywords, total=False):
    seconds: Number | None
    memory: int | str | None


class ReportKeywords(_Searching, total=False):
    title: str | None
    currency: str | None
    seconds: Number | None
    min_support: Number | None
    min_count: int | None
    min_customers: int | None
    top: int | None
    min_size: int | None
    max_size: int | None
    keep_fees: bool | None
    keep_giants: bool | None
    max_overlap: Number | None
    max_per_item: int | None
    min_confidence: Number | None
    min_improvement: Number | None
    min_affinity: Number | None
    max_p_value: Number | None
    max_rules: int | None


class GenerateKeywords(TypedDict, total=False):
    seed: int


KEYWORDS: dict[str, Mapping[str, Any]] = {
    "read": ReadKeywords.__annotations__,
    "closed": ItemsetKeywords.__annotations__,
    "frequent": ItemsetKeywords.__annotations__,
    "maximal": ItemsetKeywords.__annotations__,
    "generators": ItemsetKeywords.__annotations__,
    "share": ShareKeywords.__annotations__,
    "rules": RuleKeywords.__annotations__,
    "count": CountKeywords.__annotations__,
    "measure": MeasureKeywords.__annotations__,
    "compare": CompareKeywords.__annotations__,
    "partners": PartnerKeywords.__annotations__,
    "substitutes": SubstituteKeywords.__annotations__,
    "recommender": RecommenderKeywords.__annotations__,
    "recommend": RecommendKeywords.__annotations__,
    "evaluate": EvaluateKeywords.__annotations__,
    "inspect": InspectKeywords.__annotations__,
    "report": ReportKeywords.__annotations__,
    "generate": GenerateKeywords.__annotations__,
    "compile": {},
}
# The options that make `Baskets`, and so cannot apply to those already made.
READING = tuple(name for name in KEYWORDS["read"] if name != "threads")


def _of_itemsets(*own_order: str) -> dict[str, dict[str, Any]]:
    return {
        "by": {
            "check": one_of((*own_order, *CHANCE_MEASURES)),
            "help": f"the measure that ranks: {own_order[0]} (the usual), affinity or customers",
        },
        "measures": {"check": each(one_of(("all", *CHANCE_MEASURES)))},
    }


_BY_COUNT = _of_itemsets("count", "support")
_TESTED = {"help": "keep what is unlikely to be chance; 1 keeps all", "default": 0.05}
_OFFERS: dict[str, dict[str, Any]] = {
    "top": {"help": "the most offers for each basket", "default": 5},
    "by": {
        "check": one_of((*MEASURES, "weight")),
        "help": "the measure that ranks; usually confidence, or a recommender's weight",
    },
    "exclude": {"help": "never offer this item"},
}
_DIFFERENCES: dict[str, dict[str, dict[str, Any]]] = {
    "closed": _BY_COUNT,
    "frequent": _BY_COUNT,
    "maximal": _BY_COUNT | {"top": {"help": "only this many of the best"}},
    "generators": _BY_COUNT,
    "share": _of_itemsets("value", "share"),
    "compare": {
        "top": {"help": "only this many of the clearest differences in each group"},
        "max_p_value": _TESTED,
    },
    "partners": {
        "top": {"help": "the most partners for each item", "default": 5},
        "by": {
            "check": one_of(PARTNER_RANKINGS),
            "help": f"what ranks: {', '.join(PARTNER_RANKINGS)}",
            "default": "smoothed_confidence",
        },
        "min_count": {"help": "the least number of baskets with both items", "default": 2},
        "containing": {"help": "only the partners of this item"},
    },
    "substitutes": {
        "top": {"help": "the most substitutes for each item", "default": 5},
        "min_count": {"help": "the least number of baskets of each item; usually suits the data"},
        "max_p_value": _TESTED,
        "containing": {"help": "only the substitutes for this item"},
    },
    "recommend": _OFFERS,
    "evaluate": _OFFERS,
    "report": {
        "output": {"help": "the page to write", "default": "report.html"},
        "min_count": {"help": "the least number of baskets; usually chosen to suit the data"},
        "top": {"help": "the length of each list", "default": 12},
        "min_size": {"help": "the fewest items in a bundle", "default": 2},
        "max_size": {"help": "the most items in a bundle, and in a rule (usually 3)"},
        "min_confidence": {"default": 0.1},
        "min_affinity": {"default": 1.2},
        "min_customers": {"help": "with `customer`: the fewest behind a finding", "default": 3},
        "min_improvement": {"check": zero_to_one, "default": 0.05},
        "max_p_value": _TESTED,
        "seconds": {"help": "about how long to search", "default": 10},
    },
    "generate": {
        "output": {"help": "write order lines (.csv, .parquet), baskets (.dat) or SPMF (.txt)"}
    },
}


@cache
def options_of(verb: str, more: tuple[str, ...] = ()) -> dict[str, Option]:
    """A verb's options in the table's order. `more` are those that only its command has."""
    differences = _DIFFERENCES.get(verb, {})
    return {
        name: option._replace(**differences.get(name, {}))
        for name, option in OPTIONS.items()
        if name in KEYWORDS[verb] or name in more
    }
