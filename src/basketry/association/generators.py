"""The generators of closed itemsets, read off their Hasse diagram.

A subset has the count of a closed set unless it lies within one of the covers. So the generators
are the minimal sets that meet every face, and a depth-first search finds each of them once.
"""

from typing import NamedTuple

import numpy as np

from basketry.association import batches
from basketry.association.arrays import Lists, holds, members, sets_from_pairs
from basketry.association.batches import Steps, in_steps
from basketry.association.lattice import Diagram
from basketry.engine.arrays import Flags, Ids, Ints, Sets
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.query import Run
from basketry.errors import TooManyResults

# The subsets of a generator have distinct closures, so a longer one needs 2^64 closed sets.
_LONGEST = 64
# The depth of the search between two closed sets.
_BETWEEN = -1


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
    starts: Flags


def generators_of(lattice: Diagram, closed: Ints, n_items: int, run: Run) -> tuple[Sets, Ints]:
    """The generators of these closed sets, and the closed set of each."""
    widest = int(np.diff(lattice.starts).max())

    def work(positions: Ints) -> Steps[tuple[Sets, Ints]]:
        lengths = (_LONGEST, _LONGEST, _LONGEST, widest, widest, n_items)
        search, depth = _Search(*(np.zeros(length, np.int64) for length in lengths)), _BETWEEN
        room = batches.ROOM + _LONGEST
        while len(positions):
            out = _Output(np.empty(room, np.int64), np.empty(room, np.int32), np.zeros(room, bool))
            done, written, depth = _generate(lattice, positions, depth, batches.TURNS, search, out)
            starts, positions = out.starts[:written], positions[done:]
            sets = sets_from_pairs(np.cumsum(starts) - 1, out.items[:written], int(starts.sum()))
            yield done, (sets, out.closed[:written][starts])

    found, n_found = [(Sets.of([]), np.empty(0, np.int64))], 0
    for batch in in_steps(work, closed, run):
        found.append(batch)
        if (n_found := n_found + len(batch[0])) > run.max_results:
            raise TooManyResults(
                f"These rules start from more than {run.max_results:,} generators. Try `basis` "
                "closed, `max_size` or a higher threshold, or raise `max_results`."
            )
    return Sets.join([sets for sets, _ in found]), np.concatenate([own for _, own in found])


@inlined
def _tally(faces: Lists, first: int, last: int, search: _Search, depth: int, sign: int) -> None:
    """Add the item at this depth to the chosen ones or, with the sign -1, take it back."""
    item = faces.items[search.entries[depth]]
    for face in range(last - first):
        if holds(faces, first + face, item):
            if search.hits[face] == 1:
                search.alone[search.depth_sums[face]] -= 1
            search.hits[face] += sign
            search.depth_sums[face] += sign * depth
            if search.hits[face] == 1:
                search.alone[search.depth_sums[face]] += 1


@kernel
def _generate(
    lattice: Diagram, closed: Ints, depth: int, turns: int, search: _Search, out: _Output
) -> tuple[int, int, int]:
    """Go on from `depth` in the first closed set, until the turns or the room are used up. Give
    the number of sets finished and of items written, and the depth from which to go on."""
    faces, done, at = lattice.faces, 0, 0
    while done < len(closed) and turns > 0 and at + _LONGEST <= len(out.items):
        first, last = lattice.starts[closed[done]], lattice.starts[closed[done] + 1]
        turns -= last - first
        if depth == _BETWEEN:
            depth, search.faces[0], search.entries[0] = 0, first, faces.offsets[first]
        face, entry = search.faces[depth], search.entries[depth]
        if entry == faces.offsets[face + 1]:
            for item in members(faces, face):
                if search.tried[item] == depth + 1:
                    search.tried[item] = 0
            depth -= 1
            if depth == _BETWEEN:
                done += 1
                continue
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
                out.closed[at], out.starts[at] = closed[done], True
                for level in range(depth + 1):
                    out.items[at + level] = faces.items[search.entries[level]]
                at += depth + 1
        _tally(faces, first, last, search, depth, -1)
        search.tried[faces.items[search.entries[depth]]] = depth + 1
        search.entries[depth] += 1
    return done, at, depth
