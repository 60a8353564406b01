"""Exports that write an order's id, or its other fields, only on the order's first line."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from basketry.engine.arrays import Flags, Ids
from basketry.reading.names import clean_or_null
from basketry.reading.numbering import Numbering, fingerprints
from basketry.reading.phrases import listed
from basketry.support.scratch import too_small

# Ids are filled down where they are blank on at least so many lines, and on one line in so many.
_FEWEST_BLANKS, _LINES_FOR_A_BLANK = 2, 10

# Gives some columns of a source, in batches.
Scan = Callable[[Sequence[str]], Iterable[pl.DataFrame]]


class _Orders:
    """The orders that a pass has met. Past `most` it forgets them: what it then refutes is still
    false, but it can no longer prove anything."""

    def __init__(self, keys: Sequence[str], most: float) -> None:
        self.keys, self.most, self.forgot = keys, most, False
        self.numbering = Numbering()

    def meet(self, frame: pl.DataFrame) -> tuple[Ids, Flags]:
        """Each line's order, or -1 where it has no id, and whether it is the order's first."""
        if self.numbering.n_codes > self.most:
            self.numbering, self.forgot = Numbering(), True
        named = np.flatnonzero(_has_id(frame, self.keys))
        prints = fingerprints(clean_or_null(frame[key][named]) for key in self.keys)
        orders, is_first = np.full(len(frame), -1, np.int32), np.zeros(len(frame), bool)
        orders[named], firsts = self.numbering.add(prints)
        is_first[named[firsts]] = True
        return orders, is_first

    def check_proof(self) -> None:
        if self.forgot:
            raise too_small(
                "some fields stand only on the first line of each order, and it holds those of "
                f"{self.most:,} orders. Raise it, or turn `fill_down` off"
            )


@dataclass(frozen=True, eq=False)
class OrderFields:
    """`cells` has the first line of each order, in the columns that are blank on all others."""

    orders: _Orders
    cells: pl.DataFrame

    @staticmethod
    def of(
        scan: Scan, sample: pl.DataFrame, keys: Sequence[str], columns: Sequence[str], most: float
    ) -> OrderFields | None:
        """Those of `columns` that belong to the whole order. The sample rules out most."""
        if columns:
            columns = _first_lines([sample], _Orders(keys, most), columns)[0]
        if not columns:
            return None
        orders = _Orders(keys, most)
        _, cells = _first_lines(scan([*keys, *columns]), orders, columns)
        if not cells.width:
            return None
        orders.check_proof()
        orders.most = np.inf
        return OrderFields(orders, cells)

    def spread(self, frame: pl.DataFrame) -> pl.DataFrame:
        """`frame` must have the columns of the id."""
        if not (columns := [name for name in self.cells.columns if name in frame]):
            return frame
        rows = pl.Series(self.orders.meet(frame)[0]).cast(pl.UInt32, strict=False)
        return frame.with_columns(self.cells[name][rows] for name in columns)


def omits_ids(
    scan: Scan, sample: pl.DataFrame, keys: Sequence[str], item: str, most: float
) -> bool:
    """Whether the first line has an id, no id occurs twice, and many lines have none."""
    if _blank_ids([sample], _Orders(keys, most), item) is None:
        return False
    orders = _Orders(keys, most)
    if is_many := bool(_blank_ids(scan([*keys, item]), orders, item)):
        orders.check_proof()
    return is_many


class IdFiller:
    """Fills ids down, batch after batch."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys, self._last = keys, pl.DataFrame()

    def filled(self, frame: pl.DataFrame, has_item: Flags) -> pl.DataFrame:
        if frame.is_empty():
            return frame
        ids = pl.DataFrame([frame[key] for key in self._keys])
        ids = pl.concat([self._last if self._last.width else ids.head(1), ids])
        has_id = _has_id(frame, self._keys)
        rows = np.maximum.accumulate(has_id * np.arange(1, len(ids)))
        self._last = ids[int(rows.max(initial=0))]
        return frame.with_columns(ids[np.where(has_item, rows, np.arange(1, len(ids)))])


def needs_order(
    sample: pl.DataFrame, keys: Sequence[str], item: str, columns: Sequence[str]
) -> str | None:
    """Why some first lines of a source can only be read in their order, if that is so."""
    if omits_ids(lambda _: [sample], sample, keys, item, np.inf):
        return f"{listed(keys)} stands only on the first line of each order"
    if fields := OrderFields.of(lambda _: [sample], sample, keys, columns, np.inf):
        return f"{listed(fields.cells.columns)} stands only on the first line of each order"
    return None


def _blank_ids(frames: Iterable[pl.DataFrame], orders: _Orders, item: str) -> bool | None:
    """Whether many lines have no id. None if the first has none, or if one occurs twice."""
    n_ids = n_blanks = 0
    for frame in frames:
        codes, is_first = orders.meet(frame)
        if is_first.sum() < (codes >= 0).sum():
            return None
        is_blank = (codes < 0) & _is_filled(frame[item])
        if not n_ids and (is_blank & (is_first.cumsum() == 0)).any():
            return None
        n_ids, n_blanks = n_ids + int(is_first.sum()), n_blanks + int(is_blank.sum())
    return bool(n_blanks >= max(_FEWEST_BLANKS, (n_ids + n_blanks) / _LINES_FOR_A_BLANK))


def _first_lines(
    frames: Iterable[pl.DataFrame], orders: _Orders, columns: Sequence[str]
) -> tuple[Sequence[str], pl.DataFrame]:
    """The columns that are blank on every later line, and their first lines where a later line
    has something to gain."""
    parts: list[pl.DataFrame] = []
    continued, gains = [], set()
    for frame in frames:
        codes, is_first = orders.meet(frame)
        is_later = (codes >= 0) & ~is_first
        filled = {name: _is_filled(frame[name]) for name in columns}
        if not (columns := [name for name in columns if not filled[name][is_later].any()]):
            return [], pl.DataFrame()
        if orders.forgot:
            has_later = np.append(is_later[1:], False)
            gains |= {name for name in columns if (filled[name] & has_later).any()}
        else:
            parts.append(pl.DataFrame([frame[name][np.flatnonzero(is_first)] for name in columns]))
            continued.append(np.unique(codes[is_later]))
    later = np.concatenate(continued)
    cells = [pl.concat([part[name] for part in parts], rechunk=True) for name in columns]
    useful = (own for own in cells if own.name in gains or _is_filled(own[later]).any())
    return columns, pl.DataFrame(list(useful))


def _has_id(frame: pl.DataFrame, keys: Sequence[str]) -> Flags:
    return np.any([_is_filled(frame[key]) for key in keys], axis=0)


def _is_filled(cells: pl.Series) -> Flags:
    return clean_or_null(cells.alias("")).is_not_null().to_numpy()
