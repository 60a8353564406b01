"""Options and names as text, for Python, for the command and for a terminal."""

import os
import re
import shlex
import textwrap
from collections.abc import Mapping
from typing import Any, TextIO

# Control characters, line separators, and the marks that reorder text.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def wrapped(text: str, width: int) -> str:
    """Prose with its lines broken between words. Options and paths stay whole."""
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.split("\n")))


def fitted(text: str, stream: TextIO) -> str:
    """Prose wrapped for a terminal, and whole for a pipe or a log."""
    try:
        width = os.get_terminal_size(stream.fileno()).columns
    except OSError, ValueError:
        return text
    return wrapped(text, width) if width else text


def flag(option: str) -> str:
    """The command's name for a Python option."""
    return "--" + option.replace("_", "-")


def as_flags(options: Mapping[str, Any]) -> str:
    """Options as they are typed in a shell."""
    words = []
    for name, given in options.items():
        for one in given if isinstance(given, list | tuple) else [given]:
            if isinstance(one, bool):
                words += [flag(name if one else f"no_{name}")]
            elif str(one).startswith("-"):
                words += [f"{flag(name)}={one}"]
            elif one is not None:
                words += [flag(name), str(one)]
    return shlex.join(words)


def as_keywords(options: Mapping[str, Any]) -> str:
    """Options as they are typed in Python."""
    return ", ".join(f"{name}={given!r}" for name, given in options.items())


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
