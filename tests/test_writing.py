"""Every output format, loading, and what keeps files safe."""

import gzip
import json
import os
import random
import re
import zipfile
from fractions import Fraction

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import basketry as bk
from basketry.mining.itemsets import stream_itemsets
from basketry.mining.job import open_job
from basketry.model import table
from basketry.options.parsing import parse
from basketry.writing import cells, excel, replacing, write_frames
from basketry.writing.saving import save

LOADABLE = ["parquet", "csv", "jsonl", "csv.gz", "jsonl.gz"]
ODD_NAMES = [
    *("=1+1", "'=1+1", "'tis", "-1", "'-1", "+A1", "@SUM(A1)", "{=A1}", "<r>&</r>", "a|b", "\\"),
    *("\\|", "\\x7c", "\\x0a", 'say "hi"', "a,b", "two\nlines", "cr\rlf", "\x1b[2J", "007", "7"),
    *("null", "NaN", "\u00e9\u6f22\U0001f600", "a name that is longer than sixteen bytes"),
]
SMALL = [[1, 2], [1, 2], [1, 10]]


def odd_orders():
    rng = random.Random(0)
    lines = [
        (order, name, f"={name} ", rng.randint(-200, 3000) / 100)
        for order in range(40)
        for name in rng.sample(ODD_NAMES, 4)
    ]
    frame = pl.DataFrame(lines, schema=["order", "name", "label", "value"], orient="row")
    return bk.read(frame, basket="order", item="name", label="label", value="value")


@pytest.fixture(params=["whole", "in batches"])
def batching(request, monkeypatch):
    if request.param == "in batches":
        monkeypatch.setattr(table, "BATCH_ROWS", 37)
        monkeypatch.setattr(cells, "_KERNEL_ITEMS", 0)


@pytest.mark.parametrize("extension", LOADABLE)
@pytest.mark.parametrize("kind", ["closed", "share", "rules"])
def test_load_gives_back_what_was_written(tmp_path, kind, extension, batching):
    orders = odd_orders()
    result = {
        "closed": lambda: bk.closed(orders, min_count=1),
        "share": lambda: bk.share_frequent(orders, top=200, item_values=True, basket_value=True),
        "rules": lambda: bk.rules(orders, min_count=2, min_confidence=0.1, measures="conviction"),
    }[kind]()
    assert len(result) > 40
    result.write(path := tmp_path / f"out[1].{extension}")
    loaded = bk.load(path)
    assert type(loaded) is type(result)
    assert_frame_equal(loaded.to_polars(), result.to_polars(), check_exact=True)


@pytest.mark.parametrize("extension", LOADABLE)
def test_an_empty_result_loads(tmp_path, extension):
    bk.closed(SMALL, min_count=9).write(path := tmp_path / f"none.{extension}")
    assert bk.load(path).to_polars().columns == ["items", "size", "count", "support"]
    assert len(bk.load(path)) == 0


def test_numbers_from_csv_keep_their_own_values(tmp_path):
    bk.share_frequent([{2: 5, 10: 7}], top=1, item_values=True).write(path := tmp_path / "a.csv")
    (row,) = bk.load(path)
    assert dict(zip(row.items, row.item_values, strict=True)) == {"2": 5, "10": 7}


def test_parquet_keeps_what_is_needed_to_go_on(tmp_path):
    bk.closed(SMALL, min_support=Fraction(1, 3)).write(path := tmp_path / "closed.parquet")
    facts = json.loads(pl.read_parquet_metadata(path)["basketry"])
    assert (facts["version"], facts["baskets"], facts["total"]) == (2, 3, 6)
    assert facts["options"] == {"min_support": "1/3"}
    assert bk.load(path).count_of(2) == 2
    assert len(bk.load(path).expand()) == 5

    pl.read_parquet(path).head(1).write_parquet(path, metadata={"basketry": json.dumps(facts)})
    with pytest.raises(bk.BasketryError, match="every closed itemset"):
        bk.load(path).expand()
    pl.read_parquet(path).write_parquet(path, metadata={"basketry": '{"version": 3}'})
    with pytest.raises(bk.BasketryError, match="version 3"):
        bk.load(path)


