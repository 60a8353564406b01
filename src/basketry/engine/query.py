"""What to search for, in whole numbers and item ids, and how to run the search."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from basketry.errors import OutOfTime
from basketry.support.machine import DEFAULT_MAX_RESULTS, available_threads

Kind = Literal["frequent", "closed", "maximal", "generators"]

# The steps of work that one core does in a second, very roughly. A step handles one entry of a row.
WORK_PER_SECOND = 200_000_000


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
    # Where items and categories are mined together: the next coarser category of each, or -1.
    parents: tuple[int, ...] | None = field(default=None, repr=False)

    @property
    def by_value(self) -> bool:
        return self.min_value is not None

    @property
    def least_score(self) -> int:
        """The threshold on what ranks the results."""
        return self.min_value or self.min_count

    @property
    def forbids(self) -> bool:
        """Whether items that a result lacks can rule it out."""
        return self.kind in ("closed", "maximal")

    @property
    def strips_categories(self) -> bool:
        """A closed set holds its items' categories. It is listed without them."""
        return self.parents is not None and self.forbids


class Allowance:
    """The steps of work that are left. Unlike a deadline, it gives the same outcome on any
    machine, under any load and with any number of threads."""

    def __init__(self, work: int) -> None:
        self.left = work
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Allowance, (self.left,)

    def spend(self, work: int) -> None:
        with self._lock:
            # How far threads overshoot is chance, so it leaves no trace.
            is_overdrawn, self.left = work > self.left, max(0, self.left - work)
        if is_overdrawn:
            raise OutOfTime("This takes more work than it was allowed.")


@dataclass(frozen=True)
class Run:
    """`progress` hears the fraction done and the results so far. `deadline` is a reading of
    `time.monotonic`. `max_held_bytes` is the memory for results that are kept, not streamed."""

    threads: int = field(default_factory=available_threads)
    max_results: int = DEFAULT_MAX_RESULTS
    progress: Callable[[float, int], None] | None = None
    deadline: float | None = None
    allowance: Allowance | None = None
    max_held_bytes: int | None = None

    def check(self, work: int = 0) -> None:
        """Count some steps of work, and raise `OutOfTime` past the allowance or the deadline."""
        if self.allowance is not None:
            self.allowance.spend(work)
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise OutOfTime("This did not finish in time.")
