"""Any file, options and batch size give the same baskets and notes, or the same error, in memory
and on disk."""

import gzip
import random
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise

import polars as pl
import pytest

import basketry as bk
from basketry.options.parsing import parse
from basketry.reading import line_source, rounds
from basketry.reading.formats import delimited
from basketry.reading.sources import open_source
from basketry.scale.budget import Budget
from basketry.scale.spilling import read_to_disk

CONDITIONS = ["code >= '50'", "day >= '2024-03-01'", "status = 'paid'", "n > 1", "who IS NOT NULL"]


@dataclass(frozen=True)
class Small(Budget):
    lines: int = 0

    @property
    def most_lines(self):
        return self.lines + 50


def outcome(read):
    """Each customer's baskets, the rows of returns, the items and the notes; or else the error."""
    try:
        baskets = read()
    except bk.BasketryError as error:
        return str(error)
    customers, returns = [], Counter()
    for chunk in baskets.rows.chunks():
        own = defaultdict(list)
        values = [1] * len(chunk.items) if chunk.values is None else chunk.values.tolist()
        entries = list(zip(chunk.items.tolist(), values, strict=True))
        for row, (start, stop) in enumerate(pairwise(chunk.offsets)):
            content = tuple(sorted(entries[start:stop]))
            if row >= chunk.n_baskets:
                returns[content] += 1
            else:
                own[row if chunk.customers is None else chunk.customers[row]].append(content)
        customers += map(sorted, own.values())
    return sorted(customers), returns, baskets.items().rows(), baskets.total, baskets.notes


def check_alike(source, options, rng, monkeypatch):
    with monkeypatch.context() as patch, ExitStack() as stack:
        expected = outcome(lambda: bk.read(source, **options))
        patch.setattr(line_source, "_SAMPLE_LINES", rng.randint(1, 20))
        patch.setattr(delimited, "_CODED_BYTES", rng.choice([0, 10**9]))
        parsed, budget = parse("read", options), Small(10**8, rng.randint(10, 70))
        if rng.random() < 0.3:
            patch.setattr(rounds, "BATCH_LINES", rng.randint(3, 20))
            assert outcome(lambda: bk.read(source, **options)) == expected, options

        def to_disk():
            return read_to_disk(open_source(source, parsed, budget.room), parsed, budget, stack)

        assert outcome(to_disk) == expected, options
    return "refused" if isinstance(expected, str) else "read"


def random_lines(rng):
    """Orders in which what settles a column may come late, or be contradicted."""

    def rarely(usual, *others):
        return rng.choice(others) if rng.random() < 0.03 else usual

    mark, omitted = rng.choice(".,"), rng.choice([[], [], ["status", "who"], ["order", "day"]])
    lines = []
    for order in range(rng.randint(1, 16)):
        head = {
            "order": rarely(f"A{order}", "", "NA", " A0"),
            "who": rarely(rng.choice(["", *"pqrstu"]), "NULL"),
            "day": rarely(f"0{rng.randint(1, 5)}/0{rng.randint(1, 5)}/2024", *["03/25/2024"] * 3),
            "status": rng.choice(["paid", "open"]),
        }
        for at in range(rng.randint(1, 4)):
            item = rarely(rng.choice(["tea", "Tea", "jam", "é", "e\u0301", "007"]), "", "rare")
            price = rarely(rng.choice(["3", f"1{mark}250"]), f"0{mark}5", f"€2{mark}75", "", "1e17")
            own = {
                "item": item,
                "name": rarely(item.upper(), "", "other"),
                "aisle": rarely("drinks" if "ea" in item else "food", "", "Food"),
                "n": rarely(str(rng.randint(1, 3)), "0", "-2", "-1", f"0{mark}001"),
                "price": price
                if rng.random() < 0.997
                else rng.choice(["free", "$1", "1.5", "1,5"]),
                "code": rarely(str(rng.randint(1, 200)), "B7"),
            }
            blanks = {name: rarely("", head[name]) for name in omitted if at}
            lines.append(head | blanks | own | rarely({}, {"who": "p"}))
    if not omitted and rng.random() < 0.5:
        rng.shuffle(lines)
    return lines


def random_options(rng):
    choices = [
        rng.choice([{"quantity": "n"}, {"quantity": "n", "price": "price"}, {"value": "price"}]),
        {"label": "name"},
        {"category": "aisle", "level": rng.choice(["both", "both", "category"])},
        {"customer": "who"},
        {"where": rng.choice(CONDITIONS)},
        {"split": "status"},
        rng.choice([{"ignore_case": True}, {"max_basket_size": 2}, {"drop_baskets_with": "jam"}]),
        rng.choice([{"basket": ["order", "day"]}, {"fill_down": False}, {"threads": 1}]),
    ]
    chosen = (own for own in choices if rng.random() < 0.45)
    return {"basket": "order", "item": "item"} | {k: v for own in chosen for k, v in own.items()}


