"""Choose a threshold, and search for each part of the page."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from basketry.analysis.substitutes import substitute_table
from basketry.engine.arrays import Ints
from basketry.engine.search import mine
from basketry.mining.job import Job
from basketry.model.itemsets import Itemsets
from basketry.model.rules import Rules
from basketry.present.distortions import Distortion, basket_sizes, find_distortions, size_at
from basketry.present.report import bundles, offers, rules
from basketry.present.report.budget import Budget
from basketry.present.report.listing import Listing
from basketry.present.report.slices import Search, asking, only_categories, only_products, rows_of

Thresholds = Sequence[int | None]

# Each threshold that is tried leaves about so many pairs and triples.
COMBINATIONS = (20_000, 2000, 200, 20)
# A low threshold of the user's is raised for rules, until it leaves no more than this.
MOST_UNIONS = 100_000
SUBSTITUTES = 3
# The part of the baskets that are no giants.
_ORDINARY = 0.95
_SEVERAL_BASKETS = 5
_LEAST_FOR_PARTNERS = 3


@dataclass
class Findings:
    """A part is None if it does not apply, or if its search is among the `unfinished`."""

    together: Listing[Itemsets] | None = None
    bundles: Listing[Itemsets] | None = None
    losses: Listing[Itemsets] | None = None
    losing_categories: Itemsets | None = None
    rules: Listing[Rules] | None = None
    opportunities: Listing[Rules] | None = None
    categories: Listing[Rules] | None = None
    differences: pl.DataFrame | None = None
    # What the pages of single products and categories show.
    partners: Listing[Rules] | None = None
    category_partners: Listing[Rules] | None = None
    substitutes: pl.DataFrame | None = None
    recommender: Rules | None = None
    evaluation: pl.DataFrame | None = None

    min_count: int | None = None
    giant_size: int | None = None
    # Ids. The fees are among what is left out.
    fees: tuple[int, ...] = ()
    left_out: tuple[int, ...] = ()
    distortions: tuple[Distortion, ...] = ()
    unfinished: list[str] = field(default_factory=list)


def find(job: Job, supplied: Collection[str]) -> Findings:
    """Every part that the baskets allow, but for those that the user `supplied`."""
    baskets, catalog = job.baskets, job.baskets.context.catalog
    distortions = find_distortions(baskets, sizes := basket_sizes(baskets))
    has_giants = any("max_basket_size" in own.options for own in distortions)
    fee_codes = [code for own in distortions for code in own.options.get("exclude", ())]
    fees = () if job.options.keep_fees else catalog.ids(fee_codes, "exclude")
    findings = Findings(
        giant_size=size_at(sizes, _ORDINARY)
        if has_giants and not job.options.keep_giants
        else None,
        fees=fees,
        left_out=(*fees, *catalog.ids(job.options.exclude, "exclude")),
        distortions=tuple(own for own in distortions if "exclude" not in own.options),
    )
    # The budget ends every search, so none needs the line that says how to stop it.
    run = job.run if job.options.progress else replace(job.run, progress=None)
    search = Search(baskets, job.options, run, findings.giant_size)
    searches = _Searches(_leaving_out(search, findings.left_out), findings)
    searches.find_bundles(supplied)
    if "rules" not in supplied:
        searches.find_rules()
        searches.find_offers()
    searches.find_for_each_item()
    return findings


class _Searches:
    """They fill in the findings, and share one budget."""

    def __init__(self, job: Search, findings: Findings) -> None:
        self._whole, self._findings = job, findings
        self._products, self._categories = only_products(job), only_categories(job)
        self._budget = Budget(self._products)
        n_baskets, choices = len(job.baskets), job.options
        self._given = choices.min_count or math.ceil((choices.min_support or 0) * n_baskets)
        self._least = self._given or min(max(2, n_baskets // 100), _SEVERAL_BASKETS)
        self._counts = self._commonest_counts()
        findings.min_count = self._given or next(iter(self._thresholds(COMBINATIONS)), None)

    def find_bundles(self, supplied: Collection[str]) -> None:
        baskets, findings = self._products.baskets, self._findings
        values = rows_of(baskets).values
        has_losses = values is not None and bool(values.min(initial=0) < 0)
        # An item in every basket would be the weakest link of every closed bundle.
        everywhere = np.flatnonzero(baskets.rows.item_counts == len(baskets)).tolist()
        varying = self._products
        if varying.options.max_p_value != 1:
            varying = _leaving_out(varying, (*findings.left_out, *everywhere))
        thresholds = [self._given] if self._given else self._thresholds(COMBINATIONS)
        for part, searching, job, applies in (
            ("together", bundles.commonest, varying, True),
            ("bundles", bundles.richest, varying, baskets.context.has_values),
            ("losses", bundles.worst, self._products, has_losses),
        ):
            if applies and part not in supplied:
                setattr(findings, part, self._listing(part, searching, job, thresholds))
        if self._categories and has_losses:
            losing = bundles.losing_items(self._categories)
            findings.losing_categories = replace(losing, origin=self._whole.origin())
        if baskets.groups is not None and baskets.groups.drop_nulls().n_unique() > 1:
            given = [self._given or None]
            findings.differences = self._try("differences", bundles.differences, varying, given)

    def find_rules(self) -> None:
        sizes = (MOST_UNIONS, *COMBINATIONS) if self._given else COMBINATIONS
        found = self._listing("rules", rules.all_rules, self._products, self._thresholds(sizes))
        if found is not None:
            self._findings.rules = rules.table_rules(found, self._whole.options)
            if self._whole.baskets.context.has_values:
                best = rules.opportunities(self._products, found)
                self._findings.opportunities = best.within(self._whole.baskets.context)

    def find_offers(self) -> None:
        findings, job = self._findings, self._products
        learned = self._try("offers", offers.learn, job, [None])
        if learned is not None:
            findings.recommender = learned
            findings.evaluation = self._try("evaluation", offers.evaluate, job, [None])

    def find_for_each_item(self) -> None:
        findings, least = self._findings, [self._given or _LEAST_FOR_PARTNERS]
        findings.partners = self._listing("partners", rules.partners, self._products, least)
        if self._categories:
            pairs = self._listing("categories", rules.partners, self._categories, least)
            findings.category_partners = pairs
            if pairs is not None:
                findings.categories = rules.best_pairs(pairs, self._whole.options)
        if self._whole.baskets.context.has_customers:
            job = asking(self._whole, "substitutes", top=SUBSTITUTES)
            findings.substitutes = self._try("substitutes", substitute_table, job, [None])

    def _commonest_counts(self) -> Ints | None:
        """The counts of the commonest pairs and triples, the highest first."""
        job = self._products
        top = MOST_UNIONS if self._given else COMBINATIONS[0]
        shape = {"min_size": 2, "max_size": rules.rule_size(job.options), "top": top}
        asked = asking(job, "frequent", min_count=self._least, **shape)
        found = self._budget.attempt(lambda own: mine(own.baskets.rows, own.query, own.run), asked)
        return None if found is None else found.counts

    def _thresholds(self, sizes: Sequence[int]) -> list[int]:
        """Rising counts, which leave about so many pairs and triples."""
        if self._counts is None:
            return []
        counts = self._counts.tolist()
        found = (_rounded(counts[n - 1]) if n <= len(counts) else self._least for n in sizes)
        # Where many tie, such as in a few long baskets, only a count above them all is any help.
        above = [counts[0] + 1] if len(counts) >= sizes[-1] else []
        return sorted({max(count, self._least) for count in (*found, *above)})

    def _try[Answer](
        self, part: str, searching: Callable[[Search], Answer], job: Search, thresholds: Thresholds
    ) -> Answer | None:
        """The answer at the first threshold whose search finishes."""
        for min_count in thresholds:
            options = replace(job.options, min_count=min_count, min_support=None)
            answer = self._budget.attempt(searching, replace(job, options=options))
            if answer is not None:
                return answer
        self._findings.unfinished.append(part)
        return None

    def _listing[Listed: (Itemsets, Rules)](
        self,
        part: str,
        searching: Callable[[Search], Listing[Listed]],
        job: Search,
        counts: Thresholds,
    ) -> Listing[Listed] | None:
        listing = self._try(part, searching, job, counts)
        return None if listing is None else listing.within(self._whole.baskets.context)


def _leaving_out(job: Search, ids: Sequence[int]) -> Search:
    codes = job.baskets.context.catalog.items.gather(list(ids))
    return replace(job, options=replace(job.options, exclude=tuple(codes)))


def _rounded(count: int) -> int:
    """Down to two significant digits."""
    step = 10 ** max(0, int(math.log10(count)) - 1)
    return count // step * step