def test_parquet_keeps_values_that_no_float_can_hold(tmp_path):
    result = bk.share_frequent([{"a": 999_999_999_999_999, "b": 0.001}], top=1, item_values=True)
    result.write(path := tmp_path / "share.parquet")
    assert bk.load(path).found.values.tolist() == [999_999_999_999_999_001]


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_a_stream_gives_the_same_set(tmp_path, extension, batching):
    with open_job(odd_orders(), parse("closed", {"min_count": 1})) as job:
        save(stream_itemsets(job), path := tmp_path / f"stream.{extension}")
    assert set(bk.load(path)) == set(bk.closed(odd_orders(), min_count=1))
    if extension == "parquet":
        assert bk.load(path).count_of("007") == odd_orders().count("007")


@pytest.mark.parametrize(
    "content", ["", "a,b\n1,2\n", "items,count,support\na,x,1\n", "items,count,support\na,,1\n"]
)
@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_other_files_do_not_load(tmp_path, content, extension):
    (path := tmp_path / f"other.{extension}").write_text(content)
    with pytest.raises(bk.BasketryError, match="Cannot load"):
        bk.load(path)


def written(result, path):
    result.write(path)
    return path.read_text().splitlines()


def test_text_formats(tmp_path):
    closed = bk.closed(SMALL, min_count=2)
    assert written(closed, tmp_path / "a.csv")[:2] == ["items,size,count,support", "1,1,3,1.0"]
    assert written(closed, tmp_path / "a.dat") == ["1 (3)", "1 2 (2)"]
    assert written(closed, tmp_path / "a.txt") == ["1 #SUP: 3", "1 2 #SUP: 2"]
    assert written(closed[:0], tmp_path / "a.txt") == []
    assert written(bk.rules(SMALL, min_count=2, min_confidence=1), tmp_path / "a.txt") == [
        "2 ==> 1 #SUP: 2 #CONF: 1.0 #LIFT: 1.0"
    ]
    named = bk.share_frequent([{"whole milk": 2, "tea": 1.5}], top=1)
    assert written(named, tmp_path / "a.txt") == [
        *("@CONVERTED_FROM_TEXT", "@ITEM=1=tea", "@ITEM=2=whole milk"),
        "1 2 #SUP: 1 #UTIL: 3.5",
    ]
    closed.write(tmp_path / "a.dat.gz")
    assert gzip.decompress((tmp_path / "a.dat.gz").read_bytes()) == b"1 (3)\n1 2 (2)\n"


@pytest.mark.parametrize(("name", "file"), [("whole milk", "a.dat"), ("two\nlines", "a.txt")])
def test_a_name_that_a_format_cannot_hold_is_refused(tmp_path, name, file):
    baskets = [["a", name], ["a"]]
    with pytest.raises(bk.BasketryError, match="cannot hold the name"):
        bk.closed(baskets, min_count=1).write(tmp_path / file)
    assert not os.listdir(tmp_path)
    assert written(bk.closed(baskets, min_count=2), tmp_path / file)


