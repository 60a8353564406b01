"""Runs of lines that share a basket: dealing them into buckets, and joining them into baskets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from basketry.engine.arrays import Ids, Ints, offsets_of
from basketry.engine.threads import ahead
from basketry.reading.netting import Lines, places_of
from basketry.reading.numbering import Numbering, Prints


@dataclass(frozen=True, eq=False)
class Runs:
    """Each row of `lines` is a run. `ids` gives each code's item, unless the codes are items.

    `marks` have a row for each run. "basket" holds fingerprints, and is absent where each run is
    a whole basket. "customer" holds them too, with zeros for none. The flags "no group" and
    "several customers" are counted for the notes.
    """

    lines: Lines
    ids: Ids | None
    marks: Mapping[str, NDArray]

    def __len__(self) -> int:
        return len(self.lines.codes)

    @property
    def n_runs(self) -> int:
        return len(self.lines.offsets) - 1

    def keys(self, by: str) -> Ints:
        """A hash of each run's "basket" or "customer". No customer is a customer of its own."""
        keys = self.marks[by][:, 1]
        if by == "basket":
            return keys
        own = self.keys("basket") if "basket" in self.marks else np.arange(len(keys))
        return np.where(keys, keys, own)

    def deal(self, n_buckets: int, by: str, seed: int = 0) -> Iterator[tuple[int, Runs]]:
        """The runs in buckets. One basket or customer has the same bucket in every batch."""
        mixed = self.keys(by).view(np.uint64) * pow(0x9E3779B97F4A7C15, seed + 1, 1 << 64)
        buckets = ((mixed >> 32) * n_buckets >> 32).astype(np.min_scalar_type(n_buckets))
        order = np.argsort(buckets, kind="stable")
        lines = self.lines.take(order)
        if self.ids is not None:
            lines = replace(lines, codes=self.ids.take(lines.codes))
        marks = {name: mark.take(order, axis=0) for name, mark in self.marks.items()}
        for bucket, (start, stop) in enumerate(pairwise(offsets_of(np.bincount(buckets)))):
            if start < stop:
                own_marks = {name: mark[start:stop] for name, mark in marks.items()}
                yield bucket, Runs(lines.slice(start, stop), None, own_marks)


def joined(parts: Sequence[Runs]) -> Runs:
    """The runs of several parts, one after another."""
    starts = offsets_of(np.array([len(part) for part in parts]))
    offsets = [part.lines.offsets[:-1] + start for part, start in zip(parts, starts, strict=False)]
    places = [slice(start, stop) for start, stop in pairwise(starts)]
    lines = _gathered(parts, places, np.concatenate([*offsets, starts[-1:]]), 1)
    return Runs(lines, None, _joined_marks([part.marks for part in parts]))


def grouped(
    parts: Iterable[Runs], threads: int = 1, n_expected: int = 0
) -> tuple[list[Runs], list[Ints]]:
    """One run for each basket, in the order of their first lines, and for each part the runs
    with which a basket starts. There must be a part."""
    numbering, is_in_order = Numbering(n_expected), True
    kept, baskets, firsts, marks = [], [], [], []
    for part in parts:
        last = numbering.n_codes - 1
        codes, new = numbering.add(part.marks["basket"])
        is_in_order = is_in_order and bool((np.diff(codes, prepend=np.int32(last)) >= 0).all())
        # The prints of a shuffled file would take more room than its lines.
        own = {name: mark for name, mark in part.marks.items() if name != "basket"}
        kept.append(replace(part, marks=own))
        marks.append({name: mark.take(new, axis=0) for name, mark in own.items()})
        if "customer" in own:
            marks[-1]["basket"] = part.marks["basket"].take(new, axis=0)
        baskets.append(codes)
        firsts.append(new)
    n_baskets, whole = numbering.n_codes, _joined_marks(marks)
    del numbering, marks
    if "customer" in whole:
        whole["several customers"] = _settle_customers(whole["customer"], kept, baskets)
        kept = [replace(part, marks={}) for part in kept]
    pieces = _rejoined(kept, firsts) if is_in_order else _sorted(kept, baskets, n_baskets, threads)
    found, start = [], 0
    for piece in pieces:
        rows = slice(start, start := start + piece.n_runs)
        found.append(replace(piece, marks={name: mark[rows] for name, mark in whole.items()}))
    return found, firsts


