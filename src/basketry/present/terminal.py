"""Results as people read them, in a terminal, a repr or a notebook."""

import html
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from basketry.engine.arrays import Ints, Rows
from basketry.model.baskets import Baskets
from basketry.model.result import Result
from basketry.model.table import name_lists
from basketry.reading.phrases import counted
from basketry.support.spelling import printable, wrapped

REPR_ROWS = 10
REPR_WIDTH = 100
_NARROWEST, _NARROWEST_SCREEN, _GAP = 11, 40, 2
_SAMPLE, _UNUSUAL, _MOST_DIGITS = 10_000, 0.05, 18
# These follow from the others.
_SPARE_COLUMNS = ("size", "support", "share", "antecedent_count", "consequent_count")
_PERCENTAGES = {"support", "share", "confidence", "antecedent_support", "consequent_support"}
_PERCENTAGES |= {"other_support", "hit_rate", "coverage"}
_AMOUNTS = {"value", "item_values", "basket_value", "expected_value", "opportunity"}


@dataclass(frozen=True)
class View:
    """A table of texts. The columns in `names` are aligned left, and the figures right."""

    title: str
    columns: dict[str, list[str]]
    names: frozenset[str] = frozenset()
    footer: str = ""

    def text(self, width: int = REPR_WIDTH) -> str:
        """Aligned plain text. Names wrap to fit the width, and figures are never cut. Where
        that is too wide, the spare columns go, or else each row becomes a block of lines."""
        from rich import box
        from rich.cells import cell_len
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        widths = {name: max(map(cell_len, [name, *own])) for name, own in self.columns.items()}
        needs = {
            name: _GAP + (min(widest, max(len(name), _NARROWEST)) if name in self.names else widest)
            for name, widest in widths.items()
        }
        lack = sum(needs.values()) - _GAP - width
        spare = [name for name in _SPARE_COLUMNS if name in needs]
        if 0 < lack <= sum(needs[name] for name in spare):
            columns = {name: own for name, own in self.columns.items() if name not in spare}
            footer = f"There is no room for {', '.join(spare)}. {self.footer}".strip()
            return replace(self, columns=columns, footer=footer).text(width)
        rows = list(zip(*self.columns.values(), strict=True))
        if lack > 0:
            table = Table.grid(padding=(0, _GAP, 0, 0))
            table.add_column(no_wrap=True)
            table.add_column(overflow="fold")
            for row in rows:
                table.add_row()
                for pair in zip(self.columns, row, strict=True):
                    table.add_row(*map(Text, pair))
        else:
            table = Table(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
            )
            # Rows of several lines need a blank one between them.
            table.leading = int(sum(widths.values()) + _GAP * (len(widths) - 1) > width)
            for name in self.columns:
                wraps = name in self.names
                justify: Any = "left" if wraps else "right"
                table.add_column(Text(name), justify=justify, overflow="fold", no_wrap=not wraps)
            for row in rows:
                table.add_row(*map(Text, row))
        console = Console(
            width=max(width, _NARROWEST_SCREEN), color_system=None, force_jupyter=False
        )
        with console.capture() as captured:
            console.print(table)
        body = "\n".join(map(str.rstrip, captured.get().splitlines()))
        return "\n".join(filter(None, [self.title, body, wrapped(self.footer, console.width)]))

    def html(self) -> str:
        def row(tag: str, cells: Any) -> str:
            sides = ("left" if name in self.names else "right" for name in self.columns)
            return "<tr>{}</tr>".format(
                "".join(
                    f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
                    for side, cell in zip(sides, cells, strict=True)
                )
            )

        body = "".join(row("td", cells) for cells in zip(*self.columns.values(), strict=True))
        # The classes keep a notebook from typesetting what stands between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(self.title)}</p>'
            f"<table><thead>{row('th', self.columns)}</thead><tbody>{body}</tbody></table>"
            f"<p>{html.escape(self.footer)}</p></div>"
        )


def frame_view(
    frame: pl.DataFrame, title: str = "", *, rows: int | None = None, of: int | None = None
) -> View:
    """The first `rows` of a frame, which may itself be the start of a table `of` more rows."""
    shown, total = frame if rows is None else frame.head(rows), of or len(frame)
    if "antecedent_labels" in shown and "label" in shown:
        # Next items: the rule behind each needs no second spelling.
        shown = shown.with_columns(antecedent="antecedent_labels")
        shown = shown.drop(
            "antecedent_labels", "consequent", "consequent_labels", "support", strict=False
        )
    elif "items" in shown and "labels" in shown:
        shown = shown.with_columns(items="labels").drop("labels")
    return View(
        title,
        {printable(column.name): _texts(column) for column in shown},
        frozenset(printable(column.name) for column in shown if not column.dtype.is_numeric()),
        f"Showing the first {len(shown):,} of {total:,} rows." if len(shown) < total else "",
    )


