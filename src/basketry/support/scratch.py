"""Scratch files. They have no name, so no other user can open them and no crash leaves one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from basketry.errors import BasketryError


@contextmanager
def writing_scratch() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BasketryError(
            f"Cannot write scratch files in {tempfile.tempdir or 'any temporary folder'}: "
            f"{error.strerror}. Make room there, or set TMPDIR to a folder on a larger disk."
        ) from None


@contextmanager
def scratch_file() -> Iterator[BinaryIO]:
    with writing_scratch():
        file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        yield file
    finally:
        # Closing would try once more to write what a full disk has refused.
        with suppress(OSError):
            file.close()


def too_small(reason: str) -> BasketryError:
    return BasketryError(f"`memory` is too small: {reason}{'' if reason.endswith('?') else '.'}")
