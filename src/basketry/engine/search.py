"""The engine's entry points: all results in order, in unsorted batches, or only their number.

Each sends a task to the parts of a `Database`. On Spark a task runs on another machine, so it holds
no database, and keeps to the limits by itself.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from basketry.engine.arrays import Database, Found, Part
from basketry.engine.limits import Amount, check_results, held, limited
from basketry.engine.query import Query, Run
from basketry.engine.ranking.best_first import best_first
from basketry.engine.ranking.top import Best, first_floor, next_floor
from basketry.engine.refine import confirmed_generators, constrained, widened
from basketry.engine.root import root_of
from basketry.engine.stripping import as_listed
from basketry.engine.walk_driver import WARMING, Floor, Harvest
from basketry.engine.work_sharing import SharedWalk

# Once so many bytes are found, a count checks that the whole answer is within the limits.
_BYTES_ON_TRUST = 1 << 28


def mine(database: Database, query: Query, run: Run) -> Found:
    """The whole answer, best first."""
    if query.top is not None:
        return _top(database, query, run)
    batches = list(held(_checked_early(database, query, run, is_kept=True), run))
    return best_first(batches, losses=query.losses, threads=run.threads)


def stream(database: Database, query: Query, run: Run) -> Iterator[Found]:
    """The answer in batches, in no order. There is at least one."""
    if query.top is not None:
        yield _top(database, query, run)
    else:
        yield from _checked_early(database, query, run, is_kept=False)


def count(database: Database, query: Query, run: Run) -> int:
    """The number of results."""
    if query.top is not None:
        return len(_top(database, query, replace(run, max_results=query.top)))
    if query.kind == "generators":
        return len(_generators(database, query, run))
    return sum(database.search(widened(query), run, partial(count_in, query=query)))


def candidates_in(parts: Iterable[Part], run: Run, *, query: Query) -> Iterator[Found]:
    """Batches for a query without `top`. Those of generators still need `confirmed_generators`."""
    batches = _batches(parts, query, run, partial(Floor, query.least_score))
    return limited(batches, run, are_candidates=query.kind == "generators")


def count_in(parts: Iterable[Part], run: Run, *, query: Query) -> Iterator[int]:
    """Numbers that add up to that of the results, for any kind but generators."""
    return (amount.n_results for amount in _amounts(parts, query, run))


def _checked_early(database: Database, query: Query, run: Run, *, is_kept: bool) -> Iterator[Found]:
    """Counting is far quicker than storing, so it refuses a huge answer far sooner."""
    if query.kind == "generators":
        yield from limited([_generators(database, query, run)], run, are_candidates=False)
        return
    batches = database.search(widened(query), run, partial(candidates_in, query=query))
    total, is_checked = Amount(), False
    for batch in batches:
        total += Amount.of(batch)
        check_results(total, run)
        if total.n_bytes > _BYTES_ON_TRUST and not is_checked and (is_kept or total.has_long_sets):
            is_checked = True
            list(database.search(widened(query), run, partial(_check_amount, query=query)))
        yield batch
    if not total.n_results:
        yield Found.nothing(with_values=query.by_value)


def _check_amount(parts: Iterable[Part], run: Run, *, query: Query) -> Iterator[Amount]:
    total = Amount()
    for amount in _amounts(parts, query, run):
        check_results(total := total + amount, run)
    yield total


def _generators(database: Database, query: Query, run: Run) -> Found:
    batches = database.search(widened(query), run, partial(candidates_in, query=query))
    batches = held(limited(batches, run, are_candidates=True), run)
    pool = Found.join([Found.nothing(with_values=False), *batches])
    return constrained(confirmed_generators(pool, database.n_baskets), query)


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
        check_results(Amount.of(best), run)
        if len(best) == query.top or floor == query.least_score:
            return best
        floor = next_floor(query, floor, len(best))


def _best_above(floor: int, database: Database, query: Query, run: Run) -> Found:
    if not query.by_value and query.kind != "maximal":
        query = replace(query, min_count=floor)
    new_best = partial(Best, query, floor, database.n_baskets)

    def best_in(parts: Iterable[Part], run: Run) -> Iterator[Found]:
        own = new_best()
        for batch in _batches(parts, query, run, lambda: own.floor):
            own.add(batch)
            check_results(own.amount, run, are_candidates=True)
        yield own.contenders()

    best = new_best()
    for contenders in database.search(widened(query), run, best_in):
        best.add(contenders)
    return best.settle()


def _amounts(parts: Iterable[Part], query: Query, run: Run) -> Iterator[Amount]:
    floor = partial(Floor, query.least_score)
    is_selective = query.by_value or query.min_size > 1 or query.max_size or query.containing
    # What a closed set lists is known only once its categories are stripped.
    if query.strips_categories and is_selective:
        return map(Amount.of, _batches(parts, query, run, floor))
    walks = _walks(parts, query, run, floor, storing=False)
    return (harvest.amount for _, walk in walks for harvest in walk)


def _batches(
    parts: Iterable[Part], query: Query, run: Run, floor: Callable[[], Floor]
) -> Iterator[Found]:
    for part, walk in _walks(parts, widened(query), run, floor, storing=True):
        batches = (harvest.found for harvest in walk if harvest.found is not None)
        yield from as_listed(batches, part.rows, query, run) if query.strips_categories else batches


def _walks(
    parts: Iterable[Part], query: Query, run: Run, floor: Callable[[], Floor], *, storing: bool
) -> Iterator[tuple[Part, Iterator[Harvest]]]:
    """Each part, with what its walk comes upon."""
    n_found = 0

    def reported(walk: SharedWalk, harvests: Iterator[Harvest]) -> Iterator[Harvest]:
        nonlocal n_found
        for harvest in harvests:
            n_found += harvest.amount.n_results
            yield harvest
            if run.progress:
                run.progress(walk.fraction_done, n_found)

    for part in parts:
        run.check(n_entries := len(part.rows.items))
        # The work must not depend on what happens to be compiled.
        with_masks = run.allowance is not None or WARMING.wants_masks(query, n_entries)
        if (root := root_of(part, query, run.threads, with_masks=with_masks)) is not None:
            walk = SharedWalk(root, query, run, floor)
            with closing(walk.harvest(storing=storing)) as harvests:
                yield part, reported(walk, harvests)
