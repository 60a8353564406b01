"""Partners, substitutes and comparisons: against plain loops, on noise, and on public data."""

import math
import random
from fractions import Fraction
from pathlib import Path

import naive
import naive_analysis
import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.analysis import compare, pairs
from basketry.options.choices import PARTNER_RANKINGS
from basketry.synthetic.products import FAVOURITE_REGION, REGIONAL_BUNDLE, SUBSTITUTES

ORDERS = {"basket": "order", "item": "code"}
SHOP = {"basket": "InvoiceNo", "item": "StockCode", "label": "Description"}
BY_CUSTOMER = SHOP | {"customer": "CustomerID"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.parquet"
    bk.generate("shop", output=path)
    return pl.read_parquet(path)


@pytest.fixture(autouse=True)
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])


def lines_of(orders):
    """Order lines from (customer, group, basket)."""
    rows = [(at, *order[:2], item) for at, order in enumerate(orders) for item in sorted(order[2])]
    return pl.DataFrame(rows, schema=["order", "who", "group", "code"], orient="row")


@pytest.mark.parametrize("by", PARTNER_RANKINGS)
def test_partners_match_a_plain_loop(by, monkeypatch):
    monkeypatch.setattr(pairs, "_STEPS_PER_TASK", 20)
    monkeypatch.setattr(pairs, "_BASKETS_PER_CALL", 7)
    for seed in range(30):
        rng, items = random.Random(seed), "abcdefghijklmnop"[: 5 + seed % 12]
        rows = [["a"], ["b"], *(rng.sample(items, rng.randint(0, 5)) for _ in range(seed + 1))]
        options = {
            "top": 1 + seed % 7,
            "min_count": 1 + seed % 3 // 2,
            "exclude": ["a"][: seed % 2],
        }
        table = bk.partners(rows, by=by, threads=1 + seed % 2, **options)
        assert table[:, :4].rows() == naive_analysis.partners(rows, by=by, **options)
        assert bk.partners(rows, by=by, containing="b", **options).equals(table.filter(item="b"))
        for item, _, partner, count, confidence, lift in table.rows():
            assert confidence == count / naive.count(rows, item)
            assert lift == float(
                Fraction(count * len(rows), naive.count(rows, item) * naive.count(rows, partner))
            )


def test_each_ranking_has_its_own_first_partner():
    rows = [["tea", "bag", "scone"]] * 6 + [["tea", "bag"]] * 3 + [["tea", "bag", "odd"]]
    rows += [["bag"]] * 85 + [["scone"]] * 5

    def first(**options):
        return bk.partners(rows, containing="tea", **options)["partner"][0]

    assert (first(), first(by="log_likelihood"), first(by="lift")) == ("bag", "scone", "scone")
    assert first(by="lift", min_count=1) == "odd"


def test_partners_have_labels_and_skip_the_chain_of_an_items_categories(shop):
    options = {"products": bk.generate("shop.products"), "category": ["Department", "Category"]}
    baskets = bk.read(shop.head(3000), **SHOP, **options)
    table = bk.partners(baskets, top=1000)
    kin = options["products"].filter(Description="Olive oil").row(0, named=True)
    chain = [kin["StockCode"], *(f"{level}={kin[level]}" for level in options["category"])]
    assert table.filter(pl.col("item").is_in(chain), pl.col("partner").is_in(chain)).is_empty()
    own = bk.partners(baskets, containing="Olive oil", top=1000)
    assert own.equals(table.filter(item_label="Olive oil"))
    assert own["partner"].str.starts_with("Department=").sum() == 3


def test_partners_of_no_baskets_and_past_the_limit():
    assert bk.partners([]).columns == ["item", "rank", "partner", "count", "confidence", "lift"]
    with pytest.raises(bk.TooManyResults):
        bk.partners([["a", "b", "c"]] * 2, max_results=5)


def test_partners_equal_a_self_join_on_online_retail(data):
    from bench.recommending import partners_by_self_join, purchases

    lines = purchases(data / "online_retail.csv.gz").filter(pl.col("basket") < "537500")
    ours = bk.partners(lines, basket="basket", item="item", by="log_likelihood", min_count=1)
    assert len(ours) > 8_000
    assert ours[:, :4].equals(partners_by_self_join(lines, "log_likelihood"))


