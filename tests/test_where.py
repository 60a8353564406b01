"""`where` and `split` against DuckDB, and where the manual says that they differ from it."""

import random
import subprocess
import sys
from datetime import date, datetime, timedelta

import duckdb
import polars as pl
import pytest

import basketry as bk
from basketry.reading import column_types

CONDITIONS = """
Qty > 0; Qty = 2; Qty <> 2; Qty != -1; Qty == 3; 2 < Qty; Qty >= '2'; Qty IN (1, 2, 3)
Qty NOT IN (1, 2); Qty IN (1, NULL); Qty BETWEEN 1 AND 3; Qty NOT BETWEEN 1 AND 3; Qty % 2 = 0
Qty / 2 = 1.5; Qty // 2 = 1; -Qty > 0; abs(Qty) = 1; sign(Qty) = -1; Qty ** 2 > 4; Qty; NOT Qty
Qty & 1 = 1; Qty::VARCHAR = '2'; Qty || 'x' = '2x'; Qty > Price; Qty * Price > 10
Price > 3; Price = 2.5; Price <= 0.1; Price = '2.50'; Price IS NULL; Price IS NOT NULL
coalesce(Price, 0) > 3; coalesce(Price, 9) > 3; ifnull(Price, 0) = 0; nullif(Qty, 2) IS NULL
round(Price) = 3; round(Price) = 1; round(Price, 1) = 1.3; floor(Price) = 2; ceil(Price) = 3
greatest(Qty, Price) > 3; least(Qty, Price, 2) = 2; sqrt(abs(Price)) > 1.5; NOT (Price > 3)
CAST(Price AS INTEGER) = 2; Price IS DISTINCT FROM 2.5; Price IS NOT DISTINCT FROM NULL
CASE WHEN Qty > 2 THEN Price ELSE 0 END > 1; CASE Qty WHEN 1 THEN true WHEN 2 THEN Flag END
if(Flag, Qty, -Qty) > 0; "Unit Cost" < Price; "unit cost" * 2 > 3; price > 1e0
CustomerID IS NOT NULL; CustomerID IS NULL; CustomerID = 17850; CustomerID <> 17850
CustomerID IN (17850, 12583); CustomerID = '17850'; CustomerID > 13000 OR CustomerID IS NULL
coalesce(CustomerID, 0) = 0; Long = 9007199254740993; Long > 9007199254740992
Country = 'France'; Country <> 'France'; Country = 'france'; Country = 'Côte d''Ivoire'
Country IN ('France', 'Spain'); Country NOT IN ('France', 'Spain'); Country > 'G'; Country IS NULL
Country LIKE 'F%'; Country NOT LIKE '%a%'; Country ILIKE 'f%'; Country LIKE '_pain'
Country SIMILAR TO '(F|S).*'; Country GLOB 'F*'; Country BETWEEN 'A' AND 'G'
lower(Country) = 'spain'; upper(Country) = 'SPAIN'; length(Country) = 5; contains(Country, 'ai')
starts_with(Country, 'Un'); regexp_matches(Country, '^[FS]'); coalesce(Country, 'none') = 'none'
replace(Country, ' ', '') = 'UnitedKingdom'; split_part(Country, ' ', 2) = 'Kingdom'
strip_accents(Country) LIKE 'Cote%'; Country COLLATE NOCASE = 'FRANCE'; instr(Country, 'a') = 3
Country || Code LIKE 'Spain8%'; concat(Country, Code) = Code; Country = Code
trim(Country) = 'Spain'
substr(Code, -1) = 'A'; substr(Code, 1, 2) = '85'; left(Code, 1) = 'P'; right(Code, 2) = '23'
Code >= '50'; Code = '22423'; Code[1] = '8'; TRY_CAST(Code AS INTEGER) > 100; Code ~ '[0-9]+'
Zip = '00501'; Zip LIKE '0%'; Zip < '1'; length(Zip) = 5 AND Qty > 1; Zip::INTEGER = 501
Flag; NOT Flag; Flag = 1; Flag = 0; Flag = true; Flag IS TRUE; Flag IS NOT TRUE; Flag = 'true'
Flag IS NULL; Flag AND Qty > 1; Flag OR Price > 3; Flag::INTEGER + Qty > 2; Bit = 1; Bit = true
Day = '2011-10-01'; Day > '2011-10-01'; Day <= DATE '2011-10-01'; Day IS NULL; year(Day) = 2011
Day BETWEEN '2011-09-30' AND '2011-10-02'; Day IN ('2011-10-01', '2011-10-03'); month(Day) = 10
Day + 1 > DATE '2011-10-01'; dayofweek(Day) IN (0, 6); dayname(Day) = 'Saturday'; Day < Moment
Day < current_date AND Qty > 1; date_diff('day', Day, Moment) > 1; Day - DATE '2011-10-01' > 1
Moment >= '2011-10-01'; Moment < '2011-10-01'; Moment > '2011-10-01 12:00'; hour(Moment) < 12
Moment <= TIMESTAMP '2011-10-01 12:00:00'; date_part('month', Moment) = 9; quarter(Moment) = 4
extract(day FROM Moment) = 1; date_trunc('month', Moment) = '2011-10-01'; week(Moment) = 39
CAST(Moment AS DATE) = '2011-10-01'; strftime(Moment, '%Y-%m') = '2011-09'; Moment::TIME > '12:00'
Moment + INTERVAL 1 DAY > '2011-10-02 00:00'; coalesce(Moment, Day) >= '2011-10-01'
Clock > '12:00'; hour(Clock) = 9; Clock BETWEEN '9:00' AND '15:00'
(Qty > 1 OR Flag) AND NOT Country = 'Spain'; Qty > 1 -- a comment; (Qty, Bit) = (2, 1)
list_contains([1, 2], Qty); len(list_filter([1, 2, 3], lambda n: n < Qty)) = 1
"""
# Each with what it means in DuckDB.
OTHERWISE = {
    "Moment = '2011-10-01'": "Moment::DATE = '2011-10-01'",
    "Moment <= '2011-10-01'": "Moment < '2011-10-02'",
    "DATE '2011-10-01' < Moment": "Moment >= '2011-10-02'",
    "Moment <> '1 Oct 2011'": "Moment::DATE <> '2011-10-01'",
    "Moment BETWEEN '2011-09-30' AND '20111001'": "Moment::DATE IN ('2011-09-30', '2011-10-01')",
    "Moment BETWEEN '2011-10-01 11:00' AND '2011-10-01'": "Moment::DATE = '2011-10-01' "
    "AND hour(Moment) > 10",
    "Moment NOT IN ('2011-10-01', '2011-10-02 00:01')": "Moment::DATE <> '2011-10-01'",
    "coalesce(Moment, Day) <= '2011-10-01'": "coalesce(Moment, Day) < '2011-10-02'",
    "Day >= '10/13/2010' AND Day < '1.10.2011'": "Day < '2011-10-01'",
    "Clock < '2:30 PM'": "Clock < '14:30'",
    "Country = ''": "Country IS NULL",
    "CustomerID <> ''": "CustomerID IS NOT NULL",
    "Country = ' France '": "Country = 'France'",
    'Country IN ("France", "Spain")': "Country IN ('France', 'Spain')",
    "`Unit Cost` > 1": '"Unit Cost" > 1',
    "Order > 30": '"Order" > 30',
    "CustomerID LIKE '17%'": "CustomerID = 17850",
    "substr(Qty, 1, 1) = '-'": "Qty < 0",
    "Day LIKE '2011-09%'": "month(Day) = 9",
    "Qty IN ('2', 'many')": "Qty = 2",
    "Code <> 22423": "Code <> '22423'",
    "Zip > 600": "Zip::INTEGER > 600",
    "Zip + 1 = 502": "Zip = '00501'",
    "Stamp >= '2011-10-01'": "Stamp >= 20111001",
    "month(Stamp) = 9": "Stamp < 20111001",
}


