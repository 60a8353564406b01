"""A category manager's verbs on Complete Journey: their time, and whether they tell the truth."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bench import Settings, child, data
from bench.offers import JOURNEY, journey
from bench.tables import Target, megabytes, on_worst, print_table, times
from bench.timing import best_of

if TYPE_CHECKING:
    import polars as pl

_CUSTOMER = {"customer": "household_id"}
HOUSEHOLDS = JOURNEY | _CUSTOMER
_VERBS = {
    "closed": {"min_count": 10},
    "partners": {},
    "substitutes": _CUSTOMER,
    "compare, stores": _CUSTOMER | {"split": "store_id"},
    "compare, quarters": _CUSTOMER | {"split": "quarter", "min_count": 10},
    "recommender": {},
    "evaluate": {},
    "recommend": {},
}
_COPIES, _DRAWS, _SHUFFLES, _TWINS = 10, 100, 10, 5


def questions(settings: Settings) -> list[Target]:
    """Each verb as a command, against `closed` at a count of 10, and on ten times the data."""
    rows, over_closed, growths, closed = [], {}, {}, 0.0
    for label, options in _VERBS.items():
        verb, timings = label.split(",")[0], []
        if verb != "closed" and not settings.wants(label):
            continue
        for copies in (1,) if verb == "closed" else (1, _COPIES):
            path = data.cached(f"journey-{copies}.parquet", partial(_write_copies, copies))
            rules = [data.scratch(f"recommender-{copies}.parquet")] * (
                verb in ("evaluate", "recommend")
            )
            if rules and not rules[0].exists():
                child.basketry("recommender", path, *child.flags(**JOURNEY), "-o", *rules)
            scaled = {"min_count": options["min_count"] * copies} if "min_count" in options else {}
            flags = child.flags(**JOURNEY | options | scaled)
            words = [verb, *rules, path, *flags, "-o", data.scratch(f"{verb}-{copies}.parquet")]
            if copies == 1:
                child.basketry(*words)  # This compiles.
            timings.append(best_of(partial(child.basketry, *words), budget=4))
        one, ten = timings[0], timings[-1]
        closed = closed or one.seconds
        rows.append([label, one, times(one.seconds / closed), megabytes(one.peak)])
        rows[-1] += ["", ""] if one is ten else [ten, megabytes(ten.peak)]
        if one is not ten:
            over_closed[label] = one.seconds / closed
            growths[label] = max(ten.seconds / one.seconds, ten.peak / one.peak)
    headers = ["Verb", "Seconds", "Over closed", "Peak (MB)", "Ten times: seconds", "Peak (MB)"]
    print_table("A category manager's verbs, on Complete Journey", headers, rows)
    return [
        on_worst("a verb over closed", 3, over_closed, at_most=True),
        on_worst("a verb's time or memory on ten times the data", _COPIES, growths, at_most=True),
    ]


def truths(settings: Settings) -> list[Target]:
    """Whether `substitutes` finds real ones, and whether it or `compare` reports noise."""
    import numpy as np
    import polars as pl

    import basketry as bk

    lines, targets = journey(), []
    if settings.wants("substitutes"):
        shuffles = (lines.with_columns(pl.col("product_id").shuffle(n)) for n in range(_SHUFFLES))
        noisy = sum(len(bk.substitutes(own, **HOUSEHOLDS)) > 0 for own in shuffles)
        twins = sum(twin_comes_first(lines, rank) for rank in range(_TWINS))
        alike = of_one_category(lines, journey("products"))
        targets += [
            Target("best 100 substitutes that share a category", 90, alike, unit=""),
            Target(f"of {_TWINS} split best-sellers, twin first", _TWINS, twins, unit=""),
            Target(f"of {_SHUFFLES} shuffles, with a substitute", 1, noisy, at_most=True, unit=""),
        ]
    if settings.wants("compare"):
        households, noisy = lines["household_id"].to_numpy(), 0
        for seed in range(_DRAWS):
            n_groups = (2, 2, 5, 50)[seed % 4]
            groups = np.random.default_rng(seed).integers(n_groups, size=households.max() + 1)
            split = lines.with_columns(group=groups[households])
            noisy += len(bk.compare(split, split="group", **HOUSEHOLDS)) > 0
        name = f"of {_DRAWS} random splits of the customers, with a difference"
        targets.append(Target(name, 9, noisy, at_most=True, unit=""))
    return targets


def of_one_category(lines: pl.DataFrame, products: pl.DataFrame) -> int:
    """Of the best 100 pairs among products with 100 baskets, those within one category."""
    import basketry as bk

    table = bk.substitutes(lines, min_count=100, **HOUSEHOLDS).sort("score", descending=True)
    best = list(dict.fromkeys(map(frozenset, table.select("item", "substitute").rows())))[:100]
    categories = dict(products.select("product_id", "product_category").rows())
    return sum(categories[one] == categories[other] for one, other in best)


def twin_comes_first(lines: pl.DataFrame, rank: int) -> bool:
    """Split the best-seller of this rank into two codes at random. Sales of a lone item, as most
    of fuel's are, do not count for the rank: they cannot show what it keeps apart from."""
    import numpy as np
    import polars as pl

    import basketry as bk

    code = pl.col("product_id")
    item = lines.filter(pl.len().over("basket_id") > 1)["product_id"].value_counts(sort=True)[
        "product_id"
    ][rank]
    is_twin = (code == item) & pl.lit(np.random.default_rng(rank).random(len(lines)) < 0.5)
    lines = lines.with_columns(product_id=pl.when(is_twin).then(-code).otherwise(code))
    table = bk.substitutes(lines, containing=item, min_count=100, **HOUSEHOLDS)
    return table["substitute"].head(1).to_list() == [-item]


def _write_copies(copies: int, path: Path) -> None:
    """Each copy has households and baskets of its own, and a tenth of its products are others."""
    import numpy as np
    import polars as pl

    lines = journey().select(*HOUSEHOLDS.values(), "store_id", quarter=pl.col("week") // 14)
    rng, item = np.random.default_rng(0), pl.col("product_id")
    pl.concat(
        lines.with_columns(
            pl.col("basket_id", "household_id") * copies + copy,
            pl.when(pl.lit(rng.random(len(lines)) < 0.1 * bool(copy)))
            .then(item.shuffle(copy))
            .otherwise(item),
        )
        for copy in range(copies)
    ).write_parquet(path)
