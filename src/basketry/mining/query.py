"""A user's thresholds and constraints, in whole numbers and item ids."""

import math
from fractions import Fraction

from basketry.engine.query import Kind, Query
from basketry.errors import BasketryError
from basketry.model.catalog import Context
from basketry.options.table import Options

_LARGEST = 2**63 - 1
_KINDS: dict[str, Kind] = {"closed": "closed", "maximal": "maximal", "generators": "generators"}


def query_of(options: Options, context: Context) -> Query:
    catalog = context.catalog
    containing = catalog.ids(options.containing, "containing")
    exclude = catalog.ids(options.exclude, "exclude")
    if set(containing) & set(exclude):
        raise BasketryError("An item cannot be in both `containing` and `exclude`.")
    return Query(
        kind=_KINDS.get(options.verb, "closed" if options.closed else "frequent"),
        min_count=least_count(options, context),
        min_value=_min_units(options, context),
        losses=options.losses,
        top=options.top,
        min_size=options.min_size,
        max_size=options.max_size,
        containing=containing,
        exclude=exclude,
        parents=None if catalog.parents is None else tuple(catalog.parents.tolist()),
    )


def least_count(options: Options, context: Context) -> int:
    """Each customer needs a basket, so `min_customers` is a threshold on the count too."""
    by_support = math.ceil((options.min_support or 0) * context.n_baskets)
    least = max(options.min_count or 1, options.min_customers or 1, by_support)
    return min(least, context.n_baskets + 1)


def _min_units(options: Options, context: Context) -> int | None:
    if options.min_share is not None:
        if context.total <= 0 and context.n_baskets:
            raise BasketryError(
                f"The values add up to {context.amount(context.total):,f}, and `min_share` "
                "needs a positive total. Give `min_value` instead."
            )
        units = options.min_share * context.total
    elif options.min_value is not None:
        units = options.min_value * Fraction(10) ** context.decimals
    else:
        return 1 if options.verb == "share" else None
    return min(max(1, math.ceil(units)), _LARGEST)
