"""The papers' algorithms against the oracle, on arrays."""

import random
import time
import tracemalloc
from functools import partial
from itertools import combinations

import naive
import numpy as np
import pytest
import test_engine

import basketry as bk
from basketry import BasketryError, TooManyResults, classic
from basketry.classic import closet, levelwise, store
from basketry.engine.query import Query, Run
from basketry.errors import OutOfTime
from basketry.options.table import Options

SWITCHES = [off for n in range(5) for off in combinations(closet.OPTIMISATIONS, n)]
QUERIES = {
    name: Query("frequent", min_value=1) if known.verb == "share" else Query(known.verb)
    for name, known in classic.ALGORITHMS.items()
}


def rows_of(baskets, n_items, returns=()):
    return test_engine.rows_of(baskets, returns, n_items)


def mine(algorithm, rows, query, run, options, entry=classic.mine):
    return entry(rows, query, run, Options(algorithm=algorithm, **options))


count = partial(mine, entry=classic.count)


def listed(found):
    sets = [tuple(ids.tolist()) for ids in np.split(found.sets.items, found.sets.offsets[1:])][:-1]
    columns = [found.counts] if found.values is None else [found.counts, found.values]
    return list(zip(sets, *(column.tolist() for column in columns), strict=True))


def random_baskets(rng, n_items, n_baskets, values=(1, 9)):
    """Some items are in every basket or in none, and the last one always goes with the first."""
    chances = [rng.choice([0, 0.15, 0.4, 0.6, 0.8, 0.9, 1]) for _ in range(n_items)]
    baskets = []
    for _ in range(n_baskets):
        items = {item for item in range(n_items) if rng.random() < chances[item]}
        items = sorted(items | {n_items - 1} if 0 in items else items)
        baskets.append({item: rng.randint(*values) for item in rng.sample(items, len(items))})
    return baskets


