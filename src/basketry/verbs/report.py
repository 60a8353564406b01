"""The verb that writes a page."""

from typing import Unpack

from basketry.model.itemsets import Itemsets
from basketry.model.rules import Rules
from basketry.options.keywords import ReportKeywords
from basketry.options.parsing import parse
from basketry.options.signatures import takes_options_of
from basketry.present.report.writing import Report, write_report
from basketry.reading.sources import Source
from basketry.writing.files import Location


@takes_options_of("report")
def report(
    source: Source | Itemsets | Rules,
    output: Location = "report.html",
    *,
    itemsets: Itemsets | None = None,
    rules: Rules | None = None,
    **keywords: Unpack[ReportKeywords],
) -> Report:
    """Write one HTML page of findings, which works offline, for people who do not mine.

    Args:
        source: `Baskets`, or anything that `read` takes. `Itemsets` or `Rules` give a page of
            those alone.
        output: The file to write.
        itemsets, rules: Your own results from these baskets, in place of the report's search.
    """
    return write_report(source, output, parse("report", keywords), itemsets, rules)
