"""Choose each basket's offers from rules: by the best rule behind an item, or by all of them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from basketry.analysis.best import Best, beats, clear, in_order, replace_worst
from basketry.association.arrays import Floats, Lists, members, owners, sets_from_pairs
from basketry.association.trie import Trie, next_child, rarest_first, trie_of
from basketry.engine.arrays import Ids, Ints, Sets, frozen
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.query import Run
from basketry.engine.threads import in_threads
from basketry.errors import BasketryError

_NONE = np.iinfo(np.int64).max
_PLACES_PER_TASK = 1 << 15


class Offers(NamedTuple):
    """Items, each with the position of the rule behind it and what ranks it."""

    rules: Ints
    items: Ids
    scores: Floats

    def take(self, positions: Ints) -> "Offers":
        return Offers._make(part[positions] for part in self)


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
            chosen, scores = np.full(shape, _NONE), np.zeros(shape)
            self._fill(lists, first, chosen, scores)
            is_filled = chosen != _NONE
            return first + is_filled.nonzero()[0], chosen[is_filled], scores[is_filled]

        batches = in_threads(task, range(0, max(len(baskets), 1), stride), run.threads)
        positions, chosen, scores = map(np.concatenate, zip(*batches, strict=True))
        offers = self._offers.take(chosen)
        return positions, offers._replace(scores=offers.scores + scores)

    def _lists(self, baskets: Sets) -> Lists:
        return Lists.of(baskets)

    @abstractmethod
    def _fill(self, baskets: Lists, first: int, chosen: Ints, further: Floats) -> None:
        """Write a row of offers for each basket from `first`, and what other rules add to them."""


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

    def _fill(self, baskets: Lists, first: int, chosen: Ints, further: Floats) -> None:
        nodes, places = np.empty((2, self._depth), np.int64)
        _walk(self._tree, baskets, first, nodes, places, np.full(self._n_items, -1), chosen)


class _Weights(NamedTuple):
    """Item i is the antecedent of the offers `by_item[i]`, and those from `first_seller` on have
    none. `bases` gives each item's weight among those."""

    by_item: Lists
    items: Ids
    weights: Floats
    first_seller: int
    bases: Floats


class _Sums(NamedTuple):
    """The items that one basket's rules lead to, with their weights and their heaviest offers."""

    met: Ids
    totals: Floats
    reasons: Ints


class BySumOfWeights(Chooser):
    """An item is as good as the sum of the rules that propose it. The heaviest is its reason."""

    def __init__(self, offers: Offers, antecedents: Sets, n_items: int) -> None:
        if antecedents.sizes.max(initial=0) > 1:
            raise BasketryError("Only rules from one item, or from none, can be ranked by weight.")
        super().__init__(offers, antecedents, n_items)
        rules, items, weights = self._offers
        sources = antecedents.take(rules).items
        n = len(sources)
        self._weights = _Weights(
            Lists.of(sets_from_pairs(sources, np.arange(n), n_items)),
            frozen(items),
            frozen(weights),
            n,
            np.bincount(items[n:], weights[n:], n_items).astype(float),
        )

    def _fill(self, baskets: Lists, first: int, chosen: Ints, further: Floats) -> None:
        n, best = self._n_items, Best.with_room(chosen.shape[1])
        sums = _Sums(np.empty(n, np.int32), np.empty(n), np.full(n, _NONE))
        _add_up(self._weights, baskets, first, sums, best, chosen, further)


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
    sums: _Sums,
    best: Best,
    chosen: Ints,
    further: Floats,
) -> None:
    met, totals, reasons = sums
    top = chosen.shape[1]
    for row in range(len(chosen)):
        held = members(baskets, first + row)
        # The basket's own items have the reason -1, which no offer displaces.
        for item in held:
            reasons[item] = -1
        n_met = 0
        for item in held:
            for offer in members(rules.by_item, item):
                other = rules.items[offer]
                if reasons[other] == _NONE:
                    met[n_met], totals[other] = other, rules.bases[other]
                    n_met += 1
                reasons[other] = min(reasons[other], offer)
                totals[other] += rules.weights[offer]
        size = min(top, n_met)
        clear(best, size)
        for other in met[:n_met]:
            if beats(best, 0, totals[other], reasons[other]):
                replace_worst(best, size, totals[other], reasons[other])
        filled = in_order(best, size)
        for place in range(filled):
            chosen[row, place] = best.tags[place]
            further[row, place] = best.scores[place] - rules.weights[best.tags[place]]
        for offer in range(rules.first_seller, len(rules.items)):
            if filled == top:
                break
            if reasons[rules.items[offer]] == _NONE:
                chosen[row, filled] = offer
                filled += 1
        for other in met[:n_met]:
            reasons[other] = _NONE
        for item in held:
            reasons[item] = _NONE
