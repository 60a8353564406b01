"""Rules from a result of `frequent` or `closed`, which holds the counts that they need."""

from dataclasses import replace

import numpy as np

from basketry.association.arrays import held, links_of
from basketry.association.basis_all import MissingSubset
from basketry.association.chance import Chance
from basketry.association.criteria import Criteria
from basketry.association.derive import roomy
from basketry.engine.arrays import Found
from basketry.engine.expansion import subsets
from basketry.engine.index import index_of, positions
from basketry.engine.query import Run
from basketry.errors import BasketryError
from basketry.mining.measuring import mined_thresholds
from basketry.mining.query import least_count
from basketry.mining.rules import Deriver
from basketry.model.itemsets import Itemsets
from basketry.model.rules import Rules
from basketry.options.choices import VALUE_MEASURES
from basketry.options.keywords import READING
from basketry.options.table import DEFAULT_TOP, Options
from basketry.support.exact import whole
from basketry.support.progress import watching
from basketry.writing.loading import as_result

_FOR_BASKETS = (*READING, "min_share", "min_value", "min_customers", "algorithm")
_INSTEAD = "Give `rules` the baskets instead, with the same threshold."


def derived_rules(source: object, options: Options) -> Rules | None:
    """The rules, if they are what is asked for and the source is a result with itemsets."""
    itemsets = as_result(source) if options.verb == "rules" else None
    return _rules_of(itemsets, options) if isinstance(itemsets, Itemsets) else None


def _rules_of(itemsets: Itemsets, options: Options) -> Rules:
    """With no threshold of their own, these are all the rules among the itemsets."""
    origin, context = itemsets.origin, itemsets.origin.context
    for name in (*options.given, *options.measures, options.by):
        if name in (*_FOR_BASKETS, *VALUE_MEASURES):
            raise BasketryError(f"`{name}` needs baskets, and these are itemsets. {_INSTEAD}")
    floor = least_count(replace(options, **mined_thresholds(origin)), context)
    is_top = "top" in origin.options or not any(mined_thresholds(origin).values())
    is_cut = is_top and len(itemsets) == whole(origin.options.get("top", DEFAULT_TOP), "top")
    if is_cut and options.has_threshold and origin.verb != "load":
        # The last place may have been shared.
        floor = max(floor, int(itemsets.found.counts.min()) + 1)
    if not options.has_threshold:
        top = options.top if "top" in options.given else None
        options = replace(options, min_count=floor, top=top, notes=())
    elif least_count(options, context) < floor:
        raise BasketryError(
            f"These itemsets can give only the rules of {floor:,} baskets or more. {_INSTEAD}"
        )
    found, baseline = itemsets.found, options.baseline or origin.baseline
    # A closed itemset shows that its items pass the threshold, as a frequent one does.
    common = found.sets.items[
        (found.counts >= least_count(options, context)).repeat(found.sets.sizes)
    ]
    recorded = {**origin.options, **options.recorded}
    context = replace(context, has_values=False, has_customers=False)
    origin = replace(origin, context=context, verb="rules", options=recorded, notes=())
    with watching(options.progress) as progress:
        run = Run(options.threads, options.max_results, progress)
        chance = Chance(None, run, baseline, context.n_baskets, len(np.unique(common)))
        deriver = Deriver(options, replace(origin, baseline=baseline), chance)
        try:
            return deriver.best((_table(itemsets, deriver.criteria, run), None))
        except MissingSubset:
            raise BasketryError(
                "Rules need the count of every part of an itemset, and some are not among these "
                f"itemsets. {_INSTEAD}"
            ) from None


def _table(itemsets: Itemsets, criteria: Criteria, run: Run) -> Found:
    """The frequent itemsets or the closed ones, whichever the basis stands on."""
    verb, query, found = itemsets.origin.verb, criteria.query, itemsets.found
    if verb not in ("frequent", "closed", "load"):
        raise BasketryError(
            f"Rules come from frequent or closed itemsets, and these are from {verb}. {_INSTEAD}"
        )
    if verb == "closed" or query.kind == "closed":
        # The commonest closed itemsets still hold all their closed subsets.
        is_by_count = itemsets.origin.options.get("by", "count") in ("count", "support")
        allowed = ["top"] * (verb == "closed" and is_by_count) + ["category"] * (verb == query.kind)
        try:
            itemsets.require_complete(f"`basis` {criteria.basis}", allowed)
        except BasketryError as error:
            raise BasketryError(f"{error} {_INSTEAD}") from None
    found = Found(found.sets, found.counts).take(np.flatnonzero(found.counts >= query.min_count))
    if verb == query.kind == "closed" and not query.exclude:
        return found
    if verb == "closed":
        if query.parents is not None:
            raise BasketryError(f"`exclude` needs baskets where there are categories. {_INSTEAD}")
        found = subsets(found, roomy(run).max_results)
    found = found.take(np.flatnonzero(held(found.sets, query.exclude) == 0))
    return _closed(found) if query.kind == "closed" else found


def _closed(frequent: Found) -> Found:
    """Without the itemsets that have the count of one with an item more."""
    smaller = positions(index_of(frequent.sets), links_of(frequent.sets)[0])
    is_same = frequent.counts[smaller] == frequent.counts.repeat(frequent.sets.sizes)
    return frequent.take(np.setdiff1d(np.arange(len(frequent)), smaller[is_same]))
