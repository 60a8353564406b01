"""Columns to codes, and names to item ids. Only distinct values are ever cleaned."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from basketry.engine.arrays import Flags, Ids, Ints
from basketry.errors import BasketryError
from basketry.model.table import bytes_of
from basketry.reading.numbering import numbered, word_of
from basketry.reading.phrases import counted, quoted

# What databases, R and pandas write for an empty cell.
NO_VALUE = ["", "NA", "NaN", "nan", "NULL", "null", "\\N"]

# For so few, NumPy is done before Polars has planned its work.
_FEW_NAMES = 500
_VISIBLE = bytes(range(0x20, 0x7F))
# White space, and what joined files and fixed-width exports leave around a name unseen.
_PADDING = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\0\x1a\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)


@dataclass(frozen=True, eq=False)
class Coded:
    """Line i holds `distinct[codes[i]]`. Some of `distinct` may be null, equal, or on no line."""

    distinct: pl.Series
    codes: Ids

    @staticmethod
    def of(column: pl.Series | Coded) -> Coded:
        if isinstance(column, Coded):
            return column
        codes, firsts = numbered(column := single_values(column))
        distinct = column[firsts]
        is_written = is_text(column.dtype) or column.dtype == pl.Null
        return Coded(distinct.cast(pl.String) if is_written else distinct, codes)

    def __len__(self) -> int:
        return len(self.codes)

    def cells(self) -> pl.Series:
        return self.distinct[pl.Series(self.codes.view(np.uint32))]

    def take(self, lines: Ints) -> Coded:
        return Coded(self.distinct, self.codes.take(lines))

    def compacted(self) -> Coded:
        """Without the values that are on no line."""
        used = self.occurrences() > 0
        new_codes = np.cumsum(used, dtype=np.int32) - 1
        return Coded(self.distinct.filter(pl.Series(used)), new_codes.take(self.codes))

    def lines_with(self, flags: Flags) -> Ints:
        """The lines whose distinct value is flagged."""
        flagged = np.flatnonzero(flags)
        if len(flagged) < 2:
            return np.flatnonzero(self.codes == int(flagged[0])) if len(flagged) else flagged
        return np.flatnonzero(flags.take(self.codes))

    def occurrences(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.distinct))


@dataclass(frozen=True, eq=False)
class Cells:
    """Some rows of a table. A reader that meets a column's values as codes leaves them so."""

    columns: Mapping[str, pl.Series | Coded]

    @staticmethod
    def of(columns: Iterable[pl.Series]) -> Cells:
        return Cells({column.name: column for column in columns})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> pl.Series:
        column = self.columns[name]
        return (column.cells() if isinstance(column, Coded) else column).alias(name)

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame([self[name] for name in self.columns])

    def select(self, names: Iterable[str]) -> Cells:
        return Cells({name: self.columns[name] for name in names})

    def take(self, rows: Ints | slice) -> Cells:
        positions = rows if isinstance(rows, slice) else pl.Series(rows.astype(np.uint32))
        return Cells(
            {
                name: Coded(own.distinct, own.codes[rows])
                if isinstance(own, Coded)
                else own[positions]
                for name, own in self.columns.items()
            }
        )

    def changes(self, name: str) -> Flags:
        """For each row but the first, whether its cell may differ from the one above."""
        column = self.columns[name]
        keys = column.codes if isinstance(column, Coded) else word_of(single_values(column))
        return np.not_equal(keys[1:], keys[:-1])


@dataclass(frozen=True, eq=False)
class Identities:
    """Name i is the item `items[ids[i]]`, or no item where `ids[i]` is -1."""

    items: pl.Series
    ids: Ids


