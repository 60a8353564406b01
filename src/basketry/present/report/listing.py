"""A list on the page, and what was passed over on the way to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import numpy as np
import polars as pl

from basketry.engine.arrays import Ints, Sets
from basketry.model.catalog import Context
from basketry.model.itemsets import Itemsets
from basketry.model.rules import Rules
from basketry.options.table import Options
from basketry.present.report.variety import distinct


@dataclass(frozen=True)
class Listing[Listed: (Itemsets, Rules)]:
    """`standing` runs beside `result`. `skipped` holds, by reason, the candidates that would
    have been listed. `n_found` counts the findings before the list was cut to its length."""

    result: Listed
    standing: pl.DataFrame
    min_count: int | None = None
    n_found: int = 0
    skipped: Mapping[str, Itemsets] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.result)

    def take(self, positions: Ints) -> Self:
        return replace(self, result=self.result._take(positions), standing=self.standing[positions])

    def within(self, context: Context) -> Self:
        """What was found in a slice of the baskets, as a result of the whole."""
        origin = replace(self.result.origin, context=context)
        return replace(self, result=replace(self.result, origin=origin))


def varied(sets: Sets, choices: Options) -> Ints:
    """The positions of a list's worth of sets, without near-copies."""
    return np.fromiter(islice(distinct(sets, choices), choices.top), np.int64)
