"""The commands: what each is for, an example, and its options."""

from typing import NamedTuple

_FILE = ("output", "format")
_DELIVERY = (*_FILE, "count", "unsorted", "spark")
_ORDERS = "orders.csv --basket InvoiceNo --item StockCode"
_VALUED_ORDERS = f"{_ORDERS} \\\n      --quantity Quantity --price UnitPrice --label Description"


class Command(NamedTuple):
    """`own_options` are those that the Python verb lacks, since a result has `write`."""

    purpose: str
    example: str
    own_options: tuple[str, ...] = _FILE
    usage: str = "FILE..."
    needs: str = "one or more files of baskets or order lines, or - for standard input"


COMMANDS = {
    "inspect": Command(
        "What was read, what distorts it, and which thresholds suit it.",
        f"basketry inspect {_VALUED_ORDERS}",
        (),
    ),
    "closed": Command(
        "Itemsets to which no item can be added without losing a basket.",
        "basketry closed groceries.csv --min-support 1%",
        _DELIVERY,
    ),
    "frequent": Command(
        "Every itemset that enough baskets hold.",
        "basketry frequent groceries.csv --min-count 100 --min-size 2 -o frequent.parquet",
        _DELIVERY,
    ),
    "maximal": Command(
        "Frequent itemsets with no frequent superset.",
        "basketry maximal groceries.csv --min-support 1%",
        _DELIVERY,
    ),
    "generators": Command(
        "Frequent itemsets that lose no item without gaining a basket.",
        "basketry generators groceries.csv --min-support 1%",
        _DELIVERY,
    ),
    "share": Command(
        "Itemsets that carry a share of the total value.",
        f"basketry share {_VALUED_ORDERS} --min-share 0.8% --closed",
        _DELIVERY,
    ),
    "rules": Command(
        "Association rules: who buys these also buys those.",
        "basketry rules groceries.csv --min-count 20 --min-confidence 0.1 --by affinity",
        _DELIVERY,
    ),
    "partners": Command(
        "Each item's best partners, as a flat table.",
        f"basketry partners {_ORDERS} --top 3 -o partners.csv",
    ),
    "substitutes": Command(
        "For each item, those that its customers buy in its place.",
        f"basketry substitutes {_ORDERS} --customer CustomerID",
    ),
    "compare": Command(
        "What is bought together more, or less, in one group than in the rest.",
        f"basketry compare {_ORDERS} --split Country --min-count 20 --top 10",
    ),
    "recommender": Command(
        "Rules for recommend, with no threshold to choose.",
        f"basketry recommender {_ORDERS} -o offers.parquet",
    ),
    "recommend": Command(
        "The next items for baskets, from saved rules.",
        'basketry recommend rules.parquet --holding yogurt --holding "whole milk"',
        (*_FILE, "holding"),
        usage="RULES [FILE...]",
        needs="a file of rules, then files of baskets or --holding",
    ),
    "evaluate": Command(
        "How often saved rules offer what later baskets bought, beside best-sellers.",
        f"basketry evaluate offers.parquet later_{_ORDERS}",
        usage="RULES FILE...",
        needs="a file of rules, then files of later baskets",
    ),
    "report": Command(
        "One HTML page of findings, for people who do not mine.",
        f"basketry report {_VALUED_ORDERS} -o report.html",
        ("output",),
    ),
    "generate": Command(
        "Seeded synthetic baskets.",
        "basketry generate T10.I4.D100k -o baskets.dat",
        ("output",),
        usage="NAME",
        needs="the name of a data set: shop, shop.D50k, or one like T4.I2.D100k.N50.S10",
    ),
    "compile": Command(
        "Compile everything now, so that no later run has to wait.",
        "basketry compile",
        (),
        usage="",
        needs="",
    ),
}
