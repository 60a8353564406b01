"""Slips in a file that a lenient reader would turn into wrong baskets."""

import csv
import io
import random

import pytest
from contents import refusal, sets_of

import basketry as bk

COLUMNS = {"basket": "order", "item": "item"}
FILLER = "0,salt,\n" * 300


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("1,Tea, green,\n", "more than 3 fields on line 302"),
        ("1,Tea, green,", "more than 3 fields on line 302"),
        ("1,Tea, green,,x\n", "more than 3 fields on line 302"),
        ('1,tea,"big\n2,jam,\n3,fig,"small\n', "quote on line 302"),
        ('1,tea,"\n2,jam,\n3,fig,"\n', "quote on line 302"),
        ('1,tea,"big\n2,jam,\n3,fig,5"\n', "quote on line 302"),
    ],
)
def test_a_line_that_would_shift_or_swallow_others(lines, message, ending, saved):
    content = f"order,item,note\n{FILLER}{lines}".replace("\n", ending)
    assert message in refusal(saved(content), **COLUMNS)


def test_separators_that_end_every_row_or_fill_a_blank_one(saved):
    path = saved("order,item\n1,tea,\n,,,,\n1,jam,\n2,fig\n2,tea,\n")
    assert sets_of(bk.read(path, **COLUMNS)) == [{"tea", "jam"}, {"fig", "tea"}]


@pytest.mark.parametrize("seed", range(20))
def test_lone_quotes_are_text_in_any_column(seed):
    rng = random.Random(seed)
    cells = {'12" pizza': '12" pizza', '5"': '5"', '"Best" tea': '"Best" tea', '2"x4"': '2"x4"'}
    cells |= {'"a, b"': "a, b", '"7"" pot"': '7" pot', "x" * 70: "x" * 70, "tea": "tea"}
    notes = [*cells, "", '"two\nlines"']
    rows = [(rng.choice([*cells]), rng.choice(notes)) for _ in range(rng.randint(1, 300))]
    lines = [f"{order},{item},{note}" for order, (item, note) in enumerate(rows)]
    content = rng.choice(["\n", "\r\n"]).join(["order,item,note", *lines])
    baskets = bk.read(io.StringIO(content), **COLUMNS)
    assert sets_of(baskets) == [{cells[item]} for item, _ in rows]


def test_sound_csv_is_never_refused():
    rng, out = random.Random(0), io.StringIO()
    notes = ["".join(rng.choices('ab ,"\n', k=rng.randrange(12))) + "z" for _ in range(2000)]
    rows = ([order, "tea", note] for order, note in enumerate(notes))
    csv.writer(out).writerows([["order", "item", "note"], *rows])
    assert len(bk.read(io.StringIO(out.getvalue()), **COLUMNS, separator=",")) == len(notes)


@pytest.mark.parametrize(
    "title",
    [
        "Corner shop\n\n",
        "Corner shop,,\nMay\n,,\n",
        "Sales, May 2024\n",
        "# till 3\n",
        "# a\n# b\n",
    ],
)
def test_a_title_above_baskets(title, saved):
    path = saved(f"{title}tea,jam\nfig,tea,salt\njam\n")
    assert "could be a title or a basket" in refusal(path)
    assert sets_of(bk.read(path, header=True)) == [{"tea", "jam"}, {"fig", "tea", "salt"}, {"jam"}]
    assert len(bk.read(path, header=False)) > 3


def test_a_title_above_numbered_items(saved):
    path = saved("Corner shop\n1 2\n3\n2 3 4\n1\n")
    assert "could be a title" in refusal(path)
    assert sets_of(bk.read(path, header=True)) == [{"1", "2"}, {"3"}, {"2", "3", "4"}, {"1"}]


def test_a_first_basket_whose_items_come_again_is_no_title(saved):
    assert len(bk.read(saved("tea\n\ntea,jam\nfig,tea,salt\njam\n"))) == 4


def test_a_matrix_with_a_short_row_is_still_a_matrix(saved):
    path = saved("a,b,c\n1,0,1\n1,1\n0,1,0\n")
    assert sets_of(bk.read(path)) == [{"a", "c"}, {"a", "b"}, {"b"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,0,1\n1,1,1\n0,1,0\n\nSource: till\n", "line 6 of"),
        ("Here it is:\n```\na,b\n1,0\n1,1\n```\n", "Markdown on line 2"),
        ("| a | b |\n|---|:---:|\n| 1 | 0 |\n", "Markdown on line 2"),
        ("{a,b}\n{b,c,d}\n{a}\n", "in brackets"),
        ("['a']\n['b', 'c', 'd']\n['a', 'b']\n", "in brackets"),
    ],
)
def test_trimmings_never_become_items(content, message, saved):
    assert message in refusal(saved(content))


def test_a_line_of_totals_is_no_order(saved):
    options = COLUMNS | {"value": "value"}
    baskets = bk.read(saved("order,item,value\n1,a,1\n2,b,2\nTotal,2 items,3\n\n"), **options)
    assert baskets.total == 3 and "1 line of totals: line 4" in baskets.notes[0]
    assert bk.read(saved("order,item,value\nTotal,a,1\nTotal,b,2\n"), **options).total == 3


def groceries(n_baskets=30):
    rng = random.Random(1)
    names = ["tea", "whole milk", "jam", "bun", "salt", "red wine", "fig", "egg"]
    return [rng.sample(names, rng.randint(1, 4)) for _ in range(n_baskets)]


def numbers(basket):
    return sorted(10 + sum(name.encode()) % 50 for name in basket)


