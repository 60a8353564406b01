"""The product table: a second source with a row for each item."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from basketry.errors import BasketryError
from basketry.options.checks import Column
from basketry.options.table import Options
from basketry.reading.files import named_files, resolved
from basketry.reading.formats.dispatch import open_table
from basketry.reading.names import Coded, clean, is_text
from basketry.reading.phrases import counted, listed, quoted
from basketry.reading.tables import Table, is_position

_EXAMPLES = 3


class _Keys:
    """Keys in ascending order, each with the first row that has it."""

    def __init__(self, keys: pl.Series) -> None:
        rows = keys.to_frame("key").with_row_index("row").drop_nulls()
        self._rows, self._keys = rows.filter(pl.col("key").is_first_distinct()).sort("key")

    def rows(self, keys: pl.Series) -> pl.Series:
        """The row of each key, or null."""
        at = self._keys.search_sorted(keys.fill_null(self._keys[0]))
        at = at.clip(upper_bound=len(self._keys) - 1)
        is_found = self._keys.gather(at) == keys
        return pl.select(pl.when(is_found).then(self._rows.gather(at))).to_series()


class Products:
    """`table` is for finding columns, and `paths` are the files that it came from."""

    def __init__(self, table: Table, key: str, options: Options) -> None:
        self.table, self._ignore_case = table, options.ignore_case
        self.paths = tuple(filter(None, map(resolved, named_files(options.products) or ())))
        named = (table.find(own) for own in (options.label, *options.category) if own is not None)
        self._columns = table.whole([*dict.fromkeys([key, *filter(None, named)])]).to_dict()
        self._key = self._columns[key]
        self._indexes: dict[str, _Keys] = {}
        keys = self._key if self._key.dtype.is_integer() else self._spelled(self._key)
        if keys.null_count() == len(keys):
            raise BasketryError(f"The column {quoted(key)} of {table.name} holds no items.")
        self._check_repeats(keys)

    @staticmethod
    def of(options: Options, item_column: str) -> Products | None:
        if options.products is None:
            return None
        key = options.products_key or item_column
        table = _open(options, key)
        if options.products_key is None and (is_position(key) or table.find(key) is None):
            raise BasketryError(
                f"`products` has no column named {quoted(key)}, as `item` is. "
                f"{table.column_list()} Give its column of items as `products_key`."
            )
        return Products(table, table.resolve(key, "products_key"), options)

    def __getstate__(self) -> dict[str, object]:
        """Another machine cannot open the file, so it gets the columns that were read."""
        read = Table.of(self.table.name, pl.DataFrame(self._columns))
        return vars(self) | {"table": replace(self.table, batches=read.batches)}

    def cells(self, items: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        """Row i has the cells of `items[i]`, or nulls where the table lacks that item."""
        coded = Coded.of(items)
        rows = Coded(self._rows(coded.distinct), coded.codes).cells()
        if unread := [name for name in columns if name not in self._columns]:
            self._columns |= self.table.whole(unread).to_dict()
        return pl.DataFrame([self._columns[name].gather(rows) for name in columns])

    def notes(self, items: pl.Series) -> list[str]:
        """What to say of the distinct items that were read."""
        lacking = items.filter(self._rows(items).is_null())
        if lacking.is_empty():
            return [*self.table.notes]
        examples = listed(lacking.head(_EXAMPLES).to_list())
        lacks_all = len(lacking) == len(items)
        hint = f" Is {quoted(self._key.name)} the right `products_key`?" if lacks_all else ""
        return [
            *self.table.notes,
            f"Kept {counted(len(lacking), 'item')} that the product table lacks"
            f"{', such as' if len(lacking) > _EXAMPLES else ':'} {examples}.{hint}",
        ]

    def _whole(self, items: pl.Series) -> pl.Series:
        return items.cast(pl.Int64, strict=False)

    def _spelled(self, items: pl.Series) -> pl.Series:
        texts = clean(items).cast(pl.String)
        return texts.str.to_lowercase() if self._ignore_case else texts

    def _without_point(self, items: pl.Series) -> pl.Series:
        """One blank cell makes pandas write 7.0 for 7."""
        return self._spelled(items).str.replace(r"^([0-9]+)\.0+$", "$1")

    def _without_zeros(self, items: pl.Series) -> pl.Series:
        """The texts 007 and 7 are two items, but the number 7 may have been either."""
        return self._without_point(items).str.replace(r"^0+([0-9]+)$", "$1")

    def _rows(self, items: pl.Series) -> pl.Series:
        """The row of each item, or null. Each form is tried on what the one before has left."""
        forms = [self._spelled, self._without_point]
        if items.dtype.is_signed_integer() and self._key.dtype.is_signed_integer():
            forms = [self._whole]
        elif not (is_text(items.dtype) and is_text(self._key.dtype)):
            forms = [self._spelled, self._without_zeros]
        rows = pl.Series(dtype=pl.UInt32).clear(len(items))
        for form in forms:
            if len(left := (rows.is_null() & items.is_not_null()).arg_true()):
                if (index := self._indexes.get(form.__name__)) is None:
                    index = self._indexes[form.__name__] = _Keys(form(self._key))
                rows = rows.scatter(left, index.rows(form(items.gather(left))))
        return rows

    def _check_repeats(self, keys: pl.Series) -> None:
        again = (keys.is_not_null() & ~keys.is_first_distinct()).arg_true()
        if again.is_empty():
            return
        first = self._rows(self._key.gather(again))
        for cells in self.table.whole([n for n in self.table.columns if n != self._key.name]):
            if cells.dtype == pl.Object:
                continue
            one, other = (clean(cells.gather(at)) for at in (first, again))
            if len(differing := one.ne_missing(other).arg_true()):
                rows = first[differing[0]], again[differing[0]]
                raise BasketryError(
                    f"`products` must have one row for each item, but {quoted(self._key[rows[0]])} "
                    f"has two that differ in {quoted(cells.name)}: "
                    f"{' and '.join(map(self.table.place, rows))}."
                )


def _open(options: Options, key: Column) -> Table:
    """The options on a file's form are the order lines'. Names lead to the header and the sheet."""
    names = (own for own in (options.label, *options.category) if own and not is_position(own))
    header = None if is_position(key) else True
    own = Options(item=(key,), category=(*names,), layout="lines", header=header)
    if options.encoding:
        # Two files from one system have one encoding, unless this one is plainly UTF-8.
        with suppress(BasketryError):
            if not (table := open_table(options.products, own)).encoding:
                return table
    return open_table(options.products, replace(own, encoding=options.encoding))
