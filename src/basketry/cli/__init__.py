"""The `basketry` command. Only running a verb imports Numba and Polars."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from basketry.cli.parsing import parse_command, reworded
from basketry.errors import BasketryError, is_closed_pipe
from basketry.support.spelling import fitted, printable

_BAD_INPUT = 2
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and give its exit status. Without one, the process is the command's."""
    if arguments is not None:
        return _status(list(arguments))
    _prepare_process()
    outcome: list[int] = []
    # Registered first, so that it runs after every library's own clean-up.
    atexit.register(_leave, outcome)
    outcome.append(_status(sys.argv[1:], own_process=True))
    return outcome[0]


def _leave(outcome: list[int]) -> None:
    """End without taking the interpreter apart, which is a tenth of a small job's time."""
    for status in outcome:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)


def _prepare_process() -> None:
    # Importing and compiling make many objects, and the garbage among them is small.
    gc.set_threshold(2_000_000)
    # Nothing here multiplies matrices, so the threads for it would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Ending by an exception removes unfinished files.
    for name in "SIGTERM", "SIGHUP", "SIGQUIT":
        # Windows lacks some, and nohup ignores one.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, frame: sys.exit(128 + number))
    sys.unraisablehook = _repeat_interrupt
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _repeat_interrupt(lost: Any) -> None:
    """A Ctrl-C that lands in one of the compiler's callbacks would be printed and forgotten."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def _status(arguments: list[str], *, own_process: bool = False) -> int:
    try:
        sources, options = parse_command(arguments)
        if own_process and "threads" in options.given:
            threads = options.threads
            os.environ.setdefault("POLARS_MAX_THREADS", str(min(threads, os.cpu_count() or 1)))
        from basketry.cli.running import run

        run(sources, options)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (BasketryError, OSError) as error:
        if is_closed_pipe(error):
            return 0
        return _fail(reworded(str(error), arguments[0] if arguments else ""))
    except MemoryError:
        return _fail("Out of memory. Try --memory, --unsorted or a higher threshold.")
    return 0


def _fail(message: str) -> int:
    text = "Error: " + "\n".join(map(printable, message.split("\n")))
    print(fitted(text, sys.stderr), file=sys.stderr)
    return _BAD_INPUT
