"""One budget for many searches. It counts work, so a busy machine makes the same page."""

from collections.abc import Callable
from dataclasses import replace

from basketry.engine.query import WORK_PER_SECOND, Allowance
from basketry.errors import OutOfTime, TooManyResults
from basketry.present.report.slices import Search

# More lines than this get a budget in proportion, since merely passing over them is no runaway.
_USUAL_LINES = 1_000_000


class Budget:
    def __init__(self, job: Search) -> None:
        scale = max(1, int(job.baskets.rows.item_counts.sum()) / _USUAL_LINES)
        self._left = int(job.options.seconds * WORK_PER_SECOND * scale)

    def attempt[Answer](self, search: Callable[[Search], Answer], job: Search) -> Answer | None:
        """Give a search half of the work that is left. The answer is None if it needs more."""
        granted = self._left // 2
        allowance = Allowance(granted)
        try:
            answer = search(replace(job, run=replace(job.run, allowance=allowance)))
        except OutOfTime, TooManyResults:
            self._left -= granted
            return None
        self._left -= granted - allowance.left
        return answer
