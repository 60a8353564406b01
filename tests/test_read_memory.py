"""Frames of every library, matrices, and Python's collections."""

import tracemalloc
from datetime import date
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from contents import refusal, rows_of, sets_of

import basketry as bk
from basketry.reading.layouts import lists

FRAMES = {
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns).astype(
        {name: object for name, cells in columns.items() if isinstance(cells[0], str)}
    ),
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas arrow": lambda columns: pl.DataFrame(columns).to_pandas(
        use_pyarrow_extension_array=True
    ),
    "arrow": lambda columns: pl.DataFrame(columns).to_arrow(),
    "duckdb": lambda columns: duckdb.from_arrow(pl.DataFrame(columns).to_arrow()),
}
QUANTITIES = np.array([[2, 1], [3, 0], [1, 4], [0, 1]])


@pytest.fixture(params=FRAMES)
def frame(request):
    """Make a frame of one library from columns given as keywords."""
    return lambda **columns: FRAMES[request.param](columns)


def test_order_lines(frame):
    source = frame(
        order=[1, 1, 2, 1, None, 3],
        item=["a", " b", "a", "a", "c", None],
        n=[1, 2, 3, 1, 1, 1],
        price=[0.1, 731.9399999999999, 2.5, 0.2, 1.0, 1.0],
    )
    baskets = bk.read(source, basket="order", item="item", quantity="n", price="price")
    assert rows_of(baskets) == [{"a": 0.3, "b": 1463.88}, {"a": 7.5}]
    assert baskets.notes == (
        "Left out 1 line with no basket: row 5 of the frame.",
        "Left out 1 line with no item: row 6 of the frame.",
    )


def test_items_keep_their_type_and_where_applies(frame):
    source = frame(
        order=["x", "x", "y"], item=[10, 9, 9], day=[date(2024, 1, n) for n in (2, 2, 1)]
    )
    baskets = bk.read(source, basket="order", item="item", where="day > '2024-01-01'")
    assert baskets.items()["item"].to_list() == [9, 10]
    assert baskets.basket_ids(9).rows() == [("x",)]


def test_flags(frame):
    source = frame(a=[True, False, True], b=[True, False, False])
    assert sets_of(bk.read(source)) == [{"a", "b"}, set(), {"a"}]


def test_quantities(frame):
    source = frame(a=QUANTITIES[:, 0].tolist(), b=QUANTITIES[:, 1].tolist())
    assert "`layout`" in refusal(source)
    baskets = bk.read(source, layout="matrix")
    assert [baskets.count(items) for items in ("a", "b", ["a", "b"])] == [3, 3, 2]
    assert (baskets.value(["a", "b"]), baskets.total) == (8, 12)


def test_padded_rows(frame):
    source = frame(x=["a", "a", "b"], y=["b", None, "a"], z=["c", None, None])
    assert sets_of(bk.read(source, layout="baskets")) == [{"a", "b", "c"}, {"a"}, {"a", "b"}]


def test_a_column_of_lists(frame):
    assert sets_of(bk.read(frame(items=[["a", "b"], [], ["b"]]))) == [{"a", "b"}, set(), {"b"}]


def test_records(frame):
    baskets = bk.read(frame(size=["big", None], age=[30, None]), layout="table")
    assert sets_of(baskets) == [{"size=big", "age=30"}, set()]


def test_named_columns_need_options(frame):
    assert "Its columns are 'order', 'item'" in refusal(frame(order=["x"], item=["a"]))


@pytest.mark.parametrize(
    "items",
    [
        pl.Series(["b", "a", "b"], dtype=pl.Categorical),
        pl.Series(["b", "a", "b"], dtype=pl.Categorical(pl.Categories("own"))),
        pl.Series(["b", "a", "b"], dtype=pl.Enum(["unused", "b", "a"])),
        pl.Series([2**63 + 1, 5, 2**63 + 1], dtype=pl.UInt64),
        pl.Series([Decimal("1.5"), Decimal("1.25"), Decimal("1.5")]),
        pl.Series([date(2024, 1, day) for day in (2, 1, 2)]),
        pl.Series([0.0, -1.5, -0.0]),
    ],
    ids=lambda items: type(items.dtype).__name__,
)
def test_items_of_any_type(items):
    lines = pl.DataFrame({"order": [1, 1, 2], "item": items})
    counts = bk.read(lines, basket="order", item="item").items().select("item", "count")
    assert counts.rows() == [(items[1], 1), (items[0], 2)]


def test_the_index_of_a_pandas_frame_names_baskets():
    index = pd.Index(["x", "x", "y"], name="order")
    lines = pd.DataFrame({"item": ["a", "b", "a"]}, index)
    assert sets_of(bk.read(lines, basket="order", item="item")) == [{"a", "b"}, {"a"}]
    assert bk.read(pd.DataFrame({"a": [0, 0, 1]}, index)).basket_ids("a").rows() == [("y",)]


