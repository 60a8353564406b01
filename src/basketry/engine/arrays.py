"""What goes into a search and what comes out, as plain arrays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from basketry.engine.native.jit import kernel
from basketry.engine.query import Query, Run

Ids = NDArray[np.int32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


class _Addable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


type Summable = _Addable | np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of item ids: row r is `items[offsets[r]:offsets[r + 1]]`, in any order, none twice.

    The first `n_baskets` rows are baskets, and the rest are return rows. `values` runs beside
    `items` in whole units whose absolute sum fits 63 bits; None means that each entry is worth 1.
    `customers` has a code for each basket, from 0 up and below `n_baskets`. A basket with no
    customer has a code of its own.
    """

    offsets: Ints
    items: Ids
    values: Ints | None
    n_baskets: int
    n_items: int
    customers: Ids | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def item_counts(self) -> Ints:
        """For each item, the baskets that bought it."""
        counts = np.zeros(self.n_items, np.int64)
        _count_ids(frozen(self.items[: self.offsets[self.n_baskets]]), counts)
        return counts

    def search[Outcome](
        self, query: Query, run: Run, task: PartsTask[Outcome]
    ) -> Iterable[Outcome]:
        return task([Part(self)], run)

    def total[Sum: Summable](self, task: Callable[[Rows], Sum]) -> Sum:
        return task(self)

    def chunks(self) -> Iterator[Rows]:
        yield self


@dataclass(frozen=True, eq=False)
class Part:
    """One share of an answer: the itemsets with all of `holds`, none of `avoids` and, unless it
    is None, at least one of `any_of`.

    `rows` must include every row that holds such an itemset. They keep their avoided items,
    which still decide what is closed or maximal.
    """

    rows: Rows
    holds: Sequence[int] = ()
    avoids: Sequence[int] | Ids = ()
    any_of: Sequence[int] | Ids | None = None


type PartsTask[Outcome] = Callable[[Iterable[Part], Run], Iterable[Outcome]]


class Database(Protocol):
    """Rows that can be mined, wherever they are kept. `Rows` is the one in memory."""

    @property
    def n_baskets(self) -> int: ...

    @property
    def n_items(self) -> int: ...

    @property
    def item_counts(self) -> Ints: ...

    def search[Outcome](
        self, query: Query, run: Run, task: PartsTask[Outcome]
    ) -> Iterable[Outcome]:
        """What the task gives for parts whose answers are disjoint, and together the answer to
        the query. Spark pickles the task, and calls it once for each part."""

    def total[Sum: Summable](self, task: Callable[[Rows], Sum]) -> Sum:
        """The sum of the task's outcomes over the chunks, of which there is at least one."""

    def chunks(self) -> Iterator[Rows]:
        """Every row once. All of a customer's baskets are in one chunk."""


@dataclass(frozen=True, eq=False)
class Sets:
    """Itemsets: set s is `items[offsets[s]:offsets[s + 1]]`, in ascending order of id."""

    offsets: Ints
    items: Ids

    @staticmethod
    def of(sets: Sequence[Sequence[int]]) -> Sets:
        items = np.array([item for ids in sets for item in sorted(ids)], np.int32)
        return Sets(offsets_of(np.array([len(ids) for ids in sets], np.int64)), items)

    @staticmethod
    def join(batches: Sequence[Sets]) -> Sets:
        sizes = np.concatenate([batch.sizes for batch in batches])
        return Sets(offsets_of(sizes), np.concatenate([batch.items for batch in batches]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def take(self, positions: Ints) -> Sets:
        offsets = offsets_of(self.sizes[positions])
        items = np.empty(offsets[-1], np.int32)
        _gather(frozen(self.offsets[positions]), frozen(self.items), offsets, items)
        return Sets(offsets, items)


@dataclass(frozen=True, eq=False)
class Found:
    """Itemsets with their counts and, from a search by value, their values in whole units."""

    sets: Sets
    counts: Ints
    values: Ints | None = None

    @staticmethod
    def nothing(*, with_values: bool) -> Found:
        none = np.empty(0, np.int64)
        return Found(Sets.of([]), none, none if with_values else None)

    @staticmethod
    def join(batches: Sequence[Found]) -> Found:
        if len(batches) == 1:
            return batches[0]
        values = [batch.values for batch in batches if batch.values is not None]
        return Found(
            Sets.join([batch.sets for batch in batches]),
            np.concatenate([batch.counts for batch in batches]),
            np.concatenate(values) if values else None,
        )

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, positions: Ints) -> Found:
        values = None if self.values is None else self.values[positions]
        return Found(self.sets.take(positions), self.counts[positions], values)


def offsets_of(sizes: NDArray[np.integer]) -> Ints:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view. Numba compiles a kernel once more for each mix of writable inputs."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def _count_ids(ids: Ids, counts: Ints) -> None:
    for item in ids:
        counts[np.uint32(item)] += 1


@kernel
def _gather(starts: Ints, source: Ids, offsets: Ints, target: Ids) -> None:
    for row in range(len(starts)):
        shift = starts[row] - offsets[row]
        for at in range(offsets[row], offsets[row + 1]):
            target[np.uint64(at)] = source[np.uint64(at + shift)]
