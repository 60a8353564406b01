"""Equal values get equal codes, batch after batch.

A value stands as its fingerprint: two independent hashes, of which 96 bits are compared. Among a
billion different values, the chance that any two are taken for one is below 1e-11.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.engine.arrays import Ids, Ints, frozen
from basketry.engine.native.bits import lowest_bit, top_bits
from basketry.engine.native.jit import kernel
from basketry.engine.native.pointers import address_of, int64s, prefetch

# A row of two words for each value.
Prints = NDArray[np.int64]

_SEEDS = 0x243F6A88, 0x13198A2E
_CODE = (1 << 32) - 1
_FIRST_SLOTS, _MANY_SLOTS = 1 << 16, 1 << 22
_LOOKAHEAD = 16


def fingerprints(columns: Iterable[pl.Series]) -> Prints:
    """One for each row of these columns. Two batches agree where their types do."""
    prints = None
    for column in columns:
        own = np.stack([column.hash(seed).to_numpy().view(np.int64) for seed in _SEEDS], axis=1)
        prints = own if prints is None else prints * 0x2545F4914F6CDD1D + own
    assert prints is not None
    return prints


class Numbering:
    """Codes from 0 up, in order of first appearance."""

    def __init__(self) -> None:
        self.n_codes = 0
        # A hash table, at most half full. Each code plus 1 replaces the last bits of its print.
        self._slots = np.zeros((0, 2), np.int64)

    def add(self, prints: Prints) -> tuple[Ids, Ints]:
        """Each print's code, and the positions of those that are new."""
        codes, firsts = np.empty(len(prints), np.int32), np.empty(len(prints), np.int64)
        done, n_before = 0, self.n_codes
        while done < len(prints):
            if 2 * self.n_codes == len(self._slots):
                self._grow(len(prints))
            room = (self._slots, address_of(self._slots), self.n_codes)
            new = firsts[self.n_codes - n_before :]
            done, self.n_codes = _number(frozen(prints), done, *room, codes, new)
        return codes, firsts[: self.n_codes - n_before].copy()

    def _grow(self, n_coming: int) -> None:
        size = len(self._slots) * (4 if len(self._slots) < _MANY_SLOTS else 2)
        used = self._slots.compress(self._slots[:, 1] != 0, axis=0)
        order = np.empty(len(used), np.int64)
        order[(used[:, 1] & _CODE) - 1] = np.arange(len(used))
        size = size or min(4 << n_coming.bit_length(), _FIRST_SLOTS)
        self._slots, self.n_codes = np.zeros((size, 2), np.int64), 0
        self.add(used.take(order, axis=0))


@kernel
def _number(
    prints: Prints, start: int, slots: Prints, address: int, n_codes: int, codes: Ids, firsts: Ints
) -> tuple[int, int]:
    """Stops when the table is half full. Gives the position reached, and the number of codes."""
    bits, n_new = lowest_bit(len(slots)), 0
    for at in range(start, len(prints)):
        if at + _LOOKAHEAD < len(prints):
            prefetch(int64s(address + 16 * top_bits(prints[np.uint64(at + _LOOKAHEAD), 0], bits)))
        first, second = prints[np.uint64(at), 0], prints[np.uint64(at), 1] & ~_CODE
        slot = np.uint64(top_bits(first, bits))
        while slots[slot, 1] and (slots[slot, 0] != first or slots[slot, 1] & ~_CODE != second):
            slot = np.uint64((np.int64(slot) + 1) & (len(slots) - 1))
        if not slots[slot, 1]:
            if 2 * n_codes == len(slots):
                return at, n_codes
            n_codes += 1
            slots[slot, 0], slots[slot, 1], firsts[n_new] = first, second | n_codes, at
            n_new += 1
        codes[np.uint64(at)] = (slots[slot, 1] & _CODE) - 1
    return len(prints), n_codes
