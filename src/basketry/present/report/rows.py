"""What the templates show, as plain rows. An item in them is a `Named`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints, Sets
from basketry.engine.measure import basket_totals, item_totals, measure
from basketry.engine.query import Run
from basketry.model.catalog import Catalog
from basketry.model.itemsets import Itemsets
from basketry.model.result import matched, sets_of
from basketry.model.rules import Rules
from basketry.present.charts.style import members
from basketry.present.distortions import basket_sizes, size_at
from basketry.present.report.listing import Listing, varied
from basketry.present.report.rules import ids_of
from basketry.present.report.slices import rows_of
from basketry.present.report.standing import IS_DOUBTFUL
from basketry.present.report.subject import Subject

Row = dict[str, Any]

_TOP_ITEMS, _MONTHS = 8, 12


class Named(NamedTuple):
    code: str
    name: str


class Rows:
    """`codes` gathers every item that was named, since each needs a page of its own."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._context = subject, subject.context
        self.codes: set[str] = set()

    def named(self, ids: Ids | Ints | list[int], catalog: Catalog | None = None) -> list[Named]:
        catalog = catalog or self._context.catalog
        codes = catalog.items.gather(ids).cast(pl.String).to_list()
        self.codes.update(codes)
        return list(map(Named, codes, self._subject.names(catalog).gather(ids), strict=True))

    def glance(self) -> Row:
        """The totals. A figure that the data lacks is absent."""
        baskets, context = self._subject.baskets, self._context
        glance: Row = {"baskets": context.n_baskets}
        if context.has_values:
            glance["total"] = float(context.amount(context.total))
        if not baskets:
            return glance
        rows = rows_of(baskets)
        glance["products"] = int((~context.catalog.is_category).sum())
        glance["size"] = size_at(basket_sizes(baskets), 0.5)
        if baskets.n_customers:
            glance["customers"] = baskets.n_customers
        if rows.customers is not None:
            glance["has_unknown_buyers"] = rows.customers.max() >= (baskets.n_customers or 0)
        if context.has_values:
            bought = int(basket_totals(rows, context.catalog.parents).sum())
            glance["mean"] = float(context.amount(bought)) / len(baskets)
            glance["returns"] = float(context.amount(context.total - bought))
        return glance

    def top_items(self, by: str) -> list[Row]:
        """The best goods `by` count or value: no category, and nothing that was left out."""
        if not self._subject.baskets:
            return []
        rows = self._subject.baskets.rows
        figures = rows.item_counts if by == "count" else self._context.amounts(item_totals(rows))
        figures = np.where(self._context.catalog.is_category, 0, figures)
        figures[list(self._subject.findings.left_out)] = 0
        best = np.argsort(-figures, kind="stable")[:_TOP_ITEMS]
        best = best[figures[best] > 0]
        pairs = zip(self.named(best), figures[best].tolist(), strict=True)
        return [{"item": item, "figure": figure} for item, figure in pairs]

    def fees(self) -> list[Row]:
        """The fees that were left out, with their net values, the largest first."""
        baskets, ids = self._subject.baskets, list(self._subject.findings.fees)
        if not (baskets and ids):
            return []
        values = self._context.amounts(item_totals(baskets.rows)[ids]).tolist()
        pairs = sorted(zip(self.named(ids), values, strict=True), key=lambda fee: -abs(fee[1]))
        return [{"item": item, "value": value} for item, value in pairs]

    def itemsets(self, itemsets: Itemsets | None) -> list[Row]:
        if itemsets is None:
            return []
        members = self._sets(itemsets.found.sets, itemsets.origin.context.catalog)
        return _zipped(itemsets._figures().to_dicts(), members=members)

    def bundles(self, listing: Listing[Itemsets] | None) -> list[Row]:
        if listing is None:
            return []
        pairs = zip(self.itemsets(listing.result), _standings(listing.standing), strict=True)
        return [own | standing for own, standing in pairs]

    def valued_bundles(self, listing: Listing[Itemsets] | None, *, losses: bool) -> list[Row]:
        """With each item's part, the whole baskets, and the part that one basket gave."""
        rows = self.bundles(listing)
        if listing and self._subject.baskets is not None:
            rows = _zipped(rows, **self._in_detail(listing.result, losses))
        for row in rows:
            parts = zip(row["members"], row.get("item_values") or [None] * row["size"], strict=True)
            row["parts"] = sorted(parts, key=lambda part: -abs(part[1] or 0))
            row["members"] = [item for item, _ in row["parts"]]
            largest = row.get("largest")
            row["largest"] = (
                largest / row["value"] if largest is not None and row["value"] else None
            )
            # A loss to which no basket adds can only come from returns.
            row["from_returns"] = row["value"] < 0 and largest is not None and largest >= 0
        return rows

    def rules(self, listing: Listing[Rules] | None, n: int | None = None) -> list[Row]:
        if listing is None:
            return []
        found, catalog = listing.result[:n].found, listing.result.origin.context.catalog
        return _zipped(
            _standings(listing.standing[:n]),
            left=self._sets(found.antecedents, catalog),
            right=self._sets(found.consequents, catalog),
            left_count=found.antecedent_counts.tolist(),
        )

    def substitutes(self) -> list[Row]:
        """The clearest pairs, each once."""
        table, catalog = self._subject.findings.substitutes, self._context.catalog
        if table is None:
            return []
        table = table.sort("score", descending=True, maintain_order=True)
        ids = np.column_stack([ids_of(table[side], catalog) for side in ("item", "substitute")])
        firsts = np.sort(np.unique(np.sort(ids), axis=0, return_index=True)[1])
        pairs = Sets.of(ids[firsts].tolist())
        kept = varied(pairs, self._subject.choices)
        return _zipped(
            table[firsts[kept]].to_dicts(), members=self._sets(pairs.take(kept), catalog)
        )

    def groups(self) -> list[Row]:
        """Each group's name, size and differences."""
        table, catalog = self._subject.findings.differences, self._context.catalog
        if table is None:
            return []
        # A few quarters or months read best in their own order.
        is_ordered = table["group"].dtype.is_numeric() or table["group"].dtype.is_temporal()
        if is_ordered and table["group"].n_unique() <= _MONTHS:
            table = table.sort("group", maintain_order=True)
        return [
            {
                "name": self._subject.group_name(own["group"][0]),
                "baskets": own["n_baskets"][0],
                "differences": _zipped(
                    own.to_dicts(), members=self._sets(sets_of(own["items"], catalog), catalog)
                ),
            }
            for own in table.partition_by("group", maintain_order=True)
        ]

    def _sets(self, sets: Sets, catalog: Catalog) -> list[list[Named]]:
        return members(sets, self.named(sets.items, catalog))

    def _in_detail(self, itemsets: Itemsets, losses: bool) -> dict[str, list[Any]]:
        assert self._subject.baskets is not None
        context, sets = self._context, itemsets.found.sets
        measures = measure(
            self._subject.baskets.rows,
            matched(sets, itemsets.origin.context.catalog, context.catalog),
            Run(threads=1),
            item_values=True,
            basket_value=True,
            largest=True,
            losses=losses,
            parents=context.catalog.parents,
        )
        by_item, by_basket, largest = (
            context.amounts(np.asarray(units)).tolist()
            for units in (measures.item_values, measures.basket_values, measures.largest)
        )
        return {
            "item_values": members(sets, by_item),
            "basket_value": by_basket,
            "largest": largest,
        }


def _standings(standing: pl.DataFrame) -> Iterator[Row]:
    return standing.with_columns(is_doubtful=IS_DOUBTFUL).iter_rows(named=True)


def _zipped(rows: Iterable[Row], **columns: list[Any]) -> list[Row]:
    """The rows with more columns."""
    cells = zip(rows, *columns.values(), strict=True)
    return [row | dict(zip(columns, more, strict=True)) for row, *more in cells]
