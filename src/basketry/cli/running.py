"""What each command does. Results go to standard output, and all else to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from basketry.cli.delivery import Delivery
from basketry.engine.native.cache import writable_folder
from basketry.errors import BasketryError
from basketry.mining.from_itemsets import derived_rules
from basketry.mining.itemsets import count_itemsets, mine_itemsets, stream_itemsets
from basketry.mining.job import Job, open_job
from basketry.mining.measuring import with_chance
from basketry.mining.rules import count_rules, mine_rules, stream_rules
from basketry.model.rules import Rules
from basketry.options.keywords import KEYWORDS
from basketry.options.parsing import reading_given
from basketry.options.table import Options
from basketry.present.terminal import describe
from basketry.support.progress import compile_notice
from basketry.writing.files import check_target
from basketry.writing.loading import load

# The function behind each command. A command imports only its own, which keeps its start short.
_FUNCTIONS = {
    "partners": "analysis.partners.partner_table",
    "substitutes": "analysis.substitutes.substitute_table",
    "compare": "analysis.compare.comparison_table",
    "recommender": "analysis.recommender.recommender_rules",
    "recommend": "analysis.recommend.recommend",
    "offers": "analysis.recommend.offer_table",
    "evaluate": "analysis.evaluate.evaluation_table",
    "inspect": "present.inspection.summarise",
    "report": "present.report.writing.report_on",
    "generate": "synthetic.generate",
    "spark": "spark.command.run_on_spark",
    "compile": "cli.compiling.compile_everything",
}


def run(sources: list[str], options: Options) -> None:
    if options.progress is None and "progress" in KEYWORDS[options.verb] and sys.stderr.isatty():
        options = replace(options, progress=True)
    delivery = Delivery(sources, options)
    delivery.check()
    with compile_notice(writable_folder):
        _RUNNERS.get(options.verb, _mine)(sources, options, delivery)


def _function(command: str) -> Callable[..., Any]:
    module, _, name = _FUNCTIONS[command].rpartition(".")
    return getattr(import_module(f"basketry.{module}"), name)


@contextmanager
def _job(sources: list[str], options: Options, delivery: Delivery) -> Iterator[Job]:
    """Read the sources, and say what was read."""
    source = sources[0] if len(sources) == 1 else sources
    with open_job(source, options, on_disk="memory" in KEYWORDS[options.verb]) as job:
        # A glob may have matched the output.
        check_target(delivery.output, job.baskets.paths)
        if options.verb != "inspect":
            delivery.say(describe(job.baskets))
        yield job


def _mine(sources: list[str], options: Options, delivery: Delivery) -> None:
    if options.spark:
        return _function("spark")(sources, options, delivery)
    is_rules = options.verb == "rules"
    if len(sources) == 1 and (derived := derived_rules(sources[0], options)) is not None:
        return delivery.count(len(derived)) if options.count else delivery.result(derived)
    # A progress bar lasts as long as its job, so answers are printed after that.
    with _job(sources, options, delivery) as job:
        if options.count:
            deliver = partial(delivery.count, count_rules(job) if is_rules else count_itemsets(job))
        elif options.unsorted:
            return delivery.stream(stream_rules(job) if is_rules else stream_itemsets(job))
        elif is_rules:
            rules = mine_rules(job)
            head = rules.head(delivery.rows_shown)
            shown = with_chance(head, job, "affinity") if delivery.rows_shown else None
            deliver = partial(delivery.result, rules, shown)
        else:
            deliver = partial(delivery.result, mine_itemsets(job))
    deliver()


def _table(sources: list[str], options: Options, delivery: Delivery) -> None:
    with _job(sources, options, delivery) as job:
        table = _function(options.verb)(job)
    delivery.frame(table)


def _recommender(sources: list[str], options: Options, delivery: Delivery) -> None:
    with _job(sources, options, delivery) as job:
        rules = _function("recommender")(job)
    delivery.result(rules)


def _recommend(sources: list[str], options: Options, delivery: Delivery) -> None:
    path, *files = sources
    if bool(files) == bool(options.holding):
        raise BasketryError("After the rules, give either files of baskets or `holding`.")
    if options.holding and (unused := sorted(reading_given(options))):
        raise BasketryError(f"`{unused[0]}` is for files of baskets, and not for `holding`.")
    rules = _saved_rules(path)
    if options.holding:
        catalog = rules.origin.context.catalog
        unknown = (name for name in options.holding if catalog.find(name) is None)
        delivery.say(*(f"No rule names {name!r}." for name in unknown))
        return delivery.frame(_function("recommend")(rules, options.holding, options))
    with _job(files, options, delivery) as job:
        table = _function("offers")(rules, job)
    delivery.frame(table)


def _evaluate(sources: list[str], options: Options, delivery: Delivery) -> None:
    path, *files = sources
    if not files:
        raise BasketryError("After the rules, give the files of later baskets.")
    rules = _saved_rules(path)
    with _job(files, options, delivery) as job:
        table = _function("evaluate")(rules, job)
    delivery.frame(table)


def _report(sources: list[str], options: Options, delivery: Delivery) -> None:
    with _job(sources, options, delivery) as job:
        report = _function("report")(job, delivery.output)
    delivery.say(repr(report))


def _inspect(sources: list[str], options: Options, delivery: Delivery) -> None:
    with _job(sources, options, delivery) as job:
        summary = _function("inspect")(job.baskets, options)
    delivery.summary(summary)


def _generate(sources: list[str], options: Options, delivery: Delivery) -> None:
    if len(sources) > 1:
        raise BasketryError("generate takes one name. Give the file to write as `output`.")
    delivery.say(str(_function("generate")(sources[0], output=delivery.output, seed=options.seed)))


def _compile(sources: list[str], options: Options, delivery: Delivery) -> None:
    delivery.say(_function("compile")())


def _saved_rules(path: str) -> Rules:
    rules = load(path)
    if not isinstance(rules, Rules):
        raise BasketryError(f"{path} holds no rules. Write some with basketry rules -o FILE.")
    return rules


_RUNNERS = {
    "partners": _table,
    "substitutes": _table,
    "compare": _table,
    "recommender": _recommender,
    "recommend": _recommend,
    "evaluate": _evaluate,
    "report": _report,
    "inspect": _inspect,
    "generate": _generate,
    "compile": _compile,
}
