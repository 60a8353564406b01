"""Whether a source is read into memory or onto the disk."""

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from basketry.engine.arrays import Rows
from basketry.model.baskets import Baskets
from basketry.options.parsing import reading_given
from basketry.options.table import Options
from basketry.reading import read_baskets
from basketry.reading.files import named_files, resolved
from basketry.reading.sources import Source as AnySource
from basketry.scale.budget import SMALLEST, Budget, too_small
from basketry.support.machine import free_memory

# So few fit any budget.
_FEW_ENTRIES, _FEW_BYTES = 10**5, 10**6
# Even a well-compressed file takes no more than this many times its size to read.
_MOST_GROWTH = 300
_PART_OF_FREE_MEMORY = 0.8


def read_within(source: AnySource, options: Options, stack: ExitStack) -> Baskets:
    """Baskets that can be read and mined within the budget, or else within the free memory.

    Those on the disk last until the stack closes.
    """
    budget = None if options.memory is None else Budget.of(options.memory)
    files = None if isinstance(source, Baskets) else named_files(source)
    if budget is not None or (files and _may_not_fit(files)):
        baskets = _read(source, files, options, budget, stack)
    else:
        baskets = read_baskets(source, options)
    rows = baskets.rows
    if not isinstance(rows, Rows) or (budget is None and len(rows.items) < _FEW_ENTRIES):
        return baskets
    budget = budget or free_budget()
    if len(rows) + len(rows.items) <= budget.capacity(by_value=True):
        return baskets
    from basketry.scale.disk import Partitioned

    return replace(baskets, rows=Partitioned.of(rows, budget))


def free_budget() -> Budget:
    return Budget.of(max(int(_PART_OF_FREE_MEMORY * free_memory()), SMALLEST))


def _read(
    source: Any,
    files: list[Any] | None,
    options: Options,
    given: Budget | None,
    stack: ExitStack,
) -> Baskets:
    from basketry.scale.batches import batched_files, batched_frame
    from basketry.scale.pieces import Source

    budget = given or free_budget()
    paths = tuple(path for file in files or () if (path := resolved(file)))
    if files is None:
        batched = batched_frame(source, options, budget)
    else:
        sources = [Source.of(file, stack) for file in files]
        batched, source = batched_files(sources, options, budget), [s.whole for s in sources]
    if batched.size > budget.room and batched.batches is not None:
        from basketry.scale.disk import read_to_disk

        baskets = read_to_disk(batched.batches, options, budget, stack)
        return replace(baskets, paths=paths, options=reading_given(options))
    if batched.size > budget.room and given is not None:
        raise too_small(
            "this input can only be read in one piece. Give it as CSV files or as Parquet files, "
            "with `where` only on order lines"
        )
    baskets = read_baskets(source, options)
    return baskets if files is None else replace(baskets, paths=paths)


def _may_not_fit(files: list[Any]) -> bool:
    size = sum(os.path.getsize(path) for file in files if (path := resolved(file)))
    return size > _FEW_BYTES and _MOST_GROWTH * size > free_budget().room