def _lines():
    rng, start = random.Random(0), datetime(2011, 9, 28)
    cells = {
        "Qty": [-1, 0, 1, 2, 3, 12],
        "Price": [0.1, 0.5, 1.25, 2.5, 3.5, 10.0, None],
        "Unit Cost": [0.5, 2.0],
        "CustomerID": [17850, 12583, 13047, None],
        "Long": [2**53, 2**53 + 1],
        "Country": ["France", "Spain", "United Kingdom", "Côte d'Ivoire", None],
        "Code": ["22423", "85123A", "POST", "7", "600"],
        "Zip": ["00501", "10115", "02134"],
        "Flag": [True, False, None],
        "Bit": [0, 1],
        "Day": [date(2011, 9, 28) + timedelta(n) for n in range(7)] + [None],
        "Moment": [start + timedelta(hours=11 * n) for n in range(14)] + [None],
        "Clock": [(start + timedelta(hours=n)).time() for n in (9, 13, 18)],
        "Stamp": [20110930, 20111001],
    }
    columns = {name: [rng.choice(own) for _ in range(80)] for name, own in cells.items()}
    return pl.DataFrame({"Order": range(80), "Item": "tea", **columns})


@pytest.fixture(scope="module", params=["csv", "csv with NA", "parquet", "pandas"])
def source(request, tmp_path_factory):
    """A source, and a DuckDB whose table `lines` is its own reading of that source."""
    lines, path = _lines(), tmp_path_factory.mktemp("where") / "lines"
    reference = duckdb.connect(config={"threads": 1})
    if request.param == "pandas":
        frame = lines.to_pandas(date_as_object=True)
        assert frame["CustomerID"].dtype == float
        reference.from_df(frame).create("lines")
        return frame, reference
    if request.param == "parquet":
        lines.write_parquet(path)
        reference.read_parquet(str(path)).create("lines")
    else:
        blank = "NA" * request.param.endswith("NA")
        lines.write_csv(path, null_value=blank, datetime_format="%F %T", time_format="%T")
        reference.read_csv(str(path), na_values=blank).create("lines")
    return path, reference