def result_view(result: Result) -> View:
    return head_view(result.head(REPR_ROWS), len(result))


def head_view(head: Result, n_rows: int) -> View:
    """The first rows of a result that has `n_rows`."""
    origin = head.origin
    names = origin.context.catalog.display_names
    sets = {name: name_lists(own, names) for name, own in head._sets().items()}
    # A table of rules has this column for `load`, and not for reading.
    figures = head._figures().drop("consequent_values", strict=False)
    frame = pl.DataFrame(sets | figures.to_dict())
    noun = _NOUNS.get(origin.verb, "itemset") if "items" in sets else "rule"
    noun = f"closed {noun}" if origin.options.get("closed") else noun
    title = f"{counted(n_rows, noun)} from {counted(origin.context.n_baskets, 'basket')}"
    return frame_view(frame, title, of=n_rows)


def baskets_view(baskets: Baskets) -> View:
    items = baskets.items().drop(() if baskets.context.has_values else ("value", "share"))
    return frame_view(top_items(items, "count"), describe(baskets), rows=REPR_ROWS)


def top_items(items: pl.DataFrame, by: str) -> pl.DataFrame:
    """The table of `Baskets.items`, best first, with each label beside its code."""
    names = [name for name in ("item", "label") if name in items]
    ranked = items.sort(by, descending=True, maintain_order=True)
    return ranked.select(pl.col(names).cast(pl.String), pl.exclude(names))


def describe(baskets: Baskets) -> str:
    """One paragraph on what was read."""
    context = baskets.context
    sizes = f"{counted(len(baskets), 'basket')} and {counted(len(context.catalog), 'item')}"
    worth = f", worth {amount(baskets, context.total)} in all" if context.has_values else ""
    return printable(" ".join([f"Read {sizes}{worth}.", *baskets.notes]))


def amount(baskets: Baskets, units: int) -> str:
    """A value in the data's usual decimals, and in one more where that is not 0."""
    context = baskets.context
    if context.decimals <= 0:
        return f"{context.amount(units):,f}"
    # Money is not written with one decimal.
    places = 2 if context.decimals <= 2 else max(2, _usual_decimals(baskets))
    return f"{context.amount(units):,.{places + 1}f}".removesuffix("0")


def _usual_decimals(baskets: Baskets) -> int:
    """The fewest decimals that spell nearly all values. Sums of floats leave a few with many."""
    decimals = baskets.context.decimals
    steps = 10 ** np.arange(1, min(decimals, _MOST_DIGITS) + 1)

    def longer(rows: Rows) -> Ints:
        values = np.empty(0, np.int64) if rows.values is None else rows.values
        sample = values[:: 1 + len(values) // _SAMPLE]
        return np.append((sample[:, None] % steps != 0).sum(axis=0), len(sample))

    *n_longer, n_values = baskets.rows.total(longer)
    return decimals - sum(int(own <= _UNUSUAL * n_values) for own in n_longer)


def money(value: float) -> str:
    """A value rounded for reading."""
    size = abs(value)
    digits = f"{size:,.0f}" if size >= 100 or isinstance(value, int) else _text("", size)
    return "\N{MINUS SIGN}" * (value < 0) + digits


def percentage(ratio: float) -> str:
    return f"{100 * ratio:.2g}%" if 0 < abs(ratio) < 0.001 else f"{ratio:,.2%}"


def _texts(column: pl.Series) -> list[str]:
    return [_text(column.name, cell) for cell in column.to_list()]


def _text(name: str, cell: Any) -> str:
    if isinstance(cell, list):
        return (" + " if name in _AMOUNTS else ", ").join(_text(name, own) for own in cell)
    if name in (
        "item",
        "items",
        "partner",
        "substitute",
        "basket",
        "group",
        "antecedent",
        "consequent",
    ) or not isinstance(cell, int | float):
        return "" if cell is None else printable(str(cell))
    if isinstance(cell, int):
        return f"{cell:,}"
    if name in _PERCENTAGES:
        return percentage(cell)
    return f"{cell:.2g}" if 0 < abs(cell) < 0.095 else f"{cell:,.2f}"


_NOUNS = {
    "closed": "closed itemset",
    "frequent": "frequent itemset",
    "maximal": "maximal itemset",
    "generators": "generator",
    "share": "share-frequent itemset",
}
