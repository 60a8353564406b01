"""A verb's keywords in its signature and its docstring, where `help` and notebooks look."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from basketry.options.choices import ITEMSET_VERBS
from basketry.options.keywords import KEYWORDS, options_of
from basketry.options.table import GROUPS, Option
from basketry.support.forks import fork_safe


def _is_read(source: object = None, *others: object) -> bool:
    return getattr(type(source), "is_read", False)


def _is_one_basket(rules: object, basket: object = None) -> bool:
    return isinstance(basket, list | tuple | set) and all(isinstance(i, str | int) for i in basket)


# The calls that work on arrays alone.
_WITHOUT_POLARS: dict[str, Callable[..., bool]] = {"recommend": _is_one_basket}
_WITHOUT_POLARS |= dict.fromkeys((*ITEMSET_VERBS, "rules", "count", "read"), _is_read)


def takes_options_of[Function: Callable[..., Any]](verb: str) -> Callable[[Function], Function]:
    """Spell out the `**keywords` of a function, which are those of a command's name, and let
    it work in a forked process."""

    def document(function: Function) -> Function:
        options, signature = options_of(verb), inspect.signature(function)
        own = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        keywords = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None if option.repeats else option.default,
                annotation=KEYWORDS[verb][name],
            )
            for name, option in options.items()
        ]
        function.__dict__["__signature__"] = signature.replace(parameters=[*own, *keywords])
        function.__doc__ = "\n\n".join([inspect.getdoc(function) or "", *_sections(options)])
        return fork_safe(function, _WITHOUT_POLARS.get(verb))

    return document


def described(option: Option, repeats: str) -> str:
    """An option's help with its default. `repeats` says how several values are given."""
    if option.repeats:
        return f"{option.help}; {repeats}"
    if option.default is None or option.default is False:
        return option.help
    shown = f"{option.default:,}" if type(option.default) is int else option.default
    return f"{option.help} (default: {shown})"


def _sections(options: dict[str, Option]) -> list[str]:
    sections = []
    for title, group in GROUPS.items():
        lines = [f"{n}: {described(options[n], 'or a list')}" for n in group if n in options]
        if lines:
            sections.append(f"{title}:\n" + textwrap.indent("\n".join(lines), "    "))
    return sections
