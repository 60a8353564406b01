"""`basketry compile`: small jobs that between them reach every kernel.

A kernel's argument types are known only when it is called, so the way to build it is to use it.
`tests/test_compiling.py` names any that these jobs miss.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from basketry import classic
from basketry.engine.arrays import Found, Sets
from basketry.engine.expansion import subsets
from basketry.engine.native.cache import writable_folder
from basketry.engine.ranking.best_first import PILE_ROWS, best_first
from basketry.engine.walk_driver import WARMING
from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.model.table import NameLists
from basketry.reading.files import open_file
from basketry.reading.formats.coded_rows import CodedRows
from basketry.scale.projection import pair_counts, slices
from basketry.synthetic import generate
from basketry.verbs import analysis, mining
from basketry.writing.cells import lines


def compile_everything() -> str:
    """Build and save every kernel, and say where they are."""
    if (kept_in := writable_folder()) is None:
        raise BasketryError("There is nowhere to keep compiled code. Set NUMBA_CACHE_DIR.")
    WARMING.skip()
    with TemporaryDirectory() as folder:
        shop = _read(Path(folder))
        _mine(shop)
        _analyse(shop)
        _reach_what_needs_size(shop, Path(folder))
    return f"Everything is compiled for this kind of processor, and kept in {kept_in}."


def _read(folder: Path) -> Baskets:
    generate("T4.I3.D100.N25.S3", output=folder / "valued.txt")
    mining.read(folder / "valued.txt")
    (folder / "baskets.csv").write_text('tea,"jam, red"\ntea\n')
    mining.read(folder / "baskets.csv")
    generate("shop.D2k", output=(path := folder / "shop.csv"))
    pl.read_csv(path, infer_schema=False).sample(fraction=1, shuffle=True, seed=0).write_csv(path)
    mining.rules(
        path,
        basket="InvoiceNo",
        item="StockCode",
        category="Category",
        min_count=200,
        basis="closed",
    )
    return mining.read(
        path,
        basket="InvoiceNo",
        item="StockCode",
        quantity="Quantity",
        price="UnitPrice",
        customer="CustomerID",
        split="Region",
    )


def _mine(shop: Baskets) -> None:
    mining.maximal(shop, min_count=20)
    mining.generators(shop, min_count=20)
    mining.share_frequent(shop, top=5, item_values=True)
    mining.share_frequent(shop, top=5, closed=True)
    for basis in "all", "closed", "minimal":
        mining.rules(shop, min_count=20, basis=basis, measures="all", min_improvement=0.01)
    mining.rules(shop, min_count=20, measures="all", baseline="independence").to_polars()
    # Many closed sets, of which each item brings its twin along.
    dense = [[item for item in range(20) if item % 10 != gap] for gap in range(10)]
    verbs: dict[str, Callable[..., object]]
    verbs = {"share": mining.share_frequent, "frequent": mining.frequent, "closed": mining.closed}
    for name, algorithm in classic.ALGORITHMS.items():
        verbs[algorithm.verb](dense, min_count=5, algorithm=name)


def _analyse(shop: Baskets) -> None:
    analysis.partners(shop)
    analysis.substitutes(shop)
    analysis.compare(shop, min_count=20)
    analysis.evaluate(analysis.recommender(shop), shop)
    mining.rules(shop, min_count=20).recommend(shop)


def _reach_what_needs_size(shop: Baskets, folder: Path) -> None:
    """Only large inputs take these ways."""
    (path := folder / "lines.csv").write_text("1,tea\n1,jam\n")
    coded = CodedRows(open_file(str(path)), ",", 2, {"basket": 0, "item": 1}, ["basket"])
    list(coded.batches(0, 1000, threads=1))
    lines(NameLists(Sets.of([[0]]), pl.Series(["tea"])), b"\n")
    pair_counts(slices(next(shop.rows.chunks()), 1000), np.arange(2, dtype=np.int32))
    n = 2 * PILE_ROWS
    best_first([Found(Sets(np.arange(n + 1), np.arange(n, dtype=np.int32)), np.arange(n))])
    best_first([Found(Sets.of([range(999), range(999)]), np.ones(2, np.int64))])
    subsets(Found(Sets.of([[0]]), np.ones(1, np.int64)), 1)
