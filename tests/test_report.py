"""What the report finds and says. tests/test_report_page.py tries the page in a browser."""

import html
import itertools
import random
import re
import shlex
import sys
from types import SimpleNamespace

import polars as pl
import pytest

import basketry as bk
from basketry.cli import main
from basketry.present.report import budget

COLUMNS = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity"}
COLUMNS |= {"price": "UnitPrice", "label": "Description"}
# No search here comes near this, however busy the machine.
AMPLE = {"seconds": 600}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("private") / "shop.csv"
    bk.generate("shop.D3k", output=path)
    return bk.read(path, **COLUMNS)


def text_of(report, element="main"):
    """The words of the page, or of the table, list or block with this id."""
    pattern = rf'<(main|table|ul|pre)(?: id="{element}"|(?<={element}))[^>]*>(.*?)</\1>'
    markup = re.search(pattern, report.path.read_text(encoding="utf-8"), re.S)[2]
    spaced = re.sub(r"</(td|th|li|dt|dd|span(?=><span))>|<small>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())


def sets(itemsets):
    return ["".join(row.items) for row in itemsets]


def test_a_bundle_s_figures_are_those_of_its_baskets():
    baskets = [{"a": 60, "b": 10, "c": 5}, {"a": 20, "b": 4}, {"a": 5, "b": 1}, {"d": -7}, {"a": 2}]
    report = bk.report(baskets, currency="$", **AMPLE)
    assert text_of(report, "bundle-table").endswith("a $85 b $15 $100 100% of total 3 $105 70%")
    assert text_of(report, "loss-table").endswith("d \N{MINUS SIGN}$7 1 \N{MINUS SIGN}$7 all of it")
    assert text_of(report, "together-table").endswith("a and b 3 60% 1.2\N{MULTIPLICATION SIGN}")


def test_a_loss_from_returns_is_named_so_and_is_no_headline():
    lines = pl.DataFrame({"order": [1, 2, 3], "item": ["a", "a", "b"], "n": [1, -3, 9]})
    report = bk.report(lines, basket="order", item="item", quantity="n", **AMPLE)
    assert "\N{MINUS SIGN}2 from returns" in text_of(report, "loss-table")
    assert "Worst loss" not in text_of(report)
    assert "Where the volume is" in text_of(report)


def test_data_without_values_has_no_money():
    report = bk.report([list("ab")] * 3, **AMPLE)
    assert report.bundles is None and report.losses is None
    assert not re.search(r"\b(money|value|loss)", text_of(report), re.I)


@pytest.mark.parametrize("seed", range(5))
def test_bundles_are_the_richest_that_are_no_near_copies(seed):
    draw = random.Random(seed)
    baskets = [
        {item: draw.randint(1, 999) for item in draw.sample("abcdefghij", draw.randint(1, 6))}
        for _ in range(40)
    ]
    report = bk.report(baskets, max_per_item=2, **AMPLE)
    expected = []
    for row in bk.share_frequent(baskets, closed=True, min_size=2, min_count=report.min_count):
        own = set(row.items)
        copies = any(2 * len(own & set(kept)) > min(len(own), len(kept)) for kept in expected)
        if not copies and all("".join(expected).count(item) < 2 for item in own):
            expected.append("".join(row.items))
    assert sets(report.bundles) == expected[:12] != []
    everything = bk.report(baskets, max_overlap=1, max_per_item=99, min_count=2, **AMPLE)
    richest = bk.share_frequent(baskets, closed=True, min_size=2, min_count=2, top=12)
    assert sets(everything.bundles) == sets(richest)


def test_a_kit_stands_for_its_pairs():
    baskets = [list("abc")] * 8 + [list("ab"), list("bc")] + [list("xy")] * 5 + [list("xyz")] * 2
    assert sets(bk.report(baskets, **AMPLE).together) == ["abc", "xy"]
    assert sets(bk.report(baskets, max_overlap=1, **AMPLE).together)[:2] == ["ab", "bc"]


def test_fees_are_left_out_and_named():
    baskets = [{"Postage": 50, "a": 1, "b": 2}] * 4
    report = bk.report(baskets, **AMPLE)
    assert sets(report.bundles) == ["ab"]
    assert "Postage (200)" in text_of(report, "left-out")
    assert sets(bk.report(baskets, keep_fees=True, **AMPLE).bundles) == ["Postageab"]


def test_what_only_giant_baskets_share_is_left_out():
    giant = dict.fromkeys("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 100)
    baskets = [giant] * 5 + [{"a": 1, "b": 1}] * 100 + [{"c": 1}] * 500
    report = bk.report(baskets, **AMPLE)
    assert sets(report.bundles) == sets(report.together) == ["ab"]
    assert {rule.consequent for rule in report.rules} == {("a",), ("b",)}
    assert "--keep-giants" not in text_of(report) and "keep_giants" in text_of(report, "choices")
    assert sets(bk.report(baskets, keep_giants=True, **AMPLE).bundles)[0] == "".join(giant)


def test_rules_that_could_be_chance_appear_only_where_others_are_few(shop):
    report = bk.report(shop, **AMPLE)
    shape = {"max_size": 3, "max_consequent_size": 1, "min_count": report.min_count}
    limits = {"min_confidence": 0.1, "min_improvement": 0.05, "max_p_value": 0.05}
    expected = bk.rules(shop, **shape, **limits)
    assert set() < {rule[:6] for rule in report.rules} <= {rule[:6] for rule in expected}
    pairs = [
        {rule[:6] for rule in own if not rule.antecedent[1:]} for own in (report.rules, expected)
    ]
    assert pairs[0] == pairs[1]
    assert "could be chance" not in text_of(report)
    few = [list("ab"), list("ab"), list("c")]
    assert "No rule in this data stands out from chance" in text_of(bk.report(few, **AMPLE))
    assert len(bk.report(few, max_p_value=0.05, **AMPLE).rules) == 0


@pytest.mark.parametrize(("with_x", "is_kept"), [(8, False), (80, True)])
def test_a_further_condition_must_add_more_than_luck(with_x, is_kept):
    baskets = [list("abx")] * with_x + [list("ab")] * 80 + [list("a")] * 20 + [list("x")] * 900
    report = bk.report(baskets, max_p_value=0.05, **AMPLE)
    rules = {("".join(rule.antecedent), *rule.consequent) for rule in report.rules}
    assert ("a", "b") in rules and (("ax", "b") in rules) == is_kept


def test_the_command_on_the_page_makes_the_same_findings(shop, monkeypatch, tmp_path):
    first = bk.report(shop, tmp_path / "first.html", title="It's ours", exclude={"PAR101"}, **AMPLE)
    assert "private" not in text_of(first)
    monkeypatch.chdir(shop.paths[0].removesuffix("shop.csv"))
    words = shlex.split(text_of(first, "recipe"))
    assert words[:3] == ["basketry", "report", "shop.csv"] and "--min-count" in words
    assert main([*words[1:-1], str(tmp_path / "again.html")]) == 0
    again = SimpleNamespace(path=tmp_path / "again.html")
    findings = [text_of(own).partition("How this was made")[0] for own in (first, again)]
    assert findings[0] == findings[1] and "on request: PAR101" in findings[0]
    scripts = [own.path.read_text("utf-8").partition("</main>")[2] for own in (first, again)]
    assert len(set(scripts)) == 1


def test_a_note_names_no_folder(saved):
    path = saved("order,item\n1,Crème brûlée à la française\n1,Café\n".encode("cp1252"))
    report = bk.report(path, basket="order", item="item", **AMPLE)
    assert "input.csv" in text_of(report) and path.parent.name not in text_of(report)


@pytest.fixture
def ticking(monkeypatch):
    """A clock that gains a second whenever it is read."""
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=itertools.count().__next__))


