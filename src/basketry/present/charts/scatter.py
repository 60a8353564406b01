"""Rules as points: how many baskets follow each, how reliably, and how far beyond chance."""

from typing import Any

import numpy as np

from basketry.model.rules import Rules
from basketry.present.charts.style import AXIS, Chart, plain, set_names
from basketry.present.terminal import counted

HEIGHT = 480
_LIFT_COLOURS = [[0, "#f0b660"], [0.5, "#3f9a9c"], [1, "#16305c"]]


def scatter_chart(rules: Rules, of: int = 0) -> Chart:
    """Point i is rule i. The rules may be the first `of` more."""
    context, found = rules.origin.context, rules.found
    # A rule that was measured on other baskets may be in none.
    confidences, lifts = (np.nan_to_num(rules.column(name)) for name in ("confidence", "lift"))
    sides = (set_names(context, side) for side in (found.antecedents, found.consequents))
    hovers = [
        f"{plain(' + '.join(left))}<br>→ <b>{plain(' + '.join(right))}</b><br>"
        f"{confidence:.0%}, {lift:,.1f} times the usual, {counted(count, 'basket')}"
        for left, right, confidence, lift, count in zip(
            *sides, confidences, lifts, found.counts.tolist(), strict=True
        )
    ]
    # A few huge lifts would leave every other point one colour.
    highest = float(np.quantile(lifts, 0.95)) if len(rules) else 1
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": found.counts.tolist(),
        "y": confidences.round(4).tolist(),
        "hovertext": hovers,
        "hoverinfo": "text",
        "marker": {
            "size": 8,
            "opacity": 0.85,
            "color": lifts.round(2).tolist(),
            "colorscale": _LIFT_COLOURS,
            "cmin": 1,
            "cmax": max(highest, 1.5),
            "showscale": True,
            "colorbar": {"title": {"text": "Lift"}, "thickness": 10, "outlinewidth": 0, "xpad": 4},
        },
        "unselected": {"marker": {"color": "#c9d0d4", "opacity": 0.25, "size": 5}},
    }
    xaxis = AXIS | {"title": {"text": "Baskets that follow the rule"}}
    yaxis = AXIS | {"title": {"text": "Confidence"}, "tickformat": ".0%", "rangemode": "tozero"}
    title = f"The first {len(rules):,} of {of:,} rules" if of > len(rules) else "Every rule"
    return Chart(title, [points], xaxis | _ticks(found.counts), yaxis, HEIGHT)


def _ticks(counts: np.ndarray) -> dict[str, Any]:
    """Whole numbers in full. Plotly's own ticks on a log axis show 200 as a small 2."""
    if not len(counts) or counts.max() < 5 * counts.min():
        return {"type": "linear", "range": [0, 1.1 * max(counts.max(initial=0), 5)]}
    ticks = [digit * 10**power for power in range(10) for digit in (1, 2, 5)]
    return {"type": "log", "tickvals": ticks, "ticktext": [f"{tick:,}" for tick in ticks]}
