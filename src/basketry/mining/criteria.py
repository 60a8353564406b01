"""A user's options for rules, in whole numbers and item ids."""

from dataclasses import replace

from basketry.association.criteria import Criteria
from basketry.association.measures import measure_names
from basketry.classic import ALGORITHMS
from basketry.errors import BasketryError
from basketry.mining.query import query_of
from basketry.model.catalog import Context
from basketry.options.table import Options

_SIDES = ("antecedent_containing", "consequent_containing")


def criteria_of(options: Options, context: Context) -> Criteria:
    query = query_of(options, context)
    left, right = (context.catalog.ids(getattr(options, side), side) for side in _SIDES)
    if set(left) & set(right):
        raise BasketryError(f"An item cannot be in both `{_SIDES[0]}` and `{_SIDES[1]}`.")
    for side, items in zip(_SIDES, (left, right), strict=True):
        if set(items) & set(query.exclude):
            raise BasketryError(f"An item cannot be in both `{side}` and `exclude`.")
    query = replace(
        query,
        kind="frequent" if options.basis == "all" else "closed",
        containing=tuple(sorted({*query.containing, *left, *right})),
    )
    suited = [name for name, known in ALGORITHMS.items() if known.verb == query.kind]
    if options.is_classic and options.algorithm not in suited:
        raise BasketryError(
            f"With `basis` {options.basis}, `algorithm` must be {', '.join(suited)} or auto, not "
            f"{options.algorithm!r}."
        )
    by = options.by or ("value" if options.has_value_threshold else "count")
    is_corrected = options.max_p_value or "adjusted_p_value" in (*options.measures, by)
    return Criteria(
        query,
        options.basis,
        options.min_confidence,
        options.min_lift,
        options.min_improvement,
        options.max_consequent_size,
        left,
        right,
        options.correction or ("bonferroni" if is_corrected else None),
        options.max_p_value,
        by,
    )


def measures_of(options: Options, criteria: Criteria) -> tuple[str, ...]:
    """The columns beyond the usual ones."""
    tested = ("p_value", "adjusted_p_value") if criteria.correction else ()
    return (*measure_names(options.measures), criteria.by, *tested)
