"""Exact decimal numbers, and the one unit in which they all become whole."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from basketry.engine.arrays import Ints, frozen
from basketry.engine.native.jit import kernel
from basketry.reading.phrases import counted

# Whole numbers of any width. Reading keeps them narrow, since fresh memory is dear.
Units = NDArray[np.signedinteger]

LARGEST_NUMBER = 1e100

_SIGNIFICANT_DIGITS = 15
_MOST_DIGITS, _MOST_DECIMALS = 10.0**_SIGNIFICANT_DIGITS, 120
# Just under 2 ** 63, because the sum that is held against it is a float.
_ROOM = 2.0**63 * (1 - 1e-6)
_POWERS = 10 ** np.arange(19, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Decimals:
    """The numbers `digits * 10 ** exponents`. One exponent may serve them all."""

    digits: Units
    exponents: Ints | int = 0

    @staticmethod
    def of(numbers: NDArray) -> Decimals:
        """Integers as they are, and finite floats as they print to 15 significant digits."""
        if numbers.dtype.kind in "bi" or (
            numbers.dtype.kind == "u" and numbers.max(initial=0) < 2**63
        ):
            return Decimals(numbers.astype(np.int64, copy=False))
        if numbers.dtype.kind == "f" and numbers.itemsize < 8:
            distinct, codes = np.unique(numbers, return_inverse=True)
            return Decimals.of(distinct.astype(str).astype(np.float64)).take(codes)
        floats = numbers.astype(np.float64, copy=False)
        if short := Decimals.short(floats):
            return short
        sizes = np.maximum(np.abs(floats), 1 / LARGEST_NUMBER)
        exponents = np.floor(np.log10(sizes)).astype(np.int64) - (_SIGNIFICANT_DIGITS - 1)
        # Just under a power of ten, the logarithm rounds up to a whole number.
        exponents -= np.abs(_scaled(floats, -exponents)) < 10.0 ** (_SIGNIFICANT_DIGITS - 1)
        digits = np.rint(_scaled(floats, -exponents)).astype(np.int64)
        return Decimals(digits, exponents).shortest().aligned()

    @staticmethod
    def short(floats: NDArray[np.float64]) -> Decimals | None:
        """Floats that all have a few decimals, as prices do. None for any others, and for NaN."""
        digits, floats = np.empty(len(floats), np.int64), frozen(floats)
        for decimals in range(5):
            if all(_make_whole(own, 10.0**decimals, digits) for own in (floats[:256], floats)):
                return Decimals(digits, -decimals)
        return None

    def take(self, positions: NDArray[np.integer]) -> Decimals:
        shared = isinstance(self.exponents, int)
        exponents = self.exponents if shared else np.take(self.exponents, positions)
        return Decimals(self.digits.take(positions), exponents)

    def narrowed(self) -> Decimals:
        """The same numbers in as few bytes as they need."""
        size = max(int(self.digits.max(initial=0)), -int(self.digits.min(initial=0)))
        kind = np.min_scalar_type(-min(size + 1, 2**63))
        return Decimals(self.digits.astype(kind, copy=False), self.exponents)

    def floats(self) -> NDArray[np.float64]:
        return _scaled(self.digits, self.exponents)

    def shortest(self) -> Decimals:
        """The same numbers with no zeros at the end of their digits."""
        digits = self.digits.astype(np.int64, copy=False)
        exponents = np.zeros_like(digits) + self.exponents
        for zeros in 16, 8, 4, 2, 1:
            shorter, rest = np.divmod(digits, _POWERS[zeros])
            digits, exponents = np.where(rest, digits, shorter), exponents + zeros * (rest == 0)
        return Decimals(digits, np.where(digits, exponents, 0))

    def aligned(self) -> Decimals:
        """The same numbers with one exponent, if their digits then still fit."""
        lowest = int(np.min(self.exponents, initial=0))
        shifts = np.asarray(self.exponents - lowest)
        if np.abs(_scaled(self.digits, shifts)).max(initial=0) >= _ROOM:
            return self
        return Decimals(self.digits * _POWERS[np.minimum(shifts, 18)], lowest)


@dataclass(frozen=True)
class Extent:
    """The decimals that each factor of some values needs, and the sum of their absolute values."""

    places: tuple[int, ...] = ()
    magnitude: float = 0.0

    @staticmethod
    def of(factors: Sequence[Decimals]) -> Extent:
        """The extent of the products of one or two columns."""
        places = tuple(-int(np.min(factor.exponents, initial=0)) for factor in factors)
        exponents = sum(factor.exponents for factor in factors)
        if not isinstance(exponents, int):
            return Extent(places, float(_scaled(np.abs(_float_product(factors)), exponents).sum()))
        # Read as unsigned, the size of even the lowest number is right.
        sizes = [np.abs(own.digits).view(f"u{own.digits.itemsize}") for own in factors]
        total = np.einsum(",".join("i" * len(sizes)) + "->", *sizes, dtype=np.float64)
        return Extent(places, float(_scaled(total, exponents)))

    @staticmethod
    def join(parts: Iterable[Extent]) -> Extent:
        extents = list(parts)
        places = zip_longest(*(extent.places for extent in extents), fillvalue=0)
        return Extent(tuple(map(max, places)), math.fsum(extent.magnitude for extent in extents))

    @property
    def decimals(self) -> int:
        return sum(self.places)

    def unit(self, copies: int = 1) -> int:
        """The most decimals worth keeping at which `copies` of every value sum within 63 bits."""
        wanted = min(self.decimals, _MOST_DECIMALS)
        if not self.magnitude:
            return wanted
        return min(wanted, math.floor(math.log10(_ROOM / copies) - math.log10(self.magnitude)))

    def notes(self, decimals: int) -> list[str]:
        if decimals >= self.decimals:
            return []
        unit = counted(decimals, "decimal") if decimals >= 0 else f"multiples of 1e{-decimals}"
        return [f"Values were rounded to {unit}, so that they can be added up exactly."]


def to_units(factors: Sequence[Decimals], decimals: int) -> Units:
    """The products of one or two columns, as whole numbers of the unit 10 ** -decimals."""
    shifts = sum(factor.exponents for factor in factors) + decimals
    if rounds := np.min(shifts, initial=0) < 0:
        # Shortened first, so that a value which the unit can hold stays exact.
        factors = [factor.shortest() for factor in factors]
        shifts = sum(factor.exponents for factor in factors) + decimals
    units = factors[0].digits
    for factor in factors[1:]:
        width = min(2 * max(units.itemsize, factor.digits.itemsize), 8)
        units = np.multiply(units, factor.digits, dtype=f"i{width}")
    if np.any(shifts):
        units = units * _POWERS[np.clip(shifts, 0, 18)]
    if rounds:
        nearest = np.rint(_scaled(_float_product(factors), shifts)).astype(np.int64)
        return np.where(shifts < 0, nearest, units)
    return units


def in_own_unit(factors: Sequence[Decimals], copies: int = 1) -> tuple[Units, int, list[str]]:
    """Values that are all at hand: their units, the unit's decimals, and a note on rounding."""
    extent = Extent.of(factors)
    decimals = extent.unit(copies)
    return to_units(factors, decimals), decimals, extent.notes(decimals)


def _float_product(factors: Sequence[Decimals]) -> NDArray[np.float64]:
    product = factors[0].digits.astype(np.float64)
    for factor in factors[1:]:
        product *= factor.digits
    return product


def _scaled(numbers: NDArray, exponents: Ints | int) -> NDArray[np.float64]:
    # Dividing by 10 ** n is exact where multiplying by 10 ** -n is not.
    return numbers * 10.0 ** np.maximum(exponents, 0) / 10.0 ** np.maximum(-exponents, 0)


@kernel
def _make_whole(floats: NDArray[np.float64], scale: float, digits: Ints) -> bool:
    """Whether the digits give every float back."""
    n_exact = 0
    for at in range(len(floats)):
        whole = np.rint(floats[at] * scale)
        n_exact += (abs(whole) < _MOST_DIGITS) & (whole / scale == floats[at])
        digits[at] = whole
    return n_exact == len(floats)
