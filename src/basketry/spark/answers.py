"""A job's results on the executors: how its work is shared among tasks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from basketry.association.derive import check_rules, roomy
from basketry.association.gather import too_many_itemsets
from basketry.engine import search
from basketry.engine.arrays import Flags, Found, Ints, Part
from basketry.engine.limits import Amount, check_results
from basketry.engine.measure import segment_sums
from basketry.engine.query import Query, Run
from basketry.engine.refine import confirmed_generators, constrained, widened
from basketry.errors import TooManyResults
from basketry.mining.itemsets import count_itemsets, finished, is_piecewise, mine_itemsets
from basketry.mining.job import Job
from basketry.mining.measuring import chance_of
from basketry.mining.rules import count_of, count_rules, mine_rules, rules_of, table_query
from basketry.mining.selecting import Selection
from basketry.model.baskets import Baskets
from basketry.model.catalog import Context
from basketry.model.itemsets import Itemsets
from basketry.model.result import Origin
from basketry.model.rules import Rules
from basketry.spark.bags import DATA, Bag, Block, report
from basketry.spark.cluster import Cluster, in_task
from basketry.spark.relay import Relay, relayed

_BLOCK_ROWS = 1 << 17
# Fewer itemsets are not worth a task of their own.
_LEAST_GROUP = 10_000
# These options judge or describe itemsets by what only their baskets can tell.
_JUDGING = ("by", "measures", "customer", "min_affinity", "max_p_value", "correction", "losses")

Findings = Itemsets | Rules
# A result's type and fields. Pickled whole, each block would list its items and number them anew.
Packed = tuple[type[Findings], dict[str, Any]]


@dataclass(frozen=True)
class Answer:
    """Packed results in no order, and `empty`, which has their columns and notes."""

    bag: Bag
    empty: Findings
    size: int

    def batches(self) -> Iterator[Findings]:
        """The results on the driver. There is at least one batch."""
        context = self.empty.origin.context
        return chain([self.empty], (unpacked(own, context) for own in self.bag.download()))


def mine(job: Job) -> Findings:
    return mine_rules(job) if job.options.verb == "rules" else mine_itemsets(job)


def count(job: Job) -> int:
    return count_rules(job) if job.options.verb == "rules" else count_itemsets(job)


def answer_on(cluster: Cluster, job: Job) -> Answer:
    """`job` has the cluster for its rows."""
    is_rules = job.options.verb == "rules"
    if _is_plain(job):
        return _plain(cluster, job)
    if (shares := _shares(cluster, job)) is None:
        return _answer(cluster, job, None, lambda own, _: [mine(own)])
    answer = _answer(cluster, job, shares, _rules if is_rules else _itemsets)
    if job.options.top:
        together = answer.bag.map(lambda blocks: map(Block, _contents(blocks))).by_key(1)
        answer = _answer(cluster, job, together, _top) if answer.size else answer
    (check_rules if is_rules else check_results)(Amount(answer.size), job.run)
    return answer


def count_on(cluster: Cluster, job: Job) -> int:
    if _is_plain(job):
        return count(job)
    shares = _shares(cluster, job)
    is_whole = shares is None

    def counted(own: Job, pieces: list[Any]) -> Iterator[Block]:
        if is_whole:
            yield report(count(own))
        elif own.options.verb == "rules":
            yield report(count_of(own, *_table(pieces)))
        else:
            yield report(sum(map(len, _itemsets(own, pieces))))

    n_results = sum(_in_tasks(cluster, job, shares, counted)[1])
    return int(min(n_results, job.options.top or n_results))


def ranked(batches: Iterable[Any], job: Job) -> Findings:
    """The `top` of one or more batches, best first."""
    options, (first, *others) = job.options, batches
    by_value = options.has_value_threshold or options.verb == "share"
    by = options.by or ("value" if by_value else "count")
    selection = Selection(options, job.baskets.context, chance_of(job), by)
    return selection.noted(first.join([first, *others]).ranked(by, options.top))


def packed(result: Findings) -> Packed:
    own = {field.name: getattr(result, field.name) for field in fields(result)}
    return type(result), own | {"origin": vars(result.origin) | {"context": None}}


def unpacked(block: Packed, context: Context) -> Findings:
    kind, own = block
    own = own | {"origin": Origin(**own["origin"] | {"context": context})}
    return kind(**own)


def _is_plain(job: Job) -> bool:
    """Whether the results are just what the search finds in each partition."""
    options = job.options
    is_described = options.item_values or options.basket_value or options.top
    is_judged = any(getattr(options, name) for name in _JUDGING)
    return not (options.verb in ("rules", "generators") or is_described or is_judged)


def _plain(cluster: Cluster, job: Job) -> Answer:
    query, run = job.query, replace(job.run, progress=None)
    kind, empty = packed(finished(Found.nothing(with_values=query.by_value), job))

    def dressed(batches: Iterable[Found]) -> Iterator[Block]:
        return (Block((kind, empty | {"found": found})) for found in batches)

    def counted(parts: Iterable[Part], run: Run) -> Iterator[Part | tuple[Amount, None]]:
        (part,), total = parts, Amount()
        for n_results in search.count_in([part], run, query=query):
            check_results(total := total + Amount(n_results), run)
        yield from (part, (total, None))

    def listed(blocks: Iterator[Block]) -> Iterator[Block]:
        return dressed(search.candidates_in(_contents(blocks), in_task(run), query=query))

    if query.kind == "frequent" and not query.by_value:
        # These are found more quickly than they are moved, so their partitions are kept instead.
        kept = cluster.searched(query, run, counted).map(_with_reports).keep()
        bag = kept.only(DATA).map(listed)
    else:
        kept = _found(cluster, query, run).keep()
        bag = kept.only(DATA).map(lambda blocks: dressed(_contents(blocks)))
    total = sum((amount for amount, _ in _contents(kept.reports())), Amount())
    check_results(total, run)
    return Answer(bag, unpacked((kind, empty), job.baskets.context), total.n_results)


def _found(cluster: Cluster, query: Query, run: Run) -> Bag:
    """Blocks of `Found` with the keys of their partitions. Each partition reports its amount, and
    the items that it uses."""
    n_items = cluster.n_items

    def task(parts: Iterable[Part], run: Run) -> Iterator[Found | tuple[Amount, Ints]]:
        total, is_used = Amount(), np.zeros(n_items, np.bool_)
        for found in search.candidates_in(parts, run, query=query):
            total += Amount.of(found)
            is_used[found.sets.items] = True
            yield found
        yield total, np.flatnonzero(is_used)

    return cluster.searched(widened(query), run, task).map(_with_reports)


def _with_reports(blocks: Iterator[Block]) -> Iterator[Block]:
    """A tuple is a report."""
    return (report(*own[:2]) if isinstance(own.content, tuple) else own for own in blocks)


def _shares(cluster: Cluster, job: Job) -> Bag | None:
    """Itemsets in groups that can each be finished on their own, if the job allows that."""
    run = roomy(job.run)
    if job.options.verb == "rules":
        if (query := table_query(job)) is None:
            return None
        try:
            return _with_subsets(cluster, job.baskets.context, query, run)
        except TooManyResults:
            raise too_many_itemsets(run.max_results) from None
    if not is_piecewise(job):
        return None
    if (query := job.query).kind == "generators":
        return _with_subsets(cluster, job.baskets.context, query, run)
    return cluster.searched(widened(query), run, partial(search.candidates_in, query=query))


def _with_subsets(cluster: Cluster, context: Context, query: Query, run: Run) -> Bag:
    """Each group gets its own itemsets, flagged, and all the others that are made of its items."""
    kept = _found(cluster, query, run).keep()
    reports = kept.reports()
    total = sum((amount for amount, _ in _contents(reports)), Amount())
    check_results(total, run, are_candidates=query.kind == "generators")
    n_groups = max(1, min(cluster.n_tasks, len(reports), total.n_results // _LEAST_GROUP))
    # The last place serves the -1 that pads a list of categories.
    wanted = np.zeros((n_groups, cluster.n_items + 1), np.bool_)
    for (_, items), key, _ in reports:
        wanted[key % n_groups, items] = True
        # A closed subset of a union can list a category of one of the union's other items.
        wanted[key % n_groups, context.catalog.ancestors[items]] = True

    def send(blocks: Iterator[Block]) -> Iterator[Block]:
        for found, key, _ in blocks:
            for group, flags in enumerate(wanted):
                n_others = segment_sums(~flags[found.sets.items], found.sets.offsets)
                own = found.take(np.flatnonzero(n_others == 0))
                yield Block((own, np.full(len(own), group == key % n_groups)), group)

    return kept.only(DATA).map(send).by_key(n_groups)


def _table(pieces: list[tuple[Found, Flags]]) -> tuple[Found, Flags]:
    tables, flags = zip(
        (Found.nothing(with_values=False), np.empty(0, np.bool_)), *pieces, strict=True
    )
    return Found.join(tables), np.concatenate(flags)


def _rules(job: Job, pieces: list[Any]) -> Iterator[Rules]:
    return rules_of(job, *_table(pieces))


def _itemsets(job: Job, pieces: list[Any]) -> Iterator[Itemsets]:
    if (query := job.query).kind == "generators":
        table, is_own = _table(pieces)
        # The flags travel in place of values.
        table = confirmed_generators(
            replace(table, values=is_own.astype(np.int64)), len(job.baskets)
        )
        own = replace(table, values=None).take(np.flatnonzero(np.asarray(table.values)))
        pieces = [constrained(own, query)]
    yield finished(Found.join([Found.nothing(with_values=query.by_value), *pieces]), job)


def _top(job: Job, pieces: list[Packed]) -> Iterator[Findings]:
    yield ranked((unpacked(own, job.baskets.context) for own in pieces), job)


def _answer(
    cluster: Cluster,
    job: Job,
    shares: Bag | None,
    finish: Callable[[Job, list[Any]], Iterable[Findings]],
) -> Answer:
    """`finish` gives one or more batches for each share."""

    def work(own: Job, pieces: list[Any]) -> Iterator[Block]:
        size = 0
        for batch in finish(own, pieces):
            size += len(batch)
            for at in range(0, len(batch), _BLOCK_ROWS):
                yield Block(packed(batch[at : at + _BLOCK_ROWS]))
        yield report((size, packed(batch[:0])))

    bag, reports = _in_tasks(cluster, job, shares, work)
    sizes, empties = zip(*reports, strict=True)
    return Answer(bag, unpacked(empties[0], job.baskets.context), sum(sizes))


def _in_tasks(
    cluster: Cluster,
    job: Job,
    shares: Bag | None,
    work: Callable[[Job, list[Any]], Iterable[Block]],
) -> tuple[Bag, list[Any]]:
    """Run `work` on each share, or once on nothing. It must report. One thread keeps the order of
    its questions the same."""
    run = replace(job.run, threads=1, progress=None)
    baskets = {name: own for name, own in vars(job.baskets).items() if name != "rows"}
    options = replace(job.options, progress=None, products=None, given=job.options.recorded)

    def with_job(pieces: list[Any], relay: Relay) -> Iterable[Block]:
        pieces = [piece for piece in pieces if piece is not None]
        return work(Job(Baskets(relay, **baskets), options, run), pieces)

    if shares is not None and (outcome := relayed(cluster, shares, with_job))[1]:
        return outcome
    return relayed(cluster, Bag.of(cluster.bag.session, [Block(None)]), with_job)


def _contents(blocks: Iterable[Block]) -> Iterator[Any]:
    return (block.content for block in blocks)
