"""Charts, and `.plot()`, which stacks them in one Plotly figure."""

from typing import TYPE_CHECKING

from basketry.errors import optional
from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.model.rules import Rules
from basketry.present.charts.bars import basket_size_chart, item_chart, itemset_chart
from basketry.present.charts.network import network_chart
from basketry.present.charts.scatter import scatter_chart
from basketry.present.charts.style import BASE_LAYOUT, Chart

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# A browser draws more points than this slowly.
_MOST_POINTS = 5000
_GAP_PIXELS = 110


def plot(shown: Baskets | Itemsets | Rules) -> Figure:
    """A Plotly figure of `Baskets`, `Itemsets` or `Rules`."""
    subplots = optional("plotly.subplots", extra="report")
    charts = _charts(shown)
    heights = [chart.height for chart in charts]
    height = sum(heights) + _GAP_PIXELS * len(charts)
    figure = subplots.make_subplots(
        rows=len(charts),
        row_heights=heights,
        vertical_spacing=_GAP_PIXELS / height,
        subplot_titles=[chart.title for chart in charts],
    )
    for row, chart in enumerate(charts, 1):
        figure.add_traces(chart.traces, rows=row, cols=1)
        figure.update_xaxes(chart.xaxis, row=row)
        figure.update_yaxes(chart.yaxis, row=row)
        low, high = figure.get_subplot(row, 1).yaxis.domain
        figure.update_traces(
            {"marker": {"colorbar": {"y": (low + high) / 2, "len": high - low}}},
            lambda trace: bool(trace.marker.showscale),
            row=row,
        )
    return figure.update_layout(BASE_LAYOUT, height=height, margin={"t": 50})


def _charts(shown: Baskets | Itemsets | Rules) -> list[Chart]:
    if isinstance(shown, Baskets):
        measures = ("count", "value") if shown.context.has_values else ("count",)
        return [*(item_chart(shown, by) for by in measures), basket_size_chart(shown)]
    if isinstance(shown, Itemsets):
        return [itemset_chart(shown)]
    first, names = shown.head(_MOST_POINTS), shown.origin.context.catalog.display_names
    by = "affinity" if "affinity" in shown.measures else "lift"
    dots = scatter_chart(first, names, first.column(by), by.capitalize(), of=len(shown))
    return [dots, network_chart(shown)]
