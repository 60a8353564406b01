"""Dates and times as people write them. Times are taken as written, in any time zone."""

from collections.abc import Callable

import polars as pl

from basketry.errors import BasketryError
from basketry.reading.phrases import quoted

_MONTH_NAMES = "jan,feb,mar mär mrz,apr,may mai,jun,jul,aug,sep,oct okt,nov,dec dez"
_MONTHS = {
    name: str(number)
    for number, names in enumerate(_MONTH_NAMES.split(","), start=1)
    for name in names.split()
}
_PART = r"[0-9]{1,4}|\p{L}{3,9}"
_DAY = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
    rf"(?<first>{_PART})(?:st|nd|rd|th)?[-/.,\s]+(?<second>{_PART})(?:st|nd|rd|th)?[-/.,\s]+"
    r"(?<third>[0-9]{4}|[0-9]{1,2})$"
)
_TIME = (
    r"(?i)^(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<seconds>[0-9]{2}(?:[.,][0-9]+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:Z|UTC|GMT|[-+][0-9]{2}:?(?:[0-9]{2})?)?$"
)
_CLOCK = r"[0-9]{1,2}:.*"


def parse_dates(texts: pl.Series, order: str | None, what: str) -> pl.Series:
    """Each text as a date and time, or null.

    Without an `order`, the texts must show whether the day or the month comes first.
    """
    day_first, month_first = (
        dates_in(texts.str.strip_chars(), order or own).cast(pl.Datetime("us"))
        for own in ("dmy", "mdy")
    )
    either = texts.filter(day_first != month_first)
    if day_first.null_count() == month_first.null_count() and len(either):
        check_order(either.sort()[0], what)
    return month_first if month_first.null_count() < day_first.null_count() else day_first


def check_order(text: str, what: str) -> None:
    """`text` gives another date in each order. No country writes the month first with dots."""
    if not text.partition(".")[0].strip().isdigit():
        raise BasketryError(
            f"In {what}, day and month could be swapped: {quoted(text)}. "
            "Give `date_order`: 'dmy' or 'mdy'."
        )


def dates_in(texts: pl.Series, order: str) -> pl.Series:
    """Each trimmed text as a date or null, with its time if any of them has one."""
    # Days and times repeat far more than their combinations do.
    spelled = texts.str.replace(rf"(?:[Tt]|,?\s+){_CLOCK}", "")
    days = _through_distinct(spelled, lambda own: _days(own, order == "dmy"))
    if spelled.equals(texts):
        return days
    times = _through_distinct(texts.str.extract(_CLOCK, 0).fill_null("0:00"), times_in)
    return days.cast(pl.Datetime("us")) + times.cast(pl.Duration("us"))


def times_in(texts: pl.Series) -> pl.Series:
    """Each trimmed text as a time of day, or null."""
    hour, half = pl.col("hour").cast(pl.Int32), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    seconds = pl.col("seconds").fill_null("00").str.replace(",", ".", literal=True)
    spelled = pl.concat_str(hour, "minute", seconds, separator=":")
    time = spelled.str.to_time("%H:%M:%S%.f", strict=False)
    return texts.str.extract_groups(_TIME).struct.unnest().select(time).to_series()


def _days(texts: pl.Series, day_first: bool) -> pl.Series:
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    year_leads = first.str.contains(r"^[0-9]{4}$")
    month_leads = first.str.contains(r"\D") | (~second.str.contains(r"\D") & (not day_first))
    year = pl.when(year_leads).then(first).otherwise(third)
    month = pl.when(month_leads & ~year_leads).then(first).otherwise(second)
    day = pl.when(year_leads).then(third).when(month_leads).then(second).otherwise(first)
    century = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    year = pl.when(year.str.len_chars() == 2).then(century + year).otherwise(year)
    month = month.str.to_lowercase().str.head(3).replace(_MONTHS)
    date = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    spelled = texts.str.replace(r"^([12][0-9]{3})([01][0-9])([0-3][0-9])(?:\.0)?$", "$1-$2-$3")
    parts = spelled.str.extract_groups(_DAY).struct.unnest()
    return parts.select(pl.when(year.str.len_chars() == 4).then(date)).to_series()


def _through_distinct(texts: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    distinct = texts.unique()
    parsed = parse(distinct)
    return texts.replace_strict(distinct, parsed, return_dtype=parsed.dtype).cast(parsed.dtype)