def test_one_giant_basket_gives_the_answer_or_a_message():
    rng = random.Random(0)
    orders = [(at % 500, at % 2, rng.sample(range(200), 5)) for at in range(5000)]
    lines = lines_of([*orders, (0, 0, range(100_000))])
    baskets = bk.read(lines, customer="who", split="group", **ORDERS)
    assert len(bk.partners(baskets)) == 1000
    assert len(bk.recommender(baskets).recommend(baskets)) == 25_000
    assert bk.evaluate(bk.recommender(baskets), baskets)["baskets"][0] == 5001
    assert bk.substitutes(baskets).is_empty()
    assert bk.compare(baskets).is_empty()
    with pytest.raises(bk.TooManyResults, match=r"100,000 items.*`max_basket_size`"):
        bk.partners(baskets, min_count=1)


def test_substitutes_match_a_plain_loop(monkeypatch):
    monkeypatch.setattr(pairs, "_STEPS_PER_TASK", 500)
    n_found = 0
    for seed in range(10):
        rng = random.Random(seed)

        def trip(rng=rng):
            basket = set(rng.sample("abcdefgh", rng.randint(1, 4)))
            for rivals in "ab", "ac", "de":
                if basket >= {*rivals} and rng.random() < 0.8:
                    basket.remove(rng.choice(rivals))
            return basket

        customers = [[trip() for _ in range(rng.randint(1, 9))] for _ in range(40)]
        lines = lines_of([(who, 0, own) for who, trips in enumerate(customers) for own in trips])
        table = bk.substitutes(lines, customer="who", max_p_value=1, threads=1 + seed % 2, **ORDERS)
        expected = naive_analysis.substitutes(customers)
        assert {(row[0], row[2]): row[3:] for row in table.rows()} == {
            pair: pytest.approx(figures) for pair, figures in expected.items()
        }
        assert table.equals(table.sort("item", -pl.col("score")))
        n_found += len(table)
    assert n_found > 40


def test_the_shop_gives_its_planted_substitutes_and_no_other_errands(shop):
    planted = {*SUBSTITUTES.items(), *((other, one) for one, other in SUBSTITUTES.items())}
    for options in {}, {"category": "Category"}:
        table = bk.substitutes(shop, **BY_CUSTOMER, **options)
        assert set(table.select("item_label", "substitute_label").rows()) == planted
    assert bk.substitutes(shop, containing="Olive oil", **BY_CUSTOMER, **options).equals(
        table.filter(item_label="Olive oil")
    )
    assert len(bk.substitutes(shop, exclude="Olive oil", **BY_CUSTOMER)) == len(planted) - 2


def test_substitutes_stay_within_the_finest_category(shop):
    lines = shop.with_columns(Shelf=pl.col("Description").eq("Olive oil").cast(pl.String))
    table = bk.substitutes(lines, category=["Category", "Shelf"], **BY_CUSTOMER)
    assert len(table) == 2 * len(SUBSTITUTES) - 2
    assert "Olive oil" not in table["item_label"]


def test_shuffled_baskets_have_no_substitutes(shop):
    for seed in range(5):
        lines = shop.with_columns(pl.col("StockCode").shuffle(seed))
        assert bk.substitutes(lines, **BY_CUSTOMER | {"label": None}).is_empty()
    # Customers who come once say nothing of what they would buy another time.
    assert bk.substitutes(shop, **SHOP, customer="InvoiceNo").is_empty()


def test_substitutes_on_complete_journey(journey):
    from bench.questions import of_one_category, twin_comes_first

    lines = pl.read_parquet(journey / "transactions.parquet").filter(pl.col("quantity") > 0)
    assert of_one_category(lines, pl.read_parquet(journey / "products.parquet")) >= 90
    assert twin_comes_first(lines, 0)


