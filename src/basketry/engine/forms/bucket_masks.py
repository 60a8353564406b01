"""The form for sparse rows over a few thousand columns: a row is a long mask, and a key's bucket
lists its rows.

A step adds up its rows' masks as a circuit would, 512 columns at a time. *Slice* b holds bit b of
every column's count. Only the columns that prove frequent are ever looked at one by one.
"""

from typing import Any

from basketry.engine.forms.planes import plane_for
from basketry.engine.forms.sparse import DROPPED, next_place, start_buckets
from basketry.engine.native.bits import bit_length, first_bits, lowest_bit, popcount, without_lowest
from basketry.engine.native.jit import inlined, routine
from basketry.engine.native.lanes import filled, lane_numbers, load, store, store_chosen, where
from basketry.engine.native.pointers import Int32s, Int64s, address, int64s, prefetch
from basketry.engine.state import (
    COLUMN,
    GOING,
    NEEDS_MEMORY,
    PRUNED,
    RANK,
    Node,
    Walk,
    carve32,
    carve64,
    file_column,
    overdrawn,
    perfect_count,
)

# A mask has words of 32 bits. A word's place and its row's number fit one such word together.
_PLACE_BITS = 8
MOST_WORDS, _MOST_ROWS = 1 << _PLACE_BITS, 1 << 23
MOST_SLICES = 32
_CACHED_ROWS = 4096


@inlined
def _words_for(n_columns: int) -> int:
    return (n_columns + 511) >> 9 << 4


@inlined
def fits(w: Walk, child: Node) -> bool:
    """Masks pay up to a few words for an entry. Forbidden columns cost them next to nothing."""
    width = _words_for(child.n_columns)
    is_filled = child.n_rows * width <= (3 + w.forbids) * w.n_entries
    return is_filled and width <= MOST_WORDS and child.n_rows < _MOST_ROWS


@routine
def project(w: Walk, node: Node, column: int) -> int:
    """Tally the rows of a branch, and leave the frequent forbidden columns in `w.frequent`."""
    first = node.bucket_starts[column]
    count = w.count = node.bucket_starts[column + 1] - first
    w.has_returns = 0
    if count < w.min_count:
        return PRUNED
    low, top = 0 if w.forbids else column >> 9 << 4, max(3, bit_length(count))
    w.budget -= (count + 8) * (node.width - low) >> 5
    _add_up(w, node, node.buckets + first, low, top)

    frequent, perfect, n = w.slices + top * MOST_WORDS, perfect_count(w, node), 0
    for chunk in range(low, node.width, 16):
        words = ~(load(frequent + chunk, 16) == 0) & 0xFFFF
        while words:
            word, words = chunk + lowest_bit(words), without_lowest(words)
            bits, tallies = frequent[word] & COLUMN, filled(w.min_count, 32, 32)
            for at in range(top):
                tallies += where(w.slices[at * MOST_WORDS + word], filled(1 << at, 32, 32))
            store(w.word_tallies, tallies)
            while bits:
                bit, bits = lowest_bit(bits), without_lowest(bits)
                tally = w.word_tallies[bit]
                if 32 * word + bit > column:
                    file_column(w, 32 * word + bit, tally, perfect)
                elif w.forbids and 32 * word + bit < column:
                    if tally == count:
                        return PRUNED
                    w.frequent[n] = tally << 32 | 32 * word + bit
                    n += 1
    w.n_forbidden = w.is_extendable = n
    return GOING


@inlined
def _add_up(w: Walk, node: Node, rows: Int32s, low: int, top: int) -> None:
    """Counts start so high that they carry into slice `top` just as they reach `min_count`."""
    start = (1 << top) - w.min_count
    for at in range(top + 1):
        for word in range(low, node.width, 16):
            store(w.slices + at * MOST_WORDS + word, filled(-(start >> at & 1), 16, 32))
    for group in range(0, w.count, 8):
        a, b = _mask(w, node, rows, group), _mask(w, node, rows, group + 1)
        c, d = _mask(w, node, rows, group + 2), _mask(w, node, rows, group + 3)
        e, f = _mask(w, node, rows, group + 4), _mask(w, node, rows, group + 5)
        g, h = _mask(w, node, rows, group + 6), _mask(w, node, rows, group + 7)
        for at in range(group + 16, min(group + 24, w.count) if node.n_rows > _CACHED_ROWS else 0):
            for word in range(low, node.width, 16):
                prefetch(node.entries + rows[at] + word)
        for word in range(low, node.width, 16):
            ones = w.slices + word
            some = _fours(ones, a + word, b + word, c + word, d + word)
            more = _fours(ones, e + word, f + word, g + word, h + word)
            carry = _carry(ones + 2 * MOST_WORDS, some, more)
            for at in range(3, top + 1):
                carry = _carry(ones + at * MOST_WORDS, carry, filled(0, 16, 32))


