"""Stretches of a text to codes, so that only the distinct ones ever become strings."""

from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints
from basketry.engine.native.bits import scrambled, top_bits
from basketry.engine.native.jit import inlined, kernel, routine
from basketry.engine.native.text import Text, put_word, word_at
from basketry.model.table import lists
from basketry.reading.formats.splitting import PADDING

USUAL_SLOTS, _MOST_SLOTS = 1 << 16, 1 << 21
_TOKENS_AT_ONCE = 1 << 16
_KEY_BYTES = 16


class _Tokens(NamedTuple):
    """Token t lies between the positions `befores[t * step]` and `afters[t * step]`."""

    text: Text
    befores: Ids
    afters: Ids
    step: int


class _Table(NamedTuple):
    """`slots` is a hash table of codes plus 1, in which probes start in the first `n_homes`. Code
    c has the text `spelled[starts[c]:starts[c + 1]]`, and pair c + 1 of `keys`. Pair 0, which an
    empty slot leads to, is no token's."""

    n_homes: int
    slots: Ids
    keys: Ints
    starts: Ints
    spelled: Text


class Interner:
    """Equal tokens mostly get equal codes: one that a full table has forgotten gets another.

    A table of one slot never grows, and so finds only a repeat of the token before.
    """

    _n_free: int
    _slots: Ids

    def __init__(self, n_slots: int) -> None:
        self._n_codes = 0
        self._keys, self._starts = np.full(2, -1), np.zeros(1, np.int64)
        self._spelled = np.empty(0, np.uint8)
        self._start_table(n_slots)

    def add(self, text: Text, befores: Ids, afters: Ids, step: int, codes: Ids) -> None:
        """Write the codes of as many `_Tokens` as there is room for."""
        self._spelled = _with_room(self._spelled, self._starts[self._n_codes], len(text) + PADDING)
        for first in range(0, len(codes), _TOKENS_AT_ONCE):
            if not self._n_free and 1 < self.n_slots < _MOST_SLOTS:
                self._start_table(4 * self.n_slots)
            own = codes[first : first + _TOKENS_AT_ONCE]
            self._keys = _with_room(self._keys, 2 * self._n_codes + 2, 2 * len(own))
            self._starts = _with_room(self._starts, self._n_codes + 1, len(own))
            table = _Table(self.n_slots, self._slots, self._keys, self._starts, self._spelled)
            tokens = _Tokens(text, befores[first * step :], afters[first * step :], step)
            self._n_codes, self._n_free = _code(tokens, table, self._n_codes, self._n_free, own)

    @property
    def letters(self) -> Text:
        """The bytes of all codes."""
        return self._spelled[: self._starts[self._n_codes]]

    def texts(self) -> pl.Series | None:
        """What each code stands for, or None if that is not UTF-8."""
        spelled = lists(pl.Series(self.letters), self._starts[: self._n_codes + 1])
        try:
            return spelled.cast(pl.Binary).cast(pl.String)
        except pl.exceptions.PolarsError:
            return None

    def _start_table(self, n_slots: int) -> None:
        self.n_slots, self._n_free = n_slots, (n_slots + 1) // 2
        self._slots = np.zeros(n_slots + self._n_free, np.int32)


def _with_room(array: np.ndarray, n_used: int, n_more: int) -> np.ndarray:
    if n_used + n_more <= len(array):
        return array
    larger = np.empty(2 * (n_used + n_more), array.dtype)
    larger[:n_used] = array[:n_used]
    return larger


@routine
def _long_key(text: Text, start: int, stop: int) -> int:
    key = 0
    for at in range(start, stop - 8, 8):
        key = scrambled(key ^ word_at(text, at))
        key ^= key >> 29
    return scrambled(key ^ word_at(text, stop - 8))


@routine
def _is_spelled(table: _Table, slot: int, text: Text, start: int, length: int) -> bool:
    at = table.starts[np.uint64(table.slots[np.uint64(slot)] - 1)]
    for step in range(0, length - 8, 8):
        if word_at(table.spelled, at + step) != word_at(text, start + step):
            return False
    return word_at(table.spelled, at + length - 8) == word_at(text, start + length - 8)


@inlined
def _key(text: Text, start: int, length: int) -> tuple[int, int]:
    """A token of under 16 bytes is its own key. A longer one has a hash, and its length."""
    head = word_at(text, start)
    if length < 8:
        return head & ((1 << 8 * length) - 1), length << 56
    if length < _KEY_BYTES:
        return head, word_at(text, start + 8) & ((1 << 8 * (length - 8)) - 1) | length << 56
    return _long_key(text, start, start + length), -length


@inlined
def _home(table: _Table, head: int, tail: int) -> int:
    return top_bits(scrambled(head ^ scrambled(tail)), 32) * table.n_homes >> 32


@inlined
def _has_key(table: _Table, slot: int, head: int, tail: int) -> bool:
    at = np.uint64(2 * table.slots[np.uint64(slot)])
    return (table.keys[at] ^ head | table.keys[at + np.uint64(1)] ^ tail) == 0


@inlined
def _code_familiar(tokens: _Tokens, first: int, table: _Table, codes: Ids) -> int:
    """Nearly every token is short, and found at its home. Gives the first that is not."""
    for token in range(first, len(codes)):
        start = tokens.befores[np.uint64(token * tokens.step)] + 1
        length = tokens.afters[np.uint64(token * tokens.step)] - start
        if length >= _KEY_BYTES:
            return token
        head, tail = _key(tokens.text, start, length)
        home = _home(table, head, tail)
        if not _has_key(table, home, head, tail):
            return token
        codes[np.uint64(token)] = table.slots[np.uint64(home)] - 1
    return len(codes)


@kernel
def _code(tokens: _Tokens, table: _Table, n_codes: int, n_free: int, codes: Ids) -> tuple[int, int]:
    """Once no slot is free, a new token takes that of another."""
    (text, befores, afters, step), (_, slots, keys, starts, spelled) = tokens, table
    token = 0
    while True:
        token = _code_familiar(tokens, token, table, codes)
        if token == len(codes):
            return n_codes, n_free
        start = befores[np.uint64(token * step)] + 1
        length = afters[np.uint64(token * step)] - start
        head, tail = _key(text, start, length)
        slot = home = _home(table, head, tail)
        while slots[np.uint64(slot)] and not (
            _has_key(table, slot, head, tail)
            and (length < _KEY_BYTES or _is_spelled(table, slot, text, start, length))
        ):
            slot += 1
        code = slots[np.uint64(slot)] - 1
        if code < 0:
            code, at = n_codes, starts[np.uint64(n_codes)]
            for done in range(0, length, 8):
                put_word(spelled, at + done, word_at(text, start + done))
            n_codes += 1
            keys[np.uint64(2 * n_codes)], keys[np.uint64(2 * n_codes + 1)] = head, tail
            starts[np.uint64(n_codes)] = at + length
            if n_free:
                slots[slot], n_free = n_codes, n_free - 1
            elif slot != home:
                slots[np.uint64(home)] = n_codes
        codes[np.uint64(token)] = code
        token += 1