def lines_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("row", "separator", "message"),
    [
        (lambda n, items: [n, *items], ",", "first column holds row numbers"),
        (lambda n, items: [f"T{7 * n}", *items], ";", "first column holds row numbers or ids"),
        (lambda n, items: [len(items), *items], ",", "first column holds the number of items"),
        (lambda n, items: [*items, f"2024-01-{n % 3 + 1:02}"], "\t", "last column holds dates"),
        (lambda n, items: [n % 4, items[0]], ",", "first column holds numbers"),
        (lambda n, items: [n, *numbers(items)], " ", "first column holds row numbers"),
        (lambda n, items: [len(items), *numbers(items)], " ", "holds the number of items"),
        (
            lambda n, items: [n // 3, numbers(items)[0]],
            " ",
            "first column holds row numbers or ids",
        ),
        (lambda n, items: ["xy"[n % 2], '"{}"'.format(",".join(items))], ";", "holds lists"),
        (lambda n, items: [" ".join(map(str, numbers(items))), n % 2], "|", "holds lists"),
        (lambda n, items: [*numbers(items), -1, 7, -1, -2], " ", "SPMF's sequences"),
        (lambda n, items: [*numbers(items), "#SUP:", n], " ", "itemsets or rules"),
        (lambda n, items: [f"{item}:1" for item in numbers(items)], " ", "carry values"),
        (lambda n, items: ["pe"[n % 2], *(items * 3)[:3], "x"], ",", "`layout` table"),
    ],
)
def test_what_is_no_item_is_named_and_never_dropped(row, separator, message, saved):
    path = saved(lines_of((row(*pair) for pair in enumerate(groceries(), 1)), separator))
    assert message in refusal(path)
    assert len(bk.read(path, layout="baskets", separator=separator)) == 30


def test_the_check_holds_where_only_the_separator_is_a_guess(saved):
    rows = [[len(basket), *basket] for basket in groceries()]
    path = saved(lines_of([["Item(s)", "Item 1", "Item 2", "Item 3", "Item 4"], *rows]))
    assert "the number of items" in refusal(path, layout="baskets")
    assert sets_of(bk.read(path, layout="baskets", basket=1)) == list(map(set, groceries()))
    path = saved("Who,Item 1,Item 2\nAnn,tea,jam\nAnn,jam,\n")
    assert "'Who' is not named as the others" in refusal(path, layout="baskets")
    assert "'id' of" in refusal(saved("id,a,b\n1,1,0\n2,2,1\n3,0,1\n"), layout="matrix")


@pytest.mark.parametrize(
    ("separator", "names"),
    [
        (";", ["Cola 0,5l", "Milch 3,5%", "Tee, grün", "Tee, schwarz", "Brot"]),
        (",", ["Tea; green", "Milk|2", "bun", "red wine", "fig"]),
        (" ", ["85123A", "71053", "84406B", "22752", "POST"]),
    ],
)
def test_names_with_marks_or_digits_are_still_items(separator, names):
    for seed in range(10):
        rng = random.Random(seed)
        rows = [sorted(rng.sample(names, rng.randint(1, 4))) for _ in range(30)]
        assert sets_of(bk.read(io.StringIO(lines_of(rows, separator)))) == list(map(set, rows))


def test_a_long_file_of_many_names_and_a_late_open_quote(saved):
    rows = [[f"n{at % 40_000}", "tea", "jam"][: at % 3 + 1][::-1] for at in range(90_000)]
    assert sets_of(bk.read(saved(lines_of(rows)), threads=1)) == list(map(set, rows))
    assert "line 90,001 of" in refusal(saved(lines_of([*rows, ['"fig']])), threads=1)


def test_honest_baskets_pass_the_check():
    for seed in range(60):
        rng = random.Random(seed)
        names = rng.choice([range(12), range(1000), [f"item {at}" for at in range(40)], "abcdefg"])
        sizes, order = rng.choice([[3], [8], [1, 2, 3, 6]]), rng.choice([list, sorted])
        rows = [
            order(rng.choices(names, k=rng.choice(sizes))) for _ in range(rng.choice([30, 300]))
        ]
        rows = order(rows) if len(sizes) > 1 else rows
        baskets = bk.read(io.StringIO(lines_of([*rows, rows[0]])))
        assert sets_of(baskets)[:-1] == [set(map(str, row)) for row in rows]


@pytest.mark.parametrize("header", ["", "Items\n"])
@pytest.mark.parametrize("spell", [",".join, ";".join, str])
def test_lines_in_quotes_are_lists(spell, header, saved):
    path = saved(header + "".join(f'"{spell(basket)}"\n' for basket in groceries()))
    assert sets_of(bk.read(path)) == list(map(set, groceries()))


def test_a_cell_of_codes_is_split_at_spaces_but_a_name_is_not(saved):
    path = saved("2024-01-01|7|20 3\n2024-01-01|7|1\n2024-01-02|8|3 20 1\n")
    assert "`layout` baskets `item` 3" in refusal(path)
    assert sets_of(bk.read(path, layout="baskets", item=3)) == [
        {"20", "3"},
        {"1"},
        {"1", "3", "20"},
    ]
    path = saved("id,items\n1,whole milk\n2,milk\n3,milk bun\n")
    assert sets_of(bk.read(path, layout="baskets", item="items"))[0] == {"whole milk"}


def test_a_header_is_never_a_basket_in_silence(saved):
    body = lines_of(groceries())
    assert len(bk.read(saved("Products\n" + body))) == 30
    assert "could be a title" in refusal(saved("Eins,Zwei,Drei,Vier\n" + body))
    assert "could be a title" in refusal(saved("a,b,c\n" + "a,,c\n,b,\n" * 3))
    assert "'Korb', is unlike those after it" in bk.read(saved("Korb\n" + body)).notes[0]
    assert "Its columns are" in refusal(saved("Order ID,Product\n1,tea\n1,jam\n" * 2))
