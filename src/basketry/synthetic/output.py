"""Generated lines to a file, a batch at a time."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from gzip import GzipFile
from pathlib import Path

import polars as pl

from basketry.errors import BasketryError
from basketry.synthetic.spec import Quest, Shop, ShopProducts
from basketry.writing import replacing, write_frames
from basketry.writing.files import Location

_ORDER_LINES = (".csv", ".parquet")
_BASKETS, _SPMF = (".dat", ".fimi"), (".txt", ".spmf")


@dataclass(frozen=True)
class Written:
    """What `generate` put in a file. `n_lines` counts order lines, in any format, or the rows of a
    product table, which has no baskets."""

    path: str
    n_baskets: int
    n_lines: int
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        where = "standard output" if self.path == "-" else self.path
        lines = f"{self.n_baskets:,} baskets with {self.n_lines:,} order lines"
        what = lines if self.n_baskets else f"{self.n_lines:,} products"
        return " ".join([f"Wrote {what} to {where}.", *self.notes])


def write_lines(
    batches: Iterable[pl.DataFrame], spec: Quest | Shop | ShopProducts, path: Location
) -> Written:
    name = Path(path).name.lower()
    has_values = not isinstance(spec, Quest) or spec.max_quantity is not None
    extension = Path(name.removesuffix(".gz")).suffix
    if str(path) == "-":
        extension = ".csv" if has_values else ".dat"
    known = _ORDER_LINES + _BASKETS + _SPMF if isinstance(spec, Quest) else _ORDER_LINES
    if extension not in known:
        raise BasketryError(f"The name {str(path)!r} must end in one of {', '.join(known)}.")
    n_lines = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal n_lines
        for lines in batches:
            n_lines += len(lines)
            yield lines

    if extension in _ORDER_LINES:
        write_frames(counted(), path)
    else:
        with ExitStack() as stack:
            write = (file := stack.enter_context(replacing(path))).write
            if name.endswith(".gz"):
                write = stack.enter_context(GzipFile("", "wb", 1, file, mtime=0)).write
            for lines in counted():
                write(_basket_text(lines, has_values and extension in _SPMF))
    lost = has_values and extension in _BASKETS
    note = f"A {extension} file has no quantities: .txt, .csv and .parquet keep them."
    n_baskets = 0 if isinstance(spec, ShopProducts) else spec.n_baskets
    return Written(str(path), n_baskets, n_lines, (note,) if lost else ())


def _basket_text(lines: pl.DataFrame, with_values: bool) -> bytes:
    """One basket per line: `1 2 3`, or SPMF's `1 2 3:total:values`."""
    baskets = lines.set_sorted("basket").group_by("basket", maintain_order=True).all()
    text = _spaced("item")
    if with_values:
        text = pl.concat_str(
            text, pl.col("quantity").list.sum(), _spaced("quantity"), separator=":"
        )
    return baskets.select(text).write_csv(include_header=False, quote_style="never").encode()


def _spaced(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.List(pl.String)).list.join(" ")
