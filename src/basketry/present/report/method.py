"""What the page says of itself: the choices behind it, and how to make it again."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from fractions import Fraction

from basketry.options.checks import several
from basketry.present.report.bundles import CANDIDATES, DIFFERENCES_PER_GROUP
from basketry.present.report.findings import COMBINATIONS, SUBSTITUTES
from basketry.present.report.offers import RECURRING
from basketry.present.report.rules import PARTNERS, rule_size
from basketry.present.report.standing import USUAL_P_VALUE
from basketry.present.report.subject import Subject
from basketry.present.report.variety import MOST_BASKETS
from basketry.reading.phrases import counted
from basketry.support.spelling import as_flags, as_keywords

# A sentence, and the options that change what it says.
Choice = tuple[str, str]

_PART_NAMES = {
    "together": "items bought together",
    "bundles": "the richest bundles",
    "losses": "the worst losses",
    "rules": "rules",
    "differences": "what differs between groups",
    "categories": "categories bought together",
    "partners": "what goes with each product",
    "substitutes": "substitutes",
    "offers": "what to offer",
    "evaluation": "the trial of the offers",
}
_NO_EFFECT_ON_PAGE = ("threads", "progress", "memory")
_LITERAL = re.compile(r"""("[^"]*")|'(?:[^']|'')*'|\b\d[\d.]*""")
_WITHHELD = "\N{HORIZONTAL ELLIPSIS}"


def notes(subject: Subject) -> Iterator[str]:
    """What the maker of the page should hear."""
    findings = subject.findings
    if findings.min_count and not _has_threshold(subject):
        yield f"Chose `min_count={findings.min_count}`."
    if findings.fees:
        yield f"Left out {counted(len(findings.fees), 'fee')}, which `keep_fees=True` keeps."
    if findings.unfinished:
        parts = ", ".join(_PART_NAMES[part] for part in findings.unfinished)
        yield f"These searches did not finish: {parts}. Raise `min_count` or `seconds`."


