"""From a source and the user's own results to a file."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from basketry.errors import BasketryError, optional
from basketry.mining.job import Job, open_job
from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.model.result import Result
from basketry.model.rules import Rules
from basketry.options.parsing import reading_given
from basketry.options.table import Options
from basketry.present.report.findings import Findings, find
from basketry.present.report.listing import Listing
from basketry.present.report.method import notes
from basketry.present.report.page import render
from basketry.present.report.subject import Subject
from basketry.present.report.supplied import listing_of, part_of
from basketry.reading.sources import Source
from basketry.writing.files import Location, check_target, replacing


@dataclass(frozen=True)
class Report:
    """The file that was written, and the results on it. A part that the page lacks is None."""

    path: Path
    min_count: int | None
    notes: tuple[str, ...]
    bundles: Itemsets | None
    losses: Itemsets | None
    together: Itemsets | None
    rules: Rules | None
    opportunities: Rules | None
    categories: Rules | None
    substitutes: pl.DataFrame | None
    differences: pl.DataFrame | None
    recommender: Rules | None
    evaluation: pl.DataFrame | None

    def __repr__(self) -> str:
        return " ".join([f"Wrote {self.path}.", *self.notes])


def write_report(
    source: Source | Itemsets | Rules,
    output: Location,
    options: Options,
    itemsets: Itemsets | None = None,
    rules: Rules | None = None,
) -> Report:
    _require_libraries()
    check_target(output)
    for name, one, kind in ("itemsets", itemsets, Itemsets), ("rules", rules, Rules):
        if not isinstance(one, kind | None):
            raise BasketryError(f"`{name}` must be {kind.__name__}, not a {type(one).__name__}.")
    given = [one for one in (source, itemsets, rules) if isinstance(one, Itemsets | Rules)]
    own = {part_of(result): result for result in given}
    if len(own) < len(given):
        raise BasketryError("A page has room for only one result of each kind.")
    if isinstance(source, Result):
        for name in reading_given(options):
            raise BasketryError(f"`{name}` is for reading baskets, and these are results.")
        return _write(None, Findings(), own, options, output)
    with open_job(source, options) as job:
        check_target(output, job.baskets.paths)
        _check_origins(given, job.baskets)
        return _write(job, find(job, own), own, options, output)


def report_on(job: Job, output: Location) -> Report:
    _require_libraries()
    return _write(job, find(job, {}), {}, job.options, output)


def _require_libraries() -> None:
    for library in "jinja2", "plotly":
        optional(library, extra="report")


def _check_origins(results: list[Itemsets | Rules], baskets: Baskets) -> None:
    for result in results:
        context = result.origin.context
        if (context.n_baskets, context.amount(context.total)) != (len(baskets), baskets.total):
            raise BasketryError(
                f"These {type(result).__name__} come from other baskets. Call their "
                "measure(baskets) first, or give them as the only source."
            )


def _write(
    job: Job | None,
    findings: Findings,
    own: dict[str, Itemsets | Rules],
    options: Options,
    output: Location,
) -> Report:
    for part, result in own.items():
        setattr(findings, part, listing_of(result, job, options))
    subject = Subject(job.baskets if job else None, findings, own, options)
    page = render(subject).encode(errors="replace")
    with replacing(output, inputs=subject.paths) as file:
        file.write(page)
    return Report(
        Path(output),
        findings.min_count,
        tuple(notes(subject)),
        _result(findings.bundles),
        _result(findings.losses),
        _result(findings.together),
        _result(findings.rules),
        _result(findings.opportunities),
        _result(findings.categories),
        findings.substitutes,
        findings.differences,
        findings.recommender,
        findings.evaluation,
    )


def _result[Listed: (Itemsets, Rules)](listing: Listing[Listed] | None) -> Listed | None:
    return None if listing is None else listing.result
