"""The verbs that read baskets, and mine itemsets and rules."""

from collections.abc import Mapping
from typing import Any, Unpack

from basketry.mining.from_itemsets import derived_rules
from basketry.mining.itemsets import count_itemsets, mine_itemsets
from basketry.mining.job import open_job
from basketry.mining.rules import count_rules, mine_rules
from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.model.rules import Rules
from basketry.options.checks import one_of
from basketry.options.choices import ITEMSET_VERBS
from basketry.options.keywords import (
    CountKeywords,
    ItemsetKeywords,
    ReadKeywords,
    RuleKeywords,
    ShareKeywords,
)
from basketry.options.parsing import parse
from basketry.options.signatures import takes_options_of
from basketry.reading.sources import Source

__all__ = [
    "closed",
    "count",
    "frequent",
    "generators",
    "maximal",
    "read",
    "rules",
    "share_frequent",
]


@takes_options_of("read")
def read(source: Source, **keywords: Unpack[ReadKeywords]) -> Baskets:
    """Read baskets from files, a data frame, a matrix or an iterable of baskets.

    Every verb takes the same source and options, and reads for you. Read first when you ask
    several questions of the same data.

    Args:
        source: A path, a glob, a list of paths, "-" for standard input, an open file, a data
            frame, a NumPy or SciPy matrix, or baskets as lists, sets or dicts of values.
    """
    with open_job(source, parse("read", keywords)) as job:
        return job.baskets


@takes_options_of("closed")
def closed(source: Source, **keywords: Unpack[ItemsetKeywords]) -> Itemsets:
    """Itemsets to which no item can be added without losing a basket.

    This is the usual way to ask what is bought together. It leaves out each itemset that is only
    ever bought as a part of a larger one, and loses no count.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    return _itemsets("closed", source, keywords)


@takes_options_of("frequent")
def frequent(source: Source, **keywords: Unpack[ItemsetKeywords]) -> Itemsets:
    """Every itemset that enough baskets hold.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    return _itemsets("frequent", source, keywords)


@takes_options_of("maximal")
def maximal(source: Source, **keywords: Unpack[ItemsetKeywords]) -> Itemsets:
    """The longest itemsets that enough baskets hold: no larger one passes the threshold.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    return _itemsets("maximal", source, keywords)


@takes_options_of("generators")
def generators(source: Source, **keywords: Unpack[ItemsetKeywords]) -> Itemsets:
    """Frequent itemsets that gain baskets whichever item is taken out.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    return _itemsets("generators", source, keywords)


@takes_options_of("share")
def share_frequent(source: Source, **keywords: Unpack[ShareKeywords]) -> Itemsets:
    """Itemsets that carry at least a given share of the total value.

    An itemset's value is what its items were worth in the baskets that hold them all. On real
    invoices give `closed`, which is far quicker.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    return _itemsets("share", source, keywords)


@takes_options_of("rules")
def rules(source: Source | Itemsets, **keywords: Unpack[RuleKeywords]) -> Rules:
    """Rules such as "who buys these also buys those", the commonest first.

    Args:
        source: `Baskets`, anything that `read` takes, or the result of `frequent` or `closed`.
    """
    options = parse("rules", keywords)
    if (derived := derived_rules(source, options)) is not None:
        return derived
    with open_job(source, options, on_disk=True) as job:
        return mine_rules(job)


@takes_options_of("count")
def count(source: Source, kind: str, **keywords: Unpack[CountKeywords]) -> int:
    """The exact number of results that a verb would give, without storing them.

    Args:
        source: `Baskets`, or anything that `read` takes.
        kind: closed, frequent, maximal, generators, share or rules. The options are that verb's.
    """
    options = parse(one_of((*ITEMSET_VERBS, "rules"))(kind, "kind"), keywords)
    if (derived := derived_rules(source, options)) is not None:
        return len(derived)
    with open_job(source, options, on_disk=True) as job:
        return count_rules(job) if kind == "rules" else count_itemsets(job)


def _itemsets(verb: str, source: Source, keywords: Mapping[str, Any]) -> Itemsets:
    with open_job(source, parse(verb, keywords), on_disk=True) as job:
        return mine_itemsets(job)
