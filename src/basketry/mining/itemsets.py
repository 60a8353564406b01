"""A job's itemsets: all of them in order, in unsorted batches, or only their number."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from basketry import classic
from basketry.association.derive import roomy
from basketry.engine import search
from basketry.engine.arrays import Found, Ints, Rows
from basketry.engine.batching import in_groups
from basketry.engine.measure import measure, segment_sums
from basketry.engine.query import Query
from basketry.errors import BasketryError, TooManyResults
from basketry.mining.job import Job
from basketry.mining.measuring import chance_of
from basketry.mining.selecting import BATCH_ROWS, ITEMSETS_WITHOUT_THRESHOLD, Selection, limited
from basketry.model.itemsets import Itemsets

# Fewer rows are not worth a writer's time.
_LEAST_BATCH = 1 << 15
_FIRST_CANDIDATES, _GROWTH = 256, 8


def mine_itemsets(job: Job) -> Itemsets:
    miner = _Miner(job)
    return miner.selection.noted(miner.finished(miner.best()))


def count_itemsets(job: Job) -> int:
    miner, options = _Miner(job), job.options
    if miner.is_filtered:
        return len(miner.best()) if options.top else sum(map(len, miner.batches()))
    if options.is_classic:
        return classic.count(job.baskets.rows, job.query, job.run, job.options)
    return search.count(job.baskets.rows, job.query, job.run)


def stream_itemsets(job: Job) -> Iterator[Itemsets]:
    """There is at least one batch."""
    if job.options.is_classic or job.options.top:
        yield mine_itemsets(job)
        return
    miner = _Miner(job)
    for batch in limited(miner.batches(), job.run, are_held=False):
        yield replace(miner.finished(batch), intact=False)


def is_piecewise(job: Job) -> bool:
    """Whether `finished` can take any part of the answer to the job's query by itself."""
    options = job.options
    return not (options.top or options.losses or options.correction in ("holm", "fdr"))


def finished(found: Found, job: Job) -> Itemsets:
    """A part of the answer to a piecewise job's query, selected and with all its columns."""
    miner = _Miner(job)
    return miner.finished(miner.kept(found))


class _Miner:
    """One call's searches, and what is selected from them."""

    def __init__(self, job: Job) -> None:
        self._job, self._rows, options, query = job, job.baskets.rows, job.options, job.query
        chance, by = chance_of(job), options.by or ("value" if query.by_value else "count")
        self._origin = replace(job.origin(), baseline=chance.baseline)
        self._queries = _loss_queries(job) if query.losses else None
        self.selection = selection = Selection(options, job.baskets.context, chance, by)
        if (selection.ranks or selection.is_stepwise) and not options.has_threshold:
            asked = f"`by` {by}" if selection.ranks else "`correction`"
            raise BasketryError(
                f"{asked} must look at every itemset. Give `min_support` or `min_count`."
            )
        self.is_filtered = bool(selection.filters or self._queries)
        tests = (self._itemsets(found) for found in self._candidates())
        self.selection = selection.corrected(tests, of_rules=False)

    def best(self) -> Itemsets:
        job, selection = self._job, self.selection
        if not (self.is_filtered or selection.ranks):
            return self._mined(job.query)

        if job.query.top and not (selection.ranks or job.options.is_classic):
            batches = map(self._leading, self._queries or [job.query])
            return replace(selection.best(batches, job.run), intact=True)
        return replace(selection.best(self.batches(), job.run), intact=True)

    def batches(self) -> Iterator[Itemsets]:
        """What passes everything but `top`, in no order."""
        return map(self.kept, self._candidates())

    def kept(self, found: Found) -> Itemsets:
        if self._queries:
            bought = measure(self._rows, found.sets, self._job.run, bought_value=True).bought_values
            assert bought is not None
            found = found.take(np.flatnonzero((found.sets.sizes == 1) | (bought < 0)))
        return self.selection.kept(self._itemsets(found))

    def finished(self, result: Itemsets) -> Itemsets:
        job, options = self._job, self._job.options
        if options.item_values or options.basket_value:
            own = measure(
                self._rows,
                result.found.sets,
                job.run,
                item_values=options.item_values,
                basket_value=options.basket_value,
                parents=job.baskets.context.catalog.parents,
            )
            result = replace(result, item_values=own.item_values, basket_values=own.basket_values)
        return self.selection.finished(result)

    def _itemsets(self, found: Found) -> Itemsets:
        return Itemsets(found, self._origin)

    def _mined(self, query: Query) -> Itemsets:
        job = self._job
        if not job.options.is_classic:
            return self._itemsets(search.mine(self._rows, query, job.run))
        outcome = classic.mine(self._rows, query, job.run, job.options)
        origin = replace(self._origin, notes=(*self._origin.notes, *outcome.notes))
        return Itemsets(outcome.found, origin, outcome.passes, outcome.optimisations)

    def _candidates(self) -> Iterator[Found]:
        job, selection = self._job, self.selection
        is_judged = self.is_filtered or selection.ranks or selection.correction
        run = roomy(job.run) if is_judged else job.run
        for query in self._queries or [job.query]:
            query = replace(query, top=None)
            if job.options.is_classic:
                yield self._mined(query).found
                continue
            batches = search.stream(self._rows, query, run)
            yield from map(
                Found.join, in_groups(batches, BATCH_ROWS if is_judged else _LEAST_BATCH)
            )

    def _leading(self, query: Query) -> Itemsets:
        """Take ever more of the search's best, until `top` of them pass."""
        top, run = query.top or 1, roomy(self._job.run)
        limit = run.max_results if self._job.options.has_threshold else ITEMSETS_WITHOUT_THRESHOLD
        wanted = max(2 * top, _FIRST_CANDIDATES)
        while True:
            found = search.mine(self._rows, replace(query, top=wanted), run)
            kept = self.kept(found)
            if len(kept) >= top or len(found) < wanted:
                return kept
            if wanted >= limit:
                raise TooManyResults(
                    f"Only {len(kept):,} of the best {wanted:,} itemsets pass, and `top` asks for "
                    f"{top:,}. Give `max_size`, or a higher `min_count`."
                )
            wanted = min(wanted * _GROWTH, limit)


def _loss_queries(job: Job) -> list[Query] | None:
    """Searches for true losses, or None where no return can make a false one.

    One credit note gives a loss to every bundle of its items. A bundle that lost money in its own
    baskets lies within one that has a line below 0, so all other items are left out of that search.
    """

    def tally(rows: Rows) -> Ints:
        """For each item, the baskets with such a line that hold it. Then the return rows."""
        offsets, held = rows.offsets[: rows.n_baskets + 1], np.empty(0, np.int32)
        if rows.values is not None:
            is_losing = segment_sums(rows.values < 0, offsets) > 0
            held = rows.items[: offsets[-1]][is_losing.repeat(np.diff(offsets))]
        return np.append(np.bincount(held, minlength=rows.n_items), len(rows) - rows.n_baskets)

    query, tallies = job.query, job.baskets.rows.total(tally)
    if not tallies[-1] or query.max_size == 1:
        return None
    others = {*np.flatnonzero(tallies[:-1] == 0).tolist()}
    queries = [replace(query, max_size=1)] if query.min_size == 1 else []
    exclude = tuple(sorted({*query.exclude, *others} - {*query.containing}))
    return [*queries, replace(query, min_size=max(query.min_size, 2), exclude=exclude)]
