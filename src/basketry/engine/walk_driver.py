"""One thread's walk, seen from Python: it owns the memory, and takes the results."""

import ctypes
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from basketry.engine import state
from basketry.engine.arrays import Found, Sets
from basketry.engine.forms.row_masks import TABLE_BITS
from basketry.engine.forms.sparse import DROPPED
from basketry.engine.native.pointers import address_of
from basketry.engine.query import Query
from basketry.engine.root import Root
from basketry.engine.state import SLACK, Node, Walk
from basketry.engine.walk import advance

_NO_LIMIT = 2**31
_NODE_BYTES = ctypes.sizeof(Node)


@dataclass(frozen=True)
class Tuning:
    """Sizes that change no result. Tests shrink them, to reach every seam with little data."""

    budget: int = 400_000
    batch: int = 1 << 16
    least_block: int = 1 << 20
    growth: float = 1.5
    forced_form: int = -1


TUNING = Tuning()


@dataclass(frozen=True)
class Floor:
    """What a result must score, and the size above which it must score more than that."""

    score: int
    size: int = _NO_LIMIT


@dataclass(frozen=True, eq=False)
class Offer:
    """A node whose remaining branches any walker may take, and the memory that it points to."""

    node: Node
    prefix: np.ndarray
    free: np.ndarray
    memory: list[np.ndarray]


def allocate(n: int, dtype: type) -> np.ndarray:
    return np.empty(n, dtype)


