"""Affinity, customers and the test for chance: their definitions, and their claims on real data."""

import pickle
import random
import sys
from pathlib import Path

import naive
import naive_chance
import numpy as np
import polars as pl
import pytest
from scipy import stats

import basketry as bk
from basketry.association import chance
from basketry.association.significance import log_poisson_tails
from basketry.mining import itemsets, rules, selecting
from basketry.mining.job import open_job
from basketry.options.choices import BASELINES, CHANCE_MEASURES, CORRECTIONS
from basketry.options.parsing import parse
from basketry.synthetic.products import BUNDLES

sys.path.append(str(Path(__file__).parent.parent))

from bench.noise import journey, shuffled

COLUMNS = {"basket": "order", "item": "item", "quantity": "n", "price": "price"}
KINDS = {"a": "x", "b": "x", "c": "y", "d": "y", "e": "y", "f": "z"}
TEST = {"max_p_value": 0.05, "min_confidence": 0}


def frame_of(rows, returns=(), customers=()):
    lines = [
        (at, item, sign, sign * value, customers[at] if at < len(customers) else None, KINDS[item])
        for at, row in enumerate([*rows, *returns])
        for sign in [1 if at < len(rows) else -1]
        for item, value in row.items()
    ]
    return pl.DataFrame(lines, ["order", "item", "n", "price", "who", "kind"], orient="row")


def random_shop(rng, baseline="basket_size", with_kinds=False):
    """Baskets and their oracle. A credit note and a few baskets with no customer are among them."""
    rows = [
        {item: rng.randint(1, 9) for item in rng.sample("abcdef", rng.randint(1, 4))}
        | ({"a": 2, "c": 5} if rng.random() < 0.4 else {})
        for _ in range(rng.randint(8, 40))
    ] + [{"b": 1}, dict.fromkeys("abcdef", 1)]
    who = [rng.choice([None, "p", "p", "q", "r", "s"]) for _ in rows]
    options = {"customer": "who"} if rng.random() < 0.6 else {}
    buyers = [own or at for at, own in enumerate(who)] if options else None
    baskets = bk.read(
        frame_of(rows, [{"a": -3, "c": -4}], who),
        **COLUMNS | options,
        category="kind" if with_kinds else None,
    )
    sizes = [*map(len, rows)]
    if with_kinds:
        parents = {item: f"kind={kind}" for item, kind in KINDS.items()}
        rows = naive.with_categories(rows, parents | dict.fromkeys(parents.values(), -1))
    return baskets, naive_chance.Shop(rows, buyers, sizes, baseline)


def assert_figures(row, expected):
    for name, figure in expected.items():
        wanted = None if figure is None else pytest.approx(float(figure), rel=1e-9)
        assert getattr(row, name) == wanted, (name, row)


def streamed(verb, baskets, **options):
    stream = rules.stream_rules if verb == "rules" else itemsets.stream_itemsets
    with open_job(baskets, parse(verb, options)) as job:
        return [row for batch in stream(job) for row in batch]


@pytest.fixture
def cramped(monkeypatch):
    """Limits so small that tiny data takes every path that large data does."""
    monkeypatch.setattr(chance, "_ROOM", 4000)
    monkeypatch.setattr(selecting, "BATCH_ROWS", 1)
    monkeypatch.setattr(itemsets, "_FIRST_CANDIDATES", 1)
    monkeypatch.setattr(rules, "_FIRST_UNIONS", 1)


@pytest.mark.parametrize("seed", range(12))
def test_the_figures_of_rules_and_itemsets_equal_their_definitions(seed, cramped):
    rng, baseline = random.Random(seed), BASELINES[seed % 4 == 3]
    baskets, shop = random_shop(rng, baseline, with_kinds=seed % 3 == 1)
    options = {"min_count": 2, "max_size": 4, "exclude": "f" if seed % 2 else (), "measures": "all"}
    found = bk.rules(baskets, min_confidence=0.4, baseline=baseline, **options)
    assert found.origin.baseline == baseline
    again = found.measure(baskets, measures="opportunity")
    for rule, measured in zip(found, again, strict=True):
        x, y = rule.antecedent, rule.consequent
        expected = shop.of_rule(x, y) | {"missed_count": shop.count(x) - rule.count}
        expected |= {"customers": len(shop.visits(x + y))} if shop.buyers else {}
        assert_figures(rule, expected)
        assert_figures(measured, expected | {"opportunity": shop.opportunity(x, y)})
    bundles = bk.frequent(baskets, baseline=baseline, **options)
    assert list(bundles.measure(baskets).column("count")) == list(bundles.column("count"))
    for itemset in bundles:
        assert_figures(itemset, shop.of_itemset(itemset.items))
        assert not shop.buyers or itemset.customers == len(shop.visits(itemset.items))
    assert min(len(found), len(bundles)) > 5


