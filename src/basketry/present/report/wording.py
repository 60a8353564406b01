"""What the page says of itself: the choices behind it, and how to make it again."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from basketry.engine.measure import item_totals
from basketry.model.baskets import Baskets
from basketry.model.catalog import Context
from basketry.model.result import Result
from basketry.options.checks import several
from basketry.options.table import Options
from basketry.present.charts.style import item_names
from basketry.present.report.findings import (
    CANDIDATES,
    MOST_UNIONS,
    RULE_SIZE,
    USUAL_P_VALUE,
    Findings,
)
from basketry.present.report.variety import MOST_BASKETS, STANDARD_ERRORS
from basketry.present.terminal import counted
from basketry.support.spelling import as_flags, as_keywords, printable

PART_NAMES = {
    "together": "items bought together",
    "bundles": "the richest bundles",
    "losses": "the worst losses",
    "rules": "rules",
}
_NO_EFFECT_ON_PAGE = ("threads", "progress", "memory")


@dataclass(frozen=True)
class Subject:
    """All that a page is made from. `own` holds the user's results in full, by part."""

    baskets: Baskets | None
    findings: Findings
    own: Mapping[str, Result]
    choices: Options
    options: Mapping[str, Any]

    @property
    def context(self) -> Context:
        if self.baskets is None:
            return next(iter(self.own.values())).origin.context
        return self.baskets.context

    @property
    def paths(self) -> list[str]:
        sources = [*(own.origin for own in self.own.values()), self.baskets]
        return list(dict.fromkeys(path for own in sources if own is not None for path in own.paths))

    @property
    def files(self) -> list[str]:
        """The files without the folder that they share, which is no business of a reader's."""
        paths = [os.path.abspath(path) for path in self.paths if os.path.isfile(path)]
        folder = os.path.commonpath([os.path.dirname(path) for path in paths]) if paths else ""
        return [os.path.relpath(path, folder) for path in paths]

    @property
    def counts_units(self) -> bool:
        """Whether the values are quantities, and not money."""
        return "quantity" in self._columns and not self._columns.keys() & {"price", "value"}

    @property
    def value_name(self) -> str:
        """What to call a value: a column named Profit says more than any word of ours."""
        column = self._columns.get("value")
        if isinstance(column, str) and not column.isdigit():
            return printable(column)
        return "Units" if self.counts_units else "Value"

    @property
    def _columns(self) -> dict[str, Any]:
        sources = [*(own.origin for own in self.own.values()), self.baskets]
        given = (_given(own.options) for own in sources if own is not None)
        return {name: option for options in given for name, option in options.items()}


def notes(subject: Subject) -> Iterator[str]:
    """What the maker of the page should hear."""
    findings = subject.findings
    if findings.min_count and not _has_threshold(subject):
        yield f"Chose `min_count={findings.min_count}`."
    if findings.fees:
        yield f"Left out {counted(len(findings.fees), 'fee')}, which `keep_fees=True` keeps."
    if findings.unfinished:
        parts = ", ".join(PART_NAMES[part] for part in findings.unfinished)
        yield f"These searches did not finish: {parts}. Raise `min_count` or `seconds`."


def reading_notes(subject: Subject) -> Iterator[str]:
    """What reading left out or changed, with no folder in a file's name."""
    for note in () if subject.baskets is None else subject.baskets.notes:
        for path in sorted(subject.paths, key=len, reverse=True):
            note = note.replace(path, os.path.basename(path))
        yield note


def fees(subject: Subject) -> list[tuple[str, float]]:
    """The name and the net value of each fee that was left out."""
    if subject.baskets is None or not subject.findings.fees:
        return []
    context = subject.context
    ids = list(context.catalog.ids(subject.findings.fees, "exclude"))
    values = context.amounts(item_totals(subject.baskets.rows)[ids]).tolist()
    return sorted(zip(item_names(context, ids), values, strict=True), key=lambda fee: -abs(fee[1]))


