"""Compiled kernels on disk, in the folder that Numba chooses.

Numba's own cache misses a change to a callee in another file, fails on a damaged file, and keeps
an index that two first runs can garble. Here a file's name says all that went into it.
"""

import hashlib
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import config, serialize
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_OWN_IMPORT = re.compile(r"^from (basketry[\w.]*) import ([\w, ]*)", re.MULTILINE)


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any], *, allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates
        self._name = f"{function.__module__}.{function.__name__}.{sys.implementation.cache_tag}"
        self._stamp = _fingerprint(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Decompressing also checks the file's checksum.
            saved = zlib.decompress(self._path(signature, context.codegen()).read_bytes())
        except (OSError, zlib.error):
            return None
        # Numba would first import all that a compiler needs, which takes longer than most jobs.
        if self._allocates:
            rtsys.initialize(context)
        return self._impl.rebuild(context, pickle.loads(saved))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        path = self._path(signature, compiled.codegen)
        with suppress(OSError):
            self._impl.locator.ensure_cache_path()
            with self._cache_file._open_for_write(str(path)) as file:
                file.write(zlib.compress(serialize.dumps(self._impl.reduce(compiled)), 1))
            for other in path.parent.glob(f"{self._name}-*.kernel"):
                if self._stamp not in other.name:
                    other.unlink()

    def _path(self, signature: Any, codegen: Any) -> Path:
        settings = numba.__version__, llvmlite.__version__, config.BOUNDSCHECK, config.OPT
        variant = _digest(repr((signature, codegen.magic_tuple(), settings)))
        return Path(self._cache_path, f"{self._name}-{self._stamp}-{variant}.kernel")


@cache
def _source(module: str) -> str:
    base = Path(__file__).parents[3].joinpath(*module.split("."))
    paths = base.with_suffix(".py"), base / "__init__.py"
    return "".join(path.read_text(encoding="utf-8") for path in paths if path.is_file())


@cache
def _imports(module: str) -> list[str]:
    found = _OWN_IMPORT.findall(_source(module))
    named = [f"{home}.{name}" for home, names in found for name in names.split(", ") if name]
    return [*(home for home, _ in found), *filter(_source, named)]


@cache
def _fingerprint(module: str) -> str:
    """Covers the module, and every file of ours that it imports, directly or not."""
    modules = [module]
    for name in modules:
        modules.extend(other for other in _imports(name) if other not in modules)
    return _digest("".join(map(_source, modules)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
