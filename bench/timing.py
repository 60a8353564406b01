"""Timings, and how often to repeat them."""

import gc
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from bench import BenchError

RUNS = 5
REPEAT_SECONDS = 1.0
# Runs of a few milliseconds are noisy, so they get more.
_BRIEF_RUNS, _BRIEF_SECONDS = 15, 0.15


@dataclass(frozen=True)
class Timing:
    """One run. `peak` is in bytes. A `capped` run was stopped, and `seconds` is its cap."""

    seconds: float
    result: Any = None
    peak: int = 0
    capped: bool = False
    error: str = ""

    @property
    def finished(self) -> bool:
        return not self.capped and not self.error

    def checked(self) -> Timing:
        """This timing, for a run that must not fail."""
        if not self.finished:
            raise BenchError(self.error or f"stopped after {self.seconds:.0f} s")
        return self

    def __str__(self) -> str:
        if self.error:
            return "failed"
        return f"> {self.seconds:.2f}" if self.capped else f"{self.seconds:.3f}"


def once(function: Callable[[], Any], cap: float = 0) -> Timing:
    """Time one call. A `cap` ends the whole process, so give one only inside `child.call`."""
    gc.collect()
    signal.setitimer(signal.ITIMER_REAL, cap)
    try:
        started = time.perf_counter()
        result = function()
        return Timing(time.perf_counter() - started, result)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def best_of(
    attempt: Callable[[], Timing], first: Timing | None = None, budget: float = REPEAT_SECONDS
) -> Timing:
    """The fastest of up to `RUNS` attempts, repeated until they add up to `budget` seconds."""
    fastest = first or attempt()
    spent = fastest.seconds
    for done in range(1, _BRIEF_RUNS):
        if spent >= (budget if done < RUNS else _BRIEF_SECONDS) or not fastest.finished:
            break
        again = attempt()
        spent += again.seconds
        if again.finished:
            fastest = quickest(fastest, again)
    return fastest


def quickest(*timings: Timing) -> Timing:
    return min(timings, key=lambda timing: timing.seconds)


def best(function: Callable[[], Any], *, warm: bool = True) -> Timing:
    """The fastest of a few calls in this process, after an untimed one unless `warm` is off."""
    if warm:
        function()
    return best_of(lambda: once(function))


def best_within(function: Callable[[], Any], cap: float) -> Timing:
    """Like `best` with no untimed call, and the first call capped as in `once`."""
    return best_of(lambda: once(function), first=once(function, cap))


def counted(timing: Timing, count: Callable[[Any], int] = len) -> Timing:
    """A timing whose result is replaced by its number of rows."""
    return replace(timing, result=count(timing.result)) if timing.finished else timing
