"""The few best of many candidates, for kernels."""

from typing import NamedTuple

import numpy as np

from basketry.association.arrays import Floats
from basketry.engine.arrays import Ints
from basketry.engine.native.jit import inlined, routine


class Best(NamedTuple):
    """A heap with the worst first. A higher score is better, and then a lower tag, which also says
    who the candidate is. Its callers say how much of it is in use."""

    scores: Floats
    tags: Ints

    @staticmethod
    def with_room(size: int) -> Best:
        return Best(np.empty(size + 1), np.empty(size + 1, np.int64))


@inlined
def clear(best: Best, size: int) -> None:
    for place in range(size):
        best.scores[place], best.tags[place] = -np.inf, -1


@inlined
def beats(best: Best, place: int, score: float, tag: int) -> bool:
    return score > best.scores[place] or (score == best.scores[place] and tag < best.tags[place])


@routine
def replace_worst(best: Best, size: int, score: float, tag: int) -> None:
    place, child = 0, 1
    while child < size:
        child += child + 1 < size and beats(best, child + 1, best.scores[child], best.tags[child])
        if not beats(best, child, score, tag):
            break
        best.scores[place], best.tags[place] = best.scores[child], best.tags[child]
        place, child = child, 2 * child + 1
    best.scores[place], best.tags[place] = score, tag


@routine
def in_order(best: Best, size: int) -> int:
    """Sort the heap, best first, and say how many candidates it holds."""
    held = size
    for last in range(size - 1, -1, -1):
        score, tag = best.scores[0], best.tags[0]
        replace_worst(best, last, best.scores[last], best.tags[last])
        best.scores[last], best.tags[last] = score, tag
        held -= tag < 0
    return held
