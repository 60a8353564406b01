"""Other miners, from a file to a number of results or to a file of them."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from bench import child, data, spmf
from bench.timing import Timing, best_of, best_within, counted
from bench.workloads import Workload

# A peer, ready to run on one workload under a cap in seconds. Its result is its number of rows.
Entrant = Callable[[float], Timing]

THREADS = os.process_cpu_count() or 1

# Each peer's program for each kind. Grahne and Zhu wrote FPgrowth*, FPclose and FPmax*.
PROGRAMS = {
    "LCM 2": {"closed": "lcm2-closed", "maximal": "lcm2-maximal", "frequent": "lcm2-frequent"},
    "LCM 3": {"closed": "lcm3-closed", "frequent": "lcm3-frequent"},
    "LCM 5": {"closed": "lcm5", "maximal": "lcm5", "frequent": "lcm5"},
    "Grahne": {"closed": "fpclose", "maximal": "fpmax", "frequent": "fpgrowth"},
    "DPHIM": {"share": "dphim"},
}
SPMF_ALGORITHMS = {
    "closed": "FPClose",
    "maximal": "FPMax",
    "frequent": "FPGrowth_itemsets",
    "share": "EFIM",
}
PYFIM_TARGETS = {"closed": "c", "maximal": "m", "frequent": "s"}
# By default glibc returns freed memory at once, and LCM 3 then spends its time in system calls.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(1 << 25)}


def on_one_thread(workload: Workload, output: Path | None = None) -> dict[str, Entrant]:
    """The installed one-thread peers. With `output`, only programs, and they write to it."""
    entrants: dict[str, Entrant] = {}
    for peer, programs in PROGRAMS.items():
        if program := shutil.which(programs.get(workload.kind, "")):
            adapter = partial(_dphim, "sp", 1) if peer == "DPHIM" else partial(_fimi, peer)
            entrants[peer] = _repeated(partial(adapter, program, workload, output))
    if output is None and workload.kind in PYFIM_TARGETS and find_spec("fim"):
        for method in ("fpgrowth", "eclat"):
            entrants[f"pyfim {method}"] = partial(_pyfim, method, workload)
    if output is None and workload.kind == "share" and spmf.jar():
        entrants["SPMF"] = partial(run_spmf, workload, whole_process=False)
    return dict(sorted(entrants.items(), key=lambda entry: entry[0] != workload.favourite))


def on_all_threads(workload: Workload, output: Path | None = None) -> dict[str, Entrant]:
    """DPHIM with its static and its dynamic scheduler. No other peer uses threads."""
    program = shutil.which(PROGRAMS["DPHIM"].get(workload.kind, ""))
    if program is None or THREADS == 1:
        return {}
    return {
        f"DPHIM {name}": _repeated(partial(_dphim, scheduler, THREADS, program, workload, output))
        for name, scheduler in (("static", "sp"), ("dynamic", "dphim"))
    }


def run_spmf(workload: Workload, cap: float, *, whole_process: bool = True) -> Timing:
    threshold: object = workload.threshold
    if workload.kind != "share":
        threshold = spmf.support(workload.threshold, data.lines_in(workload.path))
    algorithm = SPMF_ALGORITHMS[workload.kind]
    return spmf.run(algorithm, workload.path, threshold, cap=cap, whole_process=whole_process)


def left_out_by_pyfim(baskets: list[list], kind: str, found: int) -> int:
    """pyfim omits the itemsets that every basket holds."""
    everywhere = len(set(baskets[0]).intersection(*baskets))
    if kind == "frequent":
        return 2**everywhere - 1
    return int(everywhere > 0 and (kind == "closed" or found == 0))


def pyfim_count(method: str, path: str, kind: str, min_count: int, cap: float) -> Timing:
    """Only the call is timed: pyfim reads no files, and a reader in Python would slow it."""
    import fim

    baskets = [list(map(int, basket)) for basket in data.baskets_of(path)]
    mine = partial(getattr(fim, method), baskets, PYFIM_TARGETS[kind], supp=-min_count, report="#")

    def count(spectrum: dict) -> int:
        found = int(sum(spectrum.values())) if spectrum else 0
        return found + left_out_by_pyfim(baskets, kind, found)

    return counted(best_within(mine, cap), count)


def _pyfim(method: str, workload: Workload, cap: float) -> Timing:
    arguments = (method, workload.path, workload.kind, workload.threshold)
    return child.call(pyfim_count, *arguments, cap=cap)


def _repeated(entrant: Entrant) -> Entrant:
    return lambda cap: best_of(partial(entrant, cap))


def _fimi(peer: str, program: str, workload: Workload, output: Path | None, cap: float) -> Timing:
    """These programs print their results' number for each size. LCM starts with the total, and
    then the number of empty sets."""
    mode = [workload.kind[0].upper() + ("f" if output else "")] if peer == "LCM 5" else []
    command = [program, *mode, workload.path, workload.threshold, *filter(None, [output])]

    def count(printed: str) -> int:
        numbers = [int(word) for word in printed.split()]
        return sum(numbers if peer == "Grahne" else numbers[2:])

    return counted(_run(command, output, cap), count)


def _dphim(
    scheduler: str, threads: int, program: str, workload: Workload, output: Path | None, cap: float
) -> Timing:
    """A count takes DPHIM's own time, which includes reading but not its pause at the start."""
    command = [program, "-s", scheduler, "-t", threads, "-i", workload.path]
    timing = _run([*command, "-m", workload.threshold, "-o", output or os.devnull], output, cap)
    if not timing.finished:
        return timing
    count, milliseconds = re.findall(r"(?:itemsets count|Total time ~): (\d+)", timing.result)
    seconds = timing.seconds if output else max(int(milliseconds), 1) / 1000
    return replace(timing, seconds=seconds, result=int(count))


def _run(command: list, output: Path | None, cap: float) -> Timing:
    try:
        return child.run(command, cap=cap, env=_KEEP_MEMORY)
    finally:
        if output:
            output.unlink(missing_ok=True)