def single_values(column: pl.Series) -> pl.Series:
    """Refuse a column whose cells cannot be names. It loses its own, which could be a pattern."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        hint = " For lists of items, give `layout` baskets." * (column.dtype == pl.List)
        raise BasketryError(
            f"The column {quoted(column.name)} holds {column.dtype}, not single values.{hint}"
        )
    return (column.cast(pl.String) if column.dtype == pl.Null else column).alias("")


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def clean(names: pl.Series) -> pl.Series:
    """Text trimmed and in NFC, with null for blank text and for NaN."""
    return _clean(names, [""])


def clean_or_null(cells: pl.Series) -> pl.Series:
    """Like `clean`, for cells that are no items: there NA and its like are blank too."""
    return _clean(cells, NO_VALUE).alias(cells.name)


def _clean(cells: pl.Series, blanks: list[str]) -> pl.Series:
    # Polars would take a name such as ^a$ for a pattern.
    cells = cells.alias("name")
    if cells.dtype.is_float():
        return cells.fill_nan(None)
    if not is_text(cells.dtype):
        return cells
    texts = cells.cast(pl.String)
    # Most names need nothing, and one look at all their bytes costs less than a call of Polars.
    letters, offsets = bytes_of(texts)
    is_ascii, shortest = letters.max(initial=0) < 0x80, np.diff(offsets).min(initial=len(letters))
    if letters.min(initial=0x7F) <= ord(" ") and shortest:
        # Only the ends of a name are trimmed.
        letters = np.minimum(letters[offsets[:-1]], letters[offsets[1:] - 1])
    if not is_ascii or letters.min(initial=0x7F) <= ord(" "):
        texts = texts.str.strip_chars(_PADDING)
    elif shortest > max(map(len, blanks)):
        return texts
    if not is_ascii:
        texts = texts.str.normalize("NFC")
    is_blank = texts.is_in(blanks)
    return texts.set(is_blank.fill_null(False), None) if is_blank.any() else texts


def merged_case(names: pl.Series, lines: pl.Series) -> pl.Series:
    """Each name as the one of its spellings, in any case, that stands on the most lines."""
    if names.dtype != pl.String:
        return names
    return (
        pl.DataFrame({"name": names, "lines": lines})
        .with_columns(pl.col("lines").sum().over("name"))
        .select(_commonest("name").over(pl.col("name").str.to_lowercase()))
        .to_series()
    )


def identify(names: pl.Series) -> Identities:
    """Give clean names their ids, in ascending order."""
    is_few = names.dtype == pl.String and len(names) < _FEW_NAMES
    if (is_few or names.dtype == pl.Int64) and not names.has_nulls():
        ids = np.unique(names.to_numpy(), return_inverse=True)[1].astype(np.int32)
    else:
        ranks = names.rank("dense")
        ids = (ranks.fill_null(0) if ranks.has_nulls() else ranks).to_numpy().astype(np.int32) - 1
    examples = np.empty(ids.max(initial=-1) + 2, np.uint32)
    examples[ids] = np.arange(len(ids), dtype=np.uint32)
    return Identities(names[pl.Series(examples[:-1])].alias("item"), ids)


def commonest(pairs: pl.DataFrame, n_items: int) -> tuple[pl.Series, Flags]:
    """For each `item` id, the `text` on the most `lines`, and whether it has others."""
    chosen = (
        pairs.drop_nulls()
        .group_by("item", "text")
        .agg(pl.col("lines").sum())
        .group_by("item")
        .agg(_commonest("text"), varies=pl.len() > 1)
    )
    every_item = pl.DataFrame({"item": np.arange(n_items, dtype=np.int32)})
    chosen = every_item.join(chosen, on="item", how="left", maintain_order="left")
    return chosen["text"], chosen["varies"].fill_null(False).to_numpy()


def case_notes(items: pl.Series) -> list[str]:
    """Name the items that a reader would take for the same."""
    if items.dtype != pl.String:
        return []
    notes, letters = [], bytes_of(items)[0].tobytes()
    if not letters.isascii() or letters not in (letters.lower(), letters.upper()):
        notes += _lookalikes(items, items.str.to_lowercase(), "case", " `ignore_case` merges them.")
    if letters.translate(None, _VISIBLE) or b"  " in letters:
        seen = items.str.normalize("NFKC").str.replace_all(r"[\s\p{Cc}\p{Cf}]+", " ")
        notes += _lookalikes(items, seen, "spacing or the form of a character", "")
    return notes


def _lookalikes(items: pl.Series, keys: pl.Series, difference: str, advice: str) -> list[str]:
    if keys.n_unique() == len(items):
        return []
    spellings = pl.DataFrame({"item": items, "key": keys}).filter(keys.is_duplicated())
    groups = spellings.group_by("key", maintain_order=True).agg("item")["item"]
    examples = "; ".join(" and ".join(map(quoted, group[:3])) for group in groups[:3].to_list())
    return [
        f"{counted(len(spellings), 'item')} differ from another only in {difference} and were "
        f"kept apart ({examples}).{advice}"
    ]


def _commonest(column: str) -> pl.Expr:
    return pl.col(column).sort_by("lines", column, descending=[True, False]).first()
