"""What every verb does first: read its source, and settle how to run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from basketry.engine.query import Query, Run
from basketry.mining.query import query_of
from basketry.model.baskets import Baskets
from basketry.model.result import Origin
from basketry.options.table import Options
from basketry.reading import read_baskets
from basketry.reading.sources import Source
from basketry.scale.budget import Budget
from basketry.scale.opening import read_within
from basketry.support.progress import watching


@dataclass(frozen=True)
class Job:
    """One call's baskets and options."""

    baskets: Baskets
    options: Options
    run: Run

    @property
    def query(self) -> Query:
        return query_of(self.options, self.baskets.context)

    @property
    def storing_run(self) -> Run:
        """The run for a search or a derivation that keeps all that it finds."""
        memory = self.options.memory
        return self.run if memory is None else Budget.of(memory).guarded(self.run)

    @property
    def classic_options(self) -> dict[str, object]:
        return {**self.options.given, "memory": self.options.memory}

    def origin(self, *notes: str) -> Origin:
        """What a result of this job knows of where it came from."""
        baskets, options = self.baskets, self.options
        notes = (*options.notes, *notes)
        return Origin(baskets.context, options.verb, options.recorded, notes, baskets.paths)


@contextmanager
def open_job(source: Source, options: Options, *, on_disk: bool = False) -> Iterator[Job]:
    """With `on_disk`, baskets that do not fit in memory go to the disk, and lose their ids and
    order. The papers' algorithms always keep theirs in memory."""
    with ExitStack() as stack:
        if on_disk and not options.is_classic:
            baskets = read_within(source, options, stack)
        else:
            baskets = read_baskets(source, options)
        progress = stack.enter_context(watching(options.progress))
        held = None if options.memory is None else Budget.of(options.memory).result_bytes
        run = Run(options.threads, options.max_results, progress, max_held_bytes=held)
        yield Job(baskets, options, run)
