"""Checks of one option. Each takes what was given and the option's name, and gives its value."""

import codecs
import re
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any

from basketry.errors import BasketryError
from basketry.support.exact import Number, fraction, proportion

Column = str | int
type Check[Value] = Callable[[Any, str], Value]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])(i?))?b?", re.IGNORECASE)


def as_is[Value](given: Value, option: str) -> Value:
    return given


def several(given: Any, option: str = "") -> tuple[Any, ...]:
    """One thing, or a collection of them."""
    is_collection = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    return tuple(given) if is_collection else (given,)


def each[Value](check: Check[Value]) -> Check[tuple[Value, ...]]:
    return lambda given, option: tuple(check(one, option) for one in several(given))


def one_of(choices: Collection[str]) -> Check[str]:
    def check(given: Any, option: str) -> str:
        if not isinstance(given, str) or given not in choices:
            *others, last = map(repr, choices)
            raise BasketryError(f"`{option}` must be {', '.join(others)} or {last}, not {given!r}.")
        return given

    return check


def switch(given: Any, option: str) -> bool:
    if given not in (True, False):
        raise BasketryError(f"`{option}` must be True or False, not {given!r}.")
    return bool(given)


def switch_or_function(given: Any, option: str) -> bool | Callable[..., None]:
    return given if callable(given) else switch(given, option)


def text(given: Any, option: str) -> str:
    if not isinstance(given, str):
        raise BasketryError(f"`{option}` must be text, not {given!r}.")
    return given


def column(given: Any, option: str) -> Column:
    if isinstance(given, bool) or not isinstance(given, str | Integral):
        raise BasketryError(f"`{option}` must be a name or a position from 1, not {given!r}.")
    return given if isinstance(given, str) else int(given)


def sql(example: str) -> Check[str]:
    def check(given: Any, option: str) -> str:
        if not isinstance(given, str) or not given.strip():
            raise BasketryError(f"`{option}` must be SQL, such as {example}.")
        return given

    return check


def zero_to_one(given: Number, option: str) -> Fraction:
    return Fraction(0) if fraction(given, option) == 0 else proportion(given, option)


def seed(given: Any, option: str) -> int:
    if not isinstance(given, Integral) or given < 0:
        raise BasketryError(f"`{option}` must be a whole number of at least 0, not {given!r}.")
    return int(given)


def size_in_bytes(given: Any, option: str) -> int:
    """A number, or text such as "2GB" and "1.5 GiB"."""
    is_plain = isinstance(given, str | Integral) or (isinstance(given, float) and given < 1e16)
    if not is_plain or not (found := _SIZE.fullmatch(str(given).strip())):
        raise BasketryError(f"`{option}` must be a size such as 2GB or 800MB, not {given!r}.")
    number, prefix, binary = found.groups()
    power = " kmgt".index((prefix or " ").lower())
    return int(Decimal(number) * (1024 if binary else 1000) ** power)


def separator(given: Any, option: str) -> str:
    character = _SEPARATOR_NAMES.get(str(given), str(given))
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise BasketryError(
            f"`{option}` must be one ASCII character, 'tab' or 'space', not {given!r}."
        )
    return character


def encoding(given: Any, option: str) -> str:
    try:
        "a".encode(given)
    except LookupError, TypeError, ValueError:
        raise BasketryError(
            f"`{option}` must be a name such as utf-8 or cp1252, not {given!r}."
        ) from None
    return codecs.lookup(given).name
