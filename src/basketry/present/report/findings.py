"""Choose a threshold, and search for what the page shows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from basketry.association.arrays import united
from basketry.engine.arrays import Found, Sets
from basketry.engine.measure import item_totals
from basketry.engine.ranking.best_first import best_first
from basketry.mining.job import Job
from basketry.mining.query import query_of
from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.model.result import Origin
from basketry.model.rules import Rules
from basketry.options.table import Options
from basketry.present.distortions import Distortion, basket_sizes, find_distortions, size_at
from basketry.present.report.budget import Budget, Progress
from basketry.present.report.variety import Giants, distinct, fragments, lucky_copies, near_copies
from basketry.verbs import mining

CANDIDATES = 5000
RULE_SIZE = 3
USUAL_P_VALUE = 0.05
# Each threshold that is tried leaves about so many pairs and triples.
_COMBINATIONS = (10_000, 1000, 100, 10)
# Ranking the rules of more itemsets than this, which no deadline interrupts, would take too long.
MOST_UNIONS = 100_000
_SEVERAL_BASKETS = 5
# The part of the baskets that are no giants.
_ORDINARY = 0.95
# With fewer rules than this that pass the test for chance, the page adds those that fail it.
_ENOUGH_RULES = 10


@dataclass(frozen=True)
class Findings:
    """A part is None if it does not apply, or if its search is among the `unfinished`."""

    together: Itemsets | None = None
    bundles: Itemsets | None = None
    losses: Itemsets | None = None
    rules: Rules | None = None
    # How many rules there were before `max_rules`, and how many of the last could be chance.
    n_rules: int = 0
    n_doubtful: int = 0
    min_count: int | None = None
    raised_for_time: bool = False
    # Set where `min_count` would give rules from more than `MOST_UNIONS` itemsets.
    rule_min_count: int | None = None
    fees: tuple[Any, ...] = ()
    # Baskets with more items than this could not carry a finding.
    giant_size: int | None = None
    distortions: tuple[Distortion, ...] = ()
    unfinished: tuple[str, ...] = ()


def find(job: Job, choices: Options, parts: list[str]) -> Findings:
    """Search for these parts of `Findings`, at a higher threshold each time that one is late."""
    baskets = job.baskets
    sizes = basket_sizes(baskets)
    distortions = find_distortions(baskets, sizes)
    fees = [item for own in distortions for item in own.options.get("exclude", ())]
    has_giants = any("max_basket_size" in own.options for own in distortions)
    findings = Findings(distortions=tuple(d for d in distortions if "exclude" not in d.options))
    if not parts:
        return findings
    findings = replace(
        findings,
        fees=() if choices.keep_fees else tuple(fees),
        giant_size=size_at(sizes, _ORDINARY) if has_giants and not choices.keep_giants else None,
    )
    searches = _Searches(job, choices, findings)
    best = None
    for tries, min_count in enumerate(searches.thresholds()):
        found = replace(findings, min_count=min_count, raised_for_time=tries > 0)
        for part in parts:
            fields = searches.attempt(getattr(searches, part), min_count=min_count)
            found = replace(found, **fields or {"unfinished": (*found.unfinished, part)})
        if best is None or len(found.unfinished) < len(best.unfinished):
            best = found
        if not best.unfinished:
            break
    return best or replace(findings, unfinished=tuple(parts))


class _Searches:
    """The search for each part takes the options of a verb, and gives fields of `Findings`."""

    def __init__(self, job: Job, choices: Options, findings: Findings) -> None:
        exclude, size = [*choices.exclude, *findings.fees], findings.giant_size
        self._baskets, self._choices, self._request = job.baskets, choices, choices
        self._options = {"exclude": exclude, "threads": job.run.threads}
        self._excluded = job.baskets.context.catalog.ids(exclude, "exclude")
        self._budget = Budget(float(choices.seconds), job.run.progress)
        self._giants = None if size is None else Giants(job.baskets, size)

    def attempt(self, search: Callable[..., Any], **options: Any) -> Any:
        def watched(progress: Progress) -> Any:
            return search(**self._options, **options, progress=progress)

        return self._budget.attempt(watched)

    def thresholds(self) -> Iterator[int]:
        """The count that the user gave, or ever higher ones that suit the data."""
        baskets = self._baskets
        if self._request.min_count or self._request.min_support:
            yield self._request.min_count or query_of(self._request, baskets.context).min_count
            return
        least = min(max(2, len(baskets) // 100), _SEVERAL_BASKETS)
        shape = {"min_size": 2, "max_size": RULE_SIZE, "top": _COMBINATIONS[0]}
        commonest = self.attempt(mining.frequent, source=baskets, min_count=least, **shape)
        if commonest is not None:
            counts = commonest.found.counts.tolist()
            yield from sorted(
                {_rounded(counts[n - 1]) if n <= len(counts) else least for n in _COMBINATIONS}
            )

    def together(self, **options: Any) -> dict[str, Any]:
        commonest = mining.closed(self._baskets, **self._shape(), **options)
        if self._choices.max_overlap < 1:
            commonest = commonest.filter(~fragments(commonest.found))
        return {"together": self._varied(commonest)}

    def bundles(self, **options: Any) -> dict[str, Any]:
        richest = mining.share_frequent(self._baskets, closed=True, **self._shape(), **options)
        return {"bundles": self._varied(richest)}

    def losses(self, **options: Any) -> dict[str, Any]:
        """Single items count here, however rare: one that loses money is a finding."""
        baskets = self._baskets
        chunks = (rows.values for rows in baskets.rows.chunks() if rows.values is not None)
        if all(values.min(initial=0) >= 0 for values in chunks):
            return {"losses": None}
        shape: dict[str, Any] = self._shape() | {"min_size": max(2, self._request.min_size)}
        bundles = mining.share_frequent(baskets, closed=True, losses=True, **shape, **options)
        values, counts = item_totals(baskets.rows), baskets.rows.item_counts
        losing = np.setdiff1d(np.flatnonzero((values < 0) & (counts > 0)), self._excluded)
        items = Found(Sets.of(losing[:, None].tolist()), counts[losing], values[losing])
        worst = best_first([items, bundles.found], losses=True)
        origin = Origin(baskets.context, "share", paths=baskets.paths)
        return {"losses": self._varied(Itemsets(worst, origin, intact=False))}

    def rules(self, **options: Any) -> dict[str, Any]:
        choices = self._choices
        options["max_size"] = max(2, self._request.max_size or RULE_SIZE)
        unions = mining.frequent(self._baskets, min_size=2, top=MOST_UNIONS + 1, **options)
        raised = int(unions.found.counts[-1]) + 1 if len(unions) > MOST_UNIONS else None
        options["min_count"] = raised or options["min_count"]
        options |= {
            "max_consequent_size": 1,
            "min_confidence": choices.min_confidence,
            "min_improvement": choices.min_improvement or None,
        }
        rules = mining.rules(_without_values(self._baskets), correction="bonferroni", **options)
        if self._giants:
            sets = united(rules.found.antecedents, rules.found.consequents)
            rules = rules.filter(~self._giants.dominate(sets, rules.found.counts))
        lucky = lucky_copies(rules, unions.found, self._baskets.rows.item_counts)
        p_values = np.where(lucky, 1, rules.column("adjusted_p_value"))
        doubtful = p_values > USUAL_P_VALUE
        order = np.lexsort((-rules.column("confidence"), -rules.column("leverage"), doubtful))
        if "max_p_value" in choices.given or (~doubtful).sum() >= _ENOUGH_RULES:
            order = order[p_values[order] <= float(choices.max_p_value or USUAL_P_VALUE)]
        # Near-copies are the first to go, so that rarer items keep their rules.
        staying = np.lexsort((near_copies(rules._take(order), choices), doubtful[order]))
        kept = order[np.sort(staying[: choices.max_rules])]
        return {
            "rules": replace(rules._take(kept), measures=()),
            "rule_min_count": raised,
            "n_rules": len(order),
            "n_doubtful": int(doubtful[kept].sum()),
        }

    def _shape(self) -> dict[str, Any]:
        top = max(CANDIDATES, self._choices.top or 1)
        return {"min_size": self._request.min_size, "max_size": self._request.max_size, "top": top}

    def _varied(self, itemsets: Itemsets) -> Itemsets:
        if self._giants:
            found = itemsets.found
            is_item = found.sets.sizes == 1
            itemsets = itemsets.filter(is_item | ~self._giants.dominate(found.sets, found.counts))
        positions = islice(distinct(itemsets.found.sets, self._choices), self._choices.top)
        return itemsets._take(np.fromiter(positions, np.int64))


def _without_values(baskets: Baskets) -> Baskets:
    """The page shows no rule's value, and adding those up would take longer than the search."""
    return replace(baskets, context=replace(baskets.context, has_values=False))


def _rounded(count: int) -> int:
    """Down to two significant digits."""
    step = 10 ** max(0, int(math.log10(count)) - 1)
    return count // step * step
