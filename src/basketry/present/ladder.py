"""How many results each threshold gives, for as many thresholds as the time allows."""

import time
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from numba.core.event import install_timer

from basketry.engine import search
from basketry.engine.measure import item_totals
from basketry.engine.query import Query, Run
from basketry.errors import OutOfTime
from basketry.mining.query import query_of
from basketry.model.baskets import Baskets
from basketry.options.parsing import parse

_PERCENTAGES = (
    *("90", "80", "70", "60", "50", "40", "30", "20", "10", "5", "2", "1", "0.8", "0.7", "0.5"),
    *("0.2", "0.1", "0.05", "0.02", "0.01", "0.005", "0.002", "0.001"),
)
# Real invoices go from a hundred bundles to countless ones just under 1% of the total.
_FOR_SHARE_ONLY = ("0.8", "0.7")
_ENOUGH_RESULTS = 1_000_000


class Rung(NamedTuple):
    """The command `verb` with these `options` gives `results`, or None if time ran out."""

    verb: str
    options: Mapping[str, Any]
    results: int | None


def climb(baskets: Baskets, verb: str, seconds: float, run: Run, **fixed: Any) -> list[Rung]:
    """Lower the threshold until the time is up, the results pass a million or it can go no lower.

    Thresholds that give nothing are left out. `fixed` are options that every rung has.
    """
    rungs, last_query = [], None
    deadline = time.monotonic() + seconds
    for threshold in _thresholds(baskets, verb):
        options = threshold | fixed
        query = query_of(parse(verb, options), baskets.context)
        if query == last_query:
            continue
        last_query = query
        results, deadline = _count(baskets, query, run, deadline)
        if results != 0:
            rungs.append(Rung(verb, options, results))
        if results is None or results > _ENOUGH_RESULTS:
            break
    return rungs


def _thresholds(baskets: Baskets, verb: str) -> list[dict[str, Any]]:
    context = baskets.context
    if verb != "share":
        return [{"min_support": f"{step}%"} for step in _PERCENTAGES if step not in _FOR_SHARE_ONLY]
    if context.total > 0:
        return [{"min_share": f"{step}%"} for step in _PERCENTAGES]
    # A share needs a positive total, so take the same parts of what the items gain.
    gains = Fraction(context.amount(item_totals(baskets.rows).clip(min=0).sum()))
    parts = (float(f"{float(gains * Fraction(step) / 100):.2g}") for step in _PERCENTAGES)
    return [{"min_value": int(part) if part.is_integer() else part} for part in parts if part]


def _count(baskets: Baskets, query: Query, run: Run, deadline: float) -> tuple[int | None, float]:
    """The number of results, and the deadline moved on by any time spent compiling."""
    while time.monotonic() < deadline:
        compiling: list[float] = []
        with install_timer("numba:compile", compiling.append):
            try:
                results = search.count(baskets.rows, query, replace(run, deadline=deadline))
            except OutOfTime:
                results = None
        deadline += sum(compiling)
        if results is not None or not compiling:
            return results, deadline
    return None, deadline
