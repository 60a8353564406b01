"""`recommend` beside a plain loop, and `partners` beside a self-join."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

import basketry as bk
from bench import BenchError, Settings, data
from bench.tables import Target, on_worst, print_table, times
from bench.timing import best, once

SIZE = 100_000
SAMPLE = 200
TOP = 5


def recommending(settings: Settings) -> list[Target]:
    """Recommendations beside a plain loop, and partners beside a Polars self-join."""
    rows, loop_leads, join_leads = [], {}, {}
    if settings.wants(name := f"recommend, {SIZE:,} baskets and rules"):
        ours, theirs = _time_recommend(SIZE)
        loop_leads[name] = theirs / ours
        rows.append([name, ours, "Python loop", theirs, times(theirs / ours)])
    for by in "log_likelihood", "count":
        if settings.wants(name := f"partners by {by}, online_retail"):
            lines = purchases(data.plain("online_retail.csv"))
            ours, theirs = _time_partners(lines, by)
            join_leads[name] = theirs / ours
            rows.append([name, ours, "Polars self-join", theirs, times(theirs / ours)])
    print_table("Recommending, seconds", ["Workload", "basketry", "Peer", "Its time", "Lead"], rows)
    return [
        on_worst("recommend against a plain loop", 200, loop_leads),
        on_worst("partners against a self-join", 5, join_leads),
    ]


def purchases(path: Path) -> pl.DataFrame:
    """Online Retail's sales, as the distinct pairs of `basket` and `item`."""
    return (
        pl.read_csv(path, infer_schema=False)
        .filter(pl.col("Quantity").cast(pl.Int64) > 0)
        .select(basket="InvoiceNo", item="StockCode")
        .unique(maintain_order=True)
    )


def partners_by_self_join(lines: pl.DataFrame, by: str) -> pl.DataFrame:
    """The columns item, rank, partner and count. The join runs on whole-number codes."""
    names = pl.Enum(lines["item"].unique().sort())
    coded = lines.select(pl.col("basket").rank("dense"), pl.col("item").cast(names)).lazy()
    n = float(lines["basket"].n_unique())
    both, left, right = (pl.col(name).cast(pl.Float64) for name in ("count", "left", "right"))

    def term(seen: pl.Expr, row: pl.Expr, column: pl.Expr) -> pl.Expr:
        return (seen * ((seen * n - row * column) / (row * column)).log1p()).fill_nan(0)

    g = (term(both, left, right) + term(n - left - right + both, n - left, n - right)) + (
        term(left - both, left, n - right) + term(right - both, n - left, right)
    )
    score = both if by == "count" else g * (both * n - left * right).sign()
    singles = coded.group_by("item").len("left")
    best_partners = pl.col("partner", "count").top_k_by(
        [score, both, "partner"], TOP, reverse=[False, False, True]
    )
    return (
        coded.join(coded.rename({"item": "partner"}), on="basket")
        .filter(pl.col("item") != pl.col("partner"))
        .group_by("item", "partner")
        .agg(count=pl.len().cast(pl.Int64))
        .join(singles, on="item")
        .join(singles.rename({"item": "partner", "left": "right"}), on="partner")
        .group_by("item")
        .agg(best_partners)
        .explode("partner", "count")
        .select(
            "item", pl.int_range(1, pl.len() + 1).over("item").alias("rank"), "partner", "count"
        )
        .sort("item", "rank")
        .cast({"item": pl.String, "partner": pl.String})
        .collect(engine="streaming")
    )


def _time_partners(lines: pl.DataFrame, by: str) -> tuple[float, float]:
    options = {"basket": "basket", "item": "item", "by": by, "top": TOP, "min_count": 1}
    ours = best(partial(bk.partners, lines, **options))
    theirs = best(partial(partners_by_self_join, lines, by), warm=False)
    if not ours.result.select(theirs.result.columns).equals(theirs.result):
        raise BenchError(f"partners by {by} differs from the self-join")
    return ours.seconds, theirs.seconds


def _time_recommend(size: int) -> tuple[float, float]:
    """Ours starts from lists and builds its index. The loop's time is scaled up from a sample."""
    path = data.plain("T10I4D100K.dat")
    baskets = data.baskets_of(path)[:size]
    rules = bk.rules(path, min_count=100, top=size)
    if (len(baskets), len(rules)) != (size, size):
        raise BenchError(f"{path.name} gave {len(baskets):,} baskets and {len(rules):,} rules")
    ours = best(lambda: replace(rules).recommend(baskets, top=TOP))
    listed = [(frozenset(rule.antecedent), rule.consequent, rule.confidence) for rule in rules]
    loop = once(lambda: [_plain_loop(listed, set(basket)) for basket in baskets[:SAMPLE]])
    expected = [(at, item) for at, items in enumerate(loop.result, 1) for item in items]
    if ours.result.filter(pl.col("basket") <= SAMPLE).select("basket", "item").rows() != expected:
        raise BenchError("recommend differs from the plain loop")
    return ours.seconds, loop.seconds * size / SAMPLE


def _plain_loop(rules: list, basket: set[str]) -> list[str]:
    proposals: dict[str, tuple[float, int]] = {}
    for position, (antecedent, consequent, confidence) in enumerate(rules):
        if antecedent <= basket:
            for item in consequent:
                if item not in basket and (-confidence, position) < proposals.get(item, (1, 0)):
                    proposals[item] = -confidence, position
    return sorted(proposals, key=lambda item: (proposals[item], item))[:TOP]
