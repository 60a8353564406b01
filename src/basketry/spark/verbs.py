"""The public verbs for Spark DataFrames."""

import logging
import weakref
from contextlib import ExitStack
from typing import Any, Unpack

from pyspark.sql import DataFrame

from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.options.keywords import ItemsetKeywords, RuleKeywords, ShareKeywords
from basketry.options.parsing import parse
from basketry.spark.calls import Call
from basketry.spark.cluster_reading import read_frame


def closed(frame: DataFrame, **options: Unpack[ItemsetKeywords]) -> DataFrame:
    """Itemsets to which no item can be added without losing a basket."""
    return _results(frame, "closed", options)


def frequent(frame: DataFrame, **options: Unpack[ItemsetKeywords]) -> DataFrame:
    """Every itemset that enough baskets hold."""
    return _results(frame, "frequent", options)


def maximal(frame: DataFrame, **options: Unpack[ItemsetKeywords]) -> DataFrame:
    """Frequent itemsets with no frequent superset."""
    return _results(frame, "maximal", options)


def generators(frame: DataFrame, **options: Unpack[ItemsetKeywords]) -> DataFrame:
    """Frequent itemsets that gain baskets whichever item is taken out."""
    return _results(frame, "generators", options)


def share_frequent(frame: DataFrame, **options: Unpack[ShareKeywords]) -> DataFrame:
    """Itemsets that carry at least a given share of the total value."""
    return _results(frame, "share", options)


def rules(frame: DataFrame, **options: Unpack[RuleKeywords]) -> DataFrame:
    """Rules `antecedent => consequent`."""
    return _results(frame, "rules", options)


def count(frame: DataFrame, kind: str, **options: Any) -> int:
    """The exact number of results that the command `kind` would give."""
    with ExitStack() as stack:
        call, baskets = _read(frame, kind, options, stack)
        return call.count(baskets)


def _results(frame: DataFrame, verb: str, options: Any) -> DataFrame:
    with ExitStack() as stack:
        call, baskets = _read(frame, verb, options, stack)
        answer = call.answer(baskets)
        _log(answer.empty.origin.notes)
        results = answer.frame()
        # Once the cache has gone, a frame made from this one computes the same rows again.
        weakref.finalize(results, stack.pop_all().close).atexit = False
        return results


def _read(frame: Any, verb: str, options: Any, stack: ExitStack) -> tuple[Call, Baskets]:
    if not isinstance(frame, DataFrame):
        raise BasketryError(f"basketry.spark takes a Spark DataFrame, not {type(frame).__name__}.")
    call = Call.of(parse(verb, options))
    baskets = read_frame(frame, call.options, call.budget, stack)
    _log(baskets.notes)
    return call, baskets


def _log(notes: tuple[str, ...]) -> None:
    """A DataFrame has no place for what was left out or assumed."""
    for note in notes:
        logging.getLogger("basketry").warning(note)
