"""`mlxtend.frequent_patterns`. The arguments that only tune mlxtend's speed have no effect."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from basketry.association.arrays import by_size_and_name
from basketry.compat.mlxtend.frames import (
    check_flags,
    frozensets,
    pandas,
    present_and_known,
    rows_of,
    rows_of_flags,
)
from basketry.compat.mlxtend.rule_table import METRICS, Gaps, rule_table
from basketry.engine import search
from basketry.engine.arrays import Found, Rows
from basketry.engine.measure import measure
from basketry.engine.query import DEFAULT_MAX_RESULTS, Kind, Query, Run
from basketry.errors import TooManyResults
from basketry.support.exact import fraction

__all__ = ["apriori", "association_rules", "fpgrowth", "fpmax", "hmine"]


def apriori(
    df: Any,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
    *,
    max_results: int = DEFAULT_MAX_RESULTS,
) -> Any:
    """The frequent itemsets of a one-hot frame, as the columns `support` and `itemsets`."""
    return _itemsets("frequent", df, min_support, False, use_colnames, max_len, max_results)


def hmine(
    df: Any,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    *,
    max_results: int = DEFAULT_MAX_RESULTS,
) -> Any:
    """The same as `apriori`, but that columns with one name give one itemset: the last."""
    if df.columns.is_unique:
        return apriori(df, min_support, use_colnames, max_len, max_results=max_results)
    found = apriori(df, min_support, False, max_len, max_results=max_results)
    last = {name: name if use_colnames else at for at, name in enumerate(df.columns)}
    rows = sorted(zip(map(sorted, found["itemsets"]), found["support"], strict=True))
    supports = {frozenset(last[df.columns[at]] for at in columns): own for columns, own in rows}
    return pandas.DataFrame({"support": supports.values(), "itemsets": supports.keys()})


def fpgrowth(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    *,
    max_results: int = DEFAULT_MAX_RESULTS,
) -> Any:
    """The same as `apriori`. With `null_values`, an itemset's support leaves out the rows in
    which one of its cells is missing."""
    return _itemsets("frequent", df, min_support, null_values, use_colnames, max_len, max_results)


def fpmax(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    *,
    max_results: int = DEFAULT_MAX_RESULTS,
) -> Any:
    """The frequent itemsets that have no frequent superset."""
    return _itemsets("maximal", df, min_support, null_values, use_colnames, max_len, max_results)


def association_rules(
    df: Any,
    num_itemsets: int | None = 1,
    df_orig: Any = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = METRICS,
    *,
    max_results: int = DEFAULT_MAX_RESULTS,
) -> Any:
    """The rules of a frame of itemsets whose `metric` is at least `min_threshold`."""
    if null_values and (df_orig is None or num_itemsets in (1, None)):
        needed = "df_orig" if df_orig is None else "num_itemsets"
        raise TypeError(f"With `null_values`, {needed} must be provided.")
    if df_orig is not None:
        check_flags(df_orig, null_values)
    if not len(df):
        raise ValueError("`df` holds no itemsets: it is empty.")
    if not {"support", "itemsets"} <= set(df.columns):
        raise ValueError("`df` needs the columns 'support' and 'itemsets'.")
    if not support_only and metric not in METRICS:
        raise ValueError(f"Metric must be one of {', '.join(METRICS)}, got {metric!r}.")
    supports = dict(
        zip(map(frozenset, df["itemsets"].tolist()), df["support"].tolist(), strict=True)
    )
    supports.pop(frozenset(), None)
    return rule_table(
        supports,
        None if support_only else metric,
        min_threshold,
        return_metrics,
        Gaps(df_orig, num_itemsets or 1) if null_values and not support_only else None,
        Run(max_results=max_results),
        can_prune=not null_values and len(supports) == len(df),
    )


def _itemsets(
    kind: Kind,
    frame: Any,
    min_support: float,
    null_values: bool,
    use_colnames: bool,
    max_len: int | None,
    max_results: int,
) -> Any:
    if not 0 < min_support <= 1:
        raise ValueError(f"`min_support` must be a positive number, at most 1. Got {min_support}.")
    check_flags(frame, null_values)
    min_count = max(1, math.ceil(fraction(min_support, "min_support") * len(frame)))
    query, run = Query(kind, min_count, max_size=max_len or None), Run(max_results=max_results)
    if null_values:
        found, supports = _mine_with_gaps(frame, query, run, min_support)
    else:
        found = _mine(rows_of(frame), query, run)
        supports = found.counts / max(len(frame), 1)
    names = frame.columns if use_colnames else range(frame.shape[1])
    itemsets = pandas.Series(frozensets(found.sets, names), dtype=object)
    return pandas.DataFrame({"support": supports, "itemsets": itemsets})


def _mine(rows: Rows, query: Query, run: Run) -> Found:
    """The itemsets in the order of mlxtend's `apriori`."""
    try:
        return by_size_and_name(search.mine(rows, query, run))[0]
    except TooManyResults:
        raise TooManyResults(
            f"There are more than {run.max_results:,} itemsets. Try `max_len` or a higher "
            "`min_support`, or raise `max_results`."
        ) from None


def _mine_with_gaps(
    frame: Any, query: Query, run: Run, min_support: float
) -> tuple[Found, np.ndarray]:
    """mlxtend searches as if each missing cell were true, and then corrects the supports."""
    present, known = present_and_known(frame)
    rare = present.sum(axis=0) / np.maximum(known.sum(axis=0), 1) < min_support
    query = replace(query, exclude=tuple(np.flatnonzero(rare).tolist()))
    found = _mine(rows_of_flags(present | ~known), query, run)
    holding, complete = (
        measure(rows_of_flags(own), found.sets, run).counts for own in (present, known)
    )
    supports = holding / np.maximum(complete, 1)
    kept = np.flatnonzero(supports >= min_support)
    return found.take(kept), supports[kept]
