"""From itemsets and their counts to rules. This step needs no baskets."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Protocol

import numpy as np

from basketry.association.arrays import (
    FoundRules,
    Links,
    by_size_and_name,
    differences,
    held,
)
from basketry.association.basis_all import AllRules
from basketry.association.basis_closed import ClosedRules, MinimalRules
from basketry.association.batches import Steps, in_steps
from basketry.association.criteria import Criteria
from basketry.association.improvement import improving
from basketry.association.measures import Cells, at_least, sort_key
from basketry.engine.arrays import Flags, Found, Ints, Sets
from basketry.engine.limits import Amount, check_held, check_results
from basketry.engine.query import DEFAULT_MAX_RESULTS, Run
from basketry.engine.ranking.comparison import ascending

# With `top`, this many more rules may gather before the worst are dropped.
_SLACK = 1 << 20


class Basis(Protocol):
    """`antecedents` stand in the order that breaks ties."""

    antecedents: Found

    def links(self, unions: Ints, limits: Ints) -> Steps[Links]:
        """The rules of these unions whose antecedent's count is within the union's limit."""

    def count_of(self, sets: Sets, unions: Ints) -> Ints:
        """The counts of sets that are not empty, each a subset of its union."""


class Derivation:
    """The rules of a table of distinct itemsets, in any order.

    For the basis "all" the table holds every subset of a union, and otherwise every closed
    subset. An itemset is a union if it passes `criteria.query` and, where they are given, the
    flags `unions`. Ranking by value needs the unions' values in the table. `was` gives the
    position that each row of `table` had.
    """

    def __init__(
        self,
        table: Found,
        criteria: Criteria,
        n_baskets: int,
        run: Run,
        *,
        unions: Flags | None = None,
    ) -> None:
        self.criteria, self._n_baskets, self._run = criteria, n_baskets, run
        value = None if table.values is None else np.zeros(1, np.int64)
        empty_set = Found(Sets.of([()]), np.array([n_baskets], np.int64), value)
        ordered, was = by_size_and_name(table)
        self.table, self.was = Found.join([empty_set, ordered]), np.append(-1, was)
        chosen = are_unions(self.table, criteria)
        if unions is not None:
            chosen[1:] &= unions[was]
        self.unions, self._sizes = np.flatnonzero(chosen), self.table.sets.sizes

    @cached_property
    def basis(self) -> Basis:
        criteria, table = self.criteria, self.table
        n_items = 1 + max(int(table.sets.items.max(initial=0)), 0, *criteria.query.containing)
        if criteria.basis == "all":
            return AllRules(table, n_items, criteria)
        n_items, run = max(n_items, len(criteria.query.parents or ())), roomy(self._run)
        if criteria.basis == "closed":
            return ClosedRules(table, n_items, criteria, run)
        return MinimalRules(table, n_items, criteria, run, self.unions)

    def batches(self) -> Iterator[Links]:
        """The rules that pass everything but `top`, in no order."""
        return self._candidates(self.criteria.min_confidence, self._passing)

    def count(self) -> int:
        """How many rules pass everything but `top`."""
        asked = self.criteria
        if any((asked.min_confidence, asked.min_lift, asked.min_improvement)):
            return sum(links.size for links in self.batches())
        return self.n_tests

    def best(self) -> Links:
        """The whole answer, best first."""
        top, kept, total = self.criteria.query.top, list[Links](), Amount()
        for links in self.batches():
            kept.append(links)
            total += self._amount(links)
            if not top:
                check_rules(total, self._run)
                check_held(total, self._run)
            elif min(total.n_results, top) > self._run.max_results:
                check_rules(total, self._run)
            elif total.n_results > 2 * top + _SLACK:
                kept = [self._best_first(Links.join(kept))]
                total = self._amount(kept[0])
        best = self._best_first(Links.join(kept))
        check_rules(self._amount(best) if top else total, self._run)
        return best

    def spell_out(self, links: Links) -> FoundRules:
        """The rules with their items, and with their values where the table has them."""
        found = self._with_items(links)
        if self.table.values is not None:
            found = replace(found, values=self.table.values[links.unions])
        return found

    @cached_property
    def n_tests(self) -> int:
        """How many rules the basis has in the required shape, before any measure filters them."""
        if isinstance(self.basis, AllRules):
            return self.basis.count_splits(self.unions)
        return sum(links.size for links in self.tests())

    def tests(self) -> Iterator[Links]:
        """The rules that `n_tests` counts."""
        return self._candidates(Fraction(0), lambda links: links)

    def _candidates(
        self, min_confidence: Fraction, select: Callable[[Links], Links]
    ) -> Iterator[Links]:
        basis, n_found = self.basis, 0

        def work(unions: Ints) -> Steps[Links]:
            limits = _antecedent_limits(self.table.counts[unions], min_confidence, self._n_baskets)
            return ((done, select(links)) for done, links in basis.links(unions, limits))

        def found() -> int:
            return n_found

        for links in in_steps(work, self.unions, self._run, found):
            n_found += links.size
            yield links

    def _passing(self, links: Links) -> Links:
        criteria = self.criteria
        if criteria.min_lift is not None:
            both, left, right, n = self.cells(links)
            links = links.take(at_least(both * n, left * right, criteria.min_lift))
        if criteria.min_improvement is not None:
            unions = links.unions
            improves = improving(
                self._with_items(links),
                self._n_baskets,
                lambda sets, at: self.basis.count_of(sets, unions[at]),
                criteria.min_improvement,
            )
            links = links.take(improves)
        return links

    def _amount(self, links: Links) -> Amount:
        return Amount(links.size, int(self._sizes[links.unions].sum()))

    def _best_first(self, links: Links) -> Links:
        by, table, unions = self.criteria.by, self.table, links.unions
        own = table.values if by in ("value", "share") else None
        own = table.counts if by in ("count", "support") else own
        if own is not None:
            # Such a figure is the union's own, and there are far fewer unions to sort.
            ranks = np.empty(len(own), np.int64)
            ranks[ascending(-own)] = np.arange(len(own))
            unions = ranks[unions]
        order = ascending(unions * len(self.basis.antecedents) + links.antecedents)
        if own is None:
            order = order[np.argsort(sort_key(by, self.cells(links))[order], kind="stable")]
        return links.take(order[: self.criteria.query.top])

    def _with_items(self, links: Links) -> FoundRules:
        sources, (both, left, right, _) = self.basis.antecedents.sets, self.cells(links)
        consequents = differences(self.table.sets, links.unions, sources, links.antecedents)
        return FoundRules(sources.take(links.antecedents), consequents, both, left, right)

    def cells(self, links: Links) -> Cells:
        left = self.basis.antecedents.counts[links.antecedents]
        return Cells(
            self.table.counts[links.unions], left, links.consequent_counts, self._n_baskets
        )


def are_unions(table: Found, criteria: Criteria) -> Flags:
    """Which itemsets pass the thresholds and constraints on a rule's union."""
    query, sizes = criteria.query, table.sets.sizes
    chosen = (sizes >= max(query.min_size, 2)) & (table.counts >= query.min_count)
    chosen &= held(table.sets, query.containing) == len(query.containing)
    if query.max_size is not None:
        chosen &= sizes <= query.max_size
    if query.min_value is not None and table.values is not None:
        chosen &= table.values >= query.min_value
    return chosen


def roomy(run: Run) -> Run:
    """The limit on the itemsets behind the rules, which a low `max_results` leaves alone."""
    return replace(run, max_results=max(run.max_results, DEFAULT_MAX_RESULTS))


def check_rules(amount: Amount, run: Run) -> None:
    advice = "Try `basis` closed, `top`, `max_size`, `max_consequent_size` or a higher threshold"
    check_results(amount, run, noun="rules", advice=advice)


def _antecedent_limits(counts: Ints, min_confidence: Fraction, n_baskets: int) -> Ints:
    """For unions of these counts, the highest count of an antecedent that is confident enough."""
    if not min_confidence:
        return np.full(len(counts), n_baskets)
    exact = counts if min_confidence.denominator * n_baskets < 2**63 else counts.astype(object)
    limits = exact * min_confidence.denominator // min_confidence.numerator
    return np.minimum(limits, n_baskets).astype(np.int64)
