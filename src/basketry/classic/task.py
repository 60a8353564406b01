"""One run of a classic algorithm: its limits, and the results that it has handed in."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.engine.arrays import Flags, Found, Rows
from basketry.engine.limits import Amount, check_results
from basketry.engine.query import Query, Run
from basketry.engine.refine import constrained
from basketry.errors import BasketryError
from basketry.options.table import Options

# The steps that a kernel takes before it returns to Python, where Ctrl-C is heard.
WORK = 10_000_000
DEFAULT = 'the default algorithm, "auto"'


class Trace(NamedTuple):
    """What an algorithm tells of its own work."""

    passes: pl.DataFrame | None = None
    optimisations: pl.DataFrame | None = None
    notes: tuple[str, ...] = ()


@dataclass
class Task:
    """`memory` is in bytes. `batches` is None where the results are only counted."""

    options: Options
    rows: Rows
    query: Query
    run: Run
    memory: int
    batches: list[Found] | None
    n_results: int = field(default=0, init=False)
    _result_bytes: int = field(default=0, init=False)

    @property
    def allowed_items(self) -> Flags:
        allowed = np.ones(self.rows.n_items, np.bool_)
        allowed[list(self.query.exclude)] = False
        return allowed

    @property
    def frequent_items(self) -> Flags:
        return self.allowed_items & (self.rows.item_counts >= self.query.min_count)

    def hand_in(self, found: Found) -> None:
        """Take results, and select those that the sizes and `containing` ask for."""
        found = constrained(found, self.query)
        self.n_results += len(found)
        if self.batches is None:
            return
        check_results(Amount(min(self.n_results, self.query.top or self.n_results)), self.run)
        self.batches.append(found)
        # Joining and sorting the batches makes two more copies.
        self._result_bytes += 3 * Amount.of(found).n_bytes
        self.need(0, "its results")

    def need(self, size: int, purpose: str) -> None:
        """Stop unless this many bytes fit beside the results."""
        if size + self._result_bytes > self.memory:
            raise BasketryError(
                f"{self.options.algorithm} would outgrow its {_in_words(self.memory)} of memory "
                f"with {purpose}. Raise the threshold or `memory`, or use {DEFAULT}."
            )

    def grown(self, array: np.ndarray, length: int, held: int, purpose: str) -> np.ndarray:
        """The array, or a copy that has at least this length. `held` bytes are already in use."""
        if length <= len(array):
            return array
        length = max(length, 2 * len(array))
        self.need(held + length * array.itemsize, purpose)
        larger = np.empty(length, array.dtype)
        larger.view(np.uint8)[: array.nbytes] = array.view(np.uint8)
        return larger

    def tick(self, done: float) -> None:
        self.run.check()
        if self.run.progress is not None:
            self.run.progress(done, self.n_results)


def bytes_of(arrays: tuple) -> int:
    return sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))


def _in_words(size: int) -> str:
    for unit, name in (10**9, "GB"), (10**6, "MB"):
        if size >= unit:
            return f"{size / unit:,.1f} {name}"
    return f"{size:,} bytes"
