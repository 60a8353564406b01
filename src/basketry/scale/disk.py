"""The disk runner: rows in a scratch file, mined one partition at a time."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from operator import add
from typing import Any

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints, Outcome, Part, PartsTask, Rows, Sum
from basketry.engine.query import Query, Run
from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.options.table import Options
from basketry.reading.assembly import Draft
from basketry.reading.lines import OrderLines
from basketry.reading.numbers import decimal_mark
from basketry.scale.batches import Batch, LineBatch, gathered
from basketry.scale.budget import Budget, too_small
from basketry.scale.normalising import (
    Census,
    Codebook,
    Totals,
    deal,
    number_texts,
    stage_baskets,
    stage_lines,
)
from basketry.scale.partitions import Partition, Tally, plan
from basketry.scale.projection import (
    AT_ONCE,
    joined,
    pair_counts,
    project,
    purchases,
    slices,
    tallies,
)
from basketry.scale.scratch import Shelves, shelves

# Partitions are written to the disk where that spares many passes over the rows, unless together
# they are many copies of the rows, as with long baskets. Otherwise each has a pass of its own.
_WORTH_WRITING, _MOST_COPIES = 2, 8
_BUCKETS = 64
_WHOLE_BASKETS = -1


@dataclass(frozen=True, eq=False)
class Partitioned:
    """A `Database` whose parts fit a budget. `chunks` starts anew at each call, and
    `whole` has the same rows where they are in memory."""

    chunks: Callable[[], Iterator[Rows]]
    n_baskets: int
    item_counts: Ints
    budget: Budget
    whole: Rows | None = None

    @staticmethod
    def of(rows: Rows, budget: Budget) -> "Partitioned":
        chunks = partial(slices, rows, budget.lines)
        return Partitioned(chunks, rows.n_baskets, rows.item_counts, budget, rows)

    @property
    def n_items(self) -> int:
        return len(self.item_counts)

    def partitions(self, query: Query) -> list[Partition]:
        capacity = self.budget.capacity(by_value=query.by_value)

        def pair(partition: Partition, items: Ids) -> np.ndarray | None:
            fits = len(items) <= self.budget.paired_items
            return pair_counts(self._rows(query), partition, items) if fits else None

        def tally(turn: Sequence[Partition]) -> list[Tally]:
            return tallies(self._rows(query), turn)

        found = plan(query, self.item_counts, tally, capacity, pair=pair)
        for partition in found:
            self.budget.check_itemset(partition.size or 0, by_value=query.by_value)
        return found

    def search(self, query: Query, run: Run, task: PartsTask[Outcome]) -> Iterable[Outcome]:
        return task(self.parts(query), run)

    def total(self, task: Callable[[Rows], Sum]) -> Sum:
        return reduce(add, map(task, self.chunks()))

    def parts(self, query: Query) -> Iterator[Part]:
        capacity = self.budget.capacity(by_value=query.by_value)
        if self.whole is not None and len(self.whole) + len(self.whole.items) <= capacity:
            yield Part(self.whole)
            return
        partitions = self.partitions(query) if self.n_baskets else []
        copies = sum(own.size or 0 for own in partitions) / max(1, self.item_counts.sum())
        if copies > _MOST_COPIES or len(partitions) <= _WORTH_WRITING * max(1, copies):
            for partition in partitions:
                shares = (own for rows in self._rows(query) for own in project(rows, [partition]))
                yield partition.part(joined(list(shares)))
            return
        for first in range(0, len(partitions), AT_ONCE):
            turn = partitions[first : first + AT_ONCE]
            with shelves() as projected:
                for rows in self._rows(query):
                    for number, share in enumerate(project(rows, turn)):
                        projected.add(number, share)
                for number, partition in enumerate(turn):
                    yield partition.part(joined(list(projected.read(number))))

    def _rows(self, query: Query) -> Iterator[Rows]:
        return self.chunks() if query.by_value else map(purchases, self.chunks())


def read_to_disk(
    batches: Callable[[], Iterator[Batch]], options: Options, budget: Budget, stack: ExitStack
) -> Baskets:
    """Baskets that last until the stack closes. They have no ids, and any order."""
    stored = stack.enter_context(shelves())
    with shelves() as staged:
        census, source, sizes = _stage(batches, staged)
        codebook = Codebook.of(census, source, options)
        groups = _groups(staged, sizes, budget)
        drafts = chain(staged.read(_WHOLE_BASKETS), map(codebook.grouped, groups))

        def store(draft: Draft) -> Totals:
            rows, totals = codebook.rows(draft)
            for chunk in slices(rows, budget.lines):
                stored.add(0, chunk)
            return totals

        with closing(groups):
            totals, final, context, notes = codebook.close(map(store, drafts))

    def chunks() -> Iterator[Rows]:
        return map(final.apply, stored.read(0))

    counts = totals.item_counts[totals.used]
    if final.catalog.parents is not None:
        counts = sum((rows.item_counts for rows in chunks()), 0 * final.catalog.parents.astype(int))
    return Baskets(
        Partitioned(chunks, totals.n_baskets, counts, budget), context, None, tuple(notes)
    )


def _stage(
    batches: Callable[[], Iterator[Batch]], staged: Shelves
) -> tuple[Census, OrderLines | None, Counter[int]]:
    """The first round. It gives the number of lines in each bucket too."""
    total, source, sizes, mark = None, None, Counter[int](), None
    for batch in batches():
        if isinstance(batch, LineBatch):
            if mark is None and len(_marked(batch)):
                with closing(batches()) as every:  # type: ignore[type-var]
                    mark = _common_mark(batch.source, chain([batch], every))
            census, lines = stage_lines(batch, mark or ".")
            sizes += _shelve(lines, staged, seed=0)
            source = source or batch.source
        else:
            census, draft = stage_baskets(batch)
            staged.add(_WHOLE_BASKETS, draft)
        total = census if total is None else total + census
    assert total is not None
    return total, source, sizes


def _marked(batch: Any) -> pl.Series:
    """The numbers that have a point or a comma."""
    texts = pl.concat([pl.Series(dtype=pl.String), *number_texts(batch).values()])
    return texts.filter(texts.str.contains("[.,]"))


def _common_mark(source: OrderLines, batches: Iterable[Batch]) -> str:
    """The mark of the first batch that shows it. Another mark later on is a fault anyway."""
    doubtful = pl.Series(dtype=pl.String)
    for texts in filter(len, map(_marked, batches)):
        try:
            return decimal_mark([texts], given=source.options.decimal, assumed=None)
        except BasketryError:
            texts = pl.concat([doubtful, texts])
            doubtful = texts.filter(texts.str.extract("([.,])").is_first_distinct())
    return source.decimal_mark([doubtful])


def _shelve(lines: pl.DataFrame, buckets: Shelves, seed: int) -> Counter[int]:
    sizes = Counter[int]()
    for bucket, own in deal(lines, _BUCKETS, seed):
        buckets.add(bucket, own)
        sizes[bucket] = len(own)
    return sizes


def _groups(
    buckets: Shelves, sizes: Counter[int], budget: Budget, seed: int = 0
) -> Generator[list[pl.DataFrame], None, None]:
    """Lists of frames that hold whole baskets. A bucket that is too large is dealt again."""
    frames: list[pl.DataFrame] = []
    for bucket, size in sorted(sizes.items()):
        if frames and sum(map(len, frames)) + size > budget.lines:
            yield frames
            frames = []
        if size <= budget.most_lines:
            frames += buckets.read(bucket)
            continue
        if seed and len(sizes) == 1:
            raise too_small(f"one basket has {size:,} lines. Does `basket` name the right column?")
        with shelves() as smaller:
            own_sizes = Counter[int]()
            for lines in gathered(buckets.read(bucket), budget.lines):
                own_sizes += _shelve(lines, smaller, seed + 1)
            yield from _groups(smaller, own_sizes, budget, seed + 1)
    if frames:
        yield frames
