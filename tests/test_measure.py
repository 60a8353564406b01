"""Measuring given itemsets, against the definitions."""

import operator
import random
import statistics
from collections import Counter
from dataclasses import dataclass
from functools import reduce

import naive
import numpy as np
import pytest

from basketry.engine import measure as measuring
from basketry.engine.arrays import Rows, Sets, offsets_of
from basketry.engine.measure import (
    basket_sizes,
    holders,
    item_totals,
    measure,
    spread,
    value_spread,
)
from basketry.engine.query import Run
from basketry.errors import OutOfTime

N_ITEMS = 12
EVERYTHING = {"values": True, "item_values": True, "basket_value": True, "largest": True}
EVERYTHING |= {"bought_value": True}


def as_rows(baskets, returns=(), *, valued=True):
    rows = [*baskets, *returns]
    values = np.array([value for row in rows for value in row.values()], np.int64)
    return Rows(
        offsets_of(np.array([len(row) for row in rows], np.int64)),
        np.array([item for row in rows for item in row], np.int32),
        values if valued else None,
        len(baskets),
        N_ITEMS,
        np.arange(len(baskets), dtype=np.int32) // 4,
    )


@dataclass
class Chunked:
    pieces: list
    n_items: int = N_ITEMS

    def chunks(self):
        return iter(self.pieces)

    def total(self, task):
        return reduce(operator.add, map(task, self.pieces))


def random_rows(rng, number, valued):
    # From items in nearly every row to items too rare for a bitset.
    chances = [0.9, 0.7, 0.5, 0.5, 0.3, 0.1, 0.02, 0.006, 0.006, 0.004, 0.004, 0]
    rows = [
        [item for item in range(N_ITEMS) if rng.random() < chances[item]] for _ in range(number)
    ]
    for row in rows[::300]:
        row[:] = {*row, 7, 8, 9}
    return [
        {item: rng.randint(-9, 20) if valued else 1 for item in rng.sample(row, len(row))}
        for row in rows
    ]


@pytest.mark.parametrize("n_baskets", [0, 1, 63, 64, 65, 1500])
@pytest.mark.parametrize("seed", range(4))
def test_every_measure_equals_its_definition(seed, n_baskets, monkeypatch):
    monkeypatch.setattr(measuring, "_ENTRIES_IN_CACHE", 4)
    rng, valued, losses = random.Random(seed), seed != 0, seed == 3
    baskets, returns = random_rows(rng, n_baskets, valued), random_rows(rng, 9 * seed, valued)
    itemsets = [sorted(rng.sample(range(N_ITEMS), rng.randint(1, 4))) for _ in range(80)]
    itemsets += [[7, 8], [0, 7, 8, 9], [-1, 0], []]
    database = as_rows(baskets, returns, valued=valued)
    if seed == 2:
        database = Chunked([as_rows(baskets[:40], returns[:5]), as_rows(baskets[40:], returns[5:])])
    run = Run(threads=1 + seed % 2)

    found = measure(database, Sets.of(itemsets), run, losses=losses, **EVERYTHING)

    rows = baskets + returns
    counts = [naive.count(baskets, itemset) for itemset in itemsets]
    assert found.counts.tolist() == counts
    assert measure(database, Sets.of(itemsets), run).counts.tolist() == counts
    assert found.values.tolist() == [naive.value(rows, itemset) for itemset in itemsets]
    assert found.item_values.tolist() == [
        sum(row[item] for row in naive.holding(rows, itemset))
        for itemset in itemsets
        for item in itemset
    ]
    held = [naive.holding(baskets, itemset) for itemset in itemsets]
    assert found.basket_values.tolist() == [sum(sum(row.values()) for row in own) for own in held]
    assert found.largest.tolist() == [
        (min if losses else max)((naive.value([row], itemset) for row in own), default=0)
        for itemset, own in zip(itemsets, held, strict=True)
    ]
    assert found.bought_values.tolist() == [naive.value(baskets, itemset) for itemset in itemsets]
    visits = [
        Counter(at // 4 for at, basket in enumerate(baskets) if {*itemset} <= basket.keys())
        for itemset in itemsets
    ]
    found = measure(database, Sets.of(itemsets), run, customers=True, values=seed == 1)
    assert found.customers.tolist() == [*map(len, visits)]
    assert found.squares.tolist() == [sum(n * n for n in own.values()) for own in visits]
    by_size = spread(database, Sets.of(itemsets), run, basket_sizes).dense(N_ITEMS)
    assert by_size.tolist() == [
        np.bincount([*map(len, own)], minlength=N_ITEMS).tolist() for own in held
    ]
    parts = [itemset[:2] for itemset in itemsets]
    medians = value_spread(database, Sets.of(itemsets), Sets.of(parts), run).medians()
    assert [None if np.isnan(own) else own for own in medians] == [
        statistics.median(naive.value([row], part) for row in own) if own else None
        for part, own in zip(parts, held, strict=True)
    ]
    assert item_totals(database).tolist() == [naive.value(rows, [at]) for at in range(N_ITEMS)]
    assert holders(database, np.array([1, 2], np.int32)).tolist() == [
        at for at, basket in enumerate(baskets) if {1, 2} <= basket.keys()
    ]


def test_a_category_does_not_count_twice_in_a_basket_value():
    parents = np.array([2, 2] + [-1] * (N_ITEMS - 2), np.int32)
    rows = as_rows([{0: 3, 1: 4, 2: 7}])
    found = measure(rows, Sets.of([[0]]), Run(), basket_value=True, parents=parents)
    assert found.basket_values.tolist() == [7]


def test_measuring_keeps_a_deadline():
    with pytest.raises(OutOfTime):
        measure(as_rows([{0: 1}]), Sets.of([[0]]), Run(deadline=0))
