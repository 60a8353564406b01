"""The sparse form: a row lists its columns in order, and a key's bucket lists its entries.

`END` stands between the rows, so a row is found from any of its entries, with one trip to memory.
By value, the `END` after a row carries what the prefix is worth there.

A step first copies what it needs of the selected rows into flat arrays. Loops over those do not
stop at each row's end, which on short rows costs more than the work itself.
"""

from basketry.engine.native.bits import (
    bit_length,
    either,
    first_bits,
    lowest_bit,
    popcount,
    without_lowest,
)
from basketry.engine.native.jit import inlined, routine
from basketry.engine.native.lanes import (
    filled,
    gather,
    load,
    store,
    store_chosen,
    where,
)
from basketry.engine.native.pointers import Int32s, prefetch
from basketry.engine.native.small_sorts import best_values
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
    least_reach,
    overdrawn,
    perfect_count,
)

# The slot of a column that the child does not keep.
DROPPED = -(2**31)
END = -1
# A row is read a vector at a time, backwards too. So the first has this many `END` in front.
MARGIN = 16
# A row is asked for so many rows before it is needed.
_LOOKAHEAD = 24


@routine
def project(w: Walk, node: Node, column: int) -> int:
    """Select the rows of a branch, and tally their allowed columns."""
    entries = node.buckets + node.bucket_starts[column]
    n = count = node.bucket_starts[column + 1] - node.bucket_starts[column]
    while w.by_value and count and entries[count - 1] >= node.baskets_end:
        count -= 1
    w.count, w.has_returns = count, count < n
    if count < w.min_count or (w.forbids and _share_forbidden(w, node, entries)):
        w.budget -= count
        return PRUNED

    scratch, n_entries = w.scratch, node.bucket_loads[column]
    scratch.used = 0
    w.selected_entries, w.row_ends = carve32(scratch, n), carve32(scratch, n + 1)
    w.entry_rows, w.entry_columns = carve32(scratch, n_entries), carve32(scratch, n_entries)
    w.kept_rows = carve32(scratch, n + 1)
    if w.by_value:
        w.row_prefixes, w.entry_values = carve64(scratch, n), carve64(scratch, n_entries)
        w.row_reaches = carve64(scratch, n)
    if overdrawn(scratch):
        return NEEDS_MEMORY
    w.budget -= n_entries

    w.n_selected, w.n_entries, w.value = n, 0, 0
    for row in range(n):
        later = entries[min(row + _LOOKAHEAD, n - 1)]
        prefetch(node.entries + later)
        prefetch(node.entries + later + 16)
        if w.by_value:
            prefetch(node.values + later)
            prefetch(node.values + later + 8)
        end = _append_allowed(w, node, row, entries[row] + 1)
        w.selected_entries[row], w.row_ends[row] = entries[row], w.n_entries
        if w.by_value:
            w.row_prefixes[row] = node.values[end] + node.values[entries[row]]
            w.value += w.row_prefixes[row]

    perfect = perfect_count(w, node)
    for at in range(_tally(w, 0, w.row_ends[count - 1], column + 1, node.n_columns)):
        file_column(w, w.frequent[at] & COLUMN, w.frequent[at] >> 32, perfect)
    if w.is_maximal and w.n_keys == 0:
        w.is_extendable = _tally_forbidden(w, node, column, count) > 0
    return GOING


@inlined
def _append_allowed(w: Walk, node: Node, row: int, start: int) -> int:
    """Add the rest of a row to the flat entries, and give its end."""
    while True:
        columns, target = load(node.entries + start, 16), w.n_entries
        n = lowest_bit((columns == END) | 1 << 16)
        store(w.entry_columns + target, columns)
        store(w.entry_rows + target, filled(row, 16, 32))
        if w.by_value:
            store(w.entry_values + target, load(node.values + start, 8))
            if n > 8:
                store(w.entry_values + target + 8, load(node.values + start + 8, 8))
        w.n_entries, start = target + n, start + n
        if n < 16:
            return start


@inlined
def _append_forbidden(w: Walk, node: Node, row: int, end: int) -> None:
    """Add what a row has before this entry to the flat ones."""
    while True:
        n = 16 - bit_length(load(node.entries + (end - 16), 16) == END)
        end -= n
        store(w.entry_columns + w.n_entries, load(node.entries + end, 16))
        store(w.entry_rows + w.n_entries, filled(row, 16, 32))
        w.n_entries += n
        if n < 16:
            return


@inlined
def _share_forbidden(w: Walk, node: Node, entries: Int32s) -> bool:
    """Whether some forbidden column is in every selected basket. Most die within a few rows."""
    streaks, columns, at, alive = w.streaks, node.entries, 0, True
    while alive and at < w.count:
        entry, alive = entries[at] - 1, False
        while columns[entry] != END:
            unbroken = streaks[columns[entry]] == at
            streaks[columns[entry]] += unbroken
            entry, alive = entry - 1, alive | unbroken
        at += 1
    entry = entries[0] - 1
    while columns[entry] != END:
        streaks[columns[entry]] = 0
        entry -= 1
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
    for row in range(n_baskets):
        later = w.selected_entries[min(row + _LOOKAHEAD, n_baskets - 1)]
        prefetch(node.entries + later)
        prefetch(node.entries + (later - 16))
        _append_forbidden(w, node, row, w.selected_entries[row])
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
    n, reaches = _keep_slots(w, 0, True), w.row_reaches
    for row in range(w.n_selected):
        reaches[row] = 0
    row = gain = 0
    for at in range(n):
        row, gain = rows[at], either(rows[at] == row, gain, 0) + max(0, values[at])
        reaches[row] = gain
    if room < w.n_keys:
        _bound_long_rows(w, room)
    for row in range(w.n_selected):
        reaches[row] = max(0, reaches[row] + w.row_prefixes[row])
    for row in range(w.count, w.n_selected):
        w.stray_reach += reaches[row]
    for at in range(n):
        sums[columns[at]] += reaches[rows[at]]
    for at in range(w.n_keys):
        slots[w.keys[at] & COLUMN] = DROPPED


