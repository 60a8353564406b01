"""Untidy order lines, and jobs on them that every runner must answer as memory does."""

import random

import polars as pl

import basketry as bk

COLUMNS = {"basket": "invoice", "item": "code", "quantity": "quantity", "price": "price"}
COLUMNS |= {"label": "name"}

JOBS = [
    ("frequent", {"min_count": 4, "max_size": 3, "exclude": "i1"}),
    ("closed", {"min_support": "2%"}),
    ("maximal", {"min_count": 4, "containing": "i0"}),
    ("generators", {"min_count": 3, "min_size": 2}),
    ("closed", {"top": 40}),
    ("generators", {"top": 30}),
    ("share_frequent", {"min_share": "1%", "item_values": True, "basket_value": True}),
    ("share_frequent", {"top": 20, "closed": True}),
    ("share_frequent", {"min_value": 5, "losses": True}),
    ("rules", {"min_count": 5, "min_confidence": 0.3, "min_improvement": 0.01}),
    ("rules", {"min_count": 4, "basis": "closed", "by": "lift"}),
    ("rules", {"min_count": 4, "basis": "minimal", "consequent_containing": "i0"}),
    ("rules", {"min_count": 6, "correction": "holm"}),
    ("rules", {"min_share": "2%", "min_confidence": 0.2}),
    ("rules", {"top": 15}),
    ("rules", {"top": 15, "min_count": 5, "by": "lift"}),
]
# These need `customer`.
JUDGED_JOBS = [
    ("closed", {"min_customers": 4, "measures": "all"}),
    ("generators", {"min_count": 4, "by": "affinity", "top": 20}),
    ("rules", {"min_count": 4, "min_affinity": 1.1, "min_confidence": 0.2, "measures": "all"}),
]


def answer(verb, source, options):
    return getattr(bk, verb)(source, **options).to_polars()


def order_lines():
    """Shuffled lines with repeats, returns, credit notes, gaps and several spellings."""
    rng, lines = random.Random(0), []
    for invoice in range(160):
        is_credit_note = invoice % 20 == 0
        for item in rng.choices(range(16), [1 / (2 + n) for n in range(16)], k=rng.randint(1, 8)):
            lines.append(
                {
                    "invoice": f"n{invoice}" + " " * (rng.random() < 0.1),
                    "code": rng.choices([f"i{item}", f" i{item}", f"I{item}"], [20, 2, 1])[0],
                    "quantity": -2 if is_credit_note or rng.random() < 0.05 else rng.randint(1, 4),
                    "price": None
                    if rng.random() < 0.01
                    else rng.choice([1.0, 2.5, 0.99]) * (1 + item % 2),
                    "name": rng.choices([f"Item {item}", f"Thing {item}", None], [4, 4, 1])[0],
                    "aisle": f"a{item % 3 if rng.random() < 0.9 else 0}",
                    "floor": f"f{item % 3 // 2}",
                    "shopper": None if invoice % 11 == 0 else invoice % 37,
                }
            )
    rng.shuffle(lines)
    return pl.DataFrame(lines)