def kept(source, condition, **options):
    baskets = bk.read(source, basket=1, item=2, where=condition, **options)
    return [int(order) for order in baskets.ids.to_series()]


def test_conditions_agree_with_duckdb(source):
    given, reference = source
    same = [own for line in CONDITIONS.strip().splitlines() for own in line.split("; ")]
    assert len(same) > 150
    wrong = {}
    for ours, theirs in ({own: own for own in same} | OTHERWISE).items():
        expected = reference.sql(f'SELECT "Order" FROM lines WHERE {theirs}').fetchall()
        try:
            if (found := kept(given, ours)) != [order for (order,) in expected]:
                wrong[ours] = found
        except bk.BasketryError as error:
            wrong[ours] = str(error)
    assert not wrong


SHOP = """\
o;item;Unit Price;Country;Date;Paid;Note;Off;Vat;Region
1;a;9,5;France;9.10.2011 08:26;yes;;5%;Y;NA
2;NA;10;Côte d'Ivoire;30.9.2011 23:59;no;x;12,5 %;N;EU
C3;c;1.200,5; France ;1.10.2011 12:00;yes;;NA;Y;
"""


@pytest.mark.parametrize(
    ("condition", "orders"),
    [
        ("Country = 'France' AND Date >= '2011-10-01'", "1 C3"),
        ("NOT Country LIKE 'Fr%' OR o = 1", "1 2"),
        ('"Unit Price" > 9.5', "2 C3"),
        ("\"Unit Price\" < '10'", "1"),
        ("\"Unit Price\" = '9,5'", "1"),
        ("Date < '2011-10-01 12:00'", "2"),
        ("date(Date) = '1 Oct 2011'", "C3"),
        ("Paid", "1 C3"),
        ("Paid = 'no' OR lower(Paid) = 'maybe'", "2"),
        ("Vat", "1 C3"),
        ("Vat = 0", "2"),
        ("Vat = 'F'", ""),
        ("Note <> 'y'", "2"),
        ("Off > 0.1", "2"),
        ("Region IS NULL", "1 C3"),
        ("Region = 'NA'", "1"),
        ("item <> 'a'", "2 C3"),
    ],
)
def test_cells_as_people_write_them(condition, orders, saved):
    baskets = bk.read(saved(SHOP), basket="o", item="item", where=condition)
    assert " ".join(baskets.ids["o"]) == orders


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("Countri = 'France'", "Did you mean 'Country'"),
        ("o = 1 AND Countri = 'France'", "Did you mean 'Country'"),
        ("Country = France", "Text takes single quotes"),
        ("Unit Price > 1", "double quotes"),
        ("1 = 1", "names no column"),
        ("Date > 2011-10-01", "single quotes around the date"),
        ("Date > 2011", "with a date"),
        ("Date > '2011-02-30'", "not a whole date"),
        ("Date > '01/02/2011'", "day and month could be swapped"),
        ("Country > '2011-10-01'", "for a date, but it has 'France' on line 2"),
        ("o > 1", "has 'C3' on line 4"),
        ("o * 2 = 4", "has 'C3' on line 4"),
        ("Off > 'much'", "Cannot apply"),
        ("max(o) = '1'", "one line at a time"),
        ("row_number() OVER (ORDER BY o) = 1", "one line at a time"),
        ("o IN (SELECT 1)", "one line at a time"),
        ("Paid) FROM lines WHERE (Paid", "more than one expression"),
        ("lower(Country)", "true or false"),
        ("nonsense(Country) = 1", "Cannot apply.*nonsense"),
    ],
)
def test_a_wrong_condition(condition, message, saved):
    with pytest.raises(bk.BasketryError, match=message):
        bk.read(saved(SHOP), basket="o", item="item", where=condition)


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize(
    ("cells", "condition", "outcome"),
    [
        ("7 600 51 8 A1", "x >= '50'", [0, 1, 2, 3, 4]),
        ("7 600 51 8 9", "x >= '50'", [1, 2]),
        ("7 600 51 B2 A1", "x >= 50", "'B2' on line 5"),
        ("0.00 1.50 0 free 1.5", "x NOT IN (0, 1.5)", [3]),
        ("NA 1/13/24 1/13/24 1/14/24 soon", "x = '2024-01-13'", "'soon' on line 6"),
        ("new 1.2.10 1.2.10 1.2.11 old", "x = '1.2.10'", [1, 2]),
        ("7 600 51 8 C9", "x LIKE 'C%'", [4]),
        ("1 2 3 4 2.5", "x > 2.25", [2, 3, 4]),
        ("1.234 5 6 7 1,5", "x > 100", [0]),
        ("1,234 5 6 7 1.5", "x > 100", [0]),
        ("1,234 5 6 7 8", "x > 100", "decimals or thousands"),
        ("1/2/24 2/1/24 1/3/24 1/4/24 1/13/24", "x >= '2024-02-01'", [1]),
        ("1/2/24 2/1/24 1/3/24 1/4/24 13/1/24", "x >= '2024-02-01'", [0, 2, 3]),
        ("1/2/24 2/1/24 1/3/24 1/4/24 1/5/24", "x >= '2024-02-01'", "swapped: '1/2/24'"),
        ("1/2/24 2/1/24 NA 1/4/24 1/5/24", "x IS NULL", [2]),
        ("1/2/24 1/13/24 1/3/24 13/1/24 soon", "month(x) = 1", "'13/1/24' on line 5"),
        ("2024-01-01 2024-01-01 NA NA 2024-01-01T09:30", "hour(x) = 9", [4]),
        ("NA NA NA NA NA", "x > 1 OR x > 'a' OR x > '2024-01-01'", []),
    ],
)
def test_a_late_cell_counts_at_any_batch_size(cells, condition, outcome, size, saved, monkeypatch):
    monkeypatch.setattr(column_types, "_FIRST_ROWS", 1)
    monkeypatch.setattr(column_types, "_BATCH_ROWS", size + 1)
    path = saved("o;i;x\n" + "".join(f"{at};tea;{x}\n" for at, x in enumerate(cells.split())))
    if isinstance(outcome, list):
        assert kept(path, condition) == outcome
    else:
        with pytest.raises(bk.BasketryError, match=outcome):
            kept(path, condition)


