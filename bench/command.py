"""Whole processes: large jobs from file to file, a small job, the first run and start-up."""

import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import Settings, child, data, peers, spmf
from bench.race import agreed, fastest, lead, race, show_lead
from bench.tables import Target, on_worst, print_table, times
from bench.timing import Timing, best_of, counted, once
from bench.workloads import Workload, chosen

WORKLOADS = [
    Workload("closed", "connect", 5000, 14_475_835, "LCM 3"),
    Workload("closed", "T25.I10.D100k.N500", 180),
    Workload("maximal", "chess", 600),
    Workload("share", "chess_utility", 320_000),
]
_NO_LIMIT = ["--max-results", 10**9]
_LONG_SECONDS = 2
_OVER_SPMF = 5
# The main job's is half of its 10 s in release 0.1.0, beside a script of 1.5 s.
_FIRST_RUNS = {"the small job": 2, "the main job": 3.3}


def command(settings: Settings) -> list[Target]:
    """File to file, against the native programs and SPMF."""
    rows, over_native, over_spmf = [], {}, {}
    for workload in chosen(WORKLOADS, settings):
        words = [workload.kind, workload.path, *child.flags(**workload.options), *_NO_LIMIT]
        output = data.scratch("results.txt" if workload.kind == "share" else "results.dat")
        # Runs at a higher threshold compile what the timed ones need.
        easier = child.flags(**replace(workload, threshold=workload.threshold * 2).options)
        for order in ([], ["--unsorted"]):
            child.basketry(*words[:2], *easier, *order, "-o", output)
        ours = best_of(partial(to_text, *words, "--unsorted", output=output))
        ordered = to_text(*words, output=output)
        native, java = {}, {}
        if settings.peers:
            native = race(peers.on_one_thread(workload, output))
            native = race(peers.on_all_threads(workload, output), native)
        if settings.peers and spmf.jar():
            cap = 1.1 * _OVER_SPMF * ours.seconds
            java = race({"SPMF": partial(peers.run_spmf, workload)}, first_cap=cap)
        everyone = {"unsorted": ours, "sorted": ordered} | native | java
        results = agreed(workload.name, everyone, workload.results)
        winner = fastest(native)
        row = [workload.name, results, ordered, ours, winner and f"{native[winner]} {winner}"]
        rows.append([*row, show_lead(ours, native), java.get("SPMF"), show_lead(ours, java)])
        if winner is None or native[winner].seconds > _LONG_SECONDS:
            for field, ratios in ((native, over_native), (java, over_spmf)):
                if ratio := lead(ours, field):
                    ratios[workload.name] = ratio
    headers = [
        "Workload",
        "Results",
        "Sorted",
        "Unsorted",
        "Fastest native",
        "Lead",
        "SPMF",
        "Lead",
    ]
    print_table("Command, file to file (seconds)", headers, rows)
    return [
        on_worst("command, against native programs that need over 2 s", 2, over_native),
        on_worst("command, against SPMF there", _OVER_SPMF, over_spmf),
    ]


def small(settings: Settings) -> list[Target]:
    """Rules from groceries.csv, whole process, against an mlxtend script."""
    words = ["rules", data.plain("groceries.csv"), "--min-support", "0.1%"]
    run = partial(to_text, *words, output=data.scratch("rules.csv"))
    run()
    ours, script = best_of(run, budget=4), _mlxtend_script(settings)
    results = agreed("the small job", {"basketry": ours} | ({"mlxtend": script} if script else {}))
    ratio = script and ours.seconds / script.seconds
    row = [results, ours, script, times(ratio)]
    print_table("Small job (seconds)", ["Rules", "basketry", "mlxtend script", "Ratio"], [row])
    return [Target("small job, over the mlxtend script", 0.75, ratio, at_most=True)]


def first(settings: Settings) -> list[Target]:
    """First runs with an empty cache, against the mlxtend script, and what --help imports."""
    options = data.REVENUE | {"label": "Description", "min_share": "0.8%", "closed": True}
    commands = {
        "the small job": ["rules", data.plain("groceries.csv"), "--min-support", "0.1%"],
        "the main job": ["share", data.SHARED / "online_retail.csv.gz", *child.flags(**options)],
    }
    rows, targets, script = [], [], _mlxtend_script(settings)
    for name, words in commands.items():
        with TemporaryDirectory() as folder:
            run = partial(child.basketry, *words, env={"NUMBA_CACHE_DIR": folder}, cap=600)
            cold, _, warm = run(), run(), best_of(run)
        ratio = script and cold.seconds / script.seconds
        rows.append([name, cold, warm, script, times(ratio)])
        label = f"first run of {name}, over the mlxtend script"
        targets.append(Target(label, _FIRST_RUNS[name], ratio, at_most=True))
    headers = ["Workload", "First run", "Later run", "mlxtend script", "Ratio"]
    print_table("First run (seconds)", headers, rows)

    rows, heavy = [], set()
    for flag in ("--help", "--version"):
        imported = child.call(heavy_imports, flag).checked().result
        rows.append([flag, best_of(partial(child.basketry, flag)), ", ".join(imported) or "none"])
        heavy.update(imported)
    print_table("Start-up (seconds)", ["Option", "Whole process", "Heavy imports"], rows)
    return [
        *targets,
        Target("heavy imports of --help and --version", 0, len(heavy), at_most=True, unit=""),
    ]


def to_text(*words: object, output: Path) -> Timing:
    """Time the command. The result is the number of rows in the file that it wrote."""
    try:
        timing = child.basketry(*words, "-o", output)
        return replace(timing, result=data.lines_in(output) - (output.suffix == ".csv"))
    finally:
        output.unlink(missing_ok=True)


def heavy_imports(flag: str) -> Timing:
    def run() -> list[str]:
        sys.argv[1:] = [flag]
        with suppress(SystemExit):
            entry_points(group="console_scripts")["basketry"].load()()
        return [name for name in ("numba", "polars") if name in sys.modules]

    return once(run)


@cache
def _mlxtend_script(settings: Settings) -> Timing | None:
    if not (settings.peers and find_spec("mlxtend")):
        return None
    output = data.scratch("mlxtend-rules.csv")
    script = [sys.executable, "-m", "bench.mlxtend_script", data.plain("groceries.csv"), output]
    timing = best_of(partial(child.run, script), budget=4).checked()
    return counted(timing, lambda _: data.lines_in(output) - 1)
