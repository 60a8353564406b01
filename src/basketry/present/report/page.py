"""From findings to the text of the page."""

import base64
import hashlib
import re
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl

from basketry import __version__
from basketry.engine.arrays import Ints
from basketry.engine.measure import basket_totals, measure
from basketry.engine.query import Run
from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.model.result import matched
from basketry.model.rules import Rules
from basketry.present.charts import basket_charts
from basketry.present.charts.bars import itemset_chart
from basketry.present.charts.network import network_chart
from basketry.present.charts.scatter import scatter_chart
from basketry.present.charts.style import Chart, item_names, members, set_names
from basketry.present.distortions import basket_sizes, size_at
from basketry.present.report.wording import Subject, choices_made, fees, reading_notes, reproduction
from basketry.present.terminal import counted, money
from basketry.support.spelling import as_flags, as_keywords, flag, printable
from basketry.writing.cells import guarded, list_cells

_OPTION = re.compile(r"`(\w+)`")


def render(subject: Subject) -> str:
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup, escape

    def spelled(option: re.Match[str]) -> str:
        return f"<code>{flag(option[1]) if is_command else option[1]}</code>"

    baskets, findings, currency = subject.baskets, subject.findings, subject.choices.currency or ""
    is_command, recipe = reproduction(subject)
    charts: dict[str, Chart] = basket_charts(baskets, currency) if baskets else {}
    lists = {}
    for part in "bundles", "losses":
        if itemsets := getattr(findings, part):
            itemsets, largest = _measured(itemsets, baskets, losses=part == "losses")
            lists[part] = _bundle_rows(itemsets, largest)
            if part == "bundles":
                charts[part] = itemset_chart(itemsets, currency)
    if findings.rules:
        charts |= {"scatter": scatter_chart(findings.rules)}
        charts |= {"network": network_chart(findings.rules)}
    rules = _rule_data(findings.rules, subject) if findings.rules else None
    scripts = [_text("plotly", "package_data/plotly.min.js"), _text(__package__, "page.js")]

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "money": lambda value: money(value, currency),
        "counted": counted,
        "percent": _percent,
        "printable": printable,
        "options": as_flags if is_command else as_keywords,
        "spelled": lambda text: Markup(_OPTION.sub(spelled, escape(text))),
    }
    return environment.from_string(_text(__package__, "page.html")).render(
        subject=subject,
        findings=findings,
        glance=_glance(subject),
        fees=fees(subject),
        reading_notes=list(reading_notes(subject)),
        bundles=lists.get("bundles"),
        losses=lists.get("losses"),
        together=_together_rows(findings.together, baskets) if findings.together else None,
        first_rule=_first_rule(findings.rules) if findings.rules else None,
        choices=list(choices_made(subject)),
        recipe=recipe,
        charts=charts,
        data={"charts": {name: own.figure() for name, own in charts.items()}, "rules": rules},
        style=_text(__package__, "page.css"),
        scripts=scripts,
        script_hashes=" ".join(map(_hash, scripts)),
        version=__version__,
    )


