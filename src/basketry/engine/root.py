"""Turns a part's rows into the node where the walk starts.

That node has one branch, which every row holds: an item that all results must
have, or else a made-up one that takes no place in the prefix. So the root is tallied, pruned and
built by the same code as every other node.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from basketry.engine.arrays import Flags, Ids, Ints, Part, Rows, frozen
from basketry.engine.forms.sparse import END, MARGIN
from basketry.engine.native.jit import inlined, kernel
from basketry.engine.native.pointers import address_of
from basketry.engine.query import Query
from basketry.engine.state import RANK, ROW_MASKS, SLACK, SPARSE, Node
from basketry.engine.threads import in_threads
from basketry.errors import BasketryError

MOST_BASKETS = RANK
MOST_ENTRIES = 2**31 - 2 * SLACK
_MOST_MASK_COLUMNS, _MANY_ROWS = 256, 2048
_DROPPED, _HELD = -1, -2
_LEAST_SPAN = 1 << 18
_NO_VALUES = frozen(np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class Root:
    node: Node
    memory: list[np.ndarray]
    held: Ids
    leaders: Ids | None
    parents: Ids | None
    longest: int
    with_masks: bool


class _Plan(NamedTuple):
    """Each item's column, the branch's column, and what a row needs to hold a result."""

    columns: Ids
    branch: int
    n_held: int
    shortest: int


# A node's arrays, its other fields, and the most items in a row.
_Layout = tuple[dict[str, np.ndarray], dict[str, int], int]


def root_of(part: Part, query: Query, threads: int, *, with_masks: bool) -> Root | None:
    """None where the part plainly has no result."""
    rows = part.rows
    if rows.n_baskets > MOST_BASKETS or len(rows.items) + 2 * len(rows) > MOST_ENTRIES:
        raise BasketryError("This is too many lines to mine in one piece. Set `memory`.")
    held = np.array(sorted({*part.holds, *query.containing}), np.int32)
    usable = rows.item_counts >= query.min_count
    usable[list(query.exclude)] = False
    avoided = np.zeros(rows.n_items, np.bool_)
    avoided[np.asarray(part.avoids, np.int64)] = True
    # An item and its category are never a generator, so only the other kinds need look out.
    has_categories = query.parents is not None and query.kind != "generators"
    parents = np.array(query.parents, np.int32) if has_categories else None
    n_implied = 0 if parents is None else _n_implied(held, parents)
    room = (query.max_size or rows.n_items) - (len(held) - n_implied)
    if not usable[held].all() or avoided[held].any() or room < 0:
        return None
    if n_implied and not query.forbids:
        return None
    usable[held] = False

    forbidden = np.flatnonzero(usable & avoided & query.forbids)
    allowed = np.flatnonzero(usable & ~avoided)
    branch = len(forbidden)
    ids = np.concatenate([forbidden, held[-1:] if len(held) else [0], allowed]).astype(np.int32)
    columns = np.full(rows.n_items, _DROPPED, np.int32)
    columns[forbidden], columns[allowed] = np.arange(branch), np.arange(branch + 1, len(ids))
    columns[held] = _HELD
    leaders = None
    if part.any_of is not None and not np.isin(held, part.any_of).any():
        if room == 0 and not query.strips_categories:
            return None
        leaders = np.isin(ids, part.any_of).astype(np.int32)

    # A generator is judged against shorter rows too.
    plan = _Plan(
        columns, branch, len(held), 0 if query.kind == "generators" else min(query.min_size, 2**31)
    )
    as_masks = with_masks and not query.by_value and suits_masks(rows, ids, len(held))
    arrays, fields, longest = (_as_masks if as_masks else _as_sparse)(rows, query, plan, threads)
    arrays |= {
        "cursor": np.zeros(1, np.int64),
        "keys": np.array([fields["n_baskets"] << 32 | branch]),
        "ids": ids,
        "bounds": np.array([2**63 - 1]),
    }
    addresses = {name: address_of(array) for name, array in arrays.items()}
    node = Node(size=len(held) - 1, n_columns=len(ids), n_branches=1, **fields, **addresses)
    return Root(
        node, list(arrays.values()), held, leaders, parents, longest + len(held), with_masks
    )


def _n_implied(items: Ids, parents: Ids) -> int:
    """How many of the items are categories of others."""
    is_implied, above = np.zeros(len(items), np.bool_), items
    while len(above := parents[above][parents[above] >= 0]):
        is_implied |= np.isin(items, above)
    return int(is_implied.sum())


def suits_masks(rows: Rows, ids: Ids, n_held: int) -> bool:
    """Whether the root's child is sure to have row masks: of one word, or many and well filled."""
    if len(ids) > _MOST_MASK_COLUMNS or n_held > 63:
        return False
    if len(ids) <= 64:
        return True
    is_filled = 8 * int(rows.item_counts[ids].sum()) >= rows.n_baskets * len(ids)
    return is_filled and rows.n_baskets > _MANY_ROWS


