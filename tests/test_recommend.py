"""Offers, the recommender and `evaluate`, against plain loops."""

import pickle
import random
from collections import Counter
from pathlib import Path

import naive
import naive_analysis
import numpy as np
import pandas as pd
import polars as pl
import pytest

import basketry as bk
from basketry.analysis import offers

LINES = pl.DataFrame(
    [
        (10, "T1", "Tea", "drink"),
        (10, "S1", "Scone", "cake"),
        (20, "T1", "Tea", "drink"),
        (20, "S1", "Scone", "cake"),
        (30, "T1", "Tea", "drink"),
    ],
    schema=["order", "code", "name", "kind"],
    orient="row",
)
ORDERS = {"basket": "order", "item": "code"}


def random_rows(rng, n_rows, items="abcdefg"):
    return [
        {item: rng.randint(1, 9) for item in rng.sample(items, rng.randint(0, 5))}
        for _ in range(n_rows)
    ]


@pytest.mark.parametrize("by", ["confidence", "lift", "count", "expected_value"])
def test_recommendations_match_a_plain_loop(by, monkeypatch):
    monkeypatch.setattr(offers, "_PLACES_PER_TASK", 8)
    for seed in range(15):
        rng = random.Random(seed)
        rows, asked, top = random_rows(rng, 20), random_rows(rng, 12, "abcdefgxy"), 1 + seed % 6
        rules = bk.rules(rows, min_count=1, min_confidence=0.3, basis=rng.choice(["all", "closed"]))

        def score(rule, item, rows=rows):
            if by == "expected_value":
                return rule.confidence * (naive.value(rows, item) / naive.count(rows, item))
            return getattr(rule, by)

        listed = list(rules)
        expected = [
            (at, rank, item, list(rule.antecedent), list(rule.consequent), score(rule, item))
            for at, basket in enumerate(asked, 1)
            for rank, (item, rule) in enumerate(
                naive_analysis.by_best_rule(listed, basket, top, score), 1
            )
        ]
        table = rules.recommend(asked, top=top, by=by, threads=1 + seed % 2)
        assert (
            table.select("basket", "rank", "item", "antecedent", "consequent", by).rows()
            == expected
        )
        one = rules.recommend(set(asked[0]), top=top, by=by)
        assert one.equals(table.filter(basket=1).drop("basket"))


def test_proposals_carry_basket_ids_and_labels():
    rules = bk.rules(LINES, label="name", min_count=1, **ORDERS)
    (row,) = rules.recommend(LINES, **ORDERS).rows(named=True)
    assert (row["order"], row["item"], row["label"]) == (30, "S1", "Scone")
    assert (row["antecedent_labels"], row["confidence"]) == (["Tea"], 2 / 3)
    renamed = rules.recommend(LINES.rename({"order": "count"}), basket="count", item="code")
    assert renamed.select("basket_count", "count").rows() == [(30, 2)]
    assert rules.recommend(["Tea"]).equals(rules.recommend(["T1"]))
    assert rules.recommend(["Tea"], exclude="Scone").is_empty()
    assert len(rules.recommend(["Tea"])) == 1


def test_a_basket_holds_the_categories_of_its_items():
    rules = bk.rules(LINES, category="kind", min_count=1, **ORDERS)
    assert set(rules.recommend(["T1"])["item"]) == {"S1", "kind=cake"}


def test_a_rule_from_a_coarse_category_serves_all_within_it():
    lines = LINES.with_columns(aisle=pl.col("kind").replace({"drink": "wet", "cake": "dry"}))
    rules = bk.rules(lines, category=["aisle", "kind"], min_count=1, **ORDERS)
    rules = rules.filter(pl.col("antecedent").list.join("") == "aisle=wet")
    offered = {"S1", "kind=cake", "aisle=dry"}
    assert set(rules.recommend(["T1"])["item"]) == set(rules.recommend([["T1"]])["item"]) == offered
    new = lines.tail(1).with_columns(code=pl.lit("C1"), kind=pl.lit("coffee"))
    assert set(rules.recommend(new, category=["aisle", "kind"], **ORDERS)["item"]) == offered


def test_nothing_to_propose_gives_the_usual_columns():
    rules = bk.rules([[1, 2], [1, 2], [1]], min_count=1)
    proposals = rules.recommend(["1"], top=10**30)
    assert proposals["item"].to_list() == [2]
    for empty in rules.recommend([]), rules.recommend([1, 2]), rules[:0].recommend([1]):
        assert (empty.schema, len(empty)) == (proposals.schema, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 0}, "`top`"),
        ({"by": "expected_value"}, "with values"),
        ({"item": "x"}, "`item`"),
        ({"by": "weight"}, "recommender"),
    ],
)
def test_bad_options_of_recommend_are_named(options, message):
    with pytest.raises(bk.BasketryError, match=message):
        bk.rules([[1, 2]], min_count=1).recommend([1], **options)


@pytest.mark.parametrize("ours", [int, float, str])
@pytest.mark.parametrize("theirs", [int, float, str])
def test_whole_codes_match_whatever_their_type(ours, theirs):
    rules = bk.rules([[ours(1), ours(2)]], min_count=1)
    one, two = theirs(1), theirs(2)
    for source in [one], [[one]], pd.Series([one]):
        assert rules.recommend(source)["item"].to_list() == [ours(2)]
    assert [row.confidence for row in rules.measure(bk.read([[one, two], [one]]))] == [0.5, 1]