def test_options_settle_what_the_cells_do_not(saved):
    path = saved("o;i;day;x\n0;a;01/02/2024;1,234\n1;b;02/01/2024;5\n")
    assert kept(path, "day >= '2024-02-01'", date_order="dmy") == [0]
    assert kept(path, "day >= '02/01/2024'", date_order="mdy") == [1]
    assert [kept(path, "x > 2", decimal=mark) for mark in ".,"] == [[0, 1], [1]]


def test_types_that_only_frames_have():
    lines = pl.DataFrame(
        {
            "o": [0, 1],
            "i": "tea",
            "tags": [["new"], []],
            "shop": [{"city": "Oslo"}, {"city": "Rome"}],
            "cost": pl.Series(["1.10", "2.20"]).cast(pl.Decimal(5, 2)),
            "small": pl.Series([0.1, float("nan")], dtype=pl.Float32),
            "size": pl.Series(["S", "NA"], dtype=pl.Categorical),
            "at": pl.Series([datetime(2024, 1, 1, 23), None]).dt.replace_time_zone("Asia/Tokyo"),
            'a"; --': [1, 2],
            "Same": [1, 0],
            "same": [0, 1],
        }
    )
    first = ["list_contains(tags, 'new')", "shop.city = 'Oslo'", "cost = 1.1", "small = 0.1"]
    first += ["small IS NOT NULL", 'hour("at") = 23', '"a""; --" = 1', "Same > same"]
    assert [kept(lines, own) for own in first] == [[0]] * len(first)
    assert kept(lines, "size <> 'S'") == [1]