def _spans(offsets: Ints, threads: int) -> list[slice]:
    """Some rows for each thread, if there are enough entries."""
    n_rows, n_spans = len(offsets) - 1, min(threads, int(offsets[-1]) // _LEAST_SPAN + 1)
    return [slice(at * n_rows // n_spans, (at + 1) * n_rows // n_spans) for at in range(n_spans)]


def _as_masks(rows: Rows, query: Query, plan: _Plan, threads: int) -> _Layout:
    """One pass over the entries for each word, where the sparse form would need six on the way."""
    offsets, items = frozen(rows.offsets[: rows.n_baskets + 1]), frozen(rows.items)
    columns, n_rows, spans = plan.columns, rows.n_baskets, _spans(offsets, threads)
    width = max(int(columns.max(initial=0)), plan.branch) // 64 + 1
    planes, zeros = np.empty((width + 2, n_rows + SLACK), np.int64), np.zeros(64 * width, np.int32)

    def fill(bits: Ints, masks: Ints) -> None:
        in_threads(
            lambda own: mask_rows(offsets[own.start :], items, bits, masks[own]), spans, threads
        )

    def words_of(flags: Flags) -> Ints:
        return np.packbits(flags, bitorder="little").view(np.int64)

    places = np.arange(64 * width)
    branch, tails = words_of(places == plan.branch), words_of(places > plan.branch)
    for word in range(width):
        fill(np.where(columns >> 6 == word, np.int64(1) << (columns & 63), 0), planes[word])
    if plan.n_held or plan.shortest > 1:
        held_bits = np.zeros(len(columns), np.int64)
        held_bits[columns == _HELD] = 1 << np.arange(plan.n_held)
        fill(held_bits, planes[width])
        n_held = np.bitwise_count(planes[width, :n_rows])
        allowed = (planes[:width, :n_rows] & tails[:, None]).view(np.uint64)
        sizes = np.bitwise_count(allowed).sum(axis=0) + n_held
        kept = np.flatnonzero((n_held == plan.n_held) & (sizes >= plan.shortest))
        n_rows, planes[:width, : len(kept)] = len(kept), planes[:width, kept]
    planes[:width] |= branch[:, None]
    planes[width], planes[width + 1] = 1, address_of(zeros)
    # No step reads `values` here. They only keep the payload alive.
    arrays: dict[str, np.ndarray] = {"masks": planes, "tails": tails, "values": zeros}
    fields = {"form": ROW_MASKS, "n_rows": n_rows, "n_baskets": n_rows, "width": width}
    return arrays, fields | {"plane_size": planes.shape[1], "payload_size": 32 * width}, 64 * width


def _as_sparse(rows: Rows, query: Query, plan: _Plan, threads: int) -> _Layout:
    offsets = frozen(rows.offsets if query.by_value else rows.offsets[: rows.n_baskets + 1])
    # Each row gains an entry for the branch, and its end.
    n_entries = int(offsets[-1]) + 2 * len(offsets) + SLACK
    entries = np.empty(MARGIN + n_entries, np.int32)
    values = np.empty(n_entries * query.by_value, np.int64)
    entries[:MARGIN] = END
    entries = entries[MARGIN:]
    source = frozen(rows.items), _NO_VALUES if rows.values is None else frozen(rows.values)
    # Without negative values, a set is worth no less with its categories than without.
    scale = -1 if query.losses else 1, 0 if query.strips_categories else -(2**63)

    def start_of(row: int) -> int:
        """Where a row would start if nothing were dropped. A span may leave a gap before it."""
        return int(offsets[row]) + 2 * row

    def lay_out(span: slice) -> tuple[Ids, int, int]:
        places = np.empty(span.stop - span.start, np.int32)
        own, target = offsets[span.start : span.stop + 1], (entries, values, places)
        n_rows, longest, load = _lay_out(own, source, scale, plan, target, start_of(span.start))
        return places[:n_rows], longest, load

    spans = _spans(offsets[: rows.n_baskets + 1], threads)
    laid_out = in_threads(lay_out, spans, threads)
    returns = slice(rows.n_baskets, len(offsets) - 1)
    places, longest, loads = zip(*laid_out, lay_out(returns), strict=True)
    for span in *spans[1:], returns:
        if span.start:
            entries[start_of(span.start) - 1] = END
    buckets = np.concatenate(places)
    arrays: dict[str, np.ndarray] = {
        "entries": entries,
        "values": values,
        "bucket_starts": np.append(np.zeros(plan.branch + 1), len(buckets)).astype(np.int32),
        "buckets": buckets,
        "bucket_loads": np.full(plan.branch + 1, sum(loads), np.int32),
    }
    fields = {"form": SPARSE, "n_rows": len(buckets), "n_baskets": len(buckets) - len(places[-1])}
    return arrays, fields | {"baskets_end": start_of(rows.n_baskets)}, max(longest)


@kernel
def mask_rows(offsets: Ints, items: Ids, bits: Ints, masks: Ints) -> None:
    for row in range(len(masks)):
        mask = 0
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            mask |= bits[np.uint32(items[at])]
        masks[row] = mask


@inlined
def _worth(values: Ints, at: int, scale: tuple[int, int]) -> int:
    sign, least = scale
    return max(least, sign * values[at] if len(values) else sign)


@kernel
def _lay_out(
    offsets: Ints,
    source: tuple[Ids, Ints],
    scale: tuple[int, int],
    plan: _Plan,
    target: tuple[Ids, Ints, Ids],
    end: int,
) -> tuple[int, int, int]:
    """Write each row that can hold a result as: forbidden columns, the branch, allowed columns.
    Gives the number of rows, the most entries in one, and the entries in all."""
    items, source_values = source
    columns, branch, n_held, shortest = plan
    entries, values, places = target
    n_rows = longest = load = 0
    for row in range(len(offsets) - 1):
        start, held, held_value = end, 0, 0
        first, last = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        if branch or n_held:
            for at in range(first, last):
                column = entries[end] = columns[np.uint32(items[at])]
                end += 0 <= column < branch
                if column == _HELD:
                    held += 1
                    held_value += _worth(source_values, at, scale)
        place, end = end, end + 1
        for at in range(first, last):
            column = entries[np.uint64(end)] = columns[np.uint32(items[at])]
            if len(values):
                values[np.uint64(end)] = _worth(source_values, at, scale)
            end += column > branch
        if held < n_held or held + end - place - 1 < shortest:
            end = start
            continue
        entries[place], places[n_rows] = branch, place
        entries[end] = END
        if len(values):
            values[place], values[end] = held_value, 0
        n_rows += 1
        longest, load, end = max(longest, end - start), load + end - start, end + 1
    return n_rows, longest, load