@pytest.mark.parametrize("verb", ["rules", "closed"])
@pytest.mark.parametrize("correction", CORRECTIONS)
def test_a_correction_counts_all_that_could_have_been_found(verb, correction):
    baskets = bk.read([*map(list, ["ab"] * 30 + ["cd"] * 25 + ["ace", "bef", "a", "c", "g"] * 9)])
    options = {"min_count": 9, "exclude": "g", "correction": correction}
    every = getattr(bk, verb)(
        baskets, **options | ({"min_confidence": 0} if verb == "rules" else {})
    )
    sizes = [sum(map(len, row[: 1 + (verb == "rules")])) for row in every]
    p_values = [row.p_value for row in every]
    expected = naive_chance.adjusted(p_values, sizes, 6, correction, verb == "rules")
    assert [row.adjusted_p_value for row in every] == pytest.approx(expected)
    assert 0 < sum(p is not None and p < 0.05 for p in expected) < len(every)
    assert set(getattr(bk, verb)(baskets, top=3, **options)) <= set(every)


@pytest.mark.parametrize("verb", ["rules", "closed", "generators", "share"])
def test_thresholds_select_from_the_full_answer_and_top_comes_last(verb, cramped):
    mine, n_rows = getattr(bk, "share_frequent" if verb == "share" else verb), 0
    for seed in range(30):
        rng = random.Random(seed)
        baskets, shop = random_shop(rng)
        shared = {"min_count": 2, "correction": rng.choice(CORRECTIONS), "measures": ["affinity"]}
        shared |= {"baseline": rng.choice(BASELINES)}
        choices = {"min_affinity": 1.05, "max_p_value": 0.9, "top": rng.choice([1, 4])}
        choices |= {"min_customers": 2} if shop.buyers else {}
        choices["by"] = rng.choice([n for n in CHANCE_MEASURES if shop.buyers or n != "customers"])
        options = {name: own for name, own in choices.items() if rng.random() < 0.45}
        every = mine(baskets, **shared | {"measures": "all"})
        for name, passes in {
            "min_affinity": pl.col("affinity") >= 1.05 - 1e-12,
            "max_p_value": pl.col("adjusted_p_value") <= 0.9,
            "min_customers": pl.col("customers") >= 2,
        }.items():
            every = every.filter(passes) if name in options else every
        if "by" in options:
            every = every.ranked(options["by"])
            figures = every.to_polars()[options["by"]]
            is_test = options["by"].endswith("p_value")
            assert figures.equals(figures.sort(descending=not is_test, nulls_last=True))
        width = 2 + (verb == "rules")
        expected = [row[:width] for row in every[: options.get("top")]]
        found = mine(baskets, **shared | options)
        assert [row[:width] for row in found] == expected, (seed, options)
        assert bk.count(baskets, verb, **shared | options) == len(expected)
        assert set(streamed(verb, baskets, **shared | options)) == set(found)
        n_rows += len(expected)
    assert n_rows > 100


def test_poisson_tails():
    counts = np.array([0, 1, 3, 3, 40, 900, 1000, 1100, 10**6, 7, 0])
    means = np.array([2, 0.001, 3, 30, 2, 1000, 1000, 1000, 10**6 - 2000, 0, 0])
    upper, lower = log_poisson_tails(counts, means)
    assert upper == pytest.approx(stats.poisson.logsf(counts - 1, means), rel=1e-7, abs=1e-12)
    assert lower == pytest.approx(stats.poisson.logcdf(counts, means), rel=1e-7, abs=1e-12)


