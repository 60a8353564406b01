"""Mine the itemsets that rules are made from: their unions, and the subsets of those."""

from dataclasses import dataclass, replace

import numpy as np

from basketry.association.criteria import Criteria
from basketry.association.derive import Derivation, are_unions, roomy
from basketry.association.measures import best_possible, sort_key
from basketry.engine import search
from basketry.engine.arrays import Database, Flags, Found, Ints
from basketry.engine.index import index_of, positions
from basketry.engine.limits import held
from basketry.engine.measure import measure
from basketry.engine.query import Query, Run
from basketry.errors import TooManyResults

# One search serves many unions unless it finds this many itemsets, plus so many for each union.
_SHARED_SEARCH = 1 << 18
_SHARED_SEARCH_PER_UNION = 32
# Past this many additions, a search by value is quicker than adding up each itemset's rows.
_ADDITIONS, _ADDITIONS_PER_ENTRY = 50_000_000, 30
_GROWTH = 2
# With no threshold, unions of up to this many items are searched for unbeatable rules.
_SHORT = 4

# Itemsets for a `Derivation`, and which are unions where the criteria alone do not tell.
Table = tuple[Found, Flags | None]


class TooManyItemsets(TooManyResults):
    """The rules may be few, but the itemsets behind them are too many to hold."""


