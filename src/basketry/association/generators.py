"""The generators of closed itemsets, read off their Hasse diagram.

A subset has the count of a closed set unless it lies within one of the covers. So the generators
are the minimal sets that meet every face, and a depth-first
search finds each of them once.
"""

from typing import Any, NamedTuple

import numpy as np

from basketry.association.arrays import Lists, members, sets_from_pairs
from basketry.association.batches import in_batches
from basketry.association.lattice import Diagram
from basketry.engine.arrays import Ids, Ints, Sets, offsets_of
from basketry.engine.native.jit import inlined, kernel, routine
from basketry.engine.query import Run
from basketry.errors import TooManyResults

# The subsets of a generator have distinct closures, so a longer one needs 2^64 closed sets.
_LONGEST = 64


class _Search(NamedTuple):
    """By depth: the face that the item was `chosen` to meet, its `entry` among the faces' items,
    and how many faces it meets `alone`. By face: the `hits` and the sum of their depths. By item:
    the depth, from 1, at which an earlier branch tried it."""

    faces: Ints
    entries: Ints
    alone: Ints
    hits: Ints
    depth_sums: Ints
    tried: Ints


class _Output(NamedTuple):
    """Each generator's items are a run of `items`, and `starts` is 1 where a run begins."""

    closed: Ints
    items: Ids
    starts: np.ndarray


def generators_of(lattice: Diagram, closed: Ints, n_items: int, run: Run) -> tuple[Sets, Ints]:
    """The generators of these closed sets, and the closed set of each."""
    widest = int(np.diff(lattice.starts).max())

    def step(positions: Ints, room: int) -> tuple[int, tuple[Sets, Ints]]:
        if room > _LONGEST * run.max_results:
            raise _too_many(run)
        lengths = (_LONGEST, _LONGEST, _LONGEST, widest, widest, n_items)
        search = _Search(*(np.zeros(length, np.int64) for length in lengths))
        out = _Output(np.empty(room, np.int64), np.empty(room, np.int32), np.zeros(room, np.bool_))
        done, written = _find_generators(lattice, positions, search, out)
        starts = out.starts[:written]
        sets = sets_from_pairs(offsets_of(starts)[1:] - 1, out.items[:written], int(starts.sum()))
        return done, (sets, out.closed[:written][starts])

    batches, n_found = [(Sets.of([]), np.empty(0, np.int64))], 0
    for _, batch in in_batches(step, closed, run):
        batches.append(batch)
        n_found += len(batch[0])
        if n_found > run.max_results:
            raise _too_many(run)
    return Sets.join([sets for sets, _ in batches]), np.concatenate([own for _, own in batches])


def _too_many(run: Run) -> TooManyResults:
    return TooManyResults(
        f"These rules start from more than {run.max_results:,} generators. Try `basis` closed, "
        "`max_size` or a higher threshold, or raise `max_results`."
    )


@inlined
def _tally(faces: Lists, first: int, last: int, search: _Search, depth: int, sign: int) -> None:
    """Add the item at this depth to the chosen ones or, with the sign -1, take it back."""
    item = faces.items[search.entries[depth]]
    for face in range(last - first):
        for own in members(faces, first + face):
            if own == item:
                if search.hits[face] == 1:
                    search.alone[search.depth_sums[face]] -= 1
                search.hits[face] += sign
                search.depth_sums[face] += sign * depth
                if search.hits[face] == 1:
                    search.alone[search.depth_sums[face]] += 1


@routine
def _generate(lattice: Diagram, closed: int, search: _Search, out: _Output, at: int) -> int:
    """Write the generators from `at` on and say where they end, or -1 if they do not fit."""
    faces, first, last = lattice.faces, lattice.starts[closed], lattice.starts[closed + 1]
    depth = 0
    search.faces[0], search.entries[0] = first, faces.offsets[first]
    while True:
        face, entry = search.faces[depth], search.entries[depth]
        if entry == faces.offsets[face + 1]:
            for item in members(faces, face):
                if search.tried[item] == depth + 1:
                    search.tried[item] = 0
            if depth == 0:
                return at
            depth -= 1
        elif search.tried[faces.items[entry]]:
            search.entries[depth] += 1
            continue
        else:
            _tally(faces, first, last, search, depth, 1)
            for earlier in range(depth):
                if search.alone[earlier] == 0:
                    break
            else:
                while face < last and search.hits[face - first]:
                    face += 1
                if face < last:
                    depth += 1
                    search.faces[depth], search.entries[depth] = face, faces.offsets[face]
                    continue
                if at + depth >= len(out.items):
                    return -1
                out.closed[at], out.starts[at] = closed, True
                for level in range(depth + 1):
                    out.items[at + level] = faces.items[search.entries[level]]
                at += depth + 1
        _tally(faces, first, last, search, depth, -1)
        search.tried[faces.items[search.entries[depth]]] = depth + 1
        search.entries[depth] += 1


@kernel
def _find_generators(
    lattice: Diagram, closed: Ints, search: _Search, out: _Output
) -> tuple[int, int]:
    written: Any = np.int64(0)
    for done in range(len(closed)):
        end = _generate(lattice, closed[done], search, out, written)
        if end < 0:
            return done, written
        written = end
    return len(closed), written
