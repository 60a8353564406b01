"""Sends each operation of the walk to the node's form, and picks the form of a new node."""

from basketry.engine.forms import bucket_masks, item_masks, row_masks, sparse
from basketry.engine.native.jit import inlined, routine
from basketry.engine.state import (
    BUCKET_MASKS,
    COLUMN,
    GOING,
    ITEM_MASKS,
    NEEDS_MEMORY,
    ROW_MASKS,
    SPARSE,
    Node,
    Walk,
    carve32,
    carve64,
    overdrawn,
)

_MOST_ROW_MASK_COLUMNS = 512
MOST_ITEM_MASK_ROWS = 8192
_MOST_PAYLOAD_WORDS = 2**23


@inlined
def project(w: Walk, node: Node, branch: int, child: Node) -> int:
    """Select the rows of a branch. Find their count, their value, and the frequent columns."""
    if w.has_masks and node.form == ROW_MASKS:
        return row_masks.project(w, node, branch, child)
    if w.has_masks and node.form == ITEM_MASKS:
        return item_masks.project(w, node, node.keys[branch] & COLUMN, child)
    if w.has_masks and not w.by_value and node.form == BUCKET_MASKS:
        return bucket_masks.project(w, node, node.keys[branch] & COLUMN)
    return sparse.project(w, node, node.keys[branch] & COLUMN)


@inlined
def value_perfect(w: Walk, node: Node, child: Node) -> None:
    if w.has_masks and node.form == ROW_MASKS:
        row_masks.value_perfect(w, child)
    elif w.has_masks and node.form == ITEM_MASKS:
        item_masks.value_perfect(w, node, child)
    else:
        sparse.value_perfect(w)


@inlined
def bound_columns(w: Walk, node: Node, child: Node) -> int:
    """Put in `w.column_reaches` the most that an itemset with each key can be worth."""
    if w.has_masks and node.form == ROW_MASKS:
        if not _reserve_reaches(w, child):
            return NEEDS_MEMORY
        row_masks.bound_columns(w, child, w.max_size - child.size)
    elif w.has_masks and node.form == ITEM_MASKS:
        item_masks.bound_columns(w, node, child)
    else:
        sparse.bound_columns(w, w.max_size - child.size)
    return GOING


@inlined
def _reserve_reaches(w: Walk, child: Node) -> bool:
    w.scratch.used = 0
    w.row_reaches = carve64(w.scratch, child.n_rows)
    return not overdrawn(w.scratch)


@inlined
def keep_full_rows(w: Walk, child: Node) -> bool:
    if child.form == ROW_MASKS:
        return row_masks.keep_full_rows(w, child)
    return child.form == ITEM_MASKS and item_masks.keep_full_rows(w, child)


@inlined
def build(w: Walk, node: Node, branch: int, child: Node) -> int:
    """Make the selected rows a node, with the sorted keys that the child already has."""
    child.form, column = node.form, node.keys[branch] & COLUMN
    if w.has_masks and node.form == ITEM_MASKS:
        return item_masks.from_parent(w, node, child)
    if w.has_masks and not w.by_value and node.form == BUCKET_MASKS:
        bucket_masks.size_up(w, child)
        is_direct = bucket_masks.is_worth_transposing(w, node, child)
        if is_direct and _cheapest_form(w, node, child) == ITEM_MASKS:
            child.form = ITEM_MASKS
            if bucket_masks.transpose(w, node, column, child) == NEEDS_MEMORY:
                return NEEDS_MEMORY
            return _name_keys(w, node, child)
        if bucket_masks.renumber(w, node, column, child) == NEEDS_MEMORY:
            return NEEDS_MEMORY
    elif not w.has_masks or node.form == SPARSE:
        sparse.renumber(w, node, column, child)
    elif not w.has_payloads and node.width > 1 and row_masks.narrow(w, child) == NEEDS_MEMORY:
        return NEEDS_MEMORY
    if not w.has_masks or node.form != ROW_MASKS:
        if _name_keys(w, node, child) == NEEDS_MEMORY:
            return NEEDS_MEMORY
        if not w.has_masks:
            return sparse.from_entries(w, child)
        child.form = _cheapest_form(w, node, child)
        if child.form == SPARSE:
            return sparse.from_entries(w, child)
        if not w.by_value and child.form == BUCKET_MASKS:
            return bucket_masks.from_entries(w, child)
        if child.form == ITEM_MASKS:
            return item_masks.from_entries(w, child)
        if row_masks.from_entries(w, child) == NEEDS_MEMORY:
            return NEEDS_MEMORY
    return row_masks.merge(w, child)


@inlined
def _name_keys(w: Walk, node: Node, child: Node) -> int:
    """Give the keys the columns that follow the forbidden ones."""
    child.ids = carve32(child, child.n_columns)
    if overdrawn(child):
        return NEEDS_MEMORY
    for at in range(child.n_keys):
        column = child.keys[at] & COLUMN
        child.ids[w.n_forbidden + at] = node.ids[column]
        child.keys[at] += w.n_forbidden + at - column
    return GOING


@routine
def _cheapest_form(w: Walk, node: Node, child: Node) -> int:
    """Masks pay while they are short or well filled. No descendant of theirs is sparse."""
    n_rows, n_columns, n_entries = child.n_rows, child.n_columns, w.n_entries
    fits_item_masks = n_rows <= MOST_ITEM_MASK_ROWS
    fits_row_masks = n_columns <= _MOST_ROW_MASK_COLUMNS
    if w.by_value:
        fits_item_masks = n_rows <= 64 and child.size + child.n_keys <= w.max_size
    if w.has_payloads:
        fits_row_masks &= n_rows * n_columns <= max(_MOST_PAYLOAD_WORDS, 4 * n_entries)
    fits_bucket_masks = not w.by_value and bucket_masks.fits(w, child)
    if w.forced_form >= 0:
        fits = fits_item_masks if w.forced_form == ITEM_MASKS else fits_row_masks
        fits = fits_bucket_masks if w.forced_form == BUCKET_MASKS else fits
        return w.forced_form if fits else node.form

    # Only merging lets a return row cancel the purchase that it undoes.
    if fits_row_masks and w.by_value and w.stray_reach > 0:
        return ROW_MASKS
    if fits_item_masks and n_rows <= 64:
        return ITEM_MASKS
    # Where rows are well filled the search goes deep, and merging pays more at each level.
    is_dense = (3 if n_rows <= 2048 else 8) * n_entries >= n_rows * n_columns
    if fits_row_masks and (is_dense or (w.by_value and n_columns <= 64)):
        return ROW_MASKS
    # The work for one branch, with weights that were found by timing.
    rows_each, words = n_entries // n_columns + 1, (n_columns + 63) >> 6
    form, least = SPARSE, 200 + rows_each * (10 + 4 * n_entries // n_rows)
    if fits_bucket_masks or node.form == BUCKET_MASKS:
        form = BUCKET_MASKS
    cost = words * (n_rows // 3 + rows_each * 10)
    if fits_row_masks and cost < least:
        form, least = ROW_MASKS, cost
    cost = n_columns * (3 + min((n_rows + 63) >> 6, rows_each)) // 8
    return ITEM_MASKS if fits_item_masks and cost < least else form
