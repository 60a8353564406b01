"""Items mined together with their categories, where no result lists an item beside its own.

A search for frequent itemsets never adds such a relative. A closed set holds its items' categories,
and is listed without them. The walk leaves out those that join with their item. One that was in
the prefix before its item came is *implied*, and is
stripped afterwards, in `stripping.py`.
"""

from basketry.engine.native.jit import routine
from basketry.engine.state import COLUMN, Node, Walk


@routine
def settle_relatives(w: Walk, node: Node, child: Node) -> bool:
    """Drop the child's columns that cannot be listed. False if it would list too many items."""
    parents, marks, prefix = w.parents, w.marks, w.prefix
    # Each call has new marks, so that none need be cleared.
    listed = w.last_mark + 1
    implied = w.last_mark = listed + 1
    for at in range(w.n_perfect):
        prefix[child.size + at] = node.ids[w.perfect[at]]
    for at in range(child.size + w.n_perfect):
        marks[prefix[at]] = max(marks[prefix[at]], listed)
        category = parents[prefix[at]]
        while category >= 0:
            marks[category], category = implied, parents[category]
    n_implied = n_perfect = n_keys = n_relatives = 0
    for at in range(child.size):
        n_implied += marks[prefix[at]] == implied
    for at in range(w.n_perfect):
        w.perfect[n_perfect] = w.perfect[at]
        n_perfect += marks[prefix[child.size + at]] == listed
    for at in range(w.n_keys):
        item = category = node.ids[w.keys[at] & COLUMN]
        while category >= 0 and marks[category] != listed:
            category = parents[category]
        is_relative = category >= 0 or marks[item] == implied
        w.keys[n_keys] = w.keys[at]
        n_keys += w.forbids or not is_relative
        n_relatives += w.forbids and is_relative
    w.n_perfect, w.n_keys = n_perfect, n_keys
    w.max_size = w.max_listed + n_implied + n_relatives
    return child.size + n_perfect - n_implied <= w.max_listed
