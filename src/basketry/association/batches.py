"""Run a kernel over many positions, on threads and in bounded steps."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeVar

from basketry.engine.arrays import Ints, frozen
from basketry.engine.query import Run
from basketry.engine.threads import in_threads

Output = TypeVar("Output")

STRIDE = 1 << 14
ROOM = 1 << 16
_TASKS_PER_THREAD = 4
_WORK_PER_POSITION = 50


def in_batches(
    step: Callable[[Ints, int], tuple[int, Output]],
    positions: Ints,
    run: Run,
    *,
    stride: int | None = None,
) -> Iterator[tuple[float, Output]]:
    """Yield the part of the work that is done, and each step's output, in no promised order.

    `step(positions, room)` stops before the position whose output would not fit in `room`, and
    says how many it finished. One that finishes none is tried again with more room.
    """
    positions, finished, stride = frozen(positions), 0, stride or STRIDE
    tasks = deque((positions[at : at + stride], ROOM) for at in range(0, len(positions), stride))
    while tasks:
        wave = [tasks.popleft() for _ in range(min(len(tasks), _TASKS_PER_THREAD * run.threads))]
        outputs = in_threads(lambda task: step(*task), wave, run.threads)
        for (own, room), (done, output) in zip(wave, outputs, strict=True):
            if done < len(own):
                tasks.append((own[done:], room if done else 4 * room))
            finished += done
            run.check(_WORK_PER_POSITION * done)
            yield finished / len(positions), output
