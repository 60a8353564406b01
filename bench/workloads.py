"""What is mined, and the files of numbered items that basketry and the peers both read."""

from dataclasses import dataclass
from pathlib import Path

from bench import Settings, data


@dataclass(frozen=True)
class Workload:
    """`source` is a public data set or a generator's name. `threshold` is a count, or for share a
    value. `favourite` is the peer to start with, so that the others get a tight cap."""

    kind: str
    source: str
    threshold: int
    results: int | None = None
    favourite: str = ""

    @property
    def name(self) -> str:
        return f"{self.kind} {self.source} {self.threshold}"

    @property
    def options(self) -> dict[str, int]:
        return {"min_value" if self.kind == "share" else "min_count": self.threshold}

    @property
    def path(self) -> Path:
        name = self.source + (".txt" if self.kind == "share" else ".dat")
        return data.cached(f"numbered-{name}", lambda path: _write(name, path))


ONLINE_RETAIL_SHARE = Workload("share", "online_retail", 9_747_748, 107)

SEARCH = [
    Workload("closed", "connect", 13512, 1_482_861, "LCM 3"),
    Workload("closed", "chess", 959, 5_316_467, "LCM 3"),
    Workload("closed", "pumsb", 29418, 1_074_078, "LCM 3"),
    Workload("closed", "mushroom", 8, 164_117, "LCM 3"),
    Workload("closed", "retail", 2, 2_109_005),
    Workload("closed", "T10I4D100K", 5, 769_777, "pyfim eclat"),
    Workload("closed", "bms1", 5, 1_330_453),
    Workload("closed", "online_retail", 80, 47_537, "pyfim eclat"),
    Workload("maximal", "connect", 13512, 32_571, "Grahne"),
    Workload("maximal", "chess", 959, 134_624, "Grahne"),
    Workload("maximal", "retail", 5, 212_923),
    Workload("frequent", "chess", 1279, 6_439_702, "LCM 3"),
    Workload("frequent", "retail", 5, 1_506_775, "pyfim eclat"),
    Workload("frequent", "T10I4D100K", 5, 1_923_259, "pyfim eclat"),
    Workload("share", "chess_utility", 350_000, 1_520_768),
    Workload("share", "mushroom_utility", 80_000, 2_042_385),
    Workload("share", "foodmart", 1000, 219_012),
    ONLINE_RETAIL_SHARE,
]

# Not for tuning: these show whether the gains on SEARCH carry over to other data.
UNSEEN = [
    Workload("closed", "connect", 7500, favourite="LCM 3"),
    Workload("closed", "pumsb", 24500, favourite="LCM 3"),
    Workload("closed", "retail", 6, favourite="pyfim eclat"),
    Workload("closed", "online_retail", 42, favourite="pyfim fpgrowth"),
    Workload("closed", "T20.I6.D80k.N1200", 45, favourite="LCM 2"),
    Workload("closed", "T9.I4.D400k.N15k", 8, favourite="LCM 2"),
    Workload("closed", "T22.I8.D40k.N130", 300, favourite="pyfim fpgrowth"),
    Workload("maximal", "pumsb", 25000, favourite="pyfim fpgrowth"),
    Workload("maximal", "bms1", 12, favourite="Grahne"),
    Workload("maximal", "T20.I6.D80k.N1200", 45, favourite="pyfim fpgrowth"),
    Workload("frequent", "connect", 12000, favourite="LCM 3"),
    Workload("frequent", "T28.I9.D70k.N2000", 120, favourite="LCM 2"),
    Workload("share", "chess_utility", 300_000),
    Workload("share", "mushroom_utility", 40_000),
    Workload("share", "T12.I4.D150k.N4000.S12", 6000),
]


def chosen(workloads: list[Workload], settings: Settings) -> list[Workload]:
    return [workload for workload in workloads if settings.wants(workload.name)]


def _write(name: str, path: Path) -> None:
    source = name.rpartition(".")[0]
    if source == "online_retail":
        _write_online_retail(path)
        return
    if "." in source:
        from basketry.synthetic import generate

        generate(source, output=path)
    # LCM 2 misreads a space at the end of a line, and drops a last line that has no newline.
    text = (path if "." in source else data.plain(name)).read_text()
    path.write_text("".join(line.strip() + "\n" for line in text.splitlines() if line.strip()))


def _write_online_retail(path: Path) -> None:
    """The purchases, or for share the lines of positive value in whole pence."""
    import polars as pl

    quantity, pence = pl.col("Quantity"), pl.col("pence")
    lines = pl.read_csv(
        data.plain("online_retail.csv"),
        schema_overrides={"InvoiceNo": pl.String, "StockCode": pl.String},
    ).with_columns(
        item=pl.col("StockCode").rank("dense"),
        pence=(quantity * pl.col("UnitPrice") * 100).round().cast(pl.Int64),
    )
    valued = path.suffix == ".txt"
    entries = (
        (lines.filter(pence > 0) if valued else lines)
        .group_by("InvoiceNo", "item")
        .agg(quantity.sum(), pence.sum())
        .filter((pence if valued else quantity) > 0)
        .sort("InvoiceNo", "item")
    )
    fields = [pl.col("item").cast(pl.String).str.join(" ")]
    if valued:
        fields += [pence.sum().alias("total"), pence.cast(pl.String).str.join(" ")]
    baskets = entries.group_by("InvoiceNo", maintain_order=True).agg(fields).drop("InvoiceNo")
    baskets.write_csv(path, separator=":", include_header=False, quote_style="never")
