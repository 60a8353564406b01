"""The command's `--spark`."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pyspark.sql import SparkSession

from basketry.errors import BasketryError
from basketry.mining.measuring import with_chance
from basketry.model.baskets import Baskets
from basketry.model.itemsets import Itemsets
from basketry.options.table import Options
from basketry.present.terminal import describe
from basketry.scale.budget import Budget
from basketry.scale.opening import read_within
from basketry.spark.answers import Answer, ranked
from basketry.spark.calls import open_call
from basketry.spark.reading import read_frame
from basketry.spark.session import session_on
from basketry.support.scratch import writing_scratch
from basketry.writing.files import check_target


def run_on_spark(sources: list[str], options: Options, delivery: Any) -> None:
    with session_on(str(options.spark)) as session, ExitStack() as stack:
        read = partial(_read, session, sources, options, stack)
        call = stack.enter_context(open_call(session, options, read))
        check_target(delivery.output, call.job.baskets.paths)
        delivery.say(describe(call.job.baskets))
        if options.count:
            return delivery.count(call.count())
        answer = call.answer()
        if options.unsorted:
            return delivery.stream(
                answer.batches() if isinstance(answer, Answer) else iter([answer])
            )
        if isinstance(answer, Answer):
            answer = ranked(answer.batches(), call.job)
            answer = replace(answer, intact=True) if isinstance(answer, Itemsets) else answer
        delivery.result(answer, lambda shown: with_chance(shown, call.job, "affinity"))


def _read(
    session: SparkSession,
    sources: list[str],
    options: Options,
    stack: ExitStack,
    budget: Budget,
) -> Baskets:
    """Spark reads folders and URLs of Parquet. All else takes basketry's own reader on the driver,
    which settles the header of each file and the type of each column."""
    if not any("://" in source or os.path.isdir(source) for source in sources):
        return read_within(sources[0] if len(sources) == 1 else sources, options, stack)
    files = session.read.format("binaryFile").option("recursiveFileLookup", True).load(sources)
    if not (urls := sorted(files.inputFiles())):
        raise BasketryError(f"There is no file in {sources[0]}.")
    is_named_as_text = all(source.rstrip("/").endswith((".csv", ".csv.gz")) for source in sources)
    if not is_named_as_text and all(PurePosixPath(url).suffix in ("", ".parquet") for url in urls):
        return read_frame(session.read.parquet(*sources, mergeSchema=True), options, budget)
    if not any("://" in source for source in sources):
        return read_within([url2pathname(urlsplit(url).path) for url in urls], options, stack)
    with writing_scratch():
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        paths: dict[str, Path] = {}
        for url, content in files.select("path", "content").toLocalIterator():
            paths[url] = folder / f"{len(paths)} {PurePosixPath(url).name}"
            paths[url].write_bytes(content)
    return read_within([paths[url] for url in sorted(paths)], options, stack)
