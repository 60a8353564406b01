"""Files as people save them give the same baskets as a clean file."""

import csv
import gzip
import io
import json
import sys

import polars as pl
import pytest
import xlsxwriter
from contents import refusal, rows_of, sets_of

import basketry as bk

HEADER = ["Order ID", "Item", "Quantity", "Price"]
LINES = [
    ["A1", "Café crème", "2", "2.5"],
    ["A1", "Tea, green; 1 l", "1", "1234.5"],
    ["A2", "007", "1200", "0.01"],
    ["A2", '12" pizza', "3", "7"],
    ["A3", "7", "1", "0.99"],
    ["A1", "Café crème", "1", "2.5"],
]
COLUMNS = {"basket": "Order ID", "item": "Item", "quantity": "Quantity", "price": "Price"}
ORDERS = [
    {"Café crème": 7.5, "Tea, green; 1 l": 1234.5},
    {"007": 12, '12" pizza': 21},
    {"7": 0.99},
]
LISTS = [["whole milk", "Café crème", "a, b"], ["007"], ["whole milk", "7"]]


def text(rows=(HEADER, *LINES), separator=",", ending="\n", **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=ending, **dialect).writerows(rows)
    return out.getvalue()


def priced(spell, separator=","):
    return text([HEADER, *([*line[:3], spell(float(line[3]))] for line in LINES)], separator)


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


