"""Write reference.md from the table of options and the docstrings: `make reference`."""

import inspect
import re
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

import basketry as bk
from basketry.cli.commands import COMMANDS
from basketry.options.keywords import KEYWORDS, options_of
from basketry.options.signatures import described
from basketry.options.table import GROUPS, OPTIONS
from basketry.support.spelling import flag

PAGE = Path(__file__).with_name("reference.md")
_PYTHON_NAMES = {
    "share": "share_frequent",
    "inspect": "Baskets.summary",
    "recommend": "Rules.recommend",
    "compile": None,
}
# Other layers call these, and users need not.
_INTERNAL = ("has", "ranked", "require_complete", "sort_keys", "with_origin")
_INTRODUCTION = """\
# Reference

This page lists every verb, method and option. [The Python API](api.md) and
[the command](command.md) explain how they are used. `help(bk.rules)` and `basketry rules --help`
show the same for one verb.

<!-- Made from the code by `make reference`. -->"""


def page() -> str:
    return "\n\n".join([_INTRODUCTION, *_verbs(), *_nouns(), *_options()]) + "\n"


def _verbs() -> Iterator[str]:
    yield "## Verbs"
    for verb in "read", *COMMANDS, "count", "load":
        command, name = COMMANDS.get(verb), _PYTHON_NAMES.get(verb, verb)
        yield f"### {verb}"
        if name:
            function = attrgetter(name)(bk)
            yield f"`bk.{name}{_arguments(function)}`"
            yield from _prose(function)
        else:
            yield command.purpose
        if command:
            yield f"```text\n{command.example}\n```"
        if verb in KEYWORDS:
            yield from _options_taken(verb, command.own_options if command else ())


def _options_taken(verb: str, of_command: tuple[str, ...]) -> Iterator[str]:
    options = options_of(verb, of_command)
    reads = verb != "read" and options.keys() >= KEYWORDS["read"].keys()
    own = [name for name in options_of(verb) if not (reads and name in KEYWORDS["read"])]
    if verb == "count":
        return
    if own or reads:
        listed = [*["those of [read](#read)"] * reads, *(f"`{name}`" for name in own)]
        # The method belongs to baskets that are already read.
        whose = "Options of the command" if verb == "inspect" else "Options"
        yield f"{whose}: {', '.join(listed)}."
    if of_command:
        yield f"The command also has {', '.join(f'`{flag(name)}`' for name in of_command)}."
    differing = [
        f"- `{name}`: {described(option, 'one or several')}."
        for name, option in options.items()
        if (option.help, option.default) != (OPTIONS[name].help, OPTIONS[name].default)
    ]
    if differing:
        yield "\n".join(differing)


def _nouns() -> Iterator[str]:
    yield "## Methods"
    for noun in bk.Baskets, bk.Itemsets, bk.Rules:
        rows = [
            f"| `{name}{_arguments(member)}` | {next(_prose(member))} |"
            for name, member in inspect.getmembers(noun, inspect.isfunction)
            if not name.startswith(("_", *_INTERNAL))
            and "self" in inspect.signature(member).parameters
        ]
        yield f"### {noun.__name__}"
        yield "\n".join(["| Method | Gives |", "|---|---|", *rows])


def _options() -> Iterator[str]:
    yield "## Options"
    yield "In the command, `min_count=5` is `--min-count 5`, and `header=False` is `--no-header`."
    for title, group in GROUPS.items():
        rows = [f"| `{name}` | {described(own, 'one or several')} |" for name, own in group.items()]
        yield f"### {title}"
        yield "\n".join(["| Option | Meaning |", "|---|---|", *rows])


def _arguments(function: object) -> str:
    """The arguments that are no options."""
    parameters = inspect.signature(function).parameters.values()
    own = [one for one in parameters if one.kind != one.KEYWORD_ONLY and one.name != "self"]
    names = ["*" * (one.kind == one.VAR_POSITIONAL) + one.name for one in own]
    return f"({', '.join(names + ['...'] * any(p.kind == p.KEYWORD_ONLY for p in parameters))})"


def _prose(function: object) -> Iterator[str]:
    """A docstring's paragraphs, up to its lists of arguments and options."""
    for paragraph in inspect.getdoc(function).split("\n\n"):
        if re.match(r".*:\n    ", paragraph):
            return
        yield " ".join(paragraph.split())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
