"""One look at the first baskets, where their layout or separator was our own guess."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.formats.delimited import Delimited
from basketry.reading.formats.first_rows import NUMBERED, PADDING, USUAL_NAME, Head, is_figure
from basketry.reading.phrases import quoted
from basketry.reading.proposals import proposal
from basketry.reading.tables import Table

Rows = Sequence[Sequence[str]]

# So many rows rule out that a column counts up or counts items by chance, or that it is sorted.
_SOME_ROWS, _MANY_ROWS = 5, 20
_CHECKED_ROWS, _FIRST_COLUMNS = 60, 12
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b|\d\d?:\d\d\b")
_PUNCTUATION = re.compile(r"\s*[,;|]\s*")
_VALUED = re.compile(r"\d+[:(\[][\d.]+[)\]]?")
_LIST_MARK = re.compile(r"[,;|]|\d\s")
_BRACKETED = re.compile(r"[\[{]{1,2}[^\]}]*[\]}]{1,2}")
SEQUENCES = (
    "they are SPMF's sequences, in which -1 ends an itemset and -2 a sequence. basketry mines "
    "baskets, which have no order: write each on a line of its own, with no -1 or -2."
)
_DATES = "dates or times"
_LEAVE_OUT = "With `layout` baskets, give it as `basket`, or the columns of items as `item`."
_OTHER_LAYOUTS = "For order lines, give `basket` and `item`, and for records `layout` table."


def is_checked(source: Table | Delimited, options: Options) -> bool:
    """Whether anything was left for us to guess."""
    is_typed = isinstance(source, Table) and not source.is_typed_by_hand
    return not options.item and not (options.layout and (options.separator or is_typed))


def fault_of(rows: Rows, names: Sequence[str], options: Options) -> str | None:
    """What shows that these rows, under any header's `names`, are not baskets, and what to do."""
    is_regular = len(set(map(len, rows))) == 1
    rows = [filled for row in rows[:_CHECKED_ROWS] if (filled := [cell for cell in row if cell])]
    if not rows:
        return None
    if are_sequences(rows):
        return SEQUENCES
    if _most(any(cell.startswith(("#SUP:", "#UTIL:")) for cell in row[-6:]) for row in rows):
        return "they are itemsets or rules in SPMF's form. Give the baskets that they came from."
    if _most(_BRACKETED.fullmatch(",".join(row)) for row in rows):
        return 'they stand in brackets. Write each as tea,milk or as JSON, ["tea", "milk"].'
    if not is_regular and all(_VALUED.fullmatch(cell) for row in rows for cell in row):
        return (
            f"their items carry values, as in {quoted(rows[0][0])}. Give them as order lines, or "
            "in SPMF's form items:total:values."
        )
    kinds = {cell: _kind(cell) for cell in set(chain.from_iterable(rows))}
    is_mixed, may_hold_lists = len(set(kinds.values())) > 1, _LIST_MARK.search("".join(kinds))
    is_named = options.basket and len(names) > 1
    for at in (*range(min(_FIRST_COLUMNS, *map(len, rows))), -1):
        column = [row[at] for row in rows]
        place = f"column {quoted(names[at])}" if is_named else f"{_ordinal(at)} column"
        if may_hold_lists and separator_within(column, is_alone=False):
            return (
                f"the {place} holds lists, such as {quoted(max(column, key=len))}. Give `layout` "
                "baskets with that column as `item`, or the right `separator`."
            )
        if kind := _numbering(rows, at) or (is_mixed and _own_kind(rows, at, kinds)):
            others = f" {_OTHER_LAYOUTS}" * (is_regular and options.layout is None)
            return f"the {place} holds {kind}, such as {quoted(column[-1])}. {_LEAVE_OUT}{others}"
    stems = [match and match[1] for match in map(NUMBERED.fullmatch, names)]
    if len(stems) > 2 and stems[0] is None and stems[1] is not None and len(set(stems[1:])) == 1:
        return f"the column {quoted(names[0])} is not named as the others are. {_LEAVE_OUT}"
    if options.layout is None and _are_records(rows):
        return "they are records, in which a value depends on its column. Give `layout` table."
    return None


