"""The state of one thread's search, which is all that a kernel needs to resume.

A *node* is a conditional database: the rows that hold the current prefix, over *columns*, which
are its items renumbered. Its *branches* are columns in the order of search. In the child of a
branch, the later columns are *allowed* and the earlier ones *forbidden*. An allowed column that
every row of the child holds is *perfect*.
"""

from basketry.engine.native.jit import inlined
from basketry.engine.native.pointers import Int32s, Int64s, Struct, int32s, int64s, struct

SPARSE, BUCKET_MASKS, ROW_MASKS, ITEM_MASKS, SUBSETS = range(5)
# What a step, or a call of the kernel, comes to.
GOING, PRUNED, FINISHED, NEEDS_MEMORY, OUTPUT_FULL, HUGE_FAMILY = range(6)

# A key holds a column in its low half, and above that what orders it: its count, or its bound.
COLUMN = 2**32 - 1
RANK = 2**30 - 1
NO_BRANCH = 1 << 62
# Elements past the end of an array that a vector may touch. None in a node's block is over 32 wide.
SLACK, _CARVED_SLACK = 64, 32


@struct
class Node(Struct):
    """Apart from its cursor, a node never changes once it is built, so threads can share it."""

    # A block of memory that belongs to this depth, and how much of it is handed out.
    block: int
    capacity: int
    used: int

    form: int
    size: int
    n_free: int
    n_rows: int
    n_columns: int
    n_keys: int
    n_branches: int
    is_reversed: int
    cursor: Int64s
    keys: Int64s
    ids: Int32s
    # By value: the most that each branch can lead to.
    bounds: Int64s

    # Sparse form, where baskets come before return rows. With bucket masks, `entries` are masks.
    n_baskets: int
    baskets_end: int
    entries: Int32s
    values: Int64s
    bucket_starts: Int32s
    buckets: Int32s
    # How many entries the rows of each bucket have.
    bucket_loads: Int32s

    # Mask forms. A payload is the address of a vector with one number for each bit of a mask.
    width: int
    masks: Int64s
    payloads: Int64s
    payload_size: int
    plane_size: int
    weights: Int64s
    # By value: what the prefix is worth in each row.
    prefixes: Int64s
    tails: Int64s
    basket_mask: int

    # Subsets form, whose `entries` are subsets of the keys.
    counts: Int32s


