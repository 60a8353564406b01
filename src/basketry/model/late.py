"""The one seam through which the nouns reach the layers above them.

`result.write()` and `baskets.plot()` read well as methods, but files and charts are built on the
nouns. Such a method names its function here, and it is imported when it is first called.
"""

from importlib import import_module
from typing import Any

from basketry.support.forks import fork_safe

_HOMES = {
    "baskets_view": "present.terminal",
    "result_view": "present.terminal",
    "plot": "present.charts",
    "summarise": "present.inspection",
    "save": "writing.saving",
    "measure_again": "mining.measuring",
    "recommend": "analysis.recommend",
}


def late(name: str) -> Any:
    function = getattr(import_module(f"basketry.{_HOMES[name]}"), name)
    # One basket's offers need no Polars thread, and `Rules.recommend` looks after the others.
    return function if name == "recommend" else fork_safe(function)
