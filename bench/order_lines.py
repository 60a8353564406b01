"""A large shop's order lines, in the forms in which users have them."""

from dataclasses import dataclass
from pathlib import Path

from bench import data

COLUMNS = {"basket": "order_id", "item": "sku", "quantity": "quantity", "price": "price"}
_LINES_IN_A_BASKET, _BASKETS_OF_A_CUSTOMER, _ITEMS = 6, 20, 12_000


@dataclass(frozen=True)
class OrderLines:
    """`form` is csv, parquet, polars or pandas. Frames are loaded from the Parquet file."""

    lines: int
    form: str = "csv"
    order: str = "grouped"
    ids: str = "text"

    @property
    def name(self) -> str:
        return f"{self.lines:,} {self.form} {self.order} {self.ids}"

    @property
    def path(self) -> Path:
        extension = "csv" if self.form == "csv" else "parquet"
        return data.cached(f"lines-{self.lines}-{self.order}-{self.ids}.{extension}", self._write)

    def _write(self, path: Path) -> None:
        import polars as pl

        lines = pl.read_parquet(data.cached(f"lines-{self.lines}.parquet", self._generate))
        if self.ids == "text":
            lines = lines.with_columns(
                order_id=pl.format("INV{}", "order_id"), sku=pl.format("SKU-{}", "sku")
            )
        if self.order == "shuffled":
            lines = lines.sample(fraction=1, shuffle=True, seed=0)
        (lines.write_csv if self.form == "csv" else lines.write_parquet)(path)

    def _generate(self, path: Path) -> None:
        import numpy as np
        import polars as pl

        from basketry import generate

        n_baskets, rng = self.lines // _LINES_IN_A_BASKET, np.random.default_rng(0)
        generate(f"T7.I3.D{n_baskets}.N{_ITEMS}.S5", output=path)
        lines = pl.read_parquet(path).head(self.lines)
        baskets, items = lines["basket"].to_numpy(), lines["item"].to_numpy()
        customers = rng.integers(n_baskets // _BASKETS_OF_A_CUSTOMER, size=n_baskets + 1)[baskets]
        columns = {
            "order_id": baskets.astype(np.int64) + 1_000_000,
            "sku": items.astype(np.int64) + 10_000,
            "quantity": lines["quantity"],
            "price": rng.lognormal(1.2, 0.8, _ITEMS + 1).round(2)[items],
            "customer": customers,
            "store": customers % 5,
        }
        pl.DataFrame(columns).write_parquet(path)
