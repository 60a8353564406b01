"""What every verb does first: read its source, and settle how to run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from basketry import classic
from basketry.engine.query import Query, Run
from basketry.errors import BasketryError
from basketry.mining.query import query_of
from basketry.model.baskets import Baskets
from basketry.model.result import Origin
from basketry.options.keywords import KEYWORDS
from basketry.options.table import Options
from basketry.reading import read_baskets
from basketry.reading.sources import Source
from basketry.scale.budget import Budget
from basketry.scale.opening import read_within
from basketry.support.machine import reuse_memory
from basketry.support.progress import FEWER_RESULTS, watching
from basketry.writing.loading import as_result

_FEWER_PAIRS = "leave out the largest baskets, or the rarest items"


@dataclass(frozen=True)
class Job:
    """One call's baskets and options."""

    baskets: Baskets
    options: Options
    run: Run

    @property
    def query(self) -> Query:
        return query_of(self.options, self.baskets.context)

    def origin(self, *notes: str) -> Origin:
        """What a result of this job knows of where it came from."""
        baskets, options = self.baskets, self.options
        notes = (*options.notes, *notes)
        return Origin(baskets.context, options.verb, options.recorded, notes, baskets.paths)


@contextmanager
def open_job(source: Source, options: Options, *, on_disk: bool = False) -> Iterator[Job]:
    """With `on_disk`, baskets that do not fit in memory go to the disk, and lose their ids and
    order. The papers' algorithms always keep theirs in memory."""
    if (result := as_result(source)) is not None:
        raise BasketryError(
            f"These are {type(result).__name__.lower()}, and {options.verb} needs the baskets that "
            "they came from. Only rules can also start from frequent or closed itemsets."
        )
    classic.check(options)
    if options.memory is None:
        reuse_memory()
    with ExitStack() as stack:
        if on_disk and not options.is_classic:
            baskets = read_within(source, options, stack)
        else:
            baskets = read_baskets(source, options)
        advice = FEWER_RESULTS if "min_size" in KEYWORDS[options.verb] else _FEWER_PAIRS
        progress = stack.enter_context(watching(options.progress, advice))
        is_bounded = options.memory and not options.is_classic
        held = Budget.of(options.memory or 0).result_bytes if is_bounded else None
        run = Run(options.threads, options.max_results, progress, max_held_bytes=held)
        yield Job(baskets, options, run)
