"""The form for few rows: a column is a mask of rows, and a count is a popcount.

A child keeps only the words in which it has rows, and packs them closer where that pays. By value
a mask is always one word, and a column's payload holds its value in each row.
"""

from typing import Any

from basketry.engine.forms.planes import gather_bits, plane_for
from basketry.engine.native.bits import first_bits, lowest_bit, popcount, without_lowest
from basketry.engine.native.jit import inlined, routine
from basketry.engine.native.lanes import (
    filled,
    lane_numbers,
    load,
    n_lanes,
    popcounts,
    positive,
    store,
    store_chosen,
    total,
    where,
)
from basketry.engine.native.pointers import Int64s, address, int64s
from basketry.engine.state import (
    COLUMN,
    GOING,
    NEEDS_MEMORY,
    PRUNED,
    Node,
    Walk,
    carve32,
    carve64,
    least_reach,
    overdrawn,
    perfect_count,
)


@routine
def project(w: Walk, node: Node, column: int, child: Node) -> int:
    """Tally the rows of a branch. A narrow node's child gets its forbidden masks at once, and a
    wide node lists those columns to be copied."""
    if w.by_value or node.width == 1:
        return _project(w, node, column, child, True, lane_numbers(8, 64))
    return _project(w, node, column, child, False, lane_numbers(32, 64))


@inlined
def _project(w: Walk, node: Node, column: int, child: Node, is_narrow: bool, lanes: Any) -> int:
    baskets = count = width = 0
    if is_narrow:
        child.masks = carve64(child, node.n_columns)
        if w.by_value:
            child.prefixes = carve64(child, node.payload_size)
        if overdrawn(child):
            return NEEDS_MEMORY
        baskets = w.branch_rows[0] = node.masks[column]
        if w.by_value:
            baskets &= node.basket_mask
        count, width = popcount(baskets), 1
    else:
        for word in range(node.width):
            rows = node.masks[word * node.plane_size + column]
            w.branch_rows[width], w.word_planes[width] = rows, word * node.plane_size
            count, width = count + popcount(rows), width + (rows != 0)
    w.budget -= node.n_columns * width >> 2
    w.count, w.has_returns, child.width = count, is_narrow and baskets != w.branch_rows[0], width
    if count < w.min_count:
        return PRUNED

    n, step = 0, n_lanes(lanes)
    for chunk in range(0, column if w.forbids else 0, step):
        masks = load(node.masks + chunk, lanes) & baskets
        counts = popcounts(masks) if is_narrow else _wide_counts(w, node, chunk, width, lanes)
        if (counts == count) & first_bits(column - chunk):
            return PRUNED
        frequent = (counts >= w.min_count) & first_bits(column - chunk)
        if is_narrow:
            store_chosen(child.masks + n, frequent, masks)
        elif frequent:
            store_chosen(w.copied_columns + n, frequent, lanes + chunk)
        n += popcount(frequent)
    w.n_forbidden = w.is_extendable = n

    n, perfect = 0, perfect_count(w, node)
    for chunk in range(column + 1, node.n_columns, step):
        masks = load(node.masks + chunk, lanes) & baskets
        counts = popcounts(masks) if is_narrow else _wide_counts(w, node, chunk, width, lanes)
        frequent = (counts >= w.min_count) & first_bits(node.n_columns - chunk)
        full = (counts == perfect) & frequent
        store_chosen(w.keys + n, frequent & ~full, counts << 32 | lanes + chunk)
        n += popcount(frequent & ~full)
        while full:
            w.perfect[w.n_perfect] = chunk + lowest_bit(full)
            w.n_perfect += 1
            full = without_lowest(full)
    w.n_keys = n
    if w.by_value:
        child.payload_size, child.basket_mask = node.payload_size, node.basket_mask
        _add_to_prefixes(w, node, column, node.prefixes, child)
    return GOING


@inlined
def _wide_counts(w: Walk, node: Node, chunk: int, width: int, lanes: Any) -> Any:
    counts = filled(0, lanes, 64)
    for word in range(width):
        masks = load(node.masks + w.word_planes[word] + chunk, lanes)
        counts += popcounts(masks & w.branch_rows[word])
    return counts


@inlined
def _add_to_prefixes(w: Walk, node: Node, column: int, prefixes: Int64s, child: Node) -> None:
    values, sums = int64s(node.payloads[column]), filled(0, 8, 64)
    for row in range(0, node.payload_size, 8):
        added = where(w.branch_rows[0] >> row, load(prefixes + row, 8) + load(values + row, 8))
        store(child.prefixes + row, added)
        sums += added
    w.value = total(sums)


@inlined
def _sum_rows(values: Int64s, rows: int, size: int) -> int:
    sums = filled(0, 8, 64)
    for row in range(0, size, 8):
        sums += where(rows >> row, load(values + row, 8))
    return total(sums)


@routine
def value_perfect(w: Walk, node: Node, child: Node) -> None:
    """Move the perfect columns' values into the prefix, or else sum them into `w.worths`."""
    for at in range(w.n_perfect):
        column = w.perfect[at]
        if w.forbids:
            w.branch_rows[0] &= node.masks[column]
            _add_to_prefixes(w, node, column, child.prefixes, child)
        else:
            w.worths[at] = _sum_rows(
                int64s(node.payloads[column]), w.branch_rows[0], node.payload_size
            )


