"""The form for few columns: a row is a mask of columns and a weight, and equal rows merge.

There are `width` planes of masks, then one each of weights, payloads and prefixes. Columns keep
their bits in the descendants, until they fit one word.

Rows merge when they agree on the allowed bits, and a forbidden bit survives if both had it. That
is all that closure needs. A maximal search needs exact counts, so there a row's payload holds
the counts that its mask has lost. By value, a payload holds the row's values.
"""

from typing import Any

from basketry.engine.forms.planes import gather_bits, plane_for
from basketry.engine.native.bits import (
    bit_length,
    either,
    first_bits,
    lowest_bit,
    popcount,
    scrambled,
    top_bits,
    without_lowest,
)
from basketry.engine.native.jit import inlined, routine
from basketry.engine.native.lanes import (
    filled,
    load,
    positive,
    resized,
    store,
    store_chosen,
    total,
    where,
)
from basketry.engine.native.pointers import Int64s, address, int32s, int64s
from basketry.engine.native.small_sorts import best_values
from basketry.engine.state import (
    COLUMN,
    GOING,
    NEEDS_MEMORY,
    PRUNED,
    Node,
    Walk,
    carve,
    carve32,
    carve64,
    file_column,
    overdrawn,
    perfect_count,
)

TABLE_BITS = 16


@inlined
def _n_planes(w: Walk, width: int) -> int:
    return width + 1 + w.has_payloads + w.by_value


@inlined
def _lay_out(w: Walk, child: Node, n_rows: int, width: int) -> int:
    """Carve the planes, and give their number."""
    n_planes = _n_planes(w, width)
    plane = child.plane_size = plane_for(n_rows)
    child.width = width
    child.masks = int64s(carve(child, 8 * plane * n_planes))
    child.weights = child.masks + plane * width
    child.payloads = child.weights + plane
    child.prefixes = child.payloads + plane
    return n_planes


@routine
def project(w: Walk, node: Node, branch: int, child: Node) -> int:
    """Select the rows of a branch into the child, and tally their columns."""
    if node.width == 1:
        return _project(w, node, branch, child, 1)
    return _project(w, node, branch, child, node.width)


@inlined
def _project(w: Walk, node: Node, branch: int, child: Node, width: int) -> int:
    n_planes = _lay_out(w, child, node.n_rows, width)
    if overdrawn(child):
        return NEEDS_MEMORY
    column, plane, n = node.keys[branch] & COLUMN, child.plane_size, 0
    tested, bit = node.masks + (column >> 6) * node.plane_size, 1 << (column & 63)
    for row in range(0, node.n_rows, 8):
        holding = ((load(tested + row, 8) & bit) == bit) & first_bits(node.n_rows - row)
        for at in range(n_planes):
            words = load(node.masks + at * node.plane_size + row, 8)
            store_chosen(child.masks + at * plane + n, holding, words)
        n += popcount(holding)
    w.budget -= n + (node.n_rows >> 3)
    child.n_rows, child.ids, child.payload_size = n, node.ids, node.payload_size

    w.has_returns = w.is_extendable = 0
    if w.by_value:
        w.value = 0
        for row in range(n):
            child.prefixes[row] += int64s(child.payloads[row])[column]
            w.value += child.prefixes[row]
            w.has_returns |= child.weights[row] == 0
    weights = filled(0, 8, 64)
    for row in range(0, n, 8):
        weights += where(first_bits(n - row), load(child.weights + row, 8))
    count = w.count = total(weights)
    for word in range(width):
        counts = _tally(child.masks + word * plane, child.weights, n, count)
        allowed = node.tails[branch * width + word]
        others = ~allowed & ~(bit if word == column >> 6 else 0)
        if count < w.min_count or (w.forbids and (counts == count) & others):
            return PRUNED
        if w.is_maximal:
            for row in range(n):
                counts += load(int32s(child.payloads[row]) + 64 * word, 64)
        frequent = counts >= w.min_count
        w.kept_bits[word] = frequent & others if w.forbids else 0
        w.is_extendable |= w.kept_bits[word] != 0
        frequent &= allowed
        if frequent:
            tallies, perfect = w.word_tallies, perfect_count(w, node)
            store(tallies, counts)
            while frequent:
                place = lowest_bit(frequent)
                file_column(w, 64 * word + place, tallies[place], perfect)
                frequent = without_lowest(frequent)
    return GOING