@pytest.mark.parametrize(
    ("split", "groups"),
    [
        ("unit price", ["9,5", "10", "1.200,5"]),
        ('"Country"', ["France", "Côte d'Ivoire", "France"]),
        ("quarter(Date)", ["4", "3", "4"]),
        ("Date <= '2011-10-01'", ["false", "true", "true"]),
        ("CASE WHEN \"Unit Price\" > 10 THEN 'dear' END", [None, None, "dear"]),
    ],
)
def test_split_is_a_column_or_an_expression(split, groups, saved):
    baskets = bk.read(saved(SHOP), basket="o", item="item", split=split)
    assert baskets.groups.cast(pl.String).to_list() == groups


def test_a_condition_cannot_read_a_file(saved):
    path = saved(SHOP)
    plan = f"json_serialize_plan('FROM read_csv(''{path}'')')"
    refused = bk.read(path, basket="o", item="item", where=f"Paid AND {plan} LIKE '%disabled%'")
    assert len(refused) == 2


def test_the_engine_needs_no_pyarrow_and_is_imported_only_for_sql(saved):
    script = f"""
import sys
sys.modules["pyarrow"] = sys.modules["pandas"] = None
import basketry as bk
roles = dict(basket="o", item="item")
bk.read({str(saved(SHOP))!r}, **roles, split="Unit Price")
assert "duckdb" not in sys.modules
assert len(bk.read({str(saved(SHOP))!r}, **roles, where="Paid AND year(Date) = 2011")) == 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)
