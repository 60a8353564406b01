"""The command's `--spark`."""

from contextlib import ExitStack
from typing import Any

from basketry.mining.job import open_job
from basketry.options.table import Options
from basketry.present.terminal import describe
from basketry.spark.calls import Call
from basketry.spark.cluster_reading import read_frame, upload
from basketry.spark.session import is_for_spark, read_with_spark, session_on
from basketry.writing.files import check_target


def run_on_spark(sources: list[str], options: Options, delivery: Any) -> None:
    """Spark reads folders and URLs itself. Local files pass through the driver in pieces."""
    call = Call.of(options)
    with session_on(str(options.spark)) as session, ExitStack() as stack:
        if any(map(is_for_spark, sources)):
            frame = read_with_spark(session, sources, options)
            baskets = read_frame(frame, options, call.budget, stack)
        else:
            source = sources[0] if len(sources) == 1 else sources
            with open_job(source, options, on_disk=True) as job:
                check_target(delivery.output, job.baskets.paths)
                baskets = upload(job.baskets, session, call.budget, stack)
        delivery.say(describe(baskets))
        if options.count:
            delivery.count(call.count(baskets))
        elif options.unsorted:
            delivery.stream(call.answer(baskets).batches())
        else:
            delivery.result(call.answer(baskets).whole())
