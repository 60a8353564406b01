"""CSV, JSON Lines, and the text formats of the FIMI miners and of SPMF."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from basketry.engine.threads import ahead
from basketry.errors import BasketryError
from basketry.model.table import NameLists, Table, flattened, to_frame
from basketry.writing.cells import guarded, joined, like_formulas, lines, list_cells, text_cells

_SPMF_TAGS = {"count": "#SUP:", "value": "#UTIL:", "confidence": "#CONF:", "lift": "#LIFT:"}
# JSON need not escape these control characters, but a terminal acts on them.
_RAW_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]")
_OTHER_FORMATS = "Write CSV, JSON Lines or Parquet instead."


def write_csv(tables: Iterator[Table], file: BinaryIO) -> None:
    def text(numbered: tuple[int, Table]) -> memoryview:
        at, table = numbered
        names = text_cells(pl.Series(list(table), dtype=pl.String))
        frame = pl.DataFrame(dict(zip(names, map(_csv_cells, table.values()), strict=True)))
        return _text(frame.write_csv, include_header=at == 0)

    file.writelines(ahead(text, enumerate(tables)))


def write_jsonl(tables: Iterator[Table], file: BinaryIO) -> None:
    def text(table: Table) -> bytes:
        lines = bytes(_text(to_frame(table).write_ndjson))
        if b"\x7f" in lines or b"\xc2" in lines:
            return _RAW_IN_JSON.sub(lambda found: b"\\u%04x" % found[0][-1], lines)
        return lines

    file.writelines(ahead(text, tables))


def write_fimi(tables: Iterator[Table], file: BinaryIO) -> None:
    """Lines such as `1 2 3 (40)`."""

    def text(table: Table) -> memoryview:
        if "items" not in table or "count" not in table or "value" in table:
            raise BasketryError(
                f"FIMI text holds only itemsets and their counts, no values or rules. "
                f"{_OTHER_FORMATS}"
            )
        _refuse_names(table["items"], r"^$|[\s\p{Cc}]", "FIMI")
        return _lines(table["items"], [table["count"]], " (", ")\n")

    file.writelines(ahead(text, tables))


def write_spmf(tables: Iterator[Table], file: BinaryIO) -> None:
    """Lines such as `1 2 #SUP: 40` and `1 2 ==> 3 #SUP: 30 #CONF: 0.75 #LIFT: 1.5`.

    SPMF's items are whole numbers. Other names get numbers, each declared in an @ITEM line
    before the first line that uses it.
    """
    declared: set[int] = set()

    def numbered(table: Table) -> tuple[Table, list[Any]]:
        sides = [table[name] for name in ("items", "antecedent", "consequent") if name in table]
        if not sides or "count" not in table:
            raise BasketryError(f"SPMF text holds only itemsets and rules. {_OTHER_FORMATS}")
        return table, [_numbered(side, declared, file) for side in sides]

    def text(task: tuple[Table, list[Any]]) -> memoryview:
        table, (first, *others) = task
        words: list[Any] = ["==>", joined(others[0], _as_text, " ")] if others else []
        for name, tag in _SPMF_TAGS.items():
            words += [tag, table[name]] if name in table else []
        return _lines(first, words, " ", "\n")

    file.writelines(ahead(text, map(numbered, tables)))


def _csv_cells(column: NameLists | pl.Series) -> pl.Series:
    if isinstance(column, NameLists):
        # There are far fewer names than cells to look through.
        risky = like_formulas(_as_text(column.names)).any()
        return guarded(list_cells(column)) if risky else list_cells(column)
    if column.dtype == pl.List:
        return guarded(list_cells(column))
    is_text = isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum)
    return text_cells(_as_text(column)) if is_text else column


def _numbered(
    column: NameLists | pl.Series, declared: set[int], file: BinaryIO
) -> NameLists | pl.Series:
    if isinstance(column, pl.Series):
        _refuse_names(column, r"^$|[^0-9]", "SPMF")
        return column
    if _as_text(column.names).str.contains(r"^(0|[1-9][0-9]{0,8})$").all():
        return column
    _refuse_names(column, r"\p{Cc}", "SPMF")
    new = [item for item in _used(column).tolist() if item not in declared]
    lines = ["@CONVERTED_FROM_TEXT\n"] if new and not declared else []
    names = _as_text(column.names.gather(new))
    lines += [f"@ITEM={item + 1}={name}\n" for item, name in zip(new, names, strict=True)]
    file.write("".join(lines).encode())
    declared.update(new)
    return NameLists(column.sets, pl.int_range(1, len(column.names) + 1, eager=True))


def _refuse_names(column: NameLists | pl.Series, pattern: str, format: str) -> None:
    if isinstance(column, pl.Series):
        names = _as_text(flattened(column))
    elif (names := _as_text(column.names)).str.contains(pattern).any():
        names = names.gather(_used(column))
    if len(unfit := names.filter(names.str.contains(pattern))):
        raise BasketryError(f"{format} text cannot hold the name {unfit[0]!r}. {_OTHER_FORMATS}")


def _used(column: NameLists) -> np.ndarray:
    return np.flatnonzero(np.bincount(column.sets.items))


def _as_text(names: pl.Series) -> pl.Series:
    return names.cast(pl.String)


def _lines(
    items: NameLists | pl.Series, words: list[Any], opening: str, closing: str
) -> memoryview:
    """Each list, and then columns and fixed texts with a space between them."""
    tails = _text(
        pl.DataFrame({str(at): word for at, word in enumerate(words)}).write_csv,
        opening.encode(),
        include_header=False,
        separator=" ",
        quote_style="never",
        line_terminator=closing + opening,
    )
    return lines(NameLists.of(items) if isinstance(items, pl.Series) else items, tails).data


def _text(write: Callable[..., Any], start: bytes = b"", **options: Any) -> memoryview:
    # Through memory, since Polars turns a closed pipe and a full disk into errors of its own.
    buffer = io.BytesIO()
    buffer.write(start)
    write(buffer, **options)
    return buffer.getbuffer()


WRITERS = {"csv": write_csv, "jsonl": write_jsonl, "fimi": write_fimi, "spmf": write_spmf}
