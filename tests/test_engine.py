"""The engine against the oracle, on arrays, across all its seams."""

import random
from dataclasses import dataclass, replace
from itertools import cycle, pairwise

import naive
import numpy as np
import pytest

from basketry.engine import root, search, state, walk_driver
from basketry.engine.arrays import Part, Rows, offsets_of
from basketry.engine.query import Allowance, Query, Run
from basketry.engine.ranking import best_first
from basketry.engine.ranking.comparison import ascending
from basketry.engine.walk import advance as walk_advance
from basketry.errors import OutOfTime, TooManyResults

KINDS = ["frequent", "closed", "maximal", "generators", "share", "closed share"]
FORMS = [-1, state.SPARSE, state.BUCKET_MASKS, state.ROW_MASKS, state.ITEM_MASKS]
GUARD = 256


@pytest.fixture(autouse=True)
def guarded_memory(monkeypatch):
    """Kernels check no bounds, so their memory starts dirty and has guards on both sides."""
    blocks = []

    def allocate(n, dtype):
        blocks.append(np.full(n * np.dtype(dtype).itemsize + 2 * GUARD, 0xA5, np.uint8))
        return blocks[-1][GUARD:-GUARD].view(dtype)

    monkeypatch.setattr(walk_driver, "allocate", allocate)
    monkeypatch.setattr(
        walk_driver, "TUNING", walk_driver.Tuning(least_block=4096, work_without_masks=0)
    )
    yield
    assert all((block[:GUARD] == 0xA5).all() and (block[-GUARD:] == 0xA5).all() for block in blocks)


def force(monkeypatch, form, **tuning):
    """The root has row masks too for every third search in that form."""
    monkeypatch.setattr(
        walk_driver, "TUNING", replace(walk_driver.TUNING, forced_form=form, **tuning)
    )
    if form >= 0:
        turns = cycle([form == state.ROW_MASKS, False, False])
        monkeypatch.setattr(root, "suits_masks", lambda *_: next(turns))


def cramp(monkeypatch, form):
    """Arenas that must grow at every step, and kernels that must resume after every step."""
    force(monkeypatch, form, budget=60, batch=3, least_block=1, growth=1)
    monkeypatch.setattr(best_first, "PILE_ROWS", 8)
    monkeypatch.setattr(root, "_LEAST_SPAN", 10)


def rows_of(baskets, returns, n_items):
    rows = [*baskets, *returns]
    return Rows(
        offsets_of(np.array([len(row) for row in rows], np.int64)),
        np.array([item for row in rows for item in row], np.int32),
        np.array([value for row in rows for value in row.values()], np.int64),
        len(baskets),
        n_items,
    )


def table(found):
    offsets, items = found.sets.offsets.tolist(), found.sets.items.tolist()
    sets = [tuple(items[start:end]) for start, end in pairwise(offsets)]
    figures = [found.counts] if found.values is None else [found.counts, found.values]
    return list(zip(sets, *(column.tolist() for column in figures), strict=True))


def random_rows(rng, n_rows, n_items, longest, lowest):
    """Rows drawn round a few patterns, so that items imply one another and rows repeat."""
    patterns = [rng.sample(range(n_items), min(n_items, longest)) for _ in range(rng.randint(1, 5))]
    rows = []
    for _ in range(n_rows):
        items = {item for item in rng.choice(patterns) if rng.random() < 0.7}
        items |= set(rng.sample(range(n_items), min(n_items, rng.randint(0, 2))))
        rows.append(
            {item: rng.randint(lowest, 9) for item in rng.sample(sorted(items), len(items))}
        )
    return rows


def random_query(rng, kind, n_items):
    options = {"min_count": rng.choice([1, 1, 2, 3, 5])}
    if "share" in kind:
        options |= {"min_value": rng.choice([1, 10, 30, 80]), "losses": rng.random() < 0.25}
    chances = {
        "top": rng.choice([1, 3, 10, 100]),
        "min_size": rng.randint(1, 3),
        "max_size": rng.randint(3, 5) if rng.random() < 0.6 else rng.randint(1, 2),
        "containing": tuple(rng.sample(range(n_items), min(n_items, rng.randint(1, 2)))),
        "exclude": (rng.randrange(n_items),),
    }
    options |= {name: value for name, value in chances.items() if rng.random() < 0.25}
    return {"share": "frequent", "closed share": "closed"}.get(kind, kind), options


