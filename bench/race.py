"""Peers run against each other, and the check that everyone found the same number of results."""

from collections.abc import Mapping

from bench import BenchError
from bench.peers import Entrant
from bench.tables import times
from bench.timing import Timing

FIRST_CAP = 60.0
# A peer that takes this much longer than the leader cannot be the fastest, and is stopped.
_SLACK = 1.3
_START_UP = 0.03


def race(
    entrants: Mapping[str, Entrant],
    earlier: Mapping[str, Timing] | None = None,
    first_cap: float = FIRST_CAP,
) -> dict[str, Timing]:
    """Each entrant's timing, after the `earlier` ones, which it must beat too."""
    timings = dict(earlier or {})
    for name, entrant in entrants.items():
        done = [timing.seconds for timing in timings.values() if timing.finished]
        timings[name] = entrant(min(done) * _SLACK + _START_UP if done else first_cap)
        if timings[name].error:
            print(f"\n**{name} failed**, and is left out: {timings[name].error}")
    return timings


def fastest(timings: Mapping[str, Timing]) -> str | None:
    """The winner. Where every peer was stopped, the one with the lowest cap."""
    ran = [name for name, timing in timings.items() if not timing.error]
    return min(ran, key=lambda name: (timings[name].capped, timings[name].seconds), default=None)


def lead(ours: Timing, timings: Mapping[str, Timing]) -> float | None:
    """How many times as fast as the fastest peer. A lower bound if that peer was stopped."""
    name = fastest(timings)
    return None if name is None else timings[name].seconds / ours.seconds


def show_lead(ours: Timing, timings: Mapping[str, Timing]) -> str:
    name = fastest(timings)
    if name is None:
        return ""
    return ("> " if timings[name].capped else "") + times(lead(ours, timings))


def agreed(workload: str, timings: Mapping[str, Timing], expected: int | None = None) -> int:
    """The number of results, which must be the same for every run that finished."""
    counts = {name: timing.result for name, timing in timings.items() if timing.finished}
    if expected is not None:
        counts["expected"] = expected
    if len(set(counts.values())) != 1:
        raise BenchError(f"The counts of {workload} disagree: {counts}")
    return next(iter(counts.values()))
