"""The errors that users can act on, and the imports that may raise one."""

import errno
import sys
from importlib import import_module
from types import ModuleType


class BasketryError(ValueError):
    """Bad input, or a limit. The command prints the message and exits with status 2.

    Messages name an option in backticks (`min_count`), and the command shows it as --min-count.
    """


class TooManyResults(BasketryError):
    """The answer has more rows than `max_results`."""

    @classmethod
    def past(cls, limit: int) -> TooManyResults:
        return cls(
            f"There are more than {limit:,} results. Try `closed`, `top`, `max_size` or a higher "
            "threshold, or raise `max_results`."
        )


class OutOfTime(BasketryError):
    """A search passed the deadline that its caller set."""


def is_closed_pipe(error: Exception) -> bool:
    """Whether the reader of a pipe has gone. Windows calls that an invalid argument."""
    if isinstance(error, OSError) and sys.platform == "win32" and error.filename is None:
        return error.errno in (errno.EPIPE, errno.EINVAL)
    return isinstance(error, BrokenPipeError)


def optional(module: str, *, extra: str) -> ModuleType:
    """Import a library that comes with one of basketry's extras."""
    try:
        return import_module(module)
    except ImportError as error:
        raise BasketryError(
            f"This needs {module}, which is not installed. Install basketry with its '{extra}' "
            f'extra: pip install ".[{extra}]" in the checkout.'
        ) from error