class Walker:
    def __init__(self, root: Root, query: Query, *, storing: bool) -> None:
        self._query, self._root = query, root
        self._storage = np.zeros((root.longest + 3) * _NODE_BYTES, np.uint8)
        self._nodes = (Node * (root.longest + 3)).from_buffer(self._storage.data)
        self._blocks: dict[int, np.ndarray] = {}
        self._shared: list[np.ndarray] = []
        self._counted = 0
        self.is_busy = False

        # A row mask has at most 512 columns, and its lanes run to the end of the last word.
        by_column, by_item = (
            max(root.node.n_columns, root.longest) + 2 * SLACK,
            root.longest + SLACK,
        )
        batch = min(TUNING.batch, max(query.top, 64) if query.top else TUNING.batch) * storing
        self._arrays = arrays = {
            name: allocate(n, dtype)
            for names, n, dtype in (
                ("perfect tallies slots", by_column, np.int32),
                ("keys sums spare live kept zeros", by_column, np.int64),
                ("prefix free picked", by_item, np.int32),
                ("worths gains drags", by_item, np.int64),
                ("table", 1 << TABLE_BITS, np.uint32),
                ("out_offsets out_counts out_values", batch + 1, np.int64),
                ("out_items", 16 * batch + by_item, np.int32),
            )
            for name in names.split()
        }
        for name in "tallies", "zeros":
            arrays[name].fill(0)
        arrays["slots"].fill(DROPPED)
        arrays["out_offsets"][0] = 0
        # Python sees each pointer in it as a number.
        self._walk: Any = Walk(
            by_value=query.by_value,
            forbids=query.forbids,
            is_maximal=query.kind == "maximal",
            has_payloads=query.by_value or query.kind == "maximal",
            frees=query.kind == "frequent",
            min_count=query.min_count,
            min_size=min(query.min_size, _NO_LIMIT),
            max_size=min(query.max_size or _NO_LIMIT, _NO_LIMIT),
            richest_first=query.top is not None,
            forced_form=TUNING.forced_form,
            has_leaders=root.leaders is not None,
            leaders=0 if root.leaders is None else address_of(root.leaders),
            scratch=self._address(root.longest + 2),
            is_storing=storing,
            max_found=batch,
            max_items=16 * batch,
            **{name: address_of(array) for name, array in arrays.items()},
        )
        # The root's made-up item goes to place -1.
        self._walk.prefix += 4
        self._argument = self._walk.as_argument()

    def start(self) -> None:
        """Begin at the root."""
        prefix = np.append(np.int32(0), self._root.held)
        self.accept(Offer(self._root.node, prefix, prefix[:0], self._root.memory))

    def accept(self, offer: Offer) -> None:
        self._nodes[0] = offer.node
        self._shared = offer.memory
        self._arrays["prefix"][: len(offer.prefix)] = offer.prefix
        self._arrays["free"][: len(offer.free)] = offer.free
        self._walk.base = self._walk.node = self._address(0)
        self._walk.retry = -1
        self.is_busy = True

    def offer(self) -> Offer | None:
        """Open the highest node that has branches left to other walkers."""
        walk = self._walk
        if walk.retry >= 0:
            return None
        for depth in range(self._depth(walk.base), self._depth(walk.node) + 1):
            node = self._nodes[depth]
            if _turn(node) < node.n_branches:
                walk.base = self._address(depth)
                for above in range(depth + 1):
                    if above in self._blocks:
                        self._shared = [*self._shared, self._blocks.pop(above)]
                        self._nodes[above].capacity = 0
                prefix, free = self._arrays["prefix"][: node.size + 1], self._arrays["free"]
                shared = Node.from_buffer_copy(node)
                return Offer(shared, prefix.copy(), free[: node.n_free].copy(), self._shared)
        return None

    def step(self, floor: Floor) -> int:
        """Search for a millisecond or so, and give the work done."""
        walk = self._walk
        walk.floor, walk.floor_size, walk.budget = floor.score, floor.size, TUNING.budget
        if not self._query.by_value and self._query.kind != "maximal":
            walk.min_count = max(walk.min_count, floor.score)
        while True:
            status = advance(self._argument)
            if status == state.NEEDS_MEMORY:
                self._grow()
            elif status == state.HUGE_FAMILY:
                self._count_huge_family()
            else:
                self.is_busy = status != state.FINISHED
                return TUNING.budget - walk.budget

    def take_count(self) -> int:
        count, self._counted, self._walk.n_found = self._counted + self._walk.n_found, 0, 0
        return count

    def take_found(self) -> Found | None:
        n, arrays = self.take_count(), self._arrays
        if not n:
            return None
        offsets = arrays["out_offsets"][: n + 1].copy()
        sets = Sets(offsets, arrays["out_items"][: offsets[n]].copy())
        values = arrays["out_values"][:n] * (-1 if self._query.losses else 1)
        return Found(
            sets, arrays["out_counts"][:n].copy(), values if self._query.by_value else None
        )

    @property
    def fraction_done(self) -> float:
        """By the turns taken at the first node that has a choice."""
        for depth in range(self._depth(self._walk.node) + 1):
            node = self._nodes[depth]
            if node.n_branches > 1:
                return min(1, max(0, _turn(node) - 1) / node.n_branches)
        return 0

    def _grow(self) -> None:
        child, scratch = self._depth(self._walk.node) + 1, self._depth(self._walk.scratch)
        # A step starts over for each block that it outgrows, so the child gets room to match.
        for depth in child, scratch:
            node = self._nodes[depth]
            wanted = max(node.used, int(self._nodes[scratch].used * (TUNING.growth - 1) * 2))
            if wanted > node.capacity:
                node.capacity = max(TUNING.least_block, int(TUNING.growth * wanted))
                self._blocks[depth] = block = allocate(node.capacity + 63, np.uint8)
                node.block = (address_of(block) + 63) & -64

    def _count_huge_family(self) -> None:
        walk = self._walk
        n, size = walk.huge_free, walk.huge_size
        least, most = max(1, walk.min_size - size), min(n, walk.max_size - size)
        if least == 1 and most == n:
            self._counted += 2**n - 1
        else:
            self._counted += sum(comb(n, added) for added in range(least, most + 1))

    def _address(self, depth: int) -> int:
        return ctypes.addressof(self._nodes) + depth * _NODE_BYTES

    def _depth(self, address: int) -> int:
        return (address - ctypes.addressof(self._nodes)) // _NODE_BYTES


def _turn(node: Node) -> int:
    return ctypes.c_int64.from_address(node.cursor).value