@struct
class Walk(Struct):
    by_value: bool
    # Whether forbidden columns matter, and perfect ones join the prefix.
    forbids: bool
    is_maximal: bool
    has_payloads: bool
    # Without the mask forms the walk is slower, but compiles in under half the time.
    has_masks: bool

    # Whether perfect columns become free items.
    frees: int
    # A result scores at least `floor`, and more than that if above `floor_size`.
    min_count: int
    min_size: int
    max_size: int
    floor: int
    floor_size: int
    # How many of the best results are wanted, or 0 for all.
    top: int
    forced_form: int
    # Where a part wants only some of the root's branches: which columns lead.
    has_leaders: int
    leaders: Int32s
    # With categories, by item. `max_size` then varies, to admit those that will not be listed.
    has_categories: int
    max_listed: int
    parents: Int32s
    marks: Int64s
    last_mark: int

    # The place. Other threads may take branches of `base` too.
    base: Node
    node: Node
    retry: int
    budget: int
    prefix: Int32s
    free: Int32s

    # What a step has learnt of the child so far.
    count: int
    value: int
    has_returns: int
    is_extendable: int
    n_keys: int
    keys: Int64s
    n_perfect: int
    perfect: Int32s
    n_forbidden: int
    # By value: the most that an itemset can be worth, in each selected row and with each column.
    row_reaches: Int64s
    column_reaches: Int64s
    stray_reach: int

    # The block for the arrays that grow with the selected rows.
    scratch: Node
    # For `sort_keys` and `best_values`.
    digit_table: Int32s
    best: Int64s

    # Sparse form: the selected rows, and their entries laid flat with the allowed ones first.
    n_selected: int
    n_entries: int
    n_allowed: int
    selected_entries: Int32s
    row_ends: Int32s
    row_prefixes: Int64s
    kept_rows: Int32s
    entry_rows: Int32s
    entry_columns: Int32s
    entry_values: Int64s
    # By column. Between steps `tallies` and `streaks` are 0, and `slots` are `DROPPED`.
    tallies: Int32s
    streaks: Int32s
    slots: Int32s
    frequent: Int64s

    # Bucket masks: every column's count, one bit of it in each slice.
    slices: Int32s

    # Row masks. `key_bits` and `kept_bits` are masks of columns, and `zeros` is an empty payload.
    key_bits: Int64s
    kept_bits: Int64s
    word_tallies: Int32s
    key_values: Int64s
    twins: Int32s
    zeros: Int64s

    # Item masks: the branch's rows, the plane that each of those words came from, the columns that
    # a wide child copies, and each row's reach before and after it is cut off at 0.
    branch_rows: Int64s
    word_planes: Int64s
    copied_columns: Int64s
    signed_reaches: Int64s
    cut_reaches: Int64s
    # For `gather_bits`, in both mask forms.
    bit_places: Int64s

    # Subsets form: the cells that a row reaches, and what it gains in each.
    held_cells: Int32s
    cell_gains: Int64s

    # The family of results that is being listed. `choices` are its free items, in order.
    is_listing: int
    family_size: int
    family_free: int
    fewest_picks: int
    most_picks: int
    n_picked: int
    next_pick: int
    choices: Int32s
    picked: Int32s
    worths: Int64s
    gains: Int64s
    drags: Int64s
    # For `top`, where all free items are worth the same: the results with each number of picks.
    counts_ties: int
    ties: Int64s

    # Output. Where results are only counted, `n_items` may fall short.
    is_storing: int
    n_found: int
    n_items: int
    max_found: int
    max_items: int
    unsorted_items: Int64s
    sorted_items: Int64s
    out_offsets: Int64s
    out_items: Int32s
    out_counts: Int64s
    out_values: Int64s
    huge_free: int
    huge_size: int


@inlined
def carve(node: Node, n_bytes: int) -> int:
    """The address of the next bytes of a node's block. Check `overdrawn` before any use."""
    start = node.block + node.used
    # Each part starts a cache line.
    node.used += (n_bytes + 63) & -64
    return start


@inlined
def carve32(node: Node, n: int) -> Int32s:
    return int32s(carve(node, 4 * (n + _CARVED_SLACK)))


@inlined
def carve64(node: Node, n: int) -> Int64s:
    return int64s(carve(node, 8 * (n + _CARVED_SLACK)))


@inlined
def overdrawn(node: Node) -> bool:
    return node.used > node.capacity


@inlined
def needed(w: Walk, size: int) -> int:
    """The least score of a result of this size."""
    return w.floor + (size > w.floor_size)


@inlined
def least_reach(w: Walk, child: Node) -> int:
    """What the rows of a column must reach for the child to keep it.

    A dropped column must not be in the closure of any result. Such a result may draw on return
    rows that lack the column, so their `stray_reach` counts for every column.
    """
    return needed(w, child.size + 1) - (w.stray_reach if w.forbids else 0)


@inlined
def perfect_count(w: Walk, node: Node) -> int:
    """The count that makes a column of this node's child perfect, or -1 if none does."""
    # The leaders must stay branches. And an item is not free if a return row lacks it, which
    # changes its value, or if it rules out its categories.
    is_bound = w.frees and (w.has_returns or w.has_categories)
    is_barred = (node.n_keys == 0 and w.has_leaders) or is_bound
    return -1 if is_barred else w.count


@inlined
def file_column(w: Walk, column: int, count: int, perfect: int) -> None:
    """Record a frequent allowed column as perfect, or as a key of the child."""
    w.keys[w.n_keys] = count << 32 | column
    w.perfect[w.n_perfect] = column
    w.n_keys += count != perfect
    w.n_perfect += count == perfect
