"""The rules as the reader downloads them."""

import polars as pl

from basketry.model.rules import Rules
from basketry.model.table import name_lists
from basketry.present.report.listing import Listing
from basketry.present.report.standing import IS_DOUBTFUL
from basketry.present.report.subject import Subject
from basketry.support.spelling import printable
from basketry.writing.cells import guarded


def rule_lines(subject: Subject, listing: Listing[Rules]) -> list[str]:
    """A CSV header, and a line for each rule. No name starts a formula or breaks a line."""
    found, catalog = listing.result.found, listing.result.origin.context.catalog

    def sides(names: pl.Series, *headings: str) -> list[pl.Series]:
        cells = (
            name_lists(side, names).list.join(" + ") for side in listing.result._sets().values()
        )
        return [
            guarded(pl.Series(map(printable, own), dtype=pl.String)).alias(heading)
            for heading, own in zip(headings, cells, strict=True)
        ]

    with_first = pl.lit(pl.Series(found.antecedent_counts))
    figures = {
        "Baskets with the first": with_first,
        "Baskets with both": pl.col("count"),
        "Confidence %": (100 * pl.col("count") / with_first).round(2).fill_nan(None),
        "By chance %": (100 * pl.col("expected_count") / with_first).round(2).fill_nan(None),
        "Times chance": pl.col("affinity").round(2),
        **({"Customers": pl.col("customers")} if "customers" in listing.standing else {}),
        "Note": pl.when(IS_DOUBTFUL).then(pl.lit("could be chance")),
    }
    codes = catalog.items.cast(pl.String)
    table = listing.standing.select(
        *sides(subject.names(catalog), "If the basket holds", "It also holds"),
        *(figure.alias(heading) for heading, figure in figures.items()),
        *(
            ()
            if catalog.labels is None
            else sides(codes, "Codes of the first", "Codes of the second")
        ),
    )
    return table.write_csv().split("\n")[:-1]
