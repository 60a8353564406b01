"""Recommendations and partners against plain loops."""

import random
from fractions import Fraction
from pathlib import Path

import naive
import naive_rules
import pandas as pd
import polars as pl
import pytest

import basketry as bk
from basketry.association import batches
from basketry.options.choices import PARTNER_RANKINGS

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
    monkeypatch.setattr(batches, "ROOM", 4)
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
                naive_rules.recommend(listed, basket, top, score), 1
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
    with pytest.raises(bk.BasketryError, match="give its code, 'T1'"):
        rules.recommend(["Tea"])


def test_a_basket_holds_the_categories_of_its_items():
    rules = bk.rules(LINES, category="kind", min_count=1, **ORDERS)
    assert set(rules.recommend(["T1"])["item"]) == {"S1", "kind=cake"}


def test_nothing_to_propose_gives_the_usual_columns():
    rules = bk.rules([[1, 2], [1, 2], [1]], min_count=1)
    proposals = rules.recommend(["1"], top=10**30)
    assert proposals["item"].to_list() == [2]
    for empty in rules.recommend([]), rules.recommend([1, 2]), rules[:0].recommend([1]):
        assert (empty.schema, len(empty)) == (proposals.schema, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"top": 0}, "`top`"), ({"by": "expected_value"}, "with values"), ({"item": "x"}, "`item`")],
)
def test_bad_options_of_recommend_are_named(options, message):
    with pytest.raises(bk.BasketryError, match=message):
        bk.rules([[1, 2]], min_count=1).recommend([1], **options)


@pytest.mark.parametrize("by", PARTNER_RANKINGS)
def test_partners_match_a_plain_loop(by, monkeypatch):
    monkeypatch.setattr(batches, "ROOM", 4)
    for seed in range(30):
        rng = random.Random(seed)
        rows = [
            *random_rows(rng, rng.randint(1, 40), "abcdefghijklmnop"[: 5 + seed % 12]),
            {"a": 1},
        ]
        options = {
            "top": 1 + seed % 7,
            "min_count": rng.choice([1, 1, 2]),
            "exclude": ["a"][: seed % 2],
        }
        table = bk.partners(rows, by=by, threads=1 + seed % 2, **options)
        assert table[:, :4].rows() == naive_rules.partners(rows, by=by, **options)
        for item, _, partner, count, confidence, lift in table.rows():
            assert confidence == count / naive.count(rows, item)
            assert lift == float(
                Fraction(count * len(rows), naive.count(rows, item) * naive.count(rows, partner))
            )


def test_neither_a_best_seller_nor_a_chance_pair_is_the_first_partner():
    rows = [["tea", "bag", "scone"]] * 6 + [["tea", "bag"]] * 3 + [["tea", "bag", "odd"]]
    rows += [["bag"]] * 85 + [["scone"]] * 5

    def first(**options):
        return bk.partners(rows, **options).filter(item="tea", rank=1)["partner"].item()

    assert (first(), first(by="count"), first(by="lift")) == ("scone", "bag", "odd")


def test_partners_have_labels_and_skip_an_items_own_category():
    table = bk.partners(LINES, label="name", category="kind", **ORDERS).filter(item="T1")
    assert set(table["partner"]) == {"S1", "kind=cake"}
    assert table.select("item_label", "partner_label").row(0) == ("Tea", "Scone")


@pytest.mark.parametrize("ours", [int, float, str])
@pytest.mark.parametrize("theirs", [int, float, str])
def test_whole_codes_match_whatever_their_type(ours, theirs):
    rules = bk.rules([[ours(1), ours(2)]], min_count=1)
    one, two = theirs(1), theirs(2)
    for source in [one], [[one]], pd.Series([one]):
        assert rules.recommend(source)["item"].to_list() == [ours(2)]
    assert [row.confidence for row in rules.measure(bk.read([[one, two], [one]]))] == [0.5, 1]


def test_partners_of_no_baskets_and_past_the_limit():
    assert bk.partners([]).columns == ["item", "rank", "partner", "count", "confidence", "lift"]
    with pytest.raises(bk.TooManyResults):
        bk.partners([["a", "b", "c"]], max_results=5)


def test_partners_equal_a_self_join_on_online_retail(data, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    from bench.recommending import partners_by_self_join, purchases

    lines = purchases(data / "online_retail.csv.gz").filter(pl.col("basket") < "540000")
    ours = bk.partners(lines, basket="basket", item="item")
    assert len(ours) > 10_000
    assert ours[:, :4].equals(partners_by_self_join(lines, "log_likelihood"))
