"""Runs a walk on threads. One that is idle gets a share of the highest node of one that is not."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from functools import partial

from basketry.engine.limits import Amount
from basketry.engine.query import Query, Run
from basketry.engine.root import Root
from basketry.engine.threads import in_background, interruptibly
from basketry.engine.walk_driver import Floor, Harvest, Offer, WalkDriver

_MOST_WAITING_BATCHES = 16
_WAKE_SECONDS = 0.05
# The first step goes through all the rows, and cannot pause.
_MOST_ROWS_UNINTERRUPTED = 200_000


class SharedWalk:
    """The calling thread walks too, and it alone hands out results and hears Ctrl-C."""

    def __init__(self, root: Root, query: Query, run: Run, floor: Callable[[], Floor]) -> None:
        self._root, self._query, self._run, self._floor = root, query, run, floor
        self._changed = threading.Condition()
        self._harvest: deque[Harvest] = deque()
        self._offers: list[Offer] = []
        self._n_idle = self._n_busy = 0
        self._is_over = False
        self._failure: BaseException | None = None
        self.fraction_done = 0.0

    def harvest(self, *, storing: bool) -> Generator[Harvest]:
        """What the threads come upon, every millisecond or so, even if that is nothing."""
        driver = WalkDriver(self._root, self._query, storing=storing)
        helpers: list[Future[None]] = []
        driver.start()
        self._n_busy = 1
        try:
            if self._root.node.n_rows > _MOST_ROWS_UNINTERRUPTED:
                interruptibly(lambda: self._turn(driver))
            while self._n_busy:
                self._turn(driver)
                if self._failure is not None:
                    raise self._failure
                # A search that ends within its first step is not worth a thread.
                while driver.is_busy and len(helpers) + 1 < self._run.threads:
                    with self._changed:
                        self._n_idle += 1
                    self._share(driver)
                    helpers.append(in_background(partial(self._help, storing)))
                if driver.is_busy and self._run.progress:
                    self.fraction_done = max(self.fraction_done, driver.fraction_done)
                yield from self._collected() or [Harvest(Amount(), None)]
            yield from self._collected()
        finally:
            with self._changed:
                self._is_over = True
                self._changed.notify_all()
            for helper in helpers:
                helper.result()

    def _help(self, storing: bool) -> None:
        try:
            driver = WalkDriver(self._root, self._query, storing=storing)
            while self._n_busy and not self._is_over:
                self._turn(driver)
                with self._changed:
                    while len(self._harvest) > _MOST_WAITING_BATCHES and not self._is_over:
                        self._changed.wait()
        except BaseException as failure:
            self._failure = failure

    def _turn(self, driver: WalkDriver) -> None:
        if not driver.is_busy:
            with self._changed:
                if not self._offers and self._n_busy:
                    self._changed.wait(_WAKE_SECONDS)
                if not self._offers:
                    return
                driver.accept(self._offers.pop())
        self._run.check(driver.step(self._floor()))
        taken = driver.take()
        with self._changed:
            if taken.amount.n_results or taken.found:
                self._harvest.append(taken)
            if not driver.is_busy:
                self._n_busy -= 1
                self._n_idle += 1
            self._changed.notify_all()
        if driver.is_busy:
            self._share(driver)

    def _share(self, driver: WalkDriver) -> None:
        with self._changed:
            if self._n_idle and (offer := driver.offer()):
                self._offers += [offer] * self._n_idle
                self._n_busy += self._n_idle
                self._n_idle = 0
                self._changed.notify_all()

    def _collected(self) -> list[Harvest]:
        with self._changed:
            collected = list(self._harvest)
            self._harvest.clear()
            self._changed.notify_all()
        return collected
