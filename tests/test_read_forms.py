"""Archives, sheets, ARFF, Parquet's own types, ranges of numbers, and batches of any size."""

import bz2
import csv
import gzip
import io
import lzma
import random
import uuid
import zipfile
from collections import Counter
from dataclasses import replace

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from contents import refusal, rows_of, sets_of

import basketry as bk
from basketry.options.parsing import parse
from basketry.reading import rounds
from basketry.reading.sources import open_source

ORDERS = {"basket": "order", "item": "item"}


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return content.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def test_a_zip_counts_as_its_data_files(saved):
    members = {
        "shop/": "",
        "shop/may.csv": "order,item\n1,tea\n",
        "shop/june.csv.gz": gzip.compress("item;order\ncafé;1\njam;2\n".encode("cp1252")),
        "shop/README.txt": "Orders of a corner shop\n",
        "__MACOSX/shop/._may.csv": b"\0\5\26\7",
    }
    baskets = bk.read(saved(zipped(members)), **ORDERS)
    assert sets_of(baskets) == [{"tea", "café"}, {"jam"}]
    assert "and not 'shop/README.txt'" in baskets.notes[0]
    assert "of b.csv in" in refusal(
        saved(zipped({"a.csv": "order,item\n1,a", "b.csv": "x,y\n1,a"})), **ORDERS
    )
    assert "no data in" in refusal(saved(zipped({"README": "Nothing"})))


def test_a_workbook_within_a_zip(saved):
    content = zipped({"orders.xlsx": workbook(May=[["order", "item"], [1, "tea"]])})
    assert sets_of(bk.read(saved(content), **ORDERS)) == [{"tea"}]


@pytest.mark.parametrize("library", [bz2, lzma])
def test_other_compression(library, saved):
    content = library.compress(b"a,b\nb\n")
    assert sets_of(bk.read(io.BytesIO(content))) == [{"a", "b"}, {"b"}]
    assert "is a damaged" in refusal(saved(content[:-20]))


def test_several_sheets_count_as_one(saved):
    path = saved(
        workbook(May=[["order", "item"], [1, 7]], June=[["item", "order"], ["tea", 1], [7, "C2"]])
    )
    assert sets_of(bk.read(path, **ORDERS, sheet=["May", 2, "may"])) == [{"7", "tea"}, {"7"}]
    assert "and not 'June'" in bk.read(path, **ORDERS).notes[0]
    path = saved(workbook(May=[["a", "b"], ["a"]], June=[["b", "c", "d"], ["c"]]))
    assert list(map(len, sets_of(bk.read(path, sheet=[1, 2])))) == [2, 1, 3, 1]


def test_cells_of_a_sheet_keep_their_type(saved):
    rows = [
        ["order", "item", "n", "price"],
        [1, 1.5, "0,5", 1.234],
        [1, "NA", 1, "2,50"],
        [2, 7, 2, 4],
    ]
    options = ORDERS | {"quantity": "n", "price": "price"}
    assert rows_of(bk.read(saved(workbook(Lines=rows)), **options)) == [
        {"1.5": 0.617, "NA": 2.5},
        {"7": 8},
    ]
    cheap = bk.read(saved(workbook(Lines=rows)), **options, where="price < 2")
    assert rows_of(cheap) == [{"1.5": 0.617}]
    assert rows_of(bk.read(pd.DataFrame(rows[1:], columns=rows[0]), **options))[0]["1.5"] == 0.617
    matrix = [["tea", "jam"], [1.234, "2,5"], [0.5, 1.125]]
    baskets = bk.read(saved(workbook(Sales=matrix)), layout="matrix")
    assert rows_of(baskets) == [{"tea": 1.234, "jam": 2.5}, {"tea": 0.5, "jam": 1.125}]


def test_several_item_columns_with_customers_and_groups(saved):
    path = saved(
        "id,who,day,A name,A qty,B name,B qty\n"
        '1,x,Mon,Tea,2,Bun,1\n2,x,Tue,"Jam, red",1,,\n3,y,Mon,,,Tea,1\n'
    )
    options = {"basket": "id", "item": ["A name", "B name"], "customer": "who", "split": "day"}
    baskets = bk.read(path, **options)
    assert sets_of(baskets) == [{"Tea", "Bun"}, {"Jam, red"}, {"Tea"}]
    assert list(baskets.rows.customers) == [0, 0, 1]
    assert baskets.groups.to_list() == ["Mon", "Tue", "Mon"]
    assert sets_of(bk.read(path, **options, where="day = 'Tue'")) == [{"Jam, red"}]
    assert "`split` is for columns" in refusal([["a"]], split="day")


