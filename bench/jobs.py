"""The whole job: order lines in and a Parquet file out, against only reading them with Polars."""

import sys
from functools import cache, partial
from itertools import product

from bench import Settings, child, data
from bench.order_lines import COLUMNS, OrderLines
from bench.race import agreed
from bench.tables import Target, megabytes, on_worst, print_table, times
from bench.timing import Timing, best, best_of, counted

_SMALL = 100_000
_READ_WITH_POLARS = "import sys, polars; polars.read_csv(sys.argv[1], columns=sys.argv[2:])"
_RARE = {"min_support": "0.05%"}
_VERBS = {
    "share": {"min_share": "0.05%", "closed": True},
    "closed": _RARE,
    "rules": _RARE,
    "partners": {},
    "frequent": _RARE,
    "maximal": _RARE,
    "generators": _RARE,
    "rules, tested": _RARE | {"customer": "customer", "max_p_value": 0.05},
    "substitutes": {"customer": "customer"},
    "compare": _RARE | {"split": "store", "customer": "customer"},
    "recommender": {},
}
_WITH_A_TARGET = ("share", "closed", "rules", "partners")
_SECONDS = 4


def jobs(settings: Settings) -> list[Target]:
    """Every verb as a command on order lines, against a script that only reads them."""
    import polars as pl

    rows, ratios, peaks, output = [], {}, {}, data.scratch("results.parquet")
    for lines, (label, options) in product((_SMALL, settings.lines), _VERBS.items()):
        if not settings.wants(name := f"{label} {lines:,}"):
            continue
        path, options = OrderLines(lines).path, COLUMNS | options
        words = [label.split(",")[0], path, *child.flags(**options), "-o", output]
        child.basketry(*words)  # This compiles, and brings the file into the system's cache.
        ours = best_of(partial(child.basketry, *words), budget=_SECONDS)
        roles = (*COLUMNS, "customer", "split")
        polars = _polars_script(path, *(options[role] for role in roles if role in options))
        ratio, n_results = ours.seconds / polars.seconds, len(pl.read_parquet(output))
        rows.append([name, n_results, ours, polars, times(ratio), megabytes(ours.peak)])
        if lines != _SMALL and label in _WITH_A_TARGET:
            ratios[name], peaks[name] = ratio, ours.peak / 1e9
    headers = ["Workload", "Results", "Command (s)", "Polars script (s)", "Ratio", "Peak (MB)"]
    print_table("The whole job, from a CSV file to a Parquet file", headers, rows)
    return [
        on_worst("whole job, over reading with Polars", 3, ratios, at_most=True),
        on_worst("whole job, peak memory", 1, peaks, at_most=True, unit=" GB"),
    ]


def forms(settings: Settings) -> list[Target]:
    """`read` and `closed` on the same order lines in each form, in a warm process."""
    rows, seconds, over_polars, over_csv = [], {}, {}, {}
    for lines, order, ids in product(
        (_SMALL, settings.lines), ("grouped", "shuffled"), ("text", "integer")
    ):
        timings = {}
        for form in "csv", "parquet", "polars", "pandas":
            source = OrderLines(lines, form, order, ids)
            if not settings.wants(source.name):
                continue
            timings[form] = whole = child.call(read_and_mine, source.path, form).checked()
            whole_rows, seconds[form], polars = whole.result
            row = [source.name, whole_rows, whole, seconds[form]]
            if form == "csv":
                ratios, ratio = over_polars, seconds[form] / polars
            else:
                ratios, ratio = over_csv, seconds[form] / seconds["csv"] if "csv" in timings else 0
            rows.append([*row, f"{times(ratio)} {'Polars' if form == 'csv' else 'the CSV'}"])
            if lines != _SMALL and ratio:
                ratios[source.name] = ratio
        if timings:
            agreed(f"{lines} lines", {f: counted(t, lambda r: r[0]) for f, t in timings.items()})
    headers = ["Workload", "Results", "Whole job", "read", "read, over"]
    print_table("Forms of order lines (seconds)", headers, rows)
    return [
        on_worst("read, over polars.read_csv", 2, over_polars, at_most=True),
        on_worst("read from a frame or Parquet, over the CSV", 0.5, over_csv, at_most=True),
    ]


def read_and_mine(path: str, form: str) -> Timing:
    """The result has the rows written, and the seconds of `read` and of Polars' own reading."""
    import polars as pl

    import basketry as bk

    names, source = list(COLUMNS.values()), path
    if form in ("polars", "pandas"):
        source = pl.read_parquet(path, columns=names)
        source = source.to_pandas() if form == "pandas" else source

    def job() -> int:
        result = bk.closed(source, **COLUMNS, **_RARE)
        result.write(data.scratch("results.parquet"))
        return len(result)

    whole, read = best(job), best(lambda: len(bk.read(source, **COLUMNS)), warm=False)
    polars = best(lambda: len(pl.read_csv(path, columns=names))).seconds if form == "csv" else None
    return Timing(whole.seconds, [whole.result, read.seconds, polars])


@cache
def _polars_script(path: object, *columns: str) -> Timing:
    script = [sys.executable, "-c", _READ_WITH_POLARS, path, *columns]
    return best_of(partial(child.run, script), budget=_SECONDS).checked()
