"""Mine on two executor processes, while one mining task fails after it has sent its results.

It runs as a program, because a process has only one Spark session.
"""

import os
import sys
import time
from pathlib import Path

import polars as pl
import pyspark
from shops import COLUMNS, order_lines

import basketry as bk
from basketry.spark import calls
from basketry.spark.cluster import Cluster
from basketry.spark.session import start


def sabotaged(task, folder):
    def once(parts, run):
        yield from task(parts, run)
        # An executor's working folder has its number for a name.
        (folder / f"executor {Path.cwd().name}").touch()
        context = pyspark.TaskContext.get()
        if (context.partitionId(), context.attemptNumber()) == (1, 0):
            (folder / "failed").touch()
            raise RuntimeError("This task fails once.")

    return once


def main(folder):
    # The workers keep their files under SPARK_HOME, so it is a folder of links.
    home, package = folder / "home", Path(pyspark.__file__).parent
    home.mkdir()
    for name in "bin", "jars", "python":
        (home / name).symlink_to(package / name)
    os.environ |= {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13"}
    session = start("local-cluster[2,1,1024]")
    deadline = time.monotonic() + 120
    # The driver is listed too.
    while session.sparkContext._jsc.sc().getExecutorMemoryStatus().size() < 3:
        assert time.monotonic() < deadline, "the executors did not start"
        time.sleep(0.1)
    original, calls._LITTLE_WORK = Cluster.searched, 0
    Cluster.searched = lambda rows, query, run, task: original(
        rows, query, run, sabotaged(task, folder)
    )
    orders = session.createDataFrame(order_lines().to_arrow()).repartition(2)
    found = bk.spark.closed(orders, **COLUMNS, min_count=2)
    pl.DataFrame(found.toArrow()).write_parquet(folder / "closed.parquet")
    session.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