class Method:
    """`files` lack the folder that they share, which is no business of a reader's."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._findings, self._choices = subject, subject.findings, subject.choices
        paths = list(map(os.path.abspath, subject.paths))
        found = list(filter(os.path.isfile, paths))
        folder = os.path.commonpath(list(map(os.path.dirname, found))) if found else ""
        self.files = [os.path.relpath(path, folder) for path in found]
        # The table of products, if it is a file, is the last that was read.
        table = subject.reading.get("products")
        self._table = table and os.path.basename(str(table))
        has_table_file = bool(found) and os.path.basename(found[-1]) == self._table
        if has_table_file:
            self._table = self.files.pop()
        is_all_files = bool(self.files) and found == paths and (has_table_file or not table)
        self.is_command = is_all_files and not subject.own

    @property
    def recipe(self) -> str:
        """The command that makes the page again or, where none can, the Python call."""
        subject = self._subject
        reading = {} if subject.baskets is None else subject.baskets.options
        options = self.shareable({**reading, **subject.choices.recorded})
        if self.is_command:
            files = [f"./{name}" if name.startswith("-") else name for name in self.files]
            words = ["basketry report", shlex.join(files), as_flags(options), "-o report.html"]
            return " ".join(filter(None, words))
        names = ["rules" if part == "rules" else "itemsets" for part in subject.own]
        source = names.pop(0) if subject.baskets is None else "data"
        arguments = [source, '"report.html"', *(f"{name}={name}" for name in names)]
        return f"basketry.report({', '.join(filter(None, [*arguments, as_keywords(options)]))})"

    @property
    def withholds(self) -> bool:
        """Whether the recipe has gaps where ids may have stood."""
        given = (self._subject.reading.get(name) for name in ("where", "split"))
        return any(self._without_ids(str(sql)) != sql for sql in given if sql)

    def shareable(self, options: Mapping[str, object]) -> dict[str, object]:
        """The options that shape a result, with any collection as a list, and no id or folder."""
        kept: dict[str, object] = {
            name: own if (items := several(own)) and items[0] is own else list(items)
            for name, own in options.items()
            if own is not None and name not in _NO_EFFECT_ON_PAGE
            if own is not False or name in ("header", "fill_down")
        }
        for name in kept.keys() & {"where", "split"}:
            kept[name] = self._without_ids(str(kept[name]))
        if "products" in kept:
            kept["products"] = self._table
        return kept

    def reading_notes(self) -> Iterator[str]:
        """What reading left out or changed."""
        baskets = self._subject.baskets
        return map(self._without_folders, () if baskets is None else baskets.notes)

    def choices(self) -> Iterator[Choice]:
        yield from self._supplied()
        if self._subject.baskets is not None:
            yield from self._chance()
            yield from self._lists()
        if self._subject.baskets is not None or self._findings.rules:
            yield self._near_copies()
        if self._findings.rules is not None and "rules" not in self._subject.own:
            yield from self._rules()
        yield from self._other_parts()
        if self._findings.unfinished:
            parts = ", ".join(_PART_NAMES[part] for part in self._findings.unfinished)
            yield f"These searches did not finish: {parts}.", "`seconds` `min_count`"

    def _without_folders(self, note: str) -> str:
        for path in sorted(self._subject.paths, key=len, reverse=True):
            note = note.replace(path, os.path.basename(path))
        return note

    def _without_ids(self, sql: str) -> str:
        """SQL that names the column of baskets or of customers may list some of them."""
        reading, baskets = self._subject.reading, self._subject.baskets
        columns = [own for role in ("basket", "customer") for own in several(reading.get(role, ()))]
        columns += [] if baskets is None or baskets.ids is None else baskets.ids.columns
        # Any name may be that of a column which was given by its position.
        names = (
            rf"(?<!\w){re.escape(own)}(?!\w)" if str(own).strip("0123456789") else ""
            for own in columns
        )
        if not any(re.search(name, sql, re.IGNORECASE) for name in names):
            return sql
        return _LITERAL.sub(lambda found: found[1] or _WITHHELD, sql)

    def _supplied(self) -> Iterator[Choice]:
        for part, result in self._subject.own.items():
            shown, origin = len(getattr(self._findings, part)), result.origin
            yield (
                f"The list of {_PART_NAMES[part].removeprefix('the ')} was supplied, and shows the "
                f"first {shown:,} of its {counted(len(result), 'row')}. It came from "
                f"{origin.verb}({as_keywords(self.shareable(origin.options))}). "
                + self._without_folders(" ".join(origin.notes)),
                "`max_rules`" if part == "rules" else "`top`",
            )

    def _chance(self) -> Iterator[Choice]:
        choices, has_customers = self._choices, self._subject.context.has_customers
        yield (
            "Large baskets hold more of everything, so chance here is what baskets of the same "
            "sizes would give if no product had to do with another. The ratio to that is the "
            "affinity. A bundle, and the bundle of a rule's products, is judged by its weakest "
            "link: each product must be drawn to the rest."
            + " One customer's repeated purchases count for less."
            * has_customers,
            "" if has_customers else "`customer`",
        )
        level = choices.max_p_value or USUAL_P_VALUE
        marked = f" What would fail at {_percent(USUAL_P_VALUE)} is marked." * (
            level > USUAL_P_VALUE
        )
        yield (
            f"Nothing is left out for being chance.{marked}"
            if level == 1
            else f"A finding is at least {float(choices.min_affinity or 1):g} times as common as "
            f"chance would make it, and passes a test at {_percent(level)} that allows for all "
            f"the combinations that were tried.{marked}"
            + f" It has at least {counted(choices.min_customers or 1, 'customer')}."
            * has_customers,
            "`max_p_value` `min_affinity`" + " `min_customers`" * has_customers,
        )

    def _lists(self) -> Iterator[Choice]:
        findings, choices = self._findings, self._choices
        if findings.min_count:
            yield self._threshold(), "`min_count` `min_support` `seconds`"
        most = f" and at most {choices.max_size}" if choices.max_size else ""
        yield (
            f"A bundle has at least {counted(choices.min_size, 'product')}{most}, and no further "
            f"product is in all of its baskets. Each list shows up to {choices.top:,} findings "
            f"from the best {max(CANDIDATES, choices.top or 1):,} bundles.",
            "`min_size` `max_size` `top`",
        )
        yield (
            "Postage and other fees were kept."
            if choices.keep_fees
            else "Products whose names mark them as postage or another fee are left out of the "
            f"findings: here, {len(findings.fees) or 'none'}.",
            "`keep_fees` `exclude`",
        )
        if findings.giant_size:
            yield (
                "A bundle or rule is left out if most of its baskets are giants: the largest 5%, "
                f"with more than {findings.giant_size:,} products. They are often another kind of "
                "order, and say little of ordinary ones.",
                "`keep_giants`",
            )

    def _threshold(self) -> str:
        findings, least = self._findings, self._findings.min_count or 0
        sentences = [f"A bundle or rule recurs in at least {counted(least, 'basket')}."]
        if not _has_threshold(self._subject):
            sentences.append(
                f"The report chose this number: it keeps about the {COMBINATIONS[0]:,} commonest "
                "pairs and triples, or all that recur."
            )
        for part in "bundles", "losses", "together", "rules":
            listing = getattr(findings, part)
            if listing is not None and (listing.min_count or 0) > least:
                sentences.append(
                    f"For {_PART_NAMES[part]} it is {listing.min_count:,}, since a lower one "
                    "would have taken too long."
                )
        return " ".join(sentences)

    def _near_copies(self) -> Choice:
        choices = self._choices
        has_kits = self._findings.together and "together" not in self._subject.own
        return (
            f"A finding is a near-copy if it shares more than {_percent(choices.max_overlap)} of "
            "its products with a better one, going by the smaller of the two, or if one of its "
            f"products is already in {choices.max_per_item:,} better ones. The report's own lists "
            "skip near-copies, and the table of rules can hide them."
            + (
                " In what is bought together, a bundle also gives way to a larger one that keeps "
                f"{_percent(MOST_BASKETS)} of its baskets."
                if has_kits and choices.max_overlap < 1
                else ""
            ),
            "`max_overlap` `max_per_item`",
        )

    def _rules(self) -> Iterator[Choice]:
        rules, choices = self._findings.rules, self._choices
        gain = f"{float(100 * (choices.min_improvement or 0)):g} percentage points"
        yield (
            f"A rule has at most {rule_size(choices)} products, and leads to one. It holds at "
            f"least {_percent(choices.min_confidence)} of the time"
            + f", and beats every simpler rule by {gain} or more" * bool(choices.min_improvement)
            + ".",
            "`max_size` `min_confidence` `min_improvement`",
        )
        cut = rules.n_found - len(rules) if rules else 0
        yield (
            f"The table holds up to {counted(choices.max_rules, 'rule')}. Those that are both "
            "common and far above chance come first."
            + f" It leaves out {cut:,} more, near-copies before any others."
            * bool(cut),
            "`max_rules`",
        )

    def _other_parts(self) -> Iterator[Choice]:
        findings = self._findings
        if findings.partners is not None:
            yield (
                f"Every product in at least {RECURRING} baskets has a page. It lists up to "
                f"{PARTNERS} products that go with it in at least "
                f"{counted(findings.partners.min_count or 1, 'basket')}"
                + f", and up to {SUBSTITUTES} substitutes" * (findings.substitutes is not None)
                + ".",
                "`min_count`",
            )
        if findings.differences is not None:
            yield (
                "Each group is compared with all the others at equal basket size, and shows its "
                f"{DIFFERENCES_PER_GROUP} clearest differences.",
                "`split`",
            )
        if findings.recommender is not None:
            yield (
                "Offers are best guesses, and need not pass the test for chance. They come from "
                f"{counted(len(findings.recommender), 'rule')} of basketry's recommender. Their "
                "trial learned from the first four fifths of the baskets alone.",
                "",
            )


def _has_threshold(subject: Subject) -> bool:
    return bool(subject.choices.min_count or subject.choices.min_support)


def _percent(part: Fraction | float) -> str:
    return f"{float(100 * part):g}%"
