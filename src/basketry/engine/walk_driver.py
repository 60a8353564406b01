"""One thread's walk, seen from Python: it owns the memory, and takes the results."""

import ctypes
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from basketry.engine import state
from basketry.engine.arrays import Found, Sets
from basketry.engine.forms.bucket_masks import MOST_SLICES, MOST_WORDS
from basketry.engine.forms.dispatch import MOST_ITEM_MASK_ROWS
from basketry.engine.forms.row_masks import TABLE_BITS
from basketry.engine.forms.sparse import DROPPED
from basketry.engine.forms.subsets import MOST_VALUED_KEYS
from basketry.engine.limits import Amount
from basketry.engine.native.jit import is_ready
from basketry.engine.native.pointers import Int32s, address_of
from basketry.engine.native.small_sorts import DIGIT_TABLE_SIZE
from basketry.engine.query import Query
from basketry.engine.root import Root
from basketry.engine.state import SLACK, Node, Walk
from basketry.engine.walk import advance

_NO_LIMIT = 2**31
# A batch is handed over once it is full of results, or of so many items for each.
_ITEMS_PER_RESULT = 16
_LONGEST_STEP = 4
_NODE_BYTES = ctypes.sizeof(Node)


@dataclass(frozen=True)
class Tuning:
    """Sizes that change no result. Tests shrink them, to reach every seam with little data."""

    budget: int = 400_000
    batch: int = 1 << 16
    least_block: int = 1 << 20
    growth: float = 1.5
    forced_form: int = -1
    # The work that a process does without masks, rather than wait for them to compile.
    work_without_masks: int = 12_000_000


TUNING = Tuning()


@dataclass(frozen=True)
class Floor:
    """What a result must score, and the size above which it must score more than that."""

    score: int
    size: int = _NO_LIMIT


@dataclass(frozen=True, eq=False)
class Offer:
    """A node whose remaining branches any thread may take, and the memory that it points to."""

    node: Node
    prefix: np.ndarray
    free: np.ndarray
    memory: list[np.ndarray]
    has_masks: bool = False


class Harvest(NamedTuple):
    """What a step has come upon. Stored results come later than their number, in a batch."""

    amount: Amount
    found: Found | None


class _Warming:
    """A first run on a small input should not wait for code that only a long search repays."""

    def __init__(self) -> None:
        self.work = 0

    def skip(self) -> None:
        self.work = TUNING.work_without_masks

    def wants_masks(self, query: Query, n_entries: int = 0) -> bool:
        # Building the root alone takes many steps for each entry.
        if self.work + 40 * n_entries >= TUNING.work_without_masks:
            return True
        walk = Walk(has_masks=True, **_traits(query))
        return is_ready(advance, walk.as_argument())


WARMING = _Warming()


def allocate(n: int, dtype: type) -> np.ndarray:
    return np.empty(n, dtype)


def _traits(query: Query) -> dict[str, bool]:
    is_maximal = query.kind == "maximal"
    return {
        "by_value": query.by_value,
        "forbids": query.forbids,
        "is_maximal": is_maximal,
        "has_payloads": query.by_value or is_maximal,
    }


def _buffers(root: Root, batch: int) -> dict[str, np.ndarray]:
    """The walk's arrays of a fixed size, by their fields' names."""
    # A tally clears whole vectors, of which the last may start at the last column.
    by_column = max(root.node.n_columns, root.longest) + 2 * SLACK
    by_item = root.longest + SLACK
    lengths = {
        "keys perfect column_reaches best tallies streaks slots frequent": by_column,
        "key_bits kept_bits key_values zeros copied_columns": by_column,
        "prefix free choices picked worths gains drags ties": by_item,
        "unsorted_items sorted_items": by_item,
        "word_tallies signed_reaches cut_reaches bit_places": 64,
        "branch_rows word_planes": MOST_ITEM_MASK_ROWS // 64,
        "held_cells cell_gains": 1 << MOST_VALUED_KEYS,
        "slices": MOST_SLICES * MOST_WORDS,
        "digit_table": DIGIT_TABLE_SIZE,
        "twins": 1 << TABLE_BITS,
        "marks": 0 if root.parents is None else len(root.parents),
        "out_offsets out_counts out_values": batch + 1,
        "out_items": _ITEMS_PER_RESULT * batch + by_item,
    }
    buffers = {
        name: allocate(length, np.int32 if Walk.__annotations__[name] is Int32s else np.int64)
        for names, length in lengths.items()
        for name in names.split()
    }
    for name in "tallies", "streaks", "zeros", "marks":
        buffers[name].fill(0)
    buffers["slots"].fill(DROPPED)
    buffers["out_offsets"][0] = 0
    return buffers


