"""The sparse form: a row lists its columns in order, and a column's bucket lists its rows.

A step first copies what it needs of the selected rows into flat arrays. Loops over those do not
stop at each row's end, which on short rows costs more than the work itself.
"""

from basketry.engine.native.bits import first_bits, lowest_bit, popcount, without_lowest
from basketry.engine.native.jit import inlined, routine
from basketry.engine.native.lanes import (
    filled,
    gather,
    load,
    positive,
    store,
    store_chosen,
    total,
    where,
)
from basketry.engine.native.pointers import Int32s, prefetch
from basketry.engine.native.small_sorts import best_values
from basketry.engine.state import (
    COLUMN,
    GOING,
    NEEDS_MEMORY,
    PRUNED,
    Node,
    Walk,
    carve32,
    carve64,
    file_column,
    least_reach,
    overdrawn,
    perfect_count,
)

# The slot of a column that the child does not keep.
DROPPED = -(2**31)
# So many entries are put in order at a time, within the processor's cache.
_STRETCH = 1 << 17


@routine
def project(w: Walk, node: Node, column: int) -> int:
    """Select the rows of a branch, and tally their allowed columns."""
    first = node.bucket_starts[column]
    n = node.bucket_starts[column + 1] - first
    rows, entries, starts = node.bucket_rows + first, node.bucket_entries + first, node.starts
    n_entries = count = 0
    for at in range(n):
        n_entries += starts[rows[at] + 1] - starts[rows[at]]
        count += rows[at] < node.n_baskets
        prefetch(node.entries + entries[at])
        prefetch(node.entries + entries[at] + 16)
    w.budget -= n_entries
    w.count, w.has_returns = count, count < n
    if count < w.min_count:
        return PRUNED
    if w.forbids and _share_forbidden(w, node, rows, entries):
        return PRUNED

    scratch = w.scratch
    scratch.used = 0
    w.selected_rows, w.selected_entries = carve32(scratch, n), carve32(scratch, n)
    w.entry_rows, w.entry_columns = carve32(scratch, n_entries), carve32(scratch, n_entries)
    w.row_ends, w.kept_rows = carve32(scratch, n), carve32(scratch, n)
    if w.by_value:
        w.row_prefixes, w.entry_values = carve64(scratch, n), carve64(scratch, n_entries)
        w.row_reaches = carve64(scratch, n)
    if overdrawn(scratch):
        return NEEDS_MEMORY

    w.n_selected, w.n_entries = n, 0
    for at in range(n):
        w.selected_rows[at], w.selected_entries[at] = rows[at], entries[at]
        _append(w, node, at, entries[at] + 1, starts[rows[at] + 1], w.by_value)
        w.row_ends[at] = w.n_entries
    if w.by_value:
        w.value = 0
        for at in range(n):
            w.row_prefixes[at] = node.prefixes[rows[at]] + node.values[entries[at]]
            w.value += w.row_prefixes[at]

    perfect = perfect_count(w, node)
    for at in range(_tally(w, 0, w.row_ends[count - 1], column + 1, node.n_columns)):
        file_column(w, w.frequent[at] & COLUMN, w.frequent[at] >> 32, perfect)
    if w.is_maximal and w.n_keys == 0:
        w.is_extendable = _tally_forbidden(w, node, column, count) > 0
    return GOING


@inlined
def _append(w: Walk, node: Node, row: int, start: int, end: int, with_values: bool) -> None:
    """Add a stretch of the node's entries to the flat ones."""
    target = w.n_entries
    w.n_entries += end - start
    while True:
        store(w.entry_columns + target, load(node.entries + start, 16))
        store(w.entry_rows + target, filled(row, 16, 32))
        if with_values:
            store(w.entry_values + target, load(node.values + start, 16))
        start += 16
        target += 16
        if start >= end:
            return


@inlined
def _share_forbidden(w: Walk, node: Node, rows: Int32s, entries: Int32s) -> bool:
    """Whether some forbidden column is in every selected basket. Most die within a few rows."""
    streaks, columns = w.streaks, node.entries
    if w.count == 1:
        return entries[0] > node.starts[rows[0]]
    for entry in range(node.starts[rows[0]], entries[0]):
        streaks[columns[entry]] = 1
    at, alive = 1, entries[0] > node.starts[rows[0]]
    while alive and at < w.count:
        alive = False
        for entry in range(node.starts[rows[at]], entries[at]):
            unbroken = streaks[columns[entry]] == at
            streaks[columns[entry]] += unbroken
            alive |= unbroken
        at += 1
    for entry in range(node.starts[rows[0]], entries[0]):
        streaks[columns[entry]] = 0
    return alive


