"""The form for very few keys: a table with a cell for each subset of them, and no search below.

Each row goes into the cell of the keys that it holds. Then every cell takes in the cells of its
supersets, one key at a time. That leaves each subset's count, and the columns that at least one
of its rows lacks. A subset is closed if those are all the columns outside it. Values differ from
subset to subset, so each row adds its own to all the subsets that it holds.
"""

from basketry.engine.forms.planes import gather_bits
from basketry.engine.native.bits import first_bits, lowest_bit, popcount, without_lowest
from basketry.engine.native.jit import inlined, routine
from basketry.engine.native.lanes import (
    filled,
    lane_numbers,
    load,
    moved_down,
    popcounts,
    store,
    store_chosen,
    where,
)
from basketry.engine.native.pointers import int64s
from basketry.engine.state import (
    COLUMN,
    GOING,
    NEEDS_MEMORY,
    NO_BRANCH,
    ROW_MASKS,
    SUBSETS,
    Node,
    Walk,
    carve32,
    carve64,
    overdrawn,
)

# A larger table outgrows the fastest cache.
_MOST_KEYS = 12
MOST_VALUED_KEYS = 9
_CELLS_PER_ROW = 128


@inlined
def suits(w: Walk, node: Node, child: Node) -> bool:
    """Not for generators, which must lack every perfect item on their way. Nor does a table know
    which keys are an item and its category."""
    if node.form != ROW_MASKS or w.has_categories or (node.width > 1 if w.forbids else not w.frees):
        return False
    most = min(MOST_VALUED_KEYS if w.by_value else _MOST_KEYS, 2 * (w.max_size - child.size))
    return w.n_keys <= most and 1 << w.n_keys <= _CELLS_PER_ROW * (child.n_rows + 8)


@routine
def build(w: Walk, child: Node) -> int:
    """Make a node of the child's selected rows. Its branches are the subsets that are results."""
    n_keys, n_cells = w.n_keys, max(16, 1 << w.n_keys)
    child.cursor, child.keys = carve64(child, 1), carve64(child, n_keys)
    counts, child.entries = carve32(child, n_cells), carve32(child, n_cells)
    lacks, cells = carve64(child, n_cells * w.forbids), carve64(child, child.n_rows)
    values = child.values = carve64(child, n_cells * w.by_value)
    if overdrawn(child):
        return NEEDS_MEMORY
    w.budget -= n_cells >> 1
    # A subset of free items alone belongs to the family of the node itself.
    columns, branches = w.kept_bits[0], 0
    for at in range(n_keys):
        child.keys[at] = w.keys[at] & COLUMN
        columns |= 1 << (child.keys[at] & 63)
        branches |= (w.keys[at] < NO_BRANCH) << at
    gather_bits(child, child.n_rows, child.keys, n_keys, cells)
    for cell in range(0, n_cells, 16):
        store(counts + cell, filled(0, 16, 32))
        if w.forbids:
            store(lacks + cell, filled(0, 16, 64))
        if w.by_value:
            store(values + cell, filled(0, 16, 64))
    for row in range(child.n_rows):
        counts[cells[row]] += child.weights[row]
        if w.forbids:
            is_return = w.by_value and child.weights[row] == 0
            lacks[cells[row]] |= 0 if is_return else columns & ~child.masks[row]
        if w.by_value:
            _add_values(w, child, row, cells[row])

    for key in range(4, n_keys):
        step = 1 << key
        for pair in range(0, n_cells >> 1, 16):
            cell = pair + (pair & -step)
            store(counts + cell, load(counts + cell, 16) + load(counts + cell + step, 16))
            if w.forbids:
                store(lacks + cell, load(lacks + cell, 16) | load(lacks + cell + step, 16))

    # The first four keys lie within a vector.
    n, lanes, wanted = 0, lane_numbers(16, 32), first_bits(1 << n_keys)
    for cell in range(0, n_cells, 16):
        sums = load(counts + cell, 16)
        sums += where(0x5555, moved_down(sums, 1))
        sums += where(0x3333, moved_down(sums, 2))
        sums += where(0x0F0F, moved_down(sums, 4))
        sums += where(0x00FF, moved_down(sums, 8))
        store(counts + cell, sums)
        passing = (sums >= w.min_count) & wanted & ~(((lanes + cell) & branches) == 0)
        if w.by_value:
            passing &= load(values + cell, 16) >= w.floor
        if w.forbids:
            lacked = load(lacks + cell, 16)
            lacked = lacked | where(0x5555, moved_down(lacked, 1))
            lacked = lacked | where(0x3333, moved_down(lacked, 2))
            lacked = lacked | where(0x0F0F, moved_down(lacked, 4))
            lacked = lacked | where(0x00FF, moved_down(lacked, 8))
            accounted = popcounts(lacked) + popcounts(lane_numbers(16, 64))
            passing &= accounted == popcount(columns) - popcount(cell)
        store_chosen(child.entries + n, passing, lanes + cell)
        n += popcount(passing)
    child.form, child.counts = SUBSETS, counts
    child.cursor[0], child.n_keys, child.n_branches = 0, n_keys, n
    return GOING


@inlined
def _add_values(w: Walk, child: Node, row: int, held: int) -> None:
    """Add what a row is worth to each subset of the keys that it holds."""
    worths, lanes = int64s(child.payloads[row]), lane_numbers(16, 64)
    sums, inside = filled(child.prefixes[row], 16, 64), (lanes & ~held) == 0
    for key in range(4):
        worth = worths[child.keys[min(key, w.n_keys - 1)]]
        sums += where((lanes & (1 << key)) >= 1, filled(worth, 16, 64))
    store(child.values, load(child.values, 16) + where(inside, sums))
    cells, gains, n, rest = w.held_cells, w.cell_gains, 1, held >> 4
    cells[0] = gains[0] = 0
    while rest:
        key, rest = 4 + lowest_bit(rest), without_lowest(rest)
        worth = worths[child.keys[key]]
        for at in range(n):
            cell, gain = cells[at] | 1 << key, gains[at] + worth
            cells[n + at], gains[n + at] = cell, gain
            target = child.values + cell
            store(target, load(target, 16) + where(inside, sums + gain))
        n *= 2
    w.budget -= n


@inlined
def select(w: Walk, node: Node, branch: int, child: Node) -> None:
    """Add a subset's items to the prefix."""
    subset, size = node.entries[branch], node.size
    w.count = node.counts[subset]
    if w.by_value:
        w.value = node.values[subset]
    while subset:
        w.prefix[size] = node.ids[node.keys[lowest_bit(subset)]]
        size, subset = size + 1, without_lowest(subset)
    child.size = size