@routine
def bound_columns(w: Walk, node: Node, child: Node) -> None:
    """Sum the reach of each key's rows. Keys that fall short cease to count."""
    size, rows = node.payload_size, w.branch_rows[0]
    raw, reach = w.signed_reaches, w.cut_reaches
    w.budget -= w.n_keys * size >> 2
    for row in range(0, size, 8):
        sums = load(child.prefixes + row, 8)
        for at in range(w.n_keys):
            sums += positive(load(int64s(node.payloads[w.keys[at] & COLUMN]) + row, 8))
        store(raw + row, sums)
        store(reach + row, positive(sums))
    w.stray_reach = _sum_rows(reach, rows & ~node.basket_mask, size)
    floor = least_reach(w, child)
    for at in range(w.n_keys):
        column = w.keys[at] & COLUMN
        w.column_reaches[column] = _sum_rows(reach, node.masks[column] & rows, size)
        if w.column_reaches[column] < floor:
            for row in range(0, size, 8):
                sums = load(raw + row, 8) - positive(load(int64s(node.payloads[column]) + row, 8))
                store(raw + row, sums)
                store(reach + row, positive(sums))


@routine
def from_entries(w: Walk, child: Node) -> int:
    """Build the child from the flat entries."""
    width = child.width = (child.n_rows + 63) >> 6
    plane = child.plane_size = plane_for(child.n_columns)
    size = child.payload_size = (child.n_rows + 7) & -8
    child.masks = carve64(child, plane * width)
    values = carve64(child, child.n_keys * size * w.by_value)
    if w.by_value:
        child.prefixes, child.payloads = carve64(child, size), carve64(child, child.n_columns)
    if overdrawn(child):
        return NEEDS_MEMORY
    child.basket_mask = first_bits(child.n_baskets)
    for at in range(0, plane * width, 8):
        store(child.masks + at, filled(0, 8, 64))
    masks = child.masks + w.n_forbidden
    for at in range(w.n_entries):
        row = w.entry_rows[at]
        masks[(row >> 6) * plane + w.entry_columns[at]] |= 1 << (row & 63)
    if w.by_value:
        for at in range(child.n_keys * size):
            values[at] = 0
        for at in range(w.n_allowed):
            values[w.entry_columns[at] * size + w.entry_rows[at]] = w.entry_values[at]
        for key in range(child.n_keys):
            child.payloads[w.n_forbidden + key] = address(values + key * size)
        for row in range(size):
            child.prefixes[row] = w.row_prefixes[row] if row < child.n_rows else 0
        _bound_branches(w, child)
    return GOING


@routine
def from_parent(w: Walk, node: Node, child: Node) -> int:
    """Finish the child: its keys' masks follow the forbidden ones."""
    first, is_narrow = w.n_forbidden, w.by_value or node.width == 1
    child.n_columns, child.basket_mask = first + child.n_keys, node.basket_mask
    child.ids = carve32(child, child.n_columns)
    if not is_narrow:
        child.plane_size = plane_for(child.n_columns)
        child.masks = carve64(child, child.plane_size * child.width)
    if w.by_value:
        child.payloads = carve64(child, child.n_columns)
    if overdrawn(child):
        return NEEDS_MEMORY
    for at in range(child.n_keys):
        column = child.keys[at] & COLUMN
        child.keys[at] += first + at - column
        child.ids[first + at] = node.ids[column]
        if is_narrow:
            child.masks[first + at] = node.masks[column] & w.branch_rows[0]
        else:
            w.copied_columns[first + at] = column
        if w.by_value:
            child.payloads[first + at] = node.payloads[column]
    if w.by_value:
        _bound_branches(w, child)
    elif not is_narrow:
        _copy_words(w, node, child)
    return GOING


@routine
def _copy_words(w: Walk, node: Node, child: Node) -> None:
    for word in range(child.width):
        source, target = node.masks + w.word_planes[word], child.masks + word * child.plane_size
        for at in range(child.n_columns):
            target[at] = source[w.copied_columns[at]] & w.branch_rows[word]
    # Packing costs a step for each row, and saves one for each spare word in each later visit.
    if (child.width - ((w.count + 63) >> 6)) * child.n_keys * 3 < w.count:
        return
    rows, n, width, left = w.bit_places, 0, 0, w.count
    for word in range(child.width):
        held = w.branch_rows[word]
        while held:
            rows[n] = 64 * word + lowest_bit(held)
            n, left, held = n + 1, left - 1, without_lowest(held)
            if n == 64 or left == 0:
                gather_bits(child, child.n_columns, rows, n, child.masks + width * child.plane_size)
                n, width = 0, width + 1
    child.width = width


@routine
def _bound_branches(w: Walk, child: Node) -> None:
    """A branch reaches only as far as its own column and the later ones."""
    reach = w.signed_reaches
    for row in range(0, child.payload_size, 8):
        store(reach + row, load(child.prefixes + row, 8))
    for branch in range(child.n_keys - 1, -1, -1):
        column, sums = w.n_forbidden + branch, filled(0, 8, 64)
        for row in range(0, child.payload_size, 8):
            before, values = load(reach + row, 8), load(int64s(child.payloads[column]) + row, 8)
            sums += where(child.masks[column] >> row, positive(before + values))
            store(reach + row, before + positive(values))
        child.bounds[branch] = min(child.bounds[branch], total(sums))


@routine
def keep_full_rows(w: Walk, child: Node) -> bool:
    """If enough rows hold every key, leave only those in the first branch."""
    masks, plane, count = child.masks + w.n_forbidden, child.plane_size, 0
    for word in range(child.width):
        full = -1
        for at in range(child.n_keys):
            full &= masks[word * plane + at]
        w.branch_rows[word] = full
        count += popcount(full)
    for word in range(child.width if count >= w.min_count else 0):
        masks[word * plane] = w.branch_rows[word]
    return count >= w.min_count
