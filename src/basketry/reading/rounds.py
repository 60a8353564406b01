"""The one reader. Its first round stages each batch and takes its census; its second makes rows.

Memory is the case in which the staged batches are kept in a list. The disk and Spark deal them
into buckets between the rounds.
"""

from collections.abc import Callable
from dataclasses import replace
from math import inf

import numpy as np
import polars as pl

from basketry.engine.arrays import Database, Ints
from basketry.model.baskets import Baskets
from basketry.options.parsing import reading_given
from basketry.options.table import Options
from basketry.reading.census import Census, Staged, stage_draft
from basketry.reading.codebook import Closing, Codebook
from basketry.reading.files import named_files, resolved
from basketry.reading.line_source import LineSource
from basketry.reading.runs import grouped
from basketry.reading.sources import Opened
from basketry.support.scratch import too_small

BATCH_LINES = 1 << 19
_LINES_IN_A_BASKET = 6
# What it takes to remember an order's first line, and to read and mine with one more name.
_BYTES_FOR_AN_ORDER, _BYTES_FOR_A_NAME = 150, 300


def first_round(
    opened: Opened,
    options: Options,
    keep: Callable[[list[Staged]], object],
    size: int | None = None,
    room: float = inf,
) -> Census:
    """Hand each staged batch of about `size` lines to `keep`, and give the census of them all."""
    lines = None
    if opened.tables:
        most_orders = room if room == inf else room // _BYTES_FOR_AN_ORDER
        lines = LineSource(opened.tables, options, size or BATCH_LINES, most_orders)
        batches = lines.staged()
    else:
        batches = (stage_draft(draft, options.ignore_case) for draft in opened.drafts(size))
    censuses: list[Census] = []
    most_names = room / _BYTES_FOR_A_NAME
    for census, parts in batches:
        keep(parts)
        censuses.append(census)
        # Joined only now and then, so that many names are not sorted again for every batch.
        n_waiting = sum(own.n_names for own in censuses[1:])
        if n_waiting > min(max(censuses[0].n_names, 2 * BATCH_LINES), most_names / 4):
            censuses = [Census.join(censuses)]
        if censuses[0].n_names > most_names:
            raise too_small(
                f"it holds {most_names:,.0f} names of items, labels and categories, and there are "
                "more. Raise it. Does `item` name the right column?"
            )
    census = Census.join(censuses)
    census = lines.noted(census) if lines else census
    return replace(census, notes=list(dict.fromkeys([*opened.notes, *census.notes])))


def read_into_memory(opened: Opened, options: Options) -> Baskets:
    parts: list[Staged] = []
    codebook = Codebook.of(first_round(opened, options, parts.extend), options)
    runs = codebook.runs(parts)
    if opened.tables:
        n_runs = sum(len(part.offsets) - 1 for part in parts)
        n_expected = min(n_runs, codebook.n_lines // _LINES_IN_A_BASKET)
        baskets, firsts = grouped(runs, options.threads, n_expected)
    else:
        baskets, firsts = list(runs), [np.arange(len(part.offsets) - 1) for part in parts]
    heads = list(zip(parts, firsts, strict=True))
    all_ids = [_rows_at(part.ids, first) for part, first in heads if part.ids is not None]
    all_groups = [part.groups[first] for part, first in heads if part.groups is not None]
    del heads, parts[:]

    rows, totals, positions = codebook.rows(baskets)
    closing = codebook.close([totals])
    are_all = len(positions) == sum(own.n_runs for own in baskets)
    ids = groups = None
    if all_ids:
        ids = pl.concat(all_ids, how="vertical_relaxed", rechunk=False)
        ids = ids if are_all else ids[positions]
    elif not (are_all or codebook.drops_empty):
        ids = pl.DataFrame({"position": positions})
    if all_groups:
        groups = pl.concat(all_groups)[positions].alias("group")
    return replace(finished(closing.apply(rows), closing, opened, options), ids=ids, groups=groups)


def _rows_at(frame: pl.DataFrame, ascending: Ints) -> pl.DataFrame:
    """The last rows need no copy, and they are the wanted ones where lines are grouped."""
    are_last = len(ascending) and ascending[0] == len(frame) - len(ascending)
    return frame.tail(len(ascending)) if are_last else frame[ascending]


def finished(rows: Database, closing: Closing, opened: Opened, options: Options) -> Baskets:
    notes = (*closing.notes, *opened.encoding_notes(closing.context.catalog))
    files = named_files(options.products) or ()
    paths = (*opened.paths, *filter(None, map(resolved, files)))
    given = reading_given(options)
    return Baskets(
        rows, closing.context, None, notes, paths, given, n_customers=closing.n_customers
    )
