"""`Baskets.summary` and the `inspect` command: what was read, and which thresholds suit it."""

import html
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from basketry.engine.query import Run
from basketry.model.baskets import Baskets
from basketry.options.table import Options
from basketry.present.distortions import Distortion, basket_sizes, find_distortions, size_at
from basketry.present.ladder import Rung, climb
from basketry.present.terminal import REPR_ROWS, REPR_WIDTH, View, describe, frame_view, top_items
from basketry.support.exact import positive
from basketry.support.spelling import as_keywords, printable


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """`items` is the table of `Baskets.items`, and `ladder` the results at each threshold."""

    overview: str
    items: pl.DataFrame
    has_values: bool
    ladder: list[Rung]
    distortions: list[Distortion]

    def text(
        self,
        width: int = REPR_WIDTH,
        spell: Callable[[Mapping[str, Any]], str] = as_keywords,
        prose: Callable[[str], str] = str,
    ) -> str:
        """Everything as plain text. `spell` writes the options, and `prose` the sentences."""
        blocks = [prose(self.overview), *(view.text(width) for view in self._views())]
        for text, options in self.distortions:
            advice = f"\n    {printable(spell(options))}" if options else ""
            blocks.append(prose(printable(text)) + advice)
        return "\n\n".join(blocks)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        notes = (
            f"<li>{html.escape(text)} <code>{html.escape(as_keywords(options))}</code></li>"
            for text, options in self.distortions
        )
        tables = "".join(view.html() for view in self._views())
        return f"<p>{html.escape(self.overview)}</p>{tables}<ul>{''.join(notes)}</ul>"

    def _views(self) -> Iterator[View]:
        items = self.items if self.has_values else self.items.drop("value", "share")
        yield frame_view(top_items(items, "count").head(REPR_ROWS), "Top items by count")
        if self.has_values:
            yield frame_view(top_items(items, "value").head(REPR_ROWS), "Top items by value")
        for title, by_value in ("Itemsets", False), ("Share-frequent itemsets", True):
            if rungs := [rung for rung in self.ladder if (rung.verb == "share") == by_value]:
                yield _ladder_view(f"{title} at each threshold", rungs)


def summarise(baskets: Baskets, options: Options) -> Summary:
    budget = float(options.seconds)
    run = Run(options.threads)
    sizes = basket_sizes(baskets)
    overview = describe(baskets)
    if len(baskets):
        mean = sizes @ np.arange(len(sizes)) / len(baskets)
        overview += (
            f" Items in a basket: {mean:,.1f} on average, {size_at(sizes, 0.5):,} at the median "
            f"and {len(sizes) - 1:,} at most."
        )
    return Summary(
        overview,
        baskets.items(),
        baskets.context.has_values,
        _ladder(baskets, budget, run),
        find_distortions(baskets, sizes),
    )


def _ladder(baskets: Baskets, seconds: float, run: Run) -> list[Rung]:
    climbs: list[tuple[str, dict[str, Any]]] = [("frequent", {}), ("closed", {})]
    if baskets.context.has_values:
        climbs += [("share", {}), ("share", {"closed": True})]
    rungs = []
    for done, (verb, fixed) in enumerate(climbs):
        # Time that one climb leaves goes to the others.
        allowed, started = seconds / (len(climbs) - done), time.monotonic()
        rungs += climb(baskets, verb, allowed, run, **fixed)
        seconds -= min(allowed, time.monotonic() - started)
    return rungs


def _ladder_view(title: str, rungs: list[Rung]) -> View:
    cells: dict[str, dict[Any, str]] = {"closed": {}, "all": {}}
    for verb, options, results in rungs:
        (option, threshold), *_ = options.items()
        column = "closed" if verb == "closed" or options.get("closed") else "all"
        cells[column][threshold] = "out of time" if results is None else f"{results:,}"
    steps = sorted({*cells["closed"], *cells["all"]}, key=lambda step: -positive(step, option))
    counts = {name: [own.get(step, "") for step in steps] for name, own in cells.items()}
    return View(title, {option: list(map(str, steps))} | counts)
