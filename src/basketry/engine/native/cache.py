"""Compiled kernels on disk.

Numba's own cache misses a change to a callee in another file, fails on a damaged file, keeps an
index that two first runs can garble, and does not read a folder that it cannot write. Here a file's
name says all that went into it.
"""

import hashlib
import logging
import os
import sys
import tempfile
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import llvmlite
import numba

_BESIDE_SOURCES = Path(__file__).parents[2] / "__pycache__"


class KernelFiles:
    """The files of one kernel. A variant names its argument types and the machine."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"

    def has(self, variant: str) -> bool:
        return any(os.path.isfile(folder / self._file_name(variant)) for folder in _folders())

    def read(self, variant: str) -> bytes | None:
        for folder in _folders():
            # Decompressing also checks the file's checksum.
            with suppress(OSError, zlib.error):
                return zlib.decompress((folder / self._file_name(variant)).read_bytes())
        return None

    def write(self, variant: str, code: bytes) -> None:
        if (folder := writable_folder()) is None:
            return
        unfinished = folder / f"{uuid.uuid4().hex}.part"
        with suppress(OSError):
            try:
                unfinished.write_bytes(zlib.compress(code, 1))
                unfinished.replace(folder / self._file_name(variant))
            finally:
                unfinished.unlink(missing_ok=True)
            # Any other folder may serve other versions of basketry too.
            for other in folder.glob("*.kernel") if folder == _BESIDE_SOURCES else ():
                if _fingerprint() not in other.name:
                    other.unlink(missing_ok=True)

    def _file_name(self, variant: str) -> str:
        settings = variant, sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        return f"{self._name}-{_fingerprint()}-{_digest(repr(settings).encode())}.kernel"


@cache
def writable_folder() -> Path | None:
    """Where new kernels go. If there is no such place, the first call says so."""
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    logging.getLogger("basketry").warning(
        "basketry has no folder in which to keep its compiled code, so every run will compile it "
        "again. Set the environment variable NUMBA_CACHE_DIR to a folder that you can write to."
    )
    return None


@cache
def _folders() -> list[Path]:
    if chosen := numba.config.CACHE_DIR:
        return [Path(chosen, "basketry")]
    personal = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    home = Path(personal or os.path.expanduser("~/.cache"), "basketry")
    return [_BESIDE_SOURCES, home] if home.is_absolute() else [_BESIDE_SOURCES]


@cache
def _fingerprint() -> str:
    """Covers every source file of the package, in a folder or in a zip."""
    return _digest(b"".join(_sources(resources.files("basketry"))))


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield entry.name.encode() + entry.read_bytes()
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
