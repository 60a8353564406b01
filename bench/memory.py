"""Peak memory: of `count` against the fastest peer, and of stored results against their table."""

import resource
import sys
from dataclasses import replace
from pathlib import Path

from bench import Settings, child, data
from bench.race import fastest
from bench.search import peer_timings
from bench.tables import Target, megabytes, on_worst, print_table, times
from bench.timing import Timing, once
from bench.workloads import SEARCH, Workload, chosen

_STORED = [
    Workload("closed", "chess", 959),
    Workload("closed", "retail", 2),
    Workload("frequent", "chess", 1279),
    Workload("share", "mushroom_utility", 80_000),
]
_ALLOWANCE = 50e6


def memory(settings: Settings) -> list[Target]:
    """Peak memory of `count`, and of stored results."""
    return [*_counting(settings), _storing(settings)]


def growth(path: str, kind: str, options: dict, store: bool) -> Timing:
    """The result is how far the call raised the peak, and the size of its table, in bytes."""
    import basketry as bk

    verb = getattr(bk, "share_frequent" if kind == "share" else kind)
    before = peak_memory()
    timing = once(lambda: verb(path, **options) if store else bk.count(path, kind, **options))
    grown = peak_memory() - before
    return replace(timing, result=[grown, store and timing.result.to_polars().to_arrow().nbytes])


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def _measured(workload: Workload, *, store: bool, path: Path | None = None) -> Timing:
    """The second of two processes, because the first may compile."""
    job = (path or workload.path, workload.kind, workload.options, store)
    child.call(growth, *job)
    return child.call(growth, *job).checked()


def _counting(settings: Settings) -> list[Target]:
    tiny = data.cached("two-baskets.dat", lambda path: path.write_text("1 2\n1 3\n"))
    floor = _measured(Workload("closed", "", 1), store=False, path=tiny)
    rows = [["two baskets: start-up alone", *map(megabytes, (floor.peak, floor.result[0])), "", ""]]
    used, peaks = {}, {}
    for workload in chosen(SEARCH, settings):
        ours = _measured(workload, store=False)
        grown, peaks[workload.name] = ours.result[0], ours.peak / 1e6
        row = [workload.name, megabytes(ours.peak), megabytes(grown), None, None]
        field = peer_timings(workload)[1] if settings.peers else {}
        if (winner := fastest(field)) and field[winner].finished:
            allowed = 2 * field[winner].peak + _ALLOWANCE
            used[workload.name] = grown / allowed
            row[3:] = [f"{megabytes(field[winner].peak)} {winner}", megabytes(allowed)]
        rows.append(row)
    headers = ["Workload", "Peak", "Above the imports", "Fastest peer", "Allowed"]
    print_table("Memory of count (MB)", headers, rows)
    return [
        on_worst("memory of count, over 2x the peer plus 50 MB", 1, used, at_most=True),
        on_worst("memory of count, whole process", 500, peaks, at_most=True, unit=" MB"),
    ]


def _storing(settings: Settings) -> Target:
    rows, ratios = [], {}
    for workload in chosen(_STORED, settings):
        grown, table = _measured(workload, store=True).result
        ratios[workload.name] = grown / table
        rows.append([workload.name, megabytes(grown), megabytes(table), times(grown / table)])
    headers = ["Workload", "Peak above the imports", "Arrow size", "Ratio"]
    print_table("Memory of stored results (MB)", headers, rows)
    return on_worst("stored results, over their Arrow size", 2, ratios, at_most=True)
