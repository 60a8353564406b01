"""How a memory budget is shared among the steps of a job."""

import math
from dataclasses import dataclass

from basketry.support.scratch import too_small

# Python, Polars, the writers, and Numba's compiler on a first run.
_RESERVE = 550 * 10**6
SMALLEST = 700 * 10**6
# What the search takes for each entry and each row, with the rows themselves.
_BYTES_BY_COUNT, _BYTES_BY_VALUE = 48, 110
_BYTES_FOR_A_LINE = 200
# The engine counts entries in 32 bits.
_LARGEST_PARTITION = 1 << 29


@dataclass(frozen=True)
class Budget:
    """`room` is the memory left for data, in bytes. The steps follow one another, and each leaves
    some room for what the allocator has not yet given back."""

    room: int

    @staticmethod
    def of(memory: int) -> Budget:
        if memory < SMALLEST:
            raise too_small(
                f"basketry needs at least {SMALLEST // 10**6}MB, and has {memory:,} bytes"
            )
        return Budget(memory - _RESERVE)

    @property
    def lines(self) -> int:
        """How many lines are grouped at a time."""
        return min(self.room // (3 * _BYTES_FOR_A_LINE), 1 << 20)

    @property
    def most_lines(self) -> int:
        return self.room // _BYTES_FOR_A_LINE

    @property
    def result_bytes(self) -> int:
        """Results gather beside a partition, and sorting them then makes two more copies."""
        return self.room // 4

    @property
    def paired_items(self) -> int:
        """Among how many items every pair can be counted, in two tables of 4-byte cells."""
        return math.isqrt(self.room // 16)

    def capacity(self, *, by_value: bool) -> int:
        """How many entries and rows a partition may have."""
        each = _BYTES_BY_VALUE if by_value else _BYTES_BY_COUNT
        return min(int(0.65 * self.room) // each, _LARGEST_PARTITION)

    def check_itemset(self, size: int, *, by_value: bool) -> None:
        """Rows cut down to one itemset cannot be split, but they need next to no search."""
        if size > 2 * self.capacity(by_value=by_value):
            raise too_small("the baskets of the commonest item do not fit. Raise it or use Spark")
