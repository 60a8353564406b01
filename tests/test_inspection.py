"""The summary: its ladder of thresholds, and the distortions that it points out."""

import shlex

import polars as pl
import pytest

import basketry as bk
from basketry.cli import main

COLUMNS = "--basket order --item code --value worth --label name"


@pytest.fixture
def distorted(tmp_path):
    lines = [(order, f"p{order % 7 + at}", "", 2.5) for order in range(2000) for at in range(2)]
    for order in range(2000, 2012):
        lines += [(order, f"g{order % 4 * 30 + at}", "", 1) for at in range(60)]
        lines += [(order, "DOT", "DOTCOM POSTAGE", 9)]
    lines += [(3000, "p1", "CARRIAGE CLOCK", 0), (3001, "p1", "", -2.5)]
    frame = pl.DataFrame(lines, schema=["order", "code", "name", "worth"], orient="row")
    frame.write_csv(tmp_path / "orders.csv")
    return tmp_path / "orders.csv"


def advice(path, options, capsys):
    assert main(["inspect", str(path), *shlex.split(options), "--seconds", "0.1"]) == 0
    lines = capsys.readouterr().out.splitlines()
    return [line.strip() for line in lines if line.startswith("    --")]


def test_each_distortion_goes_away_with_its_options(distorted, capsys):
    given = advice(distorted, COLUMNS, capsys)
    assert given == [
        *("--max-basket-size 2", "--drop-baskets-with DOT", "--exclude DOT"),
        *("""--where '"worth" <> 0'""", """--where '"worth" >= 0'"""),
    ]
    for options in {*given} - {"--exclude DOT"}:
        ending = options.split()[-2:]
        after = advice(distorted, f"{COLUMNS} {options}", capsys)
        assert ending not in [line.split()[-2:] for line in after]


def test_the_ladder_has_the_true_counts():
    baskets = bk.generate("T4.I2.D300.N20.S5")
    summary = baskets.summary(seconds=60)
    assert not summary.distortions
    assert {rung.verb for rung in summary.ladder} == {"frequent", "closed", "share"}
    for verb, options, results in summary.ladder:
        assert results == bk.count(baskets, verb, **options) > 0


def test_the_ladder_says_when_time_ran_out():
    summary = bk.read([["a", "b"]]).summary(seconds=1e-9)
    assert [rung.results for rung in summary.ladder] == [None, None]
    assert "out of time" in repr(summary)


def test_a_negative_total_gets_a_ladder_of_values():
    ladder = bk.read([{"a": 100, "b": -500}]).summary(seconds=60).ladder
    assert ("share", {"min_value": 90}, 1) in ladder


@pytest.mark.parametrize(
    ("column", "mixed", "is_advised"), [("Net", 0, True), ("Profit", 0, False), ("Net", 5, False)]
)
def test_a_profit_is_never_taken_for_refunds(column, mixed, is_advised):
    lines = [(order, f"i{order % 5}", 3 if order < 20 else -2) for order in range(25)]
    lines += [(order, f"i{(order + 1) % 5}", -1) for order in range(mixed)]
    frame = pl.DataFrame(lines, ["order", "item", column], orient="row")
    summary = bk.read(frame, basket="order", item="item", value=column).summary(seconds=0.01)
    assert any("where" in own.options for own in summary.distortions) == is_advised


def test_no_baskets_have_a_summary():
    assert repr(bk.read([]).summary()).startswith("Read 0 baskets and 0 items.")


def test_online_retail(data):
    columns = {"basket": "InvoiceNo", "item": "StockCode", "label": "Description"}
    orders = bk.read(
        data / "online_retail.csv.gz", quantity="Quantity", price="UnitPrice", **columns
    )
    text = repr(orders.summary(seconds=0.1))
    assert "The 709 baskets with DOT (DOTCOM POSTAGE) supply 70% of all pairs." in text
