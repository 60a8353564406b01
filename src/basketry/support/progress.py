"""Signs of life on standard error: a progress bar, and lines for long searches and first runs."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_QUIET_SECONDS = 0.5
_LONG_SECONDS = 5.0
FEWER_RESULTS = "raise the threshold, or ask for closed itemsets, the top few or a largest size"

Progress = Callable[[float, int], None]


@contextmanager
def watching(
    progress: bool | Progress | None, advice: str = FEWER_RESULTS
) -> Iterator[Progress | None]:
    """The `Run.progress` that the option of that name asks for."""
    if progress is None:
        yield _long_search_notice(advice)
    elif progress is True:
        notice = _long_search_notice(advice)
        with progress_bar() as advance:

            def both(done: float, results: int) -> None:
                advance(done, results)
                notice(done, results)

            yield both
    else:
        yield progress or None


def _long_search_notice(advice: str) -> Progress:
    """Say what to try once a search proves long, and again each time that it has doubled."""
    started, wait, saying = None, _LONG_SECONDS, Lock()

    def notice(done: float, results: int) -> None:
        nonlocal started, wait
        with saying:
            # The clock starts with the first news, so that compiling is no part of it.
            started = started or time.monotonic()
            if (seconds := time.monotonic() - started) >= wait:
                wait = 2 * seconds
                print(
                    f"Still searching after {seconds:.0f} seconds, with {results:,} found so far. "
                    f"For a quicker answer, stop with Ctrl-C and {advice}.",
                    file=sys.stderr,
                    flush=True,
                )

    return notice


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Give a `Run.progress` whose bar appears only once the work proves long."""
    started = time.monotonic()
    bar, starting = None, Lock()

    def advance(done: float, results: int) -> None:
        nonlocal bar
        if time.monotonic() - started < _QUIET_SECONDS:
            return
        with starting:
            if bar is None:
                bar = stack.enter_context(_new_bar())
        bar.update(bar.task_ids[0], completed=done, description=f"Mining: {results:,} found")

    with ExitStack() as stack:
        yield advance


def _new_bar() -> Bar:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    # The bar was asked for, so it shows in a notebook or a pipe too.
    console = Console(stderr=True, force_terminal=True, force_jupyter=False)
    # A search's branches differ too much in size for an estimate of the time left.
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    bar.add_task("Mining", total=1)
    return bar


@contextmanager
def compile_notice(can_keep: Callable[[], object]) -> Iterator[None]:
    """Say once that kernels are being compiled, if they can be kept. Loading them says nothing."""
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, event: object) -> None:
            if not self.given and can_keep():
                self.given = True
                print("Compiling for this machine. Later runs reuse the result.", file=sys.stderr)

        def on_end(self, event: object) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield
