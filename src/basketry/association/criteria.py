"""What a rule must pass, as far as counts can tell."""

from dataclasses import dataclass
from fractions import Fraction

from basketry.engine.query import Query


@dataclass(frozen=True)
class Criteria:
    """`query` says which itemsets are unions, and its `top` counts rules. A confidence of 0
    passes every rule. Items are ids."""

    query: Query
    basis: str = "all"
    min_confidence: Fraction = Fraction(0)
    min_lift: Fraction | None = None
    min_improvement: Fraction | None = None
    max_consequent_size: int | None = None
    antecedent_containing: tuple[int, ...] = ()
    consequent_containing: tuple[int, ...] = ()
    consequent_in: tuple[int, ...] = ()
    by: str = "count"
