"""Whether a source is read into memory or onto the disk."""

from contextlib import ExitStack
from dataclasses import replace

from basketry.engine.arrays import Rows
from basketry.model.baskets import Baskets
from basketry.options.table import Options
from basketry.reading import read_baskets
from basketry.reading.rounds import read_into_memory
from basketry.reading.sources import Source, open_source
from basketry.scale.budget import SMALLEST, Budget
from basketry.scale.disk import Partitioned
from basketry.scale.spilling import read_to_disk
from basketry.support.machine import free_memory, release_memory

_PART_OF_FREE_MEMORY = 0.8
_LARGE = 500 * 10**6


def read_within(source: Source, options: Options, stack: ExitStack) -> Baskets:
    """Baskets that can be read and mined within the budget, or else within the free memory.

    Those on the disk last until the stack closes.
    """
    budget = free_budget() if options.memory is None else Budget.of(options.memory)
    if isinstance(source, Baskets):
        baskets = read_baskets(source, options)
    elif (opened := open_source(source, options, budget.room)).size > budget.room:
        return read_to_disk(opened, options, budget, stack)
    else:
        baskets = read_into_memory(opened, options)
        if opened.size > _LARGE:
            release_memory()
    rows = baskets.rows
    if isinstance(rows, Rows) and len(rows) + len(rows.items) > budget.capacity(by_value=True):
        return replace(baskets, rows=Partitioned.of(rows, budget))
    return baskets


def free_budget() -> Budget:
    return Budget.of(max(int(_PART_OF_FREE_MEMORY * free_memory()), SMALLEST))