def _text(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")


def _hash(script: str) -> str:
    """What lets this script, and no other, run under the page's security policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _percent(ratio: float) -> str:
    return f"{100 * ratio:.2g}%" if abs(ratio) < 0.0995 else f"{ratio:,.0%}"


def _glance(subject: Subject) -> dict[str, Any]:
    baskets, context = subject.baskets, subject.context
    glance: dict[str, Any] = {"baskets": context.n_baskets}
    if context.has_values:
        glance["total"] = context.amounts(np.array([context.total])).item()
    if baskets:
        glance |= {"items": len(context.catalog), "size": size_at(basket_sizes(baskets), 0.5)}
    if baskets and context.has_values:
        parents = context.catalog.parents
        bought = sum(int(basket_totals(rows, parents).sum()) for rows in baskets.rows.chunks())
        glance["mean"] = float(context.amount(bought)) / len(baskets)
        glance["returns"] = context.amounts(np.array([context.total - bought])).item()
    return glance


def _measured(
    itemsets: Itemsets, baskets: Baskets | None, *, losses: bool
) -> tuple[Itemsets, list[float] | None]:
    """The itemsets with their items' and baskets' values, and each one's largest basket."""
    if baskets is None:
        return itemsets, None
    context, catalog = baskets.context, itemsets.origin.context.catalog
    measures = measure(
        baskets.rows,
        matched(itemsets.found.sets, catalog, context.catalog),
        Run(threads=1),
        item_values=True,
        basket_value=True,
        largest=True,
        losses=losses,
        parents=context.catalog.parents,
    )
    assert measures.largest is not None
    values = measures.item_values, measures.basket_values
    detailed = Itemsets(itemsets.found, itemsets.origin, None, None, *values)
    return detailed, context.amounts(measures.largest).tolist()


def _bundle_rows(itemsets: Itemsets, largest: list[float] | None) -> list[dict[str, Any]]:
    rows = itemsets._figures().to_dicts()
    names = set_names(itemsets.origin.context, itemsets.found.sets)
    for at, row in enumerate(rows):
        values = row.get("item_values", [None] * row["size"])
        row["parts"] = sorted(
            zip(names[at], values, strict=True), key=lambda own: -abs(own[1] or 0)
        )
        row["names"] = [name for name, _ in row["parts"]]
        row["largest"] = largest[at] / row["value"] if largest and row["value"] else None
        # A loss to which no basket adds can only come from returns.
        row["from_returns"] = bool(largest) and row["value"] < 0 and row["largest"] <= 0
    return rows


def _together_rows(itemsets: Itemsets, baskets: Baskets | None) -> list[dict[str, Any]]:
    rows, sets, context = (
        itemsets._figures().to_dicts(),
        itemsets.found.sets,
        itemsets.origin.context,
    )
    for row, names in zip(rows, set_names(context, sets), strict=True):
        row |= {"names": names, "lift": None}
    if baskets:
        supports = np.append(baskets.rows.item_counts / len(baskets), 0)
        known = matched(sets, context.catalog, baskets.context.catalog)
        for row, items in zip(rows, members(known), strict=True):
            if chance := supports[items].prod():
                row["lift"] = row["support"] / chance
    return rows


def _first_rule(rules: Rules) -> dict[str, Any]:
    first = rules.head(1)
    sides = {side: set_names(rules.origin.context, own)[0] for side, own in first._sets().items()}
    return first._figures().row(0, named=True) | sides


def _rule_data(rules: Rules, subject: Subject) -> dict[str, Any]:
    """What the page's script works from. Items are known by their ids."""
    found, context = rules.found, rules.origin.context
    items: Ints = np.union1d(found.antecedents.items, found.consequents.items)
    parents = context.catalog.parents
    if parents is None:
        parents = np.full(len(context.catalog), -1, np.int32)
    # An item that no rule names still gets the offers of its category.
    items = np.union1d(items, np.flatnonzero(np.isin(parents, items)))
    codes = context.catalog.items.gather(items).cast(pl.String)
    columns = {
        "left": members(found.antecedents),
        "right": members(found.consequents),
        "count": found.counts.tolist(),
        "leftCount": found.antecedent_counts.tolist(),
        "rightCount": found.consequent_counts.tolist(),
    }
    header, *lines = _csv(rules).split("\n")[:-1]
    details = items.tolist(), item_names(context, items), codes, parents[items].tolist()
    return {
        "items": [
            {"id": item, "name": name, "code": code, "parent": parent}
            for item, name, code, parent in zip(*details, strict=True)
        ],
        "columns": columns | {"line": lines},
        "header": header,
        "baskets": context.n_baskets,
        "firstDoubtful": len(rules) - subject.findings.n_doubtful,
        "maxOverlap": subject.choices.max_overlap.as_integer_ratio(),
        "maxPerItem": subject.choices.max_per_item,
    }


def _csv(rules: Rules) -> str:
    """The cells of a file of rules, in which no name starts a formula or breaks a line."""
    table = rules.to_polars()
    cells = (guarded(list_cells(own)).alias(own.name) for own in table if own.dtype == pl.List)
    return table.with_columns(cells).write_csv()
