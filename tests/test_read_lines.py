"""What order lines mean: values, returns, labels, categories, cleaning, and the notes on them."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from contents import refusal, rows_of, sets_of

import basketry as bk
from basketry.options.keywords import READING
from basketry.reading.names import Coded
from basketry.reading.numbering import fingerprints


@pytest.fixture
def read(saved):
    """Read lines, given with spaces between them, whose columns are named for their roles."""

    def read(lines, **options):
        header = lines.split()[0].split(",")
        roles = {name: name for name in header if name in READING}
        return bk.read(saved(lines.replace(" ", "\n").replace("_", " ")), **roles | options)

    return read


def test_a_line_is_worth_the_first_of_value_product_quantity_and_one(read):
    lines = "basket,item,n,p,v 1,a,2,0.1,9 1,a,1,0.1,1"
    assert read(lines, quantity="n", value="v").total == 10
    assert read(lines, quantity="n", price="p").total == Decimal("0.3")
    assert read(lines, quantity="n").total == 3
    assert (read(lines).total, read(lines).count("a")) == (2, 1)


def test_returns_keep_their_value_and_are_no_purchases(read):
    baskets = read("basket,item,quantity,price 1,a,3,2 1,a,-1,2 1,b,1,5 1,b,-1,4 C,a,-1,2 2,c,1,-7")
    assert len(baskets) == 2
    assert rows_of(baskets) == [{"a": 4}, {"c": -7}, {"b": 1}, {"a": -2}]
    assert (baskets.count("b"), baskets.value("a"), baskets.total) == (0, 2, -4)
    assert baskets.basket_ids("c").rows() == [("2",)]


def test_a_quantity_of_0_is_no_purchase_and_no_return(read):
    baskets = read("basket,item,quantity,value 1,a,1,2 1,b,0,3 2,b,0,1")
    assert rows_of(baskets) == [{"a": 2}, {"b": 3}, {"b": 1}]
    assert (len(baskets), baskets.total) == (1, 6)
    assert baskets.notes == (
        "Counted 2 items with a net quantity of 0 in values, not as purchases.",
    )


def test_a_return_does_not_break_closure(read):
    baskets = read("basket,item,quantity,price 1,a,1,10 1,b,1,10 2,a,1,10 2,b,1,10 3,a,-1,10")
    found = bk.share_frequent(baskets, min_value=1, closed=True)
    assert [(row.items, row.value) for row in found] == [(("a", "b"), 40)]


@pytest.mark.parametrize(
    "spelling", ["-5", "(5.00)", "5-", "\u22125", "-$5", "$-5", "($5)", "-5e0"]
)
def test_negative_numbers(spelling, read):
    assert read(f"basket,item,value 1,a,{spelling}").total == -5


def test_values_are_exact_until_their_sum_passes_63_bits(read):
    assert read("basket,item,value 1,a,9007199254740993 1,b,2").total == 9007199254740995
    baskets = read("basket,item,value 1,a,1e17 1,b,0.123")
    assert baskets.total == 10**17 + Decimal("0.1")
    assert "rounded to 1 decimal," in baskets.notes[0]
    assert "must hold numbers" in refusal(
        {"b": [1], "i": [1], "v": [1e100]}, basket="b", item="i", value="v"
    )


def test_several_columns_name_a_basket(read):
    baskets = read("who,day,item 1,11,a 11,1,b 1,11,c 1,1,d", basket=["who", "day"])
    assert sets_of(baskets) == [{"a", "c"}, {"b"}, {"d"}]
    assert baskets.basket_ids("b").rows(named=True) == [{"who": "11", "day": "1"}]


@pytest.mark.parametrize("batch", [2, 100])
def test_no_line_is_lost_silently(read, tmp_path, batch, monkeypatch):
    monkeypatch.setattr("basketry.reading.rounds.BATCH_LINES", batch)
    baskets = read("basket,item,value 1,a,1 ,b,1 NULL,b,1 ,, 2,_,1 3,c, 4,NA,2 5 1,a,0")
    assert rows_of(baskets) == [{"a": 1}, {"NA": 2}]
    assert [note.removesuffix(f" of {tmp_path / 'input.csv'}.") for note in baskets.notes] == [
        "Left out 2 lines with no basket, such as line 3",
        "Left out 2 lines with no item, such as line 6",
        "Left out 1 line with no value: line 7",
    ]


def test_the_summary_says_what_was_read(read):
    summary = repr(read("basket,item,quantity,price 1,a,2,1.5 1,b,1,1 2,a,-1,1.5 3,,1,1"))
    for fact in "1 basket and 2 items", "2.5", "1 return and 1 credit note", "1 line with no item":
        assert fact in summary
    assert "'Qty' was not used" in read("basket,item,Qty 1,a,-1").notes[0]


@pytest.mark.parametrize("column", ["CustomerID", "household_key", "Kundennummer", "customer"])
def test_an_unused_customer_is_pointed_out(column):
    lines = pl.DataFrame({"order": [1], "item": [2], column: [3], "Customer Segment": [4]})
    (note,) = bk.read(lines, basket="order", item="item").notes
    assert f"'{column}' was not used" in note and "`customer`" in note
    assert bk.read(lines, basket="order", item="item", customer=column).notes == ()


def test_a_basket_has_the_first_customer_on_its_lines_or_one_of_its_own(read):
    baskets = read("basket,item,customer 1,a,x 2,a, 3,a,NA 4,a, 5,a,y 4,b,_x 5,b,x 6,a,y")
    assert baskets.context.has_customers
    assert baskets.rows.customers.tolist() == [0, 2, 3, 0, 1, 1]
    assert baskets.n_customers == 2
    assert baskets.notes == ("Gave 1 basket with several customers the first one.",)


def test_a_basket_has_the_group_of_its_first_line(read):
    lines = "basket,item,quantity,day C,a,-1,2024-01-01 1,a,1,2024-05-01 2,a,1, 1,b,1,2024-12-01"
    assert read(lines, split="day").groups.to_list() == ["2024-05-01", None]
    baskets = read(lines, split="quarter(day)")
    assert baskets.groups.to_list() == [2, None]
    assert baskets.notes[-1] == "`split` gave no group to 1 basket."
    assert read(lines, split="quarter(day)", where="item = 'b'").groups.to_list() == [4]


@pytest.fixture(params=[1, 100])
def any_batch(request, monkeypatch):
    monkeypatch.setattr("basketry.reading.rounds.BATCH_LINES", request.param)
    monkeypatch.setattr("basketry.reading.line_source._SAMPLE_LINES", request.param)


ORDERS = (
    "basket,item,quantity,status,who,cancelled 1,tea,0,paid,x, 1,milk,1,,, 2,tea,1,refunded,y,May "
    "2,jam,1,,, 3,tea,1,paid,x, 3,pie,1,,, 1,egg,1,,,"
)


@pytest.mark.usefixtures("any_batch")
def test_fields_on_an_orders_first_line_belong_to_the_whole_order(read):
    paid = [{"milk", "egg"}, {"tea", "pie"}]
    for condition in "status = 'paid'", "cancelled IS NULL":
        baskets = read(
            ORDERS, where=f"{condition} AND quantity > 0", customer="who", split="status"
        )
        assert sets_of(baskets) == paid
        assert baskets.rows.customers.tolist() == [0, 0]
        assert baskets.groups.to_list() == ["paid", "paid"]
        assert baskets.notes[0].startswith("Filled ") and "'status'" in baskets.notes[0]
    first_lines = [{"tea"}, {"tea"}]
    assert sets_of(read(ORDERS, where="status = 'paid'", fill_down=False)) == first_lines
    # One later line with a status shows that the column is each line's own.
    assert sets_of(read(ORDERS + " 2,ham,1,open,,", where="status = 'paid'")) == first_lines


@pytest.mark.usefixtures("any_batch")
def test_what_describes_a_line_is_never_spread(read):
    baskets = read("basket,item,value,label 1,a,5,A 1,b,, 2,a,5,A 2,c,,", where="value > 1")
    assert rows_of(baskets) == [{"a": 5}, {"a": 5}]
    assert read("basket,item,label 1,a,A 1,b,").items()["label"].to_list() == ["A", "b"]


@pytest.mark.usefixtures("any_batch")
def test_ids_on_an_orders_first_line_are_filled_down(read):
    lines = "basket,day,item 1,Mon,tea ,,milk 2,Tue,tea ,, basket,day,item ,,milk ,,jam 3,Tue,jam"
    baskets = read(lines + " ,,Total")
    assert sets_of(baskets) == [{"tea", "milk"}, {"tea", "milk", "jam"}, {"jam"}]
    assert baskets.notes[0].startswith("Filled 'basket' down")
    assert sets_of(read(lines, where="day = 'Tue'")) == [{"tea", "milk", "jam"}, {"jam"}]
    assert sets_of(read(lines, fill_down=False)) == [{"tea"}, {"tea"}, {"jam"}]


@pytest.mark.usefixtures("any_batch")
@pytest.mark.parametrize(
    "lines",
    [
        "1,a ,b ,b 2,a 1,c",
        ",b 1,a ,b ,b 2,a",
        "1,a ,b 2,a 3,a",
        " ".join(f"{at},a" for at in range(30)) + " ,b ,b",
    ],
)
def test_other_blank_ids_are_left_out(read, lines):
    baskets = read("basket,item " + lines)
    assert "b" not in baskets.items()["item"] and "with no basket" in baskets.notes[0]


@pytest.mark.usefixtures("any_batch")
def test_a_repeated_header_and_a_total_are_no_lines_for_where(read):
    baskets = read("basket,item,n 1,a,2 Basket,Item,N 2,b,3 2,c,0 Total,,all", where="n > 0")
    assert sets_of(baskets) == [{"a"}, {"b"}]
    kept, headers, totals = baskets.notes
    assert (
        "kept 2 lines" in kept and "header again: line 3" in headers and "totals: line 6" in totals
    )


@pytest.mark.usefixtures("any_batch")
def test_a_late_number_settles_the_decimal_mark_for_all(saved):
    lines = "o;i;v\n1;a;1.200\n" + "2;a;1\n" * 9 + "3;a;2,5\n"
    assert bk.read(saved(lines), basket="o", item="i", value="v").total == Decimal("1211.5")
    assert "'1.5' on line 13" in refusal(saved(lines + "4;a;1.5"), basket="o", item="i", value="v")


@pytest.mark.parametrize("pattern", ["^{}$", "*"])
@pytest.mark.parametrize("as_text", [True, False])
def test_a_column_may_be_named_like_a_pattern(pattern, as_text, saved):
    lines = pl.DataFrame(
        {"basket": [1, None, None, 2], "item": list("abca"), "quantity": [1, 2, None, 1]}
        | {"price": [1.5, 1, 1, 2], "label": list("ABCA"), "category": list("xyyx")}
        | {"customer": [7, None, None, 8], "split": ["p", None, None, "q"]}
    )
    for role in "basket", "item", "quantity", "price", "label", "category", "customer", "split":
        roles = {name: pattern.format(name) if name == role else name for name in lines.columns}
        source = pl.DataFrame([column.alias(roles[column.name]) for column in lines])
        if as_text:
            source = saved(",".join(roles.values()) + "\n" + source.write_csv() + "Total\n")
        baskets = bk.read(source, **roles, where=f'"{roles[role]}" IS NOT NULL')
        assert (len(baskets), baskets.total, baskets.n_customers) == (2, 5.5, 2)
        assert baskets.basket_ids("b").columns == [roles["basket"]]


def test_a_lazy_frame_runs_once():
    runs = []
    lines = pl.LazyFrame({"o": [1, 1, 2], "i": list("aba"), "v": ["1.5", "2", "3"]})
    lines = lines.map_batches(lambda frame: runs.append(1) or frame)
    assert bk.read(lines, basket="o", item="i", value="v").total == Decimal("6.5")
    assert len(runs) == 1


@pytest.mark.parametrize(
    "cells",
    [
        pl.Series(["a" * n for n in range(300)] + ["\0" * n for n in range(1, 40)]),
        pl.Series([n << shift for n in (1, -1, 3) for shift in range(60)] + [0, None]),
        pl.int_range(100_000, eager=True).cast(pl.String),
    ],
)
def test_each_half_of_a_fingerprint_tells_values_apart(cells):
    prints = fingerprints([cells])
    assert len(np.unique(prints)) == 2 * len(cells)
    coded = Coded.of(pl.concat([cells, cells.reverse()]))
    assert coded.distinct.equals(cells)
    assert coded.codes.tolist() == [*range(len(cells)), *reversed(range(len(cells)))]


def test_labels(read):
    baskets = read("basket,item,label 1,a,Tea 2,a,_ 3,a,_ 4,a,Tee 5,a,Tea 1,b, 1,c,Tea")
    assert baskets.items()["label"].to_list() == ["Tea", "b", "Tea"]
    assert baskets.context.catalog.display_names.to_list() == ["Tea (a)", "b", "Tea (c)"]


def test_names_that_look_alike_stay_apart_and_are_named(read):
    lines = "basket,item 1,Tea 2,tea 3,tea 1,a_b 2,a__b"
    case, spacing = read(lines).notes
    assert "'Tea' and 'tea'" in case and "`ignore_case`" in case
    assert "'a  b' and 'a b'" in spacing
    assert read(lines, ignore_case=True).items()["item", "count"].row(-1) == ("tea", 3)


def test_categories(read):
    lines = "basket,item,category,value 1,tea,drink,2 1,cola,drink,3 1,pie,,4 2,tea,drink,1"
    assert rows_of(read(lines)) == [
        {"tea": 2, "cola": 3, "pie": 4, "category=drink": 5},
        {"tea": 1, "category=drink": 1},
    ]
    assert read(lines).total == 10
    assert rows_of(read(lines, level="category")) == [{"drink": 5}, {"drink": 1}]
    found = {
        row.items for row in bk.frequent(read(lines), min_count=1, containing="category=drink")
    }
    assert found == {("category=drink",), ("category=drink", "pie")}
    assert "several categories" in read(lines + " 3,tea,food,1").notes[0]


def test_choosing_baskets(read):
    lines = "basket,item,quantity 1,a,1 1,b,1 1,c,1 2,a,1 2,POST,1 3,a,1 3,b,1 3,c,-1 4,POST,-1"
    baskets = read(lines, max_basket_size=2, drop_baskets_with="POST")
    assert rows_of(baskets) == [{"a": 1, "b": 1}, {"c": -1}]
    assert baskets.notes == (
        "`drop_baskets_with` left out 1 basket and 1 credit note.",
        "`max_basket_size` left out 1 basket.",
        "Counted 1 return in values, not as purchases.",
    )
    with pytest.raises(bk.BasketryError, match="Did you mean 'POST'"):
        read(lines, drop_baskets_with="POSTT")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "line"}, "must be 'lines'"),
        ({"basket": "a", "item": "a"}, "both name"),
        ({"basket": "a", "item": "b", "price": "a"}, "`price` needs `quantity`"),
        ({"basket": "a", "item": "b", "level": "both"}, "`level` needs `category`"),
        ({"quantity": "a"}, "is for order lines"),
        ({"separator": "::"}, "one ASCII character"),
        ({"encoding": "klingon"}, "must be a name"),
        ({"max_basket_size": 0}, "at least 1"),
    ],
)
def test_wrong_options(options, message):
    assert message in refusal(pl.DataFrame({"a": [1], "b": [2]}), **options)


def test_day_and_month_are_never_guessed(read):
    lines, where = "basket,item,day 1,a,01/02/2024 2,b,02/01/2024", "day >= '2024-02-01'"
    with pytest.raises(
        bk.BasketryError, match=r"could be swapped: '01/02/2024'. Give `date_order`"
    ):
        read(lines, where=where)
    assert sets_of(read(lines, where=where, date_order="dmy")) == [{"a"}]
    assert sets_of(read(lines, where=where, date_order="mdy")) == [{"b"}]
    assert sets_of(read(lines + " 3,c,01/13/2024", where=where)) == [{"b"}]
