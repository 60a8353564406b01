"""A result's figures on other baskets."""

from dataclasses import replace

import numpy as np

from basketry.association.arrays import FoundRules, united
from basketry.engine.arrays import Sets
from basketry.engine.measure import measure
from basketry.mining.job import open_job
from basketry.model.result import matched
from basketry.model.rules import Rules, mean_values
from basketry.options.choices import VALUE_MEASURES
from basketry.options.table import Options
from basketry.reading.sources import Source


def measure_again(rules: Rules, source: Source, options: Options) -> Rules:
    with open_job(source, options) as job:
        baskets, found, catalog = job.baskets, rules.found, rules.origin.context.catalog
        sides = found.antecedents, found.consequents
        with_values = baskets.context.has_values
        both, left, right = (
            measure(
                baskets.rows,
                matched(sets, catalog, baskets.context.catalog),
                job.run,
                values=with_values and side == 0,
            )
            for side, sets in enumerate((united(*sides), *sides))
        )
        worth = mean_values(baskets)
    if worth is not None:
        every_item = Sets(np.arange(len(catalog) + 1), np.arange(len(catalog), dtype=np.int32))
        worth = np.append(worth, 0)[matched(every_item, catalog, baskets.context.catalog).items]
    lost = ("adjusted_p_value", *(() if with_values else VALUE_MEASURES))
    kept = (name for name in rules.measures if name not in lost)
    context = replace(baskets.context, catalog=catalog)
    return Rules(
        FoundRules(
            found.antecedents,
            found.consequents,
            both.counts,
            left.counts,
            right.counts,
            both.values,
        ),
        replace(rules.origin, context=context, notes=(), paths=baskets.paths),
        # A rule that no basket holds has no ratio from which to recover its sides' counts.
        ("antecedent_count", "consequent_count", *kept),
        worth,
    )
