"""A job's itemsets: all of them in order, in unsorted batches, or only their number."""

from collections.abc import Iterator
from dataclasses import replace

from basketry import classic
from basketry.engine import search
from basketry.engine.arrays import Database, Found
from basketry.engine.batching import in_groups
from basketry.engine.query import Query, Run
from basketry.engine.ranking.best_first import best_first
from basketry.errors import BasketryError
from basketry.mining.job import Job
from basketry.model.itemsets import Itemsets
from basketry.scale.budget import Budget

# Fewer rows are not worth a writer's time.
_LEAST_BATCH = 1 << 16


def mine_itemsets(job: Job) -> Itemsets:
    arguments = _search(job)
    if not job.options.is_classic:
        return _result(_mine(job, *arguments), job)
    outcome = classic.mine(job.options.algorithm, *arguments, job.classic_options)
    result = _result(outcome.found, job, *outcome.notes)
    return replace(result, passes=outcome.passes, optimisations=outcome.optimisations)


def count_itemsets(job: Job) -> int:
    if job.options.is_classic:
        return classic.count(job.options.algorithm, *_search(job), job.classic_options)
    return search.count(*_search(job))


def stream_itemsets(job: Job) -> Iterator[Itemsets]:
    """There is at least one batch."""
    if job.options.is_classic:
        yield mine_itemsets(job)
        return
    for group in in_groups(search.stream(*_search(job)), _LEAST_BATCH):
        yield replace(_result(Found.join(group), job), intact=False)


def _search(job: Job) -> tuple[Database, Query, Run]:
    query = job.query
    for name in "k_prime", "without", "projection":
        if name in job.options.given and not job.options.is_classic:
            raise BasketryError(f"`{name}` needs the `algorithm` that it belongs to.")
    # Generators wait for their subsets, even where they are only counted.
    is_storing = query.kind == "generators" and query.top is None
    return job.baskets.rows, query, job.storing_run if is_storing else job.run


def _mine(job: Job, database: Database, query: Query, run: Run) -> Found:
    if job.options.memory is None:
        return search.mine(database, query, run)
    batches = Budget.of(job.options.memory).hold(search.stream(database, query, run))
    return best_first(list(batches), losses=query.losses, threads=run.threads)


def _result(found: Found, job: Job, *notes: str) -> Itemsets:
    return Itemsets(found, job.origin(*notes)).with_measures(
        job.baskets.rows,
        job.run,
        item_values=job.options.item_values,
        basket_value=job.options.basket_value,
    )
