"""CLOSET: divide and conquer over conditional databases (sections 3.2 and 3.3).

Pei, Han and Mao, "CLOSET: An Efficient Algorithm for Mining Frequent Closed Itemsets", 2000.
The steps are those of the subroutine in Algorithm 1, with a stack of calls for its recursion.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from basketry.classic.conditional import (
    HEADER,
    NONE,
    Conditional,
    begin,
    count_items,
    order_rows,
    whole_database,
)
from basketry.classic.fptree import NODE, build_tree, project_tree, slots_for
from basketry.classic.partitions import OVERHEAD, build_partitions, pass_on
from basketry.classic.store import (
    Store,
    add_unless_subsumed,
    drain,
    has_room,
    is_subsumed,
    new_store,
)
from basketry.classic.table import Table
from basketry.classic.task import WORK, Task, Trace, bytes_of
from basketry.engine.arrays import Flags, Ids, Ints
from basketry.engine.native.jit import kernel, routine
from basketry.errors import BasketryError
from basketry.options.table import Options

# Optimizations 1 to 4, and what `fired` counts for each.
OPTIMISATIONS = {
    "fp_tree": "FP-trees built",
    "common_items": "databases with items in every transaction",
    "single_path": "closed itemsets read off a single prefix path",
    "pruning": "branches pruned",
}
_FP_TREE, _COMMON_ITEMS, _SINGLE_PATH, _PRUNING, _PARTITION = range(5)
# With partition-based projection, a conditional database is partitioned again unless it has this
# many bytes of memory for each entry: four times what its tree could take.
_BYTES_FOR_A_TREE = 128

# One call: X is the store's first `size` items, and its f_list has `n_items` headers from
# `headers` on. Ranks below `left` are yet to be mined, and those below `branch` lie on the single
# prefix path. `nodes` and `runs` are where its tree or its partitions end.
_CALL = np.dtype(
    [(name, "i8") for name in ("size", "headers", "n_items", "left", "branch", "nodes", "runs")]
    + [("partitioned", "?")],
    align=True,
)
# While `entering`, the conditional database of call `depth` is on hand and not yet looked at.
# The last four are the lengths that the arrays of those names need.
_GROWING = ("headers", "nodes", "runs", "slots")
_STATE = np.dtype([(name, "i8") for name in ("depth", "entering", *_GROWING)])


class _Search(NamedTuple):
    """`calls[0]` is no call: it only marks where the first one's arrays start."""

    calls: np.ndarray
    headers: np.ndarray
    nodes: np.ndarray
    runs: Ints
    slots: Ids
    state: np.ndarray
    used: Flags
    fired: Ints
    min_count: int
    largest_tree: int


