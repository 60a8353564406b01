"""One time budget for many searches."""

import time
from collections.abc import Callable
from typing import TypeVar

from numba.core import event

from basketry.errors import OutOfTime, TooManyResults

Progress = Callable[[float, int], None]
Answer = TypeVar("Answer")


class Budget(event.Listener):
    """Its clock stops while Numba compiles or loads, so a first run makes the same page."""

    def __init__(self, seconds: float, progress: Progress | None = None) -> None:
        self._end, self._progress = time.monotonic() + seconds, progress
        self._depth, self._paused_at = 0, 0.0

    def attempt(self, search: Callable[[Progress], Answer]) -> Answer | None:
        """Give a search half of the time left. It stops at its first `progress` after that."""
        reserve = self._left() / 2

        def progress(done: float, results: int) -> None:
            if self._left() < reserve and not self._depth:
                raise OutOfTime("The report's time is up.")
            if self._progress:
                self._progress(done, results)

        try:
            with event.install_listener("numba:compiler_lock", self):
                return search(progress) if reserve > 0 else None
        except (OutOfTime, TooManyResults):
            return None

    def on_start(self, event: object) -> None:
        if not self._depth:
            self._paused_at = time.monotonic()
        self._depth += 1

    def on_end(self, event: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._end += time.monotonic() - self._paused_at

    def _left(self) -> float:
        return self._end - time.monotonic()
