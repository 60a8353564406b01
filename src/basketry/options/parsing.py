"""The door: what a user gave becomes `Options` here, once, before any data is read."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from basketry.errors import BasketryError
from basketry.options.choices import ITEMSET_VERBS
from basketry.options.keywords import READING, options_of
from basketry.options.table import DEFAULT_TOP, Options

_LINE_OPTIONS = ("item", "quantity", "price", "value", "label", "category", "products")
_NEEDS = {
    "level": ("category", "the column that groups the items"),
    "products_key": ("products", "the table that has that column"),
}


def parse(verb: str, given: Mapping[str, Any], more: tuple[str, ...] = ()) -> Options:
    """`verb` is a command's name, and `more` are options that only its command has."""
    known = options_of(verb, more)
    for name in given.keys() - known.keys():
        raise BasketryError(f"{verb} has no option `{name}`.{nearest(name, list(known), '`{}`')}")
    values = {
        name: option.checked_default(name)
        for name, option in known.items()
        if option.default is not None
    }
    chosen = {}
    for name, own in given.items():
        if own is not None:
            values[name] = known[name].check(own, name)
            is_usual = isinstance(own, bool) and own is known[name].default
            if not (is_usual or (known[name].repeats and not values[name])):
                # An iterator has just been used up.
                chosen[name] = list(values[name]) if isinstance(own, Iterator) else own
    options = Options(**values, verb=verb, given=chosen)
    names_items = options.item or (options.category and options.level not in (None, "both"))
    if options.layout is None and options.basket and names_items:
        options = replace(options, layout="lines" if len(options.item) < 2 else "baskets")
    _check_reading(options)
    _check_thresholds(options)
    if verb in (*ITEMSET_VERBS, "rules") and not (options.has_threshold or options.top):
        note = f"No threshold was given, so these are the top {DEFAULT_TOP}."
        options = replace(options, top=DEFAULT_TOP, notes=(note,))
    return options


def reading_given(options: Options) -> dict[str, Any]:
    """The options of `read` that the user gave, as a result records them."""
    return {name: own for name, own in options.recorded.items() if name in READING}


def nearest(word: str, known: list[str], form: str = "{}") -> str:
    """A hint for a mistyped word, if there is one."""
    near = difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {form.format(near[0])}?" if near else ""


def _check_thresholds(options: Options) -> None:
    for first, second in ("min_support", "min_count"), ("min_share", "min_value"):
        if first in options.given and second in options.given:
            raise BasketryError(f"Give `{first}` or `{second}`, not both.")
    if options.max_size and options.min_size > options.max_size:
        raise BasketryError("`min_size` must not be above `max_size`.")
    if options.verb == "maximal" and not options.has_threshold:
        raise BasketryError("Maximal itemsets need `min_support` or `min_count`.")


def _check_reading(options: Options) -> None:
    given, layout = options.given, options.layout
    for name, (needed, what) in _NEEDS.items():
        if name in given and needed not in given:
            raise BasketryError(f"`{name}` needs `{needed}`, {what}.")
    if "bins" in given and layout != "table":
        raise BasketryError("`bins` is for `layout=table`, in which each row is a record.")
    if layout != "lines":
        allowed = {None: ("basket", "item"), "baskets": ("basket", "item"), "spmf": ()}
        for name in ("basket", *_LINE_OPTIONS):
            if name in given and name not in allowed.get(layout, ("basket",)):
                fix = f"not for `layout` {layout}" if layout else "which need `basket` and `item`"
                raise BasketryError(f"`{name}` is for order lines, {fix}.")
    elif not options.basket or not (options.item or options.level not in (None, "both")):
        raise BasketryError("Order lines need both `basket` and `item`.")
    elif len(options.item) > 1:
        raise BasketryError(
            "Order lines have one `item` column. For several items in a row, give `layout=baskets`."
        )
    elif "price" in given and "value" in given:
        raise BasketryError("Give `value`, or `price` with `quantity`, but not both.")
    elif "price" in given and "quantity" not in given:
        raise BasketryError(
            "`price` needs `quantity`. If the column holds what each line is worth, "
            "give it as `value`."
        )