def written(lines, rng, path):
    if rng.random() < 0.15:
        pl.DataFrame(lines).write_parquet(path)
        return path
    names = rng.sample(list(lines[0]), len(lines[0]))
    rows = [names, *([line[name] for name in names] for line in lines)]
    for stray in names, [""], ["Total" * (name == "order") for name in names], ["x"] * 20:
        if rng.random() < 0.15 - 0.12 * (len(stray) == 20):
            rows.insert(rng.choice([rng.randint(2, len(rows)), len(rows)]), stray)
    text = "".join(";".join(row) + "\n" for row in rows).encode()
    path.write_bytes(gzip.compress(text) if rng.random() < 0.2 else text)
    return path


@pytest.mark.parametrize("seed", range(2))
def test_order_lines(seed, tmp_path, monkeypatch):
    rng, verdicts = random.Random(seed), Counter()
    for _ in range(25):
        lines = random_lines(rng)
        cut = rng.randrange(len(lines)) * (rng.random() < 0.3)
        parts = [part for part in (lines[:cut], lines[cut:]) if part]
        files = [written(part, rng, tmp_path / f"{at}.data") for at, part in enumerate(parts)]
        verdicts[check_alike(files, random_options(rng), rng, monkeypatch)] += 1
    assert verdicts["read"] > verdicts["refused"] > 0


def test_the_other_layouts(tmp_path, monkeypatch):
    rng, path, verdicts = random.Random(0), tmp_path / "rows.csv", Counter()
    for _ in range(30):
        n_rows = rng.randint(5, 30)
        ids = [[str(at), rng.choice(["", *"pqrst"]), rng.choice("xy")] for at in range(n_rows)]
        layout, cells = rng.choice(
            [("baskets", ["tea", "Tea", "jam", ""]), ("matrix", "00112"), ("table", "abc")]
        )
        rows, options = [rng.choices(cells, k=3) for _ in ids], {"layout": layout}
        if layout != "baskets" or rng.random() < 0.5:
            rows = [["id", "who", "shop", *"ABC"], *map(list.__add__, ids, rows, strict=True)]
            options |= {"basket": "id", "customer": "who", "split": "shop"}
            options |= rng.choice([{}, {}, {}, {"where": "id > 3"}])
        path.write_text("".join(",".join(row) + "\n" for row in rows))
        options |= rng.choice([{}, {"ignore_case": True}, {"max_basket_size": 2}])
        verdicts[check_alike(path, options, rng, monkeypatch)] += 1
    assert verdicts["read"] > 25


@pytest.mark.parametrize(
    ("condition", "n_baskets"),
    [("code >= '50'", 56), ("day >= '2024-02-01'", 50), ("code = 'none'", 0)],
)
def test_a_type_that_the_last_line_settles(condition, n_baskets, tmp_path, monkeypatch):
    """As text, the codes from 50 are 6 to 9, 50 to 99 and the last line's; and 5 is not."""
    lines = [f"{n},tea,{n},0{1 + n % 2}/0{2 - n % 2}/2024" for n in range(100)]
    lines += ["100,tea,B7,01/25/2024", "101,tea,50,01/01/2024"]
    (path := tmp_path / "lines.csv").write_text("\n".join(["order,item,code,day", *lines]))
    options = {"basket": "order", "item": "item", "where": condition}
    assert len(bk.read(path, **options)) == n_baskets
    check_alike(path, options, random.Random(0), monkeypatch)


def test_more_than_the_budget_can_remember_is_refused(tmp_path):
    path = tmp_path / "lines.csv"

    def refusal(lines, **options):
        path.write_text("order,item,status\n" + "".join(lines))
        parsed = parse("read", {"basket": "order", "item": "item"} | options)
        with ExitStack() as stack:
            budget = Small(3_000, 40)
            return outcome(lambda: read_to_disk(open_source(path, parsed), parsed, budget, stack))

    orders = [f"{at},a,paid\n{at},b,\n" for at in range(50)]
    assert "turn `fill_down` off" in refusal(orders, where="status = 'paid'")
    assert "holds 10 names of items" in refusal(f"1,i{at},\n" for at in range(50))
    assert "one basket has 100 lines" in refusal(["1,a,\n"] * 100)
    orders = [f"{at},a,guest\n" for at in range(100)]
    assert "one customer has 100 lines" in refusal(orders, customer="status")
