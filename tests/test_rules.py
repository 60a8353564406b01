"""Rules against the brute-force oracle, the papers' examples and the known faults of miners."""

import csv
import random
import shlex
from collections import defaultdict
from contextlib import suppress
from fractions import Fraction
from itertools import combinations

import naive
import naive_rules
import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.association import basis_closed, batches, derive, gather, lattice
from basketry.association.criteria import Criteria
from basketry.association.lattice import diagram_of
from basketry.engine.arrays import Found, Sets
from basketry.engine.query import Query, Run
from basketry.mining import rules as verb
from basketry.mining.job import open_job
from basketry.options.choices import BASES, MEASURES, VALUE_MEASURES
from basketry.options.parsing import parse

CLOSET_TABLE = "acdef abe cef acdf cef"


def count_rules(source, **options):
    return bk.count(source, "rules", **options)


def stream_rules(source, **options):
    with open_job(source, parse("rules", options)) as job:
        return list(verb.stream_rules(job))


def baskets_of(text):
    return [list(basket) for basket in text.split()]


def arrows(rules):
    return {
        f"{''.join(rule.antecedent)}>{''.join(rule.consequent)}": (rule.count, rule.confidence)
        for rule in rules
    }


def rows_of(rules):
    columns = "antecedent", "consequent", "count", "antecedent_count", "consequent_count"
    table = rules.with_measures(*columns[3:]).to_polars().select(columns)
    return [(tuple(x), tuple(y), *counts) for x, y, *counts in table.rows()]


def random_baskets(rng):
    items, density = "abcdefg"[: rng.randint(3, 7)], rng.uniform(0.3, 0.9)
    everywhere = rng.choice(["", "", "", "a", "ac"])
    return [
        {item: rng.randint(-3, 9) for item in items if item in everywhere or rng.random() < density}
        for _ in range(rng.randint(1, 14))
    ]


def random_options(rng, items):
    free = rng.sample(items, len(items))
    choices = {
        "min_confidence": rng.choice([0, Fraction(1, 3), Fraction(2, 3), Fraction(3, 4), 1]),
        "min_lift": rng.choice([Fraction(1, 2), 1, Fraction(6, 5)]),
        "min_improvement": rng.choice([Fraction(1, 100), Fraction(1, 6)]),
        "min_value": rng.randint(1, 40),
        "min_size": rng.randint(1, 3),
        "max_size": rng.randint(3, 5),
        "max_consequent_size": rng.randint(1, 2),
        "top": rng.choice([1, 3, 10, 40]),
        "by": rng.choice(["count", "confidence", "lift", "leverage", "value"]),
    }
    options = {name: choice for name, choice in choices.items() if rng.random() < 0.3}
    for name in "containing", "exclude", "antecedent_containing", "consequent_containing":
        if rng.random() < 0.2:
            options[name] = [free.pop() for _ in range(min(len(free), rng.choice([1, 1, 2])))]
    if rng.random() < 0.25:
        more = rng.sample(items, rng.randint(1, min(3, len(items))))
        options["consequent_in"] = [*options.get("consequent_containing", []), *more]
    if "top" not in options or rng.random() < 0.5:
        options["min_count"] = rng.randint(1, 3)
    return options


@pytest.fixture
def cramped(monkeypatch):
    """Limits so small that tiny data takes every path that large data does."""
    monkeypatch.setattr(batches, "ROOM", 4)
    monkeypatch.setattr(batches, "STRIDE", 16)
    monkeypatch.setattr(batches, "TURNS", 3)
    monkeypatch.setattr(lattice, "_FIRST_COVERS", 1)
    monkeypatch.setattr(lattice, "_WORTH_A_SEARCH", 1)
    monkeypatch.setattr(basis_closed, "_ITEMS_PER_STEP", 30)
    monkeypatch.setattr(derive, "_SLACK", 0)
    monkeypatch.setattr(gather, "_SHARED_SEARCH", 12)
    monkeypatch.setattr(gather, "_SHARED_SEARCH_PER_UNION", 1)
    monkeypatch.setattr(gather, "_ADDITIONS", 100)
    monkeypatch.setattr(gather, "_ADDITIONS_PER_ENTRY", 0)
    monkeypatch.setattr(verb, "_FIRST_UNIONS", 1)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("small_limits", [False, True])
