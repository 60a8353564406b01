"""The tests for chance, and their corrections. Logarithms order p-values that underflow."""

import math
from collections.abc import Callable

import numpy as np

from basketry.association.arrays import Floats
from basketry.engine.arrays import Ints, frozen
from basketry.engine.native.jit import inlined, kernel, routine

_TESTS_PER_CALL = 1 << 16
_NEGLIGIBLE = 1e-17
# A continued fraction has converged once a step changes it by less than this part.
_SETTLED = 1e-15


def log_fisher(both: Ints, left: Ints, right: Ints, n: int) -> Floats:
    """The log p-value of Fisher's exact test, one-sided."""
    logs = np.empty(len(both))
    for part in _parts(len(logs)):
        _fisher(frozen(both[part]), frozen(left[part]), frozen(right[part]), n, logs[part])
    return logs


def log_poisson_tails(counts: Floats | Ints, means: Floats) -> tuple[Floats, Floats]:
    """For a Poisson count N, log P(N >= count) and log P(N <= count). Counts may be fractions."""
    return _log_gammas(counts, means)[0], _log_gammas(counts + 1, means)[1]


def log_excess(counts: Ints, means: Floats, variances: Floats, clumping: Floats | float) -> Floats:
    """The log p-value of a count that is a sum of independent yes-or-no events.

    Among such sums of one mean and variance, a shifted Poisson count has the heaviest upper tail
    (Bennett's inequality). Where events come in clumps, a clump counts as one.
    """
    return _log_gammas((counts - means + variances) / clumping, variances / clumping)[0]


def adjuster(correction: str, n_tests: float, family: Floats) -> Callable[[Floats], Floats]:
    """What turns a p-value into an adjusted one, among this many tests.

    Only "holm" and "fdr" need the p-values of the `family`. Tests that it lacks have 1.
    """
    if math.isinf(n_tests):
        return np.ones_like
    if correction not in ("holm", "fdr"):
        return lambda p_values: np.minimum(p_values * n_tests, 1.0)
    ordered, ranks = np.sort(family), np.arange(len(family))
    if correction == "holm":
        adjusted = np.maximum.accumulate(ordered * (n_tests - ranks))
    else:
        adjusted = np.minimum.accumulate((ordered * n_tests / (ranks + 1))[::-1])[::-1]
    adjusted = np.minimum(np.append(adjusted, 1.0), 1.0)
    return lambda p_values: adjusted[np.searchsorted(ordered, p_values)]


def log_likelihoods(both: Ints, left: Ints, right: Ints, n: int) -> Floats:
    figures = np.empty(len(both))
    _log_likelihoods(frozen(both), frozen(left), frozen(right), n, figures)
    return figures


def _parts(n_tests: int) -> list[slice]:
    return [slice(first, first + _TESTS_PER_CALL) for first in range(0, n_tests, _TESTS_PER_CALL)]


def _log_gammas(shapes: Floats | Ints, points: Floats) -> tuple[Floats, Floats]:
    """The logarithms of the regularised gamma functions P and Q."""
    shapes, lower, upper = shapes.astype(np.float64), np.empty(len(shapes)), np.empty(len(shapes))
    for part in _parts(len(shapes)):
        _gammas(shapes[part], frozen(points[part]), lower[part], upper[part])
    return lower, upper


@kernel
def _gammas(shapes: Floats, points: Floats, lower: Floats, upper: Floats) -> None:
    """The smaller of P and Q is summed, as a series or a continued fraction. They add up to 1."""
    for at in range(len(shapes)):
        a, x = shapes[at], points[at]
        if not (a > 0 and x > 0):
            lower[at], upper[at] = (-math.inf, 0.0) if a > 0 else (0.0, -math.inf)
            continue
        front, step = a * math.log(x) - x - math.lgamma(a), 0.0
        if x < a + 1:
            total = term = 1 / a
            while term > total * _NEGLIGIBLE:
                step += 1
                term *= x / (a + step)
                total += term
            lower[at] = min(front + math.log(total), 0.0)
            upper[at] = math.log1p(-math.exp(lower[at]))
            continue
        base, ratio = x + 1 - a, math.inf
        total = inverse = 1 / base
        while abs(ratio * inverse - 1) > _SETTLED:
            step, base = step + 1, base + 2
            inverse = 1 / (base + step * (a - step) * inverse)
            ratio = base + step * (a - step) / ratio
            total *= ratio * inverse
        upper[at] = min(front + math.log(total), 0.0)
        lower[at] = math.log1p(-math.exp(upper[at]))


@inlined
def _surprise(seen: int, row: int, column: int, n: int) -> float:
    """seen * log(seen / expected), in a form that keeps its digits where the two are close."""
    return seen * math.log1p((seen * n - row * column) / (row * column)) if seen else 0.0


@routine
def log_likelihood(both: int, left: int, right: int, n: int) -> float:
    """Dunning's G, with the sign of the association."""
    one_side = _surprise(left - both, left, n - right, n) + _surprise(
        right - both, n - left, right, n
    )
    neither = _surprise(n - left - right + both, n - left, n - right, n)
    statistic = 2 * (_surprise(both, left, right, n) + neither + one_side)
    return statistic if both * n >= left * right else -statistic


@kernel
def _log_likelihoods(both: Ints, left: Ints, right: Ints, n: int, figures: Floats) -> None:
    for rule in range(len(both)):
        figures[rule] = log_likelihood(both[rule], left[rule], right[rule], n)


@inlined
def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1.0) - math.lgamma(k + 1.0) - math.lgamma(n - k + 1.0)


@routine
def _log_tail(both: int, left: int, right: int, n: int) -> float:
    """The hypergeometric upper tail from `both`, which must not lie below the mean."""
    if both > min(left, right):
        return -math.inf
    total = term = 1.0
    for k in range(both, min(left, right)):
        term *= (left - k) * (right - k) / ((k + 1) * (n - left - right + k + 1))
        total += term
        if term < total * _NEGLIGIBLE:
            break
    first = _log_choose(left, both) + _log_choose(n - left, right - both) - _log_choose(n, right)
    return min(first + math.log(total), 0.0)


@kernel
def _fisher(both: Ints, left: Ints, right: Ints, n: int, logs: Floats) -> None:
    for rule in range(len(both)):
        # The test is symmetric, and a fixed order gives a rule and its reverse the same bits.
        rare, common = min(left[rule], right[rule]), max(left[rule], right[rule])
        if both[rule] * n > rare * common:
            logs[rule] = _log_tail(both[rule], rare, common, n)
        else:
            fewer = _log_tail(rare - both[rule] + 1, rare, n - common, n)
            logs[rule] = math.log1p(-math.exp(fewer))
