"""Data in memory to a table of results, against the Python packages."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from importlib.util import find_spec

from bench import Settings, child, data, packages
from bench.race import agreed, fastest, lead, race, show_lead
from bench.tables import Target, on_mean, on_worst, print_table
from bench.timing import Timing
from bench.workloads import Workload, chosen

WORKLOADS = [
    Workload("frequent", "groceries", 10, 13_492),
    Workload("frequent", "mushroom", 813, 574_431),
    Workload("frequent", "T10I4D100K", 100),
    Workload("frequent", "online_retail", 80),
    Workload("closed", "chess", 1598, 369_450),
    Workload("rules", "groceries", 10),
    Workload("rules", "chess", 2600),
    Workload("rules", "online_retail", 100),
]
_NEEDED = {"mlxtend": 30, "pyfim": 5, "rusket": 5, "compat": 5}
_MLXTEND = "mlxtend.frequent_patterns"
# mlxtend gets this long, or longer where that could not show the target to be met.
_MLXTEND_SECONDS = 3.0


def library(settings: Settings) -> list[Target]:
    """Data in memory to a table, against mlxtend, pyfim and rusket."""
    rows = []
    ratios: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for workload in chosen(WORKLOADS, settings):
        group = "rules" if workload.kind == "rules" else "itemsets"
        for package, (ours, theirs) in _contests(workload, settings).items():
            expected = None if (package, group) == ("pyfim", "rules") else workload.results
            results = agreed(f"{workload.name} ({package})", ours | theirs, expected)
            best, winner = ours[fastest(ours)], fastest(theirs)
            shown = ", ".join(f"{timing} {form}" for form, timing in ours.items())
            against = winner and f"{theirs[winner]} {winner}"
            rows.append([workload.name, results, shown, against, show_lead(best, theirs)])
            if ratio := lead(best, theirs):
                ratios[package, group][workload.name] = ratio
    print_table("Library (seconds)", ["Workload", "Results", "basketry", "Peer", "Lead"], rows)
    means = [
        on_mean(f"library, {group}, {_title(package)}", needed, ratios[package, group])
        for package, needed in _NEEDED.items()
        for group in ("itemsets", "rules")
    ]
    closest = ("pyfim", "rules"), ("rusket", "itemsets")
    return means + [on_worst(f"library, {g}, against {p}", 2, ratios[p, g]) for p, g in closest]


def _title(package: str) -> str:
    return "compat against mlxtend" if package == "compat" else f"against {package}"


def _contests(workload: Workload, settings: Settings) -> dict[str, tuple[dict, dict]]:
    """For each package, basketry's timings and the package's own."""
    path = data.plain("groceries.csv") if workload.source == "groceries" else workload.path
    job = (path, workload.kind, workload.threshold)
    ours = {
        contest: {form: Timing(*figures) for form, figures in timings.items()}
        for contest, timings in child.call(packages.basketry, *job).checked().result.items()
    }

    def theirs(function: Callable, variants: Iterable[str], *last: str, **cap: float) -> dict:
        def entrant(variant: str) -> Callable[[float], Timing]:
            return lambda cap: child.call(function, *job, variant, *last, cap=cap)

        return race({f"{function.__name__} {name}": entrant(name) for name in variants}, **cap)

    def installed(module: str) -> bool:
        return settings.peers and find_spec(module) is not None

    own, contests = ours["own"], {}
    if workload.kind != "closed":
        compat = ours["compat"]
        agreed(workload.name, own | compat)
        shown = {"mlxtend": own[fastest(own)].seconds, "compat": compat["compat"].seconds}
        cap = max(_MLXTEND_SECONDS, *(1.2 * _NEEDED[name] * shown[name] for name in shown))
        methods = ["fpgrowth", "apriori"] if installed("mlxtend") else []
        field = theirs(packages.mlxtend, methods, _MLXTEND, first_cap=cap)
        contests = {"mlxtend": (own, field), "compat": (compat, field)}
    if installed("fim"):
        contests["pyfim"] = ours["like pyfim"], theirs(packages.pyfim, ["eclat", "fpgrowth"])
    # rusket's one miner of closed itemsets, LCM, gives a wrong count on chess.
    if installed("rusket") and workload.kind != "closed":
        contests["rusket"] = own, theirs(packages.rusket, ["fpgrowth", "negfin"])
    return contests or {"none": (own, {})}
