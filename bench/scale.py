"""The disk runner against memory, and the Spark runner against Spark's own FPGrowth."""

import json
import os
import sys
from pathlib import Path

from bench import BenchError, Settings, child, data
from bench.tables import Target, megabytes, on_worst, print_table, times
from bench.timing import Timing, best_of, once
from bench.workloads import Workload, chosen

# Ten million lines fit the first budget, so only the second has both sizes on the disk.
_BUDGETS = 2e9, 1e9
_RESERVE, _SMALLEST_BUDGET, _UNBOUNDED = 5.5e8, 7e8, 10**15
_CAP = 1800
_COLUMNS = {"basket": "basket", "item": "item", "quantity": "quantity"}
_LARGE_ANSWERS = [Workload("frequent", "chess", 959), Workload("frequent", "retail", 3)]
_SMALL_ANSWERS = [
    Workload("frequent", "chess", 2500),
    Workload("frequent", "retail", 1000),
    Workload("frequent", "chess", 1900),
    Workload("frequent", "T10.I4.D1000k.N1000", 5000),
]


def disk(settings: Settings) -> list[Target]:
    """Shuffled order lines within `--memory`, against the run in memory."""
    # A smoke test shrinks the budgets with the lines, and so has as many partitions.
    roomy, tight = (
        int(max(_RESERVE + (own - _RESERVE) * settings.lines / Settings.lines, _SMALLEST_BUDGET))
        for own in _BUDGETS
    )
    closed, share = ("closed", "--min-support=0.1%"), ("share", "--min-share=0.1%", "--max-size=2")
    few, many = _lines(settings.lines, 10), _lines(10 * settings.lines, 10)
    long = _lines(settings.lines // 3, 100)
    _mine(closed, few, tight, "warm")
    rows, seconds, peaks, written = [], {}, [], {}
    for words, path, budgets in (
        (closed, few, {roomy, tight}),
        (closed, many, {roomy, tight}),
        (share, long, {int(_SMALLEST_BUDGET)}),
    ):
        for memory in _UNBOUNDED, *sorted(budgets, reverse=True):
            timing = _mine(words, path, memory, name := str(memory))
            if (
                data.scratch(f"{name}.csv").read_bytes()
                != data.scratch(f"{_UNBOUNDED}.csv").read_bytes()
            ):
                raise BenchError(f"The answers for {path.name} differ.")
            staged, n_partitions, projected, largest = json.loads(timing.result)
            seconds[path, memory], size = timing.seconds, path.stat().st_size
            peaks.append(timing.peak / memory)
            written[path] = (staged + projected) / size
            budget = "" if memory == _UNBOUNDED else megabytes(memory)
            job = [" ".join(words), path.stem, megabytes(size), budget, timing]
            spilled = [megabytes(staged), megabytes(projected), n_partitions, largest]
            rows.append([*job, megabytes(timing.peak), *spilled])
    headers = ["Job", "Lines", "File (MB)", "Budget (MB)", "Time (s)", "Peak (MB)"]
    headers += [
        "Scratch for reading (MB)",
        "Scratch for partitions (MB)",
        "Partitions",
        "Largest (entries)",
    ]
    print_table("The disk runner", headers, rows)
    growth = {
        f"{megabytes(own)} MB": seconds[many, own] / seconds[few, own] for own in (roomy, tight)
    }
    slowing = seconds[many, roomy] / seconds[many, _UNBOUNDED]
    return [
        Target("disk: peak, over the budget", 1, max(peaks), at_most=True),
        Target("disk: time, over that in memory", 3, slowing, at_most=True),
        *(
            Target("disk: time for ten times the lines", 11, ratio, at_most=True, where=budget)
            for budget, ratio in growth.items()
        ),
        Target("disk: scratch for long baskets, over the file", 5, written[long], at_most=True),
    ]


def _lines(n_lines: int, in_a_basket: int) -> Path:
    """Lines go to random buckets, and each bucket is shuffled in memory."""
    import polars as pl

    from basketry import generate

    def write(path: Path) -> None:
        ordered, n_buckets = data.scratch("ordered.parquet"), -(-n_lines // 10**7)
        generate(f"T{in_a_basket}.I4.D{n_lines // in_a_basket}.N5000.S10", output=ordered)
        lines = pl.scan_parquet(ordered).with_row_index()
        with path.open("wb") as file:
            for bucket in range(n_buckets):
                own = lines.filter(pl.col("index").hash() % n_buckets == bucket).drop("index")
                shuffled = own.collect().sample(fraction=1, shuffle=True, seed=0)
                shuffled.write_csv(file, include_header=not bucket)
        ordered.unlink()

    return data.cached(f"{n_lines}-in-baskets-of-{in_a_basket}.csv", write)


def _mine(words: tuple[str, ...], path: Path, memory: int, name: str) -> Timing:
    flags = child.flags(**_COLUMNS, memory=memory, output=data.scratch(f"{name}.csv"))
    command = [sys.executable, "-m", "bench.scale", *words, path, *flags]
    return child.run(command, cap=_CAP, memory=4 * child.MEMORY).checked()


def _watched_command() -> int:
    """The command, and then the room that its scratch files took, and its partitions."""
    from basketry import cli
    from basketry.scale import disk as runner
    from basketry.scale.scratch import Shelves

    written, sizes = [0, 0], []
    add, joined, partitions = Shelves.add, runner.joined, runner.Partitioned.partitions
    planned = False

    def watched_add(shelves, key, content):
        before = shelves.size
        add(shelves, key, content)
        written[planned] += shelves.size - before

    def watched_partitions(*arguments):
        nonlocal planned
        planned = True
        return partitions(*arguments)

    def watched_joined(pieces):
        sizes.append(sum(len(rows.items) for rows in pieces))
        return joined(pieces)

    Shelves.add, runner.joined = watched_add, watched_joined
    runner.Partitioned.partitions = watched_partitions
    status = cli.main()
    print(json.dumps([written[0], len(sizes), written[1], max(sizes, default=0)]))
    return status


def spark(settings: Settings) -> list[Target]:
    """Frequent itemsets from a cached Spark DataFrame, against FPGrowth on the same session."""
    from basketry.spark.session import session_on

    rows, leads = [], {}
    with session_on(f"local[{os.cpu_count()}]") as session:
        for workload in chosen(_LARGE_ANSWERS + _SMALL_ANSWERS, settings):
            ours, theirs = _race(session, workload, settings.peers)
            if theirs is not None:
                if ours.result != theirs.result:
                    raise BenchError(f"{workload.name}: {ours.result:,} against {theirs.result:,}")
                leads[workload.name] = theirs.seconds / ours.seconds
            rows.append([workload.name, ours.result, ours, theirs, times(leads.get(workload.name))])
    headers = ["Workload", "Results", "basketry (s)", "FPGrowth (s)", "Lead"]
    print_table("Frequent itemsets on Spark", headers, rows)
    large = {own.name: leads.pop(own.name) for own in _LARGE_ANSWERS if own.name in leads}
    return [
        on_worst("spark: lead over FPGrowth on large answers", 6, large),
        on_worst("spark: lead over FPGrowth on small answers", 1, leads),
    ]


def _race(session, workload: Workload, with_peer: bool) -> tuple[Timing, Timing | None]:
    """Each side first runs untimed at a higher threshold, which warms the JVM and the workers."""
    from pyspark.ml.fpm import FPGrowth

    import basketry.spark

    lines = session.read.text(str(workload.path)).repartition(os.cpu_count())
    frame = lines.selectExpr("array_distinct(cast(split(value, ' ') as array<int>)) as items")
    n_baskets = frame.cache().count()

    def ours(min_count: int) -> int:
        return _delivered(basketry.spark.frequent(frame, min_count=min_count, max_results=10**9))

    def theirs(min_count: int) -> int:
        model = FPGrowth(minSupport=(min_count - 0.5) / n_baskets).fit(frame)
        return _delivered(model.freqItemsets)

    def timed(mine) -> Timing:
        mine(min(workload.threshold * 3 // 2 + 5, n_baskets))
        return best_of(lambda: once(lambda: mine(workload.threshold)), budget=20)

    timings = timed(ours), timed(theirs) if with_peer else None
    frame.unpersist()
    return timings


def _delivered(results) -> int:
    """Make every row, as a write would, and count them. A bare count lets Spark skip columns."""
    from pyspark.sql import Observation, functions

    seen = Observation()
    results.observe(seen, functions.count("*").alias("n")).write.mode("append").format(
        "noop"
    ).save()
    return seen.get["n"]


if __name__ == "__main__":
    sys.exit(_watched_command())
