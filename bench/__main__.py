"""Run workloads beside the peers, and print the ratios as Markdown."""

import argparse
import compileall
import sys
import time
import traceback

from bench import (
    BenchError,
    Settings,
    classic,
    command,
    jobs,
    library,
    machine,
    memory,
    noise,
    offers,
    questions,
    reading,
    recommending,
    reporting,
    scale,
    search,
    verbs,
)
from bench.child import ROOT
from bench.tables import print_targets

MEASURES = {
    measure.__name__: measure
    for measure in (
        jobs.jobs,
        jobs.forms,
        search.search,
        search.unseen,
        search.sparse,
        search.threads,
        library.library,
        command.command,
        command.small,
        command.first,
        verbs.hard,
        memory.memory,
        verbs.top,
        verbs.verbs,
        classic.classic,
        recommending.recommending,
        noise.noise,
        noise.findings,
        offers.offers,
        questions.questions,
        questions.truths,
        reporting.report,
        reading.reading,
        scale.disk,
        scale.spark,
    )
}
# These take many minutes and much memory, so they run only when they are named.
_ON_REQUEST = ("sparse", "noise", "questions", "truths", "disk", "spark")


def main() -> int:
    listed = "".join(f"\n  {name:13} {measure.__doc__}" for name, measure in MEASURES.items())
    parser = argparse.ArgumentParser(
        "python -m bench",
        description=__doc__,
        epilog=f"measures:{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    usual = f"default: all but {', '.join(_ON_REQUEST)}"
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=usual)
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regex for workload names")
    parser.add_argument("--no-peers", action="store_true", help="time basketry alone")
    parser.add_argument(
        "--lines", type=int, default=Settings.lines, help="the size of large inputs"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.measures if name not in MEASURES]:
        parser.error(f"no measure is called {unknown[0]}; choose from {', '.join(MEASURES)}")

    settings = Settings(arguments.only, not arguments.no_peers, arguments.lines)
    # As after an ordinary install, even where Python is told to write no bytecode.
    compileall.compile_dir(ROOT / "src", quiet=1)
    machine.describe()
    targets, failed = [], []
    for name in arguments.measures or [name for name in MEASURES if name not in _ON_REQUEST]:
        started = time.monotonic()
        try:
            targets += MEASURES[name](settings)
        except Exception as error:
            if not isinstance(error, BenchError):
                traceback.print_exc()
            print(f"\n**{name} failed.** {error}", flush=True)
            failed.append(name)
        print(f"\n{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    print_targets(targets)
    if failed:
        print(f"\n**Failed:** {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
