"""The engine's entry points: all results in order, in unsorted batches, or only their number."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from basketry.engine.arrays import Database, Found
from basketry.engine.query import Query, Run
from basketry.engine.ranking.best_first import best_first
from basketry.engine.ranking.top import Best, first_floor, next_floor
from basketry.engine.refine import (
    confirmed_generators,
    constrained,
    widened,
    without_own_categories,
)
from basketry.engine.root import root_of
from basketry.engine.walk_driver import Floor
from basketry.engine.work_sharing import Crew
from basketry.errors import TooManyResults

# Once this many items are stored, a count checks that the answer is within `max_results`.
_ITEMS_ON_TRUST = 1 << 26


def mine(database: Database, query: Query, run: Run) -> Found:
    """The whole answer, best first."""
    if query.top is not None:
        return _top(database, query, run)
    batches, n_items = [], 0
    for batch in stream(database, query, run):
        batches.append(batch)
        if n_items <= _ITEMS_ON_TRUST < (n_items := n_items + len(batch.sets.items)):
            _check_size(database, query, run)
    return best_first(batches, losses=query.losses, threads=run.threads)


def stream(database: Database, query: Query, run: Run) -> Iterator[Found]:
    """The answer in batches, in no order. There is at least one."""
    if query.top is not None:
        yield _top(database, query, run)
        return
    n_found = 0
    with closing(_answers(database, query, run)) as batches:
        for batch in batches:
            n_found += len(batch)
            if n_found > run.max_results:
                raise TooManyResults.past(run.max_results)
            yield batch
    if not n_found:
        yield Found.nothing(with_values=query.by_value)


def count(database: Database, query: Query, run: Run) -> int:
    """The number of results."""
    if query.top is not None:
        return len(_top(database, query, replace(run, max_results=query.top)))
    return sum(_counts(database, query, run))


def candidates(database: Database, query: Query, run: Run) -> Iterator[Found]:
    """Batches for a query without `top`. Those of generators still need `confirmed_generators`."""
    floor = Floor(query.min_value or query.min_count)
    return _batches(database, query, run, lambda: floor)


def _check_size(database: Database, query: Query, run: Run) -> None:
    n_found = 0
    for more in _counts(database, query, run):
        if (n_found := n_found + more) > run.max_results:
            raise TooManyResults.past(run.max_results)


def _counts(database: Database, query: Query, run: Run) -> Iterator[int]:
    if query.kind == "generators" or query.parents is not None:
        return map(len, _answers(database, query, run))
    floor = Floor(query.min_value or query.min_count)
    return _walk(database, query, run, lambda: floor, storing=False)


def _answers(database: Database, query: Query, run: Run) -> Any:
    if query.kind != "generators":
        yield from candidates(database, query, run)
        return
    pool, n_candidates = [Found.nothing(with_values=False)], 0
    for batch in candidates(database, query, run):
        pool.append(batch)
        if (n_candidates := n_candidates + len(batch)) > _most_candidates(run):
            raise TooManyResults.past(run.max_results)
    yield constrained(confirmed_generators(Found.join(pool), database.n_baskets), query)


def _most_candidates(run: Run) -> int:
    return 5 * max(run.max_results, Run.max_results)


def _top(database: Database, query: Query, run: Run) -> Found:
    """Try lower and lower floors. Each search raises its own as soon as it has enough results."""
    assert query.top is not None
    if run.allowance is not None:
        # With several threads, the work depends on when each hears of a higher floor.
        run = replace(run, threads=1)
    if query.top > run.max_results:
        query = replace(query, top=run.max_results + 1)
    floor = first_floor(database, query)
    while True:
        best = _best_above(floor, database, query, run)
        if len(best) > run.max_results:
            raise TooManyResults.past(run.max_results)
        if len(best) == query.top or floor == (query.min_value or query.min_count):
            return best
        floor = next_floor(query, floor, len(best))


def _best_above(floor: int, database: Database, query: Query, run: Run) -> Found:
    best = Best(query, floor, database.n_baskets)
    if not query.by_value and query.kind != "maximal":
        query = replace(query, min_count=floor)
    for batch in _batches(database, query, run, lambda: best.floor):
        best.add(batch)
    return best.settle()


def _batches(
    database: Database, query: Query, run: Run, floor: Callable[[], Floor]
) -> Iterator[Found]:
    for batch in _walk(database, widened(query), run, floor, storing=True):
        yield without_own_categories(batch, query, database, run) if query.parents else batch


def _walk(
    database: Database, query: Query, run: Run, floor: Callable[[], Floor], *, storing: bool
) -> Iterator[Any]:
    n_found = 0
    for part in database.parts(query):
        run.check(len(part.rows.items))
        root = root_of(part, query)
        if root is None:
            continue
        crew = Crew(root, query, run, floor)
        with closing(crew.harvest(storing=storing)) as harvest:
            for taken in harvest:
                if taken is not None:
                    n_found += len(taken) if storing else taken
                    yield taken
                if run.progress:
                    run.progress(crew.fraction_done, n_found)