@inlined
def _bound_long_rows(w: Walk, room: int) -> None:
    """A row with more keys than a result has room for gains only from the best of them."""
    rows, values, end = w.entry_rows, w.entry_values, 0
    while end < w.n_entries:
        first, row = end, rows[end]
        while end < w.n_entries and rows[end] == row:
            end += 1
        if end - first > room:
            w.row_reaches[row] = best_values(values + first, end - first, room, w.best)
            reach = max(0, w.row_reaches[row] + w.row_prefixes[row])
            # A value below the least of the best would have to push that one out. But for
            # closure, the bound must also cover the sets that leave the column out.
            for at in range(first, first if w.forbids else end):
                shortfall = max(0, w.best[room - 1] - values[at])
                w.column_reaches[w.entry_columns[at]] -= min(shortfall, reach)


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
        w.selected_entries[at] = w.selected_entries[row]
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
    """Build the child from the flat entries, which stand row by row. Only keys get buckets."""
    n_allowed, n_rows, n_keys, first_key = w.n_allowed, child.n_rows, child.n_keys, w.n_forbidden
    heads, loads = carve32(child, n_keys + 2), carve32(child, n_keys)
    child.bucket_starts, child.bucket_loads = heads + -first_key, loads + -first_key
    child.entries = carve32(child, MARGIN + w.n_entries + n_rows) + MARGIN
    child.buckets = carve32(child, n_allowed)
    if w.by_value:
        child.values = carve64(child, w.n_entries + n_rows)
    if overdrawn(child):
        return NEEDS_MEMORY
    columns, entries = w.entry_columns, child.entries
    allowed, forbidden = w.row_ends, w.kept_rows
    _find_starts(w, 0, n_allowed, allowed, n_rows)
    _find_starts(w, n_allowed, w.n_entries, forbidden, n_rows)
    start_buckets(w, child, heads)
    for key in range(n_keys):
        loads[key] = 0
    store(entries + -MARGIN, filled(END, 16, 32))
    # Entries move in a loop of their own, since a store to a place just counted delays each load.
    # Their places overwrite their rows, which nothing reads from here on.
    places = w.entry_rows
    place = child.baskets_end = 0
    for row in range(n_rows):
        start, end, n_forbidden = (
            allowed[row],
            allowed[row + 1],
            forbidden[row + 1] - forbidden[row],
        )
        for at in range(0, max(n_forbidden, 1) if w.forbids else 0, 16):
            store(entries + place + at, load(columns + forbidden[row] + at, 16) + first_key)
        place += n_forbidden
        for at in range(start, end):
            places[at] = place + _n_smaller(columns + start, end - start, columns[at])
            loads[columns[at]] += end - start + n_forbidden
        place += end - start
        entries[place] = END
        if w.by_value:
            child.values[place] = w.row_prefixes[row]
            child.baskets_end = place if row < child.n_baskets else child.baskets_end
        place += 1
    for at in range(n_allowed):
        key, entry = columns[at], places[at]
        entries[entry], child.buckets[next_place(heads, key)] = key + first_key, entry
        if w.by_value:
            child.values[entry] = w.entry_values[at]
    if w.by_value:
        _bound_branches(w, child)
    return GOING


@inlined
def start_buckets(w: Walk, child: Node, heads: Int32s) -> None:
    """Sum the buckets' sizes two places on. `next_place` then turns the sums into starts."""
    heads[0] = heads[1] = 0
    for key in range(child.n_keys):
        heads[key + 2] = 0 if w.by_value else child.keys[key] >> 32 & RANK
    for at in range(w.n_allowed if w.by_value else 0):
        heads[w.entry_columns[at] + 2] += 1
    for key in range(child.n_keys):
        heads[key + 2] += heads[key + 1]


@inlined
def _find_starts(w: Walk, start: int, end: int, starts: Int32s, n_rows: int) -> None:
    """Where each row starts within a stretch of the flat entries."""
    for row in range(n_rows + 1):
        starts[row] = 0
    for at in range(start, end):
        starts[w.entry_rows[at] + 1] = at + 1
    for row in range(n_rows + 1):
        start = starts[row] = max(start, starts[row])


@inlined
def _n_smaller(row: Int32s, length: int, column: int) -> int:
    """An entry's place in its row. On long rows this costs far less than their branches will."""
    n, at = popcount((load(row, 32) < column) & first_bits(length)), 32
    while at < length:
        n += popcount((load(row + at, 32) < column) & first_bits(length - at))
        at += 32
    return n


@inlined
def next_place(starts: Int32s, owner: int) -> int:
    place = starts[owner + 1]
    starts[owner + 1] = place + 1
    return place


@inlined
def _bound_branches(w: Walk, child: Node) -> None:
    """A branch reaches only as far as its own column and the later ones."""
    # `END` and the forbidden columns have places too, which stay 0.
    bounds, reach = w.column_reaches + 1, 0
    for column in range(END, child.n_columns):
        bounds[column] = 0
    for entry in range(w.n_entries + child.n_rows - 1, -1, -1):
        column = child.entries[entry]
        value = either((column != END) & (column < w.n_forbidden), 0, child.values[entry])
        bounds[column] += max(0, reach + value) & -(column >= w.n_forbidden)
        reach = either(column == END, value, reach + max(0, value))
    for key in range(child.n_keys):
        child.bounds[key] = min(child.bounds[key], bounds[w.n_forbidden + key])