def closet(task: Task) -> Trace:
    used = switches(task.options)
    table = Table.of(task.rows, task.frequent_items)
    database, store = whole_database(table), new_store(table)
    search = _Search(
        np.zeros(table.longest + 3, _CALL),
        np.empty(0, HEADER),
        np.empty(0, NODE),
        np.empty(0, np.int64),
        np.empty(0, np.int32),
        np.zeros(1, _STATE),
        used,
        np.zeros(len(used), np.int64),
        task.query.min_count,
        min(task.memory // _BYTES_FOR_A_TREE, 2**30),
    )
    state, root = search.state[0], search.calls[1]
    state["depth"] = state["entering"] = task.rows.n_baskets >= task.query.min_count
    while state["depth"]:
        _advance(search, database, store)
        store = drain(store, task, table, bytes_of(search))
        for name in _GROWING:
            held = bytes_of(search) + bytes_of(store)
            array: Any = task.grown(
                getattr(search, name), state[name], held, "conditional databases"
            )
            search = search._replace(**{name: array})
        task.tick(1 - root["left"] / root["n_items"] if root["n_items"] else 0.0)
    columns = {
        "optimisation": [*OPTIMISATIONS, "partition"],
        "on": used,
        "fired": search.fired,
        "meaning": [*OPTIMISATIONS.values(), "databases partitioned"],
    }
    return Trace(optimisations=pl.DataFrame(columns))


def switches(options: Options) -> Flags:
    """Which optimisations are on, and whether databases are partitioned."""
    projection = options.projection or "tree"
    if projection not in ("tree", "partition"):
        raise BasketryError(f"`projection` must be tree or partition, not {projection!r}.")
    names, used = list(OPTIMISATIONS), np.ones(len(OPTIMISATIONS) + 1, np.bool_)
    known = {key: at for at, name in enumerate(names) for key in (name, str(at + 1))}
    for name in options.without:
        at = known.get(str(name).strip().lower().replace("-", "_"))
        if at is None:
            raise BasketryError(f"`without` takes {', '.join(names)} or 1 to 4, not {name!r}.")
        used[at] = False
    used[_PARTITION] = projection == "partition" or not used[_FP_TREE]
    return used


@kernel
def _advance(search: _Search, database: Conditional, store: Store) -> None:
    state, work = search.state[0], 0
    while state["depth"] and work < WORK and has_room(store):
        call = search.calls[state["depth"]]
        if state["entering"]:
            if not _prepare(search, database):
                return
            _enter(search, database, store)
            work += 4 * database.whole[0]["entries"]
        elif call["left"]:
            _mine_last_item(search, database, store)
        else:
            state["depth"] -= 1
        work += 20


@routine
def _prepare(search: _Search, database: Conditional) -> bool:
    """Choose between a tree and partitions, and say whether the arrays have room for it."""
    state, whole = search.state[0], database.whole[0]
    caller, call = search.calls[state["depth"] - 1], search.calls[state["depth"]]
    entries = whole["entries"]
    call["partitioned"] = search.used[_PARTITION] and (
        state["depth"] == 1 or entries > search.largest_tree or not search.used[_FP_TREE]
    )
    call["headers"] = caller["headers"] + caller["n_items"]
    call["nodes"], call["runs"] = caller["nodes"], caller["runs"]
    state["headers"] = call["headers"] + min(entries, len(database.listed))
    if call["partitioned"]:
        state["runs"] = call["runs"] + entries + OVERHEAD * whole["rows"]
    else:
        state["nodes"], state["slots"] = call["nodes"] + entries, slots_for(entries)
    return (
        state["headers"] <= len(search.headers)
        and state["nodes"] <= len(search.nodes)
        and state["runs"] <= len(search.runs)
        and state["slots"] <= len(search.slots)
    )


@routine
def _enter(search: _Search, database: Conditional, store: Store) -> None:
    """Steps 1 and 2, for the conditional database of X."""
    state, whole = search.state[0], database.whole[0]
    call = search.calls[state["depth"]]
    headers = search.headers[call["headers"] :]
    count_items(database)
    n_items = n_common = 0
    for at in range(whole["items"]):
        item = database.listed[at]
        tally = database.tallies[item]
        n_common += tally["count"] == whole["count"]
        if tally["count"] == whole["count"] and search.used[_COMMON_ITEMS]:
            # Optimization 2: Y, the items of every transaction, joins X and leaves the f_list.
            store.prefix[call["size"]] = item
            call["size"] += 1
        elif tally["count"] >= search.min_count:
            header = headers[n_items]
            header["item"], header["first"] = item, NONE
            header["count"], header["key"] = tally["count"], tally["key"]
            tally["rank"] = n_items
            n_items += 1
    search.fired[_COMMON_ITEMS] += n_common > 0 and search.used[_COMMON_ITEMS]
    # Lemma 3.2 rules X out while Y is not part of it. Otherwise Lemma 3.3 decides.
    if call["size"] and (n_common == 0 or search.used[_COMMON_ITEMS]):
        add_unless_subsumed(store, call["size"], whole["count"], whole["key"])
    call["n_items"] = call["left"] = n_items
    state["entering"] = 0
    if n_items:
        branch = order_rows(database, n_items)
        call["branch"] = branch if search.used[_SINGLE_PATH] else 0
        if call["partitioned"]:
            call["runs"] = build_partitions(database, headers, search.runs, call["runs"])
        else:
            call["nodes"] = build_tree(database, headers, search.nodes, call["nodes"], search.slots)
        search.fired[_PARTITION if call["partitioned"] else _FP_TREE] += 1


@routine
def _mine_last_item(search: _Search, database: Conditional, store: Store) -> None:
    """Steps 3 to 5, for i, the last item that is left in the f_list (Lemma 3.1)."""
    state = search.state[0]
    call = search.calls[state["depth"]]
    headers, size = search.headers[call["headers"] :], call["size"]
    rank = call["left"] = call["left"] - 1
    header = headers[rank]
    if rank < call["branch"]:
        # Optimization 3: the i-single segment itemset (Definition 5 and Lemma 3.4).
        if rank + 1 == call["branch"] or headers[rank + 1]["count"] < header["count"]:
            for above in range(rank + 1):
                store.prefix[size + above] = headers[above]["item"]
            added = add_unless_subsumed(store, size + rank + 1, header["count"], header["key"])
            search.fired[_SINGLE_PATH] += added
        return
    store.prefix[size] = header["item"]
    # Optimization 4: a closed itemset that subsumes iX leaves nothing to find (Lemma 3.5).
    pruned = search.used[_PRUNING] and is_subsumed(store, size + 1, header["count"], header["key"])
    search.fired[_PRUNING] += pruned
    begin(database, header)
    if call["partitioned"]:
        pass_on(search.runs, headers, rank, database, not pruned)
    elif not pruned:
        project_tree(search.nodes, header, database)
    if not pruned:
        state["depth"] += 1
        state["entering"] = 1
        search.calls[state["depth"]]["size"] = size + 1