@inlined
def _mask(w: Walk, node: Node, rows: Int32s, at: int) -> Int32s:
    """Past the bucket's end, it is the empty mask in front of the others."""
    return node.entries + (rows[at] if at < w.count else -node.width)


@inlined
def _fours(ones: Int32s, a: Int32s, b: Int32s, c: Int32s, d: Int32s) -> Any:
    """Add four masks to the first two slices, and give what carries out of them."""
    some, more = _carry(ones, load(a, 16), load(b, 16)), _carry(ones, load(c, 16), load(d, 16))
    return _carry(ones + MOST_WORDS, some, more)


@inlined
def _carry(total: Int32s, some: Any, more: Any) -> Any:
    """Add two bits to each bit of a slice, and give the carries."""
    before = load(total, 16)
    store(total, before ^ some ^ more)
    return (some & more) | (before & (some ^ more))


@inlined
def size_up(w: Walk, child: Node) -> None:
    """How large the child is with all the selected rows."""
    child.n_rows, child.n_columns, w.n_entries = w.count, w.n_forbidden + child.n_keys, 0
    for at in range(child.n_keys):
        w.n_entries += child.keys[at] >> 32 & RANK
    for at in range(w.n_forbidden):
        w.n_entries += w.frequent[at] >> 32


@inlined
def is_worth_transposing(w: Walk, node: Node, child: Node) -> bool:
    """Whether that costs less than listing the entries, which also drops the rows with no key."""
    transposing = ((w.count + 63) >> 6) * (28 * node.width + child.n_columns)
    return w.n_entries >= 2 * w.count and transposing < 9 * w.n_entries + w.count * node.width


@routine
def transpose(w: Walk, node: Node, column: int, child: Node) -> int:
    """Give the child item masks: turn its rows round, 64 by 64 bits, and pick its columns."""
    child.width, child.plane_size = (w.count + 63) >> 6, plane_for(child.n_columns)
    child.masks, w.scratch.used = carve64(child, child.plane_size * child.width), 0
    squares, places = carve64(w.scratch, 32 * node.width), w.copied_columns
    if overdrawn(child) or overdrawn(w.scratch):
        return NEEDS_MEMORY
    w.budget -= child.width * (node.width + child.n_columns)
    for at in range(child.n_columns):
        own = (w.frequent[at] if at < w.n_forbidden else child.keys[at - w.n_forbidden]) & COLUMN
        places[at] = own & -512 | (own & 63) << 3 | own >> 6 & 7
    rows = node.buckets + node.bucket_starts[column]
    for word in range(child.width):
        for chunk in range(0 if w.n_forbidden else column >> 9 << 4, node.width, 16):
            for at in range(64):
                mask = int64s(address(_mask(w, node, rows, 64 * word + at) + chunk))
                store(squares + 32 * chunk + 8 * at, load(mask, 8))
            _transpose_squares(squares + 32 * chunk)
        masks = child.masks + word * child.plane_size
        for at in range(child.n_columns):
            masks[at] = squares[places[at]]
    return GOING


@inlined
def _transpose_squares(vectors: Int64s) -> None:
    """Each lane of 64 vectors is a square of bits. Swap its corners, then those of its quarters."""
    side, low_halves = 32, COLUMN
    while side:
        for pair in range(32):
            upper = vectors + 8 * (pair + (pair & -side))
            top, bottom = load(upper, 8), load(upper + 8 * side, 8)
            differing = ((top >> side) ^ bottom) & low_halves
            store(upper, top ^ (differing << side))
            store(upper + 8 * side, bottom ^ differing)
        side >>= 1
        low_halves ^= low_halves << side