HEADER = """% A shop
@RELATION shop
@attribute 'green tea' { t}
@attribute milk {0,1}
@ATTRIBUTE "jam" numeric
@attribute total {low, 'very high'} % the bill
@data
"""


@pytest.mark.parametrize(
    "rows",
    [
        "t,1,0,'very high'\n?,0,0,low\n% none\n\n?, 1, 1, ?, {2}\n",
        "{0 t, 1 1, 3 'very high'}\n{}\n{1 1,2 1,3 ?} % last",
    ],
    ids=["dense", "sparse"],
)
def test_arff(rows, saved):
    path = saved((HEADER + rows).replace("\n", "\r\n"))
    baskets = [{"green tea", "milk", "total=very high"}, {"total=low"}, {"milk", "jam"}]
    assert sets_of(bk.read(path)) == baskets
    assert sets_of(bk.read(path, where="milk = 1", split="total")) == [
        {"green tea", "milk"},
        {"milk", "jam"},
    ]
    assert sets_of(bk.read(path, layout="table"))[1] == {"milk=0", "jam=0", "total=low"}


def test_arff_of_records_or_order_lines(saved):
    path = saved(
        "@relation r\n@attribute order real\n@attribute item string\n@data\n7,'it\\'s, 5%'\n7,b\n"
    )
    assert sets_of(bk.read(path)) == [{"order=7", "item=it's, 5%"}, {"order=7", "item=b"}]
    assert sets_of(bk.read(path, **ORDERS)) == [{"it's, 5%", "b"}]


@pytest.mark.parametrize("row", ["t,1,0", "{4 t}", "{t}"])
def test_a_wrong_arff_row_is_named(row, saved):
    assert "line 9 of" in refusal(saved(f"{HEADER}{{}}\n{row}\n"))


def test_spmf_with_times_or_tabs(saved):
    assert rows_of(bk.read(saved("2 3:6:4 2:1\n3:5:5:2\n"))) == [{"2": 4, "3": 2}, {"3": 5}]
    assert "line 2 of" in refusal(saved("2 3:6:4 2:1\n3:5:5\n"))
    assert "line 3 of" in refusal(saved("# plain\n2 3\n3:5:5\n"))
    path = saved("tea\tplum jam:7:4\t3\n")
    assert rows_of(bk.read(path, separator="tab")) == [{"tea": 4, "plum jam": 3}]
    assert "`separator`" in refusal(path)


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16), pa.binary()])
def test_ids_in_bytes(kind, saved):
    ids = [uuid.UUID(int=number * 10**37) for number in (1, 1, 2)]
    items = [b"\xff\x01", "thé".encode(), b"\xff\x01"]
    path = saved(parquet(order=pa.array([own.bytes for own in ids], kind), item=items))
    baskets = bk.read(path, **ORDERS)
    assert sets_of(baskets) == [{"ff01", "thé"}, {"ff01"}]
    assert baskets.basket_ids("thé").rows() == [(str(ids[0]),)]


def test_an_unused_column_never_makes_a_file_unreadable(saved, capfd):
    times = pa.array([0, 20 * 3600], pa.timestamp("s", "+05:30"))
    path = saved(parquet(order=[1, 1], item=["a", "b"], time=times))
    assert sets_of(bk.read(path, **ORDERS)) == [{"a", "b"}]
    clock = pd.to_datetime(["1970-01-01 05:30+05:30", "1970-01-02 01:30+05:30"])
    for source in path, pd.DataFrame({"order": 1, "item": ["a", "b"], "time": clock}):
        assert sets_of(bk.read(source, **ORDERS, where="time = '1970-01-02'")) == [{"b"}]
    lines = '{"order": 1, "item": "a", "x": [1]}\n{"order": 1, "item": "b", "x": 3, "y": NaN}\n'
    assert sets_of(bk.read(saved(lines), **ORDERS)) == [{"a", "b"}]
    assert capfd.readouterr().err == ""


def test_bins_hold_equally_many_records(saved):
    rows = [
        (age, max(age - 90, 0) / 2, age % 3, "none" if age == 1 else age) for age in range(1, 101)
    ]
    frame = pl.DataFrame(rows, ["age", "gain", "few", "text"], orient="row", strict=False)
    expected = {
        **{f"age={start} to {start + 24}": 25 for start in (1, 26, 51, 76)},
        **{"gain=0": 90, "gain=0.5 to 1.5": 3, "gain=2 to 3.5": 4, "gain=4 to 5": 3},
        **{"few=0": 33, "few=1": 34, "few=2": 33, "text=none": 1},
    }
    german = frame.write_csv(separator=";").replace(".", ",")
    for source in frame, saved(german):
        baskets = bk.read(source, layout="table", bins=4)
        counts = Counter(item for basket in sets_of(baskets) for item in basket)
        assert counts.items() >= expected.items() and len(counts) == len(expected) + 4
        assert not baskets.notes
        assert "numbers in 'age', 'text' is an item" in bk.read(source, layout="table").notes[0]


