"""Plain threads for kernels that release the interpreter lock."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def in_threads(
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

    # The caller works too. If it slept, two new threads would often start on its one core.
    n_helpers = min(threads, len(tasks)) - 1
    with ThreadPoolExecutor(n_helpers) as pool:
        helpers = [pool.submit(work) for _ in range(n_helpers)]
        work()
        for helper in helpers:
            helper.result()
    if failures:
        raise failures[min(failures)]
    return [outcomes[at] for at in range(len(tasks))]


def _next_of(waiting: deque[int]) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def ahead(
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


def interruptibly(function: Callable[[], Outcome]) -> Outcome:
    """Call a long kernel that cannot pause, on a thread that Ctrl-C simply leaves behind."""
    outcome: Future[Outcome] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as failure:
            outcome.set_exception(failure)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    # On Windows a wait without a timeout hears no signal.
    while thread.is_alive():
        thread.join(0.1)
    return outcome.result()
