"""Guards between the parts that the walk carves from a block.

They are compiled into the walk, so they need a run of their own, which keeps no kernels:

    pytest -p carving_guards tests/test_engine.py
"""

from basketry.engine import state
from basketry.engine.forms import row_masks
from basketry.engine.native.cache import KernelFiles
from basketry.engine.native.jit import routine
from basketry.engine.native.pointers import int64s

# A guard is eight words. Its last leads to the guard before it, and the block's first word to the
# latest. The tests fill a new block with bytes that make that word negative.
_PATTERN, _GUARD_BYTES = 0x5AFE5AFE5AFE5AFE, 64


@routine
def carve(node, n_bytes):
    """A block's guards are checked when it is next used from its start."""
    latest = int64s(node.block)
    if node.used == 0:
        node.used = _GUARD_BYTES
        while node.capacity >= _GUARD_BYTES and latest[0] > 0:
            guard = int64s(node.block + latest[0])
            for at in range(7):
                if guard[at] != _PATTERN:
                    raise AssertionError("A part of a block was written past its end.")
            latest[0] = guard[7]
    start, end = node.used, node.used + n_bytes
    node.used = (end + _GUARD_BYTES + 63) & -64
    if node.used <= node.capacity:
        guard = int64s(node.block + end)
        for at in range(7):
            guard[at] = _PATTERN
        guard[7], latest[0] = latest[0], end
    return node.block + start


state.carve = row_masks.carve = carve
KernelFiles.read = KernelFiles.write = lambda *_: None
