"""The command's own Spark session, and the sources that Spark reads itself."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.support.machine import free_memory

_LOOPBACK = "127.0.0.1"
_MOST_MEGABYTES = 8000


def start(master: str) -> SparkSession:
    """A session with no web page. A local one listens to this machine alone."""
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise BasketryError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    settings: dict[str, Any] = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
    settings["spark.log.level"] = "ERROR"
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        heap = min(max(free_memory() // 4 // 10**6, 1000), _MOST_MEGABYTES)
        settings |= {"spark.driver.host": _LOOPBACK, "spark.driver.bindAddress": _LOOPBACK}
        settings["spark.driver.memory"] = f"{heap}m"
    return (
        SparkSession.builder.master(master).appName("basketry").config(map=settings).getOrCreate()
    )


@contextmanager
def session_on(master: str) -> Iterator[SparkSession]:
    """Spark's own failures become one message. A session that was already there stays."""
    # The warning is about Spark's use of pandas, and basketry's data crosses as Arrow.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    is_ours = SparkSession.getActiveSession() is None
    try:
        session = start(master)
        try:
            yield session
        finally:
            if is_ours:
                session.stop()
    except (Py4JError, PySparkException) as error:
        cause = getattr(error, "java_exception", None)
        reason = str(error if cause is None else cause.getMessage()).strip().splitlines()
        raise BasketryError(f"Spark failed: {reason[0] if reason else repr(error)}") from None


def is_for_spark(source: str) -> bool:
    return "://" in source or os.path.isdir(source)


def read_with_spark(session: SparkSession, sources: Sequence[str], options: Options) -> DataFrame:
    """CSV with a header where the names say so, and otherwise Parquet."""
    if all(source.rstrip("/").removesuffix(".gz").endswith(".csv") for source in sources):
        form = {"sep": options.separator or ",", "encoding": options.encoding or "utf-8"}
        reader = session.read.options(**form, escape='"', multiLine=True, mode="FAILFAST")
        return reader.csv(list(sources), header=options.header is not False)
    return session.read.parquet(*sources)