# These apply to a file of any layout.
SAVED_AS = {
    "clean": text,
    "semicolons": lambda rows: text(rows, ";"),
    "tabs": lambda rows: text(rows, "\t"),
    "bars": lambda rows: text(rows, "|"),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "space after comma": lambda rows: "".join(
        ", ".join(text([[cell]], ending="") for cell in row) + "\n" for row in rows
    ),
    "padded cells": lambda rows: text([[f" {cell} " for cell in row] for row in rows]),
    "trailing separator": lambda rows: text([[*row, ""] for row in rows]),
    "CRLF": lambda rows: text(rows, ending="\r\n"),
    "CR": lambda rows: text(rows, ending="\r"),
    "CRCRLF": lambda rows: text(rows, ending="\r\r\n"),
    "mixed endings": lambda rows: text(rows).replace("\n", "\r\n", 2),
    "no last ending": lambda rows: text(rows)[:-1],
    "blank lines": lambda rows: "\n" + text(rows, ending="\n\n") + "  \n",
    "empty rows": lambda rows: text([*rows[:2], [""] * 3, *rows[2:], [""] * 3]),
    "hint for Excel": lambda rows: "sep=;\r\n" + text(rows, ";", "\r\n"),
    "Markdown fence": lambda rows: f"```csv\n{text(rows)}```\n",
    "BOM": lambda rows: text(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": lambda rows: text(rows).encode("utf-16-le"),
    "Windows-1252": lambda rows: text(rows).encode("cp1252"),
    "decomposed accents": lambda rows: text(rows).replace("é", "e\u0301"),
    "gzip": lambda rows: gzip.compress(text(rows).encode("cp1252")),
}
LINES_SAVED_AS = {
    "spaces": text(separator=" "),
    "aligned spaces": "".join(
        " " + "   ".join(text([[cell]], " ", "") for cell in row) + " \n"
        for row in [HEADER, *LINES]
    ),
    "decimal commas": priced(lambda price: str(price).replace(".", ","), ";"),
    "quoted decimal commas": priced(european),
    "thousands with commas": priced("{:,.2f}".format),
    "thousands with points": priced(european, ";"),
    "thousands with spaces": priced(lambda price: european(price).replace(".", "\u202f"), ";"),
    "thousands with apostrophes": priced(lambda price: f"{price:,}".replace(",", "'")),
    "dollars": priced("${:,.2f}".format),
    "euros": priced(lambda price: f"{european(price)} €", ";").encode("cp1252"),
    "currency codes": priced("CHF {}".format),
    "exponents": priced("{:E}".format),
    "title": "Items by Order ID, May\nPrinted on 1/6/2024\n\n" + text(),
    "padded title": 'The "May" orders;;;\n;;;\n' + text(separator=";"),
    "other case": text([[name.upper() for name in HEADER], *LINES]),
    "stray spaces": text([[" Order  ID", "Item ", " Quantity ", "Price\xa0"], *LINES]),
    "line break in a cell": text([[*HEADER, "Note"], *([*line, "a\nb"] for line in LINES)]),
    "line break in the header": text([["Order\nID", *HEADER[1:]], *LINES]),
    "row numbers from R": text([HEADER, *([at, *line] for at, line in enumerate(LINES, 1))]),
    "files joined": text([HEADER, *LINES[:3]]) + "\ufeff" + text([HEADER, *LINES[3:]]),
    "row of totals": text([HEADER, *LINES, ["Total", "", "1208", ""]]),
}


@pytest.mark.parametrize("form", [*SAVED_AS, *LINES_SAVED_AS])
def test_order_lines(form, saved):
    content = LINES_SAVED_AS.get(form) or SAVED_AS[form]([HEADER, *LINES])
    assert rows_of(bk.read(saved(content), **COLUMNS)) == ORDERS


@pytest.mark.parametrize("form", SAVED_AS)
def test_lists_of_items(form, saved):
    assert sets_of(bk.read(saved(SAVED_AS[form](LISTS)))) == list(map(set, LISTS))


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_matrix_of_flags(form, saved):
    rows = [["tea", "café", "jam"], ["1", "0", "1"], ["0", "0", "0"], ["1", "1", "0"]]
    assert sets_of(bk.read(saved(SAVED_AS[form](rows)))) == [{"tea", "jam"}, set(), {"tea", "café"}]


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_of_records(form, saved):
    path = saved(SAVED_AS[form]([["size", "town"], ["big", "Orléans"], ["", "Rome"]]))
    assert sets_of(bk.read(path, layout="table")) == [{"size=big", "town=Orléans"}, {"town=Rome"}]


@pytest.mark.parametrize(
    "content",
    [
        "1 2 3\n07 2\n",
        "1 2 3 \r\n\r\n 07  2",
        "1\t2\t3\n07\t2\n",
        "1,2,3\n07,2,\n",
        '[1,2,3]\n["07",2]',
    ],
)
@pytest.mark.parametrize("few", [0, 100], ids=["kernel", "python"])
def test_numbered_items(content, few, saved, monkeypatch):
    monkeypatch.setattr("basketry.reading.layouts.basket_text.FEW_ITEMS", few)
    assert sets_of(bk.read(saved(content))) == [{"1", "2", "3"}, {"07", "2"}]


def test_padded_lists_under_a_numbered_header(saved):
    baskets = bk.read(saved("Item 1,Item 2,Item 3\na,b,c\na,,\nb,a,\n"), layout="baskets")
    assert sets_of(baskets) == [{"a", "b", "c"}, {"a"}, {"a", "b"}]
    assert "for column names" in baskets.notes[0]


def test_lists_that_start_with_their_id(saved):
    baskets = bk.read(saved("T1,a,b,c\nT2,b\n"), layout="baskets", basket=1)
    assert sets_of(baskets) == [{"a", "b", "c"}, {"b"}]
    assert baskets.basket_ids("a").rows() == [("T1",)]


@pytest.mark.parametrize("cell", ["a b, it's", "a b|it's;", """['a b', "it's"]""", "{a b,it's}"])
def test_lists_within_a_cell(cell, saved):
    path = saved(text([["id", "items"], [1, cell], [2, "['x, y']"], [3, ""]]))
    baskets = bk.read(path, basket="id", item="items", layout="baskets")
    assert sets_of(baskets) == [{"a b", "it's"}, {"x, y"}, set()]
    assert "give `layout` baskets" in bk.read(path, basket="id", item="items").notes[-1]


def test_a_first_basket_that_counts_up_is_no_header(saved):
    assert sets_of(bk.read(saved("1,2,3\n4\n5\n"))) == [{"1", "2", "3"}, {"4"}, {"5"}]


@pytest.mark.parametrize("first", ["tea\n", "2\n"])
def test_a_separator_that_shows_only_far_down_is_not_missed(first, saved):
    assert "line 40,001 of" in refusal(saved(first * 40_000 + "3,4\n"))


def test_flags_that_pandas_wrote_with_its_index(saved):
    assert sets_of(bk.read(saved(",a,b\n0,True,False\n1,True,True\n"))) == [{"a"}, {"a", "b"}]


def test_a_matrix_of_quantities_leaves_out_its_totals(saved):
    path = saved("id;a;b\nx;2;1,5\n;1;1\ny;0;1.200\nTotal;3;1.202,5\n")
    baskets = bk.read(path, layout="matrix", basket="id")
    assert rows_of(baskets) == [{"a": 2, "b": 1.5}, {"b": 1200}]
    assert baskets.notes == (
        f"Left out 1 line with no basket: line 3 of {path}.",
        f"Left out 1 line of totals: line 5 of {path}.",
    )


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_columns_by_position(separator, saved):
    path = saved(text([[1, 10, 2], [1, 11, 3], [2, 10, 1]], separator))
    assert rows_of(bk.read(path, basket=1, item="2", quantity=3)) == [{"10": 2, "11": 3}, {"10": 1}]


def test_spmf(saved):
    content = "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n# note\n1 2:5:2 3\n\n% note\n2 3:4:-1.5 4\n"
    baskets = bk.read(saved(content))
    assert rows_of(baskets) == [{"1": 2, "2": 3}, {"2": -1.5, "3": 4}]
    assert baskets.items()["label"].to_list() == ["tea", "2", "3"]
    assert sets_of(bk.read(saved("# no values\n1 2\n3\n"))) == [{"1", "2"}, {"3"}]


@pytest.mark.parametrize("line", ["1 2:3:1", "1 2:3", "1 2", "1:3:x", "1:2 3:1", "1:1:1:1"])
def test_a_wrong_spmf_line_is_named(line, saved):
    assert "line 2 of" in refusal(saved(f"1 2:5:2 3\n{line}\n3:1:1\n"))


def typed_lines():
    frame = pl.DataFrame(LINES, schema=HEADER, orient="row")
    return frame.cast({"Quantity": pl.Int64, "Price": pl.Float64})


@pytest.mark.parametrize("format", ["parquet", "ndjson", "json", "excel"])
def test_other_formats_whatever_their_names(format, saved):
    getattr(typed_lines(), f"write_{format}")(content := io.BytesIO())
    assert rows_of(bk.read(saved(content.getvalue()), **COLUMNS)) == ORDERS
    assert rows_of(bk.read(saved(gzip.compress(content.getvalue())), **COLUMNS)) == ORDERS


def test_a_column_of_lists(saved, tmp_path):
    frame = pl.DataFrame({"id": [5, 6, 7], "items": LISTS})
    frame.write_parquet(path := tmp_path / "lists.parquet")
    for source in path, saved(frame.write_ndjson()):
        baskets = bk.read(source, basket="id", item="items", layout="baskets")
        assert sets_of(baskets) == list(map(set, LISTS))
        assert baskets.basket_ids("007").rows() == [(6,)]
    assert sets_of(bk.read(saved("\n".join(map(json.dumps, LISTS))))) == list(map(set, LISTS))


def test_a_workbook_with_a_cover_a_title_and_mixed_cells(tmp_path, capfd):
    with xlsxwriter.Workbook(path := tmp_path / "orders.xlsx") as book:
        book.add_worksheet("Cover").write(0, 0, "Read me")
        sheet = book.add_worksheet("Lines")
        rows = [["Orders"], [], HEADER, [1, 71053, 2, 1.5], [], [1, "85123A", "1", "$2.00"]]
        for at, row in enumerate(rows, 1):
            sheet.write_row(at, 1, row)
        book.add_worksheet("Lists").write_row(0, 0, ["a", 7])
    assert rows_of(bk.read(path, **COLUMNS)) == [{"71053": 3, "85123A": 2}]
    assert sets_of(bk.read(path, sheet="lists", layout="baskets")) == [{"a", "7"}]
    assert "'Cover', 'Lines', 'Lists'" in refusal(path, sheet=4)
    assert "on row 7 of" in refusal(path, basket="Order ID", item="Price", value="Item")
    assert capfd.readouterr().err == ""


def test_several_files_and_globs(saved, tmp_path):
    first = saved(text([HEADER, *LINES[:3]]), "may [1].csv")
    reordered = [row[::-1] for row in [HEADER, *LINES[3:]]]
    second = saved(text(reordered, ";").encode("utf-16"), "may [2].csv")
    for source in [first, second], tmp_path / "may*.csv", [first, tmp_path / "*.csv"]:
        assert rows_of(bk.read(source, **COLUMNS)) == ORDERS
    assert sets_of(bk.read([saved("1 2", "a"), saved("2,x\n", "b")])) == [{"1", "2"}, {"2", "x"}]


def test_standard_input_and_open_files(monkeypatch, saved):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(text().encode()))))
    for source in "-", io.StringIO(text()):
        assert rows_of(bk.read(source, **COLUMNS)) == ORDERS
    with open(path := saved(text())) as file, pytest.raises(bk.BasketryError, match="an input"):
        bk.closed(file, min_count=1, **COLUMNS).write(path)


