"""A job's rules: all of them in order, in unsorted batches, or only their number."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from basketry import classic
from basketry.association.arrays import NO_LINKS, Floats, Links
from basketry.association.chance import Chance
from basketry.association.derive import Derivation, roomy
from basketry.association.gather import Gatherer, Table, TooManyItemsets
from basketry.association.measures import Cells, from_counts
from basketry.engine.arrays import Flags, Found
from basketry.engine.query import Query
from basketry.errors import TooManyResults
from basketry.mining.criteria import criteria_of
from basketry.mining.job import Job
from basketry.mining.measuring import chance_of
from basketry.mining.selecting import ITEMSETS_WITHOUT_THRESHOLD, Selection, grouped, limited
from basketry.model.result import Origin
from basketry.model.rules import Rules, mean_values, needs_values
from basketry.options.choices import VALUE_MEASURES
from basketry.options.table import Options

# A rule's count bounds these measures, so their `top` lies among the commonest unions.
_BOUND_BY_COUNT = ("count", "support", "leverage")
_FIRST_UNIONS, _GROWTH = 1024, 8
# Holm's correction and the false discovery rate hold a p-value for each test.
_TESTS_PER_RESULT = 10
_NAMES_IN_NOTE = 5


def mine_rules(job: Job) -> Rules:
    return _Miner(job).answer()


def count_rules(job: Job) -> int:
    """Only the rules' itemsets are stored."""
    miner, top = _Miner(job), job.options.top
    if top is not None and top <= job.run.max_results:
        return len(miner.answer())
    n_rules = miner.count(miner.whole())
    return min(n_rules, top or n_rules)


def stream_rules(job: Job) -> Iterator[Rules]:
    """There is at least one batch."""
    miner = _Miner(job)
    return iter([miner.answer()]) if job.options.top else miner.stream(miner.whole())


def table_query(job: Job) -> Query | None:
    """The query for every union and its subsets, if `rules_of` can take any share of the unions
    by itself. If not, the job needs few itemsets, or all of them in one place."""
    miner = _Miner(job)
    query = miner.criteria.query
    is_bound = query.top and miner.criteria.by in _BOUND_BY_COUNT
    is_narrow = query.by_value or query.containing or is_bound or not job.options.has_threshold
    return None if is_narrow or miner.needs_every_test else miner.gatherer.unconstrained()


def rules_of(job: Job, table: Found, unions: Flags) -> Iterator[Rules]:
    """The rules of the flagged unions, or the `top` of them. The table holds their subsets."""
    miner = _Miner(job)
    if job.options.top:
        return iter([miner.best((table, unions))])
    return miner.stream((table, unions))


def count_of(job: Job, table: Found, unions: Flags) -> int:
    """How many rules `rules_of` would give, but for `top`."""
    return _Miner(job).count((table, unions))