def test_an_endless_search_stops_and_the_page_says_so(ticking):
    # Every set of these items is closed, and the many that tie are the richest.
    baskets = [{item: 1 for item in range(60) if item != left_out} for left_out in range(60)]
    report = bk.report(baskets, min_count=1, seconds=200, threads=1)
    assert report.bundles is None and len(report.together)
    assert "did not finish: the richest bundles" in " ".join(report.notes)
    assert "This search did not finish" in text_of(report)


def test_a_late_search_gets_a_higher_threshold(shop, monkeypatch):
    search = bk.share_frequent
    usual = bk.report(shop, **AMPLE).min_count

    def slow(baskets, **options):
        if options["min_count"] == usual:
            raise bk.errors.OutOfTime
        return search(baskets, **options)

    monkeypatch.setattr(bk.mining, "share_frequent", slow)
    report = bk.report(shop, **AMPLE)
    assert report.min_count > usual and len(report.bundles)
    assert "a lower one did not finish" in text_of(report, "choices")


def test_own_results_are_shown_as_given(shop):
    rules, bundles = bk.rules(shop, min_count=40, by="lift"), bk.share_frequent(shop, top=20)
    report = bk.report(shop, rules=rules, itemsets=bundles, max_rules=7, **AMPLE)
    assert list(report.rules) == list(rules.head(7))
    assert list(report.bundles) == list(bundles.head(12))
    assert f"first 7 of its {len(rules)} rows" in text_of(report, "choices")
    rules.write("rules.parquet")
    alone = bk.report(bk.load("rules.parquet"))
    assert len(alone.rules) == len(rules) and alone.together is None
    assert text_of(alone, "recipe") == 'basketry.report(rules, "report.html")'
    with pytest.raises(bk.BasketryError, match="other baskets"):
        bk.report([["a"]], rules=rules)


