"""What every chart shares: its form, its colours, and the escaping of names."""

import html
import textwrap
from dataclasses import dataclass
from typing import Any

from basketry.engine.arrays import Sets
from basketry.model.catalog import Context
from basketry.support.spelling import printable

INK, GRID = "#1f2a30", "#e6eaec"
MAIN, LOSS = "#17707a", "#b5432e"
# One shade for each item of a bundle, from its largest part.
PARTS = ("#17707a", "#4aa3a8", "#8fcbc9", "#c3e2de")
GROUPS = ("#17707a", "#d98324", "#6a5acd", "#b5432e", "#4f8f3a", "#c2569b", "#3b78c4", "#8a6d3b")

_FONTS = "-apple-system, 'Segoe UI', Roboto, Arial, sans-serif"

BASE_LAYOUT = {
    "template": {},
    "font": {"family": _FONTS, "size": 12, "color": INK},
    "margin": {"l": 4, "r": 4, "t": 4, "b": 4},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "showlegend": False,
    "barmode": "relative",
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": "white", "align": "left", "font": {"color": INK}},
}
AXIS = {"automargin": True, "fixedrange": True, "gridcolor": GRID, "zeroline": False}
HIDDEN_AXIS = {"visible": False, "fixedrange": True}


@dataclass(frozen=True)
class Chart:
    """Traces and axes in Plotly's schema. They are plain data, so a page needs no figure object."""

    title: str
    traces: list[dict[str, Any]]
    xaxis: dict[str, Any]
    yaxis: dict[str, Any]
    height: int

    def figure(self) -> dict[str, Any]:
        axes = {"xaxis": self.xaxis, "yaxis": self.yaxis, "height": self.height}
        return {"data": self.traces, "layout": BASE_LAYOUT | axes}


def plain(text: str, width: int = 44, lines: int | None = None) -> str:
    """Wrapped text that Plotly shows as it is, though it reads tags, and TeX between dollars."""
    slight = all(len(word) <= width + 3 for word in text.split())
    wrapped = textwrap.wrap(text, width, break_long_words=not slight)
    if lines is not None and len(wrapped) > lines:
        wrapped[lines - 1 :] = [" ".join(wrapped[lines - 1 :])[: width - 1].rstrip() + "…"]
    return "<br>".join(html.escape(line, quote=False).replace("$", "&#36;") for line in wrapped)


def item_names(context: Context, ids: Any) -> list[str]:
    return [printable(name) for name in context.catalog.display_names.gather(ids)]


def members(sets: Sets, entries: list[Any] | None = None) -> list[list[Any]]:
    """Each set's ids, or its stretch of `entries` that run beside the ids."""
    flat, bounds = sets.items.tolist() if entries is None else entries, sets.offsets.tolist()
    return [flat[bounds[at] : bounds[at + 1]] for at in range(len(sets))]


def set_names(context: Context, sets: Sets) -> list[list[str]]:
    return members(sets, item_names(context, sets.items))
