"""Lists and names as the text of one cell, and back."""

from collections.abc import Callable

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints, Rows, Sets, frozen, offsets_of
from basketry.engine.native.jit import kernel
from basketry.engine.native.text import Text, put_word, word_at
from basketry.model.table import NameLists, bytes_of, lists

_CODES = {chr(code): f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}
_ESCAPES = {"\\": "\\\\", "|": "\\|", **_CODES}
_ESCAPES_AS_CODES = {"\\\\": "\\x5c", "\\|": "\\x7c"}
_CHARACTERS = {"\\x5c": "\\", "\\x7c": "|"} | {code: char for char, code in _CODES.items()}
# What makes a spreadsheet take a cell for a formula, in half and in full width.
_FORMULA_MARK = r"[-=+@\t\r\uFF0D\uFF1D\uFF0B\uFF20]"
_PLAIN_NUMBER = r"^-\d+(\.\d+)?$"
# For fewer items than this, Polars is done before the kernel has loaded.
_KERNEL_ITEMS = 50_000
# A terminal acts on these. Tabs and line feeds are harmless within a cell's quotes.
_CONTROLS = {char: code for char, code in _CODES.items() if char not in "\t\n"}
_NEWLINE = ord("\n")

Spelling = Callable[[pl.Series], pl.Series]


def list_cells(column: NameLists | pl.Series) -> pl.Series:
    """Each list as its members with "|" between them, escaped so that `split_cells` is exact."""
    return joined(column, lambda names: names.cast(pl.String).str.replace_many(_ESCAPES), "|")


def split_cells(cells: pl.Series) -> pl.Series:
    """The lists that `list_cells` wrote."""
    texts = cells.fill_null("")
    members = texts.str.replace_many(_ESCAPES_AS_CODES).str.split("|")
    if (is_empty := texts == "").any():
        members = members.list.head(pl.lit(members.list.len() * ~is_empty))
    return members.list.eval(pl.element().str.replace_many(_CHARACTERS))


def like_formulas(cells: pl.Series) -> pl.Series:
    return cells.str.contains(f"^'*{_FORMULA_MARK}")


def guarded(cells: pl.Series) -> pl.Series:
    """An apostrophe goes before each cell that a spreadsheet would run."""
    risky = like_formulas(cells)
    if not risky.any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_PLAIN_NUMBER), cells)


def text_cells(cells: pl.Series) -> pl.Series:
    """Text that neither a spreadsheet nor a terminal will act on."""
    if cells.str.contains_any(list(_CONTROLS)).any():
        cells = cells.str.replace_many(_CONTROLS)
    return guarded(cells)


def unguarded(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'('*{_FORMULA_MARK})", "${1}")


def joined(column: NameLists | pl.Series, spell: Spelling, separator: str) -> pl.Series:
    """Each list as one text. `spell` makes the members' texts, and `separator` is one byte."""
    if isinstance(column, pl.Series):
        column = NameLists.of(column)
    sets, names = column.sets, spell(column.names)
    if len(sets.items) <= max(_KERNEL_ITEMS, len(names)):
        return NameLists(sets, names).to_series().list.join(separator)
    text, ends = _spelled(sets, names, separator, b"")
    return lists(pl.Series(text), ends).cast(pl.Binary).cast(pl.String)


def lines(column: NameLists, tails: bytes | memoryview) -> np.ndarray:
    """Each list's names with a space between them, and then one line of `tails`."""
    return _spelled(column.sets, column.names.cast(pl.String), " ", tails)[0]


def _spelled(
    sets: Sets, names: pl.Series, separator: str, tails: bytes | memoryview
) -> tuple[np.ndarray, Ints]:
    """The bytes of all rows, and where each row ends."""
    letters, starts = bytes_of(names.fill_null("") if names.has_nulls() else names)
    lengths = np.diff(starts) + 1
    if (longest := int(lengths.max(initial=0))) <= 8:
        size = longest * len(sets.items)
    else:
        size = int(
            Rows(sets.offsets, sets.items, None, len(sets), len(names)).item_counts @ lengths
        )
    words = np.append(np.insert(letters, starts[1:], ord(separator)), np.zeros(8, np.uint8))
    target, ends = np.empty(size + len(tails) + 8, np.uint8), np.zeros(len(sets) + 1, np.int64)
    rows = frozen(sets.offsets), frozen(sets.items), frozen(np.frombuffer(tails, np.uint8))
    _join(rows, offsets_of(lengths), words, target, ends)
    return target[: ends[-1]], ends


@kernel
def _join(rows: tuple[Ints, Ids, Text], starts: Ints, words: Text, text: Text, ends: Ints) -> None:
    offsets, items, tails = rows
    end = tail = 0
    for row in range(len(offsets) - 1):
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            item = np.uint64(np.uint32(items[entry]))
            start, stop = starts[item], starts[item + np.uint64(1)]
            # Most names move at once.
            while stop - start > 8:
                put_word(text, end, word_at(words, start))
                start, end = start + 8, end + 8
            put_word(text, end, word_at(words, start))
            end += stop - start
        # What follows overwrites the last separator.
        end -= offsets[row + 1] > offsets[row]
        while tail < len(tails):
            text[np.uint64(end)] = byte = tails[np.uint64(tail)]
            end, tail = end + 1, tail + 1
            if byte == _NEWLINE:
                break
        ends[row + 1] = end