def test_formulas_stay_text(tmp_path):
    frame = pl.DataFrame({"item": ODD_NAMES, "items": [[name] for name in ODD_NAMES]})
    write_frames(frame, tmp_path / "flat.csv")
    for column in pl.read_csv(tmp_path / "flat.csv", infer_schema=False):
        assert [cell for cell in column if cell[0] in "=+-@"] == ["-1"]

    write_frames(frame.with_columns(conviction=float("inf")), tmp_path / "flat.xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "flat.xlsx").read("xl/worksheets/sheet1.xml")
    assert pl.read_excel(tmp_path / "flat.xlsx")["item"].to_list()[:15] == ODD_NAMES[:15]


def test_what_excel_cannot_hold_is_refused(tmp_path):
    for frame in pl.select(n=pl.int_range(excel.MAX_ROWS + 1)), pl.DataFrame({"a": ["x" * 32768]}):
        with pytest.raises(bk.BasketryError, match="An Excel"):
            write_frames(frame, tmp_path / "long.xlsx")
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_a_failed_write_leaves_the_old_file(tmp_path, extension):
    def failing():
        yield from [pl.DataFrame({"a": [1]})] * 5
        raise KeyboardInterrupt

    (path := tmp_path / f"out.{extension}").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_frames(failing(), path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", [path.name])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_full_disk_is_a_clear_error(format, batching):
    with pytest.raises(bk.BasketryError, match="Cannot write"):
        write_frames(pl.select(n=pl.int_range(500)), "/dev/full", format=format)


def test_the_input_is_never_replaced(tmp_path):
    (source := tmp_path / "baskets.dat").write_text("1 2\n1 2\n")
    (link := tmp_path / "link.dat").symlink_to(source)
    for path in source, link:
        with pytest.raises(bk.BasketryError, match="also an input"):
            bk.closed(source, min_count=1).head(1).write(path)
    assert source.read_text() == "1 2\n1 2\n"


def test_a_replaced_file_keeps_its_links_and_its_privacy(tmp_path):
    (path := tmp_path / "private").write_text("old")
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o600,
        True,
    )


def test_a_frames_headers_and_cells_stay_text(tmp_path):
    frame = pl.DataFrame({"=1+1": ["a\x1b[2J\x9b\x7f\r", "two\nlines"], "n\x07": [1, -2]})
    for name in "out.csv", "out.jsonl":
        write_frames(frame, tmp_path / name)
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", (tmp_path / name).read_text())
    assert pl.read_ndjson(tmp_path / "out.jsonl").equals(frame)
    assert pl.read_csv(tmp_path / "out.csv").to_dict(as_series=False) == {
        "'=1+1": [r"a\x1b[2J\x9b\x7f\x0d", "two\nlines"],
        r"n\x07": [1, -2],
    }


def test_loaded_rules_still_know_each_items_category(tmp_path):
    lines = [(order, f"tea {order}", "Tea") for order in range(3)]
    lines += [(order, "milk", "Dairy") for order in range(3)]
    frame = pl.DataFrame(lines, schema=["order", "item", "kind"], orient="row")
    rules = bk.rules(frame, basket="order", item="item", category="kind", min_count=3)
    rules.write(path := tmp_path / "rules.parquet")
    assert "milk" in rules.recommend(["tea 1"])["item"]
    assert_frame_equal(bk.load(path).recommend(["tea 1"]), rules.recommend(["tea 1"]))


def european(text):
    frame = pl.read_csv(text.encode(), infer_schema=False)
    figures = pl.col("support", "value", "share").str.replace(".", ",", literal=True)
    return frame.with_columns(figures).write_csv(separator=";").encode("cp1252")


@pytest.mark.parametrize(
    "resave",
    [
        european,
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(",", ", ").replace("item_values", "Item Values"),
        lambda text: f"Bundles\n\n{text},,,\n\n",
        lambda text: text.replace("1235.5", '"$1,235.50"'),
    ],
    ids=["European", "UTF-16", "CR", "spaces and case", "title and empty rows", "currency"],
)
def test_a_csv_result_loads_after_a_spreadsheet_saved_it(resave, saved):
    result = bk.share_frequent([{"café": 1234.5, "tea": 1}, {"tea": 2}], top=3, item_values=True)
    result.write(path := saved(""))
    assert list(bk.load(saved(resave(path.read_text(encoding="utf-8"))))) == list(result)


@pytest.mark.parametrize(
    ("row", "message"),
    [("Total,5,2.5", "support above 1"), (",1,0.5", "list of items"), ("b,1,n/a", "holds 'n/a'")],
)
def test_a_row_that_is_no_result_is_refused(row, message, saved):
    with pytest.raises(bk.BasketryError, match=message):
        bk.load(saved(f"items,count,support\na,1,0.5\n{row}\n"))