@pytest.mark.parametrize("saving", [{}, {"na_rep": "NA"}, {"index": False, "na_rep": "nan"}])
def test_lists_that_pandas_or_r_wrote_with_row_names(saving, saved):
    rows = [["tea", "jam", "bun"], ["tea", None, None], ["jam", "bun", None]]
    for columns in None, ["V1", "V2", "V3"]:
        path = saved(pd.DataFrame(rows, columns=columns).to_csv(**saving))
        assert sets_of(bk.read(path)) == [set(row) - {None} for row in rows]


def test_row_names_are_no_item_of_any_layout(saved):
    path = saved(",1,2\n0,1,0\n1,1,1\n")
    assert sets_of(bk.read(path, layout="matrix", header=True)) == [{"1"}, {"1", "2"}]
    assert sets_of(bk.read(saved('"","size"\n"1","big"\n'), layout="table")) == [{"size=big"}]
    frame = pd.read_csv(io.StringIO(",a,b\n5,1,0\n6,1,1\n"))
    assert sets_of(bk.read(frame)) == [{"a"}, {"a", "b"}]


@pytest.mark.parametrize("seed", range(6))
def test_batches_of_any_size_give_the_same_rows_and_the_same_error(seed, saved):
    rng, out = random.Random(seed), io.StringIO()
    rows = [
        ["".join(rng.choices('ab ,"\n', k=rng.choice([0, 3, 40]))) + "z" for _ in "abc"]
        for _ in range(60)
    ]
    csv.writer(out).writerows([["a", "b", "c"], *rows])
    fault = rng.choice(["1,2,3,\n", '1,"2,3\n'])
    options = parse("read", {"basket": "a", "item": "b", "separator": ","})

    def table(text):
        return open_source(io.BytesIO(gzip.compress(text.encode())), options, room=800).tables[0]

    for size in 1, 3, 1000:
        batches = table(out.getvalue()).batches(["c", "a"], size)
        assert pl.concat(batches).rows() == [(row[2], row[0]) for row in rows]
        with pytest.raises(bk.BasketryError, match=f"line {out.getvalue().count(chr(10)) + 1} of"):
            list(table(out.getvalue() + fault + "4,5,6\n").batches(["a"], size))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b\nb,c,d\n\na\n" * 9, {}),
        ("@ITEM=1=tea\n" + "1 2:3:1 2\n# x\n2:1:1\n" * 9 + "1:1:0.25\n", {}),
        (HEADER + "{0 t}\nt,1,1,low\n" * 9, {}),
        (
            "id;a;b\n" + "1;1.200;0\n;1;1\n" * 9 + "2;0,5;1\nTotal;9;9\n",
            {"layout": "matrix", "basket": 1},
        ),
        (
            "n,m\n" + "".join(f"{n},{n % 2}\n" for n in range(40)),
            {"layout": "table", "bins": 3, "where": "m = 1"},
        ),
    ],
    ids=["baskets", "spmf", "arff", "matrix", "table"],
)
def test_every_layout_is_settled_once_for_all_batches(content, options, saved):
    path = saved(content)
    whole = bk.read(path, **options)
    opened = open_source(path, parsed := parse("read", options))
    assert len(list(opened.drafts(2))) > 3
    batched = rounds.read_into_memory(replace(opened, drafts=lambda _: opened.drafts(2)), parsed)
    assert (rows_of(batched), batched.notes) == (rows_of(whole), whole.notes)
    assert batched.items().equals(whole.items())


def test_files_of_baskets_in_any_form_count_as_one_in_their_order(saved):
    contents = ["a,b\nb\n", '"b,c"\n"c,b,a"\n', ",0,1\n0,d,e\n1,e,\n", '["f"]\n["g", "f"]', "7 8\n"]
    paths = [saved(content, f"{at}.csv") for at, content in enumerate(contents)]
    expected = ["ab", "b", "bc", "abc", "de", "e", "f", "fg", "78"]
    assert sets_of(bk.read(paths)) == list(map(set, expected))
    paths = [saved("1 2:3:1 2\n", "a.txt"), saved("# plain\n1 2\n", "b.txt")]
    assert "same layout" in refusal(paths)


@pytest.mark.parametrize(
    "options", [{"layout": "matrix"}, {"layout": "table"}, {"layout": "baskets", "basket": "a"}]
)
def test_a_header_that_joined_files_repeat_is_left_out(options, saved):
    baskets = bk.read(saved("a,b\n1,0\n" * 2), **options)
    assert len(baskets) == 2 and "with the header again: line 3" in baskets.notes[0]
