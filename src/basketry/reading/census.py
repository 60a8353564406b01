"""What the first round of reading makes of a batch: its staged lines, and its census.

A batch is staged on its own, with its own codes. The censuses of all batches then settle the
items' ids and the values' unit.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from basketry.engine.arrays import Ids, Ints
from basketry.reading.draft import Draft
from basketry.reading.names import Coded, clean, clean_or_null
from basketry.reading.units import Decimals, Extent


@dataclass(frozen=True, eq=False)
class Staged:
    """Run r has the lines `offsets[r]:offsets[r + 1]`, and line i has the item `names[codes[i]]`.

    A line is worth the product of `factors`. `ids`, `customers` and `groups` are clean, and have a
    row for each run.
    """

    names: pl.Series
    offsets: Ints
    codes: Ids
    factors: Sequence[Decimals] = ()
    quantities: Decimals | None = None
    ids: pl.DataFrame | None = None
    customers: Coded | None = None
    groups: pl.Series | None = None


@dataclass(frozen=True, eq=False)
class Census:
    """What some batches hold.

    `tallies` are frames that count the `lines` of each `item` under "item", and of each item with
    each `text` under "label" and the levels of categories. `left_out` has, for each reason, the
    number of lines and the place of the first. `signs` are each column's currency signs, and
    `fault` is the first cell that is no number. An extent is None without its column.
    """

    tallies: Mapping[str, pl.DataFrame]
    values: Extent | None = None
    quantities: Extent | None = None
    n_lines: int = 0
    n_selected: int = 0
    left_out: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    signs: frozenset[tuple[str, str]] = frozenset()
    fault: str | None = None
    notes: Sequence[str] = ()
    may_return: bool = False
    drops_empty: bool = False

    @property
    def n_names(self) -> int:
        return sum(map(len, self.tallies.values()))

    @staticmethod
    def join(censuses: Iterable[Census]) -> Census:
        """Those of consecutive batches. There must be one."""
        parts = list(censuses)
        if len(parts) == 1:
            return parts[0]
        left_out: dict[str, tuple[int, str]] = {}
        for part in parts:
            for reason, (n, place) in part.left_out.items():
                n_before, place = left_out.get(reason, (0, place))
                left_out[reason] = n_before + n, place
        return Census(
            {
                name: _summed([part.tallies[name] for part in parts if name in part.tallies])
                for name in dict.fromkeys(name for part in parts for name in part.tallies)
            },
            _joined(part.values for part in parts),
            _joined(part.quantities for part in parts),
            sum(part.n_lines for part in parts),
            sum(part.n_selected for part in parts),
            left_out,
            frozenset().union(*(part.signs for part in parts)),
            next((part.fault for part in parts if part.fault), None),
            tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            any(part.may_return for part in parts),
            any(part.drops_empty for part in parts),
        )


def coded_customers(cells: pl.Series | Coded) -> Coded:
    coded = Coded.of(cells)
    return Coded(clean_or_null(coded.distinct), coded.codes)


def tally(items: Coded, texts: Coded | None = None, *, counts: bool = True) -> pl.DataFrame:
    """The lines of each item, or of each item and text. Without `counts`, each has 0."""
    if texts is None:
        lines = items.occurrences() if counts else np.zeros(len(items.distinct), np.int64)
        return pl.DataFrame({"item": items.distinct, "lines": lines})
    both = Coded.of(pl.Series(items.codes.astype(np.int64) << 32 | texts.codes))
    codes = both.distinct.to_numpy()
    item, text = items.distinct.gather(codes >> 32), texts.distinct.gather(codes & 0xFFFFFFFF)
    return pl.DataFrame({"item": item, "lines": both.occurrences(), "text": text.cast(pl.String)})


def stage_draft(draft: Draft, ignore_case: bool) -> tuple[Census, list[Staged]]:
    """Whole baskets, from any layout but order lines."""
    staged, start = [], 0
    for names, part in zip(_cleaned(draft.names), draft.parts, strict=True):
        rows = slice(start, start := start + len(part.offsets) - 1)
        staged.append(
            Staged(
                names,
                part.offsets,
                part.codes,
                () if part.values is None else [Decimals(part.values, -draft.decimals)],
                ids=None if draft.ids is None else draft.ids[rows],
                customers=None
                if draft.customers is None
                else coded_customers(draft.customers[rows]),
                groups=None if draft.groups is None else clean_or_null(draft.groups[rows]),
            )
        )
    items = pl.concat(tally(Coded(own.names, own.codes), counts=ignore_case) for own in staged)
    tallies = {"item": items}
    if draft.labels is not None:
        names = clean(draft.labels["item"])
        tallies["label"] = draft.labels.with_columns(item=names, lines=pl.lit(1, pl.Int64))
    values = _joined(Extent.of(own.factors) for own in staged if own.factors)
    n_lines = sum(len(own.codes) for own in staged)
    census = Census(
        tallies, values, n_lines=n_lines, notes=draft.notes, drops_empty=draft.drop_empty
    )
    return census, staged


def _cleaned(several: Sequence[pl.Series]) -> list[pl.Series]:
    """In one go, since a call of Polars costs more than a few thousand names do."""
    names, ends = clean(pl.concat(several)), np.cumsum([len(own) for own in several])
    return [names[end - len(own) : end] for own, end in zip(several, ends.tolist(), strict=True)]


def _summed(tallies: Sequence[pl.DataFrame]) -> pl.DataFrame:
    # A batch with no item has no say in the items' type.
    named = [own for own in tallies if own["item"].count()] or tallies[:1]
    return (
        pl.concat(named, how="vertical_relaxed")
        .group_by(pl.exclude("lines"))
        .sum()[tallies[0].columns]
    )


def _joined(extents: Iterable[Extent | None]) -> Extent | None:
    present = [extent for extent in extents if extent is not None]
    return Extent.join(present) if present else None
