"""Columns to codes, and names to item ids. Only distinct values are ever cleaned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.engine.arrays import Flags, Ids, Ints, frozen
from basketry.engine.native.jit import kernel
from basketry.errors import BasketryError
from basketry.reading.phrases import counted, quoted

# White space, and what joined files and fixed-width exports leave around a name unseen.
_PADDING = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\0\x1a\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)


@dataclass(frozen=True, eq=False)
class Coded:
    """Line i holds `distinct[codes[i]]`. Some of `distinct` may be null, equal, or on no line.

    With `weights`, line i stands for `weights[i]` lines.
    """

    distinct: pl.Series
    codes: Ids
    weights: Ints | None = None

    @staticmethod
    def of(column: pl.Series) -> "Coded":
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            hint = " For lists of items, give `layout` baskets." * (column.dtype == pl.List)
            raise BasketryError(
                f"The column {quoted(column.name)} holds {column.dtype}, not single values.{hint}"
            )
        if column.dtype == pl.Null:
            column = column.cast(pl.String)
        # Coding hashes and checking the outcome takes half the time of a cast to Categorical.
        for seed in count():
            first_lines, codes = _code_hashes(column.hash(seed).to_numpy())
            distinct = column[first_lines]
            if distinct[pl.Series(codes.view(np.uint32))].equals(column):
                break
        return Coded(distinct.cast(pl.String) if is_text(column.dtype) else distinct, codes)

    @staticmethod
    def join(parts: Sequence["Coded"]) -> "Coded":
        merged = Coded.of(pl.concat([part.distinct for part in parts]))
        codes = np.empty(sum(map(len, parts)), np.int32)
        line = name = 0
        for part in parts:
            _recode(frozen(part.codes), frozen(merged.codes[name:]), codes[line:])
            line, name = line + len(part), name + len(part.distinct)
        return Coded(merged.distinct, codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, line: int) -> Any:
        return self.distinct[int(self.codes[line])]

    def take(self, lines: Ints) -> "Coded":
        return Coded(self.distinct, self.codes.take(lines))

    def lines_with(self, flags: Flags) -> Ints:
        """The lines whose distinct value is flagged."""
        flagged = np.flatnonzero(flags)
        if len(flagged) < 2:
            return np.flatnonzero(self.codes == int(flagged[0])) if len(flagged) else flagged
        return np.flatnonzero(flags.take(self.codes))

    def occurrences(self) -> Ints:
        return np.bincount(self.codes, self.weights, len(self.distinct)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Identities:
    """Name i is the item `items[ids[i]]`, or no item where `ids[i]` is -1."""

    items: pl.Series
    ids: Ids


def recoded(codes: Ids, new_codes: Ids) -> Ids:
    """`new_codes[codes]`, without NumPy's copy of the codes in 64 bits."""
    target = np.empty(len(codes), np.int32)
    _recode(frozen(codes), frozen(new_codes), target)
    return target


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def cleaned(name: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Text trimmed and in NFC, with null for blank text and for NaN."""
    if dtype.is_float():
        return name.fill_nan(None)
    if not is_text(dtype):
        return name
    trimmed = name.cast(pl.String).str.strip_chars(_PADDING)
    return pl.when(trimmed != "").then(trimmed.str.normalize("NFC"))


def clean(names: pl.Series) -> pl.Series:
    if names.dtype.is_integer():
        return names.alias("name")
    return names.to_frame("name").select(cleaned(pl.col("name"), names.dtype)).to_series()


def identify(names: pl.Series, occurrences: Callable[[], Ints] | None = None) -> Identities:
    """Give clean names their ids, in ascending order.

    With `occurrences`, which counts each name, spellings that differ only in case become the
    commonest one.
    """
    if occurrences is not None and names.dtype == pl.String:
        spellings = pl.DataFrame({"name": names, "lines": occurrences()})
        names = (
            spellings.with_columns(pl.col("lines").sum().over("name"))
            .select(_commonest("name").over(pl.col("name").str.to_lowercase()))
            .to_series()
        )
    ranks = names.rank("dense")
    ids = (ranks.fill_null(0) if ranks.null_count() else ranks).to_numpy().astype(np.int32) - 1
    examples = np.empty(ids.max(initial=-1) + 2, np.uint32)
    examples[ids] = np.arange(len(ids), dtype=np.uint32)
    return Identities(names[pl.Series(examples[:-1])].alias("item"), ids)


def commonest(items: Ids, n_items: int, column: Coded) -> tuple[pl.Series, Flags]:
    """For each item, the commonest non-blank text on its lines, and whether there are others."""
    pairs = pl.DataFrame({"item": items, "code": column.codes})
    if column.weights is None:
        pairs = pairs.group_by("item", "code").len()
    else:
        pairs = pairs.with_columns(len=column.weights)
    texts = clean(column.distinct).cast(pl.String).gather(pairs["code"])
    chosen = (
        pairs.with_columns(text=texts)
        .drop_nulls()
        .group_by("item", "text")
        .agg(lines=pl.col("len").sum())
        .group_by("item")
        .agg(_commonest("text"), varies=pl.len() > 1)
    )
    every_item = pl.DataFrame({"item": np.arange(n_items, dtype=np.int32)})
    chosen = every_item.join(chosen, on="item", how="left", maintain_order="left")
    return chosen["text"], chosen["varies"].fill_null(False).to_numpy()


def case_notes(items: pl.Series) -> list[str]:
    """Name the items that a reader would take for the same."""
    if items.dtype != pl.String or not items.str.contains(r"\D").any():
        return []
    seen = items.str.normalize("NFKC").str.replace_all(r"[\s\p{Cc}\p{Cf}]+", " ")
    return [
        *_lookalikes(items, items.str.to_lowercase(), "case", " `ignore_case` merges them."),
        *_lookalikes(items, seen, "spacing or the form of a character", ""),
    ]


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


def _code_hashes(hashes: NDArray[np.uint64]) -> tuple[Ints, Ids]:
    """The line on which each hash first stands, and each line's code."""
    codes, size = np.empty(len(hashes), np.int32), 1 << 14
    while True:
        keys, first_lines = np.empty((2, size // 2), np.int64)
        slots = np.zeros(size, np.int32)
        n_codes = _number(frozen(hashes.view(np.int64)), slots, keys, first_lines, codes)
        if n_codes >= 0:
            return first_lines[:n_codes], codes
        size *= 4


@kernel
def _number(hashes: Ints, slots: Ids, keys: Ints, first_lines: Ints, codes: Ids) -> int:
    """`slots` is a hash table of codes plus 1. Gives the number of codes, or -1 if it fills."""
    n_codes = 0
    for line in range(len(hashes)):
        key = hashes[line]
        slot = (key >> 24) & (len(slots) - 1)
        while slots[np.uint64(slot)] and keys[np.uint64(slots[np.uint64(slot)] - 1)] != key:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[np.uint64(slot)]:
            if n_codes == len(keys):
                return -1
            keys[n_codes], first_lines[n_codes], slots[slot] = key, line, n_codes + 1
            n_codes += 1
        codes[line] = slots[np.uint64(slot)] - 1
    return n_codes


@kernel
def _recode(codes: Ids, new_codes: Ids, target: Ids) -> None:
    for at in range(len(codes)):
        target[at] = new_codes[np.uint32(codes[at])]
