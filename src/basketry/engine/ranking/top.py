"""The best k results, and the rising floor that they set for the search."""

import numpy as np

from basketry.engine.arrays import Database, Found, Rows
from basketry.engine.limits import Amount
from basketry.engine.query import Query
from basketry.engine.ranking.comparison import ranking, scores
from basketry.engine.refine import confirmed_generators, constrained
from basketry.engine.walk_driver import Floor

# The most items that fit one mask, where a search is quickest.
_FIRST_ITEMS = 64


class Best:
    """Keeps the best of the batches that it is given."""

    def __init__(self, query: Query, least: int, n_baskets: int) -> None:
        self.floor = Floor(least)
        self._query, self._n_baskets = query, n_baskets
        self._pool = [Found.nothing(with_values=query.by_value)]
        self._n_kept = self._n_new = 0
        self.amount = Amount()

    def add(self, batch: Found) -> None:
        top = self._query.top or 0
        batch = self._from(self.floor.score, batch)
        self._pool.append(batch)
        self._n_new += len(batch)
        self.amount += Amount.of(batch)
        if self._n_kept + self._n_new < top or 8 * self._n_new <= self._n_kept:
            return
        results = self._results()
        if len(results) >= top:
            # The score of the last place needs no sorting. Only many ties there do.
            last = int(np.partition(scores(results, losses=self._query.losses), -top)[-top])
            if last > self.floor.score:
                self.floor = Floor(last)
            self._keep(self._from(last, self._pool[0]))
            if self._n_kept > 2 * top:
                self.settle()

    def contenders(self) -> Found:
        """The best so far and a few more, in no order. Generators are not yet confirmed."""
        return self._from(self.floor.score, Found.join(self._pool))

    def settle(self) -> Found:
        """The best so far, in order."""
        query, results = self._query, self._results()
        ranked = scores(results, losses=query.losses)
        places = ranking(results.sets, ranked)[: query.top]
        best = results.take(places)
        if len(best) == query.top:
            score, size = int(ranked[places[-1]]), int(best.sets.sizes[-1])
            # The walk counts the categories in a set's size.
            self.floor = Floor(score) if query.strips_categories else Floor(score, size)
        # Candidate generators wait for their subsets, and vouch for their supersets.
        if query.kind != "generators":
            self._keep(best)
        return best

    def _results(self) -> Found:
        pool = Found.join(self._pool)
        self._keep(pool)
        if self._query.kind != "generators":
            return pool
        return constrained(confirmed_generators(pool, self._n_baskets), self._query)

    def _keep(self, pool: Found) -> None:
        self._pool, self._n_kept, self._n_new = [pool], len(pool), 0
        self.amount = Amount.of(pool)

    def _from(self, least: int, found: Found) -> Found:
        passing = scores(found, losses=self._query.losses) >= least
        return found if passing.all() else found.take(np.flatnonzero(passing))


def first_floor(database: Database, query: Query) -> int:
    """A floor worth trying. A search that starts from the query's own would keep every item."""
    if query.min_value is not None:
        is_free = query == Query(
            "frequent", 1, query.min_value, top=query.top, min_size=query.min_size
        )
        if not (is_free and isinstance(database, Rows)):
            return query.min_value
        return max(query.min_value, _within_longest(database, query.top or 1))
    counts = np.sort(database.item_counts)[::-1]
    # Items that most baskets hold go together, so that a few of them make enough itemsets.
    few = 2 * (query.top or 1).bit_length() + query.min_size - 3
    is_dense = few < len(counts) and 2 * counts[few] > database.n_baskets
    n_items = few if is_dense else _FIRST_ITEMS
    if query.kind == "maximal" or len(counts) <= n_items:
        return query.min_count
    held = database.item_counts[list(query.containing)].min(initial=2 * counts[0])
    return max(query.min_count, int(min(counts[n_items] + 1, held // 2)))


def _within_longest(rows: Rows, top: int) -> int:
    """What `top` subsets of the longest basket are worth in it alone, each lacking one item.

    Without this, a search would climb to that floor one item at a time.
    """
    sizes = np.diff(rows.offsets[: rows.n_baskets + 1])
    if sizes.max(initial=0) <= top:
        return 0
    longest = sizes.argmax()
    if rows.values is None:
        return int(sizes[longest]) - 1
    values = np.sort(rows.values[rows.offsets[longest] : rows.offsets[longest + 1]]).clip(0)
    return int(values.sum() - values[top - 1])


def next_floor(query: Query, floor: int, n_found: int) -> int:
    """A lower floor, after one that gave too few. Results grow at least as fast as it falls."""
    if query.by_value:
        return query.least_score
    factor = min(0.7, max(0.125, n_found / (query.top or 1)))
    return max(query.least_score, int(floor * factor))
