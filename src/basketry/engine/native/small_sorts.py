"""Small sorts and selections inside the walk."""

from basketry.engine.native.jit import routine
from basketry.engine.native.lanes import filled, load, resized, store, where
from basketry.engine.native.pointers import Int32s, Int64s

# The sort takes a byte at a time, and its table starts with a zero.
DIGIT_TABLE_SIZE = 257
_MOST_TO_RANK = 64


@routine
def sort_keys(keys: Int64s, n: int, target: Int64s, table: Int32s) -> None:
    """Sort distinct keys by their high halves into `target`. The keys themselves are spoilt."""
    if n <= _MOST_TO_RANK:
        # Counting the smaller keys has no branch to mispredict.
        for chunk in range(0, n, 8):
            lanes, ranks = load(keys + chunk, 8), filled(0, 8, 64)
            for at in range(n):
                ranks += where(filled(keys[at], 8, 64) < lanes, filled(1, 8, 64))
            store(table + chunk, resized(ranks, 32))
        for at in range(n):
            target[table[at]] = keys[at]
        return
    varying = 0
    for at in range(n):
        varying |= keys[at] ^ keys[0]
    source, other, is_home = keys, target, False
    for shift in range(32, 64, 8):
        if (varying >> shift) & 255:
            for digit in range(DIGIT_TABLE_SIZE):
                table[digit] = 0
            for at in range(n):
                table[((source[at] >> shift) & 255) + 1] += 1
            for digit in range(255):
                table[digit + 1] += table[digit]
            for at in range(n):
                digit = (source[at] >> shift) & 255
                other[table[digit]] = source[at]
                table[digit] += 1
            source, other, is_home = other, source, not is_home
    for at in range(0 if is_home else n):
        target[at] = keys[at]


@routine
def best_values(values: Int64s, n: int, room: int, best: Int64s) -> int:
    """The sum of the `room` largest positive values. `best[room - 1]` is the least, or 0."""
    best[room - 1] = 0
    held = added = 0
    for at in range(n):
        value = values[at]
        if value > best[room - 1]:
            added += value - best[room - 1]
            place = held if held < room else room - 1
            held += 1
            while place > 0 and best[place - 1] < value:
                best[place] = best[place - 1]
                place -= 1
            best[place] = value
    return added