def test_random_options_match_the_oracle(basis, small_limits, request):
    if small_limits:
        request.getfixturevalue("cramped")
    n_rules = 0
    for seed in range(150):
        rng = random.Random(f"{basis} {small_limits} {seed}")
        rows = random_baskets(rng)
        if not any(rows):
            continue
        options = random_options(rng, sorted(set().union(*rows))) | {"basis": basis}
        expected = naive_rules.rules(rows, **options)
        baskets = bk.read(rows)
        found = bk.rules(baskets, threads=rng.choice([1, 2]), **options)
        assert rows_of(found) == [rule[:5] for rule in expected], (rows, options)
        assert found.to_polars()["value"].to_list() == [rule.value for rule in expected]
        if seed % 4 == 0:
            assert count_rules(baskets, **options) == len(expected)
            streamed = [row for batch in stream_rules(baskets, **options) for row in batch]
            assert sorted(streamed) == sorted(found)
        n_rules += len(expected)
    assert n_rules > 200


@pytest.mark.parametrize("basis", BASES)
def test_a_union_never_holds_an_item_with_its_own_category(basis, cramped):
    kinds = {"a": "xp", "b": "xp", "c": "yp", "d": "yp", "e": "zq"}
    for seed in range(70):
        rng = random.Random(seed)
        picks = [rng.sample("abcde", rng.randint(1, 4)) for _ in range(rng.randint(3, 10))]
        lines = [(at, item, *kinds[item]) for at, own in enumerate(picks) for item in own]
        frame = pl.DataFrame(lines, schema=["order", "item", "kind", "aisle"], orient="row")
        parents, levels = defaultdict(lambda: -1), ["aisle", "kind"][seed % 2 :]
        for item, (kind, aisle) in kinds.items():
            parents[item] = f"kind={kind}"
            parents[f"kind={kind}"] = f"aisle={aisle}" if "aisle" in levels else -1
        rows = naive.with_categories([dict.fromkeys(own, 1) for own in picks], parents)
        options = random_options(rng, sorted(set().union(*rows))) | {"basis": basis}
        options = {name: own for name, own in options.items() if name not in ("min_value", "by")}
        options.setdefault("min_count", 1)
        found = bk.rules(frame, basket="order", item="item", category=levels, **options)
        expected = naive_rules.rules(rows, parents=parents, **options)
        assert rows_of(found) == [rule[:5] for rule in expected], (picks, options)


@pytest.mark.parametrize("n_items", [63, 64, 65, 130])
def test_the_hasse_diagram_of_long_sets(n_items, cramped):
    rng = random.Random(n_items)
    gaps = [*rng.sample(range(n_items), 4), 0, n_items - 1]
    family = list({frozenset(range(n_items)) - {*rng.sample(gaps, n % 6)} for n in range(40)})
    diagram = diagram_of(Sets.of(family), n_items, Run())
    for at, whole in enumerate(family):
        inside = [own for own in family if own < whole]
        expected = {own for own in inside if not any(own < other for other in inside)}
        below = diagram.below[diagram.starts[at] : diagram.starts[at + 1]]
        assert {family[own] for own in below} == expected


def test_closet_example():
    found = bk.rules(baskets_of(CLOSET_TABLE), min_count=2, basis="closed")
    assert arrows(found) == {
        "cf>ad": (2, 2 / 4),
        "a>cdf": (2, 2 / 3),
        "e>cf": (3, 3 / 4),
        "cf>e": (3, 3 / 4),
        "e>a": (2, 2 / 4),
        "a>e": (2, 2 / 3),
    }


