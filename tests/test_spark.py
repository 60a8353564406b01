"""Real Spark gives the answers of memory."""

import gc
import logging
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest
from shops import COLUMNS, JOBS, answer, order_lines

import basketry as bk
from basketry import BasketryError, TooManyResults
from basketry.cli import main
from basketry.options.parsing import parse
from basketry.scale.budget import Budget
from basketry.spark.calls import Call
from basketry.spark.cluster_reading import read_frame
from basketry.spark.session import start


@pytest.fixture(scope="module")
def spark():
    session = start("local[2]")
    session.conf.set("spark.sql.shuffle.partitions", 2)
    yield session
    session.stop()


@pytest.fixture(scope="module")
def orders(spark):
    return spark.createDataFrame(order_lines().to_arrow()).repartition(2).cache()


@pytest.fixture(scope="module")
def baskets(orders):
    """The orders on the executors, read once for all jobs."""
    with ExitStack() as stack:
        yield read_frame(orders, COLUMNS, Budget.of(10**9), stack)


def assert_same_rows(frame, expected):
    found = pl.DataFrame(frame.toArrow())
    keys = [name for name in ("items", "antecedent", "consequent") if name in expected]
    assert found.schema == expected.schema
    assert found.sort(keys).equals(expected.sort(keys))


@pytest.mark.parametrize("verb, options", JOBS, ids=str)
def test_every_verb(verb, options, baskets):
    expected = answer(verb, order_lines(), COLUMNS | options)
    assert len(expected)
    found = Call.of(parse(verb.removesuffix("_frequent"), options)).answer(baskets)
    assert found.whole().to_polars().equals(expected)


@pytest.mark.parametrize(
    "verb, options",
    [
        ("share_frequent", {"min_share": "2%", "closed": True, "basket_value": True, "top": 30}),
        ("rules", {"min_count": 8, "basis": "minimal", "max_basket_size": 6}),
    ],
    ids=str,
)
def test_categories_and_cleaning(verb, options, orders):
    options = COLUMNS | options | {"category": "aisle", "ignore_case": True, "where": "price < 5"}
    expected = answer(verb, order_lines(), options)
    assert len(expected)
    assert_same_rows(getattr(bk.spark, verb)(orders, **options), expected)


def test_arrays_keep_their_type_and_counts_are_exact(spark, caplog):
    baskets = [list(range(100)), [1, 1, 2], [], [2, None]]
    frame = spark.createDataFrame([(7, own) for own in baskets], "n int, `a.b` array<long>")
    with caplog.at_level(logging.WARNING, "basketry"):
        assert_same_rows(bk.spark.closed(frame, item="a.b"), answer("closed", baskets, {}))
    assert "top 100" in caplog.text
    assert bk.spark.count(frame.drop("n"), "frequent", min_count=1) == 2**100 - 1


def test_no_rows(orders):
    options = COLUMNS | {"min_count": 2}
    frame = bk.spark.rules(orders.limit(0), **options)
    assert frame.count() == 0 and frame.columns == answer("rules", order_lines(), options).columns


def test_errors_reach_the_driver_as_they_are_and_nothing_stays_cached(spark, orders):
    def n_cached():
        gc.collect()
        return spark.sparkContext._jsc.getPersistentRDDs().size()

    orders.count()
    before = n_cached()
    for frame, options, message in (
        ([[1]], {}, "takes a Spark DataFrame"),
        (orders, {"item": "cod"}, "Did you mean 'code'"),
        (orders, {"where": "cost > 1"}, "cannot apply `where`"),
        (orders, {"algorithm": "closet", "min_count": 2}, "does not run on Spark"),
        (orders, {"price": "aisle"}, "'aisle' must hold numbers"),
    ):
        with pytest.raises(BasketryError, match=message):
            bk.spark.closed(frame, **COLUMNS | options)
    with pytest.raises(TooManyResults, match="more than 100 results"):
        bk.spark.closed(orders, **COLUMNS, min_count=1, max_results=100)
    assert n_cached() == before


def test_the_command(spark, orders, tmp_path, capsys):
    order_lines().write_csv(path := tmp_path / "orders.csv")
    orders.write.parquet(folder := str(tmp_path / "orders"))
    columns = [f"--{name}={own}" for name, own in COLUMNS.items()]
    for source, words in (
        (path, ["rules", "--min-count=4", "--by=lift"]),
        (path, ["rules", "--min-count=4", "--count"]),
        (path, ["frequent", "--min-count=4", "--unsorted"]),
        (folder, ["share", "--min-share=1%", "--item-values"]),
    ):
        assert main([*words, str(path), *columns]) == 0
        expected = capsys.readouterr().out.splitlines()
        assert main([*words, str(source), *columns, "--spark=local[2]"]) == 0
        found, order = (
            capsys.readouterr().out.splitlines(),
            sorted if "--unsorted" in words else list,
        )
        assert order(found) == order(expected)


def test_two_executors_and_a_task_that_fails_once(tmp_path):
    script = Path(__file__).with_name("failing_cluster.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert {path.name for path in tmp_path.glob("executor *")} == {"executor 0", "executor 1"}
    assert (tmp_path / "failed").exists()
    expected = answer("closed", order_lines(), COLUMNS | {"min_count": 2})
    assert pl.read_parquet(tmp_path / "closed.parquet").sort("items").equals(expected.sort("items"))
