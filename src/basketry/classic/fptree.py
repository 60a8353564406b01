"""The FP-tree (CLOSET, Optimization 1), in which transactions share their common prefixes."""

import numpy as np

from basketry.classic.conditional import NONE, Conditional, add_row
from basketry.engine.arrays import Ids
from basketry.engine.native.bits import bit_length, scrambled, top_bits
from basketry.engine.native.jit import inlined, routine

# `link` is the next node of the same item.
NODE = np.dtype([("item", "i4"), ("parent", "i4"), ("link", "i4"), ("count", "i4"), ("key", "i8")])


@inlined
def slots_for(entries: int) -> int:
    """The size of the hash table that finds a node's child while a tree is built."""
    return 1 << bit_length(entries + entries // 2 + 1)


@routine
def build_tree(
    database: Conditional, headers: np.ndarray, nodes: np.ndarray, top: int, slots: Ids
) -> int:
    """Insert ordered rows, with new nodes from `top` on. Return the new top."""
    mask = slots_for(database.whole[0]["entries"]) - 1
    for slot in range(mask + 1):
        slots[slot] = NONE
    for index in range(database.whole[0]["rows"]):
        row, parent = database.rows[index], NONE
        for at in range(row["start"], row["end"]):
            header = headers[np.uint32(database.items[np.uint64(at)])]
            item = header["item"]
            slot = top_bits(scrambled(scrambled(item) ^ parent), bit_length(mask))
            child = int(slots[np.uint64(slot)])
            while child != NONE and (
                nodes[child]["parent"] != parent or nodes[child]["item"] != item
            ):
                slot = (slot + 1) & mask
                child = int(slots[np.uint64(slot)])
            if child == NONE:
                child, node = top, nodes[top]
                node["item"], node["parent"], node["link"] = item, parent, header["first"]
                node["count"] = node["key"] = 0
                slots[slot] = header["first"] = child
                top += 1
            node = nodes[np.uint64(child)]
            node["count"] += row["count"]
            node["key"] += row["key"]
            parent = child
    return top


@routine
def project_tree(nodes: np.ndarray, header: np.void, database: Conditional) -> None:
    """An item's conditional database is the path above each of its nodes."""
    items, link = database.items, header["first"]
    while link != NONE:
        node = nodes[link]
        start = end = database.whole[0]["entries"]
        above = node["parent"]
        while above != NONE:
            items[np.uint64(end)] = nodes[np.uint32(above)]["item"]
            end += 1
            above = nodes[np.uint32(above)]["parent"]
        # From the root down, a path is close to the order of the next f_list.
        for at in range((end - start) // 2):
            items[start + at], items[end - 1 - at] = items[end - 1 - at], items[start + at]
        add_row(database, end, node["count"], node["key"])
        link = np.int64(node["link"])