def check(rng, kind, baskets, returns, n_items, wrap=lambda rows: rows):
    kind, options = random_query(rng, kind, n_items)
    expected = naive.itemsets(baskets, kind, returns=returns, **options)
    database, query = wrap(rows_of(baskets, returns, n_items)), Query(kind, **options)
    run = Run(threads=rng.choice([1, 2, 3]))
    assert table(search.mine(database, query, run)) == expected, (baskets, returns, query)
    assert search.count(database, query, run) == len(expected), (baskets, returns, query)


def small_data(rng):
    n_items, lowest = rng.randint(1, 10), rng.choice([1, 0, -9])
    rows = random_rows(rng, rng.randint(0, 24), n_items, 6, lowest)
    n_returns = rng.choice([0, len(rows) // 3])
    return rows[n_returns:], rows[:n_returns], n_items


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_small_data_in_every_form(kind, form, monkeypatch):
    cramp(monkeypatch, form)
    for seed in range(80):
        rng = random.Random(f"{kind} {form} {seed}")
        check(rng, kind, *small_data(rng))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_rows_and_items_round_a_word(kind, form, monkeypatch):
    force(monkeypatch, form, budget=2000)
    for n_rows in 63, 64, 65, 257:
        for n_items in 63, 64, 65, 140:
            rng = random.Random(f"{kind} {form} {n_rows} {n_items}")
            baskets = random_rows(rng, n_rows, n_items, 5, rng.choice([1, -5]))
            for item in range(n_items):
                baskets[item % n_rows][item] = 3
            check(rng, kind, baskets, random_rows(rng, rng.choice([0, 6]), n_items, 5, -9), n_items)


@pytest.mark.parametrize("form", [state.SPARSE, state.BUCKET_MASKS])
@pytest.mark.parametrize("kind", ["frequent", "closed", "maximal", "generators"])
def test_columns_of_several_vectors(kind, form, monkeypatch):
    force(monkeypatch, form, budget=2000)
    for n_items in 511, 513, 1100:
        rng = random.Random(f"{kind} {form} {n_items}")
        baskets = random_rows(rng, n_items, 12, 4, 1)
        for item, row in enumerate(rng.sample(range(n_items), n_items - 12), 12):
            baskets[row][item] = baskets[row - rng.randint(1, 2)][item] = 1
        found = search.mine(rows_of(baskets, [], n_items), Query(kind, min_count=2), Run(threads=2))
        assert table(found) == naive.itemsets(baskets, kind, min_count=2)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_dense_rows_among_rare_items(kind, form, monkeypatch):
    """Deep searches, in which wide masks narrow and tables of subsets outgrow one vector."""
    force(monkeypatch, form, budget=2000)
    for seed in range(6):
        rng = random.Random(f"{kind} {form} {seed}")
        baskets = [
            {item: rng.randint(1, 9) for item in range(11) if rng.random() < 0.3 + item / 25}
            | {11 + row % 70: 1}
            for row in range(rng.choice([40, 350]))
        ]
        check(rng, kind, baskets, [], 81)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_items_beside_their_categories(kind, form, monkeypatch):
    force(monkeypatch, form)
    for seed in range(50):
        rng = random.Random(f"{kind} {form} {seed}")
        baskets, returns, n_items = small_data(rng)
        coarse = [rng.choice([-1, n_items + 2]) for _ in range(2)]
        parents = (*(n_items + rng.randrange(2) for _ in range(n_items)), *coarse, -1)
        baskets, returns = (naive.with_categories(rows, parents) for rows in (baskets, returns))
        name, options = random_query(rng, kind, n_items + 3)
        expected = naive.itemsets(baskets, name, returns=returns, parents=parents, **options)
        rows, query = (
            rows_of(baskets, returns, n_items + 3),
            Query(name, parents=parents, **options),
        )
        rows = Parted(rows, rng) if seed % 2 else rows
        assert table(search.mine(rows, query, Run())) == expected, (baskets, returns, query)
        assert search.count(rows, query, Run()) == len(expected), (baskets, returns, query)


@pytest.mark.parametrize("kind", ["frequent", "closed share"])
def test_a_first_run_starts_without_masks_and_takes_them_up_midway(kind, monkeypatch):
    force(monkeypatch, -1, budget=60, work_without_masks=10**6)
    monkeypatch.setattr(walk_driver, "is_ready", lambda *call: False)
    walks = set()

    def advance(walk):
        walks.add(walk._numba_type_.traits["has_masks"])
        # The next step is the last one without masks, one time in five.
        walk_driver.WARMING.work = 10**6 * (rng.random() < 0.2)
        return walk_advance(walk)

    monkeypatch.setattr(walk_driver, "advance", advance)
    for seed in range(100):
        rng = random.Random(f"{kind} {seed}")
        monkeypatch.setattr(walk_driver.WARMING, "work", 0)
        check(rng, kind, *small_data(rng))
    assert walks == {False, True}


def one_basket(n_items):
    return rows_of([dict.fromkeys(range(n_items), 1)], [], n_items)


def test_the_top_of_a_long_basket_does_not_list_every_tie():
    n, run = 5000, Run(allowance=Allowance(10**8))
    pairs = search.mine(one_basket(n), Query("frequent", top=3, min_size=2), run)
    assert table(pairs) == [((0, 1), 1), ((0, 2), 1), ((0, 3), 1)]
    richest = search.mine(one_basket(n), Query("frequent", min_value=1, top=3), run)
    assert [set(range(n)) - set(row[0]) for row in table(richest)] == [set(), {n - 1}, {n - 2}]


@pytest.mark.parametrize("entry", [search.mine, search.stream])
@pytest.mark.parametrize("threshold", [{"min_value": 1998}, {"min_size": 1998}])
def test_two_million_long_results_are_refused_before_many_are_stored(entry, threshold, monkeypatch):
    monkeypatch.setattr(search, "_BYTES_ON_TRUST", 10**6)
    run = Run(threads=1, max_held_bytes=10**7)
    with pytest.raises(TooManyResults, match=r"more than 1.6 GB, with about 1,99. items.*`closed`"):
        list(entry(one_basket(2000), Query("frequent", **threshold), run))


@pytest.mark.parametrize("top", [None, 20])
@pytest.mark.parametrize("min_value", [None, 150])
def test_the_work_is_the_same_for_any_number_of_threads(min_value, top, monkeypatch):
    cramp(monkeypatch, -1)
    rows = rows_of(random_rows(random.Random(0), 400, 90, 9, 1), [], 90)
    query, plenty = Query("closed", 2, min_value, top=top), Allowance(10**12)
    expected = table(search.mine(rows, query, Run(threads=1, allowance=plenty)))
    work = 10**12 - plenty.left
    for threads in 2, 3:
        assert table(search.mine(rows, query, Run(threads, allowance=Allowance(work)))) == expected
        with pytest.raises(OutOfTime):
            search.mine(rows, query, Run(threads, allowance=Allowance(work - 1)))


@dataclass
class Parted:
    """Rows split by groups of items, and the first group's items again by what follows them."""

    rows: Rows
    rng: random.Random

    def __getattr__(self, name):
        return getattr(self.rows, name)

    def search(self, query, run, task):
        """As on Spark, where each part has a task of its own."""
        return [outcome for part in self.parts() for outcome in task([part], run)]

    def parts(self):
        order = self.rng.sample(range(self.n_items), self.n_items)
        first, cut = order[0], self.rng.randint(1, len(order))
        yield Part(self.rows, holds=[first], any_of=order[1:cut])
        yield Part(self.rows, holds=[first], avoids=order[1:cut])
        yield Part(self.rows, avoids=[first], any_of=order[1:cut])
        yield Part(self.rows, avoids=order[:cut], any_of=order[cut:])


@pytest.mark.parametrize("form", [-1, state.ROW_MASKS, state.SPARSE])
@pytest.mark.parametrize("kind", KINDS)
def test_parts_add_up_to_the_answer(kind, form, monkeypatch):
    force(monkeypatch, form)
    for seed in range(50):
        rng = random.Random(f"{kind} {form} {seed}")
        check(rng, kind, *small_data(rng), wrap=lambda rows, rng=rng: Parted(rows, rng))


@pytest.mark.parametrize("spread", [3, 2**40, 2**62])
def test_ascending_keeps_the_order_of_ties(spread):
    rng = random.Random(spread)
    numbers = rng.choices([rng.randint(-spread, spread) for _ in range(20)], k=300)
    assert ascending(np.array(numbers)).tolist() == sorted(range(300), key=numbers.__getitem__)
