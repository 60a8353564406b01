"""What `Itemsets` and `Rules` have in common: arrays inside, and a table on request.

A result supplies `_sets`, `_figures`, `_units` and `_take`. Frames, files, displays, labels,
filtering and sorting follow from those.
"""

import operator
from abc import ABC, abstractmethod
from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from os import PathLike
from typing import Any, Self, overload

import numpy as np
import polars as pl

from basketry.engine.arrays import Flags, Ids, Ints, Sets, offsets_of
from basketry.errors import BasketryError, optional
from basketry.model.catalog import Catalog, Context
from basketry.model.late import late
from basketry.model.table import NameLists, Table, batches, flattened, to_frame
from basketry.model.table import lists as lists
from basketry.support.forks import fork_safe


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a result came from. `verb` is a command's name, and `options` are the user's."""

    context: Context
    verb: str
    options: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    # What chance would give, for the result's p-values and affinities.
    baseline: str = "independence"


class Result(ABC):
    """Rows of results, best first."""

    origin: Origin
    # Whether these are all the rows that the verb of `origin` gave.
    intact = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _sets(self) -> dict[str, Sets]:
        """The item columns by name: "items", or "antecedent" and "consequent"."""

    @abstractmethod
    def _figures(self) -> pl.DataFrame:
        """The columns that follow the items. Labels are not among them."""

    def _units(self) -> dict[str, pl.Series]:
        """The columns of `_figures` that hold values, in whole units."""
        return {}

    @abstractmethod
    def _take(self, positions: Ints) -> Self:
        """The rows at these positions."""

    @abstractmethod
    def _renumbered(self, ids: Ids) -> Self:
        """The same rows, with `ids[i]` for item i. It is -1 for an item that no row holds."""

    def _needed_items(self) -> Flags:
        """The items of the rows and, for `recommend`, the members of the categories of rules."""
        catalog, sides = self.origin.context.catalog, self._sets()
        needed = np.zeros(len(catalog), np.bool_)
        for sets in sides.values():
            needed[sets.items] = True
        return needed if "items" in sides else catalog.with_members(needed)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds nothing of the shop's other items, and no cached index."""
        origin, needed = self.origin, self._needed_items()
        catalog = origin.context.catalog.only(needed)
        labels = None if catalog.labels is None else _copied(catalog.labels)
        catalog = replace(catalog, items=_copied(catalog.items), labels=labels)
        context = replace(origin.context, catalog=catalog)
        own: Any = self._renumbered(np.where(needed, needed.cumsum() - 1, -1).astype(np.int32))
        state = {one.name: getattr(own, one.name) for one in fields(own)}
        return state | {"origin": replace(origin, context=context)}

    def to_polars(self) -> pl.DataFrame:
        """The results as a Polars frame."""
        return to_frame(self._table())

    def to_pandas(self) -> Any:
        """The results as a pandas frame. A list of items is a NumPy array."""
        optional("pandas", extra="pandas")
        optional("pyarrow", extra="pandas")
        return self.to_polars().to_pandas()

    def write(self, path: str | PathLike[str], *, format: str | None = None) -> None:
        """Write a file in the format that its extension names, unless `format` names another."""
        late("save")(self, path, format=format)

    @fork_safe
    def filter(self, condition: Any) -> Self:
        """The rows that pass a Polars expression over the columns, or a mask of booleans."""
        if isinstance(condition, pl.Expr):
            mask = self._frame_for([condition]).with_columns(_passes=condition)["_passes"]
        else:
            mask = pl.Series(np.asarray(condition) if len(condition) else np.empty(0, np.bool_))
        if mask.dtype != pl.Boolean or len(mask) != len(self):
            raise BasketryError(
                f"A filter must give True or False for each of the {len(self):,} rows, such as "
                "pl.col('size') > 1."
            )
        return self._take(np.flatnonzero(mask.fill_null(False).to_numpy()))

    @fork_safe
    def sort(self, *by: str | pl.Expr, descending: bool | Sequence[bool] = False) -> Self:
        """The rows in the order of columns or Polars expressions. Ties keep their order."""
        if not by:
            raise BasketryError("Name a column to sort by, such as 'count'.")
        keys = [pl.col(key) if isinstance(key, str) else key for key in by]
        ordered = (
            self._frame_for(keys)
            .with_row_index("_position")
            .sort(keys, descending=descending, nulls_last=True, maintain_order=True)
        )
        return self._take(ordered["_position"].cast(pl.Int64).to_numpy())

    def head(self, n: int = 10) -> Self:
        """The first rows."""
        return self[:n]

    def plot(self) -> Any:
        """The report's charts of this result."""
        return late("plot")(self)

    @overload
    def __getitem__(self, key: slice) -> Self: ...

    @overload
    def __getitem__(self, key: int) -> Any: ...

    def __getitem__(self, key: int | slice) -> Any:
        """A slice is a result of the same type, and a single row is a named tuple."""
        if isinstance(key, slice):
            return self._take(np.arange(*key.indices(len(self))))
        position = operator.index(key)
        if not -len(self) <= position < len(self):
            raise IndexError(f"There is no row {position} among {len(self):,}.")
        return next(iter(self._take(np.array([position % len(self)]))))

    def __iter__(self) -> Iterator[Any]:
        """Named tuples with the columns of `to_polars`. Lists are tuples, so rows can be keys."""
        for batch in batches(self._table()):
            frame = to_frame(batch)
            row = _row_type(tuple(frame.columns))
            cells = [
                map(tuple, column.to_list()) if column.dtype == pl.List else column.to_list()
                for column in frame
            ]
            yield from map(row, *cells, strict=True)

    def __repr__(self) -> str:
        return late("result_view")(self).text()

    def _repr_html_(self) -> str:
        return late("result_view")(self).html()

    def _table(self) -> Table:
        catalog, sets = self.origin.context.catalog, self._sets()
        table: Table = {name: NameLists(own, catalog.items) for name, own in sets.items()}
        table |= self._figures().to_dict()
        if catalog.labels is not None:
            for name, own in sets.items():
                table[labels_column(name)] = NameLists(own, catalog.labels)
        return table

    def _frame_for(self, expressions: Sequence[pl.Expr]) -> pl.DataFrame:
        """The figures, and the names only if an expression reads them."""
        table = self._table()
        used = [name for expression in expressions for name in expression.meta.root_names()]
        for name in used:
            if name not in table:
                raise BasketryError(f"There is no column {name!r}. There are: {', '.join(table)}.")
        return to_frame(
            {name: own for name, own in table.items() if name in used or isinstance(own, pl.Series)}
        )


