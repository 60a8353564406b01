"""The decorators that compile kernels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

from basketry.engine.native.cache import KernelCache
from basketry.engine.native.compiler import KernelCompiler, RoutineCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_FOR_ROUTINES = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": RoutineCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may not allocate, and counts no references."""
    return _cached(function, allocates=False)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that Python calls and that makes arrays of its own."""
    return _cached(function, allocates=True)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate."""
    return cast(Function, njit(**_FOR_ROUTINES, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `routine`, for a few lines that must cost no call."""
    return cast(Function, njit(forceinline=True, **_FOR_ROUTINES, **_OPTIONS)(function))


def _cached(function: Function, *, allocates: bool) -> Function:
    dispatcher = njit(_nrt=allocates, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    # With no writable folder Numba raises RuntimeError, and each process compiles for itself.
    with suppress(RuntimeError):
        dispatcher._cache = KernelCache(function, allocates=allocates)
    return cast(Function, dispatcher)
