"""The figures of a result that are worked out on baskets: its own, or others."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from basketry.association.arrays import FoundRules, distinct, united
from basketry.association.chance import Chance
from basketry.engine.arrays import Found, Ids, Ints, Rows, Sets
from basketry.engine.measure import basket_sizes, cuts, measure, value_spread
from basketry.errors import BasketryError
from basketry.mining.job import Job, open_job
from basketry.mining.query import least_count
from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.model.measured import Measured, OnRequest, needs_customers
from basketry.model.result import Origin
from basketry.model.rules import Rules, mean_values
from basketry.options.checks import several
from basketry.options.choices import CHANCE_MEASURES
from basketry.options.table import OPTIONS, Options
from basketry.reading.sources import Source

_COUNT_THRESHOLDS = ("min_support", "min_count", "min_customers")
# Medians are found for rules that have this many baskets together.
_BASKETS_AT_ONCE = 1 << 23


def chance_of(job: Job) -> Chance:
    """What chance would give in a job's baskets, among the items that pass its threshold."""
    baskets, options, context = job.baskets, job.options, job.baskets.context
    passes = baskets.rows.item_counts >= least_count(options, context)
    passes[list(context.catalog.ids(options.exclude, "exclude"))] = False
    return Chance(
        baskets.rows,
        job.run,
        options.baseline or _usual_baseline(baskets, options),
        context.n_baskets,
        int(passes.sum()),
        context.catalog.parents,
        by_customer=context.has_customers and options.baseline != "independence",
    )


def with_chance[Findings: Measured](result: Findings, job: Job, *names: str) -> Findings:
    """A result that was found in the job's baskets, with columns such as "affinity"."""
    chance = chance_of(job)
    result = result.with_origin(replace(result.origin, baseline=chance.baseline))
    return with_figures(result, chance, names).with_measures(*names)


def with_figures[Findings: Measured](
    result: Findings, chance: Chance, names: Iterable[str]
) -> Findings:
    """The result, able to give those of these measures that come from the baskets."""
    # Counts give Fisher's test, but they know nothing of customers.
    missing = {
        name
        for name in names
        if name not in result.figures
        and (not result.has(name) or (name == "p_value" and chance.by_customer))
    }
    if "customers" in missing and not result.origin.context.has_customers:
        raise needs_customers("customers")
    figures = {}
    if isinstance(result, Itemsets):
        figures = chance.of_itemsets(result.found, missing)
    elif isinstance(result, Rules):
        figures = chance.of_rules(result.found, missing)
        if "opportunity" in missing and result.worth is not None:
            figures["opportunity"] = _opportunities(result, chance)
        if "affinity" not in result.figures and result.has("affinity"):
            # The counts give it, with ties that no rounding has broken.
            figures.pop("affinity", None)
    return replace(result, figures={**figures, **result.figures})


def measure_again(result: Itemsets | Rules, source: Source, options: Options) -> Measured:
    origin, catalog = result.origin, result.origin.context.catalog
    with open_job(source, options) as job:
        baskets, context = job.baskets, job.baskets.context
        chance = chance_of(replace(job, options=_as_mined(options, origin, baskets)))
        origin = replace(
            origin,
            context=replace(context, catalog=catalog),
            notes=(),
            paths=(*origin.paths, *baskets.paths),
            baseline=chance.baseline,
        )
        ids = catalog.ids_in(context.catalog)
        fresh: Measured
        if isinstance(result, Itemsets):
            fresh = _itemsets_again(result, ids, origin, job)
        else:
            fresh = _rules_again(result, ids, origin, job)

    def figures_of(own: Measured, names: Sequence[str]) -> Mapping[str, np.ndarray]:
        return with_figures(own._renumbered(ids), chance, names).figures

    names = [name for name in CHANCE_MEASURES if name != "customers" or context.has_customers]
    names += ["opportunity"] * (isinstance(result, Rules) and context.has_values)
    fresh = replace(fresh, on_request=OnRequest(names, figures_of))
    shown = [name for name in result.measures if fresh.has(name)]
    if "adjusted_p_value" in shown and chance.baseline == "independence":
        # The textbook corrects for the rules that were found, and these baskets found none.
        shown.remove("adjusted_p_value")
    shown += ["customers"] * context.has_customers
    fresh = replace(fresh, measures=(*fresh.measures, *shown))
    return fresh.with_measures(*options.measures)


