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
        at = self._keys.search_sorted(keys.fill_null("")).clip(upper_bound=len(self._keys) - 1)
        return pl.select(
            pl.when(self._keys.gather(at) == keys).then(self._rows.gather(at))
        ).to_series()


class Products:
    """`table` is for finding columns, and `paths` are the files that it came from."""

    def __init__(self, table: Table, key: str, paths: Sequence[str], ignore_case: bool) -> None:
        self.table, self.paths, self._ignore_case = table, tuple(paths), ignore_case
        self._key = table.whole([key]).to_series()
        self._columns: dict[str, pl.Series] = {}
        keys = self._spelled(self._key)
        if keys.null_count() == len(keys):
            raise BasketryError(f"The column {quoted(key)} of {table.name} holds no items.")
        self._exact = _Keys(keys)
        self._numbered: dict[str, _Keys] = {}
        self._check_repeats(keys)

    @staticmethod
    def of(options: Options, item_column: str) -> "Products | None":
        if options.products is None:
            return None
        key = options.products_key or item_column
        table = _open(options, key)
        paths = [path for name in named_files(options.products) or () if (path := resolved(name))]
        if options.products_key is None and (is_position(key) or table.find(key) is None):
            raise BasketryError(
                f"`products` has no column named {quoted(key)}, as `item` is. "
                f"{table.column_list()} Give its column of items as `products_key`."
            )
        return Products(table, table.resolve(key, "products_key"), paths, options.ignore_case)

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
        hint = f" Is {quoted(self._key.name)} the right `products_key`?" * (
            len(lacking) == len(items)
        )
        return [
            *self.table.notes,
            f"Kept {counted(len(lacking), 'item')} that the product table lacks"
            f"{', such as' if len(lacking) > _EXAMPLES else ':'} {examples}.{hint}",
        ]

    def _spelled(self, items: pl.Series) -> pl.Series:
        """As text, and without the .0 that a blank cell makes pandas give to whole numbers."""
        texts = clean(items).cast(pl.String)
        if items.dtype.is_float() or items.dtype.is_decimal():
            return texts.str.replace(r"\.0+$", "")
        return texts.str.to_lowercase() if self._ignore_case else texts

    def _rows(self, items: pl.Series) -> pl.Series:
        keys = self._spelled(items)
        rows = self._exact.rows(keys)
        if rows.null_count() == keys.null_count():
            return rows
        # The texts 007 and 7 are two items, but the number 7 may have been either.
        are_texts = is_text(items.dtype) and is_text(self._key.dtype)
        number = r"^([0-9]+)\.0$" if are_texts else r"^0*([0-9]+)(?:\.0)?$"
        if number not in self._numbered:
            self._numbered[number] = _Keys(self._spelled(self._key).str.replace(number, "$1"))
        return rows.fill_null(self._numbered[number].rows(keys.str.replace(number, "$1")))

    def _check_repeats(self, keys: pl.Series) -> None:
        again = (keys.is_not_null() & ~keys.is_first_distinct()).arg_true()
        if again.is_empty():
            return
        first = self._exact.rows(keys.gather(again))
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
