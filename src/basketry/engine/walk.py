"""The one walk: CLOSET's divide and conquer over conditional databases.

The forms say how to select, tally and build. This file says what each kind prunes and reports.
If a forbidden column is in every row of a child, an earlier branch owns all its closed sets. So
no store of results is consulted, and any branch can run on any thread or machine.
"""

from basketry.engine.family import count_branches, go_on_listing, report
from basketry.engine.forms import subsets
from basketry.engine.forms.dispatch import (
    bound_columns,
    build,
    keep_full_rows,
    project,
    value_perfect,
)
from basketry.engine.native.bits import magnitude
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.native.pointers import address, fetch_and_increment
from basketry.engine.native.small_sorts import sort_keys
from basketry.engine.relatives import settle_relatives
from basketry.engine.state import (
    COLUMN,
    FINISHED,
    GOING,
    NEEDS_MEMORY,
    NO_BRANCH,
    PRUNED,
    RANK,
    SUBSETS,
    Node,
    Walk,
    carve64,
    least_reach,
    needed,
    overdrawn,
)

_STEP_COST = 16


@kernel
def advance(w: Walk) -> int:
    """Search until the budget is spent or the caller must act. The next call resumes."""
    status = GOING
    while status <= PRUNED and w.budget > 0:
        if not w.forbids and w.is_listing:
            status = go_on_listing(w)
            continue
        node = w.node
        is_base = address(node) == address(w.base)
        if w.retry >= 0:
            turn, w.retry = w.retry, -1
        elif is_base:
            turn = fetch_and_increment(node.cursor)
        else:
            turn = node.cursor[0]
            node.cursor[0] = turn + 1
        if turn < node.n_branches:
            budget = w.budget
            w.budget -= _STEP_COST
            status = _visit(w, node, node.n_branches - 1 - turn if node.is_reversed else turn)
            if status == NEEDS_MEMORY:
                # Uncharged, so that the total work does not depend on who took which branch.
                w.retry, w.budget = turn, budget
        elif is_base:
            return FINISHED
        else:
            w.node = node + -1
    return status


@inlined
def _visit(w: Walk, node: Node, branch: int) -> int:
    """Make the child of a branch, report it and descend. Until it reports, it can start over."""
    child = node + 1
    child.size, child.n_free = node.size + 1, 0 if w.by_value else node.n_free
    if w.has_masks and not w.is_maximal and node.form == SUBSETS:
        subsets.select(w, node, branch, child)
        return report(w, child) if child.size <= w.max_size else PRUNED
    key = node.keys[branch]
    w.count = (key >> 32) & RANK
    if (node.bounds[branch] if w.by_value else w.count) < needed(w, child.size):
        return PRUNED
    w.prefix[node.size] = node.ids[key & COLUMN]
    is_leaf = branch == node.n_keys - 1 or child.size == w.max_size
    if is_leaf and not (w.forbids or w.by_value):
        return report(w, child)

    child.used = w.n_keys = w.n_perfect = 0
    status = project(w, node, branch, child)
    if status != GOING:
        return status
    if w.has_categories and not settle_relatives(w, node, child):
        return PRUNED
    if w.n_perfect:
        _take_perfect(w, node, child)
    if child.size > w.max_size:
        return PRUNED
    is_parted_root = node.n_keys == 0 and w.has_leaders
    is_result = not (is_parted_root or (w.is_maximal and (w.n_keys or w.is_extendable)))

    if w.n_keys and child.size < w.max_size:
        if is_parted_root:
            for at in range(w.n_keys):
                w.keys[at] |= 0 if w.leaders[w.keys[at] & COLUMN] else NO_BRANCH
        if _expand(w, node, branch, child) == NEEDS_MEMORY:
            return NEEDS_MEMORY
    return report(w, child) if is_result else GOING


@inlined
def _take_perfect(w: Walk, node: Node, child: Node) -> None:
    """Closure puts perfect items in the prefix, and generators lack them. Else they are free."""
    if w.forbids:
        for at in range(w.n_perfect):
            w.prefix[child.size + at] = node.ids[w.perfect[at]]
        child.size += w.n_perfect
    elif w.frees:
        for at in range(w.n_perfect):
            w.free[child.n_free + at] = node.ids[w.perfect[at]]
        child.n_free += w.n_perfect
    if w.by_value:
        value_perfect(w, node, child)
        # What a free item is worth depends on the rows, so it stays a column of each descendant.
        for at in range(child.n_free if w.n_keys else 0):
            w.keys[w.n_keys] = NO_BRANCH | w.perfect[at]
            w.n_keys += 1


@inlined
def _expand(w: Walk, node: Node, branch: int, child: Node) -> int:
    """Build the child and step into it, unless none of its branches can lead to a result."""
    if w.by_value and _drop_poor_keys(w, node, child) == NEEDS_MEMORY:
        return NEEDS_MEMORY
    n_keys = n_branches = w.n_keys
    if w.by_value or w.has_leaders:
        for at in range(n_keys):
            n_branches -= w.keys[at] >= NO_BRANCH
    if n_branches == 0 or child.size + child.n_free + n_keys < w.min_size:
        return PRUNED
    if w.has_masks and not w.is_maximal and subsets.suits(w, node, child):
        if subsets.build(w, child) == NEEDS_MEMORY:
            return NEEDS_MEMORY
        w.node = node if count_branches(w, child) else child
        return GOING
    child.cursor = carve64(child, n_keys + 1)
    child.keys = child.cursor + 1
    if w.by_value:
        child.bounds = carve64(child, n_keys)
    if overdrawn(child):
        return NEEDS_MEMORY
    child.cursor[0], child.n_keys, child.n_branches = 0, n_keys, n_branches
    # `top` wants its best results early. Below the root, values grow with depth, and counts fall.
    child.is_reversed = w.top > 0 and (not w.by_value or node.n_keys == 0)
    sort_keys(w.keys, n_keys, child.keys, w.digit_table)
    for at in range(n_keys if w.by_value else 0):
        child.bounds[at] = w.column_reaches[child.keys[at] & COLUMN]

    has_only_leaves = n_keys == 1 or child.size + 1 == w.max_size
    if has_only_leaves and not (w.forbids or w.by_value):
        child.form, child.ids = node.form, node.ids
    elif build(w, node, branch, child) == NEEDS_MEMORY:
        return NEEDS_MEMORY
    # Where all the keys are frequent together, only their union can be maximal.
    if w.has_masks and w.is_maximal and 1 < n_branches == n_keys and keep_full_rows(w, child):
        child.n_branches = 1
    w.node = child
    return GOING


@inlined
def _drop_poor_keys(w: Walk, node: Node, child: Node) -> int:
    """Drop keys whose rows cannot reach the floor. Each drop shortens the others' reach."""
    before = 2 * w.n_keys
    # A round that drops only a few leaves the rest to the children.
    while w.n_keys and 16 * (before - w.n_keys) > w.n_keys:
        w.stray_reach = 0
        if bound_columns(w, node, child) == NEEDS_MEMORY:
            return NEEDS_MEMORY
        floor, before, w.n_keys = least_reach(w, child), w.n_keys, 0
        for at in range(before):
            key = w.keys[at] & (NO_BRANCH | COLUMN)
            w.keys[w.n_keys] = key | magnitude(w.column_reaches[key & COLUMN]) << 32
            w.n_keys += w.column_reaches[key & COLUMN] >= floor
    return GOING
