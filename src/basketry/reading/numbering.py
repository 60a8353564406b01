"""Equal values get equal codes, batch after batch.

A value stands as its fingerprint: two independent hashes, of which 96 bits are compared. Among a
billion different values, the chance that any two are taken for one is below 1e-10.
"""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.engine.arrays import Ids, Ints, frozen
from basketry.engine.native.bits import lowest_bit, scrambled, top_bits
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.native.pointers import address_of, int64s, prefetch

# A row of two words for each value.
Prints = NDArray[np.int64]

_SEEDS = 0x243F6A88, 0x13198A2E
_CODE = (1 << 32) - 1
_FIRST_SLOTS, _MANY_SLOTS = 1 << 16, 1 << 22
_LOOKAHEAD = 16


def hashes(column: pl.Series, which: int = 0) -> Ints:
    return column.alias("").hash(_SEEDS[which]).to_numpy().view(np.int64)


def fingerprints(columns: Iterable[pl.Series]) -> Prints:
    """One for each row of these columns. Two batches agree where their types do."""
    each = (np.stack([hashes(column, 0), hashes(column, 1)], axis=1) for column in columns)
    return reduce(lambda prints, own: prints * 0x2545F4914F6CDD1D + own, each)


def word_of(column: pl.Series, which: int = 0) -> Ints:
    """One of the two words that stand for each cell. A number of 64 bits stands for itself."""
    column = column.to_physical()
    if column.dtype in (pl.Int64, pl.UInt64, pl.Float64) and not column.has_nulls():
        return column.to_numpy().view(np.int64)
    return hashes(column, which)


def numbered(column: pl.Series) -> tuple[Ids, Ints]:
    """A code for each cell, and the position at which each code first stands."""
    return Numbering()._add(word_of(column, 0), word_of(column, 1), 1, len(column))


class Numbering:
    """Codes from 0 up, in order of first appearance. It starts with room for `n_expected`."""

    def __init__(self, n_expected: int = 0) -> None:
        self.n_codes, self._n_expected = 0, n_expected
        # A hash table, at most half full. Each code plus 1 replaces the last bits of its print.
        self._slots = np.zeros((0, 2), np.int64)

    def add(self, prints: Prints) -> tuple[Ids, Ints]:
        """Each print's code, and the positions of those that are new."""
        words = prints.reshape(-1)
        return self._add(words, words[1:], 2, len(prints))

    def _add(self, first: Ints, second: Ints, step: int, size: int) -> tuple[Ids, Ints]:
        """Print i has the words `first[i * step]` and `second[i * step]`."""
        prints = frozen(first), frozen(second), step
        codes, firsts = np.empty(size, np.int32), np.empty(size, np.int64)
        done, n_before = 0, self.n_codes
        while done < size:
            if 2 * self.n_codes == len(self._slots):
                self._grow(size)
            room = (self._slots, address_of(self._slots), self.n_codes)
            new = firsts[self.n_codes - n_before :]
            done, self.n_codes = _number(*prints, done, *room, codes, new)
        return codes, firsts[: self.n_codes - n_before].copy()

    def _grow(self, n_coming: int) -> None:
        size = len(self._slots) * (4 if len(self._slots) < _MANY_SLOTS else 2)
        used = self._slots.compress(self._slots[:, 1] != 0, axis=0)
        order = np.empty(len(used), np.int64)
        order[(used[:, 1] & _CODE) - 1] = np.arange(len(used))
        size = size or max(
            min(4 << n_coming.bit_length(), _FIRST_SLOTS), 2 << self._n_expected.bit_length()
        )
        self._slots, self.n_codes = np.zeros((size, 2), np.int64), 0
        self.add(used.take(order, axis=0))


@inlined
def _slot_of(word: int, bits: int) -> int:
    return top_bits(scrambled(word ^ word >> 32), bits)


@kernel
def _number(
    first_words: Ints,
    second_words: Ints,
    step: int,
    start: int,
    slots: Prints,
    address: int,
    n_codes: int,
    codes: Ids,
    firsts: Ints,
) -> tuple[int, int]:
    """Stops when the table is half full. Gives the position reached, and the number of codes."""
    bits, n_new = lowest_bit(len(slots)), 0
    for at in range(start, len(codes)):
        if len(slots) > _FIRST_SLOTS and at + _LOOKAHEAD < len(codes):
            coming = first_words[np.uint64((at + _LOOKAHEAD) * step)]
            prefetch(int64s(address + 16 * _slot_of(coming, bits)))
        first, second = (
            first_words[np.uint64(at * step)],
            second_words[np.uint64(at * step)] & ~_CODE,
        )
        slot = np.uint64(_slot_of(first, bits))
        while slots[slot, 1] and (slots[slot, 0] != first or slots[slot, 1] & ~_CODE != second):
            slot = np.uint64((np.int64(slot) + 1) & (len(slots) - 1))
        if not slots[slot, 1]:
            if 2 * n_codes == len(slots):
                return at, n_codes
            n_codes += 1
            slots[slot, 0], slots[slot, 1], firsts[n_new] = first, second | n_codes, at
            n_new += 1
        codes[np.uint64(at)] = (slots[slot, 1] & _CODE) - 1
    return len(codes), n_codes
