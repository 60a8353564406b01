"""mlxtend's table of rules, from supports that are floats of an unknown number of baskets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from basketry.association.arrays import Floats, differences, sets_from_pairs, united
from basketry.association.basis_all import MissingSubset
from basketry.association.criteria import Criteria
from basketry.association.derive import Derivation
from basketry.association.measures import Cells, from_counts
from basketry.compat.mlxtend.frames import frozensets, pandas, present_and_known, rows_of_flags
from basketry.engine.arrays import Found, Ints, Sets
from basketry.engine.expansion import subsets
from basketry.engine.index import index_of, positions
from basketry.engine.measure import measure
from basketry.engine.query import Query, Run
from basketry.errors import TooManyResults

METRICS = (
    "antecedent support",
    "consequent support",
    "support",
    "confidence",
    "lift",
    "representativity",
    "leverage",
    "conviction",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
)
# Supports become counts of this many baskets. Those only prune, a little too gently, and the
# supports themselves decide.
_BASKETS = 2**44
_CONFIDENCE_STEPS = 2**16
# A score this close to the threshold is an exact tie that floats have blurred.
_TIE: dict[str, Any] = {"rtol": 1e-12, "atol": 1e-15}


class Gaps(NamedTuple):
    """The one-hot frame with missing cells, and the number of its rows as the user gave it."""

    frame: Any
    n_rows: int


class _Splits(NamedTuple):
    """Rules, as positions in a table of itemsets."""

    unions: Ints
    antecedents: Ints
    consequents: Ints


class _Scorer:
    """mlxtend's metrics for rules over one table of itemsets."""

    def __init__(
        self, sets: Sets, supports: Floats, names: Sequence[Any], gaps: Gaps | None, run: Run
    ) -> None:
        self._sets, self._supports, self._gaps, self._run = sets, supports, gaps, run
        if gaps is not None:
            by_name = all(name in gaps.frame.columns for name in names)
            columns = [gaps.frame[[n]] if by_name else gaps.frame.iloc[:, [n]] for n in names]
            # A name that several columns have stands for all of them.
            flags = np.array([np.all(present_and_known(own), axis=2) for own in columns])
            # Item i says that a cell is true, and item i + n that it is not missing.
            self._rows, self._shift = (
                rows_of_flags(np.vstack([flags[:, 0], flags[:, 1]]).T),
                len(names),
            )

    def score(self, metric: str, splits: _Splits) -> np.ndarray:
        if metric not in METRICS:
            raise KeyError(metric)
        both, left, right = (self._supports[part] for part in splits)
        cells = Cells(both, left, right, 1)
        if self._gaps is not None:
            n_rows = self._gaps.n_rows
            if metric == "representativity":
                return self._complete(splits.unions, n_rows) / n_rows
            if metric == "kulczynski":
                reverse = _Splits(splits.unions, splits.consequents, splits.antecedents)
                return (self._confidence(splits, n_rows) + self._confidence(reverse, n_rows)) / 2
            if metric in ("confidence", "lift", "conviction", "certainty"):
                confidence = self._confidence(splits, n_rows)
                confidence[np.isclose(confidence, 1, **_TIE)] = 1
                cells = cells._replace(both=confidence * cells.left)
        if metric == "conviction":
            # Missing cells and repeated names can give a confidence above 1.
            cells = cells._replace(both=np.minimum(cells.both, cells.left))
        return from_counts(metric.replace(" ", "_"), cells)

    def _confidence(self, splits: _Splits, n_rows: int) -> Floats:
        """Among the rows whose antecedent is true and whose consequent is not missing."""
        left = self._sets.take(splits.antecedents)
        judged = self._count(united(left, self._known(splits.consequents)))
        holding = self._supports[splits.antecedents] * self._complete(splits.antecedents, n_rows)
        both = self._supports[splits.unions] * self._complete(splits.unions, n_rows)
        return both / (holding - self._count(left) + judged)

    def _complete(self, at: Ints, n_rows: int) -> Ints:
        return n_rows - len(self._rows) + self._count(self._known(at))

    def _known(self, at: Ints) -> Sets:
        sets = self._sets.take(at)
        return Sets(sets.offsets, sets.items + self._shift)

    def _count(self, sets: Sets) -> Ints:
        return measure(self._rows, sets, self._run).counts


