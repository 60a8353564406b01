"""FSM(k'), the Fast Share Measure algorithm.

Li, Yeh and Chang, "A Fast Algorithm for Mining Share-Frequent Itemsets", APWeb 2005, section 3.
"""

import numpy as np

from basketry.classic.levelwise import Level, run_passes
from basketry.classic.table import entry_values
from basketry.classic.task import DEFAULT, Task, Trace
from basketry.engine.arrays import Flags
from basketry.errors import BasketryError


def fsm(task: Task) -> Trace:
    """Level closure (Definition 3.4): X remains unless CF(X) is below the threshold."""
    rows, query = task.rows, task.query
    allowed = task.allowed_items[rows.items]
    values = entry_values(rows)[allowed]
    if (values <= 0).any() or allowed[rows.offsets[rows.n_baskets] :].any():
        raise BasketryError(
            "fsm needs every value to be above 0, and this data has returns, or zero or negative "
            f"values. Use {DEFAULT}."
        )
    # Lemma 3.2 needs values of at least 1. In this unit they are, whatever the data's own unit.
    unit = int(np.gcd.reduce(values)) or 1
    threshold = -(-(query.min_value or 0) // unit)
    # Definitions 3.1 and 3.2. Nothing longer than `max_size` is wanted, so it bounds ML too.
    allowed_before = np.append(0, np.cumsum(allowed))
    ml = int(np.diff(allowed_before[rows.offsets]).max(initial=0))
    ml = min(ml, query.max_size or ml)
    mv = int(values.max(initial=0)) // unit
    look_ahead = task.options.k_prime or ml - 1

    def remains(level: Level) -> Flags:
        assert level.values is not None
        k = level.k
        levels = max(0, min(ml - k, look_ahead))
        # CF(X) = lmv + (lmv / k) * MV * L, solved for lmv so that it is exact and cannot overflow.
        least_lmv = -(-threshold * k // (k + mv * levels))
        return (level.values // unit >= least_lmv) & (level.counts >= query.min_count)

    # Corollary 3.1 covers every superset. Theorem 3.2 covers only the next k' sizes.
    warning = (
        f"`k_prime` is {look_ahead}, so results may be missing: only {ml - 1} or more is sure to "
        "find them all."
    )
    return Trace(run_passes(task, remains), notes=(warning,) if look_ahead < ml - 1 else ())
