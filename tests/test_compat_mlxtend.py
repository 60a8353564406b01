"""The stand-ins for mlxtend against mlxtend itself."""

import inspect
import subprocess
import sys

import mlxtend.frequent_patterns as theirs
import numpy as np
import pandas as pd
import pytest
from mlxtend.preprocessing import TransactionEncoder

from basketry.compat import mlxtend as ours

MINERS = ("apriori", "fpgrowth", "fpmax")
BASKETS = [list(basket) for basket in ["acdef", "abe", "cef", "acdff", "cef", "b", "ae"]]

# mlxtend warns of frames that are not boolean, and of its own divisions by zero.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")


def one_hot(baskets, sparse=False):
    encoder = ours.TransactionEncoder().fit(baskets)
    frame = pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_)
    return frame.astype(pd.SparseDtype(bool, False)) if sparse else frame


def assert_same(mine, expected):
    """Equal but for the order of the rows."""

    def ordered(frame):
        sides = [name for name in frame if name in ("itemsets", "antecedents", "consequents")]
        assert all(type(own) is frozenset for side in sides for own in frame[side])
        keys = [[sorted(own) for own in row] for row in frame[sides].to_numpy()]
        return frame.iloc[sorted(range(len(keys)), key=keys.__getitem__)].reset_index(drop=True)

    assert len(expected)
    pd.testing.assert_frame_equal(ordered(mine), ordered(expected), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", [*MINERS, "association_rules"])
def test_the_arguments_and_defaults_are_mlxtends(name):
    def arguments(function):
        own = inspect.signature(function).parameters.values()
        return [(p.name, np.ravel(p.default).tolist()) for p in own if p.kind != p.KEYWORD_ONLY]

    assert arguments(getattr(ours, name)) == arguments(getattr(theirs, name))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("file", "support"), [("groceries.csv", 0.01), ("mushroom.dat.gz", 0.5)])
def test_real_files(data, file, support, sparse):
    lines = pd.read_csv(data / file, sep="\0", header=None, engine="c")[0].str.strip()
    frame = one_hot(lines.str.split("," if "csv" in file else " ").tolist(), sparse)
    for name in MINERS:
        mine, expected = (
            getattr(own, name)(frame, support, use_colnames=True) for own in (ours, theirs)
        )
        assert_same(mine, expected)
    itemsets = ours.fpgrowth(frame, support, use_colnames=True)
    for metric, threshold in ("confidence", 0.3123), ("lift", 1.0123), ("leverage", 0.00123):
        options = {"metric": metric, "min_threshold": threshold}
        assert_same(*(own.association_rules(itemsets, **options) for own in (ours, theirs)))


@pytest.mark.parametrize("name", MINERS)
@pytest.mark.parametrize("dtype", [bool, int, float, object, "boolean", "Sparse[int]"])
def test_small_frames_of_each_type(name, dtype):
    frame = one_hot(BASKETS)
    for options in {}, {"max_len": 3}, {"use_colnames": True}:
        expected = getattr(theirs, name)(frame, 0.25, **options)
        assert_same(getattr(ours, name)(frame.astype(dtype), 0.25, **options), expected)


def test_apriori_gives_the_rows_in_mlxtends_order():
    frame = one_hot(BASKETS)
    pd.testing.assert_frame_equal(ours.apriori(frame, 0.1), theirs.apriori(frame, 0.1))


def test_hmine():
    frame = one_hot(BASKETS)
    expected = theirs.hmine(frame, 0.25, use_colnames=True).astype({"support": float})
    assert_same(ours.hmine(frame, 0.25, use_colnames=True), expected)


def test_the_empty_itemset_and_repeated_rows_add_no_rule():
    itemsets = ours.apriori(one_hot(BASKETS), 0.25)
    empty = pd.DataFrame({"support": [1.0], "itemsets": [frozenset()]})
    padded = pd.concat([empty, itemsets, itemsets])
    assert_same(*(own.association_rules(padded) for own in (ours, theirs)))


def test_empty_results_have_the_usual_columns():
    frame = one_hot(BASKETS)
    pd.testing.assert_frame_equal(ours.apriori(frame, 1), theirs.apriori(frame, 1))
    assert (
        list(ours.fpgrowth(frame[:0]))
        == list(ours.fpmax(pd.DataFrame()))
        == ["support", "itemsets"]
    )
    itemsets = ours.apriori(frame, 0.25)
    tables = (own.association_rules(itemsets, min_threshold=2) for own in (ours, theirs))
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize("metric", ours.frequent_patterns.METRICS)
def test_every_metric_as_the_threshold(metric):
    itemsets = theirs.fpgrowth(one_hot(BASKETS), 0.1)
    options = {"metric": metric, "min_threshold": 0.123, "return_metrics": ["lift", metric]}
    assert_same(*(own.association_rules(itemsets, **options) for own in (ours, theirs)))


