"""The measures of a rule, derived from its whole-number counts.

Each is one division of two products of counts where it can be, so that equal fractions give
equal floats and ties are real.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from basketry.association.arrays import Floats
from basketry.association.significance import log_fisher, log_likelihoods
from basketry.engine.arrays import Flags, Ints

# Ratios that differ by less than this part of a threshold are compared as Python integers.
_NEAR = 1e-12
_BEST_FOR_A_LONE_PAIR = (
    *("confidence", "lift", "conviction", "zhangs_metric", "jaccard", "certainty", "kulczynski"),
    *("representativity", "odds_ratio", "phi", "cosine", "imbalance_ratio"),
)


class Cells(NamedTuple):
    """For rules X => Y: the baskets with both sides, with X, with Y, and all baskets."""

    both: np.ndarray
    left: np.ndarray
    right: np.ndarray
    n: int

    @property
    def excess(self) -> Ints:
        """`n` times the baskets with both sides beyond those that independence would give."""
        return self.both * self.n - self.left * self.right


def from_counts(name: str, cells: Cells) -> np.ndarray:
    """A measure that needs only counts. It is NaN where it is undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return FORMULAS[name](cells)


def sort_key(name: str, cells: Cells) -> np.ndarray:
    """Figures that are lowest for the best rule by this measure. NumPy sorts NaN last."""
    if name in ("p_value", "adjusted_p_value"):
        return log_fisher(*cells)
    figures = from_counts(name, cells)
    return figures if name == "imbalance_ratio" else -figures


def best_possible(name: str, n_baskets: int) -> float | None:
    """The lowest `sort_key`, for the measures by which no rule beats two items that occur once,
    together."""
    if name not in _BEST_FOR_A_LONE_PAIR:
        return None
    once = np.ones(1, np.int64)
    return float(sort_key(name, Cells(once, once, once, n_baskets))[0])


def at_least(numerators: Ints, denominators: Ints, threshold: Fraction) -> Flags:
    """Whether each ratio reaches a positive threshold, exactly. Denominators are positive."""
    ratios, rough = numerators / denominators, float(min(threshold, Fraction(2**64)))
    passes = ratios > rough
    near = np.flatnonzero(np.abs(ratios - rough) <= rough * _NEAR)
    passes[near] = (
        numerators[near].astype(object) * threshold.denominator
        >= denominators[near].astype(object) * threshold.numerator
    )
    return passes


def _or_zero(numerators: Ints, denominators: Ints) -> Floats:
    return np.where(denominators == 0, 0.0, numerators / denominators)


def _conviction(c: Cells) -> Floats:
    certain = (c.both == c.left) & (c.left > 0)
    return np.where(certain, np.inf, c.left * (c.n - c.right) / (c.n * (c.left - c.both)))


def _zhangs_metric(c: Cells) -> Floats:
    return _or_zero(c.excess, np.maximum(c.both * (c.n - c.left), c.left * (c.right - c.both)))


def _odds_ratio(c: Cells) -> Floats:
    neither = c.n - c.left - c.right + c.both
    return c.both * neither / ((c.left - c.both) * (c.right - c.both))


def _phi(c: Cells) -> Floats:
    spread = (c.left * (c.n - c.left)).astype(np.float64) * (c.right * (c.n - c.right))
    return np.sign(c.excess) * np.sqrt(np.square(c.excess, dtype=np.float64) / spread)


FORMULAS: dict[str, Callable[[Cells], np.ndarray]] = {
    "count": lambda c: c.both,
    "support": lambda c: c.both / c.n,
    "confidence": lambda c: c.both / c.left,
    "lift": lambda c: c.both * c.n / (c.left * c.right),
    "antecedent_count": lambda c: c.left,
    "consequent_count": lambda c: c.right,
    "antecedent_support": lambda c: c.left / c.n,
    "consequent_support": lambda c: c.right / c.n,
    "leverage": lambda c: c.excess / float(c.n) ** 2,
    "conviction": _conviction,
    "zhangs_metric": _zhangs_metric,
    "jaccard": lambda c: c.both / (c.left + c.right - c.both),
    "certainty": lambda c: _or_zero(c.excess, c.left * (c.n - c.right)),
    "kulczynski": lambda c: c.both * (c.left + c.right) / (2 * c.left * c.right),
    "representativity": lambda c: np.ones(len(c.both)),
    "odds_ratio": _odds_ratio,
    "phi": _phi,
    "cosine": lambda c: np.sqrt(c.both * c.both / (c.left * c.right)),
    "imbalance_ratio": lambda c: np.abs(c.left - c.right) / (c.left + c.right - c.both),
    "log_likelihood": lambda c: log_likelihoods(*c),
    "missed_count": lambda c: c.left - c.both,
    # The textbook's, for the baseline "independence".
    "expected_count": lambda c: c.left * c.right / c.n,
    "affinity": lambda c: c.both * c.n / (c.left * c.right),
    "p_value": lambda c: np.exp(log_fisher(*c)),
}
