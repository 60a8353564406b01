"""What chance would give: the expected counts of rules and itemsets, and their p-values.

Large baskets hold more of everything, so each size of basket is judged apart. A customer who buys
the same things again and again is one piece of evidence, however many baskets that makes.
"""

import math
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from basketry.association.arrays import Floats, FoundRules, distinct, links_of, united
from basketry.association.significance import adjuster, log_excess, log_fisher
from basketry.engine.arrays import Database, Found, Ids, Ints, Sets, frozen
from basketry.engine.measure import Spread, basket_sizes, cuts, measure, spread
from basketry.engine.native.jit import kernel
from basketry.engine.query import Run
from basketry.errors import BasketryError

# Columns by name. "log_p_value" is not shown: it ranks p-values that are too small for a float.
Figures = dict[str, np.ndarray]

# What makes adjusted p-values of p-values and the findings' sizes.
Adjust = Callable[[Floats, Ints], Floats]

TESTS = ("p_value", "adjusted_p_value")
# Rules are judged a slice at a time. Each takes room for its items, and for its sides' tallies.
_ROOM, _ROOM_FOR_TALLIES = 1 << 25, 128
# The links of an itemset take room for the square of its size.
_LONGEST = 2000


@dataclass(frozen=True)
class Chance:
    """The baskets against which findings are judged, if they are at hand.

    `n_items` is how many items pass the threshold, and `by_customer` says whether the test allows
    for customers. The correction is Bonferroni's, unless `adjust` is given.
    """

    database: Database | None
    run: Run
    baseline: str
    n_baskets: int
    n_items: int
    parents: Ids | None = None
    by_customer: bool = False
    adjust: Adjust | None = None

    def of_rules(self, rules: FoundRules, names: Collection[str]) -> Figures:
        """The named figures, and others that come with them."""
        left, right = rules.antecedents, rules.consequents
        sizes = left.sizes + right.sizes

        def judge(clumping: Floats | None) -> Floats:
            if self.baseline == "independence":
                sides = rules.antecedent_counts, rules.consequent_counts
                return self._independent(rules.counts, *sides, clumping)
            slices = (np.arange(*cut) for cut in cuts(sizes + _ROOM_FOR_TALLIES, _ROOM))
            return np.hstack(
                [
                    self._judged(left.take(at), right.take(at), rules.counts, clumping, at)
                    for at in slices
                ]
            )

        figures = self._figures(partial(united, left, right), rules.counts, judge, names)
        return self._corrected(figures, sizes, names, of_rules=True)

    def of_itemsets(self, found: Found, names: Collection[str]) -> Figures:
        """An itemset is as strong as the weakest of its rules with one item on the right."""
        sizes = found.sets.sizes

        def judge(clumping: Floats | None) -> Floats:
            if sizes.max(initial=0) > _LONGEST:
                raise BasketryError(
                    f"One itemset has {sizes.max():,} items, and chance is worked out for up to "
                    f"{_LONGEST:,}. Give `max_size` or `max_basket_size`."
                )
            weakest = np.full((1 if clumping is None else 2, len(found)), np.nan)
            bundles = np.flatnonzero(sizes > 1)
            for first, last in cuts((sizes * (sizes + _ROOM_FOR_TALLIES))[bundles], _ROOM):
                if len(at := bundles[first:last]):
                    own = found.sets.take(at)
                    links = self._judged(
                        *links_of(own), found.counts, clumping, at.repeat(own.sizes)
                    )
                    weakest[:, at] = np.maximum.reduceat(links, own.offsets[:-1], axis=1)
            return weakest

        figures = self._figures(lambda: found.sets, found.counts, judge, names)
        return self._corrected(figures, sizes, names, of_rules=False)

    def by_size(self, correction: str, family: Floats, sizes: Ints, *, of_rules: bool) -> Adjust:
        """A correction for all that could have been found, which takes each size apart. Only
        "holm" and "fdr" need the `family` of p-values that were found, with their sizes."""

        @cache
        def of_size(size: int) -> Callable[[Floats], Floats]:
            tests = _n_tests(self.n_items, size, of_rules=of_rules)
            n_tests = math.inf if tests > sys.float_info.max else float(tests)
            return adjuster(correction, n_tests, family[sizes == size])

        def adjust(p_values: Floats, own_sizes: Ints) -> Floats:
            adjusted = p_values.copy()
            for size in np.unique(own_sizes[~np.isnan(p_values)]).tolist():
                adjusted[own_sizes == size] = of_size(size)(p_values[own_sizes == size])
            return adjusted

        return adjust

    @property
    def baskets(self) -> Database:
        if self.database is None:
            raise BasketryError(
                "Chance, customers and values are worked out on the baskets, which itemsets do "
                "not hold. Mine the rules from the baskets, or give those to the rules' `measure`."
            )
        return self.database

    def _figures(
        self,
        unions: Callable[[], Sets],
        counts: Ints,
        judge: Callable[[Floats | None], Floats],
        names: Collection[str],
    ) -> Figures:
        """`judge` gives a row of expected counts and, given their clumping, one of log p-values."""
        is_tested, figures = any(name in names for name in TESTS), Figures()
        # Of a finding's baskets, how many the customer of a typical one has.
        clumping = np.ones(len(counts))
        if "customers" in names or (is_tested and self.by_customer):
            sets, which = distinct(unions())
            own = measure(self.baskets, sets, self.run, customers=True)
            assert own.customers is not None
            assert own.squares is not None
            figures["customers"] = own.customers[which]
            if self.by_customer:
                clumping = np.maximum(own.squares[which], 1) / np.maximum(counts, 1)
        if is_tested or "expected_count" in names or "affinity" in names:
            judged = judge(clumping if is_tested else None)
            figures["expected_count"] = judged[0]
            figures["affinity"] = counts / np.where(judged[0] > 0, judged[0], np.nan)
        if is_tested:
            logs = judged[1]
            if self.by_customer:
                logs = np.where(figures["customers"] > 1, logs, np.maximum(logs, 0))
            figures |= {"log_p_value": logs, "p_value": np.exp(logs)}
        return figures

    def _corrected(
        self, figures: Figures, sizes: Ints, names: Collection[str], *, of_rules: bool
    ) -> Figures:
        if "adjusted_p_value" not in names:
            return figures
        adjust = self.adjust or self.by_size(
            "bonferroni", np.empty(0), sizes[:0], of_rules=of_rules
        )
        return figures | {"adjusted_p_value": adjust(figures["p_value"], sizes)}

    def _judged(
        self, left: Sets, right: Sets, counts: Ints, clumping: Floats | None, at: Ints
    ) -> Floats:
        """`counts` and `clumping` are of all findings, and `at` says whose each rule is."""
        counts, clumping = counts[at], None if clumping is None else clumping[at]
        sides, which = distinct(Sets.join([Sets.of([()]), left, right]))
        lefts, rights = which[1:].reshape(2, -1)
        if self.baseline == "independence":
            totals = measure(self.baskets, sides, self.run).counts
            return self._independent(counts, totals[lefts], totals[rights], clumping)
        tallies = spread(self.baskets, sides, self.run, partial(basket_sizes, parents=self.parents))
        end = tallies.offsets[1]
        everyone = Spread(tallies.offsets[:2], tallies.keys[:end], tallies.counts[:end])
        moments = _moments(tallies, lefts, rights, left.sizes, right.sizes, everyone)
        if clumping is None:
            return moments[:1]
        logs = np.where(moments[2] > 0, log_excess(counts, moments[1], moments[2], clumping), 0)
        return np.stack([moments[0], logs])

    def _independent(self, both: Ints, left: Ints, right: Ints, clumping: Floats | None) -> Floats:
        expected = left * right / max(self.n_baskets, 1)
        if clumping is None:
            return expected[None]
        return np.stack([expected, log_fisher(both, left, right, self.n_baskets) / clumping])


