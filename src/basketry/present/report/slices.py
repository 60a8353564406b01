"""Parts of the baskets, and jobs on them. Every part keeps the ids of the whole."""

from dataclasses import dataclass, replace

from basketry.association.arrays import kept_offsets
from basketry.engine.arrays import Flags, Rows, Sets
from basketry.mining.job import Job
from basketry.model.baskets import Baskets
from basketry.options.parsing import parse


@dataclass(frozen=True)
class Search(Job):
    """A job of the report's. Baskets of more than `giant_size` items cannot carry a finding."""

    giant_size: int | None = None


def asking(job: Search, verb: str, **given: object) -> Search:
    """A verb's job on the same baskets, which leaves out the same items."""
    return replace(job, options=parse(verb, {"exclude": job.options.exclude, **given}))


def rows_of(baskets: Baskets) -> Rows:
    """A report's baskets are in memory, and so one chunk."""
    (rows,) = baskets.rows.chunks()
    return rows


def only_products(job: Search) -> Search:
    is_category = job.baskets.context.catalog.is_category
    return _only(job, ~is_category) if is_category.any() else job


def only_categories(job: Search) -> Search | None:
    """The finest categories as the only items, if there are categories."""
    catalog = job.baskets.context.catalog
    if catalog.parents is None:
        return None
    is_finest = catalog.is_category.copy()
    coarser = catalog.parents[catalog.is_category]
    is_finest[coarser[coarser >= 0]] = False
    return replace(_only(job, is_finest), giant_size=None)


def counting_only(job: Search) -> Search:
    """A search's many candidates need neither values nor customers, which take long to add up."""
    context = replace(job.baskets.context, has_values=False, has_customers=False)
    return replace(job, baskets=replace(job.baskets, context=context))


def stretch(job: Search, first: int, end: int) -> Search:
    """These baskets in the order of the file, without values and customers."""
    rows = rows_of(job.baskets)
    offsets = rows.offsets[first : end + 1]
    items = rows.items[offsets[0] : offsets[-1]]
    context = replace(
        job.baskets.context,
        n_baskets=end - first,
        total=len(items),
        decimals=0,
        has_values=False,
        has_customers=False,
    )
    part = Rows(offsets - offsets[0], items, None, end - first, rows.n_items)
    return replace(job, baskets=Baskets(part, context))


def _only(job: Search, kept: Flags) -> Search:
    rows, context = rows_of(job.baskets), job.baskets.context
    entries = kept[rows.items]
    rows = replace(
        rows,
        offsets=kept_offsets(Sets(rows.offsets, rows.items), entries),
        items=rows.items[entries],
        values=None if rows.values is None else rows.values[entries],
    )
    context = replace(context, catalog=replace(context.catalog, parents=None, levels=()))
    return replace(job, baskets=replace(job.baskets, rows=rows, context=context))
