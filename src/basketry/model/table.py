"""A result as the writers take it: lists stay arrays until a format needs something else."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from arro3.core import Array, list_array, list_flatten, list_offsets

from basketry.engine.arrays import Ints, Sets, offsets_of

# Names are spelled out for this many rows at a time, so that memory stays bounded.
BATCH_ROWS = 1 << 17


@dataclass(frozen=True, eq=False)
class NameLists:
    """A list column that holds each set's names."""

    sets: Sets
    names: pl.Series

    @staticmethod
    def of(column: pl.Series) -> NameLists:
        members = flattened(column)
        offsets = offsets_of(column.list.len().fill_null(0).to_numpy())
        return NameLists(Sets(offsets, np.arange(len(members), dtype=np.int32)), members)

    def __len__(self) -> int:
        return len(self.sets)

    def slice(self, first: int, length: int) -> NameLists:
        offsets = self.sets.offsets[first : first + length + 1]
        items = self.sets.items[offsets[0] : offsets[-1]]
        return NameLists(Sets(offsets - offsets[0], items), self.names)

    def to_series(self) -> pl.Series:
        return name_lists(self.sets, self.names)


Table = dict[str, NameLists | pl.Series]


def height(table: Table) -> int:
    return len(next(iter(table.values())))


def batches(table: Table) -> Iterator[Table]:
    """The rows in order, in at least one batch."""
    for first in range(0, max(height(table), 1), BATCH_ROWS):
        yield {name: column.slice(first, BATCH_ROWS) for name, column in table.items()}


def to_frame(table: Table) -> pl.DataFrame:
    return pl.DataFrame(
        {
            name: column.to_series() if isinstance(column, NameLists) else column
            for name, column in table.items()
        }
    )


def name_lists(sets: Sets, names: pl.Series) -> pl.Series:
    """A list column that holds each set's names."""
    # Polars takes unsigned 32-bit positions as they are, and converts any others.
    return lists(names[pl.Series(sets.items.view(np.uint32))], sets.offsets)


def flattened(column: pl.Series) -> pl.Series:
    """A column's members if it holds lists, and otherwise its cells."""
    if not isinstance(column.dtype, pl.List):
        return column
    return column.explode(empty_as_null=False, keep_nulls=False)


def lists(flat: pl.Series, offsets: Ints) -> pl.Series:
    """Cut a series into a list column, without a copy."""
    flat = flat.cast(pl.String) if flat.dtype == pl.Null else flat.rechunk()
    return pl.Series(list_array(Array.from_numpy(offsets), Array.from_arrow(flat)))


def bytes_of(texts: pl.Series) -> tuple[np.ndarray, Ints]:
    """The UTF-8 of all texts in a row, and the offsets of each one's."""
    if not len(texts):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    listed = Array.from_arrow(texts.cast(pl.Binary).cast(pl.List(pl.UInt8)).rechunk())
    return list_flatten(listed).to_numpy(), list_offsets(listed).to_numpy()
