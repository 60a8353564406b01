"""Next items for baskets, each with the rule behind it."""

from collections.abc import Iterable, Set
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from basketry.analysis.offers import ByBestRule, BySumOfWeights, Chooser, Offers
from basketry.association.arrays import baskets_as_sets, owners, ranks_within, sets_from_pairs
from basketry.engine.arrays import Ids, Ints, Sets
from basketry.engine.query import Run
from basketry.errors import BasketryError
from basketry.mining.job import Job, open_job
from basketry.model.catalog import Catalog
from basketry.model.result import labels_column
from basketry.model.rules import Rules
from basketry.options.choices import USUAL_MEASURES
from basketry.options.parsing import reading_given
from basketry.options.table import Options

_SIDES = ("antecedent", "consequent")


def recommend(rules: Rules, source: Any, options: Options) -> pl.DataFrame:
    catalog, chooser = rules.origin.context.catalog, chooser_of(rules, options)
    if not _is_one_basket(source):
        with open_job(source, options) as job:
            return offer_table(rules, job)
    if inputs := reading_given(options):
        raise BasketryError(f"`{next(iter(inputs))}` does not apply to a list of items.")
    basket = Sets.of([known(catalog, source, "baskets")])
    if catalog.parents is not None:
        basket = as_rules_see(basket, catalog, catalog)
    return _table(rules, options, *chooser.choose(basket, options.top or 1, Run(threads=1)))


def offer_table(rules: Rules, job: Job) -> pl.DataFrame:
    """The offers for all the baskets of a job."""
    options, theirs, ours = job.options, job.baskets.context.catalog, rules.origin.context.catalog
    baskets = as_rules_see(baskets_as_sets(job.baskets.rows), theirs, ours)
    positions, offers = chooser_of(rules, options).choose(baskets, options.top or 1, job.run)
    table, ids = _table(rules, options, positions, offers), job.baskets.ids
    names = [pl.Series("basket", positions + 1)] if ids is None else [c[positions] for c in ids]
    apart = [own.alias(f"basket_{own.name}") if own.name in table else own for own in names]
    return pl.DataFrame([*apart, *table])


def chooser_of(rules: Rules, options: Options) -> Chooser:
    """The index for this call's `by` and `exclude`. The rules keep it for later calls."""
    found, catalog = rules.found, rules.origin.context.catalog
    by, excluded = _ranking(rules, options), known(catalog, options.exclude, "exclude")
    if (chooser := rules.indexes.get(by, {}).get(excluded)) is None:
        rules._require(by)
        owner, items = owners(found.consequents), found.consequents.items
        if by == "expected_value" and rules.worth is not None:
            scores = rules.column("confidence")[owner] * rules.worth[items]
        elif by == "weight":
            scores = rules.column(by)[owner].astype(float)
        else:
            scores = -np.argsort(np.lexsort(rules.sort_keys(by)))[owner].astype(float)
        offers = Offers(owner, items, scores).without(excluded)
        kind = BySumOfWeights if by == "weight" else ByBestRule
        chooser = kind(offers, found.antecedents, len(catalog))
        # Only the latest `exclude` is kept, since a shop may send another with each call.
        rules.indexes[by] = {excluded: chooser}
    return chooser


def known(catalog: Catalog, names: Iterable[object], option: str) -> tuple[int, ...]:
    """The ids of those among these items that the catalog has."""
    found = (catalog.find(name, option) for name in names)
    return tuple(sorted({item for item in found if item is not None}))


def as_rules_see(baskets: Sets, theirs: Catalog, ours: Catalog) -> Sets:
    """Baskets in the ids of the rules' catalog, with every category that either catalog knows."""
    positions, items = _with_categories(owners(baskets), baskets.items, theirs)
    if theirs is not ours:
        items = theirs.ids_in(ours)[items]
        positions, items = _with_categories(positions[items >= 0], items[items >= 0], ours)
    return sets_from_pairs(positions, items, len(baskets))


def _with_categories(positions: Ints, items: Ids, catalog: Catalog) -> tuple[Ints, Ids]:
    if catalog.parents is None:
        return positions, items
    above = catalog.ancestors[items]
    entries, levels = np.nonzero(above >= 0)
    return np.append(positions, positions[entries]), np.append(items, above[entries, levels])


def _ranking(rules: Rules, options: Options) -> str:
    return options.by or ("weight" if rules.has("weight") else "confidence")


def _table(rules: Rules, options: Options, baskets: Ints, offers: Offers) -> pl.DataFrame:
    catalog, by = rules.origin.context.catalog, _ranking(rules, options)
    columns = {"rank": pl.Series(ranks_within(baskets)), "item": catalog.items[offers.items]}
    shown = [*_SIDES, *USUAL_MEASURES]
    if catalog.labels is not None:
        columns["label"] = catalog.labels[offers.items]
    if by == "weight":
        columns["score"] = pl.Series(offers.scores).cast(pl.Int64)
    if by == "expected_value":
        columns[by] = pl.Series(offers.scores, nan_to_null=True)
    elif by not in shown:
        shown.append(by)
    if catalog.labels is not None:
        shown += map(labels_column, _SIDES)
    measures = (by,) if by in shown else ()
    reasons = replace(rules._take(offers.rules), measures=measures, worth=None).to_polars()
    return pl.DataFrame(columns | {name: reasons[name] for name in shown})


def _is_one_basket(source: Any) -> bool:
    # NumPy arrays and pandas series have `ndim`.
    if isinstance(source, pl.Series) or getattr(source, "ndim", None) == 1:
        return _is_one_basket(list(source))
    return isinstance(source, list | tuple | Set) and all(
        isinstance(item, str) or not isinstance(item, Iterable | PathLike) for item in source
    )
