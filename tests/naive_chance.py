"""Chance, customers and opportunity by brute force. A row is a dict from item to value."""

import math
import statistics
from collections import Counter
from fractions import Fraction

import naive
from scipy import special, stats


class Shop:
    """`sizes` leave out categories, and `customers` is None where the data has none."""

    def __init__(self, baskets, customers=None, sizes=None, baseline="basket_size"):
        self.baskets, self.buyers, self.baseline = baskets, customers, baseline
        self.sizes = sizes or [*map(len, baskets)]

    def strata(self, x, y):
        """The size, the baskets of that size, and the parts of them that hold each side."""
        for size in sorted({size for size in self.sizes if size >= len(x) + len(y)}):
            own = [row for row, s in zip(self.baskets, self.sizes, strict=True) if s == size]
            yield size, len(own), *(Fraction(naive.count(own, side), len(own)) for side in (x, y))

    def expected_count(self, x, y):
        if self.baseline == "independence":
            return Fraction(self.count(x) * self.count(y), len(self.baskets))
        total = 0
        for s, n, p, q in self.strata(x, y):
            room = Fraction(math.comb(s - len(x), len(y)), math.comb(s, len(y)))
            total += n * p * q * (1 - (1 - p) * (1 - q) * (1 - room))
        return total

    def affinity(self, x, y):
        expected = self.expected_count(x, y)
        return self.count(x + y) / expected if expected else None

    def count(self, items):
        return naive.count(self.baskets, items)

    def visits(self, items):
        buyers = self.buyers or range(len(self.baskets))
        return Counter(b for b, row in zip(buyers, self.baskets, strict=True) if {*items} <= {*row})

    def p_value(self, x, y):
        count, visits = self.count(x + y), self.visits(x + y)
        if self.baseline == "independence":
            return stats.hypergeom.sf(count - 1, len(self.baskets), self.count(x), self.count(y))
        mean = variance = 0
        for s, n, p, q in self.strata(x, y):
            if p and q:
                own = n * p * q * (1 - (1 - p) * (1 - q) / s)
                mean += own
                variance += own * (1 - own / (n * p)) * (1 - own / (n * q)) * n / max(n - 1, 1)
        shape = count - mean + variance
        if not variance or shape <= 0 or not count or (self.buyers and len(visits) == 1):
            return 1
        clumping = sum(n * n for n in visits.values()) / count
        return special.gammainc(shape / clumping, variance / clumping)

    def opportunity(self, x, y):
        values = [naive.value([row], y) for row in naive.holding(self.baskets, x + y)]
        return (self.count(x) - len(values)) * statistics.median(values) if values else None

    def of_rule(self, x, y):
        return {
            name: getattr(self, name)(x, y) for name in ("expected_count", "affinity", "p_value")
        }

    def of_itemset(self, items):
        links = [self.of_rule(tuple(i for i in items if i != y), (y,)) for y in items]
        weakest = {"expected_count": max, "affinity": min, "p_value": max}
        return {
            name: pick(link[name] for link in links) if len(items) > 1 else None
            for name, pick in weakest.items()
        }


def n_tests(n_items, size, of_rules):
    splits = (2**size - 2) // 2 if of_rules else 1
    return math.comb(n_items, size) * splits * 2 ** (size - 1)


def adjusted(p_values, sizes, n_items, correction, of_rules):
    """Each size is a family of its own, in which what was not found has the p-value 1."""

    def one(p, size):
        m = n_tests(n_items, size, of_rules)
        family = sorted(q for q, own in zip(p_values, sizes, strict=True) if own == size)
        if correction == "holm":
            return max((m - at) * q for at, q in enumerate(family) if q <= p)
        if correction == "fdr":
            return min(m * q / at for at, q in enumerate(family, 1) if q >= p)
        return p * (m if correction == "bonferroni" else 1)

    return [p and min(1, one(p, size)) for p, size in zip(p_values, sizes, strict=True)]
