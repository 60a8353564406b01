"""One table of options serves the signatures, the docstrings and the command."""

import inspect
from fractions import Fraction

import pytest

import basketry as bk
from basketry.cli.commands import COMMANDS
from basketry.cli.parsing import parse_command
from basketry.options.keywords import KEYWORDS
from basketry.options.parsing import parse
from basketry.options.table import OPTIONS

VERBS = [name for name in bk.__all__ if name.islower()]


def test_every_option_belongs_to_a_verb_or_a_command():
    of_commands = {name for command in COMMANDS.values() for name in command.own_options}
    assert {name for own in KEYWORDS.values() for name in own} | of_commands == {*OPTIONS}


@pytest.mark.parametrize("name", VERBS)
def test_help_shows_every_argument(name):
    verb = getattr(bk, name)
    for parameter in inspect.signature(verb).parameters.values():
        assert parameter.kind != parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
        assert parameter.name in verb.__doc__


def test_a_signature_has_the_verbs_own_defaults():
    rules, report = (inspect.signature(verb).parameters for verb in (bk.rules, bk.report))
    assert (rules["min_confidence"].default, report["min_confidence"].default) == (0.5, 0.1)
    assert "basket" in rules and "losses" not in rules


def test_the_defaults_of_a_signature_can_be_given():
    baskets = bk.read([["a", "b"], ["a"]])
    for verb in bk.read, bk.closed, bk.share_frequent, bk.rules, bk.partners:
        parameters = inspect.signature(verb).parameters.values()
        defaults = {own.name: own.default for own in parameters if own.default is not own.empty}
        assert repr(verb(baskets, **defaults)) == repr(verb(baskets))


def test_python_and_the_command_give_the_same_options():
    line = "rules a.csv --basket 1 --item B --min-support 1% --exclude x --no-header --memory 1GB"
    sources, typed = parse_command(line.split())
    given = {"basket": "1", "item": "B", "min_support": 0.01, "exclude": "x"}
    given |= {"header": False, "memory": 10**9}
    assert sources == ["a.csv"] and typed.min_support == Fraction(1, 100)
    assert vars(typed) | {"given": None} == vars(parse("rules", given)) | {"given": None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_suport": 1}, "closed has no option `min_suport`. Did you mean `min_support`"),
        ({"min_count": 1, "min_support": 1}, "not both"),
        ({"by": "lift"}, "`by` must be 'count'"),
        ({"decimal": ""}, "`decimal` must be"),
        ({"basket": True}, "`basket` must be a name or a position"),
        ({"bins": 3}, "`bins` is for `layout=table`"),
        ({"products_key": "id"}, "`products_key` needs `products`"),
        ({"min_customers": 2, "top": 0}, "`top` must be a whole number"),
    ],
)
def test_options_are_refused_before_anything_is_read(options, message):
    with pytest.raises(bk.BasketryError, match=message):
        bk.closed("no such file.csv", **options)
