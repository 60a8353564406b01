"""The decorators that compile kernels."""

from collections.abc import Callable
from typing import Any, cast

from basketry.engine.native.internals import Kernel, Routine


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It may not allocate, and counts no references."""
    return cast(Function, Kernel(function, allocates=False))


def allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls and that makes arrays of its own."""
    return cast(Function, Kernel(function, allocates=True))


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate."""
    return cast(Function, Routine(function, inline=False))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `routine`, for a few lines that must cost no call."""
    return cast(Function, Routine(function, inline=True))


def is_ready(function: Callable[..., Any], *arguments: object) -> bool:
    """Whether a kernel is compiled for such arguments, in this process or on disk."""
    return cast(Kernel, function).is_ready(*arguments)
