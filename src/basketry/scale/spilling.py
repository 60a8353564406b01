"""The one reader with its batches in scratch files, for a source that does not fit in memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

import numpy as np

from basketry.engine.arrays import Rows
from basketry.engine.batching import in_groups
from basketry.engine.threads import ahead
from basketry.model.baskets import Baskets
from basketry.options.table import Options
from basketry.reading.codebook import Codebook, Totals
from basketry.reading.rounds import BATCH_LINES, finished, first_round
from basketry.reading.runs import Runs, grouped, joined
from basketry.reading.sources import Opened
from basketry.scale.budget import Budget, too_small
from basketry.scale.disk import Partitioned
from basketry.scale.projection import slices
from basketry.scale.scratch import Shelves, shelves

_STAGED = "staged"
# Each holds its own lot of lines, and the budget has room for no more.
_MOST_THREADS = 2


def read_to_disk(opened: Opened, options: Options, budget: Budget, stack: ExitStack) -> Baskets:
    """Baskets that last until the stack closes. They have no ids or groups, and any order."""
    stored, threads = stack.enter_context(shelves()), min(options.threads, _MOST_THREADS)
    with shelves() as passing:
        size = min(budget.lines // 4 + 1, BATCH_LINES)
        census = first_round(
            opened, options, lambda own: passing.add(_STAGED, own), size, budget.room
        )
        codebook, n_lines = Codebook.of(census, options), census.n_lines
        del census
        runs: Iterable[Runs] = (
            part for own in passing.take(_STAGED) for part in codebook.runs(own)
        )
        chunks: Iterable[list[Runs]] = ([part] for part in runs)
        if opened.tables:
            buckets = _buckets(runs, "basket", n_lines, budget, passing, threads)
            chunks = ahead(lambda bucket: grouped(bucket)[0], buckets, threads)
        if options.customer is not None:
            chunks = _buckets(
                chain.from_iterable(chunks), "customer", n_lines, budget, passing, threads
            )

        def store(baskets: list[Runs]) -> Totals:
            rows, totals, _ = codebook.rows(baskets)
            # A copy leaves the cached counts behind.
            for chunk in slices(replace(rows), budget.lines):
                stored.add(0, chunk)
            return totals

        closing = codebook.close(map(store, chunks))
    if not stored.size:
        # Every database has a chunk.
        stored.add(0, Rows(np.zeros(1, np.int64), np.empty(0, np.int32), None, 0, 0))
    database = Partitioned(
        lambda: map(closing.apply, stored.read(0)),
        closing.context.n_baskets,
        closing.item_counts,
        budget,
    )
    return finished(database, closing, opened, options)


def _buckets(
    parts: Iterable[Runs],
    by: str,
    n_lines: int,
    budget: Budget,
    passing: Shelves,
    threads: int,
    seed: int = 0,
) -> Iterator[list[Runs]]:
    """The runs in lists that fit the budget, each with whole baskets or whole customers."""
    n_buckets = n_lines // budget.lines + 1 + 3 * bool(seed)
    sizes = Counter[int]()
    # The more lines are dealt at once, the fewer and larger are the pieces of a bucket.
    groups = in_groups(parts, budget.lines)
    dealt = ahead(lambda own: list(joined(own).deal(n_buckets, by, seed)), groups, threads)
    for bucket, own in chain.from_iterable(dealt):
        passing.add((by, seed, bucket), own)
        sizes[bucket] += len(own)
    for bucket, size in sorted(sizes.items()):
        key = by, seed, bucket
        if size <= budget.most_lines:
            yield [joined(list(passing.take(key)))]
        elif _is_one(passing.read(key), by):
            raise too_small(f"one {by} has {size:,} lines. Does `{by}` name the right column?")
        else:
            yield from _buckets(passing.take(key), by, size, budget, passing, threads, seed + 1)


def _is_one(parts: Iterable[Runs], by: str) -> bool:
    """Whether no dealing could set these runs apart."""
    keys = set()
    for part in parts:
        own = part.keys(by)
        keys |= {own.min(), own.max()}
    return len(keys) == 1
