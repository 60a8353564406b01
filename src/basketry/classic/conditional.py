"""CLOSET's conditional database (Definition 4) and its f_list (Definition 3)."""

from typing import NamedTuple

import numpy as np

from basketry.classic.table import Table, sort_range
from basketry.engine.arrays import Ids, Ints
from basketry.engine.native.jit import inlined, routine

# `key` is a hash of a set of transactions: each has a random number, and the numbers add up.
_ROW = np.dtype([("start", "i8"), ("end", "i8"), ("count", "i8"), ("key", "i8")])
_TALLY = np.dtype([("count", "i8"), ("key", "i8"), ("rank", "i8")])
_WHOLE = np.dtype([(name, "i8") for name in ("rows", "entries", "items", "count", "key")])
# An item of an f_list. `first` starts its chain of tree nodes, or its partition of rows.
HEADER = np.dtype([("item", "i8"), ("count", "i8"), ("key", "i8"), ("first", "i8")])
NONE = -1
_ITEM = (1 << 32) - 1


class Conditional(NamedTuple):
    """The one conditional database that is on hand. A row stands for `count` transactions.

    `tallies` are by item, and `listed` has the items that occur. `whole[0]` has the numbers of
    rows, entries and listed items, and the count and key of all the transactions, empty or not.
    """

    rows: np.ndarray
    items: Ids
    tallies: np.ndarray
    listed: Ints
    whole: np.ndarray


def whole_database(table: Table) -> Conditional:
    """TDB, the conditional database of the empty itemset. It takes over the table's items."""
    offsets, n_items = table.rows.offsets, len(table.names)
    rows = np.empty(len(offsets) - 1, _ROW)
    rows["start"], rows["end"], rows["count"] = offsets[:-1], offsets[1:], 1
    rows["key"] = np.random.default_rng(0).integers(1 << 31, size=len(rows))
    whole = np.array([(len(rows), offsets[-1], 0, len(rows), rows["key"].sum())], _WHOLE)
    tallies, listed = np.zeros(n_items, _TALLY), np.empty(n_items, np.int64)
    return Conditional(rows, table.rows.items, tallies, listed, whole)


@inlined
def begin(database: Conditional, header: np.void) -> None:
    """Empty the database, to fill it with the transactions that hold a header's item."""
    whole = database.whole[0]
    whole["rows"] = whole["entries"] = 0
    whole["count"], whole["key"] = header["count"], header["key"]


@inlined
def add_row(database: Conditional, end: int, count: int, key: int) -> None:
    """Make a row of the items that were written since the last one."""
    whole = database.whole[0]
    if end > whole["entries"]:
        row = database.rows[whole["rows"]]
        row["start"], row["end"], row["count"], row["key"] = whole["entries"], end, count, key
        whole["rows"] += 1
        whole["entries"] = end


@routine
def count_items(database: Conditional) -> None:
    """Tally the items, and list them in descending order of count."""
    whole, listed = database.whole[0], database.listed
    for at in range(whole["items"]):
        tally = database.tallies[listed[at]]
        tally["count"] = tally["key"] = 0
    n_items = 0
    for index in range(whole["rows"]):
        row = database.rows[index]
        count, key = row["count"], row["key"]
        for at in range(row["start"], row["end"]):
            item = database.items[np.uint64(at)]
            tally = database.tallies[np.uint32(item)]
            if tally["count"] == 0:
                listed[n_items] = item
                n_items += 1
            tally["count"] += count
            tally["key"] += key
    for at in range(n_items):
        listed[at] |= (whole["count"] - database.tallies[listed[at]]["count"]) << 32
    sort_range(listed, 0, n_items)
    for at in range(n_items):
        listed[at] &= _ITEM
        database.tallies[listed[at]]["rank"] = NONE
    whole["items"] = n_items


@routine
def order_rows(database: Conditional, n_ranked: int) -> int:
    """Rewrite each row as the ascending ranks of its items in the f_list.

    Return the length of the FP-tree's single prefix path, which needs no tree to be built: it is
    the one branch that section 3.3 maintains, cut back wherever a row leaves it.
    """
    items, branch = database.items, n_ranked
    for index in range(database.whole[0]["rows"]):
        row = database.rows[index]
        start = end = row["start"]
        for at in range(start, row["end"]):
            rank = database.tallies[np.uint32(items[np.uint64(at)])]["rank"]
            items[np.uint64(end)] = rank
            end += rank != NONE
        row["end"] = end
        sort_range(items, start, end)
        for depth in range(min(branch, end - start)):
            if items[start + depth] != depth:
                branch = depth
                break
    return branch
