"""Whether a rule could be chance: Fisher's exact test, its corrections, and the G statistic."""

import math
from collections.abc import Callable

import numpy as np

from basketry.association.arrays import Floats
from basketry.association.measures import Cells
from basketry.engine.arrays import Ints, frozen
from basketry.engine.native.jit import inlined, kernel, routine

_RULES_PER_CALL = 1 << 16
_NEGLIGIBLE = 1e-17


def log_p_values(cells: Cells) -> Floats:
    """The logarithm of the one-sided p-value, which orders rules whose p-values underflow."""
    logs = np.empty(len(cells.both))
    for first in range(0, len(logs), _RULES_PER_CALL):
        part = slice(first, first + _RULES_PER_CALL)
        both, left, right = (frozen(counts[part]) for counts in cells[:3])
        _fisher(both, left, right, cells.n, logs[part])
    return logs


def bonferroni(n_tests: int) -> Callable[[Floats], Floats]:
    """What turns a p-value into an adjusted one, among this many tests."""
    return lambda p_values: np.minimum(p_values * n_tests, 1.0)


def stepwise(correction: str, family: Floats) -> Callable[[Floats], Floats]:
    """The same for "holm" and "fdr", which need the p-value of every test."""
    ordered, n_tests = np.sort(family), len(family)
    if correction == "holm":
        adjusted = np.maximum.accumulate(ordered * np.arange(n_tests, 0, -1))
    else:
        scaled = ordered * n_tests / np.arange(1, n_tests + 1)
        adjusted = np.minimum.accumulate(scaled[::-1])[::-1]
    return lambda p_values: np.minimum(adjusted[np.searchsorted(ordered, p_values)], 1.0)


def log_likelihoods(cells: Cells) -> Floats:
    figures = np.empty(len(cells.both))
    both, left, right = frozen(cells.both), frozen(cells.left), frozen(cells.right)
    _log_likelihoods(both, left, right, cells.n, figures)
    return figures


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