def random_case(seed, values=(1, 9)):
    rng = random.Random(seed)
    n_items, n_baskets = rng.randint(2, 9), rng.choice([0, 1, 2, 5, 9, 20, 63, 64, 65, 130])
    asked = {"min_count": rng.randint(1, 1 + n_baskets // rng.choice([1, 3, 10]))}
    first, second = rng.sample(range(n_items), 2)
    constraints = {"min_size": 2, "max_size": rng.randint(2, 4), "top": 5}
    constraints |= {"containing": (first,), "exclude": (second,)}
    asked |= {name: value for name, value in constraints.items() if rng.random() < 0.2}
    return rng, random_baskets(rng, n_items, n_baskets, values), n_items, asked


def agrees(algorithm, baskets, n_items, asked, returns=(), **options):
    kind = QUERIES[algorithm].kind
    expected = naive.itemsets(baskets, kind, returns=returns, **asked)
    call = algorithm, rows_of(baskets, n_items, returns), Query(kind, **asked), Run()
    assert listed(mine(*call, options).found) == expected
    assert count(*call, options) == len(expected)


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    """Make stores grow and joins come in several batches, even on tiny data."""
    monkeypatch.setattr(store, "_FIRST_ROOM", 2)
    monkeypatch.setattr(levelwise, "_JOINS_AT_ONCE", 7)


@pytest.mark.parametrize("algorithm", ["apriori", "a-close", "charm", "closet"])
def test_searches_by_count_equal_the_oracle(algorithm):
    for seed in range(200):
        agrees(algorithm, *random_case(seed)[1:])


@pytest.mark.parametrize("projection", ["tree", "partition"])
@pytest.mark.parametrize("without", SWITCHES, ids="+".join)
def test_closet_equals_the_oracle_with_any_optimisations_off(without, projection):
    for seed in range(40):
        agrees("closet", *random_case(seed)[1:], without=without, projection=projection)


def test_closet_partitions_again_while_a_tree_would_not_fit(monkeypatch):
    monkeypatch.setattr(closet, "_BYTES_FOR_A_TREE", 10**7)
    options = {"projection": "partition", "memory": 10**9}
    mixed = 0
    for seed in range(40):
        _, baskets, n_items, asked = random_case(seed)
        agrees("closet", baskets, n_items, asked, **options)
        outcome = mine("closet", rows_of(baskets, n_items), Query("closed"), Run(), options)
        trees, *_, partitioned = outcome.optimisations["fired"]
        mixed += trees > 0 and partitioned > 1
    assert mixed


@pytest.mark.parametrize("algorithm", ["fsm", "zp", "zsp"])
def test_searches_by_value_equal_the_oracle(algorithm):
    for seed in range(150):
        rng, baskets, n_items, asked = random_case(seed, values=(1, 1 + seed % 12))
        total = sum(sum(basket.values()) for basket in baskets)
        asked |= {"min_value": rng.randint(1, 1 + total // 2), "min_count": 1 + seed % 3 // 2}
        agrees(algorithm, baskets, n_items, asked)


@pytest.mark.parametrize("algorithm", ["zp", "zsp"])
def test_zero_pruning_takes_any_values_and_returns(algorithm):
    for seed in range(80):
        rng, baskets, n_items, asked = random_case(seed, values=(-4, 6))
        returns = random_baskets(rng, n_items, 3, values=(-5, 1))
        agrees(algorithm, baskets, n_items, asked | {"min_value": rng.randint(1, 20)}, returns)


def test_the_closed_miners_agree_beyond_the_reach_of_the_oracle():
    rng = random.Random(1)
    baskets = [dict.fromkeys(rng.sample(range(150), rng.randint(0, 25)), 1) for _ in range(900)]
    call = rows_of(baskets, 150), Query("closed", min_count=4), Run(), {}
    first, *others = (mine(name, *call).found for name in ("closet", "charm", "a-close"))
    assert len(first) > 10_000
    assert all(listed(found) == listed(first) for found in others)


def test_a_small_k_prime_loses_only_what_theorem_3_2_allows_and_says_so():
    lost = 0
    for seed in range(60):
        rng, baskets, n_items, _ = random_case(seed, values=(1, 2))
        least = 1 + sum(sum(basket.values()) for basket in baskets) // rng.choice([2, 3])
        call = rows_of(baskets, n_items), Query("frequent", min_value=least), Run()
        complete, partial = (mine("fsm", *call, {"k_prime": k}) for k in (None, 1))
        missing = set(listed(complete.found)) - set(listed(partial.found))
        assert set(listed(partial.found)) <= set(listed(complete.found))
        assert all(len(items) > 2 for items, _, _ in missing)
        assert not complete.notes
        assert bool(partial.notes) == (max(map(len, baskets), default=0) > 2)
        lost += len(missing)
    assert lost


def test_fsm_is_exact_where_its_critical_function_would_overflow():
    baskets = [{0: 2**60, 1: 1, 2: 2**60 + 1}, {1: 1, 2: 3}, {0: 2**59}]
    agrees("fsm", baskets, 3, {"min_value": 2**61 + 2})


@pytest.fixture(scope="module")
def endless():
    """Forty baskets that each lack one of forty items: every itemset is closed."""
    return rows_of([{item: 1 for item in range(40) if item != gap} for gap in range(40)], 40)


@pytest.mark.parametrize("algorithm", QUERIES)
def test_a_run_stops_before_it_outgrows_memory(algorithm, endless, monkeypatch):
    monkeypatch.undo()
    limit = 40_000_000
    count(algorithm, rows_of([{0: 1, 1: 1, 2: 1}], 3), QUERIES[algorithm], Run(), {})
    tracemalloc.start()
    try:
        with pytest.raises(BasketryError, match=r'outgrow its 40.0 MB of memory.*"auto"'):
            mine(algorithm, endless, QUERIES[algorithm], Run(), {"memory": limit})
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("algorithm", QUERIES)
def test_a_run_hears_its_deadline_and_its_progress_callback(algorithm, endless):
    with pytest.raises(OutOfTime):
        mine(algorithm, endless, QUERIES[algorithm], Run(deadline=time.monotonic() - 1), {})
    heard = []

    def interrupt(done, results):
        heard.append(done)
        if len(heard) == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mine(algorithm, endless, QUERIES[algorithm], Run(progress=interrupt), {})
    assert heard == sorted(heard)
    assert 0 <= heard[0] <= heard[-1] < 1


@pytest.mark.parametrize("algorithm", QUERIES)
def test_max_results_is_inclusive_and_does_not_limit_a_count(algorithm):
    call = algorithm, rows_of([{0: 1, 1: 1}, {0: 1}, {1: 1}], 2), QUERIES[algorithm]
    assert len(mine(*call, Run(max_results=3), {}).found) == 3
    assert count(*call, Run(max_results=2), {}) == 3
    with pytest.raises(TooManyResults):
        mine(*call, Run(max_results=2), {})


@pytest.mark.parametrize(
    ("verb", "algorithm", "options", "message"),
    [
        (bk.closed, "eclat", {}, 'must be one of .*"auto"'),
        (bk.frequent, "closet", {}, "For frequent, .* apriori or auto"),
        (bk.maximal, "charm", {}, "is for closed"),
        (bk.share_frequent, "apriori", {}, "be fsm, zp, zsp"),
        (bk.rules, "charm", {}, "`basis` all, .* apriori"),
        (bk.rules, "apriori", {"min_value": 1}, "`min_value`"),
        (bk.share_frequent, "fsm", {"closed": True}, '`closed`.*"auto"'),
        (bk.share_frequent, "zsp", {"losses": True}, "`losses`"),
        (bk.share_frequent, "zsp", {"k_prime": 2}, "`k_prime` .* fsm"),
        (bk.share_frequent, "fsm", {"k_prime": 0}, "`k_prime`"),
        (bk.closed, "auto", {"without": ["pruning"]}, "`without` .* closet"),
        (bk.closed, "closet", {"without": "speed"}, "`without` takes"),
        (bk.closed, "closet", {"projection": "disk"}, "`projection`"),
        (bk.closed, "closet", {"min_count": None}, "without a threshold"),
        (bk.closed, "closet", {"basket": "a", "item": "b", "category": "c"}, "`category`"),
    ],
)
def test_a_refusal_comes_before_any_reading(verb, algorithm, options, message):
    with pytest.raises(BasketryError, match=message):
        verb("no such file.csv", algorithm=algorithm, **{"min_count": 2} | options)


def test_baskets_that_hold_categories_are_refused():
    with pytest.raises(BasketryError, match="`category`"):
        mine("closet", rows_of([{0: 1, 1: 1}], 2), Query("closed", parents=(1, -1)), Run(), {})


@pytest.mark.parametrize(("value", "returns"), [(0, []), (-1, []), (1, [{0: -1}]), (1, [{0: 1}])])
def test_fsm_refuses_what_lemma_3_2_does_not_cover(value, returns):
    with pytest.raises(BasketryError, match=r'above 0.*"auto"'):
        mine("fsm", rows_of([{0: 5, 1: value}], 2, returns), QUERIES["fsm"], Run(), {})
