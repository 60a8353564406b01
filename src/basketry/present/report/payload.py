"""What the page's script works from. It holds totals of items, and nothing of a single basket."""

import base64
import gzip
import json
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl

from basketry.engine.arrays import Ints, Sets
from basketry.engine.measure import measure
from basketry.engine.query import Run
from basketry.model.baskets import Baskets
from basketry.model.catalog import Catalog
from basketry.model.rules import Rules
from basketry.present.charts.style import Chart, members
from basketry.present.report.listing import Listing
from basketry.present.report.offers import RECURRING, sources_of
from basketry.present.report.spreadsheet import rule_lines
from basketry.present.report.standing import IS_DOUBTFUL
from basketry.present.report.subject import Subject

Columns = dict[str, list[Any]]


def packed(subject: Subject, charts: dict[str, Chart], named: Collection[str]) -> str:
    """Gzipped JSON in base64, which no name can break out of. `named` are the codes that the
    page's text links to."""
    findings, directory = subject.findings, _Directory(subject, named)
    header, *lines = rule_lines(subject, findings.rules) if findings.rules else [""]
    pairs = [own for own in (findings.partners, findings.category_partners) if own is not None]
    data = {
        "charts": {name: chart.figure() for name, chart in charts.items()},
        "nBaskets": subject.context.n_baskets,
        "words": {
            "value": subject.value_name,
            "prefix": subject.currency_prefix,
            "alwaysCents": subject.is_unsigned_money,
        },
        "variety": {
            "maxOverlap": subject.choices.max_overlap.as_integer_ratio(),
            "maxPerItem": subject.choices.max_per_item,
        },
        "items": _columns(directory.items),
        "header": header,
        "rules": directory.rules(findings.rules) | {"line": lines} if findings.rules else {},
        "partners": _columns(pl.concat(map(directory.partners, pairs))) if pairs else None,
        "substitutes": directory.substitutes(findings.substitutes),
        "recommender": directory.recommender(findings.recommender),
    }
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), 5, mtime=0)).decode()


class _Directory:
    """The items that have a page. The script knows each by its position among them."""

    def __init__(self, subject: Subject, named: Collection[str]) -> None:
        self._subject, self._named = subject, pl.Series(list(named), dtype=pl.String)
        items = pl.concat(self._sources(), how="diagonal_relaxed")
        self.items = items.unique("code", keep="first", maintain_order=True)
        self.items = self.items.with_columns(parent=self._positions_of(self.items["parent"]))

    def rules(self, listing: Listing[Rules]) -> Columns:
        found, positions = listing.result.found, self._positions(listing.result)
        figures = listing.standing.select(
            pl.col("^(count|customers|affinity)$"),
            expected=pl.col("expected_count").round(3),
            isDoubtful=IS_DOUBTFUL,
            leftCount=found.antecedent_counts,
        )
        sides = {"left": found.antecedents, "right": found.consequents}
        return _columns(figures) | {
            name: members(side, positions[side.items].tolist()) for name, side in sides.items()
        }

    def partners(self, listing: Listing[Rules]) -> pl.DataFrame:
        found, positions = listing.result.found, self._positions(listing.result)
        return listing.standing.select(
            "count",
            pl.col("^(affinity|opportunity)$").round(2),
            isDoubtful=IS_DOUBTFUL,
            item=positions[found.antecedents.items],
            partner=positions[found.consequents.items],
        )

    def substitutes(self, table: pl.DataFrame | None) -> Columns | None:
        if table is None:
            return None
        figures = table.select(
            "count",
            *(self._positions_of(table[side]) for side in ("item", "substitute")),
            customers="shared_customers",
            expected=pl.col("expected_count").round(1),
        )
        return _columns(figures)

    def recommender(self, rules: Rules | None) -> Columns | None:
        if rules is None:
            return None
        positions = np.append(self._positions(rules), -1)
        return {
            "item": positions[sources_of(rules)].tolist(),
            "offer": positions[rules.found.consequents.items].tolist(),
            "count": rules.found.counts.tolist(),
            "weight": rules.column("weight").astype(np.int64).tolist(),
        }

    def _positions(self, rules: Rules) -> Ints:
        """Each id's position, or -1."""
        return self._positions_of(rules.origin.context.catalog.items).to_numpy()

    def _positions_of(self, codes: pl.Series) -> pl.Series:
        known, positions = self.items["code"], np.arange(len(self.items))
        return codes.cast(pl.String).replace_strict(
            known, positions, default=-1, return_dtype=pl.Int64
        )

    def _sources(self) -> Iterator[pl.DataFrame]:
        """The baskets' items, and then those of the user's own results, which may be others."""
        subject = self._subject
        if subject.baskets is not None:
            yield self._with_totals(subject.baskets)
        for part, result in subject.own.items():
            catalog = result.origin.context.catalog
            is_used = np.zeros(len(catalog), np.bool_)
            for sets in getattr(subject.findings, part).result._sets().values():
                is_used[sets.items] = True
            # An item that no rule names still gets the offers of its category.
            yield self._listed(catalog, catalog.with_members(is_used))[1]

    def _with_totals(self, baskets: Baskets) -> pl.DataFrame:
        context, findings = baskets.context, self._subject.findings
        catalog, has_values = context.catalog, context.has_values
        is_named = catalog.items.cast(pl.String).is_in(self._named.implode()).to_numpy()
        least = min(RECURRING, findings.min_count or RECURRING)
        ids, items = self._listed(catalog, is_named | (baskets.rows.item_counts >= least))
        measures = measure(
            baskets.rows,
            Sets(np.arange(len(ids) + 1), ids.astype(np.int32)),
            Run(self._subject.choices.threads),
            values=has_values,
            basket_value=has_values,
            customers=context.has_customers,
            parents=catalog.parents,
        )
        amounts = {"value": measures.values, "basketValue": measures.basket_values}
        return items.with_columns(
            **{
                name: context.amounts(own).round(2)
                for name, own in amounts.items()
                if own is not None
            },
            **({} if measures.customers is None else {"customers": measures.customers}),
            count=measures.counts,
            isLeftOut=np.isin(ids, findings.left_out),
        )

    def _listed(self, catalog: Catalog, is_wanted: np.ndarray) -> tuple[Ints, pl.DataFrame]:
        """The ids of the wanted items and of their categories, and what each is called."""
        above = catalog.ancestors[is_wanted].ravel()
        ids = np.union1d(np.flatnonzero(is_wanted), above[above >= 0])
        codes = catalog.items.cast(pl.String)
        parents = np.full(len(catalog), -1) if catalog.parents is None else catalog.parents
        columns = {
            "code": codes.gather(ids),
            "name": self._subject.names(catalog).gather(ids),
            "parent": codes.gather(pl.Series(parents[ids]).replace(-1, None)),
            "isCategory": catalog.is_category[ids],
        }
        return ids, pl.DataFrame(columns)


def _columns(frame: pl.DataFrame) -> Columns:
    return frame.cast({pl.Boolean: pl.UInt8}).to_dict(as_series=False)