def _copied(names: pl.Series) -> pl.Series:
    """A filtered series still holds the text of the names that it lost."""
    return pl.Series(names.name, names.to_list(), names.dtype)


@cache
def _row_type(columns: tuple[str, ...]) -> Any:
    # Pickle cannot find this class by its name.
    members = {"__slots__": (), "__reduce__": lambda row: (_row, (columns, *row))}
    return type("Row", (namedtuple("Row", columns),), members)


def _row(columns: tuple[str, ...], *cells: Any) -> Any:
    return _row_type(columns)(*cells)


def labels_column(items_column: str) -> str:
    """The name of the column that holds the labels of an item column."""
    return "labels" if items_column == "items" else f"{items_column}_labels"


def ratios(parts: Ints, whole: int) -> pl.Series:
    """Supports or shares, which are null where the whole is not positive."""
    if whole > 0:
        return pl.Series(parts / whole)
    return pl.Series(dtype=pl.Float64).extend_constant(None, len(parts))


def sets_of(column: pl.Series, catalog: Catalog) -> Sets:
    """The sets that a list column names. Every name must be in the catalog."""
    names, offsets = flattened(column), offsets_of(column.list.len().to_numpy())
    if names.dtype == pl.String:
        ids = names.cast(pl.Enum(catalog.items)).to_physical().cast(pl.Int32)
    else:
        ids = catalog.items.search_sorted(names).cast(pl.Int32)
    # Polars takes microseconds to sort each list, and most are in order already.
    items = ids.to_numpy()
    falls = np.append(False, items[1:] < items[:-1])
    falls[offsets[offsets < len(falls)]] = False
    if falls.any():
        items = items[np.lexsort((items, np.arange(len(column)).repeat(np.diff(offsets))))]
    return Sets(offsets, items)


def matched(sets: Sets, catalog: Catalog, other: Catalog) -> Sets:
    """The same sets in the ids of other data, as `measure` takes them: -1 for an item it lacks."""
    if other is catalog:
        return sets
    return Sets(sets.offsets, catalog.ids_in(other)[sets.items])