def expected_counts(
    sides: Spread, left: Ints, right: Ints, a: Ints, b: Ints, everyone: Spread
) -> Floats:
    """For rules between the sets at these positions of a spread by basket size, with `a` and `b`
    items. `everyone` is the spread of the empty set."""
    return _moments(sides, left, right, a, b, everyone)[0]


def log_tests(n_items: int, sizes: Ints) -> Floats:
    """The logarithm of the number of tests that itemsets of these sizes are corrected for."""
    own, which = np.unique(sizes, return_inverse=True)
    logs = [math.log(_n_tests(n_items, size, of_rules=False)) for size in own.tolist()]
    return np.array(logs)[which]


def _n_tests(n_items: int, size: int, *, of_rules: bool) -> int:
    """All findings of a size that could have been found. A rule and its reverse are one.

    Pairs get half of the allowed error, and each larger size half of what is left.
    """
    splits = (1 << size - 1) - 1 if of_rules else 1
    return max(math.comb(n_items, size) * splits << size - 1, 1)


def _moments(sides: Spread, left: Ints, right: Ints, a: Ints, b: Ints, everyone: Spread) -> Floats:
    """Three rows: the expected count, and the mean and the variance that the test takes."""
    moments = np.empty((3, len(left)))
    baskets = everyone.dense(int(everyone.keys.max(initial=0)) + 1)[0]
    tallies = frozen(sides.offsets), frozen(sides.keys), frozen(sides.counts)
    rules = frozen(left), frozen(right), np.minimum(a, b), np.maximum(a, b)
    _add_moments(*tallies, *rules, baskets, moments[0], moments[1], moments[2])
    return moments


@kernel
def _add_moments(
    offsets: Ints,
    sizes: Ints,
    counts: Ints,
    left: Ints,
    right: Ints,
    shorter: Ints,
    longer: Ints,
    baskets: Ints,
    expected: Floats,
    means: Floats,
    variances: Floats,
) -> None:
    """One side leaves less room in a basket for the other. A best-seller takes little room,
    though, since it is in the basket anyway. So the test counts on the room of a pair alone."""
    for rule in range(len(left)):
        total = mean = variance = 0.0
        other, end = offsets[right[rule]], offsets[right[rule] + 1]
        for own in range(offsets[left[rule]], offsets[left[rule] + 1]):
            size = sizes[own]
            while other < end and sizes[np.uint64(other)] < size:
                other += 1
            if other == end or sizes[other] != size or size < shorter[rule] + longer[rule]:
                continue
            n, x, y, room = baskets[size], counts[own], counts[other], 1.0
            for taken in range(shorter[rule]):
                room *= (size - longer[rule] - taken) / (size - taken)
            together, apart = x * y / n, (n - x) * (n - y) / (n * n)
            total += together * (1 - apart * (1 - room))
            most = together * (1 - apart / size)
            mean += most
            variance += most * ((1 - most / x) * (1 - most / y)) * n / max(n - 1, 1)
        expected[rule], means[rule], variances[rule] = total, mean, variance