def are_sequences(rows: Rows) -> bool:
    return _most(row[-1] in ("-1", "-2") or row[-3:-1] == ["-1", "-2"] for row in rows)


def check_title(head: Head, name: str, options: Options) -> None:
    if options.header is None and head.title and head.header_row(options, "baskets") is None:
        text = " ".join(filter(None, head.rows[head.title[0]]))
        raise BasketryError(
            f"The first line of {name}, {quoted(text)}, could be a title or a basket. Turn "
            "`header` on to leave it out, or off to keep it."
        )


def misread(table: Table, fault: str, options: Options) -> BasketryError:
    insisting = "`layout` baskets and " + ("`separator`" if table.separator else "each as `item`")
    tried = _tried(table, options)
    return BasketryError(
        f"The rows of {table.name} do not read as baskets: {fault}{tried} If all cells are items "
        f"after all, give {insisting}."
    )


def needs_options(table: Table, options: Options) -> BasketryError:
    """The error for a table whose layout is not plain."""
    names = {name.lower() for name in table.columns}
    if "support" in names and names & {"items", "itemsets", "antecedent", "antecedents"}:
        return BasketryError(
            f"There are itemsets or rules in {table.name}, and no baskets. Give the baskets that "
            "they came from. In Python, load() reads a saved result."
        )
    return BasketryError(
        f"It is not plain what a basket is in {table.name}. {table.column_list()} For order lines, "
        "give `basket` and `item`. Otherwise give `layout`: 'baskets' if each row lists items, "
        "'matrix' if each column is an item, or 'table' if each row is a record."
        + _tried(table, options)
    )


def uses_columns(options: Options) -> bool:
    return bool(options.named or options.where or options.split)


def refuse_columns(options: Options, source: str) -> None:
    for option in "basket", "item", "where", "customer", "split":
        if getattr(options, option):
            raise BasketryError(f"`{option}` is for columns, and there are none in {source}.")


def separator_within(cells: Iterable[str], *, is_alone: bool) -> str | None:
    """A comma or a space, if the cells are plainly lists with punctuation or spaces in between.

    Names such as "Tea, green" never change places as members do. Where each cell `is_alone` in its
    row, less is needed, since baskets of one item are of no use.
    """
    cells = set(cells) - {""}
    lists = [
        _PUNCTUATION.split(cell.strip("[]{}")) for cell in cells if not is_figure(cell) or is_alone
    ]
    if long := [members for members in lists if len(members) > 1]:
        first, later = {own[0] for own in lists}, {member for own in long for member in own[1:]}
        members = list(chain.from_iterable(long))
        n_moving = sum(member in first and member in later for member in members)
        is_varied = len(set(map(len, lists))) > 2 or len(set(members)) < len(members)
        return (
            "," if 3 * n_moving >= len(members) or (is_alone and (is_varied or n_moving)) else None
        )
    codes = [cell.split() for cell in cells if not _DATE.match(cell)]
    is_coded = all(re.search(r"\d", member) for own in codes for member in own)
    return " " if is_coded and 3 * sum(len(own) > 1 for own in codes) > len(cells) else None


def padding_of(rows: Rows) -> list[str]:
    """What R and pandas write in the empty cells after a short basket, if these rows show it."""
    markers = {row[-1] for row in rows if len(row) > 2 and row[-1] == row[-2]} & PADDING
    if not markers:
        return []
    pairs = (pair for row in rows for pair in pairwise(row))
    is_trailing = all(then == cell for cell, then in pairs if cell in markers)
    return sorted(markers) if is_trailing and len(set(map(len, rows))) == 1 else []


def counts_rows(cells: Sequence[str], name: str = "") -> bool:
    """Whether the cells count up by one, for longer than chance would have it."""
    enough = 3 if USUAL_NAME.fullmatch(name.lower()) else _SOME_ROWS
    return len(cells) >= enough and set(_steps(cells)) == {1}


def _numbering(rows: Rows, at: int) -> str | None:
    """What one of the first columns holds, if it counts the rows or their items."""
    if at not in range(3) or not _most(len(row) > 1 for row in rows):
        return None
    is_count = all(row[at] == str(len(row) - 1 - at) for row in rows)
    if is_count and len(rows) >= _SOME_ROWS and len(set(map(len, rows))) > 1:
        return "the number of items"
    return "row numbers or ids" if at == 0 and len(rows) > 1 and _are_ids(rows) else None


