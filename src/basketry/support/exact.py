"""Thresholds as exact fractions."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Rational, Real

from basketry.errors import BasketryError

Number = int | float | str | Fraction | Decimal

_ROUNDING_ERRORS = 4
_ABSURD_EXPONENT = re.compile(r"[eE][-+]?\d{4}")


def fraction(number: Number, option: str) -> Fraction:
    """The number that the user meant: "1%", "2/3" and the float 2/3 are all exact."""
    try:
        if isinstance(number, str) and not _ABSURD_EXPONENT.search(number):
            text = number.strip()
            return Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)
        if isinstance(number, Rational | Decimal) and not isinstance(number, bool):
            return Fraction(str(number))
        if isinstance(number, Real) and not isinstance(number, bool):
            # Through text, so that a 32-bit 0.07 is 0.07 too.
            return _simplest_near(float(str(number)))
    except ValueError, OverflowError, ZeroDivisionError:
        pass
    raise BasketryError(f"`{option}` must be a number such as 0.01, 1% or 2/3, not {number!r}.")


def positive(number: Number, option: str) -> Fraction:
    """A number above 0."""
    exact = fraction(number, option)
    if exact <= 0:
        raise BasketryError(f"`{option}` must be above 0, not {number}.")
    return exact


def proportion(number: Number, option: str) -> Fraction:
    """A number above 0 and at most 1."""
    exact = fraction(number, option)
    if not 0 < exact <= 1:
        hint = f" For a percentage, write {number}%." if 1 < exact <= 100 else ""
        raise BasketryError(f"`{option}` must be above 0 and at most 1, not {number}.{hint}")
    return exact


def whole(number: Number, option: str) -> int:
    """A whole number of at least 1."""
    exact = fraction(number, option)
    if exact < 1 or exact.denominator != 1:
        raise BasketryError(f"`{option}` must be a whole number of at least 1, not {number}.")
    return int(exact)


@lru_cache(64)
def _simplest_near(number: float) -> Fraction:
    if number.is_integer():
        return Fraction(number)
    size, error = abs(Fraction(number)), _ROUNDING_ERRORS * Fraction(math.ulp(number))
    simplest = _simplest_between(max(size - error, size / 2), size + error)
    return simplest if number > 0 else -simplest


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the smallest denominator in a positive range, by continued fractions."""
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low))
    floor = math.floor(low)
    return floor + 1 / _simplest_between(1 / (high - floor), 1 / (low - floor))
