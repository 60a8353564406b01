"""The verbs that answer a category manager's questions."""

from typing import Unpack

import polars as pl

from basketry.analysis.partners import partner_table
from basketry.mining.job import open_job
from basketry.options.keywords import PartnerKeywords
from basketry.options.parsing import parse
from basketry.options.signatures import takes_options_of
from basketry.reading.sources import Source

__all__ = ["partners"]


@takes_options_of("partners")
def partners(source: Source, **keywords: Unpack[PartnerKeywords]) -> pl.DataFrame:
    """The `top` partners of every item, as rows of item, rank, partner, count, confidence, lift.

    Args:
        source: `Baskets`, or anything that `read` takes.
    """
    with open_job(source, parse("partners", keywords)) as job:
        return partner_table(job)
