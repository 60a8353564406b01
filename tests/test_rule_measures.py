"""Each measure against an independent calculation, and rules on other baskets and from files."""

import math
import random

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from scipy import stats
from scipy.spatial import distance

import basketry as bk
from basketry.association.measures import Cells, from_counts, sort_key
from basketry.options.choices import MEASURES

ITEMS = "abcde"
RNG = random.Random(1)
ROWS = [
    {item: RNG.randint(1, 9) for item in ITEMS if RNG.random() < 0.5}
    | ({"a": 2, "b": 3} if n % 3 else {})
    for n in range(40)
] + [{"e": 1, "f": 4}]
NAMES = [name for name in MEASURES if name != "customers"]
ONE_HOT = pd.DataFrame(ROWS).notna()


@pytest.fixture(scope="module")
def rules():
    return bk.rules(ROWS, min_count=1, min_confidence=0, measures=NAMES, baseline="independence")


def test_the_measures_that_mlxtend_has(rules):
    theirs = association_rules(apriori(ONE_HOT, 0.01, use_colnames=True), min_threshold=0)
    by_sides = {
        (row.pop("antecedents"), row.pop("consequents")): row for row in theirs.to_dict("records")
    }
    assert len(by_sides) == len(rules)
    for rule in rules:
        for name, figure in by_sides[
            frozenset(rule.antecedent), frozenset(rule.consequent)
        ].items():
            assert getattr(rule, name.replace(" ", "_")) == pytest.approx(figure), (rule, name)


def test_the_other_measures(rules):
    for rule in rules:
        x, y = (ONE_HOT[list(side)].all(axis=1).to_numpy(float) for side in rule[:2])
        table = stats.contingency.crosstab(1 - x, 1 - y).count
        fisher = stats.fisher_exact(table, alternative="greater")
        g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
        phi = np.corrcoef(x, y)[0, 1]
        assert rule.p_value == pytest.approx(fisher.pvalue)
        assert rule.adjusted_p_value == pytest.approx(min(1, fisher.pvalue * len(rules)))
        assert rule.odds_ratio == pytest.approx(fisher.statistic)
        assert rule.log_likelihood == pytest.approx(math.copysign(g, phi))
        assert rule.phi == pytest.approx(phi)
        assert rule.cosine == pytest.approx(1 - distance.cosine(x, y))
        assert rule.imbalance_ratio == pytest.approx(
            abs(x.sum() - y.sum()) / np.maximum(x, y).sum()
        )


def test_values_follow_the_union_and_the_consequent(rules):
    total = sum(sum(row.values()) for row in ROWS)
    for rule in rules:
        means = [naive.value(ROWS, item) / naive.count(ROWS, item) for item in rule.consequent]
        assert rule.value == naive.value(ROWS, rule.antecedent + rule.consequent)
        assert rule.share == pytest.approx(rule.value / total)
        assert rule.consequent_values == pytest.approx(means)
        assert rule.expected_value == pytest.approx(rule.confidence * sum(means))


@pytest.mark.parametrize("by", NAMES)
def test_every_measure_can_rank(rules, by):
    lowest_first = by in ("p_value", "adjusted_p_value", "imbalance_ratio")
    best = rules.sort(by, descending=not lowest_first).column(by)[:20]
    ranked = bk.rules(ROWS, min_count=1, min_confidence=0, by=by, top=20, baseline="independence")
    assert ranked.to_polars()[by].to_list() == pytest.approx(best)


def test_fishers_test_on_a_million_baskets():
    both = np.array([0, 5, 1900, 2000, 2100, 2400, 9000, 10000])
    cells = Cells(both, np.full(8, 10_000), np.full(8, 200_000), 10**6)
    expected = stats.hypergeom.sf(both - 1, 10**6, 10_000, 200_000)
    assert from_counts("p_value", cells) == pytest.approx(expected, rel=1e-7, abs=0)
    # Both p-values are too small for a float, and still rank.
    assert sort_key("p_value", cells)[-1] < sort_key("p_value", cells)[-2] < -800


def test_an_undefined_measure_is_null():
    (rule, _) = bk.rules([["a", "b"]], min_count=1).with_measures("phi", "odds_ratio", "certainty")
    assert (rule.phi, rule.odds_ratio, rule.certainty) == (None, None, 0)


def test_a_measure_that_the_rules_cannot_give_is_refused():
    plain = bk.rules([["a", "b"]], min_count=1)
    for name, message in ("adjusted_p_value", "`correction`"), ("share", "with values"):
        with pytest.raises(bk.BasketryError, match=message):
            plain.with_measures(name)


def test_rules_measured_on_other_baskets(rules):
    later = [{"a": 1, "b": 5}, {"a": 2}, {"b": 1, "c": 1, "z": 7}]
    measured = rules.measure(later)
    assert [rule[:2] for rule in measured] == [rule[:2] for rule in rules]
    for rule in measured:
        union = rule.antecedent + rule.consequent
        count, left = naive.count(later, union), naive.count(later, rule.antecedent)
        assert (rule.count, rule.support, rule.value) == (
            count,
            count / 3,
            naive.value(later, union),
        )
        assert rule.confidence == (count / left if left else None)
        assert rule.consequent_count == naive.count(later, rule.consequent)
    assert measured[0].consequent_values == (3.0,)


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl"])
def test_loaded_rules_keep_their_figures_and_recommend(rules, tmp_path, extension):
    path = tmp_path / f"rules.{extension}"
    plain = bk.rules(ROWS, min_count=2, min_confidence=0.3)
    for written in plain, rules, plain.measure(ROWS[:3]):
        written.write(path)
        loaded = bk.load(path)
        assert (
            loaded.with_measures("phi").to_polars().equals(written.with_measures("phi").to_polars())
        )
        for by in "lift", "expected_value":
            assert loaded.recommend(ROWS, by=by).equals(written.recommend(ROWS, by=by))


def test_filtering_keeps_each_rules_figures(rules):
    kept = rules.filter(pl.col("lift") > 1)
    assert list(kept) == [rule for rule in rules if rule.lift > 1]
