"""The items of the first rules, joined by lines. They stand on a grid, so no names collide."""

from collections import Counter
from itertools import combinations, product

import numpy as np

from basketry.model.rules import Rules
from basketry.present.charts.scatter import HEIGHT
from basketry.present.charts.style import GROUPS, HIDDEN_AXIS, Chart, item_names, members, plain

# Four names fit across a phone.
_COLUMNS, _ROWS = 4, 8
_MOST_ITEMS, _MOST_LINES_AT_ITEM = 26, 4
_ENOUGH_LINES = 12
_RULES_CONSIDERED = 2000
_BEND = 0.12

Link = tuple[int, int]


def network_chart(rules: Rules) -> Chart:
    """The last trace holds the items, with their ids as `customdata`."""
    links = _links(rules.head(_RULES_CONSIDERED))
    groups = _groups(links)
    items = [item for group in groups for item in group]
    places = dict(zip(items, _places(items, links), strict=True))
    colours = {item: GROUPS[at % len(GROUPS)] for at, group in enumerate(groups) for item in group}
    traces = []
    for first, second in links:
        start, end = places[first], places[second]
        # A straight line would run through the items that stand between its ends.
        path = np.array([start, (start + end) / 2 + _BEND * 1j * (end - start), end]).round(3)
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "x": path.real.tolist(),
                "y": path.imag.tolist(),
                "line": {"shape": "spline", "smoothing": 1.3, "width": 2, "color": colours[first]},
                "opacity": 0.3,
                "hoverinfo": "skip",
            }
        )
    names = item_names(rules.origin.context, items)
    traces.append(
        {
            "type": "scatter",
            "mode": "markers+text",
            "x": [places[item].real for item in items],
            "y": [places[item].imag for item in items],
            "customdata": items,
            "text": [plain(name, 13, 3) for name in names],
            "textposition": "bottom center",
            # Capitals are wider.
            "textfont": {"size": 9 if any(map(str.isupper, names)) else 11},
            "cliponaxis": False,
            "hovertext": [plain(name) for name in names],
            "hoverinfo": "text",
            "marker": {"size": 13, "color": [colours[item] for item in items]},
            "unselected": {"marker": {"opacity": 0.2}, "textfont": {"color": "#aab3b8"}},
        }
    )
    depth = max((place.imag for place in places.values()), default=0)
    xaxis = HIDDEN_AXIS | {"range": [-0.5, _COLUMNS - 0.15]}
    yaxis = HIDDEN_AXIS | {"range": [depth + 0.6, -0.35]}
    return Chart("Items that go together", traces, xaxis, yaxis, HEIGHT)


def _links(rules: Rules) -> list[Link]:
    """Pairs from the earliest and simplest rules, until the picture is full."""
    sides = zip(members(rules.found.antecedents), members(rules.found.consequents), strict=True)
    links: list[Link] = []
    lines: Counter[int] = Counter()
    for left, right in sorted(sides, key=lambda own: len(own[0]) + len(own[1])):
        # A longer rule also joins items that have little to do with each other.
        if len(left) + len(right) > 2 and len(links) >= _ENOUGH_LINES:
            break
        for pair in product(left, right):
            link = min(pair), max(pair)
            n_items = len(lines) + sum(item not in lines for item in link)
            has_room = all(lines[item] < _MOST_LINES_AT_ITEM for item in link)
            if n_items <= _MOST_ITEMS and has_room and link not in links:
                links.append(link)
                lines.update(link)
    return links


def _groups(links: list[Link]) -> list[list[int]]:
    """The connected items, the group of the first link first."""
    groups: list[list[int]] = []
    for first, _ in links:
        if not any(first in group for group in groups):
            groups.append(group := [first])
            for item in group:
                group += sorted({end for link in links if item in link for end in link} - {*group})
    return groups


def _places(items: list[int], links: list[Link]) -> list[complex]:
    """Fill the grid in order, then swap cells for as long as that shortens the lines."""
    n_rows = min(_ROWS, len(items) // (_COLUMNS - 1) + 1)
    cells = np.array(
        [
            complex(column + 0.35 * (row % 2), 0.8 * row)
            for row in range(n_rows)
            for column in range(_COLUMNS)[:: -1 if row % 2 else 1]
        ]
    )
    ends = np.array([[items.index(item) for item in link] for link in links], int).reshape(-1, 2)

    def length() -> float:
        return float(np.square(np.abs(cells[ends[:, 0]] - cells[ends[:, 1]])).sum())

    shortest, before = length(), np.inf
    while shortest < before:
        before = shortest
        for one, other in combinations(range(len(cells)), 2):
            cells[one], cells[other] = cells[other], cells[one]
            if (tried := length()) < shortest - 1e-9:
                shortest = tried
            else:
                cells[one], cells[other] = cells[other], cells[one]
    return cells[: len(items)].tolist()
