"""What the first rows of a text file or sheet show: its header, and its layout."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, takewhile

from basketry.options.table import Options
from basketry.reading.phrases import quoted
from basketry.reading.tables import folded, is_position

SAMPLE_ROWS = 200
YES = frozenset({"1", "1.0", "1,0", "true", "t", "yes", "y", "x", "wahr", "vrai"})
NO = frozenset({"0", "0.0", "0,0", "false", "f", "no", "n", "", "?", "na", "nan", "falsch", "faux"})

# What R, pandas and databases write in the cells after a short basket.
PADDING = frozenset({"NA", "NaN", "nan", "None", "NULL", "null", "<NA>", "\\N"})

_TITLE_ROWS, _MANY_ROWS, _RARELY = 4, 5, 20
_TITLE = re.compile(
    r"(?i)^#|:$|\b(baskets|transactions|orders|sales|purchases|receipts|report|export(ed)?|data)\b"
)
_FIGURE = re.compile(r"[^\w]{0,3}\d[-+\d\s.,:/'TeE]*[^\w]{0,3}")
_MEMBER = re.compile(r"[^,;|]+")
NUMBERED = re.compile(r"(\D*)(\d+)\W*")
_ITEMS = re.compile(
    r"(item|itemset|product|article|basket|transaction)(s|\(s\))?([ _](list|bought|purchased))?"
)
USUAL_NAME = re.compile(
    rf"{_ITEMS.pattern}|"
    r"(invoice|order|basket|transaction|receipt|customer|member|user|item|product|article)s?"
    r"[\s_.-]*(id|no|nr|number|name|code|description|list)?|t?id|sku|date|quantity|qty|price"
)


@dataclass(frozen=True)
class Head:
    """The first rows as trimmed text, blank rows included."""

    rows: Sequence[Sequence[str]]

    @cached_property
    def filled(self) -> list[int]:
        return [at for at, row in enumerate(self.rows) if any(row)]

    @cached_property
    def top(self) -> int:
        """The first row of the table proper, below any title."""
        counts = {at: sum(map(bool, self.rows[at])) for at in self.filled}
        if not counts:
            return 0
        usual = Counter(counts.values()).most_common(1)[0][0]
        # pandas leaves the name of its index blank.
        full = next(
            at
            for at, count in counts.items()
            if count >= min(usual, 3)
            or (count == min(usual, 3) - 1 and _skips_first(self.rows[at]))
        )
        return full if self._is_regular(full) else self.filled[0]

    @cached_property
    def first(self) -> Sequence[str]:
        return self.rows[self.top] if self.filled else []

    @cached_property
    def body(self) -> list[Sequence[str]]:
        rows = [self.rows[at] for at in self.filled if at > self.top]
        if self.first not in rows:
            return rows
        # Where files were joined, their header comes again.
        others = [row for row in rows if row != self.first]
        n_usual = sum(bool(USUAL_NAME.fullmatch(name.lower())) for name in self.first)
        has_figures = any(all(map(is_figure, cells)) for cells in zip(*others, strict=False))
        return (
            others if n_usual > 1 or (has_figures and not any(map(is_figure, self.first))) else rows
        )

    @cached_property
    def columns(self) -> list[set[str]]:
        """The distinct non-blank cells under each cell of the first row."""
        return [
            {row[at] for row in self.body if at < len(row)} - {""} for at in range(len(self.first))
        ]

    @property
    def is_overrun(self) -> bool:
        """Whether rows run on past the first, as lists do under a header such as TID, Items."""
        return len({len(row) for row in self.body if len(row) > len(self.first)}) > 1

    def header_row(self, options: Options, layout: str | None) -> int | None:
        if options.header is False or not self.filled:
            return None
        if names := {folded(str(name)) for name in options.named if not is_position(name)}:
            found = {}
            for at in self.filled:
                found[at] = len(names.intersection(map(folded, self.rows[at])))
                if found[at] == len(names):
                    break
            if any(found.values()):
                return max(found, key=found.__getitem__)
        if layout == "baskets":
            return self._above_baskets(options)
        if options.header:
            return self.top
        if layout == "matrix":
            is_header = (
                not all(_is_flag(cell) or is_figure(cell) for cell in self.first)
                or self._heads_flags()
            )
        elif layout == "lines" and not names:
            is_header = self._has_usual_names() or self._heads_figures()
        else:
            is_header = self._could_be_names() or self._is_numbered()
        return self.top if is_header else None

    def notes(self, name: str, options: Options, layout: str | None) -> list[str]:
        """Say so where a row was taken for a header and nothing else would show it."""
        is_guess = not options.header and all(map(is_position, options.named))
        header = self.header_row(options, layout) if is_guess else None
        if header is None and layout == "baskets" and options.header is None and self._is_alone():
            return [
                f"The first basket of {name}, {quoted(', '.join(_trimmed(self.first)))}, is unlike "
                "those after it. If it is a title, turn `header` on."
            ]
        if header is None or layout not in ("baskets", "lines"):
            return []
        return [
            f"Took {quoted(', '.join(self.rows[header]))} in {name} for column names. "
            "If it is data, turn `header` off."
        ]

    def has_index(self, header: int | None) -> bool:
        """Whether the first column holds the row names that pandas and R write with no name."""
        return header is not None and _skips_first(self.rows[header])

    def layout(self) -> str | None:
        """The likely layout, and None for a table that needs options."""
        is_regular = self._is_regular(self.top) if self.filled else False
        if (
            self._has_usual_names()
            and len(self.first) > 1
            and (is_regular or self._heads_figures())
        ):
            return None
        if self.body and not is_regular and (width := self._width_of_flags()):
            return "matrix" if width == len(self.first) else None
        if len(self.first) < 2 or not self.body or not is_regular:
            return "baskets"
        if self._is_matrix():
            return "matrix"
        # Lists of items have gaps only at their ends, and few are as long as the longest.
        lengths = [len(_trimmed(row)) for row in self.body]
        if self._is_numbered():
            return "baskets" if len(set(lengths)) > 1 else None
        is_ragged = 2 * lengths.count(len(_trimmed(self.first))) < len(lengths)
        has_holes = any("" in _trimmed(row) for row in self.body)
        # A header names every column, and none of its names comes again.
        is_header = self._could_be_names() and set().union(*self.columns).isdisjoint(self.first)
        is_header &= all(self.first[1:]) or (all(self.first[:-1]) and not self.columns[-1])
        is_table = self._heads_figures() or (is_header and (has_holes or not is_ragged))
        return None if is_table else "baskets"

    @cached_property
    def title(self) -> list[int]:
        """The first rows, if their place or their form sets them apart from the baskets below."""
        filled = self.filled
        gaps = [n for n, (at, then) in enumerate(pairwise(filled), 1) if then > at + 1]
        is_set_off = len(gaps) == 1 and gaps[0] <= _TITLE_ROWS
        comments = takewhile(lambda at: self.rows[at][0].startswith("#"), filled)
        size = gaps[0] if is_set_off else max(len(list(comments)), 1)
        above = [cell for at in filled[:size] for cell in self.rows[at] if cell]
        if len(filled) <= 2 * size or not any(map(str.isalpha, "".join(above))):
            return []
        rows = [set(self.rows[at]) - {""} for at in filled[size:]]
        below = set().union(*rows)
        if len(filled) >= _MANY_ROWS and all(map(is_figure, below)):
            return filled[:size]
        if not below.isdisjoint(above):
            return filled[:size] if len(filled) >= _MANY_ROWS and self._names_its_cells() else []
        is_marked = _TITLE.search(" ".join(above)) and not any(map(_TITLE.search, below))
        # Column names span every basket.
        spans_all = max(2, *map(len, rows)) <= len(above) <= max(map(len, self.body), default=0)
        return filled[:size] if is_set_off or is_marked or (spans_all and self._is_alone()) else []

    def _names_its_cells(self) -> bool:
        """Whether each item stands in a column of its own, under its name."""
        pairs = zip(self.first, self.columns, strict=True)
        has_holes = any("" in _trimmed(row) for row in self.body)
        return has_holes and all(name and column <= {name} for name, column in pairs)

    def _is_alone(self) -> bool:
        """Whether the first row has words that no other has, though such rows are rare."""
        rows = [set(_MEMBER.findall(",".join(self.rows[at]))) for at in self.filled]
        counts = Counter(chain.from_iterable(rows))
        is_alone = [all(counts[cell] == 1 for cell in row) for row in rows]
        has_words = any(map(str.isalpha, "".join(self.first)))
        is_rare = _RARELY * (sum(is_alone) - 1) < len(rows)
        return len(rows) >= _MANY_ROWS and has_words and is_alone[0] and is_rare

    def _above_baskets(self, options: Options) -> int | None:
        """The last row of any header, or of a title if `header` says that there is one."""
        names = [name.lower() for name in self.first if name]
        says_items = any(map(_ITEMS.fullmatch, names)) and all(map(USUAL_NAME.fullmatch, names))
        is_named = says_items or (self._is_regular(self.top) and len(names) > 1)
        if self._is_numbered() or (is_named and self.body and self._has_usual_names()):
            return self.top
        if options.header:
            return self.title[-1] if self.title else self.top
        return None

    def _is_regular(self, top: int) -> bool:
        """Whether nearly all rows from `top` on have the same number of fields."""
        widths = Counter(len(self.rows[at]) for at in self.filled if at >= top)
        width, n_rows = widths.most_common(1)[0]
        return n_rows >= 0.9 * widths.total() and abs(len(self.rows[top]) - width) <= 1

    def _is_matrix(self) -> bool:
        # pandas and R write the index first, under a blank name.
        columns = self.columns[1:] if self.first[0] == "" and self._heads_flags(1) else self.columns
        cells = {cell.lower() for column in columns for cell in column}
        plain_flags = cells - {"x", "y", "t", "f", "n"}
        return all(map(_is_flag, cells)) and bool(plain_flags or self._heads_flags())

    def _width_of_flags(self) -> int:
        """Where most rows under a line of words are flags of one width, that width. Else 0."""
        is_flags = (
            row for row in self.body if all(map(_is_flag, row)) and not all(map(_is_letter, row))
        )
        widths = Counter(len(row) for row in is_flags if len(row) > 1)
        if not widths or all(_is_flag(cell) or is_figure(cell) for cell in self.first):
            return 0
        width, n_rows = widths.most_common(1)[0]
        return width if 2 * n_rows > len(self.body) else 0

    def _heads_flags(self, start: int = 0) -> bool:
        under = (cell for column in self.columns[start:] for cell in column)
        return not all(map(_is_flag, self.first[start:])) and all(map(_is_flag, under))

    def _could_be_names(self) -> bool:
        pairs = zip(self.first, self.columns, strict=True)
        return not any(is_figure(name) or name in column for name, column in pairs)

    def _has_usual_names(self) -> bool:
        return self._could_be_names() and any(
            USUAL_NAME.fullmatch(name.lower()) for name in self.first
        )

    def _heads_figures(self) -> bool:
        """Whether a word stands over a column of numbers or dates."""
        return self._could_be_names() and any(
            name and column and not re.search(r"\d", name) and all(map(is_figure, column))
            for name, column in zip(self.first, self.columns, strict=True)
        )

    def _is_numbered(self) -> bool:
        """Whether the first row is like "item 1, item 2, item 3", and the others are not."""
        names = [name for name in self.first if name]
        matches = [match for name in names[1:] if (match := NUMBERED.fullmatch(name))]
        if not matches or len(matches) < len(names) - 1:
            return False
        stem, start = matches[0][1], int(matches[0][2][:9])
        has_ids = bool(stem) or not self.first[0].isdigit()
        is_like = (NUMBERED.fullmatch(cell) for row in self.body for cell in row[has_ids:])
        return (
            start <= 2
            and all(
                (match[1], int(match[2][:9])) == (stem, at)
                for at, match in enumerate(matches, start)
            )
            and (len(matches) > 1 or names[0].startswith(stem or "0"))
            and bool(self.body)
            and not any(match and match[1] == stem for match in is_like)
        )


def _is_flag(cell: str) -> bool:
    return cell.lower() in YES or cell.lower() in NO


def _is_letter(cell: str) -> bool:
    return len(cell) == 1 and cell.isalpha()


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell))


def _trimmed(row: Sequence[str]) -> Sequence[str]:
    filled = (at + 1 for at, cell in enumerate(row) if cell and cell not in PADDING)
    return row[: max(filled, default=0)]


def _skips_first(row: Sequence[str]) -> bool:
    names = _trimmed(row)
    return len(names) > 1 and not names[0] and all(names[1:])
