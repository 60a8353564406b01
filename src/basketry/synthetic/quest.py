"""IBM Quest baskets (Agrawal and Srikant, VLDB 1994), with the quantities of FSM's section 4.

A basket is a union of patterns, which lose some items on the way in. Every distribution is made
from uniform numbers by adding and comparing, since logarithms differ between machines.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from basketry.engine.arrays import Flags, Ids, Ints, offsets_of
from basketry.engine.native.jit import allocating_kernel, routine
from basketry.synthetic.spec import Quest

Floats = NDArray[np.float64]

# The defaults of IBM's program.
_CORRELATION = 0.25
_CONFIDENCE, _CONFIDENCE_DEVIATION = 0.75, 0.1**0.5

_BATCH_LINES = 1 << 18
# A few patterns may not have enough items between them to fill a basket.
_FRUITLESS_DRAWS = 50


class Patterns(NamedTuple):
    """Itemsets that baskets are made of. A drawn pattern loses one item after another for as long
    as a uniform number is above its confidence."""

    offsets: Ints
    items: Ids
    running_weights: Floats
    confidences: Floats


def streams(seed: int, number: int) -> list[Generator]:
    """Independent streams, so that one part of the data never shifts another."""
    return [Generator(np.random.PCG64(part)) for part in np.random.SeedSequence(seed).spawn(number)]


def quest_lines(spec: Quest, seed: int) -> Iterator[pl.DataFrame]:
    """Order lines in batches of whole baskets. Baskets and items are numbered from 1."""
    for_patterns, for_baskets, for_quantities = streams(seed, 3)
    patterns = _patterns(spec, for_patterns)
    for numbers, items in draw_lines(patterns, spec.basket_size, spec.n_baskets, for_baskets):
        columns = {"basket": numbers + 1, "item": items + 1}
        if spec.max_quantity is not None:
            # Half are 1, and the rest spread evenly from 2 to the largest.
            above = 2 * for_quantities.random(len(items)) - 1
            larger = 2 + (above * (spec.max_quantity - 1)).astype(np.int64)
            columns["quantity"] = np.where(above < 0, 1, np.minimum(larger, spec.max_quantity))
        yield pl.DataFrame(columns)


def draw_lines(
    patterns: Patterns, mean_size: float, n_baskets: int, random: Generator
) -> Iterator[tuple[Ints, Ids]]:
    """Each line's basket and item, in batches of whole baskets with ascending items."""
    n_items = int(patterns.items.max()) + 1
    held = np.zeros(n_items, np.bool_)
    done, waiting = 0, -1
    while done < n_baskets:
        sizes = np.zeros(min(n_baskets - done, _BATCH_LINES), np.int64)
        items = np.empty(_BATCH_LINES + n_items, np.int32)
        drawn, waiting = _draw_baskets(patterns, mean_size, random, waiting, held, sizes, items)
        numbers = np.repeat(np.arange(drawn), sizes[:drawn])
        ascending = np.sort(numbers * n_items + items[: len(numbers)]) - numbers * n_items
        yield numbers + done, ascending.astype(np.int32)
        done += drawn


def _patterns(spec: Quest, random: Generator) -> Patterns:
    weights = np.empty(spec.n_items + spec.n_patterns)
    sizes = np.empty(spec.n_patterns, np.int64)
    _draw_weights_and_sizes(spec.pattern_size, random, weights, sizes)
    offsets = offsets_of(np.minimum(sizes, spec.n_items))
    items = np.empty(offsets[-1], np.int32)
    held = np.zeros(spec.n_items, np.bool_)
    _draw_patterns(np.cumsum(weights[: spec.n_items]), random, held, offsets, items)
    normal = sum(random.random(spec.n_patterns) for _ in range(12)) - 6.0
    # A confidence of 0 would make a pattern that never gives an item.
    confidences = np.maximum(np.asarray(normal) * _CONFIDENCE_DEVIATION + _CONFIDENCE, 0.05)
    return Patterns(offsets, items, np.cumsum(weights[spec.n_items :]), confidences)