@routine
def _tally(w: Walk, start: int, end: int, low: int, high: int) -> int:
    """Count flat entries, whose columns lie in a range. List the frequent ones in `w.frequent`."""
    tallies, columns, n = w.tallies, w.entry_columns, 0
    for at in range(start, end):
        tallies[columns[at]] += 1
    if high - low > 16 * (end - start):
        for at in range(start, end):
            column = columns[at]
            w.frequent[n] = tallies[column] << 32 | column
            n += tallies[column] >= w.min_count
            tallies[column] = 0
        return n
    for chunk in range(low, high, 64):
        frequent = (load(tallies + chunk, 64) >= w.min_count) & first_bits(high - chunk)
        while frequent:
            column = chunk + lowest_bit(frequent)
            w.frequent[n] = tallies[column] << 32 | column
            n += 1
            frequent = without_lowest(frequent)
        store(tallies + chunk, filled(0, 64, 32))
    return n


@routine
def _tally_forbidden(w: Walk, node: Node, column: int, n_baskets: int) -> int:
    """Add the forbidden entries of the selected baskets to the flat ones, and tally them."""
    start = w.n_entries
    for at in range(n_baskets):
        _append(w, node, at, node.starts[w.selected_rows[at]], w.selected_entries[at], False)
    return _tally(w, start, w.n_entries, 0, column)


@routine
def value_perfect(w: Walk) -> None:
    """Move the perfect columns' values into the prefix, or else sum them into `w.worths`."""
    slots, columns, values = w.slots, w.entry_columns, w.entry_values
    for at in range(w.n_perfect):
        slots[w.perfect[at]] = at
        w.worths[at] = 0
    start = w.value = 0
    for row in range(w.n_selected):
        end, held, gained = w.row_ends[row], 0, 0
        for at in range(start, end):
            slot = slots[columns[at]]
            if slot != DROPPED:
                held += 1
                gained += values[at]
                w.worths[slot] += values[at]
        if held < w.n_perfect:
            # A return row that the closure leaves behind. No child keeps column 0 as allowed.
            w.row_prefixes[row] = 0
            for at in range(start, end):
                columns[at] = 0
        elif w.forbids:
            w.row_prefixes[row] += gained
        w.value += w.row_prefixes[row]
        start = end
    for at in range(w.n_perfect):
        slots[w.perfect[at]] = DROPPED


@routine
def bound_columns(w: Walk, room: int) -> None:
    """Drop the entries of columns that are no keys, and sum the reach of each key."""
    slots, sums = w.slots, w.column_reaches
    columns, rows, values = w.entry_columns, w.entry_rows, w.entry_values
    for at in range(w.n_keys):
        column = w.keys[at] & COLUMN
        slots[column], sums[column] = column, 0
    w.budget -= w.n_entries
    n, end = _keep_slots(w, 0, True), 0
    for row in range(w.n_selected):
        first, gains, least = end, filled(0, 8, 64), 0
        while True:
            own = (load(rows + end, 8) == row) & first_bits(n - end)
            gains += where(own, positive(load(values + end, 8)))
            if own != 255:
                break
            end += 8
        end, reach = end + popcount(own), total(gains)
        if end - first > room:
            reach = best_values(values + first, end - first, room, w.best)
            least = w.best[room - 1]
        reach += w.row_prefixes[row]
        w.row_reaches[row] = max(0, reach)
        w.stray_reach += max(0, reach) if row >= w.count else 0
        for at in range(first, end):
            # A value below the least of the best would have to push that one out. But for
            # closure, the bound must also cover the sets that leave the column out.
            shortfall = 0 if w.forbids else max(0, least - values[at])
            sums[columns[at]] += max(0, reach - shortfall)
    for at in range(w.n_keys):
        slots[w.keys[at] & COLUMN] = DROPPED


@routine
def renumber(w: Walk, node: Node, column: int, child: Node) -> None:
    """Leave the flat entries that the child keeps, with its own row numbers.

    A key's column becomes its place among the keys, and forbidden columns count down from -1.
    """
    slots, rows = w.slots, w.entry_rows
    for at in range(child.n_keys):
        slots[child.keys[at] & COLUMN] = at
    n_allowed = w.n_allowed = _keep_slots(w, 0, w.by_value)
    for at in range(child.n_keys):
        slots[child.keys[at] & COLUMN] = DROPPED

    # Rows with no key can never be selected again.
    w.kept_rows[0], n_rows = rows[0], min(1, n_allowed)
    for at in range(1, n_allowed, 16):
        current = load(rows + at, 16)
        is_new = (load(rows + at + -1, 16) < current) & first_bits(n_allowed - at)
        store_chosen(w.kept_rows + n_rows, is_new, current)
        n_rows += popcount(is_new)
    if n_rows < w.n_selected:
        n, previous = -1, -1
        for at in range(n_allowed):
            n += rows[at] != previous
            previous, rows[at] = rows[at], n
    n_baskets = 0
    for at in range(n_rows):
        row = w.kept_rows[at]
        n_baskets += row < w.count
        w.selected_rows[at], w.selected_entries[at] = w.selected_rows[row], w.selected_entries[row]
        if w.by_value:
            w.row_prefixes[at], w.row_reaches[at] = w.row_prefixes[row], w.row_reaches[row]
    child.n_rows, child.n_baskets = n_rows, n_baskets

    w.n_forbidden = 0
    if w.forbids:
        _keep_forbidden(w, node, column, child)
    child.n_columns = w.n_forbidden + child.n_keys