def test_the_usual_baseline():
    def baseline(source, **options):
        return bk.closed(source, min_count=1, **options).origin.baseline

    assert baseline([["a", "b"], ["a", "c"]]) == "independence"
    assert baseline([["a"], ["a", "b", "c"]]) == "basket_size"
    records = pl.DataFrame({"x": ["a", "b"], "y": ["c", None]})
    assert baseline(records, layout="table") == "independence"
    assert baseline(bk.read(records, layout="table")) == "independence"
    assert baseline(records, layout="table", baseline="basket_size") == "basket_size"
    lines = frame_of([{"a": 1, "b": 1}, {"a": 1, "c": 1}])
    assert baseline(lines, **COLUMNS, category="kind") == "independence"


def test_one_customers_habit_never_passes_unless_the_textbook_is_asked_for():
    rows = [{"a": 1, "b": 1}] * 30 + [{"c": 1, "d": 1}] * 30
    lines = frame_of(rows, customers=["p"] * 30 + [str(at) for at in range(30)])
    options = {**COLUMNS, "customer": "who", "min_count": 2, **TEST}
    assert [rule.customers for rule in bk.rules(lines, **options)] == [30, 30]
    assert len(bk.rules(lines, baseline="independence", **options)) == 4


@pytest.mark.parametrize("verb", ["rules", "closed"])
def test_a_saved_result_keeps_its_figures_and_gains_others_from_baskets(verb, tmp_path):
    baskets, _ = random_shop(random.Random(2))
    plain = getattr(bk, verb)(baskets, min_count=2)
    full = getattr(bk, verb)(baskets, min_count=2, measures=["all", "adjusted_p_value"])
    for name in "affinity", "p_value", "expected_count":
        with pytest.raises(bk.BasketryError, match="`measure`"):
            plain.with_measures(name)
        assert name not in plain.with_measures("all").to_polars().columns
    chosen = ["affinity", "expected_count", "p_value", "adjusted_p_value", "customers"]
    for extension in "parquet", "csv":
        full.write(path := tmp_path / f"full.{extension}")
        assert bk.load(path).to_polars()[chosen].equals(full.to_polars()[chosen])
    plain.write(path := tmp_path / "plain.parquet")
    for result in bk.load(path), pickle.loads(pickle.dumps(plain)):
        assert result.origin.baseline == "basket_size"
        measured = result.measure(baskets).with_measures(*chosen)
        assert measured.to_polars()[chosen].equals(full.to_polars()[chosen])


def test_what_no_basket_could_hold_has_no_affinity_and_ranks_last():
    found = bk.rules([list("ab"), list("cd"), list("ce"), ["a"]], min_count=1)
    later = found.measure([list("ce"), list("cz"), ["a"], ["b"]], measures=["affinity", "p_value"])
    best, *_, last = later.ranked("affinity")
    assert (best.count, last.affinity, last.p_value) == (1, None, 1)


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        ("rules", {"min_affinity": 2}, "`min_affinity` needs `min_support`"),
        ("share_frequent", {"by": "affinity", "min_value": 1}, "`by` affinity needs `min_support`"),
        ("closed", {"by": "p_value"}, "`min_count`"),
        ("closed", {"min_customers": 2}, "needs `customer`"),
        ("rules", {"measures": "customers"}, "needs `customer`"),
        ("rules", {"by": "opportunity"}, "with values"),
    ],
)
def test_what_a_measure_needs_is_named(verb, options, message):
    with pytest.raises(bk.BasketryError, match=message):
        getattr(bk, verb)([["a", "b"], ["a"]], **options)


@pytest.mark.parametrize("closed", [False, True])
def test_a_loss_is_one_in_the_bundles_own_baskets(closed, cramped):
    n_dropped = 0
    for seed in range(60):
        rng = random.Random(seed)

        def row(low, high, rng=rng):
            return {
                item: rng.randint(low, high) for item in rng.sample("abcdef", rng.randint(1, 4))
            }

        rows = [row(rng.choice([1, 1, -9]), 5) for _ in range(8)]
        returns = [row(-30, -1) for _ in range(2)]
        options = {"min_value": 1, "losses": True, "min_size": rng.choice([1, 1, 2])}
        options["containing"] = rng.sample(sorted(rows[0]), rng.random() < 0.2)
        every = naive.itemsets(rows, "closed" if closed else "frequent", returns=returns, **options)
        true = [own for own in every if len(own[0]) == 1 or naive.value(rows, own[0]) < 0]
        options |= {"closed": closed, "top": rng.choice([None, 2, 5])}
        baskets = bk.read(frame_of(rows, returns), **COLUMNS)
        found = bk.share_frequent(baskets, **options)
        assert [(own.items, own.count, own.value) for own in found] == true[: options["top"]]
        assert bk.count(baskets, "share", **options) == len(found)
        n_dropped += len(every) - len(true)
    assert n_dropped > 30


