"""Lets a task on an executor use the whole cluster as its `Database`.

A task cannot start a Spark job. So one that needs a search or a total leaves a question and stops.
The cluster works out the answer, and the task runs again from its start. Thus the code that runs in
memory runs here unchanged, and the driver sees neither itemsets nor rules.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from math import inf
from typing import Any, NamedTuple

from basketry.engine.arrays import Ints, Part, PartsTask, Rows, Summable
from basketry.engine.query import Query, Run
from basketry.errors import BasketryError
from basketry.spark.bags import DATA, Bag, Block, report
from basketry.spark.cluster import Cluster

# Roles of blocks: a stopped task's inputs and answers, its task for `total`, and part of a sum.
_EARLIER, _TOTAL, _TERM = "earlier", "total", "term"

Work = Callable[[list[Any], "Relay"], Iterable[Block]]


class _Question(NamedTuple):
    """The arguments of `search`. There are none for `total`, whose task stays on the executors."""

    search: tuple[Query, Run, PartsTask[Any]] | None


class _Unanswered(Exception):
    """Its arguments are the blocks that put the question."""


@dataclass(frozen=True, eq=False)
class Relay:
    """A `Database` with the answers to a task's first questions, in order. `is_small` says that a
    task can hold all the rows, and so need ask only once for any number of totals."""

    n_baskets: int
    item_counts: Ints
    is_small: bool
    answers: Iterator[list[Any]]
    _chunks: list[Rows] = field(default_factory=list)

    @property
    def n_items(self) -> int:
        return len(self.item_counts)

    def chunks(self) -> Iterator[Rows]:
        if not self._chunks:
            self._chunks.extend(self._total(lambda rows: [rows]))
        return iter(self._chunks)

    def total[Sum: Summable](self, task: Callable[[Rows], Sum]) -> Sum:
        if self.is_small:
            return reduce(operator.add, map(task, self.chunks()))
        return self._total(task)

    def search[Outcome](
        self, query: Query, run: Run, task: PartsTask[Outcome]
    ) -> Iterator[Outcome]:
        question = _Question((query, replace(run, progress=None), partial(_attempt, task)))
        for outcome, error in self._answer(report(question)):
            if error is not None:
                raise error
            yield outcome

    def _total[Sum: Summable](self, task: Callable[[Rows], Sum]) -> Sum:
        return self._answer(report(_Question(None)), Block(task, role=_TOTAL))[0]

    def _answer(self, *question: Block) -> list[Any]:
        if (answer := next(self.answers, None)) is None:
            raise _Unanswered(*question)
        return answer


def relayed(cluster: Cluster, inputs: Bag, work: Work) -> tuple[Bag, list[Any]]:
    """Run `work` on the contents of each key, which must be in one Spark partition. Given the same
    answers it must ask the same questions. Gives its blocks, which are kept, and its reports."""
    is_small = bool(cluster.item_counts.sum() <= cluster.budget.capacity(by_value=True))
    relay = partial(Relay, cluster.n_baskets, cluster.item_counts, is_small)
    done, reports, n_answers = [], [], 0
    while True:
        kept = inputs.map(partial(_run, work, relay, n_answers)).keep()
        heard = kept.reports()
        asked = {key: own for own, key, _ in heard if isinstance(own, _Question)}
        # What a task gave before it stopped, it will give again.
        finished = [block for block in heard if block.key not in asked]
        reports += [block.content for block in finished]
        done.append(kept.only(DATA, {block.key for block in finished}))
        if not asked:
            return Bag.union(done), reports
        answers = [kept.only(_EARLIER), *_answers(cluster, kept.only(_TOTAL), asked)]
        inputs, n_answers = Bag.union(answers).by_key(max(asked) + 1), n_answers + 1


def _run(
    work: Work,
    relay: Callable[[Iterator[list[Any]]], Relay],
    n_answers: int,
    blocks: Iterator[Block],
) -> Iterator[Block]:
    for key, history in _histories(blocks, n_answers):
        inputs, *answers = history
        try:
            yield from (own._replace(key=key) for own in work(inputs, relay(iter(answers))))
        except _Unanswered as stop:
            yield from (own._replace(key=key) for own in stop.args)
            for step, contents in enumerate(history):
                yield from (Block((step, *own), key, _EARLIER) for own in enumerate(contents))


def _histories(blocks: Iterator[Block], n_answers: int) -> Iterator[tuple[int, list[list[Any]]]]:
    """For each key its inputs and then each answer, in the order that they had the last time."""
    entries, sums = defaultdict(list), dict[int, Any]()
    for content, key, role in blocks:
        if role == _TERM:
            sums[key] = sums[key] + content if key in sums else content
        else:
            entries[key].append(content if role == _EARLIER else (n_answers, inf, content))
    for key in list(entries):
        history: list[list[Any]] = [[] for _ in range(n_answers)]
        history.append([sums.pop(key)] if key in sums else [])
        for step, _, content in sorted(entries.pop(key), key=lambda entry: entry[:2]):
            history[step].append(content)
        yield key, history


def _answers(cluster: Cluster, tasks: Bag, asked: dict[int, _Question]) -> Iterator[Bag]:
    for key, question in asked.items():
        if question.search is not None:
            yield cluster.searched(*question.search).map(partial(_addressed, key))
    if n_totals := sum(question.search is None for question in asked.values()):
        yield cluster.bag.crossed(Bag(tasks.source.repartition(n_totals, "key"))).map(_terms)


def _addressed(key: int, blocks: Iterator[Block]) -> Iterator[Block]:
    return (block._replace(key=key) for block in blocks)


def _terms(pairs: Iterator[Block]) -> Iterator[Block]:
    sums: dict[int, Any] = {}
    for (rows, task), key, _ in pairs:
        sums[key] = sums[key] + task(rows) if key in sums else task(rows)
    return (Block(term, key, _TERM) for key, term in sums.items())


def _attempt[Outcome](
    task: PartsTask[Outcome], parts: Iterable[Part], run: Run
) -> Iterator[tuple[Outcome | None, BasketryError | None]]:
    """An error is part of the answer, since the task that asked may try another way."""
    try:
        yield from ((outcome, None) for outcome in task(parts, run))
    except BasketryError as error:
        yield None, error
