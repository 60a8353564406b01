"""What to search for, in whole numbers and item ids, and how to run the search."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from basketry.support.machine import DEFAULT_MAX_RESULTS, available_threads

Kind = Literal["frequent", "closed", "maximal", "generators"]


@dataclass(frozen=True)
class Query:
    """With a `min_value` the search is by value, and `kind` is "frequent" or "closed"."""

    kind: Kind
    min_count: int = 1
    min_value: int | None = None
    losses: bool = False
    top: int | None = None
    min_size: int = 1
    max_size: int | None = None
    containing: tuple[int, ...] = ()
    exclude: tuple[int, ...] = ()
    # Where items and categories are mined together: each item's category, or -1.
    parents: tuple[int, ...] | None = field(default=None, repr=False)

    @property
    def by_value(self) -> bool:
        return self.min_value is not None

    @property
    def forbids(self) -> bool:
        """Whether items that a result lacks can rule it out."""
        return self.kind in ("closed", "maximal")

    @property
    def strips_categories(self) -> bool:
        """A closed set holds its items' categories. It is listed without them."""
        return self.parents is not None and self.forbids


@dataclass(frozen=True)
class Run:
    """`progress` hears the fraction done and the results so far. `deadline` is a reading of
    `time.monotonic`, past which the search raises `OutOfTime`."""

    threads: int = field(default_factory=available_threads)
    max_results: int = DEFAULT_MAX_RESULTS
    progress: Callable[[float, int], None] | None = None
    deadline: float | None = None