def rule_table(
    supports: Mapping[frozenset[Any], float],
    metric: str | None,
    threshold: float,
    columns: Sequence[str],
    gaps: Gaps | None,
    run: Run,
    *,
    can_prune: bool,
) -> Any:
    """The rules that reach the threshold. With no `metric`, only the unions' support is known.
    Pruning takes it that no itemset has more support than a subset of it."""
    itemsets, figures = np.fromiter(supports, object), np.fromiter(supports.values(), np.float64)
    sets, names = _numbered(itemsets)
    is_union = np.ones(len(sets), np.bool_)
    if metric in (None, "support"):
        is_union = _reaches(figures, threshold)
    if metric is None:
        extra = _missing_subsets(sets, np.flatnonzero(is_union), run)
        sets, itemsets = Sets.join([sets, extra]), np.append(itemsets, frozensets(extra, names))
        figures, is_union = np.pad(figures, (0, len(extra))), np.pad(is_union, (0, len(extra)))
    scorer = _Scorer(sets, figures, names, gaps, run)
    criteria = Criteria(Query("frequent", min_count=0))
    if metric == "confidence" and can_prune and threshold > 0:
        steps = max(0, int(min(threshold, 1) * _CONFIDENCE_STEPS) - 8)
        criteria = replace(criteria, min_confidence=Fraction(steps, _CONFIDENCE_STEPS))
    counts = (figures * (_BASKETS / max(figures.max(), 1))).astype(np.int64)
    derivation = Derivation(Found(sets, counts), criteria, _BASKETS, run, unions=is_union)
    splits = _passing(derivation, scorer, metric or "support", threshold, run.max_results)
    if not len(splits.unions):
        return pandas.DataFrame(columns=["antecedents", "consequents", *columns])
    table = {
        "antecedents": itemsets[splits.antecedents],
        "consequents": itemsets[splits.consequents],
    }
    if metric is None:
        table |= dict.fromkeys(columns, np.full(len(splits.unions), np.nan))
        return pandas.DataFrame(table | {"support": figures[splits.unions]})
    return pandas.DataFrame(
        table | {name: scorer.score(name, splits) for name in columns}, copy=False
    )


def _numbered(itemsets: np.ndarray) -> tuple[Sets, list[Any]]:
    """The itemsets in ids, and the item that each id stands for."""
    items = list(chain.from_iterable(itemsets))
    ids = {name: at for at, name in enumerate(dict.fromkeys(items))}
    owners = np.repeat(np.arange(len(itemsets)), np.fromiter(map(len, itemsets), np.int64))
    flat = np.fromiter(map(ids.__getitem__, items), np.int64, len(items))
    return sets_from_pairs(owners, flat, len(itemsets)), list(ids)


def _missing_subsets(sets: Sets, unions: Ints, run: Run) -> Sets:
    every = subsets(Found(sets.take(unions), np.ones(len(unions), np.int64)), run.max_results).sets
    return every.take(np.flatnonzero(positions(index_of(sets), every) < 0))


def _passing(
    derivation: Derivation, scorer: _Scorer, metric: str, threshold: float, limit: int
) -> _Splits:
    """The rules in the order of the given itemsets, each one's longer antecedents first."""
    sets = derivation.table.sets
    index, batches, n_rules = index_of(sets), [np.empty((3, 0), np.int64)], 0
    try:
        for links in derivation.batches():
            rest = positions(index, differences(sets, links.unions, sets, links.antecedents))
            rules = np.stack([links.unions, links.antecedents, rest])
            scores = scorer.score(metric, _Splits(*derivation.was[rules]))
            batches.append(rules[:, _reaches(scores, threshold)])
            n_rules += batches[-1].shape[1]
            if n_rules > limit:
                raise TooManyResults(
                    f"There are more than {limit:,} rules. Raise `min_threshold` or `max_results`."
                )
    except MissingSubset:
        raise KeyError(
            "`df` lacks the support of an antecedent or a consequent, as a result of fpmax does. "
            "Try `support_only=True`."
        ) from None
    rules = np.concatenate(batches, axis=1)
    return _Splits(
        *derivation.was[rules[:, np.argsort((derivation.was[rules[0]] << 32) - rules[1])]]
    )


def _reaches(scores: np.ndarray, threshold: float) -> np.ndarray:
    return (scores >= threshold) | np.isclose(scores, threshold, **_TIE)