class Deriver:
    """Makes one call's rules from a table of itemsets."""

    def __init__(self, options: Options, origin: Origin, chance: Chance) -> None:
        self.criteria = criteria_of(options, origin.context)
        self.selection = Selection(options, origin.context, chance, self.criteria.by)
        self.origin, self.run = origin, chance.run
        if held := self.run.max_held_bytes:
            # Itemsets and rules are held together, and an index of the itemsets too.
            self.run = replace(self.run, max_held_bytes=held // 2)

    @property
    def needs_every_test(self) -> bool:
        """Whether the correction depends on which rules there are."""
        is_textbook = self.origin.baseline == "independence"
        counts_rules = is_textbook and self.selection.correction == "bonferroni"
        return counts_rules or self.selection.is_stepwise

    def best(self, table: Table) -> Rules:
        """The whole answer, best first."""
        is_selected = bool(self.selection.filters or self.selection.ranks)
        is_valued = is_selected or self.criteria.by in ("value", "share")
        derivation, selection = self._derivation(table, with_values=is_valued)
        if not is_selected:
            return selection.finished(self._valued(derivation, derivation.best()))
        kept = map(selection.kept, grouped(self._batches(derivation, derivation.batches())))
        return selection.finished(selection.best(kept, self.run))

    def stream(self, table: Table) -> Iterator[Rules]:
        derivation, selection = self._derivation(table, with_values=True)
        kept = map(selection.kept, grouped(self._batches(derivation, derivation.batches())))
        return map(selection.finished, limited(kept, self.run, are_held=False))

    def count(self, table: Table) -> int:
        derivation, selection = self._derivation(table, with_values=False)
        if not selection.filters:
            return derivation.count()
        batches = grouped(self._batches(derivation, derivation.batches()))
        return sum(len(replace(selection, by="count").kept(batch)) for batch in batches)

    @property
    def worth(self) -> Floats | None:
        return None

    def _with_values(self, table: Found, unions: Flags | None) -> Found:
        return table

    def _valued(self, derivation: Derivation, links: Links) -> Rules:
        return self._rules(derivation, links)

    def _rules(self, derivation: Derivation, links: Links) -> Rules:
        return Rules(derivation.spell_out(links), self.origin, self.worth)

    def _batches(self, derivation: Derivation, batches: Iterable[Links]) -> Iterator[Rules]:
        """There is at least one."""
        return (self._rules(derivation, links) for links in chain([NO_LINKS], batches))

    def _derivation(self, table: Table, *, with_values: bool) -> tuple[Derivation, Selection]:
        """The table's rules, and the selection that is corrected for them."""
        found, unions = table
        if with_values and found.values is None:
            found = self._with_values(found, unions)
        n_baskets, selection = self.origin.context.n_baskets, self.selection
        derivation = Derivation(found, self.criteria, n_baskets, self.run, unions=unions)
        n_tests = derivation.n_tests if self.needs_every_test else 0
        if selection.is_stepwise and n_tests > (
            limit := _TESTS_PER_RESULT * roomy(self.run).max_results
        ):
            raise TooManyResults(
                f"`correction` {selection.correction} would compare {n_tests:,} tests, and the "
                f"limit is {limit:,}. Try bonferroni, `max_consequent_size` or a higher threshold."
            )
        tests = self._batches(derivation, derivation.tests() if selection.is_stepwise else ())
        family = n_tests if self.origin.baseline == "independence" else None
        return derivation, selection.corrected(tests, of_rules=True, n_tests=family)


class _Miner(Deriver):
    """Finds the itemsets too, and their values, in a job's baskets."""

    def __init__(self, job: Job) -> None:
        chance, context = chance_of(job), job.baskets.context
        super().__init__(job.options, replace(job.origin(), baseline=chance.baseline), chance)
        self._job, self._options = job, job.options
        self._has_values = context.has_values or self.criteria.query.by_value
        self.gatherer = Gatherer(job.baskets.rows, self.criteria, self.run)
        for name in {*job.options.measures, self.criteria.by} & {*VALUE_MEASURES}:
            if not (self._has_values if name in ("value", "share") else context.has_values):
                raise needs_values(name)
        self.origin = replace(self.origin, notes=(*self.origin.notes, *self._notes()))

    @cached_property
    def worth(self) -> Floats | None:
        return mean_values(self._job.baskets)

    def answer(self) -> Rules:
        query = self.criteria.query
        needs_all = self.needs_every_test or self._options.is_classic or query.by_value
        if query.top and self.criteria.by in _BOUND_BY_COUNT and not needs_all:
            return self.selection.noted(self._commonest(query.top))
        return self.selection.noted(self.best(self.whole()))

    def whole(self) -> Table:
        """Every union that passes the thresholds, or enough of them for the `top`."""
        if self._options.is_classic:
            return self._classic(), None
        if self._options.has_threshold:
            return self.gatherer.everything()
        try:
            return self.gatherer.everything(ITEMSETS_WITHOUT_THRESHOLD)
        except TooManyItemsets:
            is_tested = self.needs_every_test or self.selection.filters
            if not is_tested and (part := self.gatherer.enough(ITEMSETS_WITHOUT_THRESHOLD)):
                return part
        purpose = "The test for chance" if is_tested else f"`top` by {self.criteria.by}"
        raise TooManyResults(
            f"{purpose} must look at every rule, and with no threshold there are too many. Give "
            "`min_support` or `min_count`."
        )

    def _with_values(self, table: Found, unions: Flags | None) -> Found:
        return self.gatherer.with_values(table, unions) if self._has_values else table

    def _valued(self, derivation: Derivation, links: Links) -> Rules:
        rules = self._rules(derivation, links)
        if not self._has_values or rules.found.values is not None:
            return rules
        unions, which = np.unique(links.unions, return_inverse=True)
        values = self.gatherer.values_of(derivation.table.take(unions))
        return replace(rules, found=replace(rules.found, values=values[which]))

    def _commonest(self, top: int) -> Rules:
        """Take ever more of the commonest unions, until no further one could reach the top."""
        limit = roomy(self.run).max_results
        if self.selection.filters and not self._options.has_threshold:
            limit = ITEMSETS_WITHOUT_THRESHOLD
        wanted = min(max(_FIRST_UNIONS, 2 * top), limit)
        while True:
            unions = self.gatherer.commonest_unions(wanted)
            best = self.best(self.gatherer.with_subsets(unions))
            if len(unions) < wanted or (len(best) == top and self._is_settled(best.cells, unions)):
                return best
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

    def _classic(self) -> Found:
        rows, query = self._job.baskets.rows, self.gatherer.unconstrained()
        return classic.mine(rows, query, roomy(self.run), self._options).found

    def _notes(self) -> Iterator[str]:
        baskets = self._job.baskets
        if self.criteria.basis != "minimal" or not len(baskets):
            return
        everywhere = np.flatnonzero(baskets.rows.item_counts == len(baskets))
        everywhere = everywhere[~np.isin(everywhere, self.criteria.query.exclude)]
        names = baskets.context.catalog.display_names.gather(everywhere[:_NAMES_IN_NOTE])
        if len(names):
            more = len(everywhere) - len(names)
            listed = ", ".join(map(repr, names)) + (f" and {more:,} more" if more else "")
            which = "it is" if len(everywhere) == 1 else "they are"
            yield f"Every basket holds {listed}, so {which} in no minimal rule's antecedent."
