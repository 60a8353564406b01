import pickle

import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.model.catalog import Catalog
from basketry.reading.categories import hierarchy_notes, with_categories

LABELS = {"1": "Tea", "2": "Jam", "3": "Jam", "4": "1", "5": "RED  MUG.", "6": "tea"}
LEVELS = pl.DataFrame(
    {
        "aisle": ["Drink", "Food", "Deli", None, "Home", "Drink"],
        "shelf": ["Hot", "Spread", "Spread", "Loose", "Home", None],
    }
)


@pytest.fixture
def labelled():
    return Catalog(pl.Series("item", [*LABELS]), pl.Series("label", [*LABELS.values()]))


@pytest.fixture
def tree(labelled):
    return with_categories(labelled, LEVELS)[0]


def chain(catalog, name):
    return [catalog.items[int(at)] for at in catalog.ancestors[catalog.find(name)] if at >= 0]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        *((name, "1") for name in ("1", 1, 1.0, " 1 ", "Tea")),
        ("tea", "6"),
        ("red mug.", "5"),
        ("Jam (3)", "3"),
    ],
)
def test_an_item_is_found_by_its_code_or_else_by_its_label(labelled, name, code):
    assert labelled.items[labelled.find(name)] == code == labelled.items[labelled.find(name)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Jam", "`exclude` names 'Jam', which is the label of 2 items.*'2', '3'"),
        ("TEA", "'1', '6'"),
        ("mug", "Did you mean 'RED  MUG.'"),
        ("Tea (3)", "not an item"),
    ],
)
def test_a_shared_or_unknown_label_is_explained(labelled, name, message):
    with pytest.raises(bk.BasketryError, match=message):
        labelled.ids([name], "exclude")


def test_options_take_labels():
    lines = pl.DataFrame({"order": [1, 1, 2, 2], "code": [7, 8, 7, 9], "name": [*"abac"]})
    roles = {"basket": "order", "item": "code", "label": "name"}
    found = bk.closed(lines, **roles, min_count=1, containing="b").to_polars()
    assert found["items"].to_list() == [[7, 8]]
    assert len(bk.read(lines, **roles, drop_baskets_with="c")) == 1


def test_codes_match_across_types_and_never_by_label(labelled):
    assert Catalog(pl.Series([2, 9])).ids_in(labelled).tolist() == [1, -1]
    assert Catalog(pl.Series([2.0, 2.5])).ids_in(labelled).tolist() == [1, -1]
    assert Catalog(pl.Series(["Tea"])).ids_in(labelled).tolist() == [-1]
    lenient = Catalog(pl.Series(["Tea"]), ignore_case=True)
    assert Catalog(pl.Series(["TEA"])).ids_in(lenient).tolist() == [0]


def test_a_chain_skips_blank_levels_and_divides_a_name_with_several_places(tree):
    assert chain(tree, "1") == ["shelf=Hot", "aisle=Drink"]
    assert chain(tree, "2") == ["shelf=Spread (Food)", "aisle=Food"]
    assert chain(tree, "3") == ["shelf=Spread (Deli)", "aisle=Deli"]
    assert (chain(tree, "4"), chain(tree, "6")) == (["shelf=Loose"], ["aisle=Drink"])
    assert tree.items.filter(~tree.is_category).to_list() == [*LABELS]
    (note,) = hierarchy_notes(LEVELS)
    assert "'Spread (Deli)' and 'Spread (Food)'" in note and "coarse to fine" not in note
    assert "coarse to fine" in hierarchy_notes(pl.DataFrame({"shelf": [*"ab"], "aisle": "c"}))[0]


def test_a_category_is_shown_and_found_without_its_column_where_that_is_clear(tree):
    bare = with_categories(Catalog(pl.Series("item", [*LABELS])), LEVELS)[0]
    for catalog in tree, bare:
        assert {"Hot", "Drink", "aisle=Home", "shelf=Home"} <= set(catalog.display_names)
        assert catalog.find("hot") == catalog.find("shelf=Hot") is not None
        with pytest.raises(bk.BasketryError, match="'aisle=Home' or 'shelf=Home'"):
            catalog.ids(["Home"], "containing")


def test_a_cut_catalog_names_nothing_else(tree):
    kept = tree.items.is_in(["1", "aisle=Drink", "aisle=Food"]).to_numpy()
    cut = tree.only(kept)
    assert chain(cut, "Tea") == ["aisle=Drink"] and cut.is_category.tolist() == [False, True, True]
    assert b"Jam" not in pickle.dumps(cut) and pickle.loads(pickle.dumps(cut)).find("Food") == 2
    members = tree.with_members(np.arange(len(tree)) == tree.find("Drink"))
    assert tree.items.filter(members).to_list() == ["1", "6", "aisle=Drink", "shelf=Hot"]