class WalkDriver:
    def __init__(self, root: Root, query: Query, *, storing: bool) -> None:
        self._query, self._root = query, root
        # Beside a node for each item of a row, there are the root, its child and the scratch.
        self._storage = np.zeros((root.longest + 3) * _NODE_BYTES, np.uint8)
        self._nodes = (Node * (root.longest + 3)).from_buffer(self._storage.data)
        self._blocks: dict[int, np.ndarray] = {}
        self._shared: list[np.ndarray] = []
        self._counted, self._n_told, self._n_steps = Amount(), 0, 0
        self.is_busy = self._is_full = False

        batch = min(TUNING.batch, max(query.top, 64) if query.top else TUNING.batch) * storing
        max_size = min(query.max_size or _NO_LIMIT, _NO_LIMIT)
        self._arrays = _buffers(root, batch)
        # Python sees each pointer in it as a number.
        self._walk: Any = Walk(
            **_traits(query),
            has_masks=root.with_masks,
            frees=query.kind == "frequent",
            min_count=query.min_count,
            min_size=min(query.min_size, _NO_LIMIT),
            max_size=max_size,
            max_listed=max_size,
            top=min(query.top or 0, _NO_LIMIT),
            forced_form=TUNING.forced_form,
            has_leaders=root.leaders is not None,
            leaders=0 if root.leaders is None else address_of(root.leaders),
            has_categories=root.parents is not None,
            parents=0 if root.parents is None else address_of(root.parents),
            scratch=self._address(root.longest + 2),
            is_storing=storing,
            max_found=batch,
            max_items=_ITEMS_PER_RESULT * batch,
            **{name: address_of(array) for name, array in self._arrays.items()},
        )
        # The root's made-up item goes to place -1.
        self._walk.prefix += self._arrays["prefix"].itemsize
        self._argument = self._walk.as_argument()

    def start(self) -> None:
        """Begin at the root."""
        prefix = np.append(np.int32(0), self._root.held)
        self.accept(Offer(self._root.node, prefix, prefix[:0], self._root.memory))

    def accept(self, offer: Offer) -> None:
        # A walk without masks would take any node for a sparse one.
        if offer.has_masks and not self._walk.has_masks:
            self._take_up_masks()
        self._nodes[0] = offer.node
        self._shared = offer.memory
        self._arrays["prefix"][: len(offer.prefix)] = offer.prefix
        self._arrays["free"][: len(offer.free)] = offer.free
        self._walk.base = self._walk.node = self._address(0)
        self._walk.retry = -1
        self.is_busy = True

    def offer(self) -> Offer | None:
        """Open the highest node that has branches left to other threads."""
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
                free = free[: node.n_free].copy()
                return Offer(shared, prefix.copy(), free, self._shared, walk.has_masks)
        return None

    def step(self, floor: Floor) -> int:
        """Search for a millisecond or so, and give the work done."""
        # Early steps are short, so that other threads soon get their share.
        walk, budget = self._walk, TUNING.budget * min(1 + self._n_steps // 8, _LONGEST_STEP)
        walk.floor, walk.floor_size, walk.budget = floor.score, floor.size, budget
        self._n_steps += 1
        if not self._query.by_value and self._query.kind != "maximal":
            walk.min_count = max(walk.min_count, floor.score)
        if not walk.has_masks and WARMING.wants_masks(self._query):
            self._take_up_masks()
        while (status := advance(self._argument)) in (state.NEEDS_MEMORY, state.HUGE_FAMILY):
            if status == state.NEEDS_MEMORY:
                self._grow()
            else:
                self._count_huge_family()
        self.is_busy, self._is_full = status != state.FINISHED, status == state.OUTPUT_FULL
        work = budget - walk.budget
        WARMING.work += 0 if walk.has_masks else work
        return work

    def take(self) -> Harvest:
        """A batch waits until it is full, unless the walk has ended or `top` needs to hear."""
        walk, arrays = self._walk, self._arrays
        n, amount, self._counted = walk.n_found, self._counted, Amount()
        if not walk.is_storing:
            amount += Amount(n, walk.n_items)
            walk.n_found = walk.n_items = 0
            return Harvest(amount, None)
        amount, self._n_told = Amount(n - self._n_told), n
        if not n or (self.is_busy and not (self._is_full or walk.top)):
            return Harvest(amount, None)
        offsets = arrays["out_offsets"][: n + 1].copy()
        sets = Sets(offsets, arrays["out_items"][: offsets[n]].copy())
        sign = -1 if self._query.losses else 1
        values = arrays["out_values"][:n] * sign if self._query.by_value else None
        found = Found(sets, arrays["out_counts"][:n].copy(), values)
        walk.n_found = self._n_told = 0
        return Harvest(amount, found)

    @property
    def fraction_done(self) -> float:
        """By the turns taken at the first node that has a choice."""
        for depth in range(self._depth(self._walk.node) + 1):
            node = self._nodes[depth]
            if node.n_branches > 1:
                return min(1, max(0, _turn(node) - 1) / node.n_branches)
        return 0

    def _take_up_masks(self) -> None:
        self._walk.has_masks = True
        self._argument = self._walk.as_argument()

    def _grow(self) -> None:
        child, scratch = self._depth(self._walk.node) + 1, self._depth(self._walk.scratch)
        # A step starts over for each block that it outgrows, so the child gets room to match.
        for depth in child, scratch:
            node = self._nodes[depth]
            wanted = max(node.used, int(self._nodes[scratch].used * (TUNING.growth - 1) * 2))
            if wanted > node.capacity:
                node.capacity = max(TUNING.least_block, int(TUNING.growth * wanted))
                # A block starts a cache line.
                self._blocks[depth] = block = allocate(node.capacity + 63, np.uint8)
                node.block = (address_of(block) + 63) & -64

    def _count_huge_family(self) -> None:
        walk = self._walk
        n, size = walk.huge_free, walk.huge_size
        least, most = max(1, walk.min_size - size), min(n, walk.max_size - size)
        if least == 1 and most == n:
            n_results = 2**n - 1
        else:
            ways, n_results = 1, 0
            for added in range(1, most + 1):
                ways = ways * (n + 1 - added) // added
                n_results += ways if added >= least else 0
        self._counted += Amount(n_results, n_results * (size + least))

    def _address(self, depth: int) -> int:
        return ctypes.addressof(self._nodes) + depth * _NODE_BYTES

    def _depth(self, address: int) -> int:
        return (address - ctypes.addressof(self._nodes)) // _NODE_BYTES


def _turn(node: Node) -> int:
    return ctypes.c_int64.from_address(cast(int, node.cursor)).value
