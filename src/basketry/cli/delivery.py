"""Where a command's answer goes: to a terminal as a table, or to a file or a pipe."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain
from os import fspath
from typing import Any, TextIO

import polars as pl

from basketry.cli.commands import COMMANDS
from basketry.cli.parsing import reworded
from basketry.errors import BasketryError
from basketry.model.result import Result
from basketry.options.table import Options
from basketry.present.terminal import View, frame_view, head_view
from basketry.reading.phrases import counted
from basketry.support.spelling import as_flags, fitted, flag, printable
from basketry.writing import format_of, write_frames
from basketry.writing.files import check_target
from basketry.writing.saving import save

_TERMINAL_ROWS = 25
_MOST_TERMINAL_ROWS = 1000


@dataclass(frozen=True)
class Delivery:
    sources: list[str]
    options: Options

    @property
    def output(self) -> str:
        return fspath(self.options.output or "-")

    def check(self) -> None:
        """Refuse before the work what would fail after it."""
        options = self.options
        if options.count:
            for other in sorted(options.given.keys() & {"output", "format"}):
                raise BasketryError(f"`count` prints only a number, so leave out {flag(other)}.")
        check_target(self.output, ["/dev/stdin" if name == "-" else name for name in self.sources])
        if "format" in COMMANDS[options.verb].own_options:
            format = format_of(self.output, options.format)
            if self.output == "-" and format in ("parquet", "xlsx") and sys.stdout.isatty():
                raise BasketryError(f"A terminal cannot show {format}. Give `output`.")

    def say(self, *sentences: str) -> None:
        if sentences:
            print(self._prose(printable(" ".join(sentences)), sys.stderr), file=sys.stderr)

    def count(self, count: int) -> None:
        self.say(*self.options.notes)
        # Python will not print an integer of over 4,300 digits.
        print(f"{Decimal(count):f}")

    @property
    def rows_shown(self) -> int:
        """How many rows of a result go into a table. There is none where a format is written."""
        options = self.options
        if not sys.stdout.isatty() or options.output or options.format or options.unsorted:
            return 0
        return _MOST_TERMINAL_ROWS if "top" in options.given else _TERMINAL_ROWS

    def result(self, result: Result, shown: Result | None = None) -> None:
        """`shown` are its first rows, with columns that only a terminal's table has."""
        self.say(*result.origin.notes)
        for name in "passes", "optimisations":
            if (table := getattr(result, name, None)) is not None:
                print(frame_view(table, name.capitalize()).text(), file=sys.stderr)
        if self.rows_shown:
            head = result.head(self.rows_shown) if shown is None else shown
            _show(head_view(head, len(result)))
        else:
            save(result, self.output, format=self.options.format)
            self._say_written(len(result))

    def stream(self, batches: Iterator[Result]) -> None:
        first, rows = next(batches), 0
        self.say(*first.origin.notes)

        def counting(results: Iterable[Result]) -> Iterator[Result]:
            nonlocal rows
            for batch in results:
                rows += len(batch)
                yield batch

        save(counting(chain([first], batches)), self.output, format=self.options.format)
        self._say_written(rows)

    def frame(self, frame: pl.DataFrame) -> None:
        if self.rows_shown:
            _show(frame_view(frame, counted(len(frame), "row"), rows=_TERMINAL_ROWS))
        else:
            write_frames(frame, self.output, format=self.options.format)
            self._say_written(len(frame))

    def summary(self, summary: Any) -> None:
        print(summary.text(_width(), as_flags, lambda text: self._prose(text, sys.stdout)))

    def _prose(self, text: str, stream: TextIO) -> str:
        return fitted(reworded(text, self.options.verb), stream)

    def _say_written(self, rows: int) -> None:
        if self.output != "-":
            self.say(f"Wrote {counted(rows, 'row')} to {self.output}.")


def _show(view: View) -> None:
    advice = " Give -o FILE or a pipe for all of them." if view.footer else ""
    print(replace(view, footer=view.footer + advice).text(_width()))


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