@inlined
def _keep_forbidden(w: Walk, node: Node, column: int, child: Node) -> None:
    """Add the entries of the forbidden columns that could be in all the rows of a result."""
    n, frequent = _tally_forbidden(w, node, column, child.n_baskets), w.frequent
    if w.by_value:
        reaches, floor, n_frequent, n = w.column_reaches, least_reach(w, child), n, 0
        for at in range(w.n_allowed, w.n_entries):
            reaches[w.entry_columns[at]] = 0
        for at in range(w.n_allowed, w.n_entries):
            reaches[w.entry_columns[at]] += w.row_reaches[w.entry_rows[at]]
        for at in range(n_frequent):
            frequent[n] = frequent[at]
            n += reaches[frequent[at] & COLUMN] >= floor
    for at in range(n):
        w.slots[frequent[at] & COLUMN] = -1 - at
    _keep_slots(w, w.n_allowed, False)
    for at in range(n):
        w.slots[frequent[at] & COLUMN] = DROPPED
    w.n_forbidden = n


@inlined
def _keep_slots(w: Walk, start: int, with_values: bool) -> int:
    """Replace the columns of the entries from `start` on by their slots, or drop them."""
    columns, rows, kept = w.entry_columns, w.entry_rows, start
    for at in range(start, w.n_entries, 16):
        inside = first_bits(w.n_entries - at)
        slots = gather(w.slots, where(inside, load(columns + at, 16)))
        staying = (slots >= DROPPED + 1) & inside
        store_chosen(columns + kept, staying, slots)
        store_chosen(rows + kept, staying, load(rows + at, 16))
        if with_values:
            store_chosen(w.entry_values + kept, staying, load(w.entry_values + at, 16))
        kept += popcount(staying)
    w.n_entries = kept
    return kept


@routine
def from_entries(w: Walk, child: Node) -> int:
    """Build the child from the flat entries. Only keys get buckets."""
    n, n_allowed, n_rows, n_keys = w.n_entries, w.n_allowed, child.n_rows, child.n_keys
    # Sizes are summed two places on, and so become starts as a cursor one place on moves up.
    starts, heads = carve32(child, n_rows + 2), carve32(child, n_keys + 2)
    child.starts, child.bucket_starts = starts, heads + -w.n_forbidden
    child.entries, unplaced = carve32(child, n), carve32(child, n_keys)
    child.bucket_rows, child.bucket_entries = carve32(child, n_allowed), carve32(child, n_allowed)
    if w.by_value:
        child.values, child.prefixes = carve64(child, n), carve64(child, n_rows)
    if overdrawn(child):
        return NEEDS_MEMORY
    columns, rows = w.entry_columns, w.entry_rows
    _sum_sizes(rows, n, starts, n_rows)
    _sum_sizes(columns, n_allowed, heads, n_keys)
    for key in range(n_keys):
        unplaced[key] = heads[key + 1]
    for at in range(n_allowed, n):
        child.entries[_next_place(starts, rows[at])] = columns[at] + w.n_forbidden
    # Going through the buckets sorts each row.
    last = 0
    while last < n_allowed:
        first, last = last, min(n_allowed, last + _STRETCH + 8 * n_keys)
        while last < n_allowed and rows[last] == rows[last - 1]:
            last += 1
        for at in range(first, last):
            place = _next_place(heads, columns[at])
            child.bucket_rows[place] = rows[at]
            if w.by_value:
                child.bucket_entries[place] = at
        for key in range(n_keys):
            for place in range(unplaced[key], heads[key + 1]):
                entry = _next_place(starts, child.bucket_rows[place])
                child.entries[entry] = key + w.n_forbidden
                if w.by_value:
                    child.values[entry] = w.entry_values[child.bucket_entries[place]]
                child.bucket_entries[place] = entry
            unplaced[key] = heads[key + 1]
    if w.by_value:
        _bound_branches(w, child)
    return GOING


@inlined
def _sum_sizes(owners: Int32s, n: int, starts: Int32s, n_owners: int) -> None:
    for at in range(n_owners + 2):
        starts[at] = 0
    for at in range(n):
        starts[owners[at] + 2] += 1
    for at in range(n_owners):
        starts[at + 2] += starts[at + 1]


@inlined
def _next_place(starts: Int32s, owner: int) -> int:
    place = starts[owner + 1]
    starts[owner + 1] = place + 1
    return place


@inlined
def _bound_branches(w: Walk, child: Node) -> None:
    """A branch reaches only as far as its own column and the later ones."""
    reach, heads = w.row_reaches, child.bucket_starts + w.n_forbidden
    for row in range(child.n_rows):
        child.prefixes[row] = reach[row] = w.row_prefixes[row]
    for branch in range(child.n_keys - 1, -1, -1):
        bound = 0
        for place in range(heads[branch], heads[branch + 1]):
            row, value = child.bucket_rows[place], child.values[child.bucket_entries[place]]
            bound += max(0, reach[row] + value)
            reach[row] += max(0, value)
        child.bounds[branch] = min(child.bounds[branch], bound)
