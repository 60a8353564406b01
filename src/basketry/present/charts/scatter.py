"""Rules as points: how many baskets follow each, how reliably, and how far beyond chance."""

from typing import Any

import numpy as np
import polars as pl

from basketry.association.arrays import Floats
from basketry.model.rules import Rules
from basketry.present.charts.style import AXIS, Chart, members, plain
from basketry.reading.phrases import counted
from basketry.support.spelling import printable

HEIGHT = 480
_COLOURS = [[0, "#f0b660"], [0.5, "#3f9a9c"], [1, "#16305c"]]
# More would collide on a phone.
_MOST_TICKS = 5


def scatter_chart(
    rules: Rules, names: pl.Series, strengths: Floats, scale: str | None, of: int = 0
) -> Chart:
    """Point i is rule i. Its colour is its strength, which is how many times chance its count
    is, and `scale` is the title of the colours' key. The rules may be the first `of` more."""
    found = rules.found
    # A rule that was measured on other baskets may be in none.
    confidences, strengths = np.nan_to_num(rules.column("confidence")), np.nan_to_num(strengths)
    sides = (
        members(side, list(map(printable, names.gather(side.items))))
        for side in (found.antecedents, found.consequents)
    )
    hovers = [
        f"{plain(' + '.join(left))}<br>→ <b>{plain(' + '.join(right))}</b><br>"
        f"{confidence:.0%}, {strength:,.1f} times chance, {counted(count, 'basket')}"
        for left, right, confidence, strength, count in zip(
            *sides, confidences, strengths, found.counts.tolist(), strict=True
        )
    ]
    # A few huge strengths would leave every other point one colour.
    highest = float(np.quantile(strengths, 0.95)) if len(rules) else 1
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
            "color": strengths.round(2).tolist(),
            "colorscale": _COLOURS,
            "cmin": 1,
            "cmax": max(highest, 1.5),
            "showscale": scale is not None,
            "colorbar": {
                "title": {"text": scale or ""},
                "thickness": 10,
                "outlinewidth": 0,
                "xpad": 4,
            },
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
        return {"range": [0, 1.1 * max(counts.max(initial=0), 5)], "nticks": _MOST_TICKS}
    for digits in (1, 2, 5), (1, 3), (1,):
        ticks = [digit * 10**power for power in range(10) for digit in digits]
        if sum(counts.min() <= tick <= counts.max() for tick in ticks) <= _MOST_TICKS:
            break
    return {"type": "log", "tickvals": ticks, "ticktext": [f"{tick:,}" for tick in ticks]}