@pytest.mark.parametrize("customer", [None, "who"])
def test_comparisons_match_a_plain_loop(customer, monkeypatch):
    monkeypatch.setattr(compare, "_BASKETS_PER_BATCH", 200)
    monkeypatch.setattr(compare, "_CELLS_PER_TASK", 10)
    n_passed = 0
    for seed in range(8):
        rng, groups = random.Random(seed), ["x", "y", "z"][: 2 + seed % 2]
        orders = []
        for at in range(150):
            group, basket = rng.choice([*groups, None]), rng.sample("abcdef", rng.randint(1, 4))
            planted = {"f"} if group == "x" and rng.random() < 0.9 else set()
            orders.append((rng.randrange(150) if customer else at, group, {*basket} | planted))
        grouped = [order for order in orders if order[1]]
        closed = naive.itemsets([order[2] for order in grouped], "closed", min_count=4)
        expected = {}
        for group in groups:
            sides = [[(o[0], o[2]) for o in grouped if (o[1] == group) == own] for own in (1, 0)]
            for items, _ in closed:
                a, b = (naive.count([basket for _, basket in side], items) for side in sides)
                p, q = a / len(sides[0]), b / len(sides[1])
                chance = math.exp(-naive_analysis.surprise(*sides, items))
                adjusted = min(chance * 2 * len(groups) * len(closed), 1)
                if max(a, b) >= 4:
                    expected[group, *items] = a, p, b, q, p / q if q else math.inf, adjusted
        baskets = bk.read(lines_of(orders), split="group", customer=customer, **ORDERS)
        table = bk.compare(baskets, min_count=4, max_p_value=1, threads=1 + seed % 2)
        assert len(table) == len(expected)
        for group, items, *figures in table.rows():
            assert figures == pytest.approx(expected[group, *items])
        assert table.equals(table.sort("group", "adjusted_p_value", maintain_order=True))
        passed = bk.compare(baskets, min_count=4)
        assert passed.equals(table.filter(pl.col("adjusted_p_value") <= 0.05))
        best = bk.compare(baskets, min_count=4, max_p_value=1, top=2)
        assert best.equals(table.group_by("group", maintain_order=True).head(2))
        n_passed += len(passed)
    assert n_passed


def test_a_support_is_a_part_of_one_side():
    small = [(at, "small", "ab" if at < 8 else "cd") for at in range(10)]
    large = [(at, "large", "cd" if at % 2 else "ce") for at in range(500)]
    baskets = bk.read(lines_of(small + large), split="group", customer="who", **ORDERS)
    table = bk.compare(baskets, min_support=0.6, min_size=2)
    assert table[:, :7].rows() == [
        ("large", ["a", "b"], 0, 0, 8, 0.8, 0),
        ("small", ["a", "b"], 8, 0.8, 0, 0, math.inf),
    ]
    for least, n_rows in (8, 2), (9, 0):
        assert len(bk.compare(baskets, min_customers=least, containing="a")) == n_rows


def test_the_shop_differs_by_region_and_not_at_random(shop):
    table = bk.compare(shop, split="Region", min_size=2, top=1, **BY_CUSTOMER)
    first = table.filter(group=FAVOURITE_REGION).row(0, named=True)
    assert (set(first["labels"]), round(first["ratio"])) == (set(REGIONAL_BUNDLE), 5)
    lines = shop.head(20_000)
    # Each customer has a habit, which makes a difference wherever they fall.
    habit = lines.unique("InvoiceNo").with_columns(
        StockCode=pl.format("H{}", pl.col("CustomerID") % 40)
    )
    lines, found = pl.concat([lines, habit]), {}
    for customer in None, "CustomerID":
        found[customer] = 0
        for seed in range(8):
            draw = np.random.default_rng(seed).integers(
                2 + seed, size=lines["CustomerID"].max() + 1
            )
            split = lines.with_columns(half=draw[lines["CustomerID"].to_numpy()])
            options = {"split": "half", "customer": customer, "label": None, "min_count": 10}
            found[customer] += len(bk.compare(split, **SHOP | options)) > 0
    assert found[None] > 4
    assert found["CustomerID"] == 0


def test_comparisons_on_online_retail(data):
    lines = pl.read_csv(data / "online_retail.csv.gz", infer_schema=False)
    options = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity", "max_size": 2}

    def counts(lines, group, items, **more):
        table = bk.compare(lines, containing=items, min_count=20, max_p_value=1, **options, **more)
        (row,) = table.filter(group=group).rows()
        return row[2], round(row[2] / row[3]), row[4], round(row[4] / row[5])

    assert counts(lines, "France", ["21086", "21094"], split="Country") == (48, 392, 302, 20_336)
    day = pl.col("InvoiceDate")
    lines = lines.filter(day > "2011-06", day < "2011-12").with_columns(late=day > "2011-09")
    assert counts(lines, False, ["22086", "22910"], split="late") == (24, 4525, 378, 6909)


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        (bk.substitutes, {}, "`customer`"),
        (bk.compare, {}, "`split`"),
        (bk.compare, {"split": "who"}, "gives 1"),
        (bk.compare, {"split": "group", "min_customers": 2}, "`customer`"),
        (bk.compare, {"split": "group", "max_p_value": 1, "max_results": 1}, "more than 1"),
    ],
)
def test_what_a_question_lacks_is_named(verb, options, message):
    with pytest.raises(bk.BasketryError, match=message):
        verb(lines_of([(1, "x", "ab"), (1, "y", "bc")]), **ORDERS, **options)
