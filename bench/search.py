"""File to number of results: against the peers, and on two threads against one."""

import os
from dataclasses import replace
from functools import cache, partial
from itertools import count

from bench import Settings, child, peers
from bench.race import agreed, fastest, lead, race, show_lead
from bench.tables import Target, on_mean, on_worst, print_table, times
from bench.timing import Timing, best, once, quickest
from bench.workloads import SEARCH, UNSEEN, Workload, chosen

# The lead on the geometric mean, on every workload, and on every workload with one thread.
_MEAN, _LEAST, _ON_ONE_THREAD = 15, 6, 1
_LARGE_SPARSE = Workload("closed", "T15.I5.D3000k.N20k", 60, favourite="LCM 2")
# Where each enlarged workload starts, and the factor that lowers its threshold.
_ENLARGED = {
    Workload("closed", "chess", 640): 0.85,
    Workload("closed", "online_retail", 33): 0.94,
    Workload("share", "chess_utility", 250_000): 0.85,
}
_LONG_SECONDS = 2


def search(settings: Settings) -> list[Target]:
    """File to number of results, against the fastest peer."""
    return _compare("search", SEARCH, settings)


def unseen(settings: Settings) -> list[Target]:
    """The same, on files and thresholds that the engine was not tuned to."""
    return _compare("unseen search", UNSEEN, settings)


def sparse(settings: Settings) -> list[Target]:
    """The same, on sparse data of 3 million baskets."""
    return _compare("search of large sparse data", [_LARGE_SPARSE], settings, 10)[:1]


def threads(settings: Settings) -> list[Target]:
    """Two threads against one, on workloads enlarged until they take over 2 s."""
    rows, ratios = [], {}
    for start in chosen(list(_ENLARGED), settings) if peers.THREADS > 1 else []:
        for step in count():
            threshold = int(start.threshold * _ENLARGED[start] ** step)
            workload = replace(start, threshold=max(threshold, 1))
            one = _ours(workload, 1, warm_up=start.threshold * 3)
            if one.seconds > _LONG_SECONDS or threshold <= 1:
                break
        # The ratio is close to its limit, so each side gets a second chance.
        again = partial(_ours, workload, warm_up=start.threshold * 3)
        one, two = quickest(one, again(1)), quickest(again(2), again(2))
        results = agreed(workload.name, {"1 thread": one, "2 threads": two})
        ratios[workload.name] = ratio = one.seconds / two.seconds
        rows.append([workload.name, results, one, two, times(ratio)])
    print_table("Threads (seconds)", ["Workload", "Results", "1 thread", "2 threads", "Gain"], rows)
    return [on_worst("two threads against one", 1.7, ratios)]


@cache
def peer_timings(workload: Workload) -> tuple[dict[str, Timing], dict[str, Timing]]:
    """The timings of the one-thread peers, and of all peers."""
    single = race(peers.on_one_thread(workload))
    return single, race(peers.on_all_threads(workload), single)


def timed_count(path: str, kind: str, options: dict, threads: int, warm_up: dict) -> Timing:
    """Bound to as many cores as `threads`, so that reading gets no more than the search."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    import basketry as bk

    once(lambda: bk.count(path, kind, threads=threads, **warm_up))
    return best(lambda: bk.count(path, kind, threads=threads, **options), warm=False)


def _ours(workload: Workload, threads: int, warm_up: int | None = None) -> Timing:
    easier = replace(workload, threshold=warm_up or workload.threshold)
    arguments = (workload.path, workload.kind, workload.options, threads, easier.options)
    return child.call(timed_count, *arguments).checked()


def _compare(
    title: str, workloads: list[Workload], settings: Settings, mean: float = _MEAN
) -> list[Target]:
    rows, fields, on_one, on_all = [], {}, {}, {}
    for workload in chosen(workloads, settings):
        one, many = _ours(workload, 1), _ours(workload, peers.THREADS)
        single, every = peer_timings(workload) if settings.peers else ({}, {})
        ours = {"basketry on 1 thread": one, "basketry": many}
        row = [workload.name, agreed(workload.name, ours | every, workload.results)]
        for timing, field, ratios in ((one, single, on_one), (many, every, on_all)):
            winner = fastest(field)
            row += [timing, winner and f"{field[winner]} {winner}", show_lead(timing, field)]
            if ratio := lead(timing, field):
                ratios[workload.name] = ratio
        rows.append(row)
        fields[workload.name] = every
    sides = ["Fastest peer", "Lead"]
    headers = ["Workload", "Results", "1 thread", *sides, f"{peers.THREADS} threads", *sides]
    print_table(f"{title.capitalize()} (seconds)", headers, rows)
    names = sorted({name for field in fields.values() for name in field})
    rows = [[workload, *map(field.get, names)] for workload, field in fields.items() if field]
    print_table(f"{title.capitalize()}: every peer (seconds)", ["Workload", *names], rows)

    return [
        on_mean(title, mean, on_all),
        on_worst(title, _LEAST, on_all),
        on_worst(f"{title}, one thread", _ON_ONE_THREAD, on_one),
    ]
