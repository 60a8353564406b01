"""What a release saved loads whole, and what is saved or pickled gives away no other item."""

import json
import pickle
import re
import struct
from pathlib import Path

import polars as pl
import pytest

import basketry as bk

SAVED = Path(__file__).parent / "saved"
BASELINES = {"0.1.0": "independence", "0.2.0": "basket_size"}
EXPECTED = {
    (release, name): columns
    for release in BASELINES
    for name, columns in json.loads((SAVED / release / "expected.json").read_text()).items()
}


@pytest.mark.parametrize(("release", "name"), EXPECTED)
def test_files_of_earlier_releases(release, name, tmp_path):
    result = bk.load(SAVED / release / name)
    assert result.to_polars().to_dict(as_series=False) == EXPECTED[release, name]
    assert result.origin.baseline == BASELINES[release]
    result.write(tmp_path / "again.parquet")
    assert bk.load(tmp_path / "again.parquet").to_polars().equals(result.to_polars())


def test_files_of_the_first_release_still_answer_questions():
    closed = bk.load(SAVED / "0.1.0/closed.parquet")
    assert (closed.count_of([1]), closed.count_of([1, 3]), len(closed.expand())) == (3, None, 5)
    offers = bk.load(SAVED / "0.1.0/categories.parquet").recommend(["cream"])
    assert offers["item"].to_list() == ["group=Drinks", "tea"]


@pytest.fixture(scope="module")
def shop():
    """Two best-sellers, a rare member of one's category, and a secret in a category of its own."""
    sold = [(order, item) for order in range(4) for item in ("tea", "milk")]
    sold += [(4, "cream"), (5, "the secret product")]
    kinds = {"tea": "drinks", "milk": "dairy", "cream": "dairy"}
    lines = [
        (order, item, f"{item.upper()} LABEL", kinds.get(item, "the secret kind"), price)
        for order, item in sold
        for price in [{"cream": 4321.25, "the secret product": 1234.5}.get(item, 1.0)]
    ]
    frame = pl.DataFrame(lines, ["order", "item", "name", "kind", "price"], orient="row")
    return bk.read(frame, basket="order", item="item", label="name", category="kind", value="price")


def stored(result, path):
    """Everything in the result's pickle and its file, and the two read back."""
    result.write(path)
    pickled = pickle.dumps(result)
    facts = pl.read_parquet_metadata(path)["basketry"] + str(pl.read_parquet(path).rows())
    return pickled + facts.encode(), [pickle.loads(pickled), bk.load(path)]


def test_itemsets_name_only_their_own_items(shop, tmp_path):
    result = bk.closed(shop, min_count=4, min_size=2, progress=lambda done, found: None)
    content, copies = stored(result, tmp_path / "closed.parquet")
    assert not re.search(rb"(?i)secret|cream", content)
    assert all(copy.to_polars().equals(result.to_polars()) for copy in copies)


def test_rules_also_name_the_members_of_their_categories(shop, tmp_path):
    rules = bk.rules(shop, min_count=4, max_size=2)
    offers = rules.recommend(["cream"])
    content, copies = stored(rules, tmp_path / "rules.parquet")
    assert not re.search(rb"(?i)secret", content)
    assert struct.pack("d", 1234.5) not in content and struct.pack("d", 4321.25) not in content
    assert len(offers) and all(copy.recommend(["cream"]).equals(offers) for copy in copies)
    assert all(repr(copy) == repr(rules) for copy in copies)
