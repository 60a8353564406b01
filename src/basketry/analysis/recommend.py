"""Next items for baskets, from a prefix tree of the rules' antecedents."""

from collections.abc import Iterable, Set
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from basketry.association.arrays import (
    Lists,
    baskets_as_sets,
    members,
    owners,
    ranks_within,
    sets_from_pairs,
)
from basketry.association.batches import in_batches
from basketry.association.measures import sort_key
from basketry.association.trie import Trie, next_child, rarest_first, trie_of
from basketry.engine.arrays import Ids, Ints, Sets
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.query import Run
from basketry.errors import BasketryError
from basketry.mining.job import open_job
from basketry.model.baskets import Baskets
from basketry.model.result import labels_column, matched
from basketry.model.rules import Rules
from basketry.options.choices import USUAL_MEASURES, VALUE_MEASURES
from basketry.options.parsing import reading_given
from basketry.options.table import Options

_NONE = np.iinfo(np.int64).max


class _Index(NamedTuple):
    """An offer is one item of one rule's consequent, and offers are numbered from the best. Node
    n has `offers[starts[n]:starts[n + 1]]`, and `best[n]` is the best at or below it."""

    trie: Trie
    starts: Ints
    offers: Ints
    best: Ints
    items: Ids


class _Walk(NamedTuple):
    """`holders` gives for each item the last basket that held it."""

    nodes: Ints
    places: Ints
    holders: Ints


def recommend(rules: Rules, source: Any, options: Options) -> pl.DataFrame:
    by = options.by or "confidence"
    rules._require(by)
    if by not in rules.indexes:
        rules.indexes[by] = Recommender(rules, by)
    return rules.indexes[by].recommend(source, options)


