"""Seeded fuzzing of the parsers: each input gives the right baskets or a clear error."""

import csv
import io
import random
from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import combinations

import polars as pl
import pytest
from contents import rows_of

import basketry as bk
from basketry.options.parsing import parse
from basketry.reading.dates import parse_dates
from basketry.reading.formats import coded_rows, delimited, interning, tokens
from basketry.reading.layouts import basket_text
from basketry.reading.names import Coded, clean_or_null
from basketry.reading.sources import open_source

COLUMNS = {"basket": "order", "item": "item", "quantity": "quantity", "price": "price"}


@pytest.fixture(params=range(2))
def rng(request, monkeypatch):
    # Spans of a few lines, so that small files are read in many parts.
    monkeypatch.setattr(basket_text, "_SMALLEST_SPAN", 40)
    monkeypatch.setattr(basket_text, "FEW_ITEMS", request.param * 10**9)
    monkeypatch.setattr(delimited, "_CODED_BYTES", request.param * 10**9)
    monkeypatch.setattr("basketry.reading.rounds.BATCH_LINES", 7)
    return random.Random(request.param)


def name(rng):
    """Lengths lie round the tokenizer's words of 8 bytes, its keys of 16 and its blocks of 64."""
    inner = rng.choices(
        'ab7 ,;"é', [9, 9, 9, 1, 1, 1, 1, 1], k=rng.choice([0, 1, 5, 6, 7, 13, 14, 62])
    )
    return f"x{''.join(inner)}y"


def as_csv(rows, rng, separator):
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending = rng.choice(["\n", "\r\n", "\r"])
    csv.writer(out, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    return out.getvalue().removesuffix(rng.choice([ending, ""]))


def damaged(text, rng, alphabet):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", *alphabet]) + text[at + rng.randint(0, 2) :]
    return text


def outcome(text, **options):
    """The rows that were read, or None for a clear error."""
    try:
        return rows_of(bk.read(io.BytesIO(text.encode()), **options))
    except bk.BasketryError:
        return None


def test_lists_of_items(rng):
    for _ in range(60):
        names = [name(rng) for _ in range(rng.choice([3, 600]))]
        rows = [rng.choices(names, k=rng.randint(1, 30)) for _ in range(rng.randint(1, 40))]
        separator = rng.choice(",;\t ")
        options = {"layout": "baskets", "separator": separator, "threads": rng.choice([1, 2, 7])}
        assert outcome(as_csv(rows, rng, separator), **options) == list(map(Counter, rows))


def plain_spmf(text):
    """A slow and obvious reading, or None where a line is wrong."""
    rows = []
    for line in filter(str.strip, text.splitlines()):
        try:
            items, (_,), values = (field.split() for field in line.split(":"))
            row = Counter()
            for item, value in zip(items, values, strict=True):
                row[item] += int(value)
        except ValueError:
            return None
        if not row:
            return None
        rows.append(dict(row))
    return rows


def test_damaged_spmf(rng):
    verdicts = set()
    for _ in range(200):
        sizes = [rng.randint(1, 4) for _ in range(rng.randint(3, 8))]
        numbers = (" ".join(str(rng.randrange(30)) for _ in range(n)) for n in sizes for _ in "iv")
        text = damaged("".join(f"{items}:9:{next(numbers)}\n" for items in numbers), rng, "1: \nx")
        verdicts.add((expected := plain_spmf(text)) is None)
        assert outcome(text, layout="spmf", threads=rng.choice([1, 3])) == expected, text
    assert verdicts == {True, False}


def plain_netting(lines):
    orders = {}
    for order, item, quantity, price in lines:
        totals = orders.setdefault(order, {}).setdefault(item, [0, 0])
        totals[0] += int(quantity)
        totals[1] += int(quantity) * Decimal(price)
    return [
        row
        for bought in (True, False)
        for items in orders.values()
        if (row := {item: float(v) for item, (n, v) in items.items() if (n > 0) == bought})
    ]


def random_lines(rng):
    names = [name(rng) for _ in range(4)]
    return [
        (rng.randrange(5), rng.choice(names), rng.randint(-2, 4), f"{rng.uniform(-9, 3000):.2f}")
        for _ in range(rng.randint(2, 30))
    ]


def test_order_lines_in_any_dialect(rng):
    for _ in range(60):
        lines, marks = random_lines(rng), rng.choice([",.", ".,", " ,", "'."])
        spelling, table = rng.choice(["{}", "{:,}", "£{:,}", "{} €"]), str.maketrans(",.", marks)
        spelled = [
            (*line[:3], spelling.format(Decimal(line[3])).translate(table)) for line in lines
        ]
        text = as_csv([COLUMNS.values(), *spelled], rng, rng.choice(",;\t "))
        assert outcome(text, **COLUMNS) == plain_netting(lines), text


def test_damaged_order_lines_are_never_lost_silently(rng):
    n_read = 0
    for _ in range(100):
        lines = "".join(f"{at // 2},i{at},{at + 1},2.5\n" for at in range(12))
        lines = damaged(lines, rng, ',"\n .x')
        try:
            baskets = bk.read(io.StringIO("order,item,quantity,price\n" + lines), **COLUMNS)
        except bk.BasketryError:
            continue
        n_read += 1
        rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(lines, None))]
        whole = [row[:4] for row in rows if len(row) >= 4 and all(row[:4])]
        assert not any(cell for row in rows for cell in row[4:]), lines
        assert baskets.total == sum(Decimal(n) * Decimal(price) for *_, n, price in whole), lines
        left_out = sum(int(note.split()[2]) for note in baskets.notes if note.startswith("Left"))
        assert left_out == sum(map(any, rows)) - len(whole), lines
    assert n_read > 20