@pytest.mark.parametrize("baskets", [[], [[]], [["a"]], [{"a": 0, "b": 0}] * 2])
def test_data_with_nothing_to_find_gets_a_page(baskets):
    report = bk.report(baskets, **AMPLE)
    assert len(report.rules) == 0 and "At a glance" in text_of(report)


@pytest.mark.parametrize(
    "options",
    [{"top": 0}, {"title": 3}, {"seconds": 0}, {"max_overlap": 2}, {"colour": 1}, {"rules": []}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(bk.BasketryError, match=f"`{next(iter(options))}`"):
        bk.report([["a"]], **options)


def test_the_page_never_replaces_its_data(saved):
    path = saved("a,b\na,b\n")
    with pytest.raises(bk.BasketryError, match="also an input"):
        bk.report(path, path, layout="baskets")
    assert path.read_text() == "a,b\na,b\n"


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly", None)
    with pytest.raises(bk.BasketryError, match="'report' extra"):
        bk.report([["a"]])


def test_online_retail(data):
    report = bk.report(data / "online_retail.csv.gz", **COLUMNS, **AMPLE)
    assert report.path.stat().st_size < 10_000_000
    assert report.bundles[0].labels == ("REGENCY CAKESTAND 3 TIER", "PARTY BUNTING")
    assert len(report.bundles) == 12
    for row in report.bundles:
        assert row.size >= 2 and row.count >= 100 and not {"DOT", "POST"} & {*row.items}


def test_plots_hold_the_figures_of_their_results(shop):
    rules = bk.rules(shop, min_count=40)
    dots, *_, items = rules.plot().data
    assert list(dots.x) == [rule.count for rule in rules]
    assert dots.y == pytest.approx([rule.confidence for rule in rules], abs=1e-4)
    assert len(set(zip(items.x, items.y, strict=True))) == len(items.text) > 10
    bundles = bk.share_frequent(shop, top=10, min_size=2, item_values=True)
    bars = bundles.plot().data[0]
    totals = pl.DataFrame({"x": bars.x, "y": bars.y}).group_by("y").sum().sort("y")["x"]
    assert totals.to_list() == pytest.approx([row.value for row in bundles])
    commonest, *_, sizes = shop.plot().data
    assert list(commonest.x) == shop.items()["count"].top_k(8).sort(descending=True).to_list()
    assert sum(sizes.y) == len(shop)
    for empty in rules.head(0), bundles.head(0), bk.read([]):
        assert not empty.plot().data[0].x
