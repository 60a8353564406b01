"""Names of synthetic data sets, such as T4.I2.D100k.N50.S10 and shop.D20k."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from basketry.errors import BasketryError

_PARAMETER = re.compile(r"([A-Z])(\d{1,15}(?:\.\d{1,15})?)([KM]?)\.?", re.ASCII)
_SCALES = {"": 1, "K": 10**3, "M": 10**6}
# For each letter: its field and its largest value.
_LETTERS = {
    "T": ("basket_size", 10**4),
    "I": ("pattern_size", 10**3),
    "D": ("n_baskets", 10**12),
    "N": ("n_items", 10**7),
    "L": ("n_patterns", 10**5),
    "S": ("max_quantity", 10**6),
}
_MEANS = "TI"


@dataclass(frozen=True)
class Quest:
    """The parameters of FSM's Table 4, with Quest's number of patterns."""

    basket_size: float
    pattern_size: float
    n_baskets: int
    n_items: int = 1000
    n_patterns: int = 2000
    max_quantity: int | None = None


@dataclass(frozen=True)
class Shop:
    n_baskets: int = 20_000
    basket_size: float = 4.0


@dataclass(frozen=True)
class ShopProducts:
    """The shop's product table, which is the same for every size and seed."""


def parse(spec: str) -> Quest | Shop | ShopProducts:
    text = str(spec).strip().upper()
    if text == "SHOP.PRODUCTS":
        return ShopProducts()
    if text.startswith("SHOP"):
        return Shop(**_parameters(spec, text.removeprefix("SHOP").removeprefix("."), "", "D"))
    quest = Quest(**_parameters(spec, text, "TID", "NLS"))
    if max(quest.basket_size, quest.pattern_size) > quest.n_items:
        raise BasketryError(f"In {spec!r}, T and I must not be above the {quest.n_items:,} items.")
    return quest


def _parameters(spec: str, text: str, needed: str, optional: str) -> dict[str, Any]:
    found = _PARAMETER.findall(text)
    letters = {letter for letter, _, _ in found}
    well_formed = not _PARAMETER.sub("", text) and len(letters) == len(found)
    if not (well_formed and set(needed) <= letters <= set(needed + optional)):
        raise BasketryError(
            f"{spec!r} names no data set. Write shop, shop.D50k, shop.products, or a name like "
            "T10.I4.D100k: T is the mean basket size, I the mean pattern size and D the number of "
            "baskets. It may go on with N items, L patterns and S, the largest quantity."
        )
    parameters: dict[str, Any] = {}
    for letter, digits, scale in found:
        name, largest = _LETTERS[letter]
        number = Fraction(digits) * _SCALES[scale]
        if not 1 <= number <= largest or (letter not in _MEANS and number.denominator != 1):
            kind = "a number" if letter in _MEANS else "a whole number"
            raise BasketryError(f"In {spec!r}, {letter} must be {kind} from 1 to {largest:,}.")
        parameters[name] = float(number) if letter in _MEANS else int(number)
    return parameters
