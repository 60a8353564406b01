"""Weka's ARFF, dense and sparse."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.encodings import undecodable
from basketry.reading.files import SAMPLE_BYTES, File, Piece
from basketry.reading.formats.first_rows import NO, SAMPLE_ROWS, YES
from basketry.reading.tables import Table, distinct_names

_START = re.compile(rb"(?i)(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\b")
_DATA = re.compile(rb"(?i)(?<![^\r\n])[ \t]*@data\b[^\r\n]*")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_CELL = rf"""(?:{_QUOTED}|[^,{{}}\s])(?:{_QUOTED}|[^,{{}}\t])*"""
# A comment, or the weight of a row.
_TRAILER = rf"""^((?:{_QUOTED}|[^%'"])*?)\s*(?:,\s*\{{[\d.]+\}})?\s*(?:%.*)?$"""
_ITEMS = "(items)"
_BYTES_IN_A_ROW = 32


def is_arff(file: File) -> bool:
    return bool(_START.match(file.start))


@dataclass(frozen=True, eq=False)
class Arff:
    """The rows begin at the position `start`. `attributes` has each one's `name`, whether it
    `is_flag`, and the `default` that a sparse row leaves out."""

    file: File
    start: int
    attributes: pl.DataFrame
    options: Options

    @staticmethod
    def of(file: File, options: Options) -> Arff:
        marks = ((piece.start, _DATA.search(piece.text)) for piece in file.pieces())
        start = next((at + mark.end() for at, mark in marks if mark), 0)
        header = file.read(0, start).decode(errors="replace").replace("\r", "\n")
        if not (declared := _ATTRIBUTE.findall(header)):
            raise BasketryError(f"{file.name} starts as ARFF does, but lacks @attribute or @data.")
        names, kinds = (pl.Series(texts) for texts in zip(*declared, strict=True))
        values = kinds.str.extract(r"^\{(.*)\}").str.extract_all(_CELL)
        values = values.list.eval(_unquoted(pl.element()))
        words = pl.element().str.to_lowercase()
        is_flag = values.list.eval(words.is_in([*YES, *NO])).list.all() | (values.list.len() == 1)
        is_number = kinds.str.contains(r"(?i)^(numeric|real|integer)")
        attributes = pl.select(
            name=pl.Series(
                distinct_names(pl.select(_unquoted(pl.lit(names))).to_series().to_list())
            ),
            is_flag=is_flag,
            is_number=is_number,
            default=pl.when(is_number)
            .then(pl.lit("0"))
            .when(values.list.len() > 1)
            .then(values.list.first()),
        ).with_row_index("column")
        return Arff(file, start, attributes, options)._with_numbers_as_flags()

    def layout(self) -> str:
        """Baskets where most attributes say yes or no, and else records."""
        return "baskets" if 2 * self.attributes["is_flag"].sum() > len(self.attributes) else "table"

    def table(self, layout: str | None) -> Table:
        table = Table(self.file.name, self.attributes["name"].to_list(), self._batches)
        return replace(
            table, encoding=self.file.encoding, lists=_ITEMS if layout == "baskets" else None
        )

    def _with_numbers_as_flags(self) -> Arff:
        """Numbers are flags where the first rows are sparse, or hold only noughts and ones."""
        cells, _ = self._cells(next(self.file.pieces(self.start, SAMPLE_BYTES)))
        is_amount = (pl.col("row") < SAMPLE_ROWS) & ~pl.col("value").is_in([*YES, *NO])
        amounts = cells.filter(is_amount, ~pl.col("is_sparse"))["column"].implode()
        is_flag = pl.col("is_flag").fill_null(
            pl.col("is_number") & ~pl.col("column").is_in(amounts)
        )
        return replace(self, attributes=self.attributes.with_columns(is_flag))

    def _batches(self, wanted: Sequence[str], size: int) -> Iterator[pl.DataFrame]:
        for piece in self.file.pieces(self.start, size * _BYTES_IN_A_ROW):
            cells, n_rows = self._cells(piece)
            stored = cells.partition_by("column", as_dict=True) if {*wanted} - {_ITEMS} else {}
            frame = {}
            for column, name, default in self.attributes.select("column", "name", "default").rows():
                if name in wanted:
                    own = stored.get((column,), cells.clear())
                    every = pl.repeat(default, n_rows, dtype=pl.String, eager=True)
                    frame[name] = every.scatter(own["row"], own["value"])
            if _ITEMS in wanted:
                frame[_ITEMS] = self._items(cells, n_rows)
            yield pl.DataFrame({name: frame[name] for name in wanted})

    def _items(self, cells: pl.DataFrame, n_rows: int) -> pl.Series:
        """A flag that is set is the item of its name, and any other cell is `name=value`."""
        table, options = self.table(None), self.options
        roles = (*options.basket, options.customer, options.split)
        others = [table.find(role) or "" for role in roles if role is not None]
        attributes = self.attributes.filter(~pl.col("name").is_in(others))
        is_item = ~(pl.col("is_flag") & pl.col("value").str.to_lowercase().is_in(list(NO)))
        rows = pl.select(row=pl.int_range(n_rows, dtype=pl.UInt32))
        defaults = (
            attributes.select("column", "is_flag", value="default").drop_nulls().filter(is_item)
        )
        left_out = rows.join(defaults, how="cross").join(cells, on=["row", "column"], how="anti")
        stored = pl.concat([own.select("row", "column", "value") for own in (cells, left_out)])
        item = pl.when("is_flag").then("name").otherwise(pl.format("{}={}", "name", "value"))
        items = stored.drop_nulls().join(attributes, on="column").filter(is_item)
        lists = items.group_by("row").agg(item.sort_by("column").alias(_ITEMS))
        return rows.join(lists, on="row", how="left", maintain_order="left")[_ITEMS]

    def _cells(self, piece: Piece) -> tuple[pl.DataFrame, int]:
        """The `row`, `column` and `value` of each cell that is written, and the number of rows."""
        try:
            lines = pl.Series("text", piece.text.decode().split(self.file.line_end.decode()))
        except UnicodeDecodeError:
            raise undecodable(self.file.name) from None
        text, cell, width = pl.col("text"), pl.col("cell"), len(self.attributes)
        is_sparse = pl.col("is_sparse")
        rows = (
            lines.to_frame()
            .with_columns(text.str.replace(_TRAILER, "$1").str.strip_chars())
            .with_row_index("line")
            .filter(text != "")
            .select("line", is_sparse=text.str.starts_with("{"), cell=text.str.extract_all(_CELL))
            .with_row_index("row")
        )
        sizes = rows["cell"].list.len()
        number = cell.str.extract(r"^(\d+)\s").cast(pl.UInt32, strict=False)
        position = pl.int_range(pl.len(), dtype=pl.UInt32).over("row")
        value = pl.when(is_sparse).then(cell.str.replace(r"^\d+", "")).otherwise(cell)
        cells = (
            rows.filter(sizes > 0)
            .explode("cell")
            .with_columns(
                column=pl.when(is_sparse).then(number).otherwise(position),
                value=_unquoted(value.str.strip_chars().replace("?", None)),
            )
        )
        wrong = pl.concat(
            [
                rows.filter(~is_sparse & (sizes != width))["line"],
                cells.filter(pl.col("column").fill_null(width) >= width)["line"],
            ]
        )
        if len(wrong):
            at = lines[: wrong.sort()[0]].str.len_bytes().sum() + wrong.sort()[0]
            raise BasketryError(
                f"The cells on {piece.line_at(at)} do not fit its {width:,} attributes."
            )
        return cells, len(rows)


def _unquoted(text: pl.Expr) -> pl.Expr:
    bare = text.str.strip_chars().str.replace(r"""^'(.*)'$|^"(.*)"$""", "$1$2")
    return bare.str.replace_all(r"""\\(['"\\%])""", "$1")