def _own_kind(rows: Rows, at: int, kinds: Mapping[str, str]) -> str | None:
    """What a column holds, if it is numbers or dates and the other cells are not."""
    # The first row may be a header, which joined files repeat.
    if len(rest := [row for row in rows if row != rows[0]]) >= _SOME_ROWS:
        rows = rest
    kind, *more = {kinds[row[at]] for row in rows}
    if more or kind == "words" or len(rows) < 2 or not _most(len(row) > 1 for row in rows):
        return None
    column = Counter(row[at] for row in rows)
    others = Counter(chain.from_iterable(rows)) - column
    # Codes such as 85123A stand among plain numbers as items, so only names are set against them.
    names = {cell for cell in others if not any(map(str.isdigit, cell))}
    is_alone = all(kinds[cell] != kind for cell in others)
    if is_alone and (names or kind == _DATES or len(rows) >= _SOME_ROWS):
        return kind
    if len(rows) < _SOME_ROWS and len(set(map(len, rows))) > 1:
        return None
    has_names = any(map(names.issuperset, zip(*rows, strict=False)))
    are_most_names = 2 * sum(map(others.__getitem__, names)) > others.total()
    return kind if has_names or (are_most_names and others.keys().isdisjoint(column)) else None


def _are_ids(rows: Rows) -> bool:
    """Whether the first cells name the rows, or the orders that the rows are lines of."""
    column, last = [row[0] for row in rows], [row[-1] for row in rows]
    if min(_steps(last), default=-1) > 0:
        return False
    if counts_rows(column):
        return True
    is_long, steps = len(rows) >= _MANY_ROWS, _steps(column)
    if steps and min(steps) >= 0 and len(set(map(len, rows))) == 1 and len(rows[0]) < _SOME_ROWS:
        return is_long and len(set(column)) >= _SOME_ROWS
    if len(set(column)) < len(column):
        return False
    others = Counter(cell for row in rows for cell in row[1:])
    if not others.keys().isdisjoint(column):
        return False
    stem, *more = {re.sub(r"\d+", "0", cell) for cell in column}
    is_own_stem = not more and all(re.sub(r"\d+", "0", cell) != stem for cell in others)
    return (is_own_stem and len(rows) > 2) or (is_long and 2 * len(others) < others.total())


def _are_records(rows: Rows) -> bool:
    """Whether values repeat within rows, and mean something else in each column."""
    if len(rows) < _MANY_ROWS or len(set(map(len, rows))) > 1:
        return False
    filled = (
        [cell for cell in row if cell not in PADDING] for row in rows if len({*row}) < len(row)
    )
    n_repeating = sum(len({*row}) < len(row) for row in filled)
    if _SOME_ROWS * n_repeating < len(rows):
        return False
    # In sorted baskets too, the first column has other items than the last.
    if all(min(_steps(row), default=-1) >= 0 or [*row] == sorted(row) for row in rows):
        return False
    columns = [set(cells) for cells in zip(*rows, strict=True)]
    fewest = min(columns, key=len)
    return 2 * len(fewest) < _MANY_ROWS and any(map(fewest.isdisjoint, columns))


def _steps(cells: Sequence[str]) -> list[int]:
    are_whole = all(cell.isdecimal() and len(cell) < 19 for cell in cells)
    return [int(then) - int(cell) for cell, then in pairwise(cells)] if are_whole else []


def _kind(cell: str) -> str:
    if cell.isdecimal():
        return "numbers"
    return _DATES if _DATE.match(cell) else "figures" if is_figure(cell) else "words"


def _tried(table: Table, options: Options) -> str:
    return f" From its first rows, perhaps: {found}." if (found := proposal(table, options)) else ""


def _most(tests: Iterable[object]) -> bool:
    counts = Counter(map(bool, tests))
    return counts[True] > counts[False]


def _ordinal(at: int) -> str:
    return ("first", "second", "third", "last")[at] if at < 3 else f"{at + 1}th"
