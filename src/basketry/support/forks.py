"""Calls that work in a forked process.

A fork copies no threads, and Polars waits for ever on those that it started before the fork. So
there, a call that needs them runs in a fresh interpreter.
"""

import io
import os
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, cast

_lost_threads = False


def _note_fork() -> None:
    global _lost_threads
    _lost_threads = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def fork_safe[Function: Callable[..., Any]](
    function: Function, unless: Callable[..., bool] | None = None
) -> Function:
    """`unless` takes the positional arguments, and tells a call that needs no Polars thread."""

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if _lost_threads and not (unless and unless(*arguments)):
            return _elsewhere(f"{function.__module__}:{function.__qualname__}", arguments, options)
        return function(*arguments, **options)

    return cast(Function, call)


def _elsewhere(name: str, arguments: Any, options: dict[str, Any]) -> Any:
    import pickle
    import subprocess
    import tempfile

    from cloudpickle import dumps

    arguments = [_movable(argument) for argument in arguments]
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "call")
        with open(path, "wb") as file:
            file.write(dumps((name, arguments, options)))
        script = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _serve; _serve()"
        subprocess.run([sys.executable, "-c", script, path], check=True)
        with open(path, "rb") as file:
            outcome = pickle.load(file)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _movable(argument: Any) -> Any:
    """Streams and iterators cannot be pickled, but what they hold can."""
    if isinstance(argument, io.IOBase):
        content = argument.read()
        return io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)
    return list(argument) if isinstance(argument, Iterator) else argument


def _serve() -> None:
    import pickle
    import pkgutil

    from cloudpickle import dumps

    with open(sys.argv[1], "rb") as file:
        name, arguments, options = pickle.load(file)
    try:
        outcome = pkgutil.resolve_name(name)(*arguments, **options)
    except Exception as error:
        outcome = error
    with open(sys.argv[1], "wb") as file:
        file.write(dumps(outcome))