def test_the_recommender_and_its_offers_match_plain_loops(monkeypatch):
    monkeypatch.setattr(offers, "_PLACES_PER_TASK", 8)
    for seed in range(20):
        rng = random.Random(seed)
        rows, top = random_rows(rng, 5 + 2 * seed, "abcdefghijk"), 1 + seed % 12
        rules = bk.recommender(rows, threads=1 + seed % 2)
        listed = list(rules)
        learned = {(*r.antecedent, *r.consequent): r.weight / 1e6 for r in listed if r.antecedent}
        assert learned == pytest.approx(naive_analysis.weights(rows), abs=1e-6)
        for rule in listed:
            assert rule.count == naive.count(rows, rule.antecedent + rule.consequent)
            assert rule.confidence == rule.count / naive.count(rows, rule.antecedent)
        asked = random_rows(rng, 12, "abcdefgxy")
        table = rules.recommend(asked, top=top, threads=1 + seed % 2)
        by_lift = rules.recommend(asked, top=top, by="lift")
        for at, basket in enumerate(asked, 1):
            own = table.filter(basket=at).select("item", "score", "antecedent").rows()
            assert own == naive_analysis.by_sum_of_weights(listed, basket, top)
            assert len(own) == min(top, len({item for row in rows for item in row} - {*basket}))
            best = naive_analysis.by_best_rule(listed, basket, top, lambda rule, _: rule.lift)
            assert by_lift.filter(basket=at)["item"].to_list() == [item for item, _ in best]


def test_best_sellers_come_last_and_excluded_items_never():
    rows = [["tea", "scone"]] * 3 + [["bag"]] * 90 + [["milk"]] * 50 + [["jam"]]
    table = bk.recommender(rows).recommend(["tea"], top=3)
    assert table.select("item", "antecedent").rows() == [
        ("scone", ["tea"]),
        ("bag", []),
        ("milk", []),
    ]
    for table in (
        bk.recommender(rows, exclude="bag").recommend([], top=2),
        bk.recommender(rows).recommend([], top=2, exclude="bag"),
    ):
        assert table["item"].to_list() == ["milk", "scone"]


def test_a_recommender_offers_no_category():
    table = bk.recommender(LINES, category="kind", **ORDERS).recommend(["T1"])
    assert table["item"].to_list() == ["S1"]
    assert bk.recommender([]).recommend(["T1"]).is_empty()


@pytest.mark.parametrize("ending", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_saved_recommender_offers_the_same(ending, labelled, tmp_path):
    rng = random.Random(0)
    rows, asked = random_rows(rng, 60, range(1, 25)), random_rows(rng, 40, range(30))
    if labelled:
        rows = asked = bk.generate("shop.D300")
    rules = bk.recommender(rows)
    rules.write(tmp_path / f"rules.{ending}")
    loaded = bk.load(tmp_path / f"rules.{ending}")
    before, after = (own.recommend(asked) for own in (rules, loaded))
    assert before.cast(after.schema).equals(after)
    assert bk.evaluate(rules, asked).equals(bk.evaluate(loaded, asked))
    assert pickle.loads(pickle.dumps(rules)).recommend(asked).equals(before)


@pytest.mark.parametrize("make", [bk.recommender, lambda rows: bk.rules(rows, min_count=2)])
def test_evaluate_matches_a_plain_loop(make):
    for seed in range(10):
        rng, top = random.Random(seed), 1 + seed % 3
        rows, later = random_rows(rng, 30, "abcdefghi"), random_rows(rng, 40, "abcdefgxy")
        rules = make(rows)
        tried = [own for basket in later if len(own := sorted({*basket} - {"a"})) > 1]
        draws = np.random.default_rng(seed).random(len(tried))
        hidden = [own.pop(int(draw * len(own))) for own, draw in zip(tried, draws, strict=True)]
        sold = Counter(i for own in (rows if make is bk.recommender else tried) for i in own)
        sellers = sorted(sold.keys() - {"a"}, key=lambda item: (-sold[item], item))
        expected = []
        for method, offered in {
            "rules": [list(rules.recommend(own, top=top, exclude="a")["item"]) for own in tried],
            "best-sellers": [[i for i in sellers if i not in own][:top] for own in tried],
        }.items():
            hits = sum(item in own for item, own in zip(hidden, offered, strict=True))
            parts = hits / len(tried), sum(map(bool, offered)) / len(tried)
            expected.append((method, len(tried), hits, *parts, len(set().union(*offered))))
        assert bk.evaluate(rules, later, top=top, seed=seed, exclude="a").rows() == expected


def test_evaluate_hides_no_category_and_names_what_it_lacks():
    rules = bk.rules(LINES, category="kind", min_count=1, **ORDERS)
    assert bk.evaluate(rules, LINES, category="kind", **ORDERS).row(0)[:3] == ("rules", 2, 2)
    with pytest.raises(bk.BasketryError, match="two items"):
        bk.evaluate(rules, [["T1"], []])
    with pytest.raises(bk.BasketryError, match="rules first"):
        bk.evaluate([["T1", "S1"]], rules)


def test_the_recommender_beats_its_peers_on_later_groceries(data, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    from bench.offers import hits_of

    baskets = [line.split(",") for line in (data / "groceries.csv").read_text().splitlines()]
    hits = hits_of(bk.read(baskets[:7868]), bk.read(baskets[7868:] * 10))
    assert hits["Baskets"] == 15_430
    assert hits["recommender"] > hits["EASE"] > hits["Cosine"] > hits["Best-sellers"]
