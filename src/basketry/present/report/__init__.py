"""`report`: one HTML page of findings, for people who do not mine."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from basketry.errors import BasketryError, optional
from basketry.mining.job import open_job
from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.model.result import Result
from basketry.model.rules import Rules
from basketry.options.parsing import reading_given
from basketry.options.table import Options
from basketry.present.report.findings import Findings, find
from basketry.present.report.page import render
from basketry.present.report.wording import Subject, notes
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

    def __repr__(self) -> str:
        return " ".join([f"Wrote {self.path}.", *self.notes])


def write_report(
    source: Any,
    output: Location,
    options: Options,
    itemsets: Itemsets | None = None,
    rules: Rules | None = None,
) -> Report:
    for library in "jinja2", "plotly":
        optional(library, extra="report")
    check_target(output)
    for name, own, kind in ("itemsets", itemsets, Itemsets), ("rules", rules, Rules):
        if not isinstance(own, kind | None):
            raise BasketryError(f"`{name}` must be {kind.__name__}, not a {type(own).__name__}.")
    given = [own for own in (source, itemsets, rules) if isinstance(own, Result)]
    if isinstance(source, Result):
        for name in reading_given(options):
            raise BasketryError(f"`{name}` is for reading baskets, and these are results.")
        return _write(None, Findings(), given, options, output)
    with open_job(source, options) as job:
        check_target(output, job.baskets.paths)
        _check_origins(given, job.baskets)
        valued = ("bundles", "losses") if job.baskets.context.has_values else ()
        taken = list(map(_part_of, given))
        parts = [part for part in ("together", "rules", *valued) if part not in taken]
        return _write(job.baskets, find(job, options, parts), given, options, output)


def _part_of(result: Result) -> str:
    """The part of the page that shows a user's own result."""
    if not isinstance(result, Itemsets):
        return "rules"
    values = result.found.values
    if values is None or not result.origin.context.has_values:
        return "together"
    return "losses" if (values < 0).any() and not (values > 0).any() else "bundles"


def _check_origins(results: list[Result], baskets: Baskets) -> None:
    for result in results:
        context = result.origin.context
        if (context.n_baskets, context.amount(context.total)) != (len(baskets), baskets.total):
            raise BasketryError(
                f"These {type(result).__name__} come from other baskets. Call their "
                "measure(baskets) first, or give them as the only source."
            )


def _write(
    baskets: Baskets | None,
    findings: Findings,
    given: list[Result],
    options: Options,
    output: Location,
) -> Report:
    own = {_part_of(result): result for result in given}
    if len(own) < len(given):
        raise BasketryError("A page has room for only one result of each kind.")
    for part, result in own.items():
        fields: dict[str, Any] = {part: result.head(options.top or 1)}
        if part == "rules":
            fields = {part: result.head(options.max_rules), "n_rules": len(result)}
        findings = replace(findings, **fields)
    subject = Subject(baskets, findings, own, options, options.recorded)
    page = render(subject).encode(errors="replace")
    with replacing(output, inputs=subject.paths) as file:
        file.write(page)
    parts = findings.bundles, findings.losses, findings.together, findings.rules
    return Report(Path(output), findings.min_count, tuple(notes(subject)), *parts)