@inlined
def _tally(masks: Int64s, weights: Int64s, n: int, count: int) -> Any:
    """For each bit of a word, the weight of the rows that have it. All rows weigh `count`."""
    if count >> 16:
        counts = filled(0, 64, 32)
        for row in range(n):
            counts += where(masks[row], filled(weights[row], 64, 32))
        return counts
    short_counts = filled(0, 64, 16)
    for row in range(n):
        short_counts += where(masks[row], filled(weights[row], 64, 16))
    return resized(short_counts, 32)


@routine
def value_perfect(w: Walk, child: Node) -> None:
    """Move the perfect columns' values into the prefix, or else sum them into `w.worths`."""
    for at in range(w.n_perfect):
        column, worth = w.perfect[at], 0
        masks = child.masks + (column >> 6) * child.plane_size
        for row in range(child.n_rows):
            value = int64s(child.payloads[row])[column]
            worth += value
            if not (masks[row] >> (column & 63)) & 1:
                # A return row that the closure leaves behind.
                w.value -= child.prefixes[row]
                child.prefixes[row], child.payloads[row] = 0, address(w.zeros)
                for word in range(child.width):
                    child.masks[word * child.plane_size + row] = 0
            elif w.forbids:
                child.prefixes[row] += value
                w.value += value
        w.worths[at] = worth


@inlined
def _key_range(w: Walk, width: int) -> tuple[int, int]:
    """The columns of `w.key_bits` lie within this range, which starts at a whole vector."""
    low = high = 0
    for word in range(width):
        if w.key_bits[word]:
            low = low if high else (64 * word + lowest_bit(w.key_bits[word])) & -8
            high = 64 * word + bit_length(w.key_bits[word])
    return low, high


@routine
def bound_columns(w: Walk, child: Node, room: int) -> None:
    """Sum the reach of each key's rows into `w.column_reaches`."""
    key_bits, plane = w.key_bits, child.plane_size
    for word in range(child.width):
        key_bits[word] = 0
    for at in range(w.n_keys):
        key_bits[(w.keys[at] & COLUMN) >> 6] |= 1 << (w.keys[at] & 63)
    low, high = _key_range(w, child.width)
    w.budget -= child.n_rows * (high - low) >> 3
    reaches = w.row_reaches
    for row in range(child.n_rows):
        values = int64s(child.payloads[row])
        if room < w.n_keys:
            for at in range(w.n_keys):
                w.key_values[at] = values[w.keys[at] & COLUMN]
            gain = best_values(w.key_values, w.n_keys, room, w.best)
        else:
            gains = filled(0, 8, 64)
            for chunk in range(low, high, 8):
                gains += where(
                    key_bits[chunk >> 6] >> (chunk & 63), positive(load(values + chunk, 8))
                )
            gain = total(gains)
        reaches[row] = max(0, child.prefixes[row] + gain)
        w.stray_reach += reaches[row] if child.weights[row] == 0 else 0
    for chunk in range(low, high, 8):
        masks, sums = child.masks + (chunk >> 6) * plane, filled(0, 8, 64)
        for row in range(child.n_rows):
            sums += where(masks[row] >> (chunk & 63), filled(reaches[row], 8, 64))
        store(w.column_reaches + chunk, sums)


