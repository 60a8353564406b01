"""A user's options for rules, in whole numbers and item ids."""

from dataclasses import replace

from basketry.association.criteria import Criteria
from basketry.errors import BasketryError
from basketry.mining.query import query_of
from basketry.model.catalog import Context
from basketry.options.table import Options

_LEFT, _RIGHT, _WITHIN = "antecedent_containing", "consequent_containing", "consequent_in"


def criteria_of(options: Options, context: Context) -> Criteria:
    query = query_of(options, context)
    ids = {
        name: context.catalog.ids(getattr(options, name), name)
        for name in (_LEFT, _RIGHT, _WITHIN, "exclude")
    }
    for first, second in (_LEFT, _RIGHT), (_LEFT, "exclude"), (_RIGHT, "exclude"):
        if set(ids[first]) & set(ids[second]):
            raise BasketryError(f"An item cannot be in both `{first}` and `{second}`.")
    left, right, within = ids[_LEFT], ids[_RIGHT], ids[_WITHIN]
    if within and not set(right) <= set(within):
        raise BasketryError(f"An item of `{_RIGHT}` must be in `{_WITHIN}` too.")
    # Every rule leads to a lone allowed item, so the search can start from it.
    lone = within if len(within) == 1 and within[0] not in query.exclude else ()
    query = replace(
        query,
        kind="frequent" if options.basis == "all" else "closed",
        containing=tuple(sorted({*query.containing, *left, *right, *lone})),
    )
    return Criteria(
        query,
        options.basis,
        options.min_confidence,
        options.min_lift,
        options.min_improvement,
        options.max_consequent_size,
        left,
        right,
        within,
        options.by or ("value" if options.has_value_threshold else "count"),
    )
