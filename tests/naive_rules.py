"""Rules by brute force. A row is a dict from item to value."""

import math
from fractions import Fraction
from typing import NamedTuple

import naive
from scipy.stats import false_discovery_control, hypergeom


class Rule(NamedTuple):
    antecedent: tuple
    consequent: tuple
    count: int
    left: int
    right: int
    n: int
    value: int

    @property
    def confidence(self):
        return Fraction(self.count, self.left)

    @property
    def lift(self):
        return self.confidence / Fraction(self.right, self.n)

    @property
    def leverage(self):
        return Fraction(self.count, self.n) - Fraction(self.left * self.right, self.n**2)

    @property
    def p_value(self):
        return hypergeom.sf(self.count - 1, self.n, self.left, self.right)


def basis_pairs(baskets, basis, min_count, parents):
    """(antecedent, union) for each rule of a basis."""

    def listed(kind):
        found = naive.of_kind(baskets, kind, min_count)
        return [*(naive.without_own_categories(found, kind, parents) if parents else found)]

    unions = listed("frequent" if basis == "all" else "closed")
    antecedents = listed("generators") if basis == "minimal" else unions
    pairs = [(x, u) for u in unions for x in antecedents if {*x} < {*u}]
    if basis == "closed":
        return [(x, u) for x, u in pairs if not any({*x} < {*z} < {*u} for z in unions)]
    return pairs


def improvement(rule, counts):
    smaller = [x for x in naive.subsets(rule.antecedent) if x != rule.antecedent]
    rivals = [Fraction(counts[tuple(sorted(x + rule.consequent))], counts[x]) for x in smaller]
    return rule.confidence - max([Fraction(rule.right, rule.n), *rivals])


def adjusted(p_values, correction):
    m = len(p_values)
    if correction == "fdr":
        return list(false_discovery_control([min(p, 1) for p in p_values])) if m else []
    if correction == "holm":
        ordered = sorted(p_values)
        steps = [(q, (m - at) * q) for at, q in enumerate(ordered)]
        return [min(1, max(step for q, step in steps if q <= p)) for p in p_values]
    return [min(1, p * (m if correction == "bonferroni" else 1)) for p in p_values]


def rules(
    baskets,
    *,
    returns=(),
    parents=None,
    basis="all",
    min_count=1,
    min_value=None,
    min_size=1,
    max_size=math.inf,
    containing=(),
    exclude=(),
    max_consequent_size=math.inf,
    antecedent_containing=(),
    consequent_containing=(),
    consequent_in=(),
    min_confidence=Fraction(1, 2),
    min_lift=0,
    min_improvement=None,
    by=None,
    top=None,
):
    """The rules, best first."""
    kept = [[item for item in basket if item not in exclude] for basket in baskets]
    counts, found = naive.counts(kept), []
    for x, union in basis_pairs(kept, basis, min_count, parents or {}):
        y = tuple(item for item in union if item not in x)
        value = naive.value([*baskets, *returns], union)
        rule = Rule(x, y, counts[union], counts[x], counts[y], len(baskets), value)
        if (
            min_size <= len(union) <= max_size
            and len(y) <= max_consequent_size
            and {*containing} <= {*union}
            and {*antecedent_containing} <= {*x}
            and {*consequent_containing} <= {*y}
            and {*y} <= {*(consequent_in or y)}
            and (min_value is None or value >= min_value)
            and rule.confidence >= min_confidence
            and rule.lift >= min_lift
            and (min_improvement is None or improvement(rule, counts) >= min_improvement)
        ):
            score = getattr(rule, by or ("count" if min_value is None else "value"))
            found.append((-score, len(union), union, len(x), x, rule))
    return [row[-1] for row in sorted(found)[:top]]


def log_likelihood(both, left, right, n):
    cells = [
        (both, left, right),
        (left - both, left, n - right),
        (right - both, n - left, right),
        (n - left - right + both, n - left, n - right),
    ]
    g = 2 * sum(seen * math.log(seen * n / (row * column)) for seen, row, column in cells if seen)
    return g if both * n >= left * right else -g