@routine
def renumber(w: Walk, node: Node, column: int, child: Node) -> int:
    """List the flat entries that the child keeps, numbered as `sparse.renumber` does."""
    n_entries, n_forbidden = w.n_entries, w.n_forbidden
    w.scratch.used = 0
    w.entry_rows, w.entry_columns = carve32(w.scratch, n_entries), carve32(w.scratch, n_entries)
    w.kept_rows = carve32(w.scratch, w.count)
    if overdrawn(w.scratch):
        return NEEDS_MEMORY
    w.budget -= n_entries

    keys, forbidden = w.slices, w.slices + MOST_WORDS
    for word in range(0, node.width, 16):
        store(keys + word, filled(0, 16, 32))
        store(forbidden + word, filled(0, 16, 32))
    for at in range(child.n_keys):
        _want(w, keys, child.keys[at] & COLUMN, at)
    for at in range(n_forbidden):
        _want(w, forbidden, w.frequent[at] & COLUMN, -1 - at)

    # Rows with no key can never be selected again.
    w.n_entries, rows = 0, node.buckets + node.bucket_starts[column]
    n_rows = _list_entries(w, node, rows, w.count, keys, column >> 9 << 4, node.width, False)
    w.n_allowed = w.n_entries
    if n_forbidden:
        _list_entries(w, node, w.kept_rows, n_rows, forbidden, 0, (column + 31) >> 5, True)
    for at in range(child.n_keys):
        w.slots[child.keys[at] & COLUMN] = DROPPED
    for at in range(n_forbidden):
        w.slots[w.frequent[at] & COLUMN] = DROPPED
    child.n_rows = child.n_baskets = n_rows
    return GOING


@inlined
def _want(w: Walk, wanted: Int32s, column: int, slot: int) -> None:
    wanted[column >> 5] |= 1 << (column & 31)
    w.slots[column] = slot


@routine
def _list_entries(
    w: Walk, node: Node, rows: Int32s, n: int, wanted: Int32s, low: int, high: int, keeps_all: bool
) -> int:
    """Add the rows' wanted bits to the flat entries. Gives the number of rows that are kept.

    The entries first form a queue of words. Each stands for its lowest bit, and sends the rest of
    itself to the back, so no branch depends on a bit.
    """
    words, tags, lanes = w.entry_columns, w.entry_rows, lane_numbers(16, 32)
    head = tail = w.n_entries
    n_kept = 0
    for at in range(n):
        before, row = tail, rows[at]
        for word in range(low, high, 16):
            bits = load(node.entries + row + word, 16) & load(wanted + word, 16)
            held = ~(bits == 0) & 0xFFFF
            store_chosen(words + tail, held, bits)
            store_chosen(tags + tail, held, lanes + (n_kept << _PLACE_BITS | word))
            tail += popcount(held)
        w.kept_rows[n_kept] = row
        n_kept += (tail > before) | keeps_all
    while head < tail:
        bits, step = load(words + head, 16), min(16, tail - head)
        bits = bits & (bits - 1)
        held = ~(bits == 0) & first_bits(step)
        store_chosen(tags + tail, held, load(tags + head, 16))
        store_chosen(words + tail, held, bits)
        head, tail = head + step, tail + popcount(held)
    for at in range(w.n_entries, tail):
        words[at] = w.slots[32 * (tags[at] & (MOST_WORDS - 1)) + lowest_bit(words[at])]
        tags[at] >>= _PLACE_BITS
    w.n_entries = tail
    return n_kept


@routine
def from_entries(w: Walk, child: Node) -> int:
    """Build the child from the flat entries. A bucket lists where its rows' masks start."""
    width = child.width = _words_for(child.n_columns)
    masks, heads = carve32(child, (child.n_rows + 1) * width), carve32(child, child.n_keys + 2)
    child.entries, child.bucket_starts = masks + width, heads + -w.n_forbidden
    child.buckets = carve32(child, w.n_allowed)
    if overdrawn(child):
        return NEEDS_MEMORY
    for word in range(0, (child.n_rows + 1) * width, 16):
        store(masks + word, filled(0, 16, 32))
    start_buckets(w, child, heads)
    for at in range(w.n_allowed):
        child.buckets[next_place(heads, w.entry_columns[at])] = w.entry_rows[at] * width
    for at in range(w.n_entries):
        column = w.entry_columns[at] + w.n_forbidden
        child.entries[w.entry_rows[at] * width + (column >> 5)] |= 1 << (column & 31)
    return GOING
