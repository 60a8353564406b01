"""The papers' own algorithms and their baselines, for study and comparison."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple, NoReturn

import numpy as np
import polars as pl

from basketry.classic.task import DEFAULT, Task, Trace
from basketry.engine.arrays import Database, Found, Rows
from basketry.engine.query import Query, Run
from basketry.engine.ranking.best_first import best_first
from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.support.machine import free_memory


class Outcome(NamedTuple):
    found: Found
    passes: pl.DataFrame | None
    optimisations: pl.DataFrame | None
    notes: tuple[str, ...]


class _Algorithm(NamedTuple):
    verb: str
    module: str
    options: tuple[str, ...] = ()


ALGORITHMS = {
    "fsm": _Algorithm("share", "fsm", ("k_prime",)),
    "zp": _Algorithm("share", "zp"),
    "zsp": _Algorithm("share", "zp"),
    "apriori": _Algorithm("frequent", "apriori"),
    "closet": _Algorithm("closed", "closet", ("without", "projection")),
    "a-close": _Algorithm("closed", "aclose"),
    "charm": _Algorithm("closed", "charm"),
}
_OWNERS = {option: name for name, known in ALGORITHMS.items() for option in known.options}
_WITH_CATEGORIES = "mine items together with their `category`"


def mine(rows: Database, query: Query, run: Run, options: Options) -> Outcome:
    """The answer, best first, for options that have passed `check`."""
    batches = [Found.nothing(with_values=query.by_value)]
    _, trace = _run(rows, query, run, options, batches)
    found = best_first(batches)
    if query.top is not None and query.top < len(found):
        found = found.take(np.arange(query.top))
    return Outcome(found, *trace)


def count(rows: Database, query: Query, run: Run, options: Options) -> int:
    """The number of results that `mine` would give."""
    n_results, _ = _run(rows, query, run, options, None)
    return min(n_results, query.top or n_results)


def check(options: Options) -> None:
    """Refuse what is wrong whatever the data, and so before it is read."""
    algorithm = options.algorithm
    if options.is_classic and algorithm not in ALGORITHMS:
        raise BasketryError(
            f"`algorithm` must be one of {', '.join(ALGORITHMS)} or {DEFAULT}, not {algorithm!r}."
        )
    for option, owner in _OWNERS.items():
        if getattr(options, option) and owner != algorithm:
            raise BasketryError(f"`{option}` needs the `algorithm` that it belongs to, {owner}.")
    if not options.is_classic:
        return
    job = verb = options.verb
    if verb == "rules":
        job = f"rules with `basis` {options.basis}"
        verb = "frequent" if options.basis == "all" else "closed"
        if options.min_share is not None or options.min_value is not None:
            _refuse(algorithm, "find rules by `min_share` or `min_value`")
    if verb != ALGORITHMS[algorithm].verb:
        others = [name for name, other in ALGORITHMS.items() if other.verb == verb]
        choices = f"{', '.join(others)} or auto" if others else "auto"
        raise BasketryError(
            f"{algorithm} is for {ALGORITHMS[algorithm].verb}. For {job}, `algorithm` must be "
            f"{choices}."
        )
    threshold = "`min_share`" if verb == "share" else "`min_support`"
    beyond = {
        f"mine without a threshold, such as {threshold}": not options.has_threshold,
        "honour `closed`": options.closed,
        "honour `losses`": options.losses,
        _WITH_CATEGORIES: options.category and options.level in (None, "both"),
    }
    for what, is_asked in beyond.items():
        if is_asked:
            _refuse(algorithm, what)
    if algorithm == "closet":
        import_module("basketry.classic.closet").switches(options)


def _refuse(algorithm: str, what: str) -> NoReturn:
    raise BasketryError(f"{algorithm} cannot {what}. Use {DEFAULT}.")


def _run(
    rows: Database, query: Query, run: Run, options: Options, batches: list[Found] | None
) -> tuple[int, Trace]:
    algorithm = options.algorithm
    # Baskets that were read earlier bring these without any option.
    if query.parents is not None:
        _refuse(algorithm, _WITH_CATEGORIES)
    if not isinstance(rows, Rows):
        _refuse(algorithm, "mine data that does not fit in `memory`")
    task = Task(options, rows, query, run, options.memory or free_memory(), batches)
    # Imported only now, since each of their kernels adds to every job's start.
    module = import_module(f"basketry.classic.{ALGORITHMS[algorithm].module}")
    function: Callable[[Task], Trace] = getattr(module, algorithm.replace("-", "_"))
    trace = function(task)
    return task.n_results, trace
