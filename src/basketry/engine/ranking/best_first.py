"""Puts many results in order, in piles that fit the processor's cache."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from basketry.engine.arrays import Found, Ints, Sets, frozen, offsets_of
from basketry.engine.native.bits import either
from basketry.engine.native.jit import kernel
from basketry.engine.ranking.comparison import ranking, scores
from basketry.engine.threads import in_threads

_Piles = NDArray[np.uint16]

PILE_ROWS = 1 << 15
_MOST_PILES = 512
_SAMPLE_STEP = 61


def best_first(batches: list[Found], *, losses: bool = False, threads: int = 1) -> Found:
    """The batches as one, in order. The list is used up, so that no result is long held twice."""
    n_piles = min(sum(map(len, batches)) // PILE_ROWS, _MOST_PILES)
    if n_piles < 2:
        return _ordered(Found.join(batches), losses)
    sample = np.sort(np.concatenate([_grades(batch, losses)[::_SAMPLE_STEP] for batch in batches]))
    limits = np.unique(sample[np.arange(1, n_piles) * len(sample) // n_piles])
    found, first_rows = _piled(batches, limits, losses, threads)

    def order_pile(pile: int) -> None:
        rows = slice(first_rows[pile], first_rows[pile + 1])
        offsets = found.sets.offsets[rows.start : rows.stop + 1]
        items = found.sets.items[offsets[0] : offsets[-1]]
        values = None if found.values is None else found.values[rows]
        own = _ordered(Found(Sets(offsets - offsets[0], items), found.counts[rows], values), losses)
        offsets[1:-1] = own.sets.offsets[1:-1] + offsets[0]
        items[:], found.counts[rows] = own.sets.items, own.counts
        if values is not None and own.values is not None:
            values[:] = own.values

    in_threads(order_pile, range(len(limits) + 1), threads)
    return found


def _ordered(found: Found, losses: bool) -> Found:
    return found.take(ranking(found.sets, scores(found, losses=losses)))


def _grades(found: Found, losses: bool) -> Ints:
    """A result with a lower grade comes earlier. Counts tie so often that sizes must part them."""
    if found.values is not None:
        return -scores(found, losses=losses)
    return np.minimum(found.sets.sizes, 63) - (found.counts << 6)


def _piled(batches: list[Found], limits: Ints, losses: bool, threads: int) -> tuple[Found, Ints]:
    """The results pile after pile, and the row at which each pile starts."""
    # For each batch and pile, first its rows and items, and then the places where they go.
    places = np.zeros((len(batches), len(limits) + 1, 2), np.int64)
    piles = [np.empty(len(batch), np.uint16) for batch in batches]

    def grade(at: int) -> None:
        offsets = frozen(batches[at].sets.offsets)
        _choose_piles(_grades(batches[at], losses), offsets, limits, piles[at], places[at])

    in_threads(grade, range(len(batches)), threads)
    rows, items = (offsets_of(places[:, :, side].T.ravel()) for side in range(2))
    for side, starts in enumerate((rows, items)):
        places[:, :, side] = starts[:-1].reshape(-1, len(batches)).T
    sets = Sets(np.zeros(rows[-1] + 1, np.int64), np.empty(items[-1], np.int32))
    values = None if batches[0].values is None else np.empty(rows[-1], np.int64)
    found = Found(sets, np.empty(rows[-1], np.int64), values)

    def deal(at: int) -> None:
        source = tuple(map(frozen, _columns(batches[at])))
        _deal(source, piles[at], places[at], _columns(found))
        # Any other value here lets go of the batch.
        batches[at] = found

    in_threads(deal, range(len(batches)), threads)
    first_rows = rows[:: len(batches)]
    batches.clear()
    return found, first_rows


def _columns(found: Found) -> Sequence[np.ndarray]:
    values = found.counts[:0] if found.values is None else found.values
    return found.sets.offsets, found.sets.items, found.counts, values


@kernel
def _choose_piles(grades: Ints, offsets: Ints, limits: Ints, piles: _Piles, totals: Ints) -> None:
    for row in range(len(grades)):
        pile, left = 0, len(limits)
        while left > 1:
            half = left >> 1
            pile = either(limits[np.uint64(pile + half)] <= grades[row], pile + half, pile)
            left -= half
        pile += limits[np.uint64(pile)] <= grades[row]
        piles[row] = pile
        totals[np.uint64(pile), 0] += 1
        totals[np.uint64(pile), 1] += offsets[row + 1] - offsets[row]


@kernel
def _deal(source: Sequence[Ints], piles: _Piles, places: Ints, target: Sequence[Ints]) -> None:
    offsets, items, counts, values = source
    new_offsets, new_items, new_counts, new_values = target
    for row in range(len(piles)):
        pile, start = piles[row], offsets[row]
        new_row, new_start, size = places[pile, 0], places[pile, 1], offsets[row + 1] - start
        for at in range(size):
            new_items[np.uint64(new_start + at)] = items[np.uint64(start + at)]
        new_offsets[new_row + 1], new_counts[new_row] = new_start + size, counts[row]
        if len(values):
            new_values[new_row] = values[row]
        places[pile, 0], places[pile, 1] = new_row + 1, new_start + size
