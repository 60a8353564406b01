"""Signs of life on standard error: a progress bar, and a line for the first run."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5


@contextmanager
def progress_bar() -> Iterator[Callable[[float, int], None]]:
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


def _new_bar() -> "Progress":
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
def compile_notice() -> Iterator[None]:
    """Say once that kernels are being compiled. Loading them from the cache says nothing."""
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, event: object) -> None:
            if not self.given:
                self.given = True
                print("Compiling for this machine. Later runs reuse the result.", file=sys.stderr)

        def on_end(self, event: object) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield
