"""The items of the first rules, joined by lines. They stand on a grid, so no names collide."""

from collections import Counter
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from basketry.model.rules import Rules
from basketry.present.charts.scatter import HEIGHT
from basketry.present.charts.style import GROUPS, HIDDEN_AXIS, Chart, item_names, members, plain

_COLUMNS, _ROWS = 4, 8
_MOST_LINES_AT_ITEM = 4
_ENOUGH_LINES = 12
_RULES_CONSIDERED = 2000
# In widths of a column: how far every other row is set in, and how far the rows are apart.
_STAGGER, _ROW_GAP = 0.35, 0.8
_BEND = 0.12

Link = tuple[int, int]


class Node(NamedTuple):
    item: int
    row: int
    column: int
    place: complex
    colour: str


class Line(NamedTuple):
    """A straight line would run through the items that stand between its ends."""

    start: complex
    middle: complex
    end: complex
    colour: str


class Network(NamedTuple):
    """Places run right and down from 0. Each name has a cell's room below its node."""

    nodes: list[Node]
    lines: list[Line]
    width: float
    height: float


def network_of(rules: Rules, n_columns: int) -> Network:
    # Some cells stay free, so that groups can stand apart.
    links = _links(rules.head(_RULES_CONSIDERED), n_columns * _ROWS * 5 // 6)
    groups = _groups(links)
    colours = {item: GROUPS[at % len(GROUPS)] for at, group in enumerate(groups) for item in group}
    places = dict(zip(colours, _places(list(colours), links, n_columns), strict=True))
    nodes = [
        Node(item, round(place.imag / _ROW_GAP), int(place.real), place, colours[item])
        for item, place in places.items()
    ]
    ends = ((places[first], places[second], colours[first]) for first, second in links)
    lines = [
        Line(start, (start + end) / 2 + _BEND * 1j * (end - start), end, colour)
        for start, end, colour in ends
    ]
    n_rows = max((node.row for node in nodes), default=0) + 1
    return Network(nodes, lines, n_columns + _STAGGER, n_rows * _ROW_GAP)


def network_chart(rules: Rules) -> Chart:
    """The last trace holds the items, with their ids as `customdata`."""
    nodes, lines, width, height = network_of(rules, _COLUMNS)
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [point.real for point in path],
            "y": [point.imag for point in path],
            "line": {"shape": "spline", "smoothing": 1.3, "width": 2, "color": colour},
            "opacity": 0.3,
            "hoverinfo": "skip",
        }
        for *path, colour in lines
    ]
    names = item_names(rules.origin.context, [node.item for node in nodes])
    traces.append(
        {
            "type": "scatter",
            "mode": "markers+text",
            "x": [node.place.real for node in nodes],
            "y": [node.place.imag for node in nodes],
            "customdata": [node.item for node in nodes],
            "text": [plain(name, 16, 3) for name in names],
            "textposition": "bottom center",
            # Capitals are wider.
            "textfont": {"size": 9 if any(map(str.isupper, names)) else 11},
            "cliponaxis": False,
            "hovertext": [plain(name) for name in names],
            "hoverinfo": "text",
            "marker": {"size": 13, "color": [node.colour for node in nodes]},
        }
    )
    xaxis = HIDDEN_AXIS | {"range": [-0.5, width - 0.5]}
    yaxis = HIDDEN_AXIS | {"range": [height - 0.2, -0.35]}
    return Chart("Items that go together", traces, xaxis, yaxis, HEIGHT)


def _links(rules: Rules, most_items: int) -> list[Link]:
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
            if n_items <= most_items and has_room and link not in links:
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


def _places(items: list[int], links: list[Link], n_columns: int) -> list[complex]:
    """Fill the grid in order, then swap cells for as long as that shortens the lines."""
    n_rows = min(_ROWS, len(items) // (n_columns - 1) + 1)
    cells = np.array(
        [
            complex(column + _STAGGER * (row % 2), _ROW_GAP * row)
            for row in range(n_rows)
            for column in range(n_columns)[:: -1 if row % 2 else 1]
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
