"""What `Itemsets` and `Rules` have in common as to their measures."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self, Unpack

import numpy as np
import polars as pl

from basketry.association.chance import TESTS, Figures
from basketry.engine.arrays import Ints
from basketry.engine.limits import Amount
from basketry.errors import BasketryError
from basketry.model.late import late
from basketry.model.result import Origin, Result
from basketry.options.checks import one_of, several
from basketry.options.choices import CHANCE_MEASURES
from basketry.options.keywords import MeasureKeywords
from basketry.options.parsing import parse
from basketry.options.signatures import takes_options_of

# The columns that counts alone do not give back.
_STORED = (*CHANCE_MEASURES, "opportunity", "weight")


class OnRequest(NamedTuple):
    """The figures that a result of `measure` can still get from its baskets, and how."""

    names: Sequence[str]
    figures_of: Callable[[Measured, Sequence[str]], Mapping[str, np.ndarray]]


@dataclass(frozen=True, eq=False, repr=False)
class Measured(Result):
    """A result whose `figures` were worked out on baskets. Mining does not keep those."""

    # The measures that may be asked for, and those that "all" stands for.
    known: ClassVar[Sequence[str]]
    everything: ClassVar[Sequence[str]]

    # The columns beyond the usual ones.
    measures: tuple[str, ...] = field(default=(), kw_only=True)
    figures: Mapping[str, np.ndarray] = field(default_factory=dict, kw_only=True)
    on_request: OnRequest | None = field(default=None, kw_only=True)

    @classmethod
    @abstractmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """One or more batches of one job as one."""

    @abstractmethod
    def _derived(self, name: str) -> np.ndarray:
        """A measure that is not among the `figures`."""

    @abstractmethod
    def _lack(self, name: str) -> BasketryError | None:
        """Why `_derived` cannot give a measure."""

    @abstractmethod
    def _tie_order(self) -> Ints:
        """The positions of the rows in the order that breaks ties."""

    def with_measures(self, *names: str) -> Self:
        """The same rows with more columns.

        A mined result does not keep its baskets. So ask for a measure such as "affinity" with
        `measures` when you mine, or call `measure` first.

        Args:
            names: Measures, such as "leverage". "all" adds every one that the result can give.
        """
        check, added = one_of(("all", *self.known)), list[str]()
        for name in several(names[0]) if len(names) == 1 else names:
            if check(name, "measures") == "all":
                added += filter(self.has, self.everything)
            else:
                self._require(name)
                added.append(name)
        measures = tuple(dict.fromkeys((*self.measures, *added)))
        return replace(self, measures=measures, figures=self._figures_with(measures))

    @takes_options_of("measure")
    def measure(self, source: object, **keywords: Unpack[MeasureKeywords]) -> Self:
        """The same rows in the same order, with their figures on other baskets.

        This checks findings on later data, and gives a loaded result the measures that need
        baskets, such as "affinity".

        Args:
            source: `Baskets`, or anything that `read` takes.
        """
        return late("measure_again")(self, source, parse("measure", keywords))

    @property
    def sizes(self) -> Ints:
        """How many items each row has in all."""
        return np.sum([sets.sizes for sets in self._sets().values()], axis=0)

    @property
    def amount(self) -> Amount:
        return Amount(len(self), sum(len(sets.items) for sets in self._sets().values()))

    def with_origin(self, origin: Origin) -> Self:
        # Each kind of result declares the field itself, after what it has found.
        return replace(self, origin=origin)  # type: ignore[call-arg]

    def has(self, name: str) -> bool:
        """Whether `column` can give this measure."""
        is_requestable = self.on_request is not None and name in self.on_request.names
        return name in self.figures or is_requestable or not self._lack(name)

    def column(self, name: str) -> np.ndarray:
        """One measure of every row, whether or not it is among the columns. NaN stands for null."""
        self._require(name)
        figures = self._figures_with([name])
        return figures[name] if name in figures else self._derived(name)

    def sort_keys(self, name: str) -> list[np.ndarray]:
        """Figures that are lowest for the best row by a measure, with the chief ones last, as
        `np.lexsort` takes them."""
        if name not in TESTS:
            return [self.column(name) * (1 if name == "imbalance_ratio" else -1)]
        keys = [self.column(name)]
        return [self.column("log_p_value"), *keys] if self.has("log_p_value") else keys

    def ranked(self, by: str, top: int | None = None) -> Self:
        """The best rows by a measure, in the order that mining gives them."""
        keys, chosen = self.sort_keys(by), self
        if top and len(self) > top:
            at = np.flatnonzero(~(keys[-1] > np.partition(keys[-1], top - 1)[top - 1]))
            keys, chosen = [key[at] for key in keys], self._take(at)
        order = chosen._tie_order()
        return chosen._take(order[np.lexsort([key[order] for key in keys])[:top]])

    def _require(self, name: str) -> None:
        if not self.has(name) and (lack := self._lack(name)):
            raise lack

    def _figures_with(self, names: Sequence[str]) -> Mapping[str, np.ndarray]:
        source = self.on_request
        if source and (missing := [*({*names} & {*source.names}) - {*self.figures}]):
            return source.figures_of(self, missing)
        return self.figures

    def _needs_baskets(self, name: str) -> BasketryError:
        if name == "customers" and not self.origin.context.has_customers:
            return needs_customers(name)
        return BasketryError(
            f"{name} needs the baskets, which a result does not keep. Ask for it with `measures` "
            "when you mine, or call the result's `measure` with the baskets first."
        )

    def _measure_columns(self, names: Sequence[str]) -> list[pl.Series]:
        return [
            pl.Series(name, self.column(name), nan_to_null=True) for name in dict.fromkeys(names)
        ]

    def _figures_at(self, positions: Ints) -> Figures:
        return {name: own[positions] for name, own in self.figures.items()}


def joined_figures(batches: Sequence[Measured]) -> Figures:
    names = batches[0].figures
    return {name: np.concatenate([own.figures[name] for own in batches]) for name in names}


def figures_in(table: pl.DataFrame) -> Figures:
    """What a saved table holds that was worked out on the baskets."""
    return {
        name: table[name]
        .cast(pl.Int64 if name in ("customers", "weight") else pl.Float64)
        .to_numpy()
        for name in table.columns
        if name in _STORED
    }


def needs_customers(name: str) -> BasketryError:
    return BasketryError(f"{name} needs `customer`, the column that says who bought.")
