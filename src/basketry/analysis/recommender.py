"""Rules whose weights add up to a forecast of what else a basket will get.

Confidences cannot be added: pasta, sauce and parmesan would each claim the same bottle of wine. So
every purchase is shared out among its possible causes, which are the other items of its basket and
the item's own popularity. A rule's weight is the credit that it gets for each basket with its
antecedent, and the next round shares the purchases out in proportion to those weights. That is the
EM algorithm for a sum of rates, and each consequent's rules are learned apart from all others.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basketry.analysis.pairs import (
    Pairs,
    Shop,
    Tally,
    holder,
    items_in_play,
    meet,
    pairs_of_each,
    rows_of,
    shop_of,
)
from basketry.association.arrays import Floats, FoundRules, members
from basketry.engine.arrays import Ints, Sets
from basketry.engine.native.jit import kernel
from basketry.mining.job import Job
from basketry.mining.measuring import chance_of
from basketry.model.rules import Rules, mean_values

# Weights are whole millionths, so that their sums are exact in any program and from any file.
_UNIT = 1_000_000
# Later rounds fit the past better, and the future no better.
_ROUNDS = 3
# Every antecedent gets this many further baskets in which it caused nothing.
_IDLE_BASKETS = 20
_LEAST_WEIGHT = 0.003
# A pair must be in two baskets, or in three among this many, where two are mostly chance.
_MANY_BASKETS = 10_000


class _Evidence(NamedTuple):
    """`says` is how much a basket of each size counts, and `exposures` adds that up for each item.
    `bases` are the weights of the rules from no item."""

    says: Floats
    exposures: Floats
    bases: Floats


def recommender_rules(job: Job) -> Rules:
    rows, catalog = rows_of(job), job.baskets.context.catalog
    counts, offered = rows.item_counts, items_in_play(job, 1) & ~catalog.is_category
    least = 2 if rows.n_baskets < _MANY_BASKETS else 3
    paired = offered & (counts >= least)
    shop = shop_of(rows, paired)
    evidence = _evidence(shop, counts / max(int(counts[offered].sum()), 1))

    def find(items: Ints, room: int) -> Pairs:
        pairs, (weights, claims) = Pairs.with_room(room, 1), np.zeros((2, rows.n_items))
        written = _learn(shop, evidence, least, items, Tally.of(shop), weights, claims, pairs)
        return pairs.take(np.arange(written))

    pairs = pairs_of_each(np.flatnonzero(paired), shop.steps, find, job.run, "Raise `max_results`.")
    weights = np.rint(pairs.figures[:, 0] * _UNIT).astype(np.int64)
    heaviest = np.argsort(-weights, kind="stable")
    pairs, sellers = pairs.take(heaviest), np.flatnonzero(offered)
    sellers = sellers[np.argsort(-counts[sellers], kind="stable")]
    consequents = np.append(pairs.items, sellers).astype(np.int32)
    offsets = np.arange(len(consequents) + 1)
    found = FoundRules(
        Sets(np.minimum(offsets, len(pairs.others)), pairs.others.astype(np.int32)),
        Sets(offsets, consequents),
        np.append(pairs.counts, counts[sellers]),
        np.append(counts[pairs.others], np.full(len(sellers), rows.n_baskets)),
        counts[consequents],
    )
    bases = np.rint(evidence.bases[sellers] * _UNIT).astype(np.int64)
    figures = {"weight": np.append(weights[heaviest], bases)}
    origin = replace(job.origin(), baseline=chance_of(job).baseline)
    return Rules(found, origin, mean_values(job.baskets), measures=("weight",), figures=figures)


def _evidence(shop: Shop, bases: Floats) -> _Evidence:
    # The items of one basket are no independent witnesses, so a long basket says less of each.
    sizes = np.diff(shop.baskets.offsets)
    says = np.append([0, 0], np.arange(2, sizes.max(initial=0) + 1) ** -0.5)
    entries = says[sizes].repeat(sizes)
    exposures = np.bincount(shop.baskets.items[: len(entries)], entries, len(bases))
    idle = _IDLE_BASKETS * entries.sum() / max(len(entries), 1)
    return _Evidence(says, exposures + idle, bases)


@kernel
def _learn(
    shop: Shop,
    evidence: _Evidence,
    least: int,
    items: Ints,
    tally: Tally,
    weights: Floats,
    claims: Floats,
    pairs: Pairs,
) -> int:
    """Write the rules that lead to these items. Their antecedents are `pairs.others`."""
    written = 0
    for item in items:
        n_met = meet(shop, item, tally)
        n_causes = 0
        for at in range(n_met):
            other = tally.met[at]
            if other != item and tally.counts[other] >= least:
                tally.met[n_causes], weights[other] = other, 1.0
                n_causes += 1
            else:
                tally.counts[other] = 0
        causes, base = tally.met[:n_causes], 1.0
        for _ in range(_ROUNDS if n_causes else 0):
            for other in causes:
                claims[other] = 0.0
            for at in range(shop.holders.offsets[item], shop.holders.offsets[item + 1]):
                basket, total = holder(shop, at), base
                say = evidence.says[len(members(shop.baskets, basket))]
                for other in members(shop.baskets, basket):
                    total += weights[np.uint32(other)]
                share = say / total
                for other in members(shop.baskets, basket):
                    claims[np.uint32(other)] += share
            for other in causes:
                weights[other] *= claims[other] / evidence.exposures[other]
            base = evidence.bases[item]
        for other in causes:
            if weights[other] >= _LEAST_WEIGHT:
                pairs.items[written], pairs.others[written] = item, other
                pairs.counts[written] = tally.counts[other]
                pairs.figures[written, 0] = weights[other]
                written += 1
            tally.counts[other], weights[other] = 0, 0.0
    return written
