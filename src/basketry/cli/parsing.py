"""From a command line to its sources and its checked options."""

import argparse
import re
from typing import Any, NoReturn

from basketry.cli.commands import COMMANDS, Command
from basketry.errors import BasketryError
from basketry.options.keywords import options_of
from basketry.options.parsing import nearest, parse
from basketry.options.signatures import described
from basketry.options.table import GROUPS, OPTIONS, Option, Options
from basketry.support.spelling import flag
from basketry.support.version import __version__

_NAMED_OPTION = re.compile(r"`(\w+)(?:=([^`]+))?`")
# What the advice to try `closed` comes to in the commands that have no such option.
_CLOSED_ADVICE = {
    "share": "--closed, ",
    "frequent": "basketry closed, ",
    "rules": "--basis closed, ",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=formatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise BasketryError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def parse_command(arguments: list[str]) -> tuple[list[str], Options]:
    """Help and the version end in `SystemExit`."""
    name = arguments[0] if arguments else "--help"
    if name not in COMMANDS:
        _overview().parse_known_args([name])
        hint = nearest(name, list(COMMANDS)) or f" The commands are {', '.join(COMMANDS)}."
        raise BasketryError(f"There is no command {name!r}.{hint}")
    command = COMMANDS[name]
    typed, unknown = _parser(name, command).parse_known_intermixed_args(arguments[1:])
    if unknown:
        flags = [*map(flag, options_of(name, command.own_options))]
        hint = nearest(unknown[0].partition("=")[0], flags)
        raise BasketryError(f"{name} has no option {unknown[0]}.{hint}")
    given = vars(typed)
    if not (sources := given.pop("sources", [])) and command.needs:
        raise BasketryError(f"{name} needs {command.needs}. For example: {command.example}")
    return sources, parse(name, given, command.own_options)


def reworded(message: str, command: str) -> str:
    """A message with its `options` as the command spells them."""

    def spelled(found: re.Match[str]) -> str:
        name, given = found.groups()
        if name not in OPTIONS:
            return found[0]
        if given in ("True", "False"):
            return flag(name if given == "True" else f"no_{name}")
        return f"{flag(name)} {given}" if given else flag(name)

    message = message.replace("Try `closed`, ", "Try " + _CLOSED_ADVICE.get(command, ""))
    return _NAMED_OPTION.sub(spelled, message)


def _overview() -> _Parser:
    commands = "\n".join(f"  {name:<13}{command.purpose}" for name, command in COMMANDS.items())
    parser = _Parser(
        prog="basketry",
        usage="basketry COMMAND FILE [options]",
        description=f"Fast, exact market-basket analysis.\n\ncommands:\n{commands}",
        epilog=f"example:\n  {COMMANDS['closed'].example}\n\n"
        "basketry COMMAND --help gives a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"basketry {__version__}")
    return parser


def _parser(name: str, command: Command) -> _Parser:
    parser = _Parser(
        prog=f"basketry {name}",
        usage=f"basketry {name} {command.usage} [options]",
        description=f"{command.purpose}\n\nexample:\n  {command.example}",
    )
    if command.needs:
        parser.add_argument("sources", nargs="*", metavar=command.usage, help=command.needs)
    options = options_of(name, command.own_options)
    for title, members in GROUPS.items():
        group = parser.add_argument_group(title)
        for key in filter(options.__contains__, members):
            flags = ["-o", flag(key)] if key == "output" else [flag(key)]
            text = reworded(described(options[key], "may be repeated"), name).replace("%", "%%")
            group.add_argument(*flags, help=text, default=None, **_settings(options[key]))
    return parser


def _settings(option: Option) -> dict[str, Any]:
    if option.takes is None:
        is_off = option.default is False
        return {"action": "store_true" if is_off else argparse.BooleanOptionalAction}
    convert = _number_if_whole if option.takes == "N" else str
    action = "append" if option.repeats else _Once
    return {"metavar": option.takes, "type": convert, "action": action}


class _Once(argparse.Action):
    """Keeping only the last of two `--where` would drop a condition without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, values):
            raise BasketryError(f"Give {flag} only once.")
        setattr(namespace, self.dest, values)


def _number_if_whole(text: str) -> int | str:
    """Any other text goes on to the verb, whose checks and messages then serve both interfaces."""
    return int(text) if text.isascii() and text.isdigit() else text