def test_options_settle_what_the_file_does_not(saved):
    path = saved("o;i;v\n1;чай;1,234\n".encode("cp1251"))
    options = {"basket": "o", "item": "i", "value": "v", "encoding": "cp1251"}
    assert "'1,234' could have decimals or thousands" in refusal(path, **options)
    assert "`decimal`" in refusal(path, **options)
    assert rows_of(bk.read(path, **options, decimal=",")) == [{"чай": 1.234}]
    assert rows_of(bk.read(path, **options, decimal=".")) == [{"чай": 1234}]
    assert "`encoding`" in refusal(path, **options | {"encoding": "utf-8"})
    assert sets_of(bk.read(saved("whole milk\ntea\n"), separator=",")) == [{"whole milk"}, {"tea"}]
    path = saved("date,item\nfig,tea\n")
    assert len(bk.read(path, layout="baskets", header=False)) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "There is nothing in"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1", "is not text"),
        (gzip.compress(text().encode())[:-9], "damaged gzip"),
        (b"PAR1 and no more", "Cannot read"),
        (b"PK\x03\x04 and no more", "damaged zip"),
        (text().replace("Item", "Items"), "columns are 'Order ID', 'Items', 'Quantity', 'Price'"),
        (text([[*HEADER, "Item"], *LINES]), "several columns named 'Item'"),
        (text().replace("0.99", "free"), "has 'free' on line 6 of"),
        (text().replace("0.99", "inf"), "has 'inf' on line 6 of"),
        (text().replace("0.99", "0,99"), "more than 4 fields on line 6 of"),
        (text().replace("0.99", "$1").replace("0.01", "€1"), "mixes the currencies"),
        (text().replace(",7,", ',"7" cake",'), "A quote on line 6 of"),
        (text().replace(",7,", ',"7,'), "A quote on line 6 of"),
        ('{"Item": 1}\n{"Item": tea}\n', "line 2 of"),
    ],
    ids=lambda given: given if isinstance(given, str) and "\n" not in given else "",
)
def test_a_bad_file_gets_one_clear_message(content, message, saved):
    assert message in refusal(saved(content), **COLUMNS)


def test_a_path_that_gives_no_file(tmp_path):
    assert "There is no file" in refusal(tmp_path / "none.csv")
    assert "No file matches" in refusal(tmp_path / "*.csv")
    assert "is a folder" in refusal(tmp_path)


@pytest.mark.parametrize(
    "content",
    [text(), "a,b\nx,1\ny,2\n", "colour,size\nred,big\nblue,small\n", "Orders\n\n" + text()],
)
def test_named_columns_are_never_mined_as_lists(content, saved):
    assert "Its columns are" in refusal(saved(content))


def test_the_error_proposes_the_options(saved):
    proposal = "`basket` 'Order ID' `item` 'Item' `quantity` 'Quantity' `price` 'Price'"
    assert proposal in refusal(saved(text()))
