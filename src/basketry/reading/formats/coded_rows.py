"""Columns of delimited text as codes, straight from its bytes.

Polars would first make a string of every cell, which takes longer than all the rest of reading.
This takes only rows that are sound and all of one width, and leaves the rest to Polars.
"""

from collections.abc import Collection, Generator, Mapping
from contextlib import closing

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, frozen
from basketry.engine.native.bits import (
    first_bits,
    lowest_bit,
    popcount,
    scrambled,
    top_bits,
    without_lowest,
)
from basketry.engine.native.jit import kernel
from basketry.engine.threads import ahead
from basketry.model.table import lists
from basketry.reading.files import File
from basketry.reading.formats.quoting import SOUND, UNCLOSED, survey
from basketry.reading.formats.splitting import (
    PADDING,
    Interned,
    Text,
    key_of,
    places_of,
    spelled_at,
)
from basketry.reading.names import Cells, Coded

_RETURN, _QUOTE = b'\r"'
# So much text stays in the processor's cache while one column after another is coded.
_BLOCK_BYTES = 1 << 19
_USUAL_SLOTS, _MOST_SLOTS = 1 << 16, 1 << 21


class CodedRows:
    """The columns at some positions of a file's rows, which have `width` fields.

    The columns of `ids` have few repeats but those on the next row, so no others are looked for.
    """

    def __init__(
        self,
        file: File,
        separator: str,
        width: int,
        positions: Mapping[str, int],
        ids: Collection[str],
    ) -> None:
        self._file, self._line_end = file, file.line_end
        self._separator, self._width, self._positions = separator, width, positions
        self._sizes = {name: (1 if name in ids else _USUAL_SLOTS, 2, 0) for name in positions}

    def batches(self, start: int, n_bytes: int, threads: int) -> Generator[Cells, None, int | None]:
        """Gives back the position from which on the rows are left to Polars, if there is one."""
        spans = self._file.spans(start, n_bytes)
        with closing(ahead(lambda span: (span[0], self._cells(*span)), spans, threads)) as batches:  # type: ignore[type-var]
            for first, cells in batches:
                if cells is None:
                    return first
                yield cells
        return None

    def _cells(self, start: int, stop: int) -> Cells | None:
        columns = {name: _Column(*sizes) for name, sizes in self._sizes.items()}
        marks, width = (ord(self._separator), ord(self._line_end)), self._width
        # Mending lone quotes can make a block longer.
        ends = np.empty(4 * _BLOCK_BYTES + PADDING, np.int32)
        while True:
            rows, n_bytes = self._block(start, stop)
            if not n_bytes:
                return None
            text = frozen(np.concatenate([rows, np.full(PADDING, marks[1], np.uint8)]))
            size = len(rows) + int(rows[-1] != marks[1])
            if not (n_rows := _find_ends(text, size, *marks, width, ends)):
                return None
            for name, column in columns.items():
                column.add(text, ends[self._positions[name] :], width, n_rows)
            if (start := start + n_bytes) >= stop:
                break
        self._sizes = {name: column.next_sizes() for name, column in columns.items()}
        try:
            return Cells({name: column.coded() for name, column in columns.items()})
        except pl.exceptions.PolarsError:  # It is not UTF-8.
            return None

    def _block(self, start: int, stop: int) -> tuple[Text, int]:
        """Some whole and sound rows, and the bytes that they take in the file."""
        text = self._file.read(start, min(start + _BLOCK_BYTES, stop))
        n_bytes = len(text) if start + len(text) == stop else text.rfind(self._line_end) + 1
        if b'"' not in text:
            return np.frombuffer(text, np.uint8, n_bytes), n_bytes
        found = survey(text[:n_bytes], self._separator, self._line_end, self._width)
        return np.frombuffer(found.rows, np.uint8), found.end * (found.verdict in (SOUND, UNCLOSED))


