import gzip
import hashlib

import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.synthetic import quest, shop
from basketry.synthetic.products import BUNDLES, FAVOURITE_REGION, REGIONAL_BUNDLE, SUBSTITUTES
from basketry.synthetic.spec import Quest, parse

LINES = {"basket": "basket", "item": "item", "quantity": "quantity"}
SHOP = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity", "price": "UnitPrice"}


def lines_of(name, seed=0):
    return pl.concat(quest.quest_lines(parse(name), seed))


def contents(baskets):
    """Each row's items and values, whatever the order of the rows and the type of the names."""
    rows, names = baskets.rows, baskets.context.catalog.items.cast(pl.String).to_numpy()
    values = np.ones(len(rows.items), int) if rows.values is None else rows.values
    cuts = rows.offsets[1:-1]
    pairs = zip(np.split(names[rows.items], cuts), np.split(values, cuts), strict=True)
    return sorted(sorted(zip(items, worth.tolist(), strict=True)) for items, worth in pairs)


def test_names_as_the_papers_write_them():
    assert parse("T4.I2.D100k.N50.S10") == Quest(4, 2, 100_000, 50, max_quantity=10)
    assert parse("T25I20D100K") == Quest(25, 20, 100_000, 1000)
    assert parse(" t2.5.i1.25.d1.5m.l7 ") == Quest(2.5, 1.25, 1_500_000, n_patterns=7)
    assert parse("shop.D20k") == parse("Shop")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *((name, "names no data set") for name in ("", "T4.I2", "T4.I2.D5.X1", "T4.T5.I2.D5")),
        *((name, "names no data set") for name in ("shop.N5", "shops", "T4.I2.D-5", None)),
        ("T4.I2.D0", "D must be a whole number from 1"),
        ("T4.I2.D2.5", "D must be a whole number"),
        ("T0.5.I2.D5", "T must be a number from 1"),
        ("T4.I2.D5.N3", "above the 3 items"),
        ("T10.I4.D900M", "`output`"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(bk.BasketryError, match=message):
        bk.generate(name)


@pytest.mark.parametrize("seed", [-1, 1.5, "x"])
def test_a_bad_seed_is_named(seed):
    with pytest.raises(bk.BasketryError, match="`seed`"):
        bk.generate("T4.I2.D5", seed=seed)


@pytest.mark.parametrize(
    ("name", "digest"), [("T4.I2.D2k.N50.S10", "96c22c530ce8"), ("shop.D2k", "3800b51cc7cb")]
)
def test_a_seed_gives_the_same_file_everywhere(name, digest, tmp_path):
    def written(seed):
        bk.generate(name, seed=seed, output=tmp_path / "lines.csv")
        return hashlib.sha256((tmp_path / "lines.csv").read_bytes()).hexdigest()[:12]

    assert written(0) == digest != written(1)


@pytest.mark.parametrize(("name", "size"), [("T4.I2.D20k.N50", 4), ("T25.I20.D20k.N10k", 25)])
def test_baskets_have_about_the_mean_size_and_no_item_twice(name, size):
    lines = lines_of(name)
    assert lines["basket"].unique().sort().to_list() == list(range(1, 20_001))
    assert len(lines) / 20_000 == pytest.approx(size, rel=0.15)
    assert lines.is_unique().all()
    assert lines["item"].is_between(1, parse(name).n_items).all()


def test_half_of_the_quantities_are_one_and_the_rest_are_even():
    shares = np.bincount(lines_of("T4.I2.D50k.S5")["quantity"]) / len(lines_of("T4.I2.D50k"))
    assert shares == pytest.approx([0, 0.5, 0.125, 0.125, 0.125, 0.125], abs=0.005)


def test_more_baskets_or_quantities_leave_the_first_baskets_as_they_were():
    few, many = lines_of("T10.I4.D30k"), lines_of("T10.I4.D60k.S9")
    assert len(few) > quest._BATCH_LINES
    assert many.head(len(few)).drop("quantity").equals(few)


@pytest.mark.parametrize("name", ["T1.I1.D9.N1.S1", "T9.I1.D9.N9.L1", "T1.I50.D9.N50.L1"])
def test_baskets_that_cannot_reach_their_size_still_end(name):
    assert len(bk.generate(name)) == 9


@pytest.mark.parametrize(
    ("name", "file", "options"),
    [
        ("T6.I3.D500.N40.S9", "a.txt", {}),
        ("T6.I3.D500.N40.S9", "a.txt.gz", {}),
        ("T6.I3.D500.N40.S9", "a.csv", LINES),
        ("T6.I3.D500.N40.S9", "a.parquet", LINES),
        ("T6.I3.D500.N40", "a.dat", {}),
        ("T6.I3.D500.N40", "a.txt", {}),
        ("shop.D500", "a.csv", SHOP),
        ("shop.D500", "a.parquet", SHOP),
    ],
)
def test_every_format_holds_the_same_data(name, file, options, tmp_path):
    written = bk.generate(name, seed=3, output=tmp_path / file)
    baskets = bk.generate(name, seed=3)
    assert contents(bk.read(tmp_path / file, **options)) == contents(baskets)
    assert (written.n_baskets, written.n_lines) == (500, len(baskets.rows.items))


def test_a_file_of_several_batches_has_every_line(tmp_path):
    name = "T10.I4.D60k.S3"
    bk.generate(name, output=tmp_path / "a.parquet")
    assert pl.read_parquet(tmp_path / "a.parquet").equals(lines_of(name))
    written = bk.generate(name, output=tmp_path / "a.dat.gz")
    text = gzip.decompress((tmp_path / "a.dat.gz").read_bytes())
    assert (text.count(b"\n"), len(text.split())) == (60_000, len(lines_of(name)))
    assert "no quantities" in str(written)


@pytest.mark.parametrize(("name", "file"), [("shop", "a.dat"), ("T4.I2.D5", "a.xyz")])
def test_a_format_that_does_not_suit_leaves_the_file_alone(name, file, tmp_path):
    (tmp_path / file).write_text("mine")
    with pytest.raises(bk.BasketryError, match="must end in"):
        bk.generate(name, output=tmp_path / file)
    assert (tmp_path / file).read_text() == "mine"


def test_the_shop_has_returns_and_its_richest_bundles_are_the_planted_ones():
    baskets = bk.generate("shop")
    assert len(baskets.rows) > len(baskets) == 20_000
    found = bk.share_frequent(baskets, min_share="1%", closed=True, min_size=2).to_polars()
    bundles = [set(labels) for labels in found["labels"]]
    planted = [set(names) for _, names in BUNDLES]
    assert sum(bundle in bundles for bundle in planted) >= 10
    assert all(any(bundle <= whole for whole in planted) for bundle in bundles[:20])


@pytest.fixture(scope="module")
def invoices():
    lines = pl.concat(shop.shop_lines(parse("shop"), 0)).filter(pl.col("Quantity") > 0)
    return lines.group_by("InvoiceNo", "InvoiceDate", "CustomerID", "Region").agg("Description")


def holding(*names):
    return pl.all_horizontal(pl.col("Description").list.contains(name) for name in names)


def test_an_invoice_has_one_day_and_one_customer_who_has_one_region(invoices):
    assert len(invoices) == 20_000
    assert invoices.n_unique(["CustomerID", "Region"]) == invoices["CustomerID"].n_unique() > 1900
    days = invoices.sort("InvoiceNo")["InvoiceDate"]
    assert days.is_sorted() and days.n_unique() == 366


@pytest.mark.parametrize("pair", SUBSTITUTES.items())
def test_substitutes_share_their_customers_and_no_basket(invoices, pair):
    assert invoices.filter(holding(*pair)).is_empty()
    one, other = (set(invoices.filter(holding(name))["CustomerID"]) for name in pair)
    assert len(one & other) > 2 * len(one) * len(other) / invoices["CustomerID"].n_unique()


def test_one_bundle_sells_better_in_one_region(invoices):
    by_side = invoices.group_by(there=pl.col("Region") == FAVOURITE_REGION)
    for _, bundle in BUNDLES:
        rest, there = by_side.agg(part=holding(*bundle).mean()).sort("there")["part"]
        assert (there / rest > 3) if bundle == REGIONAL_BUNDLE else (0.6 < there / rest < 1.4)


def test_the_product_table_describes_every_product(tmp_path):
    table = bk.generate("shop.products")
    sold = pl.concat(shop.shop_lines(parse("shop.D3k"), 1))
    shared = [name for name in table.columns if name != "Department"]
    assert sold[shared].unique().sort("StockCode").equals(table[shared].sort("StockCode"))
    assert table.n_unique(["Department", "Category"]) == 8 == 2 * table["Department"].n_unique()
    assert "90 products" in str(bk.generate("shop.products", output=tmp_path / "a.csv"))
    assert pl.read_csv(tmp_path / "a.csv").equals(table)


def test_every_planted_bundle_passes_the_test_for_chance():
    found = bk.closed(bk.generate("shop"), min_count=100, max_p_value=0.05).to_polars()
    assert {frozenset(names) for _, names in BUNDLES} <= set(map(frozenset, found["labels"]))
