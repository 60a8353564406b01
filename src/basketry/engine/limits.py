"""The limits on an answer: its rows, its bytes, and the memory that holds it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from basketry.engine.arrays import Found
from basketry.engine.query import Run
from basketry.errors import BasketryError, TooManyResults

# A result has an offset, a count and a value, and an id for each item.
_BYTES_PER_ROW, _BYTES_PER_ITEM = 24, 4
# What each of `max_results` rows may take on average. That is 34 items.
_BYTES_PER_RESULT = 160


@dataclass(frozen=True)
class Amount:
    """A number of results, and of the items in them."""

    n_results: int = 0
    n_items: int = 0

    @staticmethod
    def of(found: Found) -> Amount:
        return Amount(len(found), len(found.sets.items))

    def __add__(self, other: Amount) -> Amount:
        return Amount(self.n_results + other.n_results, self.n_items + other.n_items)

    @property
    def n_bytes(self) -> int:
        return _BYTES_PER_ROW * self.n_results + _BYTES_PER_ITEM * self.n_items

    @property
    def has_long_sets(self) -> bool:
        """Whether such results would pass the limit on bytes before that on rows."""
        return self.n_bytes > _BYTES_PER_RESULT * self.n_results


def check_results(
    amount: Amount,
    run: Run,
    *,
    are_candidates: bool = False,
    noun: str = "results",
    advice: str = "",
) -> None:
    """Refuse more results than `max_results`, or results so long that they take as much room.

    Not all candidates turn out to be results, so there may be several times more of them.
    """
    roomy = max(run.max_results, Run.max_results)
    most_bytes = _BYTES_PER_RESULT * roomy
    if amount.n_results > (5 * roomy if are_candidates else run.max_results):
        problem = f"There are more than {run.max_results:,} {noun}."
        advice = advice or "Try `closed`, `top`, `max_size` or a higher threshold"
    elif amount.n_bytes > (2 * most_bytes if are_candidates else most_bytes):
        problem = (
            f"The {noun} would take more than {most_bytes / 1e9:,.1f} GB, with about "
            f"{amount.n_items // amount.n_results:,} items in each."
        )
        advice = advice or "Try `closed`, `max_size`, `min_count` or a small `top`"
    else:
        return
    raise TooManyResults(f"{problem} {advice}, or raise `max_results`.")


def check_held(amount: Amount, run: Run) -> None:
    """Refuse to keep more than `run.max_held_bytes`."""
    if run.max_held_bytes is not None and amount.n_bytes > run.max_held_bytes:
        raise BasketryError(
            "`memory` is too small: the results do not fit, to be sorted. Raise it or the "
            "threshold, or use `top`. The command can also write them `unsorted`."
        )


def limited(batches: Iterable[Found], run: Run, *, are_candidates: bool) -> Iterator[Found]:
    """The same batches, as long as they pass `check_results` together."""
    total = Amount()
    for batch in batches:
        check_results(total := total + Amount.of(batch), run, are_candidates=are_candidates)
        yield batch


def held(batches: Iterable[Found], run: Run) -> Iterator[Found]:
    """The same batches, as long as they can all be kept in `run.max_held_bytes`."""
    total = Amount()
    for batch in batches:
        check_held(total := total + Amount.of(batch), run)
        yield batch
