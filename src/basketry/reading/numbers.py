"""Numbers as people write them, to exact decimals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from basketry.engine.arrays import Ints
from basketry.errors import BasketryError
from basketry.reading.names import NO_VALUE, Coded
from basketry.reading.phrases import listed, quoted
from basketry.reading.units import LARGEST_NUMBER, Decimals

_NOWHERE = np.empty(0, np.int64)
_PLAIN = r"^-?[0-9]+(?:\.[0-9]+)?$"
_CURRENCY_NAMES = (
    "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|BRL|MXN|ZAR|RUB|TRY|KRW"
    r"|SGD|HKD|AED|kr\.?|Fr\.|Rs\.?|zł|Kč|Ft|lei|円|元"
)
_CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|{_CURRENCY_NAMES})"


@dataclass(frozen=True, eq=False)
class Parsed:
    """A column's numbers, with 0 on the lines that are `blank` or `wrong`, and its currencies."""

    numbers: Decimals
    blank: Ints
    wrong: Ints
    signs: Sequence[str] = ()


def parse_column(column: pl.Series | Coded, mark: str | Callable[[], str] = ".") -> Parsed:
    """Read typed numbers, or text with this decimal mark. A function is called if one is needed."""
    if isinstance(column, pl.Series):
        column = column.alias("")
        if column.dtype.is_integer() or column.dtype.is_decimal() or column.dtype == pl.Boolean:
            parsed = _parse_typed(column)
            return replace(parsed, numbers=parsed.numbers.narrowed())
        if column.dtype == pl.Float64 and (short := Decimals.short(column.to_numpy())):
            return Parsed(short.narrowed(), _NOWHERE, _NOWHERE)
        column = Coded.of(column)
    distinct = column.distinct
    if distinct.dtype.is_float():
        parsed = _parse_typed(distinct)
    else:
        parsed = _parse_texts(distinct.cast(pl.String), mark)
    flags = np.zeros((2, len(distinct)), bool)
    flags[0, parsed.blank] = flags[1, parsed.wrong] = True
    numbers = parsed.numbers.narrowed().take(column.codes)
    return Parsed(numbers, column.lines_with(flags[0]), column.lines_with(flags[1]), parsed.signs)


def _parse_typed(column: pl.Series) -> Parsed:
    if column.dtype.is_decimal() or column.dtype == pl.Int128:
        digits = column.to_physical().cast(pl.Int64, strict=False)
        if digits.null_count() == column.null_count():
            whole = _parse_typed(digits)
            exact = Decimals(whole.numbers.digits, -getattr(column.dtype, "scale", 0))
            return Parsed(exact.shortest().aligned(), whole.blank, whole.wrong)
        column = column.cast(pl.Float64)
    if column.dtype.is_float():
        floats = column.to_numpy()
        is_blank, is_fit = np.isnan(floats), np.abs(floats, dtype=np.float64) < LARGEST_NUMBER
        blank, wrong = np.flatnonzero(is_blank), np.flatnonzero(~is_fit & ~is_blank)
        return Parsed(Decimals.of(np.where(is_fit, floats, 0)), blank, wrong)
    blank = _NOWHERE
    if column.has_nulls():
        blank = np.flatnonzero(column.is_null().to_numpy())
        column = column.fill_null(strategy="zero")
    return Parsed(Decimals.of(column.to_numpy()), blank, _NOWHERE)


def decimal_mark(columns: Iterable[pl.Series], *, given: str | None, assumed: str | None) -> str:
    """The `given` mark, else that of the first text to show one, else the `assumed`.

    A comma is never assumed to group thousands.
    """
    if given:
        return given
    either = pl.Series(dtype=pl.String)
    for column in columns:
        if (texts := column.filter(column.str.contains("[.,]")).alias("")).is_empty():
            continue
        bare = _bare(texts)
        as_point, as_comma = (bare.str.contains(_pattern(mark)) for mark in ".,")
        if len(shown := as_point.filter(as_point != as_comma)):
            return "." if shown[0] else ","
        either = pl.concat([either, texts.filter(as_point)])
        either = either.filter(either.str.contains(",", literal=True).is_first_distinct())
    if assumed:
        either = either.filter(either.str.contains(",", literal=True))
    if len(either):
        raise BasketryError(
            f"{quoted(either[0])} could have decimals or thousands, and no other number settles "
            "it. Give the decimal mark as `decimal`: '.' or ','."
        )
    return "."


def check_one_currency(signs: Sequence[str], column: str) -> None:
    if len(signs) > 1:
        raise BasketryError(
            f"The column {quoted(column)} mixes the currencies {listed(sorted(signs))}, which "
            "cannot be added up. Convert them, or choose one with `where`."
        )


def plain_numbers(texts: pl.Series, mark: str) -> pl.Series:
    """Each text as a program would write the number, or null if it is none."""
    bare = _bare(texts)
    plain = bare.str.replace_all(_grouping(mark), "").str.replace(",", ".", literal=True)
    return pl.select(pl.when(bare.str.contains(_pattern(mark))).then(plain)).to_series()


def _parse_texts(texts: pl.Series, mark: str | Callable[[], str]) -> Parsed:
    if not (integers := texts.cast(pl.Int64, strict=False)).null_count():
        return Parsed(Decimals(integers.to_numpy()), _NOWHERE, _NOWHERE)
    if callable(mark):
        mark = mark() if texts.str.contains_any([".", ","]).any() else "."
    is_plain = mark == "." and texts.str.contains(_PLAIN).all()
    plain = texts if is_plain else plain_numbers(texts, mark)
    floats = _parse_typed(plain.cast(pl.Float64, strict=False))
    if is_plain and texts.str.len_bytes().le(15).all():
        return floats
    # A float keeps 15 digits, and a whole number keeps all that fit.
    integers = plain.cast(pl.Int64, strict=False)
    is_whole, short = integers.is_not_null().to_numpy(), floats.numbers.shortest()
    numbers = Decimals(
        np.where(is_whole, integers.fill_null(0).to_numpy(), short.digits),
        np.where(is_whole, 0, short.exponents),
    )
    blank = np.flatnonzero(texts.str.strip_chars().fill_null("").is_in(NO_VALUE).to_numpy())
    wrong = np.union1d(np.setdiff1d(floats.blank, blank), floats.wrong)
    signs = texts.str.extract(r"(\p{Sc})").drop_nulls().unique().to_list()
    return Parsed(numbers.aligned(), blank, wrong, signs)


def _bare(texts: pl.Series) -> pl.Series:
    """Numbers without their currency, and with any minus in front."""
    bare = (
        pl.first()
        .str.strip_chars()
        .str.replace_all("[\u2212\u2013]", "-")
        .str.replace(rf"^([-+(]?)\s*{_CURRENCY}\s*", "$1")
        .str.replace(rf"\s*{_CURRENCY}([-)]?)$", "$1")
        .str.replace(r"^\((.*)\)$|^([0-9](?:.*[0-9])?)-$", "-$1$2")
        .str.replace(r"^([-+])\s+", "$1")
        # Spreadsheets show zero as a dash in accounts, and some shops write 5,- for 5,00.
        .str.replace(r"^-$", "0")
        .str.replace(r"^([^-]+)[.,]-$", "$1")
    )
    return texts.to_frame().select(bare).to_series()


def _grouping(mark: str) -> str:
    return f"[{',' if mark == '.' else '.'} '\u2019\u00a0\u202f\u2009]"


def _pattern(mark: str) -> str:
    group = _grouping(mark)
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"^[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"