def test_any_bytes_give_baskets_or_a_clear_error(rng):
    pieces = [*(bytes([code]) for code in b'01 \t\n\n\r,,;:"[]{}#@a\0\xe9\xff'), b"item", b"1.5"]
    choices = [{}, {"basket": 1, "item": 2}, {"basket": 1, "item": 2, "value": 3}]
    choices += [{"layout": layout} for layout in ("baskets", "spmf", "matrix", "table")]
    verdicts = set()
    for _ in range(300):
        content = b"".join(rng.choices(rng.sample(pieces, 6), k=rng.randint(1, 40)))
        try:
            baskets = bk.read(io.BytesIO(content), **rng.choice(choices))
        except bk.BasketryError as error:
            verdicts.add("refused")
            assert "\n" not in str(error)
        else:
            verdicts.add("read")
            assert float(baskets.total) == pytest.approx(
                sum(sum(row.values()) for row in rows_of(baskets))
            )
    assert verdicts == {"read", "refused"}


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y"),
        *("%d/%m/%y %H:%M", "%m/%d/%Y %I:%M %p", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y %H:%M"),
    ],
)
def test_dates(spelling):
    rng = random.Random(0)
    moments = (datetime(1990, 1, 1) + timedelta(rng.uniform(0, 20_000)) for _ in range(300))
    texts = [moment.strftime(spelling) for moment in moments]
    expected = [datetime.strptime(text, spelling) for text in texts]
    assert parse_dates(pl.Series(texts), None, "").to_list() == expected


def test_coded_rows_are_what_polars_reads(rng, monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "_CODED_BYTES", 0)
    monkeypatch.setattr(coded_rows, "_BLOCK_BYTES", 300)
    monkeypatch.setattr(coded_rows, "USUAL_SLOTS", 8)
    path, n_coded = tmp_path / "rows.csv", 0
    for _ in range(40):
        names = ["", "a\nb", *(name(rng) for _ in range(rng.choice([3, 300])))]
        rows = [rng.choices(names, k=3) for _ in range(rng.randint(1, 90))]
        rows += rng.choice([[], [], [["short"], ["a", "b", "c"]]])
        path.write_bytes(as_csv([list("ABC"), *rows], rng, ";").encode())
        options = parse("read", {"basket": "A", "item": "C", "separator": ";"})
        (table,) = open_source(path, options).tables
        batches = list(table.coded_batches(["C", "A"], rng.choice([5, 100]), ["A"], 2))
        n_coded += isinstance(batches[0].columns["A"], Coded)
        read = pl.concat(cells.frame() for cells in batches).fill_null("")
        assert read.rows() == table.whole(["C", "A"]).fill_null("").rows()
    assert n_coded > 20


@pytest.mark.parametrize("most_slots", [2, 1 << 21])
def test_a_full_table_of_tokens_mixes_no_names_up(most_slots, monkeypatch):
    """The names differ in one byte, at every place. The table grows, or else forgets."""
    monkeypatch.setattr(basket_text, "FEW_ITEMS", 0)
    monkeypatch.setattr(tokens, "USUAL_SLOTS", 2)
    monkeypatch.setattr(interning, "_TOKENS_AT_ONCE", 50)
    monkeypatch.setattr(interning, "_MOST_SLOTS", most_slots)
    rng = random.Random(most_slots)
    names = ["a" * at + "b" + "a" * rest for at in range(20) for rest in range(12)]
    baskets = [rng.choices(names, k=rng.randint(1, 9)) for _ in range(400)]
    text = "\n".join(map(",".join, baskets))
    assert outcome(text, layout="baskets", separator=",") == rows_of(bk.read(baskets))


def test_names_are_cleaned_whatever_stands_beside_them():
    cleaned = {"tea": "tea", "green tea": "green tea", " jam": "jam", "milk\t": "milk", "": None}
    cleaned |= {" ": None, "NULL": None, "nan ": None, "e\u0301clair": "\xe9clair", None: None}
    for size in range(4):
        for texts in combinations(cleaned, size):
            found = clean_or_null(pl.Series(texts, dtype=pl.String))
            assert found.to_list() == [cleaned[text] for text in texts]
