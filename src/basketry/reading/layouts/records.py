"""The layout `table`: each cell of a record is an item, and numbers may be cut into ranges."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.engine.arrays import Ints
from basketry.reading.draft import Draft
from basketry.reading.layouts.lists import as_written, by_row
from basketry.reading.names import NO_VALUE, Coded, clean
from basketry.reading.numbers import decimal_mark, plain_numbers
from basketry.reading.phrases import listed

_UNKNOWN = [*NO_VALUE, "?", "-"]
# A column of numbers may have a few words too, which stay as they are.
_NUMBERS_FOR_A_WORD = 4
_MANY_NUMBERS = 20


@dataclass(frozen=True, eq=False)
class Ranges:
    """The name of the range that each cell of a column stands in."""

    cells: pl.Series
    names: pl.Series


def read_records(cells: pl.DataFrame, ranges: Mapping[str, Ranges]) -> Draft:
    names, codes, n_names = [], [], 0
    for column in cells:
        coded = Coded.of(column)
        texts = clean(as_written(coded.distinct))
        if own := ranges.get(column.name):
            texts = texts.replace(own.cells, own.names)
        names.append((f"{column.name}=" + texts).alias("item"))
        codes.append(coded.codes + np.int32(n_names))
        n_names += len(texts)
    return by_row(pl.concat(names), np.stack(codes))


def ranges_of(
    frames: Iterable[pl.DataFrame], bins: int, given: str | None, assumed: str | None
) -> dict[str, Ranges]:
    """For each column of numbers, `bins` ranges that hold about equally many of its cells."""
    tallies = _tallies(frames)
    typed = {name for name, tally in tallies.items() if tally["is_typed"].any()}
    texts = (tally["cell"] for name, tally in tallies.items() if name not in typed)
    mark, ranges = decimal_mark(texts, given=given, assumed=assumed), {}
    for name, tally in tallies.items():
        numbers = _numbers(tally["cell"], "." if name in typed else mark)
        tally = tally.filter(numbers.is_not_null())
        distinct, of_cell = np.unique(numbers.drop_nulls().to_numpy(), return_inverse=True)
        if len(distinct) <= bins:
            continue
        ends = _ends(np.bincount(of_cell, tally["count"].to_numpy()).cumsum(), bins)
        bounds = zip(distinct[np.append(0, ends[:-1] + 1)], distinct[ends], strict=True)
        names = pl.Series([" to ".join(map(_spelled, dict.fromkeys(pair))) for pair in bounds])
        ranges[name] = Ranges(tally["cell"], names.gather(np.searchsorted(ends, of_cell)))
    return ranges


def numbers_note(first_rows: pl.DataFrame) -> list[str]:
    tallies = _tallies([first_rows])
    columns = [name for name, tally in tallies.items() if len(tally) > _MANY_NUMBERS]
    note = (
        f"Each of the many numbers in {listed(columns, 8)} is an item of its own. To cut them into "
        "ranges, give `layout` table and `bins`."
    )
    return [note] if columns else []


def _tallies(frames: Iterable[pl.DataFrame]) -> Mapping[str, pl.DataFrame]:
    """For each column of numbers, every `cell` that is one and its `count`."""
    tallies: dict[str, pl.DataFrame] = {}
    n_words = Counter[str]()
    for column in chain.from_iterable(frames):
        counts = column.alias("cell").value_counts().cast({"count": pl.Int64})
        cells = clean(as_written(counts["cell"]))
        tally = counts.with_columns(cell=cells, is_typed=column.dtype.is_numeric())
        is_number = _numbers(cells, ".").fill_null(_numbers(cells, ",")).is_not_null()
        n_words[column.name] += int(
            tally.filter(~is_number & ~cells.is_in(_UNKNOWN))["count"].sum()
        )
        both = pl.concat([tallies.get(column.name, tally.clear()), tally.filter(is_number)])
        tallies[column.name] = both.group_by("cell").agg(pl.sum("count"), pl.any("is_typed"))
    return {
        name: tally
        for name, tally in tallies.items()
        if tally["count"].sum() > _NUMBERS_FOR_A_WORD * n_words[name]
    }


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    # In accounts a dash is 0, but in a record it is no answer.
    return plain_numbers(cells.replace("-", None), mark).cast(pl.Float64, strict=False)


def _ends(running: NDArray[np.float64], bins: int) -> Ints:
    """The last number of each range. Each takes its share of the cells that are left, so that a
    number which fills several shares leaves the other ranges to the rest."""
    ends = [-1]
    for n_left in range(bins, 0, -1):
        taken = running[ends[-1]] if ends[-1] >= 0 else 0
        target = taken + (running[-1] - taken) / n_left
        end = int(np.searchsorted(running, target))
        end -= end > 0 and target - running[end - 1] < running[end] - target
        ends.append(min(max(end, ends[-1] + 1), len(running) - n_left))
    return np.array(ends[1:])


def _spelled(number: float) -> str:
    return np.format_float_positional(number, trim="-")
