"""The product table, and hierarchies of categories."""

import pickle

import polars as pl
import pytest

import basketry as bk
from basketry.cli import main
from basketry.options.table import Options
from basketry.reading.products import Products

LINES = "order,code,n\n1,10,1\n1,11,2\n2,11,1\n2,10,1\n2,12,1\n3,12,1\n3,99,4\n"
PRODUCTS = pl.DataFrame(
    {
        "code": [10, 11, 12, 13],
        "name": ["Tea", "Milk", "Jam", "Unsold"],
        "aisle": ["Drinks", "Drinks", "Food", "Food"],
        "shelf": ["Hot", "Cold", None, "Dry"],
        "cost": [2.5, 1.0, 3.0, 9.0],
    }
)


@pytest.fixture
def read(saved):
    def read(products=PRODUCTS, lines=LINES, **options):
        source = saved(lines) if isinstance(lines, str) else lines
        return bk.read(source, basket="order", item="code", products=products, **options)

    return read


def labels(baskets):
    return baskets.items()["label"].to_list()


@pytest.mark.parametrize("form", ["csv", "parquet", "excel", "polars", "pandas", "gaps"])
@pytest.mark.parametrize("codes", [pl.String, pl.Int32, pl.Float64, pl.Categorical])
def test_labels_come_from_a_table_of_any_form(read, form, codes, tmp_path):
    products = PRODUCTS.to_pandas() if form == "pandas" else PRODUCTS
    if form == "gaps":
        PRODUCTS.vstack(PRODUCTS.clear(2)).to_pandas().to_csv(products := tmp_path / "products.csv")
    elif form in ("csv", "parquet", "excel"):
        getattr(PRODUCTS, f"write_{form}")(products := tmp_path / "products.xlsx")
    lines = pl.read_csv(LINES.encode(), infer_schema=False).cast({"code": codes})
    baskets = read(products, lines, label="name")
    assert labels(baskets)[:3] == ["Tea", "Milk", "Jam"] and labels(baskets)[3].startswith("99")
    assert any("1 item that the product table lacks" in note for note in baskets.notes)


def test_leading_zeros_count_only_between_texts(read):
    products = pl.DataFrame({"code": ["010", "011", "11"], "name": ["Tea", "Cream", "Milk"]})
    assert labels(read(products, label="name"))[:2] == ["10", "Milk"]
    assert labels(read(products, pl.read_csv(LINES.encode()), label="name"))[:2] == ["Tea", "Milk"]


def test_keys_are_cleaned_as_items_are(read):
    products, lines = pl.DataFrame({"code": [" TEA "], "name": ["Assam"]}), "order,code\n1,tea\n"
    assert "right `products_key`" in " ".join(read(products, lines, label="name").notes)
    assert labels(read(products, lines, label="name", ignore_case=True)) == ["Assam"]


def test_a_key_of_another_name(read, saved):
    renamed = PRODUCTS.rename({"code": "id"})
    with pytest.raises(bk.BasketryError, match=r"'id', 'name'.*`products_key`"):
        read(renamed, label="name")
    assert labels(read(renamed, label="name", products_key="id"))[0] == "Tea"


def test_the_table_has_its_own_form(read, saved):
    products = saved(
        "Catalogue\n\ncode;name;size\n10;чай;1\n11;молоко;2\n".encode("cp1251"), "p.csv"
    )
    options = {"label": "name", "separator": ",", "encoding": "cp1251"}
    assert labels(read(products, **options))[0] == "чай"
    assert labels(read(saved("code,name\n10,чай\n", "utf8.csv"), **options))[0] == "чай"


def test_a_repeated_key_must_repeat_its_contents(read):
    assert len(read(pl.concat([PRODUCTS, PRODUCTS]), label="name")) == 3
    changed = pl.concat([PRODUCTS, PRODUCTS[1].with_columns(cost=1.5)])
    with pytest.raises(bk.BasketryError, match=r"'11' has two that differ in 'cost': row 2.*row 5"):
        read(changed, label="name")


def test_a_column_of_neither_table_is_named_with_those_of_both(read):
    with pytest.raises(bk.BasketryError, match=r"`label` names 'nmae'.*'name'"):
        read(label="nmae")


@pytest.mark.parametrize(
    ("condition", "items"),
    [
        ("aisle = 'Drinks'", ["10", "11"]),
        ("cost * n > 2.5", ["12"]),
        ("name IS NULL", ["99"]),
        ("shelf <> 'Hot' OR n > 3", ["11", "99"]),
    ],
)
def test_where_names_columns_of_both(read, condition, items):
    assert read(where=condition).items()["item"].to_list() == items


def test_a_basket_holds_every_level_with_its_value(read):
    table = read(category=["aisle", "shelf"], quantity="n").items()
    assert table.select("item", "count", "value").rows()[4:] == [
        ("aisle=Drinks", 2, 5),
        ("aisle=Food", 2, 2),
        ("shelf=Cold", 2, 3),
        ("shelf=Hot", 2, 2),
    ]


@pytest.mark.parametrize(
    ("level", "items"), [("aisle", ["Drinks", "Food"]), ("category", ["Cold", "Hot"])]
)
def test_one_level_alone(read, level, items):
    assert read(category=["aisle", "shelf"], level=level).items()["item"].to_list() == items


@pytest.mark.parametrize("label", [None, "name"])
def test_displays_show_a_category_by_its_name(read, label, tmp_path):
    found = bk.frequent(read(category=["aisle", "shelf"], label=label), min_count=2)
    found.write(tmp_path / "found.parquet")
    for result in found, bk.load(tmp_path / "found.parquet"):
        assert "Drinks" in str(result) and "aisle=" not in str(result)


def test_the_table_is_never_overwritten(saved, capsys):
    products = saved(text := PRODUCTS.write_csv(), "products.csv")
    roles = ["--basket", "order", "--item", "code", "--products", str(products)]
    assert main(["closed", str(saved(LINES)), *roles, "-o", str(products)]) == 2
    assert products.read_text() == text and "products.csv" in capsys.readouterr().err


def test_every_category_of_complete_journey_has_its_true_count(journey):
    lines = pl.read_parquet(journey / "transactions.parquet", n_rows=100_000)
    products, levels = journey / "products.parquet", ["department", "product_category"]
    baskets = bk.read(
        lines, basket="basket_id", item="product_id", products=products, category=levels
    )
    joined = lines.join(pl.read_parquet(products), on="product_id")
    counts = dict(baskets.items().select("item", "count").rows())
    trips = pl.col("basket_id").n_unique()
    for name, count in joined.group_by("department").agg(trips).rows():
        assert counts[f"department={name}"] == count
    for place, name, count in joined.drop_nulls(levels).group_by(levels).agg(trips).rows():
        code = f"product_category={name}"
        assert counts.get(code, counts.get(f"{code} ({place})")) == count
    assert any("several coarser categories" in note for note in baskets.notes)


def test_the_table_can_be_sent_to_another_machine(saved):
    path = saved(PRODUCTS.write_csv(), "products.csv")
    sent = pickle.dumps(Products.of(Options(products=path, label="name"), "code"))
    path.unlink()
    cells = pickle.loads(sent).cells(pl.Series([11, None, 99]), ["name"])
    assert cells["name"].to_list() == ["Milk", None, None]
