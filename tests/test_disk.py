"""Partitions and the disk runner give the answers of the oracle and of memory."""

import errno
import gzip
import io
import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from shops import COLUMNS, JOBS, JUDGED_JOBS, answer, order_lines
from test_engine import KINDS, check, rows_of, small_data
from test_read_alike import outcome

import basketry as bk
from basketry import BasketryError
from basketry.cli import main
from basketry.engine import search
from basketry.engine.query import Query, Run
from basketry.mining.job import open_job
from basketry.options.checks import size_in_bytes
from basketry.options.parsing import parse
from basketry.reading.sources import open_source
from basketry.scale import opening, partitions
from basketry.scale.budget import Budget
from basketry.scale.disk import Partitioned
from basketry.scale.partitions import plan
from basketry.scale.projection import joined, needed, project, tallies
from basketry.scale.scratch import Shelves, shelves


@dataclass(frozen=True)
class Cramped(Budget):
    """A budget so small that a few hundred lines reach every seam."""

    size: int = 400
    paired_items: int = 1000
    lines = 100
    most_lines = 150
    result_bytes = 10**9

    def capacity(self, *, by_value):
        return self.size

    def check_itemset(self, size, *, by_value):
        pass


@pytest.fixture
def cramped(monkeypatch):
    monkeypatch.setattr(Budget, "of", lambda memory: Cramped(10**6))
    monkeypatch.setattr(opening, "open_source", lambda *own: replace(open_source(*own), size=10**9))


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    path = tmp_path_factory.mktemp("orders") / "orders.csv"
    order_lines().write_csv(path)
    return path


