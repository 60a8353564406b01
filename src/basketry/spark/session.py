"""The command's own Spark session, and Spark's failures in plain words."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from basketry.errors import BasketryError
from basketry.support.machine import free_memory

_LOOPBACK = "127.0.0.1"
_MOST_MEGABYTES = 8000
# The last of these in a trace, of Python's or of Java's, is where the trouble began.
_CAUSE = re.compile(r"^(?:Caused by: |: )?(?:[\w.$]+\.)?(\w+(?:Error|Exception): .*)", re.MULTILINE)
_ADVICE = {
    "ImportError|ModuleNotFoundError|PACKAGE_NOT_INSTALLED": "Install this release of basketry, "
    "with its 'spark' extra, on every executor.",
    "CAST_INVALID_INPUT": "`where` is Spark's SQL here, so cast a column of text to compare it, as "
    "in try_cast(Price AS double) > 0.",
}


def start(master: str, **settings: bool | float | str | None) -> SparkSession:
    """A session with no web page. A local one listens to this machine alone, and an address that
    starts with sc:// is a Spark Connect server's."""
    if master.startswith("sc://"):
        return SparkSession.builder.remote(master).getOrCreate()
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise BasketryError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    settings |= {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
    # A failure gets one message, in place of Java's traces.
    settings["spark.log.level"] = "OFF"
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
    """A session that was already there stays."""
    # The warning is about Spark's use of pandas, and basketry's data crosses as Arrow.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    for name in "SQLQueryContextLogger", "DataFrameQueryContextLogger":
        PySparkLogger.getLogger(name).disabled = True
    is_ours = SparkSession.getActiveSession() is None
    with plain_failures():
        session = start(master)
        try:
            yield session
        finally:
            if is_ours:
                session.stop()


@contextmanager
def plain_failures() -> Iterator[None]:
    """Name the cause of a failure in Spark, which stands somewhere in a long trace."""
    try:
        yield
    except Exception as error:
        # A classic session also raises the errors of its bridge to Java.
        if not type(error).__module__.startswith(("pyspark.", "py4j.")):
            raise
        text = str(error).strip() or repr(error)
        cause = (_CAUSE.findall(text) or text.splitlines()[:1])[-1]
        advice = [own for sign, own in _ADVICE.items() if re.search(sign, cause)]
        raise BasketryError(" ".join([f"Spark failed: {cause.rstrip('.')}.", *advice])) from error
