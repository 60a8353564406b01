"""The public verbs for Spark DataFrames."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Unpack

from pyspark.sql import DataFrame

from basketry.errors import BasketryError
from basketry.options.checks import one_of
from basketry.options.choices import ITEMSET_VERBS
from basketry.options.keywords import CountKeywords, ItemsetKeywords, RuleKeywords, ShareKeywords
from basketry.options.parsing import parse
from basketry.options.signatures import takes_options_of
from basketry.spark.answers import Answer, unpacked
from basketry.spark.bags import frame_of
from basketry.spark.calls import Call, open_call
from basketry.spark.reading import read_frame


@takes_options_of("closed")
def closed(frame: DataFrame, **keywords: Unpack[ItemsetKeywords]) -> DataFrame:
    """Itemsets to which no item can be added without losing a basket, in no order.

    Args:
        frame: Order lines, or an array of items in each row. `where` is Spark's SQL.
    """
    return _results(frame, "closed", keywords)


@takes_options_of("frequent")
def frequent(frame: DataFrame, **keywords: Unpack[ItemsetKeywords]) -> DataFrame:
    """Every itemset that enough baskets hold, in no order.

    Args:
        frame: Order lines, or an array of items in each row. `where` is Spark's SQL.
    """
    return _results(frame, "frequent", keywords)


@takes_options_of("maximal")
def maximal(frame: DataFrame, **keywords: Unpack[ItemsetKeywords]) -> DataFrame:
    """The longest itemsets that enough baskets hold, in no order.

    Args:
        frame: Order lines, or an array of items in each row. `where` is Spark's SQL.
    """
    return _results(frame, "maximal", keywords)


@takes_options_of("generators")
def generators(frame: DataFrame, **keywords: Unpack[ItemsetKeywords]) -> DataFrame:
    """Frequent itemsets that gain baskets whichever item is taken out, in no order.

    Args:
        frame: Order lines, or an array of items in each row. `where` is Spark's SQL.
    """
    return _results(frame, "generators", keywords)


@takes_options_of("share")
def share_frequent(frame: DataFrame, **keywords: Unpack[ShareKeywords]) -> DataFrame:
    """Itemsets that carry at least a given share of the total value, in no order.

    Args:
        frame: Order lines, or an array of items in each row. `where` is Spark's SQL.
    """
    return _results(frame, "share", keywords)


@takes_options_of("rules")
def rules(frame: DataFrame, **keywords: Unpack[RuleKeywords]) -> DataFrame:
    """Rules such as "who buys these also buys those", in no order.

    Args:
        frame: Order lines, or an array of items in each row. `where` is Spark's SQL.
    """
    return _results(frame, "rules", keywords)


@takes_options_of("count")
def count(frame: DataFrame, kind: str, **keywords: Unpack[CountKeywords]) -> int:
    """The exact number of results that a verb would give, without storing them.

    Args:
        frame: Order lines, or an array of items in each row. `where` is Spark's SQL.
        kind: closed, frequent, maximal, generators, share or rules. The options are that verb's.
    """
    with _call(frame, one_of((*ITEMSET_VERBS, "rules"))(kind, "kind"), keywords) as call:
        return call.count()


def _results(frame: DataFrame, verb: str, keywords: Mapping[str, object]) -> DataFrame:
    with _call(frame, verb, keywords) as call:
        answer = call.answer()
        if not isinstance(answer, Answer):
            _log(answer.origin.notes)
            return frame_of(call.session, answer.to_polars(), are_results=True)
        _log(answer.empty.origin.notes)
        context, like = answer.empty.origin.context, answer.empty.to_polars()
        return answer.bag.to_frame(lambda own: unpacked(own, context).to_polars(), like)


@contextmanager
def _call(frame: DataFrame, verb: str, keywords: Mapping[str, object]) -> Iterator[Call]:
    if not isinstance(frame, DataFrame):
        raise BasketryError(f"basketry.spark takes a Spark DataFrame, not {type(frame).__name__}.")
    options = parse(verb, keywords)
    with open_call(frame.sparkSession, options, partial(read_frame, frame, options)) as call:
        _log(call.job.baskets.notes)
        yield call


def _log(notes: tuple[str, ...]) -> None:
    """A DataFrame has no place for what was left out or assumed."""
    for note in notes:
        logging.getLogger("basketry").warning(note)
