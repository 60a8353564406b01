"""What the report finds and says. tests/test_report_page.py tries the page in browsers."""

import base64
import gzip
import html
import json
import random
import re
import shlex
import sys
from types import SimpleNamespace

import polars as pl
import pytest

import basketry as bk
from basketry.cli import main
from basketry.synthetic.products import BUNDLES, FAVOURITE_REGION, REGIONAL_BUNDLE, SUBSTITUTES

COLUMNS = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity"}
COLUMNS |= {"price": "UnitPrice", "label": "Description"}
EVERYTHING = COLUMNS | {"customer": "CustomerID", "split": "Region"}
# Too few baskets prove nothing, so the tests of other matters let every bundle pass.
UNTESTED = {"max_p_value": 1}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    bk.generate("shop.D3k", output=folder / "shop.csv")
    bk.generate("shop.products").write_csv(folder / "products.csv")
    return folder


@pytest.fixture(scope="module")
def shop(private):
    table = {"products": private / "products.csv", "category": ["Department", "Category"]}
    return bk.read(private / "shop.csv", **EVERYTHING, **table)


@pytest.fixture(scope="module")
def products(private):
    return bk.read(private / "shop.csv", **EVERYTHING)


@pytest.fixture(scope="module")
def report(shop, private):
    return bk.report(shop, private / "report.html")


def lines_of(private):
    return pl.read_csv(private / "shop.csv", infer_schema_length=None)