def test_closets_two_long_baskets():
    baskets = [range(1, 101), range(1, 51)]
    (rule,) = bk.rules([list(own) for own in baskets], min_count=1, basis="closed")
    assert (rule.antecedent, rule.consequent) == (tuple(range(1, 51)), tuple(range(51, 101)))
    assert (rule.count, rule.confidence, rule.lift) == (1, 0.5, 1)
    minimal = bk.rules([list(own) for own in baskets], min_count=1, basis="minimal")
    assert [rule.antecedent for rule in minimal] == [(item,) for item in range(51, 101)]
    assert "Every basket holds '1', '2', '3', '4', '5' and 45 more" in minimal.origin.notes[0]
    with pytest.raises(bk.TooManyResults, match="`basis` closed"):
        bk.rules([list(own) for own in baskets], min_count=1)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("ab ab ab b c", {"min_confidence": 1}, "a>b"),
        ("abc abc ab ac bc", {"min_confidence": 0.75}, "a>b a>c b>a b>c c>a c>b"),
        ("ab ab a", {"min_confidence": 2 / 3}, "a>b b>a"),
        ("ab ab a", {"min_confidence": Fraction(2, 3) + Fraction(1, 10**40)}, "b>a"),
        ("ab ab a", {"min_confidence": Fraction(2, 3) - Fraction(1, 10**40)}, "a>b b>a"),
        ("ab ab a c", {"min_lift": 4 / 3}, "a>b b>a"),
        ("ab ab a c", {"min_lift": Fraction(4, 3) + Fraction(1, 10**40)}, ""),
        ("ab ab a c", {"min_lift": 10**400}, ""),
        ("a b c", {}, ""),
        ("", {}, ""),
    ],
)
def test_thresholds_are_inclusive_and_exact(text, options, expected):
    found = bk.rules(baskets_of(text), min_count=2, **options)
    assert sorted(arrows(found)) == expected.split()
    assert found.to_polars().columns == [
        *("antecedent", "consequent", "count", "support", "confidence", "lift")
    ]


@pytest.mark.parametrize("basis", BASES)
def test_no_baskets_give_no_rules(basis):
    assert len(bk.rules([], basis=basis, correction="holm")) == 0
    assert [len(batch) for batch in stream_rules([], min_count=1, basis=basis)] == [0]


def test_an_item_counts_once_in_a_basket():
    assert arrows(bk.rules(baskets_of("abb abbb a"), min_count=1))["a>b"] == (2, 2 / 3)


def test_improvement_is_over_every_smaller_antecedent():
    def has_rule(text, improvement):
        options = {"min_count": 1, "min_confidence": 0, "min_improvement": improvement}
        return "ab>c" in arrows(bk.rules(baskets_of(text), **options))

    assert has_rule("abc abc ac ac a a bc b", 0.25)
    assert not has_rule("abc abc ac ac a a bc b", Fraction(1, 4) + Fraction(1, 10**30))
    assert not has_rule("abc ab ac ad bc b", 1e-9)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("correction", ["bonferroni", "holm", "fdr", "none"])
def test_a_correction_counts_rules_before_confidence_and_top(basis, correction):
    rows = [dict.fromkeys(own, 1) for own in ("abc " * 9 + "de " * 8 + "ab ad ce c bde").split()]
    shape = {"basis": basis, "min_count": 1, "max_consequent_size": 2, "containing": []}
    family = naive_rules.rules(rows, min_confidence=0, **shape)
    p_values = naive_rules.adjusted([rule.p_value for rule in family], correction)
    passing = [
        (rule[:2], p)
        for rule, p in zip(family, p_values, strict=True)
        if rule.confidence >= 0.85 and p <= 0.01
    ]
    test = {"baseline": "independence", "correction": correction, "max_p_value": 0.01}
    found = bk.rules(rows, min_confidence=0.85, top=4, **test, **shape)
    assert 0 < len(found) < len(family)
    assert [rule[:2] for rule in found] == [sides for sides, _ in passing[:4]]
    assert [rule.adjusted_p_value for rule in found] == pytest.approx([p for _, p in passing[:4]])


def test_the_number_of_tests_follows_the_required_items():
    rows = [dict.fromkeys(own, 1) for own in ["abcde", "abcd", "bcde", "ace"]]
    for left, right in combinations(["", "a", "bc", "d"], 2):
        sides = {"antecedent_containing": [*left], "consequent_containing": [*right]}
        sides["consequent_in"] = [*right, "a", "e"] if left else []
        options = {"min_count": 1, "min_confidence": 0, "max_consequent_size": 3, **sides}
        assert count_rules(rows, **options) == len(naive_rules.rules(rows, **options))


def test_a_value_threshold_counts_returns():
    lines = [(1, "a", 1), (1, "b", 1), (2, "a", 1), (2, "b", 1), (3, "a", -1), (3, "b", -1)]
    frame = pl.DataFrame([*lines, (4, "c", 2)], schema=["order", "item", "n"], orient="row")
    baskets = bk.read(frame, basket="order", item="item", quantity="n")
    assert [(rule.value, rule.share) for rule in bk.rules(baskets, min_share=0.5)] == [(2, 0.5)] * 2
    assert len(bk.rules(baskets, min_value=3)) == 0