def choices_made(subject: Subject) -> Iterator[tuple[str, str]]:
    """Each choice in a sentence, with the options that change it."""
    findings, choices, request = subject.findings, subject.choices, subject.choices
    for part, result in subject.own.items():
        shown, given = len(getattr(findings, part)), as_keywords(_given(result.origin.options))
        yield (
            f"The list of {PART_NAMES[part].removeprefix('the ')} was supplied, and shows the "
            f"first {shown:,} of its {counted(len(result), 'row')}. It came from "
            f"{result.origin.verb}({given}). {' '.join(result.origin.notes)}",
            "`max_rules`" if part == "rules" else "`top`",
        )
    if findings.min_count:
        yield _threshold(subject), "`min_count` `min_support` `seconds`"
        most = f" and at most {request.max_size}" if request.max_size else ""
        yield (
            f"A bundle has at least {counted(request.min_size, 'item')}{most}, and is closed: no "
            "further item is in all of its baskets.",
            "`min_size` `max_size`",
        )
        yield (
            f"Each list shows up to {choices.top:,} of the best "
            f"{max(CANDIDATES, choices.top or 1):,}.",
            "`top`",
        )
        yield (
            "Postage and other fees were kept."
            if choices.keep_fees
            else "Items whose names mark them as postage or another fee are left out of the "
            f"findings: here, {len(findings.fees) or 'none'}.",
            "`keep_fees` `exclude`",
        )
    if findings.giant_size:
        yield (
            "A bundle or rule is left out if most of its baskets are giants: the largest 5%, with "
            f"more than {findings.giant_size:,} items. Almost any popular items meet in those.",
            "`keep_giants`",
        )
    if findings.min_count or findings.rules is not None:
        yield (
            f"A finding is a near-copy if it shares more than {_percent(choices.max_overlap)} of "
            "its items with a better one, going by the smaller of the two, or if one of its items "
            f"is already in {choices.max_per_item:,} better ones. The report's own lists skip "
            "near-copies, and the table of rules can hide them.",
            "`max_overlap` `max_per_item`",
        )
    if findings.together and "together" not in subject.own and choices.max_overlap < 1:
        yield (
            "In what is bought together, a bundle gives way to a larger one that keeps "
            f"{_percent(MOST_BASKETS)} of its baskets. An overlap of 1 turns this off.",
            "`max_overlap`",
        )
    if findings.rules is not None and "rules" not in subject.own:
        yield from _rule_choices(subject)


def reproduction(subject: Subject) -> tuple[bool, str]:
    """Whether a command can make the page again; and that command, or else the Python call."""
    options = _given(subject.options)
    if subject.findings.min_count and not _has_threshold(subject):
        options["min_count"] = subject.findings.min_count
    if subject.baskets is not None:
        options = _given(subject.baskets.options) | options
    if subject.files and len(subject.files) == len(subject.paths) and not subject.own:
        files = [f"./{name}" if name.startswith("-") else name for name in subject.files]
        words = ["basketry report", shlex.join(files), as_flags(options), "-o report.html"]
        return True, " ".join(filter(None, words))
    names = ["rules" if part == "rules" else "itemsets" for part in subject.own]
    source = names.pop(0) if subject.baskets is None else "data"
    arguments = [source, '"report.html"', *(f"{name}={name}" for name in names)]
    return False, f"basketry.report({', '.join(filter(None, [*arguments, as_keywords(options)]))})"


def _threshold(subject: Subject) -> str:
    findings = subject.findings
    text = f"A bundle or rule recurs in at least {counted(findings.min_count or 0, 'basket')}."
    if _has_threshold(subject):
        return text
    reason = (
        f"a lower one did not finish within {float(subject.choices.seconds):g} seconds"
        if findings.raised_for_time
        else "it keeps about the 10,000 commonest pairs and triples, or all that recur"
    )
    return f"{text} The report chose this number: {reason}."


def _rule_choices(subject: Subject) -> Iterator[tuple[str, str]]:
    findings, choices = subject.findings, subject.choices
    yield (
        f"A rule has at most {max(2, choices.max_size or RULE_SIZE)} items, and leads to "
        f"one. It holds at least {_percent(choices.min_confidence)} of the time"
        + (
            f", and beats every simpler rule by {float(100 * (choices.min_improvement or 0)):g} "
            "percentage points or more."
            if choices.min_improvement
            else "."
        ),
        "`max_size` `min_confidence` `min_improvement`",
    )
    if findings.rule_min_count:
        yield (
            f"A rule recurs in at least {findings.rule_min_count:,} baskets, since a lower number "
            f"would admit more than {MOST_UNIONS:,} combinations of items.",
            "`max_size`",
        )
    yield (
        "A rule stands out from chance if it passes Fisher's exact test, with Bonferroni's "
        f"correction, at {_percent(USUAL_P_VALUE)}, and each of its conditions adds at least "
        f"{STANDARD_ERRORS} standard errors. "
        + (
            f"Rules were kept up to a p-value of {float(choices.max_p_value or 1):g}."
            if "max_p_value" in choices.given
            else "Few do, so the others are kept and marked."
            if findings.n_doubtful
            else "The others are left out."
        ),
        "`max_p_value`",
    )
    cut = findings.n_rules - len(findings.rules or ())
    yield (
        f"The page holds up to {counted(choices.max_rules, 'rule')}, and those with the most "
        "baskets beyond chance come first."
        + (f" It leaves out {cut:,} more, near-copies before any others." if cut else ""),
        "`max_rules`",
    )


def _has_threshold(subject: Subject) -> bool:
    return bool(subject.choices.min_count or subject.choices.min_support)


def _percent(part: Fraction | float) -> str:
    return f"{float(100 * part):g}%"


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that shape a result, with any collection as a list."""
    return {
        name: own if (items := several(own)) and items[0] is own else list(items)
        for name, own in options.items()
        if own is not None and name not in _NO_EFFECT_ON_PAGE
        if own is not False or name == "header"
    }
