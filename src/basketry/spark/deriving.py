"""Rules on Spark. A join brings to each group of unions the itemsets made of its items."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, cast

import numpy as np

from basketry.association.arrays import Floats, FoundRules, kept_offsets, united
from basketry.association.criteria import Criteria
from basketry.association.derive import Derivation, roomy, too_many_rules
from basketry.association.gather import Gatherer, too_many_itemsets
from basketry.association.measures import sort_key
from basketry.engine.arrays import Database, Flags, Found, Ints, Sets
from basketry.engine.measure import item_totals, measure
from basketry.engine.query import Query, Run
from basketry.engine.ranking.comparison import ranking
from basketry.errors import TooManyResults
from basketry.mining.rules import BOUND_BY_COUNT, Miner
from basketry.model.itemsets import Itemsets
from basketry.model.rules import Rules
from basketry.spark.bags import REPORT, Bag, Keyed
from basketry.spark.cluster import Blocks, ClusterRows, Extras, best_first, in_task, reported

# A piece of the table of itemsets, and which of its rows are the group's own.
Piece = tuple[Found, Flags]


@dataclass(frozen=True)
class _ClusterGatherer(Gatherer):
    """Searches run on the executors, and only the itemsets that they find come to the driver."""

    def mined(self, query: Query, run: Run) -> Found:
        blocks = list(cast(ClusterRows, self.database).mine(query, run).bag.download())
        nothing = Found.nothing(with_values=query.by_value)
        return best_first(blocks, losses=False).found if blocks else nothing

    def commonest_unions(self, how_many: int) -> Found:
        return self.mined(self._unions_query(how_many), roomy(self.run))

    def values_of(self, unions: Found) -> Ints:
        sets, run = unions.sets, self.run
        return cast(ClusterRows, self.database).total(
            lambda rows: cast(Ints, measure(rows, sets, in_task(run), values=True).values),
            len(sets),
        )

    def _richest(self, limit: int) -> None:
        return None

    def _collect(self, query: Query, limit: int | None = None) -> Found:
        limit = limit or roomy(self.run).max_results
        try:
            return self.mined(query, replace(self.run, max_results=limit))
        except TooManyResults:
            raise too_many_itemsets(limit) from None


class ClusterMiner(Miner):
    gatherer_type = _ClusterGatherer

    def blocks(self) -> Blocks:
        """Blocks of `FoundRules`."""
        top, limit = self.criteria.query.top, self.run.max_results
        if top and not self._is_joined():
            found = self.result(*self.best()).found
            return Blocks(Bag.of(self._rows.bag.session, [found]), len(found))

        def spelled(derivation: Derivation) -> Iterator[FoundRules]:
            n_rules = 0
            for links in [derivation.best()] if top else derivation.batches():
                if (n_rules := n_rules + links.size) > limit:
                    raise too_many_rules(limit)
                yield derivation.spell_out(links)

        blocks = self._rows.kept(self._derive(lambda own: reported(spelled(own)), self.has_values))
        if min(blocks.size, top or blocks.size) > limit:
            raise too_many_rules(limit)
        if not top:
            return blocks
        dress, sort = self.dresser(), self.sorter()
        return self._rows.merged(blocks, lambda own: sort(list(map(dress, own)))[:top].found)

    def count(self) -> int:
        top = self.criteria.query.top
        if top is not None and top <= self.run.max_results:
            return self.blocks().size
        n_rules = sum(self._derive(lambda own: [(REPORT, own.count())], False).reports())
        return min(n_rules, top or n_rules)

    def dresser(self) -> Callable[[FoundRules], Rules]:
        origin = self._origin
        return partial(Rules, origin=origin, measures=self.measures, worth=self._worth)

    def sorter(self) -> Callable[[Sequence[Rules]], Rules]:
        return partial(_best_first, by=self.criteria.by)

    def nothing(self) -> FoundRules:
        sets, none = Sets.of([]), np.empty(0, np.int64)
        adjusted = None if self.criteria.correction is None else np.empty(0)
        return FoundRules(sets, sets, none, none, none, none if self.has_values else None, adjusted)

    def mean_values(self) -> Floats | None:
        rows, context = self._rows, self._baskets.context
        if not context.has_values:
            return None
        totals = context.amounts(rows.total(item_totals, rows.n_items))
        return totals / np.maximum(rows.item_counts, 1)

    @property
    def _rows(self) -> ClusterRows:
        return cast(ClusterRows, self._baskets.rows)

    def _is_joined(self) -> bool:
        """Whether every frequent itemset is needed. If not, the driver chooses the few that are."""
        query = self.criteria.query
        is_bound = query.top and self.criteria.by in BOUND_BY_COUNT
        return self._options.has_threshold and not (query.by_value or query.containing or is_bound)

    def _derive(self, task: Callable[[Derivation], Keyed], with_values: bool) -> Bag:
        criteria, n_baskets, run, worth = self.criteria, len(self._baskets), self.run, self._worth

        def derive(own: Iterator[tuple[int, Piece]]) -> Keyed:
            if pieces := [piece for _, piece in own]:
                table = Found.join([found for found, _ in pieces])
                unions = np.concatenate([flags for _, flags in pieces])
                yield from task(
                    Derivation(table, criteria, n_baskets, in_task(run), unions=unions, worth=worth)
                )

        if self._is_joined():
            return self._joined(with_values).map(derive)
        # The derivation's own table begins with the empty set.
        whole = self.whole(with_values=with_values)
        rows = np.arange(1, len(whole.table))
        piece = whole.table.take(rows), np.isin(rows, whole.unions)
        return Bag.of(self._rows.bag.session, [piece]).map(derive)

    def _joined(self, with_values: bool) -> Bag:
        criteria, run, n_items = self.criteria, roomy(self.run), self._rows.n_items

        def valued(block: Itemsets, part: Database, own_run: Run) -> Itemsets:
            table = Gatherer(part, criteria, own_run).with_values(block.found, None)
            return replace(block, found=table)

        extras = Extras(valued) if with_values else None
        try:
            table = self._rows.mine(self._gatherer.unconstrained(), run, extras).bag
        except TooManyResults:
            raise too_many_itemsets(run.max_results) from None
        # A correction ranks each rule among all the others.
        n_groups = 2 * self._rows.n_cores if criteria.correction in (None, "none") else 1

        def items_by_group(own: Iterator[tuple[int, Itemsets]]) -> Keyed:
            used: dict[int, Flags] = {}
            for key, block in own:
                flags = used.setdefault(key % n_groups, np.zeros(n_items, np.bool_))
                flags[block.found.sets.items] = True
            return ((REPORT, pair) for pair in used.items())

        wanted: dict[int, Flags] = {}
        for group, flags in table.map(items_by_group).reports():
            wanted[group] = _with_categories(flags, criteria) | wanted.get(group, False)

        def send(own: Iterator[tuple[int, Itemsets]]) -> Keyed:
            for key, block in own:
                for group, flags in wanted.items():
                    found = block.found
                    has_others = np.diff(kept_offsets(found.sets, ~flags[found.sets.items]))
                    found = found.take(np.flatnonzero(has_others == 0))
                    yield group, (found, np.full(len(found), group == key % n_groups))

        return table.map(send).by_key(n_groups)


def _with_categories(items: Flags, criteria: Criteria) -> Flags:
    """A closed subset of a union can list the category of one of the union's other items."""
    if criteria.query.parents is None:
        return items
    return items | np.isin(np.arange(len(items)), np.array(criteria.query.parents)[items])


def _best_first(blocks: Sequence[Rules], by: str) -> Rules:
    """The order of `Derivation.best`, for rules that no one derivation holds."""

    def column(name: str) -> Any:
        parts = [getattr(block.found, name) for block in blocks]
        join: Any = Sets.join if isinstance(parts[0], Sets) else np.concatenate
        return None if parts[0] is None else join(parts)

    found = FoundRules(*(column(field.name) for field in fields(FoundRules)))
    ties = np.zeros(len(found), np.int64)
    found = found.take(ranking(found.antecedents, ties))
    found = found.take(ranking(united(found.antecedents, found.consequents), ties))
    rules = replace(blocks[0], found=found)
    if by in ("value", "share") and found.values is not None:
        keys = -found.values
    else:
        keys = -rules.column(by) if by == "expected_value" else sort_key(by, rules.cells)
    return replace(rules, found=found.take(np.argsort(keys, kind="stable")))
