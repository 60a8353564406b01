"""A job's rules: all of them in order, in unsorted batches, or only their number."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from basketry import classic
from basketry.association.arrays import NO_LINKS, Floats, Links
from basketry.association.derive import Derivation, roomy, too_many_rules
from basketry.association.gather import Gatherer, TooManyItemsets
from basketry.association.measures import Cells, from_counts
from basketry.engine.arrays import Flags, Found
from basketry.errors import BasketryError, TooManyResults
from basketry.mining.criteria import criteria_of, measures_of
from basketry.mining.job import Job
from basketry.model.rules import Rules, mean_values, needs_values
from basketry.options.choices import VALUE_MEASURES

# A rule's count bounds these measures, so their `top` lies among the commonest unions.
BOUND_BY_COUNT = ("count", "support", "leverage")
_FIRST_UNIONS = 1024
_GROWTH = 8
# With no threshold, any other `top` needs every itemset. It is tried up to this many.
_ITEMSETS_WITHOUT_THRESHOLD = 200_000
_NAMES_IN_NOTE = 5


def mine_rules(job: Job) -> Rules:
    miner = Miner(job)
    return miner.result(*miner.best())


def count_rules(job: Job) -> int:
    """Only the rules' itemsets are stored."""
    miner, top = Miner(job), job.options.top
    if top is not None and top <= miner.run.max_results:
        return miner.best()[1].size
    n_rules = miner.whole(with_values=False).count()
    return min(n_rules, top or n_rules)


def stream_rules(job: Job) -> Iterator[Rules]:
    """There is at least one batch."""
    if job.options.top is not None:
        yield mine_rules(job)
        return
    miner = Miner(job)
    derivation, n_rules = miner.whole(with_values=miner.has_values), 0
    for links in derivation.batches():
        n_rules += links.size
        if n_rules > miner.run.max_results:
            raise too_many_rules(miner.run.max_results)
        if links.size:
            yield miner.result(derivation, links)
    if not n_rules:
        yield miner.result(derivation, NO_LINKS)


class Miner:
    """One call's baskets and criteria."""

    gatherer_type = Gatherer

    def __init__(self, job: Job) -> None:
        self._baskets, self._options, self._job = job.baskets, job.options, job
        context = job.baskets.context
        self.run, self.criteria = job.run, criteria_of(job.options, context)
        self.measures = measures_of(job.options, self.criteria)
        self.has_values = context.has_values or self.criteria.query.by_value
        self._algorithm = job.options.algorithm if job.options.is_classic else None
        self._worth = self.mean_values()
        self._gatherer = self.gatherer_type(job.baskets.rows, self.criteria, job.storing_run)
        for name in self.measures:
            valued = context.has_values if name == "expected_value" else self.has_values
            if name in VALUE_MEASURES and not valued:
                raise needs_values(name)
        self._origin = job.origin(*self._notes())

    def mean_values(self) -> Floats | None:
        return mean_values(self._baskets)

    def best(self) -> tuple[Derivation, Links]:
        criteria = self.criteria
        needs_all = criteria.correction not in (None, "none") or self._algorithm
        top = criteria.query.top
        if top and criteria.by in BOUND_BY_COUNT and not (needs_all or criteria.query.by_value):
            return self._commonest(top)
        if not top:
            self.run = self._job.storing_run
        derivation = self.whole(with_values=criteria.by in ("value", "share"))
        return derivation, derivation.best()

    def whole(self, *, with_values: bool) -> Derivation:
        """The derivation from every union that passes the thresholds."""
        if self._algorithm:
            table, unions = self._classic(self._algorithm), None
        elif self._options.has_threshold:
            table, unions = self._gatherer.everything()
        else:
            try:
                table, unions = self._gatherer.everything(_ITEMSETS_WITHOUT_THRESHOLD)
            except TooManyItemsets:
                corrects = self.criteria.correction not in (None, "none")
                purpose = "`correction`" if corrects else f"`top` by {self.criteria.by}"
                raise TooManyResults(
                    f"{purpose} must look at every rule, and with no threshold there are too "
                    "many. Give `min_support` or `min_count`."
                ) from None
        if with_values and table.values is None:
            table = self._gatherer.with_values(table, unions)
        return self._derivation(table, unions)

    def result(self, derivation: Derivation, links: Links) -> Rules:
        found = derivation.spell_out(links)
        if self.has_values and found.values is None:
            unions, which = np.unique(links.unions, return_inverse=True)
            values = self._gatherer.values_of(derivation.table.take(unions))
            found = replace(found, values=values[which])
        return Rules(found, self._origin, self.measures, self._worth)

    def _derivation(self, table: Found, unions: Flags | None) -> Derivation:
        n_baskets = len(self._baskets)
        return Derivation(
            table, self.criteria, n_baskets, self.run, unions=unions, worth=self._worth
        )

    def _commonest(self, top: int) -> tuple[Derivation, Links]:
        """Take ever more of the commonest unions, until no further one could reach the top."""
        limit = roomy(self.run).max_results
        wanted = min(max(_FIRST_UNIONS, 2 * top), limit)
        while True:
            unions = self._gatherer.commonest_unions(wanted)
            derivation = self._derivation(*self._gatherer.with_subsets(unions))
            links = derivation.best()
            if len(unions) < wanted:
                return derivation, links
            if links.size == top and self._is_settled(derivation.cells(links), unions):
                return derivation, links
            if wanted == limit:
                raise TooManyResults(
                    f"The {limit:,} commonest itemsets do not settle the top {top:,} rules. Set a "
                    "floor with `min_support` or `min_count`, or ask less of each rule."
                )
            wanted = min(wanted * _GROWTH, limit)

    def _is_settled(self, best: Cells, unions: Found) -> bool:
        if self.criteria.by != "leverage":
            return True
        # No rule of count c has more leverage than one whose two sides have the count c too.
        count = np.minimum(unions.counts[-1:], best.n // 2)
        bound = from_counts("leverage", Cells(count, count, count, best.n))
        return bool(from_counts("leverage", best)[-1] > bound[0])

    def _classic(self, algorithm: str) -> Found:
        if self.criteria.query.by_value or not self._options.has_threshold:
            raise BasketryError(
                "With `algorithm`, rules need `min_support` or `min_count`, and take neither "
                "`min_share` nor `min_value`."
            )
        rows, query = self._baskets.rows, self._gatherer.unconstrained()
        options = self._job.classic_options
        return classic.mine(algorithm, rows, query, roomy(self.run), options).found

    def _notes(self) -> Iterator[str]:
        if self.criteria.basis != "minimal" or not len(self._baskets):
            return
        everywhere = np.flatnonzero(self._baskets.rows.item_counts == len(self._baskets))
        everywhere = everywhere[~np.isin(everywhere, self.criteria.query.exclude)]
        names = self._baskets.context.catalog.display_names.gather(everywhere[:_NAMES_IN_NOTE])
        if len(names):
            more = len(everywhere) - len(names)
            listed = ", ".join(map(repr, names)) + (f" and {more:,} more" if more else "")
            which = "it is" if len(everywhere) == 1 else "they are"
            yield f"Every basket holds {listed}, so {which} in no minimal rule's antecedent."
