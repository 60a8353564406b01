"""Every public file, against the figures in its README or a plain reading in Python."""

import csv
import gzip
from decimal import Decimal

import pytest
from contents import refusal, rows_of
from polars.testing import assert_frame_equal

import basketry as bk


@pytest.mark.parametrize(
    "name", ["connect", "chess", "mushroom", "pumsb", "retail", "T10I4D100K", "bms1"]
)
def test_fimi(name, data):
    path = data / f"{name}.dat.gz"
    lines = [line.split() for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
    baskets = bk.read(path)
    assert (len(baskets), baskets.total) == (len(lines), sum(map(len, lines)))
    assert set(baskets.items()["item"]) == set().union(*lines)
    assert len(lines) in baskets.basket_ids(lines[-1])["basket"]


@pytest.mark.parametrize(
    "name",
    [
        "chess_utility",
        "mushroom_utility",
        "foodmart",
        "bms_utility",
        "chess_negative",
        "mushroom_negative",
    ],
)
def test_spmf(name, data):
    path = data / f"{name}.txt.gz"
    lines = [line.split(":") for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
    baskets = bk.read(path)
    assert len(baskets) == len(lines)
    assert baskets.total == sum(int(value) for line in lines for value in line[2].split())


def test_groceries(data):
    with open(data / "groceries.csv") as file:
        lines = [dict.fromkeys(map(str.strip, row), 1) for row in csv.reader(file)]
    assert rows_of(bk.read(data / "groceries.csv")) == lines
    long = bk.read(data / "groceries_long.csv", basket=[1, 2], item=3)
    assert (len(long), long.total) == (14_963, 38_765)
    assert "`basket` 1 `basket` 2 `item` 3" in refusal(data / "groceries_long.csv")


def test_adult(data):
    with gzip.open(data / "adult.csv.gz", "rt") as file:
        records = [row for row in csv.reader(file) if row]
    baskets = bk.read(data / "adult.csv.gz", layout="table")
    assert len(baskets) == len(records)
    assert baskets.count("10=Female") == sum(row[9].strip() == "Female" for row in records)


def test_online_retail(data):
    columns = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity"}
    orders = bk.read(data / "online_retail.csv.gz", price="UnitPrice", **columns)
    assert (len(orders), orders.total) == (20_728, Decimal("9747747.934"))


@pytest.mark.parametrize(
    "options",
    [
        {"item": "Product ID", "quantity": "Quantity", "value": "Profit"},
        {"item": "Product ID", "value": "Sales", "label": "Sub-Category", "category": "Category"},
        {"item": "Sub-Category", "where": """"Order Date" >= '2016-06-01' AND Discount > 0.1"""},
    ],
)
def test_superstore_is_the_same_from_csv_and_xls(options, data):
    text, sheet = (
        bk.read(data / f"superstore.{extension}", basket="Order ID", **options)
        for extension in ("csv", "xls")
    )
    assert len(text) == len(sheet) > 1000
    assert len(text) == 5009 or "where" in options
    assert rows_of(text) == rows_of(sheet)
    assert_frame_equal(text.items(), sheet.items())
