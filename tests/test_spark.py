"""Real Spark gives the answers of memory, in a classic session and through Spark Connect."""

import datetime
import gc
import logging
import random
import socket
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pyspark.sql.connect.session import SparkSession as ConnectSession
from shops import COLUMNS, JOBS, JUDGED_JOBS, answer, order_lines
from test_read_alike import outcome

import basketry as bk
from basketry import BasketryError, TooManyResults
from basketry.cli import main
from basketry.options.parsing import parse
from basketry.scale.budget import Budget
from basketry.spark import answers, calls, cluster
from basketry.spark.bags import Bag, Block
from basketry.spark.cluster import Cluster
from basketry.spark.reading import read_frame
from basketry.spark.session import plain_failures, start

# A batch is 100 lines, and no task can hold all the baskets of `order_lines`.
CRAMPED = Budget(80_000)
SHOPPERS = COLUMNS | {"customer": "shopper", "category": ["floor", "aisle"]}


@pytest.fixture(scope="module")
def spark():
    """A local session that is a Connect server too, on a free port of the loopback address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.session.timeZone": "+05:30",
        # Java's second compiler takes longer than these tests gain by it.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    session = start("local[2]", **settings)
    yield session
    session.stop()


@pytest.fixture
def on_executors(monkeypatch):
    """Leave nothing to the driver, however small."""
    monkeypatch.setattr(calls, "_LITTLE_WORK", 0)
    monkeypatch.setattr(answers, "_LEAST_GROUP", 20)
    monkeypatch.setattr(Budget, "of", lambda memory: CRAMPED)


@pytest.fixture(scope="module")
def orders(spark):
    return spark.createDataFrame(order_lines().to_arrow())


def assert_same_rows(frame, expected):
    assert len(expected)
    keys = [name for name in ("items", "antecedent", "consequent") if name in expected]
    assert_frame_equal(pl.DataFrame(frame.toArrow()).sort(keys), expected.sort(keys))


def assert_as_in_memory(verb, frame, source, options):
    assert_same_rows(getattr(bk.spark, verb)(frame, **options), answer(verb, source, options))


@pytest.mark.parametrize("verb, options", JOBS + JUDGED_JOBS, ids=str)
def test_every_verb(verb, options, spark, on_executors, monkeypatch):
    inputs = SHOPPERS if (verb, options) in JUDGED_JOBS else COLUMNS
    baskets, heard = bk.read(order_lines(), **inputs), []
    expected, reports = answer(verb, baskets, options), Bag.reports
    monkeypatch.setattr(Bag, "reports", lambda bag: heard.extend(own := reports(bag)) or own)
    options = parse(verb.removesuffix("_frequent"), options)
    with calls.open_call(spark, options, lambda budget: baskets) as call:
        batches = call.answer().batches()
        assert len(expected)
        assert_frame_equal(answers.ranked(batches, call.job).to_polars(), expected)
    assert not any(isinstance(block.content, answers.Found) for block in heard)


@pytest.mark.parametrize(
    "verb, options",
    [
        ("generators", {"min_count": 3}),
        ("rules", {"min_count": 4, "basis": "closed"}),
        ("rules", {"min_count": 4, "containing": "i2"}),
    ],
    ids=str,
)
def test_counts(verb, options, spark, on_executors, monkeypatch):
    monkeypatch.setattr(cluster, "BLOCK_ENTRIES", 250)
    baskets = bk.read(order_lines(), **COLUMNS, category=["floor", "aisle"])
    with calls.open_call(spark, parse(verb, options), lambda budget: baskets) as call:
        assert call.count() == bk.count(baskets, verb, **options) > 0


@pytest.mark.parametrize("seed", range(3))
def test_random_frames_and_options_give_the_baskets_of_memory(seed, spark):
    rng = random.Random(seed)
    lines = order_lines().sample(fraction=0.8, shuffle=True, seed=seed)
    if rng.random() < 0.5:
        lines = lines.with_columns(pl.col("price").cast(pl.String).str.replace(r"\.", ","))
    if rng.random() < 0.5:
        lines = lines.with_columns(shopper=pl.col("shopper") + (pl.col("quantity") == 4))
    products = pl.DataFrame({"code": [f"i{n}" for n in range(14)], "shelf": ["top", "low"] * 7})
    choices = [
        {"customer": "shopper"},
        rng.choice([{"category": ["floor", "aisle"]}, {"category": "shelf", "products": products}]),
        {"ignore_case": True},
        {"max_basket_size": 5, "drop_baskets_with": "i7"},
        {"where": "quantity <> 3 AND aisle <> 'a1'"},
        {"basket": [1, "floor"]},
    ]
    inputs = COLUMNS | {k: v for own in rng.sample(choices, 4) for k, v in own.items()}
    frame = spark.createDataFrame(lines.to_arrow())
    found = read_frame(frame, parse("read", inputs), Budget(rng.randint(80_000, 200_000)))
    assert isinstance(found.rows, Cluster)
    # The notes name no row on Spark.
    assert outcome(lambda: found)[:-1] == outcome(lambda: bk.read(lines, **inputs))[:-1]


def test_a_small_job_starts_no_python_worker(orders, monkeypatch):
    monkeypatch.delattr(Bag, "frame")
    products = pl.DataFrame({"sku": [f"i{n}" for n in range(14)], "weight": range(14)})
    options = SHOPPERS | {"products_key": "sku", "where": "weight < 9 AND price < 5", "top": 50}
    table = orders.sparkSession.createDataFrame(products.to_arrow())
    expected = answer("rules", order_lines(), options | {"products": products})
    assert_same_rows(bk.spark.rules(orders, **options, products=table), expected)


def test_arrays_keep_their_type_and_counts_are_exact(spark, caplog, on_executors):
    baskets = [list(range(70)), [1, 1, 2], [], [2, None]] * 10
    frame = spark.createDataFrame([(7, own) for own in baskets], "n int, `a.b` array<long>")
    with caplog.at_level(logging.WARNING, "basketry"):
        assert_same_rows(bk.spark.closed(frame, item="a.b", top=9), answer("closed", baskets, {}))
        assert bk.spark.count(frame.drop("n"), "frequent", min_count=1) == 2**70 - 1


def test_the_driver_and_the_executors_give_one_schema(orders, monkeypatch):
    on_driver = bk.spark.rules(orders, **COLUMNS, min_count=3).schema
    monkeypatch.setattr(calls, "_LITTLE_WORK", 0)
    assert bk.spark.rules(orders, **COLUMNS, min_count=3).schema == on_driver
    assert not on_driver["antecedent"].dataType.containsNull and on_driver["lift"].nullable


def test_a_basket_may_be_named_by_any_type(spark, on_executors):
    frame = spark.range(300).selectExpr(
        "timestamp_seconds(id div 3) as at",
        "cast(timestamp_seconds(id div 3) as timestamp_ntz) as local",
        "date_add(date'2024-01-01', cast(id div 30 as int)) as day",
        "cast(id div 3 as decimal(9, 2)) as number",
        "unhex(md5(string(id div 3))) as bytes",
        "make_ym_interval(1, 2) as unused",
        "id % 7 as item",
    )
    baskets = [[n % 7 for n in range(first, first + 3)] for first in range(0, 300, 3)]
    found = bk.spark.closed(frame, basket=frame.columns[:5], item="item", min_count=2)
    assert_same_rows(found, answer("closed", baskets, {"min_count": 2}))


@pytest.mark.parametrize("verb", ["closed", "frequent"])
def test_a_result_outlives_its_frame_and_its_source(verb, spark, tmp_path, on_executors):
    baskets = [[n % 5, n % 3 + 5] for n in range(40)]
    pl.DataFrame({"items": baskets}).write_parquet(path := tmp_path / "baskets.parquet")
    derived = getattr(bk.spark, verb)(spark.read.parquet(str(path)), min_count=2).select("*")
    gc.collect()
    path.unlink()
    assert_same_rows(derived, answer(verb, baskets, {"min_count": 2}))


def test_a_small_job_with_no_results(orders):
    for frame in orders, orders.limit(0):
        assert bk.spark.closed(frame, **COLUMNS, min_count=10**6).count() == 0


def test_no_rows(orders, on_executors):
    options = COLUMNS | {"min_count": 2}
    frame = bk.spark.rules(orders.selectExpr("*", "null as none"), **options | {"basket": "none"})
    assert frame.count() == 0 and frame.columns == answer("rules", order_lines(), options).columns


def test_refusals(spark, orders):
    first_lines = pl.DataFrame(
        {
            "invoice": [n // 3 for n in range(30)],
            "code": range(30),
            "status": ["paid", None, None] * 10,
            "heading": [None if n % 3 else n for n in range(30)],
        }
    )
    export, plain = spark.createDataFrame(first_lines.to_arrow()), dict.fromkeys(COLUMNS)
    plain |= {"basket": "invoice", "item": "code"}
    for frame, options, message in (
        ([[1]], {}, "takes a Spark DataFrame"),
        (orders, {"item": "cod"}, "Did you mean 'code'"),
        (orders, {"where": "cost > 1"}, "cannot apply `where`"),
        (orders, {"where": "aisle > 0"}, r"CAST_INVALID_INPUT[^\n]* try_cast\(Price"),
        (orders, {"algorithm": "closet", "min_count": 2}, "`algorithm` does not work on Spark"),
        (orders, {"split": "aisle"}, "`split` does not work on Spark"),
        (orders, {"date_order": "dmy"}, "`date_order` does not work on a Spark frame"),
        (orders, {"price": "aisle"}, "'aisle' must hold numbers"),
        (export, plain | {"where": "status = 'paid'"}, "'status' stands only on the first line"),
        (export, plain | {"basket": "heading"}, "'heading' stands only on the first line"),
    ):
        with pytest.raises(BasketryError, match=message):
            bk.spark.closed(frame, **COLUMNS | options)
    assert bk.spark.count(export, "closed", **plain | {"basket": "heading"}, fill_down=False) == 10


def test_errors_on_executors_name_their_cause(spark, orders, on_executors):
    with pytest.raises(TooManyResults, match="more than 100 results"):
        bk.spark.closed(orders, **COLUMNS, min_count=1, max_results=100)
    lacking = Bag.of(spark, [Block(0)]).map(lambda _: __import__("no_such_package"))
    with pytest.raises(BasketryError, match=r"'no_such_package'\. Install"), plain_failures():
        lacking.reports()


def test_the_command_says_when_pyspark_is_missing(tmp_path):
    script = (
        "import sys, basketry.cli; sys.modules['pyspark'] = None; sys.exit(basketry.cli.main())"
    )
    command = [sys.executable, "-c", script, "closed", tmp_path, "--spark=local[2]"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (
        done.returncode == 2 and "needs pyspark" in done.stderr and "Traceback" not in done.stderr
    )


def test_the_command(spark, tmp_path, capsys, monkeypatch):
    lines = order_lines().with_columns(
        day=pl.lit(datetime.date(2024, 1, 20)) + pl.duration(days=pl.col("quantity") * 5)
    )
    texts = lines.with_columns(pl.col("day").dt.strftime("%d/%m/%Y"))
    texts.write_csv(path := tmp_path / "orders.csv")
    (folder := tmp_path / "texts").mkdir()
    texts[:300].write_csv(folder / "a.csv")
    texts[300:].select(reversed(texts.columns)).write_csv(folder / "b.csv")
    (folder / "_SUCCESS").touch()
    lines.write_parquet(tmp_path / "typed", partition_by="floor")
    columns = [f"--{name}={own}" for name, own in COLUMNS.items()]
    columns.append("--where=price > 0 AND day >= '2024-01-26'")
    monkeypatch.setattr(calls, "_FEW_RESULTS", 0)
    for source, words in (
        (folder, ["rules", "--min-count=4", "--by=lift"]),
        (folder.as_uri(), ["closed", "--min-count=4", "--count"]),
        (path, ["frequent", "--min-count=4", "--unsorted"]),
        (tmp_path / "typed", ["share", "--min-share=1%"]),
    ):
        assert main([*words, str(path), *columns]) == 0
        expected = capsys.readouterr().out.splitlines()
        assert main([*words, str(source), *columns, "--spark=local[2]"]) == 0
        order = sorted if "--unsorted" in words else list
        assert order(capsys.readouterr().out.splitlines()) == order(expected)


def test_spark_connect(spark, on_executors, monkeypatch):
    port = spark.conf.get("spark.connect.grpc.binding.port")
    # Making a session sets this, and PySpark would then take every session for a remote one.
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    remote = ConnectSession.builder.remote(f"sc://127.0.0.1:{port}").create()
    try:
        orders = remote.createDataFrame(order_lines().to_arrow())
        assert orders.sparkSession is remote
        options = SHOPPERS | {"min_count": 8, "max_size": 2, "where": "price < 5"}
        assert_as_in_memory("rules", orders, order_lines(), options | {"measures": "affinity"})
        with pytest.raises(BasketryError, match="cannot apply `where`"):
            bk.spark.closed(orders, **COLUMNS, where="cost > 1")
    finally:
        remote.stop()


def test_the_command_takes_a_connect_server(spark, tmp_path):
    port = spark.conf.get("spark.connect.grpc.binding.port")
    pl.DataFrame({"items": [[1, 2], [1], [1, 2, 3]]}).write_parquet(tmp_path / "part.parquet")
    words = ["closed", tmp_path, "--min-count=1", "--count", f"--spark=sc://127.0.0.1:{port}"]
    assert subprocess.check_output([sys.executable, "-m", "basketry", *words]).split() == [b"3"]


def test_two_executors_and_a_task_that_fails_once(tmp_path):
    script = Path(__file__).with_name("failing_cluster.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert {path.name for path in tmp_path.glob("executor *")} == {"executor 0", "executor 1"}
    assert (tmp_path / "failed").exists()
    expected = answer("closed", order_lines(), COLUMNS | {"min_count": 2})
    assert pl.read_parquet(tmp_path / "closed.parquet").sort("items").equals(expected.sort("items"))