class _Column:
    def __init__(self, n_slots: int, n_codes: int, n_bytes: int) -> None:
        self.n_slots, self._codes = n_slots, list[Ids]()
        slots = np.zeros(n_slots + n_slots // 2 + 1, np.int32)
        keys, starts = np.empty(n_codes, np.int64), np.empty(n_codes, np.int64)
        starts[:2] = 0
        self.interned = Interned(slots, keys, starts, np.empty(n_bytes, np.uint8))

    def next_sizes(self) -> tuple[int, int, int]:
        """The same column of the next batch will need about the same room."""
        _, keys, starts, spelled = self.interned
        was_full = 1 < self.n_slots < min(2 * starts[0], _MOST_SLOTS)
        return self.n_slots * (4 if was_full else 1), len(keys), len(spelled)

    def add(self, text: Text, ends: Ids, width: int, n_rows: int) -> None:
        slots, keys, starts, spelled = self.interned
        n_codes, n_bytes = starts[0] + 2, starts[starts[0] + 1]
        keys, starts = (_with_room(own, n_codes, n_rows) for own in (keys, starts))
        self.interned = Interned(slots, keys, starts, _with_room(spelled, n_bytes, len(text)))
        self._codes.append(np.empty(n_rows, np.int32))
        _code_column(text, ends, width, self.n_slots, self.interned, self._codes[-1])

    def coded(self) -> Coded:
        """The fields as Polars would read them."""
        starts = self.interned.starts[1 : self.interned.starts[0] + 2]
        spelled = self.interned.spelled[: starts[-1]]
        texts = lists(pl.Series(spelled), starts).cast(pl.Binary).cast(pl.String)
        if _RETURN in spelled:
            texts = texts.str.strip_suffix("\r")
        if _QUOTE in spelled:
            inner = texts.str.strip_prefix('"').str.strip_suffix('"')
            texts = inner.str.replace_all('""', '"', literal=True)
        if (is_empty := texts == "").any():
            texts = texts.set(is_empty, None)
        return Coded(texts, np.concatenate(self._codes))


def _with_room(array: np.ndarray, n_used: int, n_more: int) -> np.ndarray:
    if n_used + n_more <= len(array):
        return array
    larger = np.empty(2 * (n_used + n_more), array.dtype)
    larger[:n_used] = array[:n_used]
    return larger


@kernel
def _find_ends(text: Text, size: int, separator: int, row_end: int, width: int, ends: Ids) -> int:
    """Field f lies between `ends[f]` and `ends[f + 1]`. Gives the number of rows that end within
    `size` bytes, or 0 if one of them has another width."""
    ends[0] = -1
    n_fields = n_rows = inside = 0
    for block in range(0, size, 64):
        # A byte is within quotes where an odd number of them came before it.
        inside = places_of(text, block, _QUOTE) ^ (inside >> 63 & 1)
        for step in range(6):
            inside ^= inside << (1 << step)
        outside = first_bits(size - block) & ~inside
        row_ends = places_of(text, block, row_end) & outside
        stops = row_ends | (places_of(text, block, separator) & outside)
        n_rows += popcount(row_ends)
        at, n_fields = n_fields, n_fields + popcount(stops)
        # Writing a few too many costs less than a branch for each.
        while at < n_fields:
            for step in range(12):
                ends[np.uint64(at + step + 1)] = block + lowest_bit(stops)
                stops = without_lowest(stops)
            at += 12
    for row in range(1, n_rows + 1):
        if row * width > n_fields or text[np.uint64(ends[np.uint64(row * width)])] != row_end:
            return 0
    return n_rows


@kernel
def _code_column(
    text: Text, ends: Ids, width: int, n_homes: int, interned: Interned, codes: Ids
) -> None:
    """Probes start in the first `n_homes` slots. Once half as many are in use, a new text takes
    the slot of another, which gets a second code if it comes again."""
    slots, keys, starts, spelled = interned
    n_codes = starts[0]
    for row in range(len(codes)):
        start = ends[np.uint64(row * width)] + 1
        length = ends[np.uint64(row * width + 1)] - start
        stop = start + length
        key = key_of(text, start, stop)
        slot = home = np.uint64(top_bits(scrambled(key), 24) & (n_homes - 1))
        while slots[slot]:
            code = np.uint32(slots[slot])
            if keys[code] == key and (
                length < 8 or spelled_at(spelled, starts[code], starts[code + 1], text, start, stop)
            ):
                break
            slot += np.uint64(1)
        codes[row] = slots[slot] - 1
        if not slots[slot]:
            at, codes[row] = starts[n_codes + 1], n_codes
            for step in range(length):
                spelled[np.uint64(at + step)] = text[np.uint64(start + step)]
            if 2 * n_codes < n_homes:
                slots[slot] = n_codes + 1
            elif slot != home:
                slots[home] = n_codes + 1
            n_codes += 1
            keys[n_codes], starts[n_codes + 1] = key, at + length
    starts[0] = n_codes