class Recommender:
    """Rules indexed for one ranking. Ties go to the earlier rule, then to the item's name."""

    def __init__(self, rules: Rules, by: str) -> None:
        self._rules, self._by, self._catalog = rules, by, rules.origin.context.catalog
        found = rules.found
        owner, items = owners(found.consequents), found.consequents.items
        if by == "expected_value" and rules.worth is not None:
            keys = -rules.column("confidence")[owner] * rules.worth[items]
        else:
            keys = (-rules.column(by) if by in VALUE_MEASURES else sort_key(by, rules.cells))[owner]
        order = np.argsort(keys, kind="stable")
        self._owners, self._items, self._keys = owner[order], items[order], keys[order]
        antecedents, self._ranks = rarest_first(found.antecedents, len(self._catalog))
        trie, ends = trie_of(antecedents)
        self._index = _index_of(trie, ends[self._owners], self._ranks[self._items])
        self._depth = int(antecedents.sizes.max(initial=0)) + 1
        self._n_proposable = np.count_nonzero(np.bincount(items))

    def recommend(self, source: Any, options: Options) -> pl.DataFrame:
        top = options.top or 1
        if _is_one_basket(source):
            if inputs := reading_given(options):
                raise BasketryError(f"`{next(iter(inputs))}` does not apply to a list of items.")
            return self._table(*self._offers(self._one_basket(source), top, Run(threads=1)))
        with open_job(source, options) as job:
            baskets, offers = self._offers(self._many_baskets(job.baskets), top, job.run)
        table = self._table(baskets, offers)
        ids = job.baskets.ids
        names = [pl.Series("basket", baskets + 1)] if ids is None else [c[baskets] for c in ids]
        apart = [own.alias(f"basket_{own.name}") if own.name in table else own for own in names]
        return pl.DataFrame([*apart, *table])

    def _one_basket(self, names: Iterable[Any]) -> Sets:
        catalog, ids = self._catalog, []
        for name in names:
            item = catalog.find(name)
            if item is not None:
                ids.append(item)
            elif catalog.labels is not None and str(name) in catalog.labels:
                # This raises the error that gives the label's code.
                catalog.ids([name], "baskets")
        return Sets.of([ids])

    def _many_baskets(self, baskets: Baskets) -> Sets:
        return matched(baskets_as_sets(baskets.rows), baskets.context.catalog, self._catalog)

    def _offers(self, baskets: Sets, top: int, run: Run) -> tuple[Ints, Ints]:
        """The basket and the offer of each proposal, best first within each basket."""
        known = baskets.items >= 0
        positions, items = owners(baskets)[known], baskets.items[known]
        if self._catalog.parents is not None:
            categories = self._catalog.parents[items]
            positions = np.append(positions, positions[categories >= 0])
            items = np.append(items, categories[categories >= 0])
        lists = Lists.of(sets_from_pairs(positions, self._ranks[items], len(baskets)))
        top = min(top, int(self._n_proposable))

        def step(own: Ints, room: int) -> tuple[int, Ints]:
            own = own[: room // top]
            walk = _Walk(
                np.empty(self._depth, np.int64),
                np.empty(self._depth, np.int64),
                np.full(len(self._catalog), -1),
            )
            chosen = np.full((len(own), top), _NONE)
            _choose(self._index, lists, own, walk, chosen)
            return len(own), (own[:, None] << 32 | chosen)[chosen != _NONE]

        batches = in_batches(step, np.arange(len(baskets) if top else 0), run)
        pairs = np.sort(np.concatenate([np.empty(0, np.int64), *(own for _, own in batches)]))
        return pairs >> 32, pairs & 0xFFFFFFFF

    def _table(self, baskets: Ints, offers: Ints) -> pl.DataFrame:
        catalog, items = self._catalog, self._items[offers]
        columns: dict[str, Any] = {
            "rank": ranks_within(baskets),
            "item": catalog.items.gather(items),
        }
        shown = ["antecedent", "consequent", *USUAL_MEASURES]
        if catalog.labels is not None:
            columns["label"] = catalog.labels.gather(items)
        if self._by == "expected_value":
            columns[self._by] = pl.Series(-self._keys[offers], nan_to_null=True)
        elif self._by not in shown:
            shown.append(self._by)
        if catalog.labels is not None:
            shown += map(labels_column, ("antecedent", "consequent"))
        behind = replace(
            self._rules,
            found=self._rules.found.take(self._owners[offers]),
            measures=(self._by,) if self._by in shown else (),
            worth=None,
        )
        reasons = behind.to_polars()
        return pl.DataFrame(columns | {name: reasons[name] for name in shown})


def _is_one_basket(source: Any) -> bool:
    # NumPy arrays and pandas series have `ndim`.
    if isinstance(source, pl.Series) or getattr(source, "ndim", None) == 1:
        return _is_one_basket(list(source))
    return isinstance(source, list | tuple | Set) and all(
        isinstance(item, str) or not isinstance(item, Iterable | PathLike) for item in source
    )


def _index_of(trie: Trie, nodes: Ints, items: Ids) -> _Index:
    """Index offers, given the node of each one's antecedent. A node keeps an item's best one."""
    firsts = np.unique(nodes << 32 | items, return_index=True)[1]
    kept = sets_from_pairs(nodes[firsts], firsts, len(trie.items))
    best = np.full(len(trie.items), _NONE)
    np.minimum.at(best, nodes[firsts], firsts)
    parents = np.repeat(np.arange(len(trie.items)), np.diff(trie.children))
    while (best[1:] < best[parents]).any():
        np.minimum.at(best, parents, best[1:])
    return _Index(trie, kept.offsets, kept.items.astype(np.int64), best, items)


@inlined
def _insert(index: _Index, offer: int, chosen: Ints) -> None:
    """Put an offer in its place, unless its item has a better one. It pushes out the item's worse
    offer, or else the last."""
    place = 0
    while chosen[place] < offer:
        if index.items[chosen[place]] == index.items[offer]:
            return
        place += 1
    carried = offer
    for later in range(place, len(chosen)):
        carried, chosen[later] = chosen[later], carried
        if carried == _NONE or index.items[carried] == index.items[offer]:
            return


@kernel
def _choose(index: _Index, baskets: Lists, positions: Ints, walk: _Walk, table: np.ndarray) -> None:
    """Visit the antecedents that each basket holds, while their offers can still make the cut."""
    for row in range(len(positions)):
        items, chosen = members(baskets, positions[row]), table[row]
        for item in items:
            walk.holders[item] = row
        depth = 0
        walk.nodes[0] = walk.places[0] = 0
        while depth >= 0:
            place, node = next_child(index.trie, walk.nodes[depth], items, walk.places[depth])
            if place == len(items):
                depth -= 1
                continue
            walk.places[depth] = place + 1
            if index.best[node] >= chosen[-1]:
                continue
            for offer in index.offers[index.starts[node] : index.starts[node + 1]]:
                if offer >= chosen[-1]:
                    break
                if walk.holders[index.items[offer]] != row:
                    _insert(index, offer, chosen)
            depth += 1
            walk.nodes[depth], walk.places[depth] = node, place + 1
