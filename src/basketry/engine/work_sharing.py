"""Runs walkers on threads. One that is idle gets a share of the highest node of one that is not."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from typing import Any

from basketry.engine.query import Query, Run
from basketry.engine.root import Root
from basketry.engine.walk_driver import Floor, Offer, Walker

_MOST_WAITING_BATCHES = 16
_WAKE_SECONDS = 0.05


class Crew:
    """The calling thread walks too, and it alone hands out results and hears Ctrl-C."""

    def __init__(self, root: Root, query: Query, run: Run, floor: Callable[[], Floor]) -> None:
        self._root, self._query, self._run, self._floor = root, query, run, floor
        self._changed = threading.Condition()
        self._harvest: deque[Any] = deque()
        self._offers: list[Offer] = []
        self._n_idle = self._n_busy = 0
        self._is_over = False
        self._failure: BaseException | None = None
        self.fraction_done = 0.0

    def harvest(self, *, storing: bool) -> Generator[Any, None, None]:
        """Batches of results, or numbers of them; and None now and then while nothing comes."""
        walker = Walker(self._root, self._query, storing=storing)
        helpers: list[threading.Thread] = []
        walker.start()
        self._n_busy = 1
        try:
            while self._n_busy:
                self._turn(walker, storing)
                if self._failure is not None:
                    raise self._failure
                # A search that ends within its first step is not worth a thread.
                while walker.is_busy and len(helpers) + 1 < self._run.threads:
                    with self._changed:
                        self._n_idle += 1
                    helpers.append(
                        threading.Thread(target=self._help, args=(storing,), daemon=True)
                    )
                    self._share(walker)
                    helpers[-1].start()
                if walker.is_busy and self._run.progress:
                    self.fraction_done = max(self.fraction_done, walker.fraction_done)
                yield from self._collected() or [None]
            yield from self._collected()
        finally:
            with self._changed:
                self._is_over = True
                self._changed.notify_all()
            for helper in helpers:
                helper.join()

    def _help(self, storing: bool) -> None:
        try:
            walker = Walker(self._root, self._query, storing=storing)
            while self._n_busy and not self._is_over:
                self._turn(walker, storing)
                with self._changed:
                    while len(self._harvest) > _MOST_WAITING_BATCHES and not self._is_over:
                        self._changed.wait()
        except BaseException as failure:
            self._failure = failure

    def _turn(self, walker: Walker, storing: bool) -> None:
        if not walker.is_busy:
            with self._changed:
                if not self._offers and self._n_busy:
                    self._changed.wait(_WAKE_SECONDS)
                if not self._offers:
                    return
                walker.accept(self._offers.pop())
        self._run.check(walker.step(self._floor()))
        taken = walker.take_found() if storing else walker.take_count()
        with self._changed:
            if taken:
                self._harvest.append(taken)
            if not walker.is_busy:
                self._n_busy -= 1
                self._n_idle += 1
            self._changed.notify_all()
        if walker.is_busy:
            self._share(walker)

    def _share(self, walker: Walker) -> None:
        with self._changed:
            if self._n_idle and (offer := walker.offer()):
                self._offers += [offer] * self._n_idle
                self._n_busy += self._n_idle
                self._n_idle = 0
                self._changed.notify_all()

    def _collected(self) -> list[Any]:
        with self._changed:
            collected = list(self._harvest)
            self._harvest.clear()
            self._changed.notify_all()
        return collected