def test_the_figures_of_groceries(data):
    found = bk.rules(data / "groceries.csv", min_count=19, min_confidence=0.25, measures="all")
    figures = {
        " > ".join(map(", ".join, row[:2])): (round(row.expected_count, 3), round(row.affinity, 3))
        for row in found
    }
    assert figures["yogurt > whole milk"] == (513.819, 1.072)
    assert figures["flour > sugar"] == (14.149, 3.463)
    assert figures["bottled beer, liquor > red/blush wine"] == (0.475, 40.031)
    assert figures["root vegetables, tropical fruit > other vegetables, whole milk"] == (
        45.547,
        1.515,
    )


def test_the_figures_of_online_retail(data):
    columns = {"basket": "InvoiceNo", "item": "StockCode", "customer": "CustomerID"}
    baskets = bk.read(
        data / "online_retail.csv.gz", **columns, quantity="Quantity", price="UnitPrice"
    )
    found = bk.rules(baskets, min_count=390, min_confidence=0, measures=["all", "opportunity"])
    by_sides = {(*row.antecedent, *row.consequent): row for row in found}
    cups, cakes = by_sides["22697", "22699"], by_sides["22423", "47566"]
    assert (cups.customers, cups.missed_count, cups.opportunity) == (538, 247, 4371.90)
    assert [round(own.expected_count, 3) for own in (cups, cakes)] == [220.527, 273.738]
    assert {own.size for own in bk.share_frequent(baskets, losses=True)} == {1}
    options = {"closed": True, "min_size": 2, "exclude": ["DOT", "POST"], "top": 2}
    assert "`min_count`" in bk.share_frequent(baskets, **options).origin.notes[-1]
    assert not bk.share_frequent(baskets, min_count=20, **options).origin.notes


def test_findings_in_complete_journey_have_several_customers_and_last():
    baskets, pairs = journey(), {"min_count": 10, "max_size": 2, **TEST}
    customers = bk.rules(baskets, min_count=30, max_size=2).column("customers")
    assert (len(customers), sum(customers >= 10), sum(customers == 1)) == (357, 260, 33)
    passing = bk.rules(baskets, **pairs)
    assert len(passing) >= 2 * 5000
    assert passing.column("customers").min() > 1
    later = bk.rules(journey("week <= 26"), **pairs).measure(journey("week > 26"))
    assert np.mean(later.column("affinity") > 1.5) >= 0.95


def test_every_planted_bundle_passes():
    baskets = bk.generate("shop")
    found = bk.frequent(baskets, min_count=20, max_p_value=0.05)
    assert {frozenset(own) for _, own in BUNDLES} <= {frozenset(own.labels) for own in found}


def cafe():
    """Small baskets, most of which hold one of two best-sellers."""
    rng = np.random.default_rng(0)
    orders = (rng.exponential(size=(20_000, 14)) / np.array([60, 60] + [1] * 12)).argsort(axis=1)
    return bk.read([own[: rng.integers(2, 6)].tolist() for own in orders])


@pytest.mark.parametrize(
    ("name", "size", "count", "draws"),
    [("groceries", 2, 3, 20), ("groceries", 4, 8, 4), ("cafe", 4, 3, 4)],
)
def test_no_noise_passes(name, size, count, draws, data):
    baskets = cafe() if name == "cafe" else bk.read(data / "groceries.csv")
    options = {"min_count": count, "max_size": size, "max_p_value": 0.05}
    for seed in range(draws):
        noise = shuffled(baskets, seed)
        assert not bk.count(noise, "rules", min_confidence=0, **options)
        assert not bk.count(noise, "closed", **options)
    assert (
        name == "cafe" or bk.count(noise, "rules", **options | TEST, baseline="independence") > 100
    )
