"""One algorithm on baskets that are in memory, on one thread and under a time cap."""

import time
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import basketry as bk
from basketry import classic
from basketry.engine import search
from basketry.engine.query import Run
from basketry.errors import OutOfTime
from basketry.mining.query import query_of
from basketry.options.parsing import parse
from bench.timing import Timing, best_of, counted, once

_REPEAT_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Miner:
    """`verb` is a command's name, and `options` are the algorithm's own."""

    name: str
    verb: str
    algorithm: str = "auto"
    options: dict[str, Any] = field(default_factory=dict)

    def mine(self, baskets: bk.Baskets, threshold: dict[str, Any], cap: float = 0) -> Any:
        """A `classic.Outcome`, which for the default engine has only `found`."""
        options = parse(self.verb, threshold | self.options | {"algorithm": self.algorithm})
        query = query_of(options, baskets.context)
        run = Run(threads=1, deadline=time.monotonic() + cap if cap else None)
        if self.algorithm == "auto":
            return classic.Outcome(search.mine(baskets.rows, query, run), None, None, ())
        return classic.mine(baskets.rows, query, run, options)

    def time(self, baskets: bk.Baskets, threshold: dict[str, Any], cap: float) -> Timing:
        """The best of a few runs. The result is the number of itemsets."""
        _compile(self)

        def attempt() -> Timing:
            try:
                timing = once(lambda: self.mine(baskets, threshold, cap).found)
            except OutOfTime:
                return Timing(cap, capped=True)
            except bk.BasketryError as error:
                return Timing(0, error=str(error))
            return counted(timing) if timing.seconds <= cap else Timing(cap, capped=True)

        return best_of(attempt, budget=_REPEAT_SECONDS)


@cache
def _compile(miner: Miner) -> None:
    """Mine enough data to reach every kernel, so that no timing includes compiling."""
    threshold = {"min_share": "0.5%"} if miner.verb == "share" else {"min_count": 3}
    miner.mine(bk.generate("T4.I3.D1k.N25.L30.S3"), threshold)