def text_of(report, element="main"):
    """The words of the page, or of the section, table, list or block with this id."""
    pattern = rf'<(main|section|table|ul|pre|p)(?: id="{element}"|(?<={element}))[^>]*>(.*?)</\1>'
    markup = re.search(pattern, report.path.read_text(encoding="utf-8"), re.S)[2]
    spaced = re.sub(r"</(td|th|li|dt|dd)>|<small>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())


def data_of(report):
    """What the page's script works from, as JSON text."""
    packed = re.search(r'id="data"[^>]*>([^<]*)', report.path.read_text(encoding="utf-8"))[1]
    return gzip.decompress(base64.b64decode(packed)).decode()


def sets(itemsets):
    return ["".join(row.items) for row in itemsets]


def union(rule):
    return tuple(sorted(rule.antecedent + rule.consequent))


def test_findings_are_those_that_pass_at_their_weakest_link(report, products):
    least = {"min_count": report.min_count, "min_customers": 3}
    strong = {"max_p_value": 0.05, "min_affinity": 1.2}
    passing = {row.items for row in bk.frequent(products, min_size=2, **least, **strong)}
    shape = {"max_size": 3, "max_consequent_size": 1, "min_confidence": 0.1}
    rules = bk.rules(products, min_count=report.min_count, min_improvement=0.05, **shape)
    expected = {rule[:3] for rule in rules if union(rule) in passing}
    assert {rule[:3] for rule in report.rules} == expected and 0 < len(expected) < len(rules)
    for listed in report.bundles, report.together:
        assert len(listed) > 8 and {row.items for row in listed} <= passing
        assert all(any({*row.labels} <= {*own} for _, own in BUNDLES) for row in listed)
    assert "could be chance" not in text_of(report)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_stands_out_in_shuffled_baskets(private, seed):
    lines = lines_of(private).filter(pl.col("Quantity") > 0)
    goods = pl.col("StockCode", "Description", "Category", "UnitPrice")
    report = bk.report(lines.with_columns(goods.shuffle(seed)), category="Category", **EVERYTHING)
    parts = "rules bundles together categories opportunities substitutes differences"
    assert not any(len(getattr(report, part)) for part in parts.split())
    assert json.loads(data_of(report))["partners"]["item"] == []
    assert "Nothing stands out" in text_of(report, "glance")
    assert "lists no rule" in text_of(report, "rules")


def test_a_finding_needs_several_customers():
    habit = [(order, "one", item) for order in range(60) for item in "ab"]
    shared = [(order, order, item) for order in range(60, 120) for item in "cd"]
    rest = [(n, n, item) for n in range(120, 900) for item in (f"x{n % 7}", f"y{n % 11}")]
    lines = pl.DataFrame([tuple(map(str, line)) for line in habit + shared + rest], orient="row")
    assert sets(bk.report(lines, basket=1, item=3).together) == ["ab", "cd"]
    assert sets(bk.report(lines, basket=1, item=3, customer=2).together) == ["cd"]
    assert sets(bk.report(lines, basket=1, item=3, customer=2, min_customers=61).together) == []


def test_an_item_in_every_basket_hides_no_bundle():
    baskets = [["bag", "a", "b"]] * 60 + [["bag", f"x{n % 7}", f"y{n % 11}"] for n in range(800)]
    assert sets(bk.report(baskets).together) == ["ab"]


def test_the_new_sections_hold_what_was_planted(report, products):
    for pair in SUBSTITUTES.items():
        assert " or ".join(pair) in (text := text_of(report, "substitutes")) or (
            " or ".join(pair[::-1]) in text
        )
    favoured = report.differences.filter(group=FAVOURITE_REGION).row(0, named=True)
    assert {*favoured["labels"]} == {*REGIONAL_BUNDLE} and favoured["ratio"] > 2
    assert f"{FAVOURITE_REGION} " in text_of(report, "groups")
    by_worth = {"by": "opportunity", "max_size": 2, "min_confidence": 0.1, "min_improvement": 0.05}
    best = bk.rules(products, min_count=report.min_count, max_p_value=0.05, **by_worth)[0]
    assert report.opportunities[0][:3] == best[:3]
    assert f"{best.opportunity:,.2f}" in text_of(report, "opportunity-table")


def test_products_and_categories_are_listed_apart(report, private):
    named = [*(row.items for row in report.bundles), *map(union, report.rules)]
    assert not any("=" in code for codes in named for code in codes)
    columns = {"basket": "InvoiceNo", "quantity": "Quantity", "customer": "CustomerID"}
    pairs = bk.frequent(
        private / "shop.csv", item="Category", min_count=3, min_size=2, max_size=2,
        max_p_value=0.05, min_affinity=1.2, **columns,
    )  # fmt: skip
    listed = {
        tuple(code.removeprefix("Category=") for code in union(rule)) for rule in report.categories
    }
    assert listed == {row.items for row in pairs}
    assert "Category=" not in text_of(report)


def test_the_offers_are_tried_on_the_last_fifth(report, products, private):
    weighed = report.recommender, bk.recommender(products)
    assert len({tuple((*rule[:3], rule.weight) for rule in own) for own in weighed}) == 1
    lines = lines_of(private).filter(pl.col("Quantity") > 0)
    ids = lines["InvoiceNo"].unique(maintain_order=True)
    is_later = pl.col("InvoiceNo").is_in(ids[-(len(ids) // 5) :].implode())
    earlier = bk.recommender(lines.filter(~is_later), **COLUMNS)
    ours, usual = bk.evaluate(earlier, lines.filter(is_later), **COLUMNS)["hit_rate"]
    assert re.findall(r"\d+%", text_of(report, "trial")) == [f"{ours:.0%}", f"{usual:.0%}"]


def test_the_same_input_gives_the_same_page(shop, report):
    for threads in 1, 3:
        assert bk.report(shop, threads=threads).path.read_bytes() == report.path.read_bytes()
    # This budget runs out on the way.
    first, again = (bk.report(shop, f"{n}.html", seconds=0.02, threads=n) for n in (1, 3))
    assert "did not finish" in text_of(first) and len(first.together)
    assert first.path.read_bytes() == again.path.read_bytes()


def test_an_endless_search_gets_a_higher_threshold_or_a_notice():
    # Every set of these items is closed, and the many that tie are the richest.
    baskets = [{item: 1 for item in range(60) if item != left_out} for left_out in range(60)]
    report = bk.report(baskets, min_count=1, seconds=0.3)
    assert report.bundles is None and "did not finish: the richest bundles" in repr(report)
    assert "This search did not finish" in text_of(report, "money")
    giant = dict.fromkeys(range(40), 1)
    baskets = [{item: 1 for item in giant if item != left_out} for left_out in giant]
    report = bk.report(baskets + [{98: 1, 99: 1}] * 200, seconds=0.3)
    assert report.bundles is not None
    assert "a lower one would have taken too long" in text_of(report, "choices")


def test_the_page_speaks_a_manager_s_words():
    values = [1e-15, 2.5, 1e7, 3.25] * 25
    lines = pl.DataFrame({"basket_id": [n // 2 for n in range(100)], "sales_value": values})
    lines = lines.with_columns(product_id=pl.int_range(100) % 4, quantity=1)
    columns = {"basket": "basket_id", "item": "product_id", "value": "sales_value"}
    report = bk.report(lines, where="sales_value > 0", **columns)
    front, method = text_of(report).rsplit("How this was made", 1)
    assert "Total sales value" in front and "sales_value > 0" in method
    assert not re.search(r"_|--|`|\bbits\b|affinity|lift|antecedent", front)
    assert "63 bits" not in method


def test_the_page_holds_no_id(private):
    lines = lines_of(private).with_columns(
        InvoiceNo="order" + pl.col("InvoiceNo").cast(str),
        CustomerID="buyer" + (pl.col("CustomerID") % 4 + 700).cast(str),
    )
    hidden = "CustomerID <> 'buyer700' AND \"invoiceno\" NOT IN ('order5', 'order6')"
    columns = EVERYTHING | {"split": "CustomerID", "where": hidden, "min_customers": 1}
    report = bk.report(lines, **columns, **UNTESTED)
    assert not re.search(r"orderC?\d|buyer\d", report.path.read_text("utf-8") + data_of(report))
    assert "CustomerID <> \N{HORIZONTAL ELLIPSIS}" in text_of(report, "recipe")


def test_a_bundle_s_figures_are_those_of_its_baskets():
    baskets = [{"a": 60, "b": 10, "c": 5}, {"a": 20, "b": 4}, {"a": 5, "b": 1}, {"d": -7}, {"a": 2}]
    report = bk.report(baskets, currency="$", **UNTESTED)
    row = "a $85 b $15 could be chance $100 100% of total 3 1.0\N{MULTIPLICATION SIGN} $105 70%"
    assert text_of(report, "bundle-table").endswith(row)
    assert text_of(report, "loss-table").endswith("d \N{MINUS SIGN}$7 1 \N{MINUS SIGN}$7 all of it")


def test_a_loss_from_returns_is_named_so_and_is_no_headline():
    lines = pl.DataFrame({"order": [1, 2, 3, 4], "item": [*"aabc"], "n": [1, -3, 9, -1]})
    report = bk.report(lines, basket="order", item="item", quantity="n")
    assert "a \N{MINUS SIGN}2 from returns" in text_of(report, "loss-table")
    assert "c \N{MINUS SIGN}1 only refunded" in text_of(report, "loss-table")
    assert "Worst loss" not in text_of(report) and "Where the volume is" in text_of(report)


def test_data_without_values_has_no_money():
    report = bk.report([list("ab"), list("cd")] * 60)
    assert report.bundles is None and report.losses is None and len(report.rules)
    assert not re.search(r"\b(money|value|loss|opportunit)", text_of(report), re.I)


@pytest.mark.parametrize("seed", range(3))
def test_bundles_are_the_richest_that_are_no_near_copies(seed):
    draw = random.Random(seed)
    baskets = [
        {item: draw.randint(1, 999) for item in draw.sample("abcdefghij", draw.randint(1, 6))}
        for _ in range(40)
    ]
    report = bk.report(baskets, max_per_item=2, **UNTESTED)
    expected, skipped = [], []
    for row in bk.share_frequent(baskets, closed=True, min_size=2, min_count=report.min_count):
        own = set(row.items)
        copies = any(2 * len(own & set(kept)) > min(len(own), len(kept)) for kept in expected)
        if not copies and all("".join(expected).count(item) < 2 for item in own):
            expected.append("".join(row.items))
        else:
            skipped.append(row)
    assert sets(report.bundles) == expected[:12] != []
    assert f"at {skipped[0].value:,} in {skipped[0].count} " in text_of(report, "bundles-skipped")
    everything = bk.report(baskets, max_overlap=1, max_per_item=99, min_count=2, **UNTESTED)
    richest = bk.share_frequent(baskets, closed=True, min_size=2, min_count=2, top=12)
    assert sets(everything.bundles) == sets(richest)


def test_a_kit_stands_for_its_pairs():
    baskets = [list("abc")] * 8 + [list("ab"), list("bc")] + [list("xy")] * 5 + [list("xyz")] * 2
    assert sets(bk.report(baskets, **UNTESTED).together) == ["abc", "xy"]
    assert sets(bk.report(baskets, max_overlap=1, **UNTESTED).together)[:2] == ["ab", "bc"]


def test_fees_are_left_out_and_named():
    baskets = [{"Postage": 50, "a": 1, "b": 2}] * 4
    report = bk.report(baskets, **UNTESTED)
    assert sets(report.bundles) == ["ab"] and "Postage (200)" in text_of(report, "left-out")
    assert "Postage" not in {code for rule in report.recommender for code in rule.consequent}
    assert sets(bk.report(baskets, keep_fees=True, **UNTESTED).bundles) == ["Postageab"]


def test_what_only_giant_baskets_share_is_left_out():
    giant = dict.fromkeys("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 100)
    baskets = [giant] * 5 + [{"a": 1, "b": 1}] * 100 + [{"c": 1}] * 500
    report = bk.report(baskets, **UNTESTED)
    assert sets(report.bundles) == sets(report.together) == ["ab"]
    assert {rule.consequent for rule in report.rules} == {("a",), ("b",)}
    assert "26 products, at 13,000 in 5 baskets" in text_of(report, "bundles-skipped")
    assert sets(bk.report(baskets, keep_giants=True, **UNTESTED).bundles)[0] == "".join(giant)


def test_the_command_on_the_page_makes_the_same_findings(shop, private, monkeypatch, tmp_path):
    first = bk.report(shop, tmp_path / "first.html", title="It's ours", exclude={"Bunting"})
    assert "private" not in text_of(first)
    monkeypatch.chdir(private)
    words = shlex.split(text_of(first, "recipe"))
    assert words[:3] == ["basketry", "report", "shop.csv"]
    assert main([*words[1:-1], str(tmp_path / "again.html")]) == 0
    again = SimpleNamespace(path=tmp_path / "again.html")
    findings = [text_of(own).rpartition("How this was made")[0] for own in (first, again)]
    assert findings[0] == findings[1] and "on request: Bunting" in findings[0]
    assert data_of(first) == data_of(again)


def test_a_note_names_no_folder(saved):
    path = saved("order,item\n1,Crème brûlée à la française\n1,Café\n".encode("cp1252"))
    report = bk.report(path, basket="order", item="item")
    assert "input.csv" in text_of(report) and path.parent.name not in text_of(report)


def test_own_results_are_shown_as_given(shop, products):
    rules, bundles = bk.rules(shop, min_count=40, by="lift"), bk.share_frequent(shop, top=20)
    report = bk.report(shop, rules=rules, itemsets=bundles, max_rules=7)
    assert list(report.rules) == list(rules.head(7))
    assert list(report.bundles) == list(bundles.head(12))
    assert f"first 7 of its {len(rules):,} rows" in text_of(report, "choices")
    rules.write("rules.parquet")
    alone = bk.report(bk.load("rules.parquet"), max_rules=len(rules))
    assert len(alone.rules) == len(rules) and alone.together is None
    assert text_of(alone, "recipe").startswith('basketry.report(rules, "report.html"')
    assert list(bk.report(bundles).bundles) == list(bundles.head(12))
    with pytest.raises(bk.BasketryError, match="other baskets"):
        bk.report([["a"]], rules=rules)
    # Most of their items are not in these baskets.
    few = bk.read([[*rules[0].antecedent, "other"]] * 3)
    assert len(bk.report(few, rules=rules[:9].measure(few)).rules) == 9


@pytest.mark.parametrize(
    "baskets", [[], [[]], [["a"]], [{"a": 0, "b": 0}] * 2, [list(range(300)), [1]] * 2]
)
def test_data_with_nothing_to_find_gets_a_page(baskets):
    report = bk.report(baskets, seconds=1)
    assert not report.rules and "At a glance" in text_of(report)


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


def test_complete_journey_fits_a_mail(journey):
    report = bk.report(
        journey / "transactions.parquet",
        products=journey / "products.parquet",
        basket="basket_id",
        item="product_id",
        value="sales_value",
        customer="household_id",
        label="product_type",
        category=["department", "product_category"],
        split="quarter(transaction_timestamp)",
        where="quantity > 0",
    )
    assert report.path.stat().st_size < 10_000_000 and "did not finish" not in repr(report)
    lines = pl.read_parquet(journey / "transactions.parquet").filter(pl.col("quantity") > 0)
    recurring = lines.filter(pl.col("basket_id").n_unique().over("product_id") > 1)["product_id"]
    assert {*recurring.unique().cast(str)} <= {*json.loads(data_of(report))["items"]["code"]}


def test_plots_hold_the_figures_of_their_results(products):
    rules = bk.rules(products, min_count=40)
    dots, *_, items = rules.plot().data
    assert list(dots.x) == [rule.count for rule in rules]
    assert dots.y == pytest.approx([rule.confidence for rule in rules], abs=1e-4)
    assert len(set(zip(items.x, items.y, strict=True))) == len(items.text) > 10
    bundles = bk.share_frequent(products, top=10, min_size=2, item_values=True)
    bars = bundles.plot().data[0]
    totals = pl.DataFrame({"x": bars.x, "y": bars.y}).group_by("y").sum().sort("y")["x"]
    assert totals.to_list() == pytest.approx([row.value for row in bundles])
    commonest, *_, sizes = products.plot().data
    assert list(commonest.x) == products.items()["count"].top_k(8).sort(descending=True).to_list()
    assert sum(sizes.y) == len(products)
    for empty in rules.head(0), bundles.head(0), bk.read([]):
        assert not empty.plot().data[0].x