def mined_thresholds(origin: Origin) -> dict[str, Any]:
    """The thresholds on the count that a result had, as `Options` holds them."""
    given = {name: origin.options.get(name) for name in _COUNT_THRESHOLDS}
    return {name: own and OPTIONS[name].check(own, name) for name, own in given.items()}


def _usual_baseline(baskets: Baskets, options: Options) -> str:
    rows, parents = baskets.rows, baskets.context.catalog.parents
    if "table" in (options.layout, baskets.options.get("layout")) or not len(baskets):
        return "independence"
    is_item = ~np.isin(np.arange(rows.n_items), [] if parents is None else parents)
    # A mean size that is no whole number saves a pass over the baskets.
    if rows.item_counts[is_item].sum() % len(baskets):
        return "basket_size"

    def sizes(chunk: Rows) -> Counter[int]:
        return Counter(np.flatnonzero(np.bincount(basket_sizes(chunk, parents))).tolist())

    return "basket_size" if len(rows.total(sizes)) > 1 else "independence"


def _opportunities(rules: Rules, chance: Chance) -> np.ndarray:
    """The baskets that missed the consequent, times its median value in those that have it."""
    medians = []
    for cut in cuts(rules.found.counts, _BASKETS_AT_ONCE):
        own = rules.found.take(np.arange(*cut))
        unions = united(own.antecedents, own.consequents)
        medians.append(value_spread(chance.baskets, unions, own.consequents, chance.run).medians())
    return rules.origin.context.amounts(rules.column("missed_count") * np.concatenate(medians))


def _as_mined(options: Options, origin: Origin, baskets: Baskets) -> Options:
    """The options of `measure`, with the baseline and the family of tests that a result had."""
    catalog, excluded = baskets.context.catalog, several(origin.options.get("exclude", ()))
    # A text file does not say what its baseline was.
    recorded = None if origin.verb == "load" else origin.baseline
    # Where "independence" was the usual baseline, and not the user's, customers still count.
    if recorded == _usual_baseline(baskets, options) and "baseline" not in origin.options:
        recorded = None
    return replace(
        options,
        baseline=options.baseline or recorded,
        exclude=tuple(name for name in excluded if catalog.find(name) is not None),
        **mined_thresholds(origin),
    )


def _itemsets_again(itemsets: Itemsets, ids: Ids, origin: Origin, job: Job) -> Itemsets:
    """`ids` gives each item's id in the job's baskets."""
    baskets, own_sets, by_value = (
        job.baskets,
        itemsets.found.sets,
        itemsets.found.values is not None,
    )
    had_values = by_value and itemsets.origin.context.has_values
    if had_values and len(baskets) and not baskets.context.has_values:
        raise BasketryError(
            "These itemsets have values, and the other baskets have none. Read them with "
            "`value`, `quantity` or `price`."
        )
    sets = Sets(own_sets.offsets, ids[own_sets.items])
    new = measure(
        baskets.rows,
        sets,
        job.run,
        values=by_value,
        item_values=itemsets.item_values is not None,
        basket_value=itemsets.basket_values is not None,
        parents=baskets.context.catalog.parents,
    )
    found = Found(own_sets, new.counts, new.values)
    return Itemsets(found, origin, None, None, new.item_values, new.basket_values, False)


def _rules_again(rules: Rules, ids: Ids, origin: Origin, job: Job) -> Rules:
    baskets, own = job.baskets, rules.found

    def counted(sets: Sets, *, values: bool = False) -> tuple[Ints, Ints | None]:
        once, which = distinct(sets)
        new = measure(baskets.rows, once, job.run, values=values)
        return new.counts[which], None if new.values is None else new.values[which]

    left, right = (
        Sets(sets.offsets, ids[sets.items]) for sets in (own.antecedents, own.consequents)
    )
    counts, values = counted(united(left, right), values=baskets.context.has_values)
    sides, worth = counted(Sets.join([left, right]))[0].reshape(2, -1), mean_values(baskets)
    return Rules(
        FoundRules(own.antecedents, own.consequents, counts, sides[0], sides[1], values),
        origin,
        None if worth is None else np.append(worth, 0)[ids],
        # A rule that no basket holds has no ratio from which to recover its sides' counts.
        measures=("antecedent_count", "consequent_count"),
        figures={name: figure for name, figure in rules.figures.items() if name == "weight"},
    )
