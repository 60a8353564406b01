"""A file is replaced only when its successor is complete, and never when it is an input."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from basketry.errors import BasketryError, is_closed_pipe

Location = str | os.PathLike[str]


def check_target(path: Location, inputs: Iterable[Location] = ()) -> None:
    """Refuse a path that cannot or must not be written. Call it before long work."""
    if str(path) == "-":
        return
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if os.path.isdir(target):
        raise BasketryError(f"Cannot write {str(path)!r}: it is a folder.")
    if not os.path.isdir(target.parent):
        raise BasketryError(f"Cannot write {str(path)!r}: its folder does not exist.")
    if not os.path.isfile(target):
        return
    for source in inputs:
        if os.path.exists(source) and target.samefile(source):
            raise BasketryError(f"Cannot write {str(path)!r}: it is also an input.")
    if not os.access(target, os.W_OK):
        raise BasketryError(f"Cannot write {str(path)!r}: it is read-only.")


@contextmanager
def replacing(path: Location, *, inputs: Iterable[Location] = ()) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` if the block ends well.

    Standard output ("-"), devices and named pipes cannot be replaced, and are written directly.
    """
    check_target(path, inputs)
    target = os.path.expanduser(path)
    try:
        if target == "-":
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif os.path.exists(target) and not os.path.isfile(target):
            with open(target, "wb") as file:
                yield file
        else:
            with _successor(Path(os.path.realpath(target))) as file:
                yield file
    except OSError as error:
        if is_closed_pipe(error) and not os.path.isfile(target):
            raise
        raise BasketryError(f"Cannot write {target!r}: {error.strerror or error}.") from error


@contextmanager
def _successor(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".basketry-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