def test_max_results_counts_rules_and_not_their_itemsets():
    baskets, options = baskets_of(CLOSET_TABLE), {"min_count": 2, "min_lift": 1.5}
    n_rules = len(naive_rules.rules([dict.fromkeys(own, 1) for own in baskets], **options))
    assert len(bk.rules(baskets, max_results=n_rules, **options)) == n_rules < 20
    assert count_rules(baskets, max_results=1, **options) == n_rules
    for verb_of_rules in bk.rules, lambda *args, **kwargs: list(stream_rules(*args, **kwargs)):
        with pytest.raises(bk.TooManyResults, match="rules"):
            verb_of_rules(baskets, max_results=n_rules - 1, **options)


def test_no_threshold_gives_the_commonest_rules_or_asks_for_one():
    baskets = [list(range(60))] * 2 + [[0, 1]] * 3
    found = bk.rules(baskets)
    assert (len(found), found[0][:3]) == (100, ((0,), (1,), 5))
    assert "top 100" in found.origin.notes[0]
    for options in {"by": "p_value"}, {"max_p_value": 0.05}:
        with pytest.raises(bk.TooManyResults, match="`min_support`"):
            bk.rules(baskets, **options)


def test_long_baskets_give_an_answer_or_a_refusal():
    rng = random.Random(0)
    short = [rng.sample(range(1500), 10) for _ in range(30)]
    two_long = [*short, list(range(0, 1000)), list(range(500, 1500))]
    best = bk.rules(two_long, basis="minimal", top=3, min_confidence=0)
    assert [rule.count for rule in best] == [3, 3, 3]
    assert [rule[:2] for rule in bk.rules([list(range(1000))])[:2]] == [((0,), (1,)), ((1,), (0,))]
    with pytest.raises(bk.TooManyResults, match="`max_size`"):
        bk.rules(two_long, min_count=1)
    with pytest.raises(bk.TooManyResults, match="up to 1,000 items"):
        diagram_of(Sets.of([range(1000), [1], [2]]), 1000, Run(max_results=10))


@pytest.mark.parametrize("basis", BASES)
def test_progress_is_heard_and_can_stop_a_derivation(basis, cramped):
    def stop(done, n_found):
        raise KeyboardInterrupt

    itemsets = bk.frequent(baskets_of(CLOSET_TABLE), min_count=1)
    with pytest.raises(KeyboardInterrupt):
        bk.rules(itemsets, basis=basis, progress=stop)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("by", ["value", "confidence", "lift", "phi", "imbalance_ratio"])
def test_top_without_a_threshold_is_exact_when_it_cannot_see_every_rule(basis, by, monkeypatch):
    monkeypatch.setattr(verb, "ITEMSETS_WITHOUT_THRESHOLD", 12)
    n_answered = 0
    for seed in range(25):
        rng = random.Random(seed)
        rows = [
            {item: rng.randint(-2, 9) for item in rng.sample("abcdefghij", rng.randint(3, 5))}
            for _ in range(9)
        ]
        baskets, options = bk.read(rows), {"basis": basis, "by": by, "top": 1 + seed % 4}
        with suppress(bk.TooManyResults):
            found = bk.rules(baskets, **options)
            assert list(found) == list(bk.rules(baskets, min_count=1, **options))
            n_answered += 1
    assert bool(n_answered) == (basis != "closed" or by == "value")


def test_all_measures_are_those_that_need_no_other_option():
    columns = bk.rules(baskets_of("ab ab a"), measures="all").to_polars().columns
    assert set(MEASURES) - set(columns) == {"adjusted_p_value", "customers", *VALUE_MEASURES}


@pytest.mark.parametrize(
    ("basis", "algorithm"), [("all", "apriori"), ("closed", "closet"), ("minimal", "charm")]
)
def test_the_papers_algorithms_give_the_same_rules(basis, algorithm):
    baskets, options = baskets_of(CLOSET_TABLE), {"min_count": 2, "basis": basis, "containing": "a"}
    assert list(bk.rules(baskets, algorithm=algorithm, **options)) == list(
        bk.rules(baskets, **options)
    )


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("kind", ["frequent", "closed"])
def test_itemsets_give_the_rules_that_their_baskets_do(kind, basis, tmp_path):
    n_rules = 0
    for seed in range(40):
        rng = random.Random(seed)
        rows = [list(row) for row in random_baskets(rng)] + [["a", "b", "c"]] * 2
        itemsets = getattr(bk, kind)(rows, min_count=2)
        if seed % 8 == 0:
            itemsets.write(tmp_path / "itemsets.parquet")
            itemsets = bk.load(tmp_path / "itemsets.parquet")
        options = random_options(rng, ["a", "b", "c"]) | {"basis": basis}
        options = {name: own for name, own in options.items() if "value" not in (name[4:], own)}
        options["min_count"] = rng.choice([None, 2, 3])
        options |= {"max_p_value": 0.9, "baseline": "independence"} if seed % 5 == 0 else {}
        expected = bk.rules(rows, **options | {"min_count": options["min_count"] or 2})
        assert list(bk.rules(itemsets, **options)) == list(expected), (rows, options)
        n_rules += len(expected)
    assert n_rules > 40