def _rejoined(parts: Sequence[Runs], firsts: Sequence[Ints]) -> Iterator[Runs]:
    """Where each basket's lines stand together, only those at the parts' edges need a copy."""
    edge: list[Runs] = []
    for part, new in zip(parts, firsts, strict=True):
        # The first run is the end of an earlier basket, and the last may go on in a later part.
        offsets = np.concatenate([[0], part.lines.offsets.take(new), [len(part)]])
        lines = replace(part.lines, offsets=offsets)
        edge.append(Runs(lines.slice(0, 1), part.ids, {}))
        if len(new):
            yield _as_one(edge)
            yield Runs(lines.slice(1, len(new)), part.ids, {})
            edge = [Runs(lines.slice(len(new), len(new) + 1), part.ids, {})]
    yield _as_one(edge)


def _as_one(parts: Sequence[Runs]) -> Runs:
    """All lines as one run, or as none if there are no lines."""
    whole = joined(parts)
    return replace(whole, lines=replace(whole.lines, offsets=np.unique([0, len(whole)])))


def _sorted(parts: Sequence[Runs], baskets: list[Ids], n: int, threads: int) -> Iterator[Runs]:
    """A counting sort of the lines by basket."""
    sizes = np.zeros(n, np.int64)
    for at, part in enumerate(parts):
        baskets[at] = baskets[at].repeat(np.diff(part.lines.offsets))
        places_of(baskets[at], sizes)
    offsets = offsets_of(sizes)
    cursors = offsets[:-1].copy()
    places = (places_of(codes, cursors) for codes in baskets)
    yield Runs(_gathered(parts, places, offsets, threads), None, {})


def _gathered(
    parts: Sequence[Runs], places: Iterable[slice | Ints], offsets: Ints, threads: int
) -> Lines:
    """All lines in one piece, with items for codes."""
    columns = zip(*(part.lines.columns for part in parts), strict=True)
    whole = [
        None if own[0] is None else np.empty(offsets[-1], np.result_type(*{c.dtype for c in own}))
        for own in columns
    ]

    def put(task: tuple[Runs, slice | Ints]) -> None:
        (lines, ids), own_places = (task[0].lines, task[0].ids), task[1]
        lines = lines if ids is None else replace(lines, codes=ids.take(lines.codes))
        for target, column in zip(whole, lines.columns, strict=True):
            if target is not None:
                target[own_places] = column

    for _ in ahead(put, zip(parts, places, strict=True), threads):
        pass
    return Lines(offsets, *whole)  # type: ignore[arg-type]


def _joined_marks(several: Sequence[Mapping[str, NDArray]]) -> dict[str, NDArray]:
    return {name: np.concatenate([marks[name] for marks in several]) for name in several[0]}


def _settle_customers(chosen: Prints, parts: Sequence[Runs], baskets: Sequence[Ids]) -> NDArray:
    """Give each basket the first customer on its lines, and flag those that have another."""
    has_several = np.zeros(len(chosen), bool)
    known = chosen[:, 1].copy()
    for part, codes in zip(parts, baskets, strict=True):
        own = part.marks["customer"]
        others = np.flatnonzero((own[:, 1] != known.take(codes)) & (own[:, 1] != 0))
        late = others[known[codes[others]] == 0]
        late = late[np.unique(codes[late], return_index=True)[1]]
        chosen[codes[late]], known[codes[late]] = own[late], own[late, 1]
        has_several[codes[others[own[others, 1] != known[codes[others]]]]] = True
    return has_several
