"""The Hasse diagram of a family of itemsets, and the counts that closed itemsets imply."""

from typing import NamedTuple

import numpy as np

from basketry.association.arrays import Lists, differences, members, spans
from basketry.association.batches import in_batches
from basketry.association.trie import Trie, next_child, rarest_first, trie_of
from basketry.engine.arrays import Flags, Ids, Ints, Sets, frozen, offsets_of
from basketry.engine.native.jit import inlined, kernel, routine
from basketry.engine.query import Run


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
    path: np.ndarray
    covers: np.ndarray
    last_lacked: Ints


def diagram_of(sets: Sets, n_items: int, run: Run) -> Diagram:
    """The diagram of distinct sets."""
    ranked, _ = rarest_first(sets, n_items)
    trie, ends = trie_of(ranked)
    set_at = np.full(len(trie.items), -1)
    set_at[ends] = np.arange(len(sets))
    lists, longest = Lists.of(ranked), int(sets.sizes.max())

    def step(positions: Ints, room: int) -> tuple[int, Ints]:
        words = longest // 64 + 1
        walk = _Walk(
            np.empty(longest + 1, np.int64),
            np.empty(longest + 1, np.int64),
            np.empty(words, np.uint64),
            np.empty((room, words), np.uint64),
            np.empty(room, np.int64),
        )
        below, n_below = np.empty(room, np.int64), np.empty(len(positions), np.int64)
        done = _find_covers(trie, set_at, lists, positions, walk, below, n_below)
        above = np.repeat(positions[:done], n_below[:done])
        return done, above << 32 | below[: len(above)]

    # Sets that are neighbours in the trie walk the same nodes.
    batches = in_batches(step, set_at[set_at >= 0], run)
    edges = np.sort(np.concatenate([batch for _, batch in batches]))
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
def _flip(bits: np.ndarray, place: int) -> None:
    bits[place >> 6] ^= np.uint64(1) << np.uint64(place & 63)


@inlined
def _is_covered(walk: _Walk, n_covers: int, words: int, place: int) -> bool:
    """Whether a known cover holds the path and every item from `place` on."""
    for cover in range(n_covers - 1, -1, -1):
        if walk.last_lacked[cover] < place:
            for word in range(words):
                if walk.path[word] & ~walk.covers[cover, word]:
                    break
            else:
                return True
    return False


@routine
def _covers_of(trie: Trie, set_at: Ints, items: Ids, walk: _Walk, below: Ints) -> int:
    """Write the set's covers and give their number, or -1 if they do not fit.

    Taking an item before leaving it out meets every subset after its own supersets. So a subset
    that no cover found so far holds is a cover itself.
    """
    size = len(items)
    words = size // 64 + 1
    for word in range(words):
        walk.path[word] = 0
    n_covers = depth = place = 0
    walk.nodes[0] = 0
    while True:
        place, child = next_child(trie, walk.nodes[depth], items, place)
        lower = set_at[walk.nodes[depth]]
        if place < size:
            if not _is_covered(walk, n_covers, words, place):
                _flip(walk.path, place)
                walk.places[depth] = place
                depth, place = depth + 1, place + 1
                walk.nodes[depth] = child
                continue
        elif lower >= 0 and depth < size and not _is_covered(walk, n_covers, words, size):
            if n_covers == len(below):
                return -1
            lacked, kept = size - 1, depth - 1
            while kept >= 0 and walk.places[kept] == lacked:
                lacked, kept = lacked - 1, kept - 1
            for word in range(words):
                walk.covers[n_covers, word] = walk.path[word]
            walk.last_lacked[n_covers] = lacked
            below[n_covers] = lower
            n_covers += 1
        if depth == 0:
            return n_covers
        depth -= 1
        _flip(walk.path, walk.places[depth])
        place = walk.places[depth] + 1


@kernel
def _find_covers(
    trie: Trie, set_at: Ints, sets: Lists, positions: Ints, walk: _Walk, below: Ints, n_below: Ints
) -> int:
    written = 0
    for done in range(len(positions)):
        found = _covers_of(trie, set_at, members(sets, positions[done]), walk, below[written:])
        if found < 0:
            return done
        n_below[done] = found
        written += found
    return len(positions)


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
            for item in members(diagram.faces, edge):
                if marks[item] == row:
                    edge += 1
                    break
            else:
                closure = diagram.below[edge]
                edge = diagram.starts[closure]
        found[row] = closure
        if len(items) == 1:
            of_item[items[0]] = closure
