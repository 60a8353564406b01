"""Choose each basket's offers from rules: by the best rule behind an item, or by all of them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from basketry.analysis.best import Best, beats, clear, in_order, replace_worst
from basketry.association.arrays import Floats, Lists, members, owners, sets_from_pairs
from basketry.association.trie import Trie, next_child, rarest_first, trie_of
from basketry.engine.arrays import Ids, Ints, Sets
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.query import Run
from basketry.engine.threads import in_threads
from basketry.errors import BasketryError

_NONE = np.iinfo(np.int32).max
_PLACES_PER_TASK = 1 << 15


class Offers(NamedTuple):
    """Items, each with the position of the rule behind it and what ranks it."""

    rules: Ints
    items: Ids
    scores: Floats

    def take(self, positions: Ints) -> Offers:
        return Offers._make(part[positions] for part in self)

    def without(self, items: tuple[int, ...]) -> Offers:
        return self.take(np.flatnonzero(~np.isin(self.items, items)))


class Chooser(ABC):
    """The offers that rules can make, numbered from the best. Those of rules from no item, which
    are best-sellers, come last. Ties go to the earlier offer."""

    def __init__(self, offers: Offers, antecedents: Sets, n_items: int) -> None:
        is_seller = antecedents.sizes[offers.rules] == 0
        self._offers = offers.take(np.lexsort((-offers.scores, is_seller)))
        self._n_items, self._n_offered = n_items, int(np.count_nonzero(np.bincount(offers.items)))

    def choose(self, baskets: Sets, top: int, run: Run) -> tuple[Ints, Offers]:
        """Up to `top` offers for each basket, best first, and the position of each one's basket."""
        top = max(min(top, self._n_offered), 1)
        lists, stride = self._lists(baskets), -(-_PLACES_PER_TASK // top)

        def task(first: int) -> tuple[Ints, Ints, Floats]:
            run.check()
            shape = min(stride, len(baskets) - first), top
            chosen, scores = np.full(shape, _NONE), np.full(shape, np.nan)
            self._fill(lists, first, chosen, scores)
            is_filled = chosen != _NONE
            return first + is_filled.nonzero()[0], chosen[is_filled], scores[is_filled]

        batches = in_threads(task, range(0, max(len(baskets), 1), stride), run.threads)
        positions, chosen, scores = map(np.concatenate, zip(*batches, strict=True))
        offers = self._offers.take(chosen)
        return positions, offers._replace(scores=np.where(np.isnan(scores), offers.scores, scores))

    def _lists(self, baskets: Sets) -> Lists:
        return Lists.of(baskets)

    @abstractmethod
    def _fill(self, baskets: Lists, first: int, chosen: Ints, sums: Floats) -> None:
        """Write a row of offers for each basket from `first`, and any sums that rank them."""


class _Tree(NamedTuple):
    """Node n has `offers[starts[n]:starts[n + 1]]`, and `best[n]` is the best at or below it."""

    trie: Trie
    starts: Ints
    offers: Ints
    best: Ints
    items: Ids


class ByBestRule(Chooser):
    """An item is as good as the best rule that proposes it. A basket visits only those nodes of
    the antecedents' prefix tree that it holds."""

    def __init__(self, offers: Offers, antecedents: Sets, n_items: int) -> None:
        super().__init__(offers, antecedents, n_items)
        antecedents, self._ranks = rarest_first(antecedents, n_items)
        trie, ends = trie_of(antecedents)
        nodes, items = ends[self._offers.rules], self._ranks[self._offers.items]
        # A node keeps an item's best offer.
        firsts = np.unique(nodes << 32 | items, return_index=True)[1]
        kept = sets_from_pairs(nodes[firsts], firsts, len(trie.items))
        best = np.full(len(trie.items), _NONE)
        np.minimum.at(best, nodes[firsts], firsts)
        parents = np.repeat(np.arange(len(trie.items)), np.diff(trie.children))
        while (best[1:] < best[parents]).any():
            np.minimum.at(best, parents, best[1:])
        self._tree = _Tree(trie, kept.offsets, kept.items.astype(np.int64), best, items)
        self._depth = int(antecedents.sizes.max(initial=0)) + 1

    def _lists(self, baskets: Sets) -> Lists:
        return Lists.of(sets_from_pairs(owners(baskets), self._ranks[baskets.items], len(baskets)))

    def _fill(self, baskets: Lists, first: int, chosen: Ints, sums: Floats) -> None:
        nodes, places = np.empty((2, self._depth), np.int64)
        _walk(self._tree, baskets, first, nodes, places, np.full(self._n_items, -1), chosen)


class _Weights(NamedTuple):
    """Item i is the antecedent of `offers[starts[i]:starts[i + 1]]`, with `items` and `weights`
    beside them. `sellers` have no antecedent, and `bases` is each item's weight among those."""

    starts: Ints
    offers: Ids
    items: Ids
    weights: Floats
    sellers: Ids
    bases: Floats


class _Sums(NamedTuple):
    """The items that one basket's rules lead to, with their weights and their heaviest offers."""

    met: Ids
    totals: Floats
    reasons: Ids


class BySumOfWeights(Chooser):
    """An item is as good as the sum of the rules that propose it. The heaviest is its reason."""

    def __init__(self, offers: Offers, antecedents: Sets, n_items: int) -> None:
        if antecedents.sizes.max(initial=0) > 1:
            raise BasketryError("Only rules from one item, or from none, can be ranked by weight.")
        super().__init__(offers, antecedents, n_items)
        rules, items, weights = self._offers
        sources = antecedents.take(rules).items
        n = len(sources)
        by_item = sets_from_pairs(sources, np.arange(n), n_items)
        self._weights = _Weights(
            by_item.offsets,
            by_item.items,
            items[by_item.items],
            weights[by_item.items],
            items[n:],
            np.bincount(items[n:], weights[n:], n_items).astype(float),
        )

    def _fill(self, baskets: Lists, first: int, chosen: Ints, sums: Floats) -> None:
        n, best = self._n_items, Best.with_room(chosen.shape[1])
        scratch = _Sums(np.empty(n + 1, np.int32), np.zeros(n), np.full(n, _NONE, np.int32))
        _add_up(self._weights, baskets, first, scratch, best, chosen, sums)


@inlined
def _insert(tree: _Tree, offer: int, chosen: Ints) -> None:
    """Put an offer in its place, unless its item has a better one. It pushes out the item's worse
    offer, or else the last."""
    place = 0
    while chosen[place] < offer:
        if tree.items[chosen[place]] == tree.items[offer]:
            return
        place += 1
    carried = offer
    for later in range(place, len(chosen)):
        carried, chosen[later] = chosen[later], carried
        if carried == _NONE or tree.items[carried] == tree.items[offer]:
            return


@kernel
def _walk(
    tree: _Tree, baskets: Lists, first: int, nodes: Ints, places: Ints, holders: Ints, table: Ints
) -> None:
    """Visit the antecedents that each basket holds, while their offers can still make the cut.
    `holders` gives for each item the last basket that held it."""
    for row in range(len(table)):
        items, chosen = members(baskets, first + row), table[row]
        for item in items:
            holders[item] = row
        depth, node, place = -1, 0, -1
        while True:
            if place == len(items):
                depth -= 1
            elif tree.best[node] < chosen[-1]:
                for offer in tree.offers[tree.starts[node] : tree.starts[node + 1]]:
                    if offer >= chosen[-1]:
                        break
                    if holders[tree.items[offer]] != row:
                        _insert(tree, offer, chosen)
                depth += 1
                nodes[depth], places[depth] = node, place + 1
            if depth < 0:
                break
            place, node = next_child(tree.trie, nodes[depth], items, places[depth])
            places[depth] = place + 1


@kernel
def _add_up(
    rules: _Weights,
    baskets: Lists,
    first: int,
    scratch: _Sums,
    best: Best,
    chosen: Ints,
    sums: Floats,
) -> None:
    met, totals, reasons = scratch
    top, starts = chosen.shape[1], rules.starts
    for row in range(len(chosen)):
        held = members(baskets, first + row)
        # The basket's own items have the reason -1, which no offer displaces.
        for item in held:
            reasons[item] = -1
        n_met = 0
        for item in held:
            for at in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
                other = np.uint32(rules.items[at])
                reason, met[np.uint64(n_met)] = reasons[other], other
                n_met += reason == _NONE
                reasons[other] = min(reason, rules.offers[at])
                totals[other] += rules.weights[at]
        size = min(top, n_met)
        clear(best, size)
        for item in met[:n_met]:
            other = np.uint32(item)
            total, reason = totals[other] + rules.bases[other], int(reasons[other])
            if beats(best, 0, total, reason):
                replace_worst(best, size, total, reason)
        filled = in_order(best, size)
        for place in range(filled):
            chosen[row, place], sums[row, place] = best.tags[place], best.scores[place]
        for seller in range(len(rules.sellers)):
            if filled == top:
                break
            if reasons[rules.sellers[seller]] == _NONE:
                chosen[row, filled] = len(rules.offers) + seller
                filled += 1
        for item in met[:n_met]:
            reasons[np.uint32(item)], totals[np.uint32(item)] = _NONE, 0.0
        for item in held:
            reasons[item], totals[item] = _NONE, 0.0
