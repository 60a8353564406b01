"""Plain threads for kernels that release the interpreter lock."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import Empty, SimpleQueue

# To start a thread takes as long as a small search, so one that is done waits for more.
_IDLE_SECONDS = 2
_idle: list[SimpleQueue[Callable[[], None]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def in_background[Outcome](function: Callable[[], Outcome]) -> Future[Outcome]:
    """Call a function at once on another thread, which the end of the process does not wait for."""
    outcome: Future[Outcome] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function())
            except BaseException as failure:
                outcome.set_exception(failure)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put(work)
    return outcome


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
            _idle.append(inbox)
        except Empty:
            # If it is no longer there, work is on its way.
            with suppress(ValueError):
                return _idle.remove(inbox)


def in_threads[Task, Outcome](
    function: Callable[[Task], Outcome], tasks: Iterable[Task], threads: int
) -> list[Outcome]:
    """The function's outcome for each task, in order. An error or Ctrl-C cancels what is left."""
    tasks = list(tasks)
    if threads == 1 or len(tasks) <= 1:
        return [function(task) for task in tasks]
    waiting = deque(range(len(tasks)))
    outcomes: dict[int, Outcome] = {}
    failures: dict[int, Exception] = {}

    def work() -> None:
        try:
            while (at := _next_of(waiting)) is not None:
                outcomes[at] = function(tasks[at])
        except Exception as failure:
            failures[at or 0] = failure
        finally:
            waiting.clear()

    # The caller works too. If it slept, two other threads would often start on its one core.
    helpers = [in_background(work) for _ in range(min(threads, len(tasks)) - 1)]
    try:
        work()
    finally:
        for helper in helpers:
            # One that has not begun by now would find nothing to do.
            if not helper.cancel():
                helper.result()
    if failures:
        raise failures[min(failures)]
    return [outcomes[at] for at in range(len(tasks))]


def _next_of(waiting: deque[int]) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def ahead[Task, Outcome](
    function: Callable[[Task], Outcome], tasks: Iterable[Task], threads: int = 2
) -> Iterator[Outcome]:
    """Each task's outcome in order, worked out on threads while the caller goes on."""
    if threads == 1:
        yield from map(function, tasks)
        return
    waiting: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for task in tasks:
            waiting.append(pool.submit(function, task))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def interruptibly[Outcome](function: Callable[[], Outcome]) -> Outcome:
    """Call a long kernel that cannot pause, on a thread that Ctrl-C simply leaves behind."""
    outcome = in_background(function)
    # On Windows a wait without a timeout hears no signal.
    while not outcome.done():
        wait([outcome], 0.1)
    return outcome.result()
