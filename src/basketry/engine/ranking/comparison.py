"""The order of results: by count or value, then by size, then by item ids."""

import numpy as np

from basketry.engine.arrays import Found, Ids, Ints, Sets, frozen
from basketry.engine.native.jit import kernel

_KEY_BITS = 63
# Sets that have more items left than this may tie for very many rounds.
_LONG = 256


def scores(found: Found, *, losses: bool = False) -> Ints:
    """What ranks each result: the higher, the better."""
    if found.values is None:
        return found.counts
    return -found.values if losses else found.values


def ranking(sets: Sets, scores: Ints) -> Ints:
    """Positions from the highest score down; ties go to the smaller set, then the lower ids.

    NumPy sorts plain words far faster than anything else. So each round gives every row that is
    still tied one word, made of its group of ties and as many more of its items as fit.
    """
    order = np.arange(len(sets))
    if len(sets) < 2:
        return order
    sizes, offsets, items = sets.sizes, frozen(sets.offsets), frozen(sets.items)
    longest, item_bits = int(sizes.max()), max(1, int(items.max(initial=0)).bit_length())
    keys = _from_best(scores, _KEY_BITS - longest.bit_length()) << longest.bit_length() | sizes
    places, rows, compared = order.copy(), order.copy(), 0
    while len(keys) and compared < longest:
        if compared and longest - compared > _LONG:
            compared += _n_shared(keys, rows, offsets, items, compared, longest - compared - 1)
        spare, row_bits = _KEY_BITS - int(keys.max()).bit_length(), len(keys).bit_length()
        # Where the row's number fits in the word too, a plain sort does the work of an argsort.
        row_bits *= spare >= row_bits + item_bits
        more = min((spare - row_bits) // item_bits, longest - compared)
        _append_items(keys, rows, offsets, items, compared, more, item_bits, row_bits)
        if row_bits:
            keys.sort()
        else:
            by_key = keys.argsort(kind="stable")
            keys, rows = keys[by_key], rows[by_key]
        tied_rows, compared = np.empty(len(keys), np.int64), compared + more
        n_tied = _keep_ties(keys, row_bits, rows, places, order, tied_rows)
        keys, rows = keys[:n_tied], tied_rows
    return order


def ascending(numbers: Ints) -> Ints:
    """Positions from the lowest number up, with ties in their order."""
    row_bits, lowest = len(numbers).bit_length(), int(numbers.min(initial=0))
    if (int(numbers.max(initial=0)) - lowest).bit_length() + row_bits > _KEY_BITS:
        return numbers.argsort(kind="stable")
    keys = (numbers - lowest) << row_bits
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= (1 << row_bits) - 1
    return keys


def _from_best(scores: Ints, bits: int) -> Ints:
    """Numbers from 0 for the best score, that fit in so many bits."""
    if (int(scores.max()) - int(scores.min())).bit_length() <= bits:
        return scores.max() - scores
    return np.unique(-scores, return_inverse=True)[1]


@kernel
def _append_items(
    keys: Ints, rows: Ints, offsets: Ints, items: Ids, skip: int, n: int, bits: int, row_bits: int
) -> None:
    for at in range(len(keys)):
        row = np.uint64(rows[at])
        start, key = offsets[row] + skip, keys[at]
        held = max(0, min(n, offsets[row + np.uint64(1)] - start))
        for entry in range(start, start + held):
            key = key << bits | items[np.uint64(entry)]
        keys[at] = key << (bits * (n - held) + row_bits) | at & ((1 << row_bits) - 1)


@kernel
def _n_shared(keys: Ints, rows: Ints, offsets: Ints, items: Ids, skip: int, most: int) -> int:
    """How many more items each row shares with those that it ties with, which have its size."""
    for at in range(1, len(keys)):
        own, other = offsets[rows[at]] + skip, offsets[rows[at - 1]] + skip
        for step in range(min(most, offsets[rows[at] + 1] - own) * (keys[at] == keys[at - 1])):
            if items[own + step] != items[other + step]:
                most = step
                break
    return most


@kernel
def _keep_ties(keys: Ints, row_bits: int, rows: Ints, places: Ints, order: Ints, tied: Ints) -> int:
    """Put the rows of the sorted keys in their places in the order. Move those that have an equal
    to the front, numbered by group, and list their rows in `tied`."""
    kept, group, previous = 0, -1, -1
    for at in range(len(keys)):
        key, place = keys[at] >> row_bits, places[at]
        row = rows[np.uint64(keys[at] & ((1 << row_bits) - 1) if row_bits else at)]
        following = keys[at + 1] >> row_bits if at + 1 < len(keys) else -1
        group += (key == following) & (key != previous)
        order[np.uint64(place)] = tied[np.uint64(kept)] = row
        keys[np.uint64(kept)], places[np.uint64(kept)] = group, place
        kept += (key == previous) | (key == following)
        previous = key
    return kept