def test_names_whose_hashes_collide_stay_apart(monkeypatch):
    honest = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda cells, seed: honest(cells, seed) * min(seed, 1))
    lines = pl.DataFrame({"order": [1, 2], "item": ["a", "b"]})
    assert sets_of(bk.read(lines, basket="order", item="item")) == [{"a"}, {"b"}]


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(list, id="lists"),
        pytest.param(lambda rows: (iter(row) for row in rows), id="read once"),
        pytest.param(lambda rows: dict(enumerate(rows)), id="dict"),
        pytest.param(pd.DataFrame, id="pandas frame"),
        pytest.param(pd.Series, id="pandas series"),
        pytest.param(lambda rows: np.array(rows, object), id="numpy"),
    ],
)
def test_rows_padded_with_nan(rows):
    source = rows([["a", "b", "c"], ["a", np.nan, float("nan")], ["b", "a", None]])
    assert sets_of(bk.read(source)) == [{"a", "b", "c"}, {"a"}, {"a", "b"}]


def test_collections():
    assert rows_of(bk.read([("a", "b", "b"), [], {"a"}])) == [{"a": 1, "b": 2}, {}, {"a": 1}]
    assert rows_of(bk.read([{"a": 2, "b": Decimal("-0.5")}])) == [{"a": 2, "b": -0.5}]
    assert len(bk.read([])) == 0
    for lines in [{"o": 1, "i": "a"}, {"o": 1, "i": "b"}], {"o": [1, 1], "i": ["a", "b"]}:
        assert sets_of(bk.read(lines, basket="o", item="i")) == [{"a", "b"}]
    assert sets_of(bk.read(iter([(1, "a"), (1, "b")]), basket=1, item=2)) == [{"a", "b"}]
    assert "int, str were read as text" in bk.read([[1, "a"]]).notes[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (5, "not int"),
        ([["a"], "bc"], "must be a list of items"),
        ([[["a"]]], "single values"),
        ([{"a": "much"}], "not a number"),
        ([{"a": 1}, ["a"]], "every basket"),
        (QUANTITIES, "Give `layout`"),
    ],
)
def test_what_is_no_source(source, message):
    assert message in refusal(source)


@pytest.mark.parametrize(
    "matrix",
    [
        np.array,
        np.asfortranarray,
        scipy.sparse.csr_matrix,
        scipy.sparse.csc_array,
        scipy.sparse.coo_array,
        lambda cells: pd.DataFrame(cells).astype(pd.SparseDtype(cells.dtype, cells.dtype.type(0))),
    ],
)
def test_matrices(matrix):
    assert sets_of(bk.read(matrix(QUANTITIES > 0))) == [{0, 1}, {0}, {0, 1}, {1}]
    expected = [{0: 1, 1: 0.5}, {0: 1.5}, {0: 0.5, 1: 2}, {1: 0.5}]
    assert rows_of(bk.read(matrix(QUANTITIES / 2), layout="matrix")) == expected


def test_a_sparse_matrix_may_be_of_any_width_but_not_of_any_height():
    wide = scipy.sparse.coo_array(([1, 1], ([0, 1], [5, 2**40])), shape=(2, 2**41))
    assert sets_of(bk.read(wide)) == [{5}, {2**40}]
    assert "may have 1,073,741,823 rows" in refusal(wide.T)


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("in_pandas", [False, True])
def test_nothing_sparse_is_made_dense(in_pandas):
    def identity(width):
        matrix = scipy.sparse.eye_array(200_000, width, dtype=np.int8, format="csc")
        return pd.DataFrame.sparse.from_spmatrix(matrix) if in_pandas else matrix

    bk.read(identity(2))  # Kernels compile outside the measurement.
    source = identity(1000)
    baskets, peak = peak_of(lambda: bk.read(source))
    assert (len(baskets), baskets.total) == (200_000, 1000)
    assert peak < 200_000 * 1000 / 10


def test_an_item_of_its_own_in_each_basket_costs_only_its_entry():
    bk.frequent([["a", "b"], ["a", "b"]], min_count=2)
    lists = [["a", "b", f"own {at}"] for at in range(100_000)]
    baskets, peak = peak_of(lambda: bk.read(lists))
    assert peak < 300_000 * 200
    assert {row.items for row in bk.frequent(baskets, min_count=2)} == {("a",), ("b",), ("a", "b")}


@pytest.mark.parametrize("odd", ["c", "", " a", "a\nb", "a\0b", '"a"', None, 7, 2.5, 2**70])
@pytest.mark.parametrize("usual", [["a", "é"], [3, -1]])
def test_many_items_are_read_as_few_are(usual, odd, monkeypatch):
    baskets = [
        usual,
        [],
        tuple(usual[:1]),
        [odd, "", usual[1]][:: 1 + (odd != "a\nb")],
        np.array(usual),
    ]
    few = bk.read(baskets)
    monkeypatch.setattr(lists, "FEW_ITEMS", 0)
    many = bk.read(baskets)
    assert (rows_of(many), many.notes) == (rows_of(few), few.notes)