def same_as_in_memory(source, verb="share_frequent", options=None, **inputs):
    """`source` gives a new source at each call."""
    options = {"min_count": 3} if options is None else options
    whole = bk.read(source(), **inputs)
    with open_job(source(), parse("closed", inputs | {"memory": "1GB"}), on_disk=True) as job:
        assert job.baskets.rows.whole is None
        assert job.baskets.items().equals(whole.items())
        assert (len(job.baskets), job.baskets.total) == (len(whole), whole.total)
        assert (job.baskets.notes, job.baskets.paths) == (whole.notes, whole.paths)
        expected = answer(verb, whole, options)
        assert len(expected) and answer(verb, job.baskets, options).equals(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_any_partitioning_gives_the_oracles_answer(kind):
    for seed in range(60):
        rng = random.Random(f"{kind} {seed}")
        budget = Cramped(0, rng.choice([1, 20, 40, 60, 100]), rng.choice([0, 1000]))
        check(rng, kind, *small_data(rng), wrap=lambda rows, own=budget: Partitioned.of(rows, own))


@pytest.mark.parametrize("kind", KINDS)
def test_partitions_for_many_workers_give_the_oracles_answer(kind):
    @dataclass(frozen=True)
    class Shared(Partitioned):
        def partitions(self, query, threads):
            def tally(own):
                return self.total(lambda rows: tallies(needed(rows, query), own))

            return plan(query, self.item_counts, tally, 10**9, self.budget.size + 2)

    for seed in range(30):
        rng = random.Random(f"{kind} workers {seed}")

        def shared(rows, size=seed % 5):
            return Shared(rows.chunks, rows.n_baskets, rows.item_counts, Cramped(0, size))

        check(rng, kind, *small_data(rng), wrap=shared)


def test_closets_example_3():
    """Figure 3: `cefad` goes to the databases of d, a, f and e, each time without later items."""
    baskets = [{"abcdef".index(item): 1 for item in own} for own in TABLE_1]
    rows = rows_of(baskets, [], 6)

    def spelled(ids):
        return "".join(sorted(("abcdef"[item] for item in ids), key="cefad".index))

    found = plan(Query("frequent", 2), rows.item_counts, lambda p: tallies(rows, p), 99, 99)
    databases = {}
    for partition, share in zip(found, project(rows, found), strict=True):
        (pivot,) = partition.pivots
        held = (share.items[start:stop] for start, stop in pairwise(share.offsets))
        databases[spelled([pivot])] = [spelled(row[row != pivot]) for row in held]
    assert databases == {
        "d": ["cefa", "cfa"],
        "a": ["cef", "e", "cf"],
        "f": ["ce", "ce", "c", "ce"],
        "e": ["c", "", "c", "c"],
        "c": ["", "", "", ""],
    }
    closed = search.mine(Partitioned.of(rows, Cramped(0, 12)), Query("closed", 2), Run())
    sets = [closed.sets.items[start:stop] for start, stop in pairwise(closed.sets.offsets)]
    listed = dict(zip(map(spelled, sets), closed.counts, strict=True))
    assert listed == {"cfad": 2, "a": 3, "ea": 2, "cf": 4, "cef": 3, "e": 4}


TABLE_1 = ["acdef", "abe", "cef", "acdf", "cef"]


@pytest.mark.parametrize("kind", ["frequent", "closed"])
@pytest.mark.parametrize("paired_items", [0, 1000])
def test_no_partition_outgrows_its_capacity(kind, paired_items):
    rows = bk.generate("T6.I3.D2000.N80").rows
    found = Partitioned.of(rows, Cramped(0, 1500, paired_items)).partitions(Query(kind, 5))
    assert any(own.holds for own in found) and any(len(own.allowed) > 20 for own in found)
    for partition, share in zip(found, project(rows, found), strict=True):
        assert len(share) + len(share.items) <= partition.size
        assert partition.size <= 1500 or not len(partition.allowed)


def test_long_baskets_are_not_copied_whole_to_each_of_their_items():
    rng = random.Random(0)
    rows = bk.read([rng.sample(range(400), 40) for _ in range(1000)]).rows
    found = Partitioned.of(rows, Cramped(0, 10_000)).partitions(Query("closed", 40))
    assert sum(len(share.items) for share in project(rows, found)) == len(rows.items)


def test_joined_pieces_keep_returns_last_and_fill_in_values():
    valued = rows_of([{0: 5}], [{1: -2}], 2)
    plain = bk.read([[0, 1]]).rows
    rows = joined([valued, plain])
    assert (rows.n_baskets, np.diff(rows.offsets).tolist()) == (3, [0, 1, 2, 1])
    assert rows.values.tolist() == [5, 1, 1, -2]


def test_slices_keep_each_customer_whole():
    baskets = bk.read(order_lines(), **COLUMNS, customer="shopper")
    cut = replace(baskets, rows=Partitioned.of(baskets.rows, Cramped(0)))
    chunks = list(cut.rows.chunks())
    assert len(chunks) > 4 and all((own.customers < own.n_baskets).all() for own in chunks)
    assert outcome(lambda: cut) == outcome(lambda: baskets)


def test_partitions_of_long_baskets_are_not_written(monkeypatch):
    rng = random.Random(0)
    rows = bk.read([dict.fromkeys(rng.sample(range(300), 30), 1) for _ in range(60)]).rows
    query, database = Query("frequent", min_value=6, max_size=2), Partitioned.of(rows, Cramped(0))
    assert sum(own.size for own in database.partitions(query)) > 10 * len(rows.items)
    monkeypatch.delattr(Shelves, "add")
    assert search.count(database, query, Run()) == search.count(rows, query, Run()) > 100


@pytest.mark.parametrize("more", [{}, {"category": ["floor", "aisle"], "customer": "shopper"}])
def test_every_verb_gives_the_answer_of_memory(more, orders, cramped):
    inputs = COLUMNS | more
    whole = bk.read(orders, **inputs)
    with open_job(orders, parse("closed", inputs | {"memory": "1GB"}), on_disk=True) as job:
        assert len(job.baskets.rows.partitions(Query("closed", 3))) > 5
        for verb, options in JOBS + (JUDGED_JOBS if more else []):
            expected = answer(verb, whole, options)
            assert len(expected) and answer(verb, job.baskets, options).equals(expected), options


def test_text_in_every_form(tmp_path, cramped):
    lines = order_lines().with_columns(name=pl.col("name") + ' "é",\nthe second line')
    path = tmp_path / "orders.csv"
    lines = lines.drop_nulls()
    text = lines.write_csv()
    for content in gzip.compress(text.encode()), text.encode("utf-16"), text.encode("cp1252"):
        path.write_bytes(content)
        same_as_in_memory(lambda: path, **COLUMNS)
    same_as_in_memory(lambda: io.StringIO("Sales\r\n\r\n" + text), **COLUMNS)
    path.write_text(lines.write_csv(include_header=False, separator="\t"))
    same_as_in_memory(lambda: path, basket=1, item=2, quantity=3)


def test_a_basket_may_span_files_of_different_types(tmp_path, cramped):
    lines = order_lines().with_columns(pl.col("invoice").rank("dense"))
    lines[:300].cast({"invoice": pl.Int16}).write_parquet(tmp_path / "a.parquet")
    lines[300:].cast({"invoice": pl.Int64}).write_parquet(tmp_path / "b.parquet")
    same_as_in_memory(lambda: tmp_path / "*.parquet", **COLUMNS)
    for name, part in ("a", lines[:300]), ("b", lines[300:].select(reversed(lines.columns))):
        part.write_csv(tmp_path / f"{name}.csv")
    same_as_in_memory(lambda: tmp_path / "*.csv", **COLUMNS)


def test_other_layouts(tmp_path, cramped):
    rng, path = random.Random(0), tmp_path / "baskets"
    baskets = [rng.sample(range(1, 15), rng.randint(1, 5)) for _ in range(500)]
    plain = [" ".join(map(str, basket)) for basket in baskets]
    valued = [f"{text}:0:{text}{'.5' * (at > 400)}" for at, text in enumerate(plain)]
    cells = [
        ",".join(str((item in own) * (1 + at // 400)) for item in range(9))
        for at, own in enumerate(baskets)
    ]
    for lines, inputs in (
        (plain, {}),
        (["milk " + text.replace(" ", ",") for text in plain], {}),
        (["@ITEM=1=tea", *valued], {}),
        ([",".join("abcdefghi"), *cells], {"layout": "matrix"}),
        ([",".join("abcdefghi"), *cells], {"layout": "table"}),
    ):
        path.write_text("\n".join(lines))
        same_as_in_memory(lambda: path, options={"min_count": 30, "max_size": 2}, **inputs)
    pl.DataFrame({"items": [*baskets, []]}).write_parquet(path)
    same_as_in_memory(lambda: path)


def test_the_decimal_mark_and_the_unit_are_those_of_the_whole_file(tmp_path, cramped):
    path, inputs = tmp_path / "orders.csv", {"basket": "b", "item": "i", "value": "v"}
    start = "b;i;v\n" + "".join(f"{n % 90};{n % 7};1.500\n" for n in range(600))
    for last in "0,25", "0.25", "90000000000000000.5":
        path.write_text(f"{start}1;1;{last}\n")
        same_as_in_memory(lambda: path, **inputs)
    for last, message in ("2", "decimals or thousands"), ("1,5\n1;1;x", "'x' on line 603 of"):
        path.write_text(f"{start}1;1;{last}\n")
        with pytest.raises(BasketryError, match=message):
            bk.closed(path, **inputs, memory="1GB")
    path.write_text(start.replace("1.500", "$2") + "1;1;£2\n" * 400)
    with pytest.raises(BasketryError, match="mixes the currencies"):
        bk.closed(path, **inputs, memory="1GB")


def test_nothing_left_to_mine(orders, cramped):
    for nothing in {"where": "quantity > 99"}, {"min_count": 10**6}:
        assert len(bk.closed(orders, **COLUMNS, **nothing, memory="1GB")) == 0


def test_it_starts_by_itself_when_memory_is_short(tmp_path, monkeypatch):
    path = tmp_path / "baskets.dat"
    path.write_text("1111 2222 3333\n2222 0\n4444 5555\n" * 600_000)
    for free, kind in (10**10, "Rows"), (10**8, "Partitioned"):
        monkeypatch.setattr(opening, "free_memory", lambda free=free: free)
        with open_job(path, parse("closed", {}), on_disk=True) as job:
            assert type(job.baskets.rows).__name__ == kind
            assert bk.closed(job.baskets).found.counts.tolist() == [1_200_000, *[600_000] * 3]


def test_the_command(orders, cramped, capsys):
    words = ["rules", str(orders), *(f"--{name}={own}" for name, own in COLUMNS.items())]
    outputs = []
    for more in [], ["--memory", "1GB"]:
        assert main([*words, "--min-count", "4", *more]) == 0
        outputs.append(capsys.readouterr())
    assert outputs[0] == outputs[1] and outputs[0].out.count("\n") > 10


@pytest.fixture
def scratch_files(monkeypatch, tmp_path):
    """Every scratch file that was opened. After `scratch_files.room` writes, the disk is full."""

    class Opened(list):
        room = 10**9

    opened, temporary_file = Opened(), tempfile.TemporaryFile

    class Filling(io.BufferedRandom):
        def write(self, data):
            opened.room -= 1
            if opened.room < 0:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data)

    def filling():
        opened.append(Filling(temporary_file(buffering=0)))
        assert os.fstat(opened[-1].fileno()).st_mode & 0o077 == 0
        return opened[-1]

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", filling)
    yield opened
    assert opened and all(file.closed for file in opened) and not os.listdir(tmp_path)


@pytest.mark.parametrize("part", [0, 0.5, 0.99])
def test_a_full_disk(part, orders, cramped, scratch_files):
    bk.closed(orders, **COLUMNS, min_count=3, memory="1GB")
    scratch_files.room = int(part * (10**9 - scratch_files.room))
    with pytest.raises(BasketryError, match=r"No space left.*TMPDIR"):
        bk.closed(orders, **COLUMNS, min_count=3, memory="1GB")


def test_ctrl_c_leaves_nothing(orders, cramped, scratch_files):
    def interrupt(done, n_found):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        bk.closed(orders, **COLUMNS, min_count=3, memory="1GB", progress=interrupt)
    # The traceback is still held, as it is in a notebook.
    assert caught.traceback and all(file.closed for file in scratch_files)


def test_shelves_give_back_what_they_narrow():
    edges = [0, 127, 128, -128, -129, 2**15, 2**31 - 1, 2**31, -(2**31) - 1, 2**63 - 1, -(2**63)]
    arrays = [np.array([0, edge] * 500) for edge in edges]
    with shelves() as stored:
        stored.add(0, arrays[1])
        assert stored.size < 2000
        stored.add(1, arrays)
        for own, array in zip(next(stored.read(1)), arrays, strict=True):
            assert own.dtype == array.dtype and own.flags.writeable and (own == array).all()


def test_shelves_use_the_room_of_what_was_taken_again():
    rng = np.random.default_rng(0)
    first, second = ([rng.random(rng.integers(1, size)) for _ in range(40)] for size in (900, 300))
    with shelves() as stored:
        for array in first:
            stored.add("first", array)
        size = stored.size
        for at, taken in enumerate(stored.take("first")):
            assert (taken == first[at]).all()
            if at >= 20:
                stored.add("second", second[at])
                stored.add("long", [second[at - 20]])
        assert stored.size == size and not list(stored.read("first"))
        again = [*(own for (own,) in stored.read("long")), *stored.read("second")]
        assert [own.tolist() for own in again] == [own.tolist() for own in second]


def test_sizes():
    sizes = {
        "2GB": 2 * 10**9,
        "1.5 gib": 3 * 2**29,
        "800M": 8 * 10**8,
        10**9: 10**9,
        2e9: 2 * 10**9,
    }
    assert {given: size_in_bytes(given, "memory") for given in sizes} == sizes
    for wrong in "lots", "-1GB", True, float("nan"), "2 GB!":
        with pytest.raises(BasketryError, match="such as 2GB"):
            size_in_bytes(wrong, "memory")


def test_budgets_that_are_too_small(monkeypatch):
    with pytest.raises(BasketryError, match="at least 700MB"):
        bk.closed([[1]], memory="100MB")
    monkeypatch.setattr(Budget, "of", lambda memory: Budget(60_000))
    rng, wide = random.Random(0), [list(range(12))]
    dense = [rng.sample(range(30), 27) for _ in range(100)]
    monkeypatch.setattr(partitions, "_MOST_SPLITS", 40)
    for message, job in {
        "do not fit, to be sorted": lambda: bk.frequent(wide, min_count=1, memory=1),
        "results do not fit": lambda: bk.rules(wide, min_count=1, memory=1),
        "commonest item": lambda: bk.closed([[1, 2]] * 2000 + [[1]], min_count=1, memory=1),
        "Too many itemsets": lambda: bk.closed(dense, min_count=1, memory=1),
        "in one piece": lambda: bk.closed(io.StringIO("[1, 2]\n" * 9000), memory=1),
    }.items():
        with pytest.raises(BasketryError, match=message):
            job()
    assert bk.count(wide, "frequent", min_count=1, memory=1) == 4095


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_the_peak_stays_within_the_budget(tmp_path):
    """Reading these lines in one piece, as the first run does, takes more than the budget."""
    path, rng, n = tmp_path / "orders.csv", np.random.default_rng(0), 10_000_000
    lines = {"b": rng.integers(n // 5, size=n), "i": rng.integers(300, size=n), "q": 1}
    pl.DataFrame(lines).write_csv(path)
    script = (
        "import sys, basketry as bk\n"
        "n = bk.count(sys.argv[1], 'closed', basket='b', item='i', quantity='q', min_count=592,"
        " memory=sys.argv[2])\n"
        "print(n, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    (n_whole, peak_whole), (n_found, peak) = (
        map(int, subprocess.check_output([sys.executable, "-c", script, path, memory]).split())
        for memory in ("100GB", "700MB")
    )
    assert n_found == n_whole > 300 and 1024 * peak < 700e6 < 1024 * peak_whole
