"""Parquet, a batch at a time."""

import errno
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from queue import Full, Queue
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from basketry.model.table import Table, to_frame


def write_parquet(
    tables: Iterator[Table], file: BinaryIO, metadata: Callable[[], dict[str, str]]
) -> None:
    frames = map(to_frame, tables)
    start = list(islice(frames, 2))
    try:
        if len(start) == 1:
            start[0].write_parquet(file, metadata=metadata())
        else:
            _sink(chain(start, frames), start[0].schema, file, metadata)
    except pl.exceptions.ComputeError as error:
        # This is how Polars reports a full disk or a closed pipe under Parquet.
        code = re.search(r"\[Errno (\d+)\]|os error (\d+)", str(error))
        raise OSError(int(code[1] or code[2]) if code else errno.EIO, str(error)) from error


def _sink(
    frames: Iterator[pl.DataFrame],
    schema: pl.Schema,
    file: BinaryIO,
    metadata: Callable[[], dict[str, str]],
) -> None:
    """Polars writes on another thread, so that Ctrl-C and a search's errors stay on this one."""
    waiting: Queue[pl.DataFrame | None] = Queue(maxsize=1)

    def arrivals(*pushed_down: object) -> Iterator[pl.DataFrame]:
        while (frame := waiting.get()) is not None:
            yield frame

    source = register_io_source(arrivals, schema=schema)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(source.sink_parquet, file, metadata=lambda _: metadata())

        def hand_over(frame: pl.DataFrame | None) -> bool:
            while not writing.done():
                with suppress(Full):
                    waiting.put(frame, timeout=0.05)
                    return True
            return False

        try:
            all(map(hand_over, frames))
        finally:
            if not hand_over(None):
                # Polars may have stopped with its reader still waiting for a frame.
                with suppress(Full):
                    waiting.put_nowait(None)
        writing.result()
