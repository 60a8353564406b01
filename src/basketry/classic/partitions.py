"""Partition-based projection (CLOSET, section 3.3), which needs no FP-tree.

A transaction is in one partition at a time: that of its last item. Once that item is mined, the
transaction moves on to the partition of the item before.
"""

import numpy as np

from basketry.classic.conditional import NONE, Conditional, add_row
from basketry.engine.arrays import Ints
from basketry.engine.native.jit import inlined, routine

# A transaction is a run of numbers: these four, then the ranks of its items.
_NEXT, _SIZE, _COUNT, _KEY, OVERHEAD = range(5)


@routine
def build_partitions(database: Conditional, headers: np.ndarray, runs: Ints, top: int) -> int:
    """Copy ordered rows to `runs`, from `top` on. Return the new top."""
    for index in range(database.whole[0]["rows"]):
        row = database.rows[index]
        size = row["end"] - row["start"]
        runs[top + _SIZE], runs[top + _COUNT], runs[top + _KEY] = size, row["count"], row["key"]
        for at in range(size):
            runs[top + OVERHEAD + at] = database.items[row["start"] + at]
        _place(runs, top, headers)
        top += OVERHEAD + size
    return top


@routine
def pass_on(
    runs: Ints, headers: np.ndarray, rank: int, database: Conditional, project: bool
) -> None:
    """Move a partition's transactions on and, to `project`, make them the conditional database."""
    run = headers[rank]["first"]
    while run != NONE:
        following = runs[run + _NEXT]
        runs[run + _SIZE] -= 1
        if project:
            start, size = database.whole[0]["entries"], runs[run + _SIZE]
            for at in range(size):
                database.items[start + at] = headers[runs[run + OVERHEAD + at]]["item"]
            add_row(database, start + size, runs[run + _COUNT], runs[run + _KEY])
        _place(runs, run, headers)
        run = following


@inlined
def _place(runs: Ints, run: int, headers: np.ndarray) -> None:
    if runs[run + _SIZE]:
        header = headers[runs[run + OVERHEAD + runs[run + _SIZE] - 1]]
        runs[run + _NEXT] = header["first"]
        header["first"] = run