@pytest.mark.parametrize(
    ("kind", "mined", "options", "message"),
    [
        ("maximal", {}, {}, "these are from maximal"),
        ("frequent", {"min_size": 2}, {}, "every part"),
        ("closed", {"max_size": 2}, {}, "`max_size`"),
        ("frequent", {"max_size": 2}, {"basis": "closed"}, "`max_size`"),
        ("frequent", {}, {"min_count": 1}, "2 baskets or more"),
        ("closed", {"top": 3}, {"min_count": 2}, "4 baskets or more"),
        ("closed", {"top": 3, "by": "affinity"}, {}, "`top`"),
        ("frequent", {}, {"max_p_value": 0.05}, "from the baskets"),
        ("frequent", {}, {"by": "value"}, "needs baskets"),
        ("frequent", {}, {"where": "x > 1"}, "needs baskets"),
    ],
)
def test_itemsets_that_lack_what_rules_need_are_refused(kind, mined, options, message):
    itemsets = getattr(bk, kind)(baskets_of(CLOSET_TABLE), min_count=2, **mined)
    with pytest.raises(bk.BasketryError, match=message):
        bk.rules(itemsets, **options)


def test_rules_from_a_table_with_chosen_unions():
    table = Found(Sets.of([(0, 1), (1,), (1, 2), (0,), (2,)]), np.array([2, 4, 3, 2, 3]))
    unions = np.array([False, False, True, False, False])
    derivation = derive.Derivation(table, Criteria(Query("frequent")), 5, Run(), unions=unions)
    found = derivation.spell_out(derivation.best())
    assert (found.antecedents.items.tolist(), found.consequents.items.tolist()) == ([1, 2], [2, 1])
    assert (found.counts.tolist(), found.antecedent_counts.tolist()) == ([3, 3], [4, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basis": "maximal"}, "`basis` must be 'all', 'closed' or 'minimal'"),
        ({"min_confidence": 50}, "write 50%"),
        ({"min_confidence": -0.1}, "`min_confidence`"),
        ({"min_lift": 0}, "`min_lift` must be above 0"),
        ({"by": "lfit"}, "`by` must be 'count'"),
        ({"measures": ["phi", "chi"]}, "not 'chi'"),
        ({"by": "value"}, "needs rules from data with values"),
        ({"min_confidance": 0.5}, "Did you mean `min_confidence`"),
        ({"consequent_containing": "z"}, "not an item"),
        ({"antecedent_containing": "a", "consequent_containing": "a"}, "cannot be in both"),
        ({"consequent_containing": "a", "exclude": "a"}, "cannot be in both"),
        ({"algorithm": "closet", "min_count": 1}, "must be apriori or auto"),
        ({"algorithm": "apriori"}, "`min_support`"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(bk.BasketryError, match=message):
        bk.rules(baskets_of("ab ab"), **options)


def test_the_expected_answers(data):
    with (data.parent / "expected" / "answers.tsv").open() as file:
        answers = [row for row in csv.DictReader(file, delimiter="\t") if row["command"] == "rules"]
    assert answers
    for answer in answers:
        words = shlex.split(answer["options"])
        options = {
            name[2:].replace("-", "_"): own
            for name, own in zip(words[::2], words[1::2], strict=True)
        }
        found = bk.rules(data / answer["file"], **options).found
        n_items = len(found.antecedents.items) + len(found.consequents.items)
        expected = [int(answer[name]) for name in ("rows", "sum_size", "sum_count")]
        assert [len(found), n_items, found.counts.sum()] == expected, answer


def test_top_without_a_threshold_equals_the_head_of_a_full_run(data):
    baskets = bk.read(data / "groceries.csv")
    for by in "count", "leverage":
        assert list(bk.rules(baskets, by=by)) == list(bk.rules(baskets, min_count=10, by=by)[:100])