@allocating_kernel
def _draw_weights_and_sizes(mean: float, random: Generator, weights: Floats, sizes: Ints) -> None:
    for at in range(len(weights)):
        weights[at] = _exponential(random)
    for at in range(len(sizes)):
        sizes[at] = _size(mean, random)


@allocating_kernel
def _draw_patterns(
    running_weights: Floats, random: Generator, held: Flags, offsets: Ints, items: Ids
) -> None:
    """Each pattern takes some items from the one before it, and draws the rest by weight."""
    for pattern in range(len(offsets) - 1):
        start, end = offsets[pattern], offsets[pattern + 1]
        before = offsets[max(pattern - 1, 0)]
        shared = min(int((end - start) * _CORRELATION * _exponential(random) + 0.5), end - start)
        at = _take(items, before, start, shared, random, held, items, start)
        while at < end:
            item = _choose(running_weights, random)
            while held[item]:
                item = (item + 1) % len(held)
            held[item] = True
            items[at] = item
            at += 1
        for at in range(start, end):
            held[items[at]] = False


@allocating_kernel
def _draw_baskets(
    patterns: Patterns,
    mean_size: float,
    random: Generator,
    waiting: int,
    held: Flags,
    sizes: Ints,
    items: Ids,
) -> tuple[int, int]:
    """Fill a batch. Return its number of baskets, and the pattern that waits for the next."""
    drawn = end = 0
    while drawn < len(sizes) and end < _BATCH_LINES:
        start, wanted, fruitless = end, _size(mean_size, random), 0
        while end - start < wanted and fruitless < _FRUITLESS_DRAWS:
            pattern = waiting if waiting >= 0 else _choose(patterns.running_weights, random)
            first, last = patterns.offsets[pattern], patterns.offsets[pattern + 1]
            kept, waiting = last - first, -1
            while kept > 0 and random.random() > patterns.confidences[pattern]:
                kept -= 1
            # Half of the patterns that do not fit go in anyway, and half wait for the next basket.
            if end - start + kept > wanted and random.random() < 0.5:
                waiting = pattern
                break
            grown = _take(patterns.items, first, last, kept, random, held, items, end)
            fruitless = fruitless + 1 if grown == end else 0
            end = grown
        for at in range(start, end):
            held[items[at]] = False
        sizes[drawn] = end - start
        drawn += end > start
    return drawn, waiting


@routine
def _take(
    source: Ids,
    first: int,
    last: int,
    number: int,
    random: Generator,
    held: Flags,
    target: Ids,
    end: int,
) -> int:
    """Pick a number of `source[first:last]`, and append those that are not yet held."""
    for at in range(first, last):
        if random.random() * (last - at) < number:
            number -= 1
            if not held[source[at]]:
                held[source[at]] = True
                target[end] = source[at]
                end += 1
    return end


@routine
def _choose(running_weights: Floats, random: Generator) -> int:
    point = random.random() * running_weights[-1]
    low, high = 0, len(running_weights) - 1
    while low < high:
        middle = (low + high) // 2
        if running_weights[middle] > point:
            high = middle
        else:
            low = middle + 1
    return low


@routine
def _size(mean: float, random: Generator) -> int:
    """One more than a Poisson number, which is the count of arrivals within a span of time."""
    size, time = 1, _exponential(random)
    while time < mean - 1:
        size += 1
        time += _exponential(random)
    return size


@routine
def _exponential(random: Generator) -> float:
    """Von Neumann's method: a falling run from x has odd length with probability exp(-x)."""
    whole = 0
    while True:
        first = last = random.random()
        following, length = random.random(), 1
        while following < last:
            last, following, length = following, random.random(), length + 1
        if length % 2:
            return whole + first
        whole += 1