@routine
def from_entries(w: Walk, child: Node) -> int:
    """Lay the flat entries out as rows, ready to merge."""
    n_rows, width = child.n_rows, (child.n_columns + 63) >> 6
    _lay_out(w, child, n_rows, width)
    size = child.payload_size = (child.n_columns + 7) & -8 if w.by_value else 32 * width
    values = carve64(child, n_rows * size * w.by_value)
    if overdrawn(child):
        return NEEDS_MEMORY
    for at in range(width * child.plane_size):
        child.masks[at] = 0
    for row in range(n_rows):
        child.weights[row] = row < child.n_baskets
        if w.is_maximal:
            child.payloads[row] = address(w.zeros)
    for at in range(w.n_entries):
        column = w.entry_columns[at] + w.n_forbidden
        child.masks[(column >> 6) * child.plane_size + w.entry_rows[at]] |= 1 << (column & 63)
    for word in range(width):
        w.kept_bits[word] = -1
    if w.by_value:
        for at in range(n_rows * size):
            values[at] = 0
        for at in range(w.n_allowed):
            column = w.entry_columns[at] + w.n_forbidden
            values[w.entry_rows[at] * size + column] = w.entry_values[at]
        for row in range(n_rows):
            child.payloads[row] = address(values + row * size)
            child.prefixes[row] = w.row_prefixes[row]
    return GOING


@routine
def narrow(w: Walk, child: Node) -> int:
    """If the columns that still matter fit one word, move them there."""
    n_columns = child.n_keys
    for word in range(child.width):
        n_columns += popcount(w.kept_bits[word])
    if n_columns > 64:
        return GOING
    ids, columns = carve32(child, n_columns), w.bit_places
    if overdrawn(child):
        return NEEDS_MEMORY
    for at in range(child.n_keys):
        columns[at] = child.keys[at] & COLUMN
        ids[at] = child.ids[columns[at]]
        child.keys[at] += at - columns[at]
    at = child.n_keys
    for word in range(child.width):
        forbidden = w.kept_bits[word]
        while forbidden:
            columns[at] = 64 * word + lowest_bit(forbidden)
            at, forbidden = at + 1, without_lowest(forbidden)
    # The last plane of masks is the one that the weights follow.
    last = child.weights + -child.plane_size
    gather_bits(child, child.n_rows, columns, n_columns, last)
    child.masks, child.ids, child.width, w.kept_bits[0] = last, ids, 1, -1
    return GOING


@routine
def merge(w: Walk, child: Node) -> int:
    """Finish the child: find each branch's allowed columns, and merge rows that agree on them."""
    if child.width == 1:
        return _merge(w, child, 1)
    return _merge(w, child, child.width)


