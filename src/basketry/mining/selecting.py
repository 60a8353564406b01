"""Choose and rank findings by what only the baskets can tell, such as affinity and customers.

A search knows counts and values. What it finds passes through here a batch at a time.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from basketry.association.chance import Chance
from basketry.association.derive import check_rules
from basketry.association.significance import adjuster
from basketry.engine.limits import Amount, check_held, check_results
from basketry.engine.query import Run
from basketry.errors import BasketryError
from basketry.mining.measuring import with_figures
from basketry.model.catalog import Context
from basketry.model.measured import Measured, needs_customers
from basketry.model.rules import Rules
from basketry.options.choices import CHANCE_MEASURES
from basketry.options.table import Options

# Each batch costs a pass over the baskets.
BATCH_ROWS, _BYTES_OF_A_SHORT_RULE = 1 << 18, 40
# With no threshold, a selection that needs every itemset is tried up to this many.
ITEMSETS_WITHOUT_THRESHOLD = 200_000
# Among at least so many baskets, a note says if one of the leading results rests on few.
_MANY_BASKETS, _LEADING, _FEW = 100, 10, 5
# The rounding of an affinity's sum must not decide on a rule that meets the threshold exactly.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Selection:
    """`by` ranks the findings."""

    options: Options
    context: Context
    chance: Chance
    by: str

    def __post_init__(self) -> None:
        options = self.options
        if not self.context.has_customers:
            if options.min_customers:
                raise needs_customers("`min_customers`")
            if "customers" in (*options.measures, self.by):
                raise needs_customers("customers")
        if (options.min_affinity or self.by == "affinity") and not options.has_count_threshold:
            asked = "`min_affinity`" if options.min_affinity else "`by` affinity"
            raise BasketryError(
                f"{asked} needs `min_support` or `min_count`, since the highest affinities are "
                "those of items that met once by chance."
            )

    @property
    def correction(self) -> str | None:
        options = self.options
        is_corrected = options.max_p_value or "adjusted_p_value" in (*options.measures, self.by)
        return options.correction or ("bonferroni" if is_corrected else None)

    @property
    def is_stepwise(self) -> bool:
        """Whether each test is corrected by its rank among all the others."""
        return self.correction in ("holm", "fdr")

    @property
    def filters(self) -> list[str]:
        """The measures on which there is a threshold."""
        options = self.options
        thresholds = {
            "affinity": options.min_affinity,
            "customers": options.min_customers,
            "adjusted_p_value": options.max_p_value,
        }
        return [name for name, threshold in thresholds.items() if threshold]

    @property
    def ranks(self) -> bool:
        """Whether the order is beyond a search."""
        return self.by in (*CHANCE_MEASURES, "expected_value", "opportunity")

    def corrected[Findings: Measured](
        self, tests: Iterable[Findings], *, of_rules: bool, n_tests: int | None = None
    ) -> Selection:
        """A selection that knows the family of tests, and reads `tests` only if it must.

        Each size of finding is corrected for all that could have been found. With `n_tests`, all
        sizes are corrected together, for that many.
        """
        correction, p_values, sizes = self.correction, [np.empty(0)], [np.empty(0, np.int64)]
        if correction is None:
            return self
        for batch in grouped(tests) if self.is_stepwise else ():
            p_values.append(with_figures(batch, self.chance, ["p_value"]).column("p_value"))
            sizes.append(batch.sizes)
        family = np.concatenate(p_values)
        if correction != "none" and n_tests is None:
            adjust = self.chance.by_size(
                correction, family, np.concatenate(sizes), of_rules=of_rules
            )
            return replace(self, chance=replace(self.chance, adjust=adjust))
        together = adjuster(correction, 1 if correction == "none" else n_tests or 1, family)
        return replace(self, chance=replace(self.chance, adjust=lambda p, sizes: together(p)))

    def kept[Findings: Measured](self, batch: Findings) -> Findings:
        """The rows that pass the thresholds, able to be ranked."""
        options = self.options
        for name in self.filters:
            batch = self._measured(batch, [name])
            figures = batch.column(name)
            if name == "adjusted_p_value":
                passes = figures <= float(options.max_p_value or 1)
            elif name == "customers":
                passes = figures >= (options.min_customers or 1)
            else:
                passes = figures >= float(min(options.min_affinity or 0, 2**64)) * (1 - _ROUNDING)
            batch = batch._take(np.flatnonzero(passes))
        return self._measured(batch, [self.by])

    def best[Findings: Measured](self, batches: Iterable[Findings], run: Run) -> Findings:
        """The `top` of one or more kept batches, in order."""
        top, pool, n_rows = self.options.top, list[Findings](), 0
        for batch in batches if top else limited(batches, run, are_held=True):
            pool.append(batch)
            if top and (n_rows := n_rows + len(batch)) > 2 * top:
                pool, n_rows = [batch.join(pool).ranked(self.by, top)], top
        return next(limited([pool[0].join(pool).ranked(self.by, top)], run, are_held=True))

    def finished[Findings: Measured](self, result: Findings) -> Findings:
        """The result with every column that was asked for, or that chose or ranked it."""
        tested = ("p_value", "adjusted_p_value") if self.correction else ()
        customers = ("customers",) if self.context.has_customers else ()
        by = (self.by,) if self.by in result.known else ()
        names = [*self.options.measures, *by, *tested, *self.filters, *customers]
        if "all" in names and self.chance.database is not None:
            result = self._measured(result, [*names, "affinity", "p_value"])
        return self._measured(result, names).with_measures(*names)

    def noted[Findings: Measured](self, result: Findings) -> Findings:
        """The whole answer in order, with a note if its best rows rest on little."""
        if self.by in ("count", "support") or self.context.n_baskets < _MANY_BASKETS:
            return result
        leading = result[:_LEADING]
        for measure, few, what in (
            ("count", _FEW, f"fewer than {_FEW} baskets"),
            ("customers", 2, "one customer"),
        ):
            n_thin = int((leading.column(measure) < few).sum()) if leading.has(measure) else 0
            if n_thin:
                which = f"{n_thin} of the {len(leading)} best results rest{'s' * (n_thin == 1)}"
                note = (
                    f"{which if len(leading) > 1 else 'The best result rests'} on {what}. Give "
                    f"`min_{measure}`, such as 10, to see what recurs."
                )
                notes = (*result.origin.notes, note)
                return result.with_origin(replace(result.origin, notes=notes))
        return result

    def _measured[Findings: Measured](self, result: Findings, names: list[str]) -> Findings:
        is_corrected = self.correction and "p_value" in names
        return with_figures(result, self.chance, names + ["adjusted_p_value"] * bool(is_corrected))


def limited[Findings: Measured](
    batches: Iterable[Findings], run: Run, *, are_held: bool
) -> Iterator[Findings]:
    """The same batches, as long as they are within the run's limits together."""
    total = Amount()
    for batch in batches:
        total += batch.amount
        (check_rules if isinstance(batch, Rules) else check_results)(total, run)
        if are_held:
            check_held(total, run)
        yield batch


def grouped[Findings: Measured](batches: Iterable[Findings]) -> Iterator[Findings]:
    """The same rows in batches that are worth a pass over the baskets."""
    group, n_bytes = list[Findings](), 0
    for batch in batches:
        group.append(batch)
        # Long rules must not gather by the gigabyte before a limit sees them.
        if (n_bytes := n_bytes + batch.amount.n_bytes) >= _BYTES_OF_A_SHORT_RULE * BATCH_ROWS:
            yield batch.join(group)
            group, n_bytes = [], 0
    if group:
        yield group[0].join(group)
