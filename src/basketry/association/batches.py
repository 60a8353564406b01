"""Work through many positions on threads, in steps so short that Ctrl-C is heard between them."""

from collections import deque
from collections.abc import Callable, Iterator

from basketry.engine.arrays import Ints, frozen
from basketry.engine.query import Run
from basketry.engine.threads import in_threads

# Each step gives the number of positions that it finished, and its output.
type Steps[Output] = Iterator[tuple[int, Output]]

STRIDE = 1 << 14
# What a step may write at first, and how many turns of an inner loop it may take.
ROOM, TURNS = 1 << 16, 1 << 22
_TASKS_PER_THREAD = 2
_WORK_PER_POSITION = 50


def in_steps[Output](
    work: Callable[[Ints], Steps[Output]], positions: Ints, run: Run, found: Callable[[], int] = int
) -> Iterator[Output]:
    """Each step's output, in no promised order. `found` tells the progress bar of the results."""
    positions, finished = frozen(positions), 0
    tasks = deque(work(positions[at : at + STRIDE]) for at in range(0, len(positions), STRIDE))
    while tasks:
        wave = [tasks.popleft() for _ in range(min(len(tasks), _TASKS_PER_THREAD * run.threads))]
        steps = in_threads(lambda task: next(task, None), wave, run.threads)
        for task, step in zip(wave, steps, strict=True):
            if step is not None:
                tasks.appendleft(task)
                finished += step[0]
                run.check(_WORK_PER_POSITION * step[0])
                yield step[1]
        if run.progress:
            run.progress(finished / len(positions), found())


def with_room[Output](
    step: Callable[[slice, int], tuple[int, Output]], n_positions: int
) -> Steps[Output]:
    """`step(left, room)` stops before the position whose output would not fit in `room`. One that
    finishes none is tried again with more."""
    finished, room = 0, ROOM
    while finished < n_positions:
        done, output = step(slice(finished, None), room)
        finished, room = finished + done, room if done else 4 * room
        yield done, output
