"""Columns of delimited text as codes, straight from its bytes.

Polars would first make a string of every cell, which takes longer than all the rest of reading.
This takes only rows that are sound and all of one width, and leaves the rest to Polars.
"""

from collections.abc import Collection, Generator, Mapping
from contextlib import closing

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids
from basketry.engine.threads import ahead
from basketry.reading.files import File
from basketry.reading.formats.interning import USUAL_SLOTS, Interner
from basketry.reading.formats.quoting import SOUND, UNCLOSED, survey
from basketry.reading.formats.splitting import PADDING, find_fields, padded
from basketry.reading.names import Cells, Coded

_RETURN, _QUOTE = b'\r"'
# Threads wait for one another on smaller blocks, and larger ones leave the processor's cache.
_BLOCK_BYTES = 1 << 20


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
        self._n_slots = {name: 1 if name in ids else USUAL_SLOTS for name in positions}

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
        interners = {name: Interner(n_slots) for name, n_slots in self._n_slots.items()}
        marks, width = (ord(self._separator), ord(self._line_end)), self._width
        # Mending lone quotes can make a block longer.
        ends = np.empty(4 * _BLOCK_BYTES + PADDING, np.int32)
        codes: dict[str, list[Ids]] = {name: [] for name in interners}
        while True:
            rows, n_bytes = self._block(start, stop)
            if not n_bytes:
                return None
            text, size = padded(rows, self._line_end), len(rows) + (rows[-1] != marks[1])
            if not (n_rows := find_fields(text, size, *marks, width, ends)):
                return None
            for name, interner in interners.items():
                befores = ends[self._positions[name] :]
                codes[name].append(np.empty(n_rows, np.int32))
                interner.add(text, befores, befores[1:], width, codes[name][-1])
            if (start := start + n_bytes) >= stop:
                break
        # The same column of the next batch will need about the same room.
        self._n_slots = {name: interner.n_slots for name, interner in interners.items()}
        columns = {}
        for name, interner in interners.items():
            if (fields := _fields(interner)) is None:
                return None
            columns[name] = Coded(fields, np.concatenate(codes[name]))
        return Cells(columns)

    def _block(self, start: int, stop: int) -> tuple[memoryview, int]:
        """Some whole and sound rows, and the bytes that they take in the file."""
        text = self._file.read(start, min(start + _BLOCK_BYTES, stop))
        n_bytes = len(text) if start + len(text) == stop else text.rfind(self._line_end) + 1
        if b'"' not in text:
            return memoryview(text)[:n_bytes], n_bytes
        found = survey(text[:n_bytes], self._separator, self._line_end, self._width)
        return memoryview(found.rows), found.end * (found.verdict in (SOUND, UNCLOSED))


def _fields(interner: Interner) -> pl.Series | None:
    """The fields as Polars would read them, or None if they are not UTF-8."""
    if (texts := interner.texts()) is None:
        return None
    if _RETURN in interner.letters:
        texts = texts.str.strip_suffix("\r")
    if _QUOTE in interner.letters:
        inner = texts.str.strip_prefix('"').str.strip_suffix('"')
        texts = inner.str.replace_all('""', '"', literal=True)
    return texts.set(is_empty, None) if (is_empty := texts == "").any() else texts