@dataclass(frozen=True)
class Gatherer:
    """The searches behind one call of `rules`."""

    database: Database
    criteria: Criteria
    run: Run

    def everything(self, limit: int | None = None) -> Table:
        query = self.criteria.query
        if query.by_value or query.containing:
            return self.with_subsets(self._collect(self._unions_query(None), limit))
        return self._collect(self.unconstrained(), limit), None

    def enough(self, limit: int) -> Table | None:
        """A part of the itemsets that provably has the `top` rules, if there is one."""
        return self._richest(limit) if self.criteria.by in ("value", "share") else self._shortest()

    def unconstrained(self) -> Query:
        """The query whose answer holds the unions together with their subsets."""
        return replace(self.criteria.query, top=None, min_size=1, containing=())

    def commonest_unions(self, how_many: int) -> Found:
        """The first unions in the order of rules by count."""
        return search.mine(self.database, self._unions_query(how_many), roomy(self.run))

    def with_subsets(self, unions: Found) -> tuple[Found, Flags]:
        """A table of these unions and the subsets that they need, and which of it are unions."""
        table = unions
        if len(unions):
            table = _merged(unions, self._subsets(unions.take(np.argsort(unions.counts))))
        return table, np.arange(len(table)) < len(unions)

    def with_values(self, table: Found, unions: Flags | None) -> Found:
        """The table with the values of its unions."""
        chosen = are_unions(table, self.criteria)
        at = np.flatnonzero(chosen if unions is None else chosen & unions)
        values = np.zeros(len(table), np.int64)
        values[at] = self.values_of(table.take(at))
        return replace(table, values=values)

    def values_of(self, unions: Found) -> Ints:
        values, left = np.zeros(len(unions), np.int64), np.arange(len(unions))
        additions = np.dot(unions.counts, unions.sets.sizes)
        most = max(_ADDITIONS, _ADDITIONS_PER_ENTRY * self.database.item_counts.sum())
        if additions > most and self.criteria.query.top is None:
            query = replace(self._unions_query(None), min_count=int(unions.counts.min()))
            others = np.flatnonzero(
                np.bincount(unions.sets.items, minlength=self.database.n_items) == 0
            )
            rich = self._collect(replace(query, min_value=1, exclude=tuple(others.tolist())))
            at = positions(index_of(rich.sets), unions.sets)
            if rich.values is not None:
                values[at >= 0], left = rich.values[at[at >= 0]], np.flatnonzero(at < 0)
        measured = measure(self.database, unions.sets.take(left), self.run, values=True).values
        assert measured is not None
        values[left] = measured
        return values

    def _richest(self, limit: int) -> Table | None:
        """Ever more of the most valuable unions, until they have `top` rules."""
        top = self.criteria.query.top or limit
        wanted = -(-top // _GROWTH)
        while wanted <= limit:
            query = replace(self._unions_query(wanted), min_value=1)
            unions = search.mine(self.database, query, roomy(self.run))
            part = self.with_subsets(unions)
            if self._derivation(*part).best().size == top:
                return part
            if len(unions) < wanted:
                break
            wanted *= _GROWTH
        return None

    def _shortest(self) -> Table | None:
        """The short unions, if they have `top` rules that nothing can beat: ties go to them."""
        criteria, query = self.criteria, self.criteria.query
        best = best_possible(criteria.by, self.database.n_baskets)
        # No rule of the basis "closed" has a confidence of 1.
        if best is None or criteria.basis == "closed":
            return None
        for size in range(max(query.min_size, 2), min(query.max_size or _SHORT, _SHORT) + 1):
            short = replace(self, criteria=replace(criteria, query=replace(query, max_size=size)))
            derivation = self._derivation(*(part := short.everything()))
            keys = sort_key(criteria.by, derivation.cells(derivation.best()))
            if len(keys) == query.top and keys[-1] <= best:
                return part
        return None

    def _derivation(self, table: Found, unions: Flags | None) -> Derivation:
        return Derivation(table, self.criteria, self.database.n_baskets, self.run, unions=unions)

    def _unions_query(self, top: int | None) -> Query:
        query = self.criteria.query
        return replace(query, top=top, min_size=max(query.min_size, 2))

    def _subsets(self, unions: Found) -> Found:
        """Every needed subset of unions that stand in order of count, and perhaps other sets.

        One rare union lowers the threshold for all the others' items, so a search that finds too
        much is split in two.
        """
        asked, wanted = self.criteria.query, np.zeros(self.database.n_items, np.bool_)
        wanted[unions.sets.items] = True
        longest = int(unions.sets.sizes.max()) - 1
        if asked.parents is not None and asked.kind == "closed":
            # A subset's closure can hold the category of one of the union's other items.
            parents, above = np.array(asked.parents), np.flatnonzero(wanted)
            while len(above := np.setdiff1d(parents[above], [-1])):
                wanted[above] = True
            wanted[list(asked.exclude)] = False
            longest += 1
        query = Query(
            asked.kind,
            min_count=int(unions.counts[0]),
            max_size=longest,
            exclude=tuple(np.flatnonzero(~wanted).tolist()),
            parents=asked.parents,
        )
        if len(unions) == 1:
            return self._collect(query)
        try:
            shared = _SHARED_SEARCH + _SHARED_SEARCH_PER_UNION * len(unions)
            return self._collect(query, min(shared, roomy(self.run).max_results))
        except TooManyItemsets:
            rarer, commoner = np.array_split(np.arange(len(unions)), 2)
        table = _merged(self._subsets(unions.take(rarer)), self._subsets(unions.take(commoner)))
        if len(table) > roomy(self.run).max_results:
            raise too_many_itemsets(roomy(self.run).max_results)
        return table

    def _collect(self, query: Query, limit: int | None = None) -> Found:
        limit = limit or roomy(self.run).max_results
        batches = []
        try:
            found = search.stream(self.database, query, replace(self.run, max_results=limit))
            for batch in held(found, self.run):
                batches.append(batch)
                # One long itemset shows at once that its subsets will not fit.
                if (
                    query.kind == "frequent"
                    and 2 ** int(batch.sets.sizes.max(initial=0)) > limit + 1
                ):
                    raise TooManyResults.past(limit)
        except TooManyResults:
            raise too_many_itemsets(limit) from None
        return Found.join(batches)


def too_many_itemsets(limit: int) -> TooManyItemsets:
    return TooManyItemsets(
        f"These rules come from more than {limit:,} itemsets. Try `basis` closed, `top`, "
        "`max_size` or a higher threshold, or raise `max_results`."
    )


def _merged(first: Found, second: Found) -> Found:
    """The first table, then what the second adds. Those rows get the value 0."""
    new = second.take(np.flatnonzero(positions(index_of(first.sets), second.sets) < 0))
    values = None if first.values is None else np.zeros(len(new), np.int64)
    return Found.join([first, replace(new, values=values)])
