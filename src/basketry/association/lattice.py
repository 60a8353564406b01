"""The Hasse diagram of a family of itemsets, and the counts that closed itemsets imply."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.association import batches
from basketry.association.arrays import Lists, differences, holds, members, spans
from basketry.association.batches import Steps, in_steps
from basketry.association.trie import Trie, next_child, rarest_first, trie_of
from basketry.engine.arrays import Flags, Ints, Sets, frozen, offsets_of
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.query import Run
from basketry.errors import TooManyResults

_Words = NDArray[np.uint64]
# Where a walk stands between two sets: its depth, its place in the set, and the covers found.
_BETWEEN = (0, 0, 0)
_FIRST_COVERS = 64
# The items of all faces take room. There may be this many for each of `max_results`.
_LACKED_PER_RESULT = 30
# A face that is this many times longer than a set is searched, not read.
_WORTH_A_SEARCH = 16


class Diagram(NamedTuple):
    """Set s covers the sets `below[starts[s]:starts[s + 1]]`: its largest proper subsets in the
    family. Beside `below` run the faces, which are the items that each of those subsets lacks."""

    starts: Ints
    below: Ints
    faces: Lists


class _Walk(NamedTuple):
    """A descent through the trie. Bit p of `path` says that it took the set's item number p, and
    so for each row of `covers`. `last_lacked` is the highest item number that a cover lacks."""

    nodes: Ints
    places: Ints
    path: _Words
    covers: _Words
    last_lacked: Ints


def diagram_of(sets: Sets, n_items: int, run: Run) -> Diagram:
    """The diagram of distinct sets."""
    ranked, _ = rarest_first(sets, n_items)
    trie, ends = trie_of(ranked)
    set_at = np.full(len(trie.items), -1)
    set_at[ends] = np.arange(len(sets))
    lists, sizes, longest = Lists.of(ranked), sets.sizes, int(sets.sizes.max())

    def work(positions: Ints) -> Steps[Ints]:
        words, stand = longest // 64 + 1, _BETWEEN
        nodes, places = np.zeros((2, longest + 1), np.int64)
        covers, last_lacked = (
            np.empty((_FIRST_COVERS, words), np.uint64),
            np.empty(_FIRST_COVERS, np.int64),
        )
        path = np.zeros(words, np.uint64)
        while len(positions):
            if stand[2] == len(covers):
                covers, last_lacked = np.vstack([covers, covers]), np.tile(last_lacked, 2)
            walk, edges = (
                _Walk(nodes, places, path, covers, last_lacked),
                np.empty(batches.ROOM, np.int64),
            )
            done, written, stand = _find_covers(
                trie, set_at, lists, positions, walk, stand, batches.TURNS, edges
            )
            positions = positions[done:]
            yield done, edges[:written].copy()

    found, n_lacked = [], 0
    # Sets that are neighbours in the trie walk the same nodes.
    for edges in in_steps(work, set_at[set_at >= 0], run):
        found.append(edges)
        n_lacked += int((sizes[edges >> 32] - sizes[edges & 0xFFFFFFFF]).sum())
        if n_lacked > _LACKED_PER_RESULT * run.max_results:
            raise TooManyResults(
                f"These rules come from closed itemsets of up to {longest:,} items, which are too "
                "many or too long to compare. Try `max_size`, `max_basket_size` or a higher "
                "threshold, or raise `max_results`."
            )
    edges = np.sort(np.concatenate(found))
    above, below = edges >> 32, edges & 0xFFFFFFFF
    starts = offsets_of(np.bincount(above, minlength=len(sets)))
    return Diagram(starts, below, Lists.of(differences(sets, above, sets, below)))


def at_or_below(diagram: Diagram, positions: Ints) -> Flags:
    """Which sets are subsets of one of these."""
    reached = np.zeros(len(diagram.starts) - 1, np.bool_)
    while len(positions):
        reached[positions] = True
        lower = diagram.below[spans(diagram.starts, positions)[0]]
        positions = np.unique(lower[~reached[lower]])
    return reached


def closures(diagram: Diagram, sets: Sets, within: Ints, n_items: int) -> Ints:
    """The smallest closed superset of each set, given a closed set that holds it."""
    found = np.empty(len(sets), np.int64)
    _descend(
        diagram, Lists.of(sets), frozen(within), np.full(n_items, -1), np.full(n_items, -1), found
    )
    return found


@inlined
def _flip(bits: _Words, place: int) -> None:
    bits[place >> 6] ^= np.uint64(1) << np.uint64(place & 63)


@inlined
def _is_covered(walk: _Walk, n_covers: int, words: int, depth: int, place: int) -> bool:
    """Whether a known cover holds the path and every item from `place` on."""
    for cover in range(n_covers - 1, -1, -1):
        if walk.last_lacked[cover] < place:
            # In a long set, most of a short path's words are empty.
            for at in range(min(words, depth)):
                word = at if words <= depth else walk.places[at] >> 6
                if walk.path[word] & ~walk.covers[cover, word]:
                    break
            else:
                return True
    return False


@kernel
def _find_covers(
    trie: Trie,
    set_at: Ints,
    sets: Lists,
    positions: Ints,
    walk: _Walk,
    stand: tuple[int, int, int],
    turns: int,
    edges: Ints,
) -> tuple[int, int, tuple[int, int, int]]:
    """Go on in the first set, until the turns or some room are used up. Give the number of sets
    finished and of edges written, and where the walk stands.

    Taking an item before leaving it out meets every subset after its own supersets. So a subset
    that no cover found so far holds is a cover itself.
    """
    depth, place, n_covers = stand
    written = 0
    for done in range(len(positions)):
        items = members(sets, positions[done])
        size, words = len(items), len(items) // 64 + 1
        while True:
            if turns < 0 or written == len(edges) or n_covers == len(walk.covers):
                return done, written, (depth, place, n_covers)
            turns -= n_covers + words
            place, child = next_child(trie, walk.nodes[depth], items, place)
            lower = set_at[walk.nodes[depth]]
            if place < size:
                if not _is_covered(walk, n_covers, words, depth, place):
                    _flip(walk.path, place)
                    walk.places[depth] = place
                    depth, place = depth + 1, place + 1
                    walk.nodes[depth] = child
                    continue
            elif (
                lower >= 0 and depth < size and not _is_covered(walk, n_covers, words, depth, size)
            ):
                lacked, kept = size - 1, depth - 1
                while kept >= 0 and walk.places[kept] == lacked:
                    lacked, kept = lacked - 1, kept - 1
                for word in range(words):
                    walk.covers[n_covers, word] = walk.path[word]
                walk.last_lacked[n_covers] = lacked
                edges[written] = positions[done] << 32 | lower
                n_covers, written = n_covers + 1, written + 1
            if depth == 0:
                place = n_covers = 0
                break
            depth -= 1
            _flip(walk.path, walk.places[depth])
            place = walk.places[depth] + 1
    return len(positions), written, (depth, place, n_covers)


@kernel
def _descend(
    diagram: Diagram, sets: Lists, within: Ints, marks: Ints, of_item: Ints, found: Ints
) -> None:
    """Step down to any cover that still holds the set. `of_item` remembers single items."""
    for row in range(len(within)):
        items = members(sets, row)
        if len(items) == 1 and of_item[items[0]] >= 0:
            found[row] = of_item[items[0]]
            continue
        for item in items:
            marks[item] = row
        closure = within[row]
        edge = diagram.starts[closure]
        while edge < diagram.starts[closure + 1]:
            face = members(diagram.faces, edge)
            is_long = len(face) > _WORTH_A_SEARCH * len(items)
            for at in range(len(items) if is_long else len(face)):
                if holds(diagram.faces, edge, items[at]) if is_long else marks[face[at]] == row:
                    edge += 1
                    break
            else:
                closure = diagram.below[edge]
                edge = diagram.starts[closure]
        found[row] = closure
        if len(items) == 1:
            of_item[items[0]] = closure
