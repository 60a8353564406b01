"""Fast, exact market-basket analysis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# It must hear of a fork, whenever the rest is first used.
from basketry.support import forks as forks
from basketry.support.version import __version__ as __version__

if TYPE_CHECKING:
    from basketry.errors import BasketryError as BasketryError
    from basketry.errors import TooManyResults as TooManyResults
    from basketry.model.baskets import Baskets as Baskets
    from basketry.model.itemsets import Itemsets as Itemsets
    from basketry.model.rules import Rules as Rules
    from basketry.synthetic import generate as generate
    from basketry.verbs.analysis import *  # noqa: F403
    from basketry.verbs.mining import *  # noqa: F403
    from basketry.verbs.report import report as report
    from basketry.writing.loading import load as load

# Names load on first use, so that `basketry --help` imports neither Numba nor Polars.
_NAMES = {
    "errors": "BasketryError TooManyResults",
    "model.baskets": "Baskets",
    "model.itemsets": "Itemsets",
    "model.rules": "Rules",
    "synthetic": "generate",
    "verbs.analysis": "partners substitutes compare recommender evaluate",
    "verbs.mining": "read closed frequent maximal generators share_frequent rules count",
    "verbs.report": "report",
    "writing.loading": "load",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "spark":
        return import_module("basketry.spark")
    if name not in _HOMES:
        raise AttributeError(f"module 'basketry' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"basketry.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
