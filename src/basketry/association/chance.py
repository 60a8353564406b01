"""What chance would give: the expected counts of rules and itemsets, and their p-values.

Large baskets hold more of everything, so each size of basket is judged apart. A customer who buys
the same things again and again is one piece of evidence, however many baskets that makes.
"""

import math
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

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

TESTS = ("p_value", "adjusted_p_value")
# Rules are judged a slice at a time. Each takes room for its items, and for its sides' tallies.
_ROOM, _ROOM_FOR_TALLIES = 1 << 25, 128
# The links of an itemset take room for the square of its size.
_LONGEST = 2000


@dataclass(frozen=True)
class Chance:
    """The baskets against which findings are judged, if they are at hand.

    `n_items` is how many items pass the threshold, and `by_customer` says whether the test allows
    for customers. Both methods give the named figures, and others that come with them.
    """

    database: Database | None
    run: Run
    baseline: str
    n_baskets: int
    n_items: int
    parents: Ids | None = None
    by_customer: bool = False

    def of_rules(self, rules: FoundRules, names: Collection[str]) -> Figures:
        left, right, figures = rules.antecedents, rules.consequents, {}
        is_tested, sizes = any(name in names for name in TESTS), left.sizes + right.sizes
        if "customers" in names or (is_tested and self.by_customer):
            figures = self._customers(united(left, right))
        clumping = self._clumping(rules.counts, figures) if is_tested else None
        if not (is_tested or "expected_count" in names or "affinity" in names):
            return figures
        if self.baseline == "independence":
            counts = rules.antecedent_counts, rules.consequent_counts
            judged = [self._independent(rules.counts, *counts, clumping)]
        else:
            slices = (np.arange(*cut) for cut in cuts(sizes + _ROOM_FOR_TALLIES, _ROOM))
            judged = [
                self._judged(left.take(at), right.take(at), rules.counts, clumping, at)
                for at in slices
            ]
        return self._completed(figures, np.hstack(judged), rules.counts, sizes, of_rules=True)

    def of_itemsets(self, found: Found, names: Collection[str]) -> Figures:
        """An itemset is as strong as the weakest of its rules with one item on the right."""
        is_tested, sizes, figures = any(name in names for name in TESTS), found.sets.sizes, {}
        if "customers" in names or (is_tested and self.by_customer):
            figures = self._customers(found.sets)
        clumping = self._clumping(found.counts, figures) if is_tested else None
        if not (is_tested or "expected_count" in names or "affinity" in names):
            return figures
        if sizes.max(initial=0) > _LONGEST:
            raise BasketryError(
                f"One itemset has {sizes.max():,} items, and chance is worked out for up to "
                f"{_LONGEST:,}. Give `max_size`, or leave out its baskets with `max_basket_size`."
            )
        weakest, bundles = np.full((1 + is_tested, len(found)), np.nan), np.flatnonzero(sizes > 1)
        for first, last in cuts((sizes * (sizes + _ROOM_FOR_TALLIES))[bundles], _ROOM):
            if len(at := bundles[first:last]):
                own = found.sets.take(at)
                links = self._judged(*links_of(own), found.counts, clumping, at.repeat(own.sizes))
                weakest[:, at] = np.maximum.reduceat(links, own.offsets[:-1], axis=1)
        return self._completed(figures, weakest, found.counts, sizes, of_rules=False)

    def n_tests(self, size: int, *, of_rules: bool) -> float:
        """How many tests a finding of this size is corrected for: all that could have been found.

        Each size gets half of the allowed error that the size before it got, and pairs get half
        of the whole. A rule and its reverse are one test.
        """
        splits = 2 ** (size - 1) - 1 if of_rules else 1
        tests = math.comb(self.n_items, size) * splits * 2 ** (size - 1)
        return math.inf if tests > sys.float_info.max else max(float(tests), 1.0)

    @property
    def baskets(self) -> Database:
        if self.database is None:
            raise BasketryError(
                "Chance, customers and values are worked out on the baskets, which itemsets do "
                "not hold. Mine the rules from the baskets, or give those to the rules' `measure`."
            )
        return self.database

    def _customers(self, sets: Sets) -> Figures:
        own, which = distinct(sets)
        found = measure(self.baskets, own, self.run, customers=True)
        assert found.customers is not None
        assert found.squares is not None
        return {"customers": found.customers[which], "squares": found.squares[which]}

    def _clumping(self, counts: Ints, figures: Figures) -> Floats:
        """Of a finding's baskets, how many the customer of a typical one has."""
        if not self.by_customer:
            return np.ones(len(counts))
        return np.maximum(figures["squares"], 1) / np.maximum(counts, 1)

    def _judged(
        self, left: Sets, right: Sets, counts: Ints, clumping: Floats | None, at: Ints
    ) -> Floats:
        """A row of expected counts and, with `clumping`, one of log p-values. Both are given for
        all findings, and `at` says to which each rule belongs."""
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

    def _completed(
        self, figures: Figures, judged: Floats, counts: Ints, sizes: Ints, *, of_rules: bool
    ) -> Figures:
        expected = judged[0]
        figures |= {"expected_count": expected}
        figures["affinity"] = counts / np.where(expected > 0, expected, np.nan)
        if len(judged) == 1:
            return figures
        logs = judged[1]
        if self.by_customer:
            logs = np.where(figures["customers"] > 1, logs, np.maximum(logs, 0))
        p_values, adjusted = np.exp(logs), logs.copy()
        for size in np.unique(sizes[~np.isnan(logs)]).tolist():
            adjust = adjuster("bonferroni", self.n_tests(size, of_rules=of_rules), p_values)
            adjusted[sizes == size] = adjust(p_values[sizes == size])
        return figures | {"log_p_value": logs, "p_value": p_values, "adjusted_p_value": adjusted}


def expected_counts(
    sides: Spread, left: Ints, right: Ints, a: Ints, b: Ints, everyone: Spread
) -> Floats:
    """For rules between the sets at these positions of a spread by basket size, with `a` and `b`
    items. `everyone` is the spread of the empty set."""
    return _moments(sides, left, right, a, b, everyone)[0]


def log_tests(n_items: int, sizes: Ints) -> Floats:
    """The logarithm of `Chance.n_tests` for itemsets of these sizes."""
    own, which = np.unique(sizes, return_inverse=True)
    logs = [math.log(max(math.comb(n_items, size), 1) * 2 ** (size - 1)) for size in own.tolist()]
    return np.array(logs)[which]


def _moments(sides: Spread, left: Ints, right: Ints, a: Ints, b: Ints, everyone: Spread) -> Floats:
    """Three rows: the expected count, and the mean and the variance that the test takes."""
    moments = np.empty((3, len(left)))
    baskets = everyone.dense(int(everyone.keys.max(initial=0)) + 1)[0]
    tallies = map(frozen, (sides.offsets, sides.keys, sides.counts))
    rules = map(frozen, (left, right, np.minimum(a, b), np.maximum(a, b)))
    _add_moments(*tallies, *rules, baskets, *moments)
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
