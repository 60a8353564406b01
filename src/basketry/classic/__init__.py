"""The papers' own algorithms and their baselines, for study and comparison."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from basketry.classic.task import DEFAULT, Task, Trace
from basketry.engine.arrays import Database, Found, Rows
from basketry.engine.query import Query, Run
from basketry.engine.ranking.best_first import best_first
from basketry.errors import BasketryError
from basketry.support.exact import whole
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
_THRESHOLDS = ("min_support", "min_count", "min_share", "min_value")


def mine(
    algorithm: str, rows: Database, query: Query, run: Run, options: Mapping[str, Any]
) -> Outcome:
    """The answer, best first. `options` are the user's, with `memory` in bytes."""
    batches = [Found.nothing(with_values=query.by_value)]
    _, trace = _run(algorithm, rows, query, run, options, batches)
    found = best_first(batches)
    if query.top is not None and query.top < len(found):
        found = found.take(np.arange(query.top))
    return Outcome(found, *trace)


def count(
    algorithm: str, rows: Database, query: Query, run: Run, options: Mapping[str, Any]
) -> int:
    """The number of results that `mine` would give."""
    n_results, _ = _run(algorithm, rows, query, run, options, None)
    return min(n_results, query.top or n_results)


def check(algorithm: str, verb: str, options: Mapping[str, Any]) -> None:
    """Refuse what is wrong whatever the data. `verb` is a command's name."""
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise BasketryError(
            f"`algorithm` must be one of {', '.join(ALGORITHMS)} or {DEFAULT}, not {algorithm!r}."
        )
    known = ALGORITHMS[algorithm]
    if verb != known.verb:
        others = [name for name, other in ALGORITHMS.items() if other.verb == verb]
        choices = f"{', '.join(others)} or {DEFAULT}" if others else DEFAULT
        raise BasketryError(f"{algorithm} is for {known.verb}. For {verb}, use {choices}.")
    for option, owner in _OWNERS.items():
        if options.get(option) not in (None, (), []) and owner != algorithm:
            raise BasketryError(
                f"`{option}` belongs to {owner}: neither {algorithm} nor {DEFAULT}, takes it."
            )


def _run(
    algorithm: str,
    rows: Database,
    query: Query,
    run: Run,
    options: Mapping[str, Any],
    batches: list[Found] | None,
) -> tuple[int, Trace]:
    check(algorithm, "share" if query.by_value else query.kind, options)
    unbounded = query.min_count == 1 and (query.min_value or 1) == 1
    unbounded &= all(options.get(name) is None for name in _THRESHOLDS)
    beyond = {
        "mine without a threshold": unbounded and query.top is not None,
        "honour `closed`": query.by_value and query.kind == "closed",
        "honour `losses`": query.losses,
        "mine items together with their `category`": query.parents is not None,
        "mine data that does not fit in `memory`": not isinstance(rows, Rows),
    }
    for what, asked in beyond.items():
        if asked:
            raise BasketryError(f"{algorithm} cannot {what}. Use {DEFAULT}.")
    assert isinstance(rows, Rows)
    memory = free_memory() if options.get("memory") is None else whole(options["memory"], "memory")
    task, known = Task(algorithm, rows, query, run, memory, batches), ALGORITHMS[algorithm]
    module = import_module(f"basketry.classic.{known.module}")
    function: Callable[..., Trace] = getattr(module, algorithm.replace("-", "_"))
    own = {name: options[name] for name in known.options if options.get(name) is not None}
    trace = function(task, **own)
    return task.n_results, trace
