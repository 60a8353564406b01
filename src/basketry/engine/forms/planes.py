"""Masks of several words are kept in planes: plane p holds word p of every mask.

So one vector holds the same word of eight masks, whatever their width.
"""

from basketry.engine.native.jit import inlined
from basketry.engine.native.lanes import filled, load, store, where
from basketry.engine.native.pointers import Int64s
from basketry.engine.state import Node


@inlined
def plane_for(n_masks: int) -> int:
    """The size of a plane, with room for a vector past its end."""
    return ((n_masks + 31) & -32) + 8


@inlined
def gather_bits(node: Node, n_masks: int, places: Int64s, n_places: int, target: Int64s) -> None:
    """For each mask, a word of its bits at these places. The target may be one of the planes."""
    for chunk in range(0, n_masks, 32):
        gathered = filled(0, 32, 64)
        for at in range(n_places):
            words = load(node.masks + (places[at] >> 6) * node.plane_size + chunk, 32)
            bit = 1 << (places[at] & 63)
            gathered = gathered | where((words & bit) == bit, filled(1 << at, 32, 64))
        store(target + chunk, gathered)
