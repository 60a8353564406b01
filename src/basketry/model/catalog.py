"""What item ids and value units stand for."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints
from basketry.errors import BasketryError


@dataclass(frozen=True, eq=False)
class Catalog:
    """Item id i is `items[i]`. Items stand in ascending order, so ids sort as names do.

    `labels` has no nulls. `parents` is set where items and categories are mined together, and
    gives the id of each item's finest category, of each category's next coarser one, or -1.
    """

    items: pl.Series
    labels: pl.Series | None = None
    parents: Ids | None = None
    ignore_case: bool = False

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def display_names(self) -> pl.Series:
        """What a reader sees: the label, with the code added where two items share it."""
        codes = self.items.cast(pl.String)
        if self.labels is None:
            return codes
        return (self.labels + " (" + codes + ")").zip_with(self.labels.is_duplicated(), self.labels)

    def find(self, name: Any) -> int | None:
        """The id of an item, given as itself or as text."""
        return self._ids.get(str(name), self._ids.get(self._key(name)))

    def ids(self, names: Iterable[Any], option: str) -> tuple[int, ...]:
        """The distinct ids of the items that an option names, in ascending order."""
        return tuple(sorted({self._known(name, option) for name in names}))

    @cached_property
    def _ids(self) -> dict[str, int]:
        names = self.items.to_list()
        # Exact names come last, so they win where two differ only in spaces or Unicode form.
        return {self._key(name): at for at, name in enumerate(names)} | {
            str(name): at for at, name in enumerate(names)
        }

    def _key(self, name: Any) -> str:
        # One gap turns a pandas column of whole codes into floats.
        if isinstance(name, float | np.floating) and float(name).is_integer():
            return str(int(name))
        text = unicodedata.normalize("NFC", str(name).strip())
        return text.lower() if self.ignore_case else text

    def _known(self, name: Any, option: str) -> int:
        found = self.find(name)
        if found is not None:
            return found
        if self.labels is not None and len(coded := self.items.filter(self.labels == str(name))):
            hint = f" That is a label: give its code, {coded[0]!r}."
        else:
            near = difflib.get_close_matches(str(name), self._ids, n=3)
            hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
        raise BasketryError(f"`{option}` names {name!r}, which is not an item of this data.{hint}")


@dataclass(frozen=True, eq=False)
class Context:
    """What a result needs to know of the baskets that it came from.

    Values, `total` among them, are whole numbers of the unit 10 ** -decimals. Where the data has
    no values, each entry is worth 1.
    """

    catalog: Catalog
    n_baskets: int
    total: int
    decimals: int = 0
    has_values: bool = False
    has_customers: bool = False

    def amount(self, units: int) -> Decimal:
        """One value, exactly."""
        return Decimal(int(units)).scaleb(-self.decimals)

    def amounts(self, units: Ints) -> np.ndarray:
        """Values for a table: integers where the unit is 1, else the nearest floats."""
        if self.decimals == 0:
            return units
        return units / 10.0**self.decimals if self.decimals > 0 else units * 10.0**-self.decimals
