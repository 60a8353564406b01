"""Markdown tables, and targets met or missed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean


@dataclass(frozen=True)
class Target:
    """A ratio that must reach `needed`, or with `at_most` stay within it."""

    name: str
    needed: float
    measured: float | None
    at_most: bool = False
    where: str = ""
    unit: str = "x"

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return "not measured"
        met = self.measured <= self.needed if self.at_most else self.measured >= self.needed
        return "met" if met else "MISSED"


def on_mean(name: str, needed: float, ratios: Mapping[str, float]) -> Target:
    """A target for the geometric mean of each workload's ratio."""
    if not ratios:
        return Target(f"{name}, geometric mean", needed, None)
    where = f"{len(ratios)} measured, the worst {times(min(ratios.values()))}"
    return Target(f"{name}, geometric mean", needed, geometric_mean(ratios.values()), where=where)


def on_worst(
    name: str, needed: float, ratios: Mapping[str, float], *, at_most: bool = False, unit: str = "x"
) -> Target:
    """A target for every workload's ratio."""
    worst = (max if at_most else min)(ratios, key=ratios.__getitem__, default="")
    return Target(f"{name}, worst", needed, ratios.get(worst), at_most, worst, unit)


def times(ratio: float | None, unit: str = "x") -> str:
    return "" if ratio is None else f"{ratio:.{2 if ratio < 10 else 1}f}{unit}"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f}"


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Whole numbers get separators, floats three decimals, and None an empty cell."""
    cells = [list(headers), *([_cell(value) for value in row] for row in rows)]
    if len(cells) == 1:
        return
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n## {title}\n")
    for row in cells:
        print("|", " | ".join(map(str.ljust, row, widths, strict=True)), "|", flush=True)


def print_targets(targets: Iterable[Target]) -> None:
    rows = [
        [
            target.name,
            f"{'at most' if target.at_most else 'at least'} {target.needed:g}{target.unit}",
            times(target.measured, target.unit),
            target.where,
            target.verdict,
        ]
        for target in targets
    ]
    print_table("Targets", ["Measure", "Target", "Measured", "On", "Verdict"], rows)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
    return "" if value is None else str(value)
