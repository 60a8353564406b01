"""Bar charts of items, itemsets and basket sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.present.charts.style import (
    AXIS,
    HIDDEN_AXIS,
    LOSS,
    MAIN,
    PARTS,
    Chart,
    item_names,
    members,
    plain,
    set_names,
)
from basketry.present.distortions import basket_sizes, size_at
from basketry.present.terminal import money
from basketry.reading.phrases import counted

_ITEMS, _ITEMSETS = 8, 10
_ROW_PIXELS = 38
_MOST_SIZE_BARS = 30

# A bar's pieces: how long each is, and what hovering over it says.
Pieces = Sequence[tuple[float, str]]


def item_chart(baskets: Baskets, by: str) -> Chart:
    """The best items `by` count or value."""
    figures = baskets.items()[by].to_numpy()
    best = np.argsort(-figures, kind="stable")[:_ITEMS]
    best = best[figures[best] > 0]
    names, lengths = item_names(baskets.context, best), figures[best].tolist()
    totals = [money(own) if by == "value" else f"{own:,}" for own in lengths]
    bars = [[piece] for piece in zip(lengths, names, strict=True)]
    title = "Top items by value" if by == "value" else "Items in the most baskets"
    return _ranking(title, totals, names, bars, width=38)


def itemset_chart(itemsets: Itemsets) -> Chart:
    """The first itemsets by their count, or by their value and each item's part of it."""
    shown, context = itemsets.head(_ITEMSETS), itemsets.origin.context
    found, names = shown.found, set_names(context, shown.found.sets)
    if found.values is None:
        lengths = found.counts.tolist()
        totals = [counted(count, "basket") for count in lengths]
    else:
        lengths = context.amounts(found.values).tolist()
        totals = [money(value) for value in lengths]
    bars = [[(length, " + ".join(own))] for length, own in zip(lengths, names, strict=True)]
    if shown.item_values is not None:
        values = members(found.sets, context.amounts(shown.item_values).tolist())
        for row, own in enumerate(values):
            parts = sorted(zip(own, names[row], strict=True), key=lambda part: -abs(part[0]))
            names[row] = [name for _, name in parts]
            bars[row] = [(value, f"{name}: {money(value)}") for value, name in parts]
    title = f"The first {len(shown)} of {len(itemsets):,}" if len(shown) < len(itemsets) else "All"
    title += f" itemsets, with their {'counts' if found.values is None else 'values'}"
    return _ranking(title, totals, [" + ".join(own) for own in names], bars, width=88)


def basket_size_chart(baskets: Baskets) -> Chart:
    """The last bar gathers the few baskets that would stretch the axis."""
    sizes = basket_sizes(baskets)
    first, usual = int(sizes[0] == 0), max(1, size_at(sizes, 0.97))
    step = next(
        width
        for power in range(10)
        for width in (10**power, 2 * 10**power, 5 * 10**power)
        if width * _MOST_SIZE_BARS >= usual
    )
    starts = np.arange(first, min(usual + step + 1, len(sizes)), step).tolist()
    counts = np.add.reduceat(sizes, starts).tolist() if starts else []
    names = [f"{start}" if step == 1 else f"{start}\u2013{start + step - 1}" for start in starts]
    if starts and starts[-1] + step < len(sizes):
        names[-1] = f"{starts[-1]}+"
    trace = {
        "type": "bar",
        "x": names,
        "y": counts,
        "marker": {"color": MAIN},
        "hovertemplate": "%{y:,} baskets of %{x}<extra></extra>",
    }
    # Counting from the end names the last bar, which is not like the others.
    named = names[:: -1 - len("".join(names)) // 28]
    ticks = {"type": "category", "tickangle": 0, "tickvals": named, "showgrid": False}
    xaxis = AXIS | ticks | {"title": {"text": "Different items in the basket"}}
    yaxis = AXIS | {"title": {"text": "Baskets"}, "tickformat": ",d"}
    return Chart("Basket sizes", [trace], xaxis, yaxis, _ITEMS * _ROW_PIXELS)


def _ranking(
    title: str, totals: list[str], names: list[str], bars: Sequence[Pieces], width: int
) -> Chart:
    """Names stand above their bars, where a narrow screen has room for them."""
    pieces = [(row, at, *piece) for row, own in enumerate(bars) for at, piece in enumerate(own)]
    left = min((sum(min(length, 0) for length, _ in own) for own in bars), default=0)
    right = max((sum(max(length, 0) for length, _ in own) for own in bars), default=0)
    colours = [
        LOSS if length < 0 else PARTS[min(at, len(PARTS) - 1)] for _, at, length, _ in pieces
    ]
    lengths: dict[str, Any] = {
        "type": "bar",
        "orientation": "h",
        "x": [length for _, _, length, _ in pieces],
        "y": [row for row, *_ in pieces],
        "width": 0.34,
        "marker": {"color": colours, "line": {"color": "white", "width": 1}},
        "hovertext": [plain(text) for *_, text in pieces],
        "hoverinfo": "text",
    }
    captions = {
        "type": "scatter",
        "mode": "text",
        "x": [left] * len(bars),
        "y": [row - 0.42 for row in range(len(bars))],
        "text": [
            f"<b>{plain(total)}</b>  {plain(name, width, 1)}"
            for total, name in zip(totals, names, strict=True)
        ],
        "textposition": "middle right",
        "hoverinfo": "skip",
    }
    xaxis = HIDDEN_AXIS | {"range": [left, right if right > left else 1]}
    yaxis = HIDDEN_AXIS | {"range": [len(bars) - 0.7, -0.75]}
    return Chart(title, [lengths, captions], xaxis, yaxis, max(len(bars), 1) * _ROW_PIXELS)