def test_support_only_needs_no_subsets():
    maximal = ours.fpmax(one_hot(BASKETS), 0.25, use_colnames=True)
    options = {"support_only": True, "min_threshold": 0.3}
    assert_same(*(own.association_rules(maximal, **options) for own in (ours, theirs)))


def test_missing_cells():
    rng = np.random.default_rng(3)
    cells = rng.choice([1, 0, np.nan], (30, 5), p=[0.6, 0.25, 0.15])
    frame = pd.DataFrame(cells, columns=list("abcde"))
    for name, use_colnames in ("fpmax", True), ("fpgrowth", False), ("fpgrowth", True):
        options = {"min_support": 0.313, "null_values": True, "use_colnames": use_colnames}
        mine, itemsets = (getattr(own, name)(frame, **options) for own in (ours, theirs))
        assert_same(mine, itemsets)
        if name == "fpgrowth":
            tables = (
                own.association_rules(itemsets, 30, frame, True, min_threshold=0.513)
                for own in (ours, theirs)
            )
            assert_same(*tables)


@pytest.mark.parametrize("seed", range(4))
def test_repeated_column_names(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((30, 5)) < 0.7, columns=list("abacb"))
    for use_colnames in True, False:
        for name in *MINERS, "hmine":
            mine, expected = (
                getattr(own, name)(frame, 0.213, use_colnames=use_colnames)
                .astype({"support": float})
                .sort_values("support")
                for own in (ours, theirs)
            )
            assert_same(mine, expected)
    itemsets = theirs.fpgrowth(frame, 0.213, use_colnames=True)
    assert_same(*(own.association_rules(itemsets, min_threshold=0.613) for own in (ours, theirs)))


@pytest.mark.parametrize("names", ["abcd", "abac"])
def test_a_confidence_above_one(names):
    rng = np.random.default_rng(1)
    cells = rng.choice([1, 0, np.nan], (12, 4), p=[0.6, 0.1, 0.3])
    frame = pd.DataFrame(cells, columns=list(names))
    itemsets = theirs.fpgrowth(frame, 0.213, null_values=True, use_colnames=True)
    # Such supports come from a frame with more gaps than this one.
    itemsets.loc[itemsets["itemsets"].map(len) == 1, "support"] *= 0.9
    mine, expected = (
        own.association_rules(itemsets, 12, frame, True, min_threshold=0.113)
        for own in (ours, theirs)
    )
    assert (expected["confidence"] > 1).any()
    assert_same(mine, expected)


def test_an_exact_tie_is_kept_where_mlxtend_loses_it():
    frame = one_hot([["a", "b"]] * 7 + [["c"]] * 93)
    assert (len(ours.fpgrowth(frame, 0.07)), len(theirs.fpgrowth(frame, 0.07))) == (4, 3)
    itemsets = ours.apriori(one_hot(["abc", "abc", "ab", "ac", "bc"]), 0.4)
    n_rules = [len(own.association_rules(itemsets, min_threshold=0.75)) for own in (ours, theirs)]
    assert n_rules == [6, 0]


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda own, frame: own.apriori(frame, 0)),
        (ValueError, lambda own, frame: own.fpmax(frame, 1.5)),
        (ValueError, lambda own, frame: own.fpgrowth(frame * 2)),
        (ValueError, lambda own, frame: own.fpgrowth(frame.astype(float).where(frame))),
        (ValueError, lambda own, frame: own.association_rules(own.apriori(frame, 1))),
        (ValueError, lambda own, frame: own.association_rules(frame)),
        (ValueError, lambda own, frame: own.association_rules(own.apriori(frame), metric="x")),
        (KeyError, lambda own, frame: own.association_rules(own.fpmax(frame, 0.25))),
        (TypeError, lambda own, frame: own.association_rules(own.apriori(frame), null_values=True)),
    ],
)
def test_errors_have_mlxtends_types(error, call):
    for own in ours, theirs:
        with pytest.raises(error):
            call(own, one_hot(BASKETS))


def test_the_encoder():
    mine, expected = ours.TransactionEncoder().fit(BASKETS), TransactionEncoder().fit(BASKETS)
    assert (mine.columns_, mine.columns_mapping_) == (expected.columns_, expected.columns_mapping_)
    flags = expected.transform(BASKETS)
    np.testing.assert_array_equal(mine.fit_transform(iter(BASKETS)), flags, strict=True)
    np.testing.assert_array_equal(mine.transform(BASKETS, True).toarray(), flags, strict=True)
    assert mine.inverse_transform(flags) == expected.inverse_transform(flags)
    np.testing.assert_array_equal(
        mine.get_feature_names_out(), expected.get_feature_names_out(), strict=True
    )
    frames = (own.set_output(transform="pandas").transform(BASKETS) for own in (mine, expected))
    pd.testing.assert_frame_equal(*frames)
    with pytest.raises(KeyError):
        mine.transform([["z"]])


def test_mlxtend_is_never_imported():
    code = "import sys, basketry.compat.mlxtend; sys.exit('mlxtend' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