@inlined
def _merge(w: Walk, child: Node, width: int) -> int:
    tails = child.tails = carve64(child, child.n_keys * width)
    # Each new payload serves at least two rows.
    arena = free = carve(child, 8 * child.payload_size * (child.n_rows >> 1) * w.has_payloads)
    n_rows = child.n_rows
    places, doubles = carve32(child, n_rows), carve64(child, n_rows)
    if overdrawn(child):
        return NEEDS_MEMORY
    key_bits, masks, weights, plane = w.key_bits, child.masks, child.weights, child.plane_size
    for word in range(width):
        later = 0
        for branch in range(child.n_keys - 1, -1, -1):
            tails[branch * width + word] = later
            column = child.keys[branch] & COLUMN
            later |= (width == 1 or column >> 6 == word) << (column & 63)
        key_bits[word] = later
        w.kept_bits[word] |= later

    # Each loop's steps are independent, so they overlap. A collision only leaves rows unmerged.
    table, table_bits = w.twins, min(TABLE_BITS, bit_length(n_rows) + 4)
    for row in range(n_rows):
        hashed = 0
        for word in range(width):
            hashed = scrambled(hashed ^ (masks[word * plane + row] & key_bits[word]))
        places[row] = slot = top_bits(hashed, table_bits)
        table[slot] = row
    n_doubles = 0
    for row in range(n_rows):
        twin, differs = table[places[row]], 0
        for word in range(width):
            differs |= (masks[word * plane + twin] ^ masks[word * plane + row]) & key_bits[word]
        doubles[n_doubles] = twin << 32 | row
        n_doubles += (differs == 0) & (twin != row)

    low, high = _key_range(w, width) if w.has_payloads else (0, 0)
    for at in range(n_doubles):
        twin, row = doubles[at] >> 32, doubles[at] & COLUMN
        if w.has_payloads:
            sum_at = child.payloads[twin]
            if not arena <= sum_at < free:
                sum_at, free = free, free + 8 * child.payload_size
            _add_payloads(w, child, twin, row, sum_at, low, high)
        for word in range(width):
            mask, other = masks[word * plane + row], masks[word * plane + twin]
            if w.by_value:
                # Return rows play no part in closure.
                mask |= either(weights[row] == 0, ~key_bits[word], 0)
                other |= either(weights[twin] == 0, ~key_bits[word], 0)
            masks[word * plane + twin], masks[word * plane + row] = mask & other, 0
        weights[twin] += weights[row]

    n = 0
    for row in range(0, n_rows, 8):
        held = filled(0, 8, 64)
        for word in range(width):
            held = held | (load(masks + word * plane + row, 8) & key_bits[word])
        staying = ~(held == 0) & first_bits(min(8, n_rows - row))
        for at in range(_n_planes(w, width)):
            words = load(masks + at * plane + row, 8) & (w.kept_bits[at] if at < width else -1)
            store_chosen(masks + at * plane + n, staying, words)
        n += popcount(staying)
    child.n_rows = n
    w.budget -= n_rows
    if w.by_value:
        _bound_branches(w, child)
    return GOING


@inlined
def _add_payloads(
    w: Walk, child: Node, twin: int, row: int, sum_at: int, low: int, high: int
) -> None:
    first, second = child.payloads[twin], child.payloads[row]
    child.payloads[twin] = sum_at
    if w.by_value:
        child.prefixes[twin] += child.prefixes[row]
        for at in range(low, high, 8):
            store(int64s(sum_at) + at, load(int64s(first) + at, 8) + load(int64s(second) + at, 8))
        return
    for word in range(child.width):
        masks, at = child.masks + word * child.plane_size, 64 * word
        lost = load(int32s(first) + at, 64) + load(int32s(second) + at, 64)
        differing = (masks[twin] ^ masks[row]) & w.kept_bits[word]
        lost += where(differing & masks[twin], filled(child.weights[twin], 64, 32))
        lost += where(differing & masks[row], filled(child.weights[row], 64, 32))
        store(int32s(sum_at) + at, lost)


@inlined
def _bound_branches(w: Walk, child: Node) -> None:
    """A branch reaches only as far as its own column and the later ones."""
    reach = w.row_reaches
    for row in range(child.n_rows):
        reach[row] = child.prefixes[row]
    for branch in range(child.n_keys - 1, -1, -1):
        column, bound = child.keys[branch] & COLUMN, 0
        masks = child.masks + (column >> 6) * child.plane_size
        for row in range(child.n_rows):
            value = int64s(child.payloads[row])[column]
            bound += max(0, reach[row] + value) & -((masks[row] >> (column & 63)) & 1)
            reach[row] += max(0, value)
        child.bounds[branch] = min(child.bounds[branch], bound)


@routine
def keep_full_rows(w: Walk, child: Node) -> bool:
    """If enough rows hold every key, empty the others."""
    plane, count = child.plane_size, 0
    for is_clearing in range(2):
        for row in range(child.n_rows):
            missing = 0
            for word in range(child.width):
                missing |= w.key_bits[word] & ~child.masks[word * plane + row]
            count += either(missing == 0, child.weights[row], 0)
            for word in range(child.width if is_clearing and missing else 0):
                child.masks[word * plane + row] = 0
        if count < w.min_count:
            return False
    return True
