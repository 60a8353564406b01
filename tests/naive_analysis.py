"""Offers, partners, substitutes and comparisons, by plain loops over sets."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations

import naive
from naive_rules import log_likelihood
from scipy.stats import poisson


def by_best_rule(rules, basket, top, score):
    """(item, rule) for one basket. `score(rule, item)` is higher for a better offer."""
    held, best = set(basket), {}
    for position, rule in enumerate(rules):
        if held.issuperset(rule.antecedent):
            for item in set(rule.consequent) - held:
                offer = (not rule.antecedent, -score(rule, item), position, item)
                best[item] = min(best.get(item, offer), offer)
    return [(item, rules[position]) for *_, position, item in sorted(best.values())[:top]]


def by_sum_of_weights(rules, basket, top):
    """(item, score, antecedent) for one basket."""
    totals, reasons = Counter(), {}
    for position, rule in enumerate(sorted(rules, key=lambda r: (not r.antecedent, -r.weight))):
        (item,) = rule.consequent
        if set(basket).issuperset(rule.antecedent) and item not in basket:
            totals[item] += rule.weight
            reasons.setdefault(item, (position, list(rule.antecedent)))
    order = sorted(totals, key=lambda item: (not reasons[item][1], -totals[item], reasons[item]))
    return [(item, totals[item], reasons[item][1]) for item in order[:top]]


def weights(baskets):
    """The recommender's weight for each (antecedent, consequent) of two baskets or more."""
    singles = Counter(item for basket in baskets for item in basket)
    kept = [{item for item in basket if singles[item] > 1} for basket in baskets]
    says = [(len(basket) > 1) / math.sqrt(len(basket) or 1) for basket in kept]
    entries = [say for basket, say in zip(kept, says, strict=True) for _ in basket]
    pairs = Counter(pair for basket in kept for pair in permutations(basket, 2))
    weight, bases = {pair: 1 for pair in pairs if pairs[pair] > 1}, dict.fromkeys(singles, 1)
    for _ in range(3):
        credit, exposure = Counter(), Counter()
        for basket, say in zip(kept, says, strict=True):
            for item in basket:
                exposure[item] += say
                causes = [(other, item) for other in basket if (other, item) in weight]
                total = bases[item] + sum(weight[pair] for pair in causes)
                credit.update({pair: say * weight[pair] / total for pair in causes})
        weight = {
            p: credit[p] / (exposure[p[0]] + 20 * sum(entries) / len(entries)) for p in weight
        }
        bases = {item: n / singles.total() for item, n in singles.items()}
    return {pair: own for pair, own in weight.items() if own >= 0.003}


def partners(baskets, *, by, top, min_count, exclude):
    """(item, rank, partner, count) for every item."""
    kept = [{*basket} - {*exclude} for basket in baskets]
    singles = Counter(item for basket in kept for item in basket)
    offers = {}
    for (item, other), n in Counter(p for basket in kept for p in permutations(basket, 2)).items():
        scores = {
            "smoothed_confidence": n + 20 * Fraction(singles[other], len(kept)),
            "log_likelihood": round(log_likelihood(n, singles[item], singles[other], len(kept)), 9),
            "lift": Fraction(n, singles[other]),
        }
        if n >= min_count:
            offers.setdefault(item, []).append((-scores.get(by, n), -n, other))
    return [
        (item, rank, other, -n)
        for item in sorted(offers)
        for rank, (_, n, other) in enumerate(sorted(offers[item])[:top], 1)
    ]


def expected_by_size(baskets, one, other):
    total = 0
    for size in {len(basket) for basket in baskets} - {0, 1}:
        own = [basket for basket in baskets if len(basket) == size]
        p, q = (naive.count(own, [item]) / len(own) for item in (one, other))
        total += len(own) * p * q * (1 - (1 - p) * (1 - q) / size)
    return total


def substitutes(customers):
    """(count, expected count, shared customers, score) for the pairs that seldom meet, both ways
    round. A customer is a list of baskets, and no item may have a close partner."""
    baskets, found = [basket for trips in customers for basket in trips], {}
    singles = Counter(item for basket in baskets for item in basket)
    crowd = sum(len(basket) * (len(basket) - 1) for basket in baskets) / singles.total() ** 2
    for pair in combinations(singles, 2):
        parts = []
        for trips in customers:
            a, b = (naive.count(trips, [item]) for item in pair)
            m, total = len(trips), sum(map(len, trips))
            if a and b:
                together = sum(len(own) * (len(own) - 1) for own in trips) / (total * (total - 1))
                spare = (m - a) * (m - b) / max(m - 1, 1) ** 2
                parts.append(a * b * (1 / m + (together - 1 / m) * spare))
        count, by_size = naive.count(baskets, pair), expected_by_size(baskets, *pair)
        expected = sum(parts) * min(by_size / (crowd * singles[pair[0]] * singles[pair[1]]), 1)
        is_tested = sum(parts) >= 5 and sum(parts) ** 2 >= 4 * sum(part**2 for part in parts)
        if is_tested and count <= expected / 2 and count < by_size:
            score = -poisson.logcdf(count, expected) / math.log(10)
            found[pair] = found[pair[::-1]] = count, by_size, len(parts), score
    return found


def surprise(own, others, items):
    """log(1 / p) for an itemset. A side is a list of (customer, basket)."""
    both, expected = own + others, 0
    for size in {len(basket) for _, basket in own}:
        alike = [basket for _, basket in both if len(basket) == size]
        expected += naive.count(alike, items) * sum(len(b) == size for _, b in own) / len(alike)
    buyers = [Counter(who for who, b in side if b >= set(items)) for side in (own, others)]
    count, total = buyers[0].total(), buyers[0].total() + buyers[1].total()
    seen, means = ([n, total - n, len(own) - n, len(others) - total + n] for n in (count, expected))
    half_g = sum(n * math.log(n / mean) for n, mean in zip(seen, means, strict=True) if n)

    def typical(counts):
        return sum(n * n for n in counts.values()) / max(counts.total(), 1)

    trips = [Counter(who for who, _ in side) for side in (own, others)]
    clumping = max(*map(typical, buyers), *(total / len(both) * typical(side) for side in trips))
    return half_g / clumping if len(buyers[0] + buyers[1]) > 1 else 0
